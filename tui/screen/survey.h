/* The list of passes, which is known at once, and their changes and verdicts, which two jobs fill
 * in. The screen's thread holds `lock` whenever it is not waiting for a key. */
#ifndef PL_SCREEN_SURVEY_H
#define PL_SCREEN_SURVEY_H

#include "analysis/check.h"
#include "history/log.h"
#include "screen/job.h"

/* A pass, the input, a stretch that was not dumped, or the end of a run that stopped early. */
typedef struct pl_stop {
    const pl_series *series;
    const pl_step *step; /* NULL if it is no pass */
    const pl_step *next; /* then the pass whose Before snapshot it stands for, or NULL */
    const char *name;
    bool has_row, is_judged;
    pl_log_row row;
    pl_pass_verdict verdict;
    pl_findings findings;
} pl_stop;

typedef struct pl_survey {
    const pl_history *history;
    PL_VEC(pl_stop) stops; /* function by function; they never move */
    pthread_mutex_t lock;
    unsigned version; /* grows with each result */
    size_t attention; /* the stop from which rows are filled in first */
    size_t pass_count, rows_left, judged;
    bool is_checked;     /* the check has ended, and the next three hold */
    const char *failure; /* why it could not be made, or NULL */
    pl_check_report report;
    pl_stop *first_fault;
    pl_check_options options;
    pl_job comparing, checking;
} pl_survey;

/* Lists the stops of one function, or with NULL of all. Nothing is parsed. */
void pl_survey_open(pl_survey *survey, const pl_history *history, const pl_series *only);
void pl_survey_start(pl_survey *survey, pl_check_options options);
/* Collects the jobs that have ended, and tells whether any is left. */
bool pl_survey_is_busy(pl_survey *survey);
/* Only once it is no longer busy. */
void pl_survey_release(pl_survey *survey);

/* The neighbour within the same function that has something to show, or NULL. */
pl_stop *pl_survey_beside(const pl_survey *survey, pl_stop *stop, int direction);
pl_stop *pl_survey_stop_of(const pl_survey *survey, const pl_step *step);
/* NULL while there is none, or while an earlier one may still turn up. */
pl_stop *pl_survey_first_fault(const pl_survey *survey);

/* The end of a function is listed only if the check has something to say about it. */
static inline bool pl_stop_is_listed(const pl_stop *stop)
{
    return stop->step || stop->next || stop->is_judged;
}

/* The pass beside whose snapshots it lies; NULL for the end. */
static inline const pl_step *pl_stop_step(const pl_stop *stop)
{
    return stop->step ? stop->step : stop->next;
}

/* "20 GenerateMoveOp" or "(input)". */
const char *pl_stop_title(const pl_stop *stop);
/* "ok", "FAULT", "undecided" or "warning"; empty until it is judged. */
const char *pl_stop_verdict(const pl_stop *stop);

#endif
