#include "screen/spot.h"

#include "ir/query.h"

static bool load_single(pl_scene *scene, const pl_step *step, pl_side side, pl_error *err)
{
    const pl_moment *moment = &step->at[side];
    scene->side = side;
    scene->is_single =
        moment->path &&
        pl_diff_of_moments((const pl_history *const[]){scene->history, scene->history},
                           (const pl_moment *const[]){moment, moment}, PL_MATCH_SAME_RUN,
                           &scene->diff, err) == PL_OK;
    return scene->is_single;
}

void pl_scene_load(pl_scene *scene)
{
    const pl_stop *stop = scene->stop;
    pl_error err = {"the dump holds no snapshot of this"};
    if (!stop->step) {
        if (!stop->next || !load_single(scene, stop->next, PL_BEFORE, &err))
            scene->note = pl_intern(err.message);
    } else if (stop->step->is_first_dump) {
        if (!load_single(scene, stop->step, PL_AFTER, &err))
            scene->note = pl_intern(err.message);
    } else if (pl_diff_of_step(scene->history, stop->step, &scene->diff, &err) != PL_OK) {
        scene->note = pl_intern(err.message);
        if (!load_single(scene, stop->step, PL_AFTER, NULL))
            load_single(scene, stop->step, PL_BEFORE, NULL);
    }
}

pl_bookmark pl_bookmark_of(const pl_scene *scene, const pl_match_op *op)
{
    return op ? (pl_bookmark){pl_mention_entry(scene->diff->match, op), op->part->side}
              : (pl_bookmark){0};
}

const pl_match_op *pl_bookmark_find(const pl_scene *scene, const pl_bookmark *bookmark)
{
    return bookmark->op.label && scene->diff
               ? pl_mention_find(scene->diff->match, bookmark->side, &bookmark->op)
               : NULL;
}

void pl_spot_open(pl_spot *spot, pl_survey *survey, pl_stop *stop)
{
    *spot = (pl_spot){survey, stop, .call = PL_NO_MAGIC,
                      .trail = PL_NEW(pl_bookmark, survey->stops.count)};
}

void pl_spot_release(pl_spot *spot)
{
    pl_diff_free(spot->scene.diff);
    pl_diff_free(spot->arriving.diff);
    free(spot->trail);
}

void pl_spot_select(pl_spot *spot, const pl_match_op *op)
{
    if (op == spot->op && op)
        return;
    spot->op = op;
    spot->follows = false;
    memset(spot->trail, 0, spot->survey->stops.count * sizeof *spot->trail);
}

void pl_spot_go(pl_spot *spot, pl_stop *stop, const char *label)
{
    spot->stop = stop;
    spot->wanted = label;
    spot->wanted_at = stop;
    spot->seeks = 0;
    pl_spot_select(spot, NULL);
}

static const char *name_of(const pl_match *match, const pl_match_op *op)
{
    return pl_intern_format("!%s %s", pl_match_op_label(match, op), op->op->name);
}

/* The nearest op, by edges and then by order, that has something to show for it on the far side. */
static const pl_match_op *nearest_survivor(const pl_match *match, const pl_match_op *op)
{
    pl_match_ops near = {0};
    pl_match_neighbours(op, true, &near);
    pl_match_neighbours(op, false, &near);
    const size_t position = (size_t)(op - op->part->ops);
    for (size_t distance = 1; distance < op->part->count; distance++) {
        if (position + distance < op->part->count)
            PL_PUSH(&near, &op->part->ops[position + distance]);
        if (distance <= position)
            PL_PUSH(&near, &op->part->ops[position - distance]);
    }
    const pl_match_op *found = NULL;
    for (size_t i = 0; i < near.count && !found; i++)
        found = pl_closest_relative(match, near.at[i]);
    PL_VEC_FREE(&near);
    return found;
}

/* Takes the op to the side of its scene through which it leaves. */
static void pack(pl_spot *spot, pl_side exit)
{
    const pl_match *match = spot->scene.diff->match;
    const pl_match_op *op = spot->op;
    spot->trail[spot->scene.stop - spot->survey->stops.at] = pl_bookmark_of(&spot->scene, op);
    const pl_match_op *far =
        op->part->side == exit ? op : pl_relative_under(match, op, &spot->call);
    if (!far && (far = nearest_survivor(match, op)))
        spot->news = pl_intern_format("%s %s %s; following its neighbour", spot->scene.stop->name,
                                      exit == PL_AFTER ? "removed" : "created", name_of(match, op));
    else if (far && far != op && !op->twin && exit == PL_BEFORE)
        spot->news = pl_intern_format("%s made %s from %s", spot->scene.stop->name,
                                      name_of(match, op), name_of(match, far));
    spot->carried = pl_mention_entry(match, far ? far : op);
}

/* Across passes that were not dumped, the origin is all that links two ops. */
static const pl_match_op *likeliest(const pl_match *match, pl_side side, const pl_op_mention *lost)
{
    const pl_match_op *best = NULL;
    int best_score = 0;
    for (size_t i = 0; lost->origin && i < match->op_count[side]; i++) {
        const pl_op *op = match->ops[side][i].op;
        const int score = 1 + (op->name == lost->opcode) + 2 * (op->magic == lost->magic);
        if (score > best_score && pl_op_origin(op) == lost->origin) {
            best = &match->ops[side][i];
            best_score = score;
        }
    }
    return best;
}

/* The op that is shown is the one after the pass, unless the pass left nothing of it. */
static const pl_match_op *unpack(pl_spot *spot, pl_side entrance)
{
    const pl_match *match = spot->scene.diff->match;
    const pl_match_op *op =
        pl_bookmark_find(&spot->scene, &spot->trail[spot->scene.stop - spot->survey->stops.at]);
    if (op) {
        spot->news = NULL;
        return op;
    }
    op = pl_mention_find(match, entrance, &spot->carried);
    if (!op) {
        op = likeliest(match, PL_AFTER, &spot->carried);
        spot->news =
            pl_intern_format("!%s %s is not in this snapshot%s", spot->carried.label,
                             spot->carried.opcode, op ? "; this op has the same origin" : "");
        return op;
    }
    const pl_match_op *heir =
        entrance == PL_BEFORE ? pl_relative_under(match, op, &spot->call) : NULL;
    if (heir && !op->twin)
        spot->news = pl_intern_format("%s became %s", name_of(match, op), name_of(match, heir));
    return heir ? heir : op;
}

/* The stop whose scene is needed next. */
static pl_stop *next_stop(const pl_spot *spot)
{
    if (spot->wanted)
        return spot->wanted_at;
    return spot->follows ? spot->scene.stop + PL_COMPARE(spot->stop, spot->scene.stop) : spot->stop;
}

static bool shows_change(const pl_spot *spot)
{
    const pl_match_op *op = spot->op;
    if (!spot->follows)
        return spot->scene.diff && pl_match_differs(spot->scene.diff->match);
    return op && (!op->twin || op->changes & PL_CHANGE_REAL || op->twin->part != op->part->twin);
}

/* Where no op is taken along, passes that are known to be idle need not be loaded. */
static pl_stop *beyond(const pl_spot *spot, pl_stop *stop, int direction, bool to_change)
{
    do
        stop = pl_survey_beside(spot->survey, stop, direction);
    while (stop && to_change && !spot->follows &&
           (!stop->step || (stop->has_row && !stop->row.changed)));
    return stop;
}

static const char *dead_end(const pl_spot *spot, int direction, bool to_change)
{
    if (!to_change)
        return direction > 0 ? "this is the last pass" : "nothing comes before this";
    return pl_intern_format("no %s pass changes %s", direction > 0 ? "later" : "earlier",
                            spot->follows ? "this op" : "the graph");
}

static void seek_on(pl_spot *spot)
{
    const int direction = spot->seeks;
    if (!direction || !pl_spot_is_ready(spot))
        return;
    spot->seeks = 0;
    if (shows_change(spot))
        return;
    pl_stop *next = beyond(spot, spot->stop, direction, true);
    spot->stop = next ? next : spot->sought_from;
    spot->seeks = next ? direction : 0;
    spot->news = next ? NULL : dead_end(spot, direction, true);
}

static void select_wanted(pl_spot *spot)
{
    if (!spot->wanted || spot->scene.stop != spot->wanted_at)
        return;
    const bool follows = spot->follows;
    const pl_match_op *op;
    pl_error err;
    pl_spot_select(spot, NULL);
    if (spot->scene.diff && pl_diff_find_op(spot->scene.diff, spot->wanted, &op, &err) == PL_OK)
        pl_spot_select(spot, op);
    else if (spot->scene.diff)
        spot->news = pl_intern(err.message);
    spot->follows = follows && spot->op;
    spot->wanted = NULL;
}

static void arrive(pl_spot *spot)
{
    pl_scene scene = spot->arriving;
    spot->arriving = (pl_scene){0};
    if (pl_spot_is_ready(spot) || scene.stop != next_stop(spot)) {
        pl_diff_free(scene.diff);
        return;
    }
    const bool follows = spot->follows && !spot->wanted;
    const bool forward = follows && scene.stop > spot->scene.stop;
    const char *farewell = spot->sought_from == spot->stop && !spot->seeks ? spot->news : NULL;
    if (follows && spot->op)
        pack(spot, forward ? PL_AFTER : PL_BEFORE);
    pl_diff_free(spot->scene.diff);
    spot->scene = scene;
    spot->arrivals++;
    spot->op = follows && scene.diff ? unpack(spot, forward ? PL_BEFORE : PL_AFTER) : NULL;
    spot->news = farewell ? farewell : spot->news;
    select_wanted(spot);
    seek_on(spot);
}

void pl_spot_travel(pl_spot *spot, pl_stop *stop)
{
    spot->follows |= spot->op || spot->wanted;
    spot->seeks = 0;
    spot->sought_from = NULL;
    spot->stop = stop;
}

void pl_spot_step(pl_spot *spot, int direction, bool to_change)
{
    pl_spot_travel(spot, spot->stop);
    pl_stop *next = beyond(spot, spot->stop, direction, to_change);
    if (!next) {
        spot->news = dead_end(spot, direction, to_change);
        return;
    }
    spot->sought_from = to_change ? spot->stop : NULL;
    spot->seeks = to_change && (spot->follows || !next->has_row) ? direction : 0;
    spot->stop = next;
    seek_on(spot);
}

static void load(void *scene)
{
    pl_scene_load(scene);
}

void pl_spot_advance(pl_spot *spot, bool needed)
{
    spot->survey->attention = (size_t)(spot->stop - spot->survey->stops.at);
    if (pl_job_collect(&spot->loading))
        arrive(spot);
    select_wanted(spot);
    if ((needed || spot->seeks) && !pl_spot_is_ready(spot) && !spot->loading.is_running) {
        spot->arriving = (pl_scene){spot->survey->history, next_stop(spot)};
        pl_job_start(&spot->loading, load, &spot->arriving, false);
    }
}
