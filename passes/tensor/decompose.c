/* Spells out composite ops in element-wise ops and reductions, which the tiler knows. The new ops
 * keep the composite's origin. */
#include "tensor/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/model_ops.h"

#include <math.h>

/* After a failure every step gives back its first operand, so that a formula reads as one. */
typedef struct builder {
    pl_function *function;
    const pl_op *op;
    pl_error *err;
    pl_status status;
} builder;

static pl_tensor *build(builder *b, pl_op_spec spec)
{
    pl_tensor *result = NULL;
    if (b->status == PL_OK)
        b->status = pl_build(b->function, spec, &result, b->err);
    return b->status == PL_OK ? result : spec.inputs[0];
}

static pl_tensor *unary(builder *b, pl_opcode opcode, pl_tensor *x)
{
    return build(b, (pl_op_spec){opcode, PL_INPUTS(x)});
}

static pl_tensor *binary(builder *b, pl_opcode opcode, pl_tensor *x, pl_tensor *y)
{
    return build(b, (pl_op_spec){opcode, PL_INPUTS(x, y)});
}

static pl_tensor *with_scalar(builder *b, pl_opcode opcode, pl_tensor *x, double scalar)
{
    pl_dtype dtype = pl_dtype_is_float(x->raw->dtype) ? x->raw->dtype : PL_DOUBLE;
    return build(b, (pl_op_spec){opcode, PL_INPUTS(x),
                                 PL_ATTRS(pl_attr_scalar(PL_KEY_SCALAR, dtype, scalar))});
}

static pl_tensor *reduce(builder *b, pl_opcode opcode, pl_tensor *x, int axis)
{
    return build(
        b, (pl_op_spec){opcode, PL_INPUTS(x), PL_ATTRS(pl_attr_int(PL_KEY_REDUCE_AXIS, axis))});
}

static pl_tensor *cast(builder *b, pl_tensor *x, pl_dtype dtype)
{
    return x->raw->dtype == dtype ? x
                                  : build(b, (pl_op_spec){PL_OP_CAST, PL_INPUTS(x), PL_AS(dtype)});
}

/* A composite rounds once. Spelt out in 16 bits it would round at each step, and its sums overflow.
 */
static pl_tensor *input(builder *b, int index)
{
    pl_dtype dtype = b->op->inputs[0]->raw->dtype;
    return cast(b, b->op->inputs[index], dtype == PL_FP16 || dtype == PL_BF16 ? PL_FP32 : dtype);
}

static int axis_of(const pl_op *op)
{
    return pl_op_axis(op, op->inputs[0]->shape->count);
}

static pl_tensor *sum_over(builder *b, pl_tensor *x, int first, int last)
{
    for (int axis = last; axis >= first; axis--)
        x = reduce(b, PL_OP_ROWSUM_SINGLE, x, axis);
    return x;
}

/* Divides by the valid extent, not the padded one. Where that is known only at run time, the valid
 * elements are counted: x ^ 0 is 1 for any x. */
static pl_tensor *mean_over(builder *b, pl_tensor *x, int first, int last)
{
    pl_tensor *sum = sum_over(b, x, first, last);
    const pl_syms *valid = pl_tensor_valid_shape(x);
    const pl_ints *extents = pl_syms_to_ints(pl_syms_of(valid->at + first, last - first + 1));
    if (extents && pl_ints_product(extents) >= 0)
        return with_scalar(b, PL_OP_DIVS, sum, (double)pl_ints_product(extents));
    return binary(b, PL_OP_DIV, sum, sum_over(b, with_scalar(b, PL_OP_POWS, x, 0), first, last));
}

static pl_tensor *row_mean(builder *b)
{
    return mean_over(b, input(b, 0), axis_of(b->op), axis_of(b->op));
}

/* Taking off the maximum keeps every exponential within [0, 1]. */
static pl_tensor *softmax(builder *b)
{
    int axis = axis_of(b->op);
    pl_tensor *x = input(b, 0);
    pl_tensor *shifted = binary(b, PL_OP_SUB, x, reduce(b, PL_OP_ROWMAX_SINGLE, x, axis));
    pl_tensor *powers = unary(b, PL_OP_EXP, shifted);
    pl_tensor *total = reduce(b, PL_OP_ROWSUM_SINGLE, powers, axis);
    if (b->op->opcode == PL_OP_SOFTMAX)
        return binary(b, PL_OP_DIV, powers, total);
    return binary(b, PL_OP_SUB, shifted, unary(b, PL_OP_LN, total));
}

static pl_tensor *inverse_deviation(builder *b, pl_tensor *variance)
{
    double epsilon = pl_attrs_real(b->op->attrs, PL_KEY_EPSILON, 0);
    return unary(b, PL_OP_RSQRT, with_scalar(b, PL_OP_ADDS, variance, epsilon));
}

/* The variance is taken about the mean: the mean of the squares less the squared mean cancels. */
static pl_tensor *layer_norm(builder *b)
{
    pl_tensor *x = input(b, 0);
    int first = axis_of(b->op), last = x->shape->count - 1;
    pl_tensor *centred = binary(b, PL_OP_SUB, x, mean_over(b, x, first, last));
    pl_tensor *variance = mean_over(b, binary(b, PL_OP_MUL, centred, centred), first, last);
    pl_tensor *y = binary(b, PL_OP_MUL, centred, inverse_deviation(b, variance));
    if (b->op->input_count > 1)
        y = binary(b, PL_OP_MUL, y, input(b, 1));
    return b->op->input_count > 2 ? binary(b, PL_OP_ADD, y, input(b, 2)) : y;
}

static pl_tensor *along_channels(builder *b, pl_tensor *vector)
{
    const pl_ints *ones = pl_ints_filled(1, b->op->inputs[0]->shape->count);
    return pl_build_reshape(b->function, vector, pl_ints_with(ones, 1, vector->shape->at[0]), NULL);
}

static pl_tensor *batch_norm(builder *b)
{
    pl_tensor *x = input(b, 0), *scale = input(b, 1);
    pl_tensor *factor = binary(b, PL_OP_MUL, scale, inverse_deviation(b, input(b, 4)));
    pl_tensor *centred = binary(b, PL_OP_SUB, x, along_channels(b, input(b, 3)));
    pl_tensor *scaled = binary(b, PL_OP_MUL, centred, along_channels(b, factor));
    return binary(b, PL_OP_ADD, scaled, along_channels(b, input(b, 2)));
}

/* tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)) */
static pl_tensor *approximate_erf(builder *b, pl_tensor *x)
{
    pl_tensor *bend = with_scalar(b, PL_OP_MULS, binary(b, PL_OP_MUL, x, x), 0.044715);
    pl_tensor *cubic = binary(b, PL_OP_MUL, x, with_scalar(b, PL_OP_ADDS, bend, 1));
    return unary(b, PL_OP_TANH, with_scalar(b, PL_OP_MULS, cubic, sqrt(2 / M_PI)));
}

static pl_tensor *gelu(builder *b)
{
    pl_tensor *x = input(b, 0);
    pl_tensor *step = pl_attrs_flag(b->op->attrs, PL_KEY_TANH_FORM)
                          ? approximate_erf(b, x)
                          : unary(b, PL_OP_ERF, with_scalar(b, PL_OP_MULS, x, M_SQRT1_2));
    pl_tensor *gate = with_scalar(b, PL_OP_ADDS, step, 1);
    return binary(b, PL_OP_MUL, with_scalar(b, PL_OP_MULS, x, 0.5), gate);
}

/* Where the exponential overflows, its reciprocal is the right answer, 0. */
static pl_tensor *sigmoid(builder *b)
{
    pl_tensor *decay = unary(b, PL_OP_EXP, unary(b, PL_OP_NEG, input(b, 0)));
    return unary(b, PL_OP_RECIPROCAL, with_scalar(b, PL_OP_ADDS, decay, 1));
}

/* In this order, so that the upper bound wins if the two cross. */
static pl_tensor *clip(builder *b)
{
    pl_tensor *y = b->op->inputs[0];
    double bound;
    if (pl_attrs_number(b->op->attrs, PL_KEY_LOW, &bound))
        y = with_scalar(b, PL_OP_MAXS, y, bound);
    if (pl_attrs_number(b->op->attrs, PL_KEY_HIGH, &bound))
        y = with_scalar(b, PL_OP_MINS, y, bound);
    return y == b->op->inputs[0] ? unary(b, PL_OP_REGISTER_COPY, y) : y;
}

enum { AXIS = 1, EPSILON = 2 };

typedef struct decomposition {
    pl_opcode opcode;
    const char *rule;
    pl_tensor *(*spell_out)(builder *b);
    unsigned needs;
} decomposition;

static const decomposition recipes[] = {
    {PL_OP_SOFTMAX, "softmax", softmax, AXIS},
    {PL_OP_LOG_SOFTMAX, "log-softmax", softmax, AXIS},
    {PL_OP_ROWMEAN, "mean", row_mean, AXIS},
    {PL_OP_LAYER_NORM, "layer-norm", layer_norm, AXIS | EPSILON},
    {PL_OP_BATCH_NORM, "batch-norm", batch_norm, EPSILON},
    {PL_OP_GELU, "gelu", gelu},
    {PL_OP_SIGMOID, "sigmoid", sigmoid},
    {PL_OP_CLIP, "clip", clip},
};

static const decomposition *recipe_for(const pl_op *op)
{
    for (size_t i = 0; i < PL_COUNT_OF(recipes); i++)
        if (recipes[i].opcode == op->opcode)
            return &recipes[i];
    return NULL;
}

/* What stands in the way of spelling the op out, or NULL. */
static const char *find_defect(const pl_op *op, const decomposition *recipe)
{
    double epsilon;
    if ((recipe->needs & EPSILON) && !pl_attrs_number(op->attrs, PL_KEY_EPSILON, &epsilon))
        return "it has no epsilon";
    return (recipe->needs & AXIS) && axis_of(op) < 0 ? "its axis is not one of its input's" : NULL;
}

static pl_status decompose(pl_pass_context *cx, pl_function *function, pl_op *op, void *context)
{
    (void)context;
    const decomposition *recipe = recipe_for(op);
    if (!recipe)
        return PL_OK;
    const char *defect = find_defect(op, recipe);
    if (defect)
        return pl_fail(cx->err, PL_FAULT, "%s", defect);
    pl_rewrite_require(cx, function, recipe->rule, op);
    builder b = {function, op, cx->err};
    pl_tensor *value = cast(&b, recipe->spell_out(&b), op->outputs[0]->raw->dtype);
    PL_TRY(b.status);
    /* Nothing reads the last step yet, so it can write the composite's own result. */
    pl_op_set_output(pl_tensor_producer(value), 0, op->outputs[0]);
    pl_op_remove(function, op);
    return PL_OK;
}

static pl_status run(pl_pass_context *cx)
{
    return pl_visit_ops(cx, pl_graph_entry(cx->graph), decompose, NULL);
}

static void check_composites_are_whole(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function) {
        const decomposition *recipe = recipe_for(op);
        const char *defect = recipe ? find_defect(op, recipe) : NULL;
        if (defect)
            pl_check_fail(check, function, op, "composite", "%s", defect);
    }
}

static void check_no_composite_is_left(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function)
        if (pl_op_in_family(op, PL_FAMILY_COMPOSITE))
            pl_check_fail(check, function, op, "primitive", "a composite op is left");
}

const pl_pass pl_pass_decompose = {
    .name = "Decompose",
    .summary = "spells out softmax, the norms, GELU and the like in primitive ops",
    .run = run,
    .needs = PL_PROP_SHAPED,
    .establishes = PL_PROP_PRIMITIVE,
    .pre_check = check_composites_are_whole,
    .post_check = check_no_composite_is_left,
};
