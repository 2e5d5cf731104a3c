/* Where the generated program keeps each buffer of the ROOT: with the constants, in the workspace,
 * or in one of the caller's arguments. */
#ifndef PL_CODEGEN_STORAGE_H
#define PL_CODEGEN_STORAGE_H

#include "ir/graph.h"

/* As in embedded/kernel.h. */
enum { PL_AREA_CONSTANTS, PL_AREA_WORKSPACE, PL_AREA_FIRST_ARGUMENT };

typedef struct pl_home {
    int area;
    int64_t offset;
} pl_home;

typedef struct pl_kernel_argument {
    const char *name;
    const pl_raw *raw;
    bool is_input, is_output;
} pl_kernel_argument;

typedef struct pl_kernel_constant {
    const pl_op *op;
    int64_t offset;
} pl_kernel_constant;

/* Starts as {0}, and points into the graph. */
typedef struct pl_storage_plan {
    PL_VEC(pl_kernel_argument) arguments;
    PL_VEC(pl_kernel_constant) constants;
    int64_t constant_bytes, workspace_bytes;
    PL_VEC(pl_home) homes;
    pl_map home_by_buffer;
} pl_storage_plan;

/* PL_UNDECIDED if an intermediate tensor has no fixed size. */
pl_status pl_storage_plan_make(const pl_function *root, pl_storage_plan *plan, pl_error *err);
void pl_storage_plan_release(pl_storage_plan *plan);
/* Of a port of the ROOT, or an operand of one of its ops. */
pl_home pl_storage_home(const pl_storage_plan *plan, const pl_tensor *tensor);
/* -1 if its shape is dynamic. */
int64_t pl_raw_stored_bytes(const pl_raw *raw);
/* The constants area; the caller frees it. */
void *pl_storage_constants(const pl_storage_plan *plan);

#endif
