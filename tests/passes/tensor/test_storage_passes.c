/* The passes that choose how a tensor is stored. Every run also verifies the values. */
#include "support/pass_fixture.h"

#include "tensor/passes.h"

#include <math.h>

static pl_dtype result_type(const pl_fixture *fx, pl_opcode opcode)
{
    return pl_test_op(fx, opcode, 0)->outputs[0]->raw->dtype;
}

/* AutoCast */

static const char scaled_exp[] = "input %x : fp32[2]\n"
                                 "%w : fp32[2] = CONSTANT value=[0.1, 3]\n"
                                 "%a = MUL %x, %w node=scale\n"
                                 "%b = EXP %a node=exp\n"
                                 "%y = NEG %b node=exp2\n"
                                 "output %y\n";

static void fp32_is_left_alone_unless_asked(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "AutoCast", scaled_exp);
    assert_int_equal(fx->rewrites, 0);
    assert_false(pl_graph_has(fx->graph, PL_PROP_NARROWED));
}

static void the_inside_narrows_and_the_interface_stays(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.precision = PL_BF16;
    pl_test_run(fx, "AutoCast", scaled_exp);
    pl_assert_opcodes(fx, "CAST CONSTANT MUL EXP NEG CAST");
    assert_int_equal(result_type(fx, PL_OP_EXP), PL_BF16);
    assert_int_equal(fx->graph->main->outcasts.at[0].tensor->raw->dtype, PL_FP32);
    const pl_constant *weights = pl_test_op(fx, PL_OP_CONSTANT, 0)->constant;
    assert_true(fabs(weights->ideal.values[0] - 0.1) < 1e-8);
    assert_true(weights->device.values[0] == pl_dtype_round(PL_BF16, 0.1));
    assert_true(pl_graph_has(fx->graph, PL_PROP_NARROWED));
}

static void an_origin_is_kept_wide_by_its_whole_name(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning = (pl_tuning){PL_FP16, "other,exp"};
    pl_test_run(fx, "AutoCast", scaled_exp);
    assert_int_equal(result_type(fx, PL_OP_MUL), PL_FP16);
    assert_int_equal(result_type(fx, PL_OP_EXP), PL_FP32);
    assert_int_equal(result_type(fx, PL_OP_NEG), PL_FP16);
}

static void integers_are_not_narrowed(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.precision = PL_FP16;
    pl_test_run(fx, "AutoCast", "input %x : int32[4]\n%y = ADD %x, %x\noutput %y\n");
    assert_int_equal(fx->rewrites, 0);
}

static void a_mask_is_clamped_but_a_large_weight_overflows(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.precision = PL_FP16;
    pl_test_run(fx, "AutoCast",
                "input %x : fp32[2]\n%c : fp32[2] = CONSTANT value=[-3.4e38, 70000]\n"
                "%y = ADD %x, %c\noutput %y\n");
    const double *values = pl_test_op(fx, PL_OP_CONSTANT, 0)->constant->device.values;
    assert_true(values[0] == -65504 && isinf(values[1]));
    pl_assert_remark(fx, "stand for infinity");
    pl_assert_remark(fx, "overflow in FP16");

    pl_test_run(fx, "AutoCast", "input %x : fp32[2]\n%y = MULS %x SCALAR=-1e9\noutput %y\n");
    pl_assert_opcodes(fx, "CAST CONSTANT MUL CAST");
}

static void a_cast_of_the_model_that_became_idle_goes(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.precision = PL_FP16;
    pl_test_run(fx, "AutoCast",
                "input %x : fp16[4]\n%w : fp32 = CAST %x\n%e = EXP %w\n%y : fp16 = CAST %e\n"
                "output %y\n");
    pl_assert_opcodes(fx, "EXP");
}

static void casting_checks_reject_what_they_should(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.precision = PL_FP16;
    pl_test_load(fx, scaled_exp);
    pl_assert_contains(pl_test_check(fx, pl_pass_auto_cast.post_check), "still computes in FP32");
    pl_test_load(fx, "input %x : fp32[2], %h : fp16[2]\n%y : fp32[2] = ADD %x, %h\noutput %y\n");
    pl_assert_contains(pl_test_check(fx, pl_pass_auto_cast.pre_check), "mixes FP32 and FP16");
}

/* InferTensorFormat */

static pl_layout weight_layout(const pl_fixture *fx, int nth)
{
    return pl_test_op(fx, PL_OP_A_MUL_B, nth)->inputs[1]->raw->layout;
}

static void shared_weights_become_one_nz_constant(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "InferTensorFormat",
                "input %x : fp32[3,20]\n%w : fp32[20,20] = CONSTANT random=1\n"
                "%a = A_MUL_B %x, %w\n%y = A_MUL_B %a, %w trans_b=true\noutput %y\n");
    pl_assert_opcodes(fx, "CONSTANT A_MUL_B A_MUL_B");
    assert_int_equal(weight_layout(fx, 0), PL_LAYOUT_NZ);
    assert_int_equal(weight_layout(fx, 1), PL_LAYOUT_NZ);
}

static void a_vector_op_keeps_its_nd_copy_of_the_weights(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "InferTensorFormat",
                "input %x : fp32[4,4]\n%w : fp32[4,4] = CONSTANT random=1\n"
                "%a = A_MUL_B %x, %w\n%y = MUL %a, %w\noutput %y\n");
    assert_int_equal(weight_layout(fx, 0), PL_LAYOUT_NZ);
    assert_int_equal(pl_test_op(fx, PL_OP_MUL, 0)->inputs[1]->raw->layout, PL_LAYOUT_ND);
}

static void opposite_conversions_cancel(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "InferTensorFormat",
                "input %x : fp32[4,4], %w : fp32[4,4] layout=NZ\n"
                "%nd = TRANS_DATA %w\n%y = A_MUL_B %x, %nd\noutput %y\n");
    pl_assert_opcodes(fx, "A_MUL_B");
    assert_int_equal(weight_layout(fx, 0), PL_LAYOUT_NZ);
}

static void an_activation_is_not_converted(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "InferTensorFormat",
                "input %x : fp32[4,4]\n%e = EXP %x\n%y = A_MUL_B %x, %e\noutput %y\n");
    assert_int_equal(fx->rewrites, 0);
}

static void format_checks_reject_what_they_should(void **state)
{
    pl_fixture *fx = *state;
    const pl_pass *pass = &pl_pass_infer_tensor_format;
    pl_test_load(fx, "%w : fp32[4] = CONSTANT random=1\n%nz : layout=NZ = TRANS_DATA %w\n"
                     "%y = NEG %nz\noutput %y\n");
    pl_assert_contains(pl_test_check(fx, pass->pre_check), "NZ needs two axes");
    pl_assert_contains(pl_test_check(fx, pass->post_check), "fold-conversion");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(fp32_is_left_alone_unless_asked),
        PL_PASS_TEST(the_inside_narrows_and_the_interface_stays),
        PL_PASS_TEST(an_origin_is_kept_wide_by_its_whole_name),
        PL_PASS_TEST(integers_are_not_narrowed),
        PL_PASS_TEST(a_mask_is_clamped_but_a_large_weight_overflows),
        PL_PASS_TEST(a_cast_of_the_model_that_became_idle_goes),
        PL_PASS_TEST(casting_checks_reject_what_they_should),
        PL_PASS_TEST(shared_weights_become_one_nz_constant),
        PL_PASS_TEST(a_vector_op_keeps_its_nd_copy_of_the_weights),
        PL_PASS_TEST(opposite_conversions_cancel),
        PL_PASS_TEST(an_activation_is_not_converted),
        PL_PASS_TEST(format_checks_reject_what_they_should),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
