#include "cli/judging.h"

#include "cli/inputs.h"
#include "cli/verdict.h"

static pl_status judge_graph(pl_operand *operand, const pl_check_options *options,
                             pl_check_report *report, pl_error *err)
{
    pl_operand_options loading = {.function = options->function, .data = options->data};
    pl_graph *graph;
    PL_TRY(pl_inputs_load_graph(operand, loading, options->recipe.given, &graph, err));
    return pl_check_graph(graph, options, report, err);
}

pl_status pl_judge_operand(const pl_arguments *arguments, pl_operand *operand,
                           pl_check_options options, pl_check_report *report, pl_error *err)
{
    pl_inputs inputs = {0};
    pl_status status = pl_inputs_parse(arguments, &inputs, err);
    options.function = pl_flag_value(arguments, "--function");
    options.data = inputs.folder;
    options.recipe = (pl_recipe){.seed = inputs.seed, .given = &inputs.given};
    options.progress = pl_progress;
    if (status == PL_OK)
        status = operand->kind == PL_OPERAND_DUMP
                     ? pl_check_history(operand->history, &options, report, err)
                     : judge_graph(operand, &options, report, err);
    pl_inputs_release(&inputs);
    return status;
}

static void print_tally(const pl_check_report *report, pl_status verdict)
{
    size_t counts[PL_UNDECIDED + 1] = {0}, functions = 0;
    for (size_t i = 0; i < report->passes.count; i++) {
        const pl_pass_verdict *pass = &report->passes.at[i];
        counts[pass->verdict] += pass->step || pass->verdict != PL_OK;
        functions += i == 0 || pass[-1].series != pass->series;
    }
    pl_print("%s: %zu %s ok, %zu at fault, %zu undecided", pl_verdict_name(verdict), counts[PL_OK],
             counts[PL_OK] == 1 ? "pass" : "passes", counts[PL_FAULT], counts[PL_UNDECIDED]);
    if (functions > 1)
        pl_print(", over %zu functions", functions);
    pl_print("\n");
}

void pl_report_print(const pl_operand *operand, const pl_check_report *report)
{
    const pl_status verdict = pl_findings_verdict(&report->findings);
    if (operand->kind == PL_OPERAND_DUMP) {
        pl_verdict_print_in(&report->findings, operand->path, operand->history->series.count > 1);
        print_tally(report, verdict);
        return;
    }
    pl_verdict_print(&report->findings, NULL);
    if (verdict == PL_OK)
        pl_print("ok: the graph keeps every static rule, and it runs\n");
}
