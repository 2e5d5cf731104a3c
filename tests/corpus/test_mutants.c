/* Breaks one thing in the After snapshot of each pass that changed a healthy PyPTO function, and
 * asks the verifier about it. docs/judging.md gives the method and the figures.
 * PASSLOUPE_MUTANTS sets the mutants per pass, and PASSLOUPE_MUTANT_LOG lists what went wrong. */
#include "analysis/program.h"
#include "base/names.h"
#include "cli/verdict.h"
#include "judge/verifier.h"
#include "support/mutation.h"
#include "support/test.h"

#include <stdio.h>

typedef struct tally {
    int made, caught, equivalent, escaped, false_alarms;
    int ranked, first; /* caught outside ExpandFunction; of those, with the culprit first */
} tally;

typedef struct campaign {
    int64_t per_pass;
    bool logs;
    tally by_mutation[PL_MUTATION_COUNT];
    pl_names equivalences;
    /* The pass under way. */
    const char *dump;
    const pl_history *history;
    pl_environments environments;
    const pl_step *step;
} campaign;

static pl_graph *load(const campaign *run, pl_side side)
{
    pl_graph *graph;
    pl_assert_ok(pl_history_load(run->history, &run->step->at[side], &graph, &pl_test_error));
    return graph;
}

static void log_mutant(const campaign *run, const char *what, pl_mutation mutation,
                       const pl_mutant *mutant, const pl_findings *findings)
{
    if (!run->logs)
        return;
    printf("%s, %s: %s:%s %s\n", what, pl_mutation_names[mutation], run->dump, run->step->label,
           mutant->edit);
    pl_verdict_print(findings, NULL);
}

static void score(campaign *run, pl_mutation mutation, const pl_mutant *mutant,
                  const pl_findings *findings)
{
    tally *count = &run->by_mutation[mutation];
    count->made++;
    if (findings->faults.count && mutant->must_pass) {
        count->false_alarms++;
        log_mutant(run, "false alarm", mutation, mutant, findings);
    } else if (findings->faults.count) {
        const pl_finding *fault = &findings->faults.at[0];
        const bool ranked = strcmp(run->step->name, "ExpandFunction") != 0;
        const bool first = fault->suspect_count && pl_mutant_is_named(mutant, &fault->suspects[0]);
        count->caught++;
        count->ranked += ranked;
        count->first += ranked && first;
        if (!first)
            log_mutant(run, "misnamed", mutation, mutant, findings);
    } else if (mutant->equivalence) {
        count->equivalent++;
        PL_PUSH(&run->equivalences, mutant->equivalence);
    } else {
        count->escaped++;
        log_mutant(run, "escaped", mutation, mutant, findings);
    }
}

static void try_mutant(campaign *run, const pl_graph *before, const pl_graph *after,
                       pl_random *random)
{
    pl_graph *graph = pl_graph_clone(after);
    pl_mutant mutant = {0};
    pl_mutation mutation;
    do
        mutation = (pl_mutation)pl_random_int(random, 0, PL_MUTATION_COUNT - 1);
    while (!pl_mutate(graph, before, mutation, random, &mutant));
    pl_verifier *verifier =
        pl_verifier_new(&(pl_verifier_options){&run->environments, .stresses = true});
    pl_findings findings = {0};
    assert_int_equal(pl_verifier_judge(verifier, load(run, PL_BEFORE), NULL, &findings), PL_OK);
    pl_verifier_judge(verifier, graph, run->step->label, &findings);
    score(run, mutation, &mutant, &findings);
    pl_findings_release(&findings);
    pl_verifier_free(verifier);
    pl_mutant_release(&mutant);
}

static void mutate_series(campaign *run, const pl_series *series)
{
    for (size_t i = 0; i < series->steps.count; i++) {
        run->step = &series->steps.at[i];
        if (pl_moments_same(&run->step->at[PL_BEFORE], &run->step->at[PL_AFTER]))
            continue;
        pl_graph *before = load(run, PL_BEFORE), *after = load(run, PL_AFTER);
        const char *place = pl_intern_format("%s %s %zu", run->dump, series->function, i);
        for (int64_t k = 0; k < run->per_pass; k++)
            try_mutant(run, before, after, &(pl_random){pl_hash_mix(pl_interned_hash(place), k)});
        pl_graph_free(before);
        pl_graph_free(after);
    }
}

static void mutate_dump(campaign *run)
{
    pl_history *history;
    pl_assert_ok(pl_history_open(pl_test_corpus(pl_intern_format("pypto/healthy/%s", run->dump)),
                                 &history, &pl_test_error));
    pl_program *program = pl_program_open(history);
    for (size_t i = 0; i < history->series.count; i++) {
        pl_assert_ok(pl_program_environments(program, &history->series.at[i], &(pl_recipe){1},
                                             &run->environments, &pl_test_error));
        run->history = history;
        mutate_series(run, &history->series.at[i]);
        pl_environments_release(&run->environments);
    }
    pl_program_free(program);
    pl_history_free(history);
}

static void print_row(const char *name, const tally *count)
{
    printf("| %s | %d | %d | %d | %d | %d of %d |\n", name, count->made, count->caught,
           count->equivalent, count->escaped, count->first, count->ranked);
}

static void add(tally *sum, const tally *count)
{
    sum->made += count->made;
    sum->caught += count->caught;
    sum->equivalent += count->equivalent;
    sum->escaped += count->escaped;
    sum->false_alarms += count->false_alarms;
    sum->ranked += count->ranked;
    sum->first += count->first;
}

static tally print_figures(campaign *run)
{
    tally all = {0};
    printf("| Edit | Mutants | Caught | Equivalent | Escaped | Culprit first |\n");
    for (int mutation = 0; mutation < PL_MUTATION_COUNT; mutation++) {
        print_row(pl_mutation_names[mutation], &run->by_mutation[mutation]);
        add(&all, &run->by_mutation[mutation]);
    }
    print_row("all", &all);
    pl_names_sort(&run->equivalences);
    for (size_t first = 0, end = 0; first < run->equivalences.count; first = end) {
        while (end < run->equivalences.count &&
               run->equivalences.at[end] == run->equivalences.at[first])
            end++;
        printf("%zu equivalent: %s\n", end - first, run->equivalences.at[first]);
    }
    return all;
}

static void mutants_are_caught_and_named(void **state)
{
    (void)state;
    campaign run = {.per_pass = 5, .logs = getenv("PASSLOUPE_MUTANT_LOG") != NULL};
    const char *size = getenv("PASSLOUPE_MUTANTS");
    assert_true(!size || pl_parse_int(size, &run.per_pass));
    pl_names dumps = {0};
    pl_assert_ok(pl_folder_list(pl_test_corpus("pypto/healthy"), &dumps, &pl_test_error));
    for (size_t i = 0; i < dumps.count; i++) {
        run.dump = dumps.at[i];
        mutate_dump(&run);
    }
    const tally all = print_figures(&run);
    const tally syncs = run.by_mutation[PL_REMOVE_SYNC];
    const tally overlaps = run.by_mutation[PL_OVERLAP_BUFFERS];
    assert_true(all.made >= 500);
    assert_int_equal(all.false_alarms, 0);
    assert_true(syncs.made > 0 && syncs.caught == syncs.made);
    assert_true(overlaps.made > 0 && overlaps.caught == overlaps.made);
    assert_true(all.escaped * 100 <= (all.made - syncs.made - overlaps.made) * 3);
    assert_true(all.first * 100 >= all.ranked * 90);
    PL_VEC_FREE(&dumps);
    PL_VEC_FREE(&run.equivalences);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(mutants_are_caught_and_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
