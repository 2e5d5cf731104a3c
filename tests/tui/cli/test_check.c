/* `check` and `bisect` on small dumps that are laid out as PyPTO's are. */
#include "support/commands.h"
#include "support/findings.h"

#include <cjson/cJSON.h>

static const char good[] = "function f_1\n"
                           "input %1 : fp32[4,8] \"x\"\n"
                           "%2 = !1 EXP %1\n"
                           "%3 = !2 SUB %2, %1 file=\"k.py\" line=7\n"
                           "output %3 : \"y\"\n";

static const char *const passes[] = {"First", "Second", "Third", "Fourth", "CodegenPreproc"};

/* `versions` has a letter for the input and for the After of each pass: g is good, b bad, u has an
 * unknown opcode, and x is cut short. Each letter of `dumped` keeps both sides of a pass (+), its
 * Before alone (<) or neither (-). */
static const char *write_dump(const char *name, const char *versions, const char *dumped)
{
    for (int i = 0; dumped[i]; i++) {
        for (int side = 0; side < (dumped[i] == '+' ? 2 : dumped[i] == '<'); side++) {
            const char version = versions[i + side];
            const char *text = version == 'b' ? pl_test_replace(good, "%2, %1", "%1, %2")
                               : version == 'u'
                                   ? pl_test_replace(good, "= !1 EXP", ": fp32[4,8] = !1 WARP")
                               : version == 'x' ? "function f_1\ninput %1 : fp32[4,"
                                                : good;
            pl_test_write(pl_intern_format("%s/Pass_%02d_%s/%s_%03d_%s_f_1.tifwkgr", name, i,
                                           passes[i], side ? "After" : "Before", i, passes[i]),
                          text);
        }
    }
    return name;
}

static void bisect_explains_the_first_fault_even_if_it_heals(void **state)
{
    (void)state;
    pl_assert_says(pl_test_cli("bisect", write_dump("sound", "gggggg", "+++++")), 0,
                   "ok: 5 passes ok");
    const pl_test_outcome outcome = pl_test_cli("bisect", write_dump("heals", "ggbgbb", "+++++"));
    pl_assert_says(outcome, 1, "first bad pass: 1 Second   function f_1");
    pl_assert_contains(outcome.out, "first wrong op: !2 SUB   from k.py:7");
    pl_assert_contains(outcome.out, "next: passloupe diff heals --pass Second --op 2 -o fault.svg");
    pl_assert_lacks(outcome.out, "Fourth");
    const pl_test_outcome all = pl_test_cli("check", "heals");
    pl_assert_says(all, 1, "from Third on, the fault no longer shows");
    pl_assert_contains(all.out, "\nbad pass: 3 Fourth");
}

static void a_gap_in_the_dump_gives_a_range(void **state)
{
    (void)state;
    pl_assert_says(pl_test_cli("bisect", write_dump("gap", "ggbbbb", "+--++")), 1,
                   "first bad pass: one after First and before Fourth (not dumped)");
    pl_assert_says(pl_test_cli("check", write_dump("late", "bbbbbb", "---++")), 125,
                   "were not dumped");
}

static void the_end_of_a_pipeline_is_accounted_for(void **state)
{
    (void)state;
    pl_assert_says(pl_test_cli("check", write_dump("early", "gggggg", "+++")), 125,
                   "the pipeline ends early, after Third");
    pl_assert_says(pl_test_cli("bisect", write_dump("dead", "gggggg", "++<")), 1,
                   "2 Third   function f_1\n  the compile died here");
}

static void what_cannot_be_run_or_read_is_undecided(void **state)
{
    (void)state;
    const pl_test_outcome unknown = pl_test_cli("check", write_dump("unknown", "gguuuu", "+++++"));
    pl_assert_says(unknown, 125, "WARP");
    pl_assert_says(pl_test_cli("check", "unknown:Third"), 125, "WARP");
    pl_assert_says(pl_test_cli("check", "unknown:First"), 0, "ok");
    pl_assert_says(pl_test_cli("check", write_dump("cut", "ggxggg", "+++++")), 125,
                   "After_001_Second");
    pl_assert_says(pl_test_cli("bisect", write_dump("cut_and_bad", "ggxbbb", "+++++")), 1,
                   "one after First and up to 2 Third");
}

static void several_dumps_share_one_status_and_one_junit_file(void **state)
{
    (void)state;
    write_dump("a", "gggggg", "+++++");
    write_dump("b<&>", "gggbbb", "+++++");
    const pl_test_outcome outcome = pl_test_cli("check", "a", "b<&>", "--json", "--junit", "j.xml");
    pl_assert_exit(outcome, 1);
    cJSON *result = cJSON_Parse(outcome.out);
    const cJSON *operands = cJSON_GetObjectItem(result, "operands");
    assert_string_equal(cJSON_GetObjectItem(result, "verdict")->valuestring, "fault");
    assert_string_equal(cJSON_GetObjectItem(operands->child, "verdict")->valuestring, "ok");
    cJSON_Delete(result);
    const char *xml = pl_test_read(pl_test_path("j.xml"));
    pl_assert_contains(xml, "name=\"b&#60;&#38;&#62;\" tests=\"6\" failures=\"1\"");
    pl_assert_contains(xml, "name=\"Third\"><failure message=\"output y differs");

    pl_assert_contains(pl_test_cli("check", "b<&>", "nowhere", "a").out,
                       "\nfault: of 3 operands, 1 ok, 1 at fault, 0 undecided, 1 unreadable\n");
    pl_assert_says(pl_test_cli("check", "nowhere", "a", "--junit", "j.xml"), 2, "nowhere");
    xml = pl_test_read(pl_test_path("j.xml"));
    pl_assert_contains(xml, "errors=\"1\"");
    pl_assert_contains(xml, "name=\"a\" tests=\"6\" failures=\"0\"");
}

static void a_test_command_is_the_oracle(void **state)
{
    (void)state;
    const char *dump = write_dump("it's a $dump", "ggubbb", "+++++");
    pl_assert_says(pl_test_cli("bisect", dump, "--test", "grep -q '%2, %1' {}"), 1,
                   "bad pass: 2 Third");
    pl_assert_says(pl_test_cli("bisect", dump, "--test", "test -f \"{}\" && test -f '{}'"), 0,
                   "ok");
    pl_assert_says(
        pl_test_cli("bisect", dump, "--test", "grep -q WARP {} && exit 125; grep '%2, %1' {}"), 1,
        "one after First and up to 2 Third");
    pl_assert_says(pl_test_cli("bisect", dump, "--test", "exit 125 {}"), 125, "skips");
    pl_assert_says(pl_test_cli("bisect", dump, "--test", "false {}"), 1, "wrong before any pass");
    pl_assert_says(pl_test_cli("bisect", dump, "--test", "exit 130 {}"), 2, "exited with 130");
    pl_assert_says(pl_test_cli("bisect", dump, "--test", "true"), 2, "needs {}");
}

static void a_side_file_that_is_cut_short_is_named(void **state)
{
    (void)state;
    write_dump("copied", "gggggg", "+++++");
    pl_test_write("copied/run.json", "{\"passloupe\": \"0.1.0\", \"form");
    pl_test_write("copied/kernel_aicpu/controlFlow_host_1.cpp", "uint64_t ControlFlowEntry() {\n");
    const pl_test_outcome outcome = pl_test_cli("check", "copied");
    pl_assert_says(outcome, 0, "ok: 5 passes ok");
    pl_assert_contains(outcome.out, "warning: copied/run.json");
    pl_assert_contains(outcome.out, "warning: copied/kernel_aicpu/controlFlow_host_1.cpp");
    pl_test_write("copied/run.json", "{\"passloupe\": \"9.0.0\", \"format\": 9}");
    pl_assert_says(pl_test_cli("check", "copied"), 2, "format version 9");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bisect_explains_the_first_fault_even_if_it_heals),
        cmocka_unit_test(a_side_file_that_is_cut_short_is_named),
        cmocka_unit_test(a_gap_in_the_dump_gives_a_range),
        cmocka_unit_test(the_end_of_a_pipeline_is_accounted_for),
        cmocka_unit_test(what_cannot_be_run_or_read_is_undecided),
        cmocka_unit_test(several_dumps_share_one_status_and_one_junit_file),
        cmocka_unit_test(a_test_command_is_the_oracle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
