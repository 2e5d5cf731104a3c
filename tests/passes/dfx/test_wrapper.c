/* The wrapper, the gate and the dumper, driven with small passes that misbehave on purpose. */
#include "support/pass_fixture.h"

#include "dfx/compile.h"
#include "dfx/edit.h"
#include "ir/metrics.h"
#include "tensor/passes.h"

#include <sys/stat.h>

static const char two_negations[] = "function f\n"
                                    "input %x : fp32[4]\n"
                                    "%a = !1 NEG %x node=first\n"
                                    "%b = !2 NEG %a node=second\n"
                                    "%y = !3 EXP %b node=last\n"
                                    "output %y\n";

static pl_status do_nothing(pl_pass_context *cx)
{
    pl_remark(cx, cx->graph->main->first_op, "left\nalone");
    return PL_OK;
}

static pl_status negations_to_abs(pl_pass_context *cx)
{
    pl_function *function = cx->graph->main;
    PL_EACH_OP (op, function)
        if (op->opcode == PL_OP_NEG && pl_rewrite_begin(cx, function, "to-abs", op))
            PL_TRY(
                pl_replace_op(cx, function, op, (pl_op_spec){PL_OP_ABS, PL_INPUTS(op->inputs[0])}));
    return PL_OK;
}

static pl_status close_a_cycle(pl_pass_context *cx)
{
    pl_op *first = cx->graph->main->first_op;
    pl_op_set_input(first, 0, first->next->outputs[0]);
    return PL_OK;
}

static pl_status give_up(pl_pass_context *cx)
{
    return pl_fail(cx->err, PL_FAULT, "it cannot go on");
}

static void dislike_last_op(pl_check_context *check, const pl_graph *graph)
{
    pl_check_fail(check, graph->main, graph->main->last_op, "taste", "it is not liked");
}

static const pl_pass idle = {"Idle", .run = do_nothing};
static const pl_pass wrong = {"Wrong", .run = negations_to_abs};
static const pl_pass cyclic = {"Cyclic", .run = close_a_cycle};
static const pl_pass quitter = {"Quitter", .run = give_up};
static const pl_pass fussy_before = {"Fussy", .run = do_nothing, .pre_check = dislike_last_op};
static const pl_pass fussy_after = {"Fussy", .run = do_nothing, .post_check = dislike_last_op};

static pl_compile_result result;

/* Idle, then the pass, then Idle again, dumped into the scratch folder "d". */
static pl_compile_options sandwich(const pl_pass *pass)
{
    pl_compile_options options = pl_compile_defaults();
    options.dump = pl_test_path("d");
    pl_plan_add(&options.plan, &idle);
    pl_plan_add(&options.plan, pass);
    pl_plan_add(&options.plan, &idle);
    return options;
}

static pl_status compile(pl_fixture *fx, pl_compile_options options)
{
    pl_test_load(fx, two_negations);
    pl_compile_result_release(&result);
    pl_status status = pl_compile(fx->graph, &options, &result, &pl_test_error);
    PL_VEC_FREE(&options.plan);
    return status;
}

static bool dumped(const char *name)
{
    return pl_is_file(pl_test_path(pl_intern_format("d/%s", name)));
}

static struct stat facts_of(const char *name)
{
    struct stat facts = {0};
    assert_int_equal(stat(pl_test_path(pl_intern_format("d/%s", name)), &facts), 0);
    return facts;
}

static void an_unchanged_graph_is_written_once(void **state)
{
    pl_assert_ok(compile(*state, sandwich(&pl_pass_algebraic_simplify)));
    struct stat input = facts_of("Pass_00_Idle/Before_000_Idle_f.json");
    assert_int_equal(input.st_mode & 0222, 0);
    assert_int_equal(input.st_ino, facts_of("Pass_00_Idle/After_000_Idle_f.json").st_ino);
    assert_int_equal(input.st_ino, facts_of("f/Begin_TensorGraph.json").st_ino);
    const char *after = "Pass_01_AlgebraicSimplify/After_001_AlgebraicSimplify_f";
    assert_int_not_equal(input.st_ino, facts_of(pl_intern_format("%s.json", after)).st_ino);
    assert_int_equal(facts_of(pl_intern_format("%s.tifwkgr", after)).st_ino,
                     facts_of("Pass_02_Idle/Before_002_Idle_f.tifwkgr").st_ino);
    assert_true(dumped("Pass_00_Idle/After_000_Idle_f_TensorGraphHealthReport.json"));
    pl_assert_contains(pl_test_read(pl_test_path("d/trace.json")),
                       "\"name\":\"AlgebraicSimplify\"");
    assert_string_equal(pl_test_read(pl_test_path("d/Pass_00_Idle/Pass_00_Idle_f.log")),
                        "!1 NEG from first: left\\x0aalone\n");
}

static void the_run_record_says_where_a_compile_stopped(void **state)
{
    assert_int_equal(compile(*state, sandwich(&quitter)), PL_FAULT);
    assert_true(dumped("Pass_01_Quitter/Before_001_Quitter_f.json"));
    assert_false(dumped("Pass_01_Quitter/After_001_Quitter_f.json"));
    pl_run_record record;
    pl_assert_ok(pl_run_record_read(pl_test_path("d"), &record, &pl_test_error));
    assert_int_equal(record.end, PL_RUN_FAILED);
    assert_string_equal(record.reason, "it cannot go on");
    assert_int_equal(record.passes.at[0].state, PL_PASS_DONE);
    assert_int_equal(record.passes.at[1].state, PL_PASS_FAILED);
    assert_int_equal(record.passes.at[2].state, PL_PASS_PLANNED);
    pl_run_record_release(&record);
}

static void a_broken_graph_is_on_disk_before_it_is_rejected(void **state)
{
    pl_compile_options options = sandwich(&cyclic);
    options.plan.at[1].switches = PL_DUMP_GRAPH;
    assert_int_equal(compile(*state, options), PL_FAULT);
    assert_string_equal(result.findings.faults.at[0].pass, "Cyclic");
    assert_string_equal(result.findings.faults.at[0].kind, PL_KIND_STRUCTURE);
    assert_true(dumped("Pass_01_Cyclic/After_001_Cyclic_f.json"));
    assert_false(dumped("Pass_01_Cyclic/After_001_Cyclic_f.tifwkgr"));
    assert_false(dumped("Pass_02_Idle/Before_002_Idle_f.json"));
}

static void a_failed_check_names_the_pass_the_op_and_the_rule(void **state)
{
    assert_int_equal(compile(*state, sandwich(&fussy_before)), PL_FAULT);
    const pl_finding *fault = &result.findings.faults.at[0];
    assert_string_equal(fault->kind, PL_KIND_PRE_CHECK);
    assert_string_equal(fault->pass, "Fussy");
    assert_string_equal(fault->message, "taste: it is not liked (found before the pass ran)");
    assert_int_equal(fault->suspects[0].op, 3);
    assert_true(dumped("Pass_01_Fussy/Before_001_Fussy_f.json"));
    assert_false(dumped("Pass_01_Fussy/Before_001_Fussy_f_TensorGraphHealthReport.json"));

    assert_int_equal(compile(*state, sandwich(&fussy_after)), PL_FAULT);
    assert_string_equal(result.findings.faults.at[0].kind, PL_KIND_POST_CHECK);
    assert_true(dumped("Pass_01_Fussy/After_001_Fussy_f.json"));

    pl_compile_options options = sandwich(&fussy_after);
    options.plan.at[1].switches &= ~PL_POST_CHECK;
    pl_assert_ok(compile(*state, options));
}

static void only_verifying_sees_a_wrong_value(void **state)
{
    pl_assert_ok(compile(*state, sandwich(&wrong)));
    pl_compile_options options = sandwich(&wrong);
    options.verify = true;
    assert_int_equal(compile(*state, options), PL_FAULT);
    const pl_finding *fault = &result.findings.faults.at[0];
    assert_string_equal(fault->kind, PL_KIND_LOGIC);
    assert_string_equal(fault->pass, "Wrong");
    assert_true(fault->suspect_count > 0);
    assert_string_not_equal(fault->suspects[0].origin, "last");
}

static void a_disabled_pass_warns_and_keeps_its_number(void **state)
{
    pl_compile_options options = sandwich(&cyclic);
    options.plan.at[1].switches |= PL_DISABLE_PASS;
    pl_assert_ok(compile(*state, options));
    assert_string_equal(result.notices.at[0].message, "Cyclic is disabled");
    assert_false(pl_is_folder(pl_test_path("d/Pass_01_Cyclic")));
    assert_true(dumped("Pass_02_Idle/After_002_Idle_f.json"));
}

static void only_changed_passes_can_be_kept(void **state)
{
    pl_compile_options options = sandwich(&wrong);
    options.only_changed = true;
    pl_assert_ok(compile(*state, options));
    assert_int_equal(result.dumped, 1);
    assert_false(dumped("Pass_00_Idle/Before_000_Idle_f.json"));
    assert_true(dumped("Pass_01_Wrong/Before_001_Wrong_f.json"));
    assert_false(dumped("Pass_02_Idle/After_002_Idle_f.json"));
}

static bool skip_second(void *context, const pl_rewrite *rewrite)
{
    ++*(int *)context;
    assert_string_equal(rewrite->pass, "Wrong");
    assert_string_equal(rewrite->rule, "to-abs");
    return strcmp(rewrite->anchor->source.node, "second") != 0;
}

static void the_gate_skips_a_rewrite_and_records_the_others(void **state)
{
    pl_fixture *fx = *state;
    int asked = 0;
    pl_compile_options options = sandwich(&wrong);
    options.filter = skip_second;
    options.filter_context = &asked;
    pl_assert_ok(compile(fx, options));
    assert_int_equal(asked, 2);
    pl_assert_opcodes(fx, "ABS NEG EXP");
    const pl_op *made = pl_test_op(fx, PL_OP_ABS, 0);
    assert_true(made->magic > 3);
    assert_string_equal(made->source.node, "first");
    assert_string_equal(made->lineage.pass, "Wrong");
    assert_int_equal(made->lineage.rewrite, 1);
    assert_ptr_equal(made->lineage.parents, PL_INTS(1));
}

static pl_status block_next_folder(pl_pass_context *cx)
{
    (void)cx;
    pl_test_write("d/Pass_02_Idle", "a file where the folder should go");
    return PL_OK;
}

static void a_failed_dump_only_warns(void **state)
{
    pl_assert_ok(compile(*state, sandwich(&(pl_pass){"Blocker", .run = block_next_folder})));
    assert_true(result.record.incomplete);
    assert_int_equal(result.record.end, PL_RUN_FINISHED);
    assert_int_equal(result.notices.count, 1);
    pl_assert_contains(result.notices.at[0].message, "the dump is incomplete");
    pl_assert_ok(pl_path_remove(pl_test_path("d"), &pl_test_error));
}

static void only_a_dump_of_ours_is_replaced(void **state)
{
    pl_assert_ok(compile(*state, sandwich(&wrong)));
    static const char *const foreign[] = {"notes.tmp", "Pass_01_Wrong/mine.json", "f/plot.svg",
                                          "kernel/mine.c", "constants/weights.npy"};
    for (size_t i = 0; i < PL_COUNT_OF(foreign); i++) {
        const char *path = pl_test_write(pl_intern_format("d/%s", foreign[i]), "precious");
        pl_assert_fails(compile(*state, sandwich(&idle)), PL_BAD_INPUT, foreign[i]);
        assert_true(dumped("Pass_01_Wrong/After_001_Wrong_f.json"));
        pl_assert_ok(pl_path_remove(path, &pl_test_error));
    }
    pl_test_write("d/Pass_01_Wrong/.partial.123", "left by a killed compile");
    pl_assert_ok(compile(*state, sandwich(&idle)));
    assert_false(pl_is_folder(pl_test_path("d/Pass_01_Wrong")));

    pl_compile_options options = sandwich(&idle);
    pl_test_write("vendor/Pass_00_Idle/After_000_Idle_f.json", "{}");
    options.dump = pl_test_path("vendor");
    pl_assert_fails(compile(*state, options), PL_BAD_INPUT, "is not a dump of passloupe's");
}

static void a_graph_is_measured(void **state)
{
    pl_fixture *fx = *state;
    pl_test_load(fx, "input %x : fp32[8] DDR\n"
                     "%a : [8] UB = !1 COPY_IN %x offset=[0]\n"
                     "%b : UB = !2 EXP %a\n"
                     "%c : UB = !3 MUL %a, %a\n"
                     "%d : UB = !4 ADD %b, %c\n"
                     "%spill : fp32[8] DDR \"WorkspaceGm\" = !5 COPY_OUT %d offset=[0]\n"
                     "output %spill\n");
    pl_metrics metrics = pl_graph_measure(fx->graph);
    assert_int_equal(metrics.ops, 5);
    assert_int_equal(metrics.tensors, 6);
    assert_int_equal(metrics.depth, 4);
    assert_int_equal(metrics.width, 2);
    assert_int_equal(metrics.fan_out.value, 2);
    assert_int_equal(metrics.fan_out.magic, 1);
    assert_int_equal(metrics.consumers.value, 3);
    assert_int_equal(metrics.peak_bytes[PL_MEM_UB], 96);
    assert_int_equal(metrics.copied_bytes, 64);
    assert_int_equal(metrics.spills, 1);
    assert_true(metrics.cycles > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PL_PASS_TEST(an_unchanged_graph_is_written_once),
        PL_PASS_TEST(the_run_record_says_where_a_compile_stopped),
        PL_PASS_TEST(a_broken_graph_is_on_disk_before_it_is_rejected),
        PL_PASS_TEST(a_failed_check_names_the_pass_the_op_and_the_rule),
        PL_PASS_TEST(only_verifying_sees_a_wrong_value),
        PL_PASS_TEST(a_disabled_pass_warns_and_keeps_its_number),
        PL_PASS_TEST(only_changed_passes_can_be_kept),
        PL_PASS_TEST(the_gate_skips_a_rewrite_and_records_the_others),
        PL_PASS_TEST(a_failed_dump_only_warns),
        PL_PASS_TEST(only_a_dump_of_ours_is_replaced),
        PL_PASS_TEST(a_graph_is_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
