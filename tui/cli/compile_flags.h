/* The flags of whatever compiles, and the compile that they describe. */
#ifndef PL_CLI_COMPILE_FLAGS_H
#define PL_CLI_COMPILE_FLAGS_H

#include "analysis/dataset.h"
#include "cli/cli.h"
#include "dfx/compile.h"
#include "dfx/selection.h"
#include "graph/operand.h"

/* A command lists pl_input_flags and PL_FLAG_FUNCTION too. */
extern const pl_flag pl_compile_flags[];

/* It points into itself, so do not move it. */
typedef struct pl_compile_job {
    pl_graph *graph;            /* the job's own, to edit */
    pl_compile_options options; /* all but `dump`, which is the command's to set */
    pl_dataset dataset;
    pl_selection selection; /* the filter's, under --rewrites */
    const char *source;     /* the file or dump that it came from */
} pl_compile_job;

/* Loads the GRAPH and plans its compile from the stage that it is at. A flag beats the --config
 * file, and the file beats the defaults. Warnings go to stderr. Release `job` whatever the status.
 */
pl_status pl_compile_job_prepare(const pl_arguments *arguments, const char *graph,
                                 pl_compile_job *job, pl_error *err);
void pl_compile_job_release(pl_compile_job *job);

/* Parts of that. The first is for a job that has the operand's graph and the default options. */
pl_status pl_compile_job_plan(const pl_arguments *arguments, const pl_operand *operand,
                              pl_compile_job *job, pl_error *err);
/* A mistyped origin in --keep-fp32 would otherwise narrow the op without a word. */
void pl_warn_of_unknown_origins(const pl_names *origins, const char *list);
/* Applies --precision and --keep-fp32, where they are given. */
pl_status pl_precision_flags_apply(const pl_arguments *arguments, pl_tuning *tuning, pl_error *err);

/* Whether the flag says how to compile, and is not in the list, which ends in NULL. */
bool pl_compile_takes(const char *flag, const char *const *but);
/* Appends "passloupe COMMAND GRAPH", then those of the given flags for which that holds. */
void pl_compile_command_add(pl_text *line, const pl_arguments *arguments, const char *command,
                            const char *graph, const char *const *dropped);
/* Appends a flag and its value, quoted for a shell. */
void pl_command_add_flag(pl_text *line, const char *flag, const char *value);

#endif
