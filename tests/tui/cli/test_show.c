/* The show command, as a user runs it. */
#include "support/commands.h"
#include "support/test.h"

#include <string.h>

static const char kernel[] = "input %x : fp32[4,8]\n"
                             "%w : fp32[4,8] = !1 CONSTANT random=1\n"
                             "%s = !2 ADD %x, %w file=\"k.py\" line=7\n"
                             "%t = !3 ADDS %s SCALAR=1e-12\n"
                             "%y = !4 ADD %t, %t\n"
                             "output %y\n";

static const char *output_of(pl_test_outcome outcome)
{
    pl_assert_exit(outcome, 0);
    return outcome.out;
}

static void conversions_lead_back_to_the_same_graph(void **state)
{
    (void)state;
    pl_test_write("核 1/k.tifwkgr", kernel);
    const char *text = output_of(pl_test_cli("show", "核 1/k.tifwkgr"));
    pl_assert_contains(text, "SCALAR=1e-12");
    output_of(pl_test_cli("show", "核 1/k.tifwkgr", "-o", "a.json"));
    output_of(pl_test_cli("show", "a.json", "-o", "b.tifwkgr"));
    output_of(pl_test_cli("show", "b.tifwkgr", "-o", "c.json"));
    assert_string_equal(pl_test_read(pl_test_path("c.json")), pl_test_read(pl_test_path("a.json")));
    pl_test_write("again.tifwkgr", text);
    assert_string_equal(output_of(pl_test_cli("show", "again.tifwkgr")), text);
}

static void an_op_is_shown_among_its_neighbours(void **state)
{
    (void)state;
    const char *path = pl_test_write("k.tifwkgr", kernel);
    const char *text = output_of(pl_test_cli("show", path, "--op", "2"));
    pl_assert_contains(text, "input %1 : fp32[4,8] \"x\"");
    pl_assert_contains(text, "\n> %3 : fp32[4,8] = !2 ADD %1, %2 file=\"k.py\" line=7\n");
    pl_assert_contains(text, "!3 ADDS");
    pl_assert_lacks(text, "!4");
    const char *json = output_of(pl_test_cli("show", path, "--json", "--op", "2"));
    pl_assert_contains(json, "\"ops\":\t4");
    pl_assert_contains(json, "\"ADD\":\t2");
    pl_assert_contains(json, "k.py:7");
    output_of(pl_test_cli("show", path, "-o", "k.svg"));
    pl_assert_contains(pl_test_read(pl_test_path("k.svg")), "ADDS");
}

static void names_cannot_drive_the_terminal(void **state)
{
    (void)state;
    const char *path = pl_test_write("escape.tifwkgr", "function \"\\x1b[2J\"\n!1 NOP\n");
    pl_assert_lacks(output_of(pl_test_cli("show", path)), "\x1b");
    pl_assert_lacks(output_of(pl_test_cli("show", path, "--op", "1")), "\x1b");
}

static void bad_input_gets_one_line_and_writes_nothing(void **state)
{
    (void)state;
    const char *path = pl_test_write("k.tifwkgr", kernel);
    pl_assert_refused(pl_test_cli("show", "absent.json"), "absent.json: cannot read: No such file");
    pl_assert_refused(pl_test_cli("show", pl_test_write("empty.json", "")),
                      "empty.json: the file is empty");
    pl_assert_refused(
        pl_test_cli("show", pl_test_write("cut.json", "{\"functions\":[{"), "-o", "out.json"),
        "cut short");
    assert_false(pl_is_file(pl_test_path("out.json")));
    pl_assert_refused(
        pl_test_cli("show", pl_test_source("samples/models/bert/test_data_set_0/input_0.pb")),
        "not a graph snapshot");
    pl_assert_refused(pl_test_cli("show", pl_test_write("text.onnx", kernel)), "text.onnx");
    pl_assert_refused(pl_test_cli("show", path, "--op", "9"), "has no op 9");
    pl_assert_refused(pl_test_cli("show", path, "-o", "k.pdf"), ".svg");
    pl_assert_refused(pl_test_cli("show", path, "-o", "k.json", "--op", "2"),
                      "a snapshot is whole");
    pl_assert_refused(pl_test_cli("log", path), "not a dump");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conversions_lead_back_to_the_same_graph),
        cmocka_unit_test(an_op_is_shown_among_its_neighbours),
        cmocka_unit_test(names_cannot_drive_the_terminal),
        cmocka_unit_test(bad_input_gets_one_line_and_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
