/* The loop: take in what the jobs have found, draw, and wait for a key. */
#include "screen/browser.h"

#include <stdio.h>
#include <time.h>

enum { BUSY_MILLISECONDS = 50, FRESH_NANOSECONDS = 2000000 };

static bool is_busy(pl_browser *browser)
{
    return pl_survey_is_busy(&browser->survey) || browser->spot.loading.is_running ||
           browser->inquiring.is_running || browser->saving.job.is_running ||
           browser->gauge.job.is_running;
}

/* The views have all but the first and the last row. */
static void measure(pl_browser *browser)
{
    const pl_area screen = pl_terminal_area();
    browser->body = (pl_area){1, 0, PL_MAX(screen.rows - 2, 0), screen.columns};
}

static void catch_up(pl_browser *browser)
{
    pl_job_collect(&browser->inquiring);
    if (pl_job_collect(&browser->saving.job))
        browser->message = browser->saving.outcome;
    if (browser->awaits_fault)
        pl_browser_seek_fault(browser);
    pl_browser_refresh(browser);
}

static void run_turn(pl_browser *browser)
{
    catch_up(browser);
    const bool is_nearly_there =
        !pl_browser_top(browser)->is_current &&
        (pl_job_is_fresh(&browser->spot.loading) || pl_job_is_fresh(&browser->inquiring));
    const int patience = is_busy(browser) ? BUSY_MILLISECONDS : -1;
    int key = PL_INPUT_NONE;
    if (!is_nearly_there)
        pl_browser_draw(browser);
    pthread_mutex_unlock(&browser->survey.lock);
    if (is_nearly_there)
        nanosleep(&(struct timespec){.tv_nsec = FRESH_NANOSECONDS}, NULL);
    else
        key = pl_terminal_key(patience);
    pthread_mutex_lock(&browser->survey.lock);
    browser->has_quit = key == PL_INPUT_CLOSED;
    measure(browser);
    if (key >= 0) {
        pl_browser_refresh(browser);
        pl_browser_press(browser, key);
    }
}

static void start(pl_browser *browser)
{
    const pl_browse_request *request = browser->request;
    pl_survey *survey = &browser->survey;
    pl_survey_open(survey, request->history, request->series);
    pl_spot_open(&browser->spot, survey, survey->stops.at);
    pl_browser_open(browser, &pl_view_passes);
    if (request->step) {
        pl_spot_go(&browser->spot, pl_survey_stop_of(survey, request->step), request->op);
        pl_browser_open(browser, &pl_view_diff);
    }
    if (request->op)
        pl_browser_open(browser, &pl_view_graph);
    measure(browser);
    pl_browser_refresh(browser);
    pl_browser_draw(browser);
    pl_survey_start(survey, request->check);
}

static void release(pl_browser *browser)
{
    while (browser->frames.count)
        pl_browser_close(browser);
    PL_VEC_FREE(&browser->frames);
    pl_sheet_release(&browser->inquiry.answer);
    pl_map_release(&browser->diff.unfolded);
    pl_text_release(&browser->prompt.typed);
    pl_map_release(&browser->answers);
    pl_gauge_release(&browser->gauge);
    pl_spot_release(&browser->spot);
    pl_survey_release(&browser->survey);
}

pl_status pl_browse(const pl_browse_request *request, pl_error *err)
{
    PL_TRY(pl_terminal_open(request->colour, err));
    pl_browser browser = {
        .request = request, .count = -1, .gauge = {request->ranges, request->history}};
    start(&browser);
    pthread_mutex_lock(&browser.survey.lock);
    while (!browser.has_quit)
        run_turn(&browser);
    pthread_mutex_unlock(&browser.survey.lock);
    pl_terminal_close();
    /* A picture that was asked for is still written. */
    pl_job_finish(&browser.saving.job);
    if (is_busy(&browser)) {
        fflush(NULL);
        _Exit(0);
    }
    release(&browser);
    return PL_OK;
}
