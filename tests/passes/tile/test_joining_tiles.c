/* MergeViewAssemble, SplitLargeFanoutTensor and RemoveRedundantOp. */
#include "support/pass_fixture.h"

#include "ir/query.h"
#include "tile/passes.h"

static const char *offset_of(const pl_fixture *fx, pl_opcode opcode, int nth)
{
    return pl_syms_text(pl_move_offset(&pl_test_op(fx, opcode, nth)->move));
}

static const char view_chain[] = "input %x : fp32[16,16]\n"
                                 "%a : fp32[12,12] = VIEW %x offset=[1,2]\n"
                                 "%b : fp32[8,8] = VIEW %a offset=[3,0]\n"
                                 "%y : fp32[4,4] = VIEW %b offset=[1,4]\n"
                                 "output %y\n";

static void views_of_views_add_their_offsets(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "MergeViewAssemble", view_chain);
    assert_int_equal(pl_test_count(fx, PL_OP_VIEW), 1);
    assert_string_equal(offset_of(fx, PL_OP_VIEW, 0), "[5, 6]");
}

static void a_merged_view_keeps_the_valid_shape_of_the_first(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "MergeViewAssemble",
                "input %x : fp32[16,8]\n"
                "%a : fp32[8,8] valid=[5,8] = VIEW %x offset=[2,0] valid=[5,8]\n"
                "%b : fp32[4,8] valid=[1,8] = VIEW %a offset=[4,0]\n"
                "%y : fp32[4,8] = ASSEMBLE %b\n"
                "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_VIEW), 1);
    assert_string_equal(pl_syms_text(pl_test_op(fx, PL_OP_VIEW, 0)->move.valid_shape), "[1, 8]");
}

static void the_way_through_l1_is_not_merged_away(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "ExpandFunction,MergeViewAssemble",
                "input %a : fp32[8,8]\n"
                "%y = A_MUL_B %a, %a\n"
                "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_VIEW), 3);
}

#define ASSEMBLE_CHAIN                                                                             \
    "input %a : fp32[2,4], %b : fp32[2,4]\n"                                                       \
    "%m : fp32[4,4] = ASSEMBLE %a offset=[0,0]\n"                                                  \
    "%m = ASSEMBLE %b offset=[2,0]\n"                                                              \
    "%y : fp32[8,8] = ASSEMBLE %m offset=[1,3]\n"                                                  \
    "output %y\n"

static void tiles_go_straight_to_their_last_place(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "MergeViewAssemble", ASSEMBLE_CHAIN);
    assert_int_equal(pl_test_count(fx, PL_OP_ASSEMBLE), 2);
    assert_string_equal(offset_of(fx, PL_OP_ASSEMBLE, 1), "[3, 3]");
}

static void an_assembled_tensor_with_another_reader_stays(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "MergeViewAssemble", ASSEMBLE_CHAIN "%z = ABS %m\noutput %z\n");
    assert_int_equal(fx->rewrites, 0);
}

/* Three tiles of four rows, and one view of them. */
static const char *mosaic(int third_row, int view_row, int view_rows)
{
    return pl_intern_format("input %%a : fp32[4,8], %%b : fp32[4,8], %%c : fp32[4,8]\n"
                            "%%m : fp32[12,8] = ASSEMBLE %%a offset=[0,0]\n"
                            "%%m = ASSEMBLE %%b offset=[4,0]\n"
                            "%%m = ASSEMBLE %%c offset=[%d,0]\n"
                            "%%v : fp32[%d,8] = VIEW %%m offset=[%d,0]\n"
                            "%%y = NEG %%v\n"
                            "output %%y\n",
                            third_row, view_rows, view_row);
}

static void a_reader_inside_one_tile_reads_that_tile(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "SplitLargeFanoutTensor", mosaic(8, 5, 3));
    assert_string_equal(pl_test_op(fx, PL_OP_VIEW, 0)->inputs[0]->raw->symbol, "b");
    assert_string_equal(offset_of(fx, PL_OP_VIEW, 0), "[1, 0]");
    assert_int_equal(pl_test_count(fx, PL_OP_ASSEMBLE), 0);
}

static void a_reader_across_a_seam_waits_for_two_tiles_only(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "SplitLargeFanoutTensor", mosaic(8, 6, 3));
    assert_int_equal(pl_test_op(fx, PL_OP_VIEW, 0)->inputs[0]->producers.count, 2);
    assert_string_equal(offset_of(fx, PL_OP_VIEW, 0), "[2, 0]");
}

static void a_reader_of_every_tile_is_left_alone(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "SplitLargeFanoutTensor", mosaic(8, 3, 6));
    assert_int_equal(fx->rewrites, 0);
}

static void tiles_that_overlap_are_not_split(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "SplitLargeFanoutTensor", mosaic(7, 0, 3));
    assert_int_equal(fx->rewrites, 0);
}

static void a_chain_of_ops_passes_tiles_directly(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = fx->tuning.tile_columns = 8;
    pl_test_run(fx, "ExpandFunction..RemoveRedundantOp",
                "input %x : fp32[20,8]\n"
                "%a = EXP %x\n"
                "%b = NEG %a\n"
                "%y = CONCAT %b, %a axis=1\n"
                "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_VIEW), 3);
    assert_int_equal(pl_test_count(fx, PL_OP_ASSEMBLE), 6);
    assert_int_equal(pl_tensor_producer(pl_test_op(fx, PL_OP_NEG, 2)->inputs[0])->opcode,
                     PL_OP_EXP);
    for (int i = 0; i < 6; i++)
        assert_true(pl_test_op(fx, PL_OP_ASSEMBLE, i)->outputs[0]->is_outcast);
}

static const char needless_copies[] = "input %x : fp32[4,8]\n"
                                      "%a = VIEW %x\n"
                                      "%b = REGISTER_COPY %a\n"
                                      "%c = ASSEMBLE %b\n"
                                      "%unread = EXP %c\n"
                                      "%y = NEG %c\n"
                                      "output %y\n";

static void whole_copies_and_unread_ops_go(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "RemoveRedundantOp", needless_copies);
    assert_int_equal(fx->graph->main->op_count, 1);
}

static void a_producer_writes_straight_into_an_output(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "RemoveRedundantOp",
                "input %x : fp32[4,8]\n"
                "%a = CUM_SUM %x axis=1\n"
                "%y = ASSEMBLE %a\n"
                "output %y\n");
    assert_int_equal(fx->graph->main->op_count, 1);
    assert_true(pl_test_op(fx, PL_OP_CUM_SUM, 0)->outputs[0]->is_outcast);
}

static void a_copy_between_arguments_stays(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "RemoveRedundantOp",
                "input %x : fp32[4,8]\n"
                "%y = REGISTER_COPY %x\n"
                "%a = NEG %x\n"
                "%z = ASSEMBLE %a\n"
                "output %y, %z, %a\n");
    assert_int_equal(fx->rewrites, 0);
}

static void a_whole_view_that_narrows_the_valid_shape_stays(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "RemoveRedundantOp",
                "input %x : fp32[4,8]\n"
                "%a : fp32[4,8] valid=[4,5] = VIEW %x valid=[4,5]\n"
                "%y = ROWSUM_SINGLE %a AXIS=1\n"
                "output %y\n");
    assert_int_equal(fx->rewrites, 0);
}

static bool refuse(void *context, const pl_rewrite *rewrite)
{
    (void)rewrite;
    ++*(int *)context;
    return false;
}

static void assert_asks_the_gate(pl_fixture *fx, const pl_pass *pass, const char *text)
{
    pl_test_load(fx, text);
    const uint64_t before = pl_function_checksum(fx->graph->main);
    int asked = 0;
    fx->filter = refuse;
    fx->filter_context = &asked;
    pl_assert_ok(pl_test_try_pass(fx, pass));
    fx->filter_context = NULL;
    assert_true(asked > 0);
    assert_int_equal(pl_function_checksum(fx->graph->main), before);
}

static void a_refused_rewrite_changes_nothing_and_fails_no_check(void **state)
{
    assert_asks_the_gate(*state, &pl_pass_merge_view_assemble, view_chain);
    assert_asks_the_gate(*state, &pl_pass_merge_view_assemble, ASSEMBLE_CHAIN);
    assert_asks_the_gate(*state, &pl_pass_split_large_fanout_tensor, mosaic(8, 6, 3));
    assert_asks_the_gate(*state, &pl_pass_remove_redundant_op, needless_copies);
}

static void the_checks_reject_work_left_undone(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, view_chain);
    pl_assert_contains(pl_test_check(fx, pl_pass_merge_view_assemble.post_check), "chain-left");
    pl_test_load(fx, needless_copies);
    pl_assert_contains(pl_test_check(fx, pl_pass_remove_redundant_op.post_check), "redundant-op");
}

static void the_checks_reject_bad_offsets(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "SplitLargeFanoutTensor", mosaic(8, 5, 3));
    pl_move *move = &pl_test_op(fx, PL_OP_VIEW, 0)->move;
    move->offset = PL_INTS(5, 0);
    pl_assert_contains(pl_test_check(fx, pl_pass_split_large_fanout_tensor.post_check),
                       "in-bounds");
    move->offset = PL_INTS(1);
    pl_assert_contains(pl_test_check(fx, pl_pass_merge_view_assemble.pre_check), "move-form");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(views_of_views_add_their_offsets),
        PL_PASS_TEST(a_merged_view_keeps_the_valid_shape_of_the_first),
        PL_PASS_TEST(the_way_through_l1_is_not_merged_away),
        PL_PASS_TEST(tiles_go_straight_to_their_last_place),
        PL_PASS_TEST(an_assembled_tensor_with_another_reader_stays),
        PL_PASS_TEST(a_reader_inside_one_tile_reads_that_tile),
        PL_PASS_TEST(a_reader_across_a_seam_waits_for_two_tiles_only),
        PL_PASS_TEST(a_reader_of_every_tile_is_left_alone),
        PL_PASS_TEST(tiles_that_overlap_are_not_split),
        PL_PASS_TEST(a_chain_of_ops_passes_tiles_directly),
        PL_PASS_TEST(whole_copies_and_unread_ops_go),
        PL_PASS_TEST(a_producer_writes_straight_into_an_output),
        PL_PASS_TEST(a_copy_between_arguments_stays),
        PL_PASS_TEST(a_whole_view_that_narrows_the_valid_shape_stays),
        PL_PASS_TEST(a_refused_rewrite_changes_nothing_and_fails_no_check),
        PL_PASS_TEST(the_checks_reject_work_left_undone),
        PL_PASS_TEST(the_checks_reject_bad_offsets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
