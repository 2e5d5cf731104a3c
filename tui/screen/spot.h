/* Where the user is: a pass and, within it, perhaps an op. Every view shows this one spot. The
 * pass changes at once; its snapshots, and the op, catch up as they are loaded. */
#ifndef PL_SCREEN_SPOT_H
#define PL_SCREEN_SPOT_H

#include "history/blame.h"
#include "screen/survey.h"

typedef struct pl_scene {
    const pl_history *history;
    pl_stop *stop;
    pl_diff *diff;    /* NULL if there is no snapshot to show */
    bool is_single;   /* there is just one, which is compared with itself */
    pl_side side;     /* of the pass, for that one */
    const char *note; /* why there are not two, or NULL */
} pl_scene;

/* Loads what `history` and `stop` name. Any thread may call it. */
void pl_scene_load(pl_scene *scene);

/* An op of a scene, in words that outlive it. */
typedef struct pl_bookmark {
    pl_op_mention op; /* without a label if there is none */
    pl_side side;
} pl_bookmark;

pl_bookmark pl_bookmark_of(const pl_scene *scene, const pl_match_op *op);
const pl_match_op *pl_bookmark_find(const pl_scene *scene, const pl_bookmark *bookmark);

typedef struct pl_spot {
    pl_survey *survey;
    pl_stop *stop;
    pl_scene scene;        /* that of `stop`, once the spot is ready */
    unsigned arrivals;     /* counts the scenes */
    const pl_match_op *op; /* in the scene, or NULL */
    int64_t call;          /* the CALL through which a leaf was last entered, or PL_NO_MAGIC */
    const char *news;      /* what happened to the op on the way, for the browser to take */

    pl_job loading;
    pl_scene arriving;
    bool follows; /* the op is taken along, one pass at a time */
    int seeks;    /* the direction in which it goes on until something changes, or 0 */
    pl_stop *sought_from;
    pl_op_mention carried; /* as it stands between two passes */
    const char *wanted;    /* the label of the op to select on arrival, or NULL */
    pl_stop *wanted_at;    /* where that is; from there the op is taken along to `stop` */
    pl_bookmark *trail;    /* by stop, so that stepping back returns to the very same tile */
} pl_spot;

void pl_spot_open(pl_spot *spot, pl_survey *survey, pl_stop *stop);
/* Only while nothing is loading. */
void pl_spot_release(pl_spot *spot);

static inline bool pl_spot_is_ready(const pl_spot *spot)
{
    return spot->scene.stop == spot->stop && (!spot->wanted || spot->wanted_at == spot->stop);
}

/* NULL until the spot is ready, and if there is no snapshot. */
static inline const pl_match *pl_spot_match(const pl_spot *spot)
{
    return pl_spot_is_ready(spot) && spot->scene.diff ? spot->scene.diff->match : NULL;
}

/* The side of pl_stop_step whose snapshot is shown. */
static inline pl_side pl_spot_side(const pl_spot *spot)
{
    return spot->scene.is_single ? spot->scene.side : spot->op ? spot->op->part->side : PL_AFTER;
}

/* `label` names an op as --op does, and may be NULL. */
void pl_spot_go(pl_spot *spot, pl_stop *stop, const char *label);
/* To another pass of the function, with the op. */
void pl_spot_travel(pl_spot *spot, pl_stop *stop);
/* To the neighbouring pass, or with `to_change` the nearest one that changes the op or the graph.
 */
void pl_spot_step(pl_spot *spot, int direction, bool to_change);
void pl_spot_select(pl_spot *spot, const pl_match_op *op);
/* Takes in a scene that has loaded and, if one is `needed`, starts on the next. */
void pl_spot_advance(pl_spot *spot, bool needed);

#endif
