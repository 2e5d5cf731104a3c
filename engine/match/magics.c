/* Pairing within one run, where an op keeps its magic for as long as it lives. */
#include "match/stages.h"

static void pair_parts(pl_match_part *before, pl_match_part *after)
{
    before->twin = after;
    after->twin = before;
}

static void pair_equal_magics(pl_match_part *before, pl_match_part *after)
{
    for (size_t i = 0; i < after->count; i++) {
        const pl_op *op = before->function == after->function
                              ? after->ops[i].op
                              : pl_function_op(before->function, after->ops[i].op->magic);
        pl_match_op *twin = op ? before->by_slot[op->slot] : NULL;
        if (twin && !twin->twin)
            pl_match_pair(twin, &after->ops[i]);
    }
}

typedef uint64_t key_function(const pl_op *op, pl_map *cache);

/* Magics restart in each function, so an op that moved to another must show more than its own. */
static uint64_t moved_op_key(const pl_op *op, pl_map *cache)
{
    (void)cache;
    uint64_t key = pl_hash_mix((uint64_t)op->magic, pl_interned_hash(op->name));
    return pl_hash_mix(pl_hash_mix(key, (uint64_t)op->source.line), (uint64_t)op->input_count);
}

static uint64_t renumbered_op_key(const pl_op *op, pl_map *cache)
{
    uint64_t key = pl_op_label(op, cache);
    for (int i = 0; i < op->input_count; i++)
        key = pl_hash_mix(key, (uint64_t)op->inputs[i]->magic);
    for (int i = 0; i < op->output_count; i++)
        key = pl_hash_mix(key, (uint64_t)op->outputs[i]->magic);
    return key;
}

static bool any_unpaired(const pl_match_op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!ops[i].twin)
            return true;
    return false;
}

static void pair_rest(pl_match_op *before, size_t before_count, pl_match_op *after,
                      size_t after_count, key_function *key)
{
    if (!any_unpaired(before, before_count) || !any_unpaired(after, after_count))
        return;
    pl_map by_key = {0}, cache = {0};
    for (size_t i = before_count; i-- > 0;)
        if (!before[i].twin)
            pl_map_put(&by_key, key(before[i].op, &cache), &before[i]);
    for (size_t i = 0; i < after_count; i++) {
        pl_match_op *twin = after[i].twin ? NULL : pl_map_get(&by_key, key(after[i].op, &cache));
        if (twin && !twin->twin)
            pl_match_pair(twin, &after[i]);
    }
    pl_map_release(&by_key);
    pl_map_release(&cache);
}

void pl_match_by_magic(pl_match *match)
{
    pl_match_part *before = match->parts[PL_BEFORE], *after = match->parts[PL_AFTER];
    if (!match->graph[PL_BEFORE]->root == !match->graph[PL_AFTER]->root) {
        pair_parts(before, after);
        pair_equal_magics(before, after);
    }
    for (size_t i = 1; i < match->part_count[PL_AFTER]; i++) {
        const pl_function *leaf = pl_graph_leaf(match->graph[PL_BEFORE], after[i].function->hash);
        pl_match_part *twin = pl_map_get(&match->part_by_function[PL_BEFORE], PL_KEY(leaf));
        if (twin && !twin->twin)
            pair_parts(twin, &after[i]);
    }
    pl_match_pair_callees(match);

    bool regrouped = false;
    for (size_t i = 0; i < match->part_count[PL_AFTER]; i++) {
        pl_match_part *twin = after[i].twin;
        regrouped |= !twin;
        if (twin && i > 0)
            pair_equal_magics(twin, &after[i]);
        if (twin)
            pair_rest(twin->ops, twin->count, after[i].ops, after[i].count, renumbered_op_key);
    }
    if (regrouped)
        pair_rest(match->ops[PL_BEFORE], match->op_count[PL_BEFORE], match->ops[PL_AFTER],
                  match->op_count[PL_AFTER], moved_op_key);
}
