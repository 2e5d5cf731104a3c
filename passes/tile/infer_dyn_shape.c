/* InferDynShape gives every result its valid shape, and from here on that is binding: a leaf cannot
 * see the ops outside it, so extents can no longer follow the data. Linear. */
#include "tile/passes.h"

#include "ir/query.h"
#include "ops/ops.h"

/* A copy says how much it reads. Otherwise what the tiler declared stands. */
static const pl_syms *valid_shape_of(const pl_op *op, int result)
{
    const pl_tensor *tensor = op->outputs[result];
    const bool is_stated = pl_op_in_family(op, PL_FAMILY_READ) && op->move.valid_shape;
    if (result >= pl_op_result_count(op) || tensor->is_incast || tensor->is_outcast ||
        (tensor->valid_shape && !is_stated))
        return pl_tensor_valid_shape(tensor);
    return pl_op_infer_valid(op, result);
}

static bool is_known(const pl_syms *valid)
{
    for (int axis = 0; axis < valid->count; axis++)
        if (valid->at[axis] == pl_sym_int(-1))
            return false;
    return true;
}

static void declare(pl_pass_context *cx, pl_op *op, int result)
{
    pl_tensor *tensor = op->outputs[result];
    const pl_syms *valid = valid_shape_of(op, result);
    if (!is_known(valid))
        return;
    /* Spelling out what held already is no rewrite, and leaves the op its lineage. */
    if (valid != pl_tensor_valid_shape(tensor)) {
        pl_rewrite_require(cx, cx->graph->main, "valid-shape", op);
        pl_rewrite_touch(cx, op);
    }
    tensor->valid_shape = valid;
    if (op->move.kind == PL_MOVE_COPY_IN && !op->move.valid_shape)
        op->move.valid_shape = valid;
}

static pl_status infer_valid_shapes(pl_pass_context *cx)
{
    pl_op_list order = {0};
    const pl_status status = pl_function_order(cx->graph->main, &order, NULL, cx->err);
    for (size_t i = 0; status == PL_OK && i < order.count; i++)
        for (int result = 0; result < order.at[i]->output_count; result++)
            declare(cx, order.at[i], result);
    PL_VEC_FREE(&order);
    return status;
}

static void check_rank(pl_check_context *check, const pl_function *function, const pl_op *op,
                       const pl_syms *valid, const pl_tensor *tensor)
{
    if (valid && valid->count != tensor->shape->count)
        pl_check_fail(check, function, op, "valid-rank", "%s cannot be the valid part of %s",
                      pl_syms_text(valid), pl_ints_text(tensor->shape));
}

static void check_ranks(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main) {
        for (int i = 0; i < op->output_count; i++)
            check_rank(check, graph->main, op, op->outputs[i]->valid_shape, op->outputs[i]);
        if (op->move.kind == PL_MOVE_COPY_IN && op->output_count > 0)
            check_rank(check, graph->main, op, op->move.valid_shape, op->outputs[0]);
    }
}

static bool overhangs(const pl_tensor *tensor)
{
    const pl_syms *valid = pl_tensor_valid_shape(tensor);
    for (int axis = 0; axis < PL_MIN(valid->count, tensor->shape->count); axis++) {
        int64_t extent;
        if (pl_sym_is_int(valid->at[axis], &extent) && tensor->shape->at[axis] >= 0 &&
            extent > tensor->shape->at[axis])
            return true;
    }
    return false;
}

static void check_declared(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main) {
        for (int i = 0; i < pl_op_result_count(op) && i < op->output_count; i++) {
            const pl_tensor *result = op->outputs[i];
            if (!result->valid_shape && pl_ints_product(result->shape) >= 0)
                pl_check_fail(check, graph->main, op, "valid-shape", "its result declares none");
            else if (pl_tensor_is_on_chip(result) && overhangs(result))
                pl_check_fail(check, graph->main, op, "valid-fits",
                              "its result is %s, so %s of it cannot be valid",
                              pl_ints_text(result->shape), pl_syms_text(result->valid_shape));
        }
    }
}

const pl_pass pl_pass_infer_dyn_shape = {
    .name = "InferDynShape",
    .summary = "gives every result a binding valid shape",
    .run = infer_valid_shapes,
    .needs = PL_PROP_EXPLICIT_MOVES,
    .establishes = PL_PROP_VALID_SHAPES,
    .pre_check = check_ranks,
    .post_check = check_declared,
};
