#include "support/test.h"

#include "base/random.h"
#include "block/spans.h"

enum { SIZE = 40, FREE = -1 };

static void expect_same(const pl_spans *spans, const int64_t *owners)
{
    for (int64_t address = 0; address < SIZE; address++) {
        const size_t i = pl_spans_from(spans, address);
        const bool taken = i < spans->count && spans->at[i].start <= address;
        assert_int_equal(taken ? spans->at[i].owner : FREE, owners[address]);
    }
    for (size_t i = 1; i < spans->count; i++)
        assert_true(spans->at[i - 1].end < spans->at[i].start ||
                    spans->at[i - 1].owner != spans->at[i].owner);
}

static void spans_agree_with_an_owner_for_every_byte(void **state)
{
    (void)state;
    pl_random random = {1};
    pl_spans spans = {0};
    int64_t owners[SIZE];
    for (int i = 0; i < SIZE; i++)
        owners[i] = FREE;
    for (int step = 0; step < 2000; step++) {
        const int64_t start = pl_random_below(&random, SIZE - 8);
        const int64_t end = start + pl_random_below(&random, 9);
        const int64_t owner = pl_random_below(&random, 4) - 1;
        if (owner == FREE)
            pl_spans_clear(&spans, start, end);
        else
            pl_spans_assign(&spans, (pl_span){start, end, owner});
        for (int64_t address = start; address < end; address++)
            owners[address] = owner;
        expect_same(&spans, owners);
    }
    PL_VEC_FREE(&spans);
}

static void a_gap_one_byte_too_small_is_passed_over(void **state)
{
    (void)state;
    pl_spans spans = {0};
    pl_spans_assign(&spans, (pl_span){0, 10, 0});
    pl_spans_assign(&spans, (pl_span){14, 20, 1});
    assert_int_equal(pl_spans_gap(&spans, 0, 4), 10);
    assert_int_equal(pl_spans_gap(&spans, 0, 5), 20);
    assert_int_equal(pl_spans_gap(&spans, 11, 4), 20);
    PL_VEC_FREE(&spans);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_agree_with_an_owner_for_every_byte),
        cmocka_unit_test(a_gap_one_byte_too_small_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
