/* Compares an array with a reference, and says where they part. */
#ifndef PL_JUDGE_VALUES_H
#define PL_JUDGE_VALUES_H

#include "base/text.h"
#include "ir/array.h"

/* Correct passes agree to this much of an output's largest magnitude in ideal mode. */
#define PL_IDEAL_TOLERANCE 1e-9

/* What rounding to this type excuses, as a share of the largest magnitude. */
double pl_default_tolerance(pl_dtype dtype);

typedef struct pl_difference {
    const pl_ints *shape, *other_shape; /* the reference's; the other's only if it is unlike that */
    size_t total;
    size_t count;      /* elements that differ, in any way */
    size_t unwritten;  /* of those, the ones that hold the unwritten mark */
    size_t non_finite; /* and the ones where a NaN or an infinity is on one side only */
    int64_t low[PL_MAX_RANK], high[PL_MAX_RANK]; /* the box round them; `high` is exclusive */
    size_t worst;                                /* the flat index of the worst of them */
    double expected, found;                      /* its two values */
    double scale;                                /* the reference's largest finite magnitude */
    double
        distance; /* the largest gap between finite values, divided by `scale` unless that is 0 */
} pl_difference;

/* True if they agree: within `tolerance` times the scale, with NaN and infinities in the same
 * places. An element that is unwritten in the reference may hold anything. */
bool pl_values_compare(const pl_array *reference, const pl_array *values, double tolerance,
                       pl_difference *difference);
/* The scale: 0 if it has no finite element. */
double pl_largest_finite(const pl_array *array);
/* The test of pl_values_compare for one element; `limit` is the tolerance times the scale. */
bool pl_value_agrees(double reference, double value, double limit);

/* The index of an element, as "[33, 2]". Interned. */
const char *pl_element_text(const pl_ints *shape, size_t flat);
/* "differs in 12 of 640 elements, all inside [32:40, 0:16]; at [33, 2] it is 0.25, not 0.5". */
void pl_difference_print(pl_text *text, const pl_difference *difference);

#endif
