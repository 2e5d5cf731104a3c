/* `run --dump-tensors` and `compare`. */
#include "support/commands.h"
#include "support/findings.h"
#include "tensor/npy.h"

#include <math.h>

static const char chain[] = "input %x : fp32[20,24] \"x\"\n"
                            "%w : fp32[24,40] = CONSTANT random=1\n"
                            "%bias : fp32[1,40] = CONSTANT random=2\n"
                            "%p = A_MUL_B %x, %w node=\"product\"\n"
                            "%b = ADD %p, %bias node=\"biased\"\n"
                            "%t = TANH %b node=\"squash\"\n"
                            "%s = MULS %t SCALAR=3.0 node=\"scale\"\n"
                            "%y = SOFTMAX %s AXIS=1 node=\"softmax\"\n"
                            "output %y : \"y\"\n";

static const char *dump(const char *kernel, const char *folder)
{
    pl_assert_exit(
        pl_test_cli("run", pl_test_write("plain.tifwkgr", kernel), "--dump-tensors", folder), 0);
    return folder;
}

static const char *dump_tiled(const char *kernel, const char *tile, const char *folder)
{
    pl_assert_exit(pl_test_cli("compile", pl_test_write("tiled.tifwkgr", kernel), "--tile", tile,
                               "--dump", "CodegenPreproc", "-o", "compiled"),
                   0);
    pl_assert_exit(pl_test_cli("run", "compiled:CodegenPreproc", "--dump-tensors", folder), 0);
    return folder;
}

static const char *culprit(const char *a, const char *b)
{
    const pl_test_outcome outcome = pl_test_cli("compare", a, b, "--json");
    pl_assert_exit(outcome, 1);
    assert_string_equal(pl_test_json(outcome, "findings/1"), "");
    return pl_test_json(outcome, "findings/0/origin");
}

static void statistics_count_what_is_not_finite_apart(void **state)
{
    (void)state;
    PL_SAVE("odd", PL_DATA_INPUT, "x", PL_INTS(8), 0, 3, -3, 6, NAN, INFINITY, -INFINITY,
            -INFINITY);
    const char *path = pl_test_write(
        "odd.tifwkgr", "input %x : fp32[8] \"x\"\n%y = !7 NEG %x node=\"=1,2\"\noutput %y\n");
    pl_assert_exit(
        pl_test_cli("run", path, "--data", "odd", "--dump-stats", "odd.csv", "--op", "7"), 0);
    pl_assert_contains(pl_test_read(pl_test_path("odd.csv")), "\n0,,main,,,7,NEG,0,\"'=1,2\",");
    pl_assert_contains(pl_test_read(pl_test_path("odd.csv")),
                       ",8,-6,3,-1.5,3.6742346141747673,1,1,2,1,0\n");
}

static void only_the_valid_box_is_dumped(void **state)
{
    (void)state;
    dump("input %x : fp32[4,8] \"x\"\n%v : fp32[4,8] = VIEW %x offset=[0,0] valid=[3,5]\n"
         "%e = EXP %v node=\"e\"\n%y : fp32[4,8] = ASSEMBLE %e offset=[0,0]\noutput %y\n",
         "ragged");
    pl_array array;
    pl_assert_ok(pl_npy_read(pl_test_path("ragged/000002_EXP_e.npy"), &array, &pl_test_error));
    assert_ptr_equal(array.shape, PL_INTS(3, 5));
    pl_array_release(&array);
    pl_assert_says(pl_test_cli("overflow", "ragged"), 0, "ok: 0 faults, 0 warnings");
}

static void dumping_changes_no_output(void **state)
{
    (void)state;
    dump_tiled(chain, "16,16", "unused");
    pl_assert_exit(pl_test_cli("run", "compiled:CodegenPreproc", "-o", "quiet"), 0);
    pl_assert_exit(
        pl_test_cli("run", "compiled:CodegenPreproc", "-o", "watched", "--dump-stats", "all.csv"),
        0);
    pl_assert_exit(
        pl_test_shell("cmp quiet/y.npy watched/y.npy; cmp quiet/y.npy unused/*output_y.npy"), 0);
}

static void a_folder_of_the_user_is_not_touched(void **state)
{
    (void)state;
    const char *path = pl_test_write("chain.tifwkgr", chain),
               *precious = pl_test_write("mine/000001_x.npy", "data");
    pl_assert_says(pl_test_cli("run", path, "--dump-tensors", "mine"), 2, "is not a tensor dump");
    assert_string_equal(pl_test_read(precious), "data");
    dump(chain, "again");
    pl_assert_says(pl_test_cli("run", path, "--dump-tensors", "again", "--op", "tanh,scale"), 0,
                   "wrote 2 tensors");
    assert_string_equal(pl_test_shell("ls again").out,
                        "000000_TANH_squash.npy\n000001_MULS_scale.npy\nindex.csv\n");
    pl_assert_says(pl_test_cli("run", path, "--dump-tensors", "again", "--op", "nothing"), 2,
                   "--op nothing: no op");
    pl_assert_says(pl_test_cli("compare", "again", "again"), 2, "lists no tensors");
    pl_assert_says(pl_test_cli("run", path, "--op", "7"), 2, "--op chooses");
}

static void tiles_and_fused_ops_pair_with_whole_tensors(void **state)
{
    (void)state;
    dump(chain, "whole");
    dump_tiled(chain, "16,16", "small");
    dump_tiled(chain, "16,32", "wide");
    static const char *const orders[][2] = {
        {"whole", "small"}, {"small", "whole"}, {"small", "wide"}};
    for (size_t k = 0; k < PL_COUNT_OF(orders); k++) {
        const pl_test_outcome outcome =
            pl_test_cli("compare", orders[k][0], orders[k][1], "-o", "pairs.csv");
        pl_assert_exit(outcome, 0);
        pl_assert_contains(pl_test_read(pl_test_path("pairs.csv")), "squash");
        pl_assert_lacks(outcome.out, "differ");
    }
    pl_assert_exit(pl_test_cli("compare", "whole", "small", "-o", "pairs.csv"), 0);
    pl_assert_contains(pl_test_read(pl_test_path("pairs.csv")), "\"[20, 40]\",6,");
}

static void a_wrong_fused_op_pairs_with_the_last_op_that_it_took_in(void **state)
{
    (void)state;
    dump(chain, "unfused");
    dump_tiled(pl_test_replace(chain, "random=2", "random=3"), "32,48", "fused");
    pl_assert_exit(pl_test_cli("compare", "unfused", "fused", "-o", "pairs.csv"), 1);
    const char *pairs = pl_test_read(pl_test_path("pairs.csv"));
    pl_assert_contains(pairs, " ADD,");
    pl_assert_lacks(pairs, "A_MUL_B,!");
}

static void the_first_wrong_op_is_named(void **state)
{
    (void)state;
    const char *wrong = pl_test_replace(chain, "SCALAR=3.0", "SCALAR=3.1");
    dump(chain, "good");
    assert_string_equal(culprit("good", dump(wrong, "bad")), "scale");
    pl_assert_says(pl_test_cli("compare", "good", "bad"), 1,
                   "its inputs agree and its result does not");
    pl_assert_says(pl_test_cli("compare", "good", "bad", "--tolerance", "0.2"), 0, "ok");
    assert_string_equal(culprit("good", dump_tiled(wrong, "16,16", "bad_tiles")), "scale");
    assert_string_equal(culprit("bad_tiles", "good"), "scale");
    assert_string_equal(
        culprit("good", dump_tiled(pl_test_replace(chain, "TANH", "SIN"), "16,16", "other_op")),
        "squash");
}

static void a_difference_that_dies_out_is_a_warning(void **state)
{
    (void)state;
    const char *moved = pl_test_replace(pl_test_replace(chain, "TANH %b", "MULS %b SCALAR=2.0"),
                                        "SCALAR=3.0", "SCALAR=1.5");
    dump(pl_test_replace(chain, "TANH %b", "MULS %b SCALAR=1.0"), "before");
    pl_assert_says(pl_test_cli("compare", "before", dump(moved, "after")), 0,
                   "warning: 1 tensor differs");
}

static void a_run_that_stopped_is_not_ok(void **state)
{
    (void)state;
    dump(chain, "ended");
    pl_assert_exit(pl_test_shell("cp -r ended cut; head -n 7 ended/index.csv >cut/index.csv"), 0);
    pl_assert_says(pl_test_cli("compare", "ended", "cut"), 125, "output y is only in A");
}

static void other_inputs_are_not_blamed_on_an_op(void **state)
{
    (void)state;
    dump(chain, "one");
    pl_assert_exit(pl_test_cli("run", "plain.tifwkgr", "--seed", "2", "--dump-tensors", "two"), 0);
    pl_assert_says(pl_test_cli("compare", "one", "two"), 1, "the runs were given different inputs");
}

static void a_miscompiled_sample_is_traced_to_its_node(void **state)
{
    (void)state;
    const char *model = pl_test_source("samples/models/traps/clip_is_not_relu/model.onnx");
    const char *data = pl_test_source("samples/models/traps/clip_is_not_relu/test_data_set_0");
    pl_assert_exit(pl_test_cli("run", model, "--data", data, "--dump-tensors", "source"), 0);
    pl_assert_exit(pl_test_cli("compile", model, "--plugin",
                               pl_test_build("samples/buggy_passes.so"), "--insert",
                               "BadClipFusion:ConstantFolding", "--dump", "CodegenPreproc", "-o",
                               "clip"),
                   0);
    pl_assert_exit(
        pl_test_cli("run", "clip:CodegenPreproc", "--data", data, "--dump-tensors", "relu"), 1);
    assert_string_equal(
        pl_test_json(pl_test_cli("compare", "source", "relu", "--json"), "findings/0/opcode"),
        "RELU");
}

static void plain_folders_pair_by_name(void **state)
{
    (void)state;
    PL_SAVE("a", PL_DATA_INPUT, "layer2", PL_INTS(2), 3, 4);
    PL_SAVE("b", PL_DATA_INPUT, "layer2", PL_INTS(1, 2), 4, 3);
    PL_SAVE("a", PL_DATA_INPUT, "layer10", PL_INTS(2, 3), 1, 2, 3, 4, 5, 6);
    PL_SAVE("b", PL_DATA_INPUT, "layer10", PL_INTS(3, 2), 1, 2, 3, 4, 5, 6);
    PL_SAVE("b", PL_DATA_INPUT, "extra", PL_INTS(1), 1);
    const pl_test_outcome outcome = pl_test_cli("compare", "a", "b", "--json");
    pl_assert_says(outcome, 1, "only in B: extra");
    assert_string_equal(pl_test_json(outcome, "findings/0/origin"), "layer2");
    pl_assert_contains(pl_test_json(outcome, "pairs/0"),
                       "\"cosine\":0.96,\"absolute\":1,\"relative\":0.25,\"rms\":1,");
    assert_string_equal(pl_test_json(outcome, "pairs/1/agrees"), "false");
    PL_SAVE("c", PL_DATA_INPUT, "unrelated", PL_INTS(1), 1);
    pl_assert_says(pl_test_cli("compare", "a", "c"), 125, "no result with the same name");
    dump(chain, "ours");
    pl_assert_exit(pl_test_shell("mkdir golden; cp ours/*squash.npy golden/squash.npy; cp "
                                 "ours/*squash.npy golden/scale.npy"),
                   0);
    assert_string_equal(culprit("golden", "ours"), "scale");
}

static void an_index_may_be_respelt_but_not_damaged(void **state)
{
    (void)state;
    const char *index =
        pl_test_read(pl_test_path(pl_intern_format("%s/index.csv", dump(chain, "edited"))));
    dump(chain, "intact");
    pl_test_write("edited/index.csv",
                  pl_intern_format(
                      "\xef\xbb\xbf%s",
                      pl_test_replace(pl_test_replace(index, "\n", " \r\n\r\n"), "FP32", " fp32")));
    pl_assert_says(pl_test_cli("compare", "intact", "edited"), 0, "9 of 9 pairs agree");
    static const char *const damage[][3] = {
        {"\"[20, 24]\"", "\"[20, 25]\"", "was listed as [20, 25]"},
        {"\"[20, 24]\"", "\"[20, -1]\"", "shape should be a shape"},
        {",[4],", ",[44],", "sources should be the numbers of earlier rows"},
        {"000005_", "../000005_", "file should be the name of a file in this folder"},
        {",TANH,", ",TANH,,", "25 cells, but the header has 24"},
        {"dtype", "type", "the header has no column dtype"},
    };
    for (size_t k = 0; k < PL_COUNT_OF(damage); k++) {
        pl_test_write("edited/index.csv", pl_test_replace(index, damage[k][0], damage[k][1]));
        pl_assert_says(pl_test_cli("compare", "intact", "edited"), 2, damage[k][2]);
    }
}

static void a_mask_hides_no_difference(void **state)
{
    (void)state;
    PL_SAVE("masked", PL_DATA_INPUT, "scores", PL_INTS(3), 1, 2, -3.4e38);
    PL_SAVE("wrong", PL_DATA_INPUT, "scores", PL_INTS(3), 2, 1, -3.4e38);
    PL_SAVE("narrow", PL_DATA_INPUT, "scores", PL_INTS(3), 1, 2, -65504);
    assert_string_equal(culprit("masked", "wrong"), "scores");
    pl_assert_exit(pl_test_cli("compare", "masked", "narrow"), 0);
    PL_SAVE("huge", PL_DATA_INPUT, "loss", PL_INTS(2), -2e9, -5e9);
    PL_SAVE("lost", PL_DATA_INPUT, "loss", PL_INTS(2), -INFINITY, -INFINITY);
    assert_string_equal(culprit("huge", "lost"), "loss");
}

static void ids_must_be_equal_and_no_reference_may_be_missing(void **state)
{
    (void)state;
    for (int k = 0; k < 2; k++) {
        const char *folder = k ? "ids_b" : "ids_a";
        PL_SAVE(folder, PL_DATA_INPUT, "logits", PL_INTS(1), 1);
        const pl_array ids = {PL_INT64, PL_INTS(2), 2, (double[]){30000, 5 + k}};
        pl_assert_ok(pl_npy_write(pl_test_path(pl_intern_format("%s/ids.npy", folder)), &ids,
                                  &pl_test_error));
    }
    assert_string_equal(culprit("ids_a", "ids_b"), "ids");
    pl_assert_exit(pl_test_cli("compare", "ids_a", "ids_b", "--tolerance", "0.01"), 0);
    PL_SAVE("fewer", PL_DATA_INPUT, "logits", PL_INTS(1), 1);
    pl_assert_says(pl_test_cli("compare", "ids_a", "fewer"), 125, "only in A: ids");
    pl_assert_says(pl_test_cli("compare", "fewer", "ids_a"), 0, "only in B: ids");
}

static void a_small_result_is_not_taken_for_a_fused_form_of_a_large_one(void **state)
{
    (void)state;
    /* Beside 1000, the minimum in one run is within tolerance of an element of the other's product.
     */
    static const char kernel[] = "input %%x : fp32[1,4] \"x\"\n"
                                 "%%s = MULS %%x SCALAR=%s node=\"scale\"\n"
                                 "%%y = ROWMIN_SINGLE %%s AXIS=1 node=\"least\"\noutput %%y\n";
    PL_SAVE("spread", PL_DATA_INPUT, "x", PL_INTS(1, 4), 0.001, 1, 2, 500);
    for (int k = 0; k < 2; k++)
        pl_assert_exit(pl_test_cli("run",
                                   pl_test_write("spread.tifwkgr",
                                                 pl_intern_format(kernel, k ? "3.0" : "2.0")),
                                   "--data", "spread", "--dump-tensors", k ? "thrice" : "twice"),
                       0);
    assert_string_equal(culprit("twice", "thrice"), "scale");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statistics_count_what_is_not_finite_apart),
        cmocka_unit_test(only_the_valid_box_is_dumped),
        cmocka_unit_test(dumping_changes_no_output),
        cmocka_unit_test(a_folder_of_the_user_is_not_touched),
        cmocka_unit_test(tiles_and_fused_ops_pair_with_whole_tensors),
        cmocka_unit_test(a_wrong_fused_op_pairs_with_the_last_op_that_it_took_in),
        cmocka_unit_test(the_first_wrong_op_is_named),
        cmocka_unit_test(a_small_result_is_not_taken_for_a_fused_form_of_a_large_one),
        cmocka_unit_test(a_difference_that_dies_out_is_a_warning),
        cmocka_unit_test(a_run_that_stopped_is_not_ok),
        cmocka_unit_test(other_inputs_are_not_blamed_on_an_op),
        cmocka_unit_test(a_miscompiled_sample_is_traced_to_its_node),
        cmocka_unit_test(plain_folders_pair_by_name),
        cmocka_unit_test(a_mask_hides_no_difference),
        cmocka_unit_test(ids_must_be_equal_and_no_reference_may_be_missing),
        cmocka_unit_test(an_index_may_be_respelt_but_not_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
