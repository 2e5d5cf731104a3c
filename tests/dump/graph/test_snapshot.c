/* The three notations, one file at a time. */
#include "base/random.h"
#include "graph/snapshot.h"
#include "ops/keys.h"
#include "support/findings.h"
#include "support/round_trip.h"
#include "support/test.h"

#include <locale.h>
#include <math.h>

static void assert_refused(const char *text, const char *part)
{
    pl_graph *graph;
    pl_assert_fails(pl_graph_parse(text, &graph, &pl_test_error), PL_BAD_INPUT, part);
    assert_null(graph);
}

static const char *printed(const char *source, pl_notation notation)
{
    pl_snapshot snapshot;
    pl_text text = {0};
    pl_assert_ok(pl_snapshot_parse("t", source, strlen(source), NULL, &snapshot, &pl_test_error));
    pl_snapshot_print(&text, &snapshot, notation);
    pl_snapshot_release(&snapshot);
    return pl_text_intern(&text);
}

static const char kernel[] = "# y = relu(x w) * 1e-12\n"
                             "input %x : fp16[4,8]\n"
                             "%w : fp16[8,2] = CONSTANT value=0.5\n"
                             "%p = A_MUL_B %x, %w\n"
                             "%r = RELU %p\n"
                             "%y = MULS %r SCALAR=1e-12\n"
                             "output %y\n";

/* Every field of the IR, with the values that are hardest to spell. */
static const char everything[] =
    "root \"odd [name]\" magic=4 hash=18446744073709551615 type=DYNAMIC_LOOP raw_name=\"r\" "
    "subgraphs=2 file=\"a b.py\" line=3 loop=i begin=0 end=(n+-1) step=2 paths=[[7,[(i==0)],[1]]] "
    "extra=[k=1] properties=[tiled,scheduled] platform=[UB=4096] lacks=\"much\" "
    "file_extra=[z=\"}\"]\n"
    "input %1@9 : fp16[4,8] DDR \"x\\\"{}\\x0a\\xe4\\xb8\\xad\" layout=NZ valid=[idx,x] "
    "slots=[3,4]\n"
    "tensor %2@8 : int8[2] raw_shape=[16] offset=[4] actual=9 layout=FRACTAL_Z raw_extra=[a=[1]] "
    "valid=[min(n,2)] dyn_offset=[(i*2)] storage=[1,512,64] extra=[b=sym:[]]\n"
    "%3 : fp32[2] = !7 CALL %1, %2 callee=leaf0 args=[[4611686018427387913,-1],[]] linear=[0,n]\n"
    "%4 : fp16[2] = CONSTANT value=[0.1,-0.0] device=[3,inf] node=\"/a/Mul\" by=Fold/\"a rule\"/2 "
    "parents=[1,2]\n"
    "%5 : fp32[5,5] = CONSTANT random=3\n"
    "%6 : fp32[1] = CONSTANT constant_type=int64[2] value=[9007199254740992,-1]\n"
    "output %3\n"
    "leaf leaf0\n"
    "input %1\n"
    "%11 : fp16[4,4] UB wanted=L1 unpadded=[4,3] mem_id=5 address=[32,64] life=[0,9] = COPY_IN %1 "
    "offset=[3(index),0] copy_shape=[4] valid=[sym_1_dim_0,4] static_offset=[1,1] from=L2\n"
    "%12 : fp16[4,4] UB = VIEW %11 move=convert from=UB to=L1 subgraph=3 awaits=\"a,b\" signals=c\n"
    "%13 : fp16[] = !20 \"TILE_odd op\" %12 real=2.0 tiny=1e-300 nan=nan flag=false list=[] "
    "bools=[true] none=bool:[] text=\"1\" name=sym:n sum=(n+1) syms=[n,2] ints=sym:[1] "
    "big=uint64:18446744073709551615 low=-9223372036854775808 SCALAR=fp32:-inf raw=opaque:\"{}\" "
    "\"op\"=1 \"out0\"=2 \"sync\"=3 \"a key\"=4\n"
    "SYNC_SRC sync=[MTE2,V,3]\n";

static const char vendor_text[] =
    "\n-------------\nFunction f_5[6] 12 DYNAMIC_LOOP TILE_GRAPH {\n"
    "  RAWTENSOR[  0] <8 x 32 x DT_FP16_NZ> @3\"a \"b\"\n\n"
    "  INCAST[  0]  <8x32xDT_FP16 / idxx32xDT_FP16_NZ> %1@3#(7) fromSlot[1, 2]\n\n\n"
    "  LOOP SYMBOL i\n  LOOP BEGIN 0\n  LOOP END (n/2)\n  LOOP STEP 1\n\n"
    "  /* k.py:14:2 */\n  /* a remark */\n"
    "  <4x4x4xDT_FP32 / ixRUNTIME_Max(i, 0)x(n>2)xDT_FP32> %2@3(0, 1, 0)(i, 1, 0)#(1)MEM_UB::MEM_L1"
    "::IsDummy, Token(t1) = !10 TILE_Odd.op(g:1, s:2) %1@3#(7)MEM_DEVICE_DDR::MEM_DEVICE_DDR, "
    "%9@4#(1)MEM_UB::MEM_UB #tokens{t0} MEM_UB::MEM_L1 #DYN_SCALAR{i} #SCALAR{-inf} #a{0:1,2:3} "
    "#b{{x}} #c{0.500000} #d{[n,2]} #e{unsupported type St6} #f{007} #sync{PIPE_S,PIPE_S,0}\n"
    "  !11 CALL(g:-1, s:-1) 1[2]_3 attr:[0[  0,i],1[]]\n"
    "}\n";

static void the_short_form_infers_types_and_names_ports(void **state)
{
    (void)state;
    pl_graph *graph = pl_test_graph(kernel);
    const pl_tensor *y = graph->main->outcasts.at[0].tensor;
    assert_int_equal(graph->main->op_count, 4);
    assert_ptr_equal(y->shape, PL_INTS(4, 2));
    assert_string_equal(y->raw->symbol, "y");
    assert_true(pl_attrs_real(pl_tensor_producer(y)->attrs, PL_KEY_SCALAR, 0) == 1e-12);
    assert_int_equal(graph->main->first_op->constant->ideal.count, 16);
    pl_graph_free(graph);
}

static void nothing_is_lost_in_any_notation(void **state)
{
    (void)state;
    const char *sources[] = {kernel, everything};
    for (size_t i = 0; i < PL_COUNT_OF(sources); i++) {
        pl_graph *graph = pl_test_graph(sources[i]);
        for (pl_notation notation = PL_NOTATION_JSON; notation <= PL_NOTATION_SHORT; notation++)
            pl_assert_survives(graph, notation, "the graph");
        pl_graph_free(graph);
    }
}

static void a_vendors_text_comes_back_as_written(void **state)
{
    (void)state;
    pl_assert_same_text(printed(vendor_text, PL_NOTATION_LONG), vendor_text, " ", "the text");
    pl_graph *graph = pl_test_graph(vendor_text);
    const pl_op *op = graph->main->first_op;
    assert_string_equal(pl_syms_text(op->inputs[0]->valid_shape), "[idx, 32]");
    assert_string_equal(pl_syms_text(op->outputs[0]->valid_shape), "[i, RUNTIME_Max(i, 0), (n>2)]");
    assert_int_equal(op->outputs[0]->raw->actual_magic, 3);
    assert_true(op->inputs[1]->undeclared);
    assert_string_equal(op->awaited_tokens, "t0");
    assert_ptr_equal(pl_attrs_sym(op->attrs, PL_KEY_DYN_SCALAR), pl_sym_name("i"));
    assert_true(pl_attrs_real(op->attrs, PL_KEY_SCALAR, 0) == -INFINITY);
    assert_int_equal(op->source.line, 14);
    assert_int_equal(op->next->call.callee, 3);
    pl_assert_survives(graph, PL_NOTATION_JSON, "the text");
    pl_assert_survives(graph, PL_NOTATION_LONG, "the text");
    pl_graph_free(graph);
}

static const char vendor_json[] =
    "{\"entryhash\":\"1\",\"functions\":[{\"func_magicname\":\"f_1\",\"graphtype\":0,\"later\":[1,{"
    "}],"
    "\"rawtensors\":[{\"datatype\":7,\"rawmagic\":1,\"rawshape\":[2]}],"
    "\"tensors\":[{\"magic\":1,\"rawtensor\":1,\"shape\":[2],"
    "\"dynoffset\":[[0,18446744073709551615]]}],\"operations\":["
    "{\"opmagic\":5,\"opcode\":\"ADDS\",\"ioperands\":[1],\"ooperands\":[2],\"op_attr\":"
    "{\"DYN_SCALAR\":\"Unsupported type\",\"SCALAR\":{\"data_type\":7,\"value\":null},"
    "\"big\":9007199254740993}}]}],\"version\":\"2.0\"}";

static void a_vendors_json_keeps_wide_integers_and_unknown_keys(void **state)
{
    (void)state;
    const char *json = printed(vendor_json, PL_NOTATION_JSON);
    pl_assert_contains(json, "18446744073709551615");
    pl_assert_contains(json, "\"big\":9007199254740993");
    pl_assert_contains(json, "\"later\":[1,{}]");
    pl_graph *graph = pl_test_graph(vendor_json);
    assert_ptr_equal(graph->main->first_op->inputs[0]->dyn_offset->at[0], pl_sym_int(-1));
    assert_true(graph->main->first_op->outputs[0]->undeclared);
    pl_graph_free(graph);
}

static void the_text_twin_supplies_what_json_cannot_hold(void **state)
{
    (void)state;
    const char *path = pl_test_write("twin/f.json", vendor_json);
    pl_test_write("twin/f.tifwkgr",
                  "  !5 ADDS(g:-1, s:-1) %1@1#(-1) #DYN_SCALAR{(i+1)} #SCALAR{-inf}\r\n}\r\n");
    pl_graph *graph;
    pl_assert_ok(pl_graph_load(path, &graph, &pl_test_error));
    const pl_attrs *attrs = graph->main->first_op->attrs;
    assert_string_equal(pl_sym_text(pl_attrs_sym(attrs, PL_KEY_DYN_SCALAR)), "(i+1)");
    assert_true(pl_attrs_real(attrs, PL_KEY_SCALAR, 0) == -INFINITY);
    pl_graph_free(graph);
    pl_test_write("twin/f.tifwkgr", "  !5 ADDS(g:-1, s:-1) %1@1#(-1) #DYN_SCALAR{(i+1)}");
    pl_assert_fails(pl_graph_load(path, &graph, &pl_test_error), PL_BAD_INPUT, "f.tifwkgr:1:");
}

static void line_ends_blanks_and_a_byte_order_mark_change_nothing(void **state)
{
    (void)state;
    const char *small =
        pl_test_replace(pl_test_replace(kernel, "[8,2]", "[8,1]"), "1e-12\no", "0.25\no");
    const char *sources[] = {small, printed(small, PL_NOTATION_JSON),
                             printed(small, PL_NOTATION_LONG), vendor_text};
    for (size_t i = 0; i < PL_COUNT_OF(sources); i++) {
        const char *wanted = printed(sources[i], PL_NOTATION_JSON);
        const char *variants[] = {pl_test_replace(sources[i], "\n", "\r\n"),
                                  pl_test_replace(sources[i], "\n", " \n\n\t"),
                                  pl_intern_format("\xef\xbb\xbf%s", sources[i])};
        for (size_t k = 0; k < PL_COUNT_OF(variants); k++)
            assert_string_equal(printed(variants[k], PL_NOTATION_JSON), wanted);
    }
    assert_string_equal(printed(pl_test_replace(sources[1], "\n", ""), PL_NOTATION_JSON),
                        sources[1]);
    assert_string_equal(printed(pl_test_replace(sources[1], ",", " ,\n  "), PL_NOTATION_JSON),
                        sources[1]);
}

static void a_decimal_comma_changes_nothing(void **state)
{
    (void)state;
    static const char source[] = "input %x : fp32[2]\n%y = MULS %x SCALAR=0.25\n";
    pl_test_write("numbers", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\n"
                             "END LC_NUMERIC\n");
    pl_test_write("characters", "<code_set_name> ASCII\nCHARMAP\n<U002C> \\x2c\nEND CHARMAP\n");
    pl_text command = {0};
    pl_text_add(&command, "cd ");
    pl_text_add_shell_word(&command, pl_test_path("."));
    pl_text_add(&command, " && localedef -c --quiet -i ./numbers -f ./characters ./comma");
    /* It warns of the categories that are left out, so only its result counts. */
    assert_int_not_equal(system(pl_text_intern(&command)), -1);
    setenv("LOCPATH", pl_test_path("."), 1);
    if (!setlocale(LC_NUMERIC, "comma"))
        skip();
    assert_string_equal(pl_intern_format("%.1f", 0.5), "0,5");
    const char *json = printed(printed(source, PL_NOTATION_LONG), PL_NOTATION_JSON);
    const char *again = printed(json, PL_NOTATION_SHORT);
    (void)setlocale(LC_ALL, "C");
    pl_assert_contains(again, "SCALAR=0.25");
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    const char *small = pl_test_replace(pl_test_replace(everything, "[5,5]", "[2,2]"),
                                        "\nleaf leaf0\ninput %1", "");
    const char *sources[] = {printed(small, PL_NOTATION_JSON), printed(small, PL_NOTATION_LONG),
                             vendor_text, vendor_json};
    for (size_t i = 0; i < PL_COUNT_OF(sources); i++) {
        size_t whole = (size_t)(strrchr(sources[i], '}') - sources[i]);
        for (size_t length = 0; length <= whole; length++) {
            char *cut = strndup(sources[i], length);
            assert_refused(cut, "<text>:");
            assert_null(strchr(pl_test_error.message, '\n'));
            free(cut);
        }
    }
}

/* Whatever still loads must also print. */
static void a_changed_byte_is_refused_or_read(void **state)
{
    (void)state;
    const char *small = pl_test_replace(everything, "[5,5]", "[2,2]");
    const char *sources[] = {small, printed(small, PL_NOTATION_JSON),
                             printed(small, PL_NOTATION_LONG), vendor_text, vendor_json};
    const char *asked = getenv("PASSLOUPE_MUTATIONS");
    pl_random random = {1};
    int loaded = 0, count = asked ? (int)strtol(asked, NULL, 10) : 3000;
    for (int i = 0; i < count; i++) {
        char *text = strdup(sources[i % PL_COUNT_OF(sources)]);
        int64_t last = (int64_t)strlen(text) - 1;
        for (int edits = 1 + i % 3; edits > 0; edits--)
            text[pl_random_int(&random, 0, last)] = text[pl_random_int(&random, 0, last)];
        pl_snapshot snapshot;
        if (pl_snapshot_parse("t", text, strlen(text), NULL, &snapshot, &pl_test_error) == PL_OK) {
            pl_text out = {0};
            for (pl_notation notation = PL_NOTATION_JSON; notation <= PL_NOTATION_SHORT; notation++)
                pl_snapshot_print(&out, &snapshot, notation);
            pl_text_release(&out);
            pl_snapshot_release(&snapshot);
            loaded++;
        } else {
            assert_true(pl_starts_with(pl_test_error.message, "t:"));
        }
        free(text);
    }
    assert_in_range(loaded, 1, count - 1);
}

static const char *repeated(const char *piece, int count)
{
    pl_text text = {0};
    for (int i = 0; i < count; i++)
        pl_text_add(&text, piece);
    return pl_text_intern(&text);
}

static void mistakes_and_limits_are_named(void **state)
{
    (void)state;
    assert_refused(" \n", "empty");
    assert_refused("input %x : fp32[2]\r# note\r%y = EXP %x\r", "CR alone");
    assert_refused("\xff\xfe{", "UTF-16");
    assert_refused("{\"totalOpCount\": 3}", "not a graph snapshot");
    assert_refused("name: \"graph\"\n", "not a graph snapshot");
    assert_refused("input %x : fp32[2]\n%y = EXP %z\n", "<text>:2:10: %z is used before");
    assert_refused("input %x : fp32[2]\n%y = EXPP %x\n", "did you mean EXP?");
    assert_refused("input %x\n", "needs a type");
    assert_refused("%c : fp32[3] = CONSTANT value=[1,2]\n", "2 values do not fill");
    assert_refused("input %x : fp32[1,1,1,1,1,1,1,1,1]\n", "9 axes, and the limit is 8");
    assert_refused(repeated("[", 100000), "nested more than 64 deep");
    assert_refused(pl_intern_format("input %%x : fp32[1] valid=[%s1%s]\n", repeated("(-", 5000),
                                    repeated(")", 5000)),
                   "nested more than 512 deep");
    assert_refused(
        pl_test_replace(vendor_json, "[[0,", pl_intern_format("[[%s0,", repeated("2,1,", 5000))),
        "nested more than 512 deep");
    const char *tiny = "input %x : fp32[2]\n";
    assert_refused(pl_test_replace(printed(tiny, PL_NOTATION_JSON), "\"format\":1", "\"format\":2"),
                   "format version 2");
    assert_refused(pl_test_replace(printed(tiny, PL_NOTATION_LONG), "format=1", "format=2"),
                   "format version 2");
}

static void a_stored_constant_keeps_both_values_and_is_checked(void **state)
{
    (void)state;
    pl_graph *graph = pl_test_graph("%c : fp16[9] = CONSTANT value=0.1 device=3\n"), *back;
    const char *path = pl_test_path("stored/g.json");
    pl_assert_ok(pl_folder_make(pl_test_path("stored"), &pl_test_error));
    pl_assert_ok(pl_graph_save(path, graph, &pl_test_error));
    pl_assert_ok(pl_graph_load(path, &back, &pl_test_error));
    assert_true(back->main->first_op->constant->ideal.values[8] == 0.1);
    assert_true(back->main->first_op->constant->device.values[8] == 3);
    const char *file = pl_test_path(pl_intern_format(
        "stored/constants/%016llx.bin", (unsigned long long)graph->main->first_op->constant->hash));
    pl_graph_free(back);
    pl_graph_free(graph);

    pl_text bytes = {0};
    pl_assert_ok(pl_file_read(file, &bytes, &pl_test_error));
    bytes.chars[bytes.length - 1] ^= 1;
    for (size_t cut = 0; cut < 2; cut++) {
        pl_assert_ok(pl_file_write(file, bytes.chars, bytes.length - cut, &pl_test_error));
        pl_assert_fails(pl_graph_load(path, &back, &pl_test_error), PL_BAD_INPUT, "is damaged");
    }
    pl_text_release(&bytes);
    pl_assert_ok(pl_path_remove(file, &pl_test_error));
    pl_assert_fails(pl_graph_load(path, &back, &pl_test_error), PL_BAD_INPUT, "neither beside");
    assert_refused("%c : fp16[9] = CONSTANT constant=\"../../0123456789\"\n", "hexadecimal");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_short_form_infers_types_and_names_ports),
        cmocka_unit_test(nothing_is_lost_in_any_notation),
        cmocka_unit_test(a_vendors_text_comes_back_as_written),
        cmocka_unit_test(a_vendors_json_keeps_wide_integers_and_unknown_keys),
        cmocka_unit_test(the_text_twin_supplies_what_json_cannot_hold),
        cmocka_unit_test(line_ends_blanks_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(a_decimal_comma_changes_nothing),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(a_changed_byte_is_refused_or_read),
        cmocka_unit_test(mistakes_and_limits_are_named),
        cmocka_unit_test(a_stored_constant_keeps_both_values_and_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
