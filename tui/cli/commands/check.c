/* Judges graphs, or every pass of dumps, and lists all findings. */
#include "cli/inputs.h"
#include "cli/judging.h"
#include "cli/junit.h"
#include "cli/verdict.h"
#include "graph/json/build.h"

#include <limits.h>

typedef struct session {
    const pl_arguments *arguments;
    bool several;
    const pl_series *listed; /* the function whose heading was printed last */
    pl_findings findings;    /* of all operands */
    cJSON *results;          /* one object an operand; NULL without --json */
    pl_text suites;
    size_t tally[PL_UNDECIDED + 1]; /* operands by status; PL_BAD_INPUT counts the unreadable */
} session;

static bool print_pass(void *context, const pl_pass_verdict *pass, const pl_findings *findings)
{
    (void)findings;
    session *state = context;
    pl_text line = {0};
    if (state->listed != pass->series) {
        pl_text_add(&line, "function ");
        pl_text_add_printable(&line, pass->series->function);
        pl_text_add_char(&line, '\n');
    }
    state->listed = pass->series;
    pl_text_printf(&line, "  %-9s %2s ", pl_verdict_name(pass->verdict),
                   pass->step ? pl_intern_format("%d", pass->step->index) : "");
    const char *note = pass->heals && pass->verdict == PL_OK
                           ? pl_intern_format("the fault of %s no longer shows", pass->heals)
                           : pass->reason;
    pl_text_add_printable(&line,
                          note ? pl_intern_format("%-26s %s", pass->name, note) : pass->name);
    pl_print("%s\n", pl_text_string(&line));
    pl_text_release(&line);
    return true;
}

static cJSON *result_json(const pl_check_report *report)
{
    cJSON *object = pl_verdict_json(&report->findings);
    cJSON *passes = cJSON_AddArrayToObject(object, "passes");
    for (size_t i = 0; i < report->passes.count; i++) {
        const pl_pass_verdict *pass = &report->passes.at[i];
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "function", pass->series->function);
        if (pass->step)
            cJSON_AddNumberToObject(entry, "index", pass->step->index);
        cJSON_AddStringToObject(entry, "name", pass->name);
        cJSON_AddStringToObject(entry, "verdict", pl_verdict_name(pass->verdict));
        pl_json_add_if_set(entry, "reason", pass->reason);
        cJSON_AddItemToArray(passes, entry);
    }
    return object;
}

static void add_result(session *state, const char *text, const pl_check_report *report,
                       const char *error)
{
    cJSON *result = error ? cJSON_CreateObject() : result_json(report);
    cJSON_AddStringToObject(result, "operand", text);
    pl_json_add_if_set(result, "error", error);
    cJSON_AddItemToArray(state->results, result);
}

static void check_operand(session *state, const char *text)
{
    if (state->several && !state->results)
        pl_print("%s== %s\n", text == state->arguments->operands.at[0] ? "" : "\n", text);
    pl_check_report report = {0};
    pl_operand operand;
    pl_error error;
    const bool opened = pl_operand_open(text, &operand, &error) == PL_OK;
    const pl_check_options options = {.listener = state->results ? NULL : print_pass,
                                      .context = state};
    state->listed = NULL;
    const bool judged =
        opened && pl_judge_operand(state->arguments, &operand, options, &report, &error) == PL_OK;
    if (!judged) {
        pl_warn("passloupe: %s", error.message);
        pl_finding_add(&state->findings.undecided, PL_KIND_NOT_JUDGED, "%s", error.message);
    } else if (!state->results) {
        pl_print("%s", state->listed ? "\n" : "");
        pl_report_print(&operand, &report);
    }
    state->tally[judged ? pl_findings_verdict(&report.findings) : PL_BAD_INPUT]++;
    if (state->results)
        add_result(state, text, &report, judged ? NULL : error.message);
    pl_junit_add_suite(&state->suites, text, &report, judged ? NULL : error.message);
    pl_findings_append(&state->findings, &report.findings);
    pl_check_report_release(&report);
    if (opened)
        pl_operand_release(&operand);
}

static void print_json(session *state)
{
    if (state->several) {
        cJSON *object = pl_verdict_json(&state->findings);
        cJSON_AddItemToObject(object, "operands", state->results);
        pl_print_json(object);
        return;
    }
    if (!state->tally[PL_BAD_INPUT])
        pl_print_json(cJSON_DetachItemFromArray(state->results, 0));
    cJSON_Delete(state->results);
}

/* Without this, a log would end on the verdict of whichever operand came last. */
static void print_tally(const session *state)
{
    const size_t *tally = state->tally;
    pl_print("\n%s: of %zu operands, %zu ok, %zu at fault, %zu undecided, %zu unreadable\n",
             pl_verdict_name(pl_findings_verdict(&state->findings)),
             state->arguments->operands.count, tally[PL_OK], tally[PL_FAULT], tally[PL_UNDECIDED],
             tally[PL_BAD_INPUT]);
}

static pl_status run_check(const pl_arguments *arguments, pl_error *err)
{
    session state = {.arguments = arguments,
                     .several = arguments->operands.count > 1,
                     .results = pl_flag_given(arguments, "--json") ? cJSON_CreateArray() : NULL};
    for (size_t i = 0; i < arguments->operands.count; i++)
        check_operand(&state, arguments->operands.at[i]);
    if (state.results)
        print_json(&state);
    else if (state.several)
        print_tally(&state);
    pl_status status =
        state.tally[PL_BAD_INPUT] ? PL_BAD_INPUT : pl_findings_verdict(&state.findings);
    const char *junit = pl_flag_value(arguments, "--junit");
    if (junit && pl_junit_write(junit, &state.suites, err) != PL_OK)
        status = PL_BAD_INPUT;
    pl_text_release(&state.suites);
    pl_findings_release(&state.findings);
    return status;
}

static const pl_flag flags[] = {
    PL_FLAG_FUNCTION,
    {"--junit", "FILE", "also write the verdicts as JUnit XML, one case a pass"},
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_check = {
    .name = "check",
    .operands = "GRAPH|DUMP ...",
    .summary = "judge one graph, or every pass of a dump, and list all findings",
    .example = "passloupe check nightly/*/dump --junit results.xml",
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .flags = {flags, pl_input_flags},
    .run = run_check,
};
