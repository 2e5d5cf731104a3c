/* The whole screen: a title bar, the top view, and a last line for hints, messages and typing. */
#include "screen/browser.h"
#include "screen/glyphs.h"

static const char *where(const pl_browser *browser)
{
    const pl_spot *spot = &browser->spot;
    const pl_frame *frame = pl_browser_top(browser);
    if (frame->view == &pl_view_help)
        return "";
    if (frame->view->shows_survey)
        return pl_clipped_left(browser->request->dump, browser->body.columns / 2);
    pl_text text = {0};
    pl_text_add(&text, pl_stop_title(spot->stop));
    if (spot->stop->is_judged && frame->view != &pl_view_ranges)
        pl_text_printf(&text, " (%s)", pl_stop_verdict(spot->stop));
    if (spot->op && pl_spot_is_ready(spot) && frame->view->needs != PL_NEEDS_NOTHING)
        pl_text_printf(&text, "  !%s %s%s", pl_match_op_label(pl_spot_match(spot), spot->op),
                       spot->op->op->name, spot->op->part->side == PL_BEFORE ? " (before)" : "");
    if (browser->request->history->series.count > 1)
        pl_text_printf(&text, "  in %s", spot->stop->series->function);
    return pl_text_intern(&text);
}

static const char *progress(const pl_browser *browser)
{
    const pl_survey *survey = &browser->survey;
    const pl_frame *frame = pl_browser_top(browser);
    if (!survey->is_checked)
        return pl_intern_format("checking %zu/%zu", survey->judged, survey->pass_count);
    if (survey->rows_left)
        return pl_intern_format("comparing %zu/%zu", survey->pass_count - survey->rows_left,
                                survey->pass_count);
    if (frame->view->shows_survey)
        return survey->failure
                   ? "not checked: v says why"
                   : pl_intern_format("verdict: %s", pl_verdict_name(pl_findings_verdict(
                                                         &survey->report.findings)));
    if (!frame->is_current || !frame->sheet.rows.count || frame->view == &pl_view_graph)
        return "";
    return pl_intern_format("%zu/%zu", pl_sheet_position(&frame->sheet) + 1,
                            frame->sheet.rows.count);
}

static void draw_title(const pl_browser *browser, int columns)
{
    const char *right = progress(browser);
    const int room = columns - pl_columns(right) - 1;
    const char *left =
        pl_intern_format("[%s] %s", pl_browser_top(browser)->view->name, where(browser));
    pl_terminal_put(0, 0, columns, PL_INK_REVERSE,
                    room < columns * 2 / 3
                        ? pl_padded(left, columns)
                        : pl_intern_format("%s %s", pl_padded(left, room), right));
}

static void draw_waiting(const pl_browser *browser)
{
    const pl_spot *spot = &browser->spot;
    const char *text = "reading the other passes…";
    if (!pl_spot_is_ready(spot))
        text = pl_intern_format("loading %s…", pl_stop_title(spot->arriving.stop));
    else if (!spot->op)
        text = spot->scene.note ? spot->scene.note : "this snapshot has no ops";
    pl_sheet sheet = {.wraps = true, .is_pager = true};
    pl_sheet_add(&sheet, PL_STYLE_FAINT, "%s", text);
    pl_sheet_start(&sheet, browser->body, 0);
    pl_sheet_draw(&sheet, NULL);
    pl_sheet_release(&sheet);
}

static void draw_view(pl_browser *browser)
{
    pl_frame *frame = pl_browser_top(browser);
    pl_sheet *sheet = &frame->sheet;
    pl_area area = browser->body;
    if (browser->gauge.request.is_wanted && frame->view->needs != PL_NEEDS_NOTHING &&
        area.rows > 1) {
        pl_style style;
        const char *range = pl_gauge_text(&browser->gauge, &browser->spot, &style);
        pl_terminal_put(area.top + --area.rows, 0, area.columns, style,
                        pl_clipped(range, area.columns));
    }
    area = frame->view->draw ? frame->view->draw(browser, area) : area;
    if (memcmp(&area, &sheet->area, sizeof area) != 0)
        pl_sheet_lay_out(sheet, area, pl_sheet_position(sheet));
    pl_sheet_draw(sheet, browser->pattern);
}

/* Gives the column of the cursor, or -1. */
static int draw_last_line(const pl_browser *browser, int row, int columns)
{
    const pl_prompt *prompt = &browser->prompt;
    if (prompt->label) {
        const char *line = pl_clipped_left(
            pl_intern_format("%s%s", prompt->label, pl_text_string(&prompt->typed)), columns - 1);
        pl_terminal_put(row, 0, columns, PL_STYLE_PLAIN, line);
        return pl_columns(line);
    }
    if (browser->message) {
        pl_terminal_put(row, 0, columns, PL_INK_BOLD, pl_clipped(browser->message, columns));
        return -1;
    }
    static const char help[] = "? keys";
    const char *hints = pl_browser_top(browser)->view->hints;
    const int room = columns - (int)strlen(help) - 2;
    pl_terminal_put(row, 0, columns, PL_STYLE_FAINT,
                    pl_intern_format("%s  %s", pl_clipped(hints, room), help));
    return -1;
}

void pl_browser_draw(pl_browser *browser)
{
    const pl_area screen = pl_terminal_area();
    pl_terminal_begin();
    if (pl_browser_top(browser)->is_current)
        draw_view(browser);
    else
        draw_waiting(browser);
    draw_title(browser, screen.columns);
    pl_terminal_show(draw_last_line(browser, screen.rows - 1, screen.columns));
}
