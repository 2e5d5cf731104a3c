/* API-param files: reading, printing, and the commands show and diff. */
#include "support/findings.h"
#include "support/test.h"

#include "graph/api_params.h"

#include <string.h>

#define RULE "================================================================================\n"

/* In a vendor's manner: run-time tiling values, and code with unbalanced braces. */
static const char vendor[] =
    RULE "Graph: fused/0 : mean\n" RULE "\nApiParams:\n"
         "  [0] x : Data\n"
         "  [1] scope : load : Load {\n"
         "    .api_name = DataCopyPadExtend\n"
         "    .template_params = {Pair<half, 2>, AscendC::PaddingMode::Compact}\n"
         "    .outer_loop_axes = {t->s0, Min(t->s1, 4)}\n"
         "    .input_params = {\n"
         "      [0] global_0, offset=(int64_t)z0 * (int64_t)t->s1 + 0\n"
         "    }\n"
         "    .output_params = {\n"
         "      [0] local_1, offset=0\n"
         "    }\n"
         "    .specific_params = {\n"
         "      .type = DmaSpecific\n"
         "      .merge_axes_info = {\n"
         "      }\n"
         "      .data_copy_params = {\n"
         "        .block_count = z1t_actual_size\n"
         "        .block_len = t->s2\n"
         "        .src_stride = 0\n"
         "        .dst_stride = (48 - t->s2)\n"
         "      }\n"
         "      .loop_mode_params = {\n"
         "      }\n"
         "    }\n"
         "  }\n"
         "  [2] mean : Mean {\n"
         "    .api_name = \n"
         "    .api_pre_process = {{\n"
         ", uint32_t tmp_reduce_shape[] = {a, b};\n"
         "}\n"
         "    .api_post_process = {Muls(local_2, local_2, 0.5f, 8);\n"
         ", }\n"
         "}\n"
         "    .input_params = {\n"
         "      [0] local_1, offset=0\n"
         "      [1] scalar_4 (scalar)\n"
         "    }\n"
         "    .tmp_buf_name = tmp_buf_0\n"
         "    .specific_params = {\n"
         "      .type = ReduceSpecific\n"
         "      .reduce_type = ReduceSum\n"
         "    }\n"
         "  }\n"
         "  [3] flush : Flush {\n"
         "    .api_name = Flush\n"
         "    .api_post_process = {}\n"
         "}\n"
         "  }\n"
         "  [4] y : Output\n" RULE "End of Dump\n" RULE;

static void a_vendor_file_prints_as_it_was_read(void **state)
{
    (void)state;
    pl_api_file file;
    pl_assert_ok(pl_api_parse(vendor, "f", &file, &pl_test_error));
    const pl_api_node *load = &file.nodes.at[1];
    assert_string_equal(load->name, "scope : load");
    assert_int_equal(load->fields[PL_API_TEMPLATES].count, 2);
    assert_string_equal(load->fields[PL_API_OUTER_LOOPS].at[1], "Min(t->s1, 4)");
    assert_true(pl_api_operand_of(file.nodes.at[2].fields[PL_API_INPUTS].at[1]).is_scalar);
    pl_text text = {0};
    pl_api_print(&text, &file);
    assert_string_equal(pl_text_intern(&text), vendor);
    pl_api_file_release(&file);
}

static void file_names_keep_only_harmless_bytes(void **state)
{
    (void)state;
    assert_string_equal(pl_api_file_name(7, "a/b:c 1.x图"), "api_param_00007_a_b_c 1.x___.txt");
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    const size_t whole = (size_t)(strstr(vendor, "End of Dump") - vendor) + strlen("End of Dump");
    for (size_t length = 0; length < whole; length++) {
        pl_api_file file;
        pl_assert_fails(
            pl_api_parse(pl_intern_span(vendor, length), "cut.txt", &file, &pl_test_error),
            PL_BAD_INPUT, "cut.txt:");
    }
}

static pl_test_outcome diff_with(const char *other, const char *flag)
{
    return pl_test_cli("diff", pl_test_write("api_param_00000_a.txt", vendor),
                       pl_test_write("b.txt", other), flag);
}

static void how_a_copy_was_saved_makes_no_difference(void **state)
{
    (void)state;
    const char *copies[] = {
        pl_test_replace(vendor, "\n", "\r\n"), pl_test_replace(vendor, "\n", " \n\n"),
        pl_test_replace(pl_test_replace(vendor, "    ", " "), "  ", " "),
        pl_intern_format("\xef\xbb\xbf%s", pl_test_replace(vendor, "  .", "\t."))};
    for (size_t i = 0; i < PL_COUNT_OF(copies); i++)
        pl_assert_exit(diff_with(copies[i], NULL), 0);
}

static void diff_goes_field_by_field(void **state)
{
    (void)state;
    const char *other =
        pl_test_replace(pl_test_replace(vendor, "(48 - ", "(40 - "), "  [0] x : Data\n", "");
    other = pl_test_replace(other, "    .tmp_buf_name", "    .future = 1\n    .tmp_buf_name");
    const pl_test_outcome outcome = diff_with(other, NULL);
    pl_assert_exit(outcome, 1);
    pl_assert_contains(outcome.out, "0 added, 1 removed, 2 changed, 2 unchanged");
    pl_assert_contains(outcome.out, "~ scope : load : Load\n"
                                    "    - data_copy_params.dst_stride = (48 - t->s2)\n"
                                    "    + data_copy_params.dst_stride = (40 - t->s2)\n");
    pl_assert_contains(outcome.out, "+ future = 1");
    pl_assert_contains(diff_with(other, "--json").out, "\"data_copy_params.dst_stride\"");

    const char *twice = pl_test_write(
        "api_param_00001_a.txt", pl_test_replace(other, ".future = 1", ".future = 1\n.future = 2"));
    pl_assert_exit(pl_test_cli("diff", twice, twice), 0);
}

static void show_prints_a_file_or_one_node(void **state)
{
    (void)state;
    const char *path = pl_test_write("api_param_00000_a.txt", vendor);
    assert_string_equal(pl_test_cli("show", path).out, vendor);
    const char *node = pl_test_cli("show", path, "--op", "2").out;
    pl_assert_contains(node, "ReduceSum");
    pl_assert_lacks(node, "DmaSpecific");
    pl_assert_exit(pl_test_cli("show", path, "--op", "9"), 2);
    pl_assert_contains(pl_test_cli("show", path, "--json").out, "\"Mean\":\t1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vendor_file_prints_as_it_was_read),
        cmocka_unit_test(file_names_keep_only_harmless_bytes),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(how_a_copy_was_saved_makes_no_difference),
        cmocka_unit_test(diff_goes_field_by_field),
        cmocka_unit_test(show_prints_a_file_or_one_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
