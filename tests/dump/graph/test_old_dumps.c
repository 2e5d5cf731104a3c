/* A dump of each format version, as it was written then. Never write one of these again: a change
 * that makes this test fail needs a new version, and a reader for the old one. */
#include "graph/operand.h"
#include "ir/query.h"
#include "support/test.h"
#include "tensor/data.h"

static const char *version_1(const char *suffix)
{
    return pl_intern_format("%s%s", pl_test_source("tests/dump/graph/version_1"), suffix);
}

static pl_graph *load(const char *suffix)
{
    pl_graph *graph;
    pl_assert_ok(pl_graph_resolve(version_1(suffix), NULL, &graph, &pl_test_error));
    return graph;
}

static void version_1_opens_in_both_formats(void **state)
{
    (void)state;
    pl_graph *json = load(":CodegenPreproc");
    pl_graph *text = load("/Pass_24_CodegenPreproc/After_024_CodegenPreproc_scale_Root_.tifwkgr");
    assert_int_equal(pl_graph_op_count(json), 24);
    assert_int_equal(json->leaves.count, 2);
    assert_true(pl_graph_has(json, PL_PROP_SYNCHRONISED));
    assert_string_equal(json->root->last_op->lineage.pass, "SubgraphToFunction");
    assert_int_equal(pl_graph_checksum(text), pl_graph_checksum(json));
    assert_int_equal(text->properties, json->properties);
    pl_graph_free(json);
    pl_graph_free(text);
    pl_test_outcome log = pl_test_cli("log", version_1(""));
    pl_assert_exit(log, 0);
    pl_assert_contains(log.out, "OoOSchedule");
}

/* The kernel is y = x w / 8, so the first rows of the identity give those of w / 8. */
static void version_1_still_computes_its_kernel(void **state)
{
    (void)state;
    pl_graph *first = load(":ExpandFunction^");
    const double *weights = first->main->first_op->constant->device.values;
    pl_array x, y;
    pl_assert_ok(pl_array_init(&x, PL_FP32, PL_INTS(4, 8), &pl_test_error));
    pl_assert_ok(pl_array_init(&y, PL_FP32, PL_INTS(4, 8), &pl_test_error));
    for (size_t i = 0; i < x.count; i++) {
        x.values[i] = i % 9 == 0;
        y.values[i] = weights[i] / 8;
    }
    const char *data = pl_test_path("data");
    pl_assert_ok(pl_data_write(data, PL_DATA_INPUT, "x", &x, &pl_test_error));
    pl_assert_ok(pl_data_write(data, PL_DATA_EXPECTED, "y", &y, &pl_test_error));
    pl_test_outcome run = pl_test_cli("run", version_1(":CodegenPreproc"), "--data", data);
    pl_assert_exit(run, 0);
    pl_assert_lacks(run.out, "nothing was compared");
    pl_array_release(&x);
    pl_array_release(&y);
    pl_graph_free(first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_opens_in_both_formats),
        cmocka_unit_test(version_1_still_computes_its_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
