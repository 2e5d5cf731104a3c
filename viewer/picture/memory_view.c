/* Addresses against time: a row for each op, a column for each on-chip memory, and a box for each
 * allocation, from the first op that names it to the last. */
#include "picture/views.h"

#include "ops/ops.h"
#include "picture/words.h"
#include "text/lines.h"

enum {
    ROW = 15,
    HEADER = 30,
    CAPTION_WIDTH = 250,
    ALL_COLUMNS_WIDTH = 760,
    GAP = 14,
    LETTER_WIDTH = 6,
    SKIP_WIDTH = 16,
    MOST_BOXES = 150,
    MOST_OVERLAPS = 8,
    MEMORIES = PL_MEM_UNKNOWN,
};

typedef struct allocation {
    const pl_tensor *tensor;
    const pl_match_op *first, *last;
    pl_place place;
} allocation;

/* The addresses that one memory's boxes span. The widest unused stretch is skipped if it would take
 * most of the column, as it does when buffers alternate between the two ends of a memory. */
typedef struct column {
    int64_t extent;
    pl_range skipped;
    double left;
} column;

typedef struct chart {
    pl_canvas *canvas;
    const pl_timeline *timeline;
    PL_VEC(allocation) allocations;
    column columns[MEMORIES];
    double width;
} chart;

static void find_allocations(chart *c)
{
    const pl_match_part *leaf = c->timeline->leaf;
    pl_map by_id = {0};
    for (const pl_match_op *entry = leaf->ops; entry < leaf->ops + leaf->count; entry++) {
        const pl_op *op = entry->op;
        for (int i = 0;
             !pl_op_in_family(op, PL_FAMILY_MARKER) && i < op->input_count + op->output_count;
             i++) {
            const pl_tensor *tensor = pl_op_operand(op, i);
            pl_range range = tensor->mem_range;
            if (!pl_memory_is_on_chip(tensor->memory) || range.start < 0 ||
                range.end <= range.start)
                continue;
            uint64_t key =
                pl_hash_mix(pl_hash_mix(tensor->memory, (uint64_t)range.start),
                            tensor->mem_id < 0 ? PL_KEY(tensor) : (uint64_t)tensor->mem_id);
            int64_t index = pl_map_get_index(&by_id, key);
            if (index >= 0 && index < (int64_t)c->allocations.count) {
                c->allocations.at[index].last = entry;
                continue;
            }
            pl_map_put_index(&by_id, key, (int64_t)c->allocations.count);
            PL_PUSH(&c->allocations, (allocation){tensor, entry, entry});
        }
    }
    pl_map_release(&by_id);
}

/* The number of rows above the op. */
static size_t row_of(const pl_timeline *timeline, const pl_match_op *entry)
{
    size_t row = 0;
    while (row < timeline->steps.count && timeline->steps.at[row] < entry)
        row++;
    return row;
}

static void keep_visible(chart *c)
{
    const pl_match_ops *steps = &c->timeline->steps;
    size_t kept = 0, visible = 0;
    for (size_t i = 0; steps->count && i < c->allocations.count; i++) {
        allocation item = c->allocations.at[i];
        if (item.last < steps->at[0] || item.first > steps->at[steps->count - 1] ||
            visible++ >= MOST_BOXES)
            continue;
        int64_t *extent = &c->columns[item.tensor->memory].extent;
        *extent = PL_MAX(*extent, item.tensor->mem_range.end);
        c->allocations.at[kept++] = item;
    }
    c->allocations.count = kept;
    if (visible > kept)
        pl_canvas_note(c->canvas, "Left out: %s.", pl_counted((int64_t)(visible - kept), "buffer"));
}

static pl_range widest_unused(const chart *c, pl_memory memory)
{
    pl_range widest = {0};
    for (size_t i = 0; i < c->allocations.count; i++) {
        const pl_tensor *above = c->allocations.at[i].tensor;
        pl_range gap = {0, above->mem_range.start};
        for (size_t k = 0; k < c->allocations.count; k++) {
            const pl_tensor *below = c->allocations.at[k].tensor;
            if (below->memory == memory && below->mem_range.start < gap.end)
                gap.start = PL_MAX(gap.start, below->mem_range.end);
        }
        if (above->memory == memory && gap.end - gap.start > widest.end - widest.start)
            widest = gap;
    }
    return widest;
}

static double x_of(const chart *c, pl_memory memory, int64_t address)
{
    const column *self = &c->columns[memory];
    const int64_t skipped = self->skipped.end - self->skipped.start;
    const double scale = (c->width - (skipped ? SKIP_WIDTH : 0)) / (double)(self->extent - skipped);
    return skipped && address >= self->skipped.end
               ? self->left + SKIP_WIDTH + (double)(address - skipped) * scale
               : self->left + (double)address * scale;
}

static void draw_heading(const chart *c, pl_memory memory)
{
    const column *self = &c->columns[memory];
    const int64_t capacity = c->timeline->match->graph[PL_AFTER]->platform.capacity[memory];
    const char *gap = pl_intern_format("%s, %s \u2192 ", pl_bytes_text(self->skipped.start),
                                       pl_bytes_text(self->skipped.end));
    const char *lines[] = {
        capacity
            ? pl_intern_format("%s (holds %s)", pl_memory_name(memory), pl_bytes_text(capacity))
            : pl_memory_name(memory),
        pl_intern_format("%s0 \u2192 %s%s", self->skipped.end ? "" : "address ",
                         self->skipped.end ? gap : "", pl_bytes_text(self->extent))};
    pl_canvas_text(pl_canvas_box(c->canvas, PL_LOOK_PLAIN,
                                 (pl_place){self->left, -HEADER - 4, c->width, HEADER}, ""),
                   "label", lines, PL_COUNT_OF(lines));
}

static Agnode_t *draw_backdrop(const chart *c, pl_place place, const char *ink, const char *fill)
{
    Agnode_t *box = pl_canvas_box(c->canvas, PL_LOOK_PLAIN, place, "");
    pl_canvas_set(box, "color", ink);
    pl_canvas_set(box, "fillcolor", fill);
    return box;
}

static void draw_columns(chart *c)
{
    int count = 0;
    for (pl_memory memory = 0; memory < (pl_memory)MEMORIES; memory++)
        count += c->columns[memory].extent > 0;
    c->width = (double)ALL_COLUMNS_WIDTH / PL_MAX(count, 1);
    const size_t rows = c->timeline->steps.count;
    /* Stripes lead the eye from an op to its buffers. */
    for (size_t row = 1; count && row < rows; row += 2)
        draw_backdrop(
            c,
            (pl_place){0, (double)row * ROW, CAPTION_WIDTH + count * (c->width + GAP) - GAP, ROW},
            "transparent", "#f6f8fa");
    double left = CAPTION_WIDTH;
    bool skips = false;
    for (pl_memory memory = 0; memory < (pl_memory)MEMORIES; memory++) {
        column *self = &c->columns[memory];
        if (!self->extent)
            continue;
        self->left = left;
        left += c->width + GAP;
        draw_backdrop(c, (pl_place){self->left, 0, c->width, (double)rows * ROW}, "#d0d7de",
                      "transparent");
        const pl_range unused = widest_unused(c, memory);
        if (unused.end - unused.start > self->extent / 2) {
            self->skipped = unused;
            skips = true;
            const pl_place place = {x_of(c, memory, unused.start) + 4, 0, SKIP_WIDTH - 8,
                                    (double)rows * ROW};
            pl_canvas_set(draw_backdrop(c, place, "#8c959f", "#ffffff"), "style", "filled,dashed");
        }
        draw_heading(c, memory);
    }
    if (skips)
        pl_canvas_note(c->canvas, "A dashed strip stands for addresses that are not used here.");
}

static void draw_rows(const chart *c)
{
    const pl_timeline *timeline = c->timeline;
    pl_canvas_caption(c->canvas, PL_LOOK_PLAIN, (pl_place){0, -ROW - 4, CAPTION_WIDTH - GAP, ROW},
                      "step and op; time runs downwards");
    bool moved = false;
    for (size_t i = 0; i < timeline->steps.count; i++) {
        const pl_match_op *entry = timeline->steps.at[i];
        moved |= entry->moved;
        pl_look look = pl_timeline_blames(timeline, entry) ? PL_LOOK_FAULT
                       : !entry->twin                      ? PL_LOOK_ADDED
                       : entry->moved                      ? PL_LOOK_CHANGED
                                                           : PL_LOOK_PLAIN;
        const char *was = entry->moved && entry->twin && entry->step != entry->twin->step
                              ? pl_intern_format("  (was step %d)", entry->twin->step)
                              : "";
        const char *text =
            pl_intern_format("%d  %s%s !%lld%s%s", entry->step, pl_look_mark(look),
                             pl_op_words(timeline->match, entry), (long long)entry->op->magic, was,
                             entry == timeline->focus ? "  \u25c0" : "");
        pl_place place = {0, (double)i * ROW, CAPTION_WIDTH - GAP, ROW - 1};
        pl_op_tooltip(c->canvas, pl_canvas_caption(c->canvas, look, place, text), timeline->match,
                      entry);
    }
    if (moved)
        pl_canvas_note(c->canvas, "An op marked ~ was moved past others.");
}

static void draw_allocation(const chart *c, allocation *item)
{
    const pl_tensor *tensor = item->tensor;
    const double left = x_of(c, tensor->memory, tensor->mem_range.start);
    size_t top = row_of(c->timeline, item->first), bottom = row_of(c->timeline, item->last + 1);
    item->place = (pl_place){left, (double)top * ROW + 1,
                             PL_MAX(x_of(c, tensor->memory, tensor->mem_range.end) - left, 2),
                             (double)PL_MAX(bottom - top, 1) * ROW - 2};
    const char *lines[] = {
        pl_intern_format("%%%lld", (long long)tensor->magic),
        pl_intern_format("%s, from %s", pl_tensor_words(tensor), item->first->op->name),
        pl_intern_format("bytes [%lld, %lld)", (long long)tensor->mem_range.start,
                         (long long)tensor->mem_range.end)};
    const char *text = pl_intern_format("%s %s", lines[0], item->first->op->name);
    if ((double)strlen(text) * LETTER_WIDTH > item->place.width)
        text = (double)strlen(lines[0]) * LETTER_WIDTH > item->place.width ? "" : lines[0];
    Agnode_t *box = pl_canvas_box(c->canvas, PL_LOOK_PLAIN, item->place, text);
    pl_canvas_tint(c->canvas, box, tensor->memory);
    pl_canvas_text(box, "tooltip", lines, PL_COUNT_OF(lines));
}

/* The rules have named the op whose result lands on a live buffer; this finds the shared part. */
static void draw_overlaps(const chart *c)
{
    int drawn = 0;
    for (size_t i = 0; i < c->allocations.count; i++) {
        const allocation *a = &c->allocations.at[i];
        for (size_t k = 0;
             k < i && drawn < MOST_OVERLAPS && pl_timeline_blames(c->timeline, a->first); k++) {
            const allocation *b = &c->allocations.at[k];
            if (a->tensor->memory != b->tensor->memory || b->last < a->first ||
                a->tensor->mem_range.start >= b->tensor->mem_range.end ||
                b->tensor->mem_range.start >= a->tensor->mem_range.end)
                continue;
            pl_place shared = {PL_MAX(a->place.x, b->place.x), PL_MAX(a->place.y, b->place.y)};
            shared.width =
                PL_MIN(a->place.x + a->place.width, b->place.x + b->place.width) - shared.x;
            shared.height =
                PL_MIN(a->place.y + a->place.height, b->place.y + b->place.height) - shared.y;
            pl_canvas_box(c->canvas, PL_LOOK_FAULT, shared,
                          shared.width > 10 * LETTER_WIDTH ? "!! overlap" : "!!");
            drawn++;
        }
    }
}

void pl_draw_memory(pl_canvas *canvas, const pl_timeline *timeline)
{
    chart c = {.canvas = canvas, .timeline = timeline};
    pl_canvas_note(canvas, "Each box is a buffer: as wide as its bytes, and as tall as the steps "
                           "for which it holds a value.");
    find_allocations(&c);
    keep_visible(&c);
    draw_columns(&c);
    draw_rows(&c);
    for (size_t i = 0; i < c.allocations.count; i++)
        draw_allocation(&c, &c.allocations.at[i]);
    draw_overlaps(&c);
    PL_VEC_FREE(&c.allocations);
}
