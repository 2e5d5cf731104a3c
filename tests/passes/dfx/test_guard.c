/* Passes that bring the process down, or never give it back. */
#include "support/searches.h"

static const char deaths[] =
    "#include <passloupe/plugin.h>\n#include <signal.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
    "#define PASS(name, body) static void name(loupe_context *cx) { \\\n"
    "    loupe_op *op = loupe_op_at(cx, 0); if (loupe_rewrite(cx, \"r\", op)) { body; } }\n"
    "static int deep(int n) { volatile char page[4096] = {1}; return deep(n + 1) + page[0]; }\n"
    "static bool fits(const loupe_op *op, const loupe_type *in, loupe_type *out) { return 1; }\n"
    "static void trap(const loupe_op *op, const loupe_array *in, loupe_array *out) { abort(); }\n"
    "PASS(Aborts, abort()) PASS(Exits, exit(0)) PASS(Recurses, deep(0)) PASS(Sleeps, pause())\n"
    "PASS(Spins, for (;;);) PASS(Vanishes, _exit(0)) PASS(Killed, raise(SIGKILL))\n"
    "PASS(Mines, loupe_tensor *x = loupe_op_input(op, 0);\n"
    "     loupe_op_replace(cx, op, loupe_op_finish(cx, loupe_op_add(cx, \"MINE\", &x, 1), 0)))\n"
    "#define ADD(name) loupe_register_pass(r, #name, 0, name);\n"
    "LOUPE_PLUGIN(r) { ADD(Aborts) ADD(Exits) ADD(Recurses) ADD(Sleeps) ADD(Spins) ADD(Mines)\n"
    "                  ADD(Vanishes) ADD(Killed)\n"
    "                  loupe_register_op(r, \"MINE\", 1, fits, trap); }\n";

static int prepare(void **state)
{
    (void)state;
    pl_test_plugin("deaths.so", deaths);
    pl_test_write("g.tifwkgr", "input %x : fp32[4]\n%a = ADD %x, %x\n%b = MUL %a, %x\n"
                               "%y = !77 ADD %a, %b node=\"third\"\noutput %y\n");
    return 0;
}

static void each_death_is_named_and_can_be_repeated(void **state)
{
    (void)state;
    const char *cases[][4] = {
        {"Aborts", "", "crash", "SIGABRT"},
        {"Exits", "", "crash", "called exit(0)"},
        {"Vanishes", "", "crash", "called exit(0)"},
        {"Recurses", "", "crash", "SIGSEGV"},
        {"Spins", "--pass-timeout 0.2", "hang", "--pass-timeout of 0.2 s, in its rewrite 1, r"},
        {"Mines", "--verify", "crash", "the checks of its result crashed"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        const pl_test_outcome outcome =
            pl_test_line("passloupe compile g.tifwkgr --plugin deaths.so --insert %s:InferShape %s",
                         cases[i][0], cases[i][1]);
        pl_assert_exit(outcome, 1);
        pl_assert_contains(outcome.out, cases[i][3]);
        pl_assert_reproduces(outcome, cases[i][0], cases[i][2]);
    }
}

static void a_pass_that_only_waits_is_stopped_too(void **state)
{
    (void)state;
    const pl_test_outcome outcome = pl_test_line(
        "passloupe compile g.tifwkgr --plugin deaths.so --passes Sleeps --pass-timeout 0.1");
    pl_assert_exit(outcome, 1);
    pl_assert_contains(outcome.out, "ran past the --pass-timeout");
}

static void a_search_says_where_its_compile_was_killed(void **state)
{
    (void)state;
    const pl_test_outcome outcome =
        pl_test_line("passloupe bisect g.tifwkgr --plugin deaths.so --insert Killed:InferShape");
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, "signal 9 at the pass Killed");
}

static void the_graph_before_a_crash_is_kept_with_dumping_off(void **state)
{
    (void)state;
    const pl_test_outcome outcome =
        pl_test_line("passloupe compile g.tifwkgr --plugin \"$BUILD/samples/buggy_passes.so\""
                     " --insert BadCrash:ConstantFolding --dump none -o d");
    pl_assert_exit(outcome, 1);
    pl_assert_contains(outcome.out, "in its rewrite 3, swap-operands");
    pl_assert_contains(outcome.out, "!77 ADD   from third");
    /* The second rewrite had already swapped these. */
    pl_assert_exit(pl_test_cli("diff", "g.tifwkgr", "d:BadCrash^"), 0);
    assert_false(pl_is_folder(pl_test_path("d/Pass_00_InferShape")));
    pl_assert_reproduces(outcome, "BadCrash", "crash");
    pl_assert_contains(pl_test_cli("bisect", "d").out, "first bad pass: 2 BadCrash");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_death_is_named_and_can_be_repeated),
        cmocka_unit_test(a_pass_that_only_waits_is_stopped_too),
        cmocka_unit_test(a_search_says_where_its_compile_was_killed),
        cmocka_unit_test(the_graph_before_a_crash_is_kept_with_dumping_off),
    };
    return cmocka_run_group_tests(tests, prepare, NULL);
}
