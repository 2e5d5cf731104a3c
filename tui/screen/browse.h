/* The browser: a dump's passes, diffs and ops, in a terminal. */
#ifndef PL_SCREEN_BROWSE_H
#define PL_SCREEN_BROWSE_H

#include "analysis/check.h"
#include "cli/ranges.h"

typedef struct pl_browse_request {
    const pl_history *history;
    const char *dump;        /* as the user named it */
    const pl_series *series; /* the only function to list, or NULL for all */
    const pl_step *step;     /* the pass to open, or NULL */
    const char *op;          /* the op to open in it, or NULL */
    pl_check_options check;
    pl_range_request ranges;
    bool colour;
} pl_browse_request;

/* Runs until the user quits. If snapshots are still being read or judged then, it ends the process
 * with status 0 rather than wait for them. */
pl_status pl_browse(const pl_browse_request *request, pl_error *err);

#endif
