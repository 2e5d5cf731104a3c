/* Real graph dumps of GE. */
#include "graph/snapshot.h"
#include "ir/opaque.h"
#include "judge/rules.h"
#include "support/findings.h"

static const char *file(const char *name)
{
    return pl_test_corpus(pl_intern_format("ge/ge_%s", name));
}

#define RESNET file("proto_00000062_Build.txt")

static void all_six_load_with_their_counts_and_no_alarm(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int graphs, ops, data_edges, control_edges;
    } files[] = {
        {"proto_00000062_Build.txt", 1, 170, 185, 0},
        {"proto_00000000_Build.txt", 1, 6, 2, 3},
        {"onnx_00000000_graph_1_Build.pbtxt", 1, 6, 2, 3},
        {"proto_00000001_Build.txt", 5, 5, 4, 1},
        {"onnx_00000001_graph_11_Build.pbtxt", 5, 5, 4, 1},
        {"proto_00056_Build.txt", 1, 5, 3, 1},
    };
    for (size_t i = 0; i < PL_COUNT_OF(files); i++) {
        pl_graph *graph;
        pl_assert_ok(pl_graph_load(file(files[i].name), &graph, &pl_test_error));
        pl_opaque_parts parts = pl_opaque_parts_of(graph->main);
        assert_int_equal(parts.count, files[i].graphs);
        assert_int_equal(parts.at[0].ops, files[i].ops);
        assert_int_equal(parts.at[0].data_edges, files[i].data_edges);
        assert_int_equal(parts.at[0].control_edges, files[i].control_edges);
        pl_findings findings = {0};
        pl_assert_ok(pl_rules_check(graph, PL_RULES_ALL, &findings));
        assert_int_equal(findings.warnings.count, 0);
        PL_VEC_FREE(&parts);
        pl_graph_free(graph);
    }
}

static void the_two_forms_of_a_graph_agree(void **state)
{
    (void)state;
    const char *first = file("onnx_00000000_graph_1_Build.pbtxt");
    const char *second = file("onnx_00000001_graph_11_Build.pbtxt");
    pl_assert_exit(pl_test_cli("diff", file("proto_00000000_Build.txt"), first), 0);
    pl_assert_exit(pl_test_cli("diff", file("proto_00000001_Build.txt"), second), 0);
    const char *rewired =
        pl_test_write("rewired.pbtxt", pl_test_replace(pl_test_read(second), "input: \"Unique:0",
                                                       "input: \"Unique:1"));
    pl_assert_contains(pl_test_cli("diff", file("proto_00000001_Build.txt"), rewired).out,
                       "0 added, 0 removed, 1 changed");
}

static void one_edited_attribute_is_one_changed_op(void **state)
{
    (void)state;
    const char *edited = pl_test_write(
        "edited.txt",
        pl_test_replace(pl_test_read(RESNET), "\"num_output\"\n      value {\n        i: 1000",
                        "\"num_output\"\n      value {\n        i: 10"));
    const pl_test_outcome outcome = pl_test_cli("diff", RESNET, edited);
    pl_assert_exit(outcome, 1);
    pl_assert_contains(outcome.out, "0 added, 0 removed, 1 changed, 169 unchanged");
    pl_assert_contains(outcome.out, "num_output 1000 -> 10");
}

static void resnet_is_blamed_by_original_name_and_drawn_whole(void **state)
{
    (void)state;
    pl_assert_contains(
        pl_test_cli("blame", RESNET, "--op", "scale_conv1").out,
        "origin: conv1conv1_relu\nstands for: bn_conv1, conv1, conv1_relu, scale_conv1");
    pl_assert_exit(pl_test_cli("show", RESNET, "-o", "resnet.svg"), 0);
    const char *picture = pl_test_read(pl_test_path("resnet.svg"));
    pl_assert_lacks(picture, "Left out");
    pl_assert_contains(picture, ">NetOutput<");
    const double width = strtod(strstr(picture, "width=\"") + strlen("width=\""), NULL);
    const double height = strtod(strstr(picture, "height=\"") + strlen("height=\""), NULL);
    assert_true(width < 2 * height && height < 2 * width);
}

static void unrelated_graphs_in_one_folder_stay_apart(void **state)
{
    (void)state;
    const pl_test_outcome outcome = pl_test_cli("log", pl_test_corpus("ge"));
    pl_assert_contains(outcome.out, "function ResNet-50_0");
    pl_assert_contains(outcome.out, "function graph_11");
    pl_assert_lacks(outcome.out, "Build@");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_six_load_with_their_counts_and_no_alarm),
        cmocka_unit_test(the_two_forms_of_a_graph_agree),
        cmocka_unit_test(one_edited_attribute_is_one_changed_op),
        cmocka_unit_test(resnet_is_blamed_by_original_name_and_drawn_whole),
        cmocka_unit_test(unrelated_graphs_in_one_folder_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
