/* One entry for each verdict of the check: a pass, the input, or a stretch that was not dumped. */
#include "report/content.h"

#include "diff/print.h"
#include "graph/json/build.h"
#include "history/verdicts.h"

enum {
    PICTURE_BYTES = 5000000,
    INDEX_BYTES = 2000000,
    LONGEST_LINE = 600,
    MOST_REMARKS = 100,
};

typedef struct writer {
    const pl_report_request *request;
    pl_report_room room;
    pl_report_ranges ranges;
} writer;

cJSON *pl_report_lines(pl_lines *lines, size_t first)
{
    static const char *const styles[] = {
        [PL_STYLE_PLAIN] = "plain",     [PL_STYLE_HEADING] = "heading", [PL_STYLE_ADDED] = "added",
        [PL_STYLE_REMOVED] = "removed", [PL_STYLE_CHANGED] = "changed", [PL_STYLE_ODD] = "odd",
        [PL_STYLE_FAINT] = "faint",
    };
    cJSON *array = cJSON_CreateArray();
    for (size_t i = first; i < lines->count; i++) {
        const char *line[] = {styles[lines->at[i].style],
                              pl_shortened(lines->at[i].text, LONGEST_LINE)};
        cJSON_AddItemToArray(array, cJSON_CreateStringArray(line, PL_COUNT_OF(line)));
    }
    pl_lines_release(lines);
    return array;
}

static void add_verdict(const writer *w, cJSON *pass, const pl_pass_verdict *verdict,
                        const pl_findings *findings)
{
    const pl_report_request *request = w->request;
    /* With --data, faults are also found outside the scan that gave the verdict. */
    const pl_status status = findings->faults.count ? PL_FAULT : verdict->verdict;
    cJSON_AddStringToObject(pass, "verdict", pl_verdict_name(status));
    cJSON_AddNumberToObject(pass, "warnings", (double)findings->warnings.count);
    pl_json_add_optional(pass, "reason", verdict->reason);
    pl_json_add_optional(pass, "heals", verdict->heals);
    const bool is_first = pl_verdict_has_first_fault(request->check, verdict);
    cJSON_AddBoolToObject(pass, "first_fault", is_first);
    pl_lines lines = {0};
    request->explain(&lines, findings, request->dump, request->history->series.count > 1);
    /* Told of one pass alone, the heading would call every fault the first. */
    const bool drops_heading = findings->faults.count && !is_first;
    cJSON_AddItemToObject(pass, "findings", pl_report_lines(&lines, drops_heading));
}

static void add_remarks(cJSON *pass, const pl_step *step)
{
    pl_names remarks = {0};
    pl_lines lines = {0};
    pl_error error;
    if (pl_step_remarks(step, &remarks, &error) != PL_OK)
        pl_lines_add(&lines, PL_STYLE_ODD, "%s", error.message);
    for (size_t i = 0; i < PL_MIN(remarks.count, MOST_REMARKS); i++)
        pl_lines_add(&lines, PL_STYLE_PLAIN, "%s", remarks.at[i]);
    if (remarks.count > MOST_REMARKS)
        pl_lines_add(&lines, PL_STYLE_FAINT, "and %s",
                     pl_counted((int64_t)(remarks.count - MOST_REMARKS), "more line"));
    cJSON_AddItemToObject(pass, "remarks", pl_report_lines(&lines, 0));
    PL_VEC_FREE(&remarks);
}

static void add_command(const writer *w, cJSON *pass, const pl_pass_verdict *verdict)
{
    pl_text command = {0};
    pl_text_add(&command, "passloupe diff ");
    pl_text_add_shell_word(&command, w->request->dump);
    pl_text_add(&command, " --pass ");
    pl_text_add_shell_word(&command, verdict->step->label);
    if (w->request->history->series.count > 1) {
        pl_text_add(&command, " --function ");
        pl_text_add_shell_word(&command, verdict->series->function);
    }
    pl_text_add(&command, " --all");
    cJSON_AddStringToObject(pass, "command", pl_text_intern(&command));
}

/* Gives its number of ops, or -1. A file that does not load is among the findings already. */
static int64_t draw_moment(writer *w, cJSON *pass, const pl_step *step, pl_side side,
                           const pl_finding *fault)
{
    pl_graph *graph;
    const pl_moment *moment = &step->at[side];
    if (!moment->path || pl_history_load(w->request->history, moment, &graph, NULL) != PL_OK)
        return -1;
    const char *title =
        pl_intern_format("%s %s", side == PL_AFTER ? "after" : "before", step->label);
    const pl_overflow *overflow = pl_report_add_ranges(pass, &w->ranges, step, side);
    pl_report_draw_graph(&(pl_report_easel){pass, title, fault, overflow, &w->room}, graph);
    const int64_t count = pl_graph_op_count(graph);
    pl_graph_free(graph);
    return count;
}

static void add_step(writer *w, cJSON *pass, const pl_pass_verdict *verdict,
                     const pl_finding *fault)
{
    const pl_step *step = verdict->step;
    pl_diff *diff;
    const pl_log_row row = pl_log_row_with_diff(w->request->history, step, &diff);
    if (!step->strategy)
        cJSON_AddNumberToObject(pass, "index", step->index);
    cJSON_AddNumberToObject(pass, "ops", (double)row.ops[PL_AFTER]);
    cJSON_AddBoolToObject(pass, "idle", row.known && !row.changed && !step->is_first_dump);
    cJSON_AddStringToObject(pass, "summary", row.error ? row.error : row.summary);
    cJSON_AddStringToObject(pass, "edits", pl_log_edits_text(&row.counts));
    if (step->record && step->record->state == PL_PASS_DONE)
        cJSON_AddStringToObject(pass, "time", pl_seconds_text(step->record->seconds));
    add_remarks(pass, step);
    if (diff) {
        add_command(w, pass, verdict);
        pl_report_add_groups(pass, diff, &w->room);
    }
    if (diff && row.changed) {
        const pl_overflow *overflow = pl_report_add_ranges(pass, &w->ranges, step, PL_AFTER);
        pl_report_draw_diff(
            &(pl_report_easel){pass, pl_step_title(step), fault, overflow, &w->room}, diff);
    } else if (fault || !row.compared || step->is_first_dump) {
        const pl_side side = step->at[PL_AFTER].path || !fault ? PL_AFTER : PL_BEFORE;
        draw_moment(w, pass, step, side, fault);
    }
    pl_diff_free(diff);
}

static cJSON *entry_of(writer *w, const pl_pass_verdict *verdict)
{
    cJSON *pass = cJSON_CreateObject();
    cJSON_AddStringToObject(pass, "name", verdict->name);
    cJSON_AddArrayToObject(pass, "pictures");
    pl_findings findings = pl_verdict_findings(w->request->check, verdict);
    const pl_finding *fault = findings.faults.count ? findings.faults.at : NULL;
    add_verdict(w, pass, verdict, &findings);
    const pl_step *next = pl_verdict_next_step(w->request->check, verdict);
    if (verdict->step)
        add_step(w, pass, verdict, fault);
    else if (next)
        cJSON_AddNumberToObject(pass, "ops", (double)draw_moment(w, pass, next, PL_BEFORE, fault));
    pl_findings_release(&findings);
    return pass;
}

cJSON *pl_report_content(const pl_report_request *request)
{
    const pl_check_report *check = request->check;
    writer w = {request, {.pictures = PICTURE_BYTES, .index = INDEX_BYTES}, {request}};
    cJSON *content = cJSON_CreateObject(), *passes = NULL;
    cJSON_AddStringToObject(content, "dump", request->dump);
    cJSON_AddStringToObject(content, "version", PL_VERSION);
    cJSON_AddStringToObject(content, "verdict",
                            pl_verdict_name(pl_findings_verdict(&check->findings)));
    if (request->measure)
        cJSON_AddStringToObject(content, "precision", pl_dtype_name(request->precision));
    cJSON *functions = cJSON_AddArrayToObject(content, "functions");
    for (size_t i = 0; i < check->passes.count; i++) {
        const pl_pass_verdict *verdict = &check->passes.at[i];
        if (request->progress)
            request->progress(NULL, verdict->name, (int64_t)i, (int64_t)check->passes.count);
        if (pl_verdict_starts_function(check, verdict)) {
            cJSON *function = cJSON_CreateObject();
            cJSON_AddItemToArray(functions, function);
            cJSON_AddStringToObject(function, "name", verdict->series->function);
            passes = cJSON_AddArrayToObject(function, "passes");
        }
        cJSON_AddItemToArray(passes, entry_of(&w, verdict));
    }
    pl_report_ranges_release(&w.ranges);
    return content;
}
