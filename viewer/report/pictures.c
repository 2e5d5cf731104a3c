/* The pictures of an entry, the most telling first. Those of a fault are always drawn; the others
 * only while there is room, and whole graphs, which say the least about a pass, stop first. */
#include "report/content.h"

#include "graph/operand.h"
#include "picture/picture.h"

enum { ROOM_KEPT_FOR_CHANGES = 3000000 };

/* Releases the picture. A NULL `failure` means that it was drawn. */
static void add_picture(cJSON *pass, const char *name, pl_text *svg, const char *failure,
                        pl_report_room *room)
{
    cJSON *picture = cJSON_CreateObject();
    cJSON_AddItemToArray(cJSON_GetObjectItem(pass, "pictures"), picture);
    cJSON_AddStringToObject(picture, "name", name);
    const char *element = strstr(pl_text_string(svg), "<svg");
    if (failure || !element)
        cJSON_AddStringToObject(picture, "missing", failure ? failure : "Nothing was drawn.");
    else
        cJSON_AddStringToObject(picture, "svg", element);
    /* Escaping adds about a quarter. */
    room->pictures -= (int64_t)(svg->length + svg->length / 4);
    pl_text_release(svg);
}

static void add_diff(cJSON *pass, const char *name, const pl_diff *diff, pl_picture_request request,
                     pl_report_room *room)
{
    pl_text svg = {0};
    pl_error error;
    const bool drawn = pl_picture_of_diff(diff, &request, &svg, &error) == PL_OK;
    add_picture(pass, name, &svg, drawn ? NULL : error.message, room);
}

static void add_graph(cJSON *pass, const char *name, const pl_graph *graph,
                      pl_picture_request request, pl_report_room *room)
{
    pl_text svg = {0};
    pl_error error;
    const bool drawn = pl_picture_of_graph(graph, &request, &svg, &error) == PL_OK;
    add_picture(pass, name, &svg, drawn ? NULL : error.message, room);
}

static bool has_room(cJSON *pass, const pl_finding *fault, pl_report_room *room)
{
    if (fault || room->pictures > 0)
        return true;
    add_picture(pass, "Picture", &(pl_text){0},
                "This picture was left out to keep the report small; --function F makes room.",
                room);
    return false;
}

static const char *suspect_of(const pl_finding *fault)
{
    return fault && fault->suspect_count ? pl_suspect_reference(&fault->suspects[0]) : NULL;
}

static void add_fault(cJSON *pass, pl_diff *diff, const char *title, const char *suspect,
                      pl_report_room *room)
{
    const pl_match_op *focus;
    if (pl_diff_find_op(diff, suspect, &focus, NULL) != PL_OK)
        return;
    pl_diff_narrow(diff, focus);
    add_diff(pass, pl_intern_format("Around !%s", suspect), diff,
             (pl_picture_request){.title = title, .view = pl_picture_view_for(diff)}, room);
    cJSON *pictures = cJSON_GetObjectItem(pass, "pictures");
    cJSON *last = cJSON_DetachItemFromArray(pictures, cJSON_GetArraySize(pictures) - 1);
    cJSON_AddStringToObject(last, "focus",
                            pl_intern_format("!%s", pl_match_op_label(diff->match, focus)));
    cJSON_InsertItemInArray(pictures, 0, last);
}

void pl_report_draw_diff(cJSON *pass, pl_diff *diff, const char *title, const pl_finding *fault,
                         pl_report_room *room)
{
    if (!has_room(pass, fault, room))
        return;
    const pl_picture_view view = pl_picture_view_for(diff);
    if (view != PL_VIEW_GRAPH)
        add_diff(pass, view == PL_VIEW_MEMORY ? "Memory" : "Pipes", diff,
                 (pl_picture_request){.title = title, .view = view}, room);
    add_diff(pass, "Changes", diff, (pl_picture_request){.title = title}, room);
    if (diff->match->op_count[PL_AFTER] <= PL_PICTURE_MAX_NODES &&
        room->pictures > ROOM_KEPT_FOR_CHANGES)
        add_graph(pass, "Graph", diff->graph[PL_AFTER],
                  (pl_picture_request){.title = pl_intern_format("after %s", title)}, room);
    if (suspect_of(fault))
        add_fault(pass, diff, title, suspect_of(fault), room);
}

void pl_report_draw_graph(cJSON *pass, const pl_graph *graph, const char *title,
                          const pl_finding *fault, pl_report_room *room)
{
    if (!has_room(pass, fault, room))
        return;
    const char *suspect = suspect_of(fault);
    pl_function *function;
    pl_op *op;
    if (suspect && pl_graph_find_op(graph, suspect, &function, &op, NULL) == PL_OK)
        add_graph(pass, pl_intern_format("Around !%s", suspect), graph,
                  (pl_picture_request){.title = title, .function = function, .op = op}, room);
    add_graph(pass, "Graph", graph, (pl_picture_request){.title = title}, room);
}
