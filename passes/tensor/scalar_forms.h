/* Element-wise ops come in two forms: with a tensor as an operand, or with a scalar in its place.
 */
#ifndef PL_TENSOR_SCALAR_FORMS_H
#define PL_TENSOR_SCALAR_FORMS_H

#include "ir/function.h"

typedef struct pl_scalar_form {
    pl_opcode with_tensor, with_scalar;
    int operand;   /* the one that the scalar stands for */
    bool reversed; /* with_scalar then needs PL_KEY_REVERSED */
} pl_scalar_form;

/* Both give NULL if there is no other form. */
const pl_scalar_form *pl_scalar_form_for(pl_opcode with_tensor, int operand);
const pl_scalar_form *pl_scalar_form_of(const pl_op *op);

/* False unless the op takes a scalar whose value is known at compile time. */
bool pl_op_static_scalar(const pl_op *op, double *value);

#endif
