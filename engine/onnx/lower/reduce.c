/* Reductions, scans and selections along an axis. */
#include "onnx/emit.h"

static unsigned reduced_axes(const pl_onnx_node *node)
{
    const int rank = node->in[0].shape->count;
    const pl_ints *axes = pl_onnx_list(node, 1, "axes");
    if (axes && axes->count)
        return pl_onnx_axis_set(node, axes, rank);
    return pl_onnx_int(node, "noop_with_empty_axes", 0) ? 0 : (1U << rank) - 1;
}

static pl_onnx_value apply_keepdims(const pl_onnx_node *node, pl_onnx_value x, unsigned axes)
{
    if (pl_onnx_int(node, "keepdims", 1))
        return x;
    const pl_ints *shape = x.shape;
    for (int axis = shape->count - 1; axis >= 0; axis--)
        if (axes >> axis & 1)
            shape = pl_onnx_splice(node, shape, axis, axis + 1, NULL);
    return pl_onnx_reshape(node, x, shape);
}

static pl_onnx_value reduce_as_asked(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x)
{
    const unsigned axes = reduced_axes(node);
    return apply_keepdims(node, pl_onnx_reduce(node, opcode, x, axes), axes);
}

static pl_onnx_value lower_reduce(pl_onnx_node *node)
{
    return reduce_as_asked(node, (pl_opcode)node->variant, node->in[0]);
}

/* An integer mean must be truncated once, not once for each axis. */
static pl_onnx_value lower_mean(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    if (pl_dtype_is_float(x.dtype))
        return reduce_as_asked(node, PL_OP_ROWMEAN, x);
    const pl_onnx_value sum =
        reduce_as_asked(node, PL_OP_ROWSUM_SINGLE, pl_onnx_cast(node, x, PL_INT64));
    const int64_t terms = pl_ints_product(x.shape) / PL_MAX(pl_ints_product(sum.shape), 1);
    return pl_onnx_cast(node, pl_onnx_scalar(node, PL_OP_DIVS, sum, (double)terms), x.dtype);
}

static pl_onnx_value lower_l1(pl_onnx_node *node)
{
    return reduce_as_asked(node, PL_OP_ROWSUM_SINGLE, pl_onnx_unary(node, PL_OP_ABS, node->in[0]));
}

static pl_onnx_value lower_sum_square(pl_onnx_node *node)
{
    return reduce_as_asked(node, PL_OP_ROWSUM_SINGLE,
                           pl_onnx_binary(node, PL_OP_MUL, node->in[0], node->in[0]));
}

static pl_onnx_value lower_log_sum(pl_onnx_node *node)
{
    return pl_onnx_unary(node, PL_OP_LN, reduce_as_asked(node, PL_OP_ROWSUM_SINGLE, node->in[0]));
}

static pl_onnx_value as_reals(const pl_onnx_node *node, pl_onnx_value x)
{
    return pl_dtype_is_float(x.dtype) ? x : pl_onnx_cast(node, x, PL_DOUBLE);
}

static pl_onnx_value finite_maximum(const pl_onnx_node *node, pl_onnx_value x, unsigned axes,
                                    double otherwise)
{
    const pl_onnx_value largest = pl_onnx_reduce(node, PL_OP_ROWMAX_SINGLE, x, axes);
    return pl_onnx_mask(node, pl_onnx_unary(node, PL_OP_ISFINITE, largest), largest, otherwise);
}

/* Elements are divided by the largest before they are squared, which keeps a norm that fits in fp16
 * from overflowing on the way. */
static pl_onnx_value euclidean_norm(const pl_onnx_node *node, pl_onnx_value x, unsigned axes)
{
    pl_onnx_value scale = finite_maximum(node, pl_onnx_unary(node, PL_OP_ABS, x), axes, 1);
    scale = pl_onnx_mask(node, pl_onnx_test(node, scale, PL_GT, 0), scale, 1);
    x = pl_onnx_binary(node, PL_OP_DIV, x, scale);
    x = pl_onnx_reduce(node, PL_OP_ROWSUM_SINGLE, pl_onnx_binary(node, PL_OP_MUL, x, x), axes);
    return pl_onnx_binary(node, PL_OP_MUL, pl_onnx_unary(node, PL_OP_SQRT, x), scale);
}

static pl_onnx_value lower_l2(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    if (!pl_dtype_is_float(x.dtype))
        return pl_onnx_unary(node, PL_OP_SQRT, lower_sum_square(node));
    const unsigned axes = reduced_axes(node);
    return apply_keepdims(node, euclidean_norm(node, x, axes), axes);
}

static pl_onnx_value lower_lp_normalization(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const unsigned axes = 1U << pl_onnx_axis(node, pl_onnx_int(node, "axis", -1), x.shape->count);
    const int64_t p = pl_onnx_int(node, "p", 2);
    if (p != 1 && p != 2)
        pl_onnx_refuse(node, "p must be 1 or 2");
    pl_onnx_value norm =
        p == 2 ? euclidean_norm(node, x, axes)
               : pl_onnx_reduce(node, PL_OP_ROWSUM_SINGLE, pl_onnx_unary(node, PL_OP_ABS, x), axes);
    norm = pl_onnx_mask(node, pl_onnx_test(node, norm, PL_NE, 0), norm, 1);
    return pl_onnx_binary(node, PL_OP_DIV, x, norm);
}

static pl_onnx_value lower_log_sum_exp(pl_onnx_node *node)
{
    const unsigned axes = reduced_axes(node);
    pl_onnx_value x = as_reals(node, node->in[0]);
    const pl_onnx_value shift = finite_maximum(node, x, axes, 0);
    x = pl_onnx_unary(node, PL_OP_EXP, pl_onnx_binary(node, PL_OP_SUB, x, shift));
    x = pl_onnx_unary(node, PL_OP_LN, pl_onnx_reduce(node, PL_OP_ROWSUM_SINGLE, x, axes));
    x = pl_onnx_cast(node, pl_onnx_binary(node, PL_OP_ADD, x, shift), node->in[0].dtype);
    return apply_keepdims(node, x, axes);
}

static pl_onnx_value lower_arg_extreme(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", 0), x.shape->count);
    const bool wants_last = pl_onnx_int(node, "select_last_index", 0);
    pl_onnx_value place = pl_onnx_extreme(node, (pl_opcode)node->variant,
                                          wants_last ? pl_onnx_flip(node, x, axis) : x, axis);
    if (wants_last)
        place = pl_onnx_scalar(node, PL_OP_ADDS, pl_onnx_unary(node, PL_OP_NEG, place),
                               (double)(x.shape->at[axis] - 1));
    return apply_keepdims(node, place, 1U << axis);
}

static pl_onnx_value lower_top_k(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", -1), x.shape->count);
    const int64_t k =
        node->in[1].shape ? pl_onnx_known_int(node, node->in[1]) : pl_onnx_required_int(node, "k");
    if (k < 0 || k > x.shape->at[axis])
        pl_onnx_refuse(node, "k is %lld, but the axis holds %lld", (long long)k,
                       (long long)x.shape->at[axis]);
    const pl_attrs *attrs =
        PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis), pl_attr_int(PL_KEY_TOP_K, k),
                 pl_attr_int(PL_KEY_DESCENDING, pl_onnx_int(node, "largest", 1) != 0));
    const pl_onnx_value values =
        PL_ONNX_OP(node, PL_OP_TOPK, x.dtype, pl_ints_with(x.shape, axis, k), attrs, x);
    pl_onnx_value places = values;
    if (values.tensor) {
        places.tensor = pl_tensor_producer(values.tensor)->outputs[1];
        places.dtype = places.tensor->raw->dtype;
    }
    node->out[1] = pl_onnx_cast(node, places, PL_INT64);
    return values;
}

static pl_onnx_value lower_cum_sum(pl_onnx_node *node)
{
    pl_onnx_value x = node->in[0];
    const int axis = pl_onnx_axis(node, pl_onnx_known_int(node, node->in[1]), x.shape->count);
    const bool reverses = pl_onnx_int(node, "reverse", 0);
    if (reverses)
        x = pl_onnx_flip(node, x, axis);
    if (pl_onnx_int(node, "exclusive", 0)) {
        int64_t before[PL_MAX_RANK] = {0}, after[PL_MAX_RANK] = {0};
        before[axis] = 1;
        after[axis] = -1;
        x = pl_onnx_pad(node, x, before, after, 0);
    }
    x = PL_ONNX_OP(node, PL_OP_CUM_SUM, x.dtype, x.shape, PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis)),
                   x);
    return reverses ? pl_onnx_flip(node, x, axis) : x;
}

const pl_onnx_rule pl_onnx_reduce_rules[] = {
    {"ReduceSum", 1, 2, lower_reduce, PL_OP_ROWSUM_SINGLE},
    {"ReduceMax", 1, 2, lower_reduce, PL_OP_ROWMAX_SINGLE},
    {"ReduceMin", 1, 2, lower_reduce, PL_OP_ROWMIN_SINGLE},
    {"ReduceProd", 1, 2, lower_reduce, PL_OP_ROWPROD_SINGLE},
    {"ReduceMean", 1, 2, lower_mean},
    {"ReduceL1", 1, 2, lower_l1},
    {"ReduceL2", 1, 2, lower_l2},
    {"ReduceSumSquare", 1, 2, lower_sum_square},
    {"ReduceLogSum", 1, 2, lower_log_sum},
    {"ReduceLogSumExp", 1, 2, lower_log_sum_exp},
    {"LpNormalization", 1, 1, lower_lp_normalization},
    {"ArgMax", 1, 1, lower_arg_extreme, PL_OP_ROWARGMAX_SINGLE},
    {"ArgMin", 1, 1, lower_arg_extreme, PL_OP_ROWARGMIN_SINGLE},
    {"TopK", 1, 2, lower_top_k},
    {"CumSum", 2, 2, lower_cum_sum},
    {0},
};
