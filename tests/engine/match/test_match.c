/* Pairing ops, and finding what became of the rest. */
#include "support/findings.h"
#include "support/test.h"

#include "dfx/compile.h"
#include "diff/print.h"
#include "support/random_graph.h"
#include "support/scramble.h"

static const char *describe(pl_graph *before, pl_graph *after, pl_match_mode mode)
{
    pl_diff *diff = pl_diff_new(before, after, mode);
    pl_lines lines = {0};
    pl_diff_lines(diff, PL_DIFF_MAX_LINES, &lines);
    assert_true(lines.count <= PL_DIFF_MAX_LINES);
    pl_text text = {0};
    pl_lines_render(&lines, false, &text);
    pl_lines_release(&lines);
    pl_diff_free(diff);
    return pl_text_intern(&text);
}

static const char *in_one_run(const char *before, const char *after)
{
    return describe(pl_test_graph(before), pl_test_graph(after), PL_MATCH_SAME_RUN);
}

static const char *between_runs(const char *before, const char *after)
{
    return describe(pl_test_graph(before), pl_test_graph(after), PL_MATCH_STRUCTURE);
}

static void a_change_is_given_field_by_field(void **state)
{
    (void)state;
    const char *text =
        in_one_run("input %1 : fp32[8,8]\n%2 : [4,8] = !1 VIEW %1 offset=[4,0]\noutput %2\n",
                   "input %1 : fp32[8,8]\n%2 : [4,8] = !1 VIEW %1 offset=[3,0]\noutput %2\n");
    pl_assert_contains(text, "0 added, 0 removed, 1 changed");
    pl_assert_contains(text, "row offset 4 -> 3");
    pl_assert_lacks(text, "column");
}

static void bookkeeping_is_no_difference(void **state)
{
    (void)state;
    pl_assert_contains(
        in_one_run("input %1 : fp32[8]\n%2 = !1 EXP %1 subgraph=3\noutput %2\n",
                   "input %1 : fp32[8]\n%2 = !1 EXP %1 subgraph=0 IS_CUBE=false\noutput %2\n"),
        "no difference but annotations");
}

static void merged_subgraphs_are_a_difference(void **state)
{
    (void)state;
    pl_assert_contains(
        in_one_run(
            "input %1 : fp32[8]\n%2 = !1 EXP %1 subgraph=0\n%3 = !2 NEG %2 subgraph=1\noutput %3\n",
            "input %1 : fp32[8]\n%2 = !1 EXP %1 subgraph=0\n%3 = !2 NEG %2 subgraph=0\noutput "
            "%3\n"),
        "subgraph 1 -> 0");
}

static void inputs_are_known_by_name_not_by_order(void **state)
{
    (void)state;
    const char *first = "input %a : fp32[8]\ninput %b : fp32[8]\n%y = SUB %a, %b\noutput %y\n";
    pl_assert_contains(
        between_runs(first, "input %b : fp32[8]\ninput %a : fp32[8]\n%y = SUB %a, %b\noutput %y\n"),
        "no difference");
    pl_assert_contains(
        between_runs(first, "input %b : fp32[8]\ninput %a : fp32[8]\n%y = SUB %b, %a\noutput %y\n"),
        "operand order");
}

static void reading_another_tensor_is_a_difference(void **state)
{
    (void)state;
    const char *text =
        between_runs("input %x : fp32[8]\n%e = EXP %x\n%n = NEG %e\n%y = ABS %n\noutput %y, %n\n",
                     "input %x : fp32[8]\n%e = EXP %x\n%n = NEG %e\n%y = ABS %e\noutput %y, %n\n");
    pl_assert_contains(text, "0 added, 0 removed, 1 changed");
    pl_assert_contains(text, "1 x ABS: input");
}

static void fusion_and_tiling_are_recovered_without_lineage(void **state)
{
    (void)state;
    pl_assert_contains(
        in_one_run("input %1 : fp32[8,8]\n%2 : [6,8] = !1 VIEW %1 offset=[2,0]\n%3 : [2,8] = !2 "
                   "VIEW %2 offset=[1,0]\noutput %3\n",
                   "input %1 : fp32[8,8]\n%3 : [2,8] = !3 VIEW %1 offset=[3,0]\noutput %3\n"),
        "1 x VIEW(VIEW) -> VIEW");
    pl_assert_contains(
        in_one_run("input %1 : fp32[8]\n%2 = !1 EXP %1\noutput %2\n",
                   "input %1 : fp32[8]\n%3 : [4] = !2 VIEW %1 offset=[0]\n%4 = !3 EXP %3\n"
                   "%2 : fp32[8] = !4 ASSEMBLE %4 offset=[0]\n%5 : [4] = !5 VIEW %1 offset=[4]\n"
                   "%6 = !6 EXP %5\n%2 = !7 ASSEMBLE %6 offset=[4]\noutput %2\n"),
        "1 x EXP -> {ASSEMBLE, EXP, VIEW}");
}

/* Rows of a tensor, each read by an op of its own; one may be read from the wrong place. */
static const char *rows(int count, const char *opcode, int wrong)
{
    pl_text text = {0};
    pl_text_printf(&text, "input %%1 : fp32[%d,8]\n", count);
    for (int i = 0; i < count; i++)
        pl_text_printf(&text, "%%%d : [1,8] = !%d %s %%1 offset=[%d,0]\n", i + 2, i + 1, opcode,
                       i - (i == wrong));
    return pl_text_intern(&text);
}

static void the_odd_one_out_comes_first(void **state)
{
    (void)state;
    const char *text = in_one_run(rows(2048, "VIEW", -1), rows(2048, "SLICE", 1500));
    pl_assert_contains(text,
                       "2,048 x VIEW -> SLICE\n  odd one out: its offset changed too\n  ~ !1501 ");
    pl_assert_lacks(in_one_run(rows(2048, "VIEW", -1), rows(2048, "SLICE", -1)), "odd one out");
}

static void very_many_groups_are_cut_short(void **state)
{
    (void)state;
    pl_text after = {0};
    for (int i = 0; i < 500; i++)
        pl_text_printf(&after, "%%%d : fp32[1] = !%d OP%d\n", i + 1, i + 1, i);
    pl_assert_contains(in_one_run("input %900 : fp32[1]\n", pl_text_intern(&after)),
                       "more groups; --all lists everything");
}

static void a_cycle_is_matched_like_any_graph(void **state)
{
    (void)state;
    pl_graph *graph =
        pl_test_graph("input %x : fp32[8]\n%a = !1 ADD %x, %x\n%b = !2 EXP %a\noutput %b\n");
    pl_op_set_input(graph->main->first_op, 1, graph->main->last_op->outputs[0]);
    pl_assert_contains(describe(graph, pl_scramble(graph, 1, NULL), PL_MATCH_STRUCTURE),
                       "no difference");
}

static void assert_only_the_edit_shows(const pl_graph *graph, uint64_t seed)
{
    pl_graph *copy = pl_scramble(graph, seed, NULL);
    pl_match *match = pl_match_new(graph, copy, PL_MATCH_CLOSEST);
    assert_false(pl_match_differs(match));
    pl_match_free(match);

    pl_function *function = pl_graph_part(copy, pl_graph_part_count(copy) - 1);
    pl_op *edited = function->first_op;
    if (edited) {
        edited->attrs = pl_attrs_with(edited->attrs, pl_attr_int("op_attr_edited", 1));
        match = pl_match_new(graph, copy, PL_MATCH_CLOSEST);
        assert_int_equal(match->counts.added + match->counts.removed, 0);
        assert_int_equal(match->counts.changed, 1);
        assert_true(pl_match_find(match, PL_AFTER, function, edited)->changes & PL_CHANGE_OP);
        pl_match_free(match);
    }
    pl_graph_free(copy);
}

static void renumbering_and_shuffling_hide_nothing_and_add_nothing(void **state)
{
    (void)state;
    static const char *const stages[] = {"..ExpandFunction", "..GenerateMoveOp",
                                         "..SubgraphToFunction", ".."};
    pl_seeds seeds = pl_random_seeds(24);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        pl_compile_options options = pl_compile_defaults();
        pl_graph *graph = pl_random_graph(seed, &options.tuning);
        const char *stage = stages[seed % PL_COUNT_OF(stages)];
        pl_assert_ok(pl_plan_add_named(&options.plan, &(pl_names){.at = &stage, .count = 1},
                                       &pl_test_error));
        pl_compile_result result;
        pl_assert_ok(pl_compile(graph, &options, &result, &pl_test_error));
        assert_only_the_edit_shows(graph, seed);
        pl_compile_result_release(&result);
        PL_VEC_FREE(&options.plan);
        pl_graph_free(graph);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_is_given_field_by_field),
        cmocka_unit_test(bookkeeping_is_no_difference),
        cmocka_unit_test(merged_subgraphs_are_a_difference),
        cmocka_unit_test(inputs_are_known_by_name_not_by_order),
        cmocka_unit_test(reading_another_tensor_is_a_difference),
        cmocka_unit_test(fusion_and_tiling_are_recovered_without_lineage),
        cmocka_unit_test(the_odd_one_out_comes_first),
        cmocka_unit_test(very_many_groups_are_cut_short),
        cmocka_unit_test(a_cycle_is_matched_like_any_graph),
        cmocka_unit_test(renumbering_and_shuffling_hide_nothing_and_add_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
