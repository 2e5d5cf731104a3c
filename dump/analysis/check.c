#include "analysis/check.h"

#include "analysis/program.h"
#include "analysis/scan.h"
#include "analysis/stations.h"
#include "exec/unknowns.h"
#include "judge/verifier.h"

void pl_check_report_release(pl_check_report *report)
{
    PL_VEC_FREE(&report->passes);
    pl_findings_release(&report->findings);
}

/* The user's symbols, on top of the arrays that were read. */
static pl_recipe recipe_with_data(const pl_check_options *options, pl_dataset *dataset)
{
    pl_recipe recipe = options->recipe;
    for (size_t i = 0; recipe.given && i < recipe.given->symbols.count; i++)
        pl_environment_bind(&dataset->given, recipe.given->symbols.at[i].name,
                            recipe.given->symbols.at[i].value);
    recipe.given = &dataset->given;
    return recipe;
}

static void compare_with_expected(pl_outcome *outcome, const pl_dataset *dataset)
{
    if (pl_findings_verdict(&outcome->findings) == PL_OK)
        pl_outcome_compare(outcome, &dataset->expected, outcome->tolerance);
}

pl_status pl_check_graph(pl_graph *graph, const pl_check_options *options, pl_check_report *report,
                         pl_error *err)
{
    const char *function = pl_graph_entry(graph)->name;
    pl_dataset dataset = {0};
    pl_outcome outcome = {0};
    pl_status status = options->data ? pl_dataset_read(&dataset, options->data, graph, err) : PL_OK;
    const pl_verifier_options settings = {.recipe = recipe_with_data(options, &dataset)};
    if (status == PL_OK && dataset.expected.arguments.count)
        status = pl_outcome_of_graph(graph, &settings.recipe, PL_DEVICE, &outcome, err);
    if (status == PL_OK) {
        pl_verifier *verifier = pl_verifier_new(&settings);
        const pl_status verdict = pl_verifier_judge(verifier, graph, NULL, &report->findings);
        pl_verifier_free(verifier);
        compare_with_expected(&outcome, &dataset);
        if (verdict == PL_OK)
            pl_findings_append(&report->findings, &outcome.findings);
        pl_findings_place(&report->findings, NULL, -1, function);
    } else {
        pl_graph_free(graph);
    }
    pl_outcome_release(&outcome);
    pl_dataset_release(&dataset);
    return status;
}

typedef struct inquiry {
    const pl_history *history;
    pl_program *program;
    const pl_check_options *options;
    pl_dataset dataset;
    pl_recipe user_recipe;
    pl_check_report *report;
} inquiry;

/* Runs the whole program at one stage on the user's data. */
static pl_status run_stage(const inquiry *work, const pl_stage *stage, pl_findings *findings,
                           pl_error *err)
{
    pl_outcome outcome = {0};
    const pl_status status =
        pl_program_run(work->program, stage, &work->user_recipe, PL_DEVICE, &outcome, err);
    if (status == PL_OK) {
        compare_with_expected(&outcome, &work->dataset);
        pl_findings_append(findings, &outcome.findings);
    }
    pl_outcome_release(&outcome);
    return status;
}

static pl_status judge_kernel(const inquiry *work, pl_error *err)
{
    pl_findings *findings = &work->report->findings;
    PL_TRY(run_stage(work, &(pl_stage){0}, findings, err));
    const pl_series *series = &work->history->series.at[0];
    const bool late = pl_series_starts_late(series);
    for (size_t i = 0; i < findings->faults.count; i++) {
        pl_finding *fault = &findings->faults.at[i];
        fault->pass = NULL;
        fault->pass_index = -1;
        fault->before = late ? series->steps.at[0].label : NULL;
        if (!late) {
            fault->kind = pl_intern(PL_KIND_KERNEL);
            fault->message = pl_intern_format(
                "%s (the kernel or the data is wrong, not the compiler)", fault->message);
        }
    }
    return PL_OK;
}

/* Small losses can add up over many passes, so the end is held against the expected outputs too. */
static pl_status judge_end(const inquiry *work, pl_error *err)
{
    const pl_series *series = &work->history->series.at[0];
    const pl_step *last = &series->steps.at[series->steps.count - 1];
    pl_findings *findings = &work->report->findings;
    if (pl_findings_verdict(findings) != PL_OK || !last->at[PL_AFTER].path)
        return PL_OK;
    PL_TRY(run_stage(work, &(pl_stage){.pass = last->label, .side = PL_AFTER}, findings, err));
    for (size_t i = 0; i < findings->faults.count; i++) {
        findings->faults.at[i].pass = last->label;
        findings->faults.at[i].pass_index = last->index;
        findings->faults.at[i].after = pl_intern("the start");
    }
    return PL_OK;
}

/* The user's environments come first. Ours are added for the tails and values that those miss. */
static pl_status choose_environments(const inquiry *work, const pl_series *series,
                                     pl_environments *environments, pl_error *err)
{
    const pl_check_options *options = work->options;
    if (options->data && pl_program_environments(work->program, series, &work->user_recipe,
                                                 environments, err) != PL_OK)
        pl_environments_release(environments);
    pl_environments ours = {0};
    const pl_status status =
        pl_program_environments(work->program, series, &options->recipe, &ours, err);
    if (status == PL_OK || !environments->count) {
        for (size_t i = 0; i < ours.count; i++)
            PL_PUSH(environments, ours.at[i]);
        ours.count = 0;
    }
    pl_environments_release(&ours);
    return environments->count ? PL_OK : status;
}

static bool judge_series(const inquiry *work, const pl_series *series)
{
    pl_environments environments = {0};
    /* Without a first snapshot that loads, the verifier makes its own from a later one. */
    const bool chosen = choose_environments(work, series, &environments, NULL) == PL_OK;
    const bool goes_on = pl_scan_series(work->history, series, chosen ? &environments : NULL,
                                        work->options, work->report);
    pl_environments_release(&environments);
    return goes_on;
}

typedef struct ranked_finding {
    pl_finding finding;
    int64_t rank;
    size_t order;
} ranked_finding;

static int by_rank(const void *left, const void *right)
{
    const ranked_finding *a = left, *b = right;
    return a->rank != b->rank ? PL_COMPARE(a->rank, b->rank) : PL_COMPARE(a->order, b->order);
}

static int64_t rank_of(const pl_history *history, const pl_finding *finding)
{
    const char *pass = finding->pass ? finding->pass : finding->before;
    for (size_t k = 0; pass && k < history->series.count; k++) {
        const pl_series *series = &history->series.at[k];
        for (size_t i = 0; series->function == finding->function && i < series->steps.count; i++) {
            if (series->steps.at[i].label == pass)
                return 2 * (int64_t)i + (finding->pass != NULL);
        }
    }
    return -1;
}

/* A fault before any pass does not hide the first that a pass made. */
static size_t count_earliest(const ranked_finding *ranked, size_t count)
{
    size_t kept = 0;
    while (kept < count && ranked[kept].rank < 0)
        kept++;
    const size_t first = kept;
    while (kept < count && ranked[kept].rank == ranked[first].rank)
        kept++;
    return kept;
}

static void put_earliest_first(const pl_history *history, bool only_those, pl_finding_list *faults)
{
    PL_VEC(ranked_finding) ranked = {0};
    for (size_t i = 0; i < faults->count; i++)
        PL_PUSH(&ranked, (ranked_finding){faults->at[i], rank_of(history, &faults->at[i]), i});
    PL_SORT(&ranked, by_rank);
    if (only_those)
        faults->count = count_earliest(ranked.at, ranked.count);
    for (size_t i = 0; i < faults->count; i++)
        faults->at[i] = ranked.at[i].finding;
    PL_VEC_FREE(&ranked);
}

static void name_what_is_left_out(const inquiry *work)
{
    pl_finding_list *warnings = &work->report->findings.warnings;
    const pl_names *damage = pl_program_damage(work->program);
    for (size_t i = 0; i < damage->count; i++)
        pl_finding_add(warnings, PL_KIND_NOT_JUDGED, "%s; the passes are judged without it",
                       damage->at[i]);
    if (work->history->remark)
        pl_finding_add(warnings, PL_KIND_NOT_JUDGED, "%s", work->history->remark);
}

static pl_status investigate(inquiry *work, pl_error *err)
{
    const pl_history *history = work->history;
    const pl_series *only = NULL;
    name_what_is_left_out(work);
    if (work->options->function)
        PL_TRY(pl_history_find_series(history, work->options->function, &only, err));
    /* Our own compiler has bound a model's dimensions before its first snapshot. */
    if (work->options->recipe.given && !history->run)
        PL_TRY(pl_unknowns_check_bindings(pl_program_unknowns(work->program),
                                          work->options->recipe.given, err));
    const char *missing = only ? NULL : pl_program_missing_function(work->program);
    if (missing)
        pl_finding_add(&work->report->findings.warnings, PL_KIND_NOT_JUDGED,
                       "the program also runs %s, which was not dumped and so not judged", missing);
    if (work->options->data)
        PL_TRY(pl_program_read_data(work->program, work->options->data, &work->dataset, err));
    work->user_recipe = recipe_with_data(work->options, &work->dataset);
    const bool has_expected = work->dataset.expected.arguments.count > 0;
    if (has_expected)
        PL_TRY(judge_kernel(work, err));
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < history->series.count; i++) {
        if (!only || only == &history->series.at[i])
            goes_on = judge_series(work, &history->series.at[i]);
    }
    put_earliest_first(history, work->options->stop_at_fault, &work->report->findings.faults);
    return has_expected && goes_on && !only ? judge_end(work, err) : PL_OK;
}

pl_status pl_check_history(const pl_history *history, const pl_check_options *options,
                           pl_check_report *report, pl_error *err)
{
    inquiry work = {.history = history,
                    .program = pl_program_open(history),
                    .options = options,
                    .report = report};
    const pl_status status = investigate(&work, err);
    pl_dataset_release(&work.dataset);
    pl_program_free(work.program);
    return status;
}
