/* Snapshot files: PyPTO's JSON and .tifwkgr, and the short form of .tifwkgr that people write.
 * docs/formats.md describes them. Every failure is PL_BAD_INPUT, with the file and the place. */
#ifndef PL_GRAPH_SNAPSHOT_H
#define PL_GRAPH_SNAPSHOT_H

#include "graph/constants.h"
#include "ir/graph.h"

/* Of our snapshots and run.json. Readers refuse a later one. */
enum { PL_FORMAT_VERSION = 1 };

typedef enum pl_notation {
    PL_NOTATION_JSON,
    PL_NOTATION_LONG,  /* .tifwkgr in PyPTO's grammar */
    PL_NOTATION_SHORT, /* .tifwkgr without defaults and inferable types */
} pl_notation;

/* What one file holds: one function in a pass's folder, all of them in program.json. */
typedef struct pl_snapshot {
    pl_function_list functions;
    uint64_t entry_hash;
    pl_notation notation;
    bool from_vendor; /* PyPTO wrote it; if not, it states the next two fields */
    pl_properties properties;
    pl_platform platform;
    const char *lacks;     /* as in a pl_graph */
    const pl_attrs *extra; /* top-level keys that are not modelled */
} pl_snapshot;

/* Reads just this file, in the notation that its contents show. A NULL `constants` means the store
 * that belongs to the path. On failure there is nothing to release. */
pl_status pl_snapshot_read(const char *path, pl_constant_store *constants, pl_snapshot *out,
                           pl_error *err);
/* The same from memory. `text` ends in NUL, and `path` is only for messages. */
pl_status pl_snapshot_parse(const char *path, const char *text, size_t length,
                            pl_constant_store *constants, pl_snapshot *out, pl_error *err);
void pl_snapshot_release(pl_snapshot *snapshot);

/* A vendor's file in its own notation comes out as the vendor wrote it. Anything else comes out in
 * our dialect, which loses nothing. */
void pl_snapshot_print(pl_text *text, const pl_snapshot *snapshot, pl_notation notation);
/* JSON or the long form, by the extension. Large constants go into a store beside the file. */
pl_status pl_snapshot_write(const char *path, const pl_snapshot *snapshot, pl_error *err);

/* Loads a file as a graph, with its properties and platform. A ROOT finds its leaves, in the same
 * file or beside it; a CALL whose leaf is nowhere is left for the judge. Any other file, a leaf's
 * too, becomes `main`. What a vendor's JSON lacks is taken from its text twin. */
pl_status pl_graph_load(const char *path, pl_graph **out, pl_error *err);
/* A graph from text in any notation, as tests write them. */
pl_status pl_graph_parse(const char *text, pl_graph **out, pl_error *err);
/* One file that pl_graph_load reads back: the ROOT and its leaves, or the main function. */
pl_status pl_graph_save(const char *path, const pl_graph *graph, pl_error *err);
void pl_graph_print(pl_text *text, const pl_graph *graph, pl_notation notation);

/* Appends the whole file for one function of a graph, in our dialect. Large constants appear by
 * hash: store them with pl_constant_store_add. Several threads may print one graph. */
void pl_function_print(pl_text *text, const pl_graph *graph, const pl_function *function,
                       pl_notation notation);
/* One line of the short form, with the types of the results, but no origin, lineage or line end. */
void pl_op_print(pl_text *text, const pl_op *op);
/* Lines for people: the op in full, between the writers of its inputs and the readers of its
 * results. */
void pl_op_print_in_context(pl_text *text, const pl_function *function, const pl_op *op);

#endif
