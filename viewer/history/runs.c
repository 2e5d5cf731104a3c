/* A later pass may hide a difference again, so the passes are scanned in order. */
#include "history/runs.h"

typedef struct scan {
    const pl_history *const *history;
    pl_step_pairs steps;
    const pl_moment *equal[2]; /* the last two that were found to agree */
    size_t position;           /* of the step after those */
    pl_parting found;
    pl_error *err;
} scan;

pl_status pl_diff_of_runs(const pl_history *const history[2], const pl_moment *first,
                          const pl_moment *second, pl_diff **out, pl_error *err)
{
    const pl_moment *moments[2] = {first, second};
    return pl_diff_of_moments(history, moments, PL_MATCH_CLOSEST, out, err);
}

/* Leaves the difference, if there is one, in the parting. */
static pl_status compare_at(scan *s, pl_step_pair pair, pl_side side, bool *same)
{
    const pl_moment *a = &pair.step[0]->at[side], *b = &pair.step[1]->at[side];
    *same = (s->equal[0] && pl_moments_same(a, s->equal[0]) && pl_moments_same(b, s->equal[1])) ||
            pl_moments_same(a, b);
    if (!*same) {
        pl_diff *diff;
        PL_TRY(pl_diff_of_runs(s->history, a, b, &diff, s->err));
        *same = !pl_match_differs(diff->match);
        pl_diff_free(*same ? diff : s->found.diff);
        s->found.diff = *same ? s->found.diff : diff;
    }
    if (*same) {
        s->equal[0] = a;
        s->equal[1] = b;
    }
    return PL_OK;
}

static bool both_have(pl_step_pair pair, pl_side side)
{
    return pair.step[0] && pair.step[1] && pair.step[0]->at[side].path &&
           pair.step[1]->at[side].path;
}

static void part(scan *s, pl_parting_kind kind, const pl_step *step, int run)
{
    s->found.kind = kind;
    s->found.step = step;
    s->found.run = run;
}

static pl_status changes_graph(const scan *s, int run, const pl_step *step, bool *changes)
{
    *changes = step->record && step->record->changed;
    if (!step->at[PL_BEFORE].path || !step->at[PL_AFTER].path)
        return PL_OK;
    pl_diff *diff;
    PL_TRY(pl_diff_of_step(s->history[run], step, &diff, s->err));
    *changes = pl_match_differs(diff->match);
    pl_diff_free(diff);
    return PL_OK;
}

static bool ran(const pl_step *step)
{
    return step && !(step->record && step->record->state == PL_PASS_DISABLED);
}

/* Looks, from the last agreement up to `end`, for a pass of one run alone that changed its graph.
 */
static pl_status blame_own_pass(scan *s, size_t end)
{
    for (size_t i = s->position; i < end && s->found.kind == PL_PARTING_NONE; i++) {
        pl_step_pair pair = s->steps.at[i];
        int run = ran(pair.step[1]);
        bool changes = false;
        if (ran(pair.step[0]) != ran(pair.step[1]))
            PL_TRY(changes_graph(s, run, pair.step[run], &changes));
        if (changes)
            part(s, PL_PARTING_OWN_PASS, pair.step[run], run);
    }
    return PL_OK;
}

static pl_status compare_step(scan *s, size_t index)
{
    pl_step_pair pair = s->steps.at[index];
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        bool same = true;
        if (!both_have(pair, side))
            continue;
        PL_TRY(compare_at(s, pair, side, &same));
        if (same) {
            s->position = index + side;
            s->found.compared += side == PL_AFTER;
            s->found.last_equal = side == PL_AFTER ? pair.step[1]->label : s->found.last_equal;
            continue;
        }
        PL_TRY(blame_own_pass(s, index + side));
        bool direct = side == PL_AFTER && s->equal[0] && s->position == index;
        if (s->found.kind == PL_PARTING_NONE)
            part(s,
                 direct                     ? PL_PARTING_PASS
                 : s->equal[0] || index > 0 ? PL_PARTING_GAP
                                            : PL_PARTING_INPUT,
                 pair.step[1], 1);
        break;
    }
    return PL_OK;
}

/* After the last agreement, whatever is left belongs to a run that went further. */
static pl_status compare_ends(scan *s)
{
    for (size_t i = s->position; i < s->steps.count; i++) {
        pl_step_pair pair = s->steps.at[i];
        if (!ran(pair.step[0]) || !ran(pair.step[1]))
            break;
        for (int run = 0; run < 2; run++) {
            const pl_step *other = pair.step[!run];
            bool died =
                other->record ? other->record->state != PL_PASS_DONE : !other->at[PL_AFTER].path;
            if (died && pair.step[run]->at[PL_AFTER].path) {
                part(s, PL_PARTING_ENDED, pair.step[run], run);
                return PL_OK;
            }
        }
    }
    return blame_own_pass(s, s->steps.count);
}

/* Agreement says nothing of a later pass that changed the graph and that one run did not dump. */
static pl_status refuse_unseen_end(const scan *s)
{
    for (size_t i = s->position; i < s->steps.count; i++) {
        const pl_step *const *step = s->steps.at[i].step;
        for (int run = 0; run < 2 && ran(step[0]) && ran(step[1]); run++)
            if (step[run]->record && step[run]->record->changed &&
                !both_have(s->steps.at[i], PL_AFTER))
                return pl_fail(s->err, PL_UNDECIDED,
                               "the runs agree as far as both were dumped, but %s changed the "
                               "graph and was not compared",
                               step[run]->label);
    }
    return PL_OK;
}

static pl_status compare_series(scan *s, pl_series_pair pair)
{
    s->found.function = pair.series[pair.series[1] != NULL]->function;
    if (!pair.series[0] || !pair.series[1]) {
        part(s, PL_PARTING_FUNCTION, NULL, pair.series[1] != NULL);
        return PL_OK;
    }
    pl_align_steps(pair, &s->steps);
    for (size_t i = 0; i < s->steps.count; i++)
        for (int run = 0; run < 2; run++)
            if (ran(s->steps.at[i].step[run]) && !ran(s->steps.at[i].step[!run]))
                PL_PUSH(&s->found.own_passes[run], s->steps.at[i].step[run]->label);
    for (size_t i = 0; i < s->steps.count && s->found.kind == PL_PARTING_NONE; i++)
        PL_TRY(compare_step(s, i));
    if (s->found.kind == PL_PARTING_NONE && !s->equal[0])
        return pl_fail(s->err, PL_UNDECIDED, "%s and %s have no snapshot of %s from the same point",
                       s->history[0]->folder, s->history[1]->folder, s->found.function);
    if (s->found.kind == PL_PARTING_NONE)
        PL_TRY(compare_ends(s));
    return s->found.kind == PL_PARTING_NONE ? refuse_unseen_end(s) : PL_OK;
}

pl_status pl_runs_compare(const pl_history *const history[2], const char *function,
                          pl_parting *parting, pl_error *err)
{
    *parting = (pl_parting){0};
    pl_series_pairs pairs = {0};
    pl_status status = pl_align_functions(history, function, &pairs, err);
    size_t earliest = SIZE_MAX, compared = 0;
    for (size_t i = 0; i < pairs.count && status == PL_OK; i++) {
        scan s = {.history = history, .err = err};
        status = compare_series(&s, pairs.at[i]);
        compared += s.found.compared;
        size_t position = s.found.kind == PL_PARTING_NONE ? SIZE_MAX : s.position;
        if (i == 0 || position < earliest) {
            pl_parting later = *parting;
            *parting = s.found;
            s.found = later;
        }
        pl_parting_release(&s.found);
        earliest = PL_MIN(earliest, position);
        PL_VEC_FREE(&s.steps);
    }
    parting->compared = compared;
    PL_VEC_FREE(&pairs);
    if (status != PL_OK)
        pl_parting_release(parting);
    return status;
}

void pl_parting_release(pl_parting *parting)
{
    pl_diff_free(parting->diff);
    PL_VEC_FREE(&parting->own_passes[0]);
    PL_VEC_FREE(&parting->own_passes[1]);
    *parting = (pl_parting){0};
}
