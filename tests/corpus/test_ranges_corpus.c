/* `overflow` on the real models, and `compare` on PyPTO's dumps and saved tensors. */
#include "support/commands.h"

static pl_test_outcome hunt(const char *folder, const char *precision, const char *more)
{
    return pl_test_cli("overflow", pl_intern_format("%s/model.onnx", folder), "--data",
                       pl_intern_format("%s/test_data_set_0", folder), "--precision", precision,
                       "--json", more);
}

static void only_the_models_that_overflow_are_at_fault(void **state)
{
    (void)state;
    static const char *const kinds[] = {"onnx", "onnx_traps"};
    for (size_t kind = 0; kind < PL_COUNT_OF(kinds); kind++) {
        pl_names names = {0};
        pl_assert_ok(pl_folder_list(pl_test_corpus(kinds[kind]), &names, &pl_test_error));
        assert_true(names.count >= 8);
        for (size_t k = 0; k < names.count; k++) {
            const char *folder =
                pl_test_corpus(pl_intern_format("%s/%s", kinds[kind], names.at[k]));
            pl_assert_exit(hunt(folder, "fp16", NULL), strstr(names.at[k], "overflow") != NULL);
            pl_assert_exit(hunt(folder, "bf16", NULL), 0);
        }
        PL_VEC_FREE(&names);
    }
}

static void t5_is_ruined_by_its_last_overflow(void **state)
{
    (void)state;
    static const char root[] = "/m/encoder/final_layer_norm/Pow";
    const char *folder = pl_test_corpus("onnx/t5_overflow"),
               *data = pl_intern_format("%s/test_data_set_0", folder);
    const pl_test_outcome found = hunt(folder, "fp16", "--fix");
    assert_string_equal(pl_test_json(found, "findings/0/origin"), root);
    assert_string_equal(pl_test_json(found, "findings/1"), "");
    assert_string_equal(pl_test_json(found, "warnings/1/origin"),
                        "/m/encoder/block.2/layer.1/layer_norm/Pow");
    pl_assert_minimal_fix(folder, pl_test_json(found, "keep_fp32"));

    static const char *const precisions[] = {"fp32", "fp16"};
    for (size_t k = 0; k < PL_COUNT_OF(precisions); k++) {
        pl_assert_exit(pl_test_cli("compile", pl_intern_format("%s/model.onnx", folder), "--data",
                                   data, "--precision", precisions[k], "--dump", "CodegenPreproc",
                                   "-o", "t5"),
                       0);
        const pl_test_outcome late = pl_test_cli("overflow", "t5:CodegenPreproc", "--data", data,
                                                 "--json", k ? NULL : "--precision=fp16");
        assert_string_equal(pl_test_json(late, "findings/0/origin"), root);
    }
}

static const char *dump(const char *kernel, const char *stage, const char *folder)
{
    const pl_test_outcome outcome =
        pl_test_cli("run", pl_intern_format("%s/dump:%s", kernel, stage), "--data",
                    pl_intern_format("%s/data", kernel), "--dump-tensors", folder);
    pl_assert_contains(outcome.out, "wrote");
    return folder;
}

static void our_tensors_agree_with_those_that_pypto_saved(void **state)
{
    (void)state;
    const char *kernel = pl_test_corpus("pypto/healthy/attention_verified");
    const char *verify = pl_intern_format("%s/dump/verify", kernel);
    pl_names phases = {0};
    pl_assert_ok(pl_folder_list(verify, &phases, &pl_test_error));
    size_t compared = 0;
    for (size_t k = 0; k < phases.count; k++) {
        if (!pl_starts_with(phases.at[k], "Pass_"))
            continue;
        const char *saved = pl_intern_format("%s/%s", verify, phases.at[k]);
        const pl_test_outcome outcome =
            pl_test_cli("compare", saved, dump(kernel, strrchr(phases.at[k], '_') + 1, "ours"),
                        "--tolerance", "1e-4", "--json");
        pl_assert_says(outcome, 0, "output y");
        pl_assert_lacks(outcome.out, "false");
        assert_true(strtol(pl_test_json(outcome, "unpaired_a"), NULL, 10) <= 4);
        compared++;
    }
    assert_int_equal(compared, 37);
    PL_VEC_FREE(&phases);
    pl_assert_says(pl_test_cli("compare", pl_intern_format("%s/tensor_graph", verify),
                               pl_intern_format("%s/Pass_38_CodegenPreproc", verify)),
                   0, "10 of 10 pairs agree");
    pl_assert_says(pl_test_cli("compare", verify, verify), 2, "name the folder of one phase");
}

static void a_damaged_saved_tensor_is_traced_or_refused(void **state)
{
    (void)state;
    const char *verify = pl_test_corpus("pypto/healthy/attention_verified/dump/verify");
    pl_assert_exit(
        pl_test_shell(pl_intern_format("mkdir copy; cp -r '%s/tensor_graph' '%s'/*.csv copy; chmod "
                                       "-R u+w copy; cd copy/tensor_graph\n"
                                       "for f in *~DIV~* *~CAST~* *~10008~* *~ASSEMBLE~*; do head "
                                       "-c $(wc -c <$f) /dev/zero >z; mv z $f; done",
                                       verify, verify)),
        0);
    const char *intact = pl_intern_format("%s/Pass_05_ExpandFunction", verify);
    assert_string_equal(pl_test_json(pl_test_cli("compare", intact, "copy/tensor_graph", "--json"),
                                     "findings/0/opcode"),
                        "DIV");
    pl_assert_exit(pl_test_shell("truncate -s 10 copy/tensor_graph/*~EXP~*"), 0);
    pl_assert_says(pl_test_cli("compare", intact, "copy/tensor_graph"), 2, "holds 10 bytes");
}

static void injected_faults_are_named(void **state)
{
    (void)state;
    static const char *const faults[][3] = {
        {"fault01", "GenerateMoveOp", "\"op\":10118"},
        {"fault02", "RemoveRedundantOp", "!10015 ABS"},
        {"fault04", "ExpandFunction", "\"op\":10066"},
        {"fault05", "OoOSchedule", "\"op\":10028"},
        {"fault08", "InferDynShape", "\"op\":10082"},
        {"fault09", "SubgraphToFunction", "\"call\":10003"},
        {"fault10", "ReplaceTensor", "\"op\":10118"},
    };
    for (size_t k = 0; k < PL_COUNT_OF(faults); k++) {
        const char *kernel = pl_test_corpus(pl_intern_format("pypto/faulty/%s", faults[k][0]));
        dump(kernel, pl_intern_format("%s^", faults[k][1]), "before");
        const pl_test_outcome outcome =
            pl_test_cli("compare", "before", dump(kernel, faults[k][1], "after"), "--json");
        pl_assert_contains(pl_test_json(outcome, "findings/0"), faults[k][2]);
    }
}

static void healthy_kernels_raise_no_alarm(void **state)
{
    (void)state;
    pl_names names = {0};
    pl_assert_ok(pl_folder_list(pl_test_corpus("pypto/healthy"), &names, &pl_test_error));
    assert_true(names.count >= 26);
    for (size_t k = 0; k < names.count; k++) {
        const char *kernel = pl_test_corpus(pl_intern_format("pypto/healthy/%s", names.at[k]));
        pl_assert_exit(pl_test_cli("compare", dump(kernel, "ExpandFunction^", "whole"),
                                   dump(kernel, "CodegenPreproc", "tiled")),
                       0);
        pl_assert_exit(pl_test_cli("overflow", pl_intern_format("%s/dump:CodegenPreproc", kernel),
                                   "--data", pl_intern_format("%s/data", kernel), "--precision",
                                   "fp16"),
                       0);
    }
    PL_VEC_FREE(&names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_models_that_overflow_are_at_fault),
        cmocka_unit_test(t5_is_ruined_by_its_last_overflow),
        cmocka_unit_test(our_tensors_agree_with_those_that_pypto_saved),
        cmocka_unit_test(a_damaged_saved_tensor_is_traced_or_refused),
        cmocka_unit_test(injected_faults_are_named),
        cmocka_unit_test(healthy_kernels_raise_no_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
