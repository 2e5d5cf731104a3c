/* From a GRAPH operand and the input flags to something that can be executed. */
#ifndef PL_CLI_JOB_H
#define PL_CLI_JOB_H

#include "analysis/subject.h"
#include "cli/inputs.h"

/* It points into itself, so do not move it. */
typedef struct pl_run_job {
    pl_subject subject;
    pl_inputs inputs;
    pl_dataset dataset;
    pl_operand operand;
    pl_graph *graph;     /* NULL if the whole program runs */
    pl_program *program; /* NULL unless the graph needs the rest of its dump */
} pl_run_job;

/* Takes --function and pl_input_flags. Release `job` whatever the status. */
pl_status pl_run_job_prepare(const pl_arguments *arguments, const char *graph, pl_run_job *job,
                             pl_error *err);
void pl_run_job_release(pl_run_job *job);

#endif
