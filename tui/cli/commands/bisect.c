/* Explains the first bad pass of a dump, by our own judgement or by the user's test. A GRAPH goes
 * to bisect_graph.c. */
#include "analysis/oracle.h"
#include "cli/inputs.h"
#include "cli/judging.h"
#include "cli/searching.h"
#include "cli/verdict.h"

static pl_status conclude(const pl_arguments *arguments, const pl_operand *operand,
                          const pl_findings *findings)
{
    if (pl_flag_given(arguments, "--json"))
        pl_print_json(pl_verdict_json(findings));
    else
        pl_verdict_print_in(findings, operand->path, operand->history->series.count > 1);
    return pl_findings_verdict(findings);
}

static void print_answer(void *context, const char *name, pl_status answer)
{
    (void)context;
    pl_warn("%s: %s", name, answer == PL_OK ? "good" : answer == PL_FAULT ? "bad" : "skipped");
}

static pl_status bisect_by_test(const pl_arguments *arguments, pl_operand *operand, pl_error *err)
{
    for (const pl_flag *flag = pl_input_flags; flag->name; flag++) {
        if (pl_flag_given(arguments, flag->name))
            return pl_fail(err, PL_BAD_INPUT,
                           "%s has no effect beside --test; put it inside the test command",
                           flag->name);
    }
    const pl_series *series;
    PL_TRY(pl_history_find_series(operand->history, pl_flag_value(arguments, "--function"), &series,
                                  err));
    const pl_oracle oracle = {.command = pl_flag_value(arguments, "--test"),
                              .tested = print_answer};
    pl_findings findings = {0};
    pl_status status = pl_oracle_bisect(&oracle, series, &findings, err);
    if (status == PL_OK)
        status = conclude(arguments, operand, &findings);
    if (status == PL_OK && !pl_flag_given(arguments, "--json"))
        pl_print("ok: the test accepts the last snapshot\n");
    pl_findings_release(&findings);
    return status;
}

static pl_status bisect_by_judge(const pl_arguments *arguments, pl_operand *operand, pl_error *err)
{
    pl_check_report report = {0};
    pl_status status = pl_judge_operand(arguments, operand,
                                        (pl_check_options){.stop_at_fault = true}, &report, err);
    if (status == PL_OK && (report.findings.faults.count || pl_flag_given(arguments, "--json"))) {
        status = conclude(arguments, operand, &report.findings);
    } else if (status == PL_OK) {
        pl_report_print(operand, &report);
        status = pl_findings_verdict(&report.findings);
    }
    pl_check_report_release(&report);
    return status;
}

static pl_status bisect_dump(const pl_arguments *arguments, pl_operand *operand, pl_error *err)
{
    for (const pl_flag *flag = pl_compile_flags; flag->name; flag++) {
        if (pl_flag_given(arguments, flag->name))
            return pl_fail(err, PL_BAD_INPUT,
                           "%s is for a GRAPH to compile, and %s is a dump; name a graph in it as "
                           "DUMP:Pass^",
                           flag->name, arguments->operands.at[0]);
    }
    return (pl_flag_given(arguments, "--test") ? bisect_by_test : bisect_by_judge)(arguments,
                                                                                   operand, err);
}

static pl_status run_bisect(const pl_arguments *arguments, pl_error *err)
{
    pl_operand operand;
    PL_TRY(pl_operand_open(arguments->operands.at[0], &operand, err));
    const bool is_dump = operand.kind == PL_OPERAND_DUMP;
    const pl_status status = is_dump ? bisect_dump(arguments, &operand, err) : PL_OK;
    pl_operand_release(&operand);
    return is_dump ? status : pl_search_run(arguments, pl_bisect_graph, err);
}

static const pl_flag flags[] = {
    PL_FLAG_FUNCTION,
    {"--test", "'CMD {}'", "ask CMD about each snapshot file {}: 0 good, 125 skip, else bad"},
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_bisect = {
    .name = "bisect",
    .operands = "DUMP | GRAPH",
    .summary =
        "name the first bad pass and op of a dump; given a graph to compile, the rewrite too",
    .example = "passloupe bisect dump --data data",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, pl_input_flags, pl_compile_flags},
    .run = run_bisect,
};
