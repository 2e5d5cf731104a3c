/* Draws a set of ops, from either side of a match, as one union graph: twins are one node, like
 * tiles are folded into one, and so are like subgraphs. The cost is linear in the ops. */
#ifndef PL_PICTURE_SCENE_H
#define PL_PICTURE_SCENE_H

#include "picture/canvas.h"

typedef struct pl_scene {
    const pl_match *match;
    pl_match_ops ops;          /* the most important first */
    const pl_match_op *accent; /* is never folded and stands out; may be NULL */
    size_t fold_above;         /* fewer ops than this are drawn one by one */
    int most_nodes;            /* tensors and neighbours included */
    bool with_neighbours;
    bool with_clusters; /* one for each leaf, or subgraph */
    bool with_sides;    /* or one for the removed ops and one for the added */
    bool brief;         /* an op's changes are left to its tooltip */
    bool is_excerpt;    /* its clusters are not whole subgraphs, so their size is not given */
} pl_scene;

/* Draws into `parent`, and gives the number of ops for which there was no room. */
size_t pl_scene_draw(const pl_scene *scene, pl_canvas *canvas, Agraph_t *parent);

#endif
