#include "picture/picture.h"
#include "screen/browser.h"

static pl_status draw(const pl_saving *saving, pl_text *file, pl_error *err)
{
    const pl_scene *scene = &saving->scene;
    const char *obstacle = !scene->diff      ? scene->note
                           : saving->reading ? saving->reading->failure
                                             : NULL;
    if (!scene->diff || obstacle)
        return pl_fail(err, PL_BAD_INPUT, "%s", obstacle);
    const pl_match_op *op = pl_bookmark_find(scene, &saving->op);
    const bool is_graph =
        scene->is_single || saving->is_whole_graph || (!op && !scene->diff->groups.count);
    const pl_side side = scene->is_single ? scene->side : saving->op.side;
    const char *relation = !is_graph ? "pass " : side == PL_AFTER ? "after " : "before ";
    pl_picture_request request = {
        pl_intern_format("%s%s, function %s", scene->stop->step ? relation : "",
                         pl_stop_title(scene->stop), scene->stop->series->function)};
    pl_picture_format_of(saving->path, &request.format);
    if (saving->reading)
        return pl_picture_of_ranges(&saving->reading->overflow.ranges, &request, file, err);
    if (is_graph) {
        request.function = op ? op->part->function : NULL;
        request.op = op ? op->op : NULL;
        return pl_picture_of_graph(scene->diff->graph[saving->op.side], &request, file, err);
    }
    if (op)
        pl_diff_narrow(scene->diff, op);
    else
        request.view = pl_picture_view_for(scene->diff);
    return pl_picture_of_diff(scene->diff, &request, file, err);
}

static void save(void *context)
{
    pl_saving *saving = context;
    pl_text file = {0};
    pl_error err;
    pl_scene_load(&saving->scene);
    const bool is_saved = draw(saving, &file, &err) == PL_OK &&
                          pl_file_write(saving->path, file.chars, file.length, &err) == PL_OK;
    saving->outcome = pl_intern_format(
        "%s %s", is_saved ? "saved" : "not saved:", is_saved ? saving->path : err.message);
    pl_text_release(&file);
    pl_diff_free(saving->scene.diff);
}

static void take_name(pl_browser *browser, const char *typed)
{
    pl_saving *saving = &browser->saving;
    if (!*typed)
        return;
    pl_picture_format format;
    const char *home = pl_starts_with(typed, "~/") ? getenv("HOME") : NULL;
    saving->path = pl_intern_format("%s%s%s", home ? home : "", typed + (home != NULL),
                                    pl_picture_format_of(typed, &format) ? "" : ".svg");
    if (pl_is_file(saving->path) && saving->path != saving->doomed) {
        saving->doomed = saving->path;
        pl_browser_ask(browser, "It exists; Enter replaces it: ", saving->path, take_name);
        return;
    }
    pl_browser_say(browser, "drawing %s…", saving->path);
    pl_job_start(&saving->job, save, saving, false);
}

void pl_saving_begin(pl_browser *browser)
{
    pl_saving *saving = &browser->saving;
    const pl_spot *spot = &browser->spot;
    const pl_view *view = pl_browser_top(browser)->view;
    const pl_match_op *op = pl_spot_is_ready(spot) ? spot->op : NULL;
    const pl_reading *reading =
        view == &pl_view_ranges ? pl_gauge_reading(&browser->gauge, spot) : NULL;
    const bool is_waiting =
        view == &pl_view_ranges ? !reading : view->needs == PL_NEEDS_OP && !pl_spot_is_ready(spot);
    if (saving->job.is_running || is_waiting) {
        pl_browser_say(browser, saving->job.is_running ? "still drawing" : "still loading");
        return;
    }
    *saving = (pl_saving){.scene = {browser->request->history, spot->stop},
                          .op = {.side = op ? op->part->side : PL_AFTER},
                          .is_whole_graph = view == &pl_view_ops || reading,
                          .reading = reading};
    const char *suffix = reading ? "-ranges" : saving->is_whole_graph ? "-graph" : "";
    if (op && view->needs == PL_NEEDS_OP) {
        saving->op = pl_bookmark_of(&spot->scene, op);
        suffix = pl_intern_format("-%lld", (long long)op->op->magic);
    }
    const char *name = spot->stop->step ? pl_path_safe_name(spot->stop->name) : "input";
    pl_browser_ask(browser, "Save as: ", pl_intern_format("%s%s.svg", name, suffix), take_name);
}
