/* Configuration files, and the plans that they and the flags shape. */
#include "support/test.h"

#include "dfx/config.h"

typedef struct setup {
    pl_compile_options options;
    pl_platform platform;
    pl_names warnings;
} setup;

static setup current;

static pl_status configure(const char *json)
{
    PL_VEC_FREE(&current.options.plan);
    PL_VEC_FREE(&current.warnings);
    current = (setup){pl_compile_defaults(), pl_platform_a2};
    pl_plan_add_pipeline(&current.options.plan);
    return pl_config_apply(pl_test_write("config.json", json), &current.options, &current.platform,
                           &current.warnings, &pl_test_error);
}

static pl_planned_pass *planned(const char *pass)
{
    size_t position = 0;
    pl_assert_ok(pl_plan_find(&current.options.plan, pass, &position, &pl_test_error));
    return &current.options.plan.at[position];
}

static const char *two_levels(const char *entries_count, const char *debug)
{
    return pl_intern_format(
        "{\"global\": {\"pass\": {\"enable_pass_configs\": %s, \"default_pass_configs\": {"
        "  \"print_graph\": false, \"dump_graph\": false, \"pre_check\": true,"
        "  \"post_check\": true, \"health_check\": false, \"addr_check\": false}},"
        " \"pass_strategies\": {\"PVC2_OOO\": {"
        "  \"AutoCast\": {\"pre_check\": false, \"dump_graph\": true},"
        "  \"NBufferMerge\": {\"disable_pass\": true}},"
        "  \"ExecuteGraph\": {\"Decompose\": {\"disable_pass\": true}}}},"
        " \"debug\": {%s}}",
        entries_count, debug);
}

static void a_pass_entry_beats_the_defaults_key_by_key(void **state)
{
    (void)state;
    pl_assert_ok(configure(two_levels("true", "\"dump_pass_graph\": []")));
    assert_int_equal(planned("AutoCast")->switches, PL_DUMP_GRAPH | PL_POST_CHECK);
    assert_int_equal(planned("Decompose")->switches, PL_PRE_CHECK | PL_POST_CHECK);
    assert_int_equal(current.warnings.count, 0);

    pl_assert_ok(configure(two_levels("false", "")));
    assert_int_equal(planned("AutoCast")->switches, PL_DEFAULT_SWITCHES);
    assert_int_equal(planned("Decompose")->switches, PL_PRE_CHECK | PL_POST_CHECK);
}

static void the_debug_keys_beat_both_levels(void **state)
{
    (void)state;
    pl_assert_ok(configure(two_levels("true", "\"dump_pass_graph\": [\"Decompose\"]")));
    assert_int_equal(planned("AutoCast")->switches & PL_SNAPSHOTS, 0);
    assert_int_equal(planned("Decompose")->switches & PL_SNAPSHOTS, PL_SNAPSHOTS);
    pl_assert_ok(configure(
        two_levels("true", "\"dump_pass_graph\": [\"Decompose\"], \"compile_debug_mode\": 1")));
    assert_int_equal(planned("AutoCast")->switches & PL_SNAPSHOTS, PL_SNAPSHOTS);
}

static void the_first_release_and_a_windows_editor_are_understood(void **state)
{
    (void)state;
    pl_assert_ok(configure("\xef\xbb\xbf{\r\n\"strategies\": {\"PVC2_OOO\": {\r\n"
                           "\"PatternFusion\": {\"DISABLE_PASS\": true}}}\r\n}\r\n\r\n"));
    assert_int_equal(planned("PatternFusion")->switches, PL_DEFAULT_SWITCHES | PL_DISABLE_PASS);
}

static void our_sections_set_the_platform_and_the_tuning(void **state)
{
    (void)state;
    pl_assert_ok(configure("{\"platform\": {\"ub\": 4096, \"MEM_L1\": 8192, \"UBB\": 1},"
                           " \"passloupe\": {\"precision\": \"BF16\", \"tile\": [8, 16],"
                           " \"keep_fp32\": [\"a\", \"b\"], \"verify\": true, \"tiles\": 0}}"));
    assert_int_equal(current.platform.capacity[PL_MEM_UB], 4096);
    assert_int_equal(current.platform.capacity[PL_MEM_L1], 8192);
    assert_int_equal(current.platform.capacity[PL_MEM_L0A], pl_platform_a2.capacity[PL_MEM_L0A]);
    assert_int_equal(current.options.tuning.precision, PL_BF16);
    assert_int_equal(current.options.tuning.tile_columns, 16);
    assert_string_equal(current.options.tuning.keep_fp32, "a,b");
    assert_true(current.options.verify);
    assert_int_equal(current.warnings.count, 2);
}

static void a_bad_file_is_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "config.json: the file is empty"},
        {"{\n\"global\": {\n", "not valid JSON"},
        {"{}\n{}", "line 2"},
        {"[1]", "one JSON object"},
        {"{\"functions\": []}", "a snapshot, not a configuration"},
        {"{\"global\": 3}", "\"global\" must be an object"},
        {"{\"strategies\": {\"PVC2_OOO\": {\"AutoCast\": {\"pre_check\": \"no\"}}}}",
         "in \"AutoCast\": \"pre_check\" must be true or false"},
        {"{\"platform\": {\"UB\": 0.5}}", "a whole number of bytes"},
        {"{\"passloupe\": {\"tile\": [16]}}", "two positive integers"},
        {"{\"passloupe\": {\"precision\": \"int8\"}}", "fp32, fp16 or bf16"},
    };
    for (size_t i = 0; i < PL_COUNT_OF(cases); i++)
        pl_assert_fails(configure(cases[i][0]), PL_BAD_INPUT, cases[i][1]);
}

static void a_needed_pass_cannot_be_disabled(void **state)
{
    (void)state;
    pl_assert_ok(configure("{}"));
    const pl_plan *plan = &current.options.plan;
    planned("PatternFusion")->switches |= PL_DISABLE_PASS;
    pl_assert_ok(pl_plan_validate(plan, 0, &pl_test_error));
    planned("ExpandFunction")->switches |= PL_DISABLE_PASS;
    pl_assert_fails(pl_plan_validate(plan, 0, &pl_test_error), PL_BAD_INPUT,
                    "cannot disable ExpandFunction: ");
    planned("AutoCast")->is_last = true;
    pl_assert_ok(pl_plan_validate(plan, 0, &pl_test_error));
}

static void a_plan_resumes_at_the_stage_of_its_graph(void **state)
{
    (void)state;
    pl_assert_ok(configure("{}"));
    pl_plan *plan = &current.options.plan;
    int next = planned("ExpandFunction")->index + 1;
    pl_assert_fails(pl_plan_resume(plan, PL_PROP_MIXED_SPLIT, 0, &pl_test_error), PL_BAD_INPUT,
                    "compile an earlier snapshot");
    pl_assert_ok(pl_plan_resume(plan, PL_PROP_SHAPED | PL_PROP_PRIMITIVE | PL_PROP_TILED, 0,
                                &pl_test_error));
    assert_int_equal(plan->at[0].index, next);
}

static void a_file_that_sets_nothing_draws_a_warning(void **state)
{
    (void)state;
    pl_assert_ok(configure("{\"UB\": 4096, \"dump_graph\": false}"));
    assert_int_equal(current.warnings.count, 1);
    pl_assert_contains(current.warnings.at[0], "nothing in it has any effect");
    pl_assert_ok(configure("{\"operation\": {}, \"platform\": {\"UB\": 4096}}"));
    assert_int_equal(current.warnings.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_entry_beats_the_defaults_key_by_key),
        cmocka_unit_test(the_debug_keys_beat_both_levels),
        cmocka_unit_test(the_first_release_and_a_windows_editor_are_understood),
        cmocka_unit_test(our_sections_set_the_platform_and_the_tuning),
        cmocka_unit_test(a_bad_file_is_refused_with_the_cause),
        cmocka_unit_test(a_needed_pass_cannot_be_disabled),
        cmocka_unit_test(a_plan_resumes_at_the_stage_of_its_graph),
        cmocka_unit_test(a_file_that_sets_nothing_draws_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
