/* What the trials find out about each cause. Private to this folder. */
#ifndef PL_OVERFLOW_STUDY_H
#define PL_OVERFLOW_STUDY_H

#include "analysis/overflow/probe.h"

typedef struct pl_effect {
    bool is_harmful;
    double harm;
    const char *output, *text;
} pl_effect;

typedef struct pl_candidate {
    size_t cause;
    int64_t rank;
    bool is_unmeasured;
    bool is_settled;      /* reported, or a mere consequence of a fault */
    bool has_accomplices; /* earlier causes, without which it is harmless */
    pl_effect effect;
    pl_names path;
} pl_candidate;

typedef struct pl_study {
    pl_subject subject;
    pl_overflow *overflow;
    pl_probe probe;
    pl_trail trail;
    pl_outcome ideal, device, healed;
    pl_probe_phase phase; /* of the trials */
    pl_outcome baseline;  /* a trial with every cause healed */
    PL_VEC(pl_candidate) candidates;
    int64_t trials_left;
    pl_error *err;
} pl_study;

/* Neither counts elements that were never written. */
size_t pl_count_not_finite(const pl_array *array, bool only_nans);
size_t pl_outputs_not_finite(const pl_outcome *outcome, bool only_nans);

/* Adds the incidents, worst first, and says what could not be judged. */
void pl_study_report(pl_study *self);

#endif
