#include "diff/sharing.h"

#include "ir/call_origins.h"
#include "ir/query.h"
#include "text/lines.h"

static bool calls(const pl_op *op, const pl_function *leaf)
{
    return op->opcode == PL_OP_CALL && op->call.callee == leaf->hash;
}

pl_sharing pl_sharing_of(const pl_graph *graph, const pl_function *function, const pl_op *op,
                         int64_t call, pl_names *others)
{
    const pl_op *first = graph->root && graph->root != function ? graph->root->first_op : NULL;
    pl_sharing sharing = {0};
    for (const pl_op *at = first; at; at = at->next) {
        if (!calls(at, function))
            continue;
        sharing.call = !sharing.call || at->magic == call ? at : sharing.call;
        sharing.count++;
    }
    sharing.origin = pl_op_origin_under(function, op, sharing.call);
    for (const pl_op *at = others && sharing.count > 1 ? first : NULL; at; at = at->next) {
        const char *origin = calls(at, function) ? pl_op_origin_under(function, op, at) : NULL;
        if (origin && origin != sharing.origin && !pl_names_have(others, origin))
            PL_PUSH(others, origin);
    }
    return sharing;
}

pl_sharing pl_entry_sharing(const pl_match *match, const pl_match_op *entry, int64_t call,
                            pl_names *others)
{
    return pl_sharing_of(match->graph[entry->part->side], entry->part->function, entry->op, call,
                         others);
}

const char *pl_more_origins_text(const pl_match *match, const pl_match_op *entry)
{
    pl_names others = {0};
    pl_entry_sharing(match, entry, PL_NO_MAGIC, &others);
    const int64_t count = (int64_t)others.count;
    PL_VEC_FREE(&others);
    return count ? pl_intern_format(" (+%s)", pl_counted(count, "origin")) : "";
}

/* In a leaf, arguments lose their shapes, so ops are compared as they were before it was made. */
static const pl_op *as_it_was(const pl_match_op *entry)
{
    return entry->part->side == PL_AFTER && entry->twin ? entry->twin->op : entry->op;
}

static const char *reader_within(const pl_op *op)
{
    PL_EACH_USE (use, op->outputs[0]->consumers)
        if (use->op->subgraph == op->subgraph)
            return use->op->name;
    return NULL;
}

static bool does_like_work(const pl_match_op *left, const pl_match_op *right)
{
    const pl_op *a = as_it_was(left), *b = as_it_was(right);
    if (a->name != b->name || !a->output_count || !b->output_count)
        return a->name == b->name;
    return a->outputs[0]->shape == b->outputs[0]->shape && reader_within(a) == reader_within(b);
}

static int by_position(const void *left, const void *right)
{
    return PL_COMPARE(*(pl_match_op *const *)left, *(pl_match_op *const *)right);
}

/* The ops that are like `entry`, in the subgraph that became the CALL and in its leaf. Both list
 * their ops in like order, so equally many pair off. */
static const pl_match_op *pair_off(const pl_match *match, const pl_match_op *entry,
                                   const pl_match_op *call)
{
    const pl_match_part *leaf = pl_match_callee(match, call);
    pl_match_ops subgraph = {0}, alike[2] = {{0}};
    pl_match_relatives(match, call, &subgraph);
    PL_SORT(&subgraph, by_position);
    for (size_t i = 0; i < subgraph.count; i++)
        if (!subgraph.at[i]->twin && does_like_work(subgraph.at[i], entry))
            PL_PUSH(&alike[PL_BEFORE], subgraph.at[i]);
    for (size_t i = 0; leaf && i < leaf->count; i++)
        if (does_like_work(&leaf->ops[i], entry))
            PL_PUSH(&alike[PL_AFTER], &leaf->ops[i]);
    const pl_side near = entry->part->side;
    const pl_match_op *found = NULL;
    for (size_t i = 0; alike[PL_BEFORE].count == alike[PL_AFTER].count && i < alike[near].count;
         i++)
        found = alike[near].at[i] == entry ? alike[!near].at[i] : found;
    PL_VEC_FREE(&subgraph);
    PL_VEC_FREE(&alike[PL_BEFORE]);
    PL_VEC_FREE(&alike[PL_AFTER]);
    return found;
}

const pl_match_op *pl_shared_counterpart(const pl_match *match, const pl_match_op *entry,
                                         int64_t *call)
{
    const pl_function *root = match->graph[PL_AFTER]->root;
    if (!root || match->graph[PL_BEFORE]->root)
        return NULL;
    if (entry->part->side == PL_AFTER) {
        const pl_op *op = pl_entry_sharing(match, entry, *call, NULL).call;
        return op && op->magic == *call
                   ? pair_off(match, entry, pl_match_find(match, PL_AFTER, root, op))
                   : NULL;
    }
    pl_match_ops heirs = {0};
    pl_match_relatives(match, entry, &heirs);
    const pl_match_op *found = NULL;
    for (size_t i = 0; i < heirs.count && !found; i++) {
        if (heirs.at[i]->op->opcode != PL_OP_CALL)
            continue;
        *call = heirs.at[i]->op->magic;
        found = pair_off(match, entry, heirs.at[i]);
    }
    PL_VEC_FREE(&heirs);
    return found;
}
