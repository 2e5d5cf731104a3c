/* Runs a whole program on given or generated arguments, and finds what one function sees of them.
 */
#include "analysis/replay.h"

typedef PL_VEC(pl_graph *) graph_list;

static void list_first_graphs(const pl_program *program, graph_list *graphs)
{
    for (size_t k = 0; k < program->routines.count; k++)
        PL_PUSH(graphs, program->routines.at[k].first);
}

/* Gives the arguments the types that they have on the device, and outputs nothing to start with. */
static void prepare_arguments(const pl_program *program, const pl_recipe *recipe, pl_mode mode,
                              pl_environment *environment)
{
    for (size_t k = 0; k < environment->arguments.count; k++) {
        pl_array *array = &environment->arguments.at[k].array;
        const pl_parameter *parameter =
            pl_unknowns_parameter(&program->unknowns, environment->arguments.at[k].name);
        if (parameter->is_inferred)
            continue;
        array->dtype = parameter->dtype;
        if (parameter->is_written &&
            !pl_output_is_preloaded(recipe, parameter->name, parameter->is_read))
            for (size_t element = 0; element < array->count; element++)
                array->values[element] = pl_unwritten();
        else if (mode == PL_DEVICE && pl_dtype_is_executable(array->dtype))
            pl_dtype_round_all(array->dtype, array->values, array->count);
    }
}

static bool invents_inputs(const pl_program *program, const pl_recipe *recipe)
{
    for (size_t k = 0; k < program->unknowns.parameters.count; k++) {
        const pl_parameter *parameter = &program->unknowns.parameters.at[k];
        if (parameter->is_read && !pl_environment_array(recipe->given, parameter->name))
            return true;
    }
    return false;
}

typedef struct rehearsal {
    const pl_program *program;
    const pl_recipe *recipe;
} rehearsal;

/* Arguments are chosen on the program before any pass, so that no choice can dodge a later fault.
 */
static pl_status rehearse(void *context, pl_attempt *attempt, pl_error *err)
{
    const rehearsal *self = context;
    if (!invents_inputs(self->program, self->recipe))
        return PL_OK;
    pl_environment copy;
    PL_TRY(pl_environment_copy(&copy, attempt->environment, err));
    graph_list graphs = {0};
    list_first_graphs(self->program, &graphs);
    pl_replay replay = {self->program, graphs.at, &copy, PL_IDEAL};
    pl_status status = pl_replay_run(&replay, err);
    attempt->ran = replay.runs > 0;
    attempt->work = replay.work;
    for (size_t k = 0; k < copy.arguments.count; k++)
        attempt->finite = attempt->finite && pl_array_is_finite(&copy.arguments.at[k].array);
    if (status == PL_OK && !attempt->ran)
        status = pl_fail(err, PL_UNDECIDED, "control flow reaches no function");
    PL_VEC_FREE(&graphs);
    pl_environment_release(&copy);
    return status;
}

/* Any fault of the rehearsal shows again in the run, which names the op. */
static pl_status make_arguments(const pl_program *program, const pl_recipe *recipe, pl_mode mode,
                                pl_environment *environment, pl_error *err)
{
    pl_error reason;
    if (pl_unknowns_search(&program->unknowns, recipe, rehearse, &(rehearsal){program, recipe},
                           environment, &reason) == PL_BAD_INPUT)
        return pl_fail(err, PL_BAD_INPUT, "%s", reason.message);
    prepare_arguments(program, recipe, mode, environment);
    return PL_OK;
}

static void collect_outputs(const pl_program *program, const pl_recipe *recipe,
                            pl_environment *environment, pl_outcome *outcome)
{
    for (size_t k = 0; k < environment->arguments.count; k++) {
        pl_argument *argument = &environment->arguments.at[k];
        const pl_parameter *parameter = pl_unknowns_parameter(&program->unknowns, argument->name);
        if (!parameter->is_written)
            continue;
        const bool lacks_start =
            parameter->is_read && !pl_output_is_preloaded(recipe, argument->name, true);
        PL_PUSH(&outcome->outputs, (pl_output){argument->name, argument->array, lacks_start});
        argument->array = (pl_array){0};
    }
}

static pl_status run_flow(const pl_program *program, pl_graph *const *graphs,
                          const pl_recipe *recipe, const pl_run_options *options,
                          pl_outcome *outcome, pl_error *err)
{
    pl_environment environment = {0};
    pl_replay replay = {program, graphs, &environment, options->mode, .options = options};
    pl_error reason = {0};
    pl_status status = make_arguments(program, recipe, options->mode, &environment, &reason);
    if (status == PL_OK)
        status = pl_replay_run(&replay, &reason);
    for (size_t k = 0; k < program->routines.count; k++)
        pl_outcome_note_types(outcome, graphs[k]);
    const char *text = pl_environment_text(&environment, graphs[0]);
    outcome->environment = *text ? text : NULL;
    outcome->partial = environment.symbols.count > 0;
    outcome->guessed = replay.guessed;
    if (status == PL_OK)
        collect_outputs(program, recipe, &environment, outcome);
    status = pl_outcome_note_stop(outcome, status, &replay.last, &reason);
    if (replay.stopped_in)
        pl_findings_place(&outcome->findings, NULL, -1, replay.stopped_in->series->function);
    pl_environment_release(&environment);
    return status == PL_OK ? PL_OK : pl_fail(err, status, "%s", reason.message);
}

pl_status pl_program_run(const pl_program *program, const pl_stage *stage, const pl_recipe *recipe,
                         pl_mode mode, pl_outcome *outcome, pl_error *err)
{
    return pl_program_run_with(program, stage, recipe, &(pl_run_options){mode}, outcome, err);
}

pl_status pl_program_run_with(const pl_program *program, const pl_stage *stage,
                              const pl_recipe *recipe, const pl_run_options *options,
                              pl_outcome *outcome, pl_error *err)
{
    if (program->status == PL_UNDECIDED) {
        pl_finding_add(&outcome->findings.undecided, PL_KIND_NOT_JUDGED, "%s", program->problem);
        return PL_OK;
    }
    if (program->status != PL_OK)
        return pl_fail(err, PL_BAD_INPUT, "%s", program->problem);
    const size_t count = program->routines.count;
    pl_graph **graphs = PL_NEW(pl_graph *, count);
    pl_status status = PL_OK;
    for (size_t k = 0; status == PL_OK && k < count; k++) {
        const pl_series *series = program->routines.at[k].series;
        if (series == stage->series)
            graphs[k] = (pl_graph *)stage->graph;
        else
            status = pl_series_load_stage(program->history, series, stage, &graphs[k], err);
    }
    if (status == PL_OK)
        status = program->flow ? run_flow(program, graphs, recipe, options, outcome, err)
                               : pl_outcome_of_runner(graphs[0], recipe, &(pl_runner){*options},
                                                      outcome, err);
    for (size_t k = 0; k < count; k++)
        if (program->routines.at[k].series != stage->series)
            pl_graph_free(graphs[k]);
    free((void *)graphs);
    return status;
}

/* Keeps what a routine is given on its first and its last run. */
typedef struct capture {
    const pl_routine *routine;
    int64_t runs, seen;
    pl_environment first, last;
} capture;

typedef struct run_counter {
    const pl_program *program;
    capture *capture;
} run_counter;

static pl_status count_run(void *context, const pl_statement *statement, pl_error *err)
{
    const run_counter *self = context;
    (void)err;
    self->capture->runs += pl_map_get(&self->program->routine_by_statement, PL_KEY(statement)) ==
                           self->capture->routine;
    return PL_OK;
}

static pl_status capture_run(void *context, const pl_routine *routine,
                             const pl_environment *environment, bool *stop, pl_error *err)
{
    capture *self = context;
    if (routine != self->routine)
        return PL_OK;
    *stop = ++self->seen == self->runs;
    if (!*stop && self->seen > 1)
        return PL_OK;
    return pl_environment_copy(*stop ? &self->last : &self->first, environment, err);
}

/* Generates around what was captured. Outcasts keep only their shapes, and so start out random. */
static pl_status complete(const pl_program *program, const pl_routine *routine,
                          const pl_recipe *recipe, pl_environment *captured,
                          pl_environments *environments, pl_error *err)
{
    for (size_t k = 0; k < captured->outcasts.count; k++) {
        const char *name = captured->outcasts.at[k];
        const pl_array *array = pl_environment_array(captured, name);
        const pl_array *start = pl_environment_array(recipe->given, name);
        if (array && !(start && start->values))
            pl_environment_put(captured, name, &(pl_array){array->dtype, array->shape});
    }
    const pl_recipe exact = {recipe->seed, recipe->values, captured};
    return pl_environments_generate_in(routine->first, NULL, &program->unknowns, &exact,
                                       environments, err);
}

static pl_status capture_environments(const pl_program *program, const pl_routine *routine,
                                      const pl_recipe *recipe, pl_environments *environments,
                                      pl_error *err)
{
    pl_environment arguments = {0};
    capture self = {routine};
    graph_list graphs = {0};
    list_first_graphs(program, &graphs);
    pl_walk walk = {&arguments, count_run, &(run_counter){program, &self}, PL_MAX_LOOP_TRIPS};
    pl_replay replay = {program, graphs.at, &arguments, PL_DEVICE, capture_run, &self};
    pl_status status = make_arguments(program, recipe, PL_DEVICE, &arguments, err);
    if (status == PL_OK)
        status = pl_flow_walk(program->flow, &walk, err);
    if (status == PL_OK && self.runs > 0)
        status = pl_replay_run(&replay, err);
    if (status == PL_OK && (self.runs == 0 || self.seen < self.runs))
        status = pl_fail(err, PL_UNDECIDED, "on these arguments the program never runs %s",
                         routine->series->function);
    if (status == PL_OK)
        status = complete(program, routine, recipe, &self.last, environments, err);
    if (status == PL_OK && self.runs > 1)
        status = complete(program, routine, recipe, &self.first, environments, err);
    pl_environment_release(&self.first);
    pl_environment_release(&self.last);
    pl_environment_release(&arguments);
    PL_VEC_FREE(&graphs);
    return status;
}

pl_status pl_program_environments(const pl_program *program, const pl_series *series,
                                  const pl_recipe *recipe, pl_environments *environments,
                                  pl_error *err)
{
    const pl_routine *routine = &program->routines.at[series - program->history->series.at];
    if (!routine->first)
        return pl_fail(err, PL_UNDECIDED, "%s", program->problem);
    if (program->flow && recipe->given && recipe->given->arguments.count > 0)
        return capture_environments(program, routine, recipe, environments, err);
    return pl_environments_generate_in(routine->first, routine->flow, &program->unknowns, recipe,
                                       environments, err);
}

pl_status pl_program_run_function(const pl_program *program, const pl_series *series,
                                  const pl_graph *graph, const pl_recipe *recipe,
                                  const pl_runner *runner, pl_outcome *outcome, pl_error *err)
{
    pl_environments environments = {0};
    pl_error reason = {0};
    pl_status status = pl_program_environments(program, series, recipe, &environments, &reason);
    outcome->partial = program->routines.count > 1;
    if (environments.count > 0 && status != PL_BAD_INPUT)
        status = pl_outcome_in(graph, &environments.at[0], recipe, runner, outcome, &reason);
    else
        status = pl_outcome_note_stop(outcome, status, &(pl_run){0}, &reason);
    pl_environments_release(&environments);
    return status == PL_OK ? PL_OK : pl_fail(err, status, "%s", reason.message);
}
