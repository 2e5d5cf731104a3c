/* Removes the ops whose results reach no outcast. Inputs stay, read or not: they are the interface.
 */
#include "tensor/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"

static pl_status run(pl_pass_context *cx)
{
    pl_function *function = pl_graph_entry(cx->graph);
    pl_op_list order = {0};
    pl_status status = pl_function_order(function, &order, NULL, cx->err);
    /* Readers first, so that a chain falls in one sweep. */
    while (status == PL_OK && order.count) {
        pl_op *op = PL_POP(&order);
        if (pl_op_is_dead(op) && pl_rewrite_begin(cx, function, "unused", op))
            pl_op_remove(function, op);
    }
    PL_VEC_FREE(&order);
    return status;
}

static void check_there_is_an_outcast(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    if (function->op_count && !function->outcasts.count)
        pl_check_fail(check, function, NULL, "complete",
                      "the function has no output, so all of it would be removed");
}

/* An op that writes part of a shared buffer may be freed by a removal that came after its turn. */
static bool has_own_buffers(pl_pass_context *cx, const pl_op *op)
{
    for (int i = 0; i < op->output_count; i++)
        if (op->outputs[i]->raw->first_tensor->next_on_raw ||
            !pl_tensor_is_stable(cx, op->outputs[i]))
            return false;
    return true;
}

static void check_none_is_left(pl_check_context *check, const pl_graph *graph)
{
    if (pl_check_saw_skips(check))
        return;
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function)
        if (pl_op_is_dead(op) && has_own_buffers(pl_check_pass_context(check), op))
            pl_check_fail(check, function, op, "unused", "nothing reads its result");
}

const pl_pass pl_pass_dead_operation_eliminate = {
    .name = "DeadOperationEliminate",
    .summary = "removes ops whose results reach no output",
    .run = run,
    .pre_check = check_there_is_an_outcast,
    .post_check = check_none_is_left,
};
