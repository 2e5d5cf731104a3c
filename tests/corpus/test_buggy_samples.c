/* Each buggy sample is bisected and reduced, on a real model where it goes wrong on one, and
 * otherwise on its trap. Only generated inputs are used. */
#include "support/searches.h"

enum { MOST_OPS = 6 };

typedef struct sample {
    const char *pass, *kind, *model;
    const char *rewrites; /* how the value of --rewrites ends or, for a derived op, nearly ends */
    const char *flags;    /* or NULL to insert the pass after ConstantFolding */
} sample;

static const sample samples[] = {
    {"BadClipFusion", "logic", "onnx/mobilenet_v2", " BadClipFusion/clip-to-relu/10009 "},
    {"BadTransposeFold", "logic", "onnx_traps/identity_transpose",
     " BadTransposeFold/trans_a/10002 "},
    {"BadCastChain", "logic", "onnx_traps/lossy_cast_chain", " BadCastChain/cast-of-cast/10001 "},
    {"BadPadFusion", "logic", "onnx_traps/pad_then_maxpool", " BadPadFusion/pad-into-pool/10002 "},
    {"BadAddZero", "logic", "onnx/llama", " ConstantFolding/fold/10029,BadAddZero/add-zero/10030 "},
    {"BadSoftmaxSplit", "logic", "onnx_traps/softmax_across_tiles",
     " BadSoftmaxSplit/halve/10000 "},
    {"BadSoftmaxPadding", "logic", "onnx/gpt2", " BadSoftmaxPadding/pad-rows/"},
    {"BadHalfSquare", "precision", "onnx_traps/overflow_to_zero",
     " BadHalfSquare/square-in-fp16/10000 "},
    {"BadCrash", "crash", "onnx/llama",
     "/10030,BadCrash/swap-operands/10033,BadCrash/swap-operands/10036 "},
    {"BadPairSubtract", "logic", "onnx/llama",
     " BadPairNegate/negate-as-subtract/10062,BadPairSubtract/subtract-zero/10062.",
     "--insert BadPairNegate:ConstantFolding --insert BadPairSubtract:ConstantFolding"},
    {"BadHang", "hang", "onnx/llama", " BadHang/higher-rank-first/10030 ",
     "--insert BadHang:ConstantFolding --pass-timeout 0.1"},
    {"BadBufferReuse", "overlap", "onnx/gpt2", "BadBufferReuse/reuse/",
     "--insert BadBufferReuse:OoOSchedule"},
};

static pl_test_outcome search(const char *command, const sample *subject)
{
    const char *flags = subject->flags
                            ? subject->flags
                            : pl_intern_format("--insert %s:ConstantFolding", subject->pass);
    return pl_test_line(
        "passloupe %s '%s/model.onnx' --plugin \"$BUILD/samples/buggy_passes.so\" %s", command,
        pl_test_corpus(subject->model), flags);
}

static void bisect_names_rewrites_that_alone_repeat_each_fault(void **state)
{
    (void)state;
    for (const sample *subject = samples; subject < samples + PL_COUNT_OF(samples); subject++) {
        const pl_test_outcome found = search("bisect", subject);
        pl_assert_exit(found, 1);
        pl_assert_contains(pl_test_after(found.out, "first bad pass:"), subject->pass);
        pl_assert_contains(pl_test_after(found.out, "--rewrites"), subject->rewrites);
        pl_assert_reproduces(found, subject->pass, subject->kind);
    }
}

static int count_ops(const char *text)
{
    int count = 0;
    for (const char *at = text; (at = strstr(at, " = !")); at++)
        count += !pl_starts_with(strchr(at + 4, ' '), " CONSTANT");
    return count;
}

static void reduce_leaves_a_few_ops_that_fail_alike(void **state)
{
    (void)state;
    for (const sample *subject = samples; subject < samples + PL_COUNT_OF(samples); subject++) {
        const pl_test_outcome reduced = search("reduce -o case.tifwkgr", subject);
        pl_assert_exit(reduced, 0);
        assert_in_range(count_ops(pl_test_read(pl_test_path("case.tifwkgr"))), 1, MOST_OPS);
        pl_assert_reproduces(reduced, subject->pass, subject->kind);
        pl_assert_exit(pl_test_cli("run", "case.tifwkgr", "--data", "case.data"), 0);
        pl_assert_exit(pl_test_cli("compile", "case.tifwkgr", "--data", "case.data", "--verify"),
                       0);
        assert_false(pl_is_folder(pl_test_path("constants")));
    }
}

/* A second plugin counts the runs of the pass that follows it. */
static void one_bad_rewrite_among_10000_takes_at_most_20_runs(void **state)
{
    (void)state;
    pl_text graph = {0};
    pl_text_add(&graph, "input %t0 : fp32[1]\n");
    for (int i = 1; i <= 10000; i++)
        pl_text_printf(&graph, "%%t%d = !%d SUBS %%t%d SCALAR=0%s\n", i, i, i - 1,
                       i == 7321 ? " reverseOperand=1" : "");
    pl_text_add(&graph, "output %t10000\n");
    pl_test_write("chain.tifwkgr", graph.chars);
    pl_text_release(&graph);
    pl_test_plugin("count.so",
                   "#include <passloupe/plugin.h>\n#include <stdio.h>\n"
                   "static void run(loupe_context *cx) { fputc('x', fopen(\"runs\", \"a\")); }\n"
                   "LOUPE_PLUGIN(r) { loupe_register_pass(r, \"Count\", 0, run); }\n");
    const pl_test_outcome found =
        pl_test_line("passloupe bisect chain.tifwkgr --plugin \"$BUILD/samples/buggy_passes.so\" "
                     "--plugin count.so --passes Count,BadPairSubtract");
    pl_assert_contains(found.out, "1 of its 10,000 rewrites");
    pl_assert_contains(found.out, "--rewrites BadPairSubtract/subtract-zero/7321 ");
    assert_in_range(strlen(pl_test_read(pl_test_path("runs"))), 14, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bisect_names_rewrites_that_alone_repeat_each_fault),
        cmocka_unit_test(reduce_leaves_a_few_ops_that_fail_alike),
        cmocka_unit_test(one_bad_rewrite_among_10000_takes_at_most_20_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
