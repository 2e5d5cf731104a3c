/* AssignMemoryType, GraphPartition and GenerateMoveOp. */
#include "support/pass_fixture.h"

#include "ir/query.h"
#include "ops/keys.h"
#include "support/untiled.h"
#include "tile/engine.h"
#include "tile/grouping.h"
#include "tile/passes.h"

static const char to_memories[] = "ExpandFunction..AssignMemoryType";
static const char to_subgraphs[] = "ExpandFunction..GraphPartition";
static const char to_copies[] = "ExpandFunction..GenerateMoveOp";

/* Vector work on both sides of a matmul, which one subgraph for each unit would make a cycle. */
static const char sandwich[] = "input %x : fp16[8,16], %w : fp16[16,16]\n"
                               "%a = EXP %x\n"
                               "%b = A_MUL_B %a, %w trans_b=true\n"
                               "%y = ADD %a, %b\n"
                               "output %y\n";

static const char chain[] = "input %x : fp32[4,8]\n"
                            "%a = EXP %x\n"
                            "%b = NEG %a\n"
                            "%y = ADD %b, %x\n"
                            "output %y\n";

static int subgraph_of(const pl_fixture *fx, pl_opcode opcode, int nth)
{
    return pl_test_op(fx, opcode, nth)->subgraph;
}

static void a_vector_chain_is_loaded_once_and_stays_in_ub(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_memories, chain);
    assert_int_equal(pl_test_count(fx, PL_OP_CONVERT), 2);
    assert_int_equal(pl_test_op(fx, PL_OP_NEG, 0)->inputs[0]->memory, PL_MEM_UB);
    assert_int_equal(fx->graph->main->outcasts.at[0].tensor->memory, PL_MEM_DDR);
}

static void the_cube_and_vector_units_meet_in_ddr(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_memories, sandwich);
    const pl_op *product = pl_test_op(fx, PL_OP_A_MUL_B, 0);
    assert_int_equal(product->inputs[1]->memory, PL_MEM_L0B);
    assert_int_equal(product->outputs[0]->memory, PL_MEM_L0C);
    assert_int_equal(pl_tensor_consumer(product->outputs[0])->outputs[0]->memory, PL_MEM_DDR);
}

static void a_whole_op_is_a_fallback_subgraph_of_its_own(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_copies,
                "input %x : fp32[4,8]\n"
                "%a = CUM_SUM %x axis=0\n"
                "%b = CUM_SUM %x axis=1\n"
                "%y = MUL %a, %b\n"
                "output %y\n");
    assert_int_equal(pl_op_engine(pl_test_op(fx, PL_OP_CUM_SUM, 0)), PL_ENGINE_FALLBACK);
    assert_int_equal(pl_op_engine(pl_test_op(fx, PL_OP_MUL, 0)), PL_ENGINE_VECTOR);
    assert_int_equal(fx->graph->main->subgraph_count, 3);
}

static void a_matmul_that_cannot_be_tiled_runs_on_ddr(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_copies,
                "input %a : fp32[8,8]\n"
                "%y = A_MUL_B %a, %a relu_type=1\n"
                "output %y\n");
    pl_assert_fails(pl_test_all_tiled(fx->graph), PL_FAULT, "A_MUL_B was not tiled");
}

static void vector_ops_around_a_matmul_are_kept_apart(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_subgraphs, sandwich);
    assert_int_equal(subgraph_of(fx, PL_OP_EXP, 0), 0);
    assert_int_equal(subgraph_of(fx, PL_OP_A_MUL_B, 0), 1);
    assert_int_equal(subgraph_of(fx, PL_OP_ADD, 0), 2);
    assert_true(pl_attrs_flag(pl_test_op(fx, PL_OP_A_MUL_B, 0)->attrs, PL_KEY_IS_CUBE));
    pl_test_run(fx, to_subgraphs, chain);
    assert_int_equal(fx->graph->main->subgraph_count, 1);
}

static void small_clusters_are_bundled_and_each_bundle_repeats_a_shared_load(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = fx->tuning.tile_columns = 8;
    pl_test_run(fx, to_copies,
                "input %x : fp32[80,8], %row : fp32[1,8]\n"
                "%y = ADD %x, %row\n"
                "output %y\n");
    assert_int_equal(fx->graph->main->subgraph_count, 2);
    assert_int_equal(pl_test_count(fx, PL_OP_COPY_IN), 10 + 2);
}

static void a_long_chain_is_cut(void **state)
{
    pl_fixture *fx = *state;
    pl_text text = {0};
    pl_text_add(&text, "input %1 : fp32[2,8]\n");
    for (int i = 1; i <= PL_MAX_SUBGRAPH_OPS + 1; i++)
        pl_text_printf(&text, "%%%d = SIN %%%d\n", i + 1, i);
    pl_text_printf(&text, "output %%%d\n", PL_MAX_SUBGRAPH_OPS + 2);
    pl_test_run(fx, to_subgraphs, pl_text_intern(&text));
    assert_int_equal(subgraph_of(fx, PL_OP_SIN, PL_MAX_SUBGRAPH_OPS - 1), 0);
    assert_int_equal(subgraph_of(fx, PL_OP_SIN, PL_MAX_SUBGRAPH_OPS), 1);
}

/* The first write's value is ready last, so following the data alone would swap the two. */
static void overlapping_writes_keep_their_order(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_copies,
                "input %x : fp32[4,4]\n"
                "%late = A_MUL_B %x, %x\n"
                "%early = NEG %x\n"
                "%y : fp32[6,4] = !101 ASSEMBLE %late offset=[0,0]\n"
                "%y = !102 ASSEMBLE %early offset=[2,0]\n"
                "output %y\n");
    const pl_function *function = fx->graph->main;
    assert_true(pl_function_op(function, 101)->subgraph < pl_function_op(function, 102)->subgraph);
}

/* Loads of such a tensor are chained, which gives each a longer history than the sum before it. */
static void a_matmul_of_an_overwritten_tensor_fits_in_l0(void **state)
{
    pl_fixture *fx = *state;
    fx->platform.capacity[PL_MEM_L0A] = 1024;
    fx->platform.capacity[PL_MEM_L1] = 3072;
    pl_test_run(fx, "ExpandFunction..OoOSchedule",
                "input %x : fp16[4,80], %patch : fp16[4,8], %w : fp16[80,4]\n"
                "%a = ASSEMBLE %x\n"
                "%a = ASSEMBLE %patch offset=[0,10]\n"
                "%y = A_MUL_B %a, %w\n"
                "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_A_MULACC_B), 4);
}

static void each_path_gets_its_own_copy_op(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_copies, sandwich);
    assert_int_equal(pl_test_count(fx, PL_OP_L1_TO_L0A), 1);
    assert_int_equal(pl_test_count(fx, PL_OP_L1_TO_L0BT), 1);
    assert_int_equal(pl_test_count(fx, PL_OP_COPY_OUT), 3);
    assert_int_equal(pl_test_count(fx, PL_OP_CONVERT) + pl_test_count(fx, PL_OP_VIEW), 0);
    const pl_tensor *sums = pl_test_op(fx, PL_OP_A_MUL_B, 0)->outputs[0];
    assert_int_equal(sums->raw->dtype, PL_FP32);
    assert_int_equal(pl_tensor_consumer(sums)->outputs[0]->raw->dtype, PL_FP16);
}

static void a_view_becomes_a_copy_only_if_it_crosses_memories(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_copies,
                "input %x : fp32[8,8]\n"
                "%a : fp32[4,8] = !101 VIEW %x offset=[3,0]\n"
                "%b : fp32[4,8] = !102 VIEW %x offset=[1,0]\n"
                "%y = NEG %a\n"
                "%z = CUM_SUM %b axis=0\n"
                "output %y, %z\n");
    const pl_op *load = pl_function_op(fx->graph->main, 101);
    assert_int_equal(load->opcode, PL_OP_COPY_IN);
    assert_string_equal(pl_syms_text(pl_move_offset(&load->move)), "[3, 0]");
    assert_int_equal(pl_function_op(fx->graph->main, 102)->opcode, PL_OP_VIEW);
}

static void a_graph_that_comes_with_views_on_chip_is_refused(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "input %x : fp32[4,8] DDR\n"
                     "%a : fp32[4,8] UB = VIEW %x\n"
                     "%b : fp32[2,8] UB = VIEW %a offset=[2,0]\n"
                     "%y : fp32[2,8] DDR = ASSEMBLE %b\n"
                     "output %y\n");
    pl_assert_fails(pl_test_try(fx, "GraphPartition"), PL_BAD_INPUT, "no VIEW from UB to UB");
}

static void the_checks_reject_paths_that_the_core_lacks(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "input %x : fp32[4,8] DDR\n"
                     "%a : fp32[4,8] L0A = VIEW %x\n"
                     "%b : fp32[4,8] UB = NEG %x\n");
    pl_assert_contains(pl_test_check(fx, pl_pass_assign_memory_type.pre_check), "staged");
    pl_assert_contains(pl_test_check(fx, pl_pass_assign_memory_type.post_check), "direct-path");
    pl_assert_contains(pl_test_check(fx, pl_pass_generate_move_op.pre_check), "direct-path");
    pl_assert_contains(pl_test_check(fx, pl_pass_generate_move_op.post_check), "explicit-moves");
}

static void the_checks_reject_a_tile_with_two_producers(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "%a : fp32[4,8] UB = VEC_DUP SCALAR=1\n"
                     "%a = VEC_DUP SCALAR=2\n"
                     "%b : fp32[4,8] UB = EXP %a\n");
    pl_assert_contains(pl_test_check(fx, pl_pass_graph_partition.pre_check), "one-producer");
}

static const char *failures_with_exp_in(pl_fixture *fx, int subgraph)
{
    pl_test_run(fx, to_subgraphs, sandwich);
    pl_test_op(fx, PL_OP_EXP, 0)->subgraph = subgraph;
    return pl_test_check(fx, pl_pass_graph_partition.post_check);
}

static void the_checks_reject_a_bad_partition(void **state)
{
    pl_fixture *fx = *state;
    pl_assert_contains(failures_with_exp_in(fx, -1), "has-subgraph");
    pl_assert_contains(failures_with_exp_in(fx, 1), "one-engine");
    pl_assert_contains(failures_with_exp_in(fx, 2), "crossing-tile");
    assert_string_equal(failures_with_exp_in(fx, 0), "");
    PL_EACH_OP (op, fx->graph->main)
        op->subgraph = 2 - op->subgraph;
    pl_assert_contains(pl_test_check(fx, pl_pass_graph_partition.post_check), "subgraph-order");
}

static void the_checks_reject_a_narrow_accumulator(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_copies, sandwich);
    pl_test_op(fx, PL_OP_A_MUL_B, 0)->outputs[0]->raw->dtype = PL_FP16;
    pl_assert_contains(pl_test_check(fx, pl_pass_generate_move_op.post_check), "wide-accumulator");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(a_vector_chain_is_loaded_once_and_stays_in_ub),
        PL_PASS_TEST(the_cube_and_vector_units_meet_in_ddr),
        PL_PASS_TEST(a_whole_op_is_a_fallback_subgraph_of_its_own),
        PL_PASS_TEST(a_matmul_that_cannot_be_tiled_runs_on_ddr),
        PL_PASS_TEST(vector_ops_around_a_matmul_are_kept_apart),
        PL_PASS_TEST(small_clusters_are_bundled_and_each_bundle_repeats_a_shared_load),
        PL_PASS_TEST(a_long_chain_is_cut),
        PL_PASS_TEST(overlapping_writes_keep_their_order),
        PL_PASS_TEST(a_matmul_of_an_overwritten_tensor_fits_in_l0),
        PL_PASS_TEST(each_path_gets_its_own_copy_op),
        PL_PASS_TEST(a_view_becomes_a_copy_only_if_it_crosses_memories),
        PL_PASS_TEST(a_graph_that_comes_with_views_on_chip_is_refused),
        PL_PASS_TEST(the_checks_reject_paths_that_the_core_lacks),
        PL_PASS_TEST(the_checks_reject_a_tile_with_two_producers),
        PL_PASS_TEST(the_checks_reject_a_bad_partition),
        PL_PASS_TEST(the_checks_reject_a_narrow_accumulator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
