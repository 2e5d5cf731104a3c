#include "tile/passes.h"

const pl_pass *const pl_tile_passes[] = {
    &pl_pass_expand_function,
    &pl_pass_merge_view_assemble,
    &pl_pass_split_large_fanout_tensor,
    &pl_pass_remove_redundant_op,
    &pl_pass_assign_memory_type,
    &pl_pass_graph_partition,
    &pl_pass_generate_move_op,
    &pl_pass_pad_local_buffer,
    &pl_pass_infer_dyn_shape,
    &pl_pass_subgraph_to_function,
    NULL,
};
