/* The tensor passes that infer, fold and remove. Every run also verifies the values. */
#include "support/pass_fixture.h"

#include "ir/query.h"
#include "tensor/passes.h"

/* InferShape */

static void a_partial_view_makes_its_readers_partial(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "InferShape",
                "input %x : fp32[4,8]\n"
                "%v : [4,8] = VIEW %x offset=[0,0] valid=[3,8]\n"
                "%e = EXP %v\n"
                "%whole = EXP %x\n"
                "%y : fp32[4,8] = ASSEMBLE %e offset=[0,0]\n"
                "output %y, %whole\n");
    assert_string_equal(pl_syms_text(pl_test_op(fx, PL_OP_EXP, 0)->outputs[0]->valid_shape),
                        "[3, 8]");
    assert_null(pl_test_op(fx, PL_OP_EXP, 1)->outputs[0]->valid_shape);
}

static void an_open_type_is_filled_in(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "input %x : fp16[2,3]\n%t = PERMUTE %x perm=[1,0]\n%y = NEG %t\noutput %y\n");
    pl_raw *open = pl_test_op(fx, PL_OP_PERMUTE, 0)->outputs[0]->raw;
    open->dtype = PL_DTYPE_UNKNOWN;
    pl_assert_contains(pl_test_check(fx, pl_pass_infer_shape.post_check), "typed-results");
    pl_test_try(fx, "InferShape");
    assert_int_equal(open->dtype, PL_FP16);
    assert_string_equal(pl_test_check(fx, pl_pass_infer_shape.post_check), "");

    fx->graph->main->incasts.at[0].tensor->raw->dtype = PL_DTYPE_UNKNOWN;
    pl_assert_contains(pl_test_check(fx, pl_pass_infer_shape.pre_check), "input 0 has no type");
}

static void a_wrong_declaration_is_not_overruled(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "input %x : fp32[2,3]\n%y : fp32[2,3] = PERMUTE %x perm=[1,0]\noutput %y\n");
    pl_assert_fails(pl_test_try(fx, "InferShape"), PL_FAULT, "the input");
}

/* ConstantFolding */

static void a_chain_folds_and_keeps_both_values(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "ConstantFolding",
                "input %x : fp16[2]\n"
                "%c : fp16[2] = CONSTANT value=[1, 2048]\n"
                "%third = DIVS %c SCALAR=3\n"
                "%sum = ADD %third, %c\n"
                "%y = ADD %x, %sum\n"
                "output %y\n");
    pl_assert_opcodes(fx, "CONSTANT ADD");
    const pl_constant *folded = pl_test_op(fx, PL_OP_CONSTANT, 0)->constant;
    assert_true(folded->ideal.values[1] == 2048.0 / 3 + 2048);
    assert_true(folded->device.values[1] == 2730);
}

static void a_constant_with_another_reader_survives_folding(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "ConstantFolding",
                "input %x : fp32[2]\n"
                "%c : fp32[2] = CONSTANT value=[1, 2]\n"
                "%n = NEG %c\n"
                "%y = ADD %x, %c\n"
                "output %y, %n\n");
    pl_assert_opcodes(fx, "CONSTANT CONSTANT REGISTER_COPY ADD");
}

static void a_large_broadcast_is_not_folded(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "ConstantFolding",
                "%c : fp32[1,300] = CONSTANT random=1\n%y : [300,300] = EXPAND %c\noutput %y\n");
    pl_assert_opcodes(fx, "CONSTANT EXPAND");
    pl_assert_remark(fx, "300 constant elements would become 90000");
}

static void folding_checks_reject_bad_constants(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "%c : fp16[1] = CONSTANT value=[1]\n%y = NEG %c\noutput %y\n");
    pl_op *op = pl_test_op(fx, PL_OP_CONSTANT, 0);
    op->lineage.pass = pl_intern("ConstantFolding");
    op->constant->device.values[0] = 0.1;
    pl_assert_contains(pl_test_check(fx, pl_pass_constant_folding.post_check), "constant-rounded");
    op->outputs[0]->raw->dtype = PL_FP32;
    pl_assert_contains(pl_test_check(fx, pl_pass_constant_folding.pre_check), "constant-fits");
}

/* RemoveRedundantReshape */

static const char reshape_round_trip[] = "input %x : fp32[2,6]\n"
                                         "%a : [3,4] = RESHAPE %x\n"
                                         "%b : [12] = RESHAPE %a\n"
                                         "%c : [2,6] = RESHAPE %b\n"
                                         "%y = EXP %c\n"
                                         "output %y\n";

static void a_round_trip_of_reshapes_goes(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "RemoveRedundantReshape", reshape_round_trip);
    pl_assert_opcodes(fx, "EXP");
}

static void a_reshape_with_a_reader_of_its_own_stays(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "RemoveRedundantReshape",
                "input %x : fp32[2,6]\n"
                "%a : [3,4] = RESHAPE %x\n"
                "%b : [6,2] = RESHAPE %a\n"
                "output %a, %b\n");
    pl_assert_opcodes(fx, "RESHAPE RESHAPE");
    assert_true(pl_test_op(fx, PL_OP_RESHAPE, 1)->inputs[0]->is_incast);
}

static void reshapes_of_partial_tensors_stay(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "InferShape,RemoveRedundantReshape",
                "input %x : fp32[4,6]\n"
                "%v : [4,6] = VIEW %x offset=[0,0] valid=[3,6]\n"
                "%a : [4,2,3] valid=[3,2,3] = RESHAPE %v validShape=sym:[3,2,3]\n"
                "%b : [4,6] valid=[3,6] = RESHAPE %a validShape=sym:[3,6]\n"
                "%y : fp32[4,6] = ASSEMBLE %b offset=[0,0]\n"
                "output %y\n");
    assert_int_equal(pl_test_count(fx, PL_OP_RESHAPE), 2);
    pl_assert_remark(fx, "only part of a tensor may be valid");
}

static void reshape_checks_reject_what_they_should(void **state)
{
    pl_fixture *fx = *state;
    const pl_pass *pass = &pl_pass_remove_redundant_reshape;
    pl_test_load(fx, reshape_round_trip);
    assert_string_equal(pl_test_check(fx, pass->pre_check), "");
    pl_assert_contains(pl_test_check(fx, pass->post_check), "reshape-chain");
    pl_test_load(fx, "input %x : fp32[2,6]\n%y : fp32[5,2] = RESHAPE %x\noutput %y\n");
    pl_assert_contains(pl_test_check(fx, pass->pre_check), "[2, 6] cannot become [5, 2]");
}

/* CommonOperationEliminate */

static const char twin_chains[] = "input %x : fp32[4], %z : fp32[4]\n"
                                  "%c : fp32[4] = CONSTANT value=[1,2,3,4]\n"
                                  "%d : fp32[4] = CONSTANT value=[1,2,3,4]\n"
                                  "%a = ADD %x, %c\n"
                                  "%b = ADD %d, %x\n"
                                  "%p = MUL %a, %z\n"
                                  "%q = MUL %b, %z\n"
                                  "%y = MAXIMUM %p, %q\n"
                                  "output %y\n";

static void twin_chains_merge_in_one_sweep(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "CommonOperationEliminate", twin_chains);
    pl_assert_opcodes(fx, "CONSTANT ADD MUL MAXIMUM");
}

static void ops_that_only_look_alike_stay(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "CommonOperationEliminate",
                "input %x : fp32[4], %z : fp32[4]\n"
                "%a = SUB %x, %z\n"
                "%b = SUB %z, %x\n"
                "%c = MULS %a SCALAR=2\n"
                "%d = MULS %a SCALAR=3\n"
                "%e : [2] = VIEW %b offset=[0]\n"
                "%f : [2] = VIEW %b offset=[2]\n"
                "%g : fp16 = CAST %x\n"
                "%h : bf16 = CAST %x\n"
                "%y1 = ADD %c, %d\n%y2 = ADD %e, %f\n%y3 = NEG %g\n%y4 = NEG %h\n"
                "output %y1, %y2, %y3, %y4\n");
    assert_int_equal(fx->rewrites, 0);
}

static void an_op_kept_in_fp32_is_no_twin_of_a_narrow_one(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning = (pl_tuning){PL_FP16, "wide"};
    pl_test_run(fx, "CommonOperationEliminate",
                "input %x : fp32[4]\n"
                "%a = EXP %x node=wide\n%b = EXP %x node=narrow\n%y = ADD %a, %b\noutput %y\n");
    assert_int_equal(fx->rewrites, 0);
}

static void merging_checks_reject_what_they_should(void **state)
{
    pl_fixture *fx = *state;
    const pl_pass *pass = &pl_pass_common_operation_eliminate;
    pl_test_load(fx, twin_chains);
    pl_assert_contains(pl_test_check(fx, pass->post_check), "it repeats");
    pl_test_load(fx, "input %x : fp32[4,4]\n%y : fp32[2,4] = VIEW %x offset=[2]\noutput %y\n");
    pl_assert_contains(pl_test_check(fx, pass->pre_check), "offset-rank");
}

/* DeadOperationEliminate */

static const char dead_chain[] = "input %x : fp32[4], %unread : fp32[4]\n"
                                 "%a = EXP %x\n"
                                 "%b = NEG %a\n"
                                 "%c = ADD %b, %unread\n"
                                 "%y = ABS %a\n"
                                 "output %y\n";

static void a_dead_chain_goes_and_the_inputs_stay(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "DeadOperationEliminate", dead_chain);
    pl_assert_opcodes(fx, "EXP ABS");
    assert_int_equal(fx->graph->main->incasts.count, 2);
}

static void a_write_that_an_alias_shows_is_not_dead(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "DeadOperationEliminate",
                "input %x : fp32[4]\n"
                "tensor %y : fp32[4]\n"
                "%alias@y = NEG %x\n"
                "output %y\n");
    pl_assert_opcodes(fx, "NEG");
}

static void dead_op_checks_reject_what_they_should(void **state)
{
    pl_fixture *fx = *state;
    const pl_pass *pass = &pl_pass_dead_operation_eliminate;
    pl_test_load(fx, dead_chain);
    pl_assert_contains(pl_test_check(fx, pass->post_check), "nothing reads its result");
    pl_test_load(fx, "input %x : fp32[4]\n%y = EXP %x\n");
    pl_assert_contains(pl_test_check(fx, pass->pre_check), "has no output");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(a_partial_view_makes_its_readers_partial),
        PL_PASS_TEST(an_open_type_is_filled_in),
        PL_PASS_TEST(a_wrong_declaration_is_not_overruled),
        PL_PASS_TEST(a_chain_folds_and_keeps_both_values),
        PL_PASS_TEST(a_constant_with_another_reader_survives_folding),
        PL_PASS_TEST(a_large_broadcast_is_not_folded),
        PL_PASS_TEST(folding_checks_reject_bad_constants),
        PL_PASS_TEST(a_round_trip_of_reshapes_goes),
        PL_PASS_TEST(a_reshape_with_a_reader_of_its_own_stays),
        PL_PASS_TEST(reshapes_of_partial_tensors_stay),
        PL_PASS_TEST(reshape_checks_reject_what_they_should),
        PL_PASS_TEST(twin_chains_merge_in_one_sweep),
        PL_PASS_TEST(ops_that_only_look_alike_stay),
        PL_PASS_TEST(an_op_kept_in_fp32_is_no_twin_of_a_narrow_one),
        PL_PASS_TEST(merging_checks_reject_what_they_should),
        PL_PASS_TEST(a_dead_chain_goes_and_the_inputs_stay),
        PL_PASS_TEST(a_write_that_an_alias_shows_is_not_dead),
        PL_PASS_TEST(dead_op_checks_reject_what_they_should),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
