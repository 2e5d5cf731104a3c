/* From a ROOT's CALL into its leaf and back, and likewise for the subgraphs of GE. */
#include "diff/sharing.h"
#include "ir/opaque.h"
#include "ir/query.h"
#include "screen/browser.h"

static void enter_leaf(pl_browser *browser, const pl_match *match, const pl_match_op *call)
{
    const pl_side side = call->part->side;
    const pl_function *leaf = pl_graph_leaf(match->graph[side], call->op->call.callee);
    if (call->op->opcode != PL_OP_CALL || !leaf || !leaf->first_op) {
        pl_browser_say(browser, call->op->opcode == PL_OP_CALL ? "its leaf is missing or empty"
                                                               : "> goes into the leaf of a CALL");
        return;
    }
    const pl_op *first = leaf->first_op;
    while (pl_op_is_bare(first) && first->next)
        first = first->next;
    const pl_match_op *left = pl_bookmark_find(&browser->spot.scene, &browser->in_leaf);
    const bool returns = left && left->part->function == leaf && left->part->side == side;
    browser->spot.call = call->op->magic;
    pl_spot_select(&browser->spot, returns ? left : pl_match_find(match, side, leaf, first));
}

static pl_sharing sharing_of(const pl_browser *browser, const pl_match_op *op)
{
    return pl_entry_sharing(pl_spot_match(&browser->spot), op, browser->spot.call, NULL);
}

const char *pl_browser_origin(const pl_browser *browser, const pl_match_op *op)
{
    return sharing_of(browser, op).origin;
}

const char *pl_browser_sharing(const pl_browser *browser, const pl_match_op *op)
{
    const pl_sharing sharing = sharing_of(browser, op);
    return sharing.count < 2 ? ""
                             : pl_intern_format(" (under !root:%lld, one of %s of this leaf)",
                                                (long long)sharing.call->magic,
                                                pl_counted(sharing.count, "CALL"));
}

static void leave_leaf(pl_browser *browser, const pl_match *match, const pl_match_op *op)
{
    const pl_function *root = match->graph[op->part->side]->root, *leaf = op->part->function;
    const pl_sharing sharing = sharing_of(browser, op);
    if (!sharing.call) {
        pl_browser_say(browser, !root          ? "there is no ROOT yet at this pass"
                                : root == leaf ? "this is the ROOT"
                                               : "the ROOT never calls this leaf");
        return;
    }
    if (sharing.count > 1)
        pl_browser_say(browser, "one of %s of that leaf", pl_counted(sharing.count, "CALL"));
    browser->in_leaf = pl_bookmark_of(&browser->spot.scene, op);
    pl_spot_select(&browser->spot, pl_match_find(match, op->part->side, root, sharing.call));
}

static const char *graph_of(const pl_op *op)
{
    return pl_attrs_string(op->extra, PL_KEY_GRAPH);
}

static pl_names subgraphs_of(const pl_op *op)
{
    pl_names names = {0};
    const char *list = pl_attrs_string(op->attrs, PL_KEY_SUBGRAPHS);
    for (const char *name; (name = pl_next_listed(&list));)
        PL_PUSH(&names, name);
    return names;
}

/* An op with several, such as an If, leads to the one after that which was last left. */
static void enter_subgraph(pl_browser *browser, const pl_match_op *call)
{
    pl_names names = subgraphs_of(call->op);
    const pl_match_op *left = pl_bookmark_find(&browser->spot.scene, &browser->in_leaf);
    size_t chosen = 0;
    for (size_t i = 0; left && i < names.count; i++)
        chosen = names.at[i] == graph_of(left->op) ? (i + 1) % names.count : chosen;
    const pl_match_op *op = call->part->ops, *end = op + call->part->count;
    while (names.count && op < end && graph_of(op->op) != names.at[chosen])
        op++;
    if (!names.count) {
        pl_browser_say(browser, "this op has no subgraph");
    } else if (op == end) {
        pl_browser_say(browser, "subgraph %s is missing or empty", names.at[chosen]);
    } else {
        pl_browser_say(browser, "subgraph %zu of %zu: %s", chosen + 1, names.count,
                       names.at[chosen]);
        pl_spot_select(&browser->spot, op);
    }
    PL_VEC_FREE(&names);
}

static void leave_subgraph(pl_browser *browser, const pl_match_op *op)
{
    const pl_match_op *call = NULL;
    for (size_t i = 0; !call && i < op->part->count; i++) {
        pl_names names = subgraphs_of(op->part->ops[i].op);
        for (size_t k = 0; k < names.count; k++)
            call = names.at[k] == graph_of(op->op) ? &op->part->ops[i] : call;
        PL_VEC_FREE(&names);
    }
    if (!call) {
        pl_browser_say(browser, "no op calls this graph");
        return;
    }
    browser->in_leaf = pl_bookmark_of(&browser->spot.scene, op);
    pl_spot_select(&browser->spot, call);
}

bool pl_op_leads_in(const pl_op *op)
{
    return op->opcode == PL_OP_CALL || pl_attrs_find(op->attrs, PL_KEY_SUBGRAPHS);
}

void pl_browser_enter_call(pl_browser *browser, const pl_match *match, const pl_match_op *op)
{
    if (pl_op_is_opaque(op->op))
        enter_subgraph(browser, op);
    else
        enter_leaf(browser, match, op);
}

void pl_browser_leave_call(pl_browser *browser, const pl_match *match, const pl_match_op *op)
{
    if (pl_op_is_opaque(op->op))
        leave_subgraph(browser, op);
    else
        leave_leaf(browser, match, op);
}
