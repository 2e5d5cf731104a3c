#include "ir/layout.h"

#include "base/memory.h"
#include "ir/platform.h"

static bool is_blocked(pl_layout layout, const pl_ints *shape)
{
    return layout == PL_LAYOUT_NZ && shape->count >= 2;
}

static int64_t block_width(pl_dtype dtype)
{
    return PL_BLOCK_BYTES * 8 / PL_MAX(pl_dtype_bits(dtype), 1);
}

int64_t pl_stored_bytes(pl_dtype dtype, pl_layout layout, const pl_ints *shape)
{
    const int64_t most = INT64_MAX / 64, rank = shape->count;
    int64_t count = pl_ints_product(shape);
    if (count > 0 && count <= most && is_blocked(layout, shape)) {
        shape = pl_ints_with(shape, rank - 2, pl_round_up(shape->at[rank - 2], PL_CUBE_EDGE));
        shape = pl_ints_with(shape, rank - 1, pl_round_up(shape->at[rank - 1], block_width(dtype)));
        count = pl_ints_product(shape);
    }
    return count < 0 || count > most ? -1 : pl_dtype_bytes(dtype, count);
}

pl_stored_run pl_stored_run_at(pl_dtype dtype, pl_layout layout, const pl_ints *shape,
                               int64_t element)
{
    if (!is_blocked(layout, shape))
        return (pl_stored_run){element, pl_ints_product(shape) - element};
    const int64_t rows = shape->at[shape->count - 2], columns = shape->at[shape->count - 1];
    const int64_t width = block_width(dtype), height = pl_round_up(rows, PL_CUBE_EDGE);
    const int64_t row = element / columns % rows, column = element % columns;
    const int64_t strip = element / columns / rows * pl_ceil_div(columns, width) + column / width;
    return (pl_stored_run){(strip * height + row) * width + column % width,
                           PL_MIN(width - column % width, columns - column)};
}
