/* A column for each pipe. An op sits as high as its pipe and the flags before it allow, so two ops
 * that nothing orders can be seen side by side. */
#include "picture/views.h"

#include "ops/ops.h"
#include "picture/words.h"

enum { ROW = 24, BOX_HEIGHT = 19, COLUMN = 230, BOX_WIDTH = 150, FLAG_HEIGHT = 14 };

/* In the order in which data flows through them. */
static const struct {
    pl_pipe pipe;
    const char *job;
} lanes[] = {
    {PL_PIPE_MTE2, "loads from DDR"},   {PL_PIPE_MTE1, "moves L1 to L0"},
    {PL_PIPE_M, "multiplies matrices"}, {PL_PIPE_FIX, "moves results out of L0C"},
    {PL_PIPE_V, "computes on vectors"}, {PL_PIPE_MTE3, "stores from UB"},
    {PL_PIPE_S, "scalar work"},
};

typedef struct slot {
    size_t lane;
    int row;
    Agnode_t *node;
    const struct slot *set_by;
} slot;

typedef struct chart {
    const pl_timeline *timeline;
    slot *slots; /* by step */
    pl_map slot_by_op, slot_by_flag;
    int next_row[PL_COUNT_OF(lanes)];
} chart;

static size_t lane_of(const pl_op *op)
{
    pl_pipe pipe = op->opcode == PL_OP_BAR_V      ? PL_PIPE_V
                   : op->opcode == PL_OP_BAR_M    ? PL_PIPE_M
                   : op->opcode == PL_OP_SYNC_SRC ? op->sync.setter
                   : op->opcode == PL_OP_SYNC_DST ? op->sync.waiter
                                                  : pl_op_pipe(op);
    size_t lane = 0;
    while (lane + 1 < PL_COUNT_OF(lanes) && lanes[lane].pipe != pipe)
        lane++;
    return lane;
}

static int row_after_producers(const chart *c, const pl_op *op)
{
    int row = 0;
    for (int i = 0; i < op->input_count; i++) {
        PL_EACH_USE (use, op->inputs[i]->producers) {
            const slot *producer = pl_map_get(&c->slot_by_op, PL_KEY(use->op));
            row = producer ? PL_MAX(row, producer->row + 1) : row;
        }
    }
    return row;
}

static void place_step(chart *c, size_t step)
{
    const pl_op *op = c->timeline->steps.at[step]->op;
    slot *self = &c->slots[step];
    self->lane = lane_of(op);
    self->row = c->next_row[self->lane];
    if (op->opcode == PL_OP_SYNC_SRC)
        pl_map_put(&c->slot_by_flag, pl_sync_key(op->sync), self);
    if (op->opcode == PL_OP_SYNC_DST) {
        self->set_by = pl_map_get(&c->slot_by_flag, pl_sync_key(op->sync));
        pl_map_put(&c->slot_by_flag, pl_sync_key(op->sync), NULL);
        self->row = self->set_by ? PL_MAX(self->row, self->set_by->row) : self->row;
    }
    /* Without syncs, the data says what they will have to enforce. */
    if (!pl_graph_has(c->timeline->match->graph[PL_AFTER], PL_PROP_SYNCHRONISED))
        self->row = PL_MAX(self->row, row_after_producers(c, op));
    for (size_t lane = 0; op->opcode == PL_OP_BAR_ALL && lane < PL_COUNT_OF(lanes); lane++)
        self->row = PL_MAX(self->row, c->next_row[lane]);
    for (size_t lane = 0; lane < PL_COUNT_OF(lanes); lane++)
        if (lane == self->lane || op->opcode == PL_OP_BAR_ALL)
            c->next_row[lane] = self->row + 1;
    pl_map_put(&c->slot_by_op, PL_KEY(op), self);
}

static const char *step_words(const pl_match *match, const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    if (op->opcode == PL_OP_SYNC_SRC)
        return pl_intern_format("set flag %d for %s", op->sync.event,
                                pl_pipe_name(op->sync.waiter));
    if (op->opcode == PL_OP_SYNC_DST)
        return pl_intern_format("wait for %s flag %d", pl_pipe_name(op->sync.setter),
                                op->sync.event);
    if (pl_op_has_trait(op, PL_SYNCS))
        return pl_starts_with(op->name, "BAR.") ? pl_intern_format("barrier %s", op->name)
                                                : op->name;
    return pl_intern_format("%s !%lld", pl_op_words(match, entry), (long long)op->magic);
}

static void draw_step(const chart *c, pl_canvas *canvas, size_t step, double centre)
{
    const pl_timeline *timeline = c->timeline;
    const pl_match_op *entry = timeline->steps.at[step];
    slot *self = &c->slots[step];
    bool syncs = pl_op_has_trait(entry->op, PL_SYNCS);
    pl_look look = pl_timeline_blames(timeline, entry) ? PL_LOOK_FAULT : pl_look_of(entry);

    self->node = pl_canvas_box(
        canvas, look,
        (pl_place){centre - BOX_WIDTH / 2.0, self->row * ROW, BOX_WIDTH,
                   syncs ? FLAG_HEIGHT : BOX_HEIGHT},
        pl_intern_format("%s%s", pl_look_mark(look), step_words(timeline->match, entry)));
    pl_op_tooltip(canvas, self->node, timeline->match, entry);
    if (look == PL_LOOK_PLAIN && entry->op->output_count)
        pl_canvas_tint(canvas, self->node, entry->op->outputs[0]->memory);
    if (entry == timeline->focus)
        pl_canvas_set(self->node, "peripheries", "2");
}

static void join(pl_canvas *canvas, const slot *from, const slot *to, pl_look look)
{
    if (!from || !to || from == to)
        return;
    Agedge_t *edge = pl_canvas_edge(canvas, from->node, to->node, look);
    pl_canvas_set(edge, "tailport", from->lane < to->lane ? "e" : "w");
    pl_canvas_set(edge, "headport", from->lane > to->lane ? "e" : "w");
    if (look == PL_LOOK_FAULT)
        pl_canvas_set(edge, "xlabel", "race");
}

void pl_draw_pipes(pl_canvas *canvas, const pl_timeline *timeline)
{
    chart c = {.timeline = timeline, .slots = PL_NEW(slot, timeline->steps.count + 1)};
    bool used[PL_COUNT_OF(lanes)] = {false};
    for (size_t i = 0; i < timeline->steps.count; i++) {
        place_step(&c, i);
        used[c.slots[i].lane] = true;
    }
    pl_canvas_note(canvas,
                   "The pipes run side by side, and time runs downwards. An arrow is a flag: "
                   "one pipe waits until the other has got that far.");
    double centres[PL_COUNT_OF(lanes)] = {0}, centre = 0;
    for (size_t lane = 0; lane < PL_COUNT_OF(lanes); lane++) {
        if (!used[lane])
            continue;
        centres[lane] = centre += COLUMN;
        Agnode_t *header = pl_canvas_box(
            canvas, PL_LOOK_PLAIN,
            (pl_place){centre - BOX_WIDTH / 2.0, -ROW * 1.8, BOX_WIDTH, ROW * 1.4}, "");
        const char *job = lanes[lane].job;
        pl_canvas_label(header, pl_intern_format("pipe %s", pl_pipe_name(lanes[lane].pipe)),
                        &(pl_names){.at = &job, .count = 1});
    }
    for (size_t i = 0; i < timeline->steps.count; i++) {
        draw_step(&c, canvas, i, centres[c.slots[i].lane]);
        join(canvas, c.slots[i].set_by, &c.slots[i],
             timeline->steps.at[i]->twin ? PL_LOOK_PLAIN : PL_LOOK_ADDED);
    }
    for (size_t i = 0; i < timeline->clashes.count; i++) {
        pl_clash clash = timeline->clashes.at[i];
        if (clash.other && !pl_op_has_trait(clash.op->op, PL_SYNCS))
            join(canvas, pl_map_get(&c.slot_by_op, PL_KEY(clash.other->op)),
                 pl_map_get(&c.slot_by_op, PL_KEY(clash.op->op)), PL_LOOK_FAULT);
    }
    free(c.slots);
    pl_map_release(&c.slot_by_op);
    pl_map_release(&c.slot_by_flag);
}
