#include "history/log.h"
#include "cli/cli.h"
#include "cli/styled.h"
#include "diff/print.h"
#include "graph/json/build.h"
#include "history/blame.h"
#include "history/costs.h"

#include <math.h>

typedef struct listing {
    const pl_history *history;
    const char *pass, *op;
    pl_lines lines;
    cJSON *functions;
    const char *damage; /* the first snapshot that could not be read */
    bool is_undecided;  /* whether the limit is kept */
} listing;

/* Gives the JSON of the last row. */
static cJSON *add_rows(listing *out, const pl_series *series, const pl_log_row *rows, size_t count)
{
    if (out->lines.count)
        pl_lines_blank(&out->lines);
    pl_log_lines(series, rows, count, &out->lines);
    cJSON *function = cJSON_CreateObject(), *last = NULL;
    cJSON_AddItemToArray(out->functions, function);
    cJSON_AddStringToObject(function, "name", series->function);
    cJSON *passes = cJSON_AddArrayToObject(function, "passes");
    for (size_t i = 0; i < count; i++) {
        cJSON_AddItemToArray(passes, last = pl_log_row_json(&rows[i]));
        out->damage = out->damage ? out->damage : rows[i].error;
    }
    return last;
}

static pl_status list_pass(listing *out, const pl_series *series, pl_error *err)
{
    const pl_step *step;
    PL_TRY(pl_series_find_step(series, out->pass, &step, err));
    pl_names remarks = {0};
    PL_TRY(pl_step_remarks(step, &remarks, err));
    pl_log_row row = pl_log_row_of(out->history, step);
    cJSON_AddItemToObject(add_rows(out, series, &row, 1), "remarks", pl_names_json(&remarks));
    pl_lines_add(&out->lines, remarks.count ? PL_STYLE_HEADING : PL_STYLE_FAINT, "%s",
                 remarks.count ? "remarks:" : "the pass logged no remarks");
    for (size_t i = 0; i < remarks.count; i++)
        pl_lines_add(&out->lines, PL_STYLE_PLAIN, "  %s", remarks.at[i]);
    PL_VEC_FREE(&remarks);
    return PL_OK;
}

static pl_status list_op(listing *out, const pl_series *series, pl_error *err)
{
    pl_blame blame;
    PL_TRY(pl_blame_label(out->history, series, out->op, &blame, err));
    pl_log_row *rows = PL_NEW(pl_log_row, blame.events.count + 1);
    for (size_t i = 0; i < blame.events.count; i++) {
        rows[i] = pl_log_row_of(out->history, blame.events.at[i].step);
        rows[i].summary = pl_event_summary(&blame.events.at[i]);
    }
    add_rows(out, series, rows, blame.events.count);
    if (!blame.events.count)
        pl_lines_add(&out->lines, PL_STYLE_PLAIN, "no pass changed !%s", blame.op.label);
    for (size_t i = 0; i < blame.gaps.count; i++)
        pl_lines_add(&out->lines, PL_STYLE_ODD, "not followed: %s", blame.gaps.at[i]);
    free(rows);
    pl_blame_release(&blame);
    return PL_OK;
}

static pl_status list_series(listing *out, const pl_series *series, pl_error *err)
{
    if (out->pass || out->op)
        return (out->pass ? list_pass : list_op)(out, series, err);
    pl_log_row *rows = pl_log_rows(out->history, series, pl_progress);
    add_rows(out, series, rows, series->steps.count);
    free(rows);
    return PL_OK;
}

static pl_status list_functions(listing *out, const char *function, pl_error *err)
{
    const pl_history *history = out->history;
    if (function || out->op) {
        const pl_series *series;
        PL_TRY(pl_history_find_series(history, function, &series, err));
        return list_series(out, series, err);
    }
    for (size_t i = 0; i < history->series.count; i++) {
        const pl_step *step;
        /* Not every function goes through every pass. */
        bool last_chance = i + 1 == history->series.count && !out->lines.count;
        if (!out->pass || last_chance ||
            pl_series_find_step(&history->series.at[i], out->pass, &step, NULL) == PL_OK)
            PL_TRY(list_series(out, &history->series.at[i], err));
    }
    if (history->remark)
        pl_warn("note: %s", history->remark);
    if (history->run && history->run->reason && !out->pass)
        pl_lines_add(&out->lines, PL_STYLE_ODD, "the compile ended early: %s",
                     history->run->reason);
    return PL_OK;
}

static pl_status read_limit(const char *text, double *percent, pl_error *err)
{
    if (!text)
        return PL_OK;
    char *end;
    *percent = strtod(text, &end);
    if (end == text || end[*end == '%'] || !(*percent >= 0 && isfinite(*percent)))
        return pl_fail(err, PL_BAD_INPUT,
                       "--fail-over takes a percentage, such as 5 or 2.5%%, not \"%s\"", text);
    return PL_OK;
}

static pl_status compare_costs(const pl_arguments *arguments, listing *out, cJSON *json,
                               pl_error *err)
{
    double limit = INFINITY;
    PL_TRY(read_limit(pl_flag_value(arguments, "--fail-over"), &limit, err));
    pl_history *old;
    PL_TRY(pl_history_open(pl_flag_value(arguments, "--against"), &old, err));
    pl_cost_report report;
    const char *function = pl_flag_value(arguments, "--function");
    pl_status status =
        pl_costs_compare((const pl_history *const[]){old, out->history}, function, &report, err);
    if (status == PL_OK && pl_flag_given(arguments, "--json"))
        status = list_functions(out, function, err);
    if (status == PL_OK) {
        pl_lines_add(&out->lines, PL_STYLE_HEADING, "%s against %s", out->history->folder,
                     old->folder);
        pl_cost_report_lines(&report, limit, &out->lines);
        cJSON_AddItemToObject(json, "costs", pl_cost_report_json(&report));
        cJSON_AddItemToObject(json, "not_compared", pl_names_json(&report.not_compared));
        status = report.changes.count && report.changes.at[0].percent > limit ? PL_FAULT : PL_OK;
        out->is_undecided = status == PL_OK && isfinite(limit) && report.misses_result;
    }
    pl_cost_report_release(&report);
    pl_history_free(old);
    return status;
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    bool against = pl_flag_given(arguments, "--against");
    listing out = {.pass = pl_flag_value(arguments, "--pass"),
                   .op = pl_flag_value(arguments, "--op")};
    if (against + (out.pass != NULL) + (out.op != NULL) > 1)
        return pl_fail(err, PL_BAD_INPUT, "give only one of --pass, --op and --against");
    if (!against && pl_flag_given(arguments, "--fail-over"))
        return pl_fail(err, PL_BAD_INPUT, "--fail-over needs --against OLD");
    pl_history *history;
    PL_TRY(pl_history_open(arguments->operands.at[0], &history, err));
    out.history = history;
    cJSON *json = cJSON_CreateObject();
    out.functions = cJSON_AddArrayToObject(json, "functions");
    pl_status status = against ? compare_costs(arguments, &out, json, err)
                               : list_functions(&out, pl_flag_value(arguments, "--function"), err);
    bool done = status == PL_OK || status == PL_FAULT;
    if (done && pl_flag_given(arguments, "--json")) {
        pl_print_json(json);
        json = NULL;
    } else if (done) {
        pl_print_lines(&out.lines);
    }
    if (done && out.damage)
        pl_warn("warning: %s", out.damage);
    cJSON_Delete(json);
    pl_lines_release(&out.lines);
    pl_history_free(history);
    return out.is_undecided ? pl_fail(err, PL_UNDECIDED, "whether --fail-over holds is undecided")
                            : status;
}

static const pl_flag flags[] = {
    {"--pass", "P", "only this pass, with the remarks that it logged"},
    {"--op", "N", "only the passes that made or changed this op"},
    {"--against", "OLD", "compare the costs after each pass with those in another dump"},
    {"--fail-over", "PCT", "with --against: exit 1 if a cost grew by more than PCT percent"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_log = {
    .name = "log",
    .operands = "DUMP",
    .summary = "list the passes of a dump, with what each changed",
    .example = "passloupe log dump --against yesterday --fail-over 10",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags},
    .run = run,
};
