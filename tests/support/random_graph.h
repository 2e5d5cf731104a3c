/* Seeded random tensor graphs, for property tests of the compiler: odd shapes, broadcasts, shared
 * values and several outputs. Values stay near 1, so that no right compiler overflows on them. */
#ifndef PL_TESTS_SUPPORT_RANDOM_GRAPH_H
#define PL_TESTS_SUPPORT_RANDOM_GRAPH_H

#include "dfx/pass.h"

/* The caller frees the graph. Its platform often has small buffers, and `tuning` gets a precision
 * and a tile size that fits them. Arguments are named x0, x1... and y0, y1... */
pl_graph *pl_random_graph(uint64_t seed, pl_tuning *tuning);

/* The seeds that a test should try: $PASSLOUPE_RANDOM_COUNT of them, or else `usual_count`, from
 * $PASSLOUPE_RANDOM_SEED or else 1 on. */
typedef struct pl_seeds {
    uint64_t first, end;
} pl_seeds;
pl_seeds pl_random_seeds(int64_t usual_count);

#endif
