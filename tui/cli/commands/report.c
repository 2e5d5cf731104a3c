/* Judges a dump, and writes all that is known about it as one web page. */
#include "report/report.h"
#include "cli/compile_flags.h"
#include "cli/inputs.h"
#include "cli/judging.h"
#include "cli/ranges.h"
#include "cli/verdict.h"
#include "search/origins.h"

typedef struct gauge {
    pl_range_request request;
    const pl_history *history;
    int successes;
    pl_status verdict; /* the worst */
    pl_error refusal;  /* the last */
} gauge;

static void check_kept_origins(const gauge *self, const pl_moment *moment,
                               const pl_overflow *overflow)
{
    const char *kept = self->request.narrowing.keep_fp32;
    pl_graph *graph;
    if (!kept || pl_history_load(self->history, moment, &graph, NULL) != PL_OK)
        return;
    pl_names origins = {0};
    pl_origins_collect(overflow, graph, &origins);
    pl_warn_of_unknown_origins(&origins, kept);
    PL_VEC_FREE(&origins);
    pl_graph_free(graph);
}

static pl_status measure(void *context, const pl_step *step, pl_side side, pl_overflow *overflow,
                         pl_error *err)
{
    gauge *self = context;
    const pl_status status =
        pl_ranges_of_snapshot(&self->request, self->history, step, side, overflow, err);
    const pl_status verdict =
        status == PL_OK ? pl_findings_verdict(&overflow->findings) : PL_UNDECIDED;
    if (self->verdict != PL_FAULT && verdict != PL_OK)
        self->verdict = verdict;
    if (overflow->compared && !self->successes)
        check_kept_origins(self, &step->at[side], overflow);
    if (status == PL_OK)
        self->successes++;
    else
        self->refusal = *err;
    return status;
}

static pl_status write_page(const pl_operand *dump, const pl_check_report *check,
                            const pl_range_request *ranges, const char *path, pl_error *err)
{
    gauge meter = {*ranges, dump->history};
    const pl_report_request request = {.history = dump->history,
                                       .dump = dump->path,
                                       .check = check,
                                       .explain = pl_verdict_lines,
                                       .measure = ranges->is_wanted ? measure : NULL,
                                       .context = &meter,
                                       .precision = ranges->narrowing.precision,
                                       .progress = pl_progress};
    pl_text page = {0};
    pl_report_html(&request, &page);
    /* What every snapshot refuses is a mistake in the flags. */
    const pl_status status = meter.verdict != PL_OK && !meter.successes
                                 ? pl_fail(err, PL_BAD_INPUT, "%s", meter.refusal.message)
                                 : pl_file_write(path, page.chars, page.length, err);
    if (status == PL_OK)
        pl_print("wrote %s (%s); the verdict is %s\n", path, pl_bytes_text((int64_t)page.length),
                 pl_verdict_name(pl_findings_verdict(&check->findings)));
    if (status == PL_OK && meter.successes)
        pl_print("the verdict on its ranges in %s is %s\n", pl_dtype_name(request.precision),
                 pl_verdict_name(meter.verdict));
    pl_text_release(&page);
    return status;
}

/* Before the work, which can take a minute. */
static pl_status check_destination(const char *path, pl_error *err)
{
    if (!path)
        return pl_fail(err, PL_BAD_INPUT, "give -o FILE.html to write the report to");
    if (!pl_ends_with(path, ".html") && !pl_ends_with(path, ".htm"))
        return pl_fail(err, PL_BAD_INPUT, "%s: a report is written as .html", path);
    char *folder = pl_path_folder(path);
    const pl_status status =
        pl_is_folder(folder)
            ? PL_OK
            : pl_fail(err, PL_BAD_INPUT, "%s: there is no folder %s", path, folder);
    free(folder);
    return status;
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    const char *path = pl_flag_value(arguments, "-o");
    PL_TRY(check_destination(path, err));
    pl_range_request ranges;
    PL_TRY(pl_range_request_parse(arguments, &ranges, err));
    pl_operand dump;
    PL_TRY(pl_operand_open(arguments->operands.at[0], &dump, err));
    pl_check_report check = {0};
    pl_status status =
        dump.kind == PL_OPERAND_DUMP
            ? pl_judge_operand(arguments, &dump, (pl_check_options){0}, &check, err)
            : pl_fail(err, PL_BAD_INPUT,
                      "%s is one graph, and report needs a dump folder; `passloupe compile` makes "
                      "one, and `passloupe show -o FILE.svg` draws a graph",
                      arguments->operands.at[0]);
    if (status == PL_OK)
        status = write_page(&dump, &check, &ranges, path, err);
    pl_check_report_release(&check);
    pl_operand_release(&dump);
    return status;
}

static const pl_flag flags[] = {
    {"-o", "FILE.html", "where to write the report"},
    PL_FLAG_FUNCTION,
    {0},
};

const pl_command pl_command_report = {
    .name = "report",
    .operands = "DUMP -o FILE.html",
    .summary = "write the passes, verdicts, diffs and pictures of a dump as one web page",
    .example = "passloupe report dump -o report.html",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, pl_range_flags, pl_input_flags},
    .run = run,
};
