#include "base/random.h"
#include "search/minimal_set.h"
#include "support/test.h"

enum { MANY = 10000, FEW = 12 };

typedef struct wanted {
    size_t items[3], count;
    int tests, most_tests;
} wanted;

static pl_status has_all(void *context, const bool *chosen, bool *holds, pl_error *err)
{
    wanted *w = context;
    if (++w->tests > w->most_tests)
        return pl_fail(err, PL_BAD_INPUT, "too many tests");
    *holds = true;
    for (size_t i = 0; i < w->count; i++)
        *holds &= chosen[w->items[i]];
    return PL_OK;
}

static size_t size_of(const bool *chosen, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += chosen[i];
    return size;
}

static void finds_exactly_what_is_needed_in_few_tests(void **state)
{
    (void)state;
    static bool chosen[MANY];
    wanted cases[] = {
        {{0}, 0, .most_tests = 1},         {{0}, 1, .most_tests = 16},
        {{4321}, 1, .most_tests = 16},     {{MANY - 1}, 1, .most_tests = 16},
        {{17, 9000}, 2, .most_tests = 46}, {{70, 71, 72}, 3, .most_tests = 23},
    };
    for (wanted *w = cases; w < cases + PL_COUNT_OF(cases); w++) {
        pl_assert_ok(pl_minimal_set(MANY, has_all, w, chosen, &pl_test_error));
        assert_int_equal(size_of(chosen, MANY), w->count);
        for (size_t i = 0; i < w->count; i++)
            assert_true(chosen[w->items[i]]);
    }
}

static void a_search_that_is_cut_short_leaves_a_set_that_holds(void **state)
{
    (void)state;
    static bool chosen[MANY];
    wanted w = {{100}, 1, .most_tests = 4};
    pl_assert_fails(pl_minimal_set(MANY, has_all, &w, chosen, &pl_test_error), PL_BAD_INPUT,
                    "too many");
    assert_true(chosen[100]);
    assert_int_equal(size_of(chosen, MANY), MANY / 8);
}

static pl_status holds_at_random(void *seed, const bool *chosen, bool *holds, pl_error *err)
{
    (void)err;
    const size_t size = size_of(chosen, FEW);
    const uint64_t hash = pl_hash_mix(*(uint64_t *)seed, pl_hash_bytes(chosen, FEW));
    *holds = size == FEW || (size > 0 && hash % 3 == 0);
    return PL_OK;
}

static void no_item_can_be_dropped_even_if_the_property_is_not_monotone(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        bool chosen[FEW], holds;
        pl_assert_ok(pl_minimal_set(FEW, holds_at_random, &seed, chosen, NULL));
        holds_at_random(&seed, chosen, &holds, NULL);
        assert_true(holds);
        for (size_t i = 0; i < FEW; i++) {
            if (!chosen[i])
                continue;
            chosen[i] = false;
            holds_at_random(&seed, chosen, &holds, NULL);
            assert_false(holds);
            chosen[i] = true;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_exactly_what_is_needed_in_few_tests),
        cmocka_unit_test(a_search_that_is_cut_short_leaves_a_set_that_holds),
        cmocka_unit_test(no_item_can_be_dropped_even_if_the_property_is_not_monotone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
