/* What `overflow` finds in a snapshot, and then its ops, the one with the least headroom first. */
#include "ranges/text.h"
#include "screen/views/parts.h"

typedef struct measured {
    const pl_match_op *op;
    const pl_op_range *range;
} measured;

static int by_danger(const void *left, const void *right)
{
    const measured *a = left, *b = right;
    int order = PL_COMPARE(b->range->is_fault, a->range->is_fault);
    order = order ? order : PL_COMPARE(pl_range_headroom(a->range), pl_range_headroom(b->range));
    return order ? order : PL_COMPARE(a->op, b->op);
}

static void add_table(const pl_browser *browser, pl_sheet *sheet)
{
    const pl_side side = browser->spot.op ? browser->spot.op->part->side : PL_AFTER;
    PL_VEC(measured) ops = {0};
    for (size_t i = 0; i < sheet->match->op_count[side]; i++) {
        const pl_match_op *op = &sheet->match->ops[side][i];
        const pl_op_range *range = pl_gauge_range(&browser->gauge, &browser->spot, op);
        if (range && range->dtype != PL_BOOL)
            PL_PUSH(&ops, (measured){op, range});
    }
    PL_SORT(&ops, by_danger);
    pl_table table = {.layout = "lrlrrll"};
    PL_TABLE_ROW(&table, PL_STYLE_HEADING, "op", "headroom", "events", "smallest", "largest",
                 "type", "origin");
    for (size_t i = 0; i < ops.count; i++) {
        const pl_op_range *range = ops.at[i].range;
        PL_TABLE_ROW(&table, pl_range_style(range),
                     pl_intern_format("!%s %s", pl_match_op_label(sheet->match, ops.at[i].op),
                                      range->opcode),
                     pl_headroom_text(range), pl_range_events_text(range),
                     pl_intern_format("%.3g", range->smallest),
                     pl_intern_format("%.3g", range->largest), pl_dtype_name(range->dtype),
                     range->origin ? range->origin : "");
    }
    pl_lines lines = {0};
    pl_table_finish(&table, &lines);
    for (size_t i = 0; i < ops.count; i++)
        lines.at[i + 1].op = ops.at[i].op;
    pl_sheet_add_lines(sheet, &lines);
    PL_VEC_FREE(&ops);
}

/* In the words of `overflow`, but without its own short table. */
static void add_incidents(pl_sheet *sheet, const pl_overflow *overflow, const pl_diff *diff)
{
    pl_lines lines = {0};
    pl_overflow_lines(&(pl_overflow){.incidents = overflow->incidents}, &lines);
    for (size_t k = 0; k < overflow->incidents.count; k++) {
        const pl_finding *finding = &overflow->incidents.at[k].finding;
        const char *name = finding->suspect_count ? pl_suspect_text(finding->suspects) : NULL;
        for (size_t i = 0; name && i < lines.count; i++)
            if (!lines.at[i].op && strstr(lines.at[i].text, name))
                pl_diff_find_op(diff, pl_suspect_reference(finding->suspects), &lines.at[i].op,
                                NULL);
    }
    const size_t first = sheet->rows.count;
    pl_sheet_add_lines(sheet, &lines);
    for (size_t i = first; i < sheet->rows.count; i++)
        sheet->rows.at[i].wraps = true;
}

static size_t fill(pl_browser *browser, pl_sheet *sheet)
{
    const pl_reading *reading = pl_gauge_reading(&browser->gauge, &browser->spot);
    const pl_scene *scene = &browser->spot.scene;
    if (!reading || reading->failure) {
        pl_sheet_add(sheet, PL_STYLE_FAINT, "%s",
                     reading       ? reading->failure
                     : scene->diff ? "running the snapshot…"
                                   : scene->note)
            ->wraps = true;
        return 0;
    }
    if (browser->gauge.request.narrowing.precision == PL_FP32)
        pl_sheet_add(sheet, PL_STYLE_FAINT,
                     "in the graph's own types; --precision fp16 narrows them");
    if (pl_findings_verdict(&reading->overflow.findings) == PL_OK)
        pl_sheet_add(sheet, PL_STYLE_ADDED, "ok: no value that leaves its range harms an output");
    const pl_overflow *overflow = &reading->overflow;
    pl_findings others = {.undecided = overflow->findings.undecided};
    others.faults = overflow->incidents.count ? others.faults : overflow->findings.faults;
    pl_add_findings(sheet, &others, scene->diff);
    add_incidents(sheet, overflow, scene->diff);
    add_table(browser, sheet);
    return browser->spot.op ? pl_sheet_row_of(sheet, browser->spot.op) % sheet->rows.count : 0;
}

const pl_view pl_view_ranges = {
    .name = "ranges",
    .hints = "Enter graph  Tab the table  [ ] pass  i details  b blame  / search",
    .needs = PL_NEEDS_SCENE,
    .selects = true,
    .fill = fill,
};
