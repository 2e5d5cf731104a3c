/* Matrix products. Each result tile is one chain: an A_MUL_B, then an A_MULACC_B for every further
 * step along K, with 32-bit partial sums. Operands reach L1 several steps at a time, and each step
 * takes its own slice into L0, transposing it there if asked. */
#include "tile/expand/tiler.h"

#include "ops/keys.h"
#include "ops/model_ops.h"
#include "tile/tiling.h"

enum {
    MOST_STEPS_IN_L1 = 4,
    BUFFERED_TILES = 2, /* so that one can be loaded while the other is multiplied */
    OPS_PER_STEP = 4,
};

/* A tile size is the result's leading axes and then these three. */
enum { ROWS, COLUMNS, DEPTH, MATRIX_AXES };

typedef struct cube_size {
    int batch_axes;
    int64_t batch[PL_MAX_RANK], matrix[MATRIX_AXES];
    int64_t steps_in_l1;
} cube_size;

static int64_t depth_of(const pl_product *product)
{
    const pl_ints *a = product->a->shape;
    return a->at[a->count - (product->transposed_a ? 2 : 1)];
}

static const pl_ints *matrix_shape(const cube_size *size, int64_t rows, int64_t columns)
{
    int64_t extents[PL_MAX_RANK];
    memcpy(extents, size->batch, sizeof extents);
    extents[size->batch_axes] = rows;
    extents[size->batch_axes + 1] = columns;
    return pl_ints_of(extents, size->batch_axes + 2);
}

static int64_t operand_bytes(const pl_tensor *operand, const cube_size *size, pl_memory memory,
                             int64_t rows, int64_t columns)
{
    const pl_ints *shape = matrix_shape(size, rows, columns);
    return pl_tile_bytes(memory, operand->raw->dtype,
                         pl_size_of_operand(shape, operand, size->batch_axes));
}

static int64_t bytes_in(const pl_product *product, const cube_size *size, pl_memory memory)
{
    const int64_t m = size->matrix[ROWS], n = size->matrix[COLUMNS], k = size->matrix[DEPTH];
    const int64_t bias = product->bias ? operand_bytes(product->bias, size, memory, 1, n) : 0;
    switch (memory) {
    case PL_MEM_L0A:
        return operand_bytes(product->a, size, memory, m, k);
    case PL_MEM_L0B:
        return operand_bytes(product->b, size, memory, k, n);
    case PL_MEM_L0C:
        return pl_tile_bytes(memory, pl_accumulator_dtype(product->result->raw->dtype),
                             matrix_shape(size, m, n));
    case PL_MEM_BT:
        return bias;
    default:
        return bias + operand_bytes(product->a, size, memory, m, k * size->steps_in_l1) +
               operand_bytes(product->b, size, memory, k * size->steps_in_l1, n);
    }
}

/* Each buffer, and which of the three matrix axes its tiles span. */
static const struct buffer {
    pl_memory memory;
    bool spans[MATRIX_AXES];
} buffers[] = {
    {PL_MEM_BT, {false, true, false}}, {PL_MEM_L0C, {true, true, false}},
    {PL_MEM_L0A, {true, false, true}}, {PL_MEM_L0B, {false, true, true}},
    {PL_MEM_L1, {true, true, true}},
};

/* False once nothing is left to halve. */
static bool halve(cube_size *size, const struct buffer *buffer, bool matrix_fixed)
{
    for (int axis = 0; axis < size->batch_axes && buffer->memory != PL_MEM_BT; axis++) {
        if (size->batch[axis] > 1) {
            size->batch[axis] = pl_halve_extent(size->batch[axis], 1);
            return true;
        }
    }
    int64_t *longest = NULL;
    for (int axis = 0; axis < MATRIX_AXES && !matrix_fixed; axis++)
        if (buffer->spans[axis] && size->matrix[axis] > (longest ? *longest : PL_CUBE_EDGE))
            longest = &size->matrix[axis];
    if (longest)
        *longest = pl_halve_extent(*longest, PL_CUBE_EDGE);
    return longest != NULL;
}

static pl_status choose_size(pl_tiler *tiler, const pl_product *product, cube_size *size)
{
    const pl_tuning *tuning = tiler->cx->tuning;
    const int64_t *capacity = tiler->cx->graph->platform.capacity;
    const pl_ints *shape = product->result->shape;
    const int axes = shape->count - 2;
    *size = (cube_size){
        .batch_axes = axes,
        .matrix = {shape->at[axes] / product->groups, shape->at[axes + 1], depth_of(product)},
        .steps_in_l1 = 1};
    memcpy(size->batch, shape->at, (size_t)axes * sizeof *shape->at);
    const int64_t asked[MATRIX_AXES] = {tuning->tile_rows, tuning->tile_columns,
                                        tuning->tile_columns};
    for (int axis = 0; axis < MATRIX_AXES; axis++)
        if (asked[axis] > 0)
            size->matrix[axis] = PL_MIN(size->matrix[axis], asked[axis]);

    for (const struct buffer *buffer = buffers; buffer < buffers + PL_COUNT_OF(buffers); buffer++) {
        int64_t bytes;
        do
            bytes = bytes_in(product, size, buffer->memory);
        while (bytes * BUFFERED_TILES > capacity[buffer->memory] &&
               halve(size, buffer, tuning->tile_columns > 0));
        if (bytes > capacity[buffer->memory])
            return pl_tiler_refuse(tiler, pl_ints_of(size->matrix, MATRIX_AXES), bytes,
                                   buffer->memory);
    }
    size->steps_in_l1 = MOST_STEPS_IN_L1;
    while (size->steps_in_l1 > 1 &&
           bytes_in(product, size, PL_MEM_L1) * BUFFERED_TILES > capacity[PL_MEM_L1])
        size->steps_in_l1 /= 2;
    return PL_OK;
}

static void swap_last_two(int64_t *values, int count)
{
    const int64_t last = values[count - 1];
    values[count - 1] = values[count - 2];
    values[count - 2] = last;
}

/* One operand on its way through L1 and L0. */
typedef struct feed {
    pl_tensor *source;
    bool transposed;
    int depth_axis; /* of the operand as it is multiplied */
    pl_memory l0;
    pl_tensor *in_l1;
} feed;

/* `tile` is the result's, with the depth axis already replaced. */
static pl_tensor *load_matrix(pl_tiler *tiler, const feed *operand, pl_tile tile)
{
    if (operand->transposed) {
        swap_last_two(tile.offset, tile.rank);
        swap_last_two(tile.extent, tile.rank);
    }
    tile = pl_tile_of_operand(tile, operand->source, tile.rank - 2);
    return pl_tiler_read(tiler, operand->source, &tile, PL_MEM_L1);
}

static pl_tensor *load_columns(pl_tiler *tiler, const pl_product *product, const pl_tile *tile)
{
    const pl_ints *origin = pl_ints_of(tile->offset, tile->rank);
    /* The window belongs to one convolution, and the origin fixes the tile within it. */
    const pl_attrs *attrs = pl_attrs_with(product->window, pl_attr_ints(PL_KEY_ORIGIN, origin));
    const uint64_t key = pl_hash_mix((uint64_t)product->result->slot, pl_interned_hash(attrs));
    const pl_op *known = pl_map_get(&tiler->views, key);
    if (known && known->attrs == attrs && known->inputs[0] == product->b &&
        known->outputs[0]->shape == pl_tile_shape(tile))
        return known->outputs[0];
    pl_tensor *columns =
        pl_tiler_compute(tiler, PL_OP_IMG2COL, attrs, &product->b, 1, product->b->raw->dtype, tile);
    pl_map_put(&tiler->views, key, pl_tensor_producer(columns));
    return columns;
}

static pl_tile along_depth(pl_tile tile, const feed *operand, int64_t offset, int64_t extent)
{
    tile.offset[operand->depth_axis] = offset;
    tile.extent[operand->depth_axis] = extent;
    return tile;
}

/* The offset of a transposing view is in its source's axes; its shapes are in its own. */
static pl_tensor *slice_to_l0(pl_tiler *tiler, const feed *operand, int64_t offset, int64_t extent)
{
    pl_tile tile = pl_tile_first(operand->in_l1, operand->in_l1->shape);
    const int last = tile.rank - 1;
    const int axis = operand->transposed ? 2 * last - 1 - operand->depth_axis : operand->depth_axis;
    tile.offset[axis] = offset;
    tile.extent[axis] = extent;
    pl_tile_clip(&tile, operand->in_l1);
    if (!operand->transposed)
        return pl_tiler_view(tiler, operand->in_l1, &tile, operand->l0);

    swap_last_two(tile.extent, tile.rank);
    if (tile.valid)
        tile.valid = pl_syms_with(pl_syms_with(tile.valid, last, tile.valid->at[last - 1]),
                                  last - 1, tile.valid->at[last]);
    pl_tensor *slice = pl_tiler_view(tiler, operand->in_l1, &tile, operand->l0);
    pl_tensor_producer(slice)->attrs = PL_ATTRS(pl_attr_bool(PL_KEY_L0_TRANSPOSE, true));
    return slice;
}

static pl_tensor *load_bias(pl_tiler *tiler, pl_tensor *bias, pl_tile tile)
{
    tile = pl_tile_of_operand(tile, bias, tile.rank - 1);
    pl_tile_clip(&tile, bias);
    pl_tensor *in_l1 = pl_tiler_read(tiler, bias, &tile, PL_MEM_L1);
    const pl_tile whole = pl_tile_first(in_l1, in_l1->shape);
    return pl_tiler_view(tiler, in_l1, &whole, PL_MEM_BT);
}

static void multiply_tile(pl_tiler *tiler, const pl_product *product, const cube_size *size,
                          const pl_tile *tile, int64_t group)
{
    feed a = {product->a, product->transposed_a, tile->rank - 1, PL_MEM_L0A};
    feed b = {product->b, product->transposed_b, tile->rank - 2, PL_MEM_L0B};
    const int64_t depth = depth_of(product), step = size->matrix[DEPTH];
    const int64_t stretch = step * size->steps_in_l1;
    const pl_dtype dtype = product->result->raw->dtype;
    pl_tensor *sum = NULL;
    for (int64_t k = 0; k < depth; k += step) {
        if (k % stretch == 0) {
            const int64_t loaded = PL_MIN(stretch, depth - k);
            const pl_tile of_b = along_depth(*tile, &b, group * depth + k, loaded);
            a.in_l1 = load_matrix(tiler, &a, along_depth(*tile, &a, k, loaded));
            b.in_l1 = product->window ? load_columns(tiler, product, &of_b)
                                      : load_matrix(tiler, &b, of_b);
        }
        pl_tensor *inputs[3] = {NULL, NULL, sum};
        inputs[0] = slice_to_l0(tiler, &a, k % stretch, PL_MIN(step, depth - k));
        inputs[1] = slice_to_l0(tiler, &b, k % stretch, PL_MIN(step, depth - k));
        const pl_attrs *attrs = NULL;
        if (!sum && product->bias) {
            inputs[2] = load_bias(tiler, product->bias, *tile);
            attrs = PL_ATTRS(pl_attr_bool(PL_KEY_HAS_BIAS, true));
        }
        sum = pl_tiler_compute(tiler, sum ? PL_OP_A_MULACC_B : PL_OP_A_MUL_B, attrs, inputs,
                               inputs[2] ? 3 : 2,
                               k + step < depth ? pl_accumulator_dtype(dtype) : dtype, tile);
    }
    pl_tiler_write(tiler, sum, product->result, tile);
}

pl_status pl_expand_product(pl_tiler *tiler, const pl_product *product)
{
    cube_size size;
    PL_TRY(choose_size(tiler, product, &size));
    const pl_tensor *result = product->result;
    const pl_ints *tile_size = matrix_shape(&size, size.matrix[ROWS], size.matrix[COLUMNS]);
    PL_TRY(pl_tiler_reserve(tiler, result->shape, tile_size,
                            OPS_PER_STEP * pl_ceil_div(depth_of(product), size.matrix[DEPTH])));

    /* No tile may span two groups, so the walk is by groups, then by tiles within each. */
    const int row_axis = size.batch_axes;
    const int64_t group_rows = result->shape->at[row_axis] / product->groups;
    PL_EACH_TILE (group, result, pl_ints_with(tile_size, row_axis, group_rows)) {
        for (int64_t row = 0; row < group_rows; row += size.matrix[ROWS]) {
            pl_tile tile = group;
            tile.offset[row_axis] += row;
            tile.extent[row_axis] = PL_MIN(size.matrix[ROWS], group_rows - row);
            pl_tile_clip(&tile, result);
            multiply_tile(tiler, product, &size, &tile, group.offset[row_axis] / group_rows);
        }
    }
    return PL_OK;
}

/* A gm_acc input only orders the op after a zeroing that its tiles do not need. */
pl_status pl_expand_matmul(pl_tiler *tiler, pl_op *op)
{
    const pl_product product = {
        .a = op->inputs[0],
        .b = op->inputs[1],
        .bias = pl_attrs_flag(op->attrs, PL_KEY_HAS_BIAS) ? op->inputs[2] : NULL,
        .result = op->outputs[0],
        .transposed_a = pl_attrs_flag(op->attrs, PL_KEY_TRANS_A),
        .transposed_b = pl_attrs_flag(op->attrs, PL_KEY_TRANS_B),
        .groups = 1,
    };
    PL_TRY(pl_expand_product(tiler, &product));
    pl_op_remove(tiler->function, op);
    return PL_OK;
}
