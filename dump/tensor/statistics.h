/* What an array holds, in a few numbers. */
#ifndef PL_TENSOR_STATISTICS_H
#define PL_TENSOR_STATISTICS_H

#include "ir/array.h"

typedef struct pl_statistics {
    double lowest, highest, mean, rms; /* of the finite elements; NaN if there are none */
    size_t finite, zeros, nans, positive_infinities, negative_infinities, unwritten;
} pl_statistics;

pl_statistics pl_statistics_of(const pl_array *array);

/* Unwritten elements do not count. */
static inline size_t pl_statistics_not_finite(const pl_statistics *statistics)
{
    return statistics->nans + statistics->positive_infinities + statistics->negative_infinities;
}

#endif
