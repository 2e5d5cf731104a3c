#include "match/stages.h"

#include "ir/opaque.h"
#include "ir/query.h"
#include "ops/ops.h"

static void list_side(pl_match *match, pl_side side)
{
    const pl_graph *graph = match->graph[side];
    size_t part_count = pl_graph_entry(graph) ? pl_graph_part_count(graph) : 0;
    for (size_t i = 0; i < part_count; i++)
        match->op_count[side] += (size_t)pl_graph_part(graph, i)->op_count;
    match->part_count[side] = part_count;
    match->parts[side] = PL_ARENA_NEW(&match->arena, pl_match_part, part_count + 1);
    pl_match_op *next = PL_ARENA_NEW(&match->arena, pl_match_op, match->op_count[side] + 1);
    match->ops[side] = next;
    for (size_t i = 0; i < part_count; i++) {
        const pl_function *function = pl_graph_part(graph, i);
        pl_match_part *part = &match->parts[side][i];
        *part = (pl_match_part){.function = function, .side = side, .ops = next};
        part->by_slot = PL_ARENA_NEW(&match->arena, pl_match_op *, function->ops.count + 1);
        int step = 0;
        PL_EACH_OP (op, function) {
            step += !pl_op_in_family(op, PL_FAMILY_MARKER);
            *next = (pl_match_op){.op = op, .part = part, .step = step};
            part->by_slot[op->slot] = next++;
            part->count++;
        }
        pl_map_put(&match->part_by_function[side], PL_KEY(function), part);
    }
}

static void count_ops(pl_match *match)
{
    pl_match_counts *counts = &match->counts;
    for (size_t i = 0; i < match->op_count[PL_AFTER]; i++) {
        const pl_match_op *entry = &match->ops[PL_AFTER][i];
        if (!entry->twin)
            counts->added++;
        else if (entry->changes & PL_CHANGE_REAL)
            counts->changed++;
        else
            counts->unchanged++;
        counts->annotated += entry->changes == PL_CHANGE_ANNOTATION;
    }
    counts->removed = (int64_t)match->op_count[PL_BEFORE] - counts->changed - counts->unchanged;
}

static bool are_opaque(const pl_graph *before, const pl_graph *after)
{
    return pl_graph_is_opaque(before) && pl_graph_is_opaque(after);
}

static pl_match *pair_ops(const pl_graph *before, const pl_graph *after, pl_match_mode mode)
{
    pl_match *match = PL_NEW(pl_match, 1);
    *match = (pl_match){.graph = {before, after}, .mode = mode};
    list_side(match, PL_BEFORE);
    list_side(match, PL_AFTER);
    const pl_function *first = pl_graph_entry(before), *second = pl_graph_entry(after);
    if (first && second) {
        if (are_opaque(before, after))
            pl_match_by_name(match);
        else if (mode == PL_MATCH_SAME_RUN)
            pl_match_by_magic(match);
        else
            pl_match_by_structure(match);
        pl_match_compare_twins(match);
        pl_match_ports(first, second, NULL, &match->arguments);
    }
    if (are_opaque(before, after))
        pl_match_graph_details(match);
    count_ops(match);
    return match;
}

static int64_t differences(const pl_match *match)
{
    return match->counts.added + match->counts.removed + match->counts.changed;
}

/* Magics that mean something leave most of the ops that share one writing what they wrote. A
 * ROOT's are new, so nothing is known across outlining. */
static bool magics_are_credible(const pl_graph *before, const pl_graph *after)
{
    const pl_function *first = pl_graph_entry(before), *second = pl_graph_entry(after);
    if (!first || !second || !before->root != !after->root)
        return true;
    int64_t pairs = 0, rewired = 0;
    PL_EACH_OP (op, second) {
        const pl_op *twin = pl_function_op(first, op->magic);
        if (!twin || !op->output_count || !twin->output_count)
            continue;
        pairs++;
        rewired += op->outputs[0]->magic != twin->outputs[0]->magic;
    }
    return rewired * 2 < pairs;
}

/* Structure always finds a few more pairs than there are, since it takes an op's replacement for
 * the op. So where magics pair ops without changing them, they are given the benefit of the doubt.
 */
static pl_match *pair_closest(const pl_graph *before, const pl_graph *after)
{
    pl_match *by_structure = pair_ops(before, after, PL_MATCH_STRUCTURE);
    if (differences(by_structure) <= 1 || !magics_are_credible(before, after))
        return by_structure;
    pl_match *by_magic = pair_ops(before, after, PL_MATCH_SAME_RUN);
    bool trusted = differences(by_magic) <= differences(by_structure) ||
                   by_magic->counts.changed < by_structure->counts.changed;
    pl_match_free(trusted ? by_structure : by_magic);
    return trusted ? by_magic : by_structure;
}

pl_match *pl_match_new(const pl_graph *before, const pl_graph *after, pl_match_mode mode)
{
    if (mode == PL_MATCH_CLOSEST && are_opaque(before, after))
        mode = PL_MATCH_STRUCTURE;
    pl_match *match =
        mode == PL_MATCH_CLOSEST ? pair_closest(before, after) : pair_ops(before, after, mode);
    if (match->counts.added || match->counts.removed)
        pl_match_find_rewrites(match);
    return match;
}

void pl_match_free(pl_match *match)
{
    if (!match)
        return;
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        for (size_t i = 0; i < match->rewrites.count; i++)
            PL_VEC_FREE(&match->rewrites.at[i].ops[side]);
        pl_map_release(&match->part_by_function[side]);
    }
    PL_VEC_FREE(&match->rewrites);
    PL_VEC_FREE(&match->arguments);
    pl_map_release(&match->regrouped);
    pl_arena_release(&match->arena);
    free(match);
}

bool pl_match_differs(const pl_match *match)
{
    return differences(match) > 0 || match->arguments.count > 0;
}

pl_match_op *pl_match_find(const pl_match *match, pl_side side, const pl_function *function,
                           const pl_op *op)
{
    const pl_match_part *part = pl_map_get(&match->part_by_function[side], PL_KEY(function));
    return part ? part->by_slot[op->slot] : NULL;
}

void pl_match_neighbours(const pl_match_op *entry, bool consumers, pl_match_ops *neighbours)
{
    const pl_op *op = entry->op;
    for (int i = 0; i < (consumers ? op->output_count : op->input_count); i++)
        PL_EACH_USE (use, consumers ? op->outputs[i]->consumers : op->inputs[i]->producers)
            PL_PUSH(neighbours, pl_match_beside(entry, use->op));
}

void pl_match_relatives(const pl_match *match, const pl_match_op *entry, pl_match_ops *relatives)
{
    pl_map seen = {0};
    if (entry->twin) {
        PL_PUSH(relatives, entry->twin);
        pl_map_put(&seen, PL_KEY(entry->twin), entry);
    }
    for (const pl_match_link *link = entry->rewrites; link; link = link->next) {
        const pl_match_ops *others = &match->rewrites.at[link->rewrite].ops[!entry->part->side];
        for (size_t i = 0; i < others->count; i++) {
            if (pl_map_get(&seen, PL_KEY(others->at[i])))
                continue;
            pl_map_put(&seen, PL_KEY(others->at[i]), entry);
            PL_PUSH(relatives, others->at[i]);
        }
    }
    pl_map_release(&seen);
}

pl_match_part *pl_match_callee(const pl_match *match, const pl_match_op *call)
{
    pl_side side = call->part->side;
    if (call->op->opcode != PL_OP_CALL)
        return NULL;
    const pl_function *leaf = pl_graph_leaf(match->graph[side], call->op->call.callee);
    return leaf ? pl_map_get(&match->part_by_function[side], PL_KEY(leaf)) : NULL;
}

void pl_match_pair_callees(pl_match *match)
{
    const pl_match_part *entry = &match->parts[PL_BEFORE][0];
    for (const pl_match_op *call = entry->ops; call < entry->ops + entry->count; call++) {
        pl_match_part *before = call->twin ? pl_match_callee(match, call) : NULL;
        pl_match_part *after = before ? pl_match_callee(match, call->twin) : NULL;
        if (after && !before->twin && !after->twin) {
            before->twin = after;
            after->twin = before;
        }
    }
}

bool pl_match_order(const pl_match_part *part, pl_match_ops *order)
{
    pl_op_list ops = {0};
    bool acyclic = pl_function_order(part->function, &ops, NULL, NULL) == PL_OK;
    for (size_t i = 0; i < part->count; i++)
        PL_PUSH(order, acyclic ? part->by_slot[ops.at[i]->slot] : &part->ops[i]);
    PL_VEC_FREE(&ops);
    return acyclic;
}

/* A leaf's ports are parameters, whose names are those of its first caller's arguments. */
static const char *port_name(const pl_function *function, const pl_ports *ports, size_t index)
{
    const char *symbol = ports->at[index].tensor->raw->symbol;
    return symbol && *symbol && function->level != PL_LEVEL_LEAF ? symbol
                                                                 : pl_intern_format("#%zu", index);
}

/* Ports that share a name are told apart by their order. */
static uint64_t port_key(pl_map *seen, const char *name)
{
    int64_t earlier = pl_map_get_index(seen, PL_KEY(name)) + 1;
    pl_map_put_index(seen, PL_KEY(name), earlier);
    return pl_hash_mix(pl_interned_hash(name), (uint64_t)earlier);
}

static void match_port_lists(const pl_function *const function[2], bool outcasts,
                             pl_port_pairs *pairs, pl_change_list *changes)
{
    const pl_ports *before = outcasts ? &function[0]->outcasts : &function[0]->incasts;
    const pl_ports *after = outcasts ? &function[1]->outcasts : &function[1]->incasts;
    const char *field = pl_intern(outcasts ? "outcast" : "incast");
    pl_map by_name = {0}, seen[2] = {{0}};
    bool *kept = PL_NEW(bool, before->count + 1);
    for (size_t i = 0; i < before->count; i++)
        pl_map_put_index(&by_name, port_key(&seen[0], port_name(function[0], before, i)),
                         (int64_t)i);
    for (size_t i = 0; i < after->count; i++) {
        const char *name = port_name(function[1], after, i);
        int64_t twin = pl_map_get_index(&by_name, port_key(&seen[1], name));
        if (twin >= 0)
            kept[twin] = true;
        if (twin >= 0 && pairs)
            PL_PUSH(pairs, (pl_port_pair){{before->at[twin].tensor, after->at[i].tensor}});
        if (twin < 0 && changes)
            PL_PUSH(changes, (pl_change){PL_CHANGE_WIRING, field, field, NULL, name});
    }
    for (size_t i = 0; changes && i < before->count; i++)
        if (!kept[i])
            PL_PUSH(changes,
                    (pl_change){PL_CHANGE_WIRING, field, field, port_name(function[0], before, i)});
    free(kept);
    pl_map_release(&by_name);
    pl_map_release(&seen[0]);
    pl_map_release(&seen[1]);
}

void pl_match_ports(const pl_function *before, const pl_function *after, pl_port_pairs *pairs,
                    pl_change_list *changes)
{
    const pl_function *const functions[2] = {before, after};
    match_port_lists(functions, false, pairs, changes);
    match_port_lists(functions, true, pairs, changes);
}
