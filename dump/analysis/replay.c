/* Runs a program's functions as its control flow says, passing tensors on through slots. */
#include "analysis/replay.h"

#include "ops/keys.h"
#include "ops/ops.h"

/* Memory that slots name. An argument's belongs to the environment. */
typedef struct storage {
    pl_array array;
    bool is_argument;
    bool is_shared_on_purpose; /* an op in place has given it a second name */
    int references;
} storage;

typedef struct variable {
    storage *storage; /* NULL while the slot is empty */
    const pl_ints *shape;
} variable;

typedef PL_VEC(variable) variables;

typedef struct player {
    pl_replay *replay;
    variables variables;
    pl_map variable_by_slot;
    PL_VEC(storage) arguments;
    bool stopped;
    /* The run under way. The environment only borrows its arrays. */
    const pl_routine *routine;
    variables inputs, targets;
    pl_environment view;
} player;

static bool only_moves(const pl_op *op)
{
    return pl_op_in_family(op, PL_FAMILY_READ) || pl_op_in_family(op, PL_FAMILY_WRITE) ||
           pl_op_in_family(op, PL_FAMILY_RESHAPE);
}

int pl_outcast_updated_incast(const pl_function *function, size_t position)
{
    const pl_tensor *tensor = function->outcasts.at[position].tensor;
    bool in_place = false;
    for (int links = function->op_count; !tensor->is_incast && links > 0; links--) {
        const pl_op *op = tensor->producers.first ? tensor->producers.first->op : NULL;
        const int updated = op ? pl_op_in_place_input(op) : -1;
        if (!op || op->input_count <= PL_MAX(updated, 0) || (updated < 0 && !only_moves(op)))
            return -1;
        in_place = in_place || updated >= 0 || pl_attrs_flag(op->attrs, PL_KEY_IN_PLACE);
        tensor = op->inputs[PL_MAX(updated, 0)];
    }
    for (size_t k = 0; in_place && k < function->incasts.count; k++)
        if (function->incasts.at[k].tensor == tensor)
            return (int)k;
    return -1;
}

static variable hold(variable value)
{
    if (value.storage)
        value.storage->references++;
    return value;
}

static void drop(variable value)
{
    if (!value.storage || --value.storage->references > 0 || value.storage->is_argument)
        return;
    pl_array_release(&value.storage->array);
    free(value.storage);
}

static void drop_all(variables *list)
{
    while (list->count > 0)
        drop(PL_POP(list));
}

/* Takes over the array. Nothing holds the result yet. */
static variable adopt(pl_array *array)
{
    storage *fresh = PL_NEW(storage, 1);
    fresh->array = *array;
    *array = (pl_array){0};
    return (variable){fresh, fresh->array.shape};
}

static variable *slot_of(player *self, int64_t slot)
{
    int64_t index = pl_map_get_index(&self->variable_by_slot, (uint64_t)slot);
    if (index >= 0)
        return &self->variables.at[index];
    const char *name = pl_map_get(&self->replay->program->argument_by_slot, (uint64_t)slot);
    const pl_environment *environment = self->replay->environment;
    variable value = {0};
    for (size_t k = 0; name && k < environment->arguments.count; k++)
        if (environment->arguments.at[k].name == name)
            value = (variable){&self->arguments.at[k], self->arguments.at[k].array.shape};
    index = (int64_t)self->variables.count;
    pl_map_put_index(&self->variable_by_slot, (uint64_t)slot, index);
    PL_PUSH(&self->variables, hold(value));
    return &self->variables.at[index];
}

static void assign(player *self, const pl_ints *slots, variable value)
{
    for (int k = 0; k < slots->count; k++) {
        variable *slot = slot_of(self, slots->at[k]);
        const variable old = *slot;
        *slot = hold(value);
        drop(old);
    }
}

static pl_status duplicate(variable value, variable *copy, pl_error *err)
{
    pl_array array;
    PL_TRY(pl_array_copy(&array, &value.storage->array, err));
    *copy = adopt(&array);
    copy->shape = value.shape;
    return PL_OK;
}

static void show(player *self, const char *name, variable value)
{
    pl_array array = value.storage->array;
    array.shape = value.shape;
    PL_PUSH(&self->view.arguments, (pl_argument){name, array});
}

/* An outcast keeps what its slot held. It writes there directly, unless a slot that it does not
 * list, or an incast, would see the change. */
static pl_status choose_target(player *self, const pl_connection *outcast, const pl_raw *raw,
                               variable *target, pl_error *err)
{
    *target = (variable){0};
    int own_references = 0;
    for (int k = 0; k < outcast->slots->count; k++) {
        const variable held = *slot_of(self, outcast->slots->at[k]);
        if (held.storage && (!target->storage || held.storage->is_argument))
            *target = held;
    }
    if (!target->storage || target->storage->is_argument)
        return PL_OK;
    for (int k = 0; k < outcast->slots->count; k++)
        own_references += slot_of(self, outcast->slots->at[k])->storage == target->storage;
    if (outcast->updated_incast >= 0 || !pl_shape_admits(raw->shape, target->shape))
        *target = (variable){0};
    else if (!target->storage->is_shared_on_purpose && target->storage->references > own_references)
        return duplicate(*target, target, err);
    return PL_OK;
}

static bool is_target(const player *self, const storage *memory)
{
    for (size_t k = 0; k < self->targets.count; k++)
        if (self->targets.at[k].storage == memory)
            return true;
    return false;
}

/* An incast holds what was there when the function started, whatever the outcasts overwrite. */
static pl_status show_input(player *self, size_t position, const pl_raw *raw, pl_error *err)
{
    const char *name = self->routine->names.incasts.at[position];
    variable input = self->inputs.at[position];
    PL_PUSH(&self->view.incasts, name);
    if (!input.storage && pl_ints_product(raw->shape) < 0)
        return pl_fail(err, PL_UNDECIDED, "it reads %s, which no function has written", name);
    if (!input.storage) {
        PL_PUSH(&self->view.arguments, (pl_argument){name, {raw->dtype, raw->shape}});
        return PL_OK;
    }
    if (is_target(self, input.storage)) {
        PL_TRY(duplicate(input, &input, err));
        PL_PUSH(&self->inputs, hold(input));
    }
    show(self, name, input);
    return PL_OK;
}

static pl_status connect(player *self, const pl_function *function, pl_error *err)
{
    const pl_routine *routine = self->routine;
    const pl_environment *whole = self->replay->environment;
    if (function->incasts.count != routine->incasts.count ||
        function->outcasts.count != routine->outcasts.count)
        return pl_fail(err, PL_FAULT,
                       "it has %zu inputs and %zu outputs, but began with %zu and %zu",
                       function->incasts.count, function->outcasts.count, routine->incasts.count,
                       routine->outcasts.count);
    self->view.arguments.count = self->view.incasts.count = self->view.outcasts.count = 0;
    self->view.symbols = whole->symbols;
    for (size_t k = 0; k < routine->incasts.count; k++)
        PL_PUSH(&self->inputs, hold(*slot_of(self, routine->incasts.at[k].slots->at[0])));
    for (size_t k = 0; k < routine->outcasts.count; k++) {
        variable target;
        PL_TRY(choose_target(self, &routine->outcasts.at[k], function->outcasts.at[k].tensor->raw,
                             &target, err));
        PL_PUSH(&self->targets, hold(target));
    }
    for (size_t k = 0; k < routine->incasts.count; k++)
        PL_TRY(show_input(self, k, function->incasts.at[k].tensor->raw, err));
    for (size_t k = 0; k < routine->outcasts.count; k++) {
        const char *name = routine->names.outcasts.at[k];
        if (pl_environment_array(&self->view, name))
            name = pl_intern_format("%s as written", name);
        PL_PUSH(&self->view.outcasts, name);
        if (self->targets.at[k].storage)
            show(self, name, self->targets.at[k]);
    }
    for (size_t k = 0; k < whole->arguments.count; k++)
        PL_PUSH(&self->view.arguments, whole->arguments.at[k]);
    return PL_OK;
}

static void copy_written(pl_array *to, const pl_array *from)
{
    for (size_t k = 0; to->values != from->values && k < from->count; k++)
        if (!pl_is_unwritten(from->values[k]))
            to->values[k] = from->values[k];
}

/* `result` is empty if the run wrote straight into the target. */
static void keep_result(player *self, size_t position, pl_array *result)
{
    const pl_connection *outcast = &self->routine->outcasts.at[position];
    variable value = self->targets.at[position];
    if (result->values && value.storage && value.storage->array.count == result->count)
        memcpy(value.storage->array.values, result->values, result->count * sizeof *result->values);
    else if (result->values)
        value = adopt(result);
    if (!value.storage)
        return;
    PL_PUSH(&self->targets, hold(value));
    storage *updated =
        outcast->updated_incast < 0 ? NULL : self->inputs.at[outcast->updated_incast].storage;
    if (updated && updated->array.count == value.storage->array.count) {
        copy_written(&updated->array, &value.storage->array);
        updated->is_shared_on_purpose = true;
        value.storage = value.storage->is_argument ? value.storage : updated;
    }
    assign(self, outcast->slots, value);
}

static pl_status run_routine(player *self, const pl_graph *graph, pl_error *err)
{
    pl_replay *replay = self->replay;
    PL_TRY(connect(self, pl_graph_entry(graph), err));
    if (replay->watch)
        PL_TRY(replay->watch(replay->context, self->routine, &self->view, &self->stopped, err));
    if (self->stopped)
        return PL_UNDECIDED;
    pl_run *run = &replay->last;
    pl_run_options options = replay->options ? *replay->options : (pl_run_options){replay->mode};
    options.in_place = true;
    const pl_status status = pl_execute(graph, &self->view, &options, run, err);
    replay->runs++;
    replay->work += pl_run_work(graph, run);
    replay->guessed = replay->guessed || run->guessed.op;
    for (size_t k = 0; k < run->outcasts.count; k++)
        keep_result(self, k, &run->outcasts.at[k].array);
    pl_run_release(run);
    return status;
}

static pl_status visit(void *context, const pl_statement *statement, pl_error *err)
{
    player *self = context;
    pl_replay *replay = self->replay;
    const pl_program *program = replay->program;
    self->routine = pl_map_get(&program->routine_by_statement, PL_KEY(statement));
    if (!self->routine)
        return pl_fail(err, PL_UNDECIDED, "the program runs %s, which was not dumped",
                       statement->name);
    const pl_graph *graph = replay->graphs[self->routine - program->routines.at];
    const pl_status status = run_routine(self, graph, err);
    drop_all(&self->inputs);
    drop_all(&self->targets);
    if (status == PL_OK || self->stopped)
        return status;
    replay->stopped_in = self->routine;
    const char *place = pl_environment_text(&self->view, graph);
    return *place ? pl_error_prefix(err, status, "with %s", place) : status;
}

pl_status pl_replay_run(pl_replay *replay, pl_error *err)
{
    pl_environment *environment = replay->environment;
    /* A program with too many iterations is refused before it makes any. */
    pl_walk walk = {environment, .trips_left = PL_MAX_LOOP_TRIPS};
    if (pl_flow_walk(replay->program->flow, &walk, err) == PL_BAD_INPUT)
        return PL_BAD_INPUT;
    player self = {replay};
    for (size_t k = 0; k < environment->arguments.count; k++)
        PL_PUSH(&self.arguments, (storage){environment->arguments.at[k].array, true});
    walk = (pl_walk){environment, visit, &self, PL_MAX_LOOP_TRIPS};
    const pl_status status = pl_flow_walk(replay->program->flow, &walk, err);
    drop_all(&self.variables);
    PL_VEC_FREE(&self.variables);
    PL_VEC_FREE(&self.inputs);
    PL_VEC_FREE(&self.targets);
    PL_VEC_FREE(&self.arguments);
    PL_VEC_FREE(&self.view.arguments);
    PL_VEC_FREE(&self.view.incasts);
    PL_VEC_FREE(&self.view.outcasts);
    pl_map_release(&self.variable_by_slot);
    return self.stopped ? PL_OK : status;
}
