/* The API-param file of the leaf in which an op ends up, opened at the op's own entry. */
#include "graph/api_params.h"
#include "graph/operand.h"
#include "screen/browser.h"

static const pl_step *writing_step(const pl_series *series)
{
    const pl_step *step = NULL;
    const bool has_run = pl_series_find_step(series, "CodegenPreproc", &step, NULL) == PL_OK;
    return has_run && step->at[PL_AFTER].path ? step : NULL;
}

/* The op as it is after that step, by its blame. */
static pl_status follow(const pl_inquiry *inquiry, const pl_step *step, pl_op_mention *op,
                        pl_error *err)
{
    *op = inquiry->op;
    if (inquiry->step >= step)
        return PL_OK;
    pl_blame blame;
    pl_blame_op(inquiry->history, inquiry->stop->series, inquiry->step, inquiry->side, *op, &blame);
    pl_status status = PL_OK;
    for (size_t i = 0; i < blame.events.count; i++) {
        const pl_event *event = &blame.events.at[i];
        if (!event->is_later || event->step > step)
            continue;
        *op = event->op[PL_AFTER];
        if (event->kind == PL_EVENT_REMOVED)
            status = pl_fail(err, PL_BAD_INPUT, "%s removes this op, so it has no API params",
                             event->step->label);
    }
    pl_blame_release(&blame);
    return status;
}

/* Gives the name of the file, and makes `magic` PL_NO_MAGIC where the op is the leaf's CALL. */
static pl_status find_file(const pl_inquiry *inquiry, const pl_step *step, const pl_op_mention *op,
                           const char **name, int64_t *magic, pl_error *err)
{
    pl_graph *graph;
    PL_TRY(pl_history_load(inquiry->history, &step->at[PL_AFTER], &graph, err));
    pl_function *leaf = NULL;
    pl_op *found;
    const pl_status status = pl_graph_find_op(graph, op->label, &leaf, &found, err);
    *magic = op->magic;
    if (status == PL_OK && leaf == pl_graph_entry(graph)) {
        leaf = found->opcode == PL_OP_CALL ? pl_graph_leaf(graph, found->call.callee) : NULL;
        *magic = PL_NO_MAGIC;
    }
    *name = status == PL_OK && leaf ? pl_api_file_name(leaf->program_id, leaf->name) : NULL;
    pl_graph_free(graph);
    PL_TRY(status);
    return *name ? PL_OK
                 : pl_fail(err, PL_BAD_INPUT, "!%s %s is in no leaf, so it has no API params",
                           op->label, op->opcode);
}

static void add_node(pl_sheet *sheet, const pl_api_file *file, size_t index, bool is_marked)
{
    pl_text text = {0};
    pl_api_print_node(&text, &file->nodes.at[index], index);
    const size_t first = sheet->rows.count;
    for (char *rest = text.chars; rest && *rest;)
        pl_sheet_add(sheet, is_marked ? PL_STYLE_CHANGED : PL_STYLE_PLAIN, "%s",
                     strsep(&rest, "\n"));
    sheet->rows.at[first].is_heading = true;
    pl_text_release(&text);
}

static pl_status show(pl_inquiry *inquiry, pl_error *err)
{
    const pl_step *step = writing_step(inquiry->stop->series);
    if (!step)
        return pl_fail(err, PL_BAD_INPUT,
                       "CodegenPreproc writes the API params, and this dump has no such pass");
    pl_op_mention op;
    const char *name;
    int64_t magic;
    PL_TRY(follow(inquiry, step, &op, err));
    PL_TRY(find_file(inquiry, step, &op, &name, &magic, err));
    char *folder = pl_path_folder(step->at[PL_AFTER].path);
    const char *path = pl_intern_format("%s/%s", folder, name);
    free(folder);
    if (!pl_is_file(path))
        return pl_fail(err, PL_BAD_INPUT, "this dump has no %s%s", name,
                       inquiry->history->run ? "" : "; PyPTO writes no API params");
    pl_api_file file;
    PL_TRY(pl_api_load(path, &file, err));
    pl_sheet *sheet = &inquiry->answer;
    pl_sheet_add(sheet, PL_STYLE_HEADING, "%s", name);
    const size_t note = sheet->rows.count;
    pl_sheet_blank(sheet);
    for (size_t i = 0; i < file.nodes.count; i++) {
        const pl_api_node *node = &file.nodes.at[i];
        const bool is_own = node->has_call && magic >= 0 && pl_api_magic(node->name) == magic;
        inquiry->start = is_own ? sheet->rows.count : inquiry->start;
        add_node(sheet, &file, i, is_own);
    }
    if (magic >= 0 && !inquiry->start)
        sheet->rows.at[note].cells->text =
            pl_intern_format("!%s %s makes no call of its own", op.label, op.opcode);
    pl_api_file_release(&file);
    return PL_OK;
}

static void inquire(pl_inquiry *inquiry)
{
    pl_error err;
    if (show(inquiry, &err) != PL_OK)
        pl_sheet_add(&inquiry->answer, PL_STYLE_PLAIN, "%s", err.message);
}

const pl_view pl_view_api = {
    .name = "API params",
    .hints = "Tab next call  / search  q back",
    .needs = PL_NEEDS_OP,
    .wraps = true,
    .inquire = inquire,
};
