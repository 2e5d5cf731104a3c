/* Turns what the trials found into faults and warnings. */
#include "analysis/overflow/study.h"

#include <math.h>

/* Harms that are this close count as equal, and then the earlier cause is the root. */
#define NEARLY 0.9

void pl_overflow_add(pl_overflow *overflow, pl_incident incident)
{
    pl_findings *findings = &overflow->findings;
    pl_finding_list *list = incident.is_fault ? &findings->faults : &findings->warnings;
    PL_PUSH(list, incident.finding);
    PL_PUSH(&overflow->incidents, incident);
}

static void report(pl_study *self, pl_candidate *item)
{
    pl_probe *probe = &self->probe;
    const pl_cause *cause = &probe->causes.at[item->cause];
    pl_incident incident = pl_cause_describe(probe, cause);
    const char **message = &incident.finding.message;
    incident.is_fault = item->effect.is_harmful;
    incident.harm = item->effect.harm;
    incident.effect = item->effect.text;
    incident.path = item->path;
    item->path = (pl_names){0};
    const bool is_integer = !pl_dtype_is_float(cause->sample.dtype);
    self->overflow->is_wrong_anyway |=
        incident.is_fault && cause->is_inherent && (is_integer || !isfinite(cause->sample.truth));
    /* What the output is held against there rests on a made-up value. */
    if (is_integer && cause->event == PL_RANGE_INVALID && item->effect.output)
        incident.effect = pl_intern_format("output %s depends on it", item->effect.output);
    if (item->has_accomplices)
        *message =
            pl_intern_format("%s; this does harm only together with earlier events", *message);
    if (incident.is_fault && cause->all.on_device == 0)
        *message = pl_intern_format("%s; an earlier fault hides this for now", *message);
    pl_overflow_add(self->overflow, incident);
    probe->ranges.ops.at[cause->sample.op].is_fault |= incident.is_fault;
    for (size_t k = 0; incident.is_fault && k < probe->ops.count; k++)
        if (probe->ops.at[k].cause[cause->event] == (int64_t)item->cause + 1 &&
            pl_tally_count(probe->ops.at[k].loud[cause->event]) > 0)
            probe->ranges.ops.at[k].is_fault = true;
}

/* What the device run has comes before what another fault hides. */
static pl_candidate *worst_fault(const pl_study *self, bool on_device)
{
    double most = -1;
    for (int pass = 0; pass < 2; pass++)
        for (size_t k = 0; k < self->candidates.count; k++) {
            pl_candidate *item = &self->candidates.at[k];
            if (!item->effect.is_harmful || item->is_settled ||
                (self->probe.causes.at[item->cause].all.on_device > 0) != on_device)
                continue;
            if (pass == 1 && item->effect.harm >= NEARLY * most)
                return item;
            most = fmax(most, item->effect.harm);
        }
    return NULL;
}

static void report_candidates(pl_study *self)
{
    size_t unmeasured = 0;
    for (pl_candidate *item;
         (item = worst_fault(self, true)) || (item = worst_fault(self, false));) {
        report(self, item);
        item->is_settled = true;
    }
    for (pl_range_event event = 0; event < PL_RANGE_EVENTS; event++)
        for (size_t k = 0; k < self->candidates.count; k++) {
            pl_candidate *item = &self->candidates.at[k];
            const pl_cause *cause = &self->probe.causes.at[item->cause];
            if (cause->event != event || item->is_settled)
                continue;
            unmeasured += item->is_unmeasured;
            if (!item->is_unmeasured && pl_tally_count(cause->loud) > 0)
                report(self, item);
        }
    if (unmeasured)
        pl_finding_add(&self->overflow->findings.undecided, PL_KIND_NOT_JUDGED,
                       "the events of %zu later origins were not measured; fix these faults and "
                       "run it again",
                       unmeasured);
}

static void blame_input(const pl_study *self, const char *name, pl_dtype dtype)
{
    const pl_array *given = pl_environment_array(self->subject.recipe.given, name);
    size_t too_large = 0;
    if (!given || !given->values || !pl_dtype_is_float(dtype))
        return;
    for (size_t k = 0; k < given->count; k++)
        too_large +=
            isfinite(given->values[k]) && !isfinite(pl_dtype_round(dtype, given->values[k]));
    const size_t nans = pl_count_not_finite(given, true);
    const pl_range_event event = nans ? PL_RANGE_INVALID : PL_RANGE_OVERFLOW;
    const char *message =
        nans ? pl_intern_format("input %s is NaN in %zu of %zu elements", name, nans, given->count)
             : pl_intern_format("input %s overflows %s in %zu of %zu elements", name,
                                pl_dtype_name(dtype), too_large, given->count);
    if (nans || too_large)
        pl_overflow_add(self->overflow, (pl_incident){{pl_intern(pl_range_event_name(event)),
                                                       message, .pass_index = -1},
                                                      event,
                                                      .is_fault = true,
                                                      .harm = -1});
}

/* NaN that no op is to blame for must not pass for ok. */
static void explain_the_rest(const pl_study *self)
{
    pl_findings *findings = &self->overflow->findings;
    if (findings->faults.count > 0 ||
        (isfinite(self->overflow->distance) && pl_outputs_not_finite(&self->device, true) == 0))
        return;
    const pl_subject *subject = &self->subject;
    self->overflow->is_wrong_anyway = pl_outputs_not_finite(&self->ideal, true) > 0;
    pl_unknowns own = {0};
    if (!subject->program)
        pl_unknowns_add_lone_graph(&own, subject->graph);
    const pl_unknowns *unknowns = subject->program ? pl_program_unknowns(subject->program) : &own;
    for (size_t k = 0; k < unknowns->parameters.count; k++)
        blame_input(self, unknowns->parameters.at[k].name, unknowns->parameters.at[k].dtype);
    pl_unknowns_release(&own);
    if (findings->faults.count == 0)
        pl_findings_append(findings, &self->device.findings);
    if (pl_findings_verdict(findings) == PL_OK)
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                       "an output has NaN or infinity that no op's range explains; look at the "
                       "inputs and constants with `run --dump-stats`");
}

static void check_outputs_were_written(const pl_study *self)
{
    const pl_outcome *ideal = &self->ideal;
    pl_finding_list *undecided = &self->overflow->findings.undecided;
    if (ideal->outputs.count == 0)
        pl_finding_add(undecided, PL_KIND_NOT_JUDGED, "the graph has no output to judge harm by");
    for (size_t k = 0; !ideal->partial && k < ideal->outputs.count; k++) {
        const pl_output *output = &ideal->outputs.at[k];
        size_t written = 0;
        while (written < output->array.count && pl_is_unwritten(output->array.values[written]))
            written++;
        if (written > 0 && written == output->array.count)
            pl_finding_add(undecided, PL_KIND_NOT_JUDGED,
                           "nothing is written to output %s, so harm to it cannot be measured",
                           output->name);
    }
}

void pl_study_report(pl_study *self)
{
    report_candidates(self);
    pl_probe_report_scalars(&self->probe, self->overflow);
    explain_the_rest(self);
    check_outputs_were_written(self);
}
