/* Ops whose result tiles are independent of one another: maps, transposes and plain copies. */
#include "tile/expand/tiler.h"

#include "ir/query.h"
#include "ops/build.h"
#include "ops/keys.h"
#include "tile/moves.h"
#include "tile/tiling.h"

enum { MOST_MAP_INPUTS = 3 };

static const pl_ints *size_made_in(const pl_tiler *tiler, const pl_tensor *tensor)
{
    return pl_map_get(&tiler->tile_size, PL_KEY(tensor));
}

static int64_t map_footprint(const pl_op *op, const pl_ints *size)
{
    int64_t bytes = pl_tile_bytes(PL_MEM_UB, op->outputs[0]->raw->dtype, size);
    for (int i = 0; i < op->input_count; i++)
        bytes += pl_tile_bytes(PL_MEM_UB, op->inputs[i]->raw->dtype,
                               pl_size_of_operand(size, op->inputs[i], size->count));
    return bytes;
}

/* EXPAND and VEC_DUP have no operand to take their extent from. */
static const pl_attrs *map_tile_attrs(const pl_op *op, const pl_tile *tile)
{
    if (op->opcode != PL_OP_EXPAND && op->opcode != PL_OP_VEC_DUP)
        return op->attrs;
    const pl_attrs *attrs =
        pl_attrs_without(pl_attrs_without(op->attrs, PL_KEY_SHAPE), PL_KEY_VALID_SHAPE);
    return tile->valid ? pl_attrs_with(attrs, pl_attr_syms(PL_KEY_VALID_SHAPE, tile->valid))
                       : attrs;
}

pl_status pl_expand_map(pl_tiler *tiler, pl_op *op)
{
    pl_tensor *result = op->outputs[0];
    const pl_ints *preferred = NULL, *size;
    for (int i = 0; i < op->input_count && !preferred; i++)
        if (op->inputs[i]->shape == result->shape)
            preferred = size_made_in(tiler, op->inputs[i]);
    PL_TRY(pl_tiler_choose(tiler, op, result->shape, preferred, map_footprint, &size));
    pl_map_put(&tiler->tile_size, PL_KEY(result), size);
    if (size == result->shape)
        return PL_OK;

    PL_EACH_TILE (tile, result, size) {
        pl_tensor *inputs[MOST_MAP_INPUTS];
        for (int i = 0; i < op->input_count; i++) {
            const pl_tile part = pl_tile_of_operand(tile, op->inputs[i], tile.rank);
            inputs[i] = pl_tiler_read(tiler, op->inputs[i], &part, PL_MEM_UNKNOWN);
        }
        pl_tensor *value = pl_tiler_compute(tiler, op->opcode, map_tile_attrs(op, &tile), inputs,
                                            op->input_count, result->raw->dtype, &tile);
        pl_tiler_write(tiler, value, result, &tile);
    }
    pl_op_remove(tiler->function, op);
    return PL_OK;
}

pl_status pl_tiler_map(pl_tiler *tiler, pl_opcode opcode, pl_tensor *const *inputs, int input_count,
                       pl_tensor *result)
{
    return pl_expand_map(tiler,
                         pl_op_add(tiler->function, opcode, inputs, input_count, &result, 1));
}

pl_status pl_expand_sum(pl_tiler *tiler, pl_op *op)
{
    pl_tensor *sum = op->inputs[0], *result = op->outputs[0];
    for (int i = 1; i < op->input_count; i++) {
        pl_tensor *terms[] = {sum, op->inputs[i]};
        sum = i + 1 < op->input_count ? pl_tensor_add_like(tiler->function, result, PL_MEM_UNKNOWN)
                                      : result;
        PL_TRY(pl_tiler_map(tiler, PL_OP_ADD, terms, 2, sum));
    }
    pl_op_remove(tiler->function, op);
    return PL_OK;
}

static pl_tile untransposed(const pl_tile *tile, const pl_ints *permutation)
{
    pl_tile source = {.rank = tile->rank};
    for (int axis = 0; axis < tile->rank; axis++) {
        source.offset[permutation->at[axis]] = tile->offset[axis];
        source.extent[permutation->at[axis]] = tile->extent[axis];
    }
    return source;
}

static int64_t transpose_footprint(const pl_op *op, const pl_ints *size)
{
    const pl_tile first = pl_tile_first(op->outputs[0], size);
    const pl_tile source = untransposed(&first, pl_op_permutation(op, size->count));
    const pl_dtype dtype = op->outputs[0]->raw->dtype;
    return pl_tile_bytes(PL_MEM_UB, dtype, size) +
           pl_tile_bytes(PL_MEM_UB, dtype, pl_tile_shape(&source));
}

static const pl_ints *transposed_size(const pl_ints *size, const pl_ints *permutation)
{
    int64_t extents[PL_MAX_RANK];
    for (int axis = 0; axis < size->count; axis++)
        extents[axis] = size->at[permutation->at[axis]];
    return pl_ints_of(extents, size->count);
}

pl_status pl_expand_transpose(pl_tiler *tiler, pl_op *op)
{
    pl_tensor *source = op->inputs[0], *result = op->outputs[0];
    const pl_ints *permutation = pl_op_permutation(op, source->shape->count);
    if (!permutation)
        return pl_fail(tiler->cx->err, PL_FAULT, "its attributes name no permutation of the axes");
    const pl_ints *made_in = size_made_in(tiler, source), *size;
    PL_TRY(pl_tiler_choose(tiler, op, result->shape,
                           made_in ? transposed_size(made_in, permutation) : NULL,
                           transpose_footprint, &size));
    pl_map_put(&tiler->tile_size, PL_KEY(result), size);
    if (size == result->shape && op->opcode == PL_OP_PERMUTE)
        return PL_OK;

    const pl_attrs *attrs = PL_ATTRS(pl_attr_ints(PL_KEY_PERM, permutation));
    PL_EACH_TILE (tile, result, size) {
        pl_tile part = untransposed(&tile, permutation);
        pl_tile_clip(&part, source);
        pl_tensor *input = pl_tiler_read(tiler, source, &part, PL_MEM_UNKNOWN);
        pl_tensor *value =
            pl_tiler_compute(tiler, PL_OP_PERMUTE, attrs, &input, 1, result->raw->dtype, &tile);
        pl_tiler_write(tiler, value, result, &tile);
    }
    pl_op_remove(tiler->function, op);
    return PL_OK;
}

static int64_t copy_footprint(const pl_op *op, const pl_ints *size)
{
    return pl_tile_bytes(PL_MEM_UB, op->outputs[0]->raw->dtype, size);
}

/* Copying in the tiles that the source was made in lets later passes drop the views, so that its
 * producers write straight into the result. */
static pl_status copy_by_tiles(pl_tiler *tiler, const pl_op *op, pl_tensor *source,
                               const pl_syms *offset)
{
    const pl_ints *size;
    PL_TRY(pl_tiler_choose(tiler, op, source->shape, size_made_in(tiler, source), copy_footprint,
                           &size));
    PL_EACH_TILE (tile, source, size) {
        const pl_syms *within = pl_syms_from_ints(pl_ints_of(tile.offset, tile.rank));
        pl_build_assemble(tiler->function, pl_tiler_read(tiler, source, &tile, PL_MEM_UNKNOWN),
                          op->outputs[0], pl_offsets_add(offset, within));
    }
    return PL_OK;
}

pl_status pl_expand_concat(pl_tiler *tiler, pl_op *op)
{
    const int rank = op->outputs[0]->shape->count, axis = pl_op_axis(op, rank);
    if (axis < 0)
        return pl_fail(tiler->cx->err, PL_FAULT, "its axis is out of range");
    int64_t offset[PL_MAX_RANK] = {0};
    for (int i = 0; i < op->input_count; i++) {
        pl_tensor *part = op->inputs[i];
        if (part->shape->at[axis] > 0)
            PL_TRY(copy_by_tiles(tiler, op, part, pl_syms_from_ints(pl_ints_of(offset, rank))));
        offset[axis] += part->shape->at[axis];
    }
    pl_op_remove(tiler->function, op);
    return PL_OK;
}

pl_status pl_expand_assemble(pl_tiler *tiler, pl_op *op)
{
    PL_TRY(copy_by_tiles(tiler, op, op->inputs[0], pl_move_offset(&op->move)));
    pl_op_remove(tiler->function, op);
    return PL_OK;
}
