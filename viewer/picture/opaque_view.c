/* A whole opaque graph. Such a network is mostly weights and one long chain, so weights are listed
 * on the ops that read them, and the chain is cut, where few edges cross, into columns. No edge
 * joins two columns, which lets Graphviz set them side by side. */
#include "picture/views.h"

#include "diff/print.h"
#include "match/stages.h"
#include "picture/words.h"

enum {
    COLUMN_OPS = 14, /* a column is cut at the first narrow place past this many */
    MOST_COLUMNS = 6,
    LINE_WIDTH = 40,
    MOST_LIST_LINES = 3,
    MOST_EDGES = PL_PICTURE_MAX_NODES * 3 / 2,
};

typedef struct place {
    Agnode_t *node;
    Agraph_t *column;
    int column_number;
    size_t position; /* among the ops that are drawn */
} place;

typedef struct view {
    pl_canvas *canvas;
    const pl_match *match;
    const pl_match_part *part;
    pl_match_ops ops; /* graph by graph, producers first */
    place *places;    /* by slot */
    pl_map stubs;
    int64_t edge_count;
} view;

static bool is_weight(const pl_op *op)
{
    return op && pl_attrs_flag(op->extra, PL_KEY_CONSTANT) && op->output_count == 1 &&
           op->outputs[0]->consumers.count && !op->input_count && !op->awaited_tokens &&
           !op->produced_tokens;
}

/* Sources are moved down to their first reader, so that none stretches over the columns. */
static void list_op(view *v, const pl_op *op, bool *listed)
{
    if (!listed[op->slot] && !is_weight(op))
        PL_PUSH(&v->ops, v->part->by_slot[op->slot]);
    listed[op->slot] = true;
}

static bool waits_for_a_reader(const pl_op *op)
{
    return !op->input_count && !op->awaited_tokens && !op->produced_tokens && op->output_count &&
           op->outputs[0]->consumers.count;
}

static int by_graph_and_position(const void *left, const void *right, void *context)
{
    const place *places = context;
    const pl_op *a = (*(pl_match_op *const *)left)->op, *b = (*(pl_match_op *const *)right)->op;
    return a->subgraph != b->subgraph
               ? PL_COMPARE(a->subgraph, b->subgraph)
               : PL_COMPARE(places[a->slot].position, places[b->slot].position);
}

static void number_ops(const view *v)
{
    for (size_t i = 0; i < v->ops.count; i++)
        v->places[v->ops.at[i]->op->slot].position = i;
}

static void list_ops(view *v)
{
    pl_match_ops order = {0};
    bool *listed = PL_NEW(bool, v->part->function->ops.count + 1);
    pl_match_order(v->part, &order);
    for (size_t i = 0; i < order.count; i++) {
        const pl_op *op = order.at[i]->op;
        for (int k = 0; k < op->input_count; k++) {
            const pl_op *source = pl_tensor_producer(op->inputs[k]);
            if (source && waits_for_a_reader(source))
                list_op(v, source, listed);
        }
        if (!waits_for_a_reader(op))
            list_op(v, op, listed);
    }
    number_ops(v);
    if (v->ops.count)
        qsort_r(v->ops.at, v->ops.count, sizeof(pl_match_op *), by_graph_and_position, v->places);
    number_ops(v);
    free(listed);
    PL_VEC_FREE(&order);
}

/* How many ops from `first` up to `cut` are read at `cut` or later. */
static size_t count_crossing(const view *v, size_t first, size_t cut)
{
    size_t count = 0;
    for (size_t i = first; i < cut; i++) {
        const pl_op *op = v->ops.at[i]->op;
        bool crosses = false;
        for (int k = 0; k < op->output_count; k++)
            PL_EACH_USE (use, op->outputs[k]->consumers)
                crosses |= v->places[use->op->slot].position >= cut;
        count += crosses;
    }
    return count;
}

static size_t end_of_column(const view *v, size_t first, size_t height)
{
    size_t end = first;
    while (end < v->ops.count && v->ops.at[end]->op->subgraph == v->ops.at[first]->op->subgraph)
        end++;
    if (end - first <= height * 3 / 2)
        return end;
    size_t best = first + height, fewest = SIZE_MAX;
    for (size_t cut = best; cut < first + height * 3 / 2; cut++) {
        const size_t crossing = count_crossing(v, first, cut);
        best = crossing < fewest ? cut : best;
        fewest = PL_MIN(fewest, crossing);
    }
    return best;
}

/* Fills a few lines with the items, and empties the list. */
static void add_wrapped(pl_names *lines, const char *lead, pl_names *items)
{
    const size_t first = lines->count;
    for (size_t i = 0; i < items->count; i++) {
        const char *item = pl_shortened(items->at[i], LINE_WIDTH);
        if (i && strlen(lines->at[lines->count - 1]) + strlen(item) < LINE_WIDTH) {
            const char **last = &lines->at[lines->count - 1];
            *last = pl_intern_format("%s, %s", *last, item);
        } else if (lines->count - first < MOST_LIST_LINES) {
            PL_PUSH(lines, pl_intern_format("%s%s", i ? "" : lead, item));
        } else {
            PL_PUSH(lines, pl_intern_format("and %zu more", items->count - i));
            break;
        }
    }
    PL_VEC_FREE(items);
}

static void draw_op(const view *v, const pl_match_op *entry, place *self)
{
    const pl_op *op = entry->op;
    const bool broken = pl_attrs_find(op->extra, PL_KEY_DEFECTS);
    self->node = pl_canvas_node(v->canvas, self->column, broken ? PL_LOOK_FAULT : PL_LOOK_PLAIN);
    pl_names lines = {0}, items = {0};
    pl_op_details(v->match, entry, &lines);
    if (pl_op_originals_text(op) != op->source.node)
        pl_op_list_of(op, PL_KEY_ORIGINALS, &items);
    add_wrapped(&lines, "for ", &items);
    for (int i = 0; i < op->input_count; i++)
        if (is_weight(pl_tensor_producer(op->inputs[i])) && op->inputs[i]->shape)
            PL_PUSH(&items, pl_ints_text(op->inputs[i]->shape));
    add_wrapped(&lines, "const ", &items);
    pl_canvas_label(self->node, pl_op_words(v->match, entry), &lines);
    pl_op_tooltip(v->canvas, self->node, v->match, entry);
    PL_VEC_FREE(&lines);
}

static void draw_columns(view *v)
{
    const size_t height = PL_MAX(COLUMN_OPS, v->ops.count / MOST_COLUMNS);
    int number = 0;
    for (size_t first = 0, end; first < v->ops.count; first = end) {
        end = end_of_column(v, first, height);
        const pl_op *op = v->ops.at[first]->op;
        const bool continues = first && v->ops.at[first - 1]->op->subgraph == op->subgraph;
        const bool goes_on = end < v->ops.count && v->ops.at[end]->op->subgraph == op->subgraph;
        number = continues ? number + 1 : 1;
        const char *name = pl_attrs_string(op->extra, PL_KEY_GRAPH);
        Agraph_t *column = pl_canvas_cluster(
            v->canvas, v->canvas->graph,
            pl_intern_format("%s %s", op->subgraph < 0 ? "graph" : "subgraph",
                             pl_shortened(name ? name : "", 2 * (size_t)LINE_WIDTH)),
            continues || goes_on ? pl_intern_format("part %d", number) : NULL);
        for (size_t i = first; i < end; i++) {
            place *self = &v->places[v->ops.at[i]->op->slot];
            self->column = column;
            self->column_number = number;
            draw_op(v, v->ops.at[i], self);
        }
    }
}

static void draw_edge(const view *v, Agnode_t *from, Agnode_t *to, const pl_tensor *tensor)
{
    Agedge_t *edge = pl_canvas_edge(v->canvas, from, to, PL_LOOK_PLAIN);
    const char *label = pl_intern_format(" %s", tensor ? pl_tensor_words(tensor) : "control");
    pl_canvas_text(edge, "label", &label, 1);
    if (!tensor)
        pl_canvas_set(edge, "style", "dotted");
}

static Agnode_t *draw_stub(const view *v, Agraph_t *column, const char *text)
{
    Agnode_t *node = pl_canvas_node(v->canvas, column, PL_LOOK_TENSOR);
    pl_canvas_text(node, "label", &text, 1);
    return node;
}

/* `tensor` is NULL for a control edge. */
static void join(view *v, const pl_op *source, const place *to, const pl_tensor *tensor)
{
    const place *from = &v->places[source->slot];
    if (!from->node)
        return;
    const uint64_t key =
        pl_hash_mix(PL_KEY(tensor ? (const void *)tensor : source), (uint64_t)to->column_number);
    Agnode_t *start = from->column == to->column ? from->node : pl_map_get(&v->stubs, key);
    if (v->edge_count == MOST_EDGES ||
        (!start && v->canvas->node_count + 2 > PL_PICTURE_MAX_NODES)) {
        v->canvas->edges_left_out++;
        return;
    }
    v->edge_count++;
    if (!start) {
        const char *name = tensor ? pl_opaque_tensor_name(tensor) : source->source.node;
        start = draw_stub(v, to->column,
                          pl_intern_format("%s, from part %d", pl_name_words(name ? name : ""),
                                           from->column_number));
        pl_map_put(&v->stubs, key, start);
        draw_edge(v, from->node,
                  draw_stub(v, from->column, pl_intern_format("to part %d", to->column_number)),
                  tensor);
    }
    draw_edge(v, start, to->node, tensor);
}

static void draw_inputs(view *v, const pl_op *op)
{
    const place *self = &v->places[op->slot];
    for (int i = 0; i < op->input_count; i++)
        PL_EACH_USE (use, op->inputs[i]->producers)
            join(v, use->op, self, op->inputs[i]);
    pl_op_list controls = {0};
    pl_op_control_inputs(v->part->function, op, &controls);
    for (size_t i = 0; i < controls.count; i++)
        join(v, controls.at[i], self, NULL);
    PL_VEC_FREE(&controls);
}

void pl_draw_opaque(pl_canvas *canvas, const pl_match *match)
{
    view v = {canvas, match, match->parts[PL_AFTER]};
    v.places = PL_NEW(place, v.part->function->ops.count + 1);
    list_ops(&v);
    if (v.ops.count < v.part->count)
        pl_canvas_note(canvas, "Not drawn but listed as \"const\" on their readers: %s.",
                       pl_counted((int64_t)(v.part->count - v.ops.count), "constant"));
    const size_t most = PL_PICTURE_MAX_NODES * 4 / 5; /* the rest is for the ends of cut edges */
    if (v.ops.count > most)
        pl_canvas_note(canvas, "Left out: the last %s. --op NAME draws the surroundings of any op.",
                       pl_counted((int64_t)(v.ops.count - most), "op"));
    v.ops.count = PL_MIN(v.ops.count, most);
    draw_columns(&v);
    for (size_t i = 0; i < v.ops.count; i++)
        draw_inputs(&v, v.ops.at[i]->op);
    pl_map_release(&v.stubs);
    PL_VEC_FREE(&v.ops);
    free(v.places);
}
