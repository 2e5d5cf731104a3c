/* Edits that many passes make. The IR is not SSA, so each comes with the question to ask first. */
#ifndef PL_DFX_EDIT_H
#define PL_DFX_EDIT_H

#include "dfx/pass.h"
#include "ops/build.h"

/* Shows the visitor each op, producers first. It may add and remove any op; new ones are not shown.
 */
typedef pl_status pl_op_visitor(pl_pass_context *cx, pl_function *function, pl_op *op,
                                void *context);
pl_status pl_visit_ops(pl_pass_context *cx, pl_function *function, pl_op_visitor *visit,
                       void *context);

/* Whether the op only gives its outputs values: its meaning is known, it works on no buffer in
 * place, no token orders it, and no expression reads what it moves. */
bool pl_op_is_pure(const pl_op *op);
/* Whether the tensor reads the same for every reader, whenever that runs: nothing else lies on its
 * buffer, which it starts, no op works on it in place, and it is not both an incast and written. It
 * may have several producers. In-place ops and aliases are indexed at the pass's first question. */
bool pl_tensor_is_stable(pl_pass_context *cx, const pl_tensor *tensor);
/* The one pure op that computes all of a stable tensor from stable inputs, or NULL. A rewrite may
 * look through such an op. An ASSEMBLE or another partial write never qualifies. */
pl_op *pl_tensor_definition(pl_pass_context *cx, const pl_tensor *tensor);
/* The value of a tensor that a CONSTANT defines, or NULL. */
pl_constant *pl_tensor_constant(pl_pass_context *cx, const pl_tensor *tensor);
/* Whether exactly one operand of one op reads the tensor, and it is no outcast. */
bool pl_tensor_is_private(const pl_tensor *tensor);
/* Whether the shape is static and all of it is valid. */
bool pl_tensor_is_full(const pl_tensor *tensor);

/* For a rule that would forward an existing tensor as the op's result: whether the two are stable
 * and alike, and doing so is more than trading one copy into an outcast for another. */
bool pl_can_forward(pl_pass_context *cx, const pl_op *op, const pl_tensor *value);
/* Removes `op`, whose first result is stable, and has the readers of that result read `value`, of
 * the same type and shape. An outcast keeps its tensor: the op that defines `value` writes it
 * instead, or else a REGISTER_COPY does. Producers left dead go too. Call it inside a rewrite. */
void pl_replace_result(pl_pass_context *cx, pl_function *function, pl_op *op, pl_tensor *value);
/* Removes `op`, and builds one that writes its first result instead. Producers left dead go too. */
pl_status pl_replace_op(pl_pass_context *cx, pl_function *function, pl_op *op, pl_op_spec spec);
/* Has the op read another tensor, and removes the producers that this leaves dead. */
void pl_replace_input(pl_pass_context *cx, pl_function *function, pl_op *op, int index,
                      pl_tensor *value);

/* Whether the op is pure and nothing can see what it writes. */
bool pl_op_is_dead(const pl_op *op);
/* Removes an op, then every producer that this leaves dead. In a list in topological order these
 * all precede it, so it is safe on the current op of PL_EACH_OP. */
void pl_remove_with_producers(pl_function *function, pl_op *op);
/* The same for a tensor that may just have lost its last reader. */
void pl_remove_dead_producers(pl_function *function, pl_tensor *tensor);

#endif
