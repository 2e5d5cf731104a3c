/* Real models through the whole pipeline. Setting PASSLOUPE_FULL_SWEEP adds the slowest case. */
#include "support/test.h"

#include <stdio.h>
#include <string.h>

static bool is_too_slow_in_small_tiles(const char *model)
{
    return strstr(model, "llama_32_layers") && !getenv("PASSLOUPE_FULL_SWEEP");
}

static void compile_move_and_run(const char *model, const char *flag, const char *value)
{
    const char *data = pl_intern_format("%s/test_data_set_0", model);
    const char *file = pl_intern_format("%s/model.onnx", model);
    print_message("%s %s %s\n", pl_path_name(model), flag, value);
    pl_assert_exit(pl_test_cli("compile", file, "--data", data, "--verify", flag, value, "--dump",
                               "CodegenPreproc", "-o", "d"),
                   0);
    assert_int_equal(rename(pl_test_path("d"), pl_test_path("moved")), 0);
    pl_test_outcome run = pl_test_cli("run", "moved:CodegenPreproc", "--data", data);
    pl_assert_ok(pl_path_remove(pl_test_path("moved"), &pl_test_error));
    pl_assert_exit(run, 0);
    pl_assert_lacks(run.out, "nothing was compared");
}

static void compile_each(const char *collection)
{
    const char *folder = pl_test_corpus(collection);
    pl_names names = {0};
    pl_assert_ok(pl_folder_list(folder, &names, &pl_test_error));
    assert_true(names.count >= 8);
    for (size_t i = 0; i < names.count; i++) {
        const char *model = pl_intern_format("%s/%s", folder, names.at[i]);
        if (!pl_is_folder(model))
            continue;
        compile_move_and_run(model, "--precision", "fp32");
        if (!is_too_slow_in_small_tiles(model))
            compile_move_and_run(model, "--tile", "16,16");
        if (!strstr(names.at[i], "overflow"))
            compile_move_and_run(model, "--precision", "fp16");
    }
    PL_VEC_FREE(&names);
}

static void every_trap_is_avoided(void **state)
{
    (void)state;
    compile_each("onnx_traps");
}

static void every_model_keeps_its_output(void **state)
{
    (void)state;
    compile_each("onnx");
}

static void a_vendors_snapshot_resumes_until_it_has_memories(void **state)
{
    (void)state;
    const char *dump = pl_test_corpus("pypto/healthy/attention/dump");
    pl_test_outcome outcome =
        pl_test_cli("compile", pl_intern_format("%s:AssignMemoryType^", dump), "--verify");
    pl_assert_exit(outcome, 0);
    pl_assert_contains(outcome.out, "(MergeViewAssemble to CodegenPreproc)");
    outcome = pl_test_cli("compile", pl_intern_format("%s:AssignMemoryType", dump));
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, "choose a snapshot before AssignMemoryType");
}

static pl_test_outcome compile_bert(const char *dump)
{
    return pl_test_cli("compile", pl_test_corpus("onnx/bert/model.onnx"), "--data",
                       pl_test_corpus("onnx/bert/test_data_set_0"), "-o", dump);
}

/* Gives how many files it compared. */
static size_t assert_same_files(const char *first, const char *second)
{
    pl_names names = {0};
    pl_text a = {0}, b = {0};
    pl_assert_ok(pl_folder_list(first, &names, &pl_test_error));
    for (size_t i = 0; i < names.count; i++) {
        pl_assert_ok(
            pl_file_read(pl_intern_format("%s/%s", first, names.at[i]), &a, &pl_test_error));
        pl_assert_ok(
            pl_file_read(pl_intern_format("%s/%s", second, names.at[i]), &b, &pl_test_error));
        if (a.length != b.length || memcmp(a.chars, b.chars, a.length) != 0)
            fail_msg("%s/%s differs", first, names.at[i]);
    }
    size_t count = names.count;
    pl_text_release(&a);
    pl_text_release(&b);
    PL_VEC_FREE(&names);
    return count;
}

static void two_compiles_give_the_same_bytes(void **state)
{
    (void)state;
    pl_assert_exit(compile_bert("first"), 0);
    pl_assert_exit(compile_bert("second"), 0);
    pl_names names = {0};
    pl_assert_ok(pl_folder_list(pl_test_path("first"), &names, &pl_test_error));
    size_t compared = 0;
    for (size_t i = 0; i < names.count; i++) {
        const char *first = pl_test_path(pl_intern_format("first/%s", names.at[i]));
        if (pl_is_folder(first))
            compared +=
                assert_same_files(first, pl_test_path(pl_intern_format("second/%s", names.at[i])));
    }
    PL_VEC_FREE(&names);
    assert_true(compared > 100);
}

static void the_fusions_of_bert_are_in_its_diff(void **state)
{
    (void)state;
    pl_assert_exit(compile_bert("d"), 0);
    pl_assert_exit(pl_test_cli("diff", "d", "--pass", "PatternFusion", "-o", "fused.svg"), 0);
    const char *picture = pl_test_read(pl_test_path("fused.svg"));
    pl_assert_contains(picture, "matmul&#45;bias");
    pl_assert_contains(picture, "A_MUL_B");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_trap_is_avoided),
        cmocka_unit_test(every_model_keeps_its_output),
        cmocka_unit_test(a_vendors_snapshot_resumes_until_it_has_memories),
        cmocka_unit_test(two_compiles_give_the_same_bytes),
        cmocka_unit_test(the_fusions_of_bert_are_in_its_diff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
