/* Graphs of each stage, written as text, against values worked out by hand. */
#include "exec/exec.h"
#include "graph/snapshot.h"
#include "support/findings.h"

/* Each input counts up from 1, and a dynamic axis is 5 long. The symbol i is 1. */
static pl_environment counting_inputs(const pl_graph *graph)
{
    const pl_function *entry = pl_graph_entry(graph);
    pl_environment environment = {0};
    for (size_t k = 0; k < entry->incasts.count; k++) {
        const pl_raw *raw = entry->incasts.at[k].tensor->raw;
        pl_array array;
        const pl_ints *shape = raw->shape->at[0] < 0 ? pl_ints_with(raw->shape, 0, 5) : raw->shape;
        pl_assert_ok(pl_array_init(&array, raw->dtype, shape, &pl_test_error));
        for (size_t element = 0; element < array.count; element++)
            array.values[element] = (double)element + 1;
        pl_environment_put(&environment, pl_incast_name(NULL, entry, k), &array);
    }
    pl_environment_bind(&environment, "i", 1);
    return environment;
}

static void print_values(pl_text *text, const pl_array *array)
{
    for (size_t k = 0; k < array->count; k++) {
        if (pl_is_unwritten(array->values[k]))
            pl_text_add(text, k ? " ?" : "?");
        else
            pl_text_printf(text, k ? " %g" : "%g", array->values[k]);
    }
}

/* The outputs, with "?" for an unwritten element; or why the run stopped. */
static const char *run_with(const char *text, pl_run_options options)
{
    static const char *const statuses[] = {"", "fault", "refused", "undecided"};
    pl_graph *graph = pl_test_graph(text);
    pl_environment environment = counting_inputs(graph);
    pl_run run;
    pl_text result = {0};
    const pl_status status = pl_execute(graph, &environment, &options, &run, &pl_test_error);
    if (status != PL_OK)
        pl_text_printf(&result, "%s: %s", run.out_of_bounds ? "bounds" : statuses[status],
                       pl_test_error.message);
    for (size_t k = 0; k < run.outcasts.count; k++) {
        pl_text_add(&result, k ? "; " : "");
        print_values(&result, &run.outcasts.at[k].array);
    }
    if (run.unwritten.overwriter.op)
        pl_text_printf(&result, " after !%lld", (long long)run.unwritten.overwriter.op->magic);
    pl_text_add(&result, run.guessed.op ? " guessed" : "");
    pl_run_release(&run);
    pl_environment_release(&environment);
    pl_graph_free(graph);
    return pl_text_intern(&result);
}

static const char *ideal(const char *text)
{
    return run_with(text, (pl_run_options){PL_IDEAL});
}

static const char *device(const char *text)
{
    return run_with(text, (pl_run_options){PL_DEVICE});
}

static const char *edited(const char *text, const char *old, const char *replacement)
{
    return ideal(pl_test_replace(text, old, replacement));
}

static void only_device_mode_rounds_floats(void **state)
{
    (void)state;
    const char *graph = "input %x : fp32[2]\n"
                        "%a = MULS %x SCALAR=40001.0\n"
                        "%h : fp16 = CAST %a\n"
                        "%b = MULS %x SCALAR=1.75\n"
                        "%n : int32 = CAST %b mode=3\n"
                        "output %h\noutput %n\n";
    assert_string_equal(ideal(graph), "40001 80002; 1 3");
    assert_string_equal(device(graph), "40000 inf; 1 3");
}

static const char tiles[] = "input %x : fp32[2,4] \"x\"\n"
                            "%a : [2,2] = !1 VIEW %x offset=[0,0]\n"
                            "%b : [2,2] = !2 VIEW %x offset=[0,2]\n"
                            "%c = !3 NEG %b\n"
                            "%y : [2,4] = !4 ASSEMBLE %c offset=[0,0]\n"
                            "%y = !5 ASSEMBLE %a offset=[0,2]\n"
                            "output %y\n";

static void tiles_are_cut_and_joined(void **state)
{
    (void)state;
    assert_string_equal(ideal(tiles), "-3 -4 1 2 -7 -8 5 6");
    assert_string_equal(edited(tiles, "%y = !5 ASSEMBLE %a offset=[0,2]\n", ""),
                        "-3 -4 ? ? -7 -8 ? ?");
}

static void a_box_outside_its_buffer_is_named(void **state)
{
    (void)state;
    pl_assert_contains(edited(tiles, "%a offset=[0,2]", "%a offset=[0,3]"),
                       "bounds: !5 ASSEMBLE: the box [2, 2] at [0, 3] lies outside");
    pl_assert_contains(edited(tiles, "%x offset=[0,2]", "%x offset=[-1,2] valid=[2,2]"),
                       "bounds: !2 VIEW");
}

static void the_unwritten_mark_spreads_only_to_what_depends_on_it(void **state)
{
    (void)state;
    assert_string_equal(device("input %x : fp32[1,2]\n"
                               "%w : [2,2] = ASSEMBLE %x offset=[0,0]\n"
                               "%v : [2,2] = VIEW %w offset=[0,0] valid=[2,2]\n"
                               "%s = ROWSUM_SINGLE %v AXIS=1\n"
                               "%n : int32 = CAST %s\n"
                               "%m = ROWMAX_SINGLE %v AXIS=0\n"
                               "output %n\noutput %m\n"),
                        "3 ?; ? ?");
    assert_string_equal(ideal("input %x : fp32[19]\n%w : [20] = ASSEMBLE %x offset=[1]\n"
                              "%m = ROWARGMAX_SINGLE %w AXIS=0\n%n = ISNAN %w\n"
                              "%s = ROWMAX_SINGLE %n AXIS=0\noutput %m\noutput %s\n"),
                        "?; ?");
}

static void a_ragged_tail_moves_only_its_valid_rows(void **state)
{
    (void)state;
    const char *graph =
        "input %x : fp32[-1,1] \"x\"\n"
        "%a : [3,1] = VIEW %x offset=[i*3,0] valid=[RUNTIME_GetInputShapeDim(ARG_x,0)-i*3,1]\n"
        "%s = ROWSUM_SINGLE %a AXIS=0\n"
        "output %s\n";
    assert_string_equal(ideal(graph), "9");
    pl_assert_contains(edited(graph, "-i*3,1]", ",1]"), "bounds:");
    pl_assert_contains(edited(graph, "offset=[i*3", "offset=[j*3"),
                       "undecided: !10000 VIEW: the value of j is not known");
}

static void an_offset_may_come_from_an_input(void **state)
{
    (void)state;
    const char *graph =
        "input %x : fp32[4]\ninput %t : int32[2] \"t\"\n"
        "%a : fp32[1] = VIEW %x offset=[RUNTIME_GetInputData(ARG_t,RUNTIME_int32_t,i)]\n"
        "output %a\n";
    assert_string_equal(ideal(graph), "3");
    pl_assert_contains(edited(graph, "_t,i)", "_t,i+1)"), "reads element [2] of t, which is [2]");
}

static void ops_wait_for_their_operands_and_atomic_adds_for_the_zeroing(void **state)
{
    (void)state;
    assert_string_equal(ideal("function f properties=[tiled,atomic_writes]\n"
                              "input %x : fp32[2]\n"
                              "%y : [2] = ASSEMBLE %x offset=[0] atomic_add=1\n"
                              "%y = ASSEMBLE %x offset=[0] atomic_add=1\n"
                              "%z : fp32[2] = VEC_DUP SCALAR=10.0\n"
                              "%y = ASSEMBLE %z offset=[0]\n"
                              "output %y\n"),
                        "12 14");
}

static void an_update_in_place_keeps_the_rest_and_spares_the_input(void **state)
{
    (void)state;
    assert_string_equal(ideal("input %c : fp32[3,2]\ninput %r : fp32[1,2]\ninput %k : int32[1,1]\n"
                              "%n = NEG %r\n"
                              "%y = INDEX_OUTCAST %n, %k, %c\n"
                              "output %y\n"),
                        "1 2 -1 -2 5 6");
}

static void an_alias_is_not_run_as_a_copy(void **state)
{
    (void)state;
    const char *graph = "function f properties=[tiled,aliased]\n"
                        "input %1@1 : fp32[4]\n"
                        "%2@1 : fp32[2] raw_shape=[4] offset=[2] = VIEW %1 offset=[2]\n"
                        "%3 = NEG %2\n"
                        "output %3\n";
    assert_string_equal(ideal(graph), "-3 -4");
    assert_string_equal(edited(graph, "offset=[2] =", "offset=[1] ="), "-2 -3");
}

static void bytes_can_be_read_as_another_type(void **state)
{
    (void)state;
    assert_string_equal(device("input %x : fp32[1]\n%y : uint16[2] = VIEW_TYPE %x\noutput %y\n"),
                        "0 16256");
}

static const char calls[] =
    "root f type=DYNAMIC_LOOP_PATH "
    "properties=[tiled,aliased,complete_copies,valid_shapes,outlined,shared_buffers,scheduled]\n"
    "input %x : fp32[4] DDR\n"
    "%y : fp32[4] DDR = !1 CALL %x callee=5 args=[[0,0,2,4,2],[0,2,2,4,2]]\n"
    "%y = !2 CALL %x callee=5 args=[[0,2,2,4,2],[0,0,2,4,2]]\n"
    "output %y\n"
    "leaf g hash=5 id=0\n"
    "input %p : fp32[4] DDR\n"
    "%a : fp32[2] UB mem_id=1 address=[0,32] = !11 COPY_IN %p "
    "offset=[RUNTIME_COA_GET_PARAM_OFFSET(1,1,0)]\n"
    "%b : fp32[2] UB mem_id=2 address=[32,64] = !12 MULS %a SCALAR=10.0\n"
    "%c : fp32[2] UB mem_id=3 address=[64,96] = !13 ADD %a, %b\n"
    "%q : fp32[4] DDR = !14 COPY_OUT %c offset=[RUNTIME_COA_GET_PARAM_OFFSET(1,6,0)]\n"
    "output %q\n";

static void calls_share_a_leaf_through_their_words(void **state)
{
    (void)state;
    assert_string_equal(ideal(calls), "33 44 11 22");
    pl_assert_contains(edited(calls, "[[0,2,2,4,2],[0,0", "[[0,3,2,4,2],[0,0"),
                       "bounds: !11 COPY_IN in leaf 0, called by !2");
    pl_assert_contains(edited(calls, "(1,6,0)", "(1,60,0)"), "its call has no word 61");
    pl_assert_contains(edited(calls, "leaf g hash=5", "leaf g hash=6"), "undecided: !1 CALL");
}

static void a_live_buffer_that_is_overwritten_loses_its_values(void **state)
{
    (void)state;
    assert_string_equal(edited(calls, "address=[32,64]", "address=[0,32]"), "? ? ? ? after !12");
    assert_string_equal(edited(calls, "address=[32,64]", "address=[4,36]"), "33 ? 11 ? after !12");
    /* Tensors with one mem_id are one buffer, so the product replaces its own operand. */
    assert_string_equal(edited(calls, "mem_id=2 address=[32,64]", "mem_id=1 address=[0,32]"),
                        "60 80 20 40");
}

static void calls_that_share_workspace_too_early_lose_values(void **state)
{
    (void)state;
    const char *graph = "root f properties=[tiled,outlined,workspace]\n"
                        "input %x : fp32[2] DDR\n"
                        "%a : fp32[2] DDR storage=[1,0,512] = !1 CALL %x, %x callee=5\n"
                        "%b : fp32[2] DDR storage=[2,512,512] = !2 CALL %a, %x callee=5\n"
                        "%y : fp32[2] DDR = !3 CALL %a, %b callee=5\n"
                        "output %y\n"
                        "leaf g hash=5\n"
                        "input %p : fp32[2] DDR\ninput %q : fp32[2] DDR\n"
                        "%r : DDR = !9 ADD %p, %q\n"
                        "output %r\n";
    assert_string_equal(ideal(graph), "5 10");
    assert_string_equal(edited(graph, "[2,512,512]", "[2,0,512]"), "? ? after !9");
}

static void a_tensor_from_another_core_is_undecided(void **state)
{
    (void)state;
    const char *split = pl_test_replace(calls, "scheduled]", "scheduled,mixed_split]");
    assert_string_equal(ideal(split), "33 44 11 22");
    pl_assert_contains(edited(split, "!12 MULS %a SCALAR=10.0", "!12 UB_ALLOC"),
                       "undecided: !13 ADD");
}

static void a_guess_counts_only_if_it_decides_an_extent(void **state)
{
    (void)state;
    const char *text =
        "root f type=DYNAMIC_LOOP_PATH properties=[tiled,valid_shapes,outlined,leaf_symbols]\n"
        "input %x : fp32[1] DDR\n"
        "%y : fp32[4] DDR = CALL %x callee=5 args=[[0,0,4,4,2],[0,0,4,4,3]]\n"
        "output %y\n"
        "leaf g hash=5\n"
        "input %1 : fp32[1] DDR\n"
        "%2 : fp32[4] UB valid=[sym_2_dim_0] = EXPAND %1\n"
        "%3 : fp32[4] UB valid=[2] = NEG %2\n"
        "%4 : fp32[4] DDR = COPY_OUT %3 offset=[0]\n"
        "output %4\n";
    assert_string_equal(ideal(text), "-1 -1 ? ?");
    assert_string_equal(edited(text, "valid=[2]", "valid=[sym_2_dim_0]"), "-1 -1 -1 ? guessed");
}

static void what_cannot_be_run_is_undecided_before_anything_runs(void **state)
{
    (void)state;
    pl_assert_contains(edited(tiles, "%c = !3 NEG", "%c : fp32[2,2] = !3 SHMEM_PUT"),
                       "undecided: !3 SHMEM_PUT: the opcode SHMEM_PUT cannot be executed");
}

static void memory_is_limited_and_dead_buffers_are_freed(void **state)
{
    (void)state;
    const char *graph = "%a : fp32[1,65536] = VEC_DUP SCALAR=1.0\n"
                        "%b = NEG %a\n%c = NEG %b\n%d = NEG %c\n%e = NEG %d\n%f = NEG %e\n"
                        "%s = ROWSUM_SINGLE %f AXIS=1\noutput %s\n";
    assert_string_equal(run_with(graph, (pl_run_options){.memory_limit = 5 << 19}), "-65536");
    pl_assert_contains(run_with(graph, (pl_run_options){.memory_limit = 1 << 20}),
                       "more than the limit of 1 MB");
    pl_assert_contains(edited(graph, "[1,65536]", "[65536,65536]"), "refused: ");
}

static pl_status record_step(void *context, const pl_run_step *step, pl_error *err)
{
    (void)err;
    pl_text_printf(context, "!%lld", (long long)step->site.op->magic);
    for (int k = 0; k < step->read_count; k++)
        pl_text_printf(context, " from %d", step->reads[k].writers[0]);
    pl_text_add(context, ": ");
    print_values(context, &step->writes[0].values);
    pl_text_add(context, "\n");
    return PL_OK;
}

static void the_trace_says_who_wrote_what_each_step_reads(void **state)
{
    (void)state;
    pl_text trace = {0};
    run_with(tiles,
             (pl_run_options){.track_writers = true, .observer = record_step, .context = &trace});
    assert_string_equal(pl_text_intern(&trace), "!1 from -1: 1 2 5 6\n"
                                                "!2 from -1: 3 4 7 8\n"
                                                "!3 from 1: -3 -4 -7 -8\n"
                                                "!4 from 2: -3 -4 -7 -8\n"
                                                "!5 from 0: 1 2 5 6\n");
}

static void a_long_chain_needs_no_stack(void **state)
{
    (void)state;
    enum { LINKS = 50001 };
    pl_text text = {0};
    pl_text_add(&text, "input %0 : fp32[1]\n");
    for (int link = 1; link <= LINKS; link++)
        pl_text_printf(&text, "%%%d = NEG %%%d\n", link, link - 1);
    pl_text_printf(&text, "output %%%d\n", LINKS);
    assert_string_equal(ideal(pl_text_intern(&text)), "-1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_device_mode_rounds_floats),
        cmocka_unit_test(tiles_are_cut_and_joined),
        cmocka_unit_test(a_box_outside_its_buffer_is_named),
        cmocka_unit_test(the_unwritten_mark_spreads_only_to_what_depends_on_it),
        cmocka_unit_test(a_ragged_tail_moves_only_its_valid_rows),
        cmocka_unit_test(an_offset_may_come_from_an_input),
        cmocka_unit_test(ops_wait_for_their_operands_and_atomic_adds_for_the_zeroing),
        cmocka_unit_test(an_update_in_place_keeps_the_rest_and_spares_the_input),
        cmocka_unit_test(an_alias_is_not_run_as_a_copy),
        cmocka_unit_test(bytes_can_be_read_as_another_type),
        cmocka_unit_test(calls_share_a_leaf_through_their_words),
        cmocka_unit_test(a_live_buffer_that_is_overwritten_loses_its_values),
        cmocka_unit_test(calls_that_share_workspace_too_early_lose_values),
        cmocka_unit_test(a_tensor_from_another_core_is_undecided),
        cmocka_unit_test(a_guess_counts_only_if_it_decides_an_extent),
        cmocka_unit_test(what_cannot_be_run_is_undecided_before_anything_runs),
        cmocka_unit_test(memory_is_limited_and_dead_buffers_are_freed),
        cmocka_unit_test(the_trace_says_who_wrote_what_each_step_reads),
        cmocka_unit_test(a_long_chain_needs_no_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
