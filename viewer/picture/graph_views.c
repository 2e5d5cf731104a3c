/* Chooses what a picture of boxes and arrows shows. */
#include "picture/views.h"

#include "diff/print.h"
#include "picture/scene.h"

enum {
    WHOLE_GRAPH_NODES = PL_PICTURE_MAX_NODES,
    WHOLE_GRAPH_UNFOLDED = 24,
    CHANGED_GRAPH_NODES = 75,
    FEW_CHANGES = 14, /* these are drawn together, where they are */
    PANEL_NODES = 36,
    PANEL_UNFOLDED = 6,
    ALL_PANELS_NODES = 130,
    MOST_PANELS = 9,
    MOST_ODD_PANELS = 2, /* for each group */
    MOST_GROUPS_COMPARED = 100,
    HEADING_WIDTH = 60,
};

static void note_left_out(pl_canvas *canvas, size_t ops)
{
    if (ops)
        pl_canvas_note(canvas, "Left out: %s. --op N draws the surroundings of any op.",
                       pl_counted((int64_t)ops, "op"));
}

static uint64_t place_key(const pl_match *match, const pl_match_op *entry)
{
    return match->graph[PL_AFTER]->root ? PL_KEY(entry->part) : (uint64_t)entry->op->subgraph;
}

static bool is_unread_constant(const pl_op *op)
{
    return op->constant && op->output_count && !op->outputs[0]->consumers.count &&
           !op->outputs[0]->is_outcast;
}

/* The ops of a subgraph stay together, so that the node cap cuts between subgraphs. */
static void list_by_place(const pl_match *match, bool changed_only, pl_match_ops *ops)
{
    PL_VEC(pl_match_ops) places = {0};
    pl_map index_by_key = {0};
    pl_match_op *first = match->ops[PL_AFTER], *end = first + match->op_count[PL_AFTER];
    for (const pl_match_op *entry = first; entry < end; entry++) {
        if ((changed_only && pl_look_of(entry) == PL_LOOK_PLAIN) ||
            pl_map_get_index(&index_by_key, place_key(match, entry)) >= 0)
            continue;
        pl_map_put_index(&index_by_key, place_key(match, entry), (int64_t)places.count);
        PL_PUSH(&places, (pl_match_ops){0});
    }
    for (pl_match_op *entry = first; entry < end; entry++) {
        int64_t index = pl_map_get_index(&index_by_key, place_key(match, entry));
        if (index >= 0 && index < (int64_t)places.count && !pl_op_is_bare(entry->op) &&
            !is_unread_constant(entry->op) &&
            !(entry->op->constant && (changed_only || match->graph[PL_AFTER]->root)))
            PL_PUSH(&places.at[index], entry);
    }
    for (size_t i = 0; i < places.count; i++) {
        for (size_t k = 0; k < places.at[i].count; k++)
            PL_PUSH(ops, places.at[i].at[k]);
        PL_VEC_FREE(&places.at[i]);
    }
    PL_VEC_FREE(&places);
    pl_map_release(&index_by_key);
}

/* The ROOT comes first in the list, and gets only its share of the room. */
static size_t draw_root_and_leaves(pl_canvas *canvas, pl_scene scene)
{
    pl_scene leaves = scene;
    size_t count = 0;
    while (count < scene.ops.count && scene.ops.at[count]->part == scene.match->parts[PL_AFTER])
        count++;
    scene.ops.count = count;
    scene.most_nodes = scene.most_nodes * 2 / 5;
    size_t left_out = pl_scene_draw(&scene, canvas, canvas->graph);
    leaves.ops.at += count;
    leaves.ops.count -= count;
    leaves.most_nodes -= canvas->node_count;
    left_out += pl_scene_draw(&leaves, canvas, canvas->graph);
    pl_canvas_stack(canvas, 6);
    return left_out;
}

void pl_draw_overview(pl_canvas *canvas, const pl_match *match)
{
    const pl_graph *graph = match->graph[PL_AFTER];
    bool differs = pl_match_differs(match);
    bool tiled = graph->root || pl_graph_has(graph, PL_PROP_TILED);
    pl_scene scene = {
        .match = match,
        .fold_above = tiled ? WHOLE_GRAPH_UNFOLDED : WHOLE_GRAPH_NODES * 4 / 5,
        .most_nodes = differs ? CHANGED_GRAPH_NODES : WHOLE_GRAPH_NODES,
        .with_clusters = true,
        .brief = differs,
    };
    list_by_place(match, differs, &scene.ops);
    size_t left_out = match->op_count[PL_AFTER] - scene.ops.count;
    if (scene.ops.count)
        left_out += graph->root ? draw_root_and_leaves(canvas, scene)
                                : pl_scene_draw(&scene, canvas, canvas->graph);
    note_left_out(canvas, left_out);
    PL_VEC_FREE(&scene.ops);
}

void pl_draw_surroundings(pl_canvas *canvas, const pl_match *match, const pl_match_op *focus)
{
    pl_scene scene = {.match = match,
                      .accent = pl_match_representative(focus),
                      .fold_above = PANEL_NODES / 2,
                      .most_nodes = CHANGED_GRAPH_NODES,
                      .with_clusters = true,
                      .with_neighbours = pl_op_is_bare(focus->op),
                      .is_excerpt = true};
    pl_match_surroundings(match, focus, &scene.ops);
    pl_scene_draw(&scene, canvas, canvas->graph);
    pl_canvas_note(canvas,
                   "Only the surroundings of !%s %s, which has a double outline, are drawn.",
                   pl_match_op_label(match, focus), focus->op->name);
    PL_VEC_FREE(&scene.ops);
}

static void add_item(pl_scene *scene, const pl_diff_item *item)
{
    if (!item->rewrite)
        PL_PUSH(&scene->ops, (pl_match_op *)item->op);
    for (pl_side side = PL_BEFORE; item->rewrite && side <= PL_AFTER; side++)
        for (size_t i = 0; i < item->rewrite->ops[side].count; i++)
            PL_PUSH(&scene->ops, item->rewrite->ops[side].at[i]);
}

static bool is_drawn(const pl_diff_group *group)
{
    return group->kind == PL_GROUP_REWRITE || group->kind == PL_GROUP_CHANGE;
}

static size_t draw_panel(pl_canvas *canvas, const pl_match *match, const pl_diff_group *group,
                         const pl_diff_item *item)
{
    pl_scene scene = {.match = match,
                      .accent = item->oddity ? item->op : NULL,
                      .fold_above = PANEL_UNFOLDED,
                      .most_nodes = PANEL_NODES,
                      .with_sides = true,
                      .with_neighbours = true,
                      .is_excerpt = true};
    add_item(&scene, item);
    size_t count = group->items.count;
    const char *name = group->rule ? group->rule : group->gist;
    const char *heading =
        group->odd_count == count ? "ODD ONE OUT"
        : item->oddity ? pl_intern_format("ODD ONE OUT of %s", pl_count_text((int64_t)count))
                       : pl_intern_format("%s (%s)", pl_shortened(name, HEADING_WIDTH),
                                          count == 1 ? "once" : pl_counted((int64_t)count, "time"));
    const char *detail = item->oddity ? item->oddity : name != group->title ? group->title : NULL;
    Agraph_t *panel = pl_canvas_cluster(canvas, canvas->graph, heading,
                                        detail ? pl_shortened(detail, HEADING_WIDTH + 20) : NULL);
    size_t left_out = pl_scene_draw(&scene, canvas, panel);
    PL_VEC_FREE(&scene.ops);
    return left_out;
}

/* One rule may make many groups, one for each opcode. These wait until every rule has had a turn.
 */
static bool repeats_rule(const pl_diff *diff, const pl_diff_group *group)
{
    const size_t earlier = PL_MIN((size_t)(group - diff->groups.at), MOST_GROUPS_COMPARED);
    for (size_t i = 0; group->rule && !group->odd_count && i < earlier; i++)
        if (diff->groups.at[i].rule == group->rule)
            return true;
    return false;
}

static void draw_panels(pl_canvas *canvas, const pl_diff *diff)
{
    int panels = 0;
    size_t groups_left_out = 0, ops_left_out = 0;
    for (size_t i = 0; i < 2 * diff->groups.count; i++) {
        const bool second_round = i >= diff->groups.count;
        const pl_diff_group *group = &diff->groups.at[second_round ? i - diff->groups.count : i];
        if (!is_drawn(group) || repeats_rule(diff, group) != second_round)
            continue;
        if (panels >= MOST_PANELS || canvas->node_count >= ALL_PANELS_NODES) {
            groups_left_out++;
            continue;
        }
        for (size_t k = 0; k < PL_MIN(group->odd_count + 1, group->items.count); k++) {
            if (k >= MOST_ODD_PANELS && k < group->odd_count)
                continue;
            ops_left_out += draw_panel(canvas, diff->match, group, &group->items.at[k]);
            panels++;
        }
    }
    pl_canvas_note(
        canvas,
        "Each frame is one example of a kind of change. The rest of the graph is left out.");
    if (groups_left_out)
        pl_canvas_note(canvas, "Left out too: %s of change, which the text diff lists.",
                       pl_counted((int64_t)groups_left_out, "other kind"));
    note_left_out(canvas, ops_left_out);
    pl_canvas_stack(canvas, panels == 4 ? 2 : 3);
}

/* Whether the point of the change is how ops are gathered into subgraphs or leaves. */
static bool regroups(const pl_diff *diff)
{
    const pl_match *match = diff->match;
    if (match->graph[PL_AFTER]->root)
        return !match->graph[PL_BEFORE]->root;
    int64_t moved = 0;
    for (size_t i = 0; i < diff->groups.count; i++) {
        const pl_diff_group *group = &diff->groups.at[i];
        if (group->kind == PL_GROUP_CHANGE && !strcmp(group->gist, "subgraph"))
            moved += (int64_t)group->items.count;
    }
    return moved * 2 > match->counts.added + match->counts.changed &&
           moved > 4 * match->counts.removed;
}

static size_t count_subgraphs(const pl_match *match, pl_side side)
{
    pl_map seen = {0};
    for (size_t i = 0; i < match->op_count[side]; i++)
        if (match->ops[side][i].op->subgraph >= 0)
            pl_map_put_index(&seen, (uint64_t)match->ops[side][i].op->subgraph, 0);
    size_t count = seen.count;
    pl_map_release(&seen);
    return count;
}

static void draw_regrouping(pl_canvas *canvas, const pl_diff *diff)
{
    const pl_match *match = diff->match;
    int64_t before = (int64_t)count_subgraphs(match, PL_BEFORE);
    const char *after = pl_counted((int64_t)count_subgraphs(match, PL_AFTER), "subgraph");
    if (match->graph[PL_AFTER]->root)
        pl_canvas_note(canvas, "%s became calls, in a ROOT, of %s; equal subgraphs share one.",
                       pl_counted(before, "subgraph"),
                       pl_counted((int64_t)match->part_count[PL_AFTER] - 1, "leaf function"));
    else if (before)
        pl_canvas_note(canvas, "The ops of %s were regrouped into %s, drawn as frames.",
                       pl_counted(before, "subgraph"), after);
    else
        pl_canvas_note(canvas, "The ops were divided into %s, drawn as frames.", after);
    if (!match->graph[PL_AFTER]->root)
        pl_canvas_note(canvas,
                       "Each runs on one core: a cube core multiplies matrices, and a vector "
                       "core does the rest.");
    const pl_diff_group *first = diff->groups.at;
    for (size_t i = 0; first && i < PL_MIN(first->odd_count, MOST_ODD_PANELS); i++)
        if (first->items.at[i].op)
            pl_canvas_note(canvas, "ODD ONE OUT, !%s: %s",
                           pl_match_op_label(match, first->items.at[i].op),
                           first->items.at[i].oddity);
    pl_draw_overview(canvas, match);
}

void pl_draw_changes(pl_canvas *canvas, const pl_diff *diff)
{
    if (regroups(diff)) {
        draw_regrouping(canvas, diff);
        return;
    }
    size_t before = count_subgraphs(diff->match, PL_BEFORE),
           after = count_subgraphs(diff->match, PL_AFTER);
    if (before != after && !diff->graph[PL_AFTER]->root)
        pl_canvas_note(canvas, "The number of subgraphs went from %zu to %zu.", before, after);
    pl_scene scene = {.match = diff->match,
                      .fold_above = FEW_CHANGES,
                      .most_nodes = CHANGED_GRAPH_NODES,
                      .with_neighbours = true,
                      .with_clusters = true,
                      .is_excerpt = true};
    bool has_odd = false;
    for (size_t i = 0; i < diff->groups.count; i++) {
        const pl_diff_group *group = &diff->groups.at[i];
        has_odd |= group->odd_count > 0;
        for (size_t k = 0;
             is_drawn(group) && k < group->items.count && scene.ops.count <= FEW_CHANGES; k++)
            add_item(&scene, &group->items.at[k]);
    }
    if (scene.ops.count > FEW_CHANGES || has_odd) {
        draw_panels(canvas, diff);
    } else if (scene.ops.count) {
        pl_scene_draw(&scene, canvas, canvas->graph);
        pl_canvas_note(canvas, "Only what changed is drawn, with its neighbours.");
    }
    PL_VEC_FREE(&scene.ops);
}
