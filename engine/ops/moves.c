/* Ops that rearrange or generate elements without arithmetic. */
#include "ops/kernels.h"

#include <math.h>

pl_status pl_infer_declared_shape(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    const pl_attr *scalar = pl_attrs_find(op->attrs, PL_KEY_SCALAR);
    if (out->dtype == PL_DTYPE_UNKNOWN)
        out->dtype = op->input_count ? in[0].dtype : scalar ? scalar->dtype : PL_DTYPE_UNKNOWN;
    if (!out->shape || out->dtype == PL_DTYPE_UNKNOWN)
        return pl_fail(err, PL_UNDECIDED, "%s needs a declared result type", op->name);
    return PL_OK;
}

pl_status pl_infer_like_input(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    (void)op, (void)err;
    *out = (pl_type){out->dtype == PL_DTYPE_UNKNOWN ? in[0].dtype : out->dtype, in[0].shape};
    return PL_OK;
}

pl_status pl_infer_like_inputs(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    for (int i = 0; i < pl_op_info_of(op)->results; i++)
        PL_TRY(pl_infer_like_input(op, &in[i], &out[i], err));
    return PL_OK;
}

static pl_status copy_elements(const pl_array *from, pl_array *to, pl_error *err)
{
    if (from->count != to->count)
        return pl_fail(err, PL_FAULT, "%s and %s hold different numbers of elements",
                       pl_ints_text(from->shape), pl_ints_text(to->shape));
    memmove(to->values, from->values, to->count * sizeof *to->values);
    return PL_OK;
}

pl_status pl_eval_copy(const pl_kernel_call *call, pl_error *err)
{
    return copy_elements(call->in, call->out, err);
}

pl_status pl_infer_constant(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    if (!op->constant)
        return pl_infer_declared_shape(op, in, out, err);
    *out = (pl_type){op->constant->ideal.dtype, op->constant->ideal.shape};
    return PL_OK;
}

pl_status pl_eval_constant(const pl_kernel_call *call, pl_error *err)
{
    if (!call->op->constant)
        return pl_fail(err, PL_UNDECIDED, "the values of a constant are missing");
    return copy_elements(pl_constant_value(call->op->constant, call->mode), call->out, err);
}

pl_status pl_infer_reinterpret(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    const pl_ints *declared = out->shape;
    PL_TRY(pl_infer_cast(op, in, out, err));
    int last = out->shape->count - 1;
    if (declared && declared->count != out->shape->count)
        out->shape = declared;
    else if (last >= 0 && out->shape->at[last] > 0 && out->shape->at[last] <= PL_MAX_ELEMENTS)
        out->shape = pl_ints_with(out->shape, last,
                                  out->shape->at[last] * pl_dtype_bits(in[0].dtype) /
                                      pl_dtype_bits(out->dtype));
    return PL_OK;
}

pl_status pl_eval_reinterpret(const pl_kernel_call *call, pl_error *err)
{
    const pl_array *in = call->in;
    pl_array *out = call->out;
    size_t in_bits = (size_t)pl_dtype_bits(in->dtype), out_bits = (size_t)pl_dtype_bits(out->dtype);
    if (!pl_dtype_is_executable(in->dtype) || !pl_dtype_is_executable(out->dtype))
        return pl_fail(err, PL_UNDECIDED, "the bytes of %s as %s are not known",
                       pl_dtype_name(in->dtype), pl_dtype_name(out->dtype));
    if (in->count * in_bits != out->count * out_bits)
        return pl_fail(err, PL_FAULT, "%s and %s hold different numbers of bytes",
                       pl_ints_text(in->shape), pl_ints_text(out->shape));
    void *bytes = pl_alloc(in->count, in_bits / 8 + 1);
    pl_dtype_encode(in->dtype, in->values, bytes, in->count);
    pl_dtype_decode(out->dtype, bytes, out->values, out->count);
    free(bytes);
    for (size_t i = 0; call->reads_unwritten && i < in->count; i++)
        for (size_t bit = 0; bit < in_bits && pl_is_unwritten(in->values[i]); bit += out_bits)
            out->values[(i * in_bits + bit) / out_bits] = pl_unwritten();
    return PL_OK;
}

static pl_status permute(const pl_op *op, const int64_t *values, int rank, int64_t *permuted,
                         pl_error *err)
{
    const pl_ints *order = pl_op_permutation(op, rank);
    if (!order && !pl_attrs_ints(op->attrs, PL_KEY_PERM) && !pl_attrs_ints(op->attrs, PL_KEY_SHAPE))
        return pl_fail(err, PL_UNDECIDED, "the axes of %s are not recorded", op->name);
    if (!order)
        return pl_fail(err, PL_FAULT, "the axes of %s do not reorder %d axes", op->name, rank);
    for (int axis = 0; axis < rank; axis++)
        permuted[axis] = values[order->at[axis]];
    return PL_OK;
}

pl_status pl_infer_transpose(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int64_t extents[PL_MAX_RANK];
    PL_TRY(permute(op, in->shape->at, in->shape->count, extents, err));
    *out = (pl_type){in->dtype, pl_ints_of(extents, in->shape->count)};
    return PL_OK;
}

pl_status pl_eval_transpose(const pl_kernel_call *call, pl_error *err)
{
    const pl_ints *shape = call->out->shape;
    int64_t strides[PL_MAX_RANK], from[PL_MAX_RANK], to[PL_MAX_RANK];
    pl_type result;
    PL_TRY(
        pl_infer_transpose(call->op, &(pl_type){call->in->dtype, call->in->shape}, &result, err));
    if (result.shape != shape)
        return pl_fail(err, PL_FAULT, "the transpose is %s, not %s", pl_ints_text(result.shape),
                       pl_ints_text(shape));
    pl_shape_strides(call->in->shape, strides);
    pl_shape_strides(shape, to);
    PL_TRY(permute(call->op, strides, shape->count, from, err));
    pl_copy_strided(call->out->values, to, call->in->values, from, shape->at, shape->count);
    return PL_OK;
}

pl_status pl_eval_expand(const pl_kernel_call *call, pl_error *err)
{
    const pl_ints *shape = call->out->shape;
    int64_t from[PL_MAX_RANK] = {0}, to[PL_MAX_RANK];
    PL_TRY(pl_broadcast_strides(call->in, shape, from, err));
    if (call->op->opcode == PL_OP_BRCB && shape->count > 0)
        from[shape->count - 1] = 0;
    pl_shape_strides(shape, to);
    pl_copy_strided(call->out->values, to, call->in->values, from, shape->at, shape->count);
    return PL_OK;
}

/* Copies `part` to `origin` in `whole`, leaving out whatever falls outside. */
static void place(const pl_array *part, const int64_t *origin, pl_array *whole)
{
    int64_t from[PL_MAX_RANK], to[PL_MAX_RANK], extents[PL_MAX_RANK], source = 0, target = 0;
    pl_shape_strides(part->shape, from);
    pl_shape_strides(whole->shape, to);
    for (int axis = 0; axis < whole->shape->count; axis++) {
        if (origin[axis] >= whole->shape->at[axis] || origin[axis] <= -part->shape->at[axis] ||
            !part->count)
            return;
        int64_t start = PL_MAX(origin[axis], 0);
        extents[axis] =
            PL_MIN(origin[axis] + part->shape->at[axis], whole->shape->at[axis]) - start;
        source += (start - origin[axis]) * from[axis];
        target += start * to[axis];
    }
    pl_copy_strided(whole->values + target, to, part->values + source, from, extents,
                    whole->shape->count);
}

pl_status pl_eval_pad(const pl_kernel_call *call, pl_error *err)
{
    int rank = call->out->shape->count;
    const pl_ints *before = pl_attrs_ints(call->op->attrs, PL_KEY_PAD_BEFORE);
    if (call->in->shape->count != rank || (before && before->count != rank))
        return pl_fail(err, PL_FAULT, "padding cannot change the rank");
    double filler;
    PL_TRY(pl_kernel_number(call, PL_KEY_SCALAR, &filler, err));
    pl_array_fill(call->out, filler);
    place(call->in, (before ? before : pl_ints_filled(0, rank))->at, call->out);
    return PL_OK;
}

pl_status pl_infer_concat(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int64_t given, length = 0;
    int axis;
    PL_TRY(pl_rule_int(op, PL_KEY_AXIS, &given, err));
    PL_TRY(pl_rule_axis(op, in[0].shape, &axis, err));
    for (int i = 0; i < op->input_count; i++) {
        const pl_ints *shape = in[i].shape;
        if (shape->count != in[0].shape->count ||
            pl_ints_with(shape, axis, in[0].shape->at[axis]) != in[0].shape)
            return pl_fail(err, PL_FAULT, "%s and %s cannot be joined along axis %d",
                           pl_ints_text(in[0].shape), pl_ints_text(shape), axis);
        if (length < 0 || shape->at[axis] < 0 ||
            __builtin_add_overflow(length, shape->at[axis], &length))
            length = -1;
    }
    *out = (pl_type){in[0].dtype, pl_ints_with(in[0].shape, axis, length)};
    return PL_OK;
}

pl_status pl_eval_concat(const pl_kernel_call *call, pl_error *err)
{
    int64_t origin[PL_MAX_RANK] = {0};
    int axis;
    PL_TRY(pl_rule_axis(call->op, call->out->shape, &axis, err));
    for (int i = 0; i < call->input_count; i++) {
        place(&call->in[i], origin, call->out);
        origin[axis] += call->in[i].shape->at[axis];
    }
    return PL_OK;
}

pl_status pl_eval_fill(const pl_kernel_call *call, pl_error *err)
{
    double value = (double)call->dyn_scalar;
    if (!call->has_dyn_scalar)
        PL_TRY(pl_kernel_number(call, PL_KEY_SCALAR, &value, err));
    pl_array_fill(call->out, value);
    return PL_OK;
}

pl_status pl_eval_range(const pl_kernel_call *call, pl_error *err)
{
    double start, step;
    PL_TRY(pl_kernel_number(call, PL_KEY_RANGE_START, &start, err));
    PL_TRY(pl_kernel_number(call, PL_KEY_RANGE_STEP, &step, err));
    for (size_t i = 0; i < call->out->count; i++)
        call->out->values[i] = start + ((double)call->dyn_scalar + (double)i) * step;
    return PL_OK;
}

pl_status pl_eval_triangle(const pl_kernel_call *call, pl_error *err)
{
    const pl_ints *shape = call->out->shape;
    if (shape->count < 2)
        return pl_fail(err, PL_FAULT, "a triangle needs two axes");
    if (!call->has_dyn_scalar)
        return pl_fail(err, PL_UNDECIDED, "the diagonal of TRIUL is not recorded");
    PL_TRY(pl_eval_copy(call, err));
    bool upper = pl_attrs_flag(call->op->attrs, PL_KEY_IS_UPPER) ||
                 pl_attrs_flag(call->op->attrs, "op_attr_" PL_KEY_IS_UPPER);
    int64_t rows = shape->at[shape->count - 2], columns = shape->at[shape->count - 1];
    for (int64_t i = 0; i < (int64_t)call->out->count; i++) {
        int64_t diagonal = i % columns - i / columns % rows;
        if (upper ? diagonal < call->dyn_scalar : diagonal > call->dyn_scalar)
            call->out->values[i] = 0;
    }
    return PL_OK;
}

pl_status pl_infer_interleave(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int last = in[0].shape->count - 1;
    if (last < 0 || in[op->input_count - 1].shape != in[0].shape)
        return pl_fail(err, PL_FAULT, "%s needs inputs of one shape", op->name);
    out[0] = in[0];
    if (op->input_count == 1 && in[0].shape->at[last] > 0)
        out[0].shape = pl_ints_with(in[0].shape, last, in[0].shape->at[last] / 2);
    out[1] = out[0];
    return PL_OK;
}

pl_status pl_eval_interleave(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    size_t width = (size_t)call->in->shape->at[call->in->shape->count - 1];
    for (size_t row = 0; row < call->in->count; row += width)
        for (size_t i = 0; i < 2 * width; i++)
            call->out[i / width].values[row + i % width] = call->in[i % 2].values[row + i / 2];
    return PL_OK;
}

pl_status pl_eval_deinterleave(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    int last = call->in->shape->count - 1;
    size_t width = (size_t)call->in->shape->at[last], half = (size_t)call->out->shape->at[last];
    for (size_t row = 0; row < call->in->count / width; row++)
        for (size_t i = 0; i < 2 * half; i++)
            call->out[i % 2].values[row * half + i / 2] =
                call->in[i / width].values[row * width + i % width];
    return PL_OK;
}
