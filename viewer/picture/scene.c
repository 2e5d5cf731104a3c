#include "picture/scene.h"

#include "diff/diff.h"

#include "picture/folding.h"
#include "picture/words.h"
#include "text/lines.h"

enum { MOST_NEIGHBOURS = 8, EDGES_PER_NODE = 2, TENSOR_NAME_WIDTH = 32 };

/* One or more ops, or a tensor at which the scene ends. */
typedef struct figure {
    const pl_match_op *op;
    const pl_match_op *tightest; /* of its ops, the one whose range is worst; or NULL */
    const pl_tensor *tensor;
    pl_region *region;
    int64_t count;
    bool is_neighbour;
    Agnode_t *node;
} figure;
typedef PL_VEC(figure *) figures;

typedef struct arrow {
    const figure *from, *to;
    const pl_tensor *tensor; /* NULL if it only says what comes next */
    bool on_side[2];
    bool varies; /* it stands for tensors of several shapes */
} arrow;

typedef struct stage {
    const pl_scene *scene;
    pl_canvas *canvas;
    pl_regions regions;
    bool folding;
    figures cast;
    pl_map by_op, by_key; /* figures */
    pl_map searched;      /* lists of uses whose neighbours were taken */
    pl_map writers;       /* per tensor: the figures of its producers */
    PL_VEC(figures *) writer_lists;
    PL_VEC(arrow) arrows;
    pl_map arrow_by_ends;
    pl_match_ops neighbours;
    pl_arena arena;
} stage;

static figure *figure_of(const stage *s, const pl_match_op *entry)
{
    return pl_map_get(&s->by_op, PL_KEY(pl_match_representative(entry)));
}

/* NULL if it is new and there are `most` figures already. */
static figure *figure_for(stage *s, uint64_t key, figure model, int most)
{
    figure *found = pl_map_get(&s->by_key, key);
    if (found || (int)s->cast.count >= most)
        return found;
    found = PL_ARENA_NEW(&s->arena, figure, 1);
    *found = model;
    pl_map_put(&s->by_key, key, found);
    PL_PUSH(&s->cast, found);
    return found;
}

static void note_range(const stage *s, figure *self, const pl_match_op *entry)
{
    const pl_op_range *range = pl_range_of(s->canvas, entry);
    const pl_op_range *worst = self->tightest ? pl_range_of(s->canvas, self->tightest) : NULL;
    if (range && (!worst || (range->is_fault == worst->is_fault ? range->largest > worst->largest
                                                                : range->is_fault)))
        self->tightest = entry;
}

static bool add_op(stage *s, const pl_match_op *entry, bool is_neighbour, int most)
{
    entry = pl_match_representative(entry);
    if (figure_of(s, entry))
        return true;
    pl_region *region = is_neighbour ? NULL : pl_region_of(&s->regions, s->scene->match, entry);
    bool folded = (s->folding || is_neighbour) && entry != s->scene->accent;
    pl_region *home = region && s->folding && !s->scene->is_excerpt ? region->model : region;
    uint64_t key =
        folded ? pl_hash_mix(pl_tile_key(entry), PL_KEY(home) + is_neighbour) : PL_KEY(entry);
    figure *found = figure_for(
        s, key, (figure){.op = entry, .region = home, .is_neighbour = is_neighbour}, most);
    if (!found)
        return false;
    found->count += home == region;
    note_range(s, found, entry);
    pl_map_put(&s->by_op, PL_KEY(entry), found);
    if (is_neighbour)
        PL_PUSH(&s->neighbours, (pl_match_op *)entry);
    return true;
}

/* For an op without operands: the nearest one in the list that has some. */
static const pl_match_op *next_wired(const pl_match_op *entry, bool forward)
{
    enum { LONGEST_RUN = 32 };
    const pl_op *op = entry->op;
    for (int steps = 0; op && pl_op_is_bare(op) && steps < LONGEST_RUN; steps++)
        op = forward ? op->next : op->previous;
    return op && !pl_op_is_bare(op) ? pl_match_beside(entry, op) : NULL;
}

/* Neighbours that came or went belong to another rewrite; a tensor stands in for them. */
static void add_neighbours(stage *s, const pl_match_op *entry, int most)
{
    const pl_op *op = entry->op;
    for (int forward = 0; pl_op_is_bare(op) && forward < 2; forward++)
        if (next_wired(entry, forward))
            add_op(s, next_wired(entry, forward), true, most);
    pl_op_list controls = {0};
    pl_op_control_inputs(entry->part->function, op, &controls);
    for (size_t i = 0; i < controls.count; i++)
        add_op(s, pl_match_beside(entry, controls.at[i]), true, most);
    PL_VEC_FREE(&controls);
    for (int i = 0; i < op->input_count + op->output_count; i++) {
        const pl_uses *uses = i < op->input_count ? &op->inputs[i]->producers
                                                  : &op->outputs[i - op->input_count]->consumers;
        if (pl_map_get(&s->searched, PL_KEY(uses)))
            continue;
        pl_map_put(&s->searched, PL_KEY(uses), uses);
        PL_EACH_USE (use, *uses)
            if (pl_match_beside(entry, use->op)->twin)
                add_op(s, pl_match_beside(entry, use->op), true, most);
    }
}

static int64_t element_count(const pl_tensor *tensor)
{
    return tensor->shape ? pl_ints_product(tensor->shape) : 0;
}

static void add_arrow(stage *s, const figure *from, const figure *to, const pl_tensor *tensor,
                      pl_side side)
{
    if (!from || !to)
        return;
    uint64_t key = pl_hash_mix(pl_hash_mix(PL_KEY(from), 0), PL_KEY(to));
    int64_t index = pl_map_get_index(&s->arrow_by_ends, key);
    if (index < 0) {
        index = (int64_t)s->arrows.count;
        pl_map_put_index(&s->arrow_by_ends, key, index);
        PL_PUSH(&s->arrows, (arrow){from, to, tensor});
    }
    arrow *found = &s->arrows.at[index];
    if (side == PL_AFTER && !found->on_side[PL_AFTER]) {
        found->tensor = tensor;
        found->varies = false;
    }
    if (tensor && found->tensor && (side == PL_AFTER || !found->on_side[PL_AFTER]) &&
        tensor->shape != found->tensor->shape) {
        found->varies = true;
        found->tensor =
            element_count(tensor) > element_count(found->tensor) ? tensor : found->tensor;
    }
    found->on_side[side] = true;
}

/* Found once a tensor, since one may have thousands of producers and as many consumers. */
static const figures *writers_of(stage *s, const pl_match_op *user, const pl_tensor *tensor)
{
    figures *writers = pl_map_get(&s->writers, PL_KEY(tensor));
    if (writers)
        return writers;
    writers = PL_ARENA_NEW(&s->arena, figures, 1);
    PL_EACH_USE (use, tensor->producers) {
        figure *writer = figure_of(s, pl_match_beside(user, use->op));
        for (size_t i = 0; writer && i < writers->count; i++)
            writer = writers->at[i] == writer ? NULL : writer;
        if (writer)
            PL_PUSH(writers, writer);
    }
    pl_map_put(&s->writers, PL_KEY(tensor), writers);
    PL_PUSH(&s->writer_lists, writers);
    return writers;
}

static bool is_argument(const pl_tensor *tensor)
{
    return (tensor->is_incast || tensor->is_outcast) && tensor->raw->symbol && *tensor->raw->symbol;
}

/* Where many tiles enter or leave, they do so through one tensor for each op that they meet. */
static figure *tensor_figure(stage *s, const figure *user, const pl_match_op *entry,
                             const pl_tensor *tensor, int operand)
{
    pl_region *region = s->scene->match->graph[entry->part->side]->root ? user->region : NULL;
    uint64_t key = is_argument(tensor) && entry->part->function->level != PL_LEVEL_LEAF
                       ? PL_KEY(tensor->raw->symbol)
                   : pl_op_is_opaque(entry->op) ? PL_KEY(pl_opaque_tensor_name(tensor))
                                                : (uint64_t)tensor->magic;
    key = pl_hash_mix(pl_hash_mix(key, operand < 0), PL_KEY(region));
    figure *found = pl_map_get(&s->by_key, key);
    if (found || user->is_neighbour)
        return found;
    uint64_t meeting = pl_hash_mix(
        PL_KEY(user), (uint64_t)(entry->op->opcode == PL_OP_CALL ? operand < 0 : operand));
    found = figure_for(s, s->folding && !is_argument(tensor) ? meeting : key,
                       (figure){.tensor = tensor, .region = region}, s->scene->most_nodes);
    if (found) {
        found->count++;
        pl_map_put(&s->by_key, key, found);
    }
    return found;
}

static bool has_drawn_reader(stage *s, const pl_match_op *user, const pl_tensor *tensor)
{
    uint64_t key = pl_hash_mix(PL_KEY(tensor), 0);
    if (pl_map_get_index(&s->searched, key) < 0) {
        bool drawn = false;
        for (const pl_use *use = tensor->consumers.first; use && !drawn; use = use->next)
            drawn = figure_of(s, pl_match_beside(user, use->op)) != NULL;
        pl_map_put_index(&s->searched, key, drawn);
    }
    return pl_map_get_index(&s->searched, key);
}

static void wire(stage *s, const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    const figure *self = figure_of(s, entry);
    pl_side side = entry->part->side;
    for (int i = 0; i < op->input_count; i++) {
        const figures *writers = writers_of(s, entry, op->inputs[i]);
        for (size_t k = 0; k < writers->count; k++)
            add_arrow(s, writers->at[k], self, op->inputs[i], side);
        if (!writers->count)
            add_arrow(s, tensor_figure(s, self, entry, op->inputs[i], i), self, op->inputs[i],
                      side);
    }
    for (int i = 0; i < op->output_count; i++) {
        const pl_tensor *tensor = op->outputs[i];
        if (tensor->is_outcast || (tensor->consumers.count && !has_drawn_reader(s, entry, tensor)))
            add_arrow(s, self, tensor_figure(s, self, entry, tensor, -1 - i), tensor, side);
    }
    pl_op_list controls = {0};
    pl_op_control_inputs(entry->part->function, op, &controls);
    for (size_t i = 0; i < controls.count; i++)
        add_arrow(s, figure_of(s, pl_match_beside(entry, controls.at[i])), self, NULL, side);
    PL_VEC_FREE(&controls);
    if (pl_op_is_bare(op) && next_wired(entry, false))
        add_arrow(s, figure_of(s, next_wired(entry, false)), self, NULL, side);
    if (pl_op_is_bare(op) && next_wired(entry, true))
        add_arrow(s, self, figure_of(s, next_wired(entry, true)), NULL, side);
}

/* A twin that lived in another function was wired to things that are not in this scene. */
static void wire_both_sides(stage *s, const pl_match_op *entry)
{
    entry = pl_match_representative(entry);
    if (!figure_of(s, entry))
        return;
    if (entry->twin && entry->twin->part == entry->part->twin)
        wire(s, entry->twin);
    wire(s, entry);
}

static const char *times(int64_t count, const char *text)
{
    return count > 1 ? pl_intern_format("%s \u00d7 %s", pl_count_text(count), text) : text;
}

static void draw_tensor(const stage *s, figure *self, Agraph_t *parent)
{
    const pl_tensor *tensor = self->tensor;
    const pl_op *writer = tensor->producers.first ? tensor->producers.first->op : NULL;
    const char *name = is_argument(tensor) ? pl_shortened(tensor->raw->symbol, TENSOR_NAME_WIDTH)
                                           : pl_intern_format("%%%lld", (long long)tensor->magic);
    if (pl_graph_is_opaque(s->scene->match->graph[PL_AFTER]))
        name = pl_name_words(pl_opaque_tensor_name(tensor));
    if (writer && writer->constant)
        name = "constant";
    if (self->count > 1)
        name = pl_intern_format("%s and %s more", name, pl_count_text(self->count - 1));
    self->node = pl_canvas_node(s->canvas, parent, PL_LOOK_TENSOR);
    pl_canvas_text(self->node, "label", &name, 1);
    const char *tooltip =
        writer ? pl_intern_format("%s, from %s", pl_tensor_words(tensor), writer->name)
               : pl_tensor_words(tensor);
    pl_canvas_text(self->node, "tooltip", &tooltip, 1);
}

static void draw_op(const stage *s, figure *self, Agraph_t *parent)
{
    const pl_match *match = s->scene->match;
    const pl_match_op *entry = self->op;
    pl_look look = self->is_neighbour ? PL_LOOK_NEIGHBOUR : pl_look_of(entry);
    const pl_op_range *range = self->tightest ? pl_range_of(s->canvas, self->tightest) : NULL;
    const char *mark = pl_look_mark(look);
    if (range && range->is_fault) {
        look = PL_LOOK_FAULT;
        mark = pl_intern_format("%s%s", pl_look_mark(look), mark);
    }
    self->node = pl_canvas_node(s->canvas, parent, look);
    s->canvas->has_folds |= self->count > 1;
    pl_names details = {0};
    pl_op_details(match, entry, &details);
    const pl_op *first = s->scene->ops.at[0]->op;
    /* Tiles repeat the origin of the op that they replace. */
    if (self->count > 1 && !entry->twin && first != entry->op && pl_same_origin(first, entry->op))
        details.count = 0;
    else if (self->is_neighbour || (s->scene->brief && entry->twin))
        details.count = entry->op->source.node || entry->op->source.file;
    if (range && (!entry->op->constant || range->is_fault))
        pl_range_details(range, &details);
    pl_canvas_label(self->node,
                    pl_intern_format("%s%s", mark, times(self->count, pl_op_words(match, entry))),
                    &details);
    PL_VEC_FREE(&details);
    pl_op_tooltip(s->canvas, self->node, match, range ? self->tightest : entry);
    if (entry->op->output_count &&
        (look == PL_LOOK_PLAIN || (look == PL_LOOK_CHANGED && s->scene->brief)))
        pl_canvas_tint(s->canvas, self->node, entry->op->outputs[0]->memory);
    if (entry == s->scene->accent)
        pl_canvas_set(self->node, "peripheries", "2");
}

static void draw_sides(const stage *s, Agraph_t *parent, Agraph_t *sides[2])
{
    bool present[2] = {false, false};
    for (size_t i = 0; i < s->cast.count; i++)
        if (s->cast.at[i]->op && !s->cast.at[i]->op->twin)
            present[s->cast.at[i]->op->part->side] = true;
    for (pl_side side = PL_BEFORE; present[PL_BEFORE] && present[PL_AFTER] && side <= PL_AFTER;
         side++)
        sides[side] =
            pl_canvas_cluster(s->canvas, parent, side == PL_BEFORE ? "before" : "after", NULL);
}

static void draw_figures(const stage *s, Agraph_t *parent)
{
    pl_map clusters = {0};
    Agraph_t *sides[2] = {parent, parent};
    if (s->scene->with_sides)
        draw_sides(s, parent, sides);
    for (size_t i = 0; i < s->cast.count; i++) {
        figure *self = s->cast.at[i];
        Agraph_t *home = self->region ? pl_map_get(&clusters, PL_KEY(self->region)) : parent;
        if (!home) {
            pl_region shown = *self->region;
            shown.alike = s->folding && !s->scene->is_excerpt ? shown.alike : 1;
            home = pl_canvas_cluster(
                s->canvas, parent, pl_region_heading(&shown, s->scene->match),
                s->scene->is_excerpt ? NULL : pl_region_detail(&shown, s->scene->match));
            pl_map_put(&clusters, PL_KEY(self->region), home);
        }
        if (self->op && !self->op->twin && !self->is_neighbour && !self->region)
            home = sides[self->op->part->side];
        (self->op ? draw_op : draw_tensor)(s, self, home);
    }
    pl_map_release(&clusters);
}

static void draw_arrows(const stage *s)
{
    size_t room = EDGES_PER_NODE * PL_MAX(s->cast.count, MOST_NEIGHBOURS * 2);
    for (size_t i = 0; i < PL_MIN(s->arrows.count, room); i++) {
        const arrow *self = &s->arrows.at[i];
        const pl_match_op *reader = self->to->op ? self->to->op : self->from->op;
        bool moved_house = reader->twin && reader->twin->part != reader->part->twin;
        pl_look look = !self->on_side[PL_AFTER]                    ? PL_LOOK_REMOVED
                       : !self->on_side[PL_BEFORE] && !moved_house ? PL_LOOK_ADDED
                                                                   : PL_LOOK_PLAIN;
        Agedge_t *edge = pl_canvas_edge(s->canvas, self->from->node, self->to->node, look);
        const char *label = !self->tensor ? " then"
                                          : pl_intern_format(" %s%s", pl_tensor_words(self->tensor),
                                                             self->varies ? " *" : "");
        pl_canvas_text(edge, "label", &label, 1);
        if (!self->tensor)
            pl_canvas_set(edge, "style", "dotted");
        s->canvas->has_mixed_shapes |= self->varies;
    }
    s->canvas->edges_left_out += (int64_t)(s->arrows.count - PL_MIN(s->arrows.count, room));
}

static void release(stage *s)
{
    for (size_t i = 0; i < s->writer_lists.count; i++)
        PL_VEC_FREE(s->writer_lists.at[i]);
    PL_VEC_FREE(&s->writer_lists);
    PL_VEC_FREE(&s->cast);
    PL_VEC_FREE(&s->neighbours);
    PL_VEC_FREE(&s->arrows);
    pl_map *maps[] = {&s->by_op, &s->by_key, &s->searched, &s->writers, &s->arrow_by_ends};
    for (size_t i = 0; i < PL_COUNT_OF(maps); i++)
        pl_map_release(maps[i]);
    pl_regions_release(&s->regions);
    pl_arena_release(&s->arena);
}

size_t pl_scene_draw(const pl_scene *scene, pl_canvas *canvas, Agraph_t *parent)
{
    const pl_match_ops *ops = &scene->ops;
    stage s = {.scene = scene, .canvas = canvas, .folding = ops->count > scene->fold_above};
    if (scene->with_clusters)
        pl_regions_find(&s.regions, scene->match, ops);
    /* The rest of the room is for neighbours and tensors. */
    int most_ops = scene->most_nodes * 4 / 5;
    size_t left_out = 0;
    if (scene->accent)
        add_op(&s, scene->accent, false, most_ops);
    for (size_t i = 0; i < ops->count; i++)
        left_out += !add_op(&s, ops->at[i], false, most_ops);
    int most = PL_MIN(scene->most_nodes, (int)s.cast.count + MOST_NEIGHBOURS);
    for (size_t i = 0; scene->with_neighbours && i < ops->count; i++) {
        const figure *self = figure_of(&s, ops->at[i]);
        if (!self || self->is_neighbour)
            continue;
        add_neighbours(&s, ops->at[i], most);
        if (ops->at[i]->twin && ops->at[i]->twin->part == ops->at[i]->part->twin)
            add_neighbours(&s, ops->at[i]->twin, most);
    }
    for (size_t i = 0; i < ops->count; i++)
        wire_both_sides(&s, ops->at[i]);
    for (size_t i = 0; i < s.neighbours.count; i++)
        wire_both_sides(&s, s.neighbours.at[i]);
    draw_figures(&s, parent);
    draw_arrows(&s);
    release(&s);
    return left_out;
}
