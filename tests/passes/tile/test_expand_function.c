/* ExpandFunction. The fixture compares values, so these tests assert the form of the tiles. */
#include "support/pass_fixture.h"

#include "ir/query.h"
#include "ops/keys.h"
#include "tile/moves.h"
#include "tile/passes.h"

static pl_fixture *with_tiles(void **state, int64_t rows, int64_t columns)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = rows;
    fx->tuning.tile_columns = columns;
    return fx;
}

#define expand(fx, text) pl_test_run(fx, "ExpandFunction", text)

static const char *result_shape(const pl_fixture *fx, pl_opcode opcode, int nth)
{
    return pl_ints_text(pl_test_op(fx, opcode, nth)->outputs[0]->shape);
}

static pl_dtype result_dtype(const pl_fixture *fx, pl_opcode opcode, int nth)
{
    return pl_test_op(fx, opcode, nth)->outputs[0]->raw->dtype;
}

static int views_to(const pl_fixture *fx, pl_memory memory)
{
    int count = 0;
    PL_EACH_OP (op, fx->graph->main)
        count += op->opcode == PL_OP_VIEW && op->move.to == memory;
    return count;
}

static void the_last_tile_is_ragged_and_a_broadcast_is_read_once(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 8);
    expand(fx, "input %x : fp32[10,19], %row : fp32[1,19]\n"
               "%y = SUB %row, %x\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_SUB), 9);
    assert_string_equal(result_shape(fx, PL_OP_SUB, 0), "[4, 8]");
    assert_string_equal(result_shape(fx, PL_OP_SUB, 8), "[2, 3]");
    assert_int_equal(pl_test_count(fx, PL_OP_VIEW), 9 + 3);
    assert_string_equal(pl_test_op(fx, PL_OP_SUB, 8)->lineage.rule, "tile-map");
}

static void an_op_that_is_one_tile_is_kept(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 8);
    expand(fx, "input %x : fp32[4,8]\n"
               "%y = !7 EXP %x\n"
               "output %y\n");
    assert_int_equal(fx->graph->main->op_count, 1);
    assert_int_equal(pl_test_op(fx, PL_OP_EXP, 0)->magic, 7);
}

static void default_tiles_follow_the_size_of_ub(void **state)
{
    pl_fixture *fx = *state;
    const char *text = "input %x : fp32[64,64]\n"
                       "%y = ABS %x\n"
                       "output %y\n";
    expand(fx, text);
    assert_int_equal(pl_test_count(fx, PL_OP_ABS), 1);
    fx->platform.capacity[PL_MEM_UB] = 16384;
    expand(fx, text);
    assert_int_equal(pl_test_count(fx, PL_OP_ABS), 4);
}

static void a_tile_that_cannot_fit_is_refused_with_both_sizes(void **state)
{
    pl_fixture *fx = with_tiles(state, 64, 64);
    fx->platform.capacity[PL_MEM_UB] = 16384;
    pl_test_load(fx, "input %x : fp32[64,64]\n"
                     "%y = ABS %x node=\"/block/Abs\"\n"
                     "output %y\n");
    pl_assert_fails(
        pl_test_try(fx, "ExpandFunction"), PL_BAD_INPUT,
        "ABS from /block/Abs: tiles of [64, 64] need 32768 bytes of UB, which has 16384");
}

static void a_symbolic_tail_gives_each_tile_its_own_window(void **state)
{
    pl_fixture *fx = with_tiles(state, 3, 8);
    expand(fx, "input %x : fp32[21,20]\n"
               "tensor %y : fp32[21,20]\n"
               "%t : fp32[8,20] valid=[RUNTIME_Min(21-i*8,8),20] ="
               " VIEW %x dyn_offset=[i*8,0] valid=[RUNTIME_Min(21-i*8,8),20]\n"
               "%s : fp32[8,1] valid=[RUNTIME_Min(21-i*8,8),1] = ROWSUM_SINGLE %t AXIS=1\n"
               "%d : fp32[8,20] valid=[RUNTIME_Min(21-i*8,8),20] = SUB %t, %s\n"
               "%y = ASSEMBLE %d dyn_offset=[i*8,0]\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_SUB), 9);
    const pl_syms *first = pl_test_op(fx, PL_OP_SUB, 0)->outputs[0]->valid_shape;
    const pl_syms *last = pl_test_op(fx, PL_OP_SUB, 8)->outputs[0]->valid_shape;
    assert_false(pl_sym_is_int(last->at[0], NULL));
    assert_ptr_not_equal(first->at[0], last->at[0]);
    assert_ptr_equal(last->at[1], pl_sym_int(4));
}

static void a_reduction_merges_its_tiles_before_it_folds(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 8);
    expand(fx, "input %x : fp32[6,35]\n"
               "%y = ROWMAX_SINGLE %x AXIS=1\n"
               "%z = ROWSUM_SINGLE %x AXIS=0\n"
               "output %y, %z\n");
    assert_int_equal(pl_test_count(fx, PL_OP_PAIRMAX), 2 * 4);
    assert_int_equal(pl_test_count(fx, PL_OP_ROWMAX_SINGLE), 2);
    assert_int_equal(pl_test_count(fx, PL_OP_PAIRSUM), 5);
    assert_int_equal(pl_test_count(fx, PL_OP_ROWSUMLINE), 5);
}

static void partial_sums_are_wide_but_partial_maxima_are_not(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 16);
    expand(fx, "input %x : fp16[4,40]\n"
               "%y = ROWSUM_SINGLE %x AXIS=1\n"
               "%z = ROWMAX_SINGLE %x AXIS=1\n"
               "output %y, %z\n");
    assert_int_equal(result_dtype(fx, PL_OP_PAIRSUM, 0), PL_FP32);
    assert_int_equal(result_dtype(fx, PL_OP_PAIRMAX, 0), PL_FP16);
}

static void the_parts_of_a_split_k_product_are_added_unless_that_rounds(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 8);
    expand(fx, "input %a : int32[8,8], %b : int32[8,8], %h : fp16[8,8]\n"
               "%y = REDUCE_ACC %a, %b, %a\n"
               "%z = REDUCE_ACC %h, %h, %h\n"
               "output %y, %z\n");
    assert_int_equal(pl_test_count(fx, PL_OP_ADD), 2 * 2);
    assert_int_equal(result_dtype(fx, PL_OP_REDUCE_ACC, 0), PL_FP16);
}

static void a_transpose_reads_the_mirrored_tile(void **state)
{
    pl_fixture *fx = with_tiles(state, 2, 4);
    expand(fx, "input %x : fp32[5,5,5]\n" /* a cube, so a wrong order still has the right shape */
               "%y = PERMUTE %x perm=[1,2,0]\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_PERMUTE), 6);
    assert_string_equal(result_shape(fx, PL_OP_VIEW, 0), "[4, 5, 2]");
    assert_string_equal(result_shape(fx, PL_OP_PERMUTE, 0), "[5, 2, 4]");
}

static void a_matmul_is_cut_along_all_three_axes(void **state)
{
    pl_fixture *fx = with_tiles(state, 16, 16);
    expand(fx, "input %a : fp16[20,70], %b : fp16[33,70], %bias : fp16[1,33]\n"
               "%y = A_MUL_B %a, %b, %bias trans_b=true has_bias=true\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_A_MUL_B), 2 * 3);
    assert_int_equal(pl_test_count(fx, PL_OP_A_MULACC_B), 2 * 3 * 4);
    assert_int_equal(views_to(fx, PL_MEM_BT), 2 * 3);
    assert_int_equal(views_to(fx, PL_MEM_L1), 2 * 2 + 3 * 2 + 3);
    assert_int_equal(result_dtype(fx, PL_OP_A_MULACC_B, 2), PL_FP32);
    assert_int_equal(result_dtype(fx, PL_OP_A_MULACC_B, 3), PL_FP16);
}

static void a_batched_matmul_shares_the_operand_that_broadcasts(void **state)
{
    pl_fixture *fx = *state;
    fx->platform.capacity[PL_MEM_L0C] = 2048;
    expand(fx, "input %a : int8[3,9,16], %b : int8[1,9,16]\n"
               "%y : int32[3,16,16] = A_MUL_B %a, %b trans_a=true\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_A_MUL_B), 3);
    assert_int_equal(views_to(fx, PL_MEM_L1), 3 + 1);
}

static void a_matmul_that_rectifies_stays_whole_and_says_why(void **state)
{
    pl_fixture *fx = with_tiles(state, 16, 16);
    expand(fx, "input %a : fp32[40,40]\n"
               "%y = A_MUL_B %a, %a relu_type=1\n"
               "output %y\n");
    assert_int_equal(fx->graph->main->op_count, 1);
    pl_assert_remark(fx, "stays whole: it scales or rectifies its result");
}

static void a_convolution_multiplies_one_im2col_tile_at_a_time(void **state)
{
    pl_fixture *fx = with_tiles(state, 16, 16);
    expand(fx, "input %x : fp32[1,6,9,7]\n"
               "%w : fp32[4,3,3,3] = CONSTANT random=1\n"
               "%b : fp32[4] = CONSTANT random=2\n"
               "%y = CONV %x, %w, %b groups=2 strides=[2,1] dilations=[1,1] pads=[1,1,1,1]\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_CONV), 0);
    assert_int_equal(pl_test_count(fx, PL_OP_IMG2COL), 2 * 3);
    assert_string_equal(result_shape(fx, PL_OP_IMG2COL, 0), "[1, 27, 16]");
    assert_int_equal(pl_test_count(fx, PL_OP_CONSTANT), 2);
}

static void a_depthwise_convolution_reads_tiles_with_their_halos(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 4);
    expand(fx, "input %x : fp32[1,3,10,4], %w : fp32[3,1,3,3]\n"
               "%y = CONV %x, %w groups=3 strides=[1,1] dilations=[1,1] pads=[1,1,1,1]\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_CONV), 3);
    assert_int_equal(pl_test_count(fx, PL_OP_IMG2COL), 0);
    assert_string_equal(pl_ints_text(pl_test_op(fx, PL_OP_CONV, 1)->inputs[0]->shape),
                        "[1, 3, 6, 4]");
}

static void a_depthwise_window_wholly_in_the_padding_goes_to_the_cube(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 4);
    expand(fx, "input %x : fp32[1,2,5], %w : fp32[2,1,2]\n"
               "%y = CONV %x, %w groups=2 strides=[1] dilations=[1] pads=[2,0]\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_CONV), 0);
    pl_assert_remark(fx, "a window lies wholly in the padding");
}

static void a_concatenation_becomes_assembles(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 8);
    expand(fx, "input %a : fp32[4,11], %b : fp32[4,3]\n"
               "%y = CONCAT %a, %b, %a axis=1\n"
               "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_CONCAT), 0);
    assert_int_equal(pl_test_count(fx, PL_OP_ASSEMBLE), 2 + 1 + 2);
}

static void an_op_without_a_tiling_stays_whole(void **state)
{
    pl_fixture *fx = with_tiles(state, 4, 8);
    expand(fx, "input %x : fp32[10,19]\n"
               "%y = CUM_SUM %x axis=1\n"
               "output %y\n");
    assert_int_equal(fx->graph->main->op_count, 1);
}

static bool marks_writes_as_ordered(pl_fixture *fx, int second_row)
{
    expand(fx, pl_intern_format("input %%a : fp32[4,8], %%b : fp32[4,8]\n"
                                "%%y : fp32[8,8] = ASSEMBLE %%a offset=[0,0]\n"
                                "%%y = ASSEMBLE %%b offset=[%d,0]\n"
                                "output %%y\n",
                                second_row));
    return pl_op_keeps_order(pl_test_op(fx, PL_OP_ASSEMBLE, 0));
}

static void only_writes_that_overlap_are_ordered(void **state)
{
    assert_true(marks_writes_as_ordered(*state, 3));
    assert_false(marks_writes_as_ordered(*state, 4));
}

static void the_checks_reject_calls_and_untiled_ops(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "input %x : fp32[512,512]\n"
                     "%y = ABS %x\n"
                     "%z = A_MUL_B %x, %x\n"
                     "%w : fp32[512,512] = VIEW %x to=L0A\n"
                     "CALL %x\n"
                     "output %y, %z, %w\n");
    pl_assert_contains(pl_test_check(fx, pl_pass_expand_function.pre_check), "no-calls");
    const char *failures = pl_test_check(fx, pl_pass_expand_function.post_check);
    pl_assert_contains(failures, "tile-fits: it was not cut");
    pl_assert_contains(failures, "tile-fits: its tile takes 1048576 bytes");
    pl_assert_contains(failures, "staged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(the_last_tile_is_ragged_and_a_broadcast_is_read_once),
        PL_PASS_TEST(an_op_that_is_one_tile_is_kept),
        PL_PASS_TEST(default_tiles_follow_the_size_of_ub),
        PL_PASS_TEST(a_tile_that_cannot_fit_is_refused_with_both_sizes),
        PL_PASS_TEST(a_symbolic_tail_gives_each_tile_its_own_window),
        PL_PASS_TEST(a_reduction_merges_its_tiles_before_it_folds),
        PL_PASS_TEST(partial_sums_are_wide_but_partial_maxima_are_not),
        PL_PASS_TEST(the_parts_of_a_split_k_product_are_added_unless_that_rounds),
        PL_PASS_TEST(a_transpose_reads_the_mirrored_tile),
        PL_PASS_TEST(a_matmul_is_cut_along_all_three_axes),
        PL_PASS_TEST(a_batched_matmul_shares_the_operand_that_broadcasts),
        PL_PASS_TEST(a_matmul_that_rectifies_stays_whole_and_says_why),
        PL_PASS_TEST(a_convolution_multiplies_one_im2col_tile_at_a_time),
        PL_PASS_TEST(a_depthwise_convolution_reads_tiles_with_their_halos),
        PL_PASS_TEST(a_depthwise_window_wholly_in_the_padding_goes_to_the_cube),
        PL_PASS_TEST(a_concatenation_becomes_assembles),
        PL_PASS_TEST(an_op_without_a_tiling_stays_whole),
        PL_PASS_TEST(only_writes_that_overlap_are_ordered),
        PL_PASS_TEST(the_checks_reject_calls_and_untiled_ops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
