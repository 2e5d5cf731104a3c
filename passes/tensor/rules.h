/* Pieces that the rule tables of several passes share. */
#ifndef PL_TENSOR_RULES_H
#define PL_TENSOR_RULES_H

#include "dfx/edit.h"
#include "dfx/pattern.h"

static inline const char *pl_quietly_unless(bool condition)
{
    return condition ? NULL : PL_QUIETLY;
}

/* For a root that gives its first input back unchanged. */
static inline bool pl_can_bypass(const pl_match *match)
{
    return pl_can_forward(match->cx, match->ops[0], match->ops[0]->inputs[0]);
}

static inline pl_status pl_bypass(const pl_match *match)
{
    pl_replace_result(match->cx, match->function, match->ops[0], match->ops[0]->inputs[0]);
    return PL_OK;
}

/* For a root that can read the input of the op in slot 1 instead of its result. */
static inline pl_status pl_skip_inner(const pl_match *match)
{
    pl_replace_input(match->cx, match->function, match->ops[0], 0, match->ops[1]->inputs[0]);
    return PL_OK;
}

/* For a root that undoes the op in slot 1. */
static inline const char *pl_object_to_cancelling(const pl_match *match)
{
    return pl_quietly_unless(pl_can_forward(match->cx, match->ops[0], match->ops[1]->inputs[0]));
}

static inline pl_status pl_cancel(const pl_match *match)
{
    pl_replace_result(match->cx, match->function, match->ops[0], match->ops[1]->inputs[0]);
    return PL_OK;
}

/* NULL unless the op permutes a whole tensor; some transposes also address a box in DDR. */
static inline const pl_ints *pl_plain_permutation(const pl_op *op)
{
    if (op->move.kind != PL_MOVE_NONE || op->input_count != 1 || !op->inputs[0]->shape)
        return NULL;
    return pl_op_permutation(op, op->inputs[0]->shape->count);
}

static inline bool pl_permutation_is_identity(const pl_ints *permutation)
{
    for (int axis = 0; axis < permutation->count; axis++)
        if (permutation->at[axis] != axis)
            return false;
    return true;
}

#endif
