#include "support/test.h"

#include "base/random.h"
#include "block/packing.h"
#include "block/spans.h"

static void blocks_that_share_one_moment_stay_apart(void **state)
{
    (void)state;
    pl_packed_block touching[] = {{0, 1, 8, 0}, {1, 2, 8, 0}};
    assert_int_equal(pl_pack(touching, 2), 16);
    pl_packed_block successive[] = {{0, 1, 8, 0}, {2, 3, 8, 0}};
    assert_int_equal(pl_pack(successive, 2), 8);
    assert_int_equal(pl_pack(successive, 0), 0);
}

/* In order of time, the small block would sit between two holes that the large one cannot use. */
static void a_small_survivor_does_not_split_the_space(void **state)
{
    (void)state;
    pl_packed_block blocks[] = {{0, 1, 50, 0}, {1, 3, 1, 0}, {2, 3, 100, 0}};
    assert_int_equal(pl_packing_peak(blocks, 3), 101);
    assert_int_equal(pl_pack(blocks, 3), 101);
}

static void random_blocks_never_collide_and_stay_near_the_peak(void **state)
{
    (void)state;
    enum { COUNT = 150 };
    pl_random random = {7};
    for (int round = 0; round < 20; round++) {
        pl_packed_block blocks[COUNT];
        for (int i = 0; i < COUNT; i++) {
            const int first = (int)pl_random_int(&random, 0, 60 + round);
            blocks[i] = (pl_packed_block){first, first + (int)pl_random_int(&random, 0, 20),
                                          pl_random_int(&random, 1, 64), 0};
        }
        const int64_t used = pl_pack(blocks, COUNT);
        assert_true(used * 10 <= pl_packing_peak(blocks, COUNT) * 13);
        for (const pl_packed_block *a = blocks; a < blocks + COUNT; a++) {
            assert_in_range(a->address, 0, used - a->bytes);
            for (const pl_packed_block *b = blocks; b < a; b++)
                assert_true(a->last < b->first || b->last < a->first ||
                            a->address + a->bytes <= b->address ||
                            b->address + b->bytes <= a->address);
        }
    }
}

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
        const int64_t start = pl_random_int(&random, 0, SIZE - 8);
        const int64_t end = start + pl_random_int(&random, 0, 8);
        const int64_t owner = pl_random_int(&random, FREE, 2);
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
        cmocka_unit_test(blocks_that_share_one_moment_stay_apart),
        cmocka_unit_test(a_small_survivor_does_not_split_the_space),
        cmocka_unit_test(random_blocks_never_collide_and_stay_near_the_peak),
        cmocka_unit_test(spans_agree_with_an_owner_for_every_byte),
        cmocka_unit_test(a_gap_one_byte_too_small_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
