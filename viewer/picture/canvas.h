/* A Graphviz graph with a title, notes and a legend, and the looks that all views share. Text that
 * is given here may hold any bytes, and stays text. */
#ifndef PL_PICTURE_CANVAS_H
#define PL_PICTURE_CANVAS_H

#include "base/file.h"
#include "match/match.h"
#include "picture/picture.h"

#include <cgraph.h>

/* Each has its own mark and outline as well as its own colour. */
typedef enum pl_look {
    PL_LOOK_PLAIN,
    PL_LOOK_ADDED,
    PL_LOOK_REMOVED,
    PL_LOOK_CHANGED,
    PL_LOOK_NEIGHBOUR,
    PL_LOOK_TENSOR,
    PL_LOOK_FAULT,
    PL_LOOK_COUNT,
} pl_look;

typedef struct pl_canvas {
    Agraph_t *graph;
    bool pinned;                    /* the view places every node itself */
    const struct pl_ranges *ranges; /* or NULL */
    int node_count, cluster_count;
    int64_t edges_left_out;
    bool has_folds, has_mixed_shapes; /* the notes must explain counts, and stars on edges */
    pl_names notes;                   /* interned lines under the title */
    bool looks_used[PL_LOOK_COUNT], memories_used[PL_MEM_UNKNOWN + 1];
} pl_canvas;

/* A rectangle in points, with y growing downwards. */
typedef struct pl_place {
    double x, y, width, height;
} pl_place;

pl_canvas pl_canvas_open(bool pinned);
/* Lays it out and appends the file to `out`. */
pl_status pl_canvas_render(pl_canvas *canvas, const pl_picture_request *request, pl_text *out,
                           pl_error *err);
void pl_canvas_close(pl_canvas *canvas);

void pl_canvas_note(pl_canvas *canvas, const char *format, ...) PL_PRINTF(2, 3);
/* `parent` is the canvas's graph or a cluster. `detail` may be NULL. */
Agraph_t *pl_canvas_cluster(pl_canvas *canvas, Agraph_t *parent, const char *heading,
                            const char *detail);
Agnode_t *pl_canvas_node(pl_canvas *canvas, Agraph_t *parent, pl_look look);
Agedge_t *pl_canvas_edge(pl_canvas *canvas, Agnode_t *from, Agnode_t *to, pl_look look);
/* Fills a node with the colour of a memory, which then appears in the legend. */
void pl_canvas_tint(pl_canvas *canvas, Agnode_t *node, pl_memory memory);

/* Sets out the outermost clusters, which no edge may join, in so many columns. */
void pl_canvas_stack(const pl_canvas *canvas, size_t columns);

/* On a pinned canvas: a box with one line in it, and a bare line that starts at the left. */
Agnode_t *pl_canvas_box(pl_canvas *canvas, pl_look look, pl_place place, const char *text);
Agnode_t *pl_canvas_caption(pl_canvas *canvas, pl_look look, pl_place place, const char *text);

/* These take a graph, a node or an edge. pl_canvas_set is for our own constants only. */
void pl_canvas_set(void *object, const char *key, const char *value);
void pl_canvas_label(void *object, const char *heading, const pl_names *details);
void pl_canvas_text(void *object, const char *key, const char *const *lines, size_t count);

/* What happened to an op: added, removed, changed or plain. */
pl_look pl_look_of(const pl_match_op *entry);
/* "+ ", "- ", "~ " or "". */
const char *pl_look_mark(pl_look look);

/* "UB", "DDR"; empty if it is unknown. */
const char *pl_memory_words(pl_memory memory);

#endif
