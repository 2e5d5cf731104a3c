#include "block/block.h"

const pl_pass *const pl_block_passes[] = {
    &pl_pass_src_dst_buffer_merge,
    &pl_pass_ooo_schedule,
    &pl_pass_insert_sync,
    &pl_pass_global_memory_reuse,
    NULL,
};
