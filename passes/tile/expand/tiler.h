/* What the parts of ExpandFunction share: tiles, the views and assembles around them, and the
 * choice of their size. New ops take the stamp of the rewrite that the driver has begun. */
#ifndef PL_TILE_EXPAND_TILER_H
#define PL_TILE_EXPAND_TILER_H

#include "dfx/pass.h"

enum { PL_MAX_TILE_OPS = 8000000 };

typedef struct pl_tiler {
    pl_pass_context *cx;
    pl_function *function;
    pl_map views;     /* by a hash of what they read, so that a tile is loaded once */
    pl_map tile_size; /* by tensor: the size of the vector tiles that it was made in */
} pl_tiler;

/* A box of a tensor. */
typedef struct pl_tile {
    int rank;
    int64_t offset[PL_MAX_RANK], extent[PL_MAX_RANK];
    const pl_syms *valid; /* NULL when all of it is */
} pl_tile;

/* Walks over a tensor row by row in tiles of one size, of which the last on each axis is ragged. */
pl_tile pl_tile_first(const pl_tensor *tensor, const pl_ints *size);
bool pl_tile_next(pl_tile *tile, const pl_tensor *tensor, const pl_ints *size);
#define PL_EACH_TILE(tile, tensor, size)                                                           \
    for (pl_tile tile = pl_tile_first(tensor, size); tile.rank;                                    \
         tile.rank *= pl_tile_next(&tile, tensor, size))

const pl_ints *pl_tile_shape(const pl_tile *tile);
/* Sets `valid` to what the tensor has in that box. */
void pl_tile_clip(pl_tile *tile, const pl_tensor *tensor);
/* Turns a tile of a result into the tile of an operand whose first `axes` axes may broadcast. */
pl_tile pl_tile_of_operand(pl_tile tile, const pl_tensor *operand, int axes);
/* The same for a size. */
const pl_ints *pl_size_of_operand(const pl_ints *size, const pl_tensor *operand, int axes);

/* `memory` is PL_MEM_UNKNOWN unless the view stages a matmul operand. */
pl_tensor *pl_tiler_view(pl_tiler *tiler, pl_tensor *source, const pl_tile *tile, pl_memory memory);
/* A view that equal reads share, or the source itself if the tile is all of it. */
pl_tensor *pl_tiler_read(pl_tiler *tiler, pl_tensor *source, const pl_tile *tile, pl_memory memory);
/* Adds an op with one new result of the tile's shape. */
pl_tensor *pl_tiler_compute(pl_tiler *tiler, pl_opcode opcode, const pl_attrs *attrs,
                            pl_tensor *const *inputs, int input_count, pl_dtype dtype,
                            const pl_tile *tile);
/* Gives `value` itself if it has that type. */
pl_tensor *pl_tiler_cast(pl_tiler *tiler, pl_tensor *value, pl_dtype dtype);
/* Stores a tile that pl_tiler_compute has just made, and that nothing reads. */
void pl_tiler_write(pl_tiler *tiler, pl_tensor *value, pl_tensor *result, const pl_tile *tile);
/* Refuses to go past PL_MAX_TILE_OPS. Call it before cutting a shape into tiles. */
pl_status pl_tiler_reserve(pl_tiler *tiler, const pl_ints *shape, const pl_ints *size,
                           int64_t ops_per_tile);

/* The bytes of UB that an op needs at once for tiles of a size. */
typedef int64_t pl_footprint(const pl_op *op, const pl_ints *size);
/* Chooses the size of the vector tiles that `shape` is cut into: that of --tile, else `preferred`,
 * which may be NULL, else one that depends on the shape alone, so that neighbours agree. */
pl_status pl_tiler_choose(pl_tiler *tiler, const pl_op *op, const pl_ints *shape,
                          const pl_ints *preferred, pl_footprint *footprint, const pl_ints **size);
/* Halves an extent, keeping it a multiple of `unit` while it is larger than that. */
int64_t pl_halve_extent(int64_t extent, int64_t unit);
pl_status pl_tiler_refuse(pl_tiler *tiler, const pl_ints *size, int64_t bytes, pl_memory memory);

/* result = a x b + bias, in `groups` blocks of rows that each read their own rows of b. */
typedef struct pl_product {
    pl_tensor *a, *b, *bias, *result;
    bool transposed_a, transposed_b;
    const pl_attrs *window; /* if set, b is an image that stands for its IMG2COL matrix */
    int64_t groups;
} pl_product;
pl_status pl_expand_product(pl_tiler *tiler, const pl_product *product);

/* Adds a map of whole tensors, and cuts it into tiles. */
pl_status pl_tiler_map(pl_tiler *tiler, pl_opcode opcode, pl_tensor *const *inputs, int input_count,
                       pl_tensor *result);

/* Each replaces an op of that pl_tiling by its tiles, or keeps it if it is one already. */
pl_status pl_expand_map(pl_tiler *tiler, pl_op *op);
pl_status pl_expand_sum(pl_tiler *tiler, pl_op *op);
pl_status pl_expand_transpose(pl_tiler *tiler, pl_op *op);
pl_status pl_expand_reduce(pl_tiler *tiler, pl_op *op);
pl_status pl_expand_matmul(pl_tiler *tiler, pl_op *op);
pl_status pl_expand_conv(pl_tiler *tiler, pl_op *op);
pl_status pl_expand_concat(pl_tiler *tiler, pl_op *op);
/* For a plain assemble. */
pl_status pl_expand_assemble(pl_tiler *tiler, pl_op *op);

#endif
