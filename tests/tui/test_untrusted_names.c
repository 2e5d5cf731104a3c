/* One name that tries everything, as a function, a tensor and a source file, through each command
 * that prints or writes names. */
#include "support/test.h"

#define NAME "=../../<b>&\\x1b[2J\\x0aforged\\x9b\\xc2\\x9b$(touch ran)'卷积"

static int compile_graph(void **state)
{
    (void)state;
    pl_test_write("a/b/graph.tifwkgr", "function \"" NAME "\"\n"
                                       "input %x : fp32[4,8] \"" NAME "x\"\n"
                                       "%y = !1 EXP %x file=\"" NAME "\" line=1\n"
                                       "output %y : \"" NAME "y\"\n");
    return pl_test_cli("compile", "a/b/graph.tifwkgr", "--dump", "ExpandFunction", "-o", "a/b/dump")
        .status;
}

static const char *run(const char *command)
{
    const pl_test_outcome outcome =
        pl_test_shell(pl_intern_format("cd a/b; \"$BUILD/passloupe\" %s 2>&1", command));
    assert_true(outcome.status == 0 || outcome.status == 125);
    return outcome.out;
}

static void assert_harmless(const char *text)
{
    pl_assert_contains(text, "卷积");
    pl_assert_lacks(text, "\033");
    pl_assert_lacks(text, "\x9b");
    pl_assert_lacks(text, "\nforged");
}

static void the_terminal_gets_only_text(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "show graph.tifwkgr",
        "run graph.tifwkgr",
        "run graph.tifwkgr --json",
        "blame dump:ExpandFunction^ --op 1",
        "check dump",
        "diff dump --pass ExpandFunction",
    };
    for (size_t i = 0; i < PL_COUNT_OF(commands); i++)
        assert_harmless(run(commands[i]));
}

static void files_hold_no_markup_or_formula(void **state)
{
    (void)state;
    static const char *const commands[][2] = {{"show graph.tifwkgr -o", "graph.svg"},
                                              {"check dump --junit", "check.xml"}};
    for (size_t i = 0; i < PL_COUNT_OF(commands); i++) {
        run(pl_intern_format("%s %s", commands[i][0], commands[i][1]));
        const char *text = pl_test_read(pl_test_path(pl_intern_format("a/b/%s", commands[i][1])));
        assert_harmless(text);
        pl_assert_lacks(text, "<b>");
    }
    run("run graph.tifwkgr --dump-stats stats.csv");
    const char *table = pl_test_read(pl_test_path("a/b/stats.csv"));
    pl_assert_contains(table, "\"'=../");
    pl_assert_lacks(table, "\"=../");
}

static void nothing_leaves_its_folder_or_reaches_the_shell(void **state)
{
    (void)state;
    run("run graph.tifwkgr -o outputs --dump-tensors tensors");
    run("bisect dump --test 'test -f {} && test -f \"{}\"'");
    assert_string_equal(pl_test_shell("ls -A a; ls a/b/outputs | wc -l; find . -name ran").out,
                        "b\n1\n");
}

static void names_too_long_for_a_file_stay_apart(void **state)
{
    (void)state;
    const char *graph = pl_test_write(
        "long.tifwkgr", pl_intern_format("function f%0300d\ninput %%x : fp32[4] \"x\"\n"
                                         "%%y = NEG %%x\n%%z = EXP %%x\n"
                                         "output %%y : \"%0300dy\"\noutput %%z : \"%0300dz\"\n",
                                         0, 0, 0));
    pl_assert_exit(pl_test_cli("run", graph, "-o", "long_outputs"), 0);
    assert_string_equal(pl_test_shell("ls long_outputs/*.npy | wc -l").out, "2\n");
    pl_assert_exit(pl_test_cli("compile", graph, "-o", "long_dump"), 0);
    pl_assert_exit(pl_test_cli("check", "long_dump"), 0);
}

static void a_log_that_is_a_link_is_not_read(void **state)
{
    (void)state;
    pl_test_write("private", "a secret\n");
    const pl_test_outcome outcome = pl_test_shell(
        "cp -r \"$SOURCE/tests/dump/graph/version_1\" linked\n"
        "ln -s ../../private linked/Pass_10_ExpandFunction/Pass_10_ExpandFunction_scale.log\n"
        "\"$BUILD/passloupe\" log linked --pass ExpandFunction");
    pl_assert_contains(outcome.err, "is a link");
    pl_assert_lacks(outcome.out, "a secret");
}

/* As /dev/stdout is, when the output is redirected. */
static void a_link_to_standard_output_is_written_through(void **state)
{
    (void)state;
    const pl_test_outcome outcome = pl_test_shell(
        "ln -s redirected link; \"$BUILD/passloupe\" check a/b/graph.tifwkgr --junit link "
        ">redirected; test -L link; cat redirected");
    pl_assert_contains(outcome.out, "it runs\n<?xml");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_terminal_gets_only_text),
        cmocka_unit_test(files_hold_no_markup_or_formula),
        cmocka_unit_test(nothing_leaves_its_folder_or_reaches_the_shell),
        cmocka_unit_test(names_too_long_for_a_file_stay_apart),
        cmocka_unit_test(a_log_that_is_a_link_is_not_read),
        cmocka_unit_test(a_link_to_standard_output_is_written_through),
    };
    return cmocka_run_group_tests(tests, compile_graph, NULL);
}
