/* log, diff and blame, and the pictures, on dumps of a small kernel. */
#include "support/test.h"

#include <cjson/cJSON.h>

static const char kernel[] =
    "input %x : fp32[40,32]\ninput %w : fp32[32,32]\ninput %b : fp32[1,32]\n"
    "%m = !1 A_MUL_B %x, %w\n%s = !2 ADD %m, %b\n%dead = !3 NEG %x\n"
    "%y = !4 EXP %s\noutput %y\n";

#define assert_prints(status, part, ...)                                                           \
    do {                                                                                           \
        pl_test_outcome printed = pl_test_cli(__VA_ARGS__);                                        \
        pl_assert_exit(printed, status);                                                           \
        pl_assert_contains((status) == 2 ? printed.err : printed.out, part);                       \
    } while (0)

static int compile_dumps(void **state)
{
    (void)state;
    const char *path = pl_test_write("kernel.tifwkgr", kernel);
    return pl_test_cli("compile", path, "--tile", "16,16", "-o", "small").status ||
           pl_test_cli("compile", path, "--tile", "32,32", "-o", "large").status;
}

static void log_has_a_row_for_each_pass(void **state)
{
    (void)state;
    assert_prints(0, "1 x matmul-bias", "log", "small");
    assert_prints(0, " subgraph of ", "log", "small");
    cJSON *json = cJSON_Parse(pl_test_cli("log", "small", "--json").out);
    const cJSON *passes =
        cJSON_GetObjectItem(cJSON_GetObjectItem(json, "functions")->child, "passes");
    assert_true(cJSON_GetArraySize(passes) > 20);
    assert_true(cJSON_IsFalse(cJSON_GetObjectItem(passes->child, "changed")));
    for (const cJSON *pass = passes->child; pass->next; pass = pass->next)
        assert_int_equal(cJSON_GetObjectItem(pass, "ops_after")->valueint,
                         cJSON_GetObjectItem(pass->next, "ops_before")->valueint);
    cJSON_Delete(json);
}

static void log_shows_remarks_as_plain_text(void **state)
{
    (void)state;
    pl_test_write("small/Pass_00_InferShape/Pass_00_InferShape_main.log",
                  "\xef\xbb\xbfno match\r\n\r\n\033[2Jsecond\r\n");
    assert_prints(0, "remarks:\n  no match\n  \\x1b[2Jsecond\n", "log", "small", "--pass",
                  "InferShape");
    assert_prints(2, "InferShape", "log", "small", "--pass", "InferShap");
}

static void log_of_an_op_lists_only_its_passes(void **state)
{
    (void)state;
    pl_test_outcome outcome = pl_test_cli("log", "small", "--op", "3");
    pl_assert_contains(outcome.out, "removed !3 NEG");
    pl_assert_lacks(outcome.out, "ExpandFunction");
}

static void a_growth_in_cost_fails_only_over_the_limit(void **state)
{
    (void)state;
    assert_prints(1, "ExpandFunction", "log", "small", "--against", "large", "--fail-over", "10");
    assert_prints(0, "ops", "log", "small", "--against", "large");
    assert_prints(0, "\"cost\":\t\"cycles\"", "log", "small", "--against", "large", "--json");
    assert_prints(0, "no cost differs", "log", "small", "--against", "small", "--fail-over", "0");
    assert_prints(2, "--against", "log", "small", "--fail-over", "10");
    assert_prints(1, "over the limit", "log", "small", "--against", "large", "--fail-over", "2.5%");
    assert_prints(2, "percentage", "log", "small", "--against", "large", "--fail-over", "5%x");
}

static void a_limit_is_undecided_unless_the_results_were_compared(void **state)
{
    (void)state;
    static const char *const partial[][2] = {{"--dump", "none"}, {"--stop-after", "AutoCast"}};
    for (size_t i = 0; i < PL_COUNT_OF(partial); i++) {
        const char *dump = pl_intern_format("partial%zu", i);
        pl_assert_exit(pl_test_cli("compile", "kernel.tifwkgr", "--tile", "16,16", "-o", dump,
                                   partial[i][0], partial[i][1]),
                       0);
        assert_prints(125, "not compared", "log", dump, "--against", "small", "--fail-over", "500");
        pl_assert_lacks(pl_test_cli("log", dump, "--against", "small").out, "no cost differs");
    }
}

static void an_op_of_a_shared_leaf_has_an_origin_under_each_call(void **state)
{
    (void)state;
    const char *path =
        pl_test_write("layers.tifwkgr", "input %x : fp32[16,16]\ninput %w : fp32[16,16]\n"
                                        "%a = !1 A_MUL_B %x, %w\n%b = !2 EXP %a node=\"first\"\n"
                                        "%c = !3 A_MUL_B %b, %w\n%d = !4 EXP %c node=\"second\"\n"
                                        "%y = !5 A_MUL_B %d, %w\noutput %y\n");
    pl_assert_exit(pl_test_cli("compile", path, "-o", "layers"), 0);
    assert_prints(0, "left !4 EXP to !leaf1:2, in the leaf that", "blame", "layers", "--op", "4");
    assert_prints(0, "also from second", "blame", "layers:InsertSync", "--op", "leaf1:2");
    assert_prints(0, "// first (+1 origin)", "diff", "layers", "--pass", "OoOSchedule", "--all");
}

static void only_a_comparison_of_two_operands_can_exit_1(void **state)
{
    (void)state;
    assert_prints(0, "1 x ADD(A_MUL_B) -> A_MUL_B  [matmul-bias]", "diff", "small", "--pass",
                  "PatternFusion");
    assert_prints(1, "1 added, 2 removed", "diff", "small:PatternFusion^", "small:PatternFusion");
    assert_prints(0, "no difference", "diff", "small:Decompose", "large:Decompose");
    assert_prints(0, "!2 ADD was removed", "diff", "small", "--pass", "PatternFusion", "--op", "2");
    assert_prints(2, "--pass", "diff", "small");
    assert_prints(2, ".svg", "diff", "small", "--pass", "PatternFusion", "-o", "picture.txt");
}

static void two_runs_part_where_their_options_do(void **state)
{
    (void)state;
    assert_prints(1, "ExpandFunction   function", "diff", "small", "large");
    assert_prints(1, "\"pass\":\t\"ExpandFunction\"", "diff", "small", "large", "--json");
    assert_prints(0, "\"first_difference\":\tnull", "diff", "small", "small", "--json");
    assert_prints(1, "ExpandFunction in large", "diff", "small", "large", "--pass",
                  "ExpandFunction");
}

static void pipelines_may_differ(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"--disable-pass", "PatternFusion", "PatternFusion   function"},
        {"--stop-after", "AutoCast", "it changed the graph in small"},
        {"--disable-pass", "RemoveRedundantReshape", "no difference"},
        {"--dump", "changed", "no difference"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        pl_assert_exit(pl_test_cli("compile", "kernel.tifwkgr", "--tile", "16,16", cases[i][0],
                                   cases[i][1], "-o", "other"),
                       0);
        assert_prints(strstr(cases[i][2], "no difference") ? 0 : 1, cases[i][2], "diff", "small",
                      "other");
    }
}

static void what_was_not_dumped_is_not_called_equal(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_cli("compile", "kernel.tifwkgr", "--tile", "32,32", "--dump",
                               "Decompose,GraphPartition", "-o", "sparse"),
                   0);
    assert_prints(1, "the passes between were not dumped", "diff", "small", "sparse");
    assert_prints(0, "changed; not dumped", "log", "sparse");
    assert_prints(2, "no snapshot", "diff", "sparse", "--pass", "OoOSchedule");
    pl_assert_exit(pl_test_cli("compile", "kernel.tifwkgr", "--tile", "32,32", "--dump",
                               "Decompose", "-o", "sparse"),
                   0);
    pl_assert_exit(pl_test_cli("diff", "small", "sparse"), 125);
}

static void a_damaged_snapshot_is_named_and_the_rest_is_listed(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_cli("compile", "kernel.tifwkgr", "-o", "damaged"), 0);
    const char *name = "Before_000_InferShape_main.json";
    pl_test_write(pl_intern_format("damaged/Pass_00_InferShape/%s", name), "{\"functions\": [");
    pl_test_outcome outcome = pl_test_cli("log", "damaged");
    pl_assert_contains(outcome.out, "a snapshot cannot be read");
    pl_assert_contains(outcome.out, "matmul-bias");
    pl_assert_contains(outcome.err, name);
}

static void blame_goes_back_and_forward(void **state)
{
    (void)state;
    pl_test_outcome forward = pl_test_cli("blame", "small:InferShape", "--op", "2");
    pl_assert_contains(forward.out, "A_MUL_B from !2 ADD  [matmul-bias]");
    pl_assert_contains(forward.out, "OoOSchedule: changed !leaf");
    const char *last = strstr(strstr(forward.out, "OoOSchedule: changed"), "leaf");
    pl_test_outcome back =
        pl_test_cli("blame", "small:OoOSchedule", "--op", pl_intern_span(last, strcspn(last, " ")));
    pl_assert_contains(back.out, "at first: !1 A_MUL_B");
    pl_assert_contains(back.out, "ExpandFunction: made");
    assert_prints(0, "\"kind\":\t\"removed\"", "blame", "small", "--op", "3", "--json");
    assert_prints(2, "999999", "blame", "small:InferShape", "--op", "999999");
}

static const char *picture_of(const char *pass)
{
    pl_assert_exit(pl_test_cli("diff", "small", "--pass", pass, "-o", "pass.svg"), 0);
    return pl_test_read(pl_test_path("pass.svg"));
}

static void each_stage_has_its_picture(void **state)
{
    (void)state;
    const char *fusion = picture_of("PatternFusion");
    pl_assert_contains(fusion, "+ A_MUL_B");
    pl_assert_contains(fusion, "\u2212 ADD");
    pl_assert_contains(fusion, "FP32 [40, 32]");
    pl_assert_contains(picture_of("ExpandFunction"), "+ 6 \u00d7 EXP");
    pl_assert_contains(picture_of("GraphPartition"), "cube, ");
    pl_assert_contains(picture_of("SubgraphToFunction"), "CALL leaf 0");
    pl_assert_contains(picture_of("OoOSchedule"), "address 0");
    pl_assert_contains(picture_of("InsertSync"), "+ wait for MTE2");
    assert_string_equal(picture_of("ExpandFunction"), picture_of("ExpandFunction"));
    assert_prints(2, "scheduled leaf", "diff", "small", "--pass", "ExpandFunction", "--view",
                  "pipes", "-o", "pass.svg");
}

static void names_stay_text_in_a_picture(void **state)
{
    (void)state;
    pl_test_write("names.tifwkgr", "input %1 : fp32[4] \"<b>&bad; \xe6\xb1\x89\xff\"\n%2 = EXP %1 "
                                   "node=\"</table>&bad;\\\\N\"\noutput %2\n");
    pl_assert_exit(pl_test_cli("show", "names.tifwkgr", "-o", "names.svg"), 0);
    const char *svg = pl_test_read(pl_test_path("names.svg"));
    pl_assert_contains(svg, "&lt;b&gt;");
    pl_assert_contains(svg, "\xe6\xb1\x89");
    pl_assert_contains(svg, "&lt;/table&gt;&amp;bad;\\N");
    pl_assert_lacks(svg, "&bad;");
    pl_assert_lacks(svg, "\xff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(log_has_a_row_for_each_pass),
        cmocka_unit_test(log_shows_remarks_as_plain_text),
        cmocka_unit_test(log_of_an_op_lists_only_its_passes),
        cmocka_unit_test(a_growth_in_cost_fails_only_over_the_limit),
        cmocka_unit_test(a_limit_is_undecided_unless_the_results_were_compared),
        cmocka_unit_test(an_op_of_a_shared_leaf_has_an_origin_under_each_call),
        cmocka_unit_test(only_a_comparison_of_two_operands_can_exit_1),
        cmocka_unit_test(two_runs_part_where_their_options_do),
        cmocka_unit_test(pipelines_may_differ),
        cmocka_unit_test(what_was_not_dumped_is_not_called_equal),
        cmocka_unit_test(a_damaged_snapshot_is_named_and_the_rest_is_listed),
        cmocka_unit_test(blame_goes_back_and_forward),
        cmocka_unit_test(each_stage_has_its_picture),
        cmocka_unit_test(names_stay_text_in_a_picture),
    };
    return cmocka_run_group_tests(tests, compile_dumps, NULL);
}
