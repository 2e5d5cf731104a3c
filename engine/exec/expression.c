#include "exec/expression.h"

#define ARGUMENT_PREFIX "ARG_"

pl_argument_query pl_sym_reads_argument(const pl_sym *node, pl_argument_read *read)
{
    if (node->kind != PL_SYM_CALL || node->count == 0 || node->args[0]->kind != PL_SYM_NAME ||
        !pl_starts_with(node->args[0]->name, ARGUMENT_PREFIX))
        return PL_QUERY_NONE;
    *read = (pl_argument_read){node->args[0]->name + strlen(ARGUMENT_PREFIX), node->args + 1,
                               node->count - 1};
    if (strcmp(node->name, "RUNTIME_GetInputShapeDim") == 0 && node->count == 2)
        return PL_QUERY_EXTENT;
    if (strcmp(node->name, "RUNTIME_GetInputShapeDimSize") == 0)
        return PL_QUERY_RANK;
    if (strcmp(node->name, "RUNTIME_GetInputData") == 0 && node->count >= 2) {
        /* Past the type tag, which older releases have in the function's name instead. */
        read->indexes++;
        read->index_count--;
    }
    return pl_starts_with(node->name, "RUNTIME_GetInputData") ? PL_QUERY_ELEMENT : PL_QUERY_NONE;
}

bool pl_sym_reads_tensor(const pl_sym *node, pl_tensor_read *read)
{
    int64_t side, position;
    if (node->kind != PL_SYM_CALL || node->count < 3 ||
        !pl_starts_with(node->name, "RUNTIME_GetTensorData") ||
        !pl_sym_is_int(node->args[1], &side) || !pl_sym_is_int(node->args[2], &position))
        return false;
    *read = (pl_tensor_read){side != 0, (size_t)position};
    return true;
}

bool pl_name_is_free(const char *name)
{
    return !pl_starts_with(name, ARGUMENT_PREFIX) && !pl_starts_with(name, "RUNTIME_") &&
           !(pl_starts_with(name, "sym_") && strstr(name, "_dim_"));
}

static pl_status read_element(const pl_array *array, const pl_argument_read *read,
                              const int64_t *index, int64_t *value, pl_error *err)
{
    bool inside = read->index_count == array->shape->count;
    int64_t flat = 0;
    for (int axis = 0; inside && axis < read->index_count; axis++) {
        inside = index[axis] >= 0 && index[axis] < array->shape->at[axis];
        flat = inside ? flat * array->shape->at[axis] + index[axis] : 0;
    }
    if (!inside)
        return pl_fail(err, PL_FAULT, "an expression reads element %s of %s, which is %s",
                       pl_ints_text(pl_ints_of(index, read->index_count)), read->name,
                       pl_ints_text(array->shape));
    if (!array->values)
        return pl_fail(err, PL_UNDECIDED, "an expression reads %s, which has no values",
                       read->name);
    *value = pl_real_to_int(array->values[flat]);
    return PL_OK;
}

pl_status pl_environment_resolve(const pl_environment *environment, const pl_sym *node,
                                 pl_sym_resolver *resolve, void *context, int64_t *value,
                                 pl_error *err)
{
    if (node->kind == PL_SYM_NAME && pl_environment_symbol(environment, node->name, value))
        return PL_OK;
    pl_argument_read read;
    const pl_argument_query query = pl_sym_reads_argument(node, &read);
    const pl_array *array = query ? pl_environment_array(environment, read.name) : NULL;
    if (!array || read.index_count > PL_MAX_RANK)
        return pl_fail(err, PL_UNDECIDED, "the value of %s is not known", pl_sym_text(node));
    int64_t index[PL_MAX_RANK] = {0};
    for (int k = 0; k < read.index_count; k++)
        PL_TRY(pl_sym_evaluate(read.indexes[k], resolve, context, &index[k], err));
    if (query == PL_QUERY_ELEMENT)
        return read_element(array, &read, index, value, err);
    if (query == PL_QUERY_EXTENT && (index[0] < 0 || index[0] >= array->shape->count))
        return pl_fail(err, PL_FAULT, "%s has no axis %lld", read.name, (long long)index[0]);
    *value = query == PL_QUERY_RANK ? array->shape->count : array->shape->at[index[0]];
    return PL_OK;
}

static pl_status resolve_outside(void *environment, const pl_sym *node, int64_t *value,
                                 pl_error *err)
{
    return pl_environment_resolve(environment, node, resolve_outside, environment, value, err);
}

pl_status pl_environment_evaluate(const pl_environment *environment, const pl_sym *sym,
                                  int64_t *value, pl_error *err)
{
    return pl_sym_evaluate(sym, resolve_outside, (void *)environment, value, err);
}
