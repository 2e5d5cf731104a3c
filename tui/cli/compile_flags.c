#include "cli/compile_flags.h"

#include "cli/inputs.h"
#include "dfx/config.h"
#include "graph/loader.h"
#include "graph/operand.h"
#include "ir/opaque.h"
#include "plugin/loader.h"
#include "search/origins.h"
#include "text/lines.h"

#include <strings.h>

const pl_flag pl_compile_flags[] = {
    {"--config", "FILE", "PyPTO's tile_fwk_config.json, or sizes: {\"platform\": {\"UB\": 4096}}"},
    {"--passes", "A,B", "run just these passes, in this order; A..B is a stretch"},
    {"--insert", "NEW:AFTER", "run the pass NEW, such as a plugin's, after the pass AFTER"},
    {"--disable-pass", "P", "skip a pass"},
    {"--stop-after", "P", "run no pass after this one"},
    {"--dump", "WHICH", "passes to keep snapshots of: all (default), changed, none, or A,B"},
    {"--verify", NULL, "execute the graph after each pass and compare it with the one before"},
    {"--precision", "TYPE", "narrow fp32 tensors to fp16 or bf16"},
    {"--keep-fp32", "OPS", "origins of the ops that --precision leaves wide, comma-separated"},
    {"--tile", "M,N", "the tile's rows and columns, instead of the largest that fit"},
    {"--rewrites", "LIST", "make only these optional rewrites, as bisect names them; none; @FILE"},
    {"--pass-timeout", "SECONDS", "stop a pass that computes for longer (plugins: 30; 0: never)"},
    {0},
};

static void warn_each(pl_names *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        pl_warn("warning: %s", lines->at[i]);
    PL_VEC_FREE(lines);
}

static pl_status choose_passes(const pl_arguments *arguments, pl_plan *plan, pl_error *err)
{
    if (!pl_flag_given(arguments, "--passes")) {
        pl_plan_add_pipeline(plan);
        return PL_OK;
    }
    pl_names names = {0};
    pl_flag_list(arguments, "--passes", &names);
    pl_status status = names.count ? pl_plan_add_named(plan, &names, err)
                                   : pl_fail(err, PL_BAD_INPUT, "it names no pass");
    PL_VEC_FREE(&names);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "--passes");
}

static pl_status insert_passes(const pl_arguments *arguments, pl_plan *plan, pl_error *err)
{
    pl_names items = {0};
    pl_flag_list(arguments, "--insert", &items);
    pl_status status = PL_OK;
    for (size_t i = 0; status == PL_OK && i < items.count; i++) {
        const char *item = items.at[i], *colon = strchr(item, ':');
        status = colon ? pl_plan_insert(plan, pl_intern_span(item, (size_t)(colon - item)),
                                        colon + 1, err)
                       : pl_fail(err, PL_BAD_INPUT, "expected NEW:AFTER, not \"%s\"", item);
    }
    PL_VEC_FREE(&items);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "--insert");
}

/* Turns on these switches for each pass that the flag names. */
static pl_status switch_named(const pl_arguments *arguments, const char *flag, unsigned switches,
                              pl_plan *plan, pl_error *err)
{
    pl_names names = {0};
    pl_flag_list(arguments, flag, &names);
    pl_status status = PL_OK;
    for (size_t i = 0, position = 0; status == PL_OK && i < names.count; i++) {
        status = pl_plan_find(plan, names.at[i], &position, err);
        if (status == PL_OK)
            plan->at[position].switches |= switches;
    }
    PL_VEC_FREE(&names);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "%s", flag);
}

static pl_status apply_dump_flag(const pl_arguments *arguments, unsigned switches,
                                 pl_compile_options *options, pl_error *err)
{
    const char *which = pl_flag_value(arguments, "--dump");
    if (!which)
        return PL_OK;
    options->only_changed = strcasecmp(which, "changed") == 0;
    bool all = options->only_changed || strcasecmp(which, "all") == 0;
    pl_plan *plan = &options->plan;
    for (size_t i = 0; i < plan->count; i++)
        plan->at[i].switches = (plan->at[i].switches & ~switches) | (all ? switches : 0);
    if (all || strcasecmp(which, "none") == 0)
        return PL_OK;
    return switch_named(arguments, "--dump", switches, plan, err);
}

static pl_status apply_plan_flags(const pl_arguments *arguments, pl_compile_options *options,
                                  pl_error *err)
{
    pl_plan *plan = &options->plan;
    PL_TRY(apply_dump_flag(arguments, PL_SNAPSHOTS, options, err));
    for (size_t i = 0; pl_flag_given(arguments, "--passes") && i < plan->count; i++)
        plan->at[i].switches &= ~PL_DISABLE_PASS;
    PL_TRY(switch_named(arguments, "--disable-pass", PL_DISABLE_PASS, plan, err));
    const char *last = pl_flag_value(arguments, "--stop-after");
    size_t position = 0;
    if (last && pl_plan_find(plan, last, &position, err) != PL_OK)
        return pl_error_prefix(err, PL_BAD_INPUT, "--stop-after");
    plan->at[position].is_last = last != NULL;
    return PL_OK;
}

static bool parse_extent(const char *text, int64_t *extent)
{
    return pl_parse_int(text, extent) && *extent >= 1 && *extent <= PL_MAX_TILE_EXTENT;
}

static pl_status apply_tile_flag(const pl_arguments *arguments, pl_tuning *tuning, pl_error *err)
{
    if (!pl_flag_given(arguments, "--tile"))
        return PL_OK;
    pl_names extents = {0};
    pl_flag_list(arguments, "--tile", &extents);
    bool valid = extents.count == 2 && parse_extent(extents.at[0], &tuning->tile_rows) &&
                 parse_extent(extents.at[1], &tuning->tile_columns);
    PL_VEC_FREE(&extents);
    return valid ? PL_OK
                 : pl_fail(err, PL_BAD_INPUT,
                           "--tile takes two positive integers, such as 16,16, not \"%s\"",
                           pl_flag_value(arguments, "--tile"));
}

pl_status pl_precision_flags_apply(const pl_arguments *arguments, pl_tuning *tuning, pl_error *err)
{
    const char *precision = pl_flag_value(arguments, "--precision");
    if (precision)
        PL_TRY(pl_precision_named(precision, &tuning->precision, err));
    if (pl_flag_given(arguments, "--keep-fp32")) {
        pl_names origins = {0};
        pl_flag_list(arguments, "--keep-fp32", &origins);
        tuning->keep_fp32 = pl_origins_join(&origins);
        PL_VEC_FREE(&origins);
    }
    return PL_OK;
}

static pl_status configure(const pl_arguments *arguments, pl_compile_job *job, pl_error *err)
{
    pl_compile_options *options = &job->options;
    PL_TRY(choose_passes(arguments, &options->plan, err));
    PL_TRY(insert_passes(arguments, &options->plan, err));
    /* Health reports go with the snapshots unless the file says otherwise. */
    PL_TRY(apply_dump_flag(arguments, PL_HEALTH_CHECK, options, err));
    const char *path = pl_flag_value(arguments, "--config");
    if (path) {
        pl_names warnings = {0};
        pl_status status = pl_config_apply(path, options, &job->graph->platform, &warnings, err);
        warn_each(&warnings);
        PL_TRY(status);
    }
    options->verify = options->verify || pl_flag_given(arguments, "--verify");
    PL_TRY(apply_plan_flags(arguments, options, err));
    PL_TRY(pl_precision_flags_apply(arguments, &options->tuning, err));
    return apply_tile_flag(arguments, &options->tuning, err);
}

static pl_status load_graph(const pl_arguments *arguments, const pl_inputs *inputs,
                            pl_operand *operand, pl_compile_job *job, pl_error *err)
{
    pl_operand_options how = {pl_flag_value(arguments, "--function"), inputs->folder};
    pl_graph *loaded = NULL;
    PL_TRY(pl_inputs_load_graph(operand, how, &inputs->given, &loaded, err));
    job->source = pl_intern(operand->path);
    job->graph = pl_graph_clone(loaded);
    pl_graph_free(loaded);
    const pl_function *entry = pl_graph_entry(job->graph);
    if (pl_graph_op_count(job->graph) && !pl_function_computes(entry))
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: %s only calls other functions; compile a snapshot of one of those",
                       operand->path, entry->name);
    if (operand->kind == PL_OPERAND_FILE)
        pl_operand_find_history(operand);
    if (operand->series)
        job->options.function = operand->series->function;
    return PL_OK;
}

/* Only the passes in a dump of ours are the passes of the same name in the plan. */
static pl_status resume(const pl_operand *operand, pl_compile_job *job, pl_error *err)
{
    const bool ours = operand->step && pl_moment_is_ours(&operand->step->at[operand->side]);
    /* PyPTO keeps tiles on chip in ways that our later passes do not expect. */
    if (operand->step && !ours && pl_graph_has(job->graph, PL_PROP_MEMORY_TYPES))
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: a PyPTO graph can be compiled only until its memories are assigned; "
                       "choose a snapshot before AssignMemoryType",
                       operand->path);
    pl_plan *plan = &job->options.plan;
    size_t position = 0;
    if (ours && pl_plan_find(plan, operand->step->label, &position, NULL) == PL_OK)
        position += operand->side == PL_AFTER;
    pl_status status = pl_plan_resume(plan, job->graph->properties, position, err);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "%s", operand->path);
}

void pl_warn_of_unknown_origins(const pl_names *origins, const char *list)
{
    for (const char *at = list; *at; at += *at == ',') {
        const char *name = pl_intern_span(at, strcspn(at, ","));
        at += strlen(name);
        if (pl_names_have(origins, name))
            continue;
        const char *closest = pl_closest_word(name, origins->at, origins->count);
        pl_warn("warning: --keep-fp32: no op comes from %s%s", name,
                closest ? pl_intern_format("; did you mean %s?", closest) : "");
    }
}

static void warn_of_idle_tuning(const pl_compile_job *job)
{
    const pl_tuning *tuning = &job->options.tuning;
    if (tuning->precision != PL_FP32 && !pl_plan_will_run(&job->options.plan, "AutoCast"))
        pl_warn("warning: --precision has no effect, as AutoCast does not run");
    if (tuning->tile_rows && !pl_plan_will_run(&job->options.plan, "ExpandFunction"))
        pl_warn("warning: --tile has no effect, as ExpandFunction does not run");
    if (tuning->keep_fp32 && tuning->precision == PL_FP32)
        pl_warn("warning: --keep-fp32 has no effect without --precision fp16 or bf16");
    if (!tuning->keep_fp32 || tuning->precision == PL_FP32)
        return;
    pl_names origins = {0};
    pl_origins_collect(NULL, job->graph, &origins);
    pl_warn_of_unknown_origins(&origins, tuning->keep_fp32);
    PL_VEC_FREE(&origins);
}

static pl_status read_inputs(pl_inputs *inputs, pl_compile_job *job, pl_error *err)
{
    job->dataset.given = inputs->given;
    inputs->given = (pl_environment){0};
    job->options.verifier.recipe = (pl_recipe){.seed = inputs->seed, .given = &job->dataset.given};
    /* It costs half as much again, and our own tiling has its tests. */
    job->options.verifier.stresses = *pl_plugin_passes() != NULL;
    if (!inputs->folder || !job->options.verify)
        return PL_OK;
    return pl_dataset_read(&job->dataset, inputs->folder, job->graph, err);
}

static pl_status select_rewrites(const pl_arguments *arguments, pl_compile_job *job, pl_error *err)
{
    if (!pl_flag_given(arguments, "--rewrites"))
        return PL_OK;
    job->options.filter = pl_selection_allows;
    job->options.filter_context = &job->selection;
    pl_names items = {0};
    pl_flag_list(arguments, "--rewrites", &items);
    pl_status status = PL_OK;
    for (size_t i = 0; status == PL_OK && i < items.count; i++)
        status = pl_selection_add(&job->selection, &job->options.plan, items.at[i], err);
    PL_VEC_FREE(&items);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "--rewrites");
}

/* By default a wait has no limit, as the compile may be suspended or in a debugger. */
static pl_status arm_guard(const pl_arguments *arguments, pl_guard *guard, pl_error *err)
{
    enum { USUAL_SECONDS = 30, MOST_SECONDS = 1000000 };
    pl_guard_init(guard, arguments->argv);
    guard->seconds = USUAL_SECONDS;
    guard->is_chosen = pl_flag_given(arguments, "--pass-timeout");
    return pl_flag_real(arguments, "--pass-timeout", 0, MOST_SECONDS, &guard->seconds, err);
}

pl_status pl_compile_job_plan(const pl_arguments *arguments, const pl_operand *operand,
                              pl_compile_job *job, pl_error *err)
{
    PL_TRY(arm_guard(arguments, &job->options.guard, err));
    if (pl_graph_is_opaque(job->graph))
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: a graph of GE's can be shown, compared and checked, but not compiled",
                       operand->path);
    PL_TRY(configure(arguments, job, err));
    if (!pl_flag_given(arguments, "--passes"))
        PL_TRY(resume(operand, job, err));
    PL_TRY(pl_plan_validate(&job->options.plan, job->graph->properties, err));
    return select_rewrites(arguments, job, err);
}

static pl_status prepare(const pl_arguments *arguments, pl_inputs *inputs, pl_operand *operand,
                         pl_compile_job *job, pl_error *err)
{
    /* The process that died has given these warnings already. */
    pl_mute_warnings(job->options.guard.death.cause != PL_DEATH_NONE);
    PL_TRY(load_graph(arguments, inputs, operand, job, err));
    PL_TRY(pl_compile_job_plan(arguments, operand, job, err));
    PL_TRY(read_inputs(inputs, job, err));
    warn_of_idle_tuning(job);
    return PL_OK;
}

pl_status pl_compile_job_prepare(const pl_arguments *arguments, const char *graph,
                                 pl_compile_job *job, pl_error *err)
{
    *job = (pl_compile_job){.options = pl_compile_defaults()};
    job->options.progress = pl_progress;
    for (int i = 0; i < arguments->argc; i++)
        PL_PUSH(&job->options.command, pl_intern(arguments->argv[i]));

    pl_inputs inputs;
    pl_operand operand;
    pl_status status = pl_inputs_parse(arguments, &inputs, err);
    if (status == PL_OK)
        status = pl_operand_open(graph, &operand, err);
    if (status == PL_OK) {
        status = prepare(arguments, &inputs, &operand, job, err);
        pl_operand_release(&operand);
    }
    pl_mute_warnings(false);
    pl_inputs_release(&inputs);
    return status;
}

void pl_compile_job_release(pl_compile_job *job)
{
    pl_graph_free(job->graph);
    PL_VEC_FREE(&job->options.plan);
    PL_VEC_FREE(&job->options.command);
    pl_dataset_release(&job->dataset);
    pl_selection_release(&job->selection);
}

void pl_command_add_flag(pl_text *line, const char *flag, const char *value)
{
    pl_text_printf(line, " %s%s", flag, value ? " " : "");
    if (value)
        pl_text_add_shell_word(line, value);
}

static bool is_among(const char *name, const pl_flag *flags)
{
    while (flags->name && strcmp(flags->name, name) != 0)
        flags++;
    return flags->name != NULL;
}

bool pl_compile_takes(const char *flag, const char *const *but)
{
    while (*but)
        if (strcmp(flag, *but++) == 0)
            return false;
    return is_among(flag, pl_compile_flags) || is_among(flag, pl_input_flags) ||
           strcmp(flag, "--function") == 0;
}

void pl_compile_command_add(pl_text *line, const pl_arguments *arguments, const char *command,
                            const char *graph, const char *const *dropped)
{
    pl_text_printf(line, "passloupe %s %s", command, *graph == '-' ? "./" : "");
    pl_text_add_shell_word(line, graph);
    for (size_t i = 0; i < arguments->flags.count; i++)
        if (pl_compile_takes(arguments->flags.at[i], dropped))
            pl_command_add_flag(line, arguments->flags.at[i], arguments->values.at[i]);
}
