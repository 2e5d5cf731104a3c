/* The shape in which the core stores a tile. */
#ifndef PL_TILE_PADDING_H
#define PL_TILE_PADDING_H

#include "base/intern.h"
#include "ir/types.h"

/* UB rows are whole blocks of 32 bytes, and BT rows of 64. In L1 and L0 the last two axes are
 * multiples of 16, or of 32 for 8-bit and 64 for 4-bit elements. `shape` is static. */
const pl_ints *pl_padded_shape(pl_memory memory, pl_dtype dtype, const pl_ints *shape);

#endif
