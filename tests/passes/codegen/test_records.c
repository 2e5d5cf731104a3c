/* CodegenPreproc, the call records, and the check of copy records against their ops. */
#include "support/pass_fixture.h"

#include "analysis/dma.h"
#include "codegen/records.h"

/* y = abs(x[:, :3, :, :10]) in one tile. */
static const char slice[] = "input %x : fp32[2,5,4,24]\n"
                            "%s : fp32[2,3,4,10] = VIEW %x offset=[0,1,0,2]\n"
                            "%y = ABS %s\n"
                            "output %y\n";

static const char *all_records(const pl_fixture *fx)
{
    pl_text text = {0};
    for (size_t i = 0; i < fx->graph->leaves.count; i++) {
        pl_records records = {0};
        pl_records_make(fx->graph->leaves.at[i], &records);
        assert_null(records.obstacle);
        pl_api_print(&text, &records.file);
        pl_api_file_release(&records.file);
    }
    return pl_text_intern(&text);
}

static void contiguous_axes_merge_and_padded_ones_do_not(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "..", slice);
    const char *text = all_records(fx);
    pl_assert_contains(text, ", offset=98\n");
    pl_assert_contains(text, "        .repeats = {2, 12, 10}\n"
                             "        .gm_strides = {480, 24, 1}\n"
                             "        .ub_strides = {192, 16, 1}\n"
                             "      }\n"
                             "      .data_copy_params = {\n"
                             "        .block_count = 12\n"
                             "        .block_len = 10\n"
                             "        .src_stride = 14\n"
                             "        .dst_stride = (16 - 10)\n");
    pl_assert_contains(text, "{static_cast<uint64_t>(480 * 4), static_cast<uint64_t>(0 * 4)}");
    pl_assert_contains(text, ".repeats = {24, 10}\n        .gm_strides = {10, 1}\n");
    pl_assert_contains(text, "{float, AscendC::PaddingMode::Normal}");
}

static void all_four_variants_are_recorded(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "..",
                "input %x : fp32[3,4,5]\n"
                "%t = PERMUTE %x perm=[2,0,1]\n"
                "%m = ROWMAX_SINGLE %t AXIS=2\n"
                "%y : fp32[5,3,6] = EXPAND %m\n"
                "output %y\n");
    const char *text = all_records(fx);
    pl_assert_contains(text, ".type = DmaSpecific");
    pl_assert_contains(text, ".type = ReduceSpecific\n      .reduce_type = ReduceMax\n");
    pl_assert_contains(text, ".type = BroadcastSpecific");
    pl_assert_contains(text, ".output_dims = {5, 3, 4}\n"
                             "      .input_strides = {1, 32, 8}\n"
                             "      .output_strides = {24, 8, 1}\n");
}

static void only_what_all_calls_agree_on_is_folded(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = 1;
    fx->tuning.tile_columns = 8;
    pl_test_run(fx, "..", "input %x : fp32[32,8]\n%y = EXP %x\noutput %y\n");
    assert_true(fx->graph->root->op_count > (int)fx->graph->leaves.count);
    const pl_move *load = &pl_test_op(fx, PL_OP_COPY_IN, 0)->move;
    assert_ptr_equal(pl_syms_to_ints(load->raw_shape), PL_INTS(32, 8));
    assert_false(pl_sym_is_int(load->dyn_offset->at[0], NULL));
    assert_ptr_equal(load->dyn_offset->at[1], pl_sym_int(0));
}

static void a_word_that_no_call_passes_fails_the_pre_check(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "..GlobalMemoryReuse", slice);
    pl_test_op(fx, PL_OP_CALL, 0)->call.words = pl_syms_from_ints(PL_INTS(0));
    pl_assert_contains(pl_test_check(fx, pl_codegen_passes[0]->pre_check), "call-words");
}

/* The verdict on the only leaf's file, with the first `old` in it replaced. */
static const char *verdict_after_edit(const pl_fixture *fx, const char *old, const char *new)
{
    const char *text = all_records(fx), *at = strstr(text, old);
    assert_non_null(at);
    text = pl_intern_format("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
    pl_api_file file;
    pl_assert_ok(pl_api_parse(text, "edited", &file, &pl_test_error));
    pl_findings findings = {0};
    const int64_t confirmed = pl_check_dma_records(fx->graph, &file, &findings);
    const pl_finding_list *list = findings.faults.count ? &findings.faults : &findings.undecided;
    const char *verdict =
        pl_intern_format("%s, %d confirmed. %s", pl_verdict_name(pl_findings_verdict(&findings)),
                         (int)confirmed, list->count ? list->at[0].message : "");
    pl_findings_release(&findings);
    pl_api_file_release(&file);
    return verdict;
}

static void a_record_that_addresses_anything_else_is_a_fault(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "..", slice);
    const char *edits[][2] = {
        {"offset=98", "offset=97"},
        {"block_count = 12", "block_count = 11"},
        {"block_len = 10", "block_len = 16"},
        {"src_stride = 14", "src_stride = 24"},
        {"(16 - 10)", "8"},
        {"(480 * 4)", "(480 * 2)"},
        {"(192 * 4)", "(192 * 4 + 1)"},
        {"<uint32_t>(2)", "<uint32_t>(1)"},
        {"Normal", "Compact"},
        {"{480, 24, 1}", "{480, 10, 1}"},
        {"      [0] global_", "      [0] global_7"},
        {"] copy_in_", "] copy_in_7"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(edits); i++)
        pl_assert_contains(verdict_after_edit(fx, edits[i][0], edits[i][1]), "fault, 1 confirmed");
    pl_assert_contains(verdict_after_edit(fx, "offset=98", "offset=97"),
                       "it copies 2 x 12 x 10 elements from 97 (strides 480, 24, 1)");
    pl_assert_contains(verdict_after_edit(fx, "offset=98", "offset=t->base"), "undecided");
    pl_assert_contains(verdict_after_edit(fx, "offset=98", "offset=96 + 2"), "ok, 2 confirmed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(contiguous_axes_merge_and_padded_ones_do_not),
        PL_PASS_TEST(all_four_variants_are_recorded),
        PL_PASS_TEST(only_what_all_calls_agree_on_is_folded),
        PL_PASS_TEST(a_word_that_no_call_passes_fails_the_pre_check),
        PL_PASS_TEST(a_record_that_addresses_anything_else_is_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
