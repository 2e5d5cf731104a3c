#include "ir/query.h"
#include "screen/views/parts.h"

static void add(pl_neighbours *list, pl_map *seen, pl_neighbour neighbour)
{
    const uint64_t key = neighbour.op ? PL_KEY(neighbour.op) : PL_KEY(neighbour.tensor);
    if (!pl_map_get(seen, key))
        PL_PUSH(list, neighbour);
    pl_map_put(seen, key, list);
}

static void add_by_tokens(pl_neighbours *list, pl_map *seen, const pl_match_op *op, bool consumers)
{
    pl_map own = {0};
    const char *token, *names = consumers ? op->op->produced_tokens : op->op->awaited_tokens;
    while ((token = pl_next_listed(&names)))
        pl_map_put(&own, PL_KEY(token), token);
    for (size_t i = 0; own.count && i < op->part->count; i++) {
        const pl_match_op *other = &op->part->ops[i];
        names = consumers ? other->op->awaited_tokens : other->op->produced_tokens;
        while ((token = pl_next_listed(&names)))
            if (pl_map_get(&own, PL_KEY(token)))
                add(list, seen, (pl_neighbour){other, .bond = "control"});
    }
    pl_map_release(&own);
}

pl_neighbours pl_neighbours_of(const pl_match_op *entry, bool consumers)
{
    const pl_op *op = entry->op;
    pl_neighbours list = {0};
    pl_map seen = {0};
    for (int i = 0; i < (consumers ? op->output_count : op->input_count); i++) {
        const pl_tensor *tensor = consumers ? op->outputs[i] : op->inputs[i];
        const pl_uses uses = consumers ? tensor->consumers : tensor->producers;
        PL_EACH_USE (use, uses)
            add(&list, &seen, (pl_neighbour){pl_match_beside(entry, use->op), tensor});
        if (!uses.count || (consumers && tensor->is_outcast))
            add(&list, &seen, (pl_neighbour){NULL, tensor});
    }
    add_by_tokens(&list, &seen, entry, consumers);
    /* A flag or a barrier has nothing but its place in the order. */
    const pl_op *adjacent = consumers ? op->next : op->previous;
    if (pl_op_is_bare(op) && !op->awaited_tokens && !op->produced_tokens && adjacent)
        add(&list, &seen, (pl_neighbour){pl_match_beside(entry, adjacent), .bond = "order"});
    pl_map_release(&seen);
    return list;
}
