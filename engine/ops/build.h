/* Adds ops whose results follow from the op table. New ops take the function's stamp. */
#ifndef PL_OPS_BUILD_H
#define PL_OPS_BUILD_H

#include "ops/ops.h"

typedef struct pl_op_spec {
    pl_opcode opcode;
    pl_tensor *const *inputs;
    int input_count;
    const pl_attrs *attrs;
    const pl_dtype *dtype; /* of the first result, where the inputs do not decide it */
    const pl_ints *shape;  /* likewise */
    pl_tensor *into;       /* an existing tensor to be the first result, instead of a new one */
} pl_op_spec;

/* In a spec: {PL_OP_CAST, PL_INPUTS(x), PL_AS(PL_FP16)}. */
#define PL_INPUTS(...)                                                                             \
    .inputs = (pl_tensor *const[]){__VA_ARGS__},                                                   \
    .input_count = (int)(sizeof((pl_tensor *const[]){__VA_ARGS__}) / sizeof(pl_tensor *))
#define PL_AS(element_type) .dtype = ((const pl_dtype[]){element_type})

/* Gives the first result; pl_tensor_producer leads to the op and to any others. New results get a
 * valid shape if an input has one. On failure nothing was added. */
pl_status pl_build(pl_function *function, pl_op_spec spec, pl_tensor **result, pl_error *err);
/* The same for an op that was added without outputs. `declared` is as for a shape rule. */
pl_status pl_op_add_results(pl_function *function, pl_op *op, pl_type declared, pl_error *err);
pl_tensor *pl_build_constant(pl_function *function, pl_constant *constant);

/* Offsets here are relative to the tensor's own box; the attribute gets absolute ones. */
pl_tensor *pl_build_view(pl_function *function, pl_tensor *source, const pl_syms *offset,
                         const pl_ints *shape);
pl_op *pl_build_assemble(pl_function *function, pl_tensor *part, pl_tensor *whole,
                         const pl_syms *offset);
/* `valid` may be NULL when all of the result is valid. */
pl_tensor *pl_build_reshape(pl_function *function, pl_tensor *source, const pl_ints *shape,
                            const pl_syms *valid);

/* Sets a view's or an assemble's absolute offset, statically if it is constant. */
void pl_move_set_offset(pl_move *move, const pl_syms *offset);
/* Declares the valid shapes of the op's results, from pl_op_infer_valid. */
void pl_op_update_valid(pl_op *op);

#endif
