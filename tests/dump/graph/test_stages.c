/* Our own graphs, after every pass, through every notation. */
#include "dfx/compile.h"
#include "support/round_trip.h"
#include "support/test.h"
#include "tensor/data.h"

static void assert_every_stage_survives(const char *model, pl_dtype precision)
{
    const char *folder = pl_test_source(pl_intern_format("samples/models/%s", model));
    pl_graph *graph;
    pl_assert_ok(pl_model_load(pl_intern_format("%s/model.onnx", folder),
                               pl_intern_format("%s/test_data_set_0", folder), NULL, NULL, &graph,
                               &pl_test_error));
    pl_plan pipeline = {0};
    pl_plan_add_pipeline(&pipeline);
    for (size_t i = 0; i < pipeline.count; i++) {
        pl_compile_options options = pl_compile_defaults();
        options.tuning.precision = precision;
        options.plan = (pl_plan){&pipeline.at[i], 1, 1};
        pl_compile_result result;
        pl_assert_ok(pl_compile(graph, &options, &result, &pl_test_error));
        pl_compile_result_release(&result);
        for (pl_notation notation = PL_NOTATION_JSON; notation <= PL_NOTATION_SHORT; notation++)
            pl_assert_survives(graph, notation, pipeline.at[i].pass->name);
    }
    assert_true(pl_graph_has(graph, PL_PROP_CODEGEN_READY));
    PL_VEC_FREE(&pipeline);
    pl_graph_free(graph);
}

static void a_transformer_loses_nothing(void **state)
{
    (void)state;
    assert_every_stage_survives("bert", PL_FP32);
}

static void narrowed_convolutions_lose_nothing(void **state)
{
    (void)state;
    assert_every_stage_survives("resnet", PL_FP16);
}

static void ragged_tiles_and_tiny_scalars_lose_nothing(void **state)
{
    (void)state;
    assert_every_stage_survives("traps/softmax_padded_tail", PL_BF16);
    assert_every_stage_survives("traps/tiny_epsilon", PL_FP32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_transformer_loses_nothing),
        cmocka_unit_test(narrowed_convolutions_lose_nothing),
        cmocka_unit_test(ragged_tiles_and_tiny_scalars_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
