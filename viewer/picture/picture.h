/* Pictures of a graph or of a diff. Each is built as a Graphviz graph that is small enough to lay
 * out at once, and rendered to memory. Graphviz is not thread-safe, so calls take turns. */
#ifndef PL_PICTURE_PICTURE_H
#define PL_PICTURE_PICTURE_H

#include "ir/graph.h"

struct pl_diff;
struct pl_ranges;

enum { PL_PICTURE_MAX_NODES = 300 };

typedef enum pl_picture_format { PL_PICTURE_SVG, PL_PICTURE_PNG, PL_PICTURE_DOT } pl_picture_format;

typedef enum pl_picture_view {
    PL_VIEW_GRAPH,
    PL_VIEW_MEMORY, /* a scheduled leaf's addresses against time, with overlaps marked */
    PL_VIEW_PIPES,  /* a scheduled leaf's pipes and syncs, with races marked */
} pl_picture_view;

typedef struct pl_picture_request {
    const char *title;
    pl_picture_format format;
    pl_picture_view view;
    /* Both may be NULL. An op narrows the graph view to its surroundings. For the other views they
     * choose the leaf, as does a CALL; by default it is the first with a fault, else the largest.
     */
    const pl_function *function;
    const pl_op *op;
    const struct pl_ranges *ranges; /* to be shown on the ops of the After side; may be NULL */
} pl_picture_request;

/* By extension: .svg, .png or .dot. False for any other. */
bool pl_picture_format_of(const char *path, pl_picture_format *format);
/* "graph", "memory" or "pipes". */
pl_status pl_picture_view_named(const char *name, pl_picture_view *view, pl_error *err);

/* These append the file's bytes to `out`. */
pl_status pl_picture_of_graph(const pl_graph *graph, const pl_picture_request *request,
                              pl_text *out, pl_error *err);
/* One union of before and after. It takes its focus from the diff, not from the request. */
pl_status pl_picture_of_diff(const struct pl_diff *diff, const pl_picture_request *request,
                             pl_text *out, pl_error *err);
/* Each origin's range against its type's limits. Only the title and the format are used. */
pl_status pl_picture_of_ranges(const struct pl_ranges *ranges, const pl_picture_request *request,
                               pl_text *out, pl_error *err);
/* The view that shows the most of this change: memory if it assigns addresses, pipes if it
 * synchronises them, else the graph. */
pl_picture_view pl_picture_view_for(const struct pl_diff *diff);

#endif
