/* What all commands share: help, suggestions, exit statuses, the man page and completion. */
#include "support/test.h"

#include <string.h>

static pl_names command_names(void)
{
    pl_names names = {0};
    for (const char *at = pl_test_cli("--help").out; (at = strstr(at, "\n  ")); at++)
        PL_PUSH(&names, pl_intern_span(at + 3, strcspn(at + 3, " ")));
    assert_true(names.count >= 9);
    return names;
}

static void every_command_has_help_with_an_example_and_is_in_the_manuals(void **state)
{
    (void)state;
    const char *man_page = pl_test_read(pl_test_build("passloupe.1"));
    const char *reference = pl_test_read(pl_test_source("docs/commands.md"));
    pl_names names = command_names();
    for (size_t i = 0; i < names.count; i++) {
        const pl_test_outcome help = pl_test_cli(names.at[i], "--help");
        pl_assert_exit(help, 0);
        pl_assert_contains(help.out, pl_intern_format("example: passloupe %s", names.at[i]));
        pl_assert_contains(man_page, pl_intern_format(".SS passloupe %s ", names.at[i]));
        pl_assert_contains(reference, pl_intern_format("| `%s", names.at[i]));
    }
    PL_VEC_FREE(&names);
}

static void bad_usage_gets_status_2_and_one_line(void **state)
{
    (void)state;
    const struct {
        pl_test_outcome outcome;
        const char *message;
    } cases[] = {
        {pl_test_cli("bisekt", "d"), "did you mean \"bisect\"?"},
        {pl_test_cli("--verison"), "did you mean \"--version\"?"},
        {pl_test_cli("compile", "m.onnx", "--verfy"), "did you mean --verify?"},
        {pl_test_cli("compile", "m.onnx", "--tile"), "--tile needs a value"},
        {pl_test_cli("compile", "m.onnx", "--verify=1"), "takes no value"},
        {pl_test_cli("show"), "too few operands"},
        {pl_test_cli("run", "m.onnx", "--seed", "1x"), "whole number"},
        {pl_test_cli("show", "\033[2J"), "\\x1b[2J"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        const char *err = cases[i].outcome.err;
        pl_assert_exit(cases[i].outcome, 2);
        pl_assert_contains(err, cases[i].message);
        assert_string_equal(strchr(err, '\n'), "\n");
    }
}

static void output_that_cannot_be_written_is_an_error(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_shell("\"$BUILD/passloupe\" passes >/dev/full"), 2);
}

static const char *completions(const char *line)
{
    pl_test_write("complete.bash",
                  "source \"$SOURCE/scripts/completion.bash\"\n"
                  "COMP_WORDS=(passloupe \"$@\") COMP_CWORD=$#\n"
                  "_passloupe \"$BUILD/passloupe\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"\n"
                  "echo \"${COMPREPLY[*]}\"\n");
    return pl_test_shell(pl_intern_format("bash complete.bash %s", line)).out;
}

static void completion_offers_commands_flags_and_passes(void **state)
{
    (void)state;
    pl_test_write("dump/Pass_07_VendorPass/x", "");
    assert_string_equal(completions("bis"), "bisect\n");
    assert_string_equal(completions("compile m.onnx --stop"), "--stop-after\n");
    assert_string_equal(completions("compile m.onnx --stop-after Patt"), "PatternFusion\n");
    assert_string_equal(completions("diff dump --pass ''"), "VendorPass\n");
    assert_string_equal(completions("show dump : Ven"), "VendorPass\n");
    assert_string_equal(completions("help bla"), "blame\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help_with_an_example_and_is_in_the_manuals),
        cmocka_unit_test(bad_usage_gets_status_2_and_one_line),
        cmocka_unit_test(output_that_cannot_be_written_is_an_error),
        cmocka_unit_test(completion_offers_commands_flags_and_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
