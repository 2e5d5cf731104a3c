/* Judges every pass of a dump, or one graph on its own. */
#ifndef PL_ANALYSIS_CHECK_H
#define PL_ANALYSIS_CHECK_H

#include "exec/environment.h"
#include "graph/history.h"
#include "judge/finding.h"

/* The verdict on one pass of one function. Strings are interned. */
typedef struct pl_pass_verdict {
    const pl_series *series;
    /* NULL for what is no single pass: the first snapshot, passes that were not dumped, and those
     * that never ran. */
    const pl_step *step;
    const char *name;
    pl_status verdict;  /* PL_OK, PL_FAULT or PL_UNDECIDED */
    const char *reason; /* the first finding's message, or a note such as "disabled"; may be NULL */
    const char *heals;  /* the pass whose fault no longer shows after this one, or NULL */
} pl_pass_verdict;

/* Told each verdict as soon as it is known, with that pass's own findings. Calls come one at a time
 * and in order, though not always on the caller's thread. Returning false ends the check. */
typedef bool pl_check_listener(void *context, const pl_pass_verdict *verdict,
                               const pl_findings *findings);

/* All of it is optional. */
typedef struct pl_check_options {
    const char *function; /* only the function whose name contains this */
    const char *data;     /* a folder of the user's inputs and expected outputs */
    pl_recipe recipe;
    bool stop_at_fault; /* judge no function past the earliest bad pass */
    pl_check_listener *listener;
    void (*progress)(void *context, const char *what, int64_t done, int64_t total);
    void *context;
} pl_check_options;

/* Starts as {0}. */
typedef struct pl_check_report {
    PL_VEC(pl_pass_verdict) passes; /* function by function; they point into the history */
    pl_findings findings;           /* the earliest pass first, over all functions */
} pl_check_report;

/* What is wrong with the graphs is in the report, so these give PL_OK or PL_BAD_INPUT. Release the
 * report either way. */
pl_status pl_check_history(const pl_history *history, const pl_check_options *options,
                           pl_check_report *report, pl_error *err);
/* Takes over the graph. */
pl_status pl_check_graph(pl_graph *graph, const pl_check_options *options, pl_check_report *report,
                         pl_error *err);
void pl_check_report_release(pl_check_report *report);

#endif
