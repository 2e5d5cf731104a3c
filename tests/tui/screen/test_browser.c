/* The browser on small dumps of our own and of GE, and how it treats the terminal. */
#include "support/terminal.h"

static const char kernel[] = "function 核函数\n"
                             "input %x : fp32[8,16] \"输入\"\n"
                             "%big = !1 MULS %x SCALAR=1000000.0 node=\"放大层/乘法\"\n"
                             "%dead = !2 NEG %big node=\"\033[2Jdead\"\n"
                             "%y = !3 MULS %big SCALAR=0.5 file=\"/gone/源码/内核.py\" line=2\n"
                             "output %y\n";

static int compile_dump(void **state)
{
    (void)state;
    pl_test_write("源码/内核.py", "# 注释\r\n\ty = 一半(x)\r\n");
    return pl_test_cli("compile", pl_test_write("kernel.tifwkgr", kernel), "-o", "转储").status;
}

static void start(const char *before, const char *arguments)
{
    pl_tmux_start(pl_intern_format("%s \"$BUILD/passloupe\" tui %s", before, arguments));
}

static void chinese_names_keep_the_boxes_straight(void **state)
{
    (void)state;
    start("LC_ALL= LC_CTYPE= LANG=", "转储:InferShape --op 1");
    pl_await("│ 输入                                 │\n", "│ ?[2Jdead       ",
             "│ 内核.py:2                           │\n");
    pl_tmux_keys("/", "内核错", "BSpace", "Enter", "c");
    pl_await("[source] 0 InferShape", "   1   # 注释\n>   2 *     y = 一半(x)\n");
    pl_tmux_keys("m");
    pl_await("[passes] 转储", "function 核函数", "verdict: ok");
    pl_tmux_keys("f");
    pl_await("no pass is at fault");
    pl_tmux_quit();
}

static void a_removed_op_hands_over_to_its_neighbour(void **state)
{
    (void)state;
    start("", "转储 --pass InferShape --op 2");
    pl_await("║ !2 NEG");
    pl_tmux_keys("}");
    pl_await("!2 NEG (before)", "║ - !2 NEG");
    pl_tmux_keys("]");
    pl_await("removed !2 NEG; following its neighbour", "!1 MULS\n");
    pl_tmux_keys("[");
    pl_await("║ - !2 NEG");
    pl_tmux_keys(":", "99", "Enter");
    pl_await("has no op 99");
    pl_tmux_quit();
}

static void an_early_op_leads_to_its_api_params_and_its_range(void **state)
{
    (void)state;
    start("", "转储:InferShape --op 1 --precision fp16");
    pl_await("╚ OVERFLOW ═", "range: FP16, ", "too large; ");
    pl_tmux_keys("r");
    pl_await("[ranges]", "\n>root cause: !1 MULS", "overflow FP16", "headroom");
    pl_tmux_keys("s", "Enter");
    pl_await("saved InferShape-ranges.svg");
    pl_assert_contains(pl_test_read(pl_test_path("InferShape-ranges.svg")), "放大层/乘法");
    pl_tmux_keys("a");
    pl_await("[API params] 0 InferShape", "] muls_1 : ", ".api_name = Muls");
    pl_tmux_quit();
    start("", "转储:InferShape --op 1 --precision bf16");
    pl_await("range: BF16, ", "headroom", "^OVERFLOW");
    pl_tmux_quit();
}

static void a_damaged_snapshot_is_named_and_passed_over(void **state)
{
    (void)state;
    pl_assert_exit(
        pl_test_shell("cp -r 转储 damaged; for f in damaged/*_AssignMemoryType/After*; do\n"
                      "rm -f \"$f\"; echo '{' >\"$f\"; done"),
        0);
    start("", "damaged:AssignMemoryType");
    pl_await("damaged/Pass_", "with nothing to compare");
    pl_tmux_keys("o", "]");
    pl_await("[graph]", " GraphPartition", "╔");
    pl_tmux_quit();
}

static void an_op_is_found_again_beyond_passes_that_were_not_dumped(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_cli("compile", "kernel.tifwkgr", "-o", "sparse", "--dump",
                               "InferShape,OoOSchedule"),
                   0);
    start("", "sparse:InferShape --op 3");
    pl_await("║ !3 MULS");
    pl_tmux_keys(":", "OoOSchedule", "Enter");
    pl_await(" OoOSchedule", "!leaf0:3 MULS", "this op has the same origin");
    pl_tmux_quit();
}

static void a_folder_of_ge_dumps_is_a_history(void **state)
{
    (void)state;
    start("", "\"$SOURCE/tests/dump/graph/ge\" --function 3");
    pl_await("undecided  0 PreRunBegin", "the first dump", " 1 Fusion");
    pl_tmux_keys("Enter");
    pl_await("[ops]", "conv = Conv2D", "subgraph body");
    pl_tmux_keys(":", "out", "Enter", "o");
    pl_await("┆ control ┆", "║ !5 NetOutput");
    pl_tmux_keys("k", "Enter");
    pl_await("subgraph 1 of 1: body", " Data");
    pl_tmux_keys("<", "k");
    pl_await("║ !4 Relu");
    pl_tmux_keys("]");
    pl_await("[graph] 1 Fusion", "!4 Relu became ");
    pl_tmux_quit();
}

static bool has_colour(void)
{
    const char *codes = pl_tmux("capture-pane", "-p", "-e");
    return strstr(codes, "\033[31m") || strstr(codes, "\033[32m") || strstr(codes, "\033[33m");
}

static void it_needs_neither_colour_nor_unicode(void **state)
{
    (void)state;
    start("", "转储:AssignMemoryType --op 1");
    pl_await("║ ~ !1 MULS");
    assert_true(has_colour());
    start("NO_COLOR=1 LC_ALL=C", "转储:AssignMemoryType --op 1");
    pl_await("# ~ !1 MULS", "# ??\?/?? ", "+[k]---");
    assert_false(has_colour());
}

static void every_end_restores_the_terminal(void **state)
{
    (void)state;
    static const char *const ends[][2] = {{"INT", "130"}, {"TERM", "143"}, {"ABRT", "134"}};
    for (size_t i = 0; i < PL_COUNT_OF(ends); i++) {
        start("sh -c 'echo $$ >pid; exec \"$@\"' sh", "转储");
        pl_await("[passes]", "^before\n");
        pl_assert_exit(pl_test_shell(pl_intern_format("kill -%s $(cat pid)", ends[i][0])), 0);
        pl_await("before\n", pl_intern_format("exit %s, terminal restored", ends[i][1]),
                 "^[passes]");
        assert_string_equal(
            pl_tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"),
            "0 1 0\n");
    }
}

static void what_it_cannot_show_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"needs a terminal", "转储"},
        {"needs a dump folder", "kernel.tifwkgr"},
        {"--op needs --pass", "转储", "--op", "1"},
        {"InferShape", "转储", "--pass", "InferShap"},
        {"no such folder", "转储", "--data", "absent"},
        {"needs --precision", "转储", "--keep-fp32", "x"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        const pl_test_outcome outcome = pl_test_cli("tui", cases[i][1], cases[i][2], cases[i][3]);
        pl_assert_exit(outcome, 2);
        pl_assert_contains(outcome.err, cases[i][0]);
    }
    start("TERM=dumb", "转储");
    pl_await("TERM=dumb names no terminal", "exit 2, terminal restored");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chinese_names_keep_the_boxes_straight),
        cmocka_unit_test(a_removed_op_hands_over_to_its_neighbour),
        cmocka_unit_test(an_early_op_leads_to_its_api_params_and_its_range),
        cmocka_unit_test(a_damaged_snapshot_is_named_and_passed_over),
        cmocka_unit_test(an_op_is_found_again_beyond_passes_that_were_not_dumped),
        cmocka_unit_test(a_folder_of_ge_dumps_is_a_history),
        cmocka_unit_test(it_needs_neither_colour_nor_unicode),
        cmocka_unit_test(every_end_restores_the_terminal),
        cmocka_unit_test(what_it_cannot_show_is_refused),
    };
    return cmocka_run_group_tests(tests, compile_dump, pl_tmux_stop);
}
