/* Finds the first pass after which two runs have different graphs. Graphs are compared by
 * structure, and the pipelines may differ. */
#ifndef PL_HISTORY_RUNS_H
#define PL_HISTORY_RUNS_H

#include "diff/diff.h"
#include "history/align.h"
#include "text/lines.h"

struct cJSON;

typedef enum pl_parting_kind {
    PL_PARTING_NONE,
    PL_PARTING_PASS,     /* the same graph went into the pass, and different ones came out */
    PL_PARTING_OWN_PASS, /* the pass changed the graph, and only one run has it */
    PL_PARTING_INPUT,    /* the first snapshots that both runs have differ */
    PL_PARTING_GAP,      /* somewhere before the pass, among those that were not dumped */
    PL_PARTING_ENDED,    /* one run has no snapshot from after the pass, nor any later one */
    PL_PARTING_FUNCTION, /* only one run has the function */
} pl_parting_kind;

typedef struct pl_parting {
    pl_parting_kind kind;
    const char *function;
    const pl_step *step;    /* NULL for a FUNCTION */
    int run;                /* 0 or 1: the one that has the pass or the function, or that went on */
    const char *last_equal; /* the last pass after which they agree, or NULL */
    pl_diff *diff;          /* the first run's graph against the second's, or NULL */
    size_t compared;        /* passes that were found to agree, over all functions */
    pl_names own_passes[2]; /* that only one run has, over the whole pipeline */
} pl_parting;

/* PL_UNDECIDED if they agree but too little was dumped to say more. `function` may be NULL. On
 * failure there is nothing to release. */
pl_status pl_runs_compare(const pl_history *const history[2], const char *function,
                          pl_parting *parting, pl_error *err);
void pl_parting_release(pl_parting *parting);

/* The first run's graph at one moment against the second's at another. */
pl_status pl_diff_of_runs(const pl_history *const history[2], const pl_moment *first,
                          const pl_moment *second, pl_diff **out, pl_error *err);

/* Appends the verdict, without the diff. `names` are those of the two dumps. */
void pl_parting_lines(const pl_parting *parting, const char *const names[2], pl_lines *lines);
/* Adds "first_difference" and, if asked, the keys of an empty diff. */
void pl_parting_json(const pl_parting *parting, bool with_counts, struct cJSON *object);

#endif
