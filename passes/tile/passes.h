/* The passes that turn a tensor graph into subgraphs of tiles with explicit copies. */
#ifndef PL_TILE_PASSES_H
#define PL_TILE_PASSES_H

#include "dfx/pass.h"

extern const pl_pass pl_pass_expand_function;
extern const pl_pass pl_pass_merge_view_assemble;
extern const pl_pass pl_pass_split_large_fanout_tensor;
extern const pl_pass pl_pass_remove_redundant_op;
extern const pl_pass pl_pass_assign_memory_type;
extern const pl_pass pl_pass_graph_partition;
extern const pl_pass pl_pass_generate_move_op;
extern const pl_pass pl_pass_pad_local_buffer;
extern const pl_pass pl_pass_infer_dyn_shape;
extern const pl_pass pl_pass_subgraph_to_function;

#endif
