/* `bisect GRAPH`, --rewrites and `reduce`, on small graphs. The buggy samples meet real models in
 * corpus/test_buggy_samples.c. */
#include "support/searches.h"
#include "tensor/data.h"

#include <signal.h>

#define BUGGY "--plugin \"$BUILD/samples/buggy_passes.so\" "
#define PAIR BUGGY "--passes BadPairNegate,BadPairSubtract "
#define OWN "--plugin own.so --passes "

static const char own_passes[] =
    "#include <passloupe/plugin.h>\n#include <stdlib.h>\n#include <signal.h>\n#include <unistd.h>\n"
    "static loupe_op *turn(loupe_context *cx, loupe_op *op, const char *from, const char *to) {\n"
    "    loupe_tensor *x = loupe_op_input(op, 0);\n"
    "    if (!loupe_op_is(op, from) || !loupe_rewrite(cx, from, op)) return 0;\n"
    "    loupe_op *new = loupe_op_add(cx, to, &x, 1);\n"
    "    loupe_op_replace(cx, op, loupe_op_finish(cx, new, 0)); return new; }\n"
    "#define PASS(name, body) static void name(loupe_context *cx) { \\\n"
    "    for (int i = 0; i < loupe_op_count(cx); i++) { loupe_op *op = loupe_op_at(cx, i); body; } "
    "}\n"
    "PASS(PingPong, while ((op = turn(cx, op, \"ABS\", \"ABS\")));)\n"
    "PASS(TwoBugs, turn(cx, op, \"ABS\", \"RELU\"); turn(cx, op, \"NEG\", \"ABS\"))\n"
    "PASS(Flaky, if (!access(\"once\", F_OK) && !unlink(\"once\")) abort())\n"
    "PASS(Interrupts, if (loupe_op_count(cx) == 1) kill(getppid(), SIGTERM);\n"
    "                 turn(cx, op, \"NEG\", \"ABS\"))\n"
    "#define ADD(name) loupe_register_pass(r, #name, 0, name);\n"
    "LOUPE_PLUGIN(r) { ADD(PingPong) ADD(TwoBugs) ADD(Flaky) ADD(Interrupts) }\n";

static int prepare(void **state)
{
    (void)state;
    pl_test_plugin("own.so", own_passes);
    pl_test_write("g.tifwkgr", "input %x : fp32[4]\n"
                               "%a = !1 NEG %x\n%b = !2 ABS %a\n%c = !3 EXP %x\n"
                               "%d = !4 NEG %c\n%y = !5 MUL %b, %d\noutput %y\n");
    return 0;
}

static void assert_left_no_scratch_files(void)
{
    assert_string_equal(pl_test_line("ls tmp").out, "");
}

/* Skipping !1's rewrite changes the magic of what !4's makes, but not the name of what follows. */
static void a_pair_is_found_across_passes_under_names_that_do_not_shift(void **state)
{
    (void)state;
    const pl_test_outcome found = pl_test_line("passloupe bisect g.tifwkgr " PAIR);
    pl_assert_exit(found, 1);
    pl_assert_contains(found.out, "--rewrites BadPairNegate/negate-as-subtract/4,"
                                  "BadPairSubtract/subtract-zero/4.");
    pl_assert_contains(found.out, "1 x NEG -> SUBS");
    pl_assert_reproduces(found, "BadPairSubtract", "logic");
    const char *second = strchr(pl_test_after(found.out, "--rewrites "), ',') + 1;
    pl_assert_exit(
        pl_test_line("passloupe compile g.tifwkgr " PAIR "--rewrites BadPairNegate,%s", second), 1);
    const pl_test_outcome alone =
        pl_test_line("passloupe compile g.tifwkgr " PAIR "--rewrites %s", second);
    pl_assert_exit(alone, 0);
    pl_assert_contains(alone.err, "no pass asked to make BadPairSubtract/subtract-zero/4.");
    assert_left_no_scratch_files();
}

static void rewrites_come_from_a_file_and_must_name_a_pass(void **state)
{
    (void)state;
    pl_test_write("list", "\xef\xbb\xbf"
                          "badpairnegate/negate-as-subtract\r\n\r\n BadPairSubtract\r\n");
    pl_assert_exit(pl_test_line("passloupe compile g.tifwkgr " PAIR "--verify --rewrites @list"),
                   1);
    pl_assert_exit(pl_test_line("passloupe compile g.tifwkgr " PAIR "--verify --rewrites none"), 0);
    const pl_test_outcome typo =
        pl_test_line("passloupe compile g.tifwkgr --rewrites Decompse/a/1");
    pl_assert_exit(typo, 2);
    pl_assert_contains(typo.err, "did you mean Decompose?");
}

static void tame_data_does_not_hide_a_fault(void **state)
{
    (void)state;
    pl_test_write("clip.tifwkgr",
                  "input %x : fp32[64]\n%y = CLIP %x low=0.0 high=6.0\noutput %y\n");
    pl_array zeros;
    pl_assert_ok(pl_array_init(&zeros, PL_FP32, PL_INTS(64), &pl_test_error));
    pl_assert_ok(pl_data_write(pl_test_path("tame"), PL_DATA_INPUT, "x", &zeros, &pl_test_error));
    pl_array_release(&zeros);
    const pl_test_outcome found =
        pl_test_line("passloupe bisect clip.tifwkgr " BUGGY "--passes BadClipFusion --data tame");
    pl_assert_contains(found.err, "but generated inputs do");
    pl_assert_reproduces(found, "BadClipFusion", "logic");
}

static void a_test_of_the_users_own_picks_the_rewrite(void **state)
{
    (void)state;
    const pl_test_outcome found = pl_test_line("passloupe bisect g.tifwkgr " PAIR
                                               "--json --test '[ $(grep -c SUBS {}) -lt 2 ]'");
    pl_assert_exit(found, 1);
    pl_assert_contains(found.out, "--rewrites BadPairNegate/negate-as-subtract/1,"
                                  "BadPairNegate/negate-as-subtract/4 --stop-after BadPairNegate");
    pl_assert_exit(pl_test_line("passloupe bisect g.tifwkgr " PAIR "--test 'test -s {}'"), 0);
    pl_assert_exit(pl_test_line("passloupe bisect g.tifwkgr " PAIR "--test 'exit 125 {}'"), 125);
}

/* The pass before is not dumped in the trials, though its After is the next pass's Before. */
static void a_test_can_blame_rewrites_of_two_passes(void **state)
{
    (void)state;
    const pl_test_outcome found = pl_test_line("passloupe bisect g.tifwkgr " PAIR
                                               "--test 'grep -q -e \\\"NEG -e \\\"SUBS {}'");
    pl_assert_exit(found, 1);
    pl_assert_contains(found.out, "first bad pass: 1 BadPairSubtract");
    pl_assert_contains(found.out, "it also needs, of BadPairNegate, 2 of its 2 rewrites");
}

static void each_shared_leaf_is_a_rewrite_of_its_own(void **state)
{
    (void)state;
    pl_test_write("triplets.tifwkgr",
                  "input %a : fp32[2,3]\n%x = !1 CUM_SUM %a axis=0\n"
                  "%y = !2 CUM_SUM %x axis=0\n%z = !3 CUM_SUM %y axis=0\noutput %z\n");
    const pl_test_outcome one = pl_test_line(
        "passloupe compile triplets.tifwkgr --rewrites SubgraphToFunction/share-leaf/3 -o one");
    pl_assert_lacks(one.err, "no pass asked");
    const char *listing = pl_test_cli("show", "one:SubgraphToFunction").out;
    pl_assert_contains(listing, "leaf1");
    pl_assert_lacks(listing, "leaf2");
}

static void a_loop_that_makes_new_ops_is_traced_to_where_it_starts(void **state)
{
    (void)state;
    const pl_test_outcome found =
        pl_test_line("passloupe bisect g.tifwkgr " OWN "PingPong --pass-timeout 0.1");
    pl_assert_exit(found, 1);
    pl_assert_contains(found.out, "--rewrites PingPong/ABS/2+ ");
}

static void a_failure_that_does_not_come_back_names_no_rewrite(void **state)
{
    (void)state;
    const pl_test_outcome found =
        pl_test_line("touch once; passloupe bisect g.tifwkgr " OWN "Flaky");
    pl_assert_exit(found, 1);
    pl_assert_contains(found.out, "did not come back");
    pl_assert_lacks(found.out, "--rewrites");
}

/* The wrong ABS is multiplied by 0. Cut loose it would fail too, and it comes first. */
static void reduction_does_not_drift_to_another_mistake(void **state)
{
    (void)state;
    pl_test_write("two.tifwkgr", "input %x : fp32[8]\n%a = ABS %x\n%b = MULS %a SCALAR=0\n"
                                 "%c = NEG %x\n%y = ADD %b, %c\noutput %y\n");
    const pl_test_outcome reduced =
        pl_test_line("passloupe reduce two.tifwkgr " OWN "TwoBugs -o negation.tifwkgr");
    pl_assert_exit(reduced, 0);
    pl_assert_contains(reduced.out, "became 1 op on 1 element");
    pl_assert_contains(pl_test_read(pl_test_path("negation.tifwkgr")), " NEG %");
    pl_assert_reproduces(reduced, "TwoBugs", "logic");
}

static void reduction_keeps_an_input_that_only_an_expression_names(void **state)
{
    (void)state;
    pl_test_write("rows.tifwkgr",
                  "input %x : fp32[-1,4]\n"
                  "%v : fp32[8,4] valid=[RUNTIME_Min(RUNTIME_GetInputShapeDim(ARG_x,0),8),4] = "
                  "VIEW %x offset=[0,0]\n"
                  "%y : fp32[8,4] valid=[RUNTIME_Min(RUNTIME_GetInputShapeDim(ARG_x,0),8),4] = NEG "
                  "%v\noutput %y\n");
    const pl_test_outcome reduced =
        pl_test_line("passloupe reduce rows.tifwkgr " OWN "TwoBugs -o rows2.tifwkgr");
    pl_assert_contains(reduced.out, "became 1 op");
    pl_assert_exit(pl_test_cli("run", "rows2.tifwkgr", "--data", "rows2.data"), 0);
}

static void an_interrupt_leaves_the_best_so_far(void **state)
{
    (void)state;
    pl_test_write("late.tifwkgr", "input %x : fp32[8]\n%a = EXP %x\n%b = NEG %a\n"
                                  "%c = EXP %b\n%y = EXP %c\noutput %y\n");
    const pl_test_outcome reduced =
        pl_test_line("passloupe reduce late.tifwkgr " OWN "Interrupts -o best.tifwkgr || exit $?");
    pl_assert_exit(reduced, 128 + SIGTERM);
    pl_assert_contains(reduced.out, "best so far");
    pl_assert_contains(reduced.out, "became 2 ops");
    pl_assert_reproduces(reduced, "Interrupts", "logic");
    assert_left_no_scratch_files();
}

static void reduce_refuses_what_it_cannot_or_must_not_write(void **state)
{
    (void)state;
    pl_test_write("mine.data/x.npy", "");
    const char *cases[][2] = {
        {"--passes InferShape -o sound.tifwkgr", "nothing to reduce"},
        {PAIR "-o case.json", "a .tifwkgr file"},
        {PAIR "-o mine.tifwkgr", "would replace it"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        const pl_test_outcome outcome = pl_test_line("passloupe reduce g.tifwkgr %s", cases[i][0]);
        pl_assert_exit(outcome, 2);
        pl_assert_contains(outcome.err, cases[i][1]);
    }
    assert_false(pl_is_file(pl_test_path("sound.tifwkgr")));
    assert_true(pl_is_file(pl_test_path("mine.data/x.npy")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pair_is_found_across_passes_under_names_that_do_not_shift),
        cmocka_unit_test(rewrites_come_from_a_file_and_must_name_a_pass),
        cmocka_unit_test(tame_data_does_not_hide_a_fault),
        cmocka_unit_test(a_test_of_the_users_own_picks_the_rewrite),
        cmocka_unit_test(a_test_can_blame_rewrites_of_two_passes),
        cmocka_unit_test(each_shared_leaf_is_a_rewrite_of_its_own),
        cmocka_unit_test(a_loop_that_makes_new_ops_is_traced_to_where_it_starts),
        cmocka_unit_test(a_failure_that_does_not_come_back_names_no_rewrite),
        cmocka_unit_test(reduction_does_not_drift_to_another_mistake),
        cmocka_unit_test(reduction_keeps_an_input_that_only_an_expression_names),
        cmocka_unit_test(an_interrupt_leaves_the_best_so_far),
        cmocka_unit_test(reduce_refuses_what_it_cannot_or_must_not_write),
    };
    return cmocka_run_group_tests(tests, prepare, NULL);
}
