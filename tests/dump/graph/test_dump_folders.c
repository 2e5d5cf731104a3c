/* Dump folders as histories, and the operands that name their parts. */
#include "graph/operand.h"
#include "support/test.h"

#include <unistd.h>

#define NESTED "/computation_graph/Strategy_00_PVC2_OOO"

static const char *vendor_function(const char *name, int hash, const char *level, const char *body)
{
    return pl_intern_format("\n-------------\nFunction %s[1] %d STATIC %s {\n%s}\n", name, hash,
                            level, body);
}

static const char *one_op(int magic)
{
    return vendor_function("f_5", 1, "TILE_GRAPH",
                           pl_intern_format("!%d TILE_NOP(g:-1, s:-1)\n", magic));
}

static const char *put(const char *folder, pl_file_name name, const char *contents)
{
    name.notation = PL_NOTATION_LONG;
    return pl_test_write(pl_intern_format("%s/%s/%s", folder,
                                          pl_pass_folder_name(name.index, name.pass),
                                          pl_file_name_text(&name)),
                         contents);
}

/* The pass turns op `before` into op `after`. */
static void put_pass(const char *folder, int index, const char *pass, int before, int after)
{
    put(folder, (pl_file_name){PL_BEFORE, index, pass, "f_5"}, one_op(before));
    put(folder, (pl_file_name){PL_AFTER, index, pass, "f_5"}, one_op(after));
}

static pl_history *open_history(const char *name)
{
    pl_history *history;
    pl_assert_ok(pl_history_open(pl_test_path(name), &history, &pl_test_error));
    return history;
}

static pl_graph *resolve(const char *name, const char *function)
{
    pl_graph *graph;
    pl_assert_ok(pl_graph_resolve(pl_test_path(name), &(pl_operand_options){function}, &graph,
                                  &pl_test_error));
    return graph;
}

static int64_t first_magic(const char *name)
{
    pl_graph *graph = resolve(name, NULL);
    int64_t magic = graph->main->first_op->magic;
    pl_graph_free(graph);
    return magic;
}

static pl_properties properties_of(const char *name)
{
    pl_graph *graph = resolve(name, NULL);
    pl_properties properties = graph->properties;
    pl_graph_free(graph);
    return properties;
}

static void assert_refused(const char *name, const char *part)
{
    pl_graph *graph;
    pl_assert_fails(pl_graph_resolve(pl_test_path(name), NULL, &graph, &pl_test_error),
                    PL_BAD_INPUT, part);
}

static void file_names_are_read_back_and_stay_in_their_folder(void **state)
{
    (void)state;
    pl_file_name name = {PL_AFTER, 28, "Outline", "f_LEAF_5", PL_PART_LEAF, 3, UINT64_MAX}, back;
    assert_true(pl_file_name_parse(pl_file_name_text(&name), &back));
    assert_string_equal(back.function, "f_LEAF_5");
    assert_true(back.part == PL_PART_LEAF && back.program_id == 3 && back.hash == UINT64_MAX);
    assert_true(pl_file_name_parse("Before_001_A_f_5_Root_.tifwkgr", &back));
    assert_true(back.part == PL_PART_ROOT && back.side == PL_BEFORE);
    assert_false(pl_file_name_parse("After_001_A_f_5_TileGraphHealthReport.json", &back));
    assert_false(
        pl_file_name_parse("After_001_A_f_LEAF_program_id_00_1_OoO_Memory_Trace.json", &back));
    assert_false(pl_file_name_parse("After_001_A_f_5.json.bak", &back));
    assert_string_equal(pl_function_name_in_files("卷积_5"), "卷积_5");
    assert_string_equal(pl_function_name_in_files("f_LEAF_program_id_00_5"),
                        "f-LEAF-program-id-00-5-");
    assert_string_equal(pl_function_name_in_files("fHealthReport"), "fHealthReport-");
    name.pass = name.function = "../../x";
    assert_null(strchr(pl_file_name_text(&name), '/'));
    assert_null(strchr(pl_pass_log_name(1, name.pass, name.function), '/'));
}

static void any_folder_that_leaves_no_doubt_opens_the_dump(void **state)
{
    (void)state;
    put_pass("找 me/output/run1" NESTED, 5, "ExpandFunction", 1, 2);
    pl_test_write("找 me/output/run1/verify/Pass_05_ExpandFunction/a.data", "");
    static const char *const places[] = {"",
                                         "/output",
                                         "/output/run1/",
                                         "/output/run1/verify",
                                         "/output/run1/computation_graph",
                                         ("/output/run1" NESTED),
                                         ("/output/run1" NESTED "/Pass_05_ExpandFunction")};
    for (size_t i = 0; i < PL_COUNT_OF(places); i++) {
        pl_history *history = open_history(pl_intern_format("找 me%s", places[i]));
        assert_string_equal(history->folder, pl_test_path("找 me/output/run1"));
        assert_false(history->series.at[0].finished);
        pl_history_free(history);
    }
    assert_int_equal(symlink("run1", pl_test_path("找 me/output/latest")), 0);
    assert_int_equal(first_magic("找 me:5"), 2);
    put_pass("找 me/output/run2", 5, "ExpandFunction", 1, 2);
    assert_refused("找 me:5", "holds 2 dumps; name one of");
    pl_test_write("plain/notes.txt", "");
    assert_refused("plain", "is not a dump");
    assert_refused("nowhere:5", "No such file");
}

static void a_pass_is_named_by_name_number_or_repeat(void **state)
{
    (void)state;
    put_pass("flat", 0, "DynAttrToStatic", 4, 5);
    put_pass("flat", 0, "AutoCast", 1, 2);
    put_pass("flat", 1, "Mine", 2, 3);
    put_pass("flat", 2, "Mine", 3, 4);
    put("flat", (pl_file_name){PL_BEFORE, 0, "AutoCast", "TENSOR___entry___2"},
        vendor_function("e", 2, "TENSOR_GRAPH", ""));
    assert_int_equal(first_magic("flat:0"), 2);
    assert_int_equal(first_magic("flat:autocast^"), 1);
    assert_int_equal(first_magic("flat:Mine@2"), 4);
    assert_int_equal(first_magic("flat:Mine@1^"), 2);
    assert_refused("flat:Mine", "name one of Mine@1, Mine@2");
    assert_refused("flat:AutoCats", "did you mean AutoCast?");
    assert_refused("flat:", "expected a pass");
    assert_refused("flat", "flat:DynAttrToStatic");
    put("flat", (pl_file_name){PL_AFTER, 0, "AutoCast", "g_7"}, one_op(9));
    assert_refused("flat:0", "--function: f_5, g_7");
    pl_graph_free(resolve("flat:0", "g"));
}

static void properties_follow_from_the_names_of_the_passes(void **state)
{
    (void)state;
    put_pass("some", 25, "ReplaceTensor", 1, 1);
    put_pass("some", 26, "Mine", 1, 1);
    put_pass("some", 27, "PreGraphProcess", 1, 1);
    const pl_properties lagging = PL_PROP_RELATIVE_COPIES | PL_PROP_ZEROING_DETACHED;
    assert_int_equal(properties_of("some:25^") & (lagging | PL_PROP_PADDED),
                     PL_PROP_ZEROING_DETACHED | PL_PROP_PADDED);
    assert_int_equal(properties_of("some:Mine") & lagging, lagging);
    assert_int_equal(properties_of("some/Pass_26_Mine/After_026_Mine_f_5.tifwkgr") & lagging,
                     lagging);
    assert_int_equal(properties_of("some:27") & lagging, 0);

    pl_history *history = open_history("some");
    const pl_step *steps = history->series.at[0].steps.at;
    assert_true(pl_moments_same(&steps[0].at[PL_BEFORE], &steps[0].at[PL_AFTER]));
    assert_true(pl_moments_change_rules(&steps[0].at[PL_BEFORE], &steps[0].at[PL_AFTER]));
    assert_false(pl_moments_change_rules(&steps[1].at[PL_BEFORE], &steps[1].at[PL_AFTER]));
    pl_history_free(history);

    put_pass("a2", 25, "ReplaceTensor", 1, 1);
    put_pass("950", 26, "ReplaceTensor", 1, 1);
    pl_graph *a2 = resolve("a2:25", NULL), *other = resolve("950:26", NULL);
    assert_true(a2->platform.needs_vector_barrier && !other->platform.needs_vector_barrier);
    pl_graph_free(a2);
    pl_graph_free(other);
}

static void a_dump_cut_short_gives_its_whole_snapshots(void **state)
{
    (void)state;
    put_pass("cut", 6, "MergeViewAssemble", 1, 2);
    put("cut", (pl_file_name){PL_BEFORE, 7, "SplitReshape", "f_5"}, one_op(2));
    put("cut", (pl_file_name){PL_AFTER, 7, "SplitReshape", "f_5"},
        "\n------\nFunction f_5[1] 1 STA");
    put("cut", (pl_file_name){PL_AFTER, 28, "SubgraphToFunction", "f_5"}, one_op(2));
    assert_refused("cut:7", "After_007_SplitReshape_f_5.tifwkgr:3:");
    assert_refused("cut:28", "ROOT is missing");
    assert_refused("cut:28^", "no snapshot of f_5 before SubgraphToFunction");

    pl_history *history = open_history("cut");
    const pl_step *steps = history->series.at[0].steps.at;
    pl_graph *after, *before;
    pl_assert_ok(pl_history_load(history, &steps[0].at[PL_AFTER], &after, &pl_test_error));
    pl_assert_ok(pl_history_load(history, &steps[1].at[PL_BEFORE], &before, &pl_test_error));
    assert_ptr_equal(after->main, before->main);
    assert_false(pl_moments_same(&steps[0].at[PL_BEFORE], &steps[0].at[PL_AFTER]));
    pl_history_free(history);
    pl_graph_free(after);
    pl_graph_free(before);
}

static void put_outlined(const char *dump, pl_side side, int leaf_op)
{
    static const char call[] = "!1 TILE_CALL(g:0, s:-1) 77[77]_77 attr:[]\n";
    pl_file_name name = {side, 29, "InferParamIndex", "g_7", PL_PART_ROOT};
    put(dump, name, vendor_function("g_root", 3, "EXECUTE_GRAPH", call));
    name.function = "f_5";
    put(dump, name, vendor_function("f_root", 4, "EXECUTE_GRAPH", call));
    name.part = PL_PART_MAIN;
    put(dump, name, one_op(1));
    name = (pl_file_name){side, 29, "InferParamIndex", "f_5", PL_PART_LEAF, 4, 77};
    put(dump, name,
        vendor_function("leaf", 77, "BLOCK_GRAPH",
                        pl_intern_format("!%d TILE_NOP(g:0, s:-1)\n", leaf_op)));
}

static void a_root_finds_a_leaf_that_another_function_dumped(void **state)
{
    (void)state;
    put_outlined("shared", PL_BEFORE, 2);
    put_outlined("shared", PL_AFTER, 1);
    pl_history *history = open_history("shared");
    const pl_step *step = &history->series.at[1].steps.at[0];
    assert_false(pl_moments_same(&step->at[PL_BEFORE], &step->at[PL_AFTER]));
    pl_history_free(history);

    pl_graph *graph = resolve("shared:29", "g_7");
    pl_function *function;
    pl_op *op;
    pl_assert_fails(pl_graph_find_op(graph, "1", &function, &op, &pl_test_error), PL_BAD_INPUT,
                    "root:1, leaf4:1");
    pl_assert_ok(pl_graph_find_op(graph, "leaf4:1", &function, &op, &pl_test_error));
    assert_ptr_equal(function, pl_graph_leaf(graph, 77));
    pl_assert_fails(pl_graph_find_op(graph, "leaf3:1", &function, &op, &pl_test_error),
                    PL_BAD_INPUT, "has no op");
    pl_assert_fails(pl_graph_find_op(graph, "x:1", &function, &op, &pl_test_error), PL_BAD_INPUT,
                    "leafK:N");
    pl_graph_free(graph);

    graph = resolve("shared/Pass_29_InferParamIndex/After_029_InferParamIndex_f_5.tifwkgr", NULL);
    assert_true(graph->root && graph->leaves.count == 1);
    pl_graph_free(graph);
}

static void our_passes_that_changed_nothing_borrow_a_snapshot(void **state)
{
    (void)state;
    put("ours", (pl_file_name){PL_BEFORE, 1, "B", "f"}, "!1 NOP\n");
    put("ours", (pl_file_name){PL_AFTER, 1, "B", "f"}, "!2 NOP\n");
    pl_pass_record passes[] = {
        {0, "A", PL_PASS_DONE},     {1, "B", PL_PASS_DONE, true, 1, 1, 1, 0.25},
        {2, "C", PL_PASS_DISABLED}, {3, "../D", PL_PASS_DONE, true},
        {4, "E", PL_PASS_RUNNING},  {5, "A", PL_PASS_PLANNED}};
    pl_run_record record = {.function = "f",
                            .configuration = PL_ATTRS(pl_attr_int("seed", INT64_MAX)),
                            .passes = {passes, PL_COUNT_OF(passes)}};
    pl_assert_ok(pl_run_record_write(pl_test_path("ours"), &record, &pl_test_error));
    pl_history *history = open_history("ours");
    assert_ptr_equal(history->run->configuration, record.configuration);
    assert_int_equal(history->series.at[0].steps.count, 5);
    assert_true(history->series.at[0].steps.at[1].record->seconds == 0.25);
    assert_string_equal(history->series.at[0].steps.at[0].label, "A@1");
    pl_history_free(history);
    assert_int_equal(first_magic("ours:A^"), 1);
    assert_int_equal(first_magic("ours:C"), 2);
    assert_int_equal(first_magic("ours:3^"), 2);
    assert_refused("ours:3", "no snapshot");

    pl_test_write("ours/run.json", "{\"passloupe\":\"9\",\"format\":2}");
    assert_refused("ours:1", "format version 2");
    pl_test_write("ours/run.json", "{\"of\":\"another program\"}");
    assert_int_equal(first_magic("ours:1"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(file_names_are_read_back_and_stay_in_their_folder),
        cmocka_unit_test(any_folder_that_leaves_no_doubt_opens_the_dump),
        cmocka_unit_test(a_pass_is_named_by_name_number_or_repeat),
        cmocka_unit_test(properties_follow_from_the_names_of_the_passes),
        cmocka_unit_test(a_dump_cut_short_gives_its_whole_snapshots),
        cmocka_unit_test(a_root_finds_a_leaf_that_another_function_dumped),
        cmocka_unit_test(our_passes_that_changed_nothing_borrow_a_snapshot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
