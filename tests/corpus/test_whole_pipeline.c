/* Each model through the whole pipeline as a user would take it, on the default core and on one
 * whose UB forces spills. The large model is run natively, and on the small core, only if
 * PASSLOUPE_LARGE is set, as that takes longer than all the rest. */
#include "support/test.h"

#include "graph/operand.h"
#include "ir/layout.h"
#include "support/flag_removal.h"

#include <cjson/cJSON.h>
#include <glob.h>

static pl_names model_folders(void)
{
    const char *parents[] = {pl_test_corpus("onnx"), pl_test_corpus("onnx_traps")};
    pl_names folders = {0};
    for (size_t i = 0; i < PL_COUNT_OF(parents); i++) {
        const size_t first = folders.count;
        pl_assert_ok(pl_folder_list(parents[i], &folders, &pl_test_error));
        assert_true(folders.count > first);
        for (size_t k = first; k < folders.count; k++)
            folders.at[k] = pl_intern_format("%s/%s", parents[i], folders.at[k]);
    }
    return folders;
}

/* Lives follow the ROOT's list; the sizes are aligned, as any placement's must be. */
static int64_t peak_of_live_bytes(const pl_function *root)
{
    int *uses = PL_NEW(int, root->tensors.count + 1);
    int64_t live = 0, peak = 0;
    PL_EACH_OP (call, root) {
        int64_t dying = 0;
        for (int i = 0; call->opcode == PL_OP_CALL && i < pl_op_operand_count(call); i++) {
            const pl_tensor *tensor = pl_op_operand(call, i);
            if (tensor->is_outcast || !tensor->producers.count ||
                tensor->producers.first->op->opcode == PL_OP_CONSTANT)
                continue;
            assert_true(tensor->storage.assigned);
            const pl_raw *raw = tensor->raw;
            const int64_t bytes = pl_round_up(pl_stored_bytes(raw->dtype, raw->layout, raw->shape),
                                              PL_WORKSPACE_ALIGN);
            if (uses[tensor->slot]++ == 0)
                live += bytes;
            if (uses[tensor->slot] == tensor->producers.count + tensor->consumers.count)
                dying += bytes;
        }
        peak = PL_MAX(peak, live);
        live -= dying;
    }
    free(uses);
    return peak;
}

static int64_t workspace_bytes(const pl_function *root)
{
    int64_t end = 0;
    for (size_t i = 0; i < root->tensors.count; i++) {
        const pl_storage storage = root->tensors.at[i]->storage;
        end = PL_MAX(end, storage.start + storage.length);
    }
    return end;
}

static int spills_in_health_report(const char *dump)
{
    glob_t found;
    const char *pattern = pl_intern_format("%s/*OoOSchedule/After*Health_Report.json", dump);
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    cJSON *report = cJSON_Parse(pl_test_read(found.gl_pathv[0]));
    const cJSON *count = cJSON_GetObjectItem(report, "spillCount");
    assert_true(cJSON_IsNumber(count));
    const int spills = (int)cJSON_GetNumberValue(count);
    cJSON_Delete(report);
    globfree(&found);
    return spills;
}

static bool is_too_large(const char *folder)
{
    return pl_ends_with(folder, "_32_layers") && !getenv("PASSLOUPE_LARGE");
}

/* Gives the number of spills. */
static int try_model(const char *folder, const char *config)
{
    const char *name = strrchr(folder, '/') + 1, *dump = pl_test_path("dump");
    const char *data = pl_intern_format("%s/test_data_set_0", folder);
    const char *last = pl_intern_format("%s:CodegenPreproc", dump);
    pl_assert_exit(pl_test_cli("compile", pl_intern_format("%s/model.onnx", folder), "--data", data,
                               "--config", config, "--verify", "-o", dump),
                   0);
    pl_assert_exit(pl_test_cli("check", dump), 0);
    const pl_test_outcome ran = pl_test_cli("run", last, "--data", data);
    pl_assert_exit(ran, 0);
    pl_assert_lacks(ran.out, "nothing was compared");
    if (!is_too_large(folder))
        pl_assert_exit(pl_test_cli("run", last, "--data", data, "--native"), 0);

    pl_graph *graph;
    pl_assert_ok(pl_graph_resolve(last, NULL, &graph, &pl_test_error));
    const int64_t used = workspace_bytes(graph->root), peak = peak_of_live_bytes(graph->root);
    const int pairs = pl_test_remove_each_flag(graph, name), spills = spills_in_health_report(dump);
    pl_graph_free(graph);
    print_message("%s: %lld bytes of workspace for a peak of %lld, %d flags, %d spills\n", name,
                  (long long)used, (long long)peak, pairs, spills);
    assert_in_range(used, peak, peak * 13 / 10);
    return spills;
}

static int try_models(const char *config, bool large_too)
{
    pl_names folders = model_folders();
    int spills = 0;
    for (size_t i = 0; i < folders.count; i++)
        if (large_too || !is_too_large(folders.at[i]))
            spills += try_model(folders.at[i], config);
    PL_VEC_FREE(&folders);
    return spills;
}

static void models_compile_check_and_run(void **state)
{
    (void)state;
    assert_int_equal(try_models(pl_test_write("default.json", "{}"), true), 0);
}

static void models_compile_check_and_run_with_spills(void **state)
{
    (void)state;
    const char *config = pl_test_source("samples/configs/small_ub.json");
    assert_true(try_models(config, false) > 0);
}

int main(void)
{
    setenv("CFLAGS", "-O0", 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_compile_check_and_run),
        cmocka_unit_test(models_compile_check_and_run_with_spills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
