/* RemoveRedundantOp: drops copies that give their readers nothing that the source does not. What is
 * left of a view and an assemble between two tiles goes, so that chains stay on chip and producers
 * write straight into a concatenation or an output. One walk in topological order. */
#include "tile/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "tile/moves.h"

static bool has_valid_shape_of_source(const pl_op *view)
{
    const pl_tensor *source = view->inputs[0];
    const pl_syms *valid = pl_view_valid_shape(view);
    return valid == pl_tensor_valid_shape(source) ||
           valid == pl_valid_in_box(source, pl_move_offset(&view->move), source->shape);
}

static bool is_plain_copy(pl_pass_context *cx, const pl_op *op)
{
    return op->opcode == PL_OP_REGISTER_COPY && !pl_op_keeps_order(op) &&
           pl_tensor_definition(cx, op->outputs[0]) == op && pl_tensor_fills_raw(op->inputs[0]);
}

/* Whether the op that makes the source could write the outcast itself. */
static bool can_write_through(pl_pass_context *cx, const pl_tensor *source,
                              const pl_tensor *outcast)
{
    const pl_op *writer = pl_tensor_definition(cx, source);
    return writer && writer->opcode != PL_OP_CONSTANT && writer->outputs[0] == source &&
           !source->is_outcast && source->memory == outcast->memory && pl_tensor_is_full(source) &&
           pl_tensor_is_full(outcast);
}

static const char *kind_of_whole_copy(pl_pass_context *cx, const pl_op *op)
{
    if (pl_op_is_plain_view(cx, op) && !pl_op_is_staging_view(op) && pl_move_is_whole(op) &&
        has_valid_shape_of_source(op))
        return "whole-view";
    if (pl_op_is_plain_assemble(cx, op) && pl_move_is_whole(op))
        return "whole-assemble";
    return is_plain_copy(cx, op) ? "copy" : NULL;
}

/* The rule by which the op is needless, or NULL. */
static const char *redundancy_of(pl_pass_context *cx, const pl_op *op)
{
    if (op->input_count != 1 || op->output_count != 1)
        return NULL;
    const pl_tensor *source = op->inputs[0], *copy = op->outputs[0];
    if (copy->producers.count != 1 || source->shape != copy->shape ||
        source->raw->dtype != copy->raw->dtype || source->raw->layout != copy->raw->layout)
        return NULL;
    const char *kind = kind_of_whole_copy(cx, op);
    if (!kind || !copy->is_outcast)
        return kind;
    return can_write_through(cx, source, copy) ? "write-through" : NULL;
}

static void simplify(pl_pass_context *cx, pl_function *function, pl_op *op)
{
    if (pl_op_is_dead(op)) {
        if (pl_rewrite_begin(cx, function, "unread", op))
            pl_remove_with_producers(function, op);
        return;
    }
    if (!redundancy_of(cx, op))
        pl_view_merge(cx, function, op);
    const char *rule = redundancy_of(cx, op);
    if (rule && pl_rewrite_begin(cx, function, rule, op))
        pl_replace_result(cx, function, op, op->inputs[0]);
}

static pl_status remove_redundant_op(pl_pass_context *cx)
{
    pl_function *function = cx->graph->main;
    PL_TRY(pl_function_sort(function, cx->err));
    PL_EACH_OP (op, function)
        simplify(cx, function, op);
    return PL_OK;
}

static void check_none_left(pl_check_context *check, const pl_graph *graph)
{
    if (pl_check_saw_skips(check))
        return;
    PL_EACH_OP (op, graph->main)
        if (pl_op_is_dead(op) || redundancy_of(pl_check_pass_context(check), op))
            pl_check_fail(check, graph->main, op, "redundant-op", "the graph does not need it");
}

const pl_pass pl_pass_remove_redundant_op = {
    .name = "RemoveRedundantOp",
    .summary = "drops needless copies, so that producers write straight to their readers",
    .run = remove_redundant_op,
    .needs = PL_PROP_TILED,
    .pre_check = pl_check_moves,
    .post_check = check_none_left,
};
