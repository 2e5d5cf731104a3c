#include "support/pass_fixture.h"

#include "ops/cost.h"

static const char two_tiles[] = "input %x : fp32[1000,64] DDR\n"
                                "%a : fp32[4,64] UB = COPY_IN %x\n"
                                "%b : fp32[4,64] UB = EXP %a\n"
                                "%c : fp32[4,64] UB = COPY_IN %x\n"
                                "%d : fp32[4,64] UB = NEG %c\n";

static int64_t cycles_of(const pl_fixture *fx, pl_opcode opcode)
{
    return pl_op_cycles(pl_test_op(fx, opcode, 0));
}

static void a_load_costs_its_tile_and_not_its_source(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, two_tiles);
    assert_int_equal(cycles_of(fx, PL_OP_COPY_IN), 200 + 1024 / 128);
    assert_int_equal(cycles_of(fx, PL_OP_EXP), 20 + 1024 / 256);
}

static void a_matmul_costs_whole_blocks_on_each_axis(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "input %a : fp16[2,1,33], %b : fp16[2,33,17]\n%y = A_MUL_B %a, %b\n");
    assert_int_equal(cycles_of(fx, PL_OP_A_MUL_B), 20 + 2 * 1 * 3 * 2);
}

static void pipes_overlap_until_a_barrier_stops_them(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, two_tiles);
    pl_function *function = fx->graph->main;
    const int64_t load = cycles_of(fx, PL_OP_COPY_IN), map = cycles_of(fx, PL_OP_EXP);
    assert_int_equal(pl_function_cycles(function), 2 * load + map);
    function->stamp.before = pl_test_op(fx, PL_OP_COPY_IN, 1);
    pl_op *marker = pl_op_add(function, PL_OP_BAR_ALL, NULL, 0, NULL, 0);
    assert_int_equal(pl_function_cycles(function), 2 * load + 2 * map);

    pl_op_set_opcode(marker, PL_OP_SYNC_SRC);
    marker->sync = (pl_sync){PL_PIPE_V, PL_PIPE_MTE2, 1};
    assert_int_equal(pl_function_cycles(function), 2 * load + map);
    pl_op_add(function, PL_OP_SYNC_DST, NULL, 0, NULL, 0)->sync = marker->sync;
    assert_int_equal(pl_function_cycles(function), 2 * load + 2 * map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(a_load_costs_its_tile_and_not_its_source),
        PL_PASS_TEST(a_matmul_costs_whole_blocks_on_each_axis),
        PL_PASS_TEST(pipes_overlap_until_a_barrier_stops_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
