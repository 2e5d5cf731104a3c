/* Real models through the tile passes, and PyPTO's tensor graphs through the whole pipeline. */
#include "support/pass_fixture.h"

#include "graph/history.h"
#include "support/untiled.h"
#include "tensor/data.h"

static void compile(pl_fixture *fx, const char *name, pl_graph *graph, const char *passes)
{
    pl_test_adopt(fx, graph);
    if (pl_test_try(fx, passes) != PL_OK || pl_test_all_tiled(graph) != PL_OK)
        fail_msg("%s: %s", name, pl_test_error.message);
}

static pl_names folders_in(const char *corpus_folder)
{
    const char *parent = pl_test_corpus(corpus_folder);
    pl_names folders = {0};
    pl_assert_ok(pl_folder_list(parent, &folders, &pl_test_error));
    assert_true(folders.count > 0);
    for (size_t i = 0; i < folders.count; i++)
        folders.at[i] = pl_intern_format("%s/%s", parent, folders.at[i]);
    return folders;
}

/* The largest model takes most of the time, so it gets the default flags alone unless asked. */
static bool is_left_out(const pl_tuning *tuning, const char *model)
{
    const bool narrows = tuning->precision == PL_FP16;
    if (strstr(model, "_32_layers") && !getenv("PASSLOUPE_FULL_SWEEP"))
        return narrows || tuning->tile_rows > 0;
    return narrows && strstr(model, "overflow");
}

static void compile_models(pl_fixture *fx, const char *corpus_folder)
{
    pl_names folders = folders_in(corpus_folder);
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.at[i];
        if (is_left_out(&fx->tuning, pl_path_name(folder)))
            continue;
        pl_graph *graph;
        pl_assert_ok(pl_model_load(pl_intern_format("%s/model.onnx", folder),
                                   pl_intern_format("%s/test_data_set_0", folder), NULL, NULL,
                                   &graph, &pl_test_error));
        compile(fx, folder, graph, "..GenerateMoveOp");
    }
    PL_VEC_FREE(&folders);
}

static void models_tile_by_default(void **state)
{
    compile_models(*state, "onnx");
    compile_models(*state, "onnx_traps");
}

static void models_tile_in_16_by_16(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = fx->tuning.tile_columns = 16;
    models_tile_by_default(state);
}

static void models_tile_in_fp16(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.precision = PL_FP16;
    models_tile_by_default(state);
}

static void compile_first_snapshots(pl_fixture *fx, const char *folder)
{
    pl_history *history;
    pl_assert_ok(pl_history_open(folder, &history, &pl_test_error));
    for (size_t i = 0; i < history->series.count; i++) {
        const pl_moment *first = &history->series.at[i].steps.at[0].at[PL_BEFORE];
        pl_graph *shared;
        pl_assert_ok(pl_history_load(history, first, &shared, &pl_test_error));
        compile(fx, first->path, pl_graph_clone(shared), "..");
        pl_graph_free(shared);
    }
    pl_history_free(history);
}

static void pypto_kernels_compile(void **state)
{
    pl_names folders = folders_in("pypto/healthy");
    assert_true(folders.count >= 20);
    for (size_t i = 0; i < folders.count; i++)
        compile_first_snapshots(*state, folders.at[i]);
    PL_VEC_FREE(&folders);
}

/* These cut a symbolic tail of up to 8 rows into tiles of which some are empty. */
static void pypto_kernels_compile_in_small_tiles(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = 3;
    fx->tuning.tile_columns = 16;
    pypto_kernels_compile(state);
}

static void a_graph_that_pypto_tiled_resumes_or_is_refused(void **state)
{
    (void)state;
    const char *dump = pl_test_corpus("pypto/healthy/int8_splitk_atomic");
    pl_assert_exit(pl_test_cli("compile", pl_intern_format("%s:ExpandFunction", dump), "--verify"),
                   0);
    dump = pl_test_corpus("pypto/healthy/reshape_transpose_concat");
    const pl_test_outcome refusal =
        pl_test_cli("compile", pl_intern_format("%s:AssignMemoryType", dump));
    pl_assert_exit(refusal, 2);
    pl_assert_contains(refusal.err, "before AssignMemoryType");
}

static void a_program_entry_is_refused_and_not_blamed(void **state)
{
    (void)state;
    const char *entry = pl_test_corpus("pypto/healthy/softmax_r011/dump/Pass_00_LoopUnroll/"
                                       "Before_000_LoopUnroll_PROGRAM_ENTRY.json");
    const pl_test_outcome refusal = pl_test_cli("compile", entry, "--verify");
    pl_assert_exit(refusal, 2);
    pl_assert_contains(refusal.err, "only calls other functions");
    pl_assert_exit(pl_test_cli("check", entry), 125);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(models_tile_by_default),
        PL_PASS_TEST(models_tile_in_16_by_16),
        PL_PASS_TEST(models_tile_in_fp16),
        PL_PASS_TEST(pypto_kernels_compile),
        PL_PASS_TEST(pypto_kernels_compile_in_small_tiles),
        PL_PASS_TEST(a_graph_that_pypto_tiled_resumes_or_is_refused),
        PL_PASS_TEST(a_program_entry_is_refused_and_not_blamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
