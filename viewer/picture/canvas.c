#include "picture/canvas.h"

#include "base/address_space.h"

#include "text/lines.h"

#include <gvc.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* Graphviz and the font libraries under it keep some memory for good. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:libgvc\nleak:libcgraph\nleak:libgvplugin\nleak:libfontconfig\nleak:libglib\n";
}
#endif

enum { INCH = 72 /* points */, LONGEST_NOTE = 150 };

typedef struct style {
    const char *mark, *meaning, *ink, *fill, *outline, *pen;
} style;

static const style styles[PL_LOOK_COUNT] = {
    [PL_LOOK_PLAIN] = {"", NULL, "#57606a", "#ffffff", "solid", "1"},
    [PL_LOOK_ADDED] = {"+ ", "added", "#1a7f37", "#d4f8dc", "solid", "2.4"},
    [PL_LOOK_REMOVED] = {"\u2212 ", "removed", "#cf222e", "#ffe9e7", "dashed", "1.3"},
    [PL_LOOK_CHANGED] = {"~ ", "changed", "#9a6700", "#fff6c8", "rounded", "1.6"},
    [PL_LOOK_NEIGHBOUR] = {"", "neighbour", "#8c959f", "#f3f4f6", "solid", "0.7"},
    [PL_LOOK_TENSOR] = {"", "tensor", "#8c959f", "#ffffff", "rounded", "0.7"},
    [PL_LOOK_FAULT] = {"!! ", "fault", "#b0009c", "#ffd6f8", "solid", "3"},
};

static const char *memory_fill(pl_memory memory)
{
    static const char *const fills[PL_MEM_UNKNOWN + 1] = {
        [PL_MEM_UB] = "#cfe4ff",  [PL_MEM_L1] = "#c9f0ea",  [PL_MEM_L0A] = "#e4dbff",
        [PL_MEM_L0B] = "#f3dcf0", [PL_MEM_L0C] = "#ffe0bf", [PL_MEM_DDR] = "#e8e8e8",
    };
    return fills[memory] ? fills[memory] : "#eef0c8";
}

const char *pl_memory_words(pl_memory memory)
{
    return memory == PL_MEM_UNKNOWN ? "" : memory == PL_MEM_DDR ? "DDR" : pl_memory_name(memory);
}

pl_look pl_look_of(const pl_match_op *entry)
{
    if (!entry->twin)
        return entry->part->side == PL_BEFORE ? PL_LOOK_REMOVED : PL_LOOK_ADDED;
    return entry->changes & PL_CHANGE_REAL ? PL_LOOK_CHANGED : PL_LOOK_PLAIN;
}

const char *pl_look_mark(pl_look look)
{
    return styles[look].mark;
}

void pl_canvas_set(void *object, const char *key, const char *value)
{
    agsafeset(object, (char *)key, (char *)value, (char *)"");
}

/* Graphviz expands backslash escapes everywhere, and entities even in plain strings, where it then
 * passes unknown ones on to the SVG. A word joiner after the ampersand prevents that. */
static void add_escaped(pl_text *out, const char *text, bool markup)
{
    pl_text printable = {0};
    pl_text_add_printable(&printable, text);
    for (const char *at = pl_text_string(&printable); *at; at++) {
        if (*at == '\\')
            pl_text_add(out, "\\\\");
        else if (*at == '&')
            pl_text_add(out, markup ? "&amp;" : "&\u2060");
        else if (markup && strchr("<>[]", *at))
            pl_text_printf(out, "&#%d;", *at);
        else
            pl_text_add_char(out, *at);
    }
    pl_text_release(&printable);
}

void pl_canvas_text(void *object, const char *key, const char *const *lines, size_t count)
{
    pl_text text = {0};
    for (size_t i = 0; i < count; i++) {
        pl_text_add(&text, i ? "\n" : "");
        add_escaped(&text, lines[i], false);
    }
    pl_canvas_set(object, key, pl_text_string(&text));
    pl_text_release(&text);
}

static void set_markup(void *object, pl_text *markup)
{
    char *label = agstrdup_html(agroot(object), markup->chars);
    pl_canvas_set(object, "label", label);
    agstrfree(agroot(object), label);
    pl_text_release(markup);
}

/* An empty element is a syntax error, hence the blank. */
static void add_element(pl_text *markup, const char *open, const char *text, const char *close)
{
    pl_text_add(markup, open);
    add_escaped(markup, *text ? text : " ", true);
    pl_text_add(markup, close);
}

void pl_canvas_label(void *object, const char *heading, const pl_names *details)
{
    pl_text markup = {0};
    pl_text_add(&markup, "<table border='0' cellspacing='0' cellpadding='1'>");
    const char *cell = agobjkind(object) == AGRAPH ? "<tr><td align='left'>" : "<tr><td>";
    pl_text_add(&markup, cell);
    add_element(&markup, "<b>", heading, "</b></td></tr>");
    for (size_t i = 0; i < details->count; i++) {
        pl_text_add(&markup, cell);
        add_element(&markup, "<font point-size='9'>", details->at[i], "</font></td></tr>");
    }
    pl_text_add(&markup, "</table>");
    set_markup(object, &markup);
}

static void set_default(Agraph_t *graph, int kind, const char *key, const char *value)
{
    agattr(graph, kind, (char *)key, (char *)value);
}

/* Graphviz orders clusters by the address of their names. Refusing names makes it count instead. */
static long map_to_id(void *state, int kind, char *name, IDTYPE *id, int create)
{
    return kind == AGRAPH && name ? 0 : AgIdDisc.map(state, kind, name, id, create);
}

static Agraph_t *open_graph(void)
{
    static Agiddisc_t ids;
    static Agdisc_t discipline;
    ids = AgIdDisc;
    ids.map = map_to_id;
    discipline = AgDefaultDisc;
    discipline.id = &ids;
    return agopen((char *)"passloupe", Agdirected, &discipline);
}

pl_canvas pl_canvas_open(bool pinned)
{
    Agraph_t *graph = open_graph();
    static const int kinds[] = {AGRAPH, AGNODE, AGEDGE};
    for (size_t i = 0; i < PL_COUNT_OF(kinds); i++) {
        set_default(graph, kinds[i], "fontname", "Helvetica");
        set_default(graph, kinds[i], "fontsize", kinds[i] == AGEDGE || pinned ? "9" : "11");
    }
    set_default(graph, AGNODE, "shape", "box");
    set_default(graph, AGNODE, "height", "0.25");
    set_default(graph, AGNODE, "margin", pinned ? "0" : "0.08,0.03");
    set_default(graph, AGEDGE, "arrowsize", "0.6");
    static const char *const settings[][2] = {
        {"labelloc", "t"},
        {"labeljust", "l"},
        {"pad", "0.2"},
        {"nodesep", "0.2"},
        {"ranksep", "0.22"},
        /* Ranking cluster by cluster can put both ends of an edge on one rank, and a label on such
           an edge makes dot free memory twice. */
        {"newrank", "true"},
        /* These bound the searches of the layout. */
        {"nslimit", "4"},
        {"nslimit1", "4"},
        {"mclimit", "0.5"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(settings); i++)
        set_default(graph, AGRAPH, settings[i][0], settings[i][1]);
    if (pinned) {
        set_default(graph, AGRAPH, "splines", "line");
        set_default(graph, AGRAPH, "layout", "nop2");
    }
    return (pl_canvas){.graph = graph, .pinned = pinned};
}

void pl_canvas_close(pl_canvas *canvas)
{
    agclose(canvas->graph);
    PL_VEC_FREE(&canvas->notes);
}

void pl_canvas_note(pl_canvas *canvas, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = pl_intern_vformat(format, arguments);
    va_end(arguments);
    PL_PUSH(&canvas->notes, pl_shortened(text, LONGEST_NOTE));
}

Agraph_t *pl_canvas_cluster(pl_canvas *canvas, Agraph_t *parent, const char *heading,
                            const char *detail)
{
    const char *name = pl_intern_format("cluster_%d", canvas->cluster_count++);
    Agraph_t *cluster = agsubg(parent, (char *)name, 1);
    pl_canvas_label(cluster, heading, &(pl_names){.at = &detail, .count = detail != NULL});
    pl_canvas_set(cluster, "style", "rounded,filled");
    pl_canvas_set(cluster, "color", "#afb8c1");
    pl_canvas_set(cluster, "fillcolor", parent == canvas->graph ? "#fbfcfd" : "#f1f5fb");

    pl_canvas_text(cluster, "tooltip", &heading, 1);
    return cluster;
}

Agnode_t *pl_canvas_node(pl_canvas *canvas, Agraph_t *parent, pl_look look)
{
    Agnode_t *node = agnode(parent, (char *)pl_intern_format("n%d", canvas->node_count++), 1);
    canvas->looks_used[look] = true;
    pl_canvas_set(node, "style", pl_intern_format("filled,%s", styles[look].outline));
    pl_canvas_set(node, "color", styles[look].ink);
    pl_canvas_set(node, "fillcolor", styles[look].fill);
    pl_canvas_set(node, "penwidth", styles[look].pen);
    if (look == PL_LOOK_NEIGHBOUR || look == PL_LOOK_TENSOR)
        pl_canvas_set(node, "fontcolor", styles[PL_LOOK_PLAIN].ink);
    return node;
}

Agedge_t *pl_canvas_edge(pl_canvas *canvas, Agnode_t *from, Agnode_t *to, pl_look look)
{
    Agedge_t *edge = agedge(canvas->graph, from, to, NULL, 1);
    canvas->looks_used[look] = true;
    pl_canvas_set(edge, "color", styles[look].ink);
    pl_canvas_set(edge, "fontcolor", styles[look].ink);
    pl_canvas_set(edge, "style", look == PL_LOOK_REMOVED ? "dashed" : "solid");
    pl_canvas_set(edge, "penwidth", look == PL_LOOK_ADDED || look == PL_LOOK_FAULT ? "1.8" : "1");
    return edge;
}

void pl_canvas_tint(pl_canvas *canvas, Agnode_t *node, pl_memory memory)
{
    if (memory == PL_MEM_UNKNOWN)
        return;
    canvas->memories_used[memory] = true;
    pl_canvas_set(node, "fillcolor", memory_fill(memory));
}

typedef PL_VEC(Agnode_t *) node_list;

/* The first few nodes of a cluster that no edge leaves, or enters. */
static node_list find_ends(Agraph_t *cluster, bool bottom)
{
    enum { MOST_ENDS = 6 };
    node_list ends = {0};
    Agraph_t *graph = agroot(cluster);
    for (Agnode_t *node = agfstnode(cluster); node && ends.count < MOST_ENDS;
         node = agnxtnode(cluster, node))
        if (agdegree(graph, node, !bottom, bottom) == 0)
            PL_PUSH(&ends, node);
    return ends;
}

/* By invisible edges. Graphviz's own packing touches freed memory when there are clusters. */
void pl_canvas_stack(const pl_canvas *canvas, size_t columns)
{
    PL_VEC(Agraph_t *) clusters = {0};
    for (Agraph_t *cluster = agfstsubg(canvas->graph); cluster; cluster = agnxtsubg(cluster))
        PL_PUSH(&clusters, cluster);
    for (size_t i = columns; i < clusters.count; i++) {
        node_list above = find_ends(clusters.at[i - columns], true),
                  below = find_ends(clusters.at[i], false);
        for (size_t k = 0; k < above.count * below.count; k++)
            pl_canvas_set(agedge(canvas->graph, above.at[k / below.count],
                                 below.at[k % below.count], NULL, 1),
                          "style", "invis");
        PL_VEC_FREE(&above);
        PL_VEC_FREE(&below);
    }
    PL_VEC_FREE(&clusters);
}

static Agnode_t *pin(Agnode_t *node, pl_place place)
{
    pl_canvas_set(node, "fixedsize", "shape");
    pl_canvas_set(
        node, "pos",
        pl_intern_format("%.1f,%.1f", place.x + place.width / 2, -(place.y + place.height / 2)));
    pl_canvas_set(node, "width", pl_intern_format("%.3f", place.width / INCH));
    pl_canvas_set(node, "height", pl_intern_format("%.3f", place.height / INCH));
    return node;
}

Agnode_t *pl_canvas_box(pl_canvas *canvas, pl_look look, pl_place place, const char *text)
{
    Agnode_t *node = pin(pl_canvas_node(canvas, canvas->graph, look), place);
    pl_canvas_text(node, "label", &text, 1);
    return node;
}

Agnode_t *pl_canvas_caption(pl_canvas *canvas, pl_look look, pl_place place, const char *text)
{
    Agnode_t *node = pin(pl_canvas_node(canvas, canvas->graph, look), place);
    pl_text label = {0};
    add_escaped(&label, text, false);
    pl_text_add(&label, "\\l");
    pl_canvas_set(node, "label", label.chars);
    pl_canvas_set(node, "style", look == PL_LOOK_PLAIN ? "solid" : "filled");
    pl_canvas_set(node, "penwidth", "0");
    pl_text_release(&label);
    return node;
}

/* A table's cells share its spare width, so the legend is given no more than it needs. */
static void add_legend(const pl_canvas *canvas, pl_text *markup)
{
    enum { LOOK_CELL = 90, MEMORY_CELL = 36, LETTER = 5, LEAD_CELL = 64 };
    pl_text cells = {0};
    size_t width = LEAD_CELL;
    for (pl_look look = 0; look < PL_LOOK_COUNT; look++) {
        const style *s = &styles[look];
        if (!canvas->looks_used[look] || !s->meaning)
            continue;
        pl_text_printf(&cells, "<td border='%d' color='%s' bgcolor='%s'%s>%s%s</td>",
                       look == PL_LOOK_ADDED || look == PL_LOOK_FAULT ? 2 : 1, s->ink, s->fill,
                       look == PL_LOOK_REMOVED ? " style='dashed'" : "", s->mark, s->meaning);
        width += LOOK_CELL;
    }
    const char *lead = "<td>memory:</td>";
    for (pl_memory memory = 0; memory < PL_MEM_UNKNOWN; memory++) {
        if (!canvas->memories_used[memory])
            continue;
        pl_text_printf(&cells, "%s<td bgcolor='%s'>%s</td>", lead, memory_fill(memory),
                       pl_memory_words(memory));
        width += MEMORY_CELL + LETTER * strlen(pl_memory_words(memory)) + (*lead ? LEAD_CELL : 0);
        lead = "";
    }
    if (cells.length)
        pl_text_printf(markup,
                       "<tr><td align='left'><table border='0' cellspacing='4' cellpadding='2' "
                       "align='left' fixedsize='true' width='%zu' height='30'>"
                       "<tr><td align='left'>Legend:</td>%s</tr></table></td></tr>",
                       width, cells.chars);
    pl_text_release(&cells);
}

static void add_heading(const pl_canvas *canvas, const char *title)
{
    pl_text markup = {0};
    pl_text_add(&markup, "<table border='0' cellspacing='0' cellpadding='2'>");
    add_element(&markup, "<tr><td align='left'><font point-size='16'><b>",
                pl_shortened(title ? title : "", LONGEST_NOTE), "</b></font></td></tr>");
    for (size_t i = 0; i < canvas->notes.count; i++)
        add_element(&markup, "<tr><td align='left'>", canvas->notes.at[i], "</td></tr>");
    add_legend(canvas, &markup);
    pl_text_add(&markup, "<tr><td height='6'></td></tr></table>");
    pl_canvas_set(canvas->graph, "fontsize", "11");
    set_markup(canvas->graph, &markup);
}

pl_status pl_canvas_render(pl_canvas *canvas, const pl_picture_request *request, pl_text *out,
                           pl_error *err)
{
    static const char *const formats[] = {"svg", "png", "canon"};
    /* The libraries behind Graphviz crash when an allocation fails. */
    enum { ROOM_TO_DRAW = 128 << 20 };
    if (!pl_address_space_has_room(ROOM_TO_DRAW))
        return pl_fail(err, PL_BAD_INPUT, "`ulimit -v` leaves too little memory to draw a picture");
    /* Loading the plugins and fonts costs more than most layouts, so the context is kept. */
    static GVC_t *context;
    if (!context)
        context = gvContext();
    agseterr(AGMAX);
    if (canvas->has_folds)
        pl_canvas_note(canvas, "N \u00d7 OP stands for N like ops.%s",
                       canvas->has_mixed_shapes ? " On an edge marked *, some tiles are smaller."
                                                : "");
    if (canvas->edges_left_out)
        pl_canvas_note(canvas, "Left out: %s.", pl_counted(canvas->edges_left_out, "edge"));
    add_heading(canvas, request->title);
    if (request->format == PL_PICTURE_PNG)
        pl_canvas_set(canvas->graph, "size", "120,120");
    char *bytes = NULL;
    unsigned size = 0;
    bool drawn = gvLayout(context, canvas->graph, canvas->pinned ? "nop2" : "dot") == 0 &&
                 gvRenderData(context, canvas->graph, formats[request->format], &bytes, &size) == 0;
    if (drawn)
        pl_text_add_span(out, bytes, size);
    gvFreeRenderData(bytes);
    gvFreeLayout(context, canvas->graph);
    if (drawn)
        return PL_OK;
    char *reason = aglasterr();
    pl_error_set(err, "Graphviz could not draw the picture: %s",
                 reason ? reason : "no reason given");
    free(reason);
    return PL_BAD_INPUT;
}
