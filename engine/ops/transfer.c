#include "ops/transfer.h"

#include "ir/query.h"
#include "ops/keys.h"

pl_corner pl_tensor_corner(const pl_tensor *tensor)
{
    const pl_ints *shape = tensor->raw->shape;
    const pl_syms *stored = pl_syms_from_ints(shape), *valid = tensor->valid_shape;
    for (int axis = 0; valid && axis < PL_MIN(shape->count, valid->count); axis++)
        if (shape->at[axis] < 0)
            stored = pl_syms_with(stored, axis, valid->at[axis]);
    return (pl_corner){tensor, pl_tensor_offset(tensor), stored};
}

static const pl_syms *within_shape(const pl_syms *extent, const pl_ints *shape)
{
    for (int axis = 0; axis < PL_MIN(extent->count, shape->count); axis++) {
        const pl_sym *length = pl_sym_max(extent->at[axis], pl_sym_int(0));
        if (shape->at[axis] >= 0)
            length = pl_sym_min(length, pl_sym_int(shape->at[axis]));
        extent = pl_syms_with(extent, axis, length);
    }
    return extent;
}

const pl_syms *pl_tensor_extent(const pl_tensor *tensor)
{
    return within_shape(pl_tensor_valid_shape(tensor), tensor->shape);
}

static bool is_plain_move(const pl_op *op)
{
    switch (op->opcode) {
    case PL_OP_VIEW:
    case PL_OP_SLICE:
    case PL_OP_COPY_IN:
    case PL_OP_L1_TO_L0A:
    case PL_OP_L1_TO_L0AT:
    case PL_OP_L1_TO_L0B:
    case PL_OP_L1_TO_L0BT:
    case PL_OP_L1_TO_BT:
    case PL_OP_ASSEMBLE:
    case PL_OP_CONTRACT:
    case PL_OP_COPY_OUT:
        return true;
    default:
        return pl_op_in_family(op, PL_FAMILY_TRANSPOSE) && op->move.kind == PL_MOVE_NONE;
    }
}

static const pl_ints *order_of(const pl_op *op, int rank)
{
    if (pl_op_in_family(op, PL_FAMILY_TRANSPOSE))
        return pl_op_permutation(op, rank);
    const bool swaps = rank >= 2 && (pl_op_has_trait(op, PL_TRANSPOSES) ||
                                     pl_attrs_flag(op->attrs, PL_KEY_L0_TRANSPOSE));
    int64_t order[PL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[axis] = swaps && axis >= rank - 2 ? 2 * rank - 3 - axis : axis;
    return pl_ints_of(order, rank);
}

static bool has_rank(const pl_corner *corner, int rank)
{
    return corner->offset && corner->offset->count == rank && corner->stored->count == rank;
}

bool pl_op_transfer(const pl_op *op, pl_transfer *transfer)
{
    if (!is_plain_move(op) || op->input_count != 1 || op->output_count < 1)
        return false;
    const bool writes = pl_op_in_family(op, PL_FAMILY_WRITE);
    const pl_tensor *part = writes ? op->inputs[0] : op->outputs[0];
    const int rank = part->shape->count;
    if (rank > PL_MAX_RANK)
        return false;
    *transfer = (pl_transfer){pl_tensor_corner(op->inputs[0]), pl_tensor_corner(op->outputs[0]),
                              pl_tensor_extent(part), order_of(op, rank)};
    pl_corner *addressed = writes ? &transfer->to : &transfer->from;
    if (pl_move_offset(&op->move))
        addressed->offset = pl_move_offset(&op->move);
    if (op->move.raw_shape && !pl_memory_is_on_chip(addressed->tensor->memory))
        addressed->stored = op->move.raw_shape;
    if (!transfer->order || transfer->extent->count != rank || !has_rank(&transfer->from, rank) ||
        !has_rank(&transfer->to, rank))
        return false;

    const pl_syms *stated = op->move.kind == PL_MOVE_ASSEMBLE ? NULL : op->move.valid_shape;
    stated = stated && stated->count == rank ? within_shape(stated, part->shape) : transfer->extent;
    for (int axis = 0; axis < rank; axis++) {
        transfer->extent = pl_syms_with(transfer->extent, axis,
                                        pl_sym_min(transfer->extent->at[axis], stated->at[axis]));
        transfer->reorders = transfer->reorders || transfer->order->at[axis] != axis;
    }
    return true;
}
