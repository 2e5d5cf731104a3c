#include "dfx/edit.h"

#include "dfx/gate.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"

/* PyPTO tags the ops that move a value to where a RUNTIME_GetTensorData expression reads it. */
#define KEY_FEEDS_EXPRESSION "op_emuop_GetTensorData_index"

pl_status pl_visit_ops(pl_pass_context *cx, pl_function *function, pl_op_visitor *visit,
                       void *context)
{
    pl_op_list order = {0};
    pl_status status = pl_function_order(function, &order, NULL, cx->err);
    for (size_t i = 0; status == PL_OK && i < order.count; i++) {
        pl_op *op = order.at[i];
        if (!op->removed)
            status = visit(cx, function, op, context);
        if (status != PL_OK)
            pl_error_prepend(cx->err, "!%lld %s", (long long)op->magic, op->name);
    }
    PL_VEC_FREE(&order);
    return status;
}

static bool has_tokens(const char *names)
{
    return names && *names;
}

/* A matmul's accumulator is an ordinary value until buffers are shared, which is after any pass
 * that edits by value. */
static int overwritten_input(const pl_op *op)
{
    int index = op->opcode == PL_OP_A_MULACC_B ? -1 : pl_op_in_place_input(op);
    return index < op->input_count ? index : -1;
}

static bool has_known_effect(const pl_op *op)
{
    return !pl_op_in_family(op, PL_FAMILY_OPAQUE) && !pl_op_in_family(op, PL_FAMILY_CALL);
}

bool pl_op_is_pure(const pl_op *op)
{
    return has_known_effect(op) && !pl_op_in_family(op, PL_FAMILY_MARKER) &&
           overwritten_input(op) < 0 && !has_tokens(op->awaited_tokens) &&
           !has_tokens(op->produced_tokens) && !pl_attrs_find(op->attrs, KEY_FEEDS_EXPRESSION);
}

static void mark(pl_map *unstable, const pl_raw *raw)
{
    if (raw)
        pl_map_put(unstable, PL_KEY(raw), raw);
}

static void index_function(pl_map *unstable, const pl_function *function)
{
    for (size_t i = 0; i < function->raws.count; i++) {
        const pl_raw *raw = function->raws.at[i];
        if (pl_raw_buffer(raw) != raw->magic) {
            mark(unstable, raw);
            mark(unstable, pl_function_raw(function, raw->actual_magic));
        }
    }
    PL_EACH_OP (op, function) {
        /* An op that we do not know may write to any of its operands. */
        int overwritten = overwritten_input(op);
        if (overwritten < 0 && has_known_effect(op))
            continue;
        for (int i = 0; i < op->input_count; i++)
            if (overwritten < 0 || i == overwritten)
                mark(unstable, op->inputs[i]->raw);
        for (int i = 0; i < op->output_count; i++)
            mark(unstable, op->outputs[i]->raw);
    }
}

static const pl_map *unstable_raws(pl_pass_context *cx)
{
    pl_gate *gate = cx->gate;
    for (size_t i = 0; !gate->indexed && i < pl_graph_part_count(cx->graph); i++)
        index_function(&gate->unstable, pl_graph_part(cx->graph, i));
    gate->indexed = true;
    return &gate->unstable;
}

static bool starts_its_raw(const pl_tensor *tensor)
{
    const pl_ints *offset =
        tensor->dyn_offset ? pl_syms_to_ints(tensor->dyn_offset) : tensor->offset;
    return offset ? pl_ints_all(offset, 0) : !tensor->dyn_offset;
}

bool pl_tensor_is_stable(pl_pass_context *cx, const pl_tensor *tensor)
{
    if (tensor->undeclared || !tensor->shape || !starts_its_raw(tensor))
        return false;
    if (tensor->is_incast && (tensor->producers.count || tensor->is_outcast))
        return false;
    for (const pl_tensor *other = tensor->raw->first_tensor; other; other = other->next_on_raw)
        if (other != tensor && pl_tensor_is_used(other))
            return false;
    return !pl_map_get(unstable_raws(cx), PL_KEY(tensor->raw));
}

pl_op *pl_tensor_definition(pl_pass_context *cx, const pl_tensor *tensor)
{
    pl_op *op = pl_tensor_producer(tensor);
    if (!op || !pl_op_is_pure(op) || pl_op_in_family(op, PL_FAMILY_WRITE) ||
        !pl_tensor_is_stable(cx, tensor))
        return NULL;
    for (int i = 0; i < op->input_count; i++)
        if (!pl_tensor_is_stable(cx, op->inputs[i]))
            return NULL;
    return op;
}

pl_constant *pl_tensor_constant(pl_pass_context *cx, const pl_tensor *tensor)
{
    const pl_op *op = pl_tensor_producer(tensor);
    bool is_constant = op && op->opcode == PL_OP_CONSTANT && pl_tensor_definition(cx, tensor);
    return is_constant ? op->constant : NULL;
}

bool pl_tensor_is_private(const pl_tensor *tensor)
{
    return tensor->consumers.count == 1 && !tensor->is_outcast;
}

bool pl_tensor_is_full(const pl_tensor *tensor)
{
    return tensor->shape && pl_ints_product(tensor->shape) >= 0 &&
           (!tensor->valid_shape || pl_syms_to_ints(tensor->valid_shape) == tensor->shape);
}

static bool are_alike(const pl_tensor *a, const pl_tensor *b)
{
    return a->raw->dtype == b->raw->dtype && a->raw->layout == b->raw->layout &&
           a->shape == b->shape && a->memory == b->memory &&
           pl_tensor_valid_shape(a) == pl_tensor_valid_shape(b);
}

/* The op that could write the outcast in place of `value`. A CONSTANT is data, and writes nothing.
 */
static pl_op *writer_for_outcast(pl_pass_context *cx, const pl_tensor *outcast,
                                 const pl_tensor *value)
{
    if (value->is_outcast || !are_alike(outcast, value))
        return NULL;
    pl_op *writer = pl_tensor_definition(cx, value);
    return writer && writer->opcode != PL_OP_CONSTANT && writer->outputs[0] == value ? writer
                                                                                     : NULL;
}

bool pl_can_forward(pl_pass_context *cx, const pl_op *op, const pl_tensor *value)
{
    if (op->output_count < 1 || !pl_op_is_pure(op))
        return false;
    const pl_tensor *result = op->outputs[0];
    if (result->producers.count != 1 || !are_alike(result, value) ||
        !pl_tensor_is_stable(cx, result) || !pl_tensor_is_stable(cx, value))
        return false;
    bool copies_value = pl_op_in_family(op, PL_FAMILY_COPY) && op->inputs[0] == value;
    return !result->is_outcast || !copies_value || writer_for_outcast(cx, result, value);
}

static void push_producers(pl_op_list *pending, const pl_tensor *tensor)
{
    if (tensor->consumers.count || tensor->is_outcast)
        return;
    PL_EACH_USE (use, tensor->producers)
        PL_PUSH(pending, use->op);
}

static void remove_and_push_producers(pl_function *function, pl_op *op, pl_op_list *pending)
{
    pl_tensor_list inputs = {0};
    for (int i = 0; i < op->input_count; i++)
        PL_PUSH(&inputs, op->inputs[i]);
    pl_op_remove(function, op);
    for (size_t i = 0; i < inputs.count; i++)
        push_producers(pending, inputs.at[i]);
    PL_VEC_FREE(&inputs);
}

static void remove_those_dead(pl_function *function, pl_op_list *pending)
{
    while (pending->count) {
        pl_op *op = PL_POP(pending);
        if (!op->removed && pl_op_is_dead(op))
            remove_and_push_producers(function, op, pending);
    }
    PL_VEC_FREE(pending);
}

void pl_replace_result(pl_pass_context *cx, pl_function *function, pl_op *op, pl_tensor *value)
{
    pl_tensor *result = op->outputs[0];
    pl_op *writer = result->is_outcast ? writer_for_outcast(cx, result, value) : NULL;
    if (writer) {
        pl_op_set_output(writer, 0, result);
        pl_tensor_redirect_consumers(value, result);
        pl_rewrite_touch(cx, writer);
    } else {
        pl_tensor_redirect_consumers(result, value);
        if (result->is_outcast)
            pl_op_add(function, PL_OP_REGISTER_COPY, &value, 1, &result, 1);
    }
    pl_remove_with_producers(function, op);
}

pl_status pl_replace_op(pl_pass_context *cx, pl_function *function, pl_op *op, pl_op_spec spec)
{
    pl_tensor *result = spec.into = op->outputs[0];
    PL_TRY(pl_build(function, spec, &result, cx->err));
    pl_remove_with_producers(function, op);
    return PL_OK;
}

void pl_replace_input(pl_pass_context *cx, pl_function *function, pl_op *op, int index,
                      pl_tensor *value)
{
    pl_tensor *old = op->inputs[index];
    pl_op_set_input(op, index, value);
    pl_rewrite_touch(cx, op);
    pl_remove_dead_producers(function, old);
}

/* Another tensor on the buffer may show what is written to this one. */
static bool can_be_seen(const pl_tensor *tensor)
{
    if (pl_raw_buffer(tensor->raw) != tensor->raw->magic || tensor->raw->next_alias)
        return true;
    for (const pl_tensor *other = tensor->raw->first_tensor; other; other = other->next_on_raw)
        if (other->consumers.count || other->is_outcast || other->is_incast)
            return true;
    return false;
}

bool pl_op_is_dead(const pl_op *op)
{
    for (int i = 0; i < op->output_count; i++)
        if (can_be_seen(op->outputs[i]))
            return false;
    return pl_op_is_pure(op);
}

void pl_remove_with_producers(pl_function *function, pl_op *op)
{
    pl_op_list pending = {0};
    remove_and_push_producers(function, op, &pending);
    remove_those_dead(function, &pending);
}

void pl_remove_dead_producers(pl_function *function, pl_tensor *tensor)
{
    pl_op_list pending = {0};
    push_producers(&pending, tensor);
    remove_those_dead(function, &pending);
}
