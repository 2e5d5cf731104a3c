#include "support/test.h"

#include "base/random.h"
#include "block/packing.h"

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
            const int first = (int)pl_random_below(&random, 60 + round);
            blocks[i] = (pl_packed_block){first, first + (int)pl_random_below(&random, 20),
                                          1 + pl_random_below(&random, 64), 0};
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_that_share_one_moment_stay_apart),
        cmocka_unit_test(a_small_survivor_does_not_split_the_space),
        cmocka_unit_test(random_blocks_never_collide_and_stay_near_the_peak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
