/* Views that are only text: the keys, and what a pass logged. */
#include "screen/browser.h"

static size_t fill_help(pl_browser *browser, pl_sheet *sheet)
{
    (void)browser;
    pl_lines lines = {0};
    pl_key_help(&lines);
    pl_sheet_add_lines(sheet, &lines);
    return 0;
}

const pl_view pl_view_help = {
    .name = "keys",
    .hints = "Space more  / search  q back",
    .wraps = true,
    .is_pager = true,
    .fill = fill_help,
};

static size_t fill_remarks(pl_browser *browser, pl_sheet *sheet)
{
    const pl_step *step = browser->spot.stop->step;
    pl_names remarks = {0};
    pl_error err;
    if (step && pl_step_remarks(step, &remarks, &err) != PL_OK)
        pl_sheet_add(sheet, PL_STYLE_ODD, "%s", err.message);
    else if (!remarks.count)
        pl_sheet_add(sheet, PL_STYLE_FAINT, "this pass logged nothing");
    for (size_t i = 0; i < remarks.count; i++)
        pl_sheet_add(sheet, PL_STYLE_PLAIN, "%s", remarks.at[i]);
    PL_VEC_FREE(&remarks);
    return 0;
}

const pl_view pl_view_remarks = {
    .name = "log",
    .hints = "[ ] pass  / search  w wrap  q back",
    .wraps = true,
    .is_pager = true,
    .fill = fill_remarks,
};
