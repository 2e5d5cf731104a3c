/* Which ops can be cut into tiles, and what a tile takes on chip. */
#ifndef PL_TILE_TILING_H
#define PL_TILE_TILING_H

#include "ir/function.h"
#include "ir/platform.h"

typedef enum pl_tiling {
    PL_TILING_NONE, /* the op stays whole and runs on DDR */
    PL_TILING_MAP,  /* each result element comes from the same place in every operand */
    PL_TILING_PAIR, /* merges tiles of unequal length; it runs in UB but is cut no further */
    PL_TILING_SUM,  /* of any number of operands of one shape */
    PL_TILING_REDUCE,
    PL_TILING_TRANSPOSE,
    PL_TILING_MATMUL,
    PL_TILING_CONV,
    PL_TILING_CONCAT,
} pl_tiling;

/* For an op that would have a tiling but for its operands or attributes, *obstacle says why not;
 * else it is NULL. `obstacle` itself may be NULL. */
pl_tiling pl_op_tiling(const pl_op *op, const char **obstacle);
bool pl_conv_is_depthwise(const pl_op *conv);
/* Whether the vector unit can run the op as it is, with all its operands in UB together. */
bool pl_op_fits_vector_unit(const pl_op *op, const pl_platform *platform);

/* With padding. Past any buffer's size it saturates, so that a few can be added. */
int64_t pl_tile_bytes(pl_memory memory, pl_dtype dtype, const pl_ints *shape);
/* The type in which sums of that type are kept: at least 32 bits wide. */
pl_dtype pl_accumulator_dtype(pl_dtype dtype);

#endif
