/* What can be said of a graph whose ops are not understood. Messages name ops and not magics, so
 * that one fault reads the same in every snapshot. */
#include "ir/opaque.h"
#include "ir/query.h"
#include "judge/rules/rule.h"

static void report_lists(pl_rule_context *cx, const pl_op *op)
{
    pl_names items = {0};
    pl_op_list_of(op, PL_KEY_DEFECTS, &items);
    for (size_t i = 0; i < items.count; i++)
        pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "%s", items.at[i]);
    items.count = 0;
    pl_op_list_of(op, PL_KEY_DOUBTS, &items);
    pl_finding_list *warnings = &cx->findings->warnings;
    for (size_t i = 0; i < items.count && warnings->count < PL_MAX_FAULTS_PER_GROUP; i++)
        pl_finding_blame(pl_finding_add(warnings, PL_KIND_TYPE, "%s", items.at[i]), cx->function,
                         op, NULL);
    PL_VEC_FREE(&items);
}

static void check_acyclic_but_for_loops(pl_rule_context *cx)
{
    pl_function *opened = pl_function_clone(cx->function);
    PL_EACH_OP (op, opened) {
        if (!pl_attrs_flag(op->extra, PL_KEY_LOOPS))
            continue;
        pl_op_set_operands(opened, op, NULL, 0, NULL, 0);
        op->awaited_tokens = NULL;
    }
    pl_op_list order = {0};
    pl_op *on_cycle = NULL;
    if (pl_function_order(opened, &order, &on_cycle, NULL) != PL_OK)
        pl_rule_fail(cx, PL_KIND_STRUCTURE, pl_function_op(cx->function, on_cycle->magic),
                     "ops depend on each other in a cycle");
    PL_VEC_FREE(&order);
    pl_function_free(opened);
}

void pl_check_opaque(pl_rule_context *cx)
{
    PL_EACH_OP (op, cx->function)
        report_lists(cx, op);
    check_acyclic_but_for_loops(cx);
}
