/* AlgebraicSimplify, PatternFusion and Decompose. Every run also verifies the values. */
#include "support/pass_fixture.h"

#include "ops/keys.h"
#include "tensor/passes.h"

/* The lines read %x and write %r. Unless %r is to be the output, an ABS follows. */
static const char *around(const char *type, const char *lines)
{
    return pl_intern_format("input %%x : %s\n%s\n%%y = ABS %%r\noutput %%y\n", type, lines);
}

#define assert_simplifies(fx, type, lines, opcodes)                                                \
    (pl_test_run(fx, "AlgebraicSimplify", around(type, lines)), pl_assert_opcodes(fx, opcodes))

/* AlgebraicSimplify */

static void transposes_merge_in_source_order(void **state)
{
    pl_fixture *fx = *state;
    /* A cube, so that a wrong order still has the right shape. */
    assert_simplifies(fx, "fp32[2,2,2]",
                      "%a = PERMUTE %x perm=[1,0,2]\n%r = PERMUTE %a perm=[0,2,1]", "PERMUTE ABS");
    assert_ptr_equal(pl_attrs_ints(pl_test_op(fx, PL_OP_PERMUTE, 0)->attrs, PL_KEY_PERM),
                     PL_INTS(1, 2, 0));
    assert_simplifies(fx, "fp32[2,3,4]",
                      "%a = PERMUTE %x perm=[1,2,0]\n%r = PERMUTE %a perm=[2,0,1]", "ABS");
}

static void only_a_lossless_cast_is_looked_through(void **state)
{
    pl_fixture *fx = *state;
    assert_simplifies(fx, "fp16[8]", "%a : fp32 = CAST %x\n%r : fp16 = CAST %a", "ABS");
    assert_simplifies(fx, "fp32[8]", "%a : fp16 = CAST %x\n%r : fp32 = CAST %a", "CAST CAST ABS");
    pl_assert_remark(fx, "the cast from FP32 to FP16 loses values");
    assert_simplifies(fx, "fp32[8]",
                      "%a : int32 = CAST %x\n%b : bool = CAST %a\n%r : fp32 = CAST %b",
                      "CAST CAST CAST ABS");
}

static void only_exactly_neutral_scalars_go(void **state)
{
    pl_fixture *fx = *state;
    assert_simplifies(fx, "fp32[8]", "%a = MULS %x SCALAR=1\n%r = SUBS %a SCALAR=0", "ABS");
    assert_simplifies(fx, "fp32[8]", "%r = ADDS %x SCALAR=1e-12", "ADDS ABS");
    assert_simplifies(fx, "fp32[8]", "%r = SUBS %x SCALAR=0 reverseOperand=true", "SUBS ABS");
    assert_simplifies(fx, "fp32[8]", "%r = ADDS %x SCALAR=0", "ADDS ABS");
    pl_assert_remark(fx, "turns -0 into +0");
}

static void a_uniform_constant_becomes_a_scalar(void **state)
{
    pl_fixture *fx = *state;
    assert_simplifies(fx, "fp32[2,4]", "%c : fp32[1,1] = CONSTANT value=3\n%r = SUB %c, %x",
                      "SUBS ABS");
    assert_true(pl_attrs_flag(pl_test_op(fx, PL_OP_SUBS, 0)->attrs, PL_KEY_REVERSED));
    assert_simplifies(fx, "fp32[1,2]", "%c : fp32[1,2] = CONSTANT value=[3,4]\n%r = SUB %c, %x",
                      "CONSTANT SUB ABS");
    /* Here the constant gives the result its rows. */
    assert_simplifies(fx, "fp32[1,4]", "%c : fp32[2,4] = CONSTANT value=3\n%r = ADD %x, %c",
                      "CONSTANT ADD ABS");
}

static void an_expand_is_left_to_broadcasting(void **state)
{
    pl_fixture *fx = *state;
    assert_simplifies(fx, "fp32[3,4]",
                      "%m = ROWMAX_SINGLE %x AXIS=1\n%e : [3,4] = EXPAND %m\n%r = SUB %x, %e",
                      "ROWMAX_SINGLE SUB ABS");
    assert_simplifies(fx, "fp32[3,1]", "%e : [3,4] = EXPAND %x\n%r = MUL %x, %e", "EXPAND MUL ABS");
}

static void arithmetic_gets_cheaper_forms(void **state)
{
    pl_fixture *fx = *state;
    assert_simplifies(fx, "fp32[8]", "%r = POWS %x SCALAR=2", "MUL ABS");
    assert_simplifies(fx, "fp32[8]", "%r = POWS %x SCALAR=3", "POWS ABS");
    assert_simplifies(fx, "fp32[8]", "%s = SQRT %x\n%r = DIVS %s SCALAR=1 reverseOperand=true",
                      "RSQRT ABS");
    assert_simplifies(fx, "fp32[8]", "%n = NEG %x\n%r = NEG %n", "ABS");
}

static void moves_that_move_nothing_go(void **state)
{
    pl_fixture *fx = *state;
    assert_simplifies(fx, "fp32[4,4]",
                      "%a : [4,4] = VIEW %x offset=[0,0]\n%b = REGISTER_COPY %a\n"
                      "%c = CONCAT %b axis=0\n%r : [4,4] = EXPAND %c",
                      "ABS");
    assert_simplifies(fx, "fp32[4,4]", "%r : [3,4] = VIEW %x offset=[0,0]", "VIEW ABS");
}

static void an_output_keeps_a_writer(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "AlgebraicSimplify",
                "input %x : fp32[4]\n%e = EXP %x\n"
                "%y = MULS %x SCALAR=1\n%z = MULS %e SCALAR=1\noutput %y, %z\n");
    pl_assert_opcodes(fx, "EXP REGISTER_COPY");
}

static void simplifying_checks_reject_what_they_should(void **state)
{
    pl_fixture *fx = *state;
    const pl_pass *pass = &pl_pass_algebraic_simplify;
    pl_test_load(fx, around("fp32[2,2]", "%r = PERMUTE %x perm=[0,1]"));
    pl_assert_contains(pl_test_check(fx, pass->post_check), "transpose-identity");
    pl_test_load(fx, around("fp32[2,2]", "%r : fp32[2,2] = PERMUTE %x perm=[1,1]"));
    pl_assert_contains(pl_test_check(fx, pass->pre_check), "permutation");
}

/* PatternFusion */

static const char *conv_norm(const char *variance, const char *outputs)
{
    return pl_intern_format(
        "input %%x : fp32[1,2,5,5]\n"
        "%%w : fp32[3,2,3,3] = CONSTANT random=1\n"
        "%%b : fp32[3] = CONSTANT random=2\n"
        "%%scale : fp32[3] = CONSTANT random=3\n"
        "%%mean : fp32[3] = CONSTANT random=4\n"
        "%%variance : fp32[3] = CONSTANT value=%s\n"
        "%%c = CONV %%x, %%w, %%b strides=[1,1] dilations=[1,1] pads=[1,1,1,1] node=conv\n"
        "%%y = BATCH_NORM %%c, %%scale, %%b, %%mean, %%variance epsilon=1e-80 node=norm\n"
        "output %s\n",
        variance, outputs);
}

static void a_batch_norm_folds_into_its_convolution(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "PatternFusion", conv_norm("[0.5, 1, 3]", "%y"));
    pl_assert_opcodes(fx, "CONSTANT CONSTANT CONV");
    const pl_op *fused = pl_test_op(fx, PL_OP_CONV, 0);
    assert_string_equal(fused->source.node, "conv");
    assert_string_equal(fused->lineage.rule, "conv-batch-norm");
    assert_int_equal(fused->lineage.parents->count, 2);
}

static void a_batch_norm_stays_where_folding_would_harm(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "PatternFusion", conv_norm("[0.5, 1, 3]", "%y, %c"));
    assert_int_equal(fx->rewrites, 0);
    pl_assert_remark(fx, "is needed elsewhere too");
    pl_test_run(fx, "PatternFusion", conv_norm("[0.5, 0, 3]", "%y"));
    assert_int_equal(fx->rewrites, 0);
    pl_assert_remark(fx, "channel 1 would not be finite");
}

static const char *permuted_product(const char *permutation)
{
    return around(
        "fp32[3,3,3]",
        pl_intern_format("%%t = PERMUTE %%x perm=%s\n%%r = A_MUL_B %%x, %%t", permutation));
}

static void a_matmul_takes_only_a_swap_of_the_last_axes(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "PatternFusion", permuted_product("[0,2,1]"));
    pl_assert_opcodes(fx, "A_MUL_B ABS");
    assert_true(pl_attrs_flag(pl_test_op(fx, PL_OP_A_MUL_B, 0)->attrs, PL_KEY_TRANS_B));

    pl_test_run(fx, "PatternFusion", permuted_product("[1,2,0]"));
    assert_ptr_equal(pl_attrs_ints(pl_test_op(fx, PL_OP_PERMUTE, 0)->attrs, PL_KEY_PERM),
                     PL_INTS(1, 0, 2));

    pl_test_run(fx, "PatternFusion", permuted_product("[0,1,2]"));
    assert_int_equal(fx->rewrites, 0);
    pl_test_run(fx, "PatternFusion", permuted_product("[1,0,2]"));
    assert_int_equal(fx->rewrites, 0);
    pl_assert_remark(fx, "matmul-transpose-b did not fire");
}

static void a_second_transpose_clears_the_flag(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(
        fx, "PatternFusion",
        around("fp32[3,3]", "%t = PERMUTE %x perm=[1,0]\n%r = A_MUL_B %t, %x trans_a=true"));
    pl_assert_opcodes(fx, "A_MUL_B ABS");
    assert_false(pl_attrs_flag(pl_test_op(fx, PL_OP_A_MUL_B, 0)->attrs, PL_KEY_TRANS_A));
}

static void only_a_row_is_a_bias(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "PatternFusion",
                around("fp32[4,4]", "%b : fp32[1,4] = CONSTANT random=1\n"
                                    "%p = A_MUL_B %x, %x\n%r = ADD %b, %p"));
    pl_assert_opcodes(fx, "CONSTANT A_MUL_B ABS");
    pl_test_run(fx, "PatternFusion",
                around("fp32[4,4]", "%b : fp32[4,1] = CONSTANT random=1\n"
                                    "%p = A_MUL_B %x, %x\n%r = ADD %p, %b"));
    assert_int_equal(fx->rewrites, 0);
    pl_assert_remark(fx, "the addend [4, 1] is not one row of 4 columns");
}

static void a_bias_is_found_behind_a_reshape_of_the_rows(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "PatternFusion",
                around("fp32[4,4]", "%b : fp32[1,1,4] = CONSTANT random=1\n%p = A_MUL_B %x, %x\n"
                                    "%s : [2,2,4] = RESHAPE %p\n%r = ADD %s, %b"));
    assert_int_equal(pl_test_count(fx, PL_OP_ADD), 0);
    pl_test_run(fx, "PatternFusion",
                around("fp32[4,4]", "%b : fp32[1,8] = CONSTANT random=1\n%p = A_MUL_B %x, %x\n"
                                    "%s : [2,8] = RESHAPE %p\n%r = ADD %s, %b"));
    assert_int_equal(fx->rewrites, 0);
}

static void fusion_checks_reject_what_they_should(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, around("fp32[4,4]", "%r : fp32[4,4] = A_MUL_B %x, %x, %x has_bias=true"));
    pl_assert_contains(pl_test_check(fx, pl_pass_pattern_fusion.pre_check), "but it has 4 columns");
    pl_test_load(fx, permuted_product("[0,2,1]"));
    assert_string_equal(pl_test_check(fx, pl_pass_pattern_fusion.pre_check), "");
    pl_assert_contains(pl_test_check(fx, pl_pass_pattern_fusion.post_check), "matmul-transpose-b");
}

/* Decompose */

static void every_composite_is_spelt_out(void **state)
{
    pl_fixture *fx = *state;
    static const char *const composites[] = {
        "SOFTMAX %x axis=1",
        "LOG_SOFTMAX %x axis=-1",
        "ROWMEAN %x AXIS=0",
        "LAYER_NORM %x axis=1 epsilon=1e-5",
        "LAYER_NORM %x, %row, %row axis=2 epsilon=1e-12",
        "BATCH_NORM %x, %channel, %channel, %channel, %channel epsilon=1e-3",
        "GELU %x",
        "GELU %x tanh_form=true",
        "SIGMOID %x",
        "CLIP %x low=-0.5 high=0.25",
        "CLIP %x low=0.5 high=0.25",
        "CLIP %x",
    };
    for (size_t i = 0; i < 2 * PL_COUNT_OF(composites); i++) {
        const char *type = i % 2 ? "fp16" : "fp32";
        pl_test_run(fx, "Decompose",
                    pl_intern_format("input %%x : %s[2,3,5]\n"
                                     "%%row : %s[1,1,5] = CONSTANT random=1\n"
                                     "%%channel : %s[3] = CONSTANT value=[0.5, 1, 2]\n"
                                     "%%y = %s node=whole\noutput %%y\n",
                                     type, type, type, composites[i / 2]));
        assert_int_equal(fx->rewrites, 1);
        assert_string_equal(fx->graph->main->last_op->source.node, "whole");
    }
}

static void an_activation_needs_no_axis(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "Decompose", around("fp32[]", "%r = SIGMOID %x"));
    pl_assert_opcodes(fx, "NEG EXP ADDS RECIPROCAL ABS");
}

static void a_softmax_of_large_scores_stays_finite(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "Decompose", around("fp32[3,8]", "%s = MULS %x SCALAR=5000\n%r = SOFTMAX %s"));
    pl_assert_opcodes(fx, "MULS ROWMAX_SINGLE SUB EXP ROWSUM_SINGLE DIV ABS");
}

static void a_mean_divides_by_the_valid_extent(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "InferShape,Decompose",
                around("fp32[4,8]", "%v : [4,8] = VIEW %x offset=[0,0] valid=[4,5]\n"
                                    "%r = ROWMEAN %v AXIS=1"));
    assert_true(pl_attrs_real(pl_test_op(fx, PL_OP_DIVS, 0)->attrs, PL_KEY_SCALAR, 0) == 5);
}

static void decomposing_checks_reject_what_they_should(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, around("fp32[4,8]", "%r : fp32[4,8] = LAYER_NORM %x axis=1"));
    pl_assert_contains(pl_test_check(fx, pl_pass_decompose.pre_check), "it has no epsilon");
    pl_assert_contains(pl_test_check(fx, pl_pass_decompose.post_check), "a composite op is left");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(transposes_merge_in_source_order),
        PL_PASS_TEST(only_a_lossless_cast_is_looked_through),
        PL_PASS_TEST(only_exactly_neutral_scalars_go),
        PL_PASS_TEST(a_uniform_constant_becomes_a_scalar),
        PL_PASS_TEST(an_expand_is_left_to_broadcasting),
        PL_PASS_TEST(arithmetic_gets_cheaper_forms),
        PL_PASS_TEST(moves_that_move_nothing_go),
        PL_PASS_TEST(an_output_keeps_a_writer),
        PL_PASS_TEST(simplifying_checks_reject_what_they_should),
        PL_PASS_TEST(a_batch_norm_folds_into_its_convolution),
        PL_PASS_TEST(a_batch_norm_stays_where_folding_would_harm),
        PL_PASS_TEST(a_matmul_takes_only_a_swap_of_the_last_axes),
        PL_PASS_TEST(a_second_transpose_clears_the_flag),
        PL_PASS_TEST(only_a_row_is_a_bias),
        PL_PASS_TEST(a_bias_is_found_behind_a_reshape_of_the_rows),
        PL_PASS_TEST(fusion_checks_reject_what_they_should),
        PL_PASS_TEST(every_composite_is_spelt_out),
        PL_PASS_TEST(an_activation_needs_no_axis),
        PL_PASS_TEST(a_softmax_of_large_scores_stays_finite),
        PL_PASS_TEST(a_mean_divides_by_the_valid_extent),
        PL_PASS_TEST(decomposing_checks_reject_what_they_should),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
