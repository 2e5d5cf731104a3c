#include "picture/words.h"

#include "diff/diff.h"
#include "diff/print.h"
#include "diff/sharing.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"
#include "text/lines.h"

enum { DETAIL_WIDTH = 34, TOOLTIP_WIDTH = 240, MOST_DETAILS = 4, MOST_TOOLTIP_LINES = 12 };

const char *pl_tensor_words(const pl_tensor *tensor)
{
    const char *format = pl_tensor_format(tensor);
    const char *memory =
        format ? pl_shortened(format, DETAIL_WIDTH) : pl_memory_words(tensor->memory);
    return pl_intern_format("%s %s%s%s", pl_dtype_name(tensor->raw->dtype),
                            tensor->shape ? pl_ints_text(tensor->shape) : "[?]", *memory ? " " : "",
                            memory);
}

const char *pl_op_words(const pl_match *match, const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    const pl_function *leaf = op->opcode == PL_OP_CALL
                                  ? pl_graph_leaf(match->graph[entry->part->side], op->call.callee)
                                  : NULL;
    if (leaf)
        return pl_intern_format("CALL leaf %d", leaf->program_id);
    if (op->opcode == PL_OP_SYNC_SRC || op->opcode == PL_OP_SYNC_DST)
        return pl_intern_format("%s %s \u2192 %s", op->name, pl_pipe_name(op->sync.setter),
                                pl_pipe_name(op->sync.waiter));
    return pl_shortened(op->name, DETAIL_WIDTH);
}

const char *pl_name_words(const char *name)
{
    enum { HEAD = 14, TAIL = DETAIL_WIDTH + 3 - HEAD };
    const size_t length = strlen(name);
    if (length <= HEAD + TAIL)
        return name;
    const char *tail = name + length - TAIL;
    while ((*tail & 0xc0) == 0x80) /* not inside a character */
        tail++;
    return pl_intern_format("%s%s", pl_shortened(name, HEAD), tail);
}

/* The end of a path or a node's name says the most. */
static const char *origin_words(const pl_op *op)
{
    const char *origin = pl_op_origin(op);
    if (!origin || !op->source.node)
        return origin ? pl_shortened(pl_path_name(origin), DETAIL_WIDTH) : NULL;
    const char *tail = origin;
    if (pl_op_is_opaque(op) && !strchr(origin, '/'))
        return pl_name_words(origin);
    while (strlen(tail) > DETAIL_WIDTH - strlen("...") && strchr(tail + 1, '/'))
        tail = strchr(tail + 1, '/');
    return pl_shortened(pl_intern_format("%s%s", tail == origin ? "" : "...", tail), DETAIL_WIDTH);
}

/* Those that are set: "has_bias, SCALAR=0.5". */
static const char *attribute_words(const pl_attrs *attrs)
{
    pl_text text = {0};
    for (int i = 0; attrs && i < attrs->count; i++) {
        const pl_attr *attr = &attrs->at[i];
        bool whole = attr->kind == PL_ATTR_BOOL || attr->kind == PL_ATTR_INT;
        if (pl_attr_is_annotation(attr->key) || attr->kind == PL_ATTR_OPAQUE ||
            (whole && !attr->integer) || (attr->kind == PL_ATTR_STRING && !*attr->text) ||
            !strcmp(attr->key, PL_KEY_CONTROL_INPUTS) || !strcmp(attr->key, PL_KEY_SUBGRAPHS) ||
            (attr->kind == PL_ATTR_SCALAR && !attr->integer &&
             strcmp(attr->key, PL_KEY_SCALAR) != 0))
            continue;
        size_t prefix = pl_starts_with(attr->key, "op_attr_") ? strlen("op_attr_") : 0;
        pl_text_printf(&text, "%s%s", text.length ? ", " : "", attr->key + prefix);
        if (attr->kind != PL_ATTR_BOOL) {
            pl_text_add_char(&text, '=');
            pl_attr_print(&text, attr);
        }
    }
    return text.length ? pl_shortened(pl_text_intern(&text), DETAIL_WIDTH) : NULL;
}

static void add_changes(const pl_match *match, const pl_match_op *entry, pl_change_kind kinds,
                        size_t most, size_t width, pl_names *lines)
{
    pl_change_list changes = {0};
    pl_match_changes(match, entry, &changes);
    size_t count = 0;
    for (size_t i = 0; i < changes.count; i++)
        if ((changes.at[i].kind & kinds) && count++ < most)
            PL_PUSH(lines, pl_shortened(pl_change_text(&changes.at[i]), width));
    if (count > most)
        PL_PUSH(lines,
                pl_intern_format("and %s", pl_counted((int64_t)(count - most), "more change")));
    PL_VEC_FREE(&changes);
}

void pl_op_details(const pl_match *match, const pl_match_op *entry, pl_names *lines)
{
    const char *origin = origin_words(entry->op);
    if (origin)
        PL_PUSH(lines, pl_intern_format("%s%s", origin, pl_more_origins_text(match, entry)));
    const char *attributes = entry->changes & PL_CHANGE_REAL || entry->op->move.kind != PL_MOVE_NONE
                                 ? NULL
                                 : attribute_words(entry->op->attrs);
    if (attributes)
        PL_PUSH(lines, attributes);
    const char *callees = pl_attrs_string(entry->op->attrs, PL_KEY_SUBGRAPHS);
    if (callees)
        PL_PUSH(lines, pl_intern_format("calls %s", pl_name_words(callees)));
    add_changes(match, entry, PL_CHANGE_REAL, MOST_DETAILS, DETAIL_WIDTH + 22, lines);
}

const pl_op_range *pl_range_of(const pl_canvas *canvas, const pl_match_op *entry)
{
    return canvas->ranges && entry->part->side == PL_AFTER
               ? pl_ranges_find(canvas->ranges, entry->part->function, entry->op)
               : NULL;
}

void pl_range_details(const pl_op_range *range, pl_names *lines)
{
    if (!range->only_moves && pl_dtype_is_float(range->dtype) && range->largest > 0)
        PL_PUSH(lines, pl_intern_format("up to %.3g, %s%s", range->largest,
                                        pl_range_headroom(range) < 1 ? "" : "headroom ",
                                        pl_headroom_text(range)));
    if (*pl_range_events_text(range))
        PL_PUSH(lines, pl_range_events_text(range));
}

void pl_op_tooltip(const pl_canvas *canvas, Agnode_t *node, const pl_match *match,
                   const pl_match_op *entry)
{
    pl_names lines = {0};
    PL_PUSH(&lines, pl_intern_format("!%s %s", pl_match_op_label(match, entry),
                                     pl_shortened(pl_op_line(entry->op), TOOLTIP_WIDTH)));
    if (pl_op_origin(entry->op))
        PL_PUSH(&lines,
                pl_intern_format("%s%s", pl_shortened(pl_op_origin(entry->op), TOOLTIP_WIDTH),
                                 pl_more_origins_text(match, entry)));
    const pl_op_range *range = pl_range_of(canvas, entry);
    if (range)
        PL_PUSH(&lines, pl_intern_format("range: %s", pl_range_text(range)));
    add_changes(match, entry, PL_CHANGE_REAL | PL_CHANGE_ANNOTATION, MOST_TOOLTIP_LINES,
                TOOLTIP_WIDTH, &lines);
    pl_canvas_text(node, "tooltip", lines.at, lines.count);
    PL_VEC_FREE(&lines);
}
