/* PadLocalBuffer rounds the raw shape of each on-chip tensor up to what the core can address. The
 * tensors keep their shapes, so only strides change. Linear. */
#include "block/block.h"
#include "ops/ops.h"
#include "tile/padding.h"
#include "tile/passes.h"

enum { BIAS_ROW_BYTES = 64 };

static const pl_ints *round_axis(const pl_ints *shape, int from_end, int64_t unit)
{
    const int axis = shape->count - 1 - from_end;
    return axis < 0 ? shape : pl_ints_with(shape, axis, pl_round_up(shape->at[axis], unit));
}

const pl_ints *pl_padded_shape(pl_memory memory, pl_dtype dtype, const pl_ints *shape)
{
    const int bits = PL_MAX(pl_dtype_bits(dtype), 1);
    const int64_t block = PL_BLOCK_BYTES * 8 / bits;
    switch (memory) {
    case PL_MEM_L1:
    case PL_MEM_L0A:
    case PL_MEM_L0B:
    case PL_MEM_L0C: {
        const int64_t edge = PL_MAX(PL_CUBE_EDGE, block);
        return round_axis(round_axis(shape, 0, edge), 1, edge);
    }
    case PL_MEM_BT:
        return round_axis(shape, 0, BIAS_ROW_BYTES * 8 / bits);
    default:
        return round_axis(shape, 0, block);
    }
}

/* A bias on its way through L1 never meets the matrix unit, so it stays one row. */
static bool is_staged_bias(const pl_tensor *tile)
{
    PL_EACH_USE (use, tile->consumers)
        if (use->op->opcode != PL_OP_L1_TO_BT)
            return false;
    return tile->consumers.count > 0;
}

static const pl_ints *stored_shape(const pl_tensor *tile)
{
    return pl_padded_shape(is_staged_bias(tile) ? PL_MEM_BT : tile->memory, tile->raw->dtype,
                           tile->shape);
}

/* Such an op takes its source's strides from its attribute. */
static bool addresses_tile(const pl_op *op)
{
    return op->move.kind == PL_MOVE_COPY_IN && op->move.raw_shape && op->input_count > 0 &&
           pl_tensor_is_on_chip(op->inputs[0]);
}

static void pad(pl_pass_context *cx, pl_function *function, pl_op *producer, pl_tensor *tile)
{
    const pl_ints *shape = stored_shape(tile);
    if (shape == tile->raw->shape)
        return;
    pl_rewrite_require(cx, function, "pad", producer);
    pl_rewrite_touch(cx, producer);
    tile->raw->shape = shape;
    PL_EACH_USE (use, tile->consumers) {
        if (use->index == 0 && addresses_tile(use->op)) {
            use->op->move.raw_shape = pl_syms_from_ints(shape);
            pl_rewrite_touch(cx, use->op);
        }
    }
}

static pl_status pad_local_buffers(pl_pass_context *cx)
{
    pl_function *function = cx->graph->main;
    PL_TRY(pl_require_whole_tiles(function, cx->err));
    PL_EACH_OP (op, function)
        for (int i = 0; i < op->output_count; i++)
            if (pl_tensor_is_on_chip(op->outputs[i]))
                pad(cx, function, op, op->outputs[i]);
    return PL_OK;
}

static void check_plain_layout(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main)
        for (int i = 0; i < op->output_count; i++)
            if (pl_tensor_is_on_chip(op->outputs[i]) && op->outputs[i]->raw->layout != PL_LAYOUT_ND)
                pl_check_fail(check, graph->main, op, "tile-layout",
                              "its result is %s on chip, but only ND rows can be padded",
                              pl_layout_name(op->outputs[i]->raw->layout));
}

static void check_padded(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main) {
        for (int i = 0; i < op->output_count; i++) {
            const pl_tensor *tile = op->outputs[i];
            if (pl_tensor_is_on_chip(tile) && tile->raw->shape != stored_shape(tile))
                pl_check_fail(check, graph->main, op, "padding",
                              "its result is stored in %s as %s, not %s",
                              pl_memory_name(tile->memory), pl_ints_text(tile->raw->shape),
                              pl_ints_text(stored_shape(tile)));
        }
        if (addresses_tile(op) && pl_syms_to_ints(op->move.raw_shape) != op->inputs[0]->raw->shape)
            pl_check_fail(check, graph->main, op, "stale-strides",
                          "it reads its source as %s, which is stored as %s",
                          pl_syms_text(op->move.raw_shape),
                          pl_ints_text(op->inputs[0]->raw->shape));
    }
}

const pl_pass pl_pass_pad_local_buffer = {
    .name = "PadLocalBuffer",
    .summary = "rounds on-chip buffers up to whole blocks",
    .run = pad_local_buffers,
    .needs = PL_PROP_MEMORY_TYPES | PL_PROP_EXPLICIT_MOVES,
    .establishes = PL_PROP_PADDED,
    .pre_check = check_plain_layout,
    .post_check = check_padded,
};
