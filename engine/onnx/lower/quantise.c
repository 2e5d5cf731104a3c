/* Linear quantisation, and the products of quantised operands, which are summed as INT32. */
#include "onnx/emit.h"

/* Spreads a scale or a zero point over `x`: one for all, one for each place on the node's axis, or
 * one for each block along it. */
static pl_onnx_value spread(const pl_onnx_node *node, pl_onnx_value parameter, pl_onnx_value x)
{
    if (!parameter.shape)
        return parameter;
    if (pl_ints_product(parameter.shape) == 1)
        return pl_onnx_reshape(node, parameter, PL_ONNX_SCALAR);
    const int rank = x.shape->count, axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", 1), rank);
    const int64_t block = pl_onnx_int(node, "block_size", 0), length = x.shape->at[axis];
    if (block <= 0)
        return pl_onnx_along(node, parameter, axis, rank);
    if (parameter.shape != pl_ints_with(x.shape, axis, pl_ceil_div(length, block)))
        pl_onnx_refuse(node, "parameters of %s do not suit %s in blocks of %lld",
                       pl_ints_text(parameter.shape), pl_ints_text(x.shape), (long long)block);
    return pl_onnx_take(
        node, parameter, axis,
        pl_onnx_steps(node, PL_INT64, length, 0.5 / (double)block, 1 / (double)block));
}

/* The zero point may be absent. */
static pl_onnx_value centred(const pl_onnx_node *node, pl_onnx_value x, pl_onnx_value zero,
                             pl_dtype dtype)
{
    x = pl_onnx_cast(node, x, dtype);
    return zero.shape ? pl_onnx_binary(node, PL_OP_SUB, x, pl_onnx_cast(node, zero, dtype)) : x;
}

/* `x` is already in units of the scale. */
static pl_onnx_value stored_as(const pl_onnx_node *node, pl_onnx_value x, pl_onnx_value zero,
                               pl_dtype dtype)
{
    const bool is_whole = !pl_dtype_is_float(dtype);
    x = pl_onnx_cast(node, x, PL_FP32);
    if (is_whole)
        x = pl_onnx_unary(node, PL_OP_ROUND, x);
    if (zero.shape)
        x = pl_onnx_binary(node, PL_OP_ADD, x, pl_onnx_cast(node, zero, PL_FP32));
    if (is_whole || pl_onnx_int(node, "saturate", 1))
        x = pl_onnx_clip(node, x, pl_dtype_lowest(dtype), pl_dtype_highest(dtype));
    return pl_onnx_cast(node, x, dtype);
}

static pl_onnx_value lower_quantize(pl_onnx_node *node)
{
    const pl_dtype precision = pl_onnx_dtype(node, "precision", node->in[1].dtype);
    const pl_onnx_value x = pl_onnx_cast(node, node->in[0], precision), zero = node->in[2];
    const pl_onnx_value scale = spread(node, pl_onnx_cast(node, node->in[1], precision), x);
    const pl_onnx_value units = pl_onnx_binary(node, PL_OP_DIV, x, scale);
    return stored_as(node, units, spread(node, zero, x),
                     zero.shape ? zero.dtype : pl_onnx_dtype(node, "output_dtype", PL_UINT8));
}

static pl_onnx_value lower_dequantize(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const pl_onnx_value scale = spread(node, pl_onnx_cast(node, node->in[1], PL_FP32), x);
    const pl_onnx_value units = centred(node, x, spread(node, node->in[2], x), PL_FP32);
    return pl_onnx_cast(node, pl_onnx_binary(node, PL_OP_MUL, units, scale),
                        pl_onnx_dtype(node, "output_dtype", node->in[1].dtype));
}

static pl_onnx_value lower_dynamic_quantize(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const pl_onnx_value low =
        pl_onnx_scalar(node, PL_OP_MINS, pl_onnx_reduce_all(node, PL_OP_ROWMIN_SINGLE, x), 0);
    const pl_onnx_value high =
        pl_onnx_scalar(node, PL_OP_MAXS, pl_onnx_reduce_all(node, PL_OP_ROWMAX_SINGLE, x), 0);
    pl_onnx_value scale =
        pl_onnx_scalar(node, PL_OP_DIVS, pl_onnx_binary(node, PL_OP_SUB, high, low), UINT8_MAX);
    scale = pl_onnx_mask(node, pl_onnx_test(node, scale, PL_NE, 0), scale, 1);
    const pl_onnx_value zero =
        pl_onnx_binary(node, PL_OP_DIV, pl_onnx_unary(node, PL_OP_NEG, low), scale);
    node->out[1] = scale;
    node->out[2] = stored_as(node, zero, (pl_onnx_value){0}, PL_UINT8);
    return stored_as(node, pl_onnx_binary(node, PL_OP_DIV, x, scale), node->out[2], PL_UINT8);
}

/* A list of parameters belongs to one axis of an operand of that rank. */
static pl_onnx_value on_axis(const pl_onnx_node *node, pl_onnx_value parameter, int axis, int rank)
{
    if (!parameter.shape || parameter.shape->count != 1)
        return parameter;
    return pl_ints_product(parameter.shape) == 1 ? pl_onnx_squeeze(node, parameter, 0)
                                                 : pl_onnx_along(node, parameter, axis, rank);
}

static pl_onnx_value whole_matmul(const pl_onnx_node *node, int a, int a_zero, int b, int b_zero)
{
    const pl_onnx_value *in = node->in;
    const pl_onnx_value left = centred(node, in[a], on_axis(node, in[a_zero], 0, 2), PL_INT32);
    return pl_onnx_matmul(node, left,
                          centred(node, in[b], on_axis(node, in[b_zero], 0, 1), PL_INT32));
}

static pl_onnx_value whole_conv(const pl_onnx_node *node, int x_zero, int w, int w_zero,
                                pl_onnx_value bias)
{
    const pl_onnx_value *in = node->in;
    const pl_onnx_value x = centred(node, in[0], in[x_zero], PL_INT32);
    const pl_onnx_value zero = on_axis(node, in[w_zero], 0, in[w].shape->count);
    return pl_onnx_convolve(node, x, centred(node, in[w], zero, PL_INT32), bias);
}

static pl_onnx_value lower_matmul_integer(pl_onnx_node *node)
{
    return whole_matmul(node, 0, 2, 1, 3);
}

static pl_onnx_value lower_conv_integer(pl_onnx_node *node)
{
    return whole_conv(node, 2, 1, 3, (pl_onnx_value){0});
}

/* The operands of both QLinear ops. */
enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, Y_SCALE, Y_ZERO, BIAS };

static pl_onnx_value requantised(const pl_onnx_node *node, pl_onnx_value sums,
                                 pl_onnx_value a_scale, pl_onnx_value b_scale)
{
    a_scale = pl_onnx_cast(node, a_scale, PL_FP32);
    pl_onnx_value gain =
        pl_onnx_binary(node, PL_OP_MUL, a_scale, pl_onnx_cast(node, b_scale, PL_FP32));
    gain = pl_onnx_binary(node, PL_OP_DIV, gain, pl_onnx_cast(node, node->in[Y_SCALE], PL_FP32));
    sums = pl_onnx_binary(node, PL_OP_MUL, pl_onnx_cast(node, sums, PL_FP32), gain);
    return stored_as(node, sums, node->in[Y_ZERO], node->in[Y_ZERO].dtype);
}

static pl_onnx_value lower_qlinear_matmul(pl_onnx_node *node)
{
    const pl_onnx_value sums = whole_matmul(node, A, A_ZERO, B, B_ZERO);
    return requantised(node, sums, on_axis(node, node->in[A_SCALE], 0, 2), node->in[B_SCALE]);
}

static pl_onnx_value lower_qlinear_conv(pl_onnx_node *node)
{
    const pl_onnx_value sums = whole_conv(node, A_ZERO, B, B_ZERO, node->in[BIAS]);
    return requantised(node, sums, node->in[A_SCALE],
                       on_axis(node, node->in[B_SCALE], 1, sums.shape->count));
}

const pl_onnx_rule pl_onnx_quantise_rules[] = {
    {"QuantizeLinear", 2, 3, lower_quantize},
    {"DequantizeLinear", 2, 3, lower_dequantize},
    {"DynamicQuantizeLinear", 1, 1, lower_dynamic_quantize},
    {"MatMulInteger", 2, 4, lower_matmul_integer},
    {"ConvInteger", 2, 4, lower_conv_integer},
    {"QLinearMatMul", 8, 8, lower_qlinear_matmul},
    {"QLinearConv", 8, 9, lower_qlinear_conv},
    {0},
};
