#include "picture/picture.h"

#include "diff/print.h"
#include "picture/views.h"

#include <pthread.h>
#include <strings.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

bool pl_picture_format_of(const char *path, pl_picture_format *format)
{
    static const char *const extensions[] = {".svg", ".png", ".dot"};
    for (size_t i = 0; i < PL_COUNT_OF(extensions); i++) {
        if (pl_ends_with(path, extensions[i])) {
            *format = (pl_picture_format)i;
            return true;
        }
    }
    return false;
}

pl_status pl_picture_view_named(const char *name, pl_picture_view *view, pl_error *err)
{
    static const char *const names[] = {"graph", "memory", "pipes"};
    for (size_t i = 0; i < PL_COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            *view = (pl_picture_view)i;
            return PL_OK;
        }
    }
    return pl_fail(err, PL_BAD_INPUT, "there is no view '%s': choose graph, memory or pipes", name);
}

pl_picture_view pl_picture_view_for(const pl_diff *diff)
{
    const pl_graph *after = diff->graph[PL_AFTER];
    if (!diff->graph[PL_BEFORE]->root || !after->leaves.count ||
        !pl_graph_has(after, PL_PROP_SCHEDULED) || !pl_match_differs(diff->match) ||
        (diff->focus &&
         (diff->focus->part->side == PL_BEFORE || diff->focus->part->function == after->root)))
        return PL_VIEW_GRAPH;
    return pl_diff_establishes(diff, PL_PROP_SCHEDULED)      ? PL_VIEW_MEMORY
           : pl_diff_establishes(diff, PL_PROP_SYNCHRONISED) ? PL_VIEW_PIPES
                                                             : PL_VIEW_GRAPH;
}

static void explain_stage(pl_canvas *canvas, const pl_diff *diff)
{
    static const struct {
        pl_properties property;
        const char *sentence;
    } stages[] = {
        {PL_PROP_TILED, "Ops were cut into tiles: pieces of the inputs are taken, worked on one by "
                        "one, and assembled."},
        {PL_PROP_MEMORY_TYPES, "Each tensor was given a memory, which its edges name."},
        {PL_PROP_SCHEDULED,
         "The ops of each leaf were put in order, and each buffer was given an address."},
        {PL_PROP_SYNCHRONISED,
         "Flags and barriers were added, so that no op starts before its data is ready."},
    };
    for (size_t i = 0; i < PL_COUNT_OF(stages); i++)
        if (pl_diff_establishes(diff, stages[i].property))
            pl_canvas_note(canvas, "%s", stages[i].sentence);
}

static pl_status draw_time(pl_canvas *canvas, const pl_match *match,
                           const pl_picture_request *request, pl_error *err)
{
    pl_timeline timeline;
    PL_TRY(pl_timeline_open(&timeline, canvas, match, request, err));
    (request->view == PL_VIEW_MEMORY ? pl_draw_memory : pl_draw_pipes)(canvas, &timeline);
    pl_timeline_release(&timeline);
    return PL_OK;
}

/* `diff` is NULL for a single graph. */
static pl_status draw(const pl_match *match, const pl_diff *diff, const pl_match_op *focus,
                      const pl_picture_request *request, pl_text *out, pl_error *err)
{
    pthread_mutex_lock(&turn);
    pl_canvas canvas = pl_canvas_open(request->view != PL_VIEW_GRAPH);
    canvas.ranges = request->ranges;
    pl_canvas_note(&canvas, "%s",
                   diff ? pl_match_summary(match)
                        : pl_counted((int64_t)match->op_count[PL_AFTER], "op"));
    if (diff)
        explain_stage(&canvas, diff);
    pl_status status = PL_OK;
    if (request->view != PL_VIEW_GRAPH)
        status = draw_time(&canvas, match, request, err);
    else if (focus)
        pl_draw_surroundings(&canvas, match, focus);
    else if (diff)
        pl_draw_changes(&canvas, diff);
    else if (pl_graph_is_opaque(match->graph[PL_AFTER]))
        pl_draw_opaque(&canvas, match);
    else
        pl_draw_overview(&canvas, match);
    if (status == PL_OK)
        status = pl_canvas_render(&canvas, request, out, err);
    pl_canvas_close(&canvas);
    pthread_mutex_unlock(&turn);
    return status;
}

pl_status pl_picture_of_graph(const pl_graph *graph, const pl_picture_request *request,
                              pl_text *out, pl_error *err)
{
    pl_match *match = pl_match_new(graph, graph, PL_MATCH_SAME_RUN);
    const pl_function *function = request->function ? request->function : pl_graph_entry(graph);
    const pl_match_op *focus =
        request->op ? pl_match_find(match, PL_AFTER, function, request->op) : NULL;
    pl_status status = draw(match, NULL, focus, request, out, err);
    pl_match_free(match);
    return status;
}

pl_status pl_picture_of_diff(const pl_diff *diff, const pl_picture_request *request, pl_text *out,
                             pl_error *err)
{
    pl_picture_request focused = {request->title, request->format, request->view,
                                  .ranges = request->ranges};
    if (diff->focus && diff->focus->part->side == PL_AFTER) {
        focused.function = diff->focus->part->function;
        focused.op = diff->focus->op;
    }
    return draw(diff->match, diff, diff->focus, &focused, out, err);
}

pl_status pl_picture_of_ranges(const struct pl_ranges *ranges, const pl_picture_request *request,
                               pl_text *out, pl_error *err)
{
    pthread_mutex_lock(&turn);
    pl_canvas canvas = pl_canvas_open(true);
    pl_draw_ranges(&canvas, ranges);
    const pl_status status = pl_canvas_render(&canvas, request, out, err);
    pl_canvas_close(&canvas);
    pthread_mutex_unlock(&turn);
    return status;
}
