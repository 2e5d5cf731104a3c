/* Finds where values leave the range of their type, and measures the harm of each such op. */
#ifndef PL_ANALYSIS_OVERFLOW_H
#define PL_ANALYSIS_OVERFLOW_H

#include "analysis/ranges.h"
#include "analysis/subject.h"
#include "tensor/recording.h"

/* Narrows FP32 operands and results as the graph runs, for a stage that AutoCast cannot rewrite. */
typedef struct pl_narrowing {
    pl_dtype precision;    /* PL_FP32 leaves them as they are */
    const char *keep_fp32; /* comma-separated origins that compute in FP32, or NULL */
} pl_narrowing;

/* What there is to say about the events of one kind in one origin. */
typedef struct pl_incident {
    pl_finding finding;
    pl_range_event event;
    bool is_fault;
    double harm;         /* how far they alone move an output; negative if that was not measured */
    const char *element; /* one of them, with its inputs and true value; or NULL */
    const char *effect;  /* what they do to an output; or NULL */
    pl_names path;       /* the origins through which they reach it, and last its name */
} pl_incident;

/* Starts as {0}. */
typedef struct pl_overflow {
    pl_ranges ranges;
    PL_VEC(pl_incident) incidents; /* faults by harm, so the root cause is first; then warnings */
    pl_findings findings;          /* theirs, in that order, and what stopped a run */
    bool compared;                 /* device outputs were compared with ideal ones */
    bool is_wrong_anyway;          /* a fault shows in ideal mode too, so no precision cures it */
    double tolerance;
    double distance; /* between those, as a share of the largest magnitude; infinite for NaN */
    double rounding; /* what that would be if no value left its range */
} pl_overflow;

/* A negative tolerance asks for the default. Release `overflow` whatever the status, which is PL_OK
 * or PL_BAD_INPUT: the verdict is that of the findings. It costs three runs, and more for a fault.
 */
pl_status pl_overflow_find(const pl_subject *subject, pl_narrowing narrowing, double tolerance,
                           pl_overflow *overflow, pl_error *err);
/* The same from recorded tensors, which show only NaN, infinity, saturation and the device's own
 * alarms. FP32 tensors are held against the range of `precision`. */
pl_status pl_overflow_find_recorded(const pl_recording *recording, pl_dtype precision,
                                    pl_overflow *overflow, pl_error *err);
void pl_overflow_release(pl_overflow *overflow);

/* Appends the incident, and its finding to the faults or the warnings. */
void pl_overflow_add(pl_overflow *overflow, pl_incident incident);

/* One run. In ideal mode integers do not wrap, so that it gives the true outputs. */
pl_status pl_overflow_run(const pl_subject *subject, pl_narrowing narrowing, pl_mode mode,
                          pl_outcome *outcome, pl_error *err);
/* The largest distance between like outputs; infinite if a run stopped, or if NaN and infinities
 * are not in the same places. */
double pl_outcomes_distance(const pl_outcome *reference, const pl_outcome *outcome);

#endif
