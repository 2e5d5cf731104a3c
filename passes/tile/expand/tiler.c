#include "tile/expand/tiler.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/build.h"
#include "tile/moves.h"

const pl_ints *pl_tile_shape(const pl_tile *tile)
{
    return pl_ints_of(tile->extent, tile->rank);
}

static const pl_syms *tile_offset(const pl_tile *tile)
{
    return pl_syms_from_ints(pl_ints_of(tile->offset, tile->rank));
}

void pl_tile_clip(pl_tile *tile, const pl_tensor *tensor)
{
    tile->valid = pl_tensor_is_full(tensor)
                      ? NULL
                      : pl_valid_in_box(tensor, tile_offset(tile), pl_tile_shape(tile));
}

static void trim(pl_tile *tile, const pl_tensor *tensor, const pl_ints *size)
{
    for (int axis = 0; axis < tile->rank; axis++)
        tile->extent[axis] = PL_MIN(size->at[axis], tensor->shape->at[axis] - tile->offset[axis]);
    pl_tile_clip(tile, tensor);
}

pl_tile pl_tile_first(const pl_tensor *tensor, const pl_ints *size)
{
    pl_tile tile = {.rank = size->count};
    trim(&tile, tensor, size);
    return tile;
}

bool pl_tile_next(pl_tile *tile, const pl_tensor *tensor, const pl_ints *size)
{
    for (int axis = tile->rank - 1; axis >= 0; axis--) {
        tile->offset[axis] += size->at[axis];
        if (tile->offset[axis] < tensor->shape->at[axis]) {
            trim(tile, tensor, size);
            return true;
        }
        tile->offset[axis] = 0;
    }
    return false;
}

pl_tile pl_tile_of_operand(pl_tile tile, const pl_tensor *operand, int axes)
{
    const pl_tile result = tile;
    for (int axis = 0; axis < axes; axis++) {
        if (operand->shape->at[axis] == 1) {
            tile.offset[axis] = 0;
            tile.extent[axis] = 1;
        }
    }
    pl_tile_clip(&tile, operand);
    /* Where a tile is one element long, nothing shows which operand broadcasts. If that element may
     * be invalid, it must be so in all of them. */
    for (int axis = 0; axis < axes && result.valid; axis++) {
        if (result.extent[axis] != 1 || operand->shape->at[axis] != 1)
            continue;
        const pl_syms *valid = tile.valid ? tile.valid : pl_syms_from_ints(pl_tile_shape(&tile));
        tile.valid = pl_syms_with(valid, axis, result.valid->at[axis]);
    }
    return tile;
}

const pl_ints *pl_size_of_operand(const pl_ints *size, const pl_tensor *operand, int axes)
{
    for (int axis = 0; axis < axes; axis++)
        if (operand->shape->at[axis] == 1)
            size = pl_ints_with(size, axis, 1);
    return size;
}

static pl_tensor *add_tile_tensor(pl_tiler *tiler, pl_dtype dtype, const pl_tile *tile)
{
    pl_tensor *tensor = pl_tensor_add(tiler->function, dtype, pl_tile_shape(tile));
    tensor->valid_shape = tile->valid;
    return tensor;
}

pl_tensor *pl_tiler_view(pl_tiler *tiler, pl_tensor *source, const pl_tile *tile, pl_memory memory)
{
    pl_tensor *result = add_tile_tensor(tiler, source->raw->dtype, tile);
    pl_op *view = pl_op_add(tiler->function, PL_OP_VIEW, &source, 1, &result, 1);
    view->move = (pl_move){.kind = PL_MOVE_VIEW,
                           .from = PL_MEM_UNKNOWN,
                           .to = memory,
                           .offset = pl_ints_of(tile->offset, tile->rank),
                           .valid_shape = tile->valid};
    return result;
}

static bool is_all_of(const pl_tile *tile, const pl_tensor *tensor)
{
    if (pl_tile_shape(tile) != tensor->shape)
        return false;
    pl_tile whole = *tile;
    pl_tile_clip(&whole, tensor);
    return tile->valid == whole.valid ||
           (!whole.valid && pl_syms_to_ints(tile->valid) == tensor->shape);
}

pl_tensor *pl_tiler_read(pl_tiler *tiler, pl_tensor *source, const pl_tile *tile, pl_memory memory)
{
    if (memory == PL_MEM_UNKNOWN && is_all_of(tile, source))
        return source;
    const pl_ints *offset = pl_ints_of(tile->offset, tile->rank), *shape = pl_tile_shape(tile);
    uint64_t key =
        pl_hash_mix(pl_hash_mix((uint64_t)source->slot, memory), pl_interned_hash(offset));
    key = pl_hash_mix(pl_hash_mix(key, pl_interned_hash(shape)), pl_interned_hash(tile->valid));

    const pl_op *known = pl_map_get(&tiler->views, key);
    if (known && !known->removed && known->inputs[0] == source && known->move.to == memory &&
        known->move.offset == offset && known->move.valid_shape == tile->valid &&
        known->outputs[0]->shape == shape)
        return known->outputs[0];
    pl_tensor *result = pl_tiler_view(tiler, source, tile, memory);
    pl_map_put(&tiler->views, key, pl_tensor_producer(result));
    return result;
}

pl_tensor *pl_tiler_compute(pl_tiler *tiler, pl_opcode opcode, const pl_attrs *attrs,
                            pl_tensor *const *inputs, int input_count, pl_dtype dtype,
                            const pl_tile *tile)
{
    pl_tensor *result = add_tile_tensor(tiler, dtype, tile);
    pl_op_add(tiler->function, opcode, inputs, input_count, &result, 1)->attrs = attrs;
    return result;
}

pl_tensor *pl_tiler_cast(pl_tiler *tiler, pl_tensor *value, pl_dtype dtype)
{
    if (value->raw->dtype == dtype)
        return value;
    const pl_tile whole = pl_tile_first(value, value->shape);
    return pl_tiler_compute(tiler, PL_OP_CAST, NULL, &value, 1, dtype, &whole);
}

void pl_tiler_write(pl_tiler *tiler, pl_tensor *value, pl_tensor *result, const pl_tile *tile)
{
    if (value->shape == result->shape)
        pl_op_set_output(pl_tensor_producer(value), 0, result);
    else
        pl_build_assemble(tiler->function, value, result, tile_offset(tile));
}

pl_status pl_tiler_reserve(pl_tiler *tiler, const pl_ints *shape, const pl_ints *size,
                           int64_t ops_per_tile)
{
    double ops = (double)ops_per_tile;
    for (int axis = 0; axis < shape->count; axis++)
        ops *= (double)pl_ceil_div(shape->at[axis], size->at[axis]);
    if (tiler->function->op_count + ops <= PL_MAX_TILE_OPS)
        return PL_OK;
    return pl_fail(tiler->cx->err, PL_BAD_INPUT,
                   "cutting %s into tiles of %s takes the graph past the limit of %d ops",
                   pl_ints_text(shape), pl_ints_text(size), PL_MAX_TILE_OPS);
}
