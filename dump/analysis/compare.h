/* Pairs the tensors of two recordings, and finds the op at which they part. */
#ifndef PL_ANALYSIS_COMPARE_H
#define PL_ANALYSIS_COMPARE_H

#include "tensor/recording.h"

/* One tensor of either side, and the tiles of the other that cover it. A is the reference. */
typedef struct pl_pair {
    const pl_record *a, *b; /* of several tiles, the first that differs, else the first */
    const pl_ints *shape;   /* of the whole */
    int64_t tiles, differing;
    /* Over the elements that are finite on both sides; NaN if there are none. */
    double cosine, absolute, rms;
    double relative; /* `absolute` as a share of the largest magnitude; infinite for a lone NaN */
    bool agrees, is_culprit;
} pl_pair;

/* Starts as {0}, and points into the recordings. */
typedef struct pl_comparison {
    PL_VEC(pl_pair) pairs; /* in B's order */
    pl_findings findings;
    double tolerance;
    size_t unpaired[2]; /* records of A and of B */
} pl_comparison;

/* A negative tolerance asks for the default of the narrowest float type. The status is PL_OK or
 * PL_BAD_INPUT; release `comparison` whatever it is. Only the tensors of one origin are in memory
 * at a time. */
pl_status pl_recordings_compare(const pl_recording *a, const pl_recording *b, double tolerance,
                                pl_comparison *comparison, pl_error *err);
void pl_comparison_release(pl_comparison *comparison);

#endif
