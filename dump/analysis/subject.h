/* What is executed: a graph on its own, one function of a program, or a whole program. */
#ifndef PL_ANALYSIS_SUBJECT_H
#define PL_ANALYSIS_SUBJECT_H

#include "analysis/program.h"

/* It borrows everything. */
typedef struct pl_subject {
    const pl_graph *graph;     /* NULL if the whole program runs */
    const pl_program *program; /* NULL unless the graph needs the rest of its dump */
    const pl_series *series;   /* with both of those, the graph's function */
    pl_stage stage;            /* for the whole program */
    pl_recipe recipe;
    /* Optional, for a graph on its own: what the recipe gave before, to save generating it again.
     */
    pl_environment *environment;
} pl_subject;

/* The statuses are those of pl_outcome_of_graph. */
pl_status pl_subject_run(const pl_subject *subject, const pl_runner *runner, pl_outcome *outcome,
                         pl_error *err);
/* For a subject that will run many times: sets its environment, if one can be generated, to one
 * that lives in `store`. */
void pl_subject_settle(pl_subject *subject, pl_environments *store);

#endif
