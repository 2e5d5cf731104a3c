/* Judges events by experiment. Three runs come first: ideal, device, and device with every event
 * healed. If the device run is wrong in a way that the healed one is not, causes are left live a
 * group at a time, and a harmful group is halved until single causes remain. */
#include "analysis/overflow/study.h"

#include <math.h>

/* Any change draws the rounding errors afresh, so harm must stand this far above them. */
#define ABOVE_ROUNDING 2
/* Trials are limited by the elements that they compute, which is the same on every machine. */
#define TRIAL_ELEMENTS 2e9
enum { FEWEST_TRIALS = 40, MOST_TRIALS = 1000, MOST_TRUTH_ROUNDS = 4 };

static double distance_of(const pl_difference *difference)
{
    return difference->non_finite ? INFINITY : difference->distance;
}

static pl_difference difference_at(const pl_outcome *reference, const pl_outcome *outcome,
                                   size_t output, double tolerance)
{
    pl_difference difference;
    pl_values_compare(&reference->outputs.at[output].array, &outcome->outputs.at[output].array,
                      tolerance, &difference);
    return difference;
}

double pl_outcomes_distance(const pl_outcome *reference, const pl_outcome *outcome)
{
    if (reference->outputs.count != outcome->outputs.count)
        return INFINITY;
    double distance = 0;
    for (size_t k = 0; k < reference->outputs.count; k++) {
        const pl_difference difference = difference_at(reference, outcome, k, 0);
        distance = fmax(distance, distance_of(&difference));
    }
    return distance;
}

size_t pl_count_not_finite(const pl_array *array, bool only_nans)
{
    size_t count = 0;
    for (size_t k = 0; k < array->count; k++) {
        const double value = array->values[k];
        count += (only_nans ? isnan(value) : !isfinite(value)) && !pl_is_unwritten(value);
    }
    return count;
}

size_t pl_outputs_not_finite(const pl_outcome *outcome, bool only_nans)
{
    size_t count = 0;
    for (size_t k = 0; k < outcome->outputs.count; k++)
        count += pl_count_not_finite(&outcome->outputs.at[k].array, only_nans);
    return count;
}

static pl_effect effect_on(const pl_study *self, const pl_outcome *trial, size_t output)
{
    const char *name = trial->outputs.at[output].name;
    const pl_array *found = &trial->outputs.at[output].array;
    if (self->phase == PL_PROBE_IDEAL_TRIAL) {
        const size_t count = pl_count_not_finite(found, false);
        if (count <= pl_count_not_finite(&self->baseline.outputs.at[output].array, false))
            return (pl_effect){0};
        return (pl_effect){true, INFINITY, name,
                           pl_intern_format("output %s is NaN or infinite in %zu of %zu elements",
                                            name, count, found->count)};
    }
    const pl_difference wrong =
                            difference_at(&self->ideal, trial, output, self->overflow->tolerance),
                        moved = difference_at(&self->healed, trial, output, 0),
                        rounding = difference_at(&self->ideal, &self->healed, output, 0);
    const double harm = distance_of(&moved);
    if (wrong.count == wrong.unwritten || harm <= ABOVE_ROUNDING * rounding.distance)
        return (pl_effect){false, harm};
    pl_text text = {0};
    pl_text_printf(&text, "output %s ", name);
    pl_difference_print(&text, &wrong);
    return (pl_effect){true, harm, name, pl_text_intern(&text)};
}

static const pl_finding *stop_of(const pl_outcome *outcome)
{
    const pl_findings *findings = &outcome->findings;
    return findings->faults.count      ? findings->faults.at
           : findings->undecided.count ? findings->undecided.at
                                       : NULL;
}

static pl_effect effect_of(const pl_study *self, const pl_outcome *trial)
{
    if (stop_of(trial))
        return (pl_effect){true, INFINITY, NULL,
                           pl_intern_format("the run stops at %s", stop_of(trial)->message)};
    pl_effect worst = {0};
    for (size_t k = 0; k < trial->outputs.count; k++) {
        const pl_effect one = effect_on(self, trial, k);
        if (one.is_harmful == worst.is_harmful ? one.harm > worst.harm : one.is_harmful)
            worst = one;
    }
    return worst;
}

/* A cause that is not primary can only follow from another, so it is always live. */
static pl_status run_trial(pl_study *self, const pl_candidate *live, size_t count,
                           pl_outcome *outcome)
{
    pl_probe *probe = &self->probe;
    for (size_t k = 0; k < probe->causes.count; k++)
        probe->causes.at[k].is_healed = probe->causes.at[k].is_primary || count == 0;
    for (size_t k = 0; k < count; k++)
        probe->causes.at[live[k].cause].is_healed = false;
    self->trials_left--;
    pl_trail_start(&self->trail, count == 0);
    probe->trail = &self->trail;
    const pl_status status = pl_probe_run(probe, &self->subject, self->phase, outcome, self->err);
    probe->trail = NULL;
    return status;
}

static pl_status try_group(pl_study *self, const pl_candidate *live, size_t count,
                           pl_effect *result)
{
    pl_outcome outcome = {0};
    const pl_status status = run_trial(self, live, count, &outcome);
    *result = status == PL_OK ? effect_of(self, &outcome) : (pl_effect){0};
    pl_outcome_release(&outcome);
    return status;
}

/* Straight after the trial that had this effect. */
static void convict(const pl_study *self, pl_candidate *guilty, pl_effect result)
{
    guilty->effect = result;
    guilty->path.count = 0;
    if (result.output)
        pl_trail_path(&self->trail, result.output, &guilty->path);
}

static pl_status sift(pl_study *self, pl_candidate *group, size_t count, bool *found)
{
    pl_effect result;
    for (size_t k = 0; k < count; k++)
        group[k].is_unmeasured = self->trials_left <= 0;
    if (count == 0 || self->trials_left <= 0)
        return PL_OK;
    PL_TRY(try_group(self, group, count, &result));
    if (count == 1) {
        convict(self, group, result);
        *found |= result.is_harmful;
    } else if (result.is_harmful) {
        PL_TRY(sift(self, group, count / 2, found));
        PL_TRY(sift(self, group + count / 2, count - count / 2, found));
    }
    return PL_OK;
}

/* Where no cause does harm alone, the one to blame is the first that does with those before it. */
static pl_status find_last_straw(pl_study *self, pl_candidate *group, size_t count)
{
    size_t harmless = 0, harmful = count;
    pl_effect result;
    while (harmful - harmless > 1) {
        const size_t middle = (harmless + harmful) / 2;
        PL_TRY(try_group(self, group, middle, &result));
        *(result.is_harmful ? &harmful : &harmless) = middle;
    }
    PL_TRY(try_group(self, group, harmful, &result));
    if (result.is_harmful) {
        convict(self, &group[harmful - 1], result);
        group[harmful - 1].has_accomplices = harmful > 1;
    }
    return PL_OK;
}

static bool is_primary(const pl_study *self, const pl_candidate *item)
{
    return self->probe.causes.at[item->cause].is_primary;
}

/* An op whose operands are out of range has events too, which do the same harm as the cause. They
 * are healed at first, and get their turn only if nothing else is to blame. */
static pl_status hold_trials(pl_study *self, pl_probe_phase phase, pl_candidate *group,
                             size_t count)
{
    pl_probe *probe = &self->probe;
    bool found = false;
    self->phase = phase;
    pl_outcome_release(&self->baseline);
    self->baseline = (pl_outcome){0};
    PL_TRY(run_trial(self, NULL, 0, &self->baseline));
    if (stop_of(&self->baseline))
        return PL_OK;
    for (size_t k = 0; k < probe->causes.count; k++)
        probe->causes.at[k].is_primary = probe->causes.at[k].occurred;
    probe->heals_followers = true;
    PL_TRY(sift(self, group, count, &found));
    for (size_t k = 0; found && k < count; k++)
        group[k].is_settled =
            !group[k].effect.is_harmful &&
            (!is_primary(self, &group[k]) || probe->causes.at[group[k].cause].all.own == 0);
    if (found || phase == PL_PROBE_IDEAL_TRIAL)
        return PL_OK;
    probe->heals_followers = false;
    PL_TRY(sift(self, group, count, &found));
    return found ? PL_OK : find_last_straw(self, group, count);
}

static int by_rank(const void *left, const void *right)
{
    return PL_COMPARE(((const pl_candidate *)left)->rank, ((const pl_candidate *)right)->rank);
}

/* Those that ideal mode has too come first. Gives their number. */
static size_t list_candidates(pl_study *self)
{
    size_t inherent = 0;
    for (size_t k = 0; k < self->probe.causes.count; k++) {
        const pl_cause *cause = &self->probe.causes.at[k];
        if (pl_tally_count(cause->all) == 0)
            continue;
        const bool is_first = cause->is_inherent && pl_dtype_is_float(cause->sample.dtype) &&
                              !isfinite(cause->sample.exact) && !isfinite(cause->sample.truth);
        inherent += is_first;
        PL_PUSH(&self->candidates,
                (pl_candidate){k, cause->rank - (is_first ? self->probe.ranked : 0),
                               .effect.harm = -1});
    }
    PL_SORT(&self->candidates, by_rank);
    return inherent;
}

static pl_status judge_candidates(pl_study *self)
{
    const size_t inherent = list_candidates(self), count = self->candidates.count;
    const double affordable = TRIAL_ELEMENTS / (double)(self->probe.elements + 1);
    self->trials_left = (int64_t)fmin(fmax(affordable, FEWEST_TRIALS), MOST_TRIALS);
    self->phase = PL_PROBE_TRIAL;
    const bool device_is_wrong = effect_of(self, &self->device).is_harmful;
    if (inherent > 0 && pl_outputs_not_finite(&self->ideal, false) > 0)
        PL_TRY(hold_trials(self, PL_PROBE_IDEAL_TRIAL, self->candidates.at, inherent));
    if (count > inherent && device_is_wrong)
        PL_TRY(hold_trials(self, PL_PROBE_TRIAL, self->candidates.at + inherent, count - inherent));
    return PL_OK;
}

static pl_status rerun(pl_study *self, pl_probe_phase phase, pl_outcome *outcome)
{
    pl_outcome_release(outcome);
    *outcome = (pl_outcome){0};
    return pl_probe_run(&self->probe, &self->subject, phase, outcome, self->err);
}

/* Healing an invalid operation takes its ideal result, and may bring the next one to light. */
static pl_status make_first_runs(pl_study *self)
{
    PL_TRY(rerun(self, PL_PROBE_IDEAL, &self->ideal));
    if (stop_of(&self->ideal))
        return PL_OK;
    PL_TRY(rerun(self, PL_PROBE_DEVICE, &self->device));
    PL_TRY(rerun(self, PL_PROBE_HEALED, &self->healed));
    for (int round = 0; round < MOST_TRUTH_ROUNDS && pl_probe_lacks_truths(&self->probe); round++) {
        PL_TRY(rerun(self, PL_PROBE_IDEAL, &self->ideal));
        PL_TRY(rerun(self, PL_PROBE_HEALED, &self->healed));
    }
    return PL_OK;
}

static pl_status investigate(pl_study *self, double tolerance)
{
    pl_overflow *overflow = self->overflow;
    pl_probe *probe = &self->probe;
    PL_TRY(make_first_runs(self));
    const pl_dtype narrow = probe->narrowing.precision;
    overflow->tolerance =
        tolerance >= 0
            ? tolerance
            : fmax(self->ideal.tolerance, narrow == PL_FP32 ? 0 : pl_default_tolerance(narrow));
    if (stop_of(&self->ideal) || stop_of(&self->healed)) {
        pl_findings_append(&overflow->findings,
                           stop_of(&self->ideal) ? &self->ideal.findings : &self->healed.findings);
        return PL_OK;
    }
    overflow->compared = true;
    overflow->distance = pl_outcomes_distance(&self->ideal, &self->device);
    overflow->rounding = pl_outcomes_distance(&self->ideal, &self->healed);
    PL_TRY(judge_candidates(self));
    pl_study_report(self);
    for (size_t k = 0; k < probe->ops.count; k++)
        for (int event = 0; event < PL_RANGE_EVENTS; event++)
            probe->ranges.ops.at[k].events[event] = pl_tally_count(probe->ops.at[k].loud[event]);
    pl_ranges_finish(&probe->ranges);
    overflow->ranges = probe->ranges;
    probe->ranges = (pl_ranges){0};
    return PL_OK;
}

pl_status pl_overflow_find(const pl_subject *subject, pl_narrowing narrowing, double tolerance,
                           pl_overflow *overflow, pl_error *err)
{
    pl_environments store = {0};
    pl_study self = {*subject, overflow, {narrowing}, .err = err};
    pl_subject_settle(&self.subject, &store);
    const pl_status status = investigate(&self, tolerance);
    for (size_t k = 0; k < self.candidates.count; k++)
        PL_VEC_FREE(&self.candidates.at[k].path);
    PL_VEC_FREE(&self.candidates);
    pl_outcome *const outcomes[] = {&self.ideal, &self.device, &self.healed, &self.baseline};
    for (size_t k = 0; k < PL_COUNT_OF(outcomes); k++)
        pl_outcome_release(outcomes[k]);
    pl_trail_release(&self.trail);
    pl_probe_release(&self.probe);
    pl_environments_release(&store);
    return status;
}

pl_status pl_overflow_run(const pl_subject *subject, pl_narrowing narrowing, pl_mode mode,
                          pl_outcome *outcome, pl_error *err)
{
    if (mode == PL_DEVICE && narrowing.precision == PL_FP32)
        return pl_subject_run(subject, &(pl_runner){{mode}}, outcome, err);
    pl_probe probe = {narrowing};
    const pl_status status = pl_probe_run(
        &probe, subject, mode == PL_IDEAL ? PL_PROBE_IDEAL : PL_PROBE_DEVICE, outcome, err);
    pl_probe_release(&probe);
    return status;
}

void pl_overflow_release(pl_overflow *overflow)
{
    for (size_t k = 0; k < overflow->incidents.count; k++)
        PL_VEC_FREE(&overflow->incidents.at[k].path);
    PL_VEC_FREE(&overflow->incidents);
    pl_ranges_release(&overflow->ranges);
    pl_findings_release(&overflow->findings);
}
