/* Connects the entry function's incasts and outcasts to the environment and to the result. */
#include "exec/machine.h"

static pl_status round_argument(pl_machine *machine, pl_buffer *buffer, pl_dtype dtype,
                                const pl_array *array)
{
    if (machine->options.mode == PL_IDEAL || pl_dtype_holds(dtype, array->dtype))
        return PL_OK;
    PL_TRY(pl_buffer_prepare(machine, buffer, buffer->count));
    pl_dtype_round_all(dtype, buffer->values, (size_t)buffer->count);
    return PL_OK;
}

/* An output that nobody gave a shape has the one that it declares. */
static pl_status shape_unaided(pl_frame *entry, const pl_tensor *tensor, const char *name,
                               const pl_ints **shape)
{
    pl_dims whole;
    *shape = tensor->raw->shape;
    if (pl_ints_product(*shape) >= 0)
        return PL_OK;
    const pl_status status = pl_extent_whole(entry, tensor, &whole);
    if (status != PL_OK)
        return pl_error_prefix(entry->machine->err, status, "the shape of the output %s", name);
    *shape = pl_dims_intern(entry->machine, &whole);
    return PL_OK;
}

static pl_status bind(pl_frame *entry, int port, const char *name)
{
    pl_machine *machine = entry->machine;
    const pl_function *function = entry->plan.function;
    const pl_tensor *tensor = pl_port_tensor(function, port);
    const bool is_input = (size_t)port < function->incasts.count;
    const pl_array *array = pl_environment_array(machine->environment, name);
    const pl_ints *shape = array ? array->shape : NULL;
    if (!array && is_input)
        return pl_fail(machine->err, PL_BAD_INPUT, "the input %s is missing", name);
    if (!array)
        PL_TRY(shape_unaided(entry, tensor, name, &shape));
    if (!pl_shape_admits(tensor->raw->shape, shape))
        return pl_fail(machine->err, PL_BAD_INPUT, "the %s %s should be %s, but is %s",
                       is_input ? "input" : "output", name, pl_ints_text(tensor->raw->shape),
                       pl_ints_text(shape));
    if (!entry->raw_shapes[tensor->raw->slot] && shape->count == tensor->raw->shape->count)
        entry->raw_shapes[tensor->raw->slot] = shape;
    const int allocation = entry->plan.allocation_of[tensor->slot];
    if (entry->plan.allocations.at[allocation].port != port)
        return PL_OK;
    pl_buffer *buffer = entry->buffers[allocation];
    buffer->count = pl_ints_product(shape);
    buffer->grows = false;
    buffer->touched = is_input;
    buffer->argument = name;
    buffer->input = is_input ? array : NULL;
    if (!array || !array->values)
        return PL_OK;
    buffer->values = array->values;
    buffer->lent = machine->options.in_place && !is_input;
    buffer->borrowed = !buffer->lent;
    return buffer->lent ? PL_OK : round_argument(machine, buffer, tensor->raw->dtype, array);
}

pl_status pl_bind_arguments(pl_frame *entry)
{
    const pl_function *function = entry->plan.function;
    const pl_environment *environment = entry->machine->environment;
    int port = 0;
    for (size_t k = 0; k < function->incasts.count; k++)
        PL_TRY(bind(entry, port++, pl_incast_name(environment, function, k)));
    for (size_t k = 0; k < function->outcasts.count; k++)
        PL_TRY(bind(entry, port++, pl_outcast_name(environment, function, k)));
    return PL_OK;
}

static pl_status collect(pl_frame *entry, const pl_tensor *tensor, pl_outcast *outcast)
{
    pl_machine *machine = entry->machine;
    pl_buffer *buffer = pl_buffer_of(entry, tensor);
    const pl_ints *bound = entry->raw_shapes[tensor->raw->slot];
    const pl_ints *shape = bound ? bound : tensor->raw->shape;
    if (pl_ints_product(shape) > buffer->count)
        return pl_fail(machine->err, PL_FAULT,
                       "the output %s is %s, but its buffer has %lld elements", outcast->name,
                       pl_ints_text(shape), (long long)buffer->count);
    outcast->touched = buffer->touched;
    const pl_array *own = pl_environment_array(machine->environment, outcast->name);
    if (buffer->lent && own && own->values == buffer->values)
        return PL_OK;
    PL_TRY(pl_buffer_prepare(machine, buffer, buffer->count));
    PL_TRY(pl_array_init(&outcast->array, tensor->raw->dtype, shape, machine->err));
    const size_t count = outcast->array.count;
    if (count > 0)
        memcpy(outcast->array.values, buffer->values, count * sizeof(double));
    if (buffer->writers)
        outcast->writers =
            memcpy(PL_NEW(int32_t, count + 1), buffer->writers, count * sizeof(int32_t));
    return PL_OK;
}

static const char *find_changed_input(const pl_frame *entry)
{
    const pl_function *function = entry->plan.function;
    const pl_environment *environment = entry->machine->environment;
    for (size_t k = 0; k < function->incasts.count; k++) {
        const pl_buffer *buffer = pl_buffer_of(entry, function->incasts.at[k].tensor);
        const char *name = pl_incast_name(environment, function, k);
        const pl_array *given = pl_environment_array(environment, name);
        bool changed = !buffer->borrowed && buffer->values && given->values &&
                       (size_t)buffer->count == given->count &&
                       memcmp(buffer->values, given->values, given->count * sizeof(double)) != 0;
        for (size_t other = 0; changed && other < function->outcasts.count; other++)
            changed = pl_buffer_of(entry, function->outcasts.at[other].tensor) != buffer &&
                      pl_outcast_name(environment, function, other) != name;
        if (changed)
            return name;
    }
    return NULL;
}

pl_status pl_collect_outcasts(pl_frame *entry)
{
    const pl_function *function = entry->plan.function;
    pl_run *run = entry->machine->run;
    if (entry->machine->options.mode == PL_IDEAL)
        run->changed_input = find_changed_input(entry);
    for (size_t k = 0; k < function->outcasts.count; k++) {
        PL_PUSH(&run->outcasts,
                (pl_outcast){pl_outcast_name(entry->machine->environment, function, k)});
        PL_TRY(collect(entry, function->outcasts.at[k].tensor, &run->outcasts.at[k]));
    }
    return PL_OK;
}
