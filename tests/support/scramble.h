/* The same graph as another run might have written it. */
#ifndef PL_TESTS_SUPPORT_SCRAMBLE_H
#define PL_TESTS_SUPPORT_SCRAMBLE_H

#include "ir/graph.h"

/* A copy with new magics for ops, tensors and buffers, no lineage, and its ops shuffled wherever
 * their order means nothing. `copies`, which may be NULL, maps each op to its copy. */
pl_graph *pl_scramble(const pl_graph *graph, uint64_t seed, pl_map *copies);

#endif
