/* The program under ulimit. These need no corpus, but ASan cannot start in so little room. */
#include "support/test.h"

static pl_test_outcome run_under(const char *limit, const char *command)
{
    /* `timeout` turns a hang into a failure. */
    return pl_test_shell(
        pl_intern_format("ulimit %s; timeout -s KILL 300 \"$BUILD/passloupe\" %s", limit, command));
}

static void a_product_needs_no_room_for_openblas(void **state)
{
    (void)state;
    pl_test_write("product.tifwkgr", "input %x : fp32[150,130]\n"
                                     "input %w : fp32[140,130]\n"
                                     "%p = A_MUL_B %x, %w trans_b=true\n"
                                     "%y = A_MUL_B %p, %w\n"
                                     "output %y\n");
    pl_assert_exit(pl_test_shell("\"$BUILD/passloupe\" run product.tifwkgr -o free"), 0);
    pl_assert_exit(run_under("-v 150000", "run product.tifwkgr -o tight"), 0);
    pl_assert_exit(pl_test_shell("cmp free/y.npy tight/y.npy"), 0);
}

static void what_does_not_fit_is_refused_with_the_limit(void **state)
{
    (void)state;
    pl_test_write("big.tifwkgr", "input %x : fp32[16384,16384]\n%y = EXP %x\noutput %y\n");
    pl_test_outcome outcome = run_under("-v 1024000", "check big.tifwkgr");
    pl_assert_exit(outcome, 125);
    pl_assert_contains(outcome.out, "more than the limit of 500 MB");
    pl_assert_exit(run_under("-v 1024000", "run big.tifwkgr"), 2);
    outcome = run_under("-v 150000", "show big.tifwkgr -o big.png");
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, "too little memory");
}

static void a_few_bytes_cannot_ask_for_hours_or_gigabytes(void **state)
{
    (void)state;
    pl_test_write("filled.tifwkgr", "%w : fp32[32768,32768] = CONSTANT random=1\noutput %w\n");
    pl_test_outcome outcome = run_under("-v 1024000", "show filled.tifwkgr");
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, "limit of 2^28 elements");
    pl_test_write("pool.tifwkgr", "input %x : fp32[1,1,4]\n"
                                  "%y = MAX_POOL %x kernel=[1000001] pads=[500000,500000] "
                                  "strides=[1] dilations=[1]\n"
                                  "output %y\n");
    outcome = run_under("-v 1024000", "run pool.tifwkgr");
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, "larger than the image");
    pl_test_write("wraps.tifwkgr",
                  "input %x : fp32[4294967296,4294967296]\n%y = EXP %x\noutput %y\n");
    outcome = run_under("-v 1024000", "compile wraps.tifwkgr");
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, "limit of 2^48 elements");
}

/* Fewer bytes of stack an op than a chain of a million has of the usual 8 MB. */
static void no_pass_is_blamed_when_memory_runs_out(void **state)
{
    (void)state;
    pl_test_write("wide.tifwkgr", "input %x : fp32[4096,4096]\n%y = EXP %x\noutput %y\n");
    const pl_test_outcome outcome = run_under("-v 400000", "compile wide.tifwkgr --tile 2,8");
    pl_assert_exit(outcome, 2);
    pl_assert_contains(outcome.err, "out of memory");
}

static void a_chain_needs_no_stack(void **state)
{
    (void)state;
    enum { LENGTH = 32768 };
    pl_text chain = {0};
    pl_text_add(&chain, "input %t0 : fp32[1,8]\n");
    for (int i = 0; i < LENGTH; i++)
        pl_text_printf(&chain, "%%t%d = %s %%t%d\n", i + 1, i % 2 ? "NEG" : "ABS", i);
    pl_text_printf(&chain, "output %%t%d\n", LENGTH);
    pl_test_write("chain.tifwkgr", pl_text_intern(&chain));
    pl_assert_exit(run_under("-s 256", "compile chain.tifwkgr --dump ExpandFunction -o chain"), 0);
    pl_assert_exit(run_under("-s 256", "check chain:ExpandFunction"), 0);
    pl_assert_exit(run_under("-s 256", "diff chain.tifwkgr chain.tifwkgr"), 0);
}

static void a_write_that_fails_leaves_the_old_file(void **state)
{
    (void)state;
    pl_test_write("out/graph.json", "old");
    const pl_test_outcome outcome = run_under(
        "-f 1", "show \"$SOURCE/tests/dump/graph/version_1:CodegenPreproc\" -o out/graph.json");
    pl_assert_exit(outcome, 2);
    assert_string_equal(pl_test_shell("cat out/*.json; find out -name '.*'").out, "old");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_needs_no_room_for_openblas),
        cmocka_unit_test(what_does_not_fit_is_refused_with_the_limit),
        cmocka_unit_test(a_few_bytes_cannot_ask_for_hours_or_gigabytes),
        cmocka_unit_test(no_pass_is_blamed_when_memory_runs_out),
        cmocka_unit_test(a_chain_needs_no_stack),
        cmocka_unit_test(a_write_that_fails_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
