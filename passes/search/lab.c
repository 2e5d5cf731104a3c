#include "search/lab.h"

#include "analysis/oracle.h"
#include "base/process.h"
#include "dfx/selection.h"
#include "plugin/loader.h"

#include <ctype.h>
#include <math.h>
#include <signal.h>

/* Once a pass is known to hang, a trial waits this many times as long as the slowest sound pass. */
#define PATIENCE 20
#define LEAST_SECONDS 0.1

static volatile sig_atomic_t interruption;

static void on_interrupt(int number)
{
    interruption = number;
    pl_process_signal(number);
}

int pl_lab_interruption(void)
{
    return interruption;
}

static const char *dump_folder(const pl_lab *lab)
{
    return pl_intern_format("%s/dump", lab->folder);
}

static void add_all(pl_names *words, const pl_names *more)
{
    for (size_t i = 0; more && i < more->count; i++)
        PL_PUSH(words, more->at[i]);
}

static void add_flag(pl_names *words, const char *flag, const char *value)
{
    PL_PUSH(words, pl_intern_format("%s=%s", flag, value));
}

/* In a file, since the list can be longer than a command line. */
static pl_status write_rewrites(const char *path, const pl_names *rewrites, pl_error *err)
{
    pl_text text = {0};
    for (size_t i = 0; i < rewrites->count; i++)
        pl_text_printf(&text, "%s\n", rewrites->at[i]);
    const pl_status status = pl_file_write(path, pl_text_string(&text), text.length, err);
    pl_text_release(&text);
    return status;
}

static void add_dump_flags(const pl_lab *lab, const pl_names *dumped, pl_names *words)
{
    if (!dumped && !lab->test)
        return;
    add_flag(words, "-o", dump_folder(lab));
    pl_text list = {0};
    for (size_t i = 0; dumped && i < dumped->count; i++)
        pl_text_printf(&list, "%s,", dumped->at[i]);
    pl_text_add(&list, lab->label ? lab->label : "all");
    add_flag(words, "--dump", list.chars);
    pl_text_release(&list);
}

static pl_status run(pl_lab *lab, const pl_experiment *experiment, pl_observation *seen,
                     pl_error *err)
{
    const char *list = pl_intern_format("%s/allowed", lab->folder);
    if (experiment->rewrites)
        PL_TRY(write_rewrites(list, experiment->rewrites, err));
    pl_names words = {0};
    add_all(&words, &lab->flags);
    add_all(&words, experiment->graph ? experiment->input_flags : &lab->input_flags);
    if (experiment->rewrites)
        add_flag(&words, "--rewrites", pl_intern_format("@%s", list));
    if (!lab->test)
        PL_PUSH(&words, "--verify");
    const int index = lab->label ? lab->options->plan.at[lab->position].index : 0;
    if (lab->label)
        add_flag(&words, "--stop-after", pl_intern_format("%d", index));
    const double brief = fmax(LEAST_SECONDS, PATIENCE * 1e-6 * (double)lab->first.microseconds);
    if (pl_lab_failed_as(lab, PL_KIND_HANG) && !experiment->is_patient &&
        brief < lab->options->guard.seconds)
        add_flag(&words, "--pass-timeout", pl_intern_format("%g", brief));
    add_dump_flags(lab, experiment->dumped, &words);
    PL_PUSH(&words, "--");
    PL_PUSH(&words, experiment->graph ? experiment->graph : lab->graph);
    if (lab->options->progress)
        lab->options->progress(NULL, lab->label ? lab->label : "all passes", lab->runs + 1, 0);
    lab->runs++;
    const pl_status status =
        interruption
            ? PL_OK
            : pl_worker_run(lab->folder, &words, experiment->in_full ? 0 : index, seen, err);
    PL_VEC_FREE(&words);
    return interruption ? pl_fail(err, PL_BAD_INPUT, "interrupted") : status;
}

static void add_rejection(pl_findings *findings, const pl_series *series, const pl_step *step)
{
    pl_finding *finding = pl_finding_add(&findings->faults, PL_KIND_TEST, "%s",
                                         step ? "the test accepts the graph before this pass, and "
                                                "rejects the one after it"
                                              : "the test accepts no snapshot, not even the input");
    finding->function = series->function;
    finding->pass = step ? step->name : NULL;
    finding->pass_index = step ? step->index : -1;
}

/* Looks for the first pass that turns a good graph bad. A scan, unlike a binary search, also finds
 * what a later stage hides again, and we have few passes. */
static pl_status scan_with_test(const pl_lab *lab, const pl_series *series, pl_findings *findings,
                                pl_error *err)
{
    pl_status answer = PL_UNDECIDED, latest = PL_UNDECIDED;
    const char *good = NULL;
    bool started = false; /* `answer` is about the graph that the next pass gets */
    for (size_t i = 0; i < series->steps.count; i++) {
        const pl_step *step = &series->steps.at[i];
        if (step->record && !step->record->changed)
            continue;
        if (!step->at[PL_BEFORE].path || !step->at[PL_AFTER].path) {
            started = false;
            continue;
        }
        if (!started) {
            PL_TRY(pl_oracle_ask(lab->test, step->at[PL_BEFORE].path, &answer, err));
            latest = answer;
            good = pl_intern("the start");
        }
        started = true;
        const bool follows_a_skip = answer == PL_UNDECIDED;
        PL_TRY(pl_oracle_ask(lab->test, step->at[PL_AFTER].path, &answer, err));
        if (answer == PL_FAULT && latest == PL_OK) {
            add_rejection(findings, series, step);
            findings->faults.at[0].after = follows_a_skip ? good : NULL;
            return PL_OK;
        }
        latest = answer == PL_UNDECIDED ? latest : answer;
        good = answer == PL_OK ? step->label : good;
    }
    if (!good && series->steps.at[0].at[PL_BEFORE].path) {
        PL_TRY(pl_oracle_ask(lab->test, series->steps.at[0].at[PL_BEFORE].path, &answer, err));
        latest = answer;
    }
    if (latest == PL_FAULT)
        add_rejection(findings, series, NULL);
    else if (answer == PL_UNDECIDED)
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                       "the test skips the last snapshot and rejects none");
    return PL_OK;
}

static pl_status apply_test(const pl_lab *lab, pl_observation *seen, pl_error *err)
{
    if (!lab->test || seen->refusal || seen->findings.faults.count)
        return PL_OK;
    pl_history *history;
    PL_TRY(pl_history_open(dump_folder(lab), &history, err));
    const pl_status status = scan_with_test(lab, &history->series.at[0], &seen->findings, err);
    pl_history_free(history);
    return interruption ? pl_fail(err, PL_BAD_INPUT, "interrupted") : status;
}

static void catch_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    struct sigaction earlier;
    for (size_t i = 0; i < PL_COUNT_OF(signals); i++)
        if (sigaction(signals[i], NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
}

pl_status pl_lab_open(pl_lab *lab, pl_error *err)
{
    catch_interrupts();
    PL_TRY(pl_folder_make_temporary(&lab->folder, err));
    pl_observation seen = {0};
    const pl_status status = run(lab, &(pl_experiment){.rewrites = lab->restriction}, &seen, err);
    lab->first = seen;
    PL_TRY(status);
    if (seen.refusal)
        return pl_fail(err, PL_BAD_INPUT, "%s", seen.refusal);
    PL_TRY(apply_test(lab, &lab->first, err));
    const pl_finding *fault = lab->first.findings.faults.at;
    const pl_plan *plan = &lab->options->plan;
    for (size_t i = 0; lab->first.findings.faults.count && i < plan->count; i++) {
        if (fault->pass && !fault->after && plan->at[i].index == fault->pass_index) {
            lab->position = i;
            lab->label = pl_plan_label(plan, i);
        }
    }
    /* A fault that the compile itself finds is searched without the test. */
    if (lab->label && !pl_lab_failed_as(lab, PL_KIND_TEST))
        lab->test = NULL;
    return PL_OK;
}

void pl_lab_close(pl_lab *lab)
{
    if (lab->folder)
        (void)pl_path_remove(lab->folder, NULL);
    free(lab->folder);
    pl_observation_release(&lab->first);
}

bool pl_lab_failed_as(const pl_lab *lab, const char *kind)
{
    const pl_finding_list *faults = &lab->first.findings.faults;
    return faults->count && strcmp(faults->at[0].kind, kind) == 0;
}

/* Magics and shapes change from trial to trial. */
static bool have_same_words(const char *one, const char *other)
{
    for (;; one++, other++) {
        while (*one && !isalpha((unsigned char)*one))
            one++;
        while (*other && !isalpha((unsigned char)*other))
            other++;
        if (!*one || *one != *other)
            return *one == *other;
    }
}

/* A pass's own check starts its message with the name of the rule. */
static bool fails_alike(const pl_lab *lab, const pl_observation *seen)
{
    const pl_finding *first = lab->first.findings.faults.at, *now = seen->findings.faults.at;
    if (!seen->findings.faults.count || now->pass != first->pass || now->after ||
        now->pass_index != first->pass_index || !pl_lab_failed_as(lab, now->kind))
        return false;
    if (pl_lab_failed_as(lab, PL_KIND_PRE_CHECK) || pl_lab_failed_as(lab, PL_KIND_POST_CHECK))
        return strncmp(first->message, now->message, strcspn(first->message, ":") + 1) == 0;
    if (pl_lab_failed_as(lab, PL_KIND_DIED))
        return have_same_words(first->message, now->message);
    return !pl_lab_failed_as(lab, PL_KIND_CRASH) || seen->death_code == lab->first.death_code;
}

pl_status pl_lab_try(pl_lab *lab, pl_experiment experiment, bool *fails, pl_observation *seen,
                     pl_error *err)
{
    pl_observation now = {0};
    pl_status status = run(lab, &experiment, &now, err);
    if (status == PL_OK)
        status = apply_test(lab, &now, err);
    *fails = status == PL_OK && fails_alike(lab, &now);
    const pl_finding *fault = now.findings.faults.at;
    if (!*fails && now.findings.faults.count && strstr(fault->message, PL_GATE_WAS_IGNORED))
        lab->ignored_gate = pl_intern_format("in %s, %s", fault->pass, fault->message);
    if (*fails && seen) {
        pl_observation_release(seen);
        *seen = now;
    } else {
        pl_observation_release(&now);
    }
    return status;
}

pl_graph *pl_lab_snapshot(const pl_lab *lab, const char *label, pl_side side)
{
    pl_history *history;
    const pl_step *step;
    pl_graph *graph = NULL;
    if (pl_history_open(dump_folder(lab), &history, NULL) != PL_OK)
        return NULL;
    if (pl_series_find_step(&history->series.at[0], label, &step, NULL) == PL_OK &&
        step->at[side].path)
        (void)pl_history_load(history, &step->at[side], &graph, NULL);
    pl_history_free(history);
    return graph;
}
