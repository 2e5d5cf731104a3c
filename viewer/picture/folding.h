/* Which ops, and which subgraphs, are alike enough to be drawn as one. */
#ifndef PL_PICTURE_FOLDING_H
#define PL_PICTURE_FOLDING_H

#include "match/match.h"

/* Equal for the tiles of one op, and for the moves that serve one of its operands. */
uint64_t pl_tile_key(const pl_match_op *entry);

/* A subgraph, or a ROOT or a leaf. */
typedef struct pl_region {
    const pl_match_op *first_op;
    uint64_t likeness;
    struct pl_region *model; /* the first that is like it, which may be itself */
    int64_t alike;           /* on a model: how many it stands for */
    int64_t op_count;
    bool uses_cube, uses_vector;
} pl_region;

/* Starts as {0}. */
typedef struct pl_regions {
    pl_map by_key;
    pl_arena arena;
} pl_regions;

void pl_regions_find(pl_regions *regions, const pl_match *match, const pl_match_ops *ops);
/* NULL for an op that is in none of them. */
pl_region *pl_region_of(const pl_regions *regions, const pl_match *match, const pl_match_op *entry);
/* "subgraph 3, one of 12 alike", and "vector, 14 ops each". Interned. */
const char *pl_region_heading(const pl_region *region, const pl_match *match);
const char *pl_region_detail(const pl_region *region, const pl_match *match);
void pl_regions_release(pl_regions *regions);

#endif
