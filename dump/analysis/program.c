/* Works out what a dump's functions are to each other: who runs them, and which of their ports are
 * the program's arguments. */
#include "analysis/replay.h"

#include "graph/control_flow.h"

/* In the names that PyPTO makes up for tensors that pass between functions. */
#define UNNAMED_PORT "CAST_SYMBOL"

static void note_problem(pl_program *program, pl_status status, const char *message)
{
    if (program->status != PL_OK)
        return;
    program->status = status;
    program->problem = pl_intern(message);
}

static const pl_moment *first_moment(const pl_series *series)
{
    for (size_t k = 0; k < series->steps.count; k++)
        for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++)
            if (series->steps.at[k].at[side].path)
                return &series->steps.at[k].at[side];
    return NULL;
}

static void add_routine(pl_program *program, const pl_series *series)
{
    pl_routine routine = {series};
    pl_error reason;
    const pl_status status =
        pl_series_load_stage(program->history, series, &(pl_stage){0}, &routine.first, &reason);
    if (status == PL_OK)
        pl_environment_name_ports(&routine.names, routine.first);
    else
        note_problem(program, status, reason.message);
    PL_PUSH(&program->routines, routine);
}

/* Keeps a flow that could be read and runs a function of the dump. */
static void adopt_flow(pl_program *program, pl_flow *flow, pl_status status)
{
    bool used = false;
    for (size_t k = 0; status == PL_OK && k < flow->statements.count; k++) {
        const pl_statement *statement = flow->statements.at[k];
        for (size_t index = 0; index < program->routines.count; index++) {
            pl_routine *routine = &program->routines.at[index];
            if (!routine->first || !pl_statement_runs(statement, pl_graph_entry(routine->first)))
                continue;
            pl_map_put(&program->routine_by_statement, PL_KEY(statement), routine);
            routine->flow = flow;
            used = true;
        }
    }
    if (used) {
        PL_PUSH(&program->flows, flow);
    } else {
        pl_flow_release(flow);
        free(flow);
    }
}

static void read_flow_files(pl_program *program)
{
    const pl_names *paths = &program->history->control_flow_paths;
    for (size_t k = 0; k < paths->count; k++) {
        pl_flow *flow = PL_NEW(pl_flow, 1);
        pl_error reason;
        const pl_status status = pl_control_flow_read(paths->at[k], flow, &reason);
        if (status != PL_OK) {
            program->flow_problem = pl_intern(reason.message);
            PL_PUSH(&program->damage, program->flow_problem);
        }
        adopt_flow(program, flow, status);
    }
}

/* A ROOT lists no slots, but program.json has the function that it was made from. */
static const pl_function *slot_holder(const pl_snapshot *whole, const pl_routine *routine)
{
    const pl_function *own = pl_graph_entry(routine->first);
    for (size_t k = 0; routine->first->root && k < whole->functions.count; k++) {
        const pl_function *other = whole->functions.at[k];
        if (other->name == routine->series->function &&
            other->incasts.count == own->incasts.count &&
            other->outcasts.count == own->outcasts.count)
            return other;
    }
    return own;
}

/* Ports without slots meet by name. */
static const pl_ints *slots_of(const pl_port *port, const char *name)
{
    if (port->slots && port->slots->count > 0)
        return port->slots;
    return PL_INTS(-1 - (int64_t)(pl_interned_hash(name) >> 1));
}

static void connect_ports(pl_routine *routine, const pl_function *function)
{
    const pl_function *own = pl_graph_entry(routine->first);
    for (size_t k = 0; k < function->incasts.count; k++)
        PL_PUSH(
            &routine->incasts,
            (pl_connection){slots_of(&function->incasts.at[k], routine->names.incasts.at[k]), -1});
    for (size_t k = 0; k < function->outcasts.count; k++)
        PL_PUSH(&routine->outcasts,
                (pl_connection){slots_of(&function->outcasts.at[k], routine->names.outcasts.at[k]),
                                pl_outcast_updated_incast(own, k)});
}

static const pl_function *entry_of(const pl_snapshot *whole)
{
    for (size_t k = 0; k < whole->functions.count; k++) {
        const pl_function *function = whole->functions.at[k];
        if (function->hash == whole->entry_hash && function->type == PL_FUNCTION_DYNAMIC)
            return function;
    }
    return NULL;
}

static bool names_port(const pl_ports *ports, const char *name)
{
    for (size_t k = 0; k < ports->count; k++)
        if (ports->at[k].tensor->raw->symbol == name)
            return true;
    return false;
}

/* A kernel may name its intermediates too, and only the entry function tells them apart. */
static void note_argument(pl_program *program, const pl_function *entry, const char *name,
                          const pl_ints *slots)
{
    const bool is_argument =
        !strstr(name, UNNAMED_PORT) &&
        (!entry || names_port(&entry->incasts, name) || names_port(&entry->outcasts, name));
    if (is_argument && !pl_map_get(&program->argument_by_slot, (uint64_t)slots->at[0]))
        pl_map_put(&program->argument_by_slot, (uint64_t)slots->at[0], name);
}

static const char *argument_at(const pl_map *by_slot, const pl_connection *port)
{
    const char *name = NULL;
    for (int k = 0; !name && k < port->slots->count; k++)
        name = pl_map_get(by_slot, (uint64_t)port->slots->at[k]);
    return name;
}

static void survey_routine(pl_program *program, const pl_routine *routine)
{
    pl_environment arguments = {0};
    for (size_t k = 0; k < routine->incasts.count; k++)
        PL_PUSH(&arguments.incasts, pl_map_get(&program->argument_by_slot,
                                               (uint64_t)routine->incasts.at[k].slots->at[0]));
    for (size_t k = 0; k < routine->outcasts.count; k++)
        PL_PUSH(&arguments.outcasts,
                argument_at(&program->argument_by_slot, &routine->outcasts.at[k]));
    pl_unknowns_add_graph(&program->unknowns, routine->first, &arguments);
    pl_environment_release(&arguments);
}

/* An argument is an output too if the program writes to a tensor that it was reshaped into. */
static void find_hidden_outputs(pl_program *program)
{
    pl_map argument_by_alias = {0};
    for (int round = 0; round < 2; round++) {
        for (size_t index = 0; index < program->routines.count; index++) {
            const pl_routine *routine = &program->routines.at[index];
            for (size_t k = 0; k < routine->outcasts.count; k++) {
                const pl_connection *outcast = &routine->outcasts.at[k];
                const char *written = argument_at(&argument_by_alias, outcast);
                pl_parameter *output =
                    written ? pl_unknowns_parameter(&program->unknowns, written) : NULL;
                if (outcast->updated_incast >= 0)
                    pl_map_put(&argument_by_alias, (uint64_t)outcast->slots->at[0],
                               argument_at(&program->argument_by_slot,
                                           &routine->incasts.at[outcast->updated_incast]));
                else if (output)
                    output->is_written = true;
            }
        }
    }
    pl_map_release(&argument_by_alias);
}

static void find_arguments(pl_program *program, const pl_snapshot *whole)
{
    const pl_function *entry = entry_of(whole);
    for (size_t index = 0; index < program->routines.count; index++) {
        pl_routine *routine = &program->routines.at[index];
        if (!routine->first)
            continue;
        connect_ports(routine, slot_holder(whole, routine));
        for (size_t k = 0; k < routine->incasts.count; k++)
            note_argument(program, entry, routine->names.incasts.at[k],
                          routine->incasts.at[k].slots);
        for (size_t k = 0; k < routine->outcasts.count; k++)
            note_argument(program, entry, routine->names.outcasts.at[k],
                          routine->outcasts.at[k].slots);
    }
    for (size_t index = 0; index < program->routines.count; index++)
        if (program->routines.at[index].first)
            survey_routine(program, &program->routines.at[index]);
    find_hidden_outputs(program);
    for (size_t k = 0; k < program->flows.count; k++)
        pl_unknowns_add_flow(&program->unknowns, program->flows.at[k]);
}

/* The file is as large as all the final graphs together, so it is read only if it can help. */
static bool needs_program_file(const pl_program *program)
{
    const pl_graph *only = program->routines.at[0].first;
    if (!program->history->program_path || program->routines.count > 1)
        return program->history->program_path != NULL;
    if (program->flows.count > 0 || !only)
        return false;
    pl_unknowns unknowns = {0};
    pl_unknowns_add_lone_graph(&unknowns, only);
    const bool has_loops = unknowns.symbols.count > 0;
    pl_unknowns_release(&unknowns);
    return has_loops;
}

static void choose_flow(pl_program *program)
{
    if (program->flows.count > 1)
        note_problem(program, PL_BAD_INPUT,
                     "the dump holds several programs; choose a function with --function");
    else if (program->flows.count == 0 && program->flow_problem)
        note_problem(program, PL_BAD_INPUT, program->flow_problem);
    else if (program->flows.count == 0 && program->routines.count > 1)
        note_problem(program, PL_UNDECIDED,
                     "the dump does not record its loops and branches (kernel_aicpu/"
                     "controlFlow_host_*.cpp), so only one function can be run, with --function");
    if (program->status == PL_OK && program->flows.count == 1)
        program->flow = program->flows.at[0];
}

pl_program *pl_program_open(const pl_history *history)
{
    pl_program *program = PL_NEW(pl_program, 1);
    program->history = history;
    for (size_t k = 0; k < history->series.count; k++)
        add_routine(program, &history->series.at[k]);
    read_flow_files(program);
    pl_snapshot whole = {0};
    pl_error reason;
    if (needs_program_file(program) &&
        pl_snapshot_read(history->program_path, NULL, &whole, &reason) != PL_OK) {
        whole = (pl_snapshot){0};
        PL_PUSH(&program->damage, pl_intern(reason.message));
    }
    if (program->flows.count == 0) {
        pl_flow *flow = PL_NEW(pl_flow, 1);
        adopt_flow(program, flow, pl_control_flow_of_program(&whole, flow, NULL));
    }
    find_arguments(program, &whole);
    pl_snapshot_release(&whole);
    choose_flow(program);
    return program;
}

const pl_names *pl_program_damage(const pl_program *program)
{
    return &program->damage;
}

void pl_program_free(pl_program *program)
{
    if (!program)
        return;
    for (size_t k = 0; k < program->routines.count; k++) {
        pl_routine *routine = &program->routines.at[k];
        pl_graph_free(routine->first);
        pl_environment_release(&routine->names);
        PL_VEC_FREE(&routine->incasts);
        PL_VEC_FREE(&routine->outcasts);
    }
    for (size_t k = 0; k < program->flows.count; k++) {
        pl_flow_release(program->flows.at[k]);
        free(program->flows.at[k]);
    }
    PL_VEC_FREE(&program->routines);
    PL_VEC_FREE(&program->flows);
    pl_map_release(&program->routine_by_statement);
    pl_map_release(&program->argument_by_slot);
    pl_unknowns_release(&program->unknowns);
    PL_VEC_FREE(&program->damage);
    free(program);
}

bool pl_program_is_one_graph(const pl_program *program)
{
    return program->status == PL_OK && !program->flow;
}

const char *pl_program_missing_function(const pl_program *program)
{
    for (size_t k = 0; program->flow && k < program->flow->statements.count; k++) {
        const pl_statement *statement = program->flow->statements.at[k];
        if (statement->kind == PL_FLOW_RUN &&
            !pl_map_get(&program->routine_by_statement, PL_KEY(statement)))
            return statement->name;
    }
    return NULL;
}

const pl_unknowns *pl_program_unknowns(const pl_program *program)
{
    return &program->unknowns;
}

pl_status pl_program_read_data(const pl_program *program, const char *folder, pl_dataset *dataset,
                               pl_error *err)
{
    if (pl_program_is_one_graph(program))
        return pl_dataset_read(dataset, folder, program->routines.at[0].first, err);
    return pl_dataset_read_arguments(dataset, folder, &program->unknowns, false, err);
}

pl_status pl_series_load_stage(const pl_history *history, const pl_series *series,
                               const pl_stage *stage, pl_graph **graph, pl_error *err)
{
    const pl_step *step = NULL;
    *graph = NULL;
    if (stage->pass)
        PL_TRY(pl_series_find_step(series, stage->pass, &step, err));
    const pl_moment *moment = step ? &step->at[stage->side] : first_moment(series);
    if (!moment || !moment->path)
        return pl_fail(err, PL_BAD_INPUT, "%s was not dumped %s %s", series->function,
                       stage->side == PL_AFTER ? "after" : "before",
                       step ? step->label : "any pass");
    return pl_history_load(history, moment, graph, err);
}
