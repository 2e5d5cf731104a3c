#include "dfx/gate.h"

#include "dfx/guard.h"
#include "dfx/rewrite_names.h"
#include "ir/query.h"
#include "judge/rules.h"
#include "ops/widths.h"

#include <assert.h>

struct pl_check_context {
    pl_pass_context *cx;
    const char *kind;
    pl_finding_list *faults;
    int failures;
};

void pl_rewrite_require(pl_pass_context *cx, pl_function *function, const char *rule, pl_op *anchor)
{
    pl_gate *gate = cx->gate;
    gate->current = (pl_rewrite){gate->pass, pl_intern(rule), function, anchor};
    pl_namer_begin_rewrite(gate->namer, &gate->current);
    function->stamp.before = anchor;
    function->stamp.source = anchor ? anchor->source : (pl_source){0};
    function->stamp.lineage = (pl_lineage){
        .pass = gate->pass,
        .rule = gate->current.rule,
        .rewrite = ++gate->made,
        .parents = anchor ? pl_ints_of(&anchor->magic, 1) : NULL,
    };
}

bool pl_rewrite_begin(pl_pass_context *cx, pl_function *function, const char *rule, pl_op *anchor)
{
    pl_gate *gate = cx->gate;
    if (gate->most_ops && (int64_t)function->ops.count > gate->most_ops)
        pl_guard_stop_growth();
    if (gate->filter) {
        pl_rewrite asked = {gate->pass, pl_intern(rule), function, anchor};
        asked.name = pl_namer_name(gate->namer, &asked);
        if (!gate->filter(gate->filter_context, &asked)) {
            gate->skipped++;
            return false;
        }
    }
    pl_rewrite_require(cx, function, rule, anchor);
    return true;
}

static const pl_ints *with_parent(const pl_ints *parents, int64_t magic)
{
    int count = parents ? parents->count : 0;
    for (int i = 0; i < count; i++)
        if (parents->at[i] == magic)
            return parents;
    int64_t *magics = PL_NEW(int64_t, count + 1);
    for (int i = 0; i < count; i++)
        magics[i] = parents->at[i];
    magics[count] = magic;
    parents = pl_ints_of(magics, count + 1);
    free(magics);
    return parents;
}

static pl_lineage *current_lineage(const pl_pass_context *cx)
{
    assert(cx->gate->current.function && "no rewrite has begun");
    return &cx->gate->current.function->stamp.lineage;
}

void pl_rewrite_absorb(pl_pass_context *cx, const pl_op *parent)
{
    pl_lineage *lineage = current_lineage(cx);
    lineage->parents = with_parent(lineage->parents, parent->magic);
}

void pl_rewrite_touch(pl_pass_context *cx, pl_op *op)
{
    op->lineage = *current_lineage(cx);
    op->lineage.parents = with_parent(op->lineage.parents, op->magic);
}

static char *formatted(const char *format, va_list arguments) PL_PRINTF(1, 0);
static char *formatted(const char *format, va_list arguments)
{
    pl_text text = {0};
    pl_text_vprintf(&text, format, arguments);
    return pl_text_take(&text);
}

void pl_remark(pl_pass_context *cx, const pl_op *op, const char *format, ...)
{
    pl_text *log = &cx->gate->remarks;
    if (op) {
        pl_text_printf(log, "!%lld ", (long long)op->magic);
        pl_text_add_printable(log, op->name);
        const char *origin = pl_op_origin(op);
        if (origin) {
            pl_text_add(log, " from ");
            pl_text_add_printable(log, origin);
        }
        pl_text_add(log, ": ");
    }
    va_list arguments;
    va_start(arguments, format);
    char *remark = formatted(format, arguments);
    va_end(arguments);
    pl_text_add_printable(log, remark);
    pl_text_add_char(log, '\n');
    free(remark);
}

void pl_check_fail(pl_check_context *check, const pl_function *function, const pl_op *op,
                   const char *rule, const char *format, ...)
{
    if (++check->failures > PL_MAX_FAULTS_PER_GROUP)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *message = formatted(format, arguments);
    va_end(arguments);
    pl_finding *finding = pl_finding_add(check->faults, check->kind, "%s: %s", rule, message);
    pl_finding_blame(finding, function, op, NULL);
    free(message);
}

bool pl_check_saw_skips(const pl_check_context *check)
{
    return check->cx->gate->skipped > 0;
}

pl_pass_context *pl_check_pass_context(pl_check_context *check)
{
    return check->cx;
}

bool pl_tuning_keeps_wide(const pl_tuning *tuning, const pl_op *op)
{
    return tuning->precision != PL_FP32 && tuning->keep_fp32 &&
           pl_origin_is_listed(pl_op_origin(op), tuning->keep_fp32);
}

static void end_phase(pl_pass_context *cx)
{
    pl_arena_release(&cx->scratch);
    cx->scratch = (pl_arena){0};
    pl_map_release(&cx->gate->unstable);
    cx->gate->unstable = (pl_map){0};
    cx->gate->indexed = false;
}

static void clear_stamp(pl_function *function)
{
    if (function)
        memset(&function->stamp, 0, sizeof function->stamp);
}

pl_status pl_gate_run_pass(pl_pass_context *cx, const pl_pass *pass)
{
    pl_status status = pass->run(cx);
    pl_namer_end_pass(cx->gate->namer);
    clear_stamp(cx->graph->main);
    for (size_t i = 0; i < pl_graph_part_count(cx->graph); i++)
        clear_stamp(pl_graph_part(cx->graph, i));
    end_phase(cx);
    return status;
}

bool pl_gate_run_check(pl_pass_context *cx, pl_pass_check *check, const char *kind,
                       pl_finding_list *faults)
{
    pl_check_context context = {cx, kind, faults, 0};
    if (check)
        check(&context, cx->graph);
    end_phase(cx);
    return context.failures == 0;
}

void pl_gate_release(pl_gate *gate)
{
    pl_text_release(&gate->remarks);
    pl_map_release(&gate->unstable);
}
