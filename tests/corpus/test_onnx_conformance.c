/* ONNX's own test suite, and the corpus's models, against their stored outputs.
 * ONNX_CASES names one more folder of cases to try, such as that of a newer release. */
#include "support/test.h"

#include "dfx/compile.h"
#include "exec/exec.h"
#include "judge/values.h"
#include "tensor/data.h"

#define SUITE "/usr/share/libonnx-testdata/data/"

typedef struct tally {
    int passed, refused, excused, failed;
} tally;

static pl_status first_finding(const pl_findings *findings, pl_error *err)
{
    if (pl_findings_verdict(findings) == PL_OK)
        return PL_OK;
    const pl_finding *first = findings->faults.count ? findings->faults.at : findings->undecided.at;
    return pl_fail(err, PL_FAULT, "%s: %s", first->pass ? first->pass : "run", first->message);
}

typedef struct case_data {
    const char *folder;
    pl_environment given;
} case_data;

static void read_inputs(const pl_function *function, case_data *data)
{
    for (size_t i = 0; i < function->incasts.count; i++) {
        pl_array array;
        pl_assert_ok(
            pl_data_read(data->folder, PL_DATA_INPUT, (int)i, NULL, &array, &pl_test_error));
        pl_data_unpack_bits(&array, function->incasts.at[i].tensor->raw->dtype);
        pl_environment_put(&data->given, pl_incast_name(NULL, function, i), &array);
    }
}

static pl_status check_output(const char *folder, int position, const pl_array *found,
                              pl_error *err)
{
    pl_array stored;
    PL_TRY(pl_data_read(folder, PL_DATA_EXPECTED, position, NULL, &stored, err));
    assert_non_null(stored.shape);
    pl_data_unpack_bits(&stored, found->dtype);
    const bool is_narrow = found->dtype == PL_FP16 || found->dtype == PL_BF16;
    const double tolerance = is_narrow ? 1e-2 : pl_dtype_is_float(found->dtype) ? 1e-4 : 0;
    pl_difference difference;
    pl_status status = PL_OK;
    if (stored.dtype != found->dtype) {
        status = pl_fail(err, PL_FAULT, "output %d is %s, not %s", position,
                         pl_dtype_name(found->dtype), pl_dtype_name(stored.dtype));
    } else if (!pl_values_compare(&stored, found, tolerance, &difference)) {
        pl_text text = {0};
        pl_difference_print(&text, &difference);
        status = pl_fail(err, PL_FAULT, "output %d %s", position, pl_text_intern(&text));
    }
    pl_array_release(&stored);
    return status;
}

static pl_status check_outputs(const pl_graph *graph, const case_data *data, pl_error *err)
{
    pl_run run = {0};
    pl_status status = pl_execute(graph, &data->given, &(pl_run_options){PL_DEVICE}, &run, err);
    for (size_t i = 0; status == PL_OK && i < pl_graph_entry(graph)->outcasts.count; i++)
        status = check_output(data->folder, (int)i, &run.outcasts.at[i].array, err);
    pl_run_release(&run);
    return status;
}

static pl_status compile_and_check(pl_graph *graph, const case_data *data, pl_error *err)
{
    pl_compile_options options = pl_compile_defaults();
    pl_plan_add_pipeline(&options.plan);
    options.verify = true;
    options.verifier.recipe.given = &data->given;
    pl_compile_result result = {0};
    pl_status status = pl_compile(graph, &options, &result, err);
    if (status == PL_FAULT || status == PL_UNDECIDED)
        first_finding(&result.findings, err);
    pl_compile_result_release(&result);
    PL_VEC_FREE(&options.plan);
    if (status == PL_OK)
        status = check_outputs(graph, data, err);
    return status == PL_OK ? PL_OK : pl_error_prefix(err, status, "compiled");
}

/* A case may miss its stored output only if the manual says why. */
static bool is_excused(const char *name)
{
    return strstr(pl_test_read(pl_test_source("docs/onnx.md")), pl_intern_format("`%s`", name));
}

static void try_case(const char *suite, const char *name, bool compiles, tally *counts)
{
    const char *folder = pl_intern_format("%s/%s/test_data_set_0", suite, name);
    pl_graph *graph = NULL;
    pl_error err = {0};
    if (pl_model_load(pl_intern_format("%s/%s/model.onnx", suite, name), folder, NULL, NULL, &graph,
                      &err) != PL_OK) {
        print_message("refused %s\n", err.message + strlen(suite));
        counts->refused++;
        return;
    }
    case_data data = {folder};
    read_inputs(graph->main, &data);
    pl_status status = check_outputs(graph, &data, &err);
    const bool excused = status != PL_OK && is_excused(name);
    if (status == PL_OK && compiles)
        status = compile_and_check(graph, &data, &err);
    if (status != PL_OK)
        print_message("%s %s: %s\n", excused ? "excused" : "FAILED", name, err.message);
    ++*(status == PL_OK ? &counts->passed : excused ? &counts->excused : &counts->failed);
    pl_environment_release(&data.given);
    pl_graph_free(graph);
}

static tally try_suite(const char *suite, bool compiles)
{
    pl_names names = {0};
    pl_assert_ok(pl_folder_list(suite, &names, &pl_test_error));
    tally counts = {0};
    for (size_t i = 0; i < names.count; i++)
        try_case(suite, names.at[i], compiles, &counts);
    PL_VEC_FREE(&names);
    print_message("%s: %d pass, %d refused, %d excused, %d fail\n", suite, counts.passed,
                  counts.refused, counts.excused, counts.failed);
    assert_int_equal(counts.failed, 0);
    return counts;
}

static void node_cases_pass_before_and_after_the_pipeline(void **state)
{
    (void)state;
    assert_in_range(try_suite(SUITE "node", true).passed, 865, INT32_MAX);
}

static void exported_cases_pass_before_and_after_the_pipeline(void **state)
{
    (void)state;
    assert_int_equal(try_suite(SUITE "pytorch-converted", true).refused, 0);
    assert_int_equal(try_suite(SUITE "pytorch-operator", true).refused, 0);
    assert_in_range(try_suite(SUITE "simple", true).passed, 15, INT32_MAX);
}

static void corpus_models_give_their_stored_outputs(void **state)
{
    (void)state;
    assert_int_equal(try_suite(pl_test_corpus("onnx"), false).refused, 0);
    assert_int_equal(try_suite(pl_test_corpus("onnx_traps"), false).refused, 0);
}

static void further_cases_pass(void **state)
{
    assert_int_not_equal(try_suite(*state, true).passed, 0);
}

int main(void)
{
    char *folder = getenv("ONNX_CASES");
    const struct CMUnitTest further[] = {cmocka_unit_test_prestate(further_cases_pass, folder)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(corpus_models_give_their_stored_outputs),
        cmocka_unit_test(node_cases_pass_before_and_after_the_pipeline),
        cmocka_unit_test(exported_cases_pass_before_and_after_the_pipeline),
    };
    return folder ? cmocka_run_group_tests(further, NULL, NULL)
                  : cmocka_run_group_tests(tests, NULL, NULL);
}
