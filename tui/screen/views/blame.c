/* An op's history, in which each pass leads to the op as that pass left it. */
#include "screen/browser.h"

typedef struct destination {
    const pl_step *step;
    const char *op;
} destination;

static void link_events(pl_inquiry *inquiry, const pl_blame *blame)
{
    pl_sheet *sheet = &inquiry->answer;
    destination *latest = NULL;
    size_t next = 0;
    for (size_t i = 0; i < sheet->rows.count; i++) {
        pl_row *row = &sheet->rows.at[i];
        const pl_event *event = next < blame->events.count ? &blame->events.at[next] : NULL;
        if (event && pl_starts_with(row->cells->text,
                                    pl_intern_format("  %s:", pl_step_title(event->step)))) {
            latest = PL_ARENA_NEW(&sheet->texts, destination, 1);
            *latest = (destination){event->step, event->op[event->kind != PL_EVENT_REMOVED].label};
            row->is_heading = true;
            next++;
        }
        row->link = *row->cells->text == ' ' ? latest : NULL;
    }
}

static void inquire(pl_inquiry *inquiry)
{
    pl_blame blame;
    pl_lines lines = {0};
    pl_blame_op(inquiry->history, inquiry->stop->series, inquiry->step, inquiry->side, inquiry->op,
                &blame);
    pl_blame_lines(&blame, &lines);
    pl_sheet_add_lines(&inquiry->answer, &lines);
    link_events(inquiry, &blame);
    pl_blame_release(&blame);
}

static bool act(pl_browser *browser, pl_action action, const pl_row *row)
{
    const destination *to = action == PL_DO_OPEN && row ? row->link : NULL;
    if (to) {
        pl_spot_go(&browser->spot, pl_survey_stop_of(&browser->survey, to->step), to->op);
        pl_browser_open(browser, &pl_view_graph);
    }
    return to;
}

const pl_view pl_view_blame = {
    .name = "blame",
    .hints = "Enter go to that pass  Tab next pass  c code  o graph  q back",
    .needs = PL_NEEDS_OP,
    .wraps = true,
    .inquire = inquire,
    .act = act,
};
