#include "support/pass_fixture.h"

#include "dfx/compile.h"
#include "graph/snapshot.h"

int pl_fixture_setup(void **state)
{
    pl_fixture *fx = PL_NEW(pl_fixture, 1);
    fx->tuning.precision = PL_FP32;
    fx->platform = pl_platform_a2;
    *state = fx;
    return 0;
}

static void unload(pl_fixture *fx)
{
    pl_graph_free(fx->graph);
    fx->graph = NULL;
    pl_text_release(&fx->remarks);
}

int pl_fixture_teardown(void **state)
{
    unload(*state);
    free(*state);
    return 0;
}

void pl_test_adopt(pl_fixture *fx, pl_graph *graph)
{
    unload(fx);
    graph->platform = fx->platform;
    fx->graph = graph;
}

void pl_test_load(pl_fixture *fx, const char *text)
{
    pl_graph *graph = NULL;
    pl_assert_ok(pl_graph_parse(text, &graph, &pl_test_error));
    pl_test_adopt(fx, graph);
}

static void explain(const pl_findings *findings)
{
    const pl_finding_list *list = findings->faults.count ? &findings->faults : &findings->undecided;
    if (!list->count)
        return;
    const pl_finding *first = &list->at[0];
    const pl_suspect *suspect = &first->suspects[0];
    pl_error_set(
        &pl_test_error, "%s: %s%s", first->pass ? first->pass : "the input", first->message,
        first->suspect_count
            ? pl_intern_format(" (at !%s %s)", pl_suspect_reference(suspect), suspect->opcode)
            : "");
}

static void grant_needs(pl_fixture *fx, const pl_plan *plan)
{
    pl_properties established = 0, granted = 0;
    for (size_t i = 0; i < plan->count; i++) {
        granted |= plan->at[i].pass->needs & ~established & ~fx->graph->properties;
        established |= plan->at[i].pass->establishes;
    }
    fx->graph->properties |= granted;
}

static pl_status run_and_release(pl_fixture *fx, pl_compile_options *options)
{
    options->tuning = fx->tuning;
    options->verify = true;
    options->filter = fx->filter;
    options->filter_context = fx->filter_context;
    grant_needs(fx, &options->plan);
    pl_compile_result result;
    pl_status status = pl_compile(fx->graph, options, &result, &pl_test_error);
    if (status != PL_BAD_INPUT)
        explain(&result.findings);
    pl_text_add(&fx->remarks, pl_text_string(&result.remarks));
    fx->rewrites = 0;
    for (size_t i = 0; i < result.record.passes.count; i++)
        fx->rewrites += result.record.passes.at[i].rewrites;
    pl_compile_result_release(&result);
    PL_VEC_FREE(&options->plan);
    return status;
}

pl_status pl_test_try(pl_fixture *fx, const char *passes)
{
    pl_names names = {0};
    for (const char *at = passes; *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        PL_PUSH(&names, pl_intern_span(at, length));
        at += length;
    }
    pl_compile_options options = pl_compile_defaults();
    pl_status status = pl_plan_add_named(&options.plan, &names, &pl_test_error);
    PL_VEC_FREE(&names);
    pl_assert_ok(status);
    return run_and_release(fx, &options);
}

pl_status pl_test_try_pass(pl_fixture *fx, const pl_pass *pass)
{
    pl_compile_options options = pl_compile_defaults();
    pl_plan_add(&options.plan, pass);
    return run_and_release(fx, &options);
}

const char *pl_test_check(const pl_fixture *fx, pl_pass_check *check)
{
    pl_gate gate = {.pass = "test"};
    pl_pass_context cx = {fx->graph, &fx->tuning, .err = &pl_test_error, .gate = &gate};
    pl_finding_list faults = {0};
    pl_gate_run_check(&cx, check, PL_KIND_POST_CHECK, &faults);
    pl_text lines = {0};
    for (size_t i = 0; i < faults.count; i++)
        pl_text_printf(&lines, "%s\n", faults.at[i].message);
    PL_VEC_FREE(&faults);
    pl_gate_release(&gate);
    return pl_text_intern(&lines);
}

/* Counts the ops of that opcode, and finds the nth. */
static int find_ops(const pl_graph *graph, pl_opcode opcode, int nth, pl_op **found)
{
    int count = 0;
    for (size_t i = 0; i < pl_graph_part_count(graph); i++)
        PL_EACH_OP (op, pl_graph_part(graph, i))
            if (op->opcode == opcode && count++ == nth)
                *found = op;
    return count;
}

int pl_test_count(const pl_fixture *fx, pl_opcode opcode)
{
    pl_op *first;
    return find_ops(fx->graph, opcode, 0, &first);
}

pl_op *pl_test_op(const pl_fixture *fx, pl_opcode opcode, int nth)
{
    pl_op *found = NULL;
    if (find_ops(fx->graph, opcode, nth, &found) <= nth)
        fail_msg("there is no %s number %d in:\n%s", pl_opcode_name(opcode), nth, pl_test_ir(fx));
    return pl_must_have(found);
}

const char *pl_test_opcodes(const pl_fixture *fx)
{
    pl_text text = {0};
    for (size_t i = 0; i < pl_graph_part_count(fx->graph); i++)
        PL_EACH_OP (op, pl_graph_part(fx->graph, i))
            pl_text_printf(&text, "%s%s", text.length ? " " : "", op->name);
    return pl_text_intern(&text);
}

const char *pl_test_ir(const pl_fixture *fx)
{
    pl_text text = {0};
    pl_graph_print(&text, fx->graph, PL_NOTATION_SHORT);
    return pl_text_intern(&text);
}
