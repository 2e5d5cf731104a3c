/* A rounder that notices each value which leaves its type's range, and can heal it: round it to the
 * type's digits as if the exponent had no limit. A run with every event healed holds ordinary
 * rounding alone, so one with a single cause left live shows what that cause does. */
#ifndef PL_OVERFLOW_PROBE_H
#define PL_OVERFLOW_PROBE_H

#include "analysis/overflow.h"
#include "analysis/overflow/masks.h"
#include "analysis/overflow/trail.h"

typedef enum pl_probe_phase {
    PL_PROBE_IDEAL,       /* floats are left alone, and integers are healed */
    PL_PROBE_DEVICE,      /* every event is live */
    PL_PROBE_HEALED,      /* none is; this run gives the ranges and the samples */
    PL_PROBE_TRIAL,       /* each cause says */
    PL_PROBE_IDEAL_TRIAL, /* likewise, for NaN and infinity that ideal mode has too */
} pl_probe_phase;

typedef struct pl_tally {
    int64_t healed;    /* in the healed run */
    int64_t own;       /* of those, the ones whose operands were in range */
    int64_t on_device; /* in the device run */
} pl_tally;

/* What only follows from an earlier event is left out: it is missing from one of the two runs. */
static inline int64_t pl_tally_count(pl_tally tally)
{
    return tally.on_device && tally.healed ? tally.on_device : tally.own;
}

enum { PL_SAMPLE_OPERANDS = 3 };

/* One element of an event. */
typedef struct pl_sample {
    pl_suspect suspect; /* its opcode is NULL until there is a sample */
    size_t op;          /* in the ranges */
    pl_rounded what;
    pl_dtype dtype;
    const pl_ints *shape;
    size_t element;
    bool is_own, is_elementwise;
    int operand_count;
    double operands[PL_SAMPLE_OPERANDS]; /* the element's own, or each input's largest magnitude */
    double exact, stored, truth;
} pl_sample;

/* The events of one kind in one origin, or all those of one mask. */
typedef struct pl_cause {
    pl_range_event event;
    pl_tally all;
    pl_tally loud; /* without masks, and without subnormals that only lose digits */
    bool is_mask;
    bool is_inherent; /* ideal mode has it too */
    bool is_healed;   /* for a trial */
    bool occurred;    /* in the latest run */
    bool is_primary;  /* it occurs even when all the others are healed */
    int64_t rank;     /* the order of first events in the healed run */
    pl_sample sample;
} pl_cause;

typedef struct pl_probed_op {
    pl_tally loud[PL_RANGE_EVENTS];
    int64_t cause[PL_RANGE_EVENTS]; /* positions plus one; 0 for none */
    int64_t executions;
    double wide_scalar;          /* its scalar, if its result's type could not hold that; else 0 */
    bool wants_truth, has_truth; /* its ideal results, to stand in for invalid ones */
} pl_probed_op;

/* Starts as {narrowing}. It carries what it learns from one run to the next. */
typedef struct pl_probe {
    pl_narrowing narrowing;
    pl_probe_phase phase;
    bool heals_followers; /* in a trial, events whose operands were out of range already */
    pl_ranges ranges;
    PL_VEC(pl_probed_op) ops; /* beside the ranges */
    PL_VEC(pl_cause) causes;
    pl_map cause_by_key;
    int64_t ranked, elements;
    pl_masks masks;
    PL_VEC(pl_array) truths;
    pl_map truth_by_execution;
    PL_VEC(double) scratch;
    pl_trail *trail; /* follows the run, if set */
} pl_probe;

pl_status pl_probe_run(pl_probe *probe, const pl_subject *subject, pl_probe_phase phase,
                       pl_outcome *outcome, pl_error *err);
/* Whether the last healed run met invalid operations whose ideal results were not at hand. The next
 * ideal run keeps those. */
bool pl_probe_lacks_truths(const pl_probe *probe);
void pl_probe_release(pl_probe *probe);

/* wording.c */
pl_incident pl_cause_describe(const pl_probe *probe, const pl_cause *cause);
/* Warns of the scalars that do no harm only because they are not narrowed. */
void pl_probe_report_scalars(const pl_probe *probe, pl_overflow *overflow);

#endif
