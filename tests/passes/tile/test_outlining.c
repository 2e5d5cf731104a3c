/* PadLocalBuffer, InferDynShape and SubgraphToFunction. */
#include "support/pass_fixture.h"

#include "tile/padding.h"
#include "tile/passes.h"

static const char to_copies[] = "ExpandFunction..GenerateMoveOp";
static const char to_padding[] = "ExpandFunction..PadLocalBuffer";
static const char to_valid_shapes[] = "ExpandFunction..InferDynShape";
static const char to_calls[] = "ExpandFunction..SubgraphToFunction";

static const char odd_rows[] = "input %x : fp32[3,9]\n"
                               "%y = EXP %x\n"
                               "output %y\n";

static const char odd_product[] = "input %x : fp16[3,40], %w : fp16[40,5]\n"
                                  "%y = A_MUL_B %x, %w\n"
                                  "output %y\n";

static pl_tensor *result_of(const pl_fixture *fx, pl_opcode opcode)
{
    return pl_test_op(fx, opcode, 0)->outputs[0];
}

static const char *padded(pl_memory memory, pl_dtype dtype, int64_t rows, int64_t columns)
{
    return pl_ints_text(pl_padded_shape(memory, dtype, pl_ints_of((int64_t[]){rows, columns}, 2)));
}

static void padding_follows_the_memory_and_the_element_width(void **state)
{
    (void)state;
    assert_string_equal(padded(PL_MEM_UB, PL_FP32, 3, 9), "[3, 16]");
    assert_string_equal(padded(PL_MEM_UB, PL_BOOL, 3, 9), "[3, 32]");
    assert_string_equal(padded(PL_MEM_L0C, PL_FP32, 3, 17), "[16, 32]");
    assert_string_equal(padded(PL_MEM_L1, PL_INT8, 3, 17), "[32, 32]");
    assert_string_equal(padded(PL_MEM_BT, PL_FP32, 1, 17), "[1, 32]");
}

static void a_tile_gets_longer_rows_but_keeps_its_shape(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_padding, odd_rows);
    assert_string_equal(pl_ints_text(result_of(fx, PL_OP_EXP)->shape), "[3, 9]");
    assert_string_equal(pl_ints_text(result_of(fx, PL_OP_EXP)->raw->shape), "[3, 16]");
    assert_string_equal(pl_ints_text(result_of(fx, PL_OP_COPY_OUT)->raw->shape), "[3, 9]");
}

static void an_aligned_tile_is_left_alone(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_copies, "input %x : fp32[3,8]\n%y = EXP %x\noutput %y\n");
    pl_assert_ok(pl_test_try(fx, "PadLocalBuffer"));
    assert_int_equal(fx->rewrites, 0);
}

static void a_copy_out_of_l1_takes_the_padded_strides(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_padding, odd_product);
    pl_op *load = pl_test_op(fx, PL_OP_L1_TO_L0A, 0);
    assert_string_equal(pl_syms_text(load->move.raw_shape), "[16, 48]");
    load->move.raw_shape = pl_syms_from_ints(load->inputs[0]->shape);
    pl_assert_contains(pl_test_check(fx, pl_pass_pad_local_buffer.post_check), "stale-strides");
}

static void the_padding_checks_reject_short_rows_and_nz_tiles(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_copies, odd_rows);
    pl_assert_contains(pl_test_check(fx, pl_pass_pad_local_buffer.post_check), "padding");
    result_of(fx, PL_OP_EXP)->raw->layout = PL_LAYOUT_NZ;
    pl_assert_contains(pl_test_check(fx, pl_pass_pad_local_buffer.pre_check), "tile-layout");
}

static const char ragged_rows[] =
    "input %x : fp32[21,8]\n"
    "%t : fp32[8,8] valid=[RUNTIME_Min(21-i*8,8),8] ="
    " VIEW %x dyn_offset=[i*8,0] valid=[RUNTIME_Min(21-i*8,8),8]\n"
    "%e : fp32[8,8] valid=[RUNTIME_Min(21-i*8,8),8] = EXP %t\n"
    "%s : fp32[8,1] valid=[RUNTIME_Min(21-i*8,8),1] = ROWSUM_SINGLE %e AXIS=1\n"
    "%y : fp32[21,1] = ASSEMBLE %s dyn_offset=[i*8,0]\n"
    "output %y\n";

static void a_symbolic_extent_is_carried_to_results_that_declare_none(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_padding, ragged_rows);
    result_of(fx, PL_OP_EXP)->valid_shape = result_of(fx, PL_OP_ROWSUM_SINGLE)->valid_shape = NULL;
    pl_assert_ok(pl_test_try(fx, "InferDynShape"));
    const pl_syms *loaded = result_of(fx, PL_OP_COPY_IN)->valid_shape;
    const pl_syms *summed = result_of(fx, PL_OP_ROWSUM_SINGLE)->valid_shape;
    assert_false(pl_sym_is_int(loaded->at[0], NULL));
    assert_ptr_equal(summed, pl_syms_with(loaded, 1, pl_sym_int(1)));
    assert_string_equal(pl_test_op(fx, PL_OP_EXP, 0)->lineage.rule, "valid-shape");
}

static void a_full_tile_is_valid_up_to_its_shape_and_not_its_padding(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_padding, odd_rows);
    pl_assert_ok(pl_test_try(fx, "InferDynShape"));
    assert_string_equal(pl_syms_text(result_of(fx, PL_OP_EXP)->valid_shape), "[3, 9]");
    assert_int_equal(fx->rewrites, 0);
}

static void the_valid_shape_checks_reject_absent_long_and_flat_ones(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_valid_shapes, odd_rows);
    pl_tensor *tile = result_of(fx, PL_OP_EXP);
    tile->valid_shape = NULL;
    pl_assert_contains(pl_test_check(fx, pl_pass_infer_dyn_shape.post_check), "valid-shape");
    tile->valid_shape = pl_syms_from_ints(tile->raw->shape);
    pl_assert_contains(pl_test_check(fx, pl_pass_infer_dyn_shape.post_check), "valid-fits");
    tile->valid_shape = pl_syms_from_ints(pl_ints_filled(3, 1));
    pl_assert_contains(pl_test_check(fx, pl_pass_infer_dyn_shape.pre_check), "valid-rank");
}

/* The fallback ops keep the two vector ops in subgraphs of their own. */
static const char *two_steps(const char *second)
{
    return pl_intern_format("input %%x : fp32[4,8]\n"
                            "%%a = ADDS %%x SCALAR=1\n"
                            "%%b = CUM_SUM %%a axis=0\n"
                            "%%y = %s\n"
                            "output %%y\n",
                            second);
}

static void equal_subgraphs_share_a_leaf(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_calls, two_steps("ADDS %b SCALAR=1"));
    assert_int_equal(fx->graph->root->op_count, 3);
    assert_int_equal(fx->graph->leaves.count, 2);
    const pl_op *first = pl_test_op(fx, PL_OP_CALL, 0), *last = pl_test_op(fx, PL_OP_CALL, 2);
    assert_int_equal(first->call.callee, last->call.callee);
    assert_ptr_not_equal(first->lineage.parents, last->lineage.parents);
}

static void subgraphs_that_differ_in_a_scalar_do_not(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_calls, two_steps("ADDS %b SCALAR=2"));
    assert_int_equal(fx->graph->leaves.count, 3);
}

static void tiles_at_other_offsets_share_a_leaf_and_the_tail_does_not(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = 1;
    fx->tuning.tile_columns = 8;
    pl_test_run(fx, to_calls, "input %x : fp32[1,259]\n%y = EXP %x\noutput %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_CALL), 5);
    assert_int_equal(fx->graph->leaves.count, 2);
}

static void a_loop_symbol_reaches_the_leaf_only_through_the_call(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_calls, ragged_rows);
    pl_assert_contains(pl_syms_text(pl_test_op(fx, PL_OP_CALL, 0)->call.words), "i*8");
    pl_assert_contains(pl_syms_text(result_of(fx, PL_OP_EXP)->valid_shape),
                       "RUNTIME_COA_GET_PARAM_VALID_SHAPE");
}

static const char *two_writes(int second_row)
{
    return pl_intern_format("input %%a : fp32[2,8], %%b : fp32[2,8]\n"
                            "%%y : fp32[4,8] = ASSEMBLE %%a offset=[0,0]\n"
                            "%%y = ASSEMBLE %%b offset=[%d,0]\n"
                            "output %%y\n",
                            second_row);
}

static void overlapping_writes_are_ordered_by_a_token(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_calls, two_writes(1));
    const char *token = pl_test_op(fx, PL_OP_CALL, 0)->produced_tokens;
    assert_non_null(token);
    assert_string_equal(pl_test_op(fx, PL_OP_CALL, 1)->awaited_tokens, token);
}

static void writes_side_by_side_are_not(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_calls, two_writes(2));
    pl_assert_ir_lacks(fx, "awaits");
}

static void the_outlining_checks_reject_a_crossing_tile_and_a_lost_call(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, to_valid_shapes, odd_rows);
    pl_test_op(fx, PL_OP_COPY_OUT, 0)->subgraph++;
    pl_assert_contains(pl_test_check(fx, pl_pass_subgraph_to_function.pre_check), "crossing-tile");
    pl_test_run(fx, to_calls, two_steps("NEG %b"));
    pl_op_remove(fx->graph->root, pl_test_op(fx, PL_OP_CALL, 2));
    pl_assert_contains(pl_test_check(fx, pl_pass_subgraph_to_function.post_check), "lost-ops");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(padding_follows_the_memory_and_the_element_width),
        PL_PASS_TEST(a_tile_gets_longer_rows_but_keeps_its_shape),
        PL_PASS_TEST(an_aligned_tile_is_left_alone),
        PL_PASS_TEST(a_copy_out_of_l1_takes_the_padded_strides),
        PL_PASS_TEST(the_padding_checks_reject_short_rows_and_nz_tiles),
        PL_PASS_TEST(a_symbolic_extent_is_carried_to_results_that_declare_none),
        PL_PASS_TEST(a_full_tile_is_valid_up_to_its_shape_and_not_its_padding),
        PL_PASS_TEST(the_valid_shape_checks_reject_absent_long_and_flat_ones),
        PL_PASS_TEST(equal_subgraphs_share_a_leaf),
        PL_PASS_TEST(subgraphs_that_differ_in_a_scalar_do_not),
        PL_PASS_TEST(tiles_at_other_offsets_share_a_leaf_and_the_tail_does_not),
        PL_PASS_TEST(a_loop_symbol_reaches_the_leaf_only_through_the_call),
        PL_PASS_TEST(overlapping_writes_are_ordered_by_a_token),
        PL_PASS_TEST(writes_side_by_side_are_not),
        PL_PASS_TEST(the_outlining_checks_reject_a_crossing_tile_and_a_lost_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
