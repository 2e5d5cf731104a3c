/* `check` and `bisect` on PyPTO's own dumps: whole, faulty, and with files missing or edited. */
#include "graph/history.h"
#include "support/findings.h"

#include <cjson/cJSON.h>
#include <stdio.h>

static const char *dump_of(const char *kind, const char *name)
{
    return pl_test_corpus(pl_intern_format("pypto/%s/%s/dump", kind, name));
}

static void each_healthy_dump(void (*test)(const char *name))
{
    pl_names names = {0};
    pl_assert_ok(pl_folder_list(pl_test_corpus("pypto/healthy"), &names, &pl_test_error));
    assert_true(names.count >= 26);
    for (size_t i = 0; i < names.count; i++)
        test(names.at[i]);
    PL_VEC_FREE(&names);
}

static void expect_ok(const char *name)
{
    const pl_test_outcome outcome = pl_test_cli("check", dump_of("healthy", name));
    pl_assert_exit(outcome, 0);
    pl_assert_lacks(outcome.out, "warning");
}

static void healthy_dumps_are_ok(void **state)
{
    (void)state;
    each_healthy_dump(expect_ok);
}

static void the_large_dump_is_ok(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_cli("check", dump_of("large", "decoder_layer")), 0);
}

static void static_rules_outlive_an_unknown_opcode(void **state)
{
    (void)state;
    const char *dump = pl_test_link_tree(dump_of("faulty", "fault03"), "unknown", ".tifwkgr");
    pl_history *history;
    pl_assert_ok(pl_history_open(dump, &history, &pl_test_error));
    const pl_step *step;
    pl_assert_ok(pl_series_find_step(history->series.at, "ExpandFunction", &step, &pl_test_error));
    const char *path = step->at[PL_AFTER].path;
    const char *edited = pl_test_replace(pl_test_read(path), "\"MULS\"", "\"WARP\"");
    pl_assert_ok(pl_file_write(path, edited, strlen(edited), &pl_test_error));
    const pl_test_outcome alone = pl_test_cli("check", path);
    pl_assert_exit(alone, 125);
    pl_assert_contains(alone.out, "WARP");
    pl_assert_contains(pl_test_cli("bisect", dump).out, "first bad pass: 35 InsertSync");
    pl_history_free(history);
}

static void expect_no_fault_in_one_format(const char *name)
{
    static const char *const suffixes[] = {".json", ".tifwkgr"};
    for (size_t i = 0; i < PL_COUNT_OF(suffixes); i++) {
        const char *copy = pl_test_link_tree(dump_of("healthy", name), "one_format", suffixes[i]);
        const pl_test_outcome outcome = pl_test_cli("check", copy);
        /* Text files hold no addresses. */
        if (i == 0 || outcome.status != 0)
            pl_assert_exit(outcome, 125);
        pl_assert_ok(pl_path_remove(copy, &pl_test_error));
    }
}

static void one_format_alone_gives_no_fault(void **state)
{
    (void)state;
    each_healthy_dump(expect_no_fault_in_one_format);
}

static bool is_among_first_three(const cJSON *findings, const cJSON *ops)
{
    for (int i = 0; i < PL_MIN(3, cJSON_GetArraySize(findings)); i++) {
        const cJSON *named = cJSON_GetObjectItem(cJSON_GetArrayItem(findings, i), "op"), *op;
        cJSON_ArrayForEach(op, ops)
        {
            if (cJSON_Compare(op, named, true))
                return true;
        }
    }
    return false;
}

static void each_fault_is_traced_to_its_pass_and_op(void **state)
{
    (void)state;
    cJSON *truths = cJSON_Parse(pl_test_read(pl_test_corpus("pypto/faulty/truth.json"))), *truth;
    assert_int_equal(cJSON_GetArraySize(truths), 10);
    cJSON_ArrayForEach(truth, truths)
    {
        const pl_test_outcome outcome =
            pl_test_cli("bisect", dump_of("faulty", truth->string), "--json");
        pl_assert_exit(outcome, 1);
        cJSON *result = cJSON_Parse(outcome.out);
        const cJSON *findings = cJSON_GetObjectItem(result, "findings");
        const cJSON *ops = cJSON_GetObjectItem(truth, "ops");
        assert_string_equal(cJSON_GetObjectItem(findings->child, "pass")->valuestring,
                            cJSON_GetObjectItem(truth, "pass")->valuestring);
        if (ops->child && !is_among_first_three(findings, ops))
            fail_msg("%s: %s", truth->string, outcome.out);
        cJSON_Delete(result);
    }
    cJSON_Delete(truths);
}

static void findings_say_what_the_pass_did(void **state)
{
    (void)state;
    const char *shifted = pl_test_cli("bisect", dump_of("faulty", "fault01")).out;
    pl_assert_contains(shifted, "first bad pass: 20 GenerateMoveOp");
    pl_assert_contains(shifted, "!10118 COPY_IN   from kernels/matmul_bias_relu.py:");
    pl_assert_contains(shifted, "- row offset 32\n    + row offset 24");
    pl_assert_contains(shifted, "--pass GenerateMoveOp --op 10118");
    const char *dropped = pl_test_cli("bisect", dump_of("faulty", "fault02")).out;
    pl_assert_contains(dropped, "deleted op: !10015 ABS");
    pl_assert_contains(dropped, "deleted op: !10021 ABS");
    pl_assert_contains(pl_test_cli("check", dump_of("faulty", "fault08")).out,
                       "from InferParamIndex on, the fault no longer shows");
}

static void check_repeats_no_echo(void **state)
{
    (void)state;
    for (int number = 1; number <= 10; number++) {
        const pl_test_outcome outcome =
            pl_test_cli("check", dump_of("faulty", pl_intern_format("fault%02d", number)));
        pl_assert_exit(outcome, 1);
        pl_assert_lacks(outcome.out, "\nbad pass");
    }
}

static void wrong_data_is_not_blamed_on_the_compiler(void **state)
{
    (void)state;
    const char *dump = dump_of("healthy", "rope");
    const char *data = pl_test_link_tree(pl_test_corpus("pypto/healthy/rope/data"), "data", NULL);
    pl_assert_exit(pl_test_cli("bisect", dump, "--data", data), 0);
    const char *faulty = pl_test_cli("bisect", dump_of("faulty", "fault04"), "--data", data).out;
    pl_assert_contains(faulty, "first bad pass: 5 ExpandFunction");
    pl_assert_lacks(faulty, "before any pass");

    assert_int_equal(rename(pl_test_path("data/cos.npy"), pl_test_path("data/spare")), 0);
    assert_int_equal(rename(pl_test_path("data/sin.npy"), pl_test_path("data/cos.npy")), 0);
    assert_int_equal(rename(pl_test_path("data/spare"), pl_test_path("data/sin.npy")), 0);
    const pl_test_outcome swapped = pl_test_cli("bisect", dump, "--data", data);
    pl_assert_exit(swapped, 1);
    pl_assert_contains(swapped.out, "wrong before any pass");
    pl_assert_lacks(swapped.out, "bad pass");
}

static void text_files_alone_show_a_missing_sync(void **state)
{
    (void)state;
    const char *dump = pl_test_link_tree(dump_of("faulty", "fault03"), "text", ".json");
    pl_assert_contains(pl_test_cli("bisect", dump).out, "first bad pass: 35 InsertSync");
}

static void a_binding_that_judges_nothing_is_not_ok(void **state)
{
    (void)state;
    const char *dump = dump_of("healthy", "dyn_loop_tail");
    pl_assert_exit(pl_test_cli("check", dump, "--dim", "x=0"), 125);
    pl_assert_exit(pl_test_cli("check", dump, "--dim", "rows=5"), 2);
}

static void junit_names_the_op(void **state)
{
    (void)state;
    const char *file = pl_test_path("results.xml");
    pl_assert_exit(pl_test_cli("check", dump_of("faulty", "fault01"), "--junit", file), 1);
    pl_assert_contains(pl_test_read(file), "!10118 COPY_IN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_dumps_are_ok),
        cmocka_unit_test(the_large_dump_is_ok),
        cmocka_unit_test(static_rules_outlive_an_unknown_opcode),
        cmocka_unit_test(one_format_alone_gives_no_fault),
        cmocka_unit_test(each_fault_is_traced_to_its_pass_and_op),
        cmocka_unit_test(findings_say_what_the_pass_did),
        cmocka_unit_test(check_repeats_no_echo),
        cmocka_unit_test(wrong_data_is_not_blamed_on_the_compiler),
        cmocka_unit_test(text_files_alone_show_a_missing_sync),
        cmocka_unit_test(a_binding_that_judges_nothing_is_not_ok),
        cmocka_unit_test(junit_names_the_op),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
