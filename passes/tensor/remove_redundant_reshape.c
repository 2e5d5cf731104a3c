/* Drops reshapes that change nothing, and makes one of each chain. A reshape packs the valid
 * elements of its input, so only full tensors are touched. */
#include "tensor/passes.h"

#include "tensor/rules.h"

static bool is_full_reshape(const pl_op *op)
{
    return pl_tensor_is_full(op->inputs[0]) && pl_tensor_is_full(op->outputs[0]) &&
           op->inputs[0]->raw->dtype == op->outputs[0]->raw->dtype;
}

static const char *object_to_chain(const pl_match *match)
{
    if (!is_full_reshape(match->ops[0]) || !is_full_reshape(match->ops[1]))
        return "only part of a tensor may be valid";
    return NULL;
}

static const char *object_to_identity(const pl_match *match)
{
    return pl_quietly_unless(is_full_reshape(match->ops[0]) && pl_can_bypass(match));
}

static const pl_pattern inner = {PL_OP_RESHAPE, .slot = 1, .shared = true};
static const pl_pattern chain = {PL_OP_RESHAPE, .inputs = {&inner}};
static const pl_pattern single = {PL_OP_RESHAPE};

static const pl_rule rules[] = {
    {"reshape-chain", &chain, object_to_chain, pl_skip_inner},
    {"reshape-identity", &single, object_to_identity, pl_bypass},
    {0},
};

static pl_status run(pl_pass_context *cx)
{
    return pl_apply_rules(cx, rules);
}

static void check_counts_are_kept(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function) {
        if (op->opcode != PL_OP_RESHAPE || !pl_op_is_pure(op) || !is_full_reshape(op))
            continue;
        const pl_ints *from = op->inputs[0]->shape, *to = op->outputs[0]->shape;
        if (pl_ints_product(from) != pl_ints_product(to))
            pl_check_fail(check, function, op, "reshape-count", "%s cannot become %s",
                          pl_ints_text(from), pl_ints_text(to));
    }
}

static void check_none_is_left(pl_check_context *check, const pl_graph *graph)
{
    check_counts_are_kept(check, graph);
    for (const pl_rule *rule = rules; rule->name; rule++)
        pl_check_rule_is_spent(check, graph, rule);
}

const pl_pass pl_pass_remove_redundant_reshape = {
    .name = "RemoveRedundantReshape",
    .summary = "drops reshapes that change nothing, and collapses chains of them",
    .run = run,
    .pre_check = check_counts_are_kept,
    .post_check = check_none_is_left,
};
