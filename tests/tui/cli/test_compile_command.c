/* `compile` and `passes`, as a user runs them. */
#include "support/commands.h"
#include "support/test.h"

#include "graph/run_record.h"

#include <string.h>

static const char *layer(void)
{
    return pl_test_write("layer.tifwkgr", "function layer\n"
                                          "input %x : fp32[20,24]\n"
                                          "%w : fp32[24,18] = CONSTANT random=1\n"
                                          "%b : fp32[1,18] = CONSTANT random=2\n"
                                          "%p = A_MUL_B %x, %w node=dense\n"
                                          "%s = ADD %p, %b node=bias\n"
                                          "%y = SOFTMAX %s axis=1 node=softmax\n"
                                          "output %y\n");
}

static pl_test_outcome succeeds(pl_test_outcome outcome)
{
    pl_assert_exit(outcome, 0);
    return outcome;
}

/* The names in the folder of that pass, one a line. */
static const char *files_of(const char *dump, const char *pass)
{
    pl_names folders = {0}, files = {0};
    pl_assert_ok(pl_folder_list(pl_test_path(dump), &folders, &pl_test_error));
    for (size_t i = 0; i < folders.count; i++)
        if (pl_ends_with(folders.at[i], pass))
            pl_assert_ok(
                pl_folder_list(pl_test_path(pl_intern_format("%s/%s", dump, folders.at[i])), &files,
                               &pl_test_error));
    pl_text text = {0};
    for (size_t i = 0; i < files.count; i++)
        pl_text_printf(&text, "%s\n", files.at[i]);
    PL_VEC_FREE(&folders);
    PL_VEC_FREE(&files);
    return pl_text_intern(&text);
}

static void a_dump_has_the_vendors_layout(void **state)
{
    (void)state;
    pl_test_outcome outcome = succeeds(pl_test_cli("compile", layer(), "--verify", "-o", "d"));
    pl_assert_contains(outcome.out, "every pass kept the values");
    pl_assert_contains(files_of("d", "_PatternFusion"), "After_004_PatternFusion_layer.tifwkgr\n");
    static const char *const outlined[] = {"_layer.json\n", "_layer_ROOT.json\n",
                                           "_layer_Root_.tifwkgr\n", "_layer_LEAF_program_id_00_"};
    for (size_t i = 0; i < PL_COUNT_OF(outlined); i++)
        pl_assert_contains(files_of("d", "_InsertSync"), outlined[i]);
    assert_string_equal(files_of("d", "layer"),
                        "Begin_BlockGraph_0.json\nBegin_BlockGraph_1.json\nBegin_TensorGraph.json\n"
                        "Begin_TileGraph.json\nEnd_BlockGraph_0.json\nEnd_BlockGraph_1.json\n"
                        "End_TensorGraph.json\nEnd_TileGraph.json\n");
    /* Everything that a compile writes is known to be its own. */
    pl_assert_contains(succeeds(pl_test_cli("compile", layer(), "-o", "d")).out, "not compared");
}

static void a_snapshot_resumes_to_the_same_program(void **state)
{
    (void)state;
    succeeds(pl_test_cli("compile", layer(), "--tile", "16,16", "-o", "whole"));
    const char *wanted = pl_test_read(pl_test_path("whole/kernel/kernel.c"));
    static const char *const starts[][2] = {
        {"whole:PatternFusion^", "(PatternFusion to"},
        {"whole/layer/End_TensorGraph.json", "(CommonOperationEliminate to"},
        {"whole:ExpandFunction", "(MergeViewAssemble to"},
        {"whole:OoOSchedule", "(InsertSync to"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(starts); i++) {
        pl_test_outcome outcome =
            succeeds(pl_test_cli("compile", starts[i][0], "--tile", "16,16", "-o", "rest"));
        pl_assert_contains(outcome.out, starts[i][1]);
        assert_string_equal(pl_test_read(pl_test_path("rest/kernel/kernel.c")), wanted);
    }
    pl_assert_refused(pl_test_cli("compile", "whole:OoOSchedule", "--stop-after", "Decompose"),
                      "the graph is past it");
    pl_assert_refused(pl_test_cli("compile", "whole/layer/End_BlockGraph_0.json"),
                      "only part of a program");
}

static void a_flag_beats_the_file(void **state)
{
    (void)state;
    const char *config = pl_test_write(
        "quiet.json", "{\"global\": {\"pass\": {\"default_pass_configs\": "
                      "{\"print_graph\": false, \"dump_graph\": false}}},"
                      " \"passloupe\": {\"precision\": \"bf16\", \"tile\": [16, 16]}}");
    pl_assert_contains(succeeds(pl_test_cli("compile", layer(), "--config", config, "-o", "d")).out,
                       "with no snapshots");
    succeeds(pl_test_cli("compile", layer(), "--config", config, "--dump", "autocast",
                         "--precision", "fp16", "-o", "d"));
    pl_assert_contains(files_of("d", "_AutoCast"), "_AutoCast_layer.json");
    assert_string_equal(files_of("d", "_Decompose"), "");
    pl_run_record record;
    pl_assert_ok(pl_run_record_read(pl_test_path("d"), &record, &pl_test_error));
    assert_string_equal(pl_attrs_string(record.configuration, "precision"), "FP16");
    assert_int_equal(pl_attrs_int(record.configuration, "tile_rows", 0), 16);
    pl_run_record_release(&record);
}

static void passes_can_be_chosen_and_skipped(void **state)
{
    (void)state;
    pl_test_outcome outcome =
        succeeds(pl_test_cli("compile", layer(), "--disable-pass", "PatternFusion", "--stop-after",
                             "Decompose", "--json"));
    pl_assert_contains(outcome.err, "warning: PatternFusion is disabled");
    pl_assert_contains(outcome.out, "\"verdict\"");
    pl_assert_lacks(outcome.out, "AutoCast");
    outcome = succeeds(pl_test_cli("compile", layer(), "--passes", "PatternFusion,PatternFusion"));
    pl_assert_contains(outcome.out, "2 passes");
    outcome = succeeds(pl_test_cli("compile", layer(), "--precision", "fp16", "--keep-fp32", "dens",
                                   "--stop-after", "AutoCast"));
    pl_assert_contains(outcome.err, "no op comes from dens; did you mean dense?");
    pl_assert_contains(succeeds(pl_test_cli("passes")).out, "tile    * ExpandFunction");
}

static void a_broken_graph_is_a_fault(void **state)
{
    (void)state;
    const char *path = pl_test_write(
        "broken.tifwkgr", "input %x : fp32[2,3]\n%y : fp32[3,3] = !7 EXP %x\noutput %y\n");
    pl_test_outcome outcome = pl_test_cli("compile", path, "-o", "d");
    pl_assert_exit(outcome, 1);
    pl_assert_contains(outcome.out, "!7 EXP");
    pl_assert_contains(files_of("d", "_InferShape"), "Before_000_InferShape_main.json");
}

static void bad_usage_gets_one_line_and_costs_no_dump(void **state)
{
    (void)state;
    succeeds(pl_test_cli("compile", layer(), "--stop-after", "0", "-o", "kept"));
    static const char *const cases[][3] = {
        {"--disable-pass", "PaternFusion", "did you mean PatternFusion?"},
        {"--disable-pass", "ExpandFunction", "cannot disable ExpandFunction"},
        {"--disable-pass", "InsertSync", "flags and barriers order the pipes"},
        {"--passes", "OoOSchedule", "OoOSchedule needs a graph in which"},
        {"--stop-after", "99", "no pass has the number 99"},
        {"--dump", "some", "--dump: no pass is called some"},
        {"--tile", "16", "two positive integers"},
        {"--precision", "fp8", "fp32, fp16 or bf16"},
        {"--config", "absent.json", "absent.json: cannot read"},
        {"--config", "layer.tifwkgr", "layer.tifwkgr: line 1: not valid JSON"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++)
        pl_assert_refused(pl_test_cli("compile", layer(), cases[i][0], cases[i][1], "-o", "kept"),
                          cases[i][2]);
    static const char *const files[][2] = {
        {"empty.onnx", ""},     {"text.onnx", "hello\n"},           {"empty.json", ""},
        {"other.json", "{}\n"}, {"cut.json", "{\"functions\": [{"}, {"prose.tifwkgr", "hello\n"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(files); i++)
        pl_assert_refused(
            pl_test_cli("compile", pl_test_write(files[i][0], files[i][1]), "-o", "kept"),
            files[i][0]);
    pl_assert_refused(pl_test_cli("compile", "absent.onnx", "-o", "kept"), "absent.onnx");
    pl_assert_refused(pl_test_cli("compile", layer(), "-o", "layer.tifwkgr"),
                      "a dump needs a folder");
    pl_assert_refused(pl_test_cli("compile", "kept:0", "-o", "./kept/"), "that is being read");
    pl_assert_refused(pl_test_cli("compile", "kept/layer/Begin_TensorGraph.json", "-o", "kept"),
                      "that is being read");
    pl_assert_contains(files_of("kept", "_InferShape"), "After_000_InferShape_layer.json");
}

static void a_dump_without_its_record_is_still_ours(void **state)
{
    (void)state;
    succeeds(pl_test_cli("compile", layer(), "-o", "sent"));
    succeeds(pl_test_shell("rm sent/run.json"));
    pl_assert_contains(succeeds(pl_test_cli("compile", "sent:GenerateMoveOp")).out,
                       "(PadLocalBuffer to");
    pl_assert_contains(succeeds(pl_test_cli("check", "sent")).out, "copy records confirmed");
}

static void a_lost_leaf_file_is_not_the_work_of_a_pass(void **state)
{
    (void)state;
    succeeds(pl_test_cli("compile", layer(), "-o", "holed"));
    succeeds(pl_test_shell("rm holed/*_InsertSync/After_*_LEAF_program_id_00_*"));
    pl_assert_refused(pl_test_cli("diff", "holed", "--pass", "InsertSync"), "its leaf 0");
    pl_assert_contains(succeeds(pl_test_cli("log", "holed", "--pass", "InsertSync")).out,
                       "a snapshot cannot be read");
}

static void verifying_does_not_vouch_for_expected_outputs(void **state)
{
    (void)state;
    const char *model = pl_test_source("samples/models/traps/tiny_epsilon/model.onnx");
    const char *data = pl_test_source("samples/models/traps/tiny_epsilon/test_data_set_0");
    pl_assert_contains(succeeds(pl_test_cli("compile", model, "--verify", "--data", data)).out,
                       "the expected outputs in --data were not compared");
    pl_assert_lacks(succeeds(pl_test_cli("compile", model, "--verify")).out, "expected outputs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dump_has_the_vendors_layout),
        cmocka_unit_test(a_snapshot_resumes_to_the_same_program),
        cmocka_unit_test(a_flag_beats_the_file),
        cmocka_unit_test(passes_can_be_chosen_and_skipped),
        cmocka_unit_test(a_broken_graph_is_a_fault),
        cmocka_unit_test(bad_usage_gets_one_line_and_costs_no_dump),
        cmocka_unit_test(a_dump_without_its_record_is_still_ours),
        cmocka_unit_test(a_lost_leaf_file_is_not_the_work_of_a_pass),
        cmocka_unit_test(verifying_does_not_vouch_for_expected_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
