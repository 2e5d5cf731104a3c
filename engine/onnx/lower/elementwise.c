/* Arithmetic, comparisons, logic, casts and activations. */
#include "onnx/emit.h"

#include <math.h>

static pl_onnx_value lower_unary(pl_onnx_node *node)
{
    return pl_onnx_unary(node, (pl_opcode)node->variant, node->in[0]);
}

/* Before opset 7, `axis` says where the second operand's axes start among the first's. */
static pl_onnx_value second_operand(const pl_onnx_node *node)
{
    const pl_onnx_value b = node->in[1];
    if (node->opset >= 7 || !pl_onnx_int(node, "broadcast", 0) || !pl_onnx_attribute(node, "axis"))
        return b;
    const int rank = node->in[0].shape->count, own_rank = b.shape->count;
    const int trailing = rank - pl_onnx_axis(node, pl_onnx_int(node, "axis", 0), rank) - own_rank;
    const pl_ints *ones = pl_ints_filled(1, PL_MAX(trailing, 0));
    return pl_onnx_reshape(node, b, pl_onnx_splice(node, b.shape, own_rank, own_rank, ones));
}

static pl_onnx_value lower_binary(pl_onnx_node *node)
{
    return pl_onnx_binary(node, (pl_opcode)node->variant, node->in[0], second_operand(node));
}

static pl_onnx_value lower_compare(pl_onnx_node *node)
{
    return pl_onnx_compare(node, node->in[0], (pl_comparison)node->variant, second_operand(node));
}

static pl_onnx_value lower_fold(pl_onnx_node *node)
{
    pl_onnx_value result = node->in[0];
    for (int i = 1; i < node->input_count; i++)
        result = pl_onnx_binary(node, (pl_opcode)node->variant, result, node->in[i]);
    return result;
}

/* Dividing first keeps the sum in range. */
static pl_onnx_value lower_mean(pl_onnx_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        node->in[i] = pl_onnx_scalar(node, PL_OP_DIVS, node->in[i], node->input_count);
    return lower_fold(node);
}

static pl_onnx_value lower_mod(pl_onnx_node *node)
{
    const pl_opcode opcode = pl_onnx_int(node, "fmod", 0) ? PL_OP_MOD : PL_OP_REM;
    return pl_onnx_binary(node, opcode, node->in[0], node->in[1]);
}

static pl_onnx_value lower_shift(pl_onnx_node *node)
{
    const bool is_right = PL_ONNX_CHOICE(node, "direction", "LEFT", "RIGHT");
    return pl_onnx_binary(node, is_right ? PL_OP_BITWISERIGHTSHIFT : PL_OP_BITWISELEFTSHIFT,
                          node->in[0], node->in[1]);
}

/* The exponent may be of another type; the result has the base's. */
static pl_onnx_value lower_pow(pl_onnx_node *node)
{
    const pl_dtype dtype = node->in[0].dtype;
    const bool needs_reals = !pl_dtype_is_float(dtype) && pl_dtype_is_float(node->in[1].dtype);
    const pl_onnx_value base = pl_onnx_cast(node, node->in[0], needs_reals ? PL_DOUBLE : dtype);
    const pl_onnx_value exponent = pl_onnx_cast(node, second_operand(node), base.dtype);
    return pl_onnx_cast(node, pl_onnx_binary(node, PL_OP_POW, base, exponent), dtype);
}

static pl_onnx_value lower_where(pl_onnx_node *node)
{
    return pl_onnx_select(node, node->in[0], node->in[1], node->in[2]);
}

/* E4M3 has no infinity, so what would round past its range becomes NaN. */
static pl_onnx_value nan_past_e4m3(const pl_onnx_node *node, pl_onnx_value x)
{
    const double half_step = 16;
    x = pl_onnx_cast(node, x, pl_dtype_is_float(x.dtype) ? x.dtype : PL_FP32);
    const pl_onnx_value fits = pl_onnx_test(node, pl_onnx_unary(node, PL_OP_ABS, x), PL_LE,
                                            pl_dtype_highest(PL_FP8E4M3) + half_step);
    return pl_onnx_mask(node, fits, x, NAN);
}

static pl_onnx_value lower_cast(pl_onnx_node *node)
{
    pl_onnx_value x = node->in[0];
    const pl_dtype dtype =
        node->in[1].shape ? node->in[1].dtype : pl_onnx_dtype(node, "to", PL_DTYPE_UNKNOWN);
    if (dtype == x.dtype)
        return pl_onnx_unary(node, PL_OP_CAST, x);
    if ((dtype == PL_FP8E4M3 || dtype == PL_FP8E5M2) && pl_onnx_int(node, "saturate", 1))
        x = pl_onnx_clip(node, x, pl_dtype_lowest(dtype), pl_dtype_highest(dtype));
    else if (dtype == PL_FP8E4M3)
        x = nan_past_e4m3(node, x);
    return pl_onnx_cast(node, x, dtype);
}

static pl_onnx_value lower_is_inf(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const bool positive = pl_onnx_int(node, "detect_positive", 1);
    const bool negative = pl_onnx_int(node, "detect_negative", 1);
    if (!positive && !negative)
        return pl_onnx_fill(node, PL_BOOL, x.shape, 0);
    return pl_onnx_test(node, positive && negative ? pl_onnx_unary(node, PL_OP_ABS, x) : x, PL_EQ,
                        positive ? INFINITY : -INFINITY);
}

static pl_onnx_value lower_clip(pl_onnx_node *node)
{
    pl_onnx_value x = node->in[0];
    const pl_onnx_value low = node->in[1], high = node->in[2];
    if (!low.varies && !high.varies)
        return pl_onnx_clip(
            node, x,
            low.shape ? pl_onnx_known_number(node, low) : pl_onnx_real(node, "min", -INFINITY),
            high.shape ? pl_onnx_known_number(node, high) : pl_onnx_real(node, "max", INFINITY));
    if (low.shape)
        x = pl_onnx_binary(node, PL_OP_MAXIMUM, x, low);
    return high.shape ? pl_onnx_binary(node, PL_OP_MINIMUM, x, high) : x;
}

static pl_onnx_value lower_dropout(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0], ratio = node->in[1], training = node->in[2];
    if (training.shape && pl_onnx_known_number(node, training) != 0 &&
        (!ratio.shape || pl_onnx_known_number(node, ratio) != 0))
        pl_onnx_refuse(node, "training mode is random, so it is not supported");
    if (pl_onnx_wants(node, 1))
        node->out[1] = pl_onnx_fill(node, node->opset < 10 ? x.dtype : PL_BOOL, x.shape, 1);
    return x;
}

static pl_onnx_value lower_leaky_relu(pl_onnx_node *node)
{
    return pl_onnx_scalar(node, PL_OP_LRELU, node->in[0], pl_onnx_real(node, "alpha", 0.01));
}

static pl_onnx_value lower_prelu(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    pl_onnx_value slope = node->in[1];
    if (node->opset < 7 && slope.shape->count == 1 && x.shape->count > 1)
        slope = pl_onnx_along(node, slope, 1, x.shape->count);
    const pl_onnx_value below = pl_onnx_scalar(node, PL_OP_MINS, x, 0);
    const pl_onnx_value leak = pl_onnx_binary(node, PL_OP_MUL, below, slope);
    return pl_onnx_binary(node, PL_OP_ADD, pl_onnx_unary(node, PL_OP_RELU, x), leak);
}

/* relu(x) + alpha * (exp(min(x, 0) / width) - 1), in which the exponential cannot overflow. */
static pl_onnx_value exponential_unit(const pl_onnx_node *node, double alpha, double width)
{
    pl_onnx_value below = pl_onnx_scalar(node, PL_OP_MINS, node->in[0], 0);
    below = pl_onnx_unary(node, PL_OP_EXPM1, pl_onnx_scalar(node, PL_OP_DIVS, below, width));
    below = pl_onnx_scalar(node, PL_OP_MULS, below, alpha);
    return pl_onnx_binary(node, PL_OP_ADD, pl_onnx_unary(node, PL_OP_RELU, node->in[0]), below);
}

static pl_onnx_value lower_elu(pl_onnx_node *node)
{
    return exponential_unit(node, pl_onnx_real(node, "alpha", 1), 1);
}

static pl_onnx_value lower_celu(pl_onnx_node *node)
{
    const double alpha = pl_onnx_real(node, "alpha", 1);
    return exponential_unit(node, alpha, alpha);
}

static pl_onnx_value lower_selu(pl_onnx_node *node)
{
    const pl_onnx_value unit = exponential_unit(node, pl_onnx_real(node, "alpha", 1.67326324), 1);
    return pl_onnx_scalar(node, PL_OP_MULS, unit, pl_onnx_real(node, "gamma", 1.05070099));
}

static pl_onnx_value ramp(const pl_onnx_node *node, double slope, double offset)
{
    return pl_onnx_clip(node, pl_onnx_affine(node, node->in[0], slope, offset), 0, 1);
}

static pl_onnx_value lower_hard_sigmoid(pl_onnx_node *node)
{
    return ramp(node, pl_onnx_real(node, "alpha", 0.2), pl_onnx_real(node, "beta", 0.5));
}

static pl_onnx_value lower_hard_swish(pl_onnx_node *node)
{
    return pl_onnx_binary(node, PL_OP_MUL, node->in[0], ramp(node, 1.0 / 6, 0.5));
}

/* relu(x) + log(1 + exp(-|x|)), in which the exponential cannot overflow. */
static pl_onnx_value lower_softplus(pl_onnx_node *node)
{
    pl_onnx_value bend = pl_onnx_unary(node, PL_OP_ABS, node->in[0]);
    bend = pl_onnx_unary(node, PL_OP_EXP, pl_onnx_unary(node, PL_OP_NEG, bend));
    bend = pl_onnx_unary(node, PL_OP_LOG1P, bend);
    return pl_onnx_binary(node, PL_OP_ADD, pl_onnx_unary(node, PL_OP_RELU, node->in[0]), bend);
}

static pl_onnx_value lower_mish(pl_onnx_node *node)
{
    const pl_onnx_value gate = pl_onnx_unary(node, PL_OP_TANH, lower_softplus(node));
    return pl_onnx_binary(node, PL_OP_MUL, node->in[0], gate);
}

static pl_onnx_value lower_swish(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const pl_onnx_value steep = pl_onnx_scalar(node, PL_OP_MULS, x, pl_onnx_real(node, "alpha", 1));
    return pl_onnx_binary(node, PL_OP_MUL, x, pl_onnx_unary(node, PL_OP_SIGMOID, steep));
}

static pl_onnx_value lower_softsign(pl_onnx_node *node)
{
    const pl_onnx_value size = pl_onnx_unary(node, PL_OP_ABS, node->in[0]);
    return pl_onnx_binary(node, PL_OP_DIV, node->in[0], pl_onnx_scalar(node, PL_OP_ADDS, size, 1));
}

static pl_onnx_value lower_gelu(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const bool tanh_form = PL_ONNX_CHOICE(node, "approximate", "none", "tanh");
    return PL_ONNX_OP(node, PL_OP_GELU, x.dtype, x.shape,
                      PL_ATTRS(pl_attr_bool(PL_KEY_TANH_FORM, tanh_form)), x);
}

static pl_onnx_value lower_thresholded_relu(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    return pl_onnx_mask(node, pl_onnx_test(node, x, PL_GT, pl_onnx_real(node, "alpha", 1)), x, 0);
}

static pl_onnx_value lower_shrink(pl_onnx_node *node)
{
    const pl_dtype dtype = node->in[0].dtype;
    const pl_onnx_value x =
        pl_onnx_cast(node, node->in[0], pl_dtype_is_float(dtype) ? dtype : PL_DOUBLE);
    const pl_onnx_value bias = pl_onnx_scalar(node, PL_OP_MULS, pl_onnx_unary(node, PL_OP_SIGN, x),
                                              pl_onnx_real(node, "bias", 0));
    const pl_onnx_value outside = pl_onnx_test(node, pl_onnx_unary(node, PL_OP_ABS, x), PL_GT,
                                               pl_onnx_real(node, "lambd", 0.5));
    const pl_onnx_value shrunk = pl_onnx_binary(node, PL_OP_SUB, x, bias);
    return pl_onnx_cast(node, pl_onnx_mask(node, outside, shrunk, 0), dtype);
}

const pl_onnx_rule pl_onnx_elementwise_rules[] = {
    {"Abs", 1, 1, lower_unary, PL_OP_ABS},
    {"Acos", 1, 1, lower_unary, PL_OP_ACOS},
    {"Acosh", 1, 1, lower_unary, PL_OP_ACOSH},
    {"Asin", 1, 1, lower_unary, PL_OP_ASIN},
    {"Asinh", 1, 1, lower_unary, PL_OP_ASINH},
    {"Atan", 1, 1, lower_unary, PL_OP_ATAN},
    {"Atanh", 1, 1, lower_unary, PL_OP_ATANH},
    {"BitwiseNot", 1, 1, lower_unary, PL_OP_BITWISENOT},
    {"Ceil", 1, 1, lower_unary, PL_OP_CEIL},
    {"Cos", 1, 1, lower_unary, PL_OP_COS},
    {"Cosh", 1, 1, lower_unary, PL_OP_COSH},
    {"Erf", 1, 1, lower_unary, PL_OP_ERF},
    {"Exp", 1, 1, lower_unary, PL_OP_EXP},
    {"Floor", 1, 1, lower_unary, PL_OP_FLOOR},
    {"IsNaN", 1, 1, lower_unary, PL_OP_ISNAN},
    {"Log", 1, 1, lower_unary, PL_OP_LN},
    {"Neg", 1, 1, lower_unary, PL_OP_NEG},
    {"Not", 1, 1, lower_unary, PL_OP_LOGICALNOT},
    {"Reciprocal", 1, 1, lower_unary, PL_OP_RECIPROCAL},
    {"Relu", 1, 1, lower_unary, PL_OP_RELU},
    {"Round", 1, 1, lower_unary, PL_OP_ROUND},
    {"Sigmoid", 1, 1, lower_unary, PL_OP_SIGMOID},
    {"Sign", 1, 1, lower_unary, PL_OP_SIGN},
    {"Sin", 1, 1, lower_unary, PL_OP_SIN},
    {"Sinh", 1, 1, lower_unary, PL_OP_SINH},
    {"Sqrt", 1, 1, lower_unary, PL_OP_SQRT},
    {"Tan", 1, 1, lower_unary, PL_OP_TAN},
    {"Tanh", 1, 1, lower_unary, PL_OP_TANH},
    {"Add", 2, 2, lower_binary, PL_OP_ADD},
    {"Sub", 2, 2, lower_binary, PL_OP_SUB},
    {"Mul", 2, 2, lower_binary, PL_OP_MUL},
    {"Div", 2, 2, lower_binary, PL_OP_DIV},
    {"And", 2, 2, lower_binary, PL_OP_LOGICALAND},
    {"Or", 2, 2, lower_binary, PL_OP_BITWISEOR},
    {"BitwiseAnd", 2, 2, lower_binary, PL_OP_BITWISEAND},
    {"BitwiseOr", 2, 2, lower_binary, PL_OP_BITWISEOR},
    {"BitwiseXor", 2, 2, lower_binary, PL_OP_BITWISEXOR},
    {"Equal", 2, 2, lower_compare, PL_EQ},
    {"Greater", 2, 2, lower_compare, PL_GT},
    {"GreaterOrEqual", 2, 2, lower_compare, PL_GE},
    {"Less", 2, 2, lower_compare, PL_LT},
    {"LessOrEqual", 2, 2, lower_compare, PL_LE},
    {"Xor", 2, 2, lower_compare, PL_NE},
    {"Sum", 1, PL_MANY, lower_fold, PL_OP_ADD},
    {"Max", 1, PL_MANY, lower_fold, PL_OP_MAXIMUM},
    {"Min", 1, PL_MANY, lower_fold, PL_OP_MINIMUM},
    {"Mean", 1, PL_MANY, lower_mean, PL_OP_ADD},
    {"Mod", 2, 2, lower_mod},
    {"BitShift", 2, 2, lower_shift},
    {"Pow", 2, 2, lower_pow},
    {"Where", 3, 3, lower_where},
    {"Cast", 1, 1, lower_cast},
    {"CastLike", 2, 2, lower_cast},
    {"IsInf", 1, 1, lower_is_inf},
    {"Clip", 1, 3, lower_clip},
    {"Dropout", 1, 3, lower_dropout},
    {"LeakyRelu", 1, 1, lower_leaky_relu},
    {"PRelu", 2, 2, lower_prelu},
    {"Elu", 1, 1, lower_elu},
    {"Celu", 1, 1, lower_celu},
    {"Selu", 1, 1, lower_selu},
    {"HardSigmoid", 1, 1, lower_hard_sigmoid},
    {"HardSwish", 1, 1, lower_hard_swish},
    {"Softplus", 1, 1, lower_softplus},
    {"Swish", 1, 1, lower_swish},
    {"Mish", 1, 1, lower_mish},
    {"Softsign", 1, 1, lower_softsign},
    {"Gelu", 1, 1, lower_gelu},
    {"ThresholdedRelu", 1, 1, lower_thresholded_relu},
    {"Shrink", 1, 1, lower_shrink},
    {0},
};
