/* Takes ops and outputs out of a case. What is left sees the values that it saw before. */
#include "search/case.h"

#include "dfx/edit.h"
#include "exec/unknowns.h"
#include "ir/query.h"

typedef struct cutter {
    pl_case *old, *new;
    const pl_fate *fates;
    const pl_tensor *dropped_output;
    bool *is_constant; /* by tensor slot: it depends on no input */
    bool lacks_values;
} cutter;

static bool has_kept_op(const cutter *self, pl_uses uses)
{
    PL_EACH_USE (use, uses)
        if (self->fates[use->op->slot] == PL_FATE_KEEP)
            return true;
    return false;
}

static void find_constants(cutter *self)
{
    pl_op_list order = {0};
    (void)pl_function_order(self->old->graph->main, &order, NULL, NULL);
    for (size_t k = 0; k < order.count; k++) {
        const pl_op *op = order.at[k];
        bool constant = self->fates[op->slot] != PL_FATE_INPUT;
        for (int i = 0; i < op->input_count; i++)
            constant = constant && self->is_constant[op->inputs[i]->slot];
        for (int i = 0; i < op->output_count; i++)
            self->is_constant[op->outputs[i]->slot] = constant &&
                                                      pl_tensor_producer(op->outputs[i]) &&
                                                      pl_tensor_fills_raw(op->outputs[i]);
    }
    PL_VEC_FREE(&order);
}

static void name_port(const cutter *self, const pl_tensor *old, pl_tensor *port)
{
    if (old->is_incast || old->is_outcast)
        return;
    const char *name = pl_intern_format("t%lld", (long long)port->raw->magic);
    while (pl_environment_array(&self->old->data, name))
        name = pl_intern_format("%s_", name);
    port->raw->symbol = name;
}

static void give_value(cutter *self, const char *name, const pl_array *value)
{
    pl_array copy;
    if (value && pl_array_copy(&copy, value, NULL) == PL_OK)
        pl_environment_put(&self->new->data, name, &copy);
    else
        self->lacks_values = self->old->has_data;
}

static bool add_constant(const cutter *self, const pl_tensor *old)
{
    pl_function *function = self->new->graph->main;
    const pl_op *producer = pl_tensor_producer(old);
    if (producer->opcode == PL_OP_CONSTANT)
        return pl_op_import(function, producer) != NULL;
    const pl_array *value = pl_case_value(self->old, old);
    pl_array copy = {0};
    pl_constant *constant = NULL;
    if (value && pl_array_copy(&copy, value, NULL) == PL_OK &&
        pl_constant_new(&copy, NULL, &constant, NULL) == PL_OK) {
        pl_tensor *result = pl_tensor_import(function, old);
        pl_op *op = pl_op_add(function, PL_OP_CONSTANT, NULL, 0, &result, 1);
        op->source = producer->source;
        pl_op_set_constant(op, constant);
    }
    pl_array_release(&copy);
    pl_constant_free(constant);
    return constant != NULL;
}

/* For an operand whose producers are all gone. */
static void feed(cutter *self, const pl_tensor *old)
{
    pl_function *function = self->new->graph->main;
    if (self->is_constant[old->slot] && add_constant(self, old))
        return;
    pl_tensor *input = pl_tensor_import(function, old);
    name_port(self, old, input);
    pl_function_add_incast(function, input, NULL);
    give_value(self, input->raw->symbol, pl_case_value(self->old, old));
}

static void keep_op(cutter *self, const pl_op *op)
{
    pl_function *function = self->new->graph->main;
    for (int i = 0; i < op->input_count; i++) {
        const pl_tensor *input = op->inputs[i];
        if (input->producers.count && !input->is_incast && !has_kept_op(self, input->producers) &&
            !pl_function_tensor(function, input->magic))
            feed(self, input);
    }
    pl_op_import(function, op);
}

/* A port is in use if any tensor on its buffer is, or if an expression names it. */
static void keep_ports(cutter *self)
{
    const pl_function *old = self->old->graph->main;
    pl_function *function = self->new->graph->main;
    pl_unknowns named = {0};
    pl_unknowns_add_lone_graph(&named, self->new->graph);
    for (size_t k = 0; k < old->incasts.count; k++) {
        const pl_port port = old->incasts.at[k];
        if (!pl_function_raw(function, port.tensor->raw->magic) &&
            !pl_unknowns_parameter(&named, pl_incast_name(NULL, old, k)))
            continue;
        pl_function_add_incast(function, pl_tensor_import(function, port.tensor), port.slots);
        give_value(self, port.tensor->raw->symbol, pl_case_value(self->old, port.tensor));
    }
    pl_unknowns_release(&named);
    for (size_t k = 0; k < old->outcasts.count; k++) {
        const pl_port port = old->outcasts.at[k];
        const bool is_written = port.tensor->producers.count
                                    ? has_kept_op(self, port.tensor->producers)
                                    : pl_function_raw(function, port.tensor->raw->magic) != NULL;
        if (port.tensor == self->dropped_output || !is_written)
            continue;
        pl_function_add_outcast(function, pl_tensor_import(function, port.tensor), port.slots);
        const pl_array *start = pl_environment_array(&self->old->data, port.tensor->raw->symbol);
        if (start)
            give_value(self, port.tensor->raw->symbol, start);
    }
}

static void expose_loose_ends(const cutter *self)
{
    const pl_function *old = self->old->graph->main;
    pl_function *function = self->new->graph->main;
    for (size_t slot = 0; slot < old->tensors.count; slot++) {
        const pl_tensor *tensor = old->tensors.at[slot];
        if (tensor->is_outcast || !tensor->consumers.count ||
            has_kept_op(self, tensor->consumers) || !has_kept_op(self, tensor->producers))
            continue;
        pl_tensor *output = pl_tensor_import(function, tensor);
        name_port(self, tensor, output);
        pl_function_add_outcast(function, output, NULL);
    }
}

/* Subgraphs are numbered without gaps. */
static void renumber_subgraphs(pl_function *function)
{
    pl_map numbers = {0};
    int count = 0;
    PL_EACH_OP (op, function) {
        if (op->subgraph < 0)
            continue;
        if (pl_map_get_index(&numbers, (uint64_t)op->subgraph) < 0)
            pl_map_put_index(&numbers, (uint64_t)op->subgraph, count++);
        op->subgraph = (int)pl_map_get_index(&numbers, (uint64_t)op->subgraph);
    }
    function->subgraph_count = count ? count : function->subgraph_count;
    pl_map_release(&numbers);
}

static pl_case *empty_like(const pl_case *model)
{
    pl_function bare = *model->graph->main;
    bare.first_op = NULL;
    bare.tensors.count = bare.incasts.count = bare.outcasts.count = 0;
    pl_graph shell = *model->graph;
    shell.main = &bare;
    return pl_case_new(&shell, model->has_data ? &model->data : NULL);
}

static pl_case *cut(pl_case *old, const pl_fate *fates, const pl_tensor *dropped_output)
{
    const pl_function *function = old->graph->main;
    cutter self = {old, empty_like(old), fates, dropped_output,
                   PL_NEW(bool, function->tensors.count)};
    find_constants(&self);
    PL_EACH_OP (op, function)
        if (fates[op->slot] == PL_FATE_KEEP)
            keep_op(&self, op);
    keep_ports(&self);
    expose_loose_ends(&self);
    renumber_subgraphs(self.new->graph->main);
    free(self.is_constant);
    if (!self.lacks_values && self.new->graph->main->outcasts.count)
        return self.new;
    pl_case_free(self.new);
    return NULL;
}

pl_case *pl_case_cut(pl_case *self, const pl_fate *fates)
{
    return cut(self, fates, NULL);
}

static pl_case *keep_all_ops(pl_case *self, const pl_tensor *dropped_output)
{
    pl_fate *fates = PL_NEW(pl_fate, self->graph->main->ops.count);
    pl_case *tidy = cut(self, fates, dropped_output);
    free(fates);
    return tidy;
}

pl_case *pl_case_without_output(pl_case *self, size_t position)
{
    const pl_tensor *output = self->graph->main->outcasts.at[position].tensor;
    return output->consumers.count || output->is_incast ? keep_all_ops(self, output) : NULL;
}

pl_case *pl_case_bypass(pl_case *self, const pl_op *op, int input)
{
    if (op->output_count != 1 || input >= op->input_count || op->outputs[0]->is_outcast ||
        !pl_tensor_producer(op->outputs[0]) || op->outputs[0]->shape != op->inputs[input]->shape ||
        op->outputs[0]->raw->dtype != op->inputs[input]->raw->dtype)
        return NULL;
    pl_case *edited = pl_case_new(self->graph, self->has_data ? &self->data : NULL);
    pl_op *own = pl_function_op(edited->graph->main, op->magic);
    pl_tensor_redirect_consumers(own->outputs[0], own->inputs[input]);
    pl_remove_with_producers(edited->graph->main, own);
    pl_case *tidy = keep_all_ops(edited, NULL);
    pl_case_free(edited);
    return tidy;
}
