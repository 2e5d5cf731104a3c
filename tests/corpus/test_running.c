/* Real models and every pass of PyPTO's healthy dumps, against their stored outputs. */
#include "analysis/program.h"
#include "support/findings.h"

static const char *healthy(const char *name, const char *part)
{
    return pl_test_corpus(pl_intern_format("pypto/healthy/%s/%s", name, part));
}

/* The bounds within which the stored outputs are right. */
static double bound_of(const char *name)
{
    const char *about = pl_test_read(healthy(name, "about.txt"));
    return strstr(about, "bfloat16") ? 1e-2 : strstr(about, "float16") ? 1e-3 : 1e-5;
}

static void expect_match(const pl_program *program, const pl_stage *stage,
                         const pl_dataset *dataset, pl_mode mode, const char *name)
{
    pl_outcome outcome = {0};
    pl_assert_ok(pl_program_run(program, stage, &(pl_recipe){.given = &dataset->given}, mode,
                                &outcome, &pl_test_error));
    const size_t compared = pl_outcome_compare(&outcome, &dataset->expected, bound_of(name));
    const char *findings = pl_test_findings(&outcome.findings);
    if (compared != 1 || outcome.partial || outcome.guessed || *findings)
        fail_msg("%s at %s: %zu compared, %s", name, stage->pass ? stage->pass : "the start",
                 compared, outcome.guessed ? "an extent guessed" : findings);
    pl_outcome_release(&outcome);
}

static void run_every_pass(const char *name)
{
    pl_history *history;
    pl_dataset dataset = {0};
    pl_assert_ok(pl_history_open(healthy(name, "dump"), &history, &pl_test_error));
    pl_program *program = pl_program_open(history);
    pl_assert_ok(pl_program_read_data(program, healthy(name, "data"), &dataset, &pl_test_error));
    expect_match(program, &(pl_stage){0}, &dataset, PL_IDEAL, name);
    const pl_series *series = &history->series.at[0];
    assert_true(series->steps.count >= 37);
    for (size_t k = 0; k < series->steps.count; k++)
        expect_match(program, &(pl_stage){series->steps.at[k].label, PL_AFTER}, &dataset, PL_DEVICE,
                     name);
    pl_dataset_release(&dataset);
    pl_program_free(program);
    pl_history_free(history);
}

static void every_pass_of_every_healthy_dump_matches(void **state)
{
    (void)state;
    pl_names names = {0};
    pl_assert_ok(pl_folder_list(pl_test_corpus("pypto/healthy"), &names, &pl_test_error));
    assert_true(names.count >= 26);
    for (size_t k = 0; k < names.count; k++)
        run_every_pass(names.at[k]);
    PL_VEC_FREE(&names);
}

static pl_test_outcome run_at(const char *dump, const char *pass, const char *name)
{
    const pl_test_outcome outcome =
        pl_test_cli("run", pl_intern_format("%s:%s", dump, pass), "--data", healthy(name, "data"));
    pl_assert_exit(outcome, 0);
    pl_assert_contains(outcome.out, "ok: 1 of 1 outputs compared");
    return outcome;
}

static void a_pass_that_dumped_only_the_entry_says_what_ran_instead(void **state)
{
    (void)state;
    const char *dump = healthy("softmax_r011", "dump");
    pl_assert_contains(run_at(dump, "LoopUnroll", "softmax_r011").err,
                       "before RemoveRedundantReshape");
    pl_assert_contains(run_at(dump, "DynAttrToStatic", "softmax_r011").err, "after CodegenPreproc");
}

static void loops_come_from_either_file(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"cond_paths_oldir", ".cpp"},
                                           {"dyn_loop_tail_r011", ".cpp"},
                                           {"paged_unroll", "program.json"}};
    for (size_t k = 0; k < PL_COUNT_OF(cases); k++) {
        const char *copy =
            pl_test_link_tree(healthy(cases[k][0], "dump"), cases[k][0], cases[k][1]);
        pl_assert_lacks(run_at(copy, "InsertSync", cases[k][0]).out, "this part");
    }
}

static void a_faulty_pass_does_not_match(void **state)
{
    (void)state;
    const char *dump = pl_test_corpus("pypto/faulty/fault01/dump");
    const char *data = pl_test_corpus("pypto/faulty/fault01/data");
    pl_assert_exit(pl_test_cli("run", pl_intern_format("%s:GenerateMoveOp^", dump), "--data", data),
                   0);
    const pl_test_outcome after =
        pl_test_cli("run", pl_intern_format("%s:GenerateMoveOp", dump), "--data", data);
    pl_assert_exit(after, 1);
    pl_assert_contains(after.out, "all inside [32:40, 0:32]");
}

static void every_model_matches(void **state)
{
    (void)state;
    static const char *const collections[] = {"onnx", "onnx_traps"};
    for (size_t k = 0; k < PL_COUNT_OF(collections); k++) {
        const char *folder = pl_test_corpus(collections[k]);
        pl_names names = {0};
        pl_assert_ok(pl_folder_list(folder, &names, &pl_test_error));
        assert_true(names.count >= 8);
        for (size_t index = 0; index < names.count; index++) {
            const char *model = pl_intern_format("%s/%s", folder, names.at[index]);
            const pl_test_outcome outcome =
                pl_test_cli("run", pl_intern_format("%s/model.onnx", model), "--data",
                            pl_intern_format("%s/test_data_set_0", model));
            pl_assert_exit(outcome, 0);
            pl_assert_contains(outcome.out, "; matches");
        }
        PL_VEC_FREE(&names);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pass_of_every_healthy_dump_matches),
        cmocka_unit_test(a_pass_that_dumped_only_the_entry_says_what_ran_instead),
        cmocka_unit_test(loops_come_from_either_file),
        cmocka_unit_test(a_faulty_pass_does_not_match),
        cmocka_unit_test(every_model_matches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
