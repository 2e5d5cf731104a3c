/* Judges the results of a snapshot against those of an earlier one that is trusted. */
#ifndef PL_JUDGE_OUTPUTS_H
#define PL_JUDGE_OUTPUTS_H

#include "judge/finding.h"
#include "judge/results.h"

typedef struct pl_judged_graph {
    const pl_graph *graph;
    const pl_results *results;
} pl_judged_graph;

typedef struct pl_trial {
    const pl_environments *environments;
    pl_judged_graph before, after;
} pl_trial;

/* One output in one environment. */
typedef struct pl_output_index {
    size_t environment, outcast;
} pl_output_index;

/* Whether every ideal run succeeded. If not, *first is the first that did not. */
bool pl_results_ran(const pl_results *results, size_t *first);
/* Both must have run. */
bool pl_results_agree(const pl_results *reference, const pl_results *results);
/* Whether `now` keeps every wrong element of `previous`, so that what else is wrong is new. */
bool pl_results_keep_damage(const pl_results *trusted, const pl_results *previous,
                            const pl_results *now);

/* Why agreeing with the Before side's outputs proves nothing, or NULL. */
const char *pl_trial_blindness(const pl_trial *trial);

/* Reports why the After side stopped in that environment. `before` may be empty. */
void pl_judge_stop(const pl_trial *trial, size_t environment, pl_findings *findings);
/* Compares ideal outputs. PL_UNDECIDED if they differ in a way that proves nothing. */
pl_status pl_judge_logic(const pl_trial *trial, pl_findings *findings);
/* Compares the drift of device mode. True, with the output, if it reported a loss of precision. */
bool pl_judge_precision(const pl_trial *trial, pl_findings *findings, pl_output_index *where);

#endif
