#include "diff/print.h"

#include "diff/pattern.h"
#include "diff/sharing.h"
#include "graph/snapshot.h"
#include "ir/query.h"

typedef struct detail {
    size_t odd_ones, examples; /* for each group */
    size_t ops, changes;       /* for each side of a rewrite, and each op */
    size_t width;
    size_t most_lines;
} detail;

static const detail everything = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};
/* The first that fits is used. */
static const detail briefer[] = {
    {8, 8, 8, 8, 120, 30},       {3, 1, 8, 8, 120, SIZE_MAX}, {2, 1, 4, 4, 120, SIZE_MAX},
    {1, 1, 1, 2, 120, SIZE_MAX}, {1, 0, 1, 2, 120, SIZE_MAX},
};

enum { MOST_OPCODES_NAMED = 8, LONGEST_INLINE_CHANGE = 80 };

typedef struct printer {
    const pl_diff *diff;
    detail detail;
    pl_lines *lines;
} printer;

const char *pl_match_summary(const pl_match *match)
{
    const pl_match_counts *counts = &match->counts;
    const char *what = counts->annotated ? "no difference but annotations" : "no difference";
    if (pl_match_differs(match))
        what = pl_intern_format("%s added, %s removed, %s changed, %s unchanged",
                                pl_count_text(counts->added), pl_count_text(counts->removed),
                                pl_count_text(counts->changed), pl_count_text(counts->unchanged));
    return pl_intern_format("%s -> %s: %s", pl_count_text((int64_t)match->op_count[PL_BEFORE]),
                            pl_counted((int64_t)match->op_count[PL_AFTER], "op"), what);
}

const char *pl_argument_change_text(const pl_change *change)
{
    return pl_intern_format("%s %s %s", change->field,
                            change->after ? change->after : change->before,
                            change->after ? "added" : "removed");
}

const char *pl_op_line(const pl_op *op)
{
    pl_op plain = *op;
    for (int i = 0; op->attrs && i < op->attrs->count; i++)
        if (pl_attr_is_annotation(op->attrs->at[i].key))
            plain.attrs = pl_attrs_without(plain.attrs, op->attrs->at[i].key);
    pl_text text = {0};
    pl_op_print(&text, &plain);
    const char *magic =
        pl_intern_format("%s!%lld ", op->output_count ? " = " : "", (long long)op->magic);
    const char *whole = pl_text_string(&text), *split = strstr(whole, magic);
    const char *line =
        split ? pl_intern_format("%s%s%.*s", split + strlen(magic), split > whole ? " -> " : "",
                                 (int)(split - whole), whole)
              : pl_intern(whole);
    pl_text_release(&text);
    return line;
}

static void print_change(const printer *p, const pl_match_op *entry, pl_change change)
{
    bool note = change.kind == PL_CHANGE_ANNOTATION;
    size_t width = p->detail.width == SIZE_MAX ? SIZE_MAX : 2 * p->detail.width;
    change.before = change.before ? pl_shortened(change.before, width) : NULL;
    change.after = change.after ? pl_shortened(change.after, width) : NULL;
    bool stacked = !note && change.before && change.after &&
                   strlen(change.before) + strlen(change.after) > LONGEST_INLINE_CHANGE;
    pl_lines_add(p->lines, note ? PL_STYLE_FAINT : PL_STYLE_PLAIN, "        %s%s",
                 stacked ? change.field : pl_change_text(&change), note ? " (annotation)" : "")
        ->op = entry;
    if (stacked) {
        pl_lines_add(p->lines, PL_STYLE_REMOVED, "          - %s", change.before)->op = entry;
        pl_lines_add(p->lines, PL_STYLE_ADDED, "          + %s", change.after)->op = entry;
    }
}

static void print_changes(const printer *p, const pl_match_op *entry)
{
    pl_change_list changes = {0};
    pl_match_changes(p->diff->match, entry, &changes);
    size_t count = 0;
    for (size_t i = 0; i < changes.count; i++)
        count += p->detail.changes == SIZE_MAX || changes.at[i].kind != PL_CHANGE_ANNOTATION ||
                 entry->changes == PL_CHANGE_ANNOTATION;
    size_t shown = count - 1 > p->detail.changes ? PL_MIN(count, p->detail.changes) : count;
    for (size_t i = 0; i < shown; i++)
        print_change(p, entry, changes.at[i]);
    if (shown < count)
        pl_lines_add(p->lines, PL_STYLE_FAINT, "        and %s",
                     pl_counted((int64_t)(count - shown), "more change"));
    PL_VEC_FREE(&changes);
}

const char *pl_entry_mark(const pl_match_op *entry, pl_style *style)
{
    bool before = entry->part->side == PL_BEFORE, changed = entry->changes & PL_CHANGE_REAL;
    *style = entry->twin ? (changed ? PL_STYLE_CHANGED : PL_STYLE_FAINT)
             : before    ? PL_STYLE_REMOVED
                         : PL_STYLE_ADDED;
    return entry->twin ? (changed ? "~" : " ") : before ? "-" : "+";
}

const char *pl_entry_text(const pl_match *match, const pl_match_op *entry)
{
    const char *name = entry->op->name, *line = pl_op_line(entry->op);
    const pl_match_part *leaf = pl_starts_with(line, name) ? pl_match_callee(match, entry) : NULL;
    return leaf ? pl_intern_format("%s leaf %d%s", name, leaf->function->program_id,
                                   line + strlen(name))
                : line;
}

const char *pl_entry_line(const pl_match *match, const pl_match_op *entry, size_t width)
{
    const char *origin = pl_op_origin(entry->op);
    return pl_intern_format("!%s %s%s%s%s", pl_match_op_label(match, entry),
                            pl_shortened(pl_entry_text(match, entry), width), origin ? "  // " : "",
                            origin ? origin : "", origin ? pl_more_origins_text(match, entry) : "");
}

static void print_op(const printer *p, const pl_match_op *entry)
{
    pl_style style;
    const char *mark = pl_entry_mark(entry, &style);
    pl_lines_add(p->lines, style, "  %s %s", mark,
                 pl_entry_line(p->diff->match, entry, p->detail.width))
        ->op = entry;
    if (entry->part->side == PL_AFTER || p->diff->focus == entry)
        print_changes(p, entry);
}

static void print_side(const printer *p, const pl_diff_item *item, pl_side side)
{
    const pl_match_ops *ops = &item->rewrite->ops[side];
    bool cut = ops->count > 1 && ops->count - 1 > p->detail.ops;
    if (cut)
        pl_lines_add(p->lines, side == PL_BEFORE ? PL_STYLE_REMOVED : PL_STYLE_ADDED, "  %s %s: %s",
                     side == PL_BEFORE ? "-" : "+", pl_counted((int64_t)ops->count, "op"),
                     pl_opcode_counts(ops, MOST_OPCODES_NAMED));
    if (cut && item->op && item->op->part->side == side) {
        pl_match_ops producers = {0};
        pl_match_neighbours(item->op, false, &producers);
        for (size_t i = 0; i < PL_MIN(producers.count, p->detail.ops - 1); i++)
            print_op(p, producers.at[i]);
        print_op(p, item->op);
        PL_VEC_FREE(&producers);
        return;
    }
    /* Of many ops, one of each opcode says the most. */
    pl_map shown = {0};
    for (size_t i = 0; i < ops->count && (!cut || shown.count + 1 < p->detail.ops); i++) {
        const pl_match_op *twin = side == PL_BEFORE ? ops->at[i]->twin : NULL;
        bool listed_after = twin && twin->part == ops->at[i]->part->twin &&
                            pl_rewrite_edits(p->diff->match, item->rewrite, ops->at[i]);
        if (listed_after || (cut && pl_map_get(&shown, PL_KEY(ops->at[i]->op->name))))
            continue;
        pl_map_put(&shown, PL_KEY(ops->at[i]->op->name), ops);
        print_op(p, ops->at[i]);
    }
    pl_map_release(&shown);
}

static void print_item(const printer *p, const pl_diff_item *item)
{
    if (item->oddity)
        pl_lines_add(p->lines, PL_STYLE_ODD, "  odd one out: %s", item->oddity)->op = item->op;
    if (!item->rewrite) {
        print_op(p, item->op);
        return;
    }
    /* The ops that went into a leaf are listed as changes, so here they are only counted. */
    const pl_match_ops *made = &item->rewrite->ops[PL_AFTER];
    printer brief = *p;
    if (p->detail.ops != SIZE_MAX && made->count && made->at[0]->op->opcode == PL_OP_CALL)
        brief.detail.ops = 1;
    print_side(&brief, item, PL_BEFORE);
    print_side(p, item, PL_AFTER);
}

void pl_diff_item_lines(const pl_diff *diff, const pl_diff_item *item, pl_lines *lines)
{
    print_item(&(printer){diff, everything, lines}, item);
}

static void print_group(const printer *p, const pl_diff_group *group)
{
    bool notes = group->kind == PL_GROUP_ANNOTATION;
    size_t odd_ones = PL_MIN(group->odd_count, p->detail.odd_ones);
    size_t examples = PL_MIN(group->items.count - group->odd_count, p->detail.examples);
    /* Beside real changes, annotations are only named. */
    if (notes && p->detail.width != SIZE_MAX && pl_match_differs(p->diff->match))
        examples = 0;
    if (odd_ones + examples > 0 ||
        (p->lines->count && p->lines->at[p->lines->count - 1].text[0] == ' '))
        pl_lines_blank(p->lines);
    pl_lines_add(p->lines, notes ? PL_STYLE_FAINT : PL_STYLE_HEADING, "%s x %s%s%s%s%s",
                 pl_count_text((int64_t)group->items.count), group->title,
                 notes ? " (annotations)" : "", group->rule ? "  [" : "",
                 group->rule ? group->rule : "", group->rule ? "]" : "");
    for (size_t i = 0; i < odd_ones; i++)
        print_item(p, &group->items.at[i]);
    if (odd_ones && examples)
        pl_lines_add(p->lines, PL_STYLE_FAINT, "  the usual case:");
    for (size_t i = 0; i < examples; i++) {
        if (i > 0 && group->kind == PL_GROUP_REWRITE)
            pl_lines_blank(p->lines);
        print_item(p, &group->items.at[group->odd_count + i]);
    }
}

void pl_diff_group_lines(const pl_diff *diff, const pl_diff_group *group, size_t examples,
                         bool in_full, pl_lines *lines)
{
    detail wanted = in_full ? everything : briefer[1];
    wanted.odd_ones = PL_MAX(examples, briefer[1].odd_ones);
    wanted.examples = examples;
    wanted.width = SIZE_MAX;
    print_group(&(printer){diff, wanted, lines}, group);
}

static void print_focus(const printer *p)
{
    const pl_match_op *focus = p->diff->focus;
    printer in_full = {p->diff, {.changes = 24, .width = 400}, p->lines};
    pl_lines_blank(p->lines);
    pl_lines_add(p->lines, PL_STYLE_HEADING, "!%s %s was %s",
                 pl_match_op_label(p->diff->match, focus), focus->op->name,
                 focus->twin ? (focus->changes & PL_CHANGE_REAL ? "changed" : "not changed")
                 : focus->part->side == PL_BEFORE ? "removed"
                                                  : "added");
    if (focus->twin && focus->changes & PL_CHANGE_REAL)
        pl_lines_add(p->lines, PL_STYLE_FAINT, "    was %s",
                     pl_shortened(pl_op_line(focus->twin->op), in_full.detail.width));
    print_op(p->detail.width == SIZE_MAX ? p : &in_full, focus);
    for (int down = 0; down < 2; down++) {
        pl_match_ops users = {0};
        pl_match_neighbours(focus, down, &users);
        if (users.count)
            pl_lines_add(p->lines, PL_STYLE_HEADING, "%s %s", down ? "read by" : "fed by",
                         pl_counted((int64_t)users.count, "op"));
        for (size_t i = 0; i < PL_MIN(users.count, p->detail.ops); i++)
            print_op(p, users.at[i]);
        PL_VEC_FREE(&users);
    }
}

/* Gives how many groups fit before `end`. */
static size_t print_diff(const printer *p, size_t end)
{
    const pl_match *match = p->diff->match;
    pl_lines_add(p->lines, PL_STYLE_PLAIN, "%s", pl_match_summary(match));
    for (size_t i = 0; i < PL_MIN(match->arguments.count, p->detail.changes); i++)
        pl_lines_add(p->lines, PL_STYLE_CHANGED, "  %s",
                     pl_argument_change_text(&match->arguments.at[i]));
    if (p->diff->focus)
        print_focus(p);
    for (size_t i = 0; i < p->diff->groups.count; i++) {
        size_t start = p->lines->count;
        print_group(p, &p->diff->groups.at[i]);
        if (p->lines->count > end) {
            pl_lines_truncate(p->lines, start);
            return i;
        }
    }
    return p->diff->groups.count;
}

void pl_diff_lines(const pl_diff *diff, size_t most_lines, pl_lines *lines)
{
    if (most_lines == 0) {
        print_diff(&(printer){diff, everything, lines}, SIZE_MAX);
        return;
    }
    size_t start = lines->count, fitted = 0;
    for (size_t i = 0; i < PL_COUNT_OF(briefer); i++) {
        pl_lines_truncate(lines, start);
        fitted = print_diff(&(printer){diff, briefer[i], lines},
                            start + PL_MIN(most_lines - 1, briefer[i].most_lines));
        if (fitted == diff->groups.count)
            return;
    }
    pl_lines_add(lines, PL_STYLE_FAINT, "and %s; --all lists everything",
                 pl_counted((int64_t)(diff->groups.count - fitted), "more group"));
}
