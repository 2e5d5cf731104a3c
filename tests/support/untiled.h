/* Finds arithmetic that the compiler left in a fallback subgraph. */
#ifndef PL_TESTS_SUPPORT_UNTILED_H
#define PL_TESTS_SUPPORT_UNTILED_H

#include "ir/graph.h"

/* For a graph with memory types. PL_FAULT, with the op named in pl_test_error, if a matmul,
 * convolution, element-wise op, reduction or transpose runs on DDR. */
pl_status pl_test_all_tiled(const pl_graph *graph);

#endif
