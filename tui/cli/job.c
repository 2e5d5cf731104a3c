#include "cli/job.h"

static pl_status load_graph(pl_run_job *self, const char *function, pl_error *err)
{
    pl_operand_options options = {function, self->inputs.folder};
    return pl_inputs_load_graph(&self->operand, options, &self->dataset.given, &self->graph, err);
}

static void replace_idle_pass(pl_operand *operand)
{
    const pl_history *history = operand->history;
    const pl_step *step =
        pl_series_stand_in(history, &history->series.at[0], operand->pass, &operand->side);
    if (!step)
        return;
    pl_warn("warning: %s dumped no function that computes, so this is the program %s %s",
            operand->pass, operand->side == PL_AFTER ? "after" : "before", step->label);
    operand->pass = step->label;
}

/* Our own dumps hold one function and no control flow, so theirs is a graph like any other. */
static pl_status load(pl_run_job *self, const char *function, pl_error *err)
{
    pl_operand *operand = &self->operand;
    if (operand->kind == PL_OPERAND_PASS)
        replace_idle_pass(operand);
    const bool in_dump = operand->kind == PL_OPERAND_PASS ||
                         (operand->kind == PL_OPERAND_FILE && pl_operand_find_history(operand));
    if (in_dump && !operand->history->run) {
        self->program = pl_program_open(operand->history);
        if (pl_program_is_one_graph(self->program)) {
            pl_program_free(self->program);
            self->program = NULL;
        }
    }
    const bool runs_all = self->program && operand->kind == PL_OPERAND_PASS && !function;
    return runs_all ? PL_OK : load_graph(self, function, err);
}

/* A model's dimensions were checked as it was imported. */
static pl_status check_bindings(const pl_run_job *self, pl_error *err)
{
    const pl_environment *given = &self->dataset.given;
    if (self->operand.kind == PL_OPERAND_MODEL || given->symbols.count == 0)
        return PL_OK;
    if (self->program)
        return pl_unknowns_check_bindings(pl_program_unknowns(self->program), given, err);
    pl_unknowns own = {0};
    pl_unknowns_add_lone_graph(&own, self->graph);
    const pl_status status = pl_unknowns_check_bindings(&own, given, err);
    pl_unknowns_release(&own);
    return status;
}

static pl_status read_data(pl_run_job *self, pl_error *err)
{
    const char *folder = self->inputs.folder;
    if (!folder)
        return PL_OK;
    return self->program ? pl_program_read_data(self->program, folder, &self->dataset, err)
                         : pl_dataset_read(&self->dataset, folder, self->graph, err);
}

pl_status pl_run_job_prepare(const pl_arguments *arguments, const char *graph, pl_run_job *job,
                             pl_error *err)
{
    *job = (pl_run_job){0};
    PL_TRY(pl_inputs_parse(arguments, &job->inputs, err));
    job->dataset.given = job->inputs.given;
    job->inputs.given = (pl_environment){0};
    pl_operand operand;
    PL_TRY(pl_operand_open(graph, &operand, err));
    job->operand = operand;
    PL_TRY(load(job, pl_flag_value(arguments, "--function"), err));
    PL_TRY(check_bindings(job, err));
    PL_TRY(read_data(job, err));
    job->subject = (pl_subject){job->graph, job->program, job->operand.series,
                                .stage = {job->operand.pass, job->operand.side},
                                .recipe = {job->inputs.seed, .given = &job->dataset.given}};
    return PL_OK;
}

void pl_run_job_release(pl_run_job *job)
{
    pl_program_free(job->program);
    pl_graph_free(job->graph);
    pl_operand_release(&job->operand);
    pl_dataset_release(&job->dataset);
    pl_inputs_release(&job->inputs);
}
