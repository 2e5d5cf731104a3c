#include "judge/verifier.h"

#include "ir/opaque.h"
#include "judge/blame/blame.h"
#include "judge/echoes.h"
#include "judge/outputs.h"
#include "judge/stress.h"

struct pl_verifier {
    pl_verifier_options options;
    pl_environments generated;
    const pl_environments *environments;

    pl_graph *previous;
    uint64_t previous_checksum;

    /* The latest snapshot whose outputs are taken to be right. */
    pl_graph *trusted;
    pl_results *trusted_results;
    const char *trusted_pass;
    pl_stress stress;
    pl_map warned;     /* the kinds of warning that the rules have given */
    bool skipped_some; /* a snapshot since then could not be compared */

    /* The faults that still show. */
    const char *damaged_by;
    pl_echoes echoes;
    bool values_wrong;
    pl_results *wrong_results; /* the previous snapshot's, if it ran and was wrong */
    bool imprecise;
    pl_output_index imprecise_at;
    pl_drift imprecise_drift;

    const char *healed;
};

pl_verifier *pl_verifier_new(const pl_verifier_options *options)
{
    pl_verifier *verifier = PL_NEW(pl_verifier, 1);
    verifier->options = *options;
    verifier->environments = options->environments;
    return verifier;
}

void pl_verifier_free(pl_verifier *verifier)
{
    if (!verifier)
        return;
    pl_results_free(verifier->trusted_results);
    pl_results_free(verifier->wrong_results);
    if (verifier->trusted != verifier->previous)
        pl_graph_free(verifier->trusted);
    pl_graph_free(verifier->previous);
    pl_echoes_release(&verifier->echoes);
    pl_map_release(&verifier->warned);
    pl_stress_release(&verifier->stress);
    pl_environments_release(&verifier->generated);
    free(verifier);
}

const char *pl_verifier_healed(const pl_verifier *verifier)
{
    return verifier->healed;
}

static void note_echo(const pl_verifier *verifier, const char *what, pl_findings *findings)
{
    pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                   "%s, which may follow from the fault in %s", what, verifier->damaged_by);
}

/* What one snapshot draws a warning for usually stays in all that follow. */
static void drop_repeated_warnings(pl_verifier *verifier, pl_finding_list *warnings)
{
    size_t kept = 0;
    for (size_t i = 0; i < warnings->count; i++)
        if (!pl_map_get(&verifier->warned, PL_KEY(warnings->at[i].kind)))
            warnings->at[kept++] = warnings->at[i];
    warnings->count = kept;
    for (size_t i = 0; i < kept; i++)
        pl_map_put(&verifier->warned, PL_KEY(warnings->at[i].kind), verifier);
}

static void judge_rules(pl_verifier *verifier, const pl_graph *snapshot, pl_findings *findings)
{
    pl_findings found = {0};
    pl_rules_check(snapshot, PL_RULES_ALL & ~verifier->options.skipped_rules, &found);
    pl_twins twins = {0};
    bool echoed = false;
    for (size_t i = 0; i < found.faults.count; i++) {
        pl_finding fault = found.faults.at[i];
        const pl_novelty novelty =
            pl_echoes_classify(&verifier->echoes, &fault, verifier->values_wrong);
        if (novelty == PL_FAULT_MAY_FOLLOW && !echoed)
            note_echo(verifier, fault.message, findings);
        echoed |= novelty == PL_FAULT_MAY_FOLLOW;
        if (novelty != PL_FAULT_IS_NEW)
            continue;
        if (verifier->previous && !twins.after)
            pl_twins_init(&twins, verifier->previous, snapshot);
        if (verifier->previous)
            pl_blame_rule(&fault, &twins);
        PL_PUSH(&findings->faults, fault);
    }
    pl_twins_release(&twins);
    pl_echoes_remember(&verifier->echoes, &found.faults);
    found.faults.count = 0;
    drop_repeated_warnings(verifier, &found.warnings);
    pl_findings_append(findings, &found);
    pl_findings_release(&found);
}

/* Whether the graph must work in this environment. Where we chose its extents, indices or integer
 * inputs, it may be our choice that is wrong. */
static bool is_binding(const pl_verifier *verifier, const pl_graph *graph, size_t index)
{
    const pl_environment *environment = &verifier->environments->at[index];
    const pl_environment *given = verifier->options.recipe.given;
    if (*pl_environment_text(environment, graph))
        return false;
    const pl_function *entry = pl_graph_entry(graph);
    for (size_t i = 0; i < entry->incasts.count; i++) {
        const pl_dtype dtype = entry->incasts.at[i].tensor->raw->dtype;
        const bool may_index = !pl_dtype_is_float(dtype) && pl_dtype_bits(dtype) > 8;
        if (may_index && !(given && index == 0 &&
                           pl_environment_array(given, pl_incast_name(environment, entry, i))))
            return false;
    }
    return true;
}

/* With nothing to compare, the one thing that can be wrong with an output is that it holds no
 * value. */
static void judge_alone(const pl_verifier *verifier, pl_judged_graph first, pl_findings *findings)
{
    const pl_run *run = &first.results->at[0].ideal;
    for (size_t k = 0; k < run->outcasts.count; k++) {
        const pl_outcast *output = &run->outcasts.at[k];
        size_t unwritten = 0;
        for (size_t i = 0; i < output->array.count; i++)
            unwritten += pl_is_unwritten(output->array.values[i]);
        if (!unwritten || !is_binding(verifier, first.graph, 0) || first.graph->lacks)
            continue;
        pl_finding *finding = pl_finding_add(
            &findings->faults, PL_KIND_UNWRITTEN,
            "%zu of the %zu elements of output %s come from memory that holds no value", unwritten,
            output->array.count, output->name);
        pl_blame_site(finding, NULL, run->unwritten.overwriter, "overwritten by");
        pl_blame_site(finding, NULL, run->unwritten.reader, "first read by");
    }
}

static void judge_stop(pl_verifier *verifier, const pl_trial *trial, size_t index, bool in_doubt,
                       pl_findings *findings)
{
    const pl_result *result = &trial->after.results->at[index];
    const bool proves = result->status == PL_FAULT && !trial->after.graph->lacks &&
                        !result->ideal.guessed.op &&
                        (verifier->trusted || is_binding(verifier, trial->after.graph, index));
    if (proves && !in_doubt) {
        pl_judge_stop(trial, index, findings);
        verifier->values_wrong = true;
    } else if (result->status == PL_FAULT && in_doubt) {
        note_echo(verifier, pl_intern_format("it stops at %s", result->reason), findings);
    } else {
        pl_finding *reason =
            pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED, "%s: %s",
                           result->status == PL_FAULT ? "no inputs were found on which it runs"
                                                      : "it cannot be run",
                           result->reason);
        pl_blame_site(reason, NULL, result->ideal.stopped_at, NULL);
        verifier->skipped_some = true;
    }
}

static void judge_precision(pl_verifier *verifier, const pl_trial *trial, pl_findings *findings)
{
    pl_output_index *at = &verifier->imprecise_at;
    const bool lost = pl_judge_precision(trial, findings, at);
    const pl_drift *drifts = trial->after.results->at[at->environment].drifts;
    if (lost) {
        verifier->imprecise = true;
        verifier->imprecise_drift = drifts[at->outcast];
    } else if (verifier->imprecise && drifts && !drifts[at->outcast].overflows) {
        verifier->imprecise = !verifier->imprecise_drift.overflows &&
                              drifts[at->outcast].finite > verifier->imprecise_drift.finite / 4;
    }
}

/* The previous snapshot was already wrong, and so is this one. */
static void judge_damaged(const pl_verifier *verifier, const pl_trial *trial, pl_findings *findings)
{
    const pl_results *previous = verifier->wrong_results, *now = trial->after.results;
    if (previous && pl_results_agree(previous, now))
        return;
    if (previous && !verifier->echoes.spoils_values &&
        pl_results_keep_damage(trial->before.results, previous, now)) {
        const pl_trial second = {trial->environments, {verifier->previous, previous}, trial->after};
        pl_judge_logic(&second, findings);
    } else {
        note_echo(verifier, "the outputs change", findings);
    }
}

/* Gives whether the snapshot's outputs can be trusted from now on. */
static bool judge_results(pl_verifier *verifier, const pl_trial *trial, bool in_doubt,
                          pl_findings *findings)
{
    if (!verifier->trusted) {
        if (verifier->previous)
            pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                           "no earlier snapshot could be run to compare it with");
        else if (!verifier->options.is_part)
            judge_alone(verifier, trial->after, findings);
        return true;
    }
    if (in_doubt && !pl_results_agree(trial->before.results, trial->after.results)) {
        judge_damaged(verifier, trial, findings);
        verifier->values_wrong = true;
        return false;
    }
    const pl_status logic = pl_judge_logic(trial, findings);
    verifier->values_wrong = logic == PL_FAULT;
    verifier->skipped_some |= logic == PL_UNDECIDED;
    const char *blindness = logic == PL_OK ? pl_trial_blindness(trial) : NULL;
    if (blindness)
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                       "%s on the inputs that were tried, so a fault could not show; give others "
                       "with --data",
                       blindness);
    if (logic == PL_OK)
        judge_precision(verifier, trial, findings);
    if (logic == PL_OK && verifier->options.stresses)
        pl_stress_judge(&verifier->stress, trial->before.graph, trial->after.graph,
                        &trial->environments->at[0], findings);
    return logic == PL_OK;
}

static bool prepare_environments(pl_verifier *verifier, const pl_graph *snapshot,
                                 pl_findings *findings)
{
    pl_error reason = {"no inputs could be made for it"};
    if (!verifier->options.environments && !verifier->trusted) {
        pl_environments_release(&verifier->generated);
        /* Past a limit the inputs may be incomplete. What else fails here fails again when the
         * attempt is run, and is reported then. */
        if (pl_environments_generate(snapshot, &verifier->options.recipe, &verifier->generated,
                                     &reason) == PL_BAD_INPUT)
            pl_environments_release(&verifier->generated);
        verifier->environments = &verifier->generated;
    }
    if (!verifier->environments->count)
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED, "it cannot be run: %s",
                       reason.message);
    return verifier->environments->count > 0;
}

static void trust(pl_verifier *verifier, pl_graph *snapshot, pl_results *results, const char *pass)
{
    pl_results_free(verifier->trusted_results);
    if (verifier->trusted != verifier->previous)
        pl_graph_free(verifier->trusted);
    verifier->trusted = snapshot;
    verifier->trusted_results = results;
    verifier->trusted_pass = pass;
    verifier->skipped_some = verifier->values_wrong = false;
}

static void judge_values(pl_verifier *verifier, pl_graph *snapshot, const char *pass, bool in_doubt,
                         pl_findings *findings)
{
    if (!prepare_environments(verifier, snapshot, findings))
        return;
    pl_results *results =
        pl_results_of(snapshot, verifier->environments, verifier->trusted_results);
    const pl_trial trial = {verifier->environments,
                            {verifier->trusted, verifier->trusted_results},
                            {snapshot, results}};
    const size_t known_faults = findings->faults.count;
    size_t stopped;
    bool right = false;
    const bool ran = pl_results_ran(results, &stopped);
    if (ran)
        right = judge_results(verifier, &trial, in_doubt, findings);
    else
        judge_stop(verifier, &trial, stopped, in_doubt, findings);
    for (size_t i = known_faults; verifier->skipped_some && i < findings->faults.count; i++)
        findings->faults.at[i].after = verifier->trusted_pass;

    pl_results_free(verifier->wrong_results);
    verifier->wrong_results = ran && !right ? results : NULL;
    if (right)
        trust(verifier, snapshot, results, pass);
    else if (!ran)
        pl_results_free(results);
}

static bool shares_functions(const pl_graph *a, const pl_graph *b)
{
    bool same = pl_graph_part_count(a) == pl_graph_part_count(b) && a->properties == b->properties;
    for (size_t i = 0; same && i < pl_graph_part_count(a); i++)
        same = pl_graph_part(a, i) == pl_graph_part(b, i);
    return same;
}

static bool is_unchanged(pl_verifier *verifier, const pl_graph *snapshot)
{
    const pl_graph *previous = verifier->previous;
    if (previous && shares_functions(previous, snapshot))
        return true;
    const uint64_t checksum = pl_graph_checksum(snapshot);
    const bool same = previous && previous->properties == snapshot->properties &&
                      verifier->previous_checksum == checksum;
    verifier->previous_checksum = checksum;
    return same;
}

static void track_damage(pl_verifier *verifier, const char *pass)
{
    if (!verifier->echoes.any && !verifier->values_wrong && !verifier->imprecise) {
        verifier->healed = verifier->damaged_by;
        verifier->damaged_by = NULL;
    } else if (!verifier->damaged_by) {
        verifier->damaged_by = pass;
    }
}

static void judge_changed(pl_verifier *verifier, pl_graph *snapshot, const char *pass,
                          pl_findings *findings)
{
    const bool in_doubt = verifier->values_wrong || verifier->echoes.spoils_values;
    judge_rules(verifier, snapshot, findings);
    judge_values(verifier, snapshot, pass, in_doubt, findings);
    if (snapshot->lacks && !findings->undecided.count)
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED, "%s", snapshot->lacks);
    track_damage(verifier, pass);

    if (verifier->previous != verifier->trusted)
        pl_graph_free(verifier->previous);
    verifier->previous = snapshot;
}

/* Magics mean nothing from one opaque snapshot to the next, so a fault is known by its words. */
static void judge_opaque(pl_verifier *verifier, pl_graph *snapshot, const char *pass,
                         pl_findings *findings)
{
    pl_rules_check(snapshot, PL_RULES_ALL, findings);
    pl_graph_free(snapshot);
    pl_echoes now = {.any = findings->faults.count > 0};
    size_t kept = 0;
    for (size_t i = 0; i < findings->faults.count; i++) {
        const pl_finding *fault = &findings->faults.at[i];
        pl_map_put_index(&now.places, PL_KEY(fault->message), 0);
        if (pl_map_get_index(&verifier->echoes.places, PL_KEY(fault->message)) < 0)
            findings->faults.at[kept++] = *fault;
    }
    findings->faults.count = kept;
    pl_echoes_release(&verifier->echoes);
    verifier->echoes = now;
    track_damage(verifier, pass);
    pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED, "only the structure was checked: %s",
                   PL_OPAQUE_REASON);
}

pl_status pl_verifier_judge(pl_verifier *verifier, pl_graph *snapshot, const char *pass,
                            pl_findings *findings)
{
    pl_findings found = {0};
    verifier->healed = NULL;
    pass = pl_intern(pass ? pass : "the first snapshot");
    if (pl_graph_is_opaque(snapshot))
        judge_opaque(verifier, snapshot, pass, &found);
    else if (is_unchanged(verifier, snapshot))
        pl_graph_free(snapshot);
    else
        judge_changed(verifier, snapshot, pass, &found);
    const pl_status verdict = pl_findings_verdict(&found);
    pl_findings_append(findings, &found);
    pl_findings_release(&found);
    return verdict;
}
