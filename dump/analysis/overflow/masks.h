/* Tells masks, which are huge on purpose, from values that overflow. It goes by value, so that it
 * follows a mask through any tiling. */
#ifndef PL_OVERFLOW_MASKS_H
#define PL_OVERFLOW_MASKS_H

#include "ir/array.h"

enum { PL_MOST_MASKS = 32 };

/* Starts as {0}. */
typedef struct pl_masks {
    int count;
    double least; /* no value of a smaller magnitude derives from one */
    struct {
        double value;
        double source; /* the constant that it derives from */
    } at[PL_MOST_MASKS];
} pl_masks;

/* Whether a constant of this value, to be stored as `dtype`, is one. */
bool pl_is_mask_constant(pl_dtype dtype, double value);
/* For an array that was given rather than computed: its one huge negative value, else 0. */
double pl_mask_value_of(const pl_array *array);

void pl_masks_add(pl_masks *masks, double value, double source);
/* These give the source of the mask, or 0 if the value is none. */
double pl_masks_find(const pl_masks *masks, double value);
/* A mask that is scaled or shifted stays one. */
double pl_masks_derive(pl_masks *masks, double operand, double result);

#endif
