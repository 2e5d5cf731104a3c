/* The stack of views, and when their sheets are filled. */
#include "screen/browser.h"

void pl_browser_close(pl_browser *browser)
{
    pl_sheet_release(&pl_browser_top(browser)->sheet);
    if (--browser->frames.count == 1)
        pl_spot_go(&browser->spot, browser->spot.stop, NULL);
}

void pl_browser_open(pl_browser *browser, const pl_view *view)
{
    pl_frame frame = {view, {.wraps = view->wraps, .is_pager = view->is_pager}};
    size_t kept = 0;
    for (size_t i = 0; i < browser->frames.count; i++) {
        if (browser->frames.at[i].view == view)
            frame = browser->frames.at[i];
        else
            browser->frames.at[kept++] = browser->frames.at[i];
    }
    browser->frames.count = kept;
    PL_PUSH(&browser->frames, frame);
}

void pl_browser_say(pl_browser *browser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = pl_intern_vformat(format, arguments);
    va_end(arguments);
    browser->message = text;
}

static pl_stamp stamp_now(const pl_browser *browser, const pl_view *view)
{
    const pl_spot *spot = &browser->spot;
    const unsigned findings = view->shows_survey
                                  ? browser->survey.version
                                  : (unsigned)spot->stop->is_judged + browser->survey.is_checked;
    const unsigned edition = view->inquire ? 0 : browser->edition + findings;
    return view->needs == PL_NEEDS_NOTHING
               ? (pl_stamp){spot->stop, .edition = edition}
               : (pl_stamp){spot->stop, spot->op, spot->arrivals, edition};
}

static bool same_spot(pl_stamp a, pl_stamp b)
{
    return a.stop == b.stop && a.op == b.op && a.arrivals == b.arrivals;
}

/* The op that says the most about a pass: an odd one out, else any that it touched. */
static const pl_match_op *telling_op(const pl_diff *diff)
{
    if (!diff->groups.count)
        return diff->match->op_count[PL_AFTER] ? diff->match->ops[PL_AFTER] : NULL;
    const pl_diff_item *item = diff->groups.at[0].items.at;
    if (item->op)
        return item->op;
    return item->rewrite->ops[item->rewrite->ops[PL_AFTER].count ? PL_AFTER : PL_BEFORE].at[0];
}

/* Where a row is once the sheet has been filled again: the nearest of the best likeness. */
static size_t find_again(const pl_sheet *sheet, const pl_row *old, size_t position)
{
    size_t best = position, best_distance = SIZE_MAX;
    int best_score = 0;
    for (size_t i = 0; i < sheet->rows.count; i++) {
        const pl_cell *cells = sheet->rows.at[i].cells;
        const pl_match_op *op = pl_row_op(old);
        const bool same_text = cells->text && old->cells->text && *cells->text &&
                               strcmp(cells->text, old->cells->text) == 0;
        const int score = 4 * (op && (cells[0].op == op || cells[1].op == op)) +
                          2 * (old->link && sheet->rows.at[i].link == old->link) + same_text;
        const size_t distance = PL_MAX(i, position) - PL_MIN(i, position);
        if (score > best_score || (score && score == best_score && distance < best_distance)) {
            best = i;
            best_score = score;
            best_distance = distance;
        }
    }
    return best;
}

static void fill(pl_browser *browser, pl_frame *frame, bool keeps_cursor)
{
    pl_sheet *sheet = &frame->sheet;
    const size_t position = pl_sheet_position(sheet);
    pl_row old = keeps_cursor && sheet->rows.count ? *pl_sheet_current(sheet) : (pl_row){0};
    old.cells->text = old.cells->text ? pl_intern(old.cells->text) : NULL;
    pl_sheet_clear(sheet);
    sheet->match = pl_spot_match(&browser->spot);
    const size_t start = frame->view->fill(browser, sheet);
    if (keeps_cursor)
        pl_sheet_lay_out(sheet, sheet->area, find_again(sheet, &old, position));
    else
        pl_sheet_start(sheet, sheet->area.columns ? sheet->area : browser->body, start);
}

static void run_inquiry(void *context)
{
    pl_inquiry *inquiry = context;
    inquiry->view->inquire(inquiry);
}

/* True once the answer is in the frame. One inquiry runs at a time. */
static bool inquire(pl_browser *browser, pl_frame *frame, pl_stamp now)
{
    pl_inquiry *inquiry = &browser->inquiry;
    if (browser->inquiring.is_running)
        return false;
    if (inquiry->view == frame->view && same_spot(browser->inquiry_stamp, now)) {
        pl_sheet_release(&frame->sheet);
        frame->sheet = inquiry->answer;
        pl_sheet_start(&frame->sheet, browser->body, inquiry->start);
        *inquiry = (pl_inquiry){0};
        return true;
    }
    const pl_scene *scene = &browser->spot.scene;
    pl_sheet_release(&inquiry->answer);
    *inquiry = (pl_inquiry){frame->view,
                            scene->history,
                            now.stop,
                            pl_stop_step(now.stop),
                            pl_spot_side(&browser->spot),
                            pl_mention_under(scene->diff->match, now.op, browser->spot.call),
                            {.wraps = frame->sheet.wraps, .is_pager = frame->sheet.is_pager}};
    browser->inquiry_stamp = now;
    pl_job_start(&browser->inquiring, run_inquiry, inquiry, false);
    return false;
}

void pl_browser_refresh(pl_browser *browser)
{
    pl_frame *frame = pl_browser_top(browser);
    pl_spot *spot = &browser->spot;
    const pl_view *view = frame->view;
    pl_spot_advance(spot, view->needs != PL_NEEDS_NOTHING);
    if (view->needs == PL_NEEDS_OP && pl_spot_match(spot) && !spot->op)
        pl_spot_select(spot, telling_op(spot->scene.diff));
    browser->gauge.request.is_wanted |= view == &pl_view_ranges;
    browser->edition += pl_gauge_advance(&browser->gauge, spot);
    if (spot->news && (pl_spot_is_ready(spot) || !spot->follows)) {
        browser->message = spot->news;
        spot->news = NULL;
    }
    frame->is_current = view->needs == PL_NEEDS_NOTHING ||
                        (pl_spot_is_ready(spot) && (view->needs == PL_NEEDS_SCENE || spot->op));
    const pl_stamp now = stamp_now(browser, view);
    const bool has_stayed = same_spot(frame->stamp, now);
    if (!frame->is_current || (has_stayed && frame->stamp.edition == now.edition))
        return;
    if (view->inquire)
        frame->is_current = inquire(browser, frame, now);
    else
        fill(browser, frame, has_stayed);
    if (frame->is_current)
        frame->stamp = now;
}

void pl_browser_moved(pl_browser *browser)
{
    pl_frame *frame = pl_browser_top(browser);
    const pl_row *row = pl_sheet_current(&frame->sheet);
    if (row && frame->view->selects)
        pl_spot_select(&browser->spot, pl_row_op(row));
    if (row && frame->view->moved)
        frame->view->moved(browser, row);
    frame->stamp = stamp_now(browser, frame->view);
}
