/* Generated environments, and the control flow that they follow. */
#include "exec/unknowns.h"
#include "graph/control_flow.h"
#include "support/findings.h"

#include <math.h>

static const char rows[] =
    "function f hash=7\n"
    "input %x : fp32[-1,4] \"x\"\n"
    "%a : [8,4] = VIEW %x offset=[i*8,0] valid=[RUNTIME_GetInputShapeDim(ARG_x,0)-i*8,4]\n"
    "%y : [-1,4] = ASSEMBLE %a offset=[i*8,0]\n"
    "output %y : \"y\"\n";

static const char *source_around(const char *body)
{
    return pl_intern_format("uint64_t ControlFlowEntry(void *ctx) {\n%s  return 0;\n}\n", body);
}

#define LAUNCH(hash)                                                                               \
    "// #name: f" #hash " #hash: " #hash " #magic: 1\n// #name: root #hash: 99 #magic: 2\n"        \
    "RUNTIME_RootStitch(0ULL);\n"

static pl_environments generate_with(const char *text, const char *body, pl_recipe recipe,
                                     pl_status wanted, const char **described)
{
    pl_graph *graph;
    pl_flow flow = {0};
    pl_environments all = {0};
    pl_assert_ok(pl_graph_parse(text, &graph, &pl_test_error));
    if (body)
        pl_assert_ok(pl_control_flow_parse("flow.cpp", source_around(body), &flow, &pl_test_error));
    pl_assert_fails(pl_environments_generate_in(graph, body ? &flow : NULL, NULL, &recipe, &all,
                                                &pl_test_error),
                    wanted, "");
    pl_text description = {0};
    for (size_t k = 0; k < all.count; k++)
        pl_text_printf(&description, "%s%s", k ? "; " : "", pl_environment_text(&all.at[k], graph));
    *described = pl_text_intern(&description);
    pl_flow_release(&flow);
    pl_graph_free(graph);
    return all;
}

static pl_environments generate(const char *text, uint64_t seed)
{
    const char *described;
    return generate_with(text, NULL, (pl_recipe){seed}, PL_OK, &described);
}

static const char *chosen(const char *text, const char *body, const pl_environment *given)
{
    const char *described;
    pl_environments all =
        generate_with(text, body, (pl_recipe){1, .given = given}, PL_OK, &described);
    pl_environments_release(&all);
    return described;
}

static void the_ragged_last_iteration_comes_first(void **state)
{
    (void)state;
    assert_string_equal(chosen(rows, NULL, NULL),
                        "i=2, x is [21, 4]; i=0, x is [21, 4]; i=1, x is [21, 4]");
    pl_environment given = {0};
    pl_environment_bind(&given, "x", 100);
    assert_string_equal(chosen(rows, NULL, &given),
                        "i=12, x is [100, 4]; i=0, x is [100, 4]; i=11, x is [100, 4]");
    pl_environment_bind(&given, "i", 5);
    assert_string_equal(chosen(rows, NULL, &given), "i=5, x is [100, 4]");
    pl_environment_release(&given);
}

static void the_tail_is_odd_whatever_the_window(void **state)
{
    (void)state;
    const char *wide = pl_test_replace(rows, "[8,4]", "[32,4]");
    while (strstr(wide, "i*8"))
        wide = pl_test_replace(wide, "i*8", "i*32");
    pl_assert_contains(chosen(wide, NULL, NULL), "i=2, x is [85, 4]");
}

static void a_length_reaches_the_end_of_its_box(void **state)
{
    (void)state;
    const char *graph = "input %x : fp32[-1,4] \"x\"\ninput %n : int32[1] \"n\"\n"
                        "%a : [128,4] = VIEW %x offset=[0,0] "
                        "valid=[RUNTIME_GetInputData(ARG_n,RUNTIME_int32_t,0),4]\n"
                        "%y : [128,4] = ASSEMBLE %a offset=[0,0]\noutput %y\n";
    pl_environments all = generate(graph, 1);
    assert_true(pl_environment_array(all.at, "n")->values[0] == 127);
    assert_int_equal(pl_environment_array(all.at, "x")->shape->at[0], 127);
    pl_environments_release(&all);
}

static void long_loops_are_walked_at_their_ends(void **state)
{
    (void)state;
    pl_assert_contains(
        chosen(rows, "LOOP(VAR_j, 0, 500000, 1) {\nLOOP(VAR_i, 0, 3, 1) {\n" LAUNCH(7) "}\n}\n",
               NULL),
        "j=499999, i=2, x is [21, 4]");
}

static void a_loop_may_end_past_the_data(void **state)
{
    (void)state;
    pl_assert_contains(chosen(rows, "LOOP(VAR_i, 0, 5000, 1) {\n" LAUNCH(7) "}\n", NULL),
                       "i=0, x is [21, 4]");
}

static void a_kernel_without_tail_handling_gets_whole_windows(void **state)
{
    (void)state;
    const char *loop =
        "LOOP(VAR_i, 0, (RUNTIME_GetInputShapeDim(ARG_x, 0) + 7) / 8, 1) {\n" LAUNCH(7) "}\n";
    assert_string_equal(chosen(rows, loop, NULL),
                        "i=2, x is [21, 4]; i=0, x is [21, 4]; i=1, x is [21, 4]");
    assert_string_equal(
        chosen(pl_test_replace(rows, "RUNTIME_GetInputShapeDim(ARG_x,0)-i*8", "8"), loop, NULL),
        "i=2, x is [24, 4]; i=0, x is [24, 4]; i=1, x is [24, 4]");
}

static void bounds_grow_until_the_function_is_reached(void **state)
{
    (void)state;
    assert_string_equal(chosen(rows,
                               "if (RUNTIME_GetInputData(ARG_n, RUNTIME_int32_t, 0) > 5000) {\n"
                               "LOOP(VAR_i, 1, 2, 1) {\n" LAUNCH(7) "}\n}\n",
                               NULL),
                        "i=1, x is [21, 4]");
}

static void a_dead_path_is_run_all_the_same(void **state)
{
    (void)state;
    assert_string_equal(chosen(rows, "LOOP(VAR_i, 0, 0, 1) {\n" LAUNCH(7) "}\n", NULL),
                        "i=2, x is [21, 4]; i=0, x is [21, 4]; i=1, x is [21, 4]");
}

static void a_graph_that_never_fits_still_gets_its_likeliest_attempt(void **state)
{
    (void)state;
    const char *described;
    pl_environments all =
        generate_with(pl_test_replace(rows, "%a offset=[i*8,0]", "%a offset=[i*8,1]"), NULL,
                      (pl_recipe){1}, PL_FAULT, &described);
    assert_string_equal(described, "i=0, x is [21, 4]");
    pl_environments_release(&all);
}

static void indexes_are_legal_and_do_not_repeat(void **state)
{
    (void)state;
    pl_environments all = generate("input %t : fp32[12,2]\ninput %k : int64[12] \"k\"\n"
                                   "%n : int32 = CAST %k\n%y = GATHER %t, %n axis=0\noutput %y\n",
                                   1);
    const pl_array *indexes = pl_environment_array(&all.at[0], "k");
    unsigned seen = 0;
    for (size_t k = 0; k < indexes->count; k++)
        seen |= 1U << (int)indexes->values[k];
    assert_int_equal(seen, 0xfff);
    pl_environments_release(&all);
}

static void a_paged_cache_is_never_written_twice_in_one_row(void **state)
{
    (void)state;
    pl_environments all = generate("input %s : fp32[8,5,1,2]\ninput %k : int64[8,5] \"k\"\n"
                                   "input %c : fp32[-1,2,1,2]\n"
                                   "%y = INDEX_OUTCAST %s, %k, %c\noutput %y\n",
                                   1);
    const pl_array *indexes = pl_environment_array(all.at, "k");
    uint64_t seen = 0;
    for (size_t k = 0; k < indexes->count; k++)
        seen |= (uint64_t)1 << (int)indexes->values[k];
    assert_int_equal(__builtin_popcountll(seen), 40);
    pl_environments_release(&all);
}

static void rows_of_indexes_differ(void **state)
{
    (void)state;
    pl_environments all = generate("input %t : fp32[2,8]\ninput %k : int32[2,8] \"k\"\n"
                                   "%y = GATHER_ELEMENT %t, %k axis=1\noutput %y\n",
                                   1);
    const double *indexes = pl_environment_array(all.at, "k")->values;
    assert_true(indexes[0] != indexes[8]);
    pl_environments_release(&all);
}

typedef struct range {
    double lowest, highest;
    int zeros;
} range;

static range range_of(const pl_environment *environment)
{
    const pl_array *array = pl_environment_array(environment, "x");
    range all = {INFINITY, -INFINITY};
    for (size_t k = 0; k < array->count; k++) {
        assert_true(array->values[k] == pl_dtype_round(array->dtype, array->values[k]));
        all = (range){fmin(all.lowest, array->values[k]), fmax(all.highest, array->values[k]),
                      all.zeros + (array->values[k] == 0)};
    }
    return all;
}

static void floats_suit_the_graph(void **state)
{
    (void)state;
    const char *graph = "input %x : fp16[200] \"x\"\n%y = NEG %x\noutput %y\n";
    pl_environments plain = generate(graph, 1), again = generate(graph, 1),
                    other = generate(graph, 2);
    assert_int_equal(plain.count, 1);
    assert_true(range_of(plain.at).lowest < -0.9 && range_of(plain.at).highest <= 1);
    assert_true(range_of(plain.at).lowest == range_of(again.at).lowest);
    assert_true(range_of(plain.at).lowest != range_of(other.at).lowest);

    pl_environments positive = generate(pl_test_replace(graph, "NEG", "LN"), 1);
    assert_true(range_of(positive.at).lowest >= 0.25);

    pl_environments mixed =
        generate(pl_test_replace(graph, "%y = NEG %x",
                                 "input %v : fp16[200]\n%r = SQRT %v\n%y = DIV %x, %r"),
                 1);
    assert_true(range_of(mixed.at).lowest < -0.9);

    pl_environments clipped = generate(pl_test_replace(graph, "NEG %x", "MINS %x SCALAR=6.0"), 1);
    assert_int_equal(clipped.count, 2);
    const range harsh = range_of(&clipped.at[1]);
    assert_true(harsh.lowest < -6 && harsh.highest > 6 && harsh.zeros > 0);

    pl_environments *all[] = {&plain, &again, &other, &positive, &mixed, &clipped};
    for (size_t k = 0; k < PL_COUNT_OF(all); k++)
        pl_environments_release(all[k]);
}

typedef struct itinerary {
    pl_environment environment;
    pl_text text;
} itinerary;

static pl_status note_stop(void *context, const pl_statement *run, pl_error *err)
{
    itinerary *self = context;
    (void)err;
    pl_text_printf(&self->text, "%sf%d", self->text.length ? " " : "", (int)run->hash);
    for (size_t k = 0; k < self->environment.symbols.count; k++)
        pl_text_printf(&self->text, ",%lld", (long long)self->environment.symbols.at[k].value);
    return PL_OK;
}

/* The functions in the order in which they run, each with its loop indexes; or the error. */
static const char *walked(pl_flow *flow, pl_status status)
{
    itinerary self = {0};
    if (status == PL_OK)
        status =
            pl_flow_walk(flow, &(pl_walk){&self.environment, note_stop, &self, PL_MAX_LOOP_TRIPS},
                         &pl_test_error);
    pl_flow_release(flow);
    pl_environment_release(&self.environment);
    const char *stops = pl_text_intern(&self.text);
    return status == PL_OK ? stops : pl_intern(pl_test_error.message);
}

static const char *walked_source(const char *text)
{
    pl_flow flow = {0};
    return walked(&flow, pl_control_flow_parse("flow.cpp", text, &flow, &pl_test_error));
}

static const char nest[] =
    "  int64_t CSE_sd[2];\n"
    "  CSE_sd[0] = (1 + 1);\n"
    "  CSE_sd[1] = (CSE_sd[0] * 2);\n"
    "  LOOP(VAR_i, 0, CSE_sd[1], 2) {\n"
    "    VALUE_i = VAR_i;\n"
    "    if ((VALUE_i == 0)) {\n" LAUNCH(
        1) "    } else {\n"
           "      LOOP(VAR_j, VALUE_i, 4, 1) {\n" LAUNCH(
               2) "      }\n"
                  "    }\n"
                  "  }\n" LAUNCH(3) "  RUNTIME_RootStitch(RUNTIME_FUNCKEY_FINISH);\n";

static void generated_control_flow_is_walked(void **state)
{
    (void)state;
    const char *source = source_around(nest), *stops = "f1,0 f2,2,2 f2,2,3 f3";
    assert_string_equal(walked_source(source), stops);
    assert_string_equal(walked_source(pl_test_replace(source, "\n", " \r\n\r\n")), stops);
    assert_string_equal(walked_source(pl_test_replace(source, "if (", "if\t(")), stops);
}

static const char *walked_edit(const char *old, const char *replacement)
{
    return walked_source(pl_test_replace(source_around(nest), old, replacement));
}

static void damaged_control_flow_is_refused_with_its_line(void **state)
{
    (void)state;
    pl_assert_contains(walked_edit("CSE_sd[1], 2)", "CSE_sd[5], 2)"),
                       "flow.cpp:5: CSE_sd is used before");
    pl_assert_contains(walked_edit("CSE_sd[1], 2)", "CSE_sd[1])"), "flow.cpp:5: expected \",\"");
    pl_assert_contains(walked_edit("if ((", "while (("), "flow.cpp:7: only LOOP and if");
    pl_assert_contains(walked_edit("  return 0;\n}\n", ""), "ends inside ControlFlowEntry");
    pl_assert_contains(walked_source(""), "ends without a ControlFlowEntry");
    pl_text deep = {0};
    for (int depth = 0; depth <= PL_FLOW_MAX_DEPTH; depth++)
        pl_text_add(&deep, "if (1) {\n");
    pl_assert_contains(walked_source(source_around(pl_text_intern(&deep))), "past the limit of 64");
}

static void loops_that_do_not_end_are_refused(void **state)
{
    (void)state;
    pl_assert_contains(walked_edit("CSE_sd[1], 2)", "CSE_sd[1], 0)"), "its step is 0");
    pl_assert_contains(walked_edit("CSE_sd[1], 2)", "9223372036854775807, 2)"),
                       "past the limit of 1000000 iterations");
}

static const char *walked_program(const char *text)
{
    pl_snapshot program;
    pl_flow flow = {0};
    pl_assert_ok(pl_snapshot_parse("program", text, strlen(text), NULL, &program, &pl_test_error));
    program.entry_hash = 10;
    const pl_status status = pl_control_flow_of_program(&program, &flow, &pl_test_error);
    pl_snapshot_release(&program);
    return walked(&flow, status);
}

static void recorded_loops_take_the_path_whose_conditions_hold(void **state)
{
    (void)state;
    const char *program = "function entry hash=10 type=DYNAMIC\n!1 CALL callee=11\n"
                          "function turns hash=11 type=DYNAMIC_LOOP loop=i begin=0 end=3 step=1 "
                          "paths=[[1,[i==1],[0]],[2,[i==1],[1]]]\n"
                          "!1 CALL callee=1\n!2 CALL callee=2\n"
                          "function one hash=1\n%a : fp32[1] = VEC_DUP SCALAR=1.0\n"
                          "function two hash=2\n%a : fp32[1] = VEC_DUP SCALAR=2.0\n";
    assert_string_equal(walked_program(program), "f1,0 f2,1 f1,2");
    pl_assert_contains(walked_program(pl_test_replace(program, "callee=2", "callee=10")),
                       "calls nest past");
    pl_assert_contains(walked_program(pl_test_replace(program, "callee=2", "callee=3")),
                       "no function has the hash 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ragged_last_iteration_comes_first),
        cmocka_unit_test(a_kernel_without_tail_handling_gets_whole_windows),
        cmocka_unit_test(bounds_grow_until_the_function_is_reached),
        cmocka_unit_test(a_dead_path_is_run_all_the_same),
        cmocka_unit_test(a_graph_that_never_fits_still_gets_its_likeliest_attempt),
        cmocka_unit_test(indexes_are_legal_and_do_not_repeat),
        cmocka_unit_test(floats_suit_the_graph),
        cmocka_unit_test(generated_control_flow_is_walked),
        cmocka_unit_test(damaged_control_flow_is_refused_with_its_line),
        cmocka_unit_test(loops_that_do_not_end_are_refused),
        cmocka_unit_test(recorded_loops_take_the_path_whose_conditions_hold),
        cmocka_unit_test(the_tail_is_odd_whatever_the_window),
        cmocka_unit_test(a_length_reaches_the_end_of_its_box),
        cmocka_unit_test(long_loops_are_walked_at_their_ends),
        cmocka_unit_test(a_loop_may_end_past_the_data),
        cmocka_unit_test(a_paged_cache_is_never_written_twice_in_one_row),
        cmocka_unit_test(rows_of_indexes_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
