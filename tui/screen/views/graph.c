/* An op as a box, under its producers and over its consumers. One of each is marked, and is where
 * up and down lead; a tall window shows the marked ones' neighbours too. The sheet is never drawn:
 * it lists the ops for searching. */
#include "diff/print.h"
#include "ir/query.h"
#include "picture/words.h"
#include "screen/glyphs.h"
#include "screen/views/parts.h"

enum {
    EDGE_ROWS = 2, /* a label, and the line that gathers the edges */
    NARROWEST_BOX = 24,
    WIDEST_BOX = 40,
    NARROWEST_FOCUS = 34,
    WIDEST_FOCUS = 110,
    MOST_FOCUS_LINES = 10,
};

typedef struct box {
    pl_names lines;
    pl_ink ink;
    const char *tag;   /* set into its top edge, or NULL */
    const char *alarm; /* set into its bottom edge, or NULL */
    bool is_focus, is_active, has_inlet, has_outlet;
} box;

typedef struct drawing {
    pl_browser *browser;
    const pl_match *match;
    pl_area area;
    int box_rows;
} drawing;

/* Nothing is drawn outside the area, however small it is. */
static void put(const drawing *d, int y, int x, pl_ink ink, const char *text)
{
    if (y >= d->area.top && y < d->area.top + d->area.rows)
        pl_terminal_put(y, x, d->area.columns - x, ink, text);
}

static void put_centred(const drawing *d, int y, int centre, int columns, pl_ink ink,
                        const char *text)
{
    text = pl_clipped(text, columns);
    put(d, y, centre - pl_columns(text) / 2, ink, text);
}

static void draw_box(const drawing *d, const box *b, pl_area at)
{
    static const char *const strokes[2][7] = {{"┌", "┐", "└", "┘", "─", "│", "┬"},
                                              {"╔", "╗", "╚", "╝", "═", "║", "╤"}};
    const char *const *stroke = strokes[b->is_focus];
    const int right = at.left + at.columns - 1, bottom = at.top + at.rows - 1;
    const int centre = at.left + at.columns / 2;
    for (int x = at.left; x <= right; x++) {
        put(d, at.top, x, b->ink, stroke[x == at.left ? 0 : x == right ? 1 : 4]);
        put(d, bottom, x, b->ink, stroke[x == at.left ? 2 : x == right ? 3 : 4]);
    }
    for (int i = 0; i < at.rows - 2; i++) {
        put(d, at.top + 1 + i, at.left, b->ink, stroke[5]);
        put(d, at.top + 1 + i, right, b->ink, stroke[5]);
        if ((size_t)i < b->lines.count)
            put(d, at.top + 1 + i, at.left + 2, i ? PL_STYLE_PLAIN : b->ink | PL_INK_BOLD,
                pl_clipped(b->lines.at[i], at.columns - 4));
    }
    if (b->has_inlet)
        put(d, at.top, centre, PL_STYLE_PLAIN, "▼");
    if (b->has_outlet)
        put(d, bottom, centre, b->ink, stroke[6]);
    if (b->tag)
        put(d, at.top, at.left + 1, PL_INK_BOLD | (b->is_active ? PL_INK_REVERSE : 0), b->tag);
    if (b->alarm)
        put(d, bottom, at.left + 1, PL_STYLE_REMOVED | PL_INK_BOLD | PL_INK_REVERSE, b->alarm);
}

static box box_of_op(const drawing *d, const pl_match_op *op)
{
    static const char *const alarms[PL_RANGE_EVENTS][2] = {
        [PL_RANGE_OVERFLOW] = {" overflow ", " OVERFLOW "},
        [PL_RANGE_INTEGER_OVERFLOW] = {" wraps ", " WRAPS "},
        [PL_RANGE_INVALID] = {" invalid ", " INVALID "},
        [PL_RANGE_UNDERFLOW] = {" underflow ", " UNDERFLOW "},
    };
    pl_style style;
    const char *mark = pl_entry_mark(op, &style);
    box made = {.ink = style == PL_STYLE_FAINT ? PL_STYLE_PLAIN : style};
    PL_PUSH(&made.lines,
            pl_intern_format("%s%s!%lld %s", *mark == ' ' ? "" : mark, *mark == ' ' ? "" : " ",
                             (long long)op->op->magic, pl_op_words(d->match, op)));
    const pl_finding *fault = pl_fault_naming(d->browser->spot.stop, d->match, op);
    if (fault)
        made.alarm = fault->suspects->op == op->op->magic ? " FAULT " : " INVOLVED ";
    const pl_op_range *range = pl_gauge_range(&d->browser->gauge, &d->browser->spot, op);
    for (int event = PL_RANGE_EVENTS; !fault && range && event-- > 0;)
        made.alarm = range->events[event] ? alarms[event][range->is_fault] : made.alarm;
    return made;
}

static box box_of(const drawing *d, const pl_neighbour *neighbour, bool is_consumer, int columns)
{
    if (neighbour->op) {
        box made = box_of_op(d, neighbour->op);
        /* The end of a path or of a node's name says the most. */
        const pl_op *op = neighbour->op->op;
        const char *origin = pl_browser_origin(d->browser, neighbour->op);
        const char *work = pl_leaf_work(d->match, neighbour->op);
        if (work)
            PL_PUSH(&made.lines, work);
        else if (origin)
            PL_PUSH(&made.lines,
                    pl_clipped_left(op->source.node ? origin : pl_path_name(origin), columns - 4));
        else
            pl_op_details(d->match, neighbour->op, &made.lines);
        return made;
    }
    const pl_tensor *tensor = neighbour->tensor;
    box made = {.ink = PL_STYLE_FAINT};
    const char *role = is_consumer ? (tensor->is_outcast ? "output" : "no reader of")
                                   : (tensor->is_incast ? "input" : "no producer of");
    PL_PUSH(&made.lines, pl_intern_format("%s %%%lld", role, (long long)tensor->magic));
    if (tensor->raw->symbol)
        PL_PUSH(&made.lines, tensor->raw->symbol);
    return made;
}

static box box_of_focus(const drawing *d, const pl_match_op *op)
{
    box made = box_of_op(d, op);
    const char *line = pl_op_line(op->op);
    line += pl_starts_with(line, op->op->name) ? strlen(op->op->name) : 0;
    if (pl_leaf_work(d->match, op))
        PL_PUSH(&made.lines, pl_leaf_work(d->match, op));
    if (*line)
        PL_PUSH(&made.lines, line + (*line == ' '));
    const size_t origin_line = made.lines.count;
    const char *origin = pl_browser_origin(d->browser, op);
    pl_op_details(d->match, op, &made.lines);
    if (pl_op_origin(op->op) && *pl_browser_sharing(d->browser, op))
        made.lines.at[origin_line] = pl_clipped_left(
            op->op->source.node ? origin : pl_path_name(origin), d->area.columns - 6);
    made.is_focus = true;
    return made;
}

/* The line that joins the boxes at these columns to the one at `anchor`. */
static void draw_bus(const drawing *d, int y, const int *centres, int count, int anchor,
                     bool is_below)
{
    enum { UP = 1, DOWN = 2, LEFT = 4, RIGHT = 8 };
    static const char *const joints[] = {" ", "│", "│", "│", "─", "┘", "┐", "┤",
                                         "─", "└", "┌", "├", "─", "┴", "┬", "┼"};
    const int first = PL_MIN(centres[0], anchor), last = PL_MAX(centres[count - 1], anchor);
    for (int x = first; x <= last; x++) {
        int arms = (x > first ? LEFT : 0) | (x < last ? RIGHT : 0);
        arms |= x == anchor ? (is_below ? UP : DOWN) : 0;
        for (int i = 0; i < count; i++)
            arms |= x == centres[i] ? (is_below ? DOWN : UP) : 0;
        put(d, y, x, PL_STYLE_PLAIN, joints[arms]);
    }
}

typedef struct tier {
    pl_neighbours neighbours;
    size_t mark;
    bool is_below, is_nearest, has_further;
    int bus;    /* the row next to the box that it hangs on */
    int anchor; /* that box's middle column */
} tier;

static void draw_neighbour(const drawing *d, const tier *t, size_t index, int centre, int columns)
{
    const pl_neighbour *neighbour = &t->neighbours.at[index];
    const bool is_marked = index == t->mark, continues = is_marked && t->has_further;
    box b = box_of(d, neighbour, t->is_below, columns);
    b.has_inlet = t->is_below || continues;
    b.has_outlet = !t->is_below || continues;
    b.tag = is_marked && t->is_nearest ? (t->is_below ? "[j]" : "[k]") : NULL;
    b.is_active = t->is_below == d->browser->graph.marks_consumers;
    const int top = t->is_below ? t->bus + EDGE_ROWS : t->bus - EDGE_ROWS - d->box_rows + 1;
    draw_box(d, &b, (pl_area){top, centre - columns / 2, d->box_rows, columns});
    put_centred(d, t->bus + (t->is_below ? 1 : -1), centre, columns, PL_STYLE_PLAIN,
                neighbour->tensor ? pl_tensor_words(neighbour->tensor)
                                  : pl_intern_format("┆ %s ┆", neighbour->bond));
    PL_VEC_FREE(&b.lines);
}

/* Draws those that fit, the marked one among them, and gives its middle column. */
static int draw_tier(const drawing *d, const tier *t)
{
    const int room = d->area.columns;
    const size_t total = t->neighbours.count;
    const size_t count = PL_MIN(total, (size_t)PL_MAX(room / (NARROWEST_BOX + 1), 1));
    const size_t first = PL_MIN(t->mark - PL_MIN(t->mark, (count - 1) / 2), total - count);
    const int pitch = PL_MIN(room / (int)count, WIDEST_BOX + 1), span = pitch * (int)count;
    const int left = PL_MAX(PL_MIN(t->anchor - span / 2, room - span), 0);
    int *centres = PL_NEW(int, count);
    for (size_t i = 0; i < count; i++) {
        centres[i] = left + pitch * (int)i + pitch / 2;
        draw_neighbour(d, t, first + i, centres[i], pitch - 1);
    }
    draw_bus(d, t->bus, centres, (int)count, t->anchor, t->is_below);
    if (first)
        put(d, t->bus, 0, PL_INK_BOLD, pl_intern_format("< %zu more", first));
    const char *rest = pl_intern_format("%zu more >", total - first - count);
    if (first + count < total)
        put(d, t->bus, room - pl_columns(rest), PL_INK_BOLD, rest);
    const int marked = centres[t->mark - first];
    free(centres);
    return marked;
}

static size_t first_op_among(const pl_neighbours *neighbours)
{
    for (size_t i = 0; i < neighbours->count; i++)
        if (neighbours->at[i].op)
            return i;
    return 0;
}

/* Releases the tier's neighbours. */
static void draw_tiers(const drawing *d, tier t, int count)
{
    for (; count > 0 && t.neighbours.count; count--) {
        const pl_match_op *marked = t.neighbours.at[t.mark].op;
        const pl_neighbours further =
            marked && count > 1 ? pl_neighbours_of(marked, t.is_below) : (pl_neighbours){0};
        t.has_further = further.count;
        const int anchor = draw_tier(d, &t), rows = d->box_rows + EDGE_ROWS;
        PL_VEC_FREE(&t.neighbours);
        t = (tier){further, first_op_among(&further), t.is_below,
                   .bus = t.bus + (t.is_below ? rows : -rows), .anchor = anchor};
    }
    PL_VEC_FREE(&t.neighbours);
}

/* Marks the op that the user came from, so that the opposite key leads back. */
static void reset_marks(pl_browser *browser, const pl_match_op *from)
{
    const pl_spot *spot = &browser->spot;
    browser->graph.stamp = (pl_stamp){.op = spot->op, .arrivals = spot->arrivals};
    for (int below = 0; below < 2; below++) {
        pl_neighbours neighbours = pl_neighbours_of(spot->op, below);
        browser->graph.marks[below] = first_op_among(&neighbours);
        for (size_t i = 0; from && i < neighbours.count; i++)
            if (neighbours.at[i].op == from)
                browser->graph.marks[below] = i;
        PL_VEC_FREE(&neighbours);
    }
}

static void settle_marks(pl_browser *browser)
{
    const pl_stamp *stamp = &browser->graph.stamp;
    if (stamp->op != browser->spot.op || stamp->arrivals != browser->spot.arrivals)
        reset_marks(browser, NULL);
}

static pl_area draw(pl_browser *browser, pl_area area)
{
    settle_marks(browser);
    const drawing d = {browser, pl_spot_match(&browser->spot), area, area.rows < 17 ? 3 : 4};
    const pl_match_op *op = browser->spot.op;
    const int tier_rows = d.box_rows + EDGE_ROWS;
    const int tiers = PL_MAX((area.rows - MOST_FOCUS_LINES) / (2 * tier_rows), 1);
    const int spare = area.rows - 2 * tiers * tier_rows;
    box focus = box_of_focus(&d, op);
    pl_area at = {.rows = PL_MAX(PL_MIN((int)focus.lines.count + 2, spare), 3),
                  .columns = NARROWEST_FOCUS};
    at.top = area.top + tiers * tier_rows + PL_MIN(spare - at.rows, PL_MAX(spare - 8, 0)) / 2;
    for (size_t i = 0; i < focus.lines.count; i++)
        at.columns = PL_MAX(at.columns, pl_columns(focus.lines.at[i]) + 4);
    at.columns = PL_MIN(at.columns, PL_MIN(area.columns - 2, WIDEST_FOCUS));
    at.left = area.columns / 2 - at.columns / 2;
    for (int below = 0; below < 2; below++) {
        const tier nearest = {pl_neighbours_of(op, below),
                              browser->graph.marks[below],
                              below,
                              true,
                              .bus = below ? at.top + at.rows : at.top - 1,
                              .anchor = area.columns / 2};
        *(below ? &focus.has_outlet : &focus.has_inlet) = nearest.neighbours.count;
        draw_tiers(&d, nearest, tiers);
    }
    draw_box(&d, &focus, at);
    PL_VEC_FREE(&focus.lines);
    return (pl_area){.columns = area.columns};
}

static void walk(pl_browser *browser, bool down)
{
    const pl_match_op *from = browser->spot.op;
    pl_neighbours neighbours = pl_neighbours_of(from, down);
    const pl_match_op *to = neighbours.count ? neighbours.at[browser->graph.marks[down]].op : NULL;
    const pl_function *root = pl_spot_match(&browser->spot)->graph[from->part->side]->root;
    browser->graph.marks_consumers = down;
    if (to) {
        pl_spot_select(&browser->spot, to);
        reset_marks(browser, from);
    } else {
        pl_browser_say(browser, "no op %s it%s", down ? "reads" : "writes",
                       root && root != from->part->function ? " in this leaf; < goes to the CALL"
                                                            : "");
    }
    PL_VEC_FREE(&neighbours);
}

static size_t count_neighbours(const pl_browser *browser, bool consumers)
{
    pl_neighbours neighbours = pl_neighbours_of(browser->spot.op, consumers);
    const size_t count = neighbours.count;
    PL_VEC_FREE(&neighbours);
    return count;
}

/* Where one side offers no choice, the keys work on the other. */
static void shift_mark(pl_browser *browser, int64_t distance)
{
    bool *below = &browser->graph.marks_consumers;
    if (count_neighbours(browser, *below) < 2 && count_neighbours(browser, !*below) > 1)
        *below = !*below;
    const int64_t last = (int64_t)count_neighbours(browser, *below) - 1;
    const int64_t wanted = (int64_t)browser->graph.marks[*below] + distance;
    browser->graph.marks[*below] = (size_t)PL_MAX(PL_MIN(wanted, last), 0);
}

static bool act(pl_browser *browser, pl_action action, const pl_row *row)
{
    static const int shifts[PL_DO_NOTHING + 1] = {
        [PL_DO_LEFT] = -1,        [PL_DO_RIGHT] = 1,         [PL_DO_HALF_UP] = -5,
        [PL_DO_HALF_DOWN] = 5,    [PL_DO_PAGE_UP] = -10,     [PL_DO_PAGE_DOWN] = 10,
        [PL_DO_TOP] = -INT32_MAX, [PL_DO_BOTTOM] = INT32_MAX};
    (void)row;
    settle_marks(browser);
    if (shifts[action])
        shift_mark(browser, shifts[action]);
    else if (action == PL_DO_UP || action == PL_DO_DOWN)
        walk(browser, action == PL_DO_DOWN);
    else if (action == PL_DO_SKIP)
        browser->graph.marks_consumers = !browser->graph.marks_consumers;
    else if (action == PL_DO_OPEN)
        pl_browser_act(browser,
                       pl_op_leads_in(browser->spot.op->op) ? PL_DO_INTO_LEAF : PL_DO_DETAILS);
    else
        return action == PL_DO_WRAP;
    return true;
}

/* A search may also end on a function's heading, which then stands for its first op. */
static void moved(pl_browser *browser, const pl_row *row)
{
    const pl_sheet *sheet = &pl_browser_top(browser)->sheet;
    while (!row->cells->op && row + 1 < sheet->rows.at + sheet->rows.count)
        row++;
    if (row->cells->op)
        pl_spot_select(&browser->spot, row->cells->op);
}

const pl_view pl_view_graph = {
    .name = "graph",
    .hints = "k j walk  h l Tab mark  [ ] pass  i details  b blame  c code  > leaf",
    .needs = PL_NEEDS_OP,
    .fill = pl_list_ops,
    .draw = draw,
    .act = act,
    .moved = moved,
};
