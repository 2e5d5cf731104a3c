/* What the keys do wherever the view has no use of its own for them. */
#include "screen/browser.h"

void pl_browser_seek_fault(pl_browser *browser)
{
    const pl_survey *survey = &browser->survey;
    pl_stop *stop = pl_survey_first_fault(survey);
    browser->awaits_fault = !stop && !survey->is_checked;
    if (browser->awaits_fault) {
        pl_browser_say(browser, "waiting for the check to find a fault; any key stops waiting");
    } else if (survey->failure) {
        pl_browser_say(browser, "not checked: %s", survey->failure);
    } else if (!stop) {
        pl_browser_say(browser, survey->report.findings.undecided.count
                                    ? "no fault was found, but not all could be judged; v says why"
                                    : "no pass is at fault");
    } else {
        const pl_finding *fault = stop->findings.faults.at;
        const pl_suspect *suspect = fault && fault->suspect_count ? fault->suspects : NULL;
        browser->message = NULL;
        browser->spot.call = suspect ? suspect->call : PL_NO_MAGIC;
        pl_spot_go(&browser->spot, stop, suspect ? pl_suspect_reference(suspect) : NULL);
        pl_browser_open(browser, &pl_view_diff);
    }
}

static void find(pl_browser *browser, int direction)
{
    pl_frame *frame = pl_browser_top(browser);
    if (!browser->pattern || !frame->is_current) {
        pl_browser_say(browser, browser->pattern ? "still loading" : "/ starts a search");
        return;
    }
    if (frame->view->before_search) {
        frame->view->before_search(browser);
        pl_browser_refresh(browser);
    }
    const size_t from = pl_sheet_position(&frame->sheet);
    if (!pl_sheet_find(&frame->sheet, browser->pattern, direction)) {
        pl_browser_say(browser, "not found: %s", browser->pattern);
        return;
    }
    if (PL_COMPARE(pl_sheet_position(&frame->sheet), from) != direction)
        pl_browser_say(browser, "the search went on from the %s", direction > 0 ? "top" : "bottom");
    pl_browser_moved(browser);
}

static void search(pl_browser *browser, const char *text)
{
    browser->pattern = *text ? text : browser->pattern;
    find(browser, 1);
}

/* Magics and pass numbers can coincide: where ops are shown, the op wins. */
void pl_browser_go_to(pl_browser *browser, const char *text)
{
    pl_spot *spot = &browser->spot;
    const pl_view *view = pl_browser_top(browser)->view;
    const bool shows_ops = view->needs != PL_NEEDS_NOTHING && pl_spot_match(spot);
    const pl_match_op *op;
    const pl_step *step;
    pl_error no_op, no_pass;
    int64_t number;
    if (strcmp(text, "q") == 0)
        browser->has_quit = true;
    else if (shows_ops && pl_diff_find_op(spot->scene.diff, text, &op, &no_op) == PL_OK)
        pl_spot_select(spot, op);
    else if (pl_series_find_step(spot->stop->series, text, &step, &no_pass) == PL_OK)
        pl_spot_travel(spot, pl_survey_stop_of(spot->survey, step));
    else if (shows_ops && (pl_parse_int(text, &number) || strpbrk(text, "!:")))
        pl_browser_say(browser, "%s", no_op.message);
    else if (*text)
        pl_browser_say(browser, "%s", no_pass.message);
}

static void change_side(pl_browser *browser, const pl_match *match, const pl_match_op *op)
{
    const pl_match_op *other = pl_relative_under(match, op, &browser->spot.call);
    if (browser->spot.scene.is_single)
        pl_browser_say(browser, "there is only one snapshot here");
    else if (other)
        pl_spot_select(&browser->spot, other);
    else
        pl_browser_say(browser, "this pass %s the op, which has no counterpart",
                       op->part->side == PL_BEFORE ? "removed" : "created");
}

static void act_on_op(pl_browser *browser, pl_action action)
{
    const pl_match *match = pl_spot_match(&browser->spot);
    const pl_match_op *op = browser->spot.op;
    if (!match || !op)
        pl_browser_say(browser, "first put the cursor on an op");
    else
        (action == PL_DO_INTO_LEAF ? pl_browser_enter_call
         : action == PL_DO_TO_ROOT ? pl_browser_leave_call
                                   : change_side)(browser, match, op);
}

static void open_row(pl_browser *browser, const pl_row *row)
{
    const pl_match_op *op = row ? pl_row_op(row) : NULL;
    op = op && row->cells->op == browser->spot.op && row->cells->op ? row->cells->op : op;
    if (op) {
        pl_spot_select(&browser->spot, op);
        pl_browser_open(browser, &pl_view_graph);
    } else {
        pl_browser_act(browser, PL_DO_DOWN);
    }
}

static void go_back(pl_browser *browser, pl_action action)
{
    if (action == PL_DO_CANCEL && browser->pattern)
        browser->pattern = NULL;
    else if (browser->frames.count > 1)
        pl_browser_close(browser);
    else
        browser->has_quit = action == PL_DO_BACK;
    while (action == PL_DO_PASSES && browser->frames.count > 1)
        pl_browser_close(browser);
}

static void toggle_wrapping(pl_frame *frame)
{
    pl_sheet *sheet = &frame->sheet;
    sheet->wraps = !sheet->wraps;
    pl_sheet_lay_out(sheet, sheet->area, pl_sheet_position(sheet));
}

static const pl_view *const views[PL_DO_NOTHING + 1] = {
    [PL_DO_DIFF] = &pl_view_diff,       [PL_DO_OPS] = &pl_view_ops,
    [PL_DO_GRAPH] = &pl_view_graph,     [PL_DO_DETAILS] = &pl_view_details,
    [PL_DO_BLAME] = &pl_view_blame,     [PL_DO_SOURCE] = &pl_view_source,
    [PL_DO_API] = &pl_view_api,         [PL_DO_FINDINGS] = &pl_view_findings,
    [PL_DO_REMARKS] = &pl_view_remarks, [PL_DO_HELP] = &pl_view_help,
    [PL_DO_RANGES] = &pl_view_ranges,
};

static void act_anywhere(pl_browser *browser, pl_action action, const pl_row *row)
{
    switch (action) {
    case PL_DO_FAULT:
        pl_browser_seek_fault(browser);
        break;
    case PL_DO_NEXT_PASS:
    case PL_DO_NEXT_CHANGE:
        pl_spot_step(&browser->spot, 1, action == PL_DO_NEXT_CHANGE);
        break;
    case PL_DO_PREVIOUS_PASS:
    case PL_DO_PREVIOUS_CHANGE:
        pl_spot_step(&browser->spot, -1, action == PL_DO_PREVIOUS_CHANGE);
        break;
    case PL_DO_OPEN:
        open_row(browser, row);
        break;
    case PL_DO_PASSES:
    case PL_DO_BACK:
    case PL_DO_CANCEL:
        go_back(browser, action);
        break;
    case PL_DO_QUIT:
        browser->has_quit = true;
        break;
    case PL_DO_INTO_LEAF:
    case PL_DO_TO_ROOT:
    case PL_DO_OTHER_SIDE:
        act_on_op(browser, action);
        break;
    case PL_DO_SEARCH:
        pl_browser_ask(browser, "/", "", search);
        break;
    case PL_DO_FIND_NEXT:
    case PL_DO_FIND_PREVIOUS:
        find(browser, action == PL_DO_FIND_NEXT ? 1 : -1);
        break;
    case PL_DO_GO_TO:
        pl_browser_ask(browser, ":", "", pl_browser_go_to);
        break;
    case PL_DO_SPLIT:
        browser->diff.is_split =
            pl_browser_top(browser)->view != &pl_view_diff || !browser->diff.is_split;
        browser->edition++;
        pl_browser_open(browser, &pl_view_diff);
        break;
    case PL_DO_WRAP:
        if (row)
            toggle_wrapping(pl_browser_top(browser));
        break;
    case PL_DO_SAVE:
        pl_saving_begin(browser);
        break;
    case PL_DO_REDRAW:
        browser->edition++;
        pl_terminal_forget();
        break;
    case PL_DO_NOTHING:
        pl_browser_say(browser, "that key does nothing; ? lists the keys");
        break;
    default:
        if (views[action])
            pl_browser_open(browser, views[action]);
    }
}

void pl_browser_act(pl_browser *browser, pl_action action)
{
    pl_frame *frame = pl_browser_top(browser);
    const pl_row *row = frame->is_current ? pl_sheet_current(&frame->sheet) : NULL;
    if (frame->is_current && frame->view->act && frame->view->act(browser, action, row))
        return;
    const size_t position = pl_sheet_position(&frame->sheet);
    if (action == PL_DO_LEFT && !frame->sheet.skipped)
        pl_browser_say(browser, "nothing is hidden to the left; ? lists the keys");
    else if (!frame->is_current || !pl_sheet_move(&frame->sheet, action))
        act_anywhere(browser, action, row);
    else if (pl_sheet_position(&frame->sheet) != position)
        pl_browser_moved(browser);
}
