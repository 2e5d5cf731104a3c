/* What a run costs after each pass, against an older run. */
#ifndef PL_HISTORY_COSTS_H
#define PL_HISTORY_COSTS_H

#include "history/align.h"
#include "text/lines.h"

typedef enum pl_cost {
    PL_COST_SECONDS, /* these two are the compiler's own, and only our dumps record them */
    PL_COST_MEMORY,
    PL_COST_OPS,
    PL_COST_COPIED,
    PL_COST_ON_CHIP,
    PL_COST_WORKSPACE,
    PL_COST_SPILLS,
    PL_COST_CYCLES,
    PL_COST_COUNT,
} pl_cost;

typedef struct pl_cost_change {
    const char *function;
    const pl_step *step; /* of the new run */
    pl_cost cost;
    double value[2]; /* old, new */
    double percent;  /* infinite if it grew from 0 */
    size_t order;    /* in the pipeline */
} pl_cost_change;

typedef struct pl_cost_report {
    /* Largest growth first. A figure that later passes leave as it is, in both runs, is listed only
     * where it arose. Time and memory are listed only where they differ by more than noise. */
    PL_VEC(pl_cost_change) changes;
    size_t passes_compared;
    pl_names not_compared; /* why, for each function or stretch of passes that one run lacks */
    bool misses_result; /* for some function, the graphs that the runs end with were not compared */
} pl_cost_report;

/* history[0] is the old run. On failure there is nothing to release. */
pl_status pl_costs_compare(const pl_history *const history[2], const char *function,
                           pl_cost_report *report, pl_error *err);
void pl_cost_report_release(pl_cost_report *report);

/* Changes above `limit`, in percent, are marked. */
void pl_cost_report_lines(const pl_cost_report *report, double limit, pl_lines *lines);
struct cJSON *pl_cost_report_json(const pl_cost_report *report);

#endif
