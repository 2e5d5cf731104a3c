/* Decides which ops share a subgraph, without editing the graph. */
#ifndef PL_TILE_GROUPING_H
#define PL_TILE_GROUPING_H

#include "dfx/pass.h"

/* Not counting loads and stores. Only the chain of one matmul tile, which is never cut, exceeds it.
 */
enum { PL_MAX_SUBGRAPH_OPS = 256 };

/* A load fills an on-chip tile from DDR or from nothing. It is in no group, because every subgraph
 * that reads the tile repeats it. */
bool pl_op_is_load(const pl_op *op);

/* The op list must be in topological order. Numbers the subgraphs topologically, sets `subgraph` on
 * all ops but loads and constants, and appends those ops by subgraph, each after its producers.
 * Returns the number of subgraphs. */
int pl_group_ops(pl_pass_context *cx, const pl_function *function, pl_op_list *order);

#endif
