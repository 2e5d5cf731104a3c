/* passloupe overflow: finds where values leave the range of their type. */
#include "cli/compile_flags.h"
#include "cli/job.h"
#include "cli/styled.h"
#include "cli/verdict.h"
#include "diff/print.h"
#include "graph/json/build.h"
#include "ir/opaque.h"
#include "picture/picture.h"
#include "ranges/text.h"
#include "search/origins.h"
#include "search/precision.h"

#include <math.h>

typedef struct hunt {
    const pl_arguments *arguments;
    const char *operand;
    pl_tuning tuning;
    double tolerance; /* negative for the default */
    pl_picture_request picture;
    pl_recording recording;
    pl_run_job loaded;
    pl_compile_job compile;
    pl_environments environments;
    pl_narrowed narrowed;
    pl_overflow overflow;
    pl_fix fix;
    bool sought_fix;
} hunt;

/* The first of the flags that is given, but for those two that narrow; or NULL. */
static const char *first_given(const hunt *self, const pl_flag *flags)
{
    for (; flags->name; flags++)
        if (pl_flag_given(self->arguments, flags->name) &&
            strcmp(flags->name, "--precision") != 0 && strcmp(flags->name, "--keep-fp32") != 0)
            return flags->name;
    return NULL;
}

static pl_status explain_folder(const char *folder, pl_error *err)
{
    pl_history *history;
    pl_error ignored;
    if (pl_history_open(folder, &history, &ignored) != PL_OK)
        return PL_BAD_INPUT;
    pl_history_free(history);
    return pl_fail(err, PL_BAD_INPUT, "%s; to run a snapshot of this dump, name it as %s:Pass",
                   pl_intern(err->message), folder);
}

static pl_status examine_recording(hunt *self, pl_error *err)
{
    static const pl_flag of_graphs[] = {
        {"--fix"}, {"--tolerance"}, {"--function"}, {"--data"}, {"--seed"}, {"--dim"}, {0}};
    const char *flag = first_given(self, of_graphs);
    flag = flag                     ? flag
           : self->tuning.keep_fp32 ? "--keep-fp32"
                                    : first_given(self, pl_compile_flags);
    if (flag)
        return pl_fail(
            err, PL_BAD_INPUT,
            "%s needs a graph to run, and %s is a folder; a snapshot in a dump is DUMP:Pass", flag,
            self->operand);
    if (pl_recording_open(self->operand, &self->recording, err) != PL_OK)
        return explain_folder(self->operand, err);
    for (size_t k = 0; k < self->recording.notes.count; k++)
        pl_warn("warning: %s", self->recording.notes.at[k]);
    return pl_overflow_find_recorded(&self->recording, self->tuning.precision, &self->overflow,
                                     err);
}

/* A graph that `compile` would narrow goes through the same passes, so that both agree. */
static pl_status plan(hunt *self, pl_error *err)
{
    const pl_run_job *loaded = &self->loaded;
    const pl_operand *operand = &loaded->operand;
    const char *flag = first_given(self, pl_compile_flags);
    self->narrowed = (pl_narrowed){loaded->subject,
                                   .narrowing = {self->tuning.precision, self->tuning.keep_fp32}};
    pl_subject_settle(&self->narrowed.subject, &self->environments);
    if (flag && loaded->program)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: %s is part of a program with control flow, which runs as it was dumped",
                       flag, self->operand);
    const bool is_early = !loaded->program && !(operand->history && !operand->history->run) &&
                          !(loaded->graph->properties & (PL_PROP_TILED | PL_PROP_NARROWED)) &&
                          !pl_graph_is_opaque(loaded->graph);
    if (!flag && (!is_early || self->tuning.precision == PL_FP32))
        return PL_OK;
    pl_compile_options *options = &self->compile.options;
    self->compile = (pl_compile_job){pl_graph_clone(loaded->graph), pl_compile_defaults()};
    options->progress = pl_progress;
    options->verifier.recipe = loaded->subject.recipe;
    PL_TRY(pl_compile_job_plan(self->arguments, operand, &self->compile, err));
    if (!flag && !pl_plan_will_run(&options->plan, "AutoCast"))
        return PL_OK;
    self->narrowed.subject.graph = self->compile.graph;
    self->narrowed.compile = options;
    self->narrowed.stops_at_casts = !flag;
    self->narrowed.narrowing = (pl_narrowing){options->tuning.precision, options->tuning.keep_fp32};
    return PL_OK;
}

static pl_status examine_graph(hunt *self, pl_error *err)
{
    PL_TRY(pl_run_job_prepare(self->arguments, self->operand, &self->loaded, err));
    PL_TRY(plan(self, err));
    const pl_narrowing *narrowing = &self->narrowed.narrowing;
    const bool fixes = pl_flag_given(self->arguments, "--fix");
    if (narrowing->precision == PL_FP32 && (fixes || narrowing->keep_fp32))
        return pl_fail(err, PL_BAD_INPUT, "%s needs --precision fp16 or bf16",
                       fixes ? "--fix" : "--keep-fp32");
    PL_TRY(pl_narrowed_examine(&self->narrowed, self->tolerance, &self->overflow, err));
    if (narrowing->keep_fp32 && self->overflow.compared) {
        pl_names origins = {0};
        pl_origins_collect(&self->overflow, self->loaded.graph, &origins);
        pl_warn_of_unknown_origins(&origins, narrowing->keep_fp32);
        PL_VEC_FREE(&origins);
    }
    self->sought_fix = fixes && self->overflow.compared;
    return self->sought_fix ? pl_fix_search(&self->narrowed, &self->overflow, &self->fix, err)
                            : PL_OK;
}

static pl_status draw(const hunt *self, const char *path, pl_error *err)
{
    pl_text bytes = {0};
    pl_status status = pl_picture_of_ranges(&self->overflow.ranges, &self->picture, &bytes, err);
    if (status == PL_OK)
        status = pl_file_write(path, bytes.chars, bytes.length, err);
    pl_text_release(&bytes);
    return status;
}

static void print_fix(const hunt *self)
{
    const pl_fix *fix = &self->fix;
    if (!fix->found) {
        pl_print("no fix: the outputs are wrong even with every op in FP32\n");
        return;
    }
    if (fix->added == 0) {
        pl_print("no fix is needed\n");
        return;
    }
    pl_text word = {0};
    pl_text_add_shell_word(&word, fix->keep_fp32);
    pl_print("fix: keep %zu%s of %s in FP32, and the outputs are off by %.2g%s\n  --keep-fp32 %s\n",
             fix->added, self->narrowed.narrowing.keep_fp32 ? " more" : "",
             pl_counted((int64_t)fix->candidates, "origin"), fix->distance,
             !self->narrowed.stops_at_casts ? ""
             : fix->holds_compiled          ? "; it holds after the whole pipeline too"
                                   : "; after the whole pipeline it could not be confirmed",
             word.chars);
    pl_text_release(&word);
}

static void print_summary(const hunt *self, pl_status verdict)
{
    const pl_overflow *overflow = &self->overflow;
    const pl_findings *findings = &overflow->findings;
    const pl_dtype precision = self->narrowed.narrowing.precision;
    pl_print("%s: %s, %s", pl_verdict_name(verdict),
             pl_counted((int64_t)findings->faults.count, "fault"),
             pl_counted((int64_t)findings->warnings.count, "warning"));
    if (self->recording.folder) {
        pl_print(" in %s; values that underflowed or wrapped cannot be seen there\n",
                 pl_counted((int64_t)self->recording.records.count, "saved tensor"));
        return;
    }
    if (!overflow->compared) {
        pl_print("; the graph did not run to its end\n");
        return;
    }
    pl_print("; %s%s, ",
             precision == PL_FP32 ? "in the graph's own types"
                                  : pl_intern_format("in %s", pl_dtype_name(precision)),
             self->loaded.inputs.folder ? "" : " and on generated inputs (see --data)");
    if (isinf(overflow->distance) || overflow->is_wrong_anyway)
        pl_print("the outputs are lost\n");
    else
        pl_print("the outputs are off by %.2g, at a tolerance of %g\n", overflow->distance,
                 overflow->tolerance);
    if (verdict == PL_OK && overflow->distance > overflow->tolerance)
        pl_print("that is ordinary rounding, which alone gives %.2g%s\n", overflow->rounding,
                 precision == PL_FP32 || self->sought_fix ? ""
                                                          : "; --fix finds ops to keep in FP32");
    else if (verdict == PL_FAULT && precision != PL_FP32 && !self->sought_fix &&
             !overflow->is_wrong_anyway)
        pl_print("next: add --fix, to find the ops to keep in FP32\n");
}

static void print_text(const hunt *self, pl_status verdict)
{
    const pl_overflow *overflow = &self->overflow;
    pl_findings rest = {.undecided = overflow->findings.undecided};
    pl_lines lines = {0};
    pl_overflow_lines(overflow, &lines);
    pl_verdict_lines(&lines, overflow->incidents.count ? &rest : &overflow->findings, NULL, false);
    pl_print_lines(&lines);
    print_summary(self, verdict);
    if (self->sought_fix)
        print_fix(self);
    if (pl_flag_given(self->arguments, "-o"))
        pl_print("wrote %s\n", pl_flag_value(self->arguments, "-o"));
}

static void add_details(cJSON *report, const pl_overflow *overflow)
{
    cJSON *next[] = {cJSON_GetObjectItem(report, "warnings")->child,
                     cJSON_GetObjectItem(report, "findings")->child};
    for (size_t k = 0; k < overflow->incidents.count; k++) {
        const pl_incident *incident = &overflow->incidents.at[k];
        cJSON *entry = next[incident->is_fault];
        next[incident->is_fault] = entry->next;
        pl_json_add_figure(entry, "harm", incident->harm < 0 ? NAN : incident->harm);
        pl_json_add_optional(entry, "element", incident->element);
        pl_json_add_optional(entry, "effect", incident->effect);
        cJSON_AddItemToObject(entry, "path", pl_names_json(&incident->path));
    }
}

static cJSON *range_json(const pl_op_range *range)
{
    cJSON *entry = cJSON_CreateObject();
    pl_json_add_optional(entry, "origin", range->origin);
    pl_json_add_optional(entry, "function", range->function);
    pl_json_add_figure(entry, "op", range->op == PL_NO_MAGIC ? NAN : (double)range->op);
    pl_json_add_optional(entry, "opcode", range->opcode);
    if (range->leaf >= 0)
        cJSON_AddNumberToObject(entry, "leaf", range->leaf);
    pl_json_add_optional(entry, "dtype", pl_dtype_name(range->dtype));
    pl_json_add_figure(entry, "smallest", range->smallest);
    pl_json_add_figure(entry, "largest", range->largest);
    pl_json_add_figure(entry, "headroom", pl_range_headroom(range));
    for (pl_range_event event = 0; event < PL_RANGE_EVENTS; event++)
        cJSON_AddNumberToObject(entry, pl_range_event_name(event), (double)range->events[event]);
    return entry;
}

static void print_json(const hunt *self)
{
    const pl_overflow *overflow = &self->overflow;
    cJSON *report = pl_verdict_json(&overflow->findings);
    add_details(report, overflow);
    pl_json_add_figure(report, "tolerance", overflow->compared ? overflow->tolerance : NAN);
    pl_json_add_figure(report, "distance", overflow->compared ? overflow->distance : NAN);
    pl_json_add_figure(report, "rounding", overflow->compared ? overflow->rounding : NAN);
    if (pl_flag_given(self->arguments, "--fix"))
        pl_json_add_optional(report, "keep_fp32",
                             !self->fix.found      ? NULL
                             : self->fix.keep_fp32 ? self->fix.keep_fp32
                                                   : "");
    pl_ranges ranges = {0};
    pl_ranges_by_origin(&overflow->ranges, &ranges);
    pl_ranges_sort(&ranges);
    cJSON *entries = cJSON_AddArrayToObject(report, "ranges");
    for (size_t k = 0; k < ranges.ops.count; k++)
        cJSON_AddItemToArray(entries, range_json(&ranges.ops.at[k]));
    pl_ranges_release(&ranges);
    pl_print_json(report);
}

static pl_status run_hunt(hunt *self, pl_error *err)
{
    const char *path = pl_flag_value(self->arguments, "-o");
    PL_TRY(pl_precision_flags_apply(self->arguments, &self->tuning, err));
    PL_TRY(pl_flag_real(self->arguments, "--tolerance", 0, 1e9, &self->tolerance, err));
    if (path && !pl_picture_format_of(path, &self->picture.format))
        return pl_fail(err, PL_BAD_INPUT, "-o %s: the picture must end in .svg, .png or .dot",
                       path);
    self->picture.title = pl_intern_format("Ranges of %s", self->operand);
    PL_TRY(pl_is_folder(self->operand) ? examine_recording(self, err) : examine_graph(self, err));
    if (path)
        PL_TRY(draw(self, path, err));
    const pl_status verdict = pl_findings_verdict(&self->overflow.findings);
    if (pl_flag_given(self->arguments, "--json"))
        print_json(self);
    else
        print_text(self, verdict);
    *err->message = '\0';
    return verdict;
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    hunt self = {arguments, arguments->operands.at[0], {PL_FP32}, .tolerance = -1};
    const pl_status status = run_hunt(&self, err);
    pl_overflow_release(&self.overflow);
    pl_environments_release(&self.environments);
    pl_compile_job_release(&self.compile);
    pl_run_job_release(&self.loaded);
    pl_recording_release(&self.recording);
    return status;
}

static const pl_flag flags[] = {
    {"--fix", NULL, "find a minimal set of ops to keep in fp32, as a value for --keep-fp32"},
    {"--tolerance", "X", "the harm allowed, as a share of an output's largest magnitude"},
    {"-o", "FILE.svg", "draw each op's range against the limits of its type"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_overflow = {
    .name = "overflow",
    .operands = "GRAPH|DIR [--precision fp16|bf16]",
    .summary = "find where values leave the range of their type, and which of that does harm",
    .example = "passloupe overflow model.onnx --precision fp16 --data inputs --fix",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, pl_input_flags, pl_compile_flags},
    .run = run,
};
