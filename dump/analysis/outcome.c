#include "analysis/outcome.h"

void pl_outcome_note_types(pl_outcome *outcome, const pl_graph *graph)
{
    for (size_t part = 0; part < pl_graph_part_count(graph); part++) {
        const pl_function *function = pl_graph_part(graph, part);
        for (size_t slot = 0; function && slot < function->tensors.count; slot++) {
            const pl_tensor *tensor = function->tensors.at[slot];
            if (pl_tensor_is_used(tensor))
                outcome->tolerance =
                    PL_MAX(outcome->tolerance, pl_default_tolerance(tensor->raw->dtype));
        }
    }
}

pl_status pl_outcome_note_stop(pl_outcome *outcome, pl_status status, const pl_run *run,
                               pl_error *err)
{
    if (status == PL_OK || status == PL_BAD_INPUT)
        return status;
    const char *kind = run->out_of_bounds ? PL_KIND_BOUNDS : PL_KIND_EXECUTION;
    pl_finding *finding =
        status == PL_FAULT
            ? pl_finding_add(&outcome->findings.faults, kind, "%s", err->message)
            : pl_finding_add(&outcome->findings.undecided, PL_KIND_NOT_JUDGED, "%s", err->message);
    const pl_site site = run->stopped_at;
    pl_suspect *suspect = pl_finding_blame(finding, site.function, site.op, "stops at");
    if (suspect && site.call) {
        suspect->call = site.call->magic;
        suspect->origin = pl_site_origin(site) ? pl_site_origin(site) : suspect->origin;
    }
    *err->message = '\0';
    return PL_OK;
}

bool pl_output_is_preloaded(const pl_recipe *recipe, const char *name, bool is_read)
{
    const pl_array *given = pl_environment_array(recipe->given, name);
    return given ? given->values != NULL : is_read;
}

static void empty_outputs(pl_environment *environment, const pl_recipe *recipe)
{
    for (size_t k = 0; k < environment->outcasts.count; k++) {
        const char *name = environment->outcasts.at[k];
        const pl_array *array = pl_environment_array(environment, name);
        if (array &&
            !pl_output_is_preloaded(recipe, name, pl_names_have(&environment->incasts, name)))
            pl_environment_put(environment, name, &(pl_array){array->dtype, array->shape});
    }
}

/* What one iteration left as it was is for another to write. */
static void forget_unchanged(pl_array *result, const pl_array *start)
{
    for (size_t k = 0; start->values && start->count == result->count && k < result->count; k++)
        if (result->values[k] == start->values[k])
            result->values[k] = pl_unwritten();
}

static bool takes_rounded_integers(const pl_environment *environment)
{
    for (size_t k = 0; k < environment->arguments.count; k++)
        if (pl_array_has_rounded_integers(&environment->arguments.at[k].array))
            return true;
    return false;
}

pl_status pl_outcome_in(const pl_graph *graph, pl_environment *environment, const pl_recipe *recipe,
                        const pl_runner *runner, pl_outcome *outcome, pl_error *err)
{
    empty_outputs(environment, recipe);
    pl_outcome_note_types(outcome, graph);
    const char *text = pl_environment_text(environment, graph);
    outcome->environment = *text ? text : NULL;
    outcome->partial = outcome->partial || environment->symbols.count > 0;
    pl_run run = {0};
    pl_error reason = {0};
    pl_status status = runner->executor
                           ? runner->executor(graph, environment, &run, &reason)
                           : pl_execute(graph, environment, &runner->options, &run, &reason);
    outcome->guessed = run.guessed.op != NULL;
    outcome->rounded_integers = run.rounded_integers || takes_rounded_integers(environment);
    for (size_t k = 0; status == PL_OK && k < run.outcasts.count; k++) {
        pl_outcast *outcast = &run.outcasts.at[k];
        const pl_array *start = pl_environment_array(environment, outcast->name);
        if (outcome->partial && start)
            forget_unchanged(&outcast->array, start);
        PL_PUSH(&outcome->outputs,
                (pl_output){outcast->name, outcast->array,
                            start && !start->values &&
                                pl_names_have(&environment->incasts, outcast->name)});
        outcast->array = (pl_array){0};
    }
    status = pl_outcome_note_stop(outcome, status, &run, &reason);
    pl_run_release(&run);
    return status == PL_OK ? PL_OK : pl_fail(err, status, "%s", reason.message);
}

pl_status pl_outcome_of_runner(const pl_graph *graph, const pl_recipe *recipe,
                               const pl_runner *runner, pl_outcome *outcome, pl_error *err)
{
    pl_environments environments = {0};
    pl_error reason = {0};
    pl_status status = pl_environments_generate(graph, recipe, &environments, &reason);
    /* Whatever else went wrong goes wrong again in the run, which names the op. */
    if (status == PL_BAD_INPUT || environments.count == 0)
        status = pl_fail(err, PL_BAD_INPUT, "%s", reason.message);
    else
        status = pl_outcome_in(graph, &environments.at[0], recipe, runner, outcome, err);
    pl_environments_release(&environments);
    return status;
}

pl_status pl_outcome_of_graph(const pl_graph *graph, const pl_recipe *recipe, pl_mode mode,
                              pl_outcome *outcome, pl_error *err)
{
    return pl_outcome_of_runner(graph, recipe, &(pl_runner){{mode}}, outcome, err);
}

/* The expected values, without those that this one iteration left alone. Gives how many remain. */
static size_t mask_unwritten(pl_array *reference, const pl_array *found)
{
    size_t kept = 0;
    for (size_t k = 0; k < reference->count; k++) {
        if (pl_is_unwritten(found->values[k]))
            reference->values[k] = pl_unwritten();
        else
            kept++;
    }
    return kept;
}

static void report_mismatch(pl_outcome *outcome, const pl_output *output)
{
    pl_text text = {0};
    pl_difference_print(&text, &output->difference);
    const char *how = pl_text_intern(&text), *name = output->name;
    pl_finding_list *undecided = &outcome->findings.undecided;
    if (outcome->guessed)
        pl_finding_add(undecided, PL_KIND_NOT_JUDGED,
                       "output %s %s, but a valid extent had to be guessed", name, how);
    else if (outcome->rounded_integers || pl_array_has_rounded_integers(&output->array))
        pl_finding_add(
            undecided, PL_KIND_NOT_JUDGED,
            "output %s %s, but the run had integers past 2^53, which are not held exactly", name,
            how);
    else if (output->lacks_start && output->difference.unwritten > 0)
        pl_finding_add(undecided, PL_KIND_NOT_JUDGED,
                       "output %s %s; it is read too, so give its first contents as %s.init.npy",
                       name, how, name);
    else
        pl_finding_add(&outcome->findings.faults, PL_KIND_MISMATCH, "output %s %s", name, how);
}

static bool compare_output(pl_outcome *outcome, pl_output *output, const pl_array *expected,
                           double tolerance)
{
    pl_array reference = *expected, masked = {0};
    if (reference.count == 1 && output->array.count == 1)
        reference.shape = output->array.shape;
    if (outcome->partial && reference.shape == output->array.shape) {
        if (pl_array_copy(&masked, &reference, NULL) != PL_OK ||
            mask_unwritten(&masked, &output->array) == 0) {
            pl_array_release(&masked);
            return false;
        }
        reference = masked;
    }
    if (!pl_values_compare(&reference, &output->array, tolerance, &output->difference))
        report_mismatch(outcome, output);
    pl_array_release(&masked);
    return true;
}

size_t pl_outcome_compare(pl_outcome *outcome, const pl_environment *expected, double tolerance)
{
    size_t compared = 0;
    for (size_t k = 0; k < outcome->outputs.count; k++) {
        pl_output *output = &outcome->outputs.at[k];
        const pl_array *wanted = pl_environment_array(expected, output->name);
        output->compared = wanted && compare_output(outcome, output, wanted, tolerance);
        compared += output->compared;
    }
    return compared;
}

void pl_outcome_release(pl_outcome *outcome)
{
    for (size_t k = 0; k < outcome->outputs.count; k++)
        pl_array_release(&outcome->outputs.at[k].array);
    PL_VEC_FREE(&outcome->outputs);
    pl_findings_release(&outcome->findings);
}
