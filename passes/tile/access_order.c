#include "tile/access_order.h"

#include "block/block.h"
#include "ir/query.h"
#include "ops/ops.h"
#include "tile/moves.h"

static bool is_changed_while_read(const pl_tensor *tensor)
{
    pl_map writers = {0};
    PL_EACH_USE (use, tensor->producers)
        pl_map_put(&writers, (uint64_t)use->op->subgraph, use->op);
    bool changed = tensor->is_incast && tensor->producers.count > 0;
    PL_EACH_USE (use, tensor->consumers)
        changed = changed || pl_op_in_place_input(use->op) == use->index ||
                  pl_map_get(&writers, (uint64_t)use->op->subgraph);
    pl_map_release(&writers);
    return changed;
}

/* Maps each contested buffer to a tensor on it. */
static pl_map find_contested(const pl_function *function)
{
    pl_map seen = {0}, contested = {0};
    for (size_t i = 0; i < function->tensors.count; i++) {
        const pl_tensor *tensor = function->tensors.at[i];
        if (!pl_tensor_is_used(tensor) || pl_tensor_is_on_chip(tensor))
            continue;
        const uint64_t buffer = (uint64_t)pl_raw_buffer(tensor->raw);
        if (pl_map_get(&seen, buffer) || is_changed_while_read(tensor) ||
            pl_writes_may_overlap(tensor))
            pl_map_put(&contested, buffer, tensor);
        pl_map_put(&seen, buffer, tensor);
    }
    pl_map_release(&seen);
    return contested;
}

static void chain(pl_access_order *order, pl_map *latest, uint64_t key, pl_op *op)
{
    pl_op *earlier = pl_map_get(latest, key);
    pl_map_put(latest, key, op);
    if (!earlier || earlier == op)
        return;
    PL_PUSH(&order->earlier[op->slot], earlier);
    if (earlier->subgraph == op->subgraph)
        order->awaited_within[earlier->slot] = true;
    else
        order->awaited_outside[earlier->slot] = true;
}

static void chain_tokens(pl_access_order *order, pl_map *latest, const char *tokens, pl_op *op)
{
    for (const char *name; (name = pl_tokens_next(&tokens));)
        chain(order, latest, PL_KEY(name), op);
}

/* The result of an in-place op is its input's memory under another name. */
static uint64_t memory_of(const pl_map *renamed, const pl_tensor *tensor)
{
    const int64_t buffer = pl_raw_buffer(tensor->raw);
    const int64_t original = pl_map_get_index(renamed, (uint64_t)buffer);
    return (uint64_t)(original < 0 ? buffer : original);
}

pl_access_order pl_access_order_find(const pl_function *function, const pl_op_list *order)
{
    const size_t count = function->ops.count;
    pl_access_order found = {PL_NEW(pl_op_list, count + 1), PL_NEW(bool, count + 1),
                             PL_NEW(bool, count + 1), count};
    pl_map contested = find_contested(function), renamed = {0}, by_buffer = {0}, by_token = {0};
    for (size_t i = 0; i < order->count; i++) {
        pl_op *op = order->at[i];
        if (op->opcode == PL_OP_CONSTANT)
            continue;
        const int in_place = pl_op_in_place_input(op);
        if (in_place >= 0 && op->output_count > 0 && !pl_tensor_is_on_chip(op->outputs[0]))
            pl_map_put_index(&renamed, (uint64_t)pl_raw_buffer(op->outputs[0]->raw),
                             (int64_t)memory_of(&renamed, op->inputs[in_place]));
        for (int k = 0; k < pl_op_operand_count(op); k++) {
            const uint64_t memory = memory_of(&renamed, pl_op_operand(op, k));
            if (pl_map_get(&contested, memory))
                chain(&found, &by_buffer, memory, op);
        }
        chain_tokens(&found, &by_token, op->awaited_tokens, op);
        chain_tokens(&found, &by_token, op->produced_tokens, op);
    }
    pl_map_release(&contested);
    pl_map_release(&renamed);
    pl_map_release(&by_buffer);
    pl_map_release(&by_token);
    return found;
}

void pl_access_order_release(pl_access_order *order)
{
    for (size_t i = 0; i < order->count; i++)
        PL_VEC_FREE(&order->earlier[i]);
    free(order->earlier);
    free(order->awaited_within);
    free(order->awaited_outside);
}
