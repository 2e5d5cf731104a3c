#include "dfx/compile.h"

#include "base/clock.h"
#include "dfx/dumper.h"
#include "dfx/rewrite_names.h"
#include "dfx/trace.h"
#include "plugin/loader.h"

#include <sys/resource.h>

typedef struct compile {
    pl_graph *graph;
    const pl_compile_options *options;
    pl_compile_result *result;
    pl_error *err;
    pl_dumper *dumper;     /* NULL without a folder */
    pl_verifier *verifier; /* NULL unless verifying */
    pl_namer *namer;       /* NULL without a filter */
    pl_timeline timeline;
    pl_checksums part_checksums;
    uint64_t checksum;
    bool input_judged;
    pl_map reported; /* warnings by message, as a later pass finds the same ones again */
} compile;

/* One pass under the wrapper. */
typedef struct turn {
    const pl_planned_pass *planned;
    pl_pass_record *record;
    pl_gate gate;
    pl_pass_context cx;
} turn;

static void add_notice(compile *c, const turn *t, const char *kind, const char *message)
{
    pl_finding *notice = pl_finding_add(&c->result->notices, kind, "%s", message);
    notice->function = c->result->record.function;
    if (t) {
        notice->pass = t->record->name;
        notice->pass_index = t->record->index;
    }
}

/* A failed dump only warns, and only once: on a full disk every later file fails alike. */
static void note_write(compile *c, const turn *t, pl_status status, const pl_error *cause)
{
    if (status == PL_OK || c->result->record.incomplete)
        return;
    c->result->record.incomplete = true;
    add_notice(c, t, PL_KIND_DUMP, pl_intern_format("the dump is incomplete: %s", cause->message));
}

static void save_record(compile *c)
{
    pl_error cause;
    if (c->dumper)
        note_write(c, NULL, pl_run_record_write(c->options->dump, &c->result->record, &cause),
                   &cause);
}

/* The stage file that falls on this side of this pass, or NULL. */
static const char *stage_stem(const compile *c, const turn *t, pl_side side)
{
    const pl_plan *plan = &c->options->plan;
    pl_properties brings = t->planned->pass->establishes;
    if (brings & PL_PROP_TILED)
        return side == PL_BEFORE ? "End_TensorGraph" : "Begin_TileGraph";
    if (brings & PL_PROP_OUTLINED)
        return side == PL_BEFORE ? "End_TileGraph" : "Begin_BlockGraph";
    if (side == PL_AFTER && c->graph->root && t->planned == &plan->at[plan->count - 1])
        return "End_BlockGraph";
    return NULL;
}

static void write_snapshots(compile *c, const turn *t, pl_side side)
{
    if (!c->dumper || !(t->planned->switches & PL_SNAPSHOTS))
        return;
    double start = pl_clock_seconds();
    pl_error cause;
    note_write(c, t, pl_dumper_snapshots(c->dumper, t->planned, side, &cause), &cause);
    if (t->planned->switches & PL_DUMP_GRAPH) {
        if (!c->input_judged && !pl_graph_has(c->graph, PL_PROP_TILED) && !c->graph->root)
            note_write(c, t, pl_dumper_stage(c->dumper, "Begin_TensorGraph", &cause), &cause);
        const char *stem = stage_stem(c, t, side);
        if (stem)
            note_write(c, t, pl_dumper_stage(c->dumper, stem, &cause), &cause);
    }
    pl_timeline_add(&c->timeline, "dump", "wrapper", start);
}

static void write_health(compile *c, const turn *t, pl_side side)
{
    if (!c->dumper || !(t->planned->switches & PL_HEALTH_CHECK))
        return;
    double start = pl_clock_seconds();
    pl_error cause;
    note_write(c, t, pl_dumper_health(c->dumper, t->planned, side, &cause), &cause);
    pl_timeline_add(&c->timeline, "health", "wrapper", start);
}

static void take_new(compile *c, pl_finding_list *all, const pl_finding_list *found)
{
    for (size_t i = 0; i < found->count; i++) {
        const char *message = found->at[i].message;
        if (!pl_map_get(&c->reported, PL_KEY(message)))
            PL_PUSH(all, found->at[i]);
        pl_map_put(&c->reported, PL_KEY(message), message);
    }
}

/* Files the findings under a pass, or with NULL under the input, and releases them. Only a fault
 * stops the compile. */
static pl_status file_findings(compile *c, const turn *t, pl_findings *found)
{
    pl_findings *all = &c->result->findings;
    pl_findings_place(found, t ? t->record->name : NULL, t ? t->record->index : -1,
                      c->result->record.function);
    for (size_t i = 0; i < found->faults.count; i++)
        PL_PUSH(&all->faults, found->faults.at[i]);
    take_new(c, &all->warnings, &found->warnings);
    take_new(c, &all->undecided, &found->undecided);
    pl_status status = found->faults.count ? PL_FAULT : PL_OK;
    pl_findings_release(found);
    return status;
}

static pl_status apply_rules(compile *c, const turn *culprit)
{
    double start = pl_clock_seconds();
    pl_findings found = {0};
    pl_rules_check(c->graph, PL_RULES_CHEAP, &found);
    pl_timeline_add(&c->timeline, "rules", "wrapper", start);
    return file_findings(c, culprit, &found);
}

static pl_status apply_own_check(compile *c, turn *t, pl_side side)
{
    const pl_pass *pass = t->planned->pass;
    if (!(t->planned->switches & (side == PL_BEFORE ? PL_PRE_CHECK : PL_POST_CHECK)))
        return PL_OK;
    double start = pl_clock_seconds();
    const char *kind = side == PL_BEFORE ? PL_KIND_PRE_CHECK : PL_KIND_POST_CHECK;
    pl_findings found = {0};
    pl_gate_run_check(&t->cx, side == PL_BEFORE ? pass->pre_check : pass->post_check, kind,
                      &found.faults);
    for (size_t i = 0; side == PL_BEFORE && i < found.faults.count; i++)
        found.faults.at[i].message =
            pl_intern_format("%s (found before the pass ran)", found.faults.at[i].message);
    pl_timeline_add(&c->timeline, kind, "wrapper", start);
    return file_findings(c, t, &found);
}

static pl_status verify(compile *c, const turn *culprit)
{
    if (!c->verifier)
        return PL_OK;
    double start = pl_clock_seconds();
    pl_findings found = {0};
    pl_verifier_judge(c->verifier, pl_graph_clone(c->graph), culprit ? culprit->record->name : NULL,
                      &found);
    pl_timeline_add(&c->timeline, "verify", "wrapper", start);
    return file_findings(c, culprit, &found);
}

/* Every graph but the input has passed the always-on rules as the After of some pass. */
static pl_status before_pass(compile *c, turn *t)
{
    write_snapshots(c, t, PL_BEFORE);
    bool is_input = !c->input_judged;
    c->input_judged = true;
    if (is_input)
        PL_TRY(apply_rules(c, NULL));
    PL_TRY(apply_own_check(c, t, PL_BEFORE));
    write_health(c, t, PL_BEFORE);
    return is_input || t->planned->index == c->options->verify_from ? verify(c, NULL) : PL_OK;
}

static pl_status explain_giving_up(compile *c, const turn *t, pl_status status, const char *why)
{
    if (status == PL_BAD_INPUT)
        return pl_fail(c->err, status, "%s: %s", t->record->name, why);
    pl_findings found = {0};
    if (status == PL_FAULT)
        pl_finding_add(&found.faults, PL_KIND_DIED, "%s", why);
    else
        pl_finding_add(&found.undecided, PL_KIND_NOT_JUDGED, "the pass could not go on: %s", why);
    file_findings(c, t, &found);
    return status;
}

static pl_status report_death(compile *c, const turn *t)
{
    pl_findings found = {0};
    pl_guard_report(&c->options->guard, c->graph, &found.faults);
    t->record->rewrites = c->options->guard.death.rewrite;
    return file_findings(c, t, &found);
}

/* A loop that keeps adding ops would use up the memory long before its time. */
static int64_t growth_limit(const pl_graph *graph, const pl_pass *pass)
{
    enum { SPARE_OPS = 500000, GROWTH = 10 };
    const int64_t ops = pl_graph_op_count(graph) + (int64_t)pl_graph_entry(graph)->ops.count;
    return pl_pass_stage(pass) ? 0 : SPARE_OPS + GROWTH * ops;
}

/* Unasked, only a plugin's pass is timed: folding or tiling a large model may rightly take long. */
static double time_limit(const pl_guard *guard, const pl_graph *graph, const pl_pass *pass)
{
    enum { OPS_PER_SECOND = 5000 };
    if (guard->is_chosen)
        return guard->seconds;
    const int64_t extra = pl_graph_op_count(graph) / OPS_PER_SECOND;
    return pl_pass_stage(pass) ? 0 : guard->seconds + (double)extra;
}

static pl_status run_guarded(compile *c, turn *t)
{
    const pl_plan *plan = &c->options->plan;
    const double seconds = time_limit(&c->options->guard, c->graph, t->planned->pass);
    t->gate.most_ops = seconds > 0 ? growth_limit(c->graph, t->planned->pass) : 0;
    pl_namer_begin_pass(c->namer, pl_plan_label(plan, (size_t)(t->planned - plan->at)));
    pl_guard_enter(&c->options->guard, t->planned->index, seconds, &t->gate);
    const pl_status status = pl_gate_run_pass(&t->cx, t->planned->pass);
    /* Without a plugin, a crash in the checks would be ours, and no pass's fault. */
    if (*pl_plugin_passes())
        pl_guard_enter_checks();
    else
        pl_guard_leave();
    return status;
}

static pl_status run_pass(compile *c, turn *t)
{
    if (pl_guard_died_in(&c->options->guard, t->planned->index))
        return report_death(c, t);
    double start = pl_clock_seconds();
    pl_status status = run_guarded(c, t);
    t->record->seconds = pl_timeline_add(&c->timeline, t->record->name, "pass", start);
    t->record->rewrites = t->gate.made;
    t->record->ops_after = pl_graph_op_count(c->graph);
    if (status == PL_OK)
        c->graph->properties |= t->planned->pass->establishes;

    uint64_t checksum = pl_checksums_take(&c->part_checksums, c->graph);
    t->record->changed = checksum != c->checksum;
    c->checksum = checksum;
    if (c->dumper && t->record->changed)
        pl_dumper_note_change(c->dumper);
    return status == PL_OK ? PL_OK : explain_giving_up(c, t, status, t->cx.err->message);
}

static pl_status after_pass(compile *c, turn *t)
{
    write_snapshots(c, t, PL_AFTER);
    if (t->record->changed)
        PL_TRY(apply_rules(c, t));
    PL_TRY(apply_own_check(c, t, PL_AFTER));
    write_health(c, t, PL_AFTER);
    const bool is_judged = t->record->changed && t->planned->index >= c->options->verify_from;
    return is_judged ? verify(c, t) : PL_OK;
}

static void finish_folder(compile *c, const turn *t, bool passed)
{
    pl_error cause;
    if (passed && c->options->only_changed && !t->record->changed)
        note_write(c, t, pl_dumper_discard(c->dumper, t->planned, &cause), &cause);
    else if (t->planned->switches & PL_SNAPSHOTS)
        c->result->dumped++;
    note_write(c, t, pl_dumper_log(c->dumper, t->planned, &t->gate.remarks, &cause), &cause);
    const pl_status emitted = passed ? pl_dumper_emit(c->dumper, t->planned, &cause) : PL_OK;
    if (emitted == PL_UNDECIDED)
        add_notice(c, t, PL_KIND_DUMP, cause.message);
    else
        note_write(c, t, emitted, &cause);
}

static int64_t peak_memory_bytes(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (int64_t)usage.ru_maxrss * 1024;
}

static pl_status wrap_pass(compile *c, const pl_planned_pass *planned, pl_pass_record *record)
{
    const pl_compile_options *options = c->options;
    pl_error why = {{0}};
    turn t = {planned, record, {record->name, options->filter, options->filter_context, c->namer}};
    t.cx = (pl_pass_context){c->graph, &options->tuning, .err = &why, .gate = &t.gate};
    record->ops_before = record->ops_after = pl_graph_op_count(c->graph);
    if (planned->switches & PL_DISABLE_PASS) {
        record->state = PL_PASS_DISABLED;
        add_notice(c, &t, PL_KIND_DISABLED, pl_intern_format("%s is disabled", record->name));
        return PL_OK;
    }
    /* This save also records the pass before, and shows where a compile died. */
    record->state = PL_PASS_RUNNING;
    save_record(c);

    pl_status status = before_pass(c, &t);
    if (status == PL_OK)
        status = run_pass(c, &t);
    if (status == PL_OK)
        status = after_pass(c, &t);
    pl_guard_leave();
    if (c->dumper)
        finish_folder(c, &t, status == PL_OK);
    record->state = status == PL_OK ? PL_PASS_DONE : PL_PASS_FAILED;
    record->memory_bytes = peak_memory_bytes();
    pl_text_add(&c->result->remarks, pl_text_string(&t.gate.remarks));
    pl_gate_release(&t.gate);
    return status;
}

static const char *failure_reason(const compile *c, pl_status status)
{
    const pl_findings *findings = &c->result->findings;
    if (status == PL_FAULT)
        return findings->faults.at[0].message;
    if (status == PL_UNDECIDED)
        return findings->undecided.at[findings->undecided.count - 1].message;
    return c->err ? pl_intern(c->err->message) : NULL;
}

static pl_status run_plan(compile *c)
{
    const pl_plan *plan = &c->options->plan;
    pl_run_record *record = &c->result->record;
    for (size_t i = 0; i < plan->count; i++) {
        const pl_planned_pass *planned = &plan->at[i];
        if (c->options->progress)
            c->options->progress(NULL, planned->pass->name, (int64_t)i, (int64_t)plan->count);
        pl_status status = wrap_pass(c, planned, &record->passes.at[i]);
        if (status != PL_OK) {
            record->end = PL_RUN_FAILED;
            record->reason = failure_reason(c, status);
            return status;
        }
        if (planned->is_last && i + 1 < plan->count) {
            record->end = PL_RUN_STOPPED;
            record->reason = pl_intern_format("asked to stop after %s", planned->pass->name);
            return PL_OK;
        }
    }
    record->end = PL_RUN_FINISHED;
    return PL_OK;
}

static const pl_attrs *describe_configuration(const pl_graph *graph,
                                              const pl_compile_options *options)
{
    const pl_tuning *tuning = &options->tuning;
    const pl_attrs *attrs = PL_ATTRS(
        pl_attr_string("precision", pl_dtype_name(tuning->precision)),
        pl_attr_string("keep_fp32", tuning->keep_fp32 ? tuning->keep_fp32 : ""),
        pl_attr_int("tile_rows", tuning->tile_rows),
        pl_attr_int("tile_columns", tuning->tile_columns), pl_attr_bool("verify", options->verify),
        pl_attr_int("seed", (int64_t)options->verifier.recipe.seed));
    for (pl_memory memory = 0; memory < PL_MEM_UNKNOWN; memory++) {
        const char *key = pl_intern_format("platform.%s", pl_memory_name(memory));
        if (graph->platform.capacity[memory])
            attrs = pl_attrs_with(attrs, pl_attr_int(key, graph->platform.capacity[memory]));
    }
    return attrs;
}

static void start_record(pl_run_record *record, const pl_graph *graph,
                         const pl_compile_options *options)
{
    const pl_function *own = graph->main ? graph->main : graph->root;
    record->function = pl_function_name_in_files(options->function ? options->function : own->name);
    record->configuration = describe_configuration(graph, options);
    for (size_t i = 0; i < options->command.count; i++)
        PL_PUSH(&record->command, options->command.at[i]);
    for (size_t i = 0; i < options->plan.count; i++) {
        const pl_planned_pass *planned = &options->plan.at[i];
        PL_PUSH(&record->passes,
                (pl_pass_record){.index = planned->index, .name = pl_intern(planned->pass->name)});
    }
}

/* With room to spare, so that padded sizes in bytes and their sums fit in 64 bits. */
static pl_status refuse_huge_tensors(const pl_function *function, pl_error *err)
{
    for (size_t i = 0; i < function->tensors.count; i++) {
        const pl_tensor *tensor = function->tensors.at[i];
        double elements = 1;
        for (int k = 0; k < tensor->shape->count; k++)
            elements *= (double)PL_MAX(tensor->shape->at[k], 1);
        if (elements > 0x1p48)
            return pl_fail(err, PL_BAD_INPUT, "%s: %%%lld is %s, past the limit of 2^48 elements",
                           function->name, (long long)tensor->magic, pl_ints_text(tensor->shape));
    }
    return PL_OK;
}

pl_status pl_compile(pl_graph *graph, const pl_compile_options *options, pl_compile_result *result,
                     pl_error *err)
{
    *result = (pl_compile_result){0};
    if (!graph->root &&
        (pl_graph_has(graph, PL_PROP_OUTLINED) || graph->main->level == PL_LEVEL_LEAF))
        return pl_fail(err, PL_BAD_INPUT, "%s is only part of a program; compile its ROOT file",
                       graph->main->name);
    PL_TRY(refuse_huge_tensors(pl_graph_entry(graph), err));
    PL_TRY(pl_plan_validate(&options->plan, graph->properties, err));
    if (options->dump)
        PL_TRY(pl_dump_folder_prepare(options->dump, err));
    start_record(&result->record, graph, options);

    compile c = {graph, options, result, err, .timeline.origin = pl_clock_seconds()};
    c.checksum = pl_checksums_take(&c.part_checksums, graph);
    if (options->dump)
        c.dumper = pl_dumper_new(options->dump, result->record.function, graph, &c.part_checksums);
    pl_verifier_options verifier_options = options->verifier;
    verifier_options.skipped_rules |= PL_RULES_CHEAP;
    if (options->verify)
        c.verifier = pl_verifier_new(&verifier_options);
    if (options->filter)
        c.namer = pl_namer_new(graph);

    pl_status status = run_plan(&c);

    pl_error cause;
    if (c.dumper)
        note_write(&c, NULL, pl_timeline_write(&c.timeline, options->dump, &cause), &cause);
    save_record(&c);
    pl_dumper_free(c.dumper);
    pl_verifier_free(c.verifier);
    pl_namer_free(c.namer);
    PL_VEC_FREE(&c.timeline.spans);
    PL_VEC_FREE(&c.part_checksums);
    pl_map_release(&c.reported);
    return status == PL_BAD_INPUT ? status : pl_findings_verdict(&result->findings);
}

void pl_compile_result_release(pl_compile_result *result)
{
    pl_run_record_release(&result->record);
    pl_findings_release(&result->findings);
    PL_VEC_FREE(&result->notices);
    pl_text_release(&result->remarks);
}
