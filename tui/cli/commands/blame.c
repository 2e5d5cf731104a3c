#include "history/blame.h"
#include "cli/cli.h"
#include "cli/styled.h"
#include "graph/operand.h"

static pl_status blame_in_graph(const pl_arguments *arguments, pl_operand *operand, pl_blame *blame,
                                pl_error *err)
{
    pl_operand_options options = {.function = pl_flag_value(arguments, "--function")};
    pl_graph *graph;
    PL_TRY(pl_operand_load(operand, &options, &graph, err));
    pl_function *function;
    pl_op *op;
    pl_status status =
        pl_graph_find_op(graph, pl_flag_value(arguments, "--op"), &function, &op, err);
    if (status == PL_OK) {
        bool in_dump = operand->kind == PL_OPERAND_PASS ||
                       (operand->kind == PL_OPERAND_FILE && pl_operand_find_history(operand));
        pl_op_mention mention = pl_mention(graph, function, op);
        pl_blame_op(in_dump ? operand->history : NULL, operand->series, operand->step,
                    operand->side, mention, blame);
        if (!in_dump && operand->kind == PL_OPERAND_FILE)
            PL_PUSH(&blame->gaps,
                    pl_intern_format("%s is not in a pass's folder, so it has no history",
                                     operand->path));
    } else if (operand->kind == PL_OPERAND_PASS && strstr(err->message, " has no op ")) {
        pl_error_set(err, "%s at that point; without :%s, every snapshot is searched",
                     pl_intern(err->message), operand->pass);
    }
    pl_graph_free(graph);
    return status;
}

static pl_status blame_in_dump(const pl_arguments *arguments, const pl_history *history,
                               pl_blame *blame, pl_error *err)
{
    const pl_series *series;
    PL_TRY(pl_history_find_series(history, pl_flag_value(arguments, "--function"), &series, err));
    return pl_blame_label(history, series, pl_flag_value(arguments, "--op"), blame, err);
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    if (!pl_flag_given(arguments, "--op"))
        return pl_fail(err, PL_BAD_INPUT, "blame needs --op N; `passloupe show` lists the ops");
    pl_operand operand;
    PL_TRY(pl_operand_open(arguments->operands.at[0], &operand, err));
    pl_blame blame = {0};
    pl_status status = operand.kind == PL_OPERAND_DUMP
                           ? blame_in_dump(arguments, operand.history, &blame, err)
                           : blame_in_graph(arguments, &operand, &blame, err);
    if (status == PL_OK && pl_flag_given(arguments, "--json")) {
        pl_print_json(pl_blame_json(&blame));
    } else if (status == PL_OK) {
        pl_lines lines = {0};
        pl_blame_lines(&blame, &lines);
        pl_print_lines(&lines);
    }
    pl_blame_release(&blame);
    pl_operand_release(&operand);
    return status;
}

static const pl_flag flags[] = {
    {"--op", "N", "the op: N, root:N or leafK:N"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_blame = {
    .name = "blame",
    .operands = "GRAPH --op N",
    .summary = "follow an op back to its source line or ONNX node, and on to what it became",
    .example = "passloupe blame dump:GenerateMoveOp --op 10118",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags},
    .run = run,
};
