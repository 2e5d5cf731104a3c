/* GE's graph dumps through the commands. The files in ge/ were written for these tests. */
#include "graph/snapshot.h"
#include "support/findings.h"

static const char *folder(void)
{
    return pl_test_source("tests/dump/graph/ge");
}

static const char *file(const char *name)
{
    return pl_intern_format("%s/%s", folder(), name);
}

#define BEGIN file("ge_proto_00000000_graph_3_PreRunBegin.txt")
#define FUSED file("ge_proto_00000001_graph_3_Fusion.txt")
#define ONNX file("ge_onnx_00000000_graph_4_Build.pbtxt")

static const char *edited(const char *old, const char *replacement)
{
    return pl_test_write("edited.txt", pl_test_replace(pl_test_read(FUSED), old, replacement));
}

static const char *expect(pl_test_outcome outcome, int status, const char *part)
{
    pl_assert_exit(outcome, status);
    pl_assert_contains(status == 2 ? outcome.err : outcome.out, part);
    return outcome.out;
}

static void both_forms_list_ops_edges_and_subgraphs(void **state)
{
    (void)state;
    const char *text =
        expect(pl_test_cli("show", BEGIN), 0, "graph net: 8 ops, 6 data edges, 2 control edges");
    pl_assert_contains(text, "conv = Conv2D(x, w) strides=[1, 1] -> fp16[1,2,4,4] NCHW");
    pl_assert_contains(text, "value=DT_FLOAT16[2] 1, 2");
    pl_assert_contains(text, "out = NetOutput(call) control_inputs=ready");
    pl_assert_contains(text, "subgraph body: 3 ops");
    pl_assert_contains(text, "NetOutput(scope/a:b)");
    text = expect(pl_test_cli("show", ONNX), 0, "graph other: 3 ops, 2 data edges, 1 control edge");
    pl_assert_contains(text, "Split(x) num_split=2 -> fp32[1,-1], int8[7]");
    pl_assert_contains(text, "NetOutput(split:1) control_inputs=x");
    pl_assert_contains(text, "subgraph branch: 1 op");
    expect(pl_test_cli("show", FUSED, "--op", "bn"), 0, "> !3 convrelu = Conv2D");
    expect(pl_test_cli("show", BEGIN, "--op", "x"), 2, "2 ops stand for x");
    expect(pl_test_cli("show", BEGIN, "--op", "convv"), 2, "did you mean conv?");
}

static void a_fusion_is_followed_by_the_original_names(void **state)
{
    (void)state;
    const char *text = expect(pl_test_cli("log", folder()), 0, "function graph_4");
    pl_assert_contains(text, "11 -> 10");
    expect(pl_test_cli("diff", folder(), "--function", "3", "--pass", "Fusion"), 0,
           "1 x Relu(BatchNorm(Conv2D)) -> Conv2D(TransData)  [ConvReluFusion]");
    expect(pl_test_cli("blame", folder(), "--function", "3", "--op", "bn"), 0,
           "made Conv2D convrelu from BatchNorm bn");
    text = expect(pl_test_cli("blame", FUSED, "--op", "convrelu"), 0, "at first: Conv2D conv\n");
    pl_assert_contains(text, "stands for: bn, conv, relu");
    expect(pl_test_cli("report", folder(), "-o", "ge.html"), 0, "undecided");
}

static void each_edit_is_one_changed_op(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        {"i: 1 i: 1", "i: 2 i: 1", "strides [1, 1] -> [2, 1]"},
        {"\\000<", "\\000>", "1.5, 2"},
        {"input: \"ready:-1\"", "input: \"w:-1\"", "control_inputs ready -> w"},
        {"input: \"convrelu:0\"", "input: \"x:0\"", "input 0 convrelu -> x"},
        {"input_i: 0", "input_i: 512", "input_i [0] -> [512]"},
        {"layout: \"NCHW\"", "layout: \"NHWC\"", "format NCHW -> NHWC"},
        {" s: \"bn\"", "", "bn, conv, relu -> conv, relu"},
        {"type: \"Add\"", "type: \"Mul\"", "Add -> Mul"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(edits); i++)
        pl_assert_contains(expect(pl_test_cli("diff", FUSED, edited(edits[i][0], edits[i][1])), 1,
                                  "0 added, 0 removed, 1 changed"),
                           edits[i][2]);
    expect(pl_test_cli("diff", FUSED, edited("num\" value { i: 0", "num\" value { i: 5")), 1,
           "label_num=5");
}

static void what_differs_between_runs_is_no_change(void **state)
{
    (void)state;
    static const char *const edits[][2] = {
        {"TransData_7", "TransData_12"},
        {"s: \"relu\" s: \"conv\"", "s: \"conv\" s: \"relu\""},
        {"type: \"Add\"", "type: \"Add\" id: 9 dst_name: \"y\" # remark\n"},
        {"\n", "\r\n"},
        {"i: 1 i: 1", "i: [1, 0x1]"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(edits); i++)
        expect(pl_test_cli("diff", FUSED, edited(edits[i][0], edits[i][1])), 0, "no difference\n");
    /* GE's Add must not come back as ours. */
    static const char *const names[] = {"copy.json", "copy.tifwkgr"};
    for (size_t i = 0; i < PL_COUNT_OF(names); i++) {
        pl_assert_exit(pl_test_cli("show", FUSED, "-o", names[i]), 0);
        expect(pl_test_cli("diff", FUSED, names[i]), 0, "no difference\n");
    }
}

static void each_structural_rule_can_fail(void **state)
{
    (void)state;
    static const char *const faults[][3] = {
        {"\"w:0\"", "\"gone:0\"", "convrelu reads gone:0, but its graph has no op of that name"},
        {"\"w:0\"", "\"w:1\"", "no such output"},
        {"\"scope/a:b:0\"", "\"w:0\"", "body_out reads w:0, but its graph has no op"},
        {"\"ready:-1\"", "\"gone:-1\"", "control edge from gone"},
        {"name: \"ready\"", "name: \"w\"", "two ops are named w"},
        {"\"w:0\"", "\"call:0\"", "cycle"},
        {"input_i: 0", "input: \"out:-1\"", "cycle"},
        {"subgraph_name: \"body\"", "subgraph_name: \"head\"", "which is not in the file"},
        {"type: \"Add\"", "type: \"If\" subgraph_name: \"body\"", "which it is part of"},
        {"i: 0 } } output", "i: 1 } } output", "input 1 of call, which has only 1"},
        {"i: 0 } } } }", "i: 2 } } } }", "output 2 of call, which has only 1"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(faults); i++)
        expect(pl_test_cli("check", edited(faults[i][0], faults[i][1])), 1, faults[i][2]);
    expect(pl_test_cli("check", edited("DT_FLOAT16 layout", "DT_INT8 layout")), 125,
           "warning: convrelu takes input 0 as DT_INT8");
    expect(pl_test_cli("check", edited("\"TransData\"", "\"NextIteration\" input: \"call:0\"")),
           125, "only the structure");
}

static void values_are_never_called_ok(void **state)
{
    (void)state;
    expect(pl_test_cli("check", folder()), 125, "only the structure was checked");
    expect(pl_test_cli("run", FUSED), 125, "cannot be computed");
    expect(pl_test_cli("compile", FUSED, "-o", "compiled"), 2, "not compiled");
}

static void a_fault_is_laid_on_the_stage_that_made_it(void **state)
{
    (void)state;
    const char *good = pl_test_read(FUSED), *bad = pl_test_replace(good, "\"w:0\"", "\"v:0\"");
    pl_test_write("run/pid_1/ge_proto_00008_Begin.txt", good);
    pl_test_write("run/pid_1/ge_proto_00009_Idle.txt", good);
    pl_test_write("run/pid_1/ge_proto_00010_partition0_rank1_new_sub_graph0.txt", "junk");
    pl_test_write("run/pid_1/ge_proto_00011_Prune.txt", bad);
    pl_test_write(
        "run/pid_1/ge_proto_00012_Build.txt",
        pl_test_replace(bad, "name: \"net\"", "name: \"renamed\" op { name: \"first\" }"));
    const char *text = expect(pl_test_cli("check", "run"), 1, "first bad pass: 2 Prune");
    pl_assert_contains(text, "0 passes ok, 1 at fault, 3 undecided");
    expect(pl_test_cli("bisect", "run"), 1, "first bad pass: 2 Prune");
}

static void a_picture_has_control_edges_and_no_weights(void **state)
{
    (void)state;
    pl_assert_exit(pl_test_cli("show", FUSED, "-o", "fused.dot"), 0);
    const char *text = pl_test_read(pl_test_path("fused.dot"));
    pl_assert_contains(text, "subgraph body");
    pl_assert_contains(text, "label=\" control\"");
    pl_assert_contains(text, "for bn, conv, relu");
    pl_assert_lacks(text, "<b>Const</b>");
}

static void a_file_cut_anywhere_is_refused_or_whole(void **state)
{
    (void)state;
    const char *whole = pl_test_read(ONNX);
    for (size_t length = strlen("ir_version:"); length + 1 < strlen(whole); length++) {
        pl_graph *graph;
        pl_assert_fails(pl_graph_parse(pl_intern_span(whole, length), &graph, &pl_test_error),
                        PL_BAD_INPUT, "<text>");
    }
    expect(pl_test_cli("show", edited("\"Add\"", "\"Add")), 2, "edited.txt:24:");
    pl_text deep = {0};
    for (int i = 0; i < 1000; i++)
        pl_text_add(&deep, "graph {");
    expect(pl_test_cli("show", pl_test_write("deep.txt", pl_text_intern(&deep))), 2,
           "limit of 100");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_forms_list_ops_edges_and_subgraphs),
        cmocka_unit_test(a_fusion_is_followed_by_the_original_names),
        cmocka_unit_test(each_edit_is_one_changed_op),
        cmocka_unit_test(what_differs_between_runs_is_no_change),
        cmocka_unit_test(each_structural_rule_can_fail),
        cmocka_unit_test(values_are_never_called_ok),
        cmocka_unit_test(a_fault_is_laid_on_the_stage_that_made_it),
        cmocka_unit_test(a_picture_has_control_edges_and_no_weights),
        cmocka_unit_test(a_file_cut_anywhere_is_refused_or_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
