#include "analysis/overflow/masks.h"

#include "ops/widths.h"

#include <math.h>

/* A mask is scaled down by attention's scale at most, and up only by adding a few together. */
enum { MOST_SHRINKING = 1024, MOST_GROWTH = 4 };

#define SAME_WITHIN 0.01

bool pl_is_mask_constant(pl_dtype dtype, double value)
{
    return pl_stands_for_infinity(dtype, value) || value <= -PL_LEAST_MASK ||
           value == pl_dtype_lowest(PL_FP16) || fabs(value) == pl_dtype_highest(dtype);
}

double pl_mask_value_of(const pl_array *array)
{
    double mask = 0;
    for (size_t k = 0; k < array->count; k++) {
        const double value = array->values[k];
        if (!isfinite(value) || fabs(value) < pl_dtype_highest(PL_FP16) || value == mask)
            continue;
        if (mask != 0 || value > 0 || !pl_is_mask_constant(array->dtype, value))
            return 0;
        mask = value;
    }
    return mask;
}

double pl_masks_find(const pl_masks *masks, double value)
{
    for (int k = 0; k < masks->count; k++)
        if (fabs(value - masks->at[k].value) <= SAME_WITHIN * fabs(masks->at[k].value))
            return masks->at[k].source;
    return 0;
}

void pl_masks_add(pl_masks *masks, double value, double source)
{
    if (masks->count == PL_MOST_MASKS || !isfinite(value) || pl_masks_find(masks, value) != 0)
        return;
    const double least = fabs(value) / MOST_SHRINKING;
    masks->least = masks->count == 0 ? least : fmin(masks->least, least);
    masks->at[masks->count].value = value;
    masks->at[masks->count++].source = source;
}

double pl_masks_derive(pl_masks *masks, double operand, double result)
{
    const double source = pl_masks_find(masks, operand), size = fabs(result);
    if (source == 0 || size * MOST_SHRINKING < fabs(operand) || size > MOST_GROWTH * fabs(operand))
        return 0;
    /* A small one could be mistaken for ordinary values. */
    if (size * 2 >= pl_dtype_highest(PL_FP16))
        pl_masks_add(masks, result, source);
    return source;
}
