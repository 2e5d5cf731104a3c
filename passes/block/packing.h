/* Places blocks with known lifetimes in as few bytes as it can find. */
#ifndef PL_BLOCK_PACKING_H
#define PL_BLOCK_PACKING_H

#include "base/memory.h"

typedef struct pl_packed_block {
    int first, last; /* it is live at both, and in between */
    int64_t bytes;
    int64_t address; /* the result */
} pl_packed_block;

/* The most bytes that are live at one time, which no packing can beat. */
int64_t pl_packing_peak(const pl_packed_block *blocks, size_t count);
/* Gives the bytes used. Each address is a sum of sizes, so it is aligned if they all are. */
int64_t pl_pack(pl_packed_block *blocks, size_t count);

#endif
