/* A history and its verdicts as one HTML file that needs nothing else. The page is static; all
 * that comes from the dump reaches it as JSON, and is shown as text. */
#ifndef PL_REPORT_REPORT_H
#define PL_REPORT_REPORT_H

#include "analysis/check.h"
#include "analysis/overflow.h"
#include "history/log.h"

typedef struct pl_report_request {
    const pl_history *history;
    const char *dump; /* as the user named it, for the commands that the page suggests */
    const pl_check_report *check; /* the functions that it judged are the ones shown */
    /* Puts findings into words. `dump` may be NULL. */
    void (*explain)(pl_lines *lines, const pl_findings *findings, const char *dump,
                    bool has_many_functions);
    /* Finds the ranges of a snapshot's values in `precision`. NULL if they are not wanted. */
    pl_status (*measure)(void *context, const pl_step *step, pl_side side, pl_overflow *overflow,
                         pl_error *err);
    void *context;
    pl_dtype precision;
    pl_log_progress *progress; /* may be NULL */
} pl_report_request;

/* Appends the file. What cannot be read or drawn is said on the page, so this cannot fail. */
void pl_report_html(const pl_report_request *request, pl_text *out);

#endif
