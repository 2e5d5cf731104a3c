#include "diff/diff.h"

#include "diff/groups.h"
#include "graph/operand.h"

enum { REACH = 2, MOST_NEIGHBOURS = 6, MOST_RELATIVES = 12 };

pl_diff *pl_diff_new(pl_graph *before, pl_graph *after, pl_match_mode mode)
{
    pl_diff *diff = PL_NEW(pl_diff, 1);
    *diff = (pl_diff){.graph = {before, after}, .match = pl_match_new(before, after, mode)};
    pl_diff_find_groups(diff);
    return diff;
}

static const pl_op *call_without_leaf(const pl_graph *graph)
{
    for (const pl_op *op = graph->root ? graph->root->first_op : NULL; op; op = op->next)
        if (op->opcode == PL_OP_CALL && !pl_graph_leaf(graph, op->call.callee))
            return op;
    return NULL;
}

/* A file that is missing on one side only would read as ops that the pass removed or added. */
static pl_status check_leaves(const pl_moment *moment, const pl_graph *graph, const pl_graph *other,
                              pl_error *err)
{
    const pl_op *call = call_without_leaf(graph);
    if (!call || graph->leaves.count >= other->leaves.count ||
        !pl_graph_leaf(other, call->call.callee))
        return PL_OK;
    return pl_fail(err, PL_BAD_INPUT, "%s: the file of its leaf %d, which !%lld calls, is missing",
                   moment->path, pl_graph_leaf(other, call->call.callee)->program_id,
                   (long long)call->magic);
}

pl_status pl_diff_of_moments(const pl_history *const history[2], const pl_moment *const moment[2],
                             pl_match_mode mode, pl_diff **out, pl_error *err)
{
    *out = NULL;
    pl_graph *before, *after;
    PL_TRY(pl_history_load(history[PL_BEFORE], moment[PL_BEFORE], &before, err));
    pl_status status = pl_history_load(history[PL_AFTER], moment[PL_AFTER], &after, err);
    if (status == PL_OK)
        status = check_leaves(moment[PL_BEFORE], before, after, err);
    if (status == PL_OK)
        status = check_leaves(moment[PL_AFTER], after, before, err);
    if (status == PL_OK) {
        *out = pl_diff_new(before, after, mode);
        return PL_OK;
    }
    pl_graph_free(before);
    pl_graph_free(after);
    return status;
}

pl_status pl_diff_of_step(const pl_history *history, const pl_step *step, pl_diff **out,
                          pl_error *err)
{
    *out = NULL;
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++)
        if (!step->at[side].path)
            return pl_fail(err, PL_BAD_INPUT, "%s: there is no snapshot from %s %s",
                           history->folder, side == PL_BEFORE ? "before" : "after", step->label);
    return pl_diff_of_moments((const pl_history *const[]){history, history},
                              (const pl_moment *const[]){&step->at[PL_BEFORE], &step->at[PL_AFTER]},
                              PL_MATCH_SAME_RUN, out, err);
}

void pl_diff_free(pl_diff *diff)
{
    if (!diff)
        return;
    for (size_t i = 0; i < diff->groups.count; i++)
        PL_VEC_FREE(&diff->groups.at[i].items);
    PL_VEC_FREE(&diff->groups);
    PL_VEC_FREE(&diff->surroundings);
    pl_match_free(diff->match);
    pl_graph_free(diff->graph[PL_BEFORE]);
    pl_graph_free(diff->graph[PL_AFTER]);
    free(diff);
}

static bool has_magic(const pl_match *match, pl_side side, const char *label)
{
    int64_t magic;
    for (size_t i = 0; i < match->part_count[side] && pl_parse_int(label, &magic); i++)
        if (pl_function_op(match->parts[side][i].function, magic))
            return true;
    return false;
}

pl_status pl_diff_find_op(const pl_diff *diff, const char *label, const pl_match_op **out,
                          pl_error *err)
{
    pl_function *function;
    pl_op *op;
    pl_side side = PL_AFTER;
    pl_status status = pl_graph_find_op(diff->graph[side], label, &function, &op, err);
    /* A magic that is ambiguous after the change stays an error. */
    if (status != PL_OK && !has_magic(diff->match, side, label)) {
        side = PL_BEFORE;
        status = pl_graph_find_op(diff->graph[side], label, &function, &op, err);
    }
    *out = status == PL_OK ? pl_match_find(diff->match, side, function, op) : NULL;
    return status;
}

static void add_new(pl_match_ops *ops, pl_map *seen, const pl_match_ops *more, size_t limit)
{
    for (size_t i = 0, added = 0; i < more->count && added < limit; i++) {
        const pl_match_op *entry = pl_match_representative(more->at[i]);
        if (pl_map_get(seen, PL_KEY(entry)))
            continue;
        pl_map_put(seen, PL_KEY(entry), entry);
        PL_PUSH(ops, (pl_match_op *)entry);
        added++;
    }
}

void pl_match_surroundings(const pl_match *match, const pl_match_op *entry, pl_match_ops *ops)
{
    pl_map seen = {0};
    pl_match_ops found = {0}, frontier[2] = {{0}};
    PL_PUSH(&found, (pl_match_op *)entry);
    add_new(ops, &seen, &found, 1);
    for (int down = 0; down < 2; down++)
        PL_PUSH(&frontier[down], (pl_match_op *)entry);
    for (int round = 0; round < 2 * REACH; round++) {
        pl_match_ops *from = &frontier[round % 2];
        size_t first = ops->count;
        for (size_t i = 0; i < from->count; i++) {
            found.count = 0;
            pl_match_neighbours(from->at[i], round % 2, &found);
            if (from->at[i]->twin)
                pl_match_neighbours(from->at[i]->twin, round % 2, &found);
            add_new(ops, &seen, &found, round < 2 ? MOST_NEIGHBOURS : MOST_NEIGHBOURS / 2);
        }
        from->count = 0;
        for (size_t i = first; i < ops->count; i++)
            PL_PUSH(from, ops->at[i]);
    }
    found.count = 0;
    pl_match_relatives(match, entry, &found);
    add_new(ops, &seen, &found, MOST_RELATIVES);
    PL_VEC_FREE(&found);
    PL_VEC_FREE(&frontier[0]);
    PL_VEC_FREE(&frontier[1]);
    pl_map_release(&seen);
}

static bool involves(const pl_match *match, const pl_diff_item *item, const pl_match_op *entry)
{
    for (const pl_match_link *link = entry->rewrites; link; link = link->next)
        if (&match->rewrites.at[link->rewrite] == item->rewrite)
            return true;
    return item->op == entry;
}

/* The example of a group should be the op that was asked about. */
static void lead_with(const pl_match *match, pl_diff_group *group, const pl_match_op *entry)
{
    for (size_t i = group->odd_count; i < group->items.count; i++) {
        const pl_diff_item item = group->items.at[i];
        if (involves(match, &item, entry)) {
            group->items.at[i] = group->items.at[group->odd_count];
            group->items.at[group->odd_count] = item;
            return;
        }
    }
}

void pl_diff_narrow(pl_diff *diff, const pl_match_op *focus)
{
    diff->focus = pl_match_representative(focus);
    diff->surroundings.count = 0;
    pl_match_surroundings(diff->match, focus, &diff->surroundings);
    pl_map near = {0};
    for (size_t i = 0; i < diff->surroundings.count; i++) {
        const pl_match_op *entry = diff->surroundings.at[i];
        pl_map_put(&near, PL_KEY(entry), entry);
        for (const pl_match_link *link = entry->rewrites; link; link = link->next)
            pl_map_put(&near, PL_KEY(&diff->match->rewrites.at[link->rewrite]), entry);
    }
    size_t groups_kept = 0;
    for (size_t i = 0; i < diff->groups.count; i++) {
        pl_diff_group group = diff->groups.at[i];
        size_t count = group.items.count;
        group.items.count = group.odd_count = 0;
        for (size_t k = 0; k < count; k++) {
            pl_diff_item item = group.items.at[k];
            if (!pl_map_get(&near, item.rewrite ? PL_KEY(item.rewrite) : PL_KEY(item.op)))
                continue;
            group.items.at[group.items.count++] = item;
            group.odd_count += item.oddity != NULL;
        }
        lead_with(diff->match, &group, diff->focus);
        if (group.items.count)
            diff->groups.at[groups_kept++] = group;
        else
            PL_VEC_FREE(&group.items);
    }
    diff->groups.count = groups_kept;
    pl_map_release(&near);
}

const char *pl_match_op_label(const pl_match *match, const pl_match_op *entry)
{
    return pl_graph_op_label(match->graph[entry->part->side], entry->part->function, entry->op);
}

const char *pl_step_title(const pl_step *step)
{
    return step->strategy ? step->label : pl_intern_format("%d %s", step->index, step->label);
}
