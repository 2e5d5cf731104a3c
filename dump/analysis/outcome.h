/* What running a graph or a whole program gave, and how that compares with what was expected. */
#ifndef PL_ANALYSIS_OUTCOME_H
#define PL_ANALYSIS_OUTCOME_H

#include "exec/exec.h"
#include "judge/finding.h"
#include "judge/values.h"

typedef struct pl_output {
    const char *name;
    pl_array array;
    bool lacks_start; /* it is read as well as written, and nothing gave its first contents */
    bool compared;
    pl_difference difference; /* once compared */
} pl_output;

/* Starts as {0}. */
typedef struct pl_outcome {
    PL_VEC(pl_output) outputs; /* empty if the run stopped */
    pl_findings findings;      /* why it stopped, and then the mismatches */
    double tolerance;          /* the default, from the narrowest float type that was met */
    /* Only one iteration of a loop ran, so the elements that it left alone are not compared. */
    bool partial;
    bool rounded_integers;   /* an input or an op had an integer past 2^53 */
    bool guessed;            /* see pl_run */
    const char *environment; /* as pl_environment_text gives it, or NULL */
} pl_outcome;

/* Something other than the interpreter that runs a graph. */
typedef pl_status pl_executor(const pl_graph *graph, const pl_environment *environment, pl_run *run,
                              pl_error *err);

typedef struct pl_runner {
    pl_run_options options;
    pl_executor *executor; /* NULL for the interpreter */
} pl_runner;

/* Runs a graph on its own, on the first environment of the recipe. A fault or an undecided run is a
 * finding, so the status is PL_OK or PL_BAD_INPUT. */
pl_status pl_outcome_of_graph(const pl_graph *graph, const pl_recipe *recipe, pl_mode mode,
                              pl_outcome *outcome, pl_error *err);
pl_status pl_outcome_of_runner(const pl_graph *graph, const pl_recipe *recipe,
                               const pl_runner *runner, pl_outcome *outcome, pl_error *err);
/* The same in an environment that was generated from `recipe`. Outputs lose their random contents.
 */
pl_status pl_outcome_in(const pl_graph *graph, pl_environment *environment, const pl_recipe *recipe,
                        const pl_runner *runner, pl_outcome *outcome, pl_error *err);
/* Takes in the types of a graph that runs, for the default tolerance. */
void pl_outcome_note_types(pl_outcome *outcome, const pl_graph *graph);
/* Records why a run stopped, with the message in `err`. Only PL_BAD_INPUT is passed on. */
pl_status pl_outcome_note_stop(pl_outcome *outcome, pl_status status, const pl_run *run,
                               pl_error *err);
/* Whether an output keeps the contents that were generated for it: only if the user gave them, or
 * if it is read too and the user said nothing of it. */
bool pl_output_is_preloaded(const pl_recipe *recipe, const char *name, bool is_read);
/* Adds a finding for each output that is not as expected. Gives how many were compared. */
size_t pl_outcome_compare(pl_outcome *outcome, const pl_environment *expected, double tolerance);
void pl_outcome_release(pl_outcome *outcome);

#endif
