/* The views, which pl_picture_of_graph and pl_picture_of_diff choose from. A single graph is drawn
 * as its match with itself. */
#ifndef PL_PICTURE_VIEWS_H
#define PL_PICTURE_VIEWS_H

#include "diff/diff.h"
#include "picture/canvas.h"

/* The After side as a whole, with its subgraphs or leaves. */
void pl_draw_overview(pl_canvas *canvas, const pl_match *match);
/* The same for an opaque graph: weights go with their readers, and a long graph is cut in columns.
 */
void pl_draw_opaque(pl_canvas *canvas, const pl_match *match);
void pl_draw_surroundings(pl_canvas *canvas, const pl_match *match, const pl_match_op *focus);
/* What changed: all of it if that is little, else one example of each group. */
void pl_draw_changes(pl_canvas *canvas, const pl_diff *diff);

/* The ops that a fault names. `other` may be NULL. */
typedef struct pl_clash {
    const pl_match_op *op, *other;
} pl_clash;

/* The stretch of a scheduled leaf that a view of time shows. */
typedef struct pl_timeline {
    const pl_match *match;
    const pl_match_part *leaf; /* of the After side */
    pl_match_ops steps;
    const pl_match_op *focus; /* or NULL */
    PL_VEC(pl_clash) clashes;
} pl_timeline;

/* Picks the leaf and the stretch, finds the overlaps or the races in it, and notes all that on the
 * canvas. `function` and `op` are as in a request. On failure there is nothing to release. */
pl_status pl_timeline_open(pl_timeline *timeline, pl_canvas *canvas, const pl_match *match,
                           const pl_picture_request *request, pl_error *err);
void pl_timeline_release(pl_timeline *timeline);
bool pl_timeline_blames(const pl_timeline *timeline, const pl_match_op *entry);

void pl_draw_ranges(pl_canvas *canvas, const struct pl_ranges *ranges);
void pl_draw_memory(pl_canvas *canvas, const pl_timeline *timeline);
void pl_draw_pipes(pl_canvas *canvas, const pl_timeline *timeline);

#endif
