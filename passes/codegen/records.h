/* Gives each op of a leaf its call record. The API-param files and the generated C are both printed
 * from these. Records hold only text of our own making: nothing in them is a user's name. */
#ifndef PL_CODEGEN_RECORDS_H
#define PL_CODEGEN_RECORDS_H

#include "graph/api_params.h"
#include "ops/transfer.h"

/* Starts as {0}. */
typedef struct pl_records {
    pl_api_file file;
    const char *obstacle; /* the first reason why the runtime cannot run the leaf, or NULL */
} pl_records;

void pl_records_make(const pl_function *leaf, pl_records *records);

/* Interned: global_7 or local_12. */
const char *pl_record_tensor_name(const pl_tensor *tensor);
/* The call that stands for an op with a formula, such as Adds or ReduceMaxExtend. Interned. */
const char *pl_record_api_name(pl_opcode opcode);

/* What fills one node. */
typedef struct pl_recorder {
    const pl_op *op;
    pl_api_node *node;
    const char **obstacle;
} pl_recorder;

/* Notes why the runtime cannot run the op. Its record is still written, as a summary. */
void pl_recorder_object(const pl_recorder *r, const char *why);
/* The expression in terms of word(N). Any other name in it is an obstacle. */
const pl_sym *pl_recorder_lower(const pl_recorder *r, const pl_sym *sym);
/* Row-major strides, and where the corner lies, in elements. */
const pl_sym *pl_recorder_locate(const pl_recorder *r, const pl_corner *corner,
                                 const pl_sym *strides[PL_MAX_RANK]);

/* From copy_records.c and compute_records.c. */
void pl_record_transfer(const pl_recorder *r, const pl_transfer *transfer);
void pl_record_computation(const pl_recorder *r);

#endif
