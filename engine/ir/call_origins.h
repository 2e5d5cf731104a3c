/* The ops of a shared leaf have the origins of the first subgraph of its form. A CALL from
 * elsewhere, such as a later layer, lists its own in an annotation: lines of "magic origin". Each
 * line speaks for that op of the leaf, and for the unlisted ones of its origin. */
#ifndef PL_IR_CALL_ORIGINS_H
#define PL_IR_CALL_ORIGINS_H

#include "ir/function.h"

#define PL_KEY_CALL_ORIGINS "origins"

/* `first` and `own` are the two subgraphs' ops, in like order. */
void pl_call_note_origins(pl_op *call, pl_op *const *first, pl_op *const *own, size_t count);
/* As pl_op_origin, for an op of `function` that runs under this call, which may be NULL. */
const char *pl_op_origin_under(const pl_function *function, const pl_op *op, const pl_op *call);

#endif
