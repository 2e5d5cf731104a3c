/* Softmax and its kin, the normalisations, and the losses built on them. */
#include "onnx/emit.h"

static pl_onnx_value along_axis(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x,
                                int axis)
{
    if (opcode != PL_OP_ROWARGMAX_SINGLE)
        return PL_ONNX_OP(node, opcode, x.dtype, x.shape, PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis)),
                          x);
    const pl_onnx_value places = pl_onnx_along(
        node, pl_onnx_steps(node, PL_INT64, x.shape->at[axis], 0, 1), axis, x.shape->count);
    const pl_onnx_value best = pl_onnx_extreme(node, opcode, x, axis);
    return pl_onnx_cast(node, pl_onnx_compare(node, best, PL_EQ, places), x.dtype);
}

/* Before opset 13, all the axes from `axis` on count as one. */
static pl_onnx_value lower_softmax(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape;
    const bool merges = node->opset < 13;
    const int fallback = merges && shape->count > 1 ? 1 : -1;
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", fallback), shape->count);
    const int end = merges ? shape->count : axis + 1;
    const pl_onnx_value rows = pl_onnx_reshape(
        node, node->in[0],
        pl_onnx_splice(node, shape, axis, end, PL_INTS(pl_onnx_extent(shape, axis, end))));
    return pl_onnx_reshape(node, along_axis(node, (pl_opcode)node->variant, rows, axis), shape);
}

static double epsilon_of(const pl_onnx_node *node)
{
    return pl_onnx_real(node, "epsilon", 1e-5);
}

static pl_onnx_value layer_norm(const pl_onnx_node *node, const pl_onnx_value *in, int count,
                                int axis)
{
    const pl_attrs *attrs =
        PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis), pl_attr_real(PL_KEY_EPSILON, epsilon_of(node)));
    return pl_onnx_op(node, PL_OP_LAYER_NORM, (pl_type){in[0].dtype, in[0].shape}, attrs, in,
                      count);
}

typedef struct moments {
    pl_onnx_value mean, centred, variance;
} moments;

static moments moments_of(const pl_onnx_node *node, pl_onnx_value x, unsigned axes)
{
    moments result = {.mean = pl_onnx_reduce(node, PL_OP_ROWMEAN, x, axes)};
    result.centred = pl_onnx_binary(node, PL_OP_SUB, x, result.mean);
    const pl_onnx_value squares = pl_onnx_binary(node, PL_OP_MUL, result.centred, result.centred);
    result.variance = pl_onnx_reduce(node, PL_OP_ROWMEAN, squares, axes);
    return result;
}

static pl_onnx_value lower_layer_norm(pl_onnx_node *node)
{
    pl_onnx_value *in = node->in;
    const int rank = in[0].shape->count, count = in[2].shape ? 3 : 2;
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", -1), rank);
    for (int i = 1; i < count; i++)
        in[i] = pl_onnx_raise(node, pl_onnx_cast(node, in[i], in[0].dtype), rank);
    if (pl_onnx_wants(node, 1) || pl_onnx_wants(node, 2)) {
        const pl_onnx_value x =
            pl_onnx_cast(node, in[0], pl_onnx_dtype(node, "stash_type", PL_FP32));
        const moments saved = moments_of(node, x, ~0U << axis);
        node->out[1] = saved.mean;
        node->out[2] = pl_onnx_unary(
            node, PL_OP_RSQRT, pl_onnx_scalar(node, PL_OP_ADDS, saved.variance, epsilon_of(node)));
    }
    return layer_norm(node, in, count, axis);
}

static pl_onnx_value lower_rms_norm(pl_onnx_node *node)
{
    const pl_onnx_value scale = node->in[1];
    pl_onnx_value x = node->in[0];
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", -1), x.shape->count);
    if (x.dtype != PL_DOUBLE)
        x = pl_onnx_cast(node, x, pl_onnx_dtype(node, "stash_type", PL_FP32));
    pl_onnx_value size = pl_onnx_binary(node, PL_OP_MUL, x, x);
    size = pl_onnx_reduce(node, PL_OP_ROWMEAN, size, ~0U << axis);
    size =
        pl_onnx_unary(node, PL_OP_SQRT, pl_onnx_scalar(node, PL_OP_ADDS, size, epsilon_of(node)));
    x = pl_onnx_cast(node, pl_onnx_binary(node, PL_OP_DIV, x, size), scale.dtype);
    return pl_onnx_binary(node, PL_OP_MUL, x, scale);
}

/* Scales and shifts along axis 1, by inputs 1 and 2. */
static pl_onnx_value affine(const pl_onnx_node *node, pl_onnx_value x)
{
    x = pl_onnx_binary(node, PL_OP_MUL, x, pl_onnx_along(node, node->in[1], 1, x.shape->count));
    return pl_onnx_binary(node, PL_OP_ADD, x, pl_onnx_along(node, node->in[2], 1, x.shape->count));
}

static pl_onnx_value normalise_groups(const pl_onnx_node *node, int64_t groups)
{
    const pl_ints *shape = node->in[0].shape;
    if (groups < 1 || shape->at[1] % groups)
        pl_onnx_refuse(node, "%s does not divide into %lld groups", pl_ints_text(shape),
                       (long long)groups);
    const int64_t size = pl_onnx_extent(shape, 1, shape->count) / groups;
    pl_onnx_value x = pl_onnx_reshape(node, node->in[0], PL_INTS(shape->at[0], groups, size));
    x = layer_norm(node, &x, 1, 2);
    /* Opset 18 has a scale for each group, and opset 21 one for each channel. */
    if (pl_ints_product(node->in[1].shape) == groups)
        return pl_onnx_reshape(node, affine(node, x), shape);
    return affine(node, pl_onnx_reshape(node, x, shape));
}

static pl_onnx_value lower_instance_norm(pl_onnx_node *node)
{
    pl_onnx_expect_rank(node, node->in[0], 2, PL_MAX_RANK);
    return normalise_groups(node, node->in[0].shape->at[1]);
}

static pl_onnx_value lower_group_norm(pl_onnx_node *node)
{
    pl_onnx_expect_rank(node, node->in[0], 2, PL_MAX_RANK);
    return normalise_groups(node, pl_onnx_required_int(node, "num_groups"));
}

/* Normalises by the batch's own moments, and gives the running ones as outputs 1 and 2. */
static void use_batch_moments(pl_onnx_node *node)
{
    const double momentum = pl_onnx_real(node, "momentum", 0.9);
    const moments batch = moments_of(node, node->in[0], ~2U);
    for (int i = 0; i < 2; i++) {
        const pl_onnx_value past = pl_onnx_scalar(node, PL_OP_MULS, node->in[3 + i], momentum);
        node->in[3 + i] = pl_onnx_along(node, i ? batch.variance : batch.mean, 0, 1);
        node->out[1 + i] = pl_onnx_binary(
            node, PL_OP_ADD, past, pl_onnx_scalar(node, PL_OP_MULS, node->in[3 + i], 1 - momentum));
    }
}

static pl_onnx_value lower_batch_norm(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    pl_onnx_expect_rank(node, x, 2, PL_MAX_RANK);
    for (int i = 1; i < node->input_count; i++)
        node->in[i] = pl_onnx_cast(node, node->in[i], x.dtype);
    if (pl_onnx_int(node, "training_mode", 0))
        use_batch_moments(node);
    return pl_onnx_op(node, PL_OP_BATCH_NORM, (pl_type){x.dtype, x.shape},
                      PL_ATTRS(pl_attr_real(PL_KEY_EPSILON, epsilon_of(node))), node->in,
                      node->input_count);
}

static pl_onnx_value lower_mean_variance_norm(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const pl_ints *axes = pl_onnx_ints(node, "axes");
    const moments whole =
        moments_of(node, x, pl_onnx_axis_set(node, axes ? axes : PL_INTS(0, 2, 3), x.shape->count));
    const pl_onnx_value deviation = pl_onnx_unary(node, PL_OP_SQRT, whole.variance);
    return pl_onnx_binary(node, PL_OP_DIV, whole.centred,
                          pl_onnx_scalar(node, PL_OP_ADDS, deviation, 1e-9));
}

/* Input 1 holds the right classes, and input 2 their weights. */
static pl_onnx_value likelihood_loss(const pl_onnx_node *node, pl_onnx_value log_chances)
{
    enum { MEAN, SUM, NONE };
    const int reduction = PL_ONNX_CHOICE(node, "reduction", "mean", "sum", "none");
    pl_onnx_value classes = node->in[1], counts = {0};
    pl_onnx_expect_rank(node, classes, log_chances.shape->count - 1, log_chances.shape->count - 1);
    if (pl_onnx_attribute(node, "ignore_index")) {
        counts = pl_onnx_test(node, classes, PL_NE, (double)pl_onnx_int(node, "ignore_index", 0));
        classes = pl_onnx_mask(node, counts, classes, 0);
    }
    pl_onnx_value weights =
        node->in[2].shape ? pl_onnx_take(node, pl_onnx_along(node, node->in[2], 0, 1), 0, classes)
                          : pl_onnx_fill(node, log_chances.dtype, classes.shape, 1);
    pl_onnx_value loss =
        pl_onnx_take_elements(node, log_chances, 1, pl_onnx_unsqueeze(node, classes, 1));
    loss = pl_onnx_unary(node, PL_OP_NEG, pl_onnx_squeeze(node, loss, 1));
    loss = pl_onnx_binary(node, PL_OP_MUL, loss, weights);
    if (counts.shape) {
        loss = pl_onnx_mask(node, counts, loss, 0);
        weights = pl_onnx_mask(node, counts, weights, 0);
    }
    if (reduction != MEAN)
        return reduction == SUM ? pl_onnx_reduce_all(node, PL_OP_ROWSUM_SINGLE, loss) : loss;
    loss = pl_onnx_reduce_all(node, PL_OP_ROWMEAN, loss);
    return pl_onnx_binary(node, PL_OP_DIV, loss, pl_onnx_reduce_all(node, PL_OP_ROWMEAN, weights));
}

static pl_onnx_value lower_likelihood_loss(pl_onnx_node *node)
{
    pl_onnx_expect_rank(node, node->in[0], 2, PL_MAX_RANK);
    return likelihood_loss(node, node->in[0]);
}

static pl_onnx_value lower_cross_entropy_loss(pl_onnx_node *node)
{
    pl_onnx_expect_rank(node, node->in[0], 2, PL_MAX_RANK);
    node->out[1] = along_axis(node, PL_OP_LOG_SOFTMAX, node->in[0], 1);
    return likelihood_loss(node, node->out[1]);
}

const pl_onnx_rule pl_onnx_normalise_rules[] = {
    {"Softmax", 1, 1, lower_softmax, PL_OP_SOFTMAX},
    {"LogSoftmax", 1, 1, lower_softmax, PL_OP_LOG_SOFTMAX},
    {"Hardmax", 1, 1, lower_softmax, PL_OP_ROWARGMAX_SINGLE},
    {"LayerNormalization", 2, 3, lower_layer_norm},
    {"RMSNormalization", 2, 2, lower_rms_norm},
    {"InstanceNormalization", 3, 3, lower_instance_norm},
    {"GroupNormalization", 3, 3, lower_group_norm},
    {"BatchNormalization", 5, 5, lower_batch_norm},
    {"MeanVarianceNormalization", 1, 1, lower_mean_variance_norm},
    {"NegativeLogLikelihoodLoss", 2, 3, lower_likelihood_loss},
    {"SoftmaxCrossEntropyLoss", 2, 3, lower_cross_entropy_loss},
    {0},
};
