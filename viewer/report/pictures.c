/* The pictures of an entry, the most telling first. Those of a fault are always drawn; the others
 * only while there is room, and whole graphs, which say the least about a pass, stop first. */
#include "report/content.h"

#include "graph/operand.h"
#include "picture/picture.h"

enum { ROOM_KEPT_FOR_CHANGES = 3000000 };

/* Releases the picture. A NULL `failure` means that it was drawn. */
static cJSON *add_picture(const pl_report_easel *easel, const char *name, pl_text *svg,
                          const char *failure)
{
    cJSON *picture = cJSON_CreateObject();
    cJSON_AddItemToArray(cJSON_GetObjectItem(easel->pass, "pictures"), picture);
    cJSON_AddStringToObject(picture, "name", name);
    const char *element = strstr(pl_text_string(svg), "<svg");
    if (failure || !element)
        cJSON_AddStringToObject(picture, "missing", failure ? failure : "Nothing was drawn.");
    else
        cJSON_AddStringToObject(picture, "svg", element);
    /* Escaping adds about a quarter. */
    easel->room->pictures -= (int64_t)(svg->length + svg->length / 4);
    pl_text_release(svg);
    return picture;
}

/* Draws the diff if there is one, else the graph. */
static cJSON *draw(const pl_report_easel *easel, const char *name, const pl_diff *diff,
                   const pl_graph *graph, pl_picture_request request)
{
    request.title = easel->title;
    request.ranges = easel->overflow ? &easel->overflow->ranges : NULL;
    pl_text svg = {0};
    pl_error error;
    const pl_status status = diff ? pl_picture_of_diff(diff, &request, &svg, &error)
                                  : pl_picture_of_graph(graph, &request, &svg, &error);
    return add_picture(easel, name, &svg, status == PL_OK ? NULL : error.message);
}

static bool has_room(const pl_report_easel *easel)
{
    if (easel->fault || easel->room->pictures > 0)
        return true;
    add_picture(easel, "Picture", &(pl_text){0},
                "This picture was left out to keep the report small; --function F makes room.");
    return false;
}

static const char *suspect_of(const pl_finding *fault)
{
    return fault && fault->suspect_count ? pl_suspect_reference(&fault->suspects[0]) : NULL;
}

static void draw_around(const pl_report_easel *easel, const char *lead, const pl_graph *graph,
                        const pl_finding *fault)
{
    const char *suspect = suspect_of(fault);
    pl_function *function;
    pl_op *op;
    if (!suspect || pl_graph_find_op(graph, suspect, &function, &op, NULL) != PL_OK)
        return;
    cJSON *picture = draw(easel, pl_intern_format("%s !%s", lead, suspect), NULL, graph,
                          (pl_picture_request){.function = function, .op = op});
    cJSON_AddStringToObject(picture, "focus",
                            pl_intern_format("!%s", pl_graph_op_label(graph, function, op)));
}

/* The root cause may lie in another function of the program, where the same magic is another op. */
static void draw_overflow(const pl_report_easel *easel, const pl_graph *graph)
{
    const pl_finding *fault = easel->overflow ? easel->overflow->findings.faults.at : NULL;
    const char *suspect = suspect_of(fault);
    pl_function *function;
    pl_op *op;
    if (!suspect || pl_graph_find_op(graph, suspect, &function, &op, NULL) != PL_OK)
        return;
    const pl_op_range *range = pl_ranges_find(&easel->overflow->ranges, function, op);
    if (range && range->is_fault)
        draw_around(easel, "Fault at", graph, fault);
}

static void draw_range_chart(const pl_report_easel *easel)
{
    if (!easel->overflow || !easel->overflow->ranges.ops.count)
        return;
    pl_text svg = {0};
    pl_error error;
    const pl_status status = pl_picture_of_ranges(
        &easel->overflow->ranges, &(pl_picture_request){.title = easel->title}, &svg, &error);
    add_picture(easel, "Ranges", &svg, status == PL_OK ? NULL : error.message);
}

static void draw_fault_first(const pl_report_easel *easel, pl_diff *diff, const char *suspect)
{
    const pl_match_op *focus;
    if (pl_diff_find_op(diff, suspect, &focus, NULL) != PL_OK)
        return;
    pl_diff_narrow(diff, focus);
    cJSON *picture = draw(easel, pl_intern_format("Around !%s", suspect), diff, NULL,
                          (pl_picture_request){.view = pl_picture_view_for(diff)});
    cJSON_AddStringToObject(picture, "focus",
                            pl_intern_format("!%s", pl_match_op_label(diff->match, focus)));
    cJSON *pictures = cJSON_GetObjectItem(easel->pass, "pictures");
    cJSON_InsertItemInArray(pictures, 0, cJSON_DetachItemViaPointer(pictures, picture));
}

void pl_report_draw_diff(const pl_report_easel *easel, pl_diff *diff)
{
    if (!has_room(easel))
        return;
    const pl_picture_view view = pl_picture_view_for(diff);
    if (view != PL_VIEW_GRAPH)
        draw(easel, view == PL_VIEW_MEMORY ? "Memory" : "Pipes", diff, NULL,
             (pl_picture_request){.view = view});
    draw(easel, "Changes", diff, NULL, (pl_picture_request){0});
    pl_report_easel after = *easel;
    after.title = pl_intern_format("after %s", easel->title);
    draw_overflow(&after, diff->graph[PL_AFTER]);
    if (easel->room->pictures > ROOM_KEPT_FOR_CHANGES)
        draw_range_chart(&after);
    if (diff->match->op_count[PL_AFTER] <= PL_PICTURE_MAX_NODES &&
        easel->room->pictures > ROOM_KEPT_FOR_CHANGES)
        draw(&after, "Graph", NULL, diff->graph[PL_AFTER], (pl_picture_request){0});
    if (suspect_of(easel->fault))
        draw_fault_first(easel, diff, suspect_of(easel->fault));
}

void pl_report_draw_graph(const pl_report_easel *easel, const pl_graph *graph)
{
    if (!has_room(easel))
        return;
    draw_around(easel, "Around", graph, easel->fault);
    draw_overflow(easel, graph);
    draw_range_chart(easel);
    draw(easel, "Graph", NULL, graph, (pl_picture_request){0});
}
