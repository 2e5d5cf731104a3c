#include "history/blame.h"

#include "diff/pattern.h"
#include "diff/print.h"
#include "diff/sharing.h"
#include "graph/operand.h"
#include "ir/query.h"
#include "ops/ops.h"

enum { MOST_OPCODES_NAMED = 6 };

static pl_op_mention mention(const pl_graph *graph, const pl_function *function, const pl_op *op,
                             int64_t call)
{
    bool in_root = graph->root && graph->root == function;
    pl_names others = {0};
    pl_sharing sharing = pl_sharing_of(graph, function, op, call, &others);
    pl_text other_origins = {0};
    for (size_t i = 0; i < others.count; i++)
        pl_text_printf(&other_origins, "%s\n", others.at[i]);
    PL_VEC_FREE(&others);
    return (pl_op_mention){
        .magic = op->magic,
        .leaf = graph->root && !in_root ? function->program_id : -1,
        .in_root = in_root,
        .leaf_hash = function->hash,
        .call = sharing.call && sharing.call->magic == call ? call : PL_NO_MAGIC,
        .call_count = sharing.count,
        .label = pl_graph_op_label(graph, function, op),
        .opcode = op->name,
        .text = pl_op_line(op),
        .origin = sharing.origin,
        .other_origins = pl_text_intern(&other_origins),
        .notes = pl_op_is_opaque(op) ? op->extra : NULL,
    };
}

pl_op_mention pl_mention(const pl_graph *graph, const pl_function *function, const pl_op *op)
{
    return mention(graph, function, op, PL_NO_MAGIC);
}

pl_op_mention pl_mention_under(const pl_match *match, const pl_match_op *entry, int64_t call)
{
    return entry ? mention(match->graph[entry->part->side], entry->part->function, entry->op, call)
                 : (pl_op_mention){0};
}

pl_op_mention pl_mention_entry(const pl_match *match, const pl_match_op *entry)
{
    return pl_mention_under(match, entry, PL_NO_MAGIC);
}

const pl_match_op *pl_mention_find(const pl_match *match, pl_side side, const pl_op_mention *op)
{
    const pl_graph *graph = match->graph[side];
    const pl_function *function = op->in_root     ? graph->root
                                  : op->leaf >= 0 ? pl_graph_leaf(graph, op->leaf_hash)
                                  : graph->root   ? NULL
                                                  : graph->main;
    const pl_op *found = function ? pl_function_op(function, op->magic) : NULL;
    return found ? pl_match_find(match, side, function, found) : NULL;
}

static bool only_moves(const pl_op *op)
{
    return op->move.kind != PL_MOVE_NONE || op->opcode == PL_OP_CONSTANT ||
           pl_op_in_family(op, PL_FAMILY_MARKER);
}

static int kinship(const pl_op *a, const pl_op *b)
{
    bool same_result =
        a->output_count && b->output_count && a->outputs[0]->magic == b->outputs[0]->magic;
    return 8 * (only_moves(a) == only_moves(b)) + 4 * (a->name == b->name) +
           2 * pl_same_origin(a, b) + same_result;
}

/* Of equal tiles, the first that was made. */
static bool is_closer(const pl_op *op, const pl_op *a, const pl_op *b)
{
    return kinship(op, a) != kinship(op, b) ? kinship(op, a) > kinship(op, b) : a->magic < b->magic;
}

const pl_match_op *pl_closest_relative(const pl_match *match, const pl_match_op *entry)
{
    if (entry->twin)
        return entry->twin;
    /* A sync that goes leaves nothing in its place. */
    if (entry->part->side == PL_BEFORE && pl_op_has_trait(entry->op, PL_SYNCS))
        return NULL;
    pl_match_ops relatives = {0};
    pl_match_relatives(match, entry, &relatives);
    const pl_match_op *best = NULL;
    for (size_t i = 0; i < relatives.count; i++)
        if (!best || is_closer(entry->op, relatives.at[i]->op, best->op))
            best = relatives.at[i];
    PL_VEC_FREE(&relatives);
    return best;
}

const pl_match_op *pl_relative_under(const pl_match *match, const pl_match_op *entry, int64_t *call)
{
    const pl_match_op *shared = pl_shared_counterpart(match, entry, call);
    return shared ? shared : pl_closest_relative(match, entry);
}

static void describe_rewrite(const pl_match *match, const pl_match_rewrite *rewrite,
                             pl_event *event)
{
    event->rule = rewrite->rule;
    event->pattern = pl_rewrite_pattern(match, rewrite);
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++)
        if (rewrite->ops[side].count > 1)
            event->others[side] = pl_opcode_counts(&rewrite->ops[side], MOST_OPCODES_NAMED);
}

/* Records what the pass did to the op, if anything, and gives the op on the far side. */
static pl_op_mention cross(pl_blame *blame, const pl_match *match, const pl_step *step,
                           const pl_match_op *entry, int64_t call)
{
    pl_side near = entry->part->side;
    const pl_match_op *other = pl_relative_under(match, entry, &call);
    pl_event event = {.step = step, .is_later = near == PL_BEFORE};
    event.op[near] = pl_mention_under(match, entry, call);
    event.op[!near] = pl_mention_under(match, other, call);
    if (other != pl_closest_relative(match, entry)) {
        event.kind = PL_EVENT_REPLACED;
        event.is_shared = true;
        PL_PUSH(&blame->events, event);
        return event.op[!near];
    }
    event.kind = entry->twin        ? PL_EVENT_CHANGED
                 : other            ? PL_EVENT_REPLACED
                 : near == PL_AFTER ? PL_EVENT_CREATED
                                    : PL_EVENT_REMOVED;
    event.is_merged = event.is_later && !entry->twin && other && other->twin;
    if (entry->twin && !(entry->changes & PL_CHANGE_REAL) && entry->twin->part == entry->part->twin)
        return event.op[!near];
    if (entry->rewrites &&
        pl_rewrite_edits(match, &match->rewrites.at[entry->rewrites->rewrite], entry))
        describe_rewrite(match, &match->rewrites.at[entry->rewrites->rewrite], &event);
    if (!event.rule && entry->twin &&
        pl_match_representative(entry)->op->lineage.pass == step->name)
        event.rule = pl_match_representative(entry)->op->lineage.rule;
    pl_match_changes(match, entry, &event.changes);
    while (event.changes.count &&
           event.changes.at[event.changes.count - 1].kind == PL_CHANGE_ANNOTATION)
        event.changes.count--;
    PL_PUSH(&blame->events, event);
    return event.op[!near];
}

static bool changed_nothing(const pl_step *step)
{
    if (step->at[PL_BEFORE].path && step->at[PL_AFTER].path)
        return pl_moments_same(&step->at[PL_BEFORE], &step->at[PL_AFTER]);
    return step->record && !step->record->changed;
}

/* Takes the op through one pass, from its `near` side. False where the trail ends. */
static bool follow(pl_blame *blame, const pl_history *history, const pl_step *step, pl_side near,
                   pl_op_mention *op)
{
    if (changed_nothing(step))
        return true;
    pl_diff *diff;
    pl_error err;
    if (pl_diff_of_step(history, step, &diff, &err) != PL_OK) {
        PL_PUSH(&blame->gaps, pl_intern(err.message));
        return true;
    }
    const pl_match_op *entry = pl_mention_find(diff->match, near, op);
    pl_op_mention next =
        entry ? cross(blame, diff->match, step, entry, op->call) : (pl_op_mention){0};
    if (!entry)
        PL_PUSH(&blame->gaps,
                pl_intern_format("!%s is not in the snapshot from %s %s, so the trail ends there",
                                 op->label, near == PL_AFTER ? "after" : "before", step->label));
    pl_diff_free(diff);
    *op = next.label ? next : *op;
    return next.label != NULL;
}

void pl_blame_op(const pl_history *history, const pl_series *series, const pl_step *step,
                 pl_side side, pl_op_mention op, pl_blame *blame)
{
    *blame = (pl_blame){.op = op, .first = op};
    if (!history)
        return;
    size_t done = (size_t)(step - series->steps.at) + (side == PL_AFTER);
    for (size_t i = done; i-- > 0;)
        if (!follow(blame, history, &series->steps.at[i], PL_AFTER, &blame->first))
            break;
    for (size_t low = 0, high = blame->events.count; low + 1 < high; low++) {
        pl_event swapped = blame->events.at[low];
        blame->events.at[low] = blame->events.at[--high];
        blame->events.at[high] = swapped;
    }
    for (size_t i = done; i < series->steps.count; i++)
        if (!follow(blame, history, &series->steps.at[i], PL_BEFORE, &op))
            break;
}

pl_status pl_blame_label(const pl_history *history, const pl_series *series, const char *label,
                         pl_blame *blame, pl_error *err)
{
    const pl_moment *previous = NULL;
    pl_status status = pl_fail(err, PL_BAD_INPUT, "%s holds no snapshots", history->folder);
    for (size_t i = 0; i < 2 * series->steps.count; i++) {
        const pl_step *step = &series->steps.at[i / 2];
        const pl_moment *moment = &step->at[i % 2];
        if (!moment->path || (previous && pl_moments_same(previous, moment)))
            continue;
        previous = moment;
        pl_graph *graph;
        PL_TRY(pl_history_load(history, moment, &graph, err));
        pl_function *function;
        pl_op *op;
        status = pl_graph_find_op(graph, label, &function, &op, err);
        if (status == PL_OK)
            pl_blame_op(history, series, step, (pl_side)(i % 2), pl_mention(graph, function, op),
                        blame);
        pl_graph_free(graph);
        if (status == PL_OK)
            break;
    }
    return status;
}

void pl_blame_release(pl_blame *blame)
{
    for (size_t i = 0; i < blame->events.count; i++)
        PL_VEC_FREE(&blame->events.at[i].changes);
    PL_VEC_FREE(&blame->events);
    PL_VEC_FREE(&blame->gaps);
}
