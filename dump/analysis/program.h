/* A dump as one program: its functions, the loops and branches that call them, and the slots
 * through which they pass tensors. Once open it is only read, on any thread. */
#ifndef PL_ANALYSIS_PROGRAM_H
#define PL_ANALYSIS_PROGRAM_H

#include "analysis/dataset.h"
#include "analysis/outcome.h"
#include "graph/history.h"

typedef struct pl_program pl_program;

/* Works for any dump, ours too; what a dump lacks shows only when it is needed. The history must
 * outlive the program. */
pl_program *pl_program_open(const pl_history *history);
void pl_program_free(pl_program *program);

/* Whether it is one function, with no control flow around it that the dump records. */
bool pl_program_is_one_graph(const pl_program *program);
/* The name of a function that the control flow runs and the dump lacks, or NULL. */
const char *pl_program_missing_function(const pl_program *program);
/* A line for each file that could not be read, and that the program does without. */
const pl_names *pl_program_damage(const pl_program *program);
/* The arguments and loop symbols of the whole program. */
const pl_unknowns *pl_program_unknowns(const pl_program *program);

/* As pl_dataset_read, for the arguments of the whole program. */
pl_status pl_program_read_data(const pl_program *program, const char *folder, pl_dataset *dataset,
                               pl_error *err);

/* As pl_environments_generate, for the first snapshot of one function, and with the iterations that
 * the control flow really gives it. With the user's arrays in the recipe, the function sees what it
 * would see in a run on them; its other outcasts still start out random. */
pl_status pl_program_environments(const pl_program *program, const pl_series *series,
                                  const pl_recipe *recipe, pl_environments *environments,
                                  pl_error *err);

/* Which snapshot of each function runs. All zero is the program before any pass. */
typedef struct pl_stage {
    const char *pass; /* as pl_series_find_step takes it */
    pl_side side;
    /* If set, this function runs as `graph`, and `pass` is for the others. */
    const pl_series *series;
    const pl_graph *graph;
} pl_stage;

/* Runs the whole program. The statuses are those of pl_outcome_of_graph. */
pl_status pl_program_run(const pl_program *program, const pl_stage *stage, const pl_recipe *recipe,
                         pl_mode mode, pl_outcome *outcome, pl_error *err);
/* The same, with these options for each function that runs. */
pl_status pl_program_run_with(const pl_program *program, const pl_stage *stage,
                              const pl_recipe *recipe, const pl_run_options *options,
                              pl_outcome *outcome, pl_error *err);

/* Runs one snapshot of one function, in the last iteration that reaches it. */
pl_status pl_program_run_function(const pl_program *program, const pl_series *series,
                                  const pl_graph *graph, const pl_recipe *recipe,
                                  const pl_runner *runner, pl_outcome *outcome, pl_error *err);

#endif
