#include "base/clock.h"
#include "cli/compile_flags.h"
#include "cli/inputs.h"
#include "cli/verdict.h"
#include "graph/json/build.h"
#include "search/worker.h"

#include <signal.h>

static const pl_flag own_flags[] = {
    {"-o", "DUMP", "the dump folder; an earlier dump there is replaced"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

static void print_json(const pl_compile_options *options, pl_compile_result *result,
                       const char *reproduction)
{
    for (size_t i = 0; i < result->notices.count; i++)
        PL_PUSH(&result->findings.warnings, result->notices.at[i]);
    cJSON *object = pl_verdict_json(&result->findings);
    cJSON_AddStringToObject(object, "function", result->record.function);
    cJSON_AddBoolToObject(object, "verified", options->verify);
    cJSON_AddItemToObject(object, "dump",
                          options->dump ? cJSON_CreateString(options->dump) : cJSON_CreateNull());
    cJSON_AddBoolToObject(object, "dump_incomplete", result->record.incomplete);
    pl_json_add_if_set(object, "reproduce", reproduction);
    cJSON *passes = cJSON_AddArrayToObject(object, "passes");
    for (size_t i = 0; i < result->record.passes.count; i++) {
        const pl_pass_record *record = &result->record.passes.at[i];
        if (record->state == PL_PASS_PLANNED)
            continue;
        cJSON *pass = cJSON_CreateObject();
        cJSON_AddNumberToObject(pass, "index", record->index);
        cJSON_AddStringToObject(pass, "name", record->name);
        cJSON_AddStringToObject(pass, "status", pl_pass_state_name(record->state));
        cJSON_AddBoolToObject(pass, "changed", record->changed);
        cJSON_AddNumberToObject(pass, "ops_before", (double)record->ops_before);
        cJSON_AddNumberToObject(pass, "ops_after", (double)record->ops_after);
        cJSON_AddItemToArray(passes, pass);
    }
    pl_print_json(object);
}

static void print_extent(const pl_run_record *record, double seconds)
{
    const pl_pass_record *first = &record->passes.at[0], *last = first;
    int done = 0;
    for (size_t i = 0; i < record->passes.count; i++) {
        done += record->passes.at[i].state == PL_PASS_DONE;
        last = record->passes.at[i].state == PL_PASS_PLANNED ? last : &record->passes.at[i];
    }
    if (record->end == PL_RUN_FAILED) {
        pl_print("%s: the compile stopped at pass %d, %s\n", record->function, last->index,
                 last->name);
        return;
    }
    const char *names =
        first == last ? first->name : pl_intern_format("%s to %s", first->name, last->name);
    pl_print("%s: %d pass%s (%s) in %.2f s; %lld op%s became %lld\n", record->function, done,
             done == 1 ? "" : "es", names, seconds, (long long)first->ops_before,
             first->ops_before == 1 ? "" : "s", (long long)last->ops_after);
}

static void print_dump(const char *dump, const pl_compile_result *result)
{
    if (!dump) {
        pl_print("nothing was written (add -o DUMP)\n");
        return;
    }
    pl_text word = {0};
    pl_text_add_shell_word(&word, dump);
    if (result->record.incomplete)
        pl_print("the dump in %s is incomplete: some files could not be written\n", word.chars);
    else if (!result->dumped)
        pl_print("wrote %s, with no snapshots\n", word.chars);
    else
        pl_print("wrote %s, with snapshots of %d pass%s; next: passloupe log %s\n", word.chars,
                 result->dumped, result->dumped == 1 ? "" : "es", word.chars);
    pl_text_release(&word);
}

static void print_text(const pl_compile_job *job, const pl_compile_result *result,
                       const char *reproduction, double seconds)
{
    const pl_compile_options *options = &job->options;
    pl_verdict_print(&result->findings, result->dumped ? options->dump : NULL);
    if (reproduction)
        pl_print("  reproduce: %s\n", reproduction);
    print_extent(&result->record, seconds);
    pl_status verdict = pl_findings_verdict(&result->findings);
    if (verdict == PL_OK)
        pl_print(options->verify ? "ok: the checks passed, and every pass kept the values\n"
                                 : "the checks passed; values were not compared (add --verify)\n");
    else if (verdict == PL_UNDECIDED)
        pl_print("undecided: no fault was found, but not everything could be judged\n");
    if (verdict == PL_OK && job->dataset.expected.arguments.count)
        pl_print("the expected outputs in --data were not compared (passloupe run does that)\n");
    print_dump(options->dump, result);
}

/* The graph that a pass died on is kept, whatever was to be dumped. */
static pl_status keep_evidence(pl_compile_options *options, pl_error *err)
{
    for (size_t i = 0; i < options->plan.count; i++) {
        pl_planned_pass *planned = &options->plan.at[i];
        if (pl_guard_died_in(&options->guard, planned->index))
            planned->switches |= PL_SNAPSHOTS;
        else if (!options->dump)
            planned->switches &= ~(PL_SNAPSHOTS | PL_HEALTH_CHECK);
    }
    if (options->dump)
        return PL_OK;
    char *folder;
    PL_TRY(pl_folder_make_temporary(&folder, err));
    options->dump = pl_intern(folder);
    free(folder);
    return PL_OK;
}

/* The command that runs just the pass that died, on its Before snapshot; or NULL if none did. The
 * names in --rewrites hold only for the original graph. */
static const char *reproduction_of(const pl_arguments *arguments, const pl_compile_options *options,
                                   const pl_compile_result *result)
{
    const pl_plan *plan = &options->plan;
    size_t position = 0;
    while (position < plan->count && !pl_guard_died_in(&options->guard, plan->at[position].index))
        position++;
    if (position == plan->count)
        return NULL;
    pl_text line = {0};
    if (options->filter || result->record.incomplete) {
        pl_compile_command_add(&line, arguments, "compile", arguments->operands.at[0],
                               (const char *const[]){NULL});
    } else {
        const char *verify = options->guard.death.in_checks ? NULL : "--verify";
        const char *const dropped[] = {
            "--passes", "--insert", "--disable-pass", "--stop-after", "--dump", "--function",
            "--data",   "--dim",    "--seed",         verify,         NULL};
        pl_compile_command_add(
            &line, arguments, "compile",
            pl_intern_format("%s:%s^", options->dump, pl_plan_label(plan, position)), dropped);
        pl_command_add_flag(&line, "--passes", plan->at[position].pass->name);
    }
    return pl_text_intern(&line);
}

/* A mistyped name would otherwise make a fault seem to be gone. */
static void warn_of_idle_rewrites(const pl_selection *selection)
{
    enum { MOST_WARNINGS = 5 };
    for (size_t i = 0, warned = 0; i < selection->items.count && warned < MOST_WARNINGS; i++) {
        const char *item = selection->items.at[i];
        if (!strchr(item, '/') || pl_selection_used(selection, item))
            continue;
        pl_warn("warning: --rewrites: no pass asked to make %s", item);
        warned++;
    }
}

/* Replacing the dump that is resumed would lose the passes before, and the input itself. */
static pl_status spare_source(const char *source, const char *dump, pl_error *err)
{
    char *from = realpath(source, NULL), *into = realpath(dump, NULL);
    const bool holds_it =
        from && into && pl_is_file(pl_intern_format("%s/" PL_RUN_FILE, into)) &&
        pl_starts_with(pl_intern_format("%s/", from), pl_intern_format("%s/", into));
    free(from);
    free(into);
    return holds_it
               ? pl_fail(err, PL_BAD_INPUT,
                         "-o %s would replace the dump that is being read; name another folder",
                         dump)
               : PL_OK;
}

static pl_status compile(const pl_arguments *arguments, pl_compile_job *job, pl_error *err)
{
    /* Past a limit on file size a write should fail, which only warns, and not end the process. */
    signal(SIGXFSZ, SIG_IGN);
    job->options.dump = pl_flag_value(arguments, "-o");
    if (job->options.dump)
        PL_TRY(spare_source(job->source, job->options.dump, err));
    if (pl_is_worker())
        return pl_worker_compile(job->graph, job->options, err);
    if (job->options.guard.death.cause)
        PL_TRY(keep_evidence(&job->options, err));
    double start = pl_clock_seconds();
    pl_compile_result result;
    pl_status status = pl_compile(job->graph, &job->options, &result, err);
    pl_progress(NULL, NULL, 0, 0);
    for (size_t i = 0; i < result.notices.count; i++)
        pl_warn("warning: %s", result.notices.at[i].message);
    if (status == PL_OK || status == PL_UNDECIDED)
        warn_of_idle_rewrites(&job->selection);
    const char *reproduction = reproduction_of(arguments, &job->options, &result);
    if (status != PL_BAD_INPUT && pl_flag_given(arguments, "--json"))
        print_json(&job->options, &result, reproduction);
    else if (status != PL_BAD_INPUT)
        print_text(job, &result, reproduction, pl_clock_seconds() - start);
    pl_compile_result_release(&result);
    return status;
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    pl_compile_job job;
    pl_status status = pl_compile_job_prepare(arguments, arguments->operands.at[0], &job, err);
    if (status == PL_OK)
        status = compile(arguments, &job, err);
    pl_compile_job_release(&job);
    return status;
}

const pl_command pl_command_compile = {
    .name = "compile",
    .operands = "GRAPH [-o DUMP]",
    .summary = "run the pipeline on a model or a snapshot, with every pass checked and dumped",
    .example = "passloupe compile model.onnx --data inputs --verify -o d",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {own_flags, pl_compile_flags, pl_input_flags},
    .run = run,
};
