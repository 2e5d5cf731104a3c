/* MergeViewAssemble: a view of a view reads the first source, and tiles that are assembled only to
 * be assembled again go straight to their last place. Offsets add up. Each op moves once. */
#include "tile/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/build.h"
#include "tile/moves.h"

static bool passes_parts_on(pl_pass_context *cx, const pl_op *op)
{
    return pl_op_is_plain_assemble(cx, op) && pl_tensor_is_private(op->inputs[0]) &&
           pl_tensor_is_assembled(cx, op->inputs[0]);
}

static void merge_assembles(pl_pass_context *cx, pl_function *function, pl_op *outer)
{
    if (!passes_parts_on(cx, outer) ||
        !pl_rewrite_begin(cx, function, "assemble-of-assemble", outer))
        return;
    const pl_syms *base = pl_move_offset(&outer->move);
    PL_EACH_USE (use, outer->inputs[0]->producers) {
        pl_op *inner = use->op;
        pl_move_set_offset(&inner->move, pl_offsets_add(base, pl_move_offset(&inner->move)));
        pl_op_set_output(inner, 0, outer->outputs[0]);
        pl_rewrite_touch(cx, inner);
    }
    pl_op_remove(function, outer);
}

static pl_status merge_view_assemble(pl_pass_context *cx)
{
    pl_function *function = cx->graph->main;
    PL_TRY(pl_function_sort(function, cx->err));
    PL_EACH_OP (op, function)
        pl_view_merge(cx, function, op);
    /* Backwards, so that the end of a chain is known before the many tiles at its start move. */
    for (pl_op *op = function->last_op, *previous; op; op = previous) {
        previous = op->previous;
        merge_assembles(cx, function, op);
    }
    return PL_OK;
}

static void check_merged(pl_check_context *check, const pl_graph *graph)
{
    if (pl_check_saw_skips(check))
        return;
    pl_pass_context *cx = pl_check_pass_context(check);
    PL_EACH_OP (op, graph->main)
        if (pl_view_mergeable_with(cx, op) || passes_parts_on(cx, op))
            pl_check_fail(check, graph->main, op, "chain-left",
                          "it could be merged with the %s before it", op->name);
}

const pl_pass pl_pass_merge_view_assemble = {
    .name = "MergeViewAssemble",
    .summary = "fuses chains of views and chains of assembles",
    .run = merge_view_assemble,
    .needs = PL_PROP_TILED,
    .pre_check = pl_check_moves,
    .post_check = check_merged,
};
