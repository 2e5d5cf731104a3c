/* Prints a scheduled graph as a C program that needs only libc. */
#ifndef PL_CODEGEN_EMIT_H
#define PL_CODEGEN_EMIT_H

#include "codegen/records.h"
#include "codegen/storage.h"

/* Starts as {0}, and points into the graph. */
typedef struct pl_kernel_source {
    pl_text code;
    pl_storage_plan storage;
    PL_VEC(const pl_sym *) parameters; /* loop indexes and extents, which the caller passes */
} pl_kernel_source;

/* Release the source whatever the status. PL_UNDECIDED if the runtime cannot run the graph. */
pl_status pl_kernel_source_make(const pl_graph *graph, pl_kernel_source *source, pl_error *err);
void pl_kernel_source_release(pl_kernel_source *source);
/* Writes kernel.c, main.c, the runtime's headers and constants.bin into an existing folder. */
pl_status pl_kernel_source_write(const pl_kernel_source *source, const char *folder, pl_error *err);

/* What the leaves need of the file around them. Starts as {0}. */
typedef struct pl_leaf_needs {
    int64_t bytes[PL_MEM_UNKNOWN + 1]; /* of each on-chip memory; for DDR, of spills */
    bool opcodes[PL_OP_COUNT];
} pl_leaf_needs;

/* From emit_leaf.c. Prints the function leaf_NUMBER. */
pl_status pl_emit_leaf(pl_text *code, const pl_function *leaf, size_t number, pl_leaf_needs *needs,
                       pl_error *err);
/* A user's text, safe inside a comment. */
void pl_emit_comment_text(pl_text *code, const char *text);

#endif
