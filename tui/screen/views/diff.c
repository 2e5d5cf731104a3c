/* What one pass did: its findings, then its groups, each folded to its odd ones and an example. */
#include "diff/pattern.h"
#include "diff/print.h"
#include "screen/views/parts.h"

enum { SAMPLED_OPS = 8, SAMPLED_ODD_ONES = 3 };

static pl_cell op_cell(const pl_match_op *op)
{
    pl_style style;
    pl_entry_mark(op, &style);
    return (pl_cell){NULL, style, op};
}

static void add_split(pl_sheet *sheet, pl_cell before, pl_cell after)
{
    PL_PUSH(&sheet->rows, (pl_row){{before, after}, .is_split = true});
}

static void add_pair(pl_sheet *sheet, const pl_match_op *after)
{
    const pl_match_op *ops[] = {after->twin, after};
    add_split(sheet, op_cell(ops[PL_BEFORE]), op_cell(after));
    pl_change_list changes = {0};
    pl_match_changes(sheet->match, after, &changes);
    for (size_t i = 0; i < changes.count; i++) {
        const pl_change *change = &changes.at[i];
        const char *values[] = {change->before, change->after};
        pl_cell cells[] = {{"", PL_STYLE_REMOVED, ops[PL_BEFORE]}, {"", PL_STYLE_ADDED, after}};
        for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
            if (values[side])
                cells[side].text = pl_intern_format("      %s %s", change->field, values[side]);
            if (change->kind == PL_CHANGE_ANNOTATION)
                cells[side].ink = PL_STYLE_FAINT;
        }
        add_split(sheet, cells[PL_BEFORE], cells[PL_AFTER]);
    }
    PL_VEC_FREE(&changes);
}

/* Ops that went stand beside ops that came; those that stayed follow, each beside itself. */
static void add_rewrite(pl_sheet *sheet, const pl_diff_item *item, size_t most)
{
    const pl_match_ops *all = item->rewrite->ops;
    pl_match_ops lone[2] = {{0}}, pairs = {0};
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        for (size_t i = 0; i < all[side].count; i++) {
            pl_match_op *op = all[side].at[i];
            pl_match_ops *list = op->twin && side == PL_AFTER ? &pairs : &lone[side];
            if (!op->twin || side == PL_AFTER || !pl_rewrite_edits(sheet->match, item->rewrite, op))
                PL_PUSH(list, op);
        }
    }
    const size_t longest = PL_MAX(lone[PL_BEFORE].count, lone[PL_AFTER].count);
    for (size_t i = 0; i < PL_MIN(longest, most); i++)
        add_split(sheet, i < lone[PL_BEFORE].count ? op_cell(lone[PL_BEFORE].at[i]) : (pl_cell){""},
                  i < lone[PL_AFTER].count ? op_cell(lone[PL_AFTER].at[i]) : (pl_cell){""});
    for (size_t i = 0; i < PL_MIN(pairs.count, most); i++)
        add_pair(sheet, pairs.at[i]);
    pl_cell totals[2];
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        totals[side] = (pl_cell){"", PL_STYLE_FAINT};
        if (all[side].count > most)
            totals[side].text =
                pl_intern_format("    in all %s", pl_opcode_counts(&all[side], SAMPLED_OPS));
        PL_VEC_FREE(&lone[side]);
    }
    if (*totals[PL_BEFORE].text || *totals[PL_AFTER].text)
        add_split(sheet, totals[PL_BEFORE], totals[PL_AFTER]);
    PL_VEC_FREE(&pairs);
}

static void add_split_items(pl_sheet *sheet, const pl_diff_group *group, bool is_unfolded)
{
    for (size_t i = 0; i < group->items.count; i++) {
        const pl_diff_item *item = &group->items.at[i];
        if (!is_unfolded && i != group->odd_count && (i >= SAMPLED_ODD_ONES || !item->oddity))
            continue;
        if (item->oddity)
            pl_sheet_add(sheet, PL_STYLE_ODD, "  odd one out: %s", item->oddity)->cells->op =
                item->op;
        else if (i && i == group->odd_count)
            pl_sheet_add(sheet, PL_STYLE_FAINT, "  the usual case:");
        else if (i && item->rewrite)
            add_split(sheet, (pl_cell){""}, (pl_cell){""});
        if (item->rewrite)
            add_rewrite(sheet, item, is_unfolded ? SIZE_MAX : SAMPLED_OPS);
        else
            add_pair(sheet, item->op);
    }
}

static void add_group(const pl_browser *browser, pl_sheet *sheet, const pl_diff_group *group,
                      bool is_unfolded)
{
    pl_lines lines = {0};
    const bool in_full = is_unfolded && !browser->diff.is_split;
    pl_diff_group_lines(browser->spot.scene.diff, group, in_full ? SIZE_MAX : 1, in_full, &lines);
    size_t heading = 0;
    while (!*lines.at[heading].text)
        heading++;
    if (browser->diff.is_split)
        pl_lines_truncate(&lines, heading + 1);
    const size_t first = sheet->rows.count + heading;
    pl_sheet_add_lines(sheet, &lines);
    sheet->rows.at[first].is_heading = sheet->rows.at[first].wraps = true;
    sheet->rows.at[first].link = group;
    if (browser->diff.is_split)
        add_split_items(sheet, group, is_unfolded);
    const size_t shown = PL_MIN(group->odd_count, SAMPLED_ODD_ONES) + 1;
    if (!is_unfolded && group->items.count > shown)
        pl_sheet_add(sheet, PL_STYLE_FAINT, "  … and %s more; Enter unfolds",
                     pl_count_text((int64_t)(group->items.count - shown)))
            ->link = group;
}

/* An op that was brought along stays in sight, though no example names it. */
static void add_followed(const pl_browser *browser, pl_sheet *sheet, const pl_match_op *op)
{
    const bool is_changed = op->twin && op->changes & PL_CHANGE_REAL;
    pl_sheet_blank(sheet);
    pl_sheet_add(sheet, PL_STYLE_HEADING, "the selected op %s",
                 browser->spot.scene.is_single ? "as that one snapshot has it"
                 : is_changed                  ? "was changed"
                 : op->twin                    ? "was not changed"
                 : op->part->side == PL_BEFORE ? "was removed"
                                               : "was added");
    pl_lines lines = {0};
    if (browser->diff.is_split && op->twin)
        add_pair(sheet, pl_match_representative(op));
    else
        pl_diff_item_lines(browser->spot.scene.diff, &(pl_diff_item){.op = op}, &lines);
    pl_sheet_add_lines(sheet, &lines);
}

static void add_all(pl_browser *browser, pl_sheet *sheet, const pl_match_op *followed)
{
    const pl_scene *scene = &browser->spot.scene;
    const pl_diff *diff = scene->diff;
    pl_add_verdict(sheet, scene->stop, diff);
    if (scene->note)
        pl_sheet_add(sheet, PL_STYLE_ODD, "%s", scene->note)->wraps = true;
    if (!diff)
        return;
    if (sheet->rows.count)
        pl_sheet_blank(sheet);
    if (scene->is_single)
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "%s%s, with nothing to compare; t lists them",
                     pl_counted((int64_t)diff->match->op_count[PL_AFTER], "op"),
                     scene->note && scene->side == PL_BEFORE ? " before the pass" : "");
    else
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "%s", pl_match_summary(diff->match))->wraps = true;
    for (size_t i = 0; i < diff->match->arguments.count; i++)
        pl_sheet_add(sheet, PL_STYLE_CHANGED, "  %s",
                     pl_argument_change_text(&diff->match->arguments.at[i]));
    if (browser->diff.is_split && diff->groups.count)
        add_split(sheet, (pl_cell){"before", PL_STYLE_FAINT}, (pl_cell){" after", PL_STYLE_FAINT});
    if (followed)
        add_followed(browser, sheet, followed);
    for (const pl_diff_group *group = diff->groups.at;
         group && group < diff->groups.at + diff->groups.count; group++)
        add_group(browser, sheet, group, pl_map_get(&browser->diff.unfolded, PL_KEY(group)));
}

static size_t fill(pl_browser *browser, pl_sheet *sheet)
{
    const pl_match_op *op = browser->spot.op;
    if (browser->diff.arrivals != browser->spot.arrivals) {
        pl_map_release(&browser->diff.unfolded);
        browser->diff.searched = NULL;
    }
    browser->diff.arrivals = browser->spot.arrivals;
    add_all(browser, sheet, NULL);
    if (op && pl_sheet_row_of(sheet, op) == sheet->rows.count) {
        pl_sheet_clear(sheet);
        add_all(browser, sheet, op);
    }
    return op ? pl_sheet_row_of(sheet, op) : 0;
}

static void set_unfolded(pl_browser *browser, const pl_diff_group *group, bool is_unfolded)
{
    pl_map_put(&browser->diff.unfolded, PL_KEY(group), is_unfolded ? group : NULL);
    browser->diff.searched = NULL;
    browser->edition++;
}

static bool is_unfolded(const pl_browser *browser, const pl_diff_group *group)
{
    return pl_map_get(&browser->diff.unfolded, PL_KEY(group));
}

static bool act(pl_browser *browser, pl_action action, const pl_row *row)
{
    const pl_diff *diff = browser->spot.scene.diff;
    if (action == PL_DO_OPEN && row && row->link) {
        set_unfolded(browser, row->link, !is_unfolded(browser, row->link));
        return true;
    }
    if (action != PL_DO_UNFOLD || !diff)
        return false;
    bool any_folded = false;
    for (size_t i = 0; i < diff->groups.count; i++)
        any_folded |= !is_unfolded(browser, &diff->groups.at[i]);
    for (size_t i = 0; i < diff->groups.count; i++)
        set_unfolded(browser, &diff->groups.at[i], any_folded);
    return true;
}

static size_t count_matches(const pl_browser *browser, const pl_diff_group *group, bool unfolded)
{
    pl_sheet sheet = {.match = pl_spot_match(&browser->spot)};
    add_group(browser, &sheet, group, unfolded);
    size_t count = 0;
    for (pl_row *row = sheet.rows.at; row < sheet.rows.at + sheet.rows.count; row++)
        for (int side = 0; side <= row->is_split; side++)
            count +=
                pl_pattern_find(pl_sheet_text(&sheet, &row->cells[side]), browser->pattern) != NULL;
    pl_sheet_release(&sheet);
    return count;
}

/* Unfolds the groups that hide a match. */
static void before_search(pl_browser *browser)
{
    const pl_diff *diff = browser->spot.scene.diff;
    if (browser->diff.searched == browser->pattern)
        return;
    for (size_t i = 0; diff && i < diff->groups.count; i++) {
        const pl_diff_group *group = &diff->groups.at[i];
        if (!is_unfolded(browser, group) &&
            count_matches(browser, group, true) > count_matches(browser, group, false))
            set_unfolded(browser, group, true);
    }
    browser->diff.searched = browser->pattern;
}

const pl_view pl_view_diff = {
    .name = "diff",
    .hints = "Enter open  | side by side  [ ] pass  i details  b blame  s SVG  q back",
    .needs = PL_NEEDS_SCENE,
    .selects = true,
    .fill = fill,
    .act = act,
    .before_search = before_search,
};
