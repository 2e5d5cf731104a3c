/* Finds the first snapshot of a function that the user's own command rejects, by binary search. */
#ifndef PL_ANALYSIS_ORACLE_H
#define PL_ANALYSIS_ORACLE_H

#include "graph/history.h"
#include "judge/finding.h"

typedef struct pl_oracle {
    /* For /bin/sh. Each {} stands for the snapshot's path, as one word whatever it holds. It exits
     * with 0 for good, 125 to skip, and any other status below 126 for bad. Its output goes to
     * stderr. */
    const char *command;
    /* Told of each test, with PL_OK, PL_FAULT or PL_UNDECIDED. May be NULL. */
    void (*tested)(void *context, const char *name, pl_status answer);
    void *context;
} pl_oracle;

/* Appends at most one finding. PL_BAD_INPUT if the command cannot be run, is killed, or exits with
 * 126 or more. */
pl_status pl_oracle_bisect(const pl_oracle *oracle, const pl_series *series, pl_findings *findings,
                           pl_error *err);
/* One test of one file, which fails likewise. The answer is PL_OK, PL_FAULT or PL_UNDECIDED. */
pl_status pl_oracle_ask(const char *command, const char *path, pl_status *answer, pl_error *err);

#endif
