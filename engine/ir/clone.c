/* Copies between functions. Interned fields are shared, so only the links are rebuilt. */
#include "ir/function.h"

static pl_raw *import_raw(pl_function *function, const pl_raw *model)
{
    pl_raw *raw = pl_function_raw(function, model->magic);
    if (raw)
        return raw;
    raw = pl_raw_add(function, model->magic, model->dtype, model->shape);
    raw->layout = model->layout;
    raw->symbol = model->symbol;
    raw->extra = model->extra;
    pl_raw_set_actual(function, raw, model->actual_magic);
    return raw;
}

pl_tensor *pl_tensor_import(pl_function *function, const pl_tensor *model)
{
    pl_tensor *tensor = pl_function_tensor(function, model->magic);
    if (tensor)
        return tensor;
    tensor = pl_tensor_add_on(function, model->magic, import_raw(function, model->raw));
    pl_tensor copy = *model;
    copy.slot = tensor->slot;
    copy.raw = tensor->raw;
    copy.is_incast = copy.is_outcast = false;
    copy.producers = copy.consumers = (pl_uses){0};
    copy.previous_on_raw = tensor->previous_on_raw;
    copy.next_on_raw = tensor->next_on_raw;
    *tensor = copy;
    return tensor;
}

pl_op *pl_op_import(pl_function *function, const pl_op *model)
{
    pl_op *op = pl_op_add_named(function, model->magic, model->name);
    pl_op copy = *model;
    copy.slot = op->slot;
    copy.previous = op->previous;
    copy.next = op->next;
    copy.input_count = copy.output_count = 0;
    copy.constant = pl_constant_share(model->constant);
    *op = copy;

    int count = model->input_count + model->output_count;
    pl_tensor **operands = PL_NEW(pl_tensor *, count);
    for (int i = 0; i < count; i++)
        operands[i] = pl_tensor_import(function, model->inputs[i]);
    pl_op_set_operands(function, op, operands, model->input_count, operands + model->input_count,
                       model->output_count);
    free(operands);
    return op;
}

pl_function *pl_function_clone(const pl_function *function)
{
    pl_function *copy = pl_function_new(function->name);
    copy->raw_name = function->raw_name;
    copy->magic = function->magic;
    copy->hash = function->hash;
    copy->type = function->type;
    copy->level = function->level;
    copy->program_id = function->program_id;
    copy->subgraph_count = function->subgraph_count;
    copy->source = function->source;
    copy->extra = function->extra;
    copy->next_op_magic = function->next_op_magic;
    copy->next_tensor_magic = function->next_tensor_magic;
    copy->next_raw_magic = function->next_raw_magic;
    const pl_loop *loop = &function->loop;
    copy->loop = (pl_loop){loop->symbol, loop->begin, loop->end, loop->step};
    for (size_t i = 0; i < loop->paths.count; i++)
        PL_PUSH(&copy->loop.paths, loop->paths.at[i]);

    for (size_t i = 0; i < function->tensors.count; i++)
        if (pl_tensor_is_used(function->tensors.at[i]))
            pl_tensor_import(copy, function->tensors.at[i]);
    for (size_t i = 0; i < function->incasts.count; i++) {
        pl_port port = function->incasts.at[i];
        pl_function_add_incast(copy, pl_tensor_import(copy, port.tensor), port.slots);
    }
    for (size_t i = 0; i < function->outcasts.count; i++) {
        pl_port port = function->outcasts.at[i];
        pl_function_add_outcast(copy, pl_tensor_import(copy, port.tensor), port.slots);
    }
    PL_EACH_OP (op, function)
        pl_op_import(copy, op);
    return copy;
}
