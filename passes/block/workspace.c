#include "block/workspace.h"

#include "ir/layout.h"
#include "ops/ops.h"

typedef struct survey {
    pl_workspace found;
    const pl_graph *graph;
    pl_map outside; /* buffers that are not in the workspace */
    /* The result of an in-place op is its input's memory, which therefore lives as long as it does.
     * Maps such a buffer to the tensor that it started from. */
    pl_map host;
    pl_map in_place_op; /* by leaf */
} survey;

static uint64_t buffer_key(const pl_tensor *tensor)
{
    return (uint64_t)pl_raw_buffer(tensor->raw);
}

static int64_t stored_bytes(const pl_raw *raw)
{
    const int64_t bytes = pl_stored_bytes(raw->dtype, raw->layout, raw->shape);
    return bytes < 0 ? -1 : pl_round_up(PL_MAX(bytes, 1), PL_WORKSPACE_ALIGN);
}

int64_t pl_workspace_find(const pl_workspace *workspace, const pl_tensor *tensor)
{
    return pl_map_get_index(&workspace->index_by_magic, buffer_key(tensor));
}

static void add_once(pl_call_numbers *calls, int call)
{
    if (!calls->count || calls->at[calls->count - 1] != call)
        PL_PUSH(calls, call);
}

static void touch(survey *self, const pl_tensor *tensor, int call, bool writes)
{
    pl_workspace *found = &self->found;
    if (pl_map_get(&self->outside, buffer_key(tensor)) || pl_tensor_is_on_chip(tensor))
        return;
    if (pl_workspace_find(found, tensor) < 0) {
        pl_map_put_index(&found->index_by_magic, buffer_key(tensor), (int64_t)found->buffers.count);
        PL_PUSH(&found->buffers,
                (pl_workspace_buffer){.magic = pl_raw_buffer(tensor->raw), .first = call});
    }
    pl_workspace_buffer *buffer = &found->buffers.at[pl_workspace_find(found, tensor)];
    const int64_t bytes = stored_bytes(tensor->raw);
    buffer->bytes = bytes < 0 || buffer->bytes < 0 ? -1 : PL_MAX(buffer->bytes, bytes);
    buffer->last = call;
    if (writes)
        add_once(&buffer->writers, call);
    /* A reader waits for every writer of its tensor, and so stands for them. */
    if (!writes || !tensor->consumers.count)
        add_once(&buffer->closers, call);
}

static void find_in_place_ops(survey *self)
{
    for (size_t i = 0; i < self->graph->leaves.count; i++) {
        const pl_function *leaf = self->graph->leaves.at[i];
        PL_EACH_OP (op, leaf)
            if (pl_op_in_place_input(op) >= 0 && op->output_count && op->outputs[0]->is_outcast)
                pl_map_put(&self->in_place_op, leaf->hash, op);
    }
}

/* The call's operand that a leaf's port stands for, or NULL. */
static const pl_tensor *bound_to(const pl_ports *ports, pl_tensor *const *operands, int count,
                                 const pl_tensor *port)
{
    for (size_t i = 0; i < ports->count && i < (size_t)count; i++)
        if (ports->at[i].tensor == port)
            return operands[i];
    return NULL;
}

static void note_host(survey *self, const pl_op *call)
{
    const pl_op *op = pl_map_get(&self->in_place_op, call->call.callee);
    if (!op)
        return;
    const pl_function *leaf = pl_graph_leaf(self->graph, call->call.callee);
    const pl_tensor *input = bound_to(&leaf->incasts, call->inputs, call->input_count,
                                      op->inputs[pl_op_in_place_input(op)]);
    const pl_tensor *result =
        bound_to(&leaf->outcasts, call->outputs, call->output_count, op->outputs[0]);
    if (!input || !result)
        return;
    const pl_tensor *host = pl_map_get(&self->host, buffer_key(input));
    pl_map_put(&self->host, buffer_key(result), host ? host : input);
}

pl_workspace pl_workspace_survey(const pl_graph *graph)
{
    survey self = {.graph = graph};
    const pl_function *root = graph->root;
    for (size_t i = 0; i < root->tensors.count; i++) {
        const pl_tensor *tensor = root->tensors.at[i];
        const pl_op *producer = pl_tensor_producer(tensor);
        if (tensor->is_incast || tensor->is_outcast ||
            (producer && producer->opcode == PL_OP_CONSTANT))
            pl_map_put(&self.outside, buffer_key(tensor), tensor);
    }
    find_in_place_ops(&self);
    PL_EACH_OP (op, root) {
        if (op->opcode == PL_OP_CONSTANT)
            continue;
        const int call = (int)self.found.calls.count;
        PL_PUSH(&self.found.calls, op);
        note_host(&self, op);
        for (int i = 0; i < pl_op_operand_count(op); i++) {
            const pl_tensor *tensor = pl_op_operand(op, i);
            const pl_tensor *host = pl_map_get(&self.host, buffer_key(tensor));
            touch(&self, tensor, call, i >= op->input_count);
            if (host)
                touch(&self, host, call, false);
        }
    }
    pl_map_release(&self.outside);
    pl_map_release(&self.host);
    pl_map_release(&self.in_place_op);
    return self.found;
}

void pl_workspace_release(pl_workspace *workspace)
{
    for (size_t i = 0; i < workspace->buffers.count; i++) {
        PL_VEC_FREE(&workspace->buffers.at[i].writers);
        PL_VEC_FREE(&workspace->buffers.at[i].closers);
    }
    PL_VEC_FREE(&workspace->buffers);
    PL_VEC_FREE(&workspace->calls);
    pl_map_release(&workspace->index_by_magic);
}
