/* The size of vector tiles. A chain of ops stays in UB only where they all cut alike, so the size
 * first follows from the shape alone, and is then halved only if the op at hand needs that. */
#include "tile/expand/tiler.h"

#include "tile/tiling.h"

#include <inttypes.h>

enum {
    NOMINAL_TILES = 4, /* of FP32 in UB at once: three operands and one to be loaded meanwhile */
    ROW_UNIT = PL_BLOCK_BYTES / 4,
    WIDEST_ASPECT = 8, /* long rows copy faster, but a single row leaves nothing to reuse */
};

int64_t pl_halve_extent(int64_t extent, int64_t unit)
{
    const int64_t half = pl_ceil_div(extent, 2);
    return extent > unit ? pl_round_up(half, unit) : half;
}

pl_status pl_tiler_refuse(pl_tiler *tiler, const pl_ints *size, int64_t bytes, pl_memory memory)
{
    return pl_fail(
        tiler->cx->err, PL_BAD_INPUT,
        "tiles of %s need %" PRId64 " bytes of %s, which has %" PRId64 "; %s", pl_ints_text(size),
        bytes, pl_memory_name(memory), tiler->cx->graph->platform.capacity[memory],
        tiler->cx->tuning->tile_columns ? "give a smaller --tile" : "no smaller tile exists");
}

/* The axis to halve next, or -1 if --tile and extents of 1 leave none. */
static int axis_to_halve(const pl_ints *size, bool last_two_fixed)
{
    const int last = size->count - 1;
    for (int axis = 0; axis < last - 1; axis++)
        if (size->at[axis] > 1)
            return axis;
    if (last_two_fixed)
        return -1;
    const int64_t rows = last > 0 ? size->at[last - 1] : 1, columns = size->at[last];
    if (rows > 1 && columns <= rows * WIDEST_ASPECT)
        return last - 1;
    return columns > 1 ? last : -1;
}

static const pl_ints *shrink(const pl_tiler *tiler, const pl_op *op, const pl_ints *size,
                             pl_footprint *footprint)
{
    const int64_t capacity = tiler->cx->graph->platform.capacity[PL_MEM_UB];
    while (footprint(op, size) > capacity) {
        const int axis = axis_to_halve(size, tiler->cx->tuning->tile_columns > 0);
        if (axis < 0)
            break;
        const int64_t unit = axis == size->count - 1 ? ROW_UNIT : 1;
        size = pl_ints_with(size, axis, pl_halve_extent(size->at[axis], unit));
    }
    return size;
}

static int64_t nominal_footprint(const pl_op *op, const pl_ints *size)
{
    (void)op;
    return NOMINAL_TILES * pl_tile_bytes(PL_MEM_UB, PL_FP32, size);
}

static const pl_ints *with_requested_size(const pl_tuning *tuning, const pl_ints *shape,
                                          const pl_ints *size)
{
    const int last = shape->count - 1;
    if (tuning->tile_columns > 0)
        size = pl_ints_with(size, last, PL_MIN(tuning->tile_columns, shape->at[last]));
    if (tuning->tile_rows > 0 && last > 0)
        size = pl_ints_with(size, last - 1, PL_MIN(tuning->tile_rows, shape->at[last - 1]));
    return size;
}

pl_status pl_tiler_choose(pl_tiler *tiler, const pl_op *op, const pl_ints *shape,
                          const pl_ints *preferred, pl_footprint *footprint, const pl_ints **size)
{
    *size = with_requested_size(tiler->cx->tuning, shape, preferred ? preferred : shape);
    if (*size != preferred)
        *size = shrink(tiler, op, *size, nominal_footprint);
    *size = shrink(tiler, op, *size, footprint);
    const int64_t bytes = footprint(op, *size);
    if (bytes > tiler->cx->graph->platform.capacity[PL_MEM_UB])
        return pl_tiler_refuse(tiler, *size, bytes, PL_MEM_UB);
    return pl_tiler_reserve(tiler, shape, *size, op->input_count + 2);
}
