/* One sitting with a faulty dump of PyPTO. The tests share it, and each starts from a known key. */
#include "support/held_files.h"

static int unpack(void **state)
{
    (void)state;
    return pl_test_shell("cmake -E tar xf \"$SOURCE/samples/dumps/fault01.tar.zst\"").status;
}

/* The manual's screens are the lines of its fenced blocks, found by their titles. */
static const char *screen_in_manual(const char *title)
{
    const char *start = strstr(pl_test_read(pl_test_source("docs/tui.md")), title);
    assert_non_null(start);
    return pl_intern_span(start, (size_t)(strstr(start, "```") - start));
}

static void keys_are_live_while_nothing_has_loaded(void **state)
{
    (void)state;
    pl_start_held_browser("fault01", "");
    pl_await("[passes] fault01", "checking", "\n        5 ExpandFunction ", "^+96");
    pl_tmux_keys("G", "Enter");
    pl_await("[diff] DynAttrToStatic", "loading DynAttrToStatic");
    pl_tmux_keys("[", "[");
    pl_await("[diff] 37 GlobalMemoryReuse", "loading");
    pl_tmux_keys("q");
    pl_await("\n>      37 GlobalMemoryReuse");
    pl_tmux_quit();
}

static void a_step_keeps_the_op_that_is_still_loading(void **state)
{
    (void)state;
    pl_start_held_browser("fault01:20", "--op 10118");
    pl_await("[graph] 20 GenerateMoveOp", "loading");
    pl_tmux_keys("]", "]");
    pl_await("[graph] 22 AxisCombine", "loading");
    pl_assert_ok(pl_path_remove(pl_test_path("held"), &pl_test_error));
    pl_await("[graph] 22 AxisCombine", "║ !10118 COPY_IN");
    pl_tmux_quit();
}

static void f_waits_for_the_first_fault(void **state)
{
    (void)state;
    pl_start_held_browser("fault01", "");
    pl_await("[passes]");
    pl_tmux_keys("f");
    pl_await("waiting for the check");
    pl_assert_ok(pl_path_remove(pl_test_path("held"), &pl_test_error));
    pl_await("[diff] 20 GenerateMoveOp (FAULT)  !10118 COPY_IN", ">  first wrong op: !10118",
             "odd one out: its offset changed too", "^checking", "^comparing");
}

static void the_fault_looks_as_in_the_manual(void **state)
{
    (void)state;
    pl_tmux_keys("m");
    pl_await("verdict: fault\n",
             "\n ok    19 IntraSubgraphAdapter        80            no change\n"
             ">FAULT 20 GenerateMoveOp              80  ~56       24 x VIEW -> COPY_IN",
             "─\n fault: output y differs");
    pl_tmux_keys("f", "Enter");
    pl_await(screen_in_manual("[graph] 20 GenerateMoveOp"));
}

static void the_diff_splits_unfolds_and_searches_what_is_folded(void **state)
{
    (void)state;
    pl_tmux_keys("d", "|");
    pl_await("       row offset 32                    │      row offset 24\n", "^!10119");
    pl_tmux_keys("|", "/", "!10119 copy_in", "Enter");
    pl_await("(FAULT)  !10119 COPY_IN", "\n>  ~ !10119 COPY_IN");
    pl_tmux_keys("g", "Tab", "Enter");
    pl_await("\n>24 x VIEW -> COPY_IN");
    pl_tmux_keys("Tab");
    pl_await("… and 22 more", "\n>12 x VIEW -> L1_TO_L0B");
    pl_tmux_keys("/", "Copy_in", "Enter");
    pl_await("not found: Copy_in");
}

static void a_number_repeats_a_move_and_an_interrupt_only_closes_a_prompt(void **state)
{
    (void)state;
    pl_tmux_keys("m", "5G", "11j");
    pl_await("\n>ok    16 GraphPartition");
    pl_tmux_keys("/", "AddAlloc", "Enter", "g", "/", "Up");
    pl_await("\n/AddAlloc");
    pl_tmux_keys("C-c");
    pl_await("[passes]", "^/AddAlloc", "q quit");
}

static void keys_walk_the_graph(void **state)
{
    (void)state;
    pl_tmux_keys("f", "o");
    pl_await("[graph]", "╚ FAULT ═");
    pl_tmux_keys("k");
    pl_await("no op writes it");
    pl_tmux_keys("l", "j");
    pl_await("║ ~ !10030 L1_TO_L0A", "│ ~ !10118 COPY_IN");
    pl_tmux_keys("k");
    pl_await("║ ~ !10118 COPY_IN", "┐ ┌[j]─");
    pl_tmux_keys("x");
    pl_await("!10118 VIEW (before)", "offset=[32,0]");
}

static void an_op_has_details_source_and_blame(void **state)
{
    (void)state;
    pl_tmux_keys("f", "i");
    pl_await("[details]", "14 *     acc = pypto.matmul(a, b, DT_FP32)", "row offset 32 -> 24");
    pl_tmux_keys("c");
    pl_await("[source]", "\n>  14 *     acc = pypto.matmul", "@pypto.jit");
    pl_tmux_keys("b");
    pl_await("[blame]", "5 ExpandFunction: made !10025 VIEW from !10000 A_MUL_B");
    pl_tmux_keys("Tab", "Tab", "Enter");
    pl_await("[graph] 5 ExpandFunction (ok)  !10025 VIEW");
    pl_tmux_keys("a");
    pl_await("PyPTO writes no API params");
}

static void brackets_stay_on_the_op_through_tiling_and_outlining(void **state)
{
    (void)state;
    pl_tmux_keys("f", "o");
    pl_await("[graph] 20 GenerateMoveOp", "╚ FAULT ═");
    pl_tmux_keys("]");
    pl_await("[graph] 21 CommonOperationEliminate (ok)  !10118 COPY_IN");
    pl_tmux_keys("}");
    pl_await("[graph] 23 PadLocalBuffer (ok)  !10118", "raw shape [8, 64] -> [16, 64]");
    pl_tmux_keys(":", "AutoCast", "Enter");
    pl_await("[graph] 2 AutoCast (ok)  !10000 A_MUL_B");
    /* Of the 56 tiles of the matmul, the way back leads to the one that was left. */
    pl_tmux_keys(":", "28", "Enter");
    pl_await("[graph] 28 SubgraphToFunction (ok)  !leaf4:10118 COPY_IN");
    pl_tmux_keys("<");
    pl_await("  !root:", "║ + !", " CALL leaf 4");
    pl_tmux_keys("Enter");
    pl_await("  !leaf4:10118 COPY_IN");
    pl_tmux_keys("d", "]");
    pl_await("[diff] 29 InferParamIndex", "\n>  ~ !leaf4:10118 COPY_IN");
}

static void s_saves_the_view_and_asks_before_replacing(void **state)
{
    (void)state;
    pl_tmux_keys("f", "o");
    pl_await("[graph] 20 GenerateMoveOp", "╚ FAULT ═");
    pl_tmux_keys("s", "Enter");
    pl_await("saved GenerateMoveOp-10118.svg");
    const char *picture = pl_test_read(pl_test_path("GenerateMoveOp-10118.svg"));
    pl_assert_contains(picture, "!10026 L1_TO_L0A");
    pl_assert_lacks(picture, "COPY_OUT");
    pl_test_write("GenerateMoveOp.svg", "mine");
    pl_tmux_keys("m", "s", "Enter");
    pl_await("It exists");
    assert_string_equal(pl_test_read(pl_test_path("GenerateMoveOp.svg")), "mine");
    pl_tmux_keys("Enter");
    pl_await("saved GenerateMoveOp.svg");
    pl_assert_contains(pl_test_read(pl_test_path("GenerateMoveOp.svg")), "COPY_OUT");
    pl_tmux_keys("s", "C-u", "nowhere/x", "Enter");
    pl_await("not saved: ", "nowhere/x.svg");
}

static void it_follows_the_size_of_the_window(void **state)
{
    (void)state;
    pl_tmux_keys("f", "o");
    pl_await("[graph] 20 GenerateMoveOp", "╚ FAULT ═", "^A_MUL_B");
    pl_tmux("resize-window", "-x", "140", "-y", "50");
    pl_await("!10029 A_MUL_B");
    pl_tmux("resize-window", "-x", "2", "-y", "2");
    pl_tmux_keys("j", "k", "d", "|", "w", "G", "|", "w", "i", "m", "l", "h", "f", "o");
    pl_tmux("resize-window", "-x", "80", "-y", "24");
    pl_await(screen_in_manual("[graph] 20 GenerateMoveOp"));
    pl_tmux_keys("m", "q");
    pl_await("exit 0, terminal restored");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_live_while_nothing_has_loaded),
        cmocka_unit_test(a_step_keeps_the_op_that_is_still_loading),
        cmocka_unit_test(f_waits_for_the_first_fault),
        cmocka_unit_test(the_fault_looks_as_in_the_manual),
        cmocka_unit_test(the_diff_splits_unfolds_and_searches_what_is_folded),
        cmocka_unit_test(a_number_repeats_a_move_and_an_interrupt_only_closes_a_prompt),
        cmocka_unit_test(keys_walk_the_graph),
        cmocka_unit_test(an_op_has_details_source_and_blame),
        cmocka_unit_test(brackets_stay_on_the_op_through_tiling_and_outlining),
        cmocka_unit_test(s_saves_the_view_and_asks_before_replacing),
        cmocka_unit_test(it_follows_the_size_of_the_window),
    };
    return argc > 1 ? pl_cli_main(argc, argv) : cmocka_run_group_tests(tests, unpack, pl_tmux_stop);
}
