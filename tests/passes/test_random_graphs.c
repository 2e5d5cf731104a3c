/* Random graphs through the whole pipeline, with every check and values verified after each pass.
 */
#include "support/pass_fixture.h"
#include "support/random_graph.h"
#include "support/untiled.h"

#include "base/random.h"

#include <inttypes.h>

/* Bisection relies on a program staying right whichever optional rewrites are left out. */
static bool allow_most(void *random, const pl_rewrite *rewrite)
{
    (void)rewrite;
    return pl_random_int(random, 0, 2) > 0;
}

static void random_graphs_compile_without_a_fault(void **state)
{
    pl_fixture *fx = *state;
    const pl_seeds seeds = pl_random_seeds(200);
    int failures = 0;
    pl_random *coin = fx->filter_context = PL_NEW(pl_random, 1);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        pl_graph *graph = pl_random_graph(seed, &fx->tuning);
        fx->platform = graph->platform;
        pl_test_adopt(fx, graph);
        coin->state = seed;
        fx->filter = seed % 4 == 0 ? allow_most : NULL;
        if (pl_test_try(fx, "..") == PL_OK && pl_test_all_tiled(graph) == PL_OK)
            continue;
        print_error("seed %" PRIu64 ": %s\n", seed, pl_test_error.message);
        failures++;
    }
    free(coin);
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
