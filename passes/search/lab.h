/* What bisection and reduction share: find the failure of a compile, then ask again and again
 * whether a variant of that compile fails in the same pass and in the same way. */
#ifndef PL_SEARCH_LAB_H
#define PL_SEARCH_LAB_H

#include "graph/history.h"
#include "search/worker.h"

typedef struct pl_lab {
    /* Set by the caller, and borrowed. */
    const char *graph;
    const pl_compile_options *options; /* what these two come to */
    pl_names flags;                    /* of compile, as words, without those that follow */
    pl_names input_flags;              /* those that make sense only with `graph` */
    const pl_names *restriction;       /* the user's --rewrites, or NULL */
    const char *test;                  /* --test, or NULL */

    char *folder;
    int runs;
    const char *ignored_gate; /* what a trial said of a pass that makes skipped rewrites, or NULL */
    pl_observation first;     /* of the compile as it was asked for */
    /* Of the pass that failed there; the label is NULL if no one pass did. */
    size_t position;
    const char *label;
} pl_lab;

/* How a trial departs from the first compile. */
typedef struct pl_experiment {
    const char *graph;           /* or NULL for the lab's */
    const pl_names *input_flags; /* with another graph */
    const pl_names *rewrites;    /* the items of --rewrites, or NULL for all */
    bool in_full;                /* verify every pass, as the user's own command would */
    bool is_patient;             /* give a hanging pass all of its time */
    const pl_names *dumped;      /* the labels of the passes to dump, or NULL */
} pl_experiment;

/* Runs the first compile. From now on an interrupt makes every call fail. Close the lab whatever
 * the status. */
pl_status pl_lab_open(pl_lab *lab, pl_error *err);
void pl_lab_close(pl_lab *lab);
/* The signal that interrupted a search, or 0. */
int pl_lab_interruption(void);

bool pl_lab_failed_as(const pl_lab *lab, const char *kind);
/* Compiles up to the failing pass. If it fails alike, that replaces `seen`, which may be NULL. */
pl_status pl_lab_try(pl_lab *lab, pl_experiment experiment, bool *fails, pl_observation *seen,
                     pl_error *err);
/* A snapshot of the latest trial, which the caller frees. NULL if it has none. */
pl_graph *pl_lab_snapshot(const pl_lab *lab, const char *label, pl_side side);

#endif
