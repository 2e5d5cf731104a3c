#include "judge/outputs.h"

#include "judge/blame/blame.h"
#include "judge/values.h"
#include "ops/ops.h"

#include <math.h>

/* A correct pass at most doubles the distance between the two modes. */
#define DRIFT_GROWTH 8.0
#define DRIFT_GROWTH_WITH_A_COARSER_TYPE 2.0
#define DRIFT_FLOOR 1e-6
/* A double's rounding error is 2^-29 of a float's; this leaves a wide margin. */
#define IDEAL_TO_DEVICE_NOISE 1e-7
/* Text files round scalars to six decimals. */
#define ROUNDED_SCALAR_NOISE 1e-4

static const pl_array *output_at(const pl_results *results, pl_output_index at)
{
    return &results->at[at.environment].ideal.outcasts.at[at.outcast].array;
}

bool pl_results_ran(const pl_results *results, size_t *first)
{
    /* A fault in one environment says more than another that cannot be run. */
    for (int faults_only = 1; faults_only >= 0; faults_only--) {
        for (*first = 0; *first < results->count; ++*first) {
            const pl_status status = results->at[*first].status;
            if (faults_only ? status == PL_FAULT : status != PL_OK)
                return false;
        }
    }
    return true;
}

static size_t outcast_count(const pl_results *results)
{
    return results->count ? results->at[0].ideal.outcasts.count : 0;
}

/* Steps through every output of every environment, from {0}. */
#define EACH_OUTPUT(at, results)                                                                   \
    for (pl_output_index at = {0}; at.environment < (results)->count && outcast_count(results);    \
         at.outcast = (at.outcast + 1) % outcast_count(results), at.environment += !at.outcast)

bool pl_results_agree(const pl_results *reference, const pl_results *results)
{
    if (outcast_count(reference) != outcast_count(results))
        return false;
    EACH_OUTPUT(at, reference)
    {
        pl_difference difference;
        if (!pl_values_compare(output_at(reference, at), output_at(results, at), PL_IDEAL_TOLERANCE,
                               &difference))
            return false;
    }
    return true;
}

bool pl_results_keep_damage(const pl_results *trusted, const pl_results *previous,
                            const pl_results *now)
{
    if (outcast_count(trusted) != outcast_count(previous) ||
        outcast_count(trusted) != outcast_count(now))
        return false;
    EACH_OUTPUT(at, trusted)
    {
        const pl_array *right = output_at(trusted, at), *old = output_at(previous, at),
                       *new = output_at(now, at);
        if (old->shape != right->shape || new->shape != right->shape)
            return false;
        pl_difference damage;
        pl_values_compare(right, old, PL_IDEAL_TOLERANCE, &damage);
        const double limit = PL_IDEAL_TOLERANCE * damage.scale;
        for (size_t i = 0; damage.count && i < right->count; i++) {
            if (!pl_value_agrees(right->values[i], old->values[i], limit) &&
                !pl_value_agrees(old->values[i], new->values[i], limit))
                return false;
        }
    }
    return true;
}

/* Whether the run gave the output NaN, and nothing else. */
static bool is_all_nan(const pl_outcast *output, const pl_array *start)
{
    const bool has_start = start && start->values && start->count == output->array.count;
    bool has_nan = false;
    for (size_t i = 0; i < output->array.count; i++) {
        const double value = output->array.values[i];
        if (!isnan(value) && !(has_start && value == start->values[i]))
            return false;
        has_nan |= isnan(value) && !pl_is_unwritten(value);
    }
    return has_nan;
}

const char *pl_trial_blindness(const pl_trial *trial)
{
    const pl_results *results = trial->before.results;
    const pl_function *entry = pl_graph_entry(trial->before.graph);
    bool produces = false, writes = false;
    for (size_t k = 0; k < outcast_count(results); k++) {
        bool has_nan = false, has_numbers = false;
        for (size_t i = 0; i < results->count; i++) {
            const pl_outcast *output = &results->at[i].ideal.outcasts.at[k];
            const bool is_nan =
                is_all_nan(output, pl_environment_array(&trial->environments->at[i], output->name));
            has_nan |= is_nan;
            has_numbers |= output->touched && !is_nan;
            writes |= output->array.count ? output->touched
                                          : !pl_ints_product(entry->outcasts.at[k].tensor->shape);
        }
        if (has_nan && !has_numbers)
            return pl_intern_format("output %s is NaN throughout",
                                    results->at[0].ideal.outcasts.at[k].name);
        produces |= entry->outcasts.at[k].tensor->producers.count > 0;
    }
    return produces && !writes ? "no output is written" : NULL;
}

/* Says which inputs show the fault, where the graph leaves a choice. */
static const char *circumstances(const pl_trial *trial, size_t environment)
{
    const char *text =
        pl_environment_text(&trial->environments->at[environment], trial->after.graph);
    return *text ? pl_intern_format("; with %s", text) : "";
}

static void blame_values(pl_finding *finding, const pl_trial *trial, size_t environment)
{
    pl_twins twins;
    pl_twins_init(&twins, trial->before.graph, trial->after.graph);
    pl_blame_values(finding, &twins, &trial->environments->at[environment]);
    pl_twins_release(&twins);
}

void pl_judge_stop(const pl_trial *trial, size_t environment, pl_findings *findings)
{
    const pl_result *result = &trial->after.results->at[environment];
    pl_finding *finding = pl_finding_add(
        &findings->faults, result->ideal.out_of_bounds ? PL_KIND_BOUNDS : PL_KIND_EXECUTION, "%s%s",
        result->reason, circumstances(trial, environment));
    if (trial->before.graph)
        blame_values(finding, trial, environment);
    if (!finding->suspect_count)
        pl_blame_site(finding, NULL, result->ideal.stopped_at, "stops at");
}

/* Why a difference may not be the pass's doing, or NULL. */
static const char *doubt(const pl_trial *trial, pl_output_index at, const pl_difference *difference)
{
    const pl_run *before = &trial->before.results->at[at.environment].ideal;
    const pl_run *after = &trial->after.results->at[at.environment].ideal;
    const bool only_numbers = !difference->unwritten && !difference->non_finite;
    const pl_graph *old = trial->before.graph, *new = trial->after.graph;
    /* The snapshot before gave the right outputs in spite of what it lacked, or what was guessed.
     */
    const bool read_alike = old->properties == new->properties;
    if (after->guessed.op && !(read_alike && before->guessed.op))
        return pl_intern_format("the valid extent of %s had to be guessed",
                                pl_site_text(after->guessed));
    if (new->lacks && !(read_alike && old->lacks == new->lacks))
        return new->lacks;
    if ((before->reinterpreted || after->reinterpreted) && only_numbers &&
        difference->distance < 1e-2)
        return "bytes are read as another type, which ideal mode cannot do exactly";
    return only_numbers && difference->distance < ROUNDED_SCALAR_NOISE ? old->lacks : NULL;
}

/* An output that is itself rounding error, such as x - mean(x) summed, has no digits to compare. */
static bool is_all_noise(const pl_trial *trial, pl_output_index at, const pl_difference *difference)
{
    const pl_drift *drifts = trial->before.results->at[at.environment].drifts;
    return drifts && !difference->unwritten && !difference->non_finite &&
           !difference->other_shape && drifts[at.outcast].finite > 1 &&
           difference->distance < IDEAL_TO_DEVICE_NOISE * drifts[at.outcast].finite;
}

static pl_status report_difference(const pl_trial *trial, pl_output_index at,
                                   const pl_difference *difference, pl_findings *findings)
{
    pl_text text = {0};
    pl_text_printf(&text, "output %s ",
                   trial->before.results->at[at.environment].ideal.outcasts.at[at.outcast].name);
    pl_difference_print(&text, difference);
    pl_text_add(&text, circumstances(trial, at.environment));
    const char *what = pl_text_intern(&text), *reason = doubt(trial, at, difference);
    pl_text_release(&text);
    if (reason) {
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED, "%s, but %s", what, reason);
        return PL_UNDECIDED;
    }
    if (is_all_noise(trial, at, difference)) {
        pl_finding_add(&findings->warnings, PL_KIND_PRECISION,
                       "%s, but all of it is rounding error, before the pass too", what);
        return PL_OK;
    }
    pl_finding *finding = difference->unwritten
                              ? pl_finding_add(&findings->faults, PL_KIND_UNWRITTEN,
                                               "%s (memory that holds no value reaches it)", what)
                              : pl_finding_add(&findings->faults, PL_KIND_LOGIC,
                                               "%s (a logic change, not rounding)", what);
    blame_values(finding, trial, at.environment);
    return PL_FAULT;
}

pl_status pl_judge_logic(const pl_trial *trial, pl_findings *findings)
{
    const pl_results *before = trial->before.results, *after = trial->after.results;
    if (outcast_count(before) != outcast_count(after)) {
        pl_finding_add(&findings->faults, PL_KIND_STRUCTURE,
                       "the function has %zu outputs, not %zu", outcast_count(after),
                       outcast_count(before));
        return PL_FAULT;
    }
    /* No dump says whether anything needs that input afterwards. */
    if (after->at[0].ideal.changed_input && !before->at[0].ideal.changed_input)
        pl_finding_add(&findings->warnings, PL_KIND_ALIAS, "input %s is now overwritten",
                       after->at[0].ideal.changed_input);
    pl_status verdict = PL_OK;
    EACH_OUTPUT(at, before)
    {
        pl_difference difference;
        if (pl_values_compare(output_at(before, at), output_at(after, at), PL_IDEAL_TOLERANCE,
                              &difference))
            continue;
        const pl_status status = report_difference(trial, at, &difference, findings);
        if (status == PL_FAULT)
            return status;
        verdict = status == PL_OK ? verdict : status;
    }
    return verdict;
}

/* What storing the output in its own type costs. A small output may escape that by luck. */
static double own_rounding(const pl_array *output)
{
    const double third = 4.0 / 3;
    return pl_dtype_is_float(output->dtype) ? fabs(pl_dtype_round(output->dtype, third) - third) / 2
                                            : 0;
}

/* A bit for each float type that an op gives. */
static uint32_t float_types(const pl_graph *graph)
{
    uint32_t types = 0;
    for (size_t part = 0; part < pl_graph_part_count(graph); part++) {
        PL_EACH_OP (op, pl_graph_part(graph, part)) {
            if (pl_op_result_count(op) && op->output_count &&
                pl_dtype_is_float(op->outputs[0]->raw->dtype))
                types |= 1U << op->outputs[0]->raw->dtype;
        }
    }
    return types;
}

/* Whether the pass brought in a type that cannot hold any that the graph had. */
static bool gains_a_coarser_type(const pl_trial *trial)
{
    const uint32_t old = float_types(trial->before.graph), new = float_types(trial->after.graph);
    for (pl_dtype added = 0; added < PL_DTYPE_UNKNOWN; added++) {
        bool coarser = new >> added & 1;
        for (pl_dtype had = 0; had < PL_DTYPE_UNKNOWN; had++)
            coarser &= !(old >> had & 1) || !pl_dtype_holds(added, had);
        if (coarser)
            return true;
    }
    return false;
}

/* Describes a drift that grew too much, or gives NULL. */
static const char *describe_drift(const pl_trial *trial, pl_output_index at)
{
    const pl_result *before = &trial->before.results->at[at.environment];
    const pl_result *after = &trial->after.results->at[at.environment];
    if (!before->drifts || !after->drifts || before->drifts[at.outcast].overflows)
        return NULL;
    const pl_drift old = before->drifts[at.outcast], new = after->drifts[at.outcast];
    const pl_outcast *output = &before->ideal.outcasts.at[at.outcast];
    if (new.overflows)
        return pl_intern_format("output %s now holds NaN or infinity when ops round to their types",
                                output->name);
    const double usual = fmax(old.finite, own_rounding(&output->array));
    if (new.finite <= fmax(DRIFT_FLOOR, DRIFT_GROWTH_WITH_A_COARSER_TYPE * usual) ||
        (new.finite <= DRIFT_GROWTH *usual && !gains_a_coarser_type(trial)))
        return NULL;
    return pl_intern_format("the rounding error of output %s grows from %.2g to %.2g of its "
                            "largest value",
                            output->name, old.finite, new.finite);
}

static bool report_drift(const pl_trial *trial, pl_output_index at, const char *what,
                         pl_findings *findings)
{
    pl_twins twins;
    pl_twins_init(&twins, trial->before.graph, trial->after.graph);
    pl_finding *finding =
        pl_finding_add(&findings->faults, PL_KIND_PRECISION, "%s%s (the logic is unchanged)", what,
                       circumstances(trial, at.environment));
    const bool proven =
        pl_blame_precision(finding, &twins, &trial->environments->at[at.environment]);
    pl_twins_release(&twins);
    if (proven)
        return true;
    findings->faults.count--;
    /* Reordered float arithmetic drifts this far all the time. */
    const pl_drift drift = trial->after.results->at[at.environment].drifts[at.outcast];
    if (drift.overflows || drift.finite > 1e-4)
        pl_finding_add(&findings->warnings, PL_KIND_PRECISION,
                       "%s, though no op was given a narrower type", what);
    return false;
}

bool pl_judge_precision(const pl_trial *trial, pl_findings *findings, pl_output_index *where)
{
    const pl_results *before = trial->before.results, *after = trial->after.results;
    for (size_t i = 0; i < after->count; i++) {
        if (after->at[i].device_status != PL_OK && before->at[i].device_status == PL_OK)
            pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                           "precision was not judged, since device mode stops: %s",
                           after->at[i].reason);
    }
    if (trial->after.graph->properties & ~trial->before.graph->properties & PL_PROP_NARROWED)
        return false;
    EACH_OUTPUT(at, after)
    {
        const char *what = describe_drift(trial, at);
        if (what) {
            *where = at;
            return report_drift(trial, at, what, findings);
        }
    }
    /* Drift does not show this, and so cannot show it healing either. */
    pl_blame_round_trip(&findings->faults, trial->before.graph, trial->after.graph);
    return false;
}
