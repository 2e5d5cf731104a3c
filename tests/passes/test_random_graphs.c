/* Random graphs through the whole pipeline, with every check and values verified after each pass.
 */
#include "support/pass_fixture.h"
#include "support/random_graph.h"

#include <inttypes.h>

static void random_graphs_compile_without_a_fault(void **state)
{
    pl_fixture *fx = *state;
    const pl_seeds seeds = pl_random_seeds(200);
    int failures = 0;
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        pl_graph *graph = pl_random_graph(seed, &fx->tuning);
        fx->platform = graph->platform;
        pl_test_adopt(fx, graph);
        if (pl_test_try(fx, "..") == PL_OK)
            continue;
        print_error("seed %" PRIu64 ": %s\n", seed, pl_test_error.message);
        failures++;
    }
    assert_int_equal(failures, 0);
}

static void a_seed_always_gives_the_same_graph(void **state)
{
    (void)state;
    pl_tuning tuning;
    pl_graph *graphs[] = {pl_random_graph(7, &tuning), pl_random_graph(7, &tuning),
                          pl_random_graph(8, &tuning)};
    assert_int_equal(pl_graph_checksum(graphs[0]), pl_graph_checksum(graphs[1]));
    assert_int_not_equal(pl_graph_checksum(graphs[0]), pl_graph_checksum(graphs[2]));
    for (size_t i = 0; i < PL_COUNT_OF(graphs); i++)
        pl_graph_free(graphs[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(random_graphs_compile_without_a_fault),
        cmocka_unit_test(a_seed_always_gives_the_same_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
