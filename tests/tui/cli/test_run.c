/* `run` on single graphs, and on small programs laid out as PyPTO dumps them. */
#include "support/commands.h"
#include "support/findings.h"
#include "support/onnx_model.h"

static const char *negation(void)
{
    return pl_test_write("negate.tifwkgr",
                         "input %x : fp32[2,2] \"x\"\n%y = NEG %x\noutput %y : \"y\"\n");
}

static void an_altered_output_is_found_and_placed(void **state)
{
    (void)state;
    const char *graph = negation();
    PL_SAVE("altered", PL_DATA_INPUT, "x", PL_INTS(2, 2), 1, 2, 3, 4);
    pl_assert_says(pl_test_cli("run", graph, "--data", "altered"), 0, "nothing was compared");
    PL_SAVE("altered", PL_DATA_EXPECTED, "y", PL_INTS(2, 2), -1, -2, -3, -4);
    pl_assert_says(pl_test_cli("run", graph, "--data", "altered"), 0,
                   "ok: 1 of 1 outputs compared");
    PL_SAVE("altered", PL_DATA_EXPECTED, "y", PL_INTS(2, 2), -1, -2, -3.5, -4);
    pl_assert_says(
        pl_test_cli("run", graph, "--data", "altered"), 1,
        "output y differs in 1 of 4 elements, all inside [1:2, 0:1]; at [1, 0] it is -3, not -3.5");
    pl_assert_says(pl_test_cli("run", graph, "--data", "altered", "--json"), 1, "\"mismatch\"");
    pl_assert_says(pl_test_cli("run", graph, "--data", "altered", "--tolerance", "0.2"), 0,
                   "matches");
    PL_SAVE("altered", PL_DATA_EXPECTED, "y", PL_INTS(4), -1, -2, -3, -4);
    pl_assert_says(pl_test_cli("run", graph, "--data", "altered"), 1, "[4]");
}

static void bad_data_and_flags_are_refused(void **state)
{
    (void)state;
    const char *graph = negation();
    pl_assert_says(pl_test_cli("run", graph, "--data", "nowhere"), 2, "nowhere: not a folder");
    PL_SAVE("bad", PL_DATA_EXPECTED, "y", PL_INTS(2, 2), 1, 2, 3, 4);
    pl_assert_says(pl_test_cli("run", graph, "--data", "bad"), 2, "bad lacks the input x");
    PL_SAVE("bad", PL_DATA_INPUT, "x", PL_INTS(4), 1, 2, 3, 4);
    pl_assert_says(pl_test_cli("run", graph, "--data", "bad"), 2,
                   "x is [4] there, but the graph takes [2, 2]");
    pl_assert_says(pl_test_cli("run", graph, "--data", "bad", "-o", "bad/."), 2, "would replace");
    pl_assert_says(pl_test_cli("run", graph, "--dim", "n"), 2, "--dim takes NAME=N");
    pl_assert_says(pl_test_cli("run", graph, "--dim", "n=3"), 2, "n is no loop symbol");
}

static void written_outputs_serve_as_expected_ones(void **state)
{
    (void)state;
    PL_SAVE("inputs", PL_DATA_INPUT, "x", PL_INTS(2, 2), 1, 2, 3, 4);
    pl_assert_exit(pl_test_cli("run", negation(), "--data", "inputs", "-o", "results"), 0);
    PL_SAVE("results", PL_DATA_INPUT, "x", PL_INTS(2, 2), 1, 2, 3, 4);
    pl_assert_says(pl_test_cli("run", negation(), "--data", "results", "--tolerance", "0"), 0,
                   "y: FP32 [2, 2], from -4 to -1; matches");
}

static void an_expected_output_is_never_preloaded(void **state)
{
    (void)state;
    const char *graph = pl_test_write("half.tifwkgr", "input %x : fp32[1] \"x\"\n"
                                                      "%y : [2] = ASSEMBLE %x offset=[0]\n"
                                                      "output %y : \"y\"\n");
    PL_SAVE("half", PL_DATA_INPUT, "x", PL_INTS(1), 1);
    PL_SAVE("half", PL_DATA_EXPECTED, "y", PL_INTS(2), 1, 0);
    pl_assert_says(pl_test_cli("run", graph, "--data", "half"), 1, "1 not written");
    PL_SAVE("half", PL_DATA_INITIAL, "y", PL_INTS(2), 9, 0);
    pl_assert_says(pl_test_cli("run", graph, "--data", "half"), 0, "matches");
}

static void the_tolerance_follows_the_narrowest_float(void **state)
{
    (void)state;
    const char *text = "input %x : fp32[1] \"x\"\n%h : fp16 = CAST %x\n%y : fp32 = CAST %h\n"
                       "output %y : \"y\"\n";
    const char *graph = pl_test_write("narrow.tifwkgr", text);
    PL_SAVE("narrow", PL_DATA_INPUT, "x", PL_INTS(1), 2049);
    PL_SAVE("narrow", PL_DATA_EXPECTED, "y", PL_INTS(1), 2049);
    pl_assert_says(pl_test_cli("run", graph, "--data", "narrow"), 0, "tolerance of 0.02");
    pl_assert_says(pl_test_cli("run", graph, "--data", "narrow", "--tolerance", "0"), 1, "2048");
    pl_assert_says(pl_test_cli("run", graph, "--data", "narrow", "--tolerance", "0", "--ideal"), 0,
                   "ideal");
    pl_test_write("narrow.tifwkgr", pl_test_replace(text, "fp16", "bf16"));
    pl_assert_says(pl_test_cli("run", graph, "--data", "narrow"), 0, "tolerance of 0.05");
}

static void a_run_that_stops_names_the_op(void **state)
{
    (void)state;
    const char *text = "input %x : fp32[2]\n%y : fp32[2] = !7 ASSEMBLE %x offset=[1]\noutput %y\n";
    pl_assert_says(pl_test_cli("run", pl_test_write("stops.tifwkgr", text)), 1, "!7 ASSEMBLE");
    pl_test_write("stops.tifwkgr", pl_test_replace(text, "ASSEMBLE %x offset=[1]", "MYSTERY %x"));
    pl_assert_says(pl_test_cli("run", "stops.tifwkgr"), 125,
                   "the opcode MYSTERY cannot be executed");
}

static void add_function(const char *dump, int hash, const char *body)
{
    const char *text =
        pl_intern_format("function f_%d hash=%d type=DYNAMIC_LOOP_PATH\n%s", hash, hash, body);
    for (int side = 0; side < 2; side++)
        pl_test_write(pl_intern_format("%s/Pass_00_AutoCast/%s_000_AutoCast_f_%d.tifwkgr", dump,
                                       side ? "After" : "Before", hash),
                      text);
}

/* Function 1, then function 2 in a loop, then function 3 if there is one. */
static void add_flow(const char *dump, const char *trips, bool has_third)
{
    const char *launch = "// #name: f #hash: N #magic: 1\n// #name: r #hash: 9 #magic: 2\n"
                         "RUNTIME_RootStitch(0ULL);\n";
    pl_test_write(
        pl_intern_format("%s/kernel_aicpu/controlFlow_host_1.cpp", dump),
        pl_intern_format("uint64_t ControlFlowEntry() {\n%sLOOP(VAR_i, 0, %s, 1) {\n%s}\n%s}\n",
                         pl_test_replace(launch, ": N", ": 1"), trips,
                         pl_test_replace(launch, ": N", ": 2"),
                         has_third ? pl_test_replace(launch, ": N", ": 3") : ""));
}

static void a_loop_carries_a_tensor_through_its_slot(void **state)
{
    (void)state;
    add_function("carry", 1,
                 "input %x : fp32[2] \"x\" slots=[1]\n%s = NEG %x\n"
                 "output %s : \"OUTCAST_SYMBOL0\" slots=[5,6]\n");
    /* It swaps the halves, so writing over its own input would show. */
    add_function("carry", 2,
                 "input %s : fp32[2] \"INCAST_SYMBOL0\" slots=[5]\n"
                 "%a : [1] = VIEW %s offset=[0]\n%t : [2] = ASSEMBLE %a offset=[1]\n"
                 "%b : [1] = VIEW %s offset=[1]\n%c = MULS %b SCALAR=10.0\n"
                 "%t = ASSEMBLE %c offset=[0]\n"
                 "output %t : \"OUTCAST_SYMBOL0\" slots=[5]\n");
    add_function("carry", 3,
                 "input %s : fp32[2] \"INCAST_SYMBOL0\" slots=[5]\n"
                 "input %o : fp32[2] \"INCAST_SYMBOL1\" slots=[6]\n"
                 "%y = SUB %o, %s\noutput %y : \"y\" slots=[2]\n");
    add_flow("carry", "3", true);
    PL_SAVE("carried", PL_DATA_INPUT, "x", PL_INTS(2), 1, 2);
    PL_SAVE("carried", PL_DATA_EXPECTED, "y", PL_INTS(2), 199, 8);
    pl_assert_says(pl_test_cli("run", "carry:AutoCast", "--data", "carried"), 0, "ok: 1 of 1");
    pl_assert_says(pl_test_cli("run", "carry:AutoCast^", "--data", "carried", "--function", "f_3"),
                   0, "ok: 1 of 1");

    add_flow("carry", "2000000", true);
    pl_assert_says(pl_test_cli("run", "carry:AutoCast", "--data", "carried"), 2,
                   "limit of 1000000");
    pl_test_write("carry/kernel_aicpu/controlFlow_host_1.cpp", "uint64_t ControlFlowEntry() {\n");
    pl_assert_says(pl_test_cli("run", "carry:AutoCast"), 2,
                   "controlFlow_host_1.cpp:1: the file ends inside");
    pl_assert_ok(pl_path_remove(pl_test_path("carry/kernel_aicpu"), &pl_test_error));
    pl_assert_says(pl_test_cli("run", "carry:AutoCast"), 125, "does not record its loops");
}

static void an_output_is_written_through_its_reshape(void **state)
{
    (void)state;
    add_function("alias", 1,
                 "input %y : fp32[4] \"y\" slots=[2]\n%v : [4] = VIEW %y offset=[0]\n"
                 "%r : [2,2] = RESHAPE %v isInplace=true\n"
                 "%o : [2,2] = ASSEMBLE %r offset=[0,0]\n"
                 "output %o : \"OUTCAST_SYMBOL0\" slots=[5]\n");
    add_function("alias", 2,
                 "input %x : fp32[1,2] \"x\" slots=[1]\n"
                 "%o : [2,2] = ASSEMBLE %x offset=[i,0]\n"
                 "output %o : \"OUTCAST_SYMBOL0\" slots=[5]\n");
    add_flow("alias", "2", false);
    PL_SAVE("aliased", PL_DATA_INPUT, "x", PL_INTS(1, 2), 1, 2);
    PL_SAVE("aliased", PL_DATA_EXPECTED, "y", PL_INTS(4), 1, 2, 1, 2);
    pl_assert_says(pl_test_cli("run", "alias:AutoCast", "--data", "aliased"), 0, "ok: 1 of 1");
    add_flow("alias", "3", false);
    pl_assert_says(pl_test_cli("run", "alias:AutoCast", "--data", "aliased"), 1, "with i=2");
    add_flow("alias", "2", true);
    pl_assert_says(pl_test_cli("run", "alias:AutoCast", "--data", "aliased"), 125,
                   "was not dumped");
}

static void an_input_may_also_be_an_output(void **state)
{
    (void)state;
    const char *model = pl_test_onnx_save(
        pl_test_onnx_model(pl_test_onnx_graph("x:2", "Neg(x)>y", "x y"), 17), "through.onnx");
    PL_SAVE("through", PL_DATA_INPUT, "x", PL_INTS(2), 1, 2);
    PL_SAVE("through", PL_DATA_EXPECTED, "x.out", PL_INTS(2), 1, 2);
    PL_SAVE("through", PL_DATA_EXPECTED, "y", PL_INTS(2), -1, -2);
    pl_assert_says(pl_test_cli("run", model, "--data", "through"), 0,
                   "ok: 2 of 2 outputs compared");
}

static void a_mismatch_is_undecided_once_integers_were_rounded(void **state)
{
    (void)state;
    const char *graph = pl_test_write(
        "square.tifwkgr",
        "input %x : fp32[1] \"x\"\n"
        "%i : int64 = CAST %x\n%s = MUL %i, %i\n%d = SUB %s, %s\n%y : fp32 = CAST %d\n"
        "output %y : \"y\"\n");
    PL_SAVE("wide", PL_DATA_EXPECTED, "y", PL_INTS(1), 1);
    PL_SAVE("wide", PL_DATA_INPUT, "x", PL_INTS(1), 0x1p27);
    pl_assert_says(pl_test_cli("run", graph, "--data", "wide"), 125, "integers past 2^53");
    PL_SAVE("wide", PL_DATA_INPUT, "x", PL_INTS(1), 0x1p26);
    pl_assert_says(pl_test_cli("run", graph, "--data", "wide"), 1, "output y differs");
}

static void one_output_never_replaces_another(void **state)
{
    (void)state;
    const char *graph =
        pl_test_write("twins.tifwkgr", "input %x : fp32[1]\n%a = NEG %x\n%b = ABS %x\n"
                                       "output %a : \"a/b\"\noutput %b : \"a_b\"\n");
    pl_assert_says(pl_test_cli("run", graph, "-o", "twins"), 2, "both be written to a_b.npy");
    assert_false(pl_is_folder(pl_test_path("twins")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_altered_output_is_found_and_placed),
        cmocka_unit_test(bad_data_and_flags_are_refused),
        cmocka_unit_test(written_outputs_serve_as_expected_ones),
        cmocka_unit_test(an_expected_output_is_never_preloaded),
        cmocka_unit_test(the_tolerance_follows_the_narrowest_float),
        cmocka_unit_test(a_run_that_stops_names_the_op),
        cmocka_unit_test(a_loop_carries_a_tensor_through_its_slot),
        cmocka_unit_test(an_output_is_written_through_its_reshape),
        cmocka_unit_test(an_input_may_also_be_an_output),
        cmocka_unit_test(a_mismatch_is_undecided_once_integers_were_rounded),
        cmocka_unit_test(one_output_never_replaces_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
