/* SrcDstBufferMerge, OoOSchedule, InsertSync and GlobalMemoryReuse. */
#include "support/pass_fixture.h"

#include "base/random.h"
#include "block/block.h"
#include "dfx/compile.h"
#include "ir/metrics.h"
#include "ops/cost.h"
#include "support/flag_removal.h"
#include "support/random_graph.h"
#include "tile/passes.h"

static const char to_calls[] = "ExpandFunction..SubgraphToFunction";
static const char to_merges[] = "ExpandFunction..SrcDstBufferMerge";
static const char to_schedule[] = "ExpandFunction..OoOSchedule";
static const char to_syncs[] = "ExpandFunction..InsertSync";
static const char to_workspace[] = "ExpandFunction..GlobalMemoryReuse";

static const char chain[] = "input %x : fp32[4,8]\n"
                            "%a = EXP %x\n"
                            "%b = NEG %a\n"
                            "%y = ADD %b, %a\n"
                            "output %y\n";

static const char long_product[] = "input %x : fp16[16,320], %w : fp16[320,16]\n"
                                   "%y = A_MUL_B %x, %w\n"
                                   "output %y\n";

static pl_tensor *result_of(const pl_fixture *fx, pl_opcode opcode)
{
    return pl_test_op(fx, opcode, 0)->outputs[0];
}

static bool is_in_place(const pl_fixture *fx, pl_opcode opcode)
{
    const pl_op *op = pl_test_op(fx, opcode, 0);
    return op->outputs[0]->mem_id == op->inputs[0]->mem_id;
}

static void set_tile(pl_fixture *fx, int64_t rows, int64_t columns)
{
    fx->tuning.tile_rows = rows;
    fx->tuning.tile_columns = columns;
}

static void an_input_is_overwritten_only_by_its_sole_reader(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_merges, chain);
    assert_true(is_in_place(fx, PL_OP_EXP));
    assert_false(is_in_place(fx, PL_OP_NEG));
    assert_true(is_in_place(fx, PL_OP_ADD));
}

static void a_widening_cast_and_a_square_transpose_get_new_buffers(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_merges,
                "input %x : fp16[16,16]\n"
                "%a : fp32 = CAST %x\n"
                "%y = PERMUTE %a perm=[1,0]\n"
                "output %y\n");
    assert_false(is_in_place(fx, PL_OP_CAST));
    assert_false(is_in_place(fx, PL_OP_PERMUTE));
}

static void the_merge_checks_reject_a_live_buffer_and_an_unsorted_leaf(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_calls, chain);
    result_of(fx, PL_OP_NEG)->mem_id = result_of(fx, PL_OP_EXP)->mem_id;
    pl_assert_contains(pl_test_check(fx, pl_pass_src_dst_buffer_merge.post_check), "live-buffer");
    pl_op_place(fx->graph->leaves.at[0], pl_test_op(fx, PL_OP_EXP, 0), NULL);
    pl_assert_contains(pl_test_check(fx, pl_pass_src_dst_buffer_merge.pre_check), "list-order");
}

/* Every step is needed again on the way back, so six tiles of 128 bytes are live at the turn. */
static const char there_and_back[] = "input %x : fp32[4,8]\n"
                                     "%a = ADDS %x SCALAR=1\n"
                                     "%b = ADDS %a SCALAR=2\n"
                                     "%c = ADDS %b SCALAR=3\n"
                                     "%d = ADDS %c SCALAR=4\n"
                                     "%e = ADDS %d SCALAR=5\n"
                                     "%f = NEG %e\n"
                                     "%g = MUL %f, %e\n"
                                     "%h = SUB %g, %d\n"
                                     "%i = MUL %h, %c\n"
                                     "%j = SUB %i, %b\n"
                                     "%y = MUL %j, %a\n"
                                     "output %y\n";

static void tiles_that_just_fit_are_not_spilled(void **state)
{
    pl_fixture *fx = *state;
    fx->platform.capacity[PL_MEM_UB] = 768;
    pl_test_run(fx, to_schedule, there_and_back);
    const pl_metrics metrics = pl_graph_measure(fx->graph);
    assert_int_equal(metrics.spills, 0);
    assert_int_equal(metrics.peak_bytes[PL_MEM_UB], 768);
}

static void one_byte_less_spills_the_tile_that_is_needed_last(void **state)
{
    pl_fixture *fx = *state;
    fx->platform.capacity[PL_MEM_UB] = 767;
    pl_test_run(fx, to_syncs, there_and_back);
    assert_int_equal(pl_graph_measure(fx->graph).spills, 1);
    const pl_op *spill = pl_test_op(fx, PL_OP_COPY_OUT, 0);
    assert_string_equal(spill->lineage.rule, "spill");
    assert_ptr_equal(spill->inputs[0], result_of(fx, PL_OP_ADDS));
    pl_assert_remark(fx, "leaf0 spills 1 tile");
}

static void a_spill_moves_only_the_rows_that_are_valid_in_its_call(void **state)
{
    pl_fixture *fx = *state;
    fx->platform.capacity[PL_MEM_UB] = 768;
    set_tile(fx, 8, 8);
    pl_test_run(fx, "..InsertSync",
                "input %x : fp32[21,40]\n"
                "%t : fp32[8,40] valid=[RUNTIME_Min(21-i*8,8),40] ="
                " VIEW %x dyn_offset=[i*8,0] valid=[RUNTIME_Min(21-i*8,8),40]\n"
                "%e = EXP %t\n"
                "%s = ROWSUM_SINGLE %e AXIS=1\n"
                "%d = DIV %e, %s\n"
                "%y : fp32[21,40] = ASSEMBLE %d dyn_offset=[i*8,0]\n"
                "output %y\n");
    const pl_op *spill = pl_test_op(fx, PL_OP_COPY_OUT, 0);
    assert_string_equal(spill->lineage.rule, "spill");
    pl_assert_contains(pl_syms_text(spill->move.valid_shape), "RUNTIME_COA_GET_PARAM");
}

static void a_full_l1_loads_a_shared_operand_again_instead_of_spilling(void **state)
{
    pl_fixture *fx = *state;
    static const char product[] = "input %x : fp16[16,32], %w : fp16[32,32]\n"
                                  "%y = A_MUL_B %x, %w\n"
                                  "output %y\n";
    set_tile(fx, 16, 16);
    pl_test_run(fx, to_merges, product);
    const int loads = pl_test_count(fx, PL_OP_COPY_IN);
    fx->graph->platform.capacity[PL_MEM_L1] = 1024;
    pl_assert_ok(pl_test_try(fx, "OoOSchedule,InsertSync"));
    assert_true(pl_test_count(fx, PL_OP_COPY_IN) > loads);
    assert_int_equal(pl_graph_measure(fx->graph).spills, 0);
}

static void operands_that_cannot_fit_together_are_refused(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_merges, chain);
    fx->graph->platform.capacity[PL_MEM_UB] = 255;
    pl_assert_fails(pl_test_try(fx, "OoOSchedule"), PL_BAD_INPUT, "NEG needs 128 bytes of UB");
}

static void a_sum_stays_at_one_address_while_its_operands_alternate(void **state)
{
    pl_fixture *fx = *state;
    set_tile(fx, 16, 16);
    pl_test_run(fx, to_schedule, long_product);
    const pl_op *first = pl_test_op(fx, PL_OP_A_MUL_B, 0);
    const pl_op *second = pl_test_op(fx, PL_OP_A_MULACC_B, 0);
    assert_int_equal(first->outputs[0]->mem_range.start, second->outputs[0]->mem_range.start);
    assert_int_not_equal(first->inputs[0]->mem_range.start, second->inputs[0]->mem_range.start);
    second->outputs[0]->mem_range.start += 1024;
    pl_assert_contains(pl_test_check(fx, pl_pass_ooo_schedule.post_check), "moved-accumulator");
}

static void a_full_memory_is_not_double_buffered(void **state)
{
    pl_fixture *fx = *state;
    set_tile(fx, 16, 16);
    fx->platform.capacity[PL_MEM_L0A] = 512;
    pl_test_run(fx, to_schedule, long_product);
    assert_int_equal(pl_test_op(fx, PL_OP_A_MULACC_B, 0)->inputs[0]->mem_range.start, 0);
}

static void the_schedule_checks_reject_an_overlap_and_a_tile_without_a_buffer(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_schedule, chain);
    result_of(fx, PL_OP_NEG)->mem_range = result_of(fx, PL_OP_EXP)->mem_range;
    pl_assert_contains(pl_test_check(fx, pl_pass_ooo_schedule.post_check), "overlap");
    result_of(fx, PL_OP_NEG)->mem_id = -1;
    pl_assert_contains(pl_test_check(fx, pl_pass_ooo_schedule.pre_check), "mem-id");
}

static void a_chain_needs_one_flag_in_and_one_out(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_syncs, chain);
    assert_int_equal(pl_test_remove_each_flag(fx->graph, "chain"), 2);
    assert_int_equal(pl_test_count(fx, PL_OP_BAR_V), 2);
}

static void a_core_that_orders_its_vector_ops_gets_no_barrier(void **state)
{
    pl_fixture *fx = *state;
    fx->platform = pl_platform_950;
    pl_test_run(fx, to_syncs, chain);
    assert_int_equal(pl_test_count(fx, PL_OP_BAR_V), 0);
}

static void two_loads_share_the_flag_of_the_later(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_syncs, "input %a : fp32[4,8], %b : fp32[4,8]\n%y = ADD %a, %b\noutput %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_SYNC_SRC), 2);
}

static void event_ids_are_recycled_along_a_long_sum(void **state)
{
    pl_fixture *fx = *state;
    set_tile(fx, 16, 16);
    pl_test_run(fx, to_syncs, long_product);
    int flags_to_matrix = 0;
    PL_EACH_OP (op, fx->graph->leaves.at[0]) {
        if (op->opcode == PL_OP_SYNC_SRC)
            assert_in_range(op->sync.event, 1, PL_EVENT_IDS - 1);
        flags_to_matrix += op->opcode == PL_OP_SYNC_SRC && op->sync.waiter == PL_PIPE_M;
    }
    assert_int_equal(flags_to_matrix, 20);
    assert_int_equal(pl_test_count(fx, PL_OP_BAR_ALL), 0);
    pl_test_remove_each_flag(fx->graph, "long product");
}

/* The loads wait for nothing, so they never learn that one of their flags was taken. */
static void a_pipe_that_runs_out_of_ids_is_drained(void **state)
{
    pl_fixture *fx = *state;
    set_tile(fx, 1, 8);
    pl_test_run(fx, to_syncs, "input %x : fp32[7,8]\n%y = EXP %x\noutput %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_BAR_ALL), 0);
    pl_test_run(fx, to_syncs,
                "input %x : fp32[1,96]\n"
                "%s = ROWSUM_SINGLE %x AXIS=1\n"
                "%y = DIV %x, %s\n"
                "output %y\n");
    assert_true(pl_test_count(fx, PL_OP_BAR_ALL) > 0);
    pl_test_remove_each_flag(fx->graph, "drained");
}

static void the_sync_checks_reject_a_race_and_a_second_run(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_syncs, chain);
    pl_assert_contains(pl_test_check(fx, pl_pass_insert_sync.pre_check), "already-synchronised");
    pl_op_remove(fx->graph->leaves.at[0], pl_test_op(fx, PL_OP_BAR_V, 0));
    pl_assert_contains(pl_test_check(fx, pl_pass_insert_sync.post_check), "race");
}

static const char *four_scans(const char *last)
{
    return pl_intern_format("input %%x : fp32[16,8]\n"
                            "%%a = CUM_SUM %%x axis=0\n"
                            "%%b = CUM_SUM %%a axis=1\n"
                            "%%c = CUM_SUM %%b axis=0\n"
                            "%%y = %s\n"
                            "output %%y\n",
                            last);
}

static pl_storage *place_of_call(const pl_fixture *fx, int nth)
{
    return &pl_test_op(fx, PL_OP_CALL, nth)->outputs[0]->storage;
}

static void a_dead_tensor_gives_its_bytes_to_a_later_one(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_workspace, four_scans("NEG %c"));
    assert_int_equal(place_of_call(fx, 0)->start, place_of_call(fx, 2)->start);
    assert_int_not_equal(place_of_call(fx, 0)->start, place_of_call(fx, 1)->start);
    assert_false(place_of_call(fx, 3)->assigned);
    pl_assert_ir_lacks(fx, "awaits");
}

static void a_tensor_that_is_read_again_keeps_them(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_workspace, four_scans("ADD %c, %a"));
    assert_int_not_equal(place_of_call(fx, 0)->start, place_of_call(fx, 2)->start);
    pl_assert_contains(pl_test_check(fx, pl_pass_global_memory_reuse.pre_check), "already-placed");
    place_of_call(fx, 2)->start = place_of_call(fx, 0)->start;
    pl_assert_contains(pl_test_check(fx, pl_pass_global_memory_reuse.post_check), "workspace");
    place_of_call(fx, 1)->length += PL_WORKSPACE_ALIGN;
    pl_assert_contains(pl_test_check(fx, pl_pass_global_memory_reuse.post_check), "storage-size");
}

static void reuse_across_independent_calls_is_ordered_by_a_token(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_workspace,
                "input %x : fp32[16,8]\n"
                "%a = CUM_SUM %x axis=0\n"
                "%y = CUM_SUM %a axis=0\n"
                "%b = CUM_SUM %a axis=1\n"
                "%c = CUM_SUM %b axis=1\n"
                "%z = CUM_SUM %c axis=1\n"
                "output %y, %z\n");
    pl_assert_remark(fx, "take 1024;");
    pl_assert_ir_has(fx, "awaits");
    PL_EACH_OP (call, fx->graph->root)
        call->awaited_tokens = NULL;
    pl_assert_contains(pl_test_check(fx, pl_pass_global_memory_reuse.post_check), "workspace");
}

static void run_filtered(pl_fixture *fx, pl_rewrite_filter *filter, void *context)
{
    pl_compile_options options = pl_compile_defaults();
    options.verify = true;
    options.filter = filter;
    options.filter_context = context;
    pl_plan_add(&options.plan, &pl_pass_subgraph_to_function);
    for (const pl_pass *const *pass = pl_block_passes; *pass; pass++)
        pl_plan_add(&options.plan, *pass);
    pl_compile_result result;
    pl_assert_ok(pl_compile(fx->graph, &options, &result, &pl_test_error));
    pl_compile_result_release(&result);
    PL_VEC_FREE(&options.plan);
}

static bool skip_rule(void *context, const pl_rewrite *rewrite)
{
    return strcmp(rewrite->rule, context) != 0;
}

static int64_t cycles_without(pl_fixture *fx, char *rule)
{
    set_tile(fx, 16, 16);
    pl_test_run(fx, "ExpandFunction..InferDynShape", long_product);
    run_filtered(fx, skip_rule, rule);
    return pl_function_cycles(fx->graph->leaves.at[0]);
}

static void double_buffering_saves_cycles(void **state)
{
    assert_true(cycles_without(*state, (char[]){""}) <
                cycles_without(*state, (char[]){"double-buffer"}));
}

static bool skip_half(void *context, const pl_rewrite *rewrite)
{
    (void)rewrite;
    return pl_random_int(context, 0, 1) == 0;
}

static void random_graphs_stay_right_and_minimal_whatever_is_skipped(void **state)
{
    pl_fixture *fx = *state;
    const pl_seeds seeds = pl_random_seeds(25);
    int pairs = 0;
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        pl_graph *graph = pl_random_graph(seed, &fx->tuning);
        fx->platform = graph->platform;
        pl_test_adopt(fx, graph);
        pl_assert_ok(pl_test_try(fx, "..InferDynShape"));
        run_filtered(fx, skip_half, &(pl_random){seed});
        pairs += pl_test_remove_each_flag(graph, pl_intern_format("seed %d", (int)seed));
    }
    assert_true(pairs > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(an_input_is_overwritten_only_by_its_sole_reader),
        PL_PASS_TEST(a_widening_cast_and_a_square_transpose_get_new_buffers),
        PL_PASS_TEST(the_merge_checks_reject_a_live_buffer_and_an_unsorted_leaf),
        PL_PASS_TEST(tiles_that_just_fit_are_not_spilled),
        PL_PASS_TEST(one_byte_less_spills_the_tile_that_is_needed_last),
        PL_PASS_TEST(a_spill_moves_only_the_rows_that_are_valid_in_its_call),
        PL_PASS_TEST(a_full_l1_loads_a_shared_operand_again_instead_of_spilling),
        PL_PASS_TEST(operands_that_cannot_fit_together_are_refused),
        PL_PASS_TEST(a_sum_stays_at_one_address_while_its_operands_alternate),
        PL_PASS_TEST(a_full_memory_is_not_double_buffered),
        PL_PASS_TEST(the_schedule_checks_reject_an_overlap_and_a_tile_without_a_buffer),
        PL_PASS_TEST(a_chain_needs_one_flag_in_and_one_out),
        PL_PASS_TEST(a_core_that_orders_its_vector_ops_gets_no_barrier),
        PL_PASS_TEST(two_loads_share_the_flag_of_the_later),
        PL_PASS_TEST(event_ids_are_recycled_along_a_long_sum),
        PL_PASS_TEST(a_pipe_that_runs_out_of_ids_is_drained),
        PL_PASS_TEST(the_sync_checks_reject_a_race_and_a_second_run),
        PL_PASS_TEST(a_dead_tensor_gives_its_bytes_to_a_later_one),
        PL_PASS_TEST(a_tensor_that_is_read_again_keeps_them),
        PL_PASS_TEST(reuse_across_independent_calls_is_ordered_by_a_token),
        PL_PASS_TEST(double_buffering_saves_cycles),
        PL_PASS_TEST(random_graphs_stay_right_and_minimal_whatever_is_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
