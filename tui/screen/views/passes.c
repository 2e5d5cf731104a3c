/* One row for each pass, under a fixed heading, and a few lines more on the one at the cursor. */
#include "screen/glyphs.h"
#include "screen/views/parts.h"

enum { VERDICT, NUMBER, NAME, OPS, TIME, EDITS, COLUMN_COUNT };
enum { PANEL_ROWS = 4, FEWEST_ROWS_FOR_PANEL = 14, WIDE_COLUMNS = 110 };

typedef struct cells {
    const char *at[COLUMN_COUNT], *summary;
} cells;

static cells cells_of(const pl_stop *stop, bool is_wide)
{
    const pl_step *step = stop->step;
    const pl_log_row *row = &stop->row;
    cells made = {{pl_stop_verdict(stop), "", stop->name, "", "", ""}, ""};
    if (step)
        made.at[NUMBER] = step->strategy ? "-" : pl_intern_format("%d", step->index);
    if (step && is_wide && step->record && step->record->state == PL_PASS_DONE)
        made.at[TIME] = pl_seconds_text(step->record->seconds);
    if (!step || !stop->has_row) {
        made.summary = step ? "…" : "";
        return made;
    }
    made.at[OPS] = is_wide || row->ops[PL_AFTER] < 0 ? pl_log_ops_text(row)
                                                     : pl_count_text(row->ops[PL_AFTER]);
    made.at[EDITS] = pl_log_edits_text(&row->counts);
    made.summary = *row->summary ? row->summary : "no change";
    return made;
}

typedef struct layout {
    int widths[COLUMN_COUNT];
    bool is_wide;
} layout;

/* The columns start wide enough for most dumps, so that they seldom shift as rows come in. */
static layout layout_of(const pl_browser *browser)
{
    layout l = {{[VERDICT] = 5, [NUMBER] = 2, [OPS] = 5, [EDITS] = 9},
                browser->body.columns >= WIDE_COLUMNS};
    for (size_t i = 0; i < browser->survey.stops.count; i++) {
        const cells made = cells_of(&browser->survey.stops.at[i], l.is_wide);
        for (int k = 0; k < COLUMN_COUNT; k++)
            l.widths[k] = PL_MAX(l.widths[k], pl_columns(made.at[k]));
    }
    l.widths[NAME] = PL_MIN(l.widths[NAME], PL_MAX(browser->body.columns / 2, 24));
    return l;
}

static const char *line_of(const layout *l, const cells *made)
{
    pl_text line = {0};
    for (int k = 0; k < COLUMN_COUNT; k++) {
        if (k == VERDICT || k == NAME || k == EDITS)
            pl_text_printf(&line, "%s ", pl_padded(made->at[k], l->widths[k]));
        else if (l->widths[k])
            pl_text_printf(&line, "%*s%s", l->widths[k], made->at[k], k == NUMBER ? " " : "  ");
    }
    pl_text_add(&line, made->summary);
    return pl_text_intern(&line);
}

static pl_ink ink_of(const pl_stop *stop)
{
    if (stop->is_judged && stop->verdict.verdict == PL_FAULT)
        return PL_STYLE_REMOVED | PL_INK_BOLD;
    if (stop->is_judged && (stop->verdict.verdict != PL_OK || stop->findings.warnings.count))
        return PL_STYLE_CHANGED;
    return stop->row.known && !stop->row.changed && !stop->step->is_first_dump ? PL_STYLE_FAINT
                                                                               : PL_STYLE_PLAIN;
}

static size_t fill(pl_browser *browser, pl_sheet *sheet)
{
    const layout l = layout_of(browser);
    const pl_stop *first = browser->survey.stops.at, *end = first + browser->survey.stops.count;
    size_t start = 0;
    for (const pl_stop *stop = first; stop < end; stop++) {
        if (stop == first || stop[-1].series != stop->series)
            pl_sheet_add(sheet, PL_STYLE_HEADING, "function %s", stop->series->function)->link =
                stop;
        start = stop == browser->spot.stop ? sheet->rows.count : start;
        const cells made = cells_of(stop, l.is_wide);
        if (pl_stop_is_listed(stop))
            pl_sheet_add(sheet, ink_of(stop), "%s", line_of(&l, &made))->link = stop;
    }
    return start;
}

static void draw_panel(const pl_browser *browser, pl_area area)
{
    const pl_stop *stop = browser->spot.stop;
    const pl_log_row *row = &stop->row;
    pl_sheet sheet = {.wraps = true, .is_pager = true};
    pl_add_verdict(&sheet, stop, NULL);
    if (row->error)
        pl_sheet_add(&sheet, PL_STYLE_ODD, "%s", row->error);
    else if (row->step && *pl_log_ops_text(row))
        pl_sheet_add(&sheet, PL_STYLE_PLAIN, "%s ops: %s", pl_log_ops_text(row),
                     cells_of(stop, false).summary);
    else if (stop->next)
        pl_sheet_add(&sheet, PL_STYLE_PLAIN, "the graph before %s", stop->next->label);
    for (int x = 0; x < area.columns; x++)
        pl_terminal_put(area.top, x, 1, PL_STYLE_FAINT, "─");
    pl_terminal_put(area.top, 1, area.columns - 1, PL_STYLE_HEADING,
                    pl_intern_format(" %s ", pl_stop_title(stop)));
    pl_sheet_start(&sheet, (pl_area){area.top + 1, 0, area.rows - 1, area.columns}, 0);
    pl_sheet_draw(&sheet, NULL);
    pl_sheet_release(&sheet);
}

static pl_area draw(pl_browser *browser, pl_area area)
{
    const layout l = layout_of(browser);
    const cells heading = {{"check", "#", "pass", "ops", "time", "edits"}, "what changed"};
    pl_terminal_put_part(area.top, 1, area.columns - 1, PL_STYLE_FAINT, line_of(&l, &heading),
                         SIZE_MAX, pl_browser_top(browser)->sheet.skipped);
    const int panel = area.rows >= FEWEST_ROWS_FOR_PANEL ? PANEL_ROWS + area.rows / 30 * 3 : 0;
    if (panel)
        draw_panel(browser, (pl_area){area.top + area.rows - panel, 0, panel, area.columns});
    return (pl_area){area.top + 1, 0, PL_MAX(area.rows - 1 - panel, 0), area.columns};
}

static void moved(pl_browser *browser, const pl_row *row)
{
    pl_spot_go(&browser->spot, (pl_stop *)row->link, NULL);
}

static bool act(pl_browser *browser, pl_action action, const pl_row *row)
{
    (void)row;
    const pl_stop *stop = browser->spot.stop;
    const bool has_diff = stop->findings.faults.count || (stop->step && !stop->step->is_first_dump);
    if (action == PL_DO_OPEN)
        pl_browser_open(browser, has_diff                   ? &pl_view_diff
                                 : stop->step || stop->next ? &pl_view_ops
                                                            : &pl_view_findings);
    return action == PL_DO_OPEN;
}

const pl_view pl_view_passes = {
    .name = "passes",
    .hints = "Enter diff  f first fault  t ops  v findings  / search  s SVG  q quit",
    .shows_survey = true,
    .fill = fill,
    .draw = draw,
    .act = act,
    .moved = moved,
};
