#include "search/case.h"

#include "exec/exec.h"
#include "graph/snapshot.h"
#include "tensor/data.h"

static void adopt_argument(pl_case *self, const pl_environment *data, const char *name,
                           pl_tensor *port, bool is_output)
{
    const pl_array *array = pl_environment_array(data, name);
    pl_array copy;
    port->raw->symbol = name;
    /* An output needs an array only to settle its shape. */
    if (array && array->values && (!is_output || pl_ints_product(port->raw->shape) < 0) &&
        pl_array_copy(&copy, array, NULL) == PL_OK)
        pl_environment_put(&self->data, name, &copy);
}

pl_case *pl_case_new(const pl_graph *graph, const pl_environment *data)
{
    pl_case *self = PL_NEW(pl_case, 1);
    self->graph = pl_graph_clone(graph);
    self->has_data = data != NULL;
    const pl_function *function = self->graph->main;
    for (size_t k = 0; data && k < function->outcasts.count; k++)
        adopt_argument(self, data, pl_outcast_name(data, function, k),
                       function->outcasts.at[k].tensor, true);
    for (size_t k = 0; data && k < function->incasts.count; k++)
        adopt_argument(self, data, pl_incast_name(data, function, k),
                       function->incasts.at[k].tensor, false);
    for (size_t k = 0; data && k < data->symbols.count; k++)
        PL_PUSH(&self->data.symbols, data->symbols.at[k]);
    return self;
}

void pl_case_free(pl_case *self)
{
    if (!self)
        return;
    for (size_t slot = 0; self->values && slot < self->graph->main->tensors.count; slot++)
        pl_array_release(&self->values[slot]);
    free(self->values);
    pl_environment_release(&self->data);
    pl_graph_free(self->graph);
    free(self);
}

/* Runs a copy in which every result is an output. A file has no way to say "unwritten". */
static void record(pl_case *self)
{
    const pl_function *function = self->graph->main;
    self->values = PL_NEW(pl_array, function->tensors.count);
    pl_graph *copy = pl_graph_clone(self->graph);
    pl_function *exposed = copy->main;
    for (size_t slot = 0; slot < exposed->tensors.count; slot++) {
        pl_tensor *tensor = exposed->tensors.at[slot];
        if (!tensor->producers.count || tensor->is_outcast || tensor->is_incast)
            continue;
        if (!tensor->raw->first_tensor->next_on_raw)
            tensor->raw->symbol = pl_intern_format("recorded %zu", slot);
        pl_function_add_outcast(exposed, tensor, NULL);
    }
    pl_run run;
    self->ran = pl_execute(copy, &self->data, &(pl_run_options){PL_DEVICE}, &run, NULL) == PL_OK;
    for (size_t k = 0; k < run.outcasts.count; k++) {
        pl_array *array = &run.outcasts.at[k].array;
        const int64_t magic = exposed->outcasts.at[k].tensor->magic;
        pl_array *kept = &self->values[pl_function_tensor(function, magic)->slot];
        for (size_t i = 0; i < array->count; i++)
            array->values[i] = pl_is_unwritten(array->values[i]) ? 0 : array->values[i];
        pl_array_release(kept);
        *kept = *array;
        *array = (pl_array){0};
    }
    pl_run_release(&run);
    pl_graph_free(copy);
}

bool pl_case_runs(pl_case *self)
{
    if (self->has_data && !self->values)
        record(self);
    return self->ran;
}

const pl_array *pl_case_value(pl_case *self, const pl_tensor *tensor)
{
    if (!self->has_data)
        return NULL;
    if (tensor->is_incast)
        return pl_environment_array(&self->data, tensor->raw->symbol);
    return pl_case_runs(self) && self->values[tensor->slot].shape ? &self->values[tensor->slot]
                                                                  : NULL;
}

pl_case_size pl_case_measure(const pl_case *self)
{
    const pl_function *function = self->graph->main;
    pl_case_size size = {.outputs = (int64_t)function->outcasts.count};
    PL_EACH_OP (op, function)
        size.ops += op->opcode != PL_OP_CONSTANT;
    for (size_t slot = 0; slot < function->tensors.count; slot++)
        if (pl_tensor_is_given(function->tensors.at[slot]))
            size.elements += PL_MAX(0, pl_ints_product(function->tensors.at[slot]->shape));
    return size;
}

pl_status pl_case_write_graph(const pl_case *self, const char *path, const char *comment,
                              pl_error *err)
{
    char *folder = pl_path_folder(path);
    pl_constant_store *store = pl_constant_store_new(folder);
    pl_status status = pl_constant_store_add(store, self->graph->main, err);
    pl_text text = {0};
    pl_text_add(&text, comment);
    pl_graph_print(&text, self->graph, PL_NOTATION_SHORT);
    if (status == PL_OK)
        status = pl_file_write(path, text.chars, text.length, err);
    pl_text_release(&text);
    pl_constant_store_free(store);
    free(folder);
    return status;
}

pl_status pl_case_write_data(pl_case *self, const char *folder, bool with_outputs, pl_error *err)
{
    if (pl_is_folder(folder))
        PL_TRY(pl_path_remove(folder, err));
    if (!self->has_data)
        return PL_OK;
    PL_TRY(pl_folder_make(folder, err));
    const pl_function *function = self->graph->main;
    pl_map roles = {0};
    pl_status status = PL_OK;
    for (size_t k = 0; status == PL_OK && k < function->outcasts.count; k++) {
        const pl_tensor *output = function->outcasts.at[k].tensor;
        const pl_array *value =
            with_outputs && !output->is_incast ? pl_case_value(self, output) : NULL;
        pl_map_put_index(&roles, PL_KEY(output->raw->symbol), PL_DATA_INITIAL);
        if (value && !pl_environment_array(&self->data, output->raw->symbol))
            status = pl_data_write(folder, PL_DATA_EXPECTED, output->raw->symbol, value, err);
    }
    for (size_t k = 0; status == PL_OK && k < self->data.arguments.count; k++) {
        const pl_argument *argument = &self->data.arguments.at[k];
        const bool is_output = pl_map_get_index(&roles, PL_KEY(argument->name)) >= 0;
        status = pl_data_write(folder, is_output ? PL_DATA_INITIAL : PL_DATA_INPUT, argument->name,
                               &argument->array, err);
    }
    pl_map_release(&roles);
    return status;
}
