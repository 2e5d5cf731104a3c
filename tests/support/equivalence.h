/* Reasons, read off a graph's form, why an edit cannot change its results. Each gives NULL if it
 * knows none. */
#ifndef PL_TESTS_SUPPORT_EQUIVALENCE_H
#define PL_TESTS_SUPPORT_EQUIVALENCE_H

#include "ir/graph.h"

/* Whether two tensors of a small function come from the same ops on the same inputs. */
bool pl_same_derivation(const pl_tensor *a, const pl_tensor *b);
const char *pl_why_op_is_idle(const pl_function *function, const pl_op *op);
/* `index` counts as the leaf does. */
const char *pl_why_word_is_idle(const pl_graph *graph, const pl_op *call, int64_t index);
/* For the valid shape in the op's move or, if it has none, that of its result. */
const char *pl_why_valid_shape_is_idle(const pl_graph *graph, const pl_op *op, int axis);

#endif
