/* Generated C against the interpreter. It is built with warnings as errors and with sanitizers. */
#include "support/pass_fixture.h"
#include "support/random_graph.h"

#include "codegen/emit.h"
#include "codegen/native.h"

#include <math.h>

static bool close_to(const pl_array *found, const pl_array *wanted, double tolerance)
{
    double largest = 0;
    for (size_t i = 0; i < wanted->count; i++)
        largest = isfinite(wanted->values[i]) ? fmax(largest, fabs(wanted->values[i])) : largest;
    bool close = found->shape == wanted->shape;
    for (size_t i = 0; close && i < wanted->count; i++)
        close = pl_is_unwritten(found->values[i]) == pl_is_unwritten(wanted->values[i]) &&
                (found->values[i] == wanted->values[i] ||
                 fabs(found->values[i] - wanted->values[i]) <= tolerance * largest ||
                 (isnan(found->values[i]) && isnan(wanted->values[i])));
    return close;
}

/* Both round each op once, so they differ only where sums are taken in another order. */
static pl_status compare_with_interpreter(const pl_graph *graph)
{
    pl_environments environments = {0};
    pl_assert_ok(pl_environments_generate(graph, &(pl_recipe){1}, &environments, &pl_test_error));
    pl_run wanted, found;
    pl_assert_ok(
        pl_execute(graph, environments.at, &(pl_run_options){PL_DEVICE}, &wanted, &pl_test_error));
    pl_status status = pl_execute_natively(graph, environments.at, &found, &pl_test_error);
    for (size_t i = 0; status == PL_OK && i < wanted.outcasts.count; i++)
        if (!close_to(&found.outcasts.at[i].array, &wanted.outcasts.at[i].array, 1e-6))
            status = pl_fail(&pl_test_error, PL_FAULT, "%s differs", wanted.outcasts.at[i].name);
    pl_run_release(&wanted);
    pl_run_release(&found);
    pl_environments_release(&environments);
    return status;
}

static void tiled_and_fallback_ops_agree_with_the_interpreter(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = 3;
    fx->tuning.tile_columns = 5;
    pl_test_run(fx, "..",
                "input %x : fp32[2,4,6,7], %w : fp32[3,4,2,2], %d : fp32[4,1,2,2], %b : fp32[4]\n"
                "input %h : fp16[5,9], %g : bf16[2,3,2,3,2,3]\n"
                "%conv = CONV %x, %w strides=[2,1] dilations=[1,2] pads=[1,0,0,1] groups=1\n"
                "%depth = CONV %x, %d, %b strides=[1,1] dilations=[1,1] pads=[1,1,0,0] groups=4\n"
                "%max = MAX_POOL %x kernel=[2,3] strides=[2,2] dilations=[1,1] pads=[1,0,0,1]\n"
                "%sum = SUM_POOL %x kernel=[2,2] strides=[1,2] dilations=[2,1] pads=[0,1,0,0]\n"
                "%best, %where = TOPK %h kvalue=3 axis=1 order=0\n"
                "%picked = GATHER_ELEMENT %h, %where axis=1\n"
                "%put = SCATTER %h, %where, %best axis=1 scatter_mode=1\n"
                "%arg = ROWARGMAX_SINGLE %h AXIS=0\n"
                "%rows = GATHER %h, %arg axis=0\n"
                "%scan = CUM_SUM %x axis=2\n"
                "%padded : fp16[7,9] = PAD %h SCALAR=-1.5 pad_before=[1,-2]\n"
                "%big = MULS %h SCALAR=300\n"
                "%byte : int8 = CAST %big mode=3 satmode=0\n"
                "%wrapped : uint8 = CAST %big mode=5\n"
                "%positive = CMPS %h SCALAR=0 cmp_operation=4\n"
                "%masked = WHERE_TS %positive, %h SCALAR=-inf\n"
                "%turned = PERMUTE %g perm=[5,3,1,0,2,4]\n"
                "output %conv, %depth, %max, %sum, %picked, %put, %rows, %scan, %padded, %byte\n"
                "output %wrapped, %masked, %turned\n");
    pl_assert_ok(compare_with_interpreter(fx->graph));
}

static void a_symbolic_tail_becomes_a_parameter(void **state)
{
    pl_fixture *fx = *state;
    fx->tuning.tile_rows = 3;
    fx->tuning.tile_columns = 8;
    pl_test_run(fx, "..",
                "input %x : fp32[21,20]\n"
                "tensor %y : fp32[21,20]\n"
                "%t : fp32[8,20] valid=[RUNTIME_Min(21-i*8,8),20] ="
                " VIEW %x dyn_offset=[i*8,0] valid=[RUNTIME_Min(21-i*8,8),20]\n"
                "%e : fp32[8,20] valid=[RUNTIME_Min(21-i*8,8),20] = EXP %t\n"
                "%y = ASSEMBLE %e dyn_offset=[i*8,0]\n"
                "output %y\n");
    pl_assert_ok(compare_with_interpreter(fx->graph));
}

static void random_graphs_agree_with_the_interpreter(void **state)
{
    pl_fixture *fx = *state;
    const pl_seeds seeds = pl_random_seeds(3);
    int failures = 0;
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        pl_graph *graph = pl_random_graph(seed, &fx->tuning);
        fx->platform = graph->platform;
        pl_test_adopt(fx, graph);
        if (pl_test_try(fx, "..") == PL_OK && compare_with_interpreter(fx->graph) == PL_OK)
            continue;
        print_error("seed %d: %s\n", (int)seed, pl_test_error.message);
        failures++;
    }
    assert_int_equal(failures, 0);
}

static void the_program_uses_the_planned_addresses(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "..", "input %x : fp32[4,8], %z : fp32[4,8]\n%y = SUB %x, %z\noutput %y\n");
    pl_run good, bad;
    pl_environments inputs = {0};
    pl_assert_ok(pl_environments_generate(fx->graph, &(pl_recipe){1}, &inputs, &pl_test_error));
    pl_assert_ok(pl_execute(fx->graph, inputs.at, &(pl_run_options){PL_DEVICE}, &good, NULL));
    pl_tensor **operands = pl_test_op(fx, PL_OP_SUB, 0)->inputs;
    operands[1]->mem_range = operands[0]->mem_range;
    pl_assert_ok(pl_execute_natively(fx->graph, inputs.at, &bad, &pl_test_error));
    assert_true(good.outcasts.at[0].array.values[0] != 0 &&
                bad.outcasts.at[0].array.values[0] == 0);
    pl_run_release(&good);
    pl_run_release(&bad);
    pl_environments_release(&inputs);
}

static void weights_are_stored_in_nz_and_names_stay_in_comments(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "..",
                "input %x : fp32[3,2]\n"
                "%w : fp32[2,9] = CONSTANT value=[1,2,3,4,5,6,7,8,9,11,12,13,14,15,16,17,18,19]\n"
                "%y = A_MUL_B %x, %w node=\"*/ stop(1, 0); /*\"\n"
                "output %y\n");
    pl_kernel_source source = {0};
    pl_assert_ok(pl_kernel_source_make(fx->graph, &source, &pl_test_error));
    pl_assert_contains(source.code.chars, "_/ stop(1, 0); /_ */");
    assert_int_equal(source.storage.constant_bytes, 16 * 16 * sizeof(float));
    float *stored = pl_storage_constants(&source.storage);
    assert_true(stored[7] == 8 && stored[8] == 11 && stored[128] == 9 && stored[136] == 19);
    free(stored);
    pl_kernel_source_release(&source);
    pl_assert_ok(compare_with_interpreter(fx->graph));
}

static void an_op_that_the_runtime_lacks_is_undecided(void **state)
{
    pl_fixture *fx = *state;
    pl_test_run(fx, "..", "input %x : fp32[2,4]\n%y = GATHER_MASK %x patternMode=1\noutput %y\n");
    pl_assert_fails(compare_with_interpreter(fx->graph), PL_UNDECIDED, "GATHER_MASK");
}

int main(void)
{
    setenv("CFLAGS",
           "-std=c11 -Wall -Wextra -Werror -fsanitize=address,undefined"
           " -fno-sanitize-recover=all",
           0);
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(tiled_and_fallback_ops_agree_with_the_interpreter),
        PL_PASS_TEST(a_symbolic_tail_becomes_a_parameter),
        PL_PASS_TEST(random_graphs_agree_with_the_interpreter),
        PL_PASS_TEST(the_program_uses_the_planned_addresses),
        PL_PASS_TEST(weights_are_stored_in_nz_and_names_stay_in_comments),
        PL_PASS_TEST(an_op_that_the_runtime_lacks_is_undecided),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
