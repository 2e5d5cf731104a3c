/* Reductions. The tiles along the axis are merged pairwise, in a tree, and one ROW op folds what is
 * left. Sums and products of narrow floats are merged in FP32: the whole op rounded only once, and
 * a partial sum may overflow where the total does not. */
#include "tile/expand/tiler.h"

#include "ops/keys.h"
#include "ops/ops.h"
#include "tile/tiling.h"

typedef struct reduction {
    pl_opcode pair, last_axis, other_axis, synonym;
    bool rounds;
} reduction;

static const reduction reductions[] = {
    {PL_OP_PAIRSUM, PL_OP_ROWSUM_SINGLE, PL_OP_ROWSUMLINE, PL_OP_ROWSUM_COMBINE_AXIS_SINGLE, true},
    {PL_OP_PAIRMAX, PL_OP_ROWMAX_SINGLE, PL_OP_ROWMAXLINE, PL_OP_ROWMAX_COMBINE_AXIS_SINGLE, false},
    {PL_OP_PAIRMIN, PL_OP_ROWMIN_SINGLE, PL_OP_ROWMINLINE, PL_OP_UNKNOWN, false},
    {PL_OP_PAIRPROD, PL_OP_ROWPROD_SINGLE, PL_OP_ROWPRODLINE, PL_OP_UNKNOWN, true},
};

static const reduction *reduction_of(const pl_op *op)
{
    for (const reduction *kind = reductions; kind < reductions + PL_COUNT_OF(reductions); kind++)
        if (op->opcode == kind->last_axis || op->opcode == kind->other_axis ||
            op->opcode == kind->synonym)
            return kind;
    return NULL;
}

static pl_dtype merging_dtype(const pl_op *op)
{
    const pl_dtype dtype = op->inputs[0]->raw->dtype;
    return reduction_of(op)->rounds && pl_dtype_is_float(dtype) ? pl_accumulator_dtype(dtype)
                                                                : dtype;
}

static int64_t reduce_footprint(const pl_op *op, const pl_ints *size)
{
    const pl_tensor *source = op->inputs[0];
    const int axis = pl_op_axis(op, size->count);
    if (size->at[axis] < source->shape->at[axis])
        return 3 * pl_tile_bytes(PL_MEM_UB, merging_dtype(op), size);
    return pl_tile_bytes(PL_MEM_UB, source->raw->dtype, size) +
           pl_tile_bytes(PL_MEM_UB, op->outputs[0]->raw->dtype, pl_ints_with(size, axis, 1));
}

/* The earlier tile is never the shorter one, even where valid extents are symbolic. */
static pl_tensor *merge(pl_tiler *tiler, const pl_op *op, pl_tensor *earlier, pl_tensor *later)
{
    const pl_tile whole = pl_tile_first(earlier, earlier->shape);
    return pl_tiler_compute(tiler, reduction_of(op)->pair, NULL, (pl_tensor *[]){earlier, later}, 2,
                            earlier->raw->dtype, &whole);
}

/* Merges as a binary counter carries, so that few partial results are alive at once. */
static pl_tensor *merge_along_axis(pl_tiler *tiler, const pl_op *op, pl_tile tile, int64_t step)
{
    pl_tensor *source = op->inputs[0], *pending[64];
    const int axis = pl_op_axis(op, tile.rank);
    const int64_t length = source->shape->at[axis];
    int count = 0;
    for (int64_t index = 0;; index++) {
        tile.offset[axis] = index * step;
        tile.extent[axis] = PL_MIN(step, length - tile.offset[axis]);
        pl_tile_clip(&tile, source);
        pl_tensor *value = pl_tiler_read(tiler, source, &tile, PL_MEM_UNKNOWN);
        if (step < length)
            value = pl_tiler_cast(tiler, value, merging_dtype(op));
        const bool is_last = tile.offset[axis] + step >= length;
        for (int64_t carry = index; count > 0 && (is_last || (carry & 1)); carry >>= 1)
            value = merge(tiler, op, pending[--count], value);
        if (is_last)
            return value;
        pending[count++] = value;
    }
}

pl_status pl_expand_reduce(pl_tiler *tiler, pl_op *op)
{
    pl_tensor *source = op->inputs[0], *result = op->outputs[0];
    const int rank = source->shape->count, axis = pl_op_axis(op, rank);
    const reduction *kind = reduction_of(op);
    if (axis < 0 || !kind)
        return pl_fail(tiler->cx->err, PL_FAULT, "its axis is out of range");
    const pl_ints *size;
    PL_TRY(pl_tiler_choose(tiler, op, source->shape, pl_map_get(&tiler->tile_size, PL_KEY(source)),
                           reduce_footprint, &size));
    const pl_ints *result_size = pl_ints_with(size, axis, 1);
    pl_map_put(&tiler->tile_size, PL_KEY(result), result_size);
    const pl_opcode fold = axis == rank - 1 ? kind->last_axis : kind->other_axis;
    if (size == source->shape && op->opcode == fold)
        return PL_OK;

    const pl_attrs *attrs = PL_ATTRS(pl_attr_int(PL_KEY_REDUCE_AXIS, axis));
    PL_EACH_TILE (tile, result, result_size) {
        pl_tensor *merged = merge_along_axis(tiler, op, tile, size->at[axis]);
        pl_tensor *folded =
            pl_tiler_compute(tiler, fold, attrs, &merged, 1, merged->raw->dtype, &tile);
        pl_tiler_write(tiler, pl_tiler_cast(tiler, folded, result->raw->dtype), result, &tile);
    }
    pl_op_remove(tiler->function, op);
    return PL_OK;
}
