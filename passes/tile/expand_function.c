/* ExpandFunction: cuts each op that has a tiling into ops on tiles, between views of its inputs and
 * assembles into its result. Tensors keep their identity, so each op is expanded on its own, and
 * later passes join the tiles. Takes time in proportion to the ops that it makes. */
#include "tile/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"
#include "tile/expand/tiler.h"
#include "tile/moves.h"
#include "tile/tiling.h"

#include <inttypes.h>

/* Later passes reorder writes freely, which is right only for those that cannot overlap. */
static void mark_ordered_writes(pl_pass_context *cx, pl_function *function)
{
    for (size_t i = 0; i < function->tensors.count; i++) {
        const pl_tensor *tensor = function->tensors.at[i];
        if (tensor->producers.count < 2 ||
            (pl_tensor_is_assembled(cx, tensor) && !pl_writes_may_overlap(tensor)))
            continue;
        PL_EACH_USE (use, tensor->producers) {
            pl_rewrite_require(cx, function, "ordered-write", use->op);
            use->op->attrs = pl_attrs_with(use->op->attrs, pl_attr_bool(PL_KEY_ORDERED, true));
            pl_rewrite_touch(cx, use->op);
        }
    }
}

/* Memories are ours to choose, and the other spellings of a move add nothing. */
static void normalise_moves(pl_function *function)
{
    PL_EACH_OP (op, function) {
        if (op->opcode == PL_OP_SLICE || op->opcode == PL_OP_CONTRACT)
            pl_op_set_opcode(op, op->opcode == PL_OP_SLICE ? PL_OP_VIEW : PL_OP_ASSEMBLE);
        if (op->opcode == PL_OP_VIEW || op->opcode == PL_OP_ASSEMBLE)
            op->move.from = op->move.to = PL_MEM_UNKNOWN;
    }
}

/* Tiles are loaded whenever it suits, so they must not read a buffer that changes in place. */
static void copy_unstable_inputs(pl_tiler *tiler, pl_op *op)
{
    for (int i = 0; i < op->input_count; i++) {
        pl_tensor *input = op->inputs[i];
        if (pl_tensor_is_stable(tiler->cx, input))
            continue;
        pl_tile whole = pl_tile_first(input, input->shape);
        pl_op_set_input(op, i, pl_tiler_view(tiler, input, &whole, PL_MEM_UNKNOWN));
        pl_rewrite_touch(tiler->cx, op);
    }
}

static const struct expansion {
    const char *rule;
    pl_status (*expand)(pl_tiler *tiler, pl_op *op);
} expansions[] = {
    [PL_TILING_MAP] = {"tile-map", pl_expand_map},
    [PL_TILING_SUM] = {"tile-sum", pl_expand_sum},
    [PL_TILING_REDUCE] = {"tile-reduction", pl_expand_reduce},
    [PL_TILING_TRANSPOSE] = {"tile-transpose", pl_expand_transpose},
    [PL_TILING_MATMUL] = {"tile-matmul", pl_expand_matmul},
    [PL_TILING_CONV] = {"tile-convolution", pl_expand_conv},
    [PL_TILING_CONCAT] = {"tile-concat", pl_expand_concat},
};

/* MergeViewAssemble deals with an assemble that is the only reader of its input. */
static bool assembles_shared_tiles(pl_tiler *tiler, const pl_op *op)
{
    return pl_op_is_plain_assemble(tiler->cx, op) && !pl_tensor_is_private(op->inputs[0]) &&
           op->inputs[0]->producers.count > 1 && pl_ints_product(op->inputs[0]->shape) > 0;
}

static pl_status expand_op(pl_tiler *tiler, pl_op *op)
{
    const char *obstacle;
    struct expansion expansion = expansions[pl_op_tiling(op, &obstacle)];
    if (assembles_shared_tiles(tiler, op))
        expansion = (struct expansion){"tile-assemble", pl_expand_assemble};
    if (obstacle)
        pl_remark(tiler->cx, op, "stays whole: %s", obstacle);
    if (!expansion.expand)
        return PL_OK;

    pl_rewrite_require(tiler->cx, tiler->function, expansion.rule, op);
    copy_unstable_inputs(tiler, op);
    const pl_status status = expansion.expand(tiler, op);
    if (status == PL_OK)
        return PL_OK;
    const char *origin = pl_op_origin(op);
    return pl_error_prefix(tiler->cx->err, status, "!%" PRId64 " %s%s%s", op->magic, op->name,
                           origin ? " from " : "", origin ? origin : "");
}

static pl_status expand_function(pl_pass_context *cx)
{
    pl_function *function = cx->graph->main;
    PL_TRY(pl_function_sort(function, cx->err));
    normalise_moves(function);
    mark_ordered_writes(cx, function);

    pl_tiler tiler = {.cx = cx, .function = function};
    pl_status status = PL_OK;
    PL_EACH_OP (op, function)
        if ((status = expand_op(&tiler, op)) != PL_OK)
            break;
    pl_map_release(&tiler.views);
    pl_map_release(&tiler.tile_size);
    PL_TRY(status);
    function->level = PL_LEVEL_TILE;
    return PL_OK;
}

static void check_tensor_graph(pl_check_context *check, const pl_graph *graph)
{
    pl_check_moves(check, graph);
    PL_EACH_OP (op, graph->main)
        if (op->opcode == PL_OP_CALL)
            pl_check_fail(check, graph->main, op, "no-calls",
                          "only a function that calls no other can be tiled");
}

static bool reads_staged_operands(const pl_op *op)
{
    const pl_op *a = pl_tensor_producer(op->inputs[0]), *b = pl_tensor_producer(op->inputs[1]);
    return a && b && pl_op_is_staging_view(a) && pl_op_is_staging_view(b);
}

static void check_staged_tile(pl_check_context *check, const pl_graph *graph, const pl_op *view)
{
    const pl_tensor *tile = view->outputs[0];
    const int64_t bytes = pl_tile_bytes(view->move.to, tile->raw->dtype, tile->shape);
    if (bytes > graph->platform.capacity[view->move.to])
        pl_check_fail(check, graph->main, view, "tile-fits",
                      "its tile takes %" PRId64 " bytes, more than %s has", bytes,
                      pl_memory_name(view->move.to));
}

static void check_tiles(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main) {
        const pl_tiling tiling = pl_op_tiling(op, NULL);
        if (pl_op_is_staging_view(op)) {
            check_staged_tile(check, graph, op);
        } else if (tiling == PL_TILING_MATMUL) {
            if (!reads_staged_operands(op))
                pl_check_fail(check, graph->main, op, "staged",
                              "its operands do not come through L0A and L0B");
        } else if (expansions[tiling].expand && !pl_op_fits_vector_unit(op, &graph->platform)) {
            pl_check_fail(check, graph->main, op, "tile-fits",
                          "it was not cut into tiles that fit in UB");
        }
    }
}

const pl_pass pl_pass_expand_function = {
    .name = "ExpandFunction",
    .summary = "cuts ops into tiles that fit the core's buffers",
    .run = expand_function,
    .needs = PL_PROP_SHAPED | PL_PROP_PRIMITIVE,
    .establishes = PL_PROP_TILED,
    .pre_check = check_tensor_graph,
    .post_check = check_tiles,
};
