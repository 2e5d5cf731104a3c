/* Where a dump keeps its files. Only names are looked at. Private to this folder. */
#ifndef PL_GRAPH_LAYOUT_H
#define PL_GRAPH_LAYOUT_H

#include "base/file.h"
#include "graph/loader.h"

/* All that one pass left for one function. */
typedef struct pl_pass_files {
    const char *function;
    pl_pass_place pass;
    pl_moment_files at[2]; /* by pl_side */
    const char *log_path;
} pl_pass_files;

/* Starts as {0}. */
typedef struct pl_catalogue {
    PL_VEC(pl_pass_files *) passes;
    pl_pipeline pipeline;
    PL_VEC(pl_map *) leaf_indexes;
    pl_arena arena;
} pl_catalogue;

/* The top folder of the dump that `path` is, holds or lies in. Interned. */
pl_status pl_dump_locate(const char *path, const char **top, pl_error *err);

/* Adds the snapshots of every pass. */
pl_status pl_catalogue_add_dump(pl_catalogue *catalogue, const char *top, pl_error *err);
/* Adds the snapshots of one folder, and to the pipeline the passes whose folders are beside it. */
pl_status pl_catalogue_add_folder(pl_catalogue *catalogue, const char *folder, pl_error *err);
/* Gives every moment its loader and its stage. */
void pl_catalogue_finish(pl_catalogue *catalogue, pl_loader *loader, bool ours);
void pl_catalogue_release(pl_catalogue *catalogue);

#endif
