/* Runs passes on a graph written as short-form text, under the real wrapper, with every check and
 * with values verified after each pass. */
#ifndef PL_TESTS_SUPPORT_PASS_FIXTURE_H
#define PL_TESTS_SUPPORT_PASS_FIXTURE_H

#include "support/test.h"

#include "dfx/gate.h"

typedef struct pl_fixture {
    pl_tuning tuning;          /* set these two before loading */
    pl_platform platform;      /* A2 at first */
    pl_graph *graph;           /* as the passes left it */
    pl_text remarks;           /* one a line */
    int64_t rewrites;          /* made by the last run */
    pl_rewrite_filter *filter; /* optional; its context is the fixture's `filter_context` */
    void *filter_context;
} pl_fixture;

/* Lists a test whose *state is a fresh pl_fixture. */
#define PL_PASS_TEST(test)                                                                         \
    cmocka_unit_test_setup_teardown(test, pl_fixture_setup, pl_fixture_teardown)
int pl_fixture_setup(void **state);
int pl_fixture_teardown(void **state);

/* Both replace whatever the fixture held. The second takes over the graph. */
void pl_test_load(pl_fixture *fx, const char *text);
void pl_test_adopt(pl_fixture *fx, pl_graph *graph);

/* `passes` is comma-separated. An item "A..B" is that stretch of the pipeline, and either end may
 * be left out, so ".." is all of it. Properties that the passes need and none of them establishes
 * are taken to hold. A failed check or a changed value is PL_FAULT, with "pass: rule: message" in
 * pl_test_error; values that could not be compared are PL_UNDECIDED. */
pl_status pl_test_try(pl_fixture *fx, const char *passes);
/* The same for one pass that need not be in the pipeline. */
pl_status pl_test_try_pass(pl_fixture *fx, const pl_pass *pass);
/* Loads the text and runs the passes, which must succeed. */
#define pl_test_run(fx, passes, text)                                                              \
    (pl_test_load(fx, text), pl_assert_ok(pl_test_try(fx, passes)))

/* Runs one check on fx->graph. Gives "" or a line "rule: message" for each failure. */
const char *pl_test_check(const pl_fixture *fx, pl_pass_check *check);

/* Over the entry function and the leaves. pl_test_op fails the test if there is no such op. */
int pl_test_count(const pl_fixture *fx, pl_opcode opcode);
pl_op *pl_test_op(const pl_fixture *fx, pl_opcode opcode, int nth);
/* Their opcodes in list order, such as "CONSTANT ADD". */
const char *pl_test_opcodes(const pl_fixture *fx);
#define pl_assert_opcodes(fx, wanted) assert_string_equal(pl_test_opcodes(fx), wanted)
/* The same functions in the short form. */
const char *pl_test_ir(const pl_fixture *fx);
#define pl_assert_ir_has(fx, part) pl_assert_contains(pl_test_ir(fx), part)
#define pl_assert_ir_lacks(fx, part) pl_assert_lacks(pl_test_ir(fx), part)
#define pl_assert_remark(fx, part) pl_assert_contains(pl_text_string(&(fx)->remarks), part)

#endif
