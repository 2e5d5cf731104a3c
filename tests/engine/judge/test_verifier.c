/* Snapshots written by hand go through the verifier one after another. */
#include "graph/snapshot.h"
#include "judge/values.h"
#include "judge/verifier.h"
#include "support/findings.h"

#include <math.h>

static const char kernel[] = "input %100 : fp32[8,8] \"x\"\n"
                             "%1 : [4,8] = !1 VIEW %100 offset=[0,0]\n"
                             "%2 : [4,8] = !2 VIEW %100 offset=[4,0]\n"
                             "%3 = !3 EXP %1\n"
                             "%4 = !4 ABS %2\n"
                             "%5 = !5 SUB %3, %4\n"
                             "%6 = !6 MULS %5 SCALAR=3.0\n"
                             "%7 : [8,8] = !7 ASSEMBLE %6 offset=[0,0]\n"
                             "%7 = !8 ASSEMBLE %3 offset=[4,0]\n"
                             "%8 = !9 NEG %7\n"
                             "output %8 : \"y\"\n";

static const char *feed(pl_verifier *verifier, const char *pass, const char *text)
{
    pl_graph *graph;
    pl_assert_ok(pl_graph_parse(text, &graph, &pl_test_error));
    pl_findings findings = {0};
    const pl_status verdict = pl_verifier_judge(verifier, graph, pass, &findings);
    assert_int_equal(verdict, pl_findings_verdict(&findings));
    return pl_test_findings(&findings);
}

static pl_verifier *start(void)
{
    pl_verifier *verifier = pl_verifier_new(&(pl_verifier_options){.recipe.seed = 1});
    assert_string_equal(feed(verifier, NULL, kernel), "");
    return verifier;
}

static const char *after_edit(const char *old, const char *new)
{
    pl_verifier *verifier = start();
    const char *findings = feed(verifier, "Edit", pl_test_replace(kernel, old, new));
    pl_verifier_free(verifier);
    return findings;
}

static void a_legal_rewrite_passes(void **state)
{
    (void)state;
    assert_string_equal(
        after_edit("%6 = !6 MULS %5 SCALAR=3.0", "%9 = !10 ADD %5, %5\n%6 = !11 ADD %9, %5"), "");
}

static void the_op_behind_wrong_values_comes_first(void **state)
{
    (void)state;
    pl_assert_contains(after_edit("SUB %3, %4", "SUB %4, %3"),
                       "logic !5: output y differs in 32 of 64 elements, all inside [0:4, 0:8]");
    pl_assert_contains(after_edit("%100 offset=[4,0]", "%100 offset=[3,0]"), "logic !2:");
    pl_assert_contains(after_edit("SCALAR=3.0", "SCALAR=3.00001"), "logic !6:");
    pl_assert_contains(after_edit("%4 = !4 ABS %2\n%5 = !5 SUB %3, %4", "%5 = !5 SUB %3, %2"),
                       "logic -4");
    pl_assert_contains(after_edit("%3 offset=[4,0]", "%3 offset=[3,0]"), " !8");
    pl_assert_contains(after_edit("%7 = !8 ASSEMBLE %3 offset=[4,0]\n", ""), " -8");
    pl_assert_contains(after_edit("%3 offset=[4,0]", "%3 offset=[5,0]"), "bounds !8");
}

static void a_needless_narrow_cast_is_a_loss_of_precision(void **state)
{
    (void)state;
    pl_assert_contains(after_edit("%3 = !3 EXP %1", "%9 : bf16 = !10 CAST %1\n"
                                                    "%10 : fp32 = !11 CAST %9\n"
                                                    "%3 = !3 EXP %10"),
                       "precision !10 !11:");
}

static void a_type_coarser_than_any_before_needs_less_drift(void **state)
{
    (void)state;
    const char *half = "input %100 : fp16[16,16]\n"
                       "%1 = !1 EXP %100\n"
                       "%2 = !2 EXP %1\n"
                       "%3 = !3 NEG %2\n"
                       "output %3\n";
    pl_verifier *verifier = pl_verifier_new(&(pl_verifier_options){.recipe.seed = 1});
    feed(verifier, NULL, half);
    const char *coarse = pl_test_replace(
        half, "%3 = !3 NEG %2", "%4 : bf16 = !4 CAST %2\n%5 : fp16 = !5 CAST %4\n%3 = !3 NEG %5");
    pl_assert_contains(feed(verifier, "Edit", coarse), "precision !4");
    pl_verifier_free(verifier);
}

static void a_fault_is_reported_once_and_can_heal(void **state)
{
    (void)state;
    pl_verifier *verifier = start();
    const char *wrong = pl_test_replace(kernel, "SUB %3, %4", "SUB %4, %3");
    pl_assert_contains(feed(verifier, "Break", wrong), "logic");
    assert_string_equal(feed(verifier, "Keep", pl_test_replace(wrong, "!9 NEG", "!19 NEG")), "");
    pl_assert_contains(feed(verifier, "Echo", pl_test_replace(wrong, "3.0", "2.0")),
                       "not_judged: the outputs change, which may follow from the fault in Break");
    assert_null(pl_verifier_healed(verifier));
    assert_string_equal(feed(verifier, "Heal", kernel), "");
    assert_string_equal(pl_verifier_healed(verifier), "Break");
    pl_assert_contains(feed(verifier, "Again", wrong), "logic !5");
    pl_verifier_free(verifier);
}

static void a_second_fault_elsewhere_is_no_echo(void **state)
{
    (void)state;
    pl_verifier *verifier = start();
    const char *wrong = pl_test_replace(kernel, "SUB %3, %4", "SUB %4, %3");
    feed(verifier, "First", wrong);
    pl_assert_contains(
        feed(verifier, "Second", pl_test_replace(wrong, "ASSEMBLE %3", "ASSEMBLE %4")), "logic !8");
    pl_verifier_free(verifier);
}

static void a_pass_that_keeps_an_unknown_opcode_is_undecided(void **state)
{
    (void)state;
    pl_verifier *verifier = start();
    const char *opaque = pl_test_replace(kernel, "%3 = !3 EXP", "%3 : fp32[4,8] = !3 WARP");
    pl_assert_contains(feed(verifier, "Hide", opaque), "not_judged !3: it cannot be run: !3 WARP");
    pl_assert_contains(
        feed(verifier, "Break",
             pl_test_replace(opaque, "%5 = !5 SUB %3, %4", "%5 : fp32[4,8] = !5 SUB %3")),
        "structure !5");
    pl_verifier_free(verifier);
}

static void a_wrong_softmax_maximum_shows_on_large_inputs(void **state)
{
    (void)state;
    const char *softmax = "function f properties=[tiled]\n"
                          "input %100 : fp32[4,8]\n"
                          "%1 = !1 ROWMAX_SINGLE %100\n"
                          "%2 = !2 SUB %100, %1\n"
                          "%3 = !3 EXP %2\n"
                          "%4 = !4 ROWSUM_SINGLE %3\n"
                          "%5 = !5 DIV %3, %4\n"
                          "output %5\n";
    pl_verifier *verifier = pl_verifier_new(&(pl_verifier_options){.stresses = true});
    feed(verifier, NULL, softmax);
    assert_string_equal(feed(verifier, "Keep", pl_test_replace(softmax, "!5", "!6")), "");
    pl_assert_contains(feed(verifier, "Break", pl_test_replace(softmax, "ROWMAX", "ROWMIN")),
                       "logic !1: output output_0 is right on small inputs");
    pl_verifier_free(verifier);
}

static bool agree(double expected, double found)
{
    double a[] = {100, expected}, b[] = {100, found};
    pl_difference difference;
    return pl_values_compare(&(pl_array){PL_FP32, PL_INTS(2), 2, a},
                             &(pl_array){PL_FP32, PL_INTS(2), 2, b}, 1e-3, &difference);
}

static void values_agree_relative_to_the_largest_finite_one(void **state)
{
    (void)state;
    assert_true(agree(0, 0.09));
    assert_false(agree(0, 0.11));
    assert_true(agree(NAN, NAN));
    assert_true(agree(INFINITY, INFINITY));
    assert_false(agree(INFINITY, -INFINITY));
    assert_false(agree(INFINITY, 1e300));
    assert_false(agree(1, NAN));
    assert_false(agree(NAN, pl_unwritten()));
    assert_true(agree(pl_unwritten(), 1));
}

static const char *after_pass(const char *text, const char *old, const char *new)
{
    pl_verifier *verifier = pl_verifier_new(&(pl_verifier_options){.recipe.seed = 1});
    assert_string_equal(feed(verifier, NULL, text), "");
    const char *findings = feed(verifier, "Edit", pl_test_replace(text, old, new));
    pl_verifier_free(verifier);
    return findings;
}

static void outputs_that_are_all_nan_prove_nothing(void **state)
{
    (void)state;
    const char *graph = "input %100 : fp32[8]\n%1 = !1 SUBS %100 SCALAR=5.0\n%2 = !2 LN %1\n"
                        "%3 = !3 NEG %2\noutput %3 : \"y\"\n";
    pl_assert_contains(after_pass(graph, "NEG", "ABS"), "not_judged: output y is NaN throughout");
}

static void a_round_trip_shows_under_a_coarse_output(void **state)
{
    (void)state;
    const char *graph = "input %100 : fp32[8,8]\n%1 = !1 EXP %100\n%2 = !2 SQRT %1\n"
                        "%3 : bf16 = !3 CAST %2\noutput %3\n";
    const char *trip = "%4 : fp16 = !4 CAST %1\n%5 : fp32 = !5 CAST %4\n%2 = !2 SQRT %5";
    pl_assert_contains(after_pass(graph, "%2 = !2 SQRT %1", trip), "precision !4 !5:");
    const char *exact = pl_test_replace(pl_test_replace(graph, "fp32", "fp16"), "%1 = !1 EXP",
                                        "%1 : fp32 = !1 CAST");
    assert_string_equal(after_pass(exact, "%2 = !2 SQRT %1", trip), "");
}

static void an_offset_that_only_a_whole_later_iteration_uses_is_judged(void **state)
{
    (void)state;
    const char *graph =
        "input %100 : fp32[-1,4] \"x\"\n"
        "%1 : [8,4] = !1 VIEW %100 offset=[i*8,0] valid=[RUNTIME_GetInputShapeDim(ARG_x,0)-i*8,4]\n"
        "%2 : [6,4] = !2 VIEW %1 offset=[0,0]\n%3 : [2,4] = !3 VIEW %1 offset=[6,0]\n"
        "%4 : [-1,4] = !4 ASSEMBLE %2 offset=[i*8,0]\n%4 = !5 ASSEMBLE %3 offset=[i*8+6,0]\n"
        "output %4\n";
    pl_assert_contains(after_pass(graph, "i*8+6", "6"), "logic !5");
}

static void a_block_operand_of_a_brc_op_is_one_column(void **state)
{
    (void)state;
    const char *graph = "input %100 : fp32[4,16]\ninput %101 : fp32[4,1]\n"
                        "%1 : fp32[4,16] = !1 SUB %100, %101\noutput %1\n";
    assert_string_equal(after_pass(graph, "%1 : fp32[4,16] = !1 SUB %100, %101",
                                   "%2 : [4,8] = !2 BRCB %101\n"
                                   "%1 : fp32[4,16] = !1 SUB_BRC %100, %2"),
                        "");
}

static void a_comparison_that_flips_by_rounding_is_no_fault(void **state)
{
    (void)state;
    const char *graph =
        "function f properties=[]\ninput %100 : fp16[30000,8]\n%1 = !1 ROWSUM_SINGLE %100\n"
        "%9 = !9 SIGNBIT %1\noutput %9\n";
    const char *tiled =
        "[tiled]\ninput %100 : fp16[30000,8]\n%3 : [30000,4] = !3 VIEW %100 offset=[0,0]\n"
        "%4 : [30000,4] = !4 VIEW %100 offset=[0,4]\n"
        "%5 = !5 PAIRSUM %3, %4\n%1 = !1 ROWSUM_SINGLE %5";
    pl_assert_lacks(
        after_pass(graph, "[]\ninput %100 : fp16[30000,8]\n%1 = !1 ROWSUM_SINGLE %100", tiled),
        "precision !");
}

static void the_start_of_a_split_sum_is_judged_before_it_is_used(void **state)
{
    (void)state;
    const char *graph = "function f properties=[tiled]\ninput %100 : fp32[4,4]\n"
                        "%1 : fp32[4,4] = !1 VEC_DUP SCALAR=0.0\n"
                        "%2 = !2 A_MUL_B %100, %100, %1 gm_acc=true\noutput %2\n";
    pl_assert_contains(after_pass(graph, "SCALAR=0.0", "SCALAR=1.0"), "logic !1");
}

static void a_new_write_into_an_input_draws_a_warning(void **state)
{
    (void)state;
    const char *graph = "input %100@7 : fp32[4] \"x\"\n%1 = !1 EXP %100\noutput %1\n";
    pl_assert_contains(after_pass(graph, "%1 = !1 EXP %100",
                                  "%2@7 : fp32[4] = !1 EXP %100\n%1 = !2 REGISTER_COPY %2"),
                       "input x is now overwritten");
}

static void a_hole_in_what_another_function_reads_is_no_fault(void **state)
{
    (void)state;
    const char *graph = "input %100 : fp32[2,4]\n%1 : [4,4] = !1 ASSEMBLE %100 offset=[2,0]\n"
                        "%2 = !2 EXP %1\noutput %2\n";
    for (int is_part = 0; is_part < 2; is_part++) {
        pl_verifier *verifier = pl_verifier_new(&(pl_verifier_options){.is_part = is_part});
        assert_int_equal(*feed(verifier, NULL, graph) == '\0', is_part);
        pl_verifier_free(verifier);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_legal_rewrite_passes),
        cmocka_unit_test(the_op_behind_wrong_values_comes_first),
        cmocka_unit_test(a_needless_narrow_cast_is_a_loss_of_precision),
        cmocka_unit_test(a_type_coarser_than_any_before_needs_less_drift),
        cmocka_unit_test(a_fault_is_reported_once_and_can_heal),
        cmocka_unit_test(a_second_fault_elsewhere_is_no_echo),
        cmocka_unit_test(a_pass_that_keeps_an_unknown_opcode_is_undecided),
        cmocka_unit_test(a_wrong_softmax_maximum_shows_on_large_inputs),
        cmocka_unit_test(values_agree_relative_to_the_largest_finite_one),
        cmocka_unit_test(outputs_that_are_all_nan_prove_nothing),
        cmocka_unit_test(a_round_trip_shows_under_a_coarse_output),
        cmocka_unit_test(an_offset_that_only_a_whole_later_iteration_uses_is_judged),
        cmocka_unit_test(a_block_operand_of_a_brc_op_is_one_column),
        cmocka_unit_test(a_comparison_that_flips_by_rounding_is_no_fault),
        cmocka_unit_test(the_start_of_a_split_sum_is_judged_before_it_is_used),
        cmocka_unit_test(a_new_write_into_an_input_draws_a_warning),
        cmocka_unit_test(a_hole_in_what_another_function_reads_is_no_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
