#include "tile/access_order.h"

#include "block/block.h"
#include "ir/boxes.h"
#include "ir/query.h"
#include "ops/ops.h"

static bool is_partial_write(const pl_op *op, const pl_tensor *target)
{
    const pl_syms *offset = pl_move_offset(&op->move);
    return pl_op_in_family(op, PL_FAMILY_WRITE) && offset && op->input_count > 0 &&
           offset->count == target->shape->count && offset->count <= PL_MAX_RANK &&
           offset->count == op->inputs[0]->shape->count;
}

/* Measured from another write, so that tiles at i*8 and i*8+4 are seen to be apart. Where the
 * distance is not a constant, the box takes the whole axis. */
static pl_box written_box(const pl_op *op, const pl_syms *origin)
{
    const int64_t far = PL_MAX_ELEMENTS;
    const pl_syms *offset = pl_move_offset(&op->move);
    int64_t start[PL_MAX_RANK], extent[PL_MAX_RANK];
    for (int axis = 0; axis < offset->count; axis++) {
        int64_t distance = 0;
        const bool known =
            pl_sym_is_int(pl_sym_sub(offset->at[axis], origin->at[axis]), &distance) &&
            distance > -far && distance < far;
        start[axis] = known ? far + distance : 0;
        extent[axis] = known ? op->inputs[0]->shape->at[axis] : -1;
    }
    return (pl_box){pl_ints_of(start, offset->count), pl_ints_of(extent, offset->count), NULL};
}

static bool writes_may_overlap(const pl_tensor *tensor)
{
    if (tensor->producers.count < 2)
        return false;
    PL_EACH_USE (use, tensor->producers)
        if (!is_partial_write(use->op, tensor))
            return true;
    pl_box_list boxes = {0}, found = {0};
    const pl_syms *origin = pl_move_offset(&tensor->producers.first->op->move);
    PL_EACH_USE (use, tensor->producers)
        PL_PUSH(&boxes, written_box(use->op, origin));
    pl_box_index *index = pl_box_index_new(boxes.at, boxes.count);
    for (size_t i = 0; i < boxes.count && found.count < 2; i++) {
        found.count = 0;
        pl_box_index_find(index, boxes.at[i], &found);
    }
    const bool overlap = found.count > 1;
    pl_box_index_free(index);
    PL_VEC_FREE(&boxes);
    PL_VEC_FREE(&found);
    return overlap;
}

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
            writes_may_overlap(tensor))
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
