#include "judge/values.h"

#include <math.h>

double pl_default_tolerance(pl_dtype dtype)
{
    if (!pl_dtype_is_float(dtype))
        return 0;
    if (pl_dtype_bits(dtype) >= 32)
        return 1e-4;
    return dtype == PL_FP16 ? 2e-2 : 5e-2;
}

bool pl_value_agrees(double reference, double value, double limit)
{
    if (fabs(reference - value) <= limit || reference == value || pl_is_unwritten(reference))
        return true;
    return isnan(reference) && isnan(value) && !pl_is_unwritten(value);
}

double pl_largest_finite(const pl_array *array)
{
    double largest = 0;
    for (size_t i = 0; i < array->count; i++) {
        const double magnitude = fabs(array->values[i]);
        if (magnitude > largest && isfinite(magnitude))
            largest = magnitude;
    }
    return largest;
}

static void index_of(const pl_ints *shape, size_t flat, int64_t index[PL_MAX_RANK])
{
    for (int axis = shape->count - 1; axis >= 0; axis--) {
        index[axis] = (int64_t)(flat % (size_t)shape->at[axis]);
        flat /= (size_t)shape->at[axis];
    }
}

static void widen_box(pl_difference *difference, size_t flat)
{
    int64_t index[PL_MAX_RANK] = {0};
    index_of(difference->shape, flat, index);
    for (int axis = 0; axis < difference->shape->count; axis++) {
        if (!difference->count || index[axis] < difference->low[axis])
            difference->low[axis] = index[axis];
        if (index[axis] >= difference->high[axis])
            difference->high[axis] = index[axis] + 1;
    }
}

bool pl_values_compare(const pl_array *reference, const pl_array *values, double tolerance,
                       pl_difference *difference)
{
    *difference = (pl_difference){.shape = reference->shape,
                                  .total = reference->count,
                                  .scale = pl_largest_finite(reference)};
    if (reference->shape != values->shape) {
        difference->other_shape = values->shape;
        difference->count = reference->count;
        difference->distance = INFINITY;
        return false;
    }
    const double limit = tolerance * difference->scale;
    double widest = 0, worst = -1;
    for (size_t i = 0; i < reference->count; i++) {
        const double expected = reference->values[i], found = values->values[i];
        double gap = fabs(expected - found);
        if (gap > widest && isfinite(gap))
            widest = gap;
        if (pl_value_agrees(expected, found, limit))
            continue;
        widen_box(difference, i);
        difference->count++;
        if (pl_is_unwritten(found))
            difference->unwritten++;
        else if (!isfinite(expected) || !isfinite(found))
            difference->non_finite++;
        gap = isnan(gap) ? INFINITY : gap;
        if (gap > worst) {
            worst = gap;
            difference->worst = i;
            difference->expected = expected;
            difference->found = found;
        }
    }
    difference->distance = difference->scale > 0 ? widest / difference->scale : widest;
    return difference->count == 0;
}

const char *pl_element_text(const pl_ints *shape, size_t flat)
{
    int64_t index[PL_MAX_RANK] = {0};
    index_of(shape, flat, index);
    return pl_ints_text(pl_ints_of(index, shape->count));
}

static void print_worst(pl_text *text, const pl_difference *difference)
{
    pl_text_printf(text, "; at %s it is ", pl_element_text(difference->shape, difference->worst));
    /* Enough digits to tell the two apart. */
    const double gap = fabs(difference->expected - difference->found);
    const int digits = gap < 1e-4 * fabs(difference->expected) ? 12 : 6;
    if (pl_is_unwritten(difference->found))
        pl_text_add(text, "unwritten");
    else if (isnan(difference->found))
        pl_text_add(text, "nan");
    else
        pl_text_printf(text, "%.*g", digits, difference->found);
    pl_text_printf(text, ", not %.*g", digits, difference->expected);
}

void pl_difference_print(pl_text *text, const pl_difference *difference)
{
    if (difference->other_shape) {
        pl_text_printf(text, "has the shape %s, not %s", pl_ints_text(difference->other_shape),
                       pl_ints_text(difference->shape));
        return;
    }
    pl_text_printf(text, "differs in %zu of %zu elements", difference->count, difference->total);
    if (!difference->count)
        return;
    if (difference->unwritten)
        pl_text_printf(text, " (%zu unwritten)", difference->unwritten);
    if (difference->non_finite)
        pl_text_printf(text, " (%zu with NaN or infinity)", difference->non_finite);
    pl_text_add(text, ", all inside [");
    for (int axis = 0; axis < difference->shape->count; axis++)
        pl_text_printf(text, "%s%lld:%lld", axis ? ", " : "", (long long)difference->low[axis],
                       (long long)difference->high[axis]);
    pl_text_add_char(text, ']');
    print_worst(text, difference);
}
