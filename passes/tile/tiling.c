#include "tile/tiling.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/model_ops.h"
#include "tile/moves.h"
#include "tile/padding.h"

static pl_tiling tiling_of_opcode(const pl_op *op)
{
    switch (op->opcode) {
    case PL_OP_EXPAND:
    case PL_OP_VEC_DUP:
    case PL_OP_REGISTER_COPY:
        return PL_TILING_MAP;
    case PL_OP_REDUCE_ACC:
        return op->input_count > 1 ? PL_TILING_SUM : PL_TILING_NONE;
    case PL_OP_A_MUL_B:
        return PL_TILING_MATMUL;
    case PL_OP_CONV:
        return PL_TILING_CONV;
    case PL_OP_CONCAT:
        return PL_TILING_CONCAT;
    default:
        break;
    }
    switch (pl_op_info_of(op)->family) {
    case PL_FAMILY_MAP:
        return PL_TILING_MAP;
    case PL_FAMILY_PAIR:
        return op->inputs[0]->shape == op->inputs[1]->shape ? PL_TILING_MAP : PL_TILING_PAIR;
    case PL_FAMILY_REDUCE:
        return PL_TILING_REDUCE;
    case PL_FAMILY_TRANSPOSE:
        return PL_TILING_TRANSPOSE;
    default:
        return PL_TILING_NONE;
    }
}

static const char *operand_obstacle(const pl_tensor *tensor)
{
    if (tensor->shape->count < 1 || tensor->shape->count > PL_MAX_RANK)
        return "an operand's rank is out of range";
    if (pl_ints_product(tensor->shape) < 0)
        return "an operand has no static shape";
    if (!pl_tensor_fills_raw(tensor))
        return "an operand is only a part of its buffer";
    return pl_dtype_bits(tensor->raw->dtype) < 8 ? "its elements are smaller than a byte" : NULL;
}

static bool has_empty_operand(const pl_op *op)
{
    bool empty = pl_ints_product(op->outputs[0]->shape) == 0;
    for (int i = 0; i < op->input_count && op->opcode != PL_OP_CONCAT; i++)
        empty |= pl_ints_product(op->inputs[i]->shape) == 0;
    return empty;
}

static bool broadcasts_to(const pl_ints *operand, const pl_ints *result, int axes)
{
    if (operand->count != result->count)
        return false;
    for (int axis = 0; axis < axes; axis++)
        if (operand->at[axis] != 1 && operand->at[axis] != result->at[axis])
            return false;
    return true;
}

static const char *map_obstacle(const pl_op *op)
{
    const bool selects = pl_op_info_of(op)->kernel == pl_ops[PL_OP_WHERE_TT].kernel;
    if (pl_attrs_int(op->attrs, "op_attr_cmp_mode", 0) == 1 ||
        pl_attrs_int(op->attrs, "op_attr_whereBitMode", 0) == 1 ||
        (selects && op->inputs[0]->raw->dtype == PL_UINT8))
        return "its mask is packed into bits";
    const pl_ints *result = op->outputs[0]->shape;
    for (int i = 0; i < op->input_count; i++)
        if (!broadcasts_to(op->inputs[i]->shape, result, result->count))
            return "its operands do not broadcast axis by axis";
    return NULL;
}

static const char *matmul_obstacle(const pl_op *op)
{
    const pl_tensor *result = op->outputs[0];
    const int rank = result->shape->count;
    const bool has_bias = pl_attrs_flag(op->attrs, PL_KEY_HAS_BIAS);
    if (op->input_count != 2 + has_bias + pl_attrs_flag(op->attrs, PL_KEY_GM_ACC) ||
        pl_attrs_int(op->attrs, "op_attr_relu_type", 0) != 0 ||
        pl_attrs_real(op->attrs, "op_attr_scale_value", 0) != 0 ||
        pl_dtype_is_float(op->inputs[0]->raw->dtype) != pl_dtype_is_float(result->raw->dtype))
        return "it scales or rectifies its result";
    if (rank < 2 || !broadcasts_to(op->inputs[0]->shape, result->shape, rank - 2) ||
        !broadcasts_to(op->inputs[1]->shape, result->shape, rank - 2))
        return "its operands differ in rank";
    const pl_ints *row =
        pl_ints_with(pl_ints_filled(1, rank), rank - 1, result->shape->at[rank - 1]);
    return has_bias && op->inputs[2]->shape != row ? "its bias is not one row" : NULL;
}

static const char *partial_operand_obstacle(const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++)
        if (!pl_tensor_is_full(op->inputs[i]))
            return "only a part of an operand is valid";
    return NULL;
}

static const char *find_obstacle(const pl_op *op, pl_tiling tiling)
{
    if (op->output_count != 1)
        return "it has scratch outputs";
    if (pl_op_keeps_order(op) || op->move.kind != PL_MOVE_NONE)
        return "it does more than compute its result";
    const char *obstacle = operand_obstacle(op->outputs[0]);
    for (int i = 0; i < op->input_count && !obstacle; i++)
        obstacle = operand_obstacle(op->inputs[i]);
    if (obstacle)
        return obstacle;
    if (has_empty_operand(op))
        return "an operand is empty";
    switch (tiling) {
    case PL_TILING_MAP:
        return map_obstacle(op);
    case PL_TILING_SUM:
        return pl_dtype_bits(op->outputs[0]->raw->dtype) < 32 ? "its partial sums would be rounded"
                                                              : map_obstacle(op);
    case PL_TILING_MATMUL:
        return matmul_obstacle(op);
    case PL_TILING_CONV:
    case PL_TILING_CONCAT:
        return partial_operand_obstacle(op);
    default:
        return NULL;
    }
}

pl_tiling pl_op_tiling(const pl_op *op, const char **obstacle)
{
    const bool has_operands = op->input_count >= pl_op_info_of(op)->fewest_inputs;
    const pl_tiling tiling = has_operands ? tiling_of_opcode(op) : PL_TILING_NONE;
    const char *found = tiling == PL_TILING_NONE ? NULL : find_obstacle(op, tiling);
    if (obstacle)
        *obstacle = found;
    return found ? PL_TILING_NONE : tiling;
}

bool pl_conv_is_depthwise(const pl_op *conv)
{
    const pl_ints *image = conv->inputs[0]->shape, *weights = conv->inputs[1]->shape;
    return weights->count > 2 && image->count == weights->count && weights->at[1] == 1 &&
           weights->at[0] == image->at[1];
}

bool pl_op_fits_vector_unit(const pl_op *op, const pl_platform *platform)
{
    const pl_tiling tiling = pl_op_tiling(op, NULL);
    if (tiling == PL_TILING_NONE || tiling == PL_TILING_SUM || tiling == PL_TILING_MATMUL ||
        tiling == PL_TILING_CONCAT || (tiling == PL_TILING_CONV && !pl_conv_is_depthwise(op)))
        return false;
    int64_t bytes = pl_tile_bytes(PL_MEM_UB, op->outputs[0]->raw->dtype, op->outputs[0]->shape);
    for (int i = 0; i < op->input_count; i++)
        bytes += pl_tile_bytes(PL_MEM_UB, op->inputs[i]->raw->dtype, op->inputs[i]->shape);
    return bytes <= platform->capacity[PL_MEM_UB];
}

int64_t pl_tile_bytes(pl_memory memory, pl_dtype dtype, const pl_ints *shape)
{
    const int64_t huge = (int64_t)1 << 40;
    const int64_t count = pl_ints_product(shape);
    if (count < 0 || count > huge)
        return huge;
    return pl_dtype_bytes(dtype, pl_ints_product(pl_padded_shape(memory, dtype, shape)));
}

pl_dtype pl_accumulator_dtype(pl_dtype dtype)
{
    if (pl_dtype_bits(dtype) >= 32)
        return dtype;
    return pl_dtype_is_float(dtype) ? PL_FP32 : PL_INT32;
}
