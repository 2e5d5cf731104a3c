/* What shape rules and kernels share. */
#include "ops/kernels.h"

static pl_status lacks(const pl_op *op, const char *key, pl_error *err)
{
    return pl_fail(err, PL_UNDECIDED, "%s needs the attribute %s, which is not recorded", op->name,
                   key);
}

pl_status pl_kernel_number(const pl_kernel_call *call, const char *key, double *value,
                           pl_error *err)
{
    if (!pl_attrs_number(call->op->attrs, key, value))
        return lacks(call->op, key, err);
    const pl_attr *attr = pl_attrs_find(call->op->attrs, key);
    if (call->mode == PL_DEVICE && attr->kind == PL_ATTR_SCALAR)
        *value = pl_dtype_round(attr->dtype, *value);
    return PL_OK;
}

pl_status pl_rule_int(const pl_op *op, const char *key, int64_t *value, pl_error *err)
{
    *value = pl_attrs_int(op->attrs, key, INT64_MIN);
    return *value == INT64_MIN ? lacks(op, key, err) : PL_OK;
}

pl_status pl_rule_axis(const pl_op *op, const pl_ints *shape, int *axis, pl_error *err)
{
    *axis = pl_op_axis(op, shape->count);
    if (*axis < 0)
        return pl_fail(err, PL_FAULT, "the axis is outside the shape %s", pl_ints_text(shape));
    return PL_OK;
}

pl_status pl_rule_broadcast(const pl_ints **merged, const pl_ints *shape, pl_error *err)
{
    if (*merged == shape)
        return PL_OK;
    const pl_ints *longer = shape->count > (*merged)->count ? shape : *merged;
    const pl_ints *shorter = longer == shape ? *merged : shape;
    int64_t extents[PL_MAX_RANK];
    for (int axis = 0; axis < longer->count; axis++) {
        int twin = axis - (longer->count - shorter->count);
        int64_t a = longer->at[axis], b = twin < 0 ? 1 : shorter->at[twin];
        if (a != b && a != 1 && b != 1 && a >= 0 && b >= 0)
            return pl_fail(err, PL_FAULT, "the shapes %s and %s do not broadcast",
                           pl_ints_text(*merged), pl_ints_text(shape));
        extents[axis] = a == 1 ? b : b == 1 ? a : PL_MAX(a, b);
    }
    *merged = pl_ints_of(extents, longer->count);
    return PL_OK;
}

pl_status pl_broadcast_strides(const pl_array *array, const pl_ints *extents,
                               int64_t strides[PL_MAX_RANK], pl_error *err)
{
    int64_t stride = 1;
    bool fits = array->shape->count <= extents->count;
    for (int axis = extents->count - 1, own = array->shape->count - 1; axis >= 0; axis--, own--) {
        int64_t extent = own < 0 ? 1 : array->shape->at[own];
        fits = fits && (extent == 1 || extent >= extents->at[axis]);
        strides[axis] = extent == 1 ? 0 : stride;
        stride *= extent;
    }
    if (!fits)
        return pl_fail(err, PL_FAULT, "an operand of shape %s does not cover %s",
                       pl_ints_text(array->shape), pl_ints_text(extents));
    return PL_OK;
}

void pl_array_fill(pl_array *array, double value)
{
    for (size_t i = 0; i < array->count; i++)
        array->values[i] = value;
}

pl_axis_lines pl_axis_lines_of(const pl_array *array, int axis)
{
    pl_axis_lines lines = {array->values, 1, array->shape->at[axis], 1};
    for (int other = 0; other < array->shape->count; other++) {
        lines.count *= other == axis ? 1 : array->shape->at[other];
        lines.step *= other > axis ? array->shape->at[other] : 1;
    }
    return lines;
}

pl_status pl_kernel_lines(const pl_kernel_call *call, pl_axis_lines *in, pl_axis_lines *out,
                          pl_error *err)
{
    int axis;
    const pl_ints *from = call->in[0].shape, *to = call->out[0].shape;
    PL_TRY(pl_rule_axis(call->op, from, &axis, err));
    bool alike = from->count == to->count;
    for (int other = 0; alike && other < from->count; other++)
        alike = other == axis || from->at[other] == to->at[other];
    if (!alike)
        return pl_fail(err, PL_FAULT, "the shapes %s and %s differ off the axis",
                       pl_ints_text(from), pl_ints_text(to));
    *in = pl_axis_lines_of(&call->in[0], axis);
    *out = pl_axis_lines_of(&call->out[0], axis);
    return PL_OK;
}
