/* Fuses into a convolution or a matmul the neighbours that it can do for free. The fused op keeps
 * the origin of the convolution or matmul, and has all the fused ops as its parents. */
#include "tensor/passes.h"

#include "ir/query.h"
#include "ops/keys.h"
#include "ops/model_ops.h"
#include "tensor/rules.h"

#include <math.h>

/* Slots. The root is the batch norm, the matmul whose operand is transposed, or the ADD. */
enum { ROOT, INNER, RESHAPE };

/* Convolution, then batch norm */

enum { SCALE = 1, SHIFT, MEAN, VARIANCE };

static double constant_at(const pl_match *match, const pl_op *op, int input, pl_mode mode,
                          size_t at)
{
    return pl_constant_value(pl_tensor_constant(match->cx, op->inputs[input]), mode)->values[at];
}

/* The norm is y = factor * (x - mean) + shift, for each channel. */
static double channel_factor(const pl_match *match, pl_mode mode, size_t channel)
{
    const pl_op *norm = match->ops[ROOT];
    double epsilon = pl_attrs_real(norm->attrs, PL_KEY_EPSILON, NAN);
    return constant_at(match, norm, SCALE, mode, channel) /
           sqrt(constant_at(match, norm, VARIANCE, mode, channel) + epsilon);
}

static double fused_bias(const pl_match *match, pl_mode mode, size_t channel)
{
    const pl_op *norm = match->ops[ROOT], *conv = match->ops[INNER];
    double bias = conv->input_count > 2 ? constant_at(match, conv, 2, mode, channel) : 0;
    return channel_factor(match, mode, channel) *
               (bias - constant_at(match, norm, MEAN, mode, channel)) +
           constant_at(match, norm, SHIFT, mode, channel);
}

static bool has_constant_parameters(const pl_match *match, const pl_op *op)
{
    for (int i = 1; i < op->input_count; i++)
        if (!pl_tensor_constant(match->cx, op->inputs[i]))
            return false;
    return true;
}

static const char *object_to_conv_norm(const pl_match *match)
{
    const pl_op *conv = match->ops[INNER];
    if (!has_constant_parameters(match, conv))
        return "the convolution's weights or bias are not constants";
    if (!has_constant_parameters(match, match->ops[ROOT]))
        return "the norm's parameters are not constants";
    const pl_array *weights = &pl_tensor_constant(match->cx, conv->inputs[1])->device;
    if (!pl_dtype_is_float(weights->dtype) || !weights->count)
        return PL_QUIETLY;
    size_t channels = (size_t)weights->shape->at[0], each = weights->count / channels;
    for (size_t channel = 0; channel < channels; channel++) {
        double factor = fabs(channel_factor(match, PL_DEVICE, channel));
        double largest = fabs(fused_bias(match, PL_DEVICE, channel));
        for (size_t i = 0; i < each && !isnan(largest); i++)
            largest = fmax(largest, factor * fabs(weights->values[channel * each + i]));
        if (!(largest <= pl_dtype_highest(weights->dtype)))
            return pl_intern_format("the fused weights of channel %zu would not be finite in %s",
                                    channel, pl_dtype_name(weights->dtype));
    }
    return NULL;
}

/* Fills the weights or, for a shape of rank 1, the bias. */
static pl_status compute_fused(const pl_match *match, const pl_ints *shape, pl_mode mode,
                               pl_array *fused)
{
    const pl_op *conv = match->ops[INNER];
    const pl_array *weights =
        pl_constant_value(pl_tensor_constant(match->cx, conv->inputs[1]), mode);
    PL_TRY(pl_array_init(fused, weights->dtype, shape, match->cx->err));
    size_t channels = (size_t)shape->at[0], each = fused->count / channels;
    for (size_t channel = 0; channel < channels; channel++) {
        double factor = channel_factor(match, mode, channel);
        for (size_t i = channel * each; i < (channel + 1) * each; i++)
            fused->values[i] =
                shape->count == 1 ? fused_bias(match, mode, channel) : factor * weights->values[i];
    }
    if (mode == PL_DEVICE)
        pl_dtype_round_all(fused->dtype, fused->values, fused->count);
    return PL_OK;
}

static pl_status build_fused(const pl_match *match, const pl_ints *shape, pl_tensor **tensor)
{
    pl_array ideal = {0}, device = {0};
    pl_constant *constant = NULL;
    pl_status status = compute_fused(match, shape, PL_IDEAL, &ideal);
    if (status == PL_OK)
        status = compute_fused(match, shape, PL_DEVICE, &device);
    if (status == PL_OK)
        status = pl_constant_new(&ideal, &device, &constant, match->cx->err);
    if (status == PL_OK)
        *tensor = pl_build_constant(match->function, constant);
    pl_constant_free(constant);
    pl_array_release(&ideal);
    pl_array_release(&device);
    return status;
}

static pl_status fuse_conv_norm(const pl_match *match)
{
    const pl_op *conv = match->ops[INNER];
    const pl_ints *shape = conv->inputs[1]->shape;
    match->function->stamp.source = conv->source;
    pl_tensor *weights = NULL, *bias = NULL;
    PL_TRY(build_fused(match, shape, &weights));
    PL_TRY(build_fused(match, PL_INTS(shape->at[0]), &bias));
    return pl_replace_op(
        match->cx, match->function, match->ops[ROOT],
        (pl_op_spec){PL_OP_CONV, PL_INPUTS(conv->inputs[0], weights, bias), conv->attrs});
}

/* Transpose, then matmul */

static int64_t from_end(const pl_ints *list, int back)
{
    return back <= list->count ? list->at[list->count - back] : -1;
}

static const pl_ints *swap_last_two(const pl_ints *list)
{
    return pl_ints_with(pl_ints_with(list, list->count - 1, from_end(list, 2)), list->count - 2,
                        from_end(list, 1));
}

/* Whether the reshape, if there is one, regroups only the axes before the last `count`. */
static bool keeps_last_axes(const pl_op *reshape, int count)
{
    if (!reshape)
        return true;
    const pl_tensor *from = reshape->inputs[0], *to = reshape->outputs[0];
    bool kept = pl_tensor_is_full(from) && pl_tensor_is_full(to);
    for (int back = 1; kept && back <= count; back++)
        kept = from_end(from->shape, back) == from_end(to->shape, back);
    return kept;
}

/* Further inputs are scales and accumulators, which are laid out to suit the operands. */
static bool is_plain_matmul(const pl_op *matmul)
{
    return matmul->input_count == 2 + pl_attrs_flag(matmul->attrs, PL_KEY_HAS_BIAS);
}

static const char *object_to_transposed_operand(const pl_match *match)
{
    const pl_op *transpose = match->ops[INNER];
    const pl_ints *permutation = pl_plain_permutation(transpose);
    if (!permutation || permutation->count < 2 || !is_plain_matmul(match->ops[ROOT]))
        return PL_QUIETLY;
    /* It is what an earlier fusion left of a transpose. */
    if (transpose->lineage.pass == pl_intern(pl_pass_pattern_fusion.name))
        return PL_QUIETLY;
    if (from_end(permutation, 2) != permutation->count - 1)
        return pl_intern_format("the permutation %s does not turn the last axis into the rows",
                                pl_ints_text(permutation));
    if (!keeps_last_axes(match->ops[RESHAPE], 2))
        return "the reshape after the transpose changes the last two axes";
    if (!pl_permutation_is_identity(swap_last_two(permutation)) &&
        !pl_tensor_is_private(transpose->outputs[0]))
        return "the transpose moves other axes too, and its result is needed elsewhere";
    return NULL;
}

/* What remains of the permutation leaves the last axis in place, so it copies whole rows. */
static pl_status fuse_transpose(const pl_match *match, int operand, const char *key)
{
    pl_op *matmul = match->ops[ROOT];
    const pl_op *transpose = match->ops[INNER], *reshape = match->ops[RESHAPE];
    const pl_ints *remainder = swap_last_two(pl_plain_permutation(transpose));
    pl_tensor *value = transpose->inputs[0];
    match->function->stamp.source = transpose->source;
    if (!pl_permutation_is_identity(remainder))
        PL_TRY(pl_build(match->function,
                        (pl_op_spec){PL_OP_PERMUTE, PL_INPUTS(value),
                                     PL_ATTRS(pl_attr_ints(PL_KEY_PERM, remainder))},
                        &value, match->cx->err));
    if (reshape)
        value = pl_build_reshape(match->function, value, swap_last_two(reshape->outputs[0]->shape),
                                 NULL);
    matmul->attrs =
        pl_attrs_with(matmul->attrs, pl_attr_bool(key, !pl_attrs_flag(matmul->attrs, key)));
    pl_replace_input(match->cx, match->function, matmul, operand, value);
    return PL_OK;
}

static pl_status fuse_transposed_a(const pl_match *match)
{
    return fuse_transpose(match, 0, PL_KEY_TRANS_A);
}

static pl_status fuse_transposed_b(const pl_match *match)
{
    return fuse_transpose(match, 1, PL_KEY_TRANS_B);
}

/* Matmul, then bias */

static pl_tensor *addend_of(const pl_match *match)
{
    return match->ops[ROOT]->inputs[match->swapped ? 0 : 1];
}

static bool is_one_row(const pl_tensor *bias, const pl_tensor *product)
{
    int64_t columns = from_end(product->shape, 1);
    const pl_syms *valid = pl_tensor_valid_shape(product);
    return pl_tensor_is_full(bias) && pl_ints_product(bias->shape) == columns &&
           from_end(bias->shape, 1) == columns &&
           valid->at[valid->count - 1] == pl_sym_int(columns);
}

static const char *object_to_bias(const pl_match *match)
{
    const pl_op *matmul = match->ops[INNER];
    const pl_tensor *bias = addend_of(match), *product = matmul->outputs[0];
    if (pl_attrs_flag(matmul->attrs, PL_KEY_HAS_BIAS))
        return "the matmul has a bias already";
    if (!is_plain_matmul(matmul) || !pl_dtype_is_float(matmul->inputs[0]->raw->dtype) ||
        pl_attrs_int(matmul->attrs, "op_attr_relu_type", 0) != 0)
        return "the matmul does more than multiply floats";
    if (!keeps_last_axes(match->ops[RESHAPE], 1))
        return "the reshape after the matmul changes the last axis";
    if (!is_one_row(bias, product))
        return pl_intern_format("the addend %s is not one row of %lld columns",
                                pl_ints_text(bias->shape), (long long)from_end(product->shape, 1));
    return pl_quietly_unless(bias->raw->dtype == product->raw->dtype &&
                             bias->raw->dtype == match->ops[ROOT]->outputs[0]->raw->dtype);
}

static pl_status fuse_bias(const pl_match *match)
{
    pl_op *add = match->ops[ROOT];
    const pl_op *matmul = match->ops[INNER];
    const pl_tensor *product = matmul->outputs[0];
    match->function->stamp.source = matmul->source;
    int rank = product->shape->count;
    const pl_ints *row =
        pl_ints_with(pl_ints_filled(1, rank), rank - 1, from_end(product->shape, 1));
    pl_tensor *bias = addend_of(match);
    if (bias->shape != row)
        bias = pl_build_reshape(match->function, bias, row, NULL);
    pl_op_spec fused = {PL_OP_A_MUL_B, PL_INPUTS(matmul->inputs[0], matmul->inputs[1], bias),
                        pl_attrs_with(matmul->attrs, pl_attr_bool(PL_KEY_HAS_BIAS, true)),
                        &product->raw->dtype};
    if (!match->ops[RESHAPE])
        return pl_replace_op(match->cx, match->function, add, fused);
    pl_tensor *sum;
    PL_TRY(pl_build(match->function, fused, &sum, match->cx->err));
    return pl_replace_op(match->cx, match->function, add,
                         (pl_op_spec){PL_OP_RESHAPE, PL_INPUTS(sum)});
}

static const pl_pattern conv = {PL_OP_CONV, .slot = INNER};
static const pl_pattern conv_norm = {PL_OP_BATCH_NORM, .inputs = {&conv}};

static const pl_pattern transpose = {.family = PL_FAMILY_TRANSPOSE, .slot = INNER, .shared = true};
static const pl_pattern transposed = {PL_OP_RESHAPE, .slot = RESHAPE, .optional = true,
                                      .inputs = {&transpose}};
static const pl_pattern transposed_a = {PL_OP_A_MUL_B, .inputs = {&transposed}};
static const pl_pattern transposed_b = {PL_OP_A_MUL_B, .inputs = {NULL, &transposed}};

static const pl_pattern matmul = {PL_OP_A_MUL_B, .slot = INNER};
static const pl_pattern product = {PL_OP_RESHAPE, .slot = RESHAPE, .optional = true,
                                   .inputs = {&matmul}};
static const pl_pattern biased = {PL_OP_ADD, .inputs = {&product}};

static const pl_rule rules[] = {
    {"conv-batch-norm", &conv_norm, object_to_conv_norm, fuse_conv_norm},
    {"matmul-transpose-a", &transposed_a, object_to_transposed_operand, fuse_transposed_a},
    {"matmul-transpose-b", &transposed_b, object_to_transposed_operand, fuse_transposed_b},
    {"matmul-bias", &biased, object_to_bias, fuse_bias},
    {0},
};

static pl_status run(pl_pass_context *cx)
{
    return pl_apply_rules(cx, rules);
}

static void check_biases(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function) {
        bool has_bias = op->opcode == PL_OP_A_MUL_B && pl_attrs_flag(op->attrs, PL_KEY_HAS_BIAS);
        if (has_bias && op->input_count < 3)
            pl_check_fail(check, function, op, "bias", "it announces a bias but has none");
        if (op->input_count != 3 || (!has_bias && op->opcode != PL_OP_CONV))
            continue;
        const pl_ints *bias = op->inputs[2]->shape, *result = op->outputs[0]->shape;
        int64_t wanted = has_bias ? from_end(result, 1) : from_end(result, result->count - 1);
        if (wanted >= 0 && pl_ints_product(bias) != wanted)
            pl_check_fail(check, function, op, "bias", "its bias is %s, but it has %lld %s",
                          pl_ints_text(bias), (long long)wanted, has_bias ? "columns" : "channels");
    }
}

static void check_none_is_left(pl_check_context *check, const pl_graph *graph)
{
    check_biases(check, graph);
    for (const pl_rule *rule = rules; rule->name; rule++)
        pl_check_rule_is_spent(check, graph, rule);
}

const pl_pass pl_pass_pattern_fusion = {
    .name = "PatternFusion",
    .summary = "fuses batch norms into convolutions, and transposes and biases into matmuls",
    .run = run,
    .pre_check = check_biases,
    .post_check = check_none_is_left,
};
