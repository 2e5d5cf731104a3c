/* The ops that Decompose rewrites into primitives. These kernels are what it is checked against, so
 * each follows the textbook definition. */
#include "ops/model_ops.h"

#include "ops/formulas.h"

/* An array seen as [outer, length, inner]. */
typedef struct lanes {
    int64_t outer, length, inner;
} lanes;

/* The axes from `first` up to `end` make the middle extent. */
static lanes lanes_of(const pl_ints *shape, int first, int end)
{
    lanes split = {1, 1, 1};
    for (int axis = 0; axis < shape->count; axis++) {
        int64_t *part = axis < first ? &split.outer : axis < end ? &split.length : &split.inner;
        *part *= shape->at[axis];
    }
    return split;
}

static lanes lanes_along_axis(const pl_kernel_call *call)
{
    const int axis = pl_op_axis(call->op, call->in[0].shape->count);
    return lanes_of(call->in[0].shape, axis, axis + 1);
}

static pl_status require_epsilon(const pl_op *op, pl_error *err)
{
    double epsilon;
    if (!pl_attrs_number(op->attrs, PL_KEY_EPSILON, &epsilon))
        return pl_fail(err, PL_UNDECIDED, "attribute %s is missing", PL_KEY_EPSILON);
    return PL_OK;
}

pl_status pl_infer_softmax(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    if (pl_op_axis(op, in[0].shape->count) < 0)
        return pl_fail(err, PL_FAULT, "the axis is out of range for %s", pl_ints_text(in[0].shape));
    *out = in[0];
    return PL_OK;
}

static void softmax_lane(const double *x, double *y, lanes split, bool is_log)
{
    const int64_t end = split.length * split.inner;
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < end; i += split.inner)
        largest = pl_larger(largest, x[i]);
    for (int64_t i = 0; i < end; i += split.inner) {
        y[i] = exp(x[i] - largest);
        sum += y[i];
    }
    const double log_sum = log(sum);
    for (int64_t i = 0; i < end; i += split.inner)
        y[i] = is_log ? x[i] - largest - log_sum : y[i] / sum;
}

pl_status pl_eval_softmax(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    const lanes split = lanes_along_axis(call);
    for (int64_t outer = 0; outer < split.outer; outer++)
        for (int64_t inner = 0; inner < split.inner; inner++) {
            const int64_t start = outer * split.length * split.inner + inner;
            softmax_lane(call->in[0].values + start, call->out->values + start, split,
                         call->op->opcode == PL_OP_LOG_SOFTMAX);
        }
    return PL_OK;
}

pl_status pl_infer_row_mean(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    PL_TRY(pl_infer_softmax(op, in, out, err));
    out->shape = pl_ints_with(out->shape, pl_op_axis(op, out->shape->count), 1);
    return PL_OK;
}

static double mean_of(const double *x, int64_t count, int64_t stride)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += x[i * stride];
    return sum / (double)count;
}

pl_status pl_eval_row_mean(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    const lanes split = lanes_along_axis(call);
    for (int64_t outer = 0; outer < split.outer; outer++)
        for (int64_t inner = 0; inner < split.inner; inner++)
            call->out->values[outer * split.inner + inner] =
                mean_of(call->in[0].values + outer * split.length * split.inner + inner,
                        split.length, split.inner);
    return PL_OK;
}

static bool broadcasts_to(const pl_ints *part, const pl_ints *whole)
{
    if (part->count != whole->count)
        return false;
    for (int axis = 0; axis < whole->count; axis++)
        if (part->at[axis] != 1 && part->at[axis] != whole->at[axis])
            return false;
    return true;
}

pl_status pl_infer_layer_norm(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    PL_TRY(require_epsilon(op, err));
    for (int i = 1; i < op->input_count; i++)
        if (!broadcasts_to(in[i].shape, in[0].shape))
            return pl_fail(err, PL_FAULT, "input %d is %s, which does not broadcast to %s", i,
                           pl_ints_text(in[i].shape), pl_ints_text(in[0].shape));
    return pl_infer_softmax(op, in, out, err);
}

static void normalise_row(const double *x, double *y, int64_t length, double epsilon)
{
    const double mean = mean_of(x, length, 1);
    double squares = 0;
    for (int64_t i = 0; i < length; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    const double deviation = sqrt(squares / (double)length + epsilon);
    for (int64_t i = 0; i < length; i++)
        y[i] = (x[i] - mean) / deviation;
}

static void apply_broadcast(pl_array *y, const pl_array *operand, bool multiplies)
{
    const int last = y->shape->count - 1;
    int64_t strides[PL_MAX_RANK], index[PL_MAX_RANK] = {0};
    pl_shape_strides(operand->shape, strides);
    for (int axis = 0; axis <= last; axis++)
        if (operand->shape->at[axis] == 1)
            strides[axis] = 0;
    for (double *row = y->values; row < y->values + y->count; row += y->shape->at[last]) {
        const double *from = operand->values;
        for (int axis = 0; axis < last; axis++)
            from += index[axis] * strides[axis];
        for (int64_t i = 0; i < y->shape->at[last]; i++)
            row[i] =
                multiplies ? row[i] * from[i * strides[last]] : row[i] + from[i * strides[last]];
        pl_index_next(index, y->shape->at, last);
    }
}

pl_status pl_eval_layer_norm(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    const pl_ints *shape = call->in[0].shape;
    const lanes split = lanes_of(shape, pl_op_axis(call->op, shape->count), shape->count);
    const double epsilon = pl_attrs_real(call->op->attrs, PL_KEY_EPSILON, 0);
    for (int64_t row = 0; row < split.outer; row++)
        normalise_row(call->in[0].values + row * split.length,
                      call->out->values + row * split.length, split.length, epsilon);
    for (int i = 1; i < call->input_count; i++)
        apply_broadcast(call->out, &call->in[i], i == 1);
    return PL_OK;
}

pl_status pl_infer_batch_norm(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    PL_TRY(require_epsilon(op, err));
    if (in[0].shape->count < 2)
        return pl_fail(err, PL_FAULT, "the input is %s; expected [N, C, ...]",
                       pl_ints_text(in[0].shape));
    const pl_ints *channels = PL_INTS(in[0].shape->at[1]);
    for (int i = 1; i < op->input_count; i++)
        if (in[i].shape != channels)
            return pl_fail(err, PL_FAULT, "input %d is %s; expected %s", i,
                           pl_ints_text(in[i].shape), pl_ints_text(channels));
    *out = in[0];
    return PL_OK;
}

pl_status pl_eval_batch_norm(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    const pl_array *in = call->in;
    const lanes split = lanes_of(in[0].shape, 1, 2);
    const double epsilon = pl_attrs_real(call->op->attrs, PL_KEY_EPSILON, 0);
    for (int64_t plane = 0; plane < split.outer * split.length; plane++) {
        const int64_t channel = plane % split.length;
        const double gain = in[1].values[channel] / sqrt(in[4].values[channel] + epsilon);
        const double bias = in[2].values[channel], mean = in[3].values[channel];
        for (int64_t i = plane * split.inner; i < (plane + 1) * split.inner; i++)
            call->out->values[i] = (in[0].values[i] - mean) * gain + bias;
    }
    return PL_OK;
}

static double gelu(double x, bool tanh_form)
{
    const double squashed =
        tanh_form ? tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)) : erf(x * M_SQRT1_2);
    return 0.5 * x * (1 + squashed);
}

pl_status pl_eval_activation(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    const pl_op *op = call->op;
    const bool tanh_form = pl_attrs_flag(op->attrs, PL_KEY_TANH_FORM);
    const double low = pl_attrs_real(op->attrs, PL_KEY_LOW, -INFINITY);
    const double high = pl_attrs_real(op->attrs, PL_KEY_HIGH, INFINITY);
    for (size_t i = 0; i < call->out->count; i++) {
        const double x = call->in[0].values[i];
        call->out->values[i] = op->opcode == PL_OP_CLIP   ? pl_smaller(pl_larger(x, low), high)
                               : op->opcode == PL_OP_GELU ? gelu(x, tanh_form)
                                                          : 1 / (1 + exp(-x));
    }
    return PL_OK;
}
