/* Turns the files of a moment into a graph, parsing equal files once. Private to this folder. */
#ifndef PL_GRAPH_LOADER_H
#define PL_GRAPH_LOADER_H

#include "graph/vendor.h"

typedef struct pl_loader pl_loader;

typedef struct pl_dump_file {
    const char *path; /* NULL if there is none */

    uint64_t hash; /* under the loader's lock */
} pl_dump_file;

/* One function's files, by notation: JSON, then the long form. */
typedef struct pl_part_files {
    pl_file_name name;
    pl_dump_file files[2];
} pl_part_files;
typedef PL_VEC(pl_part_files *) pl_part_list;

typedef struct pl_moment_files {
    pl_loader *loader;
    pl_part_files *main, *root;
    pl_part_list leaves;
    /* The leaves of all functions at this moment, by hash: PyPTO writes a shared one only once. */
    const pl_map *leaf_by_hash;
    pl_stage stage;
    bool ours; /* known to be, so that its text adds nothing to its JSON */
} pl_moment_files;

/* Constants are looked for from `folder`. */
pl_loader *pl_loader_new(const char *folder);
void pl_loader_free(pl_loader *loader);

/* The file to read and to name. */
const char *pl_part_path(const pl_part_files *part);

/* One file, completed from its twin; the caller releases the snapshot. Its functions are shared. */
pl_status pl_loader_read(pl_loader *loader, pl_part_files *part, bool ours, pl_snapshot *out,
                         pl_error *err);
/* A graph of the ROOT and its leaves, or else of the main file. `function` picks one in a file that
 * holds several, and may be NULL. */
pl_status pl_loader_load(const pl_moment_files *moment, const char *function, pl_graph **out,
                         pl_error *err);
bool pl_loader_is_ours(const pl_moment_files *moment);
bool pl_loader_same(const pl_moment_files *a, const pl_moment_files *b);

/* False for an entry function, which is empty or only calls others. */
bool pl_function_computes(const pl_function *function);
/* The graph in a file's functions, with the file's properties. */
pl_status pl_graph_of_snapshot(const char *path, const pl_snapshot *snapshot, const char *function,
                               pl_graph **out, pl_error *err);

#endif
