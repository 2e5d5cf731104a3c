/* Questions about a function that its indexes answer. Lists are appended to, in a fixed order. */
#ifndef PL_IR_QUERY_H
#define PL_IR_QUERY_H

#include "ir/function.h"

/* The dynamic form if there is one, else the static one. A move with no offset gives NULL. */
const pl_syms *pl_tensor_offset(const pl_tensor *tensor);
const pl_syms *pl_tensor_valid_shape(const pl_tensor *tensor);
const pl_syms *pl_move_offset(const pl_move *move);
/* Whether the tensor is the whole of its raw tensor. */
bool pl_tensor_fills_raw(const pl_tensor *tensor);
/* -1 if the shape is dynamic. */
int64_t pl_raw_bytes(const pl_raw *raw);
/* The ONNX node, else "file:line", else NULL. Interned. */
const char *pl_op_origin(const pl_op *op);

/* Incasts, outcasts and operands, by ascending magic. */
void pl_function_used_tensors(const pl_function *function, pl_tensor_list *tensors);
void pl_tensors_on_raw(const pl_function *function, int64_t raw_magic, pl_tensor_list *tensors);
/* Those whose raw tensor is laid over that buffer. */
void pl_tensors_on_actual_raw(const pl_function *function, int64_t actual_magic,
                              pl_tensor_list *tensors);

/* Takes the next name off a comma-separated list, such as of tokens. Interned; NULL at its end. */
const char *pl_next_listed(const char **names);

/* Ops with all producers of their inputs, and of their tokens, first; ties keep list order. On a
 * cycle it returns PL_FAULT, and *on_cycle, if asked for, is an op of the cycle. */
pl_status pl_function_order(const pl_function *function, pl_op_list *order, pl_op **on_cycle,
                            pl_error *err);
/* Puts the op list into that order. */
pl_status pl_function_sort(pl_function *function, pl_error *err);

/* Changes with anything that a snapshot records, and is the same in every run. */
uint64_t pl_function_checksum(const pl_function *function);

#endif
