#include "cli/api_files.h"
#include "cli/cli.h"
#include "cli/styled.h"
#include "diff/print.h"
#include "graph/operand.h"
#include "history/runs.h"
#include "picture/picture.h"

#include <cjson/cJSON.h>
#include <omp.h>

typedef struct job {
    const pl_arguments *arguments;
    const char *function, *pass, *output;
    pl_picture_request picture;
    pl_operand operands[2];
    pl_lines lines;
    cJSON *json;
} job;

static size_t lines_left(const job *j, size_t sections)
{
    enum { FEWEST_LINES = 20, RESERVED = 4 };
    size_t used = PL_MIN(j->lines.count + RESERVED, PL_DIFF_MAX_LINES - FEWEST_LINES);
    return pl_flag_given(j->arguments, "--all") ? 0 : (PL_DIFF_MAX_LINES - used) / sections;
}

static pl_status draw(job *j, const pl_diff *diff, const char *title, pl_error *err)
{
    j->picture.title = title;
    if (!pl_flag_given(j->arguments, "--view"))
        j->picture.view = pl_picture_view_for(diff);
    pl_text file = {0};
    pl_status status = pl_picture_of_diff(diff, &j->picture, &file, err);
    if (status == PL_OK)
        status = pl_file_write(j->output, file.chars, file.length, err);
    pl_text_release(&file);
    return status;
}

/* The one diff that a command line is about. */
static pl_status present(job *j, pl_diff *diff, const char *title, pl_error *err)
{
    if (pl_flag_given(j->arguments, "--op")) {
        const pl_match_op *focus;
        PL_TRY(pl_diff_find_op(diff, pl_flag_value(j->arguments, "--op"), &focus, err));
        pl_diff_narrow(diff, focus);
    }
    if (j->output)
        PL_TRY(draw(j, diff, title, err));
    pl_lines_add(&j->lines, PL_STYLE_HEADING, "%s", title);
    if (j->json)
        pl_diff_json(diff, pl_flag_given(j->arguments, "--all"), j->json);
    else if (j->output)
        pl_lines_add(&j->lines, PL_STYLE_PLAIN, "%s; drawn in %s", pl_match_summary(diff->match),
                     j->output);
    else
        pl_diff_lines(diff, lines_left(j, 1), &j->lines);
    return PL_OK;
}

/* Frees the diff. A difference is PL_FAULT. */
static pl_status present_comparison(job *j, pl_diff *diff, const char *title, pl_error *err)
{
    pl_status status = present(j, diff, title, err);
    bool differs = pl_match_differs(diff->match);
    pl_diff_free(diff);
    return status == PL_OK && differs ? PL_FAULT : status;
}

static pl_status find_step(const job *j, pl_operand *dump, pl_error *err)
{
    PL_TRY(pl_history_find_series(dump->history, j->function, &dump->series, err));
    return pl_series_find_step(dump->series, j->pass, &dump->step, err);
}

static pl_status diff_pass(job *j, pl_error *err)
{
    pl_operand *dump = &j->operands[0];
    if (dump->kind == PL_OPERAND_PASS && !j->pass)
        j->pass = dump->pass;
    else if (dump->kind != PL_OPERAND_DUMP)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s is one graph: give a second to compare it with, or a dump and --pass P",
                       j->arguments->operands.at[0]);
    if (!j->pass)
        return pl_fail(err, PL_BAD_INPUT,
                       "give --pass P, or a second dump; `passloupe log %s` lists the passes",
                       dump->path);
    PL_TRY(find_step(j, dump, err));
    pl_diff *diff;
    PL_TRY(pl_diff_of_step(dump->history, dump->step, &diff, err));
    const char *title =
        pl_intern_format("pass %s, function %s", pl_step_title(dump->step), dump->series->function);
    pl_status status = present_comparison(j, diff, title, err);
    return status == PL_FAULT ? PL_OK : status;
}

static pl_status load_both(job *j, pl_graph *graphs[2], pl_error *err)
{
    const pl_operand_options options = {.function = j->function, .as_written = true};
    pl_status statuses[2];
    pl_error errors[2];
    /* An import computes, and has threads of its own. */
    const bool imports =
        j->operands[0].kind == PL_OPERAND_MODEL || j->operands[1].kind == PL_OPERAND_MODEL;
#pragma omp parallel for num_threads(PL_MIN(2, omp_get_max_threads())) if (!imports)
    for (int side = 0; side < 2; side++)
        statuses[side] =
            pl_operand_load(&j->operands[side], &options, &graphs[side], &errors[side]);
    const int failed = statuses[0] == PL_OK;
    if (statuses[failed] == PL_OK)
        return PL_OK;
    if (statuses[!failed] == PL_OK)
        pl_graph_free(graphs[!failed]);
    *err = errors[failed];
    return statuses[failed];
}

static pl_status diff_graphs(job *j, pl_error *err)
{
    if (j->pass)
        return pl_fail(err, PL_BAD_INPUT,
                       "--pass goes with dumps; name a graph in one as DUMP:Pass");
    pl_graph *graphs[2];
    PL_TRY(load_both(j, graphs, err));
    const char *const *names = j->arguments->operands.at;
    bool one_run = j->operands[0].kind == PL_OPERAND_PASS &&
                   j->operands[1].kind == PL_OPERAND_PASS &&
                   !strcmp(j->operands[0].history->folder, j->operands[1].history->folder);
    return present_comparison(
        j, pl_diff_new(graphs[0], graphs[1], one_run ? PL_MATCH_SAME_RUN : PL_MATCH_CLOSEST),
        pl_intern_format("%s -> %s", names[0], names[1]), err);
}

static pl_status diff_pass_in_runs(job *j, const pl_history *const history[2], pl_error *err)
{
    cJSON *runs = j->json ? cJSON_AddArrayToObject(j->json, "runs") : NULL;
    for (int run = 0; run < 2; run++) {
        pl_operand *dump = &j->operands[run];
        pl_diff *diff;
        if (find_step(j, dump, err) != PL_OK)
            return pl_error_prefix(err, PL_BAD_INPUT, "%s", dump->path);
        PL_TRY(pl_diff_of_step(dump->history, dump->step, &diff, err));
        pl_lines_add(&j->lines, PL_STYLE_HEADING, "pass %s in %s", pl_step_title(dump->step),
                     dump->path);
        pl_diff_lines(diff, lines_left(j, (size_t)(3 - run)), &j->lines);
        pl_lines_blank(&j->lines);
        if (runs) {
            cJSON_AddItemToArray(runs, cJSON_CreateObject());
            pl_diff_json(diff, pl_flag_given(j->arguments, "--all"), cJSON_GetArrayItem(runs, run));
        }
        pl_diff_free(diff);
    }
    pl_diff *diff;
    PL_TRY(pl_diff_of_runs(history, &j->operands[0].step->at[PL_AFTER],
                           &j->operands[1].step->at[PL_AFTER], &diff, err));
    return present_comparison(j, diff,
                              pl_intern_format("after %s: %s -> %s", j->operands[1].step->label,
                                               j->operands[0].path, j->operands[1].path),
                              err);
}

static pl_status diff_runs(job *j, pl_error *err)
{
    const pl_history *const history[2] = {j->operands[0].history, j->operands[1].history};
    const char *const *names = j->arguments->operands.at;
    pl_parting parting = {0};
    if (!j->pass || j->json)
        PL_TRY(pl_runs_compare(history, j->function, &parting, err));
    if (j->json)
        pl_parting_json(&parting, !j->pass && !parting.diff, j->json);
    pl_status status = parting.kind == PL_PARTING_NONE ? PL_OK : PL_FAULT;
    if (!j->pass)
        pl_parting_lines(&parting, names, &j->lines);
    if (j->pass) {
        status = diff_pass_in_runs(j, history, err);
    } else if (parting.diff) {
        pl_lines_blank(&j->lines);
        status = present_comparison(
            j, parting.diff,
            pl_intern_format("at %s: %s -> %s", parting.step->label, names[0], names[1]), err);
        parting.diff = NULL;
    } else if (j->output) {
        pl_warn("%s was not written: there are no two graphs that differ", j->output);
    }
    pl_parting_release(&parting);
    return status;
}

static pl_status read_picture_flags(job *j, pl_error *err)
{
    const char *view = pl_flag_value(j->arguments, "--view");
    if (j->output && !pl_picture_format_of(j->output, &j->picture.format))
        return pl_fail(err, PL_BAD_INPUT, "%s: a diff is drawn as .svg, .png or .dot", j->output);
    if (view && !j->output)
        return pl_fail(err, PL_BAD_INPUT, "--view needs -o FILE to draw into");
    return view ? pl_picture_view_named(view, &j->picture.view, err) : PL_OK;
}

static pl_status compare(job *j, pl_error *err)
{
    const pl_names *names = &j->arguments->operands;
    PL_TRY(read_picture_flags(j, err));
    for (size_t i = 0; i < names->count; i++)
        PL_TRY(pl_operand_open(names->at[i], &j->operands[i], err));
    if (names->count == 1)
        return diff_pass(j, err);
    bool dumps = j->operands[0].kind == PL_OPERAND_DUMP && j->operands[1].kind == PL_OPERAND_DUMP;
    return (dumps ? diff_runs : diff_graphs)(j, err);
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    if (pl_names_api_file(arguments))
        return pl_diff_api_files(arguments, err);
    job j = {
        .arguments = arguments,
        .function = pl_flag_value(arguments, "--function"),
        .pass = pl_flag_value(arguments, "--pass"),
        .output = pl_flag_value(arguments, "-o"),
        .json = pl_flag_given(arguments, "--json") ? cJSON_CreateObject() : NULL,
    };
    pl_status status = compare(&j, err);
    if (status != PL_OK && status != PL_FAULT)
        cJSON_Delete(j.json);
    else if (j.json)
        pl_print_json(j.json);
    else
        pl_print_lines(&j.lines);
    pl_lines_release(&j.lines);
    pl_operand_release(&j.operands[0]);
    pl_operand_release(&j.operands[1]);
    return status;
}

static const pl_flag flags[] = {
    {"--pass", "P", "what this pass did, in one dump or in both"},
    {"--op", "N", "only the surroundings of this op: N, root:N or leafK:N"},
    {"--all", NULL, "list every change, not one example of each group"},
    {"-o", "FILE", "draw the difference, as .svg, .png or .dot"},
    {"--view", "VIEW", "with -o: graph, memory or pipes; by default, what suits the change"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_diff = {
    .name = "diff",
    .operands = "DUMP --pass P | GRAPH GRAPH | DUMP DUMP",
    .summary = "show what a pass did, how two graphs differ, or where two runs part",
    .example = "passloupe diff dump --pass GenerateMoveOp -o change.svg",
    .fewest_operands = 1,
    .most_operands = 2,
    .flags = {flags},
    .run = run,
};
