/* Every op of a snapshot, ROOT and leaves alike, marked with what the pass did to it. */
#include "diff/pattern.h"
#include "ir/opaque.h"
#include "ir/query.h"
#include "screen/views/parts.h"

enum { MOST_OPCODES_NAMED = 6 };

const char *pl_leaf_work(const pl_match *match, const pl_match_op *call)
{
    const pl_match_part *leaf = pl_match_callee(match, call);
    if (!leaf)
        return NULL;
    pl_tally tally = {0};
    bool computes = false;
    for (const pl_op *op = leaf->function->first_op; op; op = op->next) {
        if (op->move.kind == PL_MOVE_NONE && op->input_count && op->output_count) {
            pl_tally_add(&tally, op->name);
            computes = true;
        }
    }
    return computes ? pl_tally_finish(&tally, true, MOST_OPCODES_NAMED) : "copies only";
}

static void add_heading(pl_sheet *sheet, const pl_graph *graph, const pl_match_part *part)
{
    const pl_function *function = part->function;
    const char *kind = function == graph->root ? "ROOT"
                       : function == graph->main
                           ? "function"
                           : pl_intern_format("leaf %d", function->program_id);
    pl_sheet_add(sheet, PL_STYLE_HEADING, "%s %s: %s", kind, function->name,
                 pl_counted((int64_t)part->count, "op"));
}

size_t pl_list_ops(pl_browser *browser, pl_sheet *sheet)
{
    const pl_match *match = pl_spot_match(&browser->spot);
    const pl_match_op *selected = browser->spot.op;
    const pl_side side = selected ? selected->part->side : PL_AFTER;
    size_t start = 0;
    for (size_t k = 0; match && k < match->part_count[side]; k++) {
        const pl_match_part *part = &match->parts[side][k];
        add_heading(sheet, match->graph[side], part);
        for (const pl_match_op *op = part->ops; op < part->ops + part->count; op++) {
            if (pl_op_is_opaque(op->op) && op > part->ops &&
                op[-1].op->subgraph != op->op->subgraph)
                pl_sheet_add(sheet, PL_STYLE_HEADING, "subgraph %s",
                             pl_attrs_string(op->op->extra, PL_KEY_GRAPH));
            start = op == selected ? sheet->rows.count : start;
            pl_sheet_add_op(sheet, op);
        }
    }
    return start;
}

static size_t fill(pl_browser *browser, pl_sheet *sheet)
{
    if (browser->spot.scene.note)
        pl_sheet_add(sheet, PL_STYLE_ODD, "%s", browser->spot.scene.note)->wraps = true;
    return pl_list_ops(browser, sheet);
}

const pl_view pl_view_ops = {
    .name = "ops",
    .hints = "Enter graph  i details  b blame  [ ] pass  > leaf  < ROOT  / search",
    .needs = PL_NEEDS_SCENE,
    .selects = true,
    .fill = fill,
};
