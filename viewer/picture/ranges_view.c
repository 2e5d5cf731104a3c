/* A row for each origin, in the order of execution: a bar from its smallest magnitude to its
 * largest, on a logarithmic axis, over a band that shows what its type holds. */
#include "picture/views.h"

#include "ir/numbers.h"
#include "ranges/text.h"

#include <math.h>

enum {
    ROW = 15,
    HEADER = 18,
    AXIS_WIDTH = 520,
    REMARK_WIDTH = 300,
    GAP = 10,
    LETTER_WIDTH = 5,
    LONGEST_ORIGIN = 56,
    MOST_ROWS = 150,
    MOST_TICKS = 12,
    DECADES_BELOW = 4, /* shown under the type's least value */
};

typedef struct chart {
    pl_canvas *canvas;
    pl_ranges rows;
    double left;
    double low, high; /* the axis, in decades */
} chart;

static double x_of(const chart *c, double magnitude)
{
    const double decade = fmin(fmax(log10(magnitude), c->low), c->high);
    return c->left + AXIS_WIDTH * (decade - c->low) / (c->high - c->low);
}

static double least_of(pl_dtype dtype)
{
    return pl_dtype_is_float(dtype) ? pl_smallest_subnormal(dtype) : 1;
}

static bool has_events(const pl_op_range *range)
{
    return *pl_range_events_text(range) != '\0';
}

/* An invalid operation ranks with an op that only just fits. */
static double urgency(const pl_op_range *range)
{
    if (range->is_fault)
        return INFINITY;
    return range->events[PL_RANGE_INVALID] ? 1 : 1 / pl_range_headroom(range);
}

static int descending(const void *left, const void *right)
{
    return PL_COMPARE(*(const double *)right, *(const double *)left);
}

static void keep_most_urgent(chart *c)
{
    PL_VEC(double) scores = {0};
    size_t kept = 0, above = 0;
    for (size_t k = 0; k < c->rows.ops.count; k++) {
        const pl_op_range *range = &c->rows.ops.at[k];
        if (range->largest > 0 || has_events(range)) {
            c->rows.ops.at[kept++] = *range;
            PL_PUSH(&scores, urgency(range));
        }
    }
    c->rows.ops.count = kept;
    if (scores.count > MOST_ROWS) {
        PL_SORT(&scores, descending);
        const double bar = scores.at[MOST_ROWS - 1];
        while (scores.at[above] > bar)
            above++;
        size_t ties = MOST_ROWS - above;
        kept = 0;
        for (size_t k = 0; k < scores.count; k++) {
            const double score = urgency(&c->rows.ops.at[k]);
            if (score > bar || (score == bar && ties && ties--))
                c->rows.ops.at[kept++] = c->rows.ops.at[k];
        }
        c->rows.ops.count = kept;
        pl_canvas_note(c->canvas, "The %d of %s with faults or the least headroom.", MOST_ROWS,
                       pl_counted((int64_t)scores.count, "origin"));
    }
    PL_VEC_FREE(&scores);
}

/* The axis shows the limits of the narrowest type, and any values beyond them. */
static pl_dtype choose_axis(chart *c)
{
    pl_dtype narrowest = c->rows.ops.at[0].dtype;
    double smallest = INFINITY, largest = 0;
    for (size_t k = 0; k < c->rows.ops.count; k++) {
        const pl_op_range *range = &c->rows.ops.at[k];
        const bool is_float = pl_dtype_is_float(range->dtype);
        if (is_float == pl_dtype_is_float(narrowest)
                ? pl_dtype_highest(range->dtype) < pl_dtype_highest(narrowest)
                : is_float)
            narrowest = range->dtype;
        smallest = range->smallest > 0 ? fmin(smallest, range->smallest) : smallest;
        largest = fmax(largest, range->largest);
    }
    const double least = log10(least_of(narrowest));
    c->low = floor(fmax(fmin(log10(smallest), least - 1), least - DECADES_BELOW));
    c->high = ceil(log10(fmax(largest, pl_dtype_highest(narrowest)))) + 1;
    return narrowest;
}

static Agnode_t *paint(const chart *c, pl_place place, const char *colour)
{
    Agnode_t *box = pl_canvas_box(c->canvas, PL_LOOK_PLAIN, place, "");
    pl_canvas_set(box, "fillcolor", colour);
    pl_canvas_set(box, "penwidth", "0");
    return box;
}

static Agnode_t *paint_span(const chart *c, double from, double to, double y, double height,
                            const char *colour)
{
    const double x = x_of(c, from);
    return paint(c, (pl_place){x, y, fmax(x_of(c, to) - x, 2), height}, colour);
}

static const char *label_of(const pl_op_range *range)
{
    const char *origin = range->origin ? pl_origin_tail(range->origin, LONGEST_ORIGIN)
                                       : pl_intern_format("!%lld", (long long)range->op);
    return pl_intern_format("%s  %s", origin, range->opcode);
}

static void draw_row(const chart *c, const pl_op_range *range, double y)
{
    const double most = pl_dtype_highest(range->dtype), least = least_of(range->dtype);
    const pl_look look = range->is_fault ? PL_LOOK_FAULT : PL_LOOK_PLAIN;
    pl_canvas_caption(c->canvas, look, (pl_place){0, y, c->left - GAP, ROW}, label_of(range));
    paint_span(c, least, most, y, ROW, "#eef1f4");
    paint_span(c, fmax(pl_smallest_normal(range->dtype), least), most, y, ROW, "#dde4ea");
    if (range->largest > 0) {
        const char *tip = pl_range_text(range);
        pl_canvas_text(paint_span(c, range->smallest, range->largest, y + 4, ROW - 8, "#2f6fb5"),
                       "tooltip", &tip, 1);
        if (range->smallest < least / 2)
            paint_span(c, range->smallest, fmin(range->largest, least), y + 4, ROW - 8, "#d4a72c");
        if (range->largest > most)
            paint_span(c, fmax(range->smallest, most), range->largest, y + 2, ROW - 4, "#cf222e");
    }
    pl_canvas_caption(c->canvas, look, (pl_place){c->left + AXIS_WIDTH + GAP, y, REMARK_WIDTH, ROW},
                      pl_range_text(range));
}

static void draw_axis(const chart *c, pl_dtype narrowest)
{
    const double height = (double)c->rows.ops.count * ROW;
    const int step = (int)ceil((c->high - c->low) / MOST_TICKS);
    for (int decade = (int)ceil(c->low / step) * step; decade <= (int)c->high; decade += step) {
        const double x = c->left + AXIS_WIDTH * (decade - c->low) / (c->high - c->low);
        paint(c, (pl_place){x - 0.4, -4, 0.8, height + 4}, "#00000018");
        pl_canvas_caption(c->canvas, PL_LOOK_PLAIN, (pl_place){x - 10, -HEADER, 30, ROW},
                          decade ? pl_intern_format("1e%d", decade) : "  1");
    }
    const double limits[] = {least_of(narrowest), pl_dtype_highest(narrowest)};
    for (size_t k = 0; k < PL_COUNT_OF(limits); k++) {
        const double x = x_of(c, limits[k]);
        paint(c, (pl_place){x - 0.6, 0, 1.2, height + 4}, "#24292f");
        pl_canvas_caption(c->canvas, PL_LOOK_PLAIN, (pl_place){x - 40, height + 4, 110, ROW},
                          pl_intern_format(k ? "%s ends at %.5g" : "%s starts at %.2g",
                                           pl_dtype_name(narrowest), limits[k]));
    }
}

void pl_draw_ranges(pl_canvas *canvas, const pl_ranges *ranges)
{
    chart c = {canvas};
    pl_canvas_note(canvas,
                   "Each bar spans the magnitudes that an op must hold, without zeros and masks. "
                   "Red overflows, and yellow underflows to zero.");
    pl_canvas_note(canvas,
                   "The band behind it is what its type holds; the paler part has fewer digits.");
    pl_ranges_by_origin(ranges, &c.rows);
    keep_most_urgent(&c);
    for (size_t k = 0; k < c.rows.ops.count; k++)
        c.left = fmax(c.left, (double)strlen(label_of(&c.rows.ops.at[k])) * LETTER_WIDTH + 3 * GAP);
    if (c.rows.ops.count == 0) {
        pl_canvas_caption(canvas, PL_LOOK_PLAIN, (pl_place){0, 0, AXIS_WIDTH, ROW},
                          "No op computed a value other than zero.");
    } else {
        const pl_dtype narrowest = choose_axis(&c);
        for (size_t k = 0; k < c.rows.ops.count; k++)
            draw_row(&c, &c.rows.ops.at[k], (double)k * ROW);
        draw_axis(&c, narrowest);
    }
    pl_ranges_release(&c.rows);
}
