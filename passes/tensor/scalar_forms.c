#include "tensor/scalar_forms.h"

#include "ops/keys.h"
#include "ops/ops.h"

static const pl_scalar_form forms[] = {
    {PL_OP_ADD, PL_OP_ADDS, 1},          {PL_OP_ADD, PL_OP_ADDS, 0},
    {PL_OP_MUL, PL_OP_MULS, 1},          {PL_OP_MUL, PL_OP_MULS, 0},
    {PL_OP_MAXIMUM, PL_OP_MAXS, 1},      {PL_OP_MAXIMUM, PL_OP_MAXS, 0},
    {PL_OP_MINIMUM, PL_OP_MINS, 1},      {PL_OP_MINIMUM, PL_OP_MINS, 0},
    {PL_OP_SUB, PL_OP_SUBS, 1},          {PL_OP_SUB, PL_OP_SUBS, 0, true},
    {PL_OP_DIV, PL_OP_DIVS, 1},          {PL_OP_DIV, PL_OP_DIVS, 0, true},
    {PL_OP_WHERE_TT, PL_OP_WHERE_TS, 2}, {PL_OP_WHERE_TT, PL_OP_WHERE_ST, 1},
    {PL_OP_POW, PL_OP_POWS, 1},          {PL_OP_CMP, PL_OP_CMPS, 1},
};

const pl_scalar_form *pl_scalar_form_for(pl_opcode with_tensor, int operand)
{
    for (size_t i = 0; i < PL_COUNT_OF(forms); i++)
        if (forms[i].with_tensor == with_tensor && forms[i].operand == operand)
            return &forms[i];
    return NULL;
}

const pl_scalar_form *pl_scalar_form_of(const pl_op *op)
{
    bool reversed = pl_attrs_flag(op->attrs, PL_KEY_REVERSED);
    for (size_t i = 0; i < PL_COUNT_OF(forms); i++)
        if (forms[i].with_scalar == op->opcode && forms[i].reversed == reversed)
            return &forms[i];
    return NULL;
}

bool pl_op_static_scalar(const pl_op *op, double *value)
{
    return pl_op_has_trait(op, PL_TAKES_SCALAR) && !pl_attrs_find(op->attrs, PL_KEY_DYN_SCALAR) &&
           pl_attrs_number(op->attrs, PL_KEY_SCALAR, value);
}
