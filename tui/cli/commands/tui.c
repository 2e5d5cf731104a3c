/* Opens a dump in the terminal browser. */
#include "cli/inputs.h"
#include "screen/browse.h"

static pl_status find_start(const pl_arguments *arguments, pl_operand *dump,
                            pl_browse_request *request, pl_error *err)
{
    const char *function = pl_flag_value(arguments, "--function");
    const char *pass = pl_flag_value(arguments, "--pass");
    pass = pass ? pass : dump->pass;
    if (dump->kind == PL_OPERAND_MODEL ||
        (dump->kind == PL_OPERAND_FILE && !pl_operand_find_history(dump)))
        return pl_fail(err, PL_BAD_INPUT,
                       "%s is one graph, and tui needs a dump folder; `passloupe compile` makes "
                       "one, and `passloupe show` prints a graph",
                       dump->path);
    request->history = dump->history;
    request->dump = dump->kind == PL_OPERAND_FILE ? dump->history->folder : dump->path;
    request->series = dump->series;
    request->step = dump->step;
    if (!dump->series && (function || pass))
        PL_TRY(pl_history_find_series(dump->history, function, &request->series, err));
    if (pass)
        PL_TRY(pl_series_find_step(request->series, pass, &request->step, err));
    if (request->op && !request->step)
        return pl_fail(err, PL_BAD_INPUT, "--op needs --pass P, to say in which snapshot");
    request->check.function = function || !dump->series ? function : dump->series->function;
    return PL_OK;
}

static pl_status browse(const pl_arguments *arguments, pl_operand *dump, pl_inputs *inputs,
                        pl_error *err)
{
    PL_TRY(pl_inputs_parse(arguments, inputs, err));
    if (inputs->folder && !pl_is_folder(inputs->folder))
        return pl_fail(err, PL_BAD_INPUT, "--data %s: there is no such folder", inputs->folder);
    pl_browse_request request = {
        .op = pl_flag_value(arguments, "--op"),
        .check = {.data = inputs->folder,
                  .recipe = {.seed = inputs->seed, .given = &inputs->given}},
        .colour = pl_terminal_has_colour(),
    };
    PL_TRY(pl_range_request_parse(arguments, &request.ranges, err));
    PL_TRY(find_start(arguments, dump, &request, err));
    return pl_browse(&request, err);
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    pl_operand dump;
    PL_TRY(pl_operand_open(arguments->operands.at[0], &dump, err));
    pl_inputs inputs;
    const pl_status status = browse(arguments, &dump, &inputs, err);
    pl_inputs_release(&inputs);
    pl_operand_release(&dump);
    return status;
}

static const pl_flag flags[] = {
    {"--pass", "P", "start at what this pass did"},
    {"--op", "N", "with --pass, start at this op: N, root:N or leafK:N"},
    PL_FLAG_FUNCTION,
    {0},
};

const pl_command pl_command_tui = {
    .name = "tui",
    .operands = "DUMP",
    .summary = "browse the passes, verdicts, diffs and ops of a dump in the terminal",
    .example = "passloupe tui dump",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, pl_range_flags, pl_input_flags},
    .run = run,
};
