/* Plugins as their authors meet them: built with cc, and run through the command line. */
#include "support/searches.h"

#include <string.h>

static const char gated[] = "input %x : fp32[3,5], %z : fp32[3,5]\n"
                            "%s = SIGMOID %x\n"
                            "%a = MUL %s, %x\n"
                            "%b = MUL %z, %s\n"
                            "%y = SUB %a, %b\n"
                            "output %y\n";

static void the_example_builds_and_runs_against_an_installed_copy(void **state)
{
    (void)state;
    pl_test_write("gated.tifwkgr", gated);
    pl_assert_exit(pl_test_shell("cmake --install \"$BUILD\" --prefix first\n"
                                 "mv first moved\n"
                                 "PKG_CONFIG_PATH=$(dirname \"$PWD\"/$(find moved -name '*.pc'))\n"
                                 "export PKG_CONFIG_PATH\n"
                                 "cp moved/share/passloupe/samples/plugin/example.c .\n"
                                 "cc -std=c11 -Wall -Wextra -Werror -shared -fPIC example.c"
                                 " $(pkg-config --cflags --libs passloupe) -lm -o example.so\n"
                                 "moved/bin/passloupe compile gated.tifwkgr --plugin example.so"
                                 " --insert FuseSilu:PatternFusion --verify -o d"),
                   0);
    const char *diff = pl_test_cli("diff", "d", "--pass", "FuseSilu").out;
    pl_assert_contains(diff, "1 added, 1 removed");
    pl_assert_contains(diff, "SILU");
    pl_assert_contains(pl_test_cli("log", "d", "--pass", "FuseSilu").out, "of another tensor");
    pl_assert_exit(pl_test_cli("check", "d", "--plugin", "example.so"), 0);
    const pl_test_outcome without = pl_test_cli("check", "d");
    pl_assert_exit(without, 125);
    pl_assert_contains(without.out, "SILU");
}

static void the_pass_in_the_guide_is_caught(void **state)
{
    (void)state;
    const char *code = strstr(pl_test_read(pl_test_source("docs/plugins.md")), "```c\n") + 5;
    pl_test_plugin("guide.so", pl_intern_span(code, (size_t)(strstr(code, "```") - code)));
    const char *model = pl_test_source("samples/models/traps/clip_is_not_relu/model.onnx");
    pl_assert_exit(pl_test_cli("compile", model, "--plugin", "guide.so", "--insert",
                               "MyPass:ConstantFolding", "-o", "g"),
                   0);
    pl_assert_contains(pl_test_cli("diff", "g", "--pass", "MyPass").out, "clip-to-relu");
    const pl_test_outcome found =
        pl_test_cli("bisect", model, "--plugin", "guide.so", "--insert", "MyPass:ConstantFolding");
    pl_assert_exit(found, 1);
    pl_assert_contains(found.out, "--rewrites MyPass/clip-to-relu/10007 ");
}

static void a_pass_sees_readers_and_outputs(void **state)
{
    (void)state;
    pl_test_plugin("census.so",
                   "#include <passloupe/plugin.h>\n"
                   "static void census(loupe_context *cx) {\n"
                   "    for (int i = 0; i < loupe_op_count(cx); i++) {\n"
                   "        loupe_tensor *result = loupe_op_output(loupe_op_at(cx, i), 0);\n"
                   "        int n = 0;\n"
                   "        while (loupe_tensor_reader(result, n)) n++;\n"
                   "        loupe_remark(cx, 0, \"op %d: %d readers, output %d\", i, n,\n"
                   "                     loupe_tensor_is_output(result)); } }\n"
                   "LOUPE_PLUGIN(r) { loupe_register_pass(r, \"Census\", 0, census); }\n");
    pl_assert_exit(pl_test_cli("compile", pl_test_write("gated.tifwkgr", gated), "--plugin",
                               "census.so", "--passes", "InferShape,Census", "-o", "census"),
                   0);
    const char *remarks = pl_test_cli("log", "census", "--pass", "Census").out;
    pl_assert_contains(remarks, "op 0: 2 readers, output 0");
    pl_assert_contains(remarks, "op 3: 0 readers, output 1");
}

static const char misuses[] =
    "#include <passloupe/plugin.h>\n"
    "#define FIRST loupe_op_at(cx, 0)\n"
    "#define X ((loupe_tensor *[]){loupe_op_input(FIRST, 0)})\n"
    "#define PASS(name, body) static void name(loupe_context *cx) { body; }\n"
    "#define EDIT(name, body) PASS(name, if (loupe_rewrite(cx, \"r\", FIRST)) body)\n"
    "PASS(Ungated, loupe_op_remove(cx, FIRST))\n"
    "PASS(Checks, loupe_fail(cx, FIRST, \"has %d legs\", 3))\n"
    "EDIT(Unfinished, loupe_op_add(cx, \"NEG\", X, 1))\n"
    "EDIT(Misspelt, loupe_op_add(cx, \"NEGATE\", X, 1))\n"
    "EDIT(Misfit, loupe_op_finish(cx, loupe_op_add(cx, \"ADD\", X, 1), 0))\n"
    "EDIT(NoScalar, loupe_op_finish(cx, loupe_op_add(cx, \"MULS\", X, 1), 0))\n"
    "PASS(Deaf, loupe_rewrite(cx, \"r\", FIRST); loupe_op_replace(cx, FIRST, X[0]))\n"
    "EDIT(Missing, loupe_op_replace(cx, FIRST, loupe_op_input(FIRST, 7)))\n"
    "EDIT(Dangling, loupe_op_remove(cx, FIRST))\n"
    "EDIT(Constant, { loupe_type t = loupe_tensor_type(X[0]); double half[15] = {0.5};\n"
    "     loupe_op_replace(cx, FIRST, loupe_constant_add(cx, &t, half)); })\n"
    "#define ADD(name) loupe_register_pass(r, #name, 0, name);\n"
    "LOUPE_PLUGIN(r) { ADD(Ungated) ADD(Checks) ADD(Unfinished) ADD(Misspelt) ADD(Misfit)\n"
    "                  ADD(Missing) ADD(Dangling) ADD(Constant) ADD(NoScalar) ADD(Deaf) }\n";

static void a_misuse_fails_the_pass_and_says_how(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"Ungated", "loupe_op_remove was called outside a rewrite"},
        {"Checks", "SIGMOID: has 3 legs"},
        {"Unfinished", "without loupe_op_finish"},
        {"Misspelt", "there is no opcode NEGATE, in the rewrite r at !"},
        {"NoScalar", "needs the attribute SCALAR"},
        {"Misfit", "at least 2 inputs"},
        {"Missing", "does not exist"},
        {"Dangling", "MUL"},
        {"Constant", "a logic change"},
    };
    const char *graph = pl_test_write("gated.tifwkgr", gated);
    pl_test_plugin("misuses.so", misuses);
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        const pl_test_outcome outcome =
            pl_test_cli("compile", graph, "--plugin", "misuses.so", "--verify", "--insert",
                        pl_intern_format("%s:InferShape", cases[i][0]));
        pl_assert_exit(outcome, 1);
        pl_assert_contains(outcome.out, pl_intern_format("first bad pass: 1 %s", cases[i][0]));
        pl_assert_contains(outcome.out, cases[i][1]);
    }
    const pl_test_outcome deaf =
        pl_test_cli("bisect", graph, "--plugin", "misuses.so", "--insert", "Deaf:InferShape");
    pl_assert_exit(deaf, 1);
    pl_assert_contains(deaf.out, "although loupe_rewrite gave false");
}

static const char respellings[] =
    "#include <passloupe/plugin.h>\n"
    "#define BUILD(name, n, ...) \\\n"
    "    loupe_op_finish(cx, loupe_op_add(cx, name, (loupe_tensor *[]){__VA_ARGS__}, n), 0)\n"
    "#define IN(k) loupe_op_input(op, k)\n"
    "#define PASS(name, from, body) static void name(loupe_context *cx) { \\\n"
    "    for (int i = 0; i < loupe_op_count(cx); i++) { loupe_op *op = loupe_op_at(cx, i); \\\n"
    "        if (loupe_op_is(op, from) && loupe_rewrite(cx, \"r\", op)) { body; } } }\n"
    "PASS(Commute, \"MUL\", loupe_op_replace(cx, op, BUILD(\"MUL\", 2, IN(1), IN(0))))\n"
    "PASS(Negate, \"SUB\", loupe_tensor *minus = BUILD(\"NEG\", 1, IN(1));\n"
    "     loupe_op_replace(cx, op, BUILD(\"ADD\", 2, IN(0), minus)))\n"
    "PASS(Placed, \"SUB\", loupe_tensor *minus = BUILD(\"NEG\", 1, IN(1));\n"
    "     loupe_tensor_set_address(cx, minus, 65536);\n"
    "     loupe_op_replace(cx, op, BUILD(\"ADD\", 2, IN(0), minus)))\n"
    "#define ADD(name) loupe_register_pass(r, #name, 0, name);\n"
    "LOUPE_PLUGIN(r) { ADD(Commute) ADD(Negate) ADD(Placed) }\n";

static pl_test_outcome respell(const char *insertion)
{
    return pl_test_cli("compile", "tails.tifwkgr", "--plugin", "respellings.so", "--tile", "2,3",
                       "--verify", "--insert", insertion, "-o", "r");
}

static void a_sound_pass_can_add_ops_at_any_stage(void **state)
{
    (void)state;
    pl_test_plugin("respellings.so", respellings);
    pl_test_write("tails.tifwkgr", "input %x : fp32[3,5], %z : fp32[3,5]\n"
                                   "%d = SUB %x, %z\n%y = MUL %d, %z\noutput %y\n");
    const char *insertions[] = {"Negate:AssignMemoryType", "Negate:GraphPartition",
                                "Negate:InferDynShape",    "Negate:SrcDstBufferMerge",
                                "Commute:OoOSchedule",     "Placed:OoOSchedule"};
    for (size_t i = 0; i < PL_COUNT_OF(insertions); i++) {
        pl_assert_exit(respell(insertions[i]), 0);
        const char *pass = pl_intern_span(insertions[i], strcspn(insertions[i], ":"));
        pl_assert_contains(pl_test_cli("diff", "r", "--pass", pass).out, "[r]");
    }
    const pl_test_outcome homeless = respell("Negate:OoOSchedule");
    pl_assert_exit(homeless, 1);
    pl_assert_contains(homeless.out, "needs loupe_tensor_set_address");
}

static void what_is_no_fitting_plugin_is_refused(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"absent.so", "no such plugin file"},
        {pl_test_write("text.so", "not a library"), "text.so"},
        {pl_test_plugin("plain.so", "int x;"), "does not use LOUPE_PLUGIN"},
        {pl_test_plugin("future.so", "const int loupe_plugin_version = 999; void loupe_new(void);\n"
                                     "void loupe_plugin_register(void) { loupe_new(); }"),
         "built for version 999"},
        {pl_test_plugin("loose.so",
                        "#include <passloupe/plugin.h>\nloupe_pass elsewhere;\n"
                        "static void run(loupe_context *cx) { elsewhere(cx); }\n"
                        "LOUPE_PLUGIN(r) { loupe_register_pass(r, \"Loose\", 0, run); }"),
         "undefined symbol: elsewhere"},
        {pl_test_plugin("clash.so",
                        "#include <passloupe/plugin.h>\n"
                        "static void run(loupe_context *cx) {}\n"
                        "LOUPE_PLUGIN(r) { loupe_register_pass(r, \"AutoCast\", 0, run); }"),
         "a pass of that name already"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        const pl_test_outcome outcome = pl_test_cli("passes", "--plugin", cases[i][0]);
        pl_assert_exit(outcome, 2);
        pl_assert_contains(outcome.err, cases[i][1]);
    }
}

static pl_test_outcome insert(const char *graph, const char *passes)
{
    return pl_test_cli("compile", graph, "--plugin", pl_test_build("samples/buggy_passes.so"),
                       "--insert", passes, "--verify", "--stop-after", "Decompose", "-o", "i");
}

static void passes_are_inserted_in_the_order_given(void **state)
{
    (void)state;
    const char *graph =
        pl_test_write("neg.tifwkgr", "input %x : fp32[4]\n%y = NEG %x\noutput %y\n");
    pl_assert_exit(insert(graph, "BadPairSubtract:InferShape,BadPairNegate:InferShape"), 0);
    assert_true(pl_is_folder(pl_test_path("i/Pass_02_BadPairNegate")));
    assert_true(pl_is_folder(pl_test_path("i/Pass_03_ConstantFolding")));
    pl_assert_exit(insert(graph, "BadPairNegate:InferShape,BadPairSubtract:InferShape"), 1);
    pl_assert_contains(insert(graph, "BadCrush:InferShape").err, "did you mean BadCrash?");
    pl_assert_contains(insert(graph, "BadCrash").err, "NEW:AFTER");
}

/* Each of these rewrites the graph, and is right to. */
static void the_buggy_passes_are_right_away_from_their_mistake(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"BadClipFusion", "%y = CLIP %x low=0.0"},
        {"BadTransposeFold", "%t = PERMUTE %x perm=[0,2,1]\n%y = A_MUL_B %x, %t"},
        {"BadCastChain", "%d : double = CAST %x\n%y : int32 = CAST %d"},
        {"BadPadFusion", "%p : fp32[70,2,5] = PAD %x SCALAR=0 pad_before=[0,0,1]\n"
                         "%y = SUM_POOL %p kernel=[2] strides=[1] dilations=[1] pads=[0,0]"},
        {"BadAddZero", "%c : fp32[1,1,1] = CONSTANT value=[0]\n%y = ADD %x, %c"},
        {"BadSoftmaxSplit", "%y = SOFTMAX %x axis=2"},
        {"BadSoftmaxPadding", "%y = SOFTMAX %x axis=1"},
        {"BadPairSubtract", "%y = SUBS %x SCALAR=0"},
        {"BadCrash", "%e = EXP %x\n%a = ADD %x, %e\n%y = MUL %a, %e"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++) {
        const char *graph = pl_test_write(
            "g.tifwkgr",
            pl_intern_format("input %%x : fp32[70,2,3]\n%s\noutput %%y\n", cases[i][1]));
        pl_assert_exit(insert(graph, pl_intern_format("%s:InferShape", cases[i][0])), 0);
        pl_assert_exit(pl_test_cli("diff", pl_intern_format("i:%s^", cases[i][0]),
                                   pl_intern_format("i:%s", cases[i][0])),
                       1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_example_builds_and_runs_against_an_installed_copy),
        cmocka_unit_test(the_pass_in_the_guide_is_caught),
        cmocka_unit_test(a_pass_sees_readers_and_outputs),
        cmocka_unit_test(a_misuse_fails_the_pass_and_says_how),
        cmocka_unit_test(a_sound_pass_can_add_ops_at_any_stage),
        cmocka_unit_test(what_is_no_fitting_plugin_is_refused),
        cmocka_unit_test(passes_are_inserted_in_the_order_given),
        cmocka_unit_test(the_buggy_passes_are_right_away_from_their_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
