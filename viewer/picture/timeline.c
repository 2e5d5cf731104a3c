/* What the memory and the pipes view share: which leaf they show, and which stretch of it. */
#include "picture/views.h"

#include "judge/rules.h"
#include "ops/ops.h"
#include "text/lines.h"

enum { MOST_MEMORY_STEPS = 64, MOST_PIPE_STEPS = 120, MOST_FAULTS_NOTED = 3 };

static const pl_match_part *leaf_numbered(const pl_match *match, int program_id)
{
    for (size_t i = 0; i < match->part_count[PL_AFTER]; i++)
        if (match->parts[PL_AFTER][i].function->program_id == program_id)
            return &match->parts[PL_AFTER][i];
    return NULL;
}

static bool is_shown(const pl_finding *finding, pl_picture_view view)
{
    if (!finding->suspect_count)
        return false;
    if (view == PL_VIEW_MEMORY)
        return !strcmp(finding->kind, PL_KIND_OVERLAP) || !strcmp(finding->kind, PL_KIND_CAPACITY);
    return !strcmp(finding->kind, PL_KIND_RACE) || !strcmp(finding->kind, PL_KIND_FLAG);
}

static const pl_match_part *choose_leaf(const pl_match *match, const pl_picture_request *request,
                                        const pl_finding_list *faults)
{
    const pl_graph *graph = match->graph[PL_AFTER];
    const pl_function *wanted = request->op && request->op->opcode == PL_OP_CALL
                                    ? pl_graph_leaf(graph, request->op->call.callee)
                                    : request->function;
    if (wanted && wanted != graph->root)
        return pl_map_get(&match->part_by_function[PL_AFTER], PL_KEY(wanted));
    for (size_t i = 0; graph->root && i < faults->count; i++)
        if (is_shown(&faults->at[i], request->view) && faults->at[i].suspects[0].leaf >= 0)
            return leaf_numbered(match, faults->at[i].suspects[0].leaf);
    const pl_match_part *largest = NULL;
    for (size_t i = graph->root != NULL; i < match->part_count[PL_AFTER]; i++)
        if (!largest || match->parts[PL_AFTER][i].count > largest->count)
            largest = &match->parts[PL_AFTER][i];
    return largest;
}

static const pl_match_op *find_suspect(const pl_timeline *timeline, const pl_finding *finding,
                                       int index)
{
    const pl_function *function = timeline->leaf->function;
    const pl_suspect *suspect = &finding->suspects[index];
    if (index >= finding->suspect_count || suspect->in_root ||
        (suspect->leaf >= 0 && suspect->leaf != function->program_id))
        return NULL;
    const pl_op *op = pl_function_op(function, suspect->op);
    return op ? timeline->leaf->by_slot[op->slot] : NULL;
}

static void find_clashes(pl_timeline *timeline, pl_canvas *canvas, pl_picture_view view,
                         const pl_finding_list *faults)
{
    for (size_t i = 0; i < faults->count; i++) {
        const pl_finding *fault = &faults->at[i];
        const pl_match_op *op = is_shown(fault, view) ? find_suspect(timeline, fault, 0) : NULL;
        if (!op)
            continue;
        if (timeline->clashes.count < MOST_FAULTS_NOTED)
            pl_canvas_note(canvas, "!! %s at !%lld: %s", fault->kind, (long long)op->op->magic,
                           fault->message);
        PL_PUSH(&timeline->clashes, (pl_clash){op, find_suspect(timeline, fault, 1)});
    }
}

static bool is_step(const pl_op *op, pl_picture_view view)
{
    return !pl_op_in_family(op, PL_FAMILY_MARKER) ||
           (view == PL_VIEW_PIPES && pl_op_has_trait(op, PL_SYNCS));
}

static void choose_steps(pl_timeline *timeline, pl_canvas *canvas, pl_picture_view view)
{
    const pl_match_op *centre = timeline->focus        ? timeline->focus
                                : timeline->clashes.at ? timeline->clashes.at[0].op
                                                       : NULL;
    pl_match_ops *steps = &timeline->steps;
    size_t most = view == PL_VIEW_MEMORY ? MOST_MEMORY_STEPS : MOST_PIPE_STEPS, middle = 0;
    for (size_t i = 0; i < timeline->leaf->count; i++) {
        middle = centre && &timeline->leaf->ops[i] == centre ? steps->count : middle;
        if (is_step(timeline->leaf->ops[i].op, view))
            PL_PUSH(steps, &timeline->leaf->ops[i]);
    }
    if (steps->count <= most)
        return;
    size_t first = PL_MIN(middle - PL_MIN(middle, most * 2 / 3), steps->count - most);
    pl_canvas_note(canvas, "Only ops %zu to %zu of %s are drawn. --op N moves this stretch.",
                   first + 1, first + most, pl_count_text((int64_t)steps->count));
    memmove(steps->at, steps->at + first, most * sizeof *steps->at);
    steps->count = most;
}

pl_status pl_timeline_open(pl_timeline *timeline, pl_canvas *canvas, const pl_match *match,
                           const pl_picture_request *request, pl_error *err)
{
    const pl_graph *graph = match->graph[PL_AFTER];
    if (!pl_graph_has(graph, PL_PROP_SCHEDULED))
        return pl_fail(err, PL_BAD_INPUT,
                       "this view needs a scheduled leaf: take a snapshot from after OoOSchedule");
    pl_findings findings = {0};
    pl_rules_check(graph, request->view == PL_VIEW_MEMORY ? PL_RULES_MEMORY : PL_RULES_SYNC,
                   &findings);
    *timeline = (pl_timeline){match, choose_leaf(match, request, &findings.faults)};
    if (timeline->leaf) {
        if (request->op && request->function == timeline->leaf->function)
            timeline->focus = timeline->leaf->by_slot[request->op->slot];
        if (graph->leaves.count > 1)
            pl_canvas_note(canvas, "This is leaf %d, one of %zu. --op leafK:N picks another.",
                           timeline->leaf->function->program_id, graph->leaves.count);
        find_clashes(timeline, canvas, request->view, &findings.faults);
        if (findings.undecided.count)
            pl_canvas_note(canvas, "Not checked: %s", findings.undecided.at[0].message);
        choose_steps(timeline, canvas, request->view);
    }
    pl_findings_release(&findings);
    return timeline->leaf ? PL_OK : pl_fail(err, PL_BAD_INPUT, "there is no leaf to draw");
}

void pl_timeline_release(pl_timeline *timeline)
{
    PL_VEC_FREE(&timeline->steps);
    PL_VEC_FREE(&timeline->clashes);
}

bool pl_timeline_blames(const pl_timeline *timeline, const pl_match_op *entry)
{
    for (size_t i = 0; i < timeline->clashes.count; i++)
        if (timeline->clashes.at[i].op == entry || timeline->clashes.at[i].other == entry)
            return true;
    return false;
}
