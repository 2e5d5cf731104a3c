/* Symbolic valid shapes, by op family. Where operands do not fit, the declared shape stands. */
#include "ops/keys.h"
#include "ops/ops.h"

#include "ir/query.h"

static bool has_rank(const pl_tensor *tensor, int rank)
{
    return tensor->shape->count == rank && pl_tensor_valid_shape(tensor)->count == rank;
}

static const pl_sym *valid_extent(const pl_tensor *tensor, int axis)
{
    return pl_tensor_valid_shape(tensor)->at[axis];
}

static void follow_read(const pl_op *op, const pl_ints *shape, const pl_sym **valid)
{
    int rank = shape->count;
    const pl_syms *offset = pl_move_offset(&op->move), *base = pl_tensor_offset(op->inputs[0]);
    bool placed = offset && offset->count == rank && base->count == rank;
    bool swaps = rank >= 2 && (pl_op_has_trait(op, PL_TRANSPOSES) ||
                               pl_attrs_flag(op->attrs, PL_KEY_L0_TRANSPOSE));
    for (int axis = 0; axis < rank; axis++) {
        int source = swaps && axis >= rank - 2 ? 2 * rank - 3 - axis : axis;
        const pl_sym *extent = valid_extent(op->inputs[0], source);
        const pl_sym *start =
            placed ? pl_sym_sub(offset->at[source], base->at[source]) : pl_sym_int(0);
        if (extent != pl_sym_int(-1))
            valid[axis] = pl_sym_window(extent, start, shape->at[axis]);
    }
}

/* On each axis, the first of the inputs that has the result's extent decides. */
static void follow_like_axes(const pl_op *op, int inputs, const pl_ints *shape, int axes,
                             const pl_sym **valid)
{
    for (int i = inputs - 1; i >= 0; i--) {
        const pl_tensor *input = op->inputs[i];
        for (int axis = 0; axis < axes && has_rank(input, shape->count); axis++)
            if (input->shape->at[axis] == shape->at[axis])
                valid[axis] = valid_extent(input, axis);
    }
}

static void follow_map(const pl_op *op, const pl_ints *shape, const pl_sym **valid)
{
    follow_like_axes(op, op->input_count, shape, shape->count, valid);
    /* A static operand beside a ragged one is valid as far as that one is. */
    for (int i = 0; i < op->input_count; i++) {
        const pl_tensor *input = op->inputs[i];
        for (int axis = 0; axis < shape->count && has_rank(input, shape->count); axis++)
            if (input->shape->at[axis] == shape->at[axis] &&
                valid[axis] == pl_sym_int(shape->at[axis]))
                valid[axis] = valid_extent(input, axis);
    }
}

static void follow_matmul(const pl_op *op, const pl_ints *shape, const pl_sym **valid)
{
    int rank = shape->count;
    if (rank < 2 || op->input_count < 2)
        return;
    follow_like_axes(op, 2, shape, rank - 2, valid);
    valid[rank - 2] =
        valid_extent(op->inputs[0], rank - 2 + pl_attrs_flag(op->attrs, PL_KEY_TRANS_A));
    int right = op->inputs[1]->shape->count;
    if (right >= 2 && has_rank(op->inputs[1], right))
        valid[rank - 1] =
            valid_extent(op->inputs[1], right - 1 - pl_attrs_flag(op->attrs, PL_KEY_TRANS_B));
}

static const pl_syms *stated(const pl_op *op, const pl_tensor *result)
{
    pl_op_family family = pl_op_info_of(op)->family;
    if (family == PL_FAMILY_READ)
        return op->move.valid_shape;
    if (family == PL_FAMILY_WRITE)
        return pl_tensor_valid_shape(result);
    if (family != PL_FAMILY_RESHAPE && family != PL_FAMILY_SOURCE && family != PL_FAMILY_BROADCAST)
        return NULL;
    const pl_syms *attribute = pl_attrs_syms(op->attrs, PL_KEY_VALID_SHAPE);
    if (attribute && attribute->count)
        return attribute;
    return family == PL_FAMILY_BROADCAST ? result->valid_shape : pl_tensor_valid_shape(result);
}

const pl_syms *pl_op_infer_valid(const pl_op *op, int result)
{
    const pl_tensor *tensor = op->outputs[result];
    const pl_ints *shape = tensor->shape, *order;
    int rank = shape->count;
    const pl_syms *given = stated(op, tensor);
    if (given && given->count == rank)
        return given;
    if (rank > PL_MAX_RANK || op->input_count == 0 || !has_rank(op->inputs[0], rank))
        return pl_tensor_valid_shape(tensor);

    const pl_sym *valid[PL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        valid[axis] =
            has_rank(tensor, rank) ? valid_extent(tensor, axis) : pl_sym_int(shape->at[axis]);
    switch (pl_op_info_of(op)->family) {
    case PL_FAMILY_READ:
        follow_read(op, shape, valid);
        break;
    case PL_FAMILY_MAP:
        follow_map(op, shape, valid);
        break;
    case PL_FAMILY_MATMUL:
        follow_matmul(op, shape, valid);
        break;
    case PL_FAMILY_TRANSPOSE:
        order = pl_op_permutation(op, rank);
        for (int axis = 0; order && axis < rank; axis++)
            valid[axis] = valid_extent(op->inputs[0], (int)order->at[axis]);
        break;
    case PL_FAMILY_REDUCE:
        follow_like_axes(op, 1, shape, rank, valid);
        if (pl_op_axis(op, rank) >= 0)
            valid[pl_op_axis(op, rank)] = pl_sym_int(1);
        break;
    case PL_FAMILY_PAIR:
        follow_like_axes(op, op->input_count, shape, rank, valid);
        break;
    case PL_FAMILY_OPAQUE:
        break;
    default:
        follow_like_axes(op, 1, shape, rank, valid);
    }
    return pl_syms_of(valid, rank);
}
