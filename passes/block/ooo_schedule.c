/* OoOSchedule fixes the order of each leaf's ops and the address of each tile. Memory is settled
 * first, on an order that needs little of it, and the pipes are then overlapped as far as those
 * addresses allow. So the search for speed can never make a leaf run out of memory. */
#include "block/block.h"
#include "block/schedule.h"
#include "ir/query.h"
#include "judge/rules.h"
#include "ops/ops.h"

static pl_status schedule_leaf(pl_pass_context *cx, pl_function *leaf)
{
    PL_TRY(pl_require_whole_tiles(leaf, cx->err));
    PL_TRY(pl_function_sort(leaf, cx->err));
    pl_order_for_memory(leaf);
    PL_TRY(pl_assign_addresses(cx, leaf));
    pl_double_buffer(cx, leaf);
    pl_order_for_pipes(cx, leaf);
    return PL_OK;
}

static pl_status schedule(pl_pass_context *cx)
{
    return pl_rewrite_leaves(cx, schedule_leaf);
}

static void check_tiles_are_named(pl_check_context *check, const pl_graph *graph)
{
    for (size_t i = 0; i < graph->leaves.count; i++) {
        const pl_function *leaf = graph->leaves.at[i];
        PL_EACH_OP (op, leaf) {
            if (op->opcode == PL_OP_CALL || pl_op_has_trait(op, PL_SYNCS))
                pl_check_fail(check, leaf, op, "schedulable",
                              "calls and syncs cannot be reordered");
            for (int k = 0; k < op->output_count; k++)
                if (pl_tensor_is_on_chip(op->outputs[k]) && op->outputs[k]->mem_id < 0)
                    pl_check_fail(check, leaf, op, "mem-id", "its result belongs to no buffer");
        }
    }
}

static void check_schedule(pl_check_context *check, const pl_graph *graph)
{
    for (size_t i = 0; i < graph->leaves.count; i++) {
        const pl_function *leaf = graph->leaves.at[i];
        pl_check_list_order(check, leaf);
        PL_EACH_OP (op, leaf)
            if (op->opcode == PL_OP_A_MULACC_B && op->input_count > 2 && op->output_count > 0 &&
                op->inputs[2]->mem_range.start != op->outputs[0]->mem_range.start)
                pl_check_fail(check, leaf, op, "moved-accumulator",
                              "it adds into address %lld, but the sum so far is at %lld",
                              (long long)op->outputs[0]->mem_range.start,
                              (long long)op->inputs[2]->mem_range.start);
    }
    pl_check_rules(check, graph, PL_RULES_MEMORY);
}

const pl_pass pl_pass_ooo_schedule = {
    .name = "OoOSchedule",
    .summary = "orders each leaf over the pipes, assigns addresses and spills",
    .run = schedule,
    .needs = PL_PROP_OUTLINED | PL_PROP_PADDED,
    .establishes = PL_PROP_SHARED_BUFFERS | PL_PROP_SCHEDULED,
    .pre_check = check_tiles_are_named,
    .post_check = check_schedule,
};
