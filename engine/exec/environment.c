#include "exec/environment.h"

#include <math.h>

void pl_environment_release(pl_environment *environment)
{
    for (size_t k = 0; k < environment->arguments.count; k++)
        pl_array_release(&environment->arguments.at[k].array);
    PL_VEC_FREE(&environment->arguments);
    PL_VEC_FREE(&environment->symbols);
    PL_VEC_FREE(&environment->incasts);
    PL_VEC_FREE(&environment->outcasts);
}

pl_status pl_environment_copy(pl_environment *copy, const pl_environment *environment,
                              pl_error *err)
{
    *copy = (pl_environment){0};
    for (size_t k = 0; k < environment->symbols.count; k++)
        PL_PUSH(&copy->symbols, environment->symbols.at[k]);
    for (size_t k = 0; k < environment->incasts.count; k++)
        PL_PUSH(&copy->incasts, environment->incasts.at[k]);
    for (size_t k = 0; k < environment->outcasts.count; k++)
        PL_PUSH(&copy->outcasts, environment->outcasts.at[k]);
    for (size_t k = 0; k < environment->arguments.count; k++) {
        const pl_argument *original = &environment->arguments.at[k];
        pl_argument argument = *original;
        if (original->array.values &&
            pl_array_copy(&argument.array, &original->array, err) != PL_OK) {
            pl_environment_release(copy);
            return PL_BAD_INPUT;
        }
        PL_PUSH(&copy->arguments, argument);
    }
    return PL_OK;
}

void pl_environments_release(pl_environments *environments)
{
    for (size_t k = 0; k < environments->count; k++)
        pl_environment_release(&environments->at[k]);
    PL_VEC_FREE(environments);
}

const pl_array *pl_environment_array(const pl_environment *environment, const char *name)
{
    for (size_t k = 0; environment && k < environment->arguments.count; k++)
        if (strcmp(environment->arguments.at[k].name, name) == 0)
            return &environment->arguments.at[k].array;
    return NULL;
}

void pl_environment_put(pl_environment *environment, const char *name, pl_array *array)
{
    pl_array *earlier = (pl_array *)pl_environment_array(environment, name);
    if (earlier) {
        pl_array_release(earlier);
        *earlier = *array;
    } else {
        PL_PUSH(&environment->arguments, (pl_argument){pl_intern(name), *array});
    }
    *array = (pl_array){0};
}

static pl_binding *binding_of(const pl_environment *environment, const char *name)
{
    for (size_t k = 0; environment && k < environment->symbols.count; k++)
        if (strcmp(environment->symbols.at[k].name, name) == 0)
            return &environment->symbols.at[k];
    return NULL;
}

void pl_environment_bind(pl_environment *environment, const char *name, int64_t value)
{
    pl_binding *earlier = binding_of(environment, name);
    if (earlier)
        earlier->value = value;
    else
        PL_PUSH(&environment->symbols, (pl_binding){pl_intern(name), value});
}

bool pl_environment_symbol(const pl_environment *environment, const char *name, int64_t *value)
{
    const pl_binding *binding = binding_of(environment, name);
    if (binding)
        *value = binding->value;
    return binding != NULL;
}

static const char *own_name(const pl_ports *ports, size_t position, const char *side)
{
    const char *symbol = ports->at[position].tensor->raw->symbol;
    return symbol && *symbol ? symbol : pl_intern_format("%s_%zu", side, position);
}

const char *pl_incast_name(const pl_environment *environment, const pl_function *function,
                           size_t position)
{
    return environment && position < environment->incasts.count
               ? environment->incasts.at[position]
               : own_name(&function->incasts, position, "input");
}

const char *pl_outcast_name(const pl_environment *environment, const pl_function *function,
                            size_t position)
{
    return environment && position < environment->outcasts.count
               ? environment->outcasts.at[position]
               : own_name(&function->outcasts, position, "output");
}

const char *pl_environment_text(const pl_environment *environment, const pl_graph *graph)
{
    pl_text text = {0};
    for (size_t k = 0; k < environment->symbols.count; k++)
        pl_text_printf(&text, "%s%s=%lld", text.length ? ", " : "", environment->symbols.at[k].name,
                       (long long)environment->symbols.at[k].value);
    const pl_function *function = pl_graph_entry(graph);
    for (size_t k = 0; function && k < function->incasts.count; k++) {
        const pl_ints *declared = function->incasts.at[k].tensor->raw->shape;
        const char *name = pl_incast_name(environment, function, k);
        const pl_array *array = pl_environment_array(environment, name);
        if (array && declared && pl_ints_product(declared) < 0)
            pl_text_printf(&text, "%s%s is %s", text.length ? ", " : "", name,
                           pl_ints_text(array->shape));
    }
    return pl_text_intern(&text);
}

bool pl_shape_admits(const pl_ints *declared, const pl_ints *given)
{
    if (declared->count != given->count)
        return declared->count == 0 && pl_ints_product(given) == 1;
    for (int axis = 0; axis < declared->count; axis++)
        if (declared->at[axis] >= 0 && declared->at[axis] != given->at[axis])
            return false;
    return true;
}

bool pl_array_has_rounded_integers(const pl_array *array)
{
    const bool is_wide = array->dtype == PL_INT64 || array->dtype == PL_UINT64;
    for (size_t k = 0; is_wide && array->values && k < array->count; k++)
        if (fabs(array->values[k]) >= 0x1p53 && fabs(array->values[k]) != 0x1p63)
            return true;
    return false;
}

bool pl_array_is_finite(const pl_array *array)
{
    for (size_t k = 0; k < array->count; k++)
        if (!isfinite(array->values[k]) && !pl_is_unwritten(array->values[k]))
            return false;
    return true;
}
