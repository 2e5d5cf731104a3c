/* Gives a matmul its weights in NZ, the blocked layout that the cube loads without reordering. A
 * conversion is put before each weight, and then paid for at compile time: it cancels against the
 * opposite one, or folds into the constant. Values are always logically ND, so none changes. */
#include "tensor/passes.h"

#include "tensor/rules.h"

enum { WEIGHTS = 1 };

static pl_layout layout_of(const pl_tensor *tensor)
{
    return tensor->raw->layout;
}

static bool is_free_to_convert(pl_pass_context *cx, const pl_tensor *weights)
{
    if (layout_of(weights) != PL_LAYOUT_ND || weights->shape->count < 2)
        return false;
    const pl_op *source = pl_tensor_definition(cx, weights);
    return source &&
           (source->opcode == PL_OP_CONSTANT ||
            (source->opcode == PL_OP_TRANS_DATA && layout_of(source->inputs[0]) == PL_LAYOUT_NZ));
}

/* `context` maps a tensor to its conversion, which all matmuls share. */
static pl_status convert_weights(pl_pass_context *cx, pl_function *function, pl_op *op,
                                 void *context)
{
    if (op->opcode != PL_OP_A_MUL_B || !is_free_to_convert(cx, op->inputs[WEIGHTS]) ||
        !pl_rewrite_begin(cx, function, "weights-to-nz", op))
        return PL_OK;
    pl_tensor *weights = op->inputs[WEIGHTS], *blocked = pl_map_get(context, PL_KEY(weights));
    if (!blocked) {
        PL_TRY(pl_build(function, (pl_op_spec){PL_OP_TRANS_DATA, PL_INPUTS(weights)}, &blocked,
                        cx->err));
        blocked->raw->layout = PL_LAYOUT_NZ;
        pl_map_put(context, PL_KEY(weights), blocked);
    }
    pl_op_set_input(op, WEIGHTS, blocked);
    return PL_OK;
}

static const char *object_to_folding(const pl_match *match)
{
    return pl_quietly_unless(!match->ops[0]->outputs[0]->is_outcast);
}

/* Other readers keep the ND constant. The two share their values, here and in the dump. */
static pl_status fold(const pl_match *match)
{
    match->function->stamp.source = match->ops[1]->source;
    pl_op *blocked = pl_op_add(match->function, PL_OP_CONSTANT, NULL, 0, match->ops[0]->outputs, 1);
    pl_op_set_constant(blocked, match->ops[1]->constant);
    pl_remove_with_producers(match->function, match->ops[0]);
    return PL_OK;
}

static const pl_pattern conversion = {PL_OP_TRANS_DATA, .slot = 1, .shared = true};
static const pl_pattern round_trip = {PL_OP_TRANS_DATA, .inputs = {&conversion}};
static const pl_pattern constant = {PL_OP_CONSTANT, .slot = 1, .shared = true};
static const pl_pattern converted_constant = {PL_OP_TRANS_DATA, .inputs = {&constant}};

static const pl_rule rules[] = {
    {"cancel-conversions", &round_trip, pl_object_to_cancelling, pl_cancel},
    {"fold-conversion", &converted_constant, object_to_folding, fold},
    {0},
};

static pl_status run(pl_pass_context *cx)
{
    pl_map conversions = {0};
    pl_status status = pl_visit_ops(cx, pl_graph_entry(cx->graph), convert_weights, &conversions);
    pl_map_release(&conversions);
    return status == PL_OK ? pl_apply_rules(cx, rules) : status;
}

static void check_blocked_are_matrices(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function)
        for (int i = 0; i < op->output_count; i++)
            if (layout_of(op->outputs[i]) == PL_LAYOUT_NZ && op->outputs[i]->shape->count < 2)
                pl_check_fail(check, function, op, "nz-rank", "NZ needs two axes, but it has %s",
                              pl_ints_text(op->outputs[i]->shape));
}

static void check_no_conversion_is_wasted(pl_check_context *check, const pl_graph *graph)
{
    check_blocked_are_matrices(check, graph);
    for (const pl_rule *rule = rules; rule->name; rule++)
        pl_check_rule_is_spent(check, graph, rule);
}

const pl_pass pl_pass_infer_tensor_format = {
    .name = "InferTensorFormat",
    .summary = "lays matmul weights out as NZ, folding or cancelling the conversions",
    .run = run,
    .needs = PL_PROP_SHAPED,
    .pre_check = check_blocked_are_matrices,
    .post_check = check_no_conversion_is_wasted,
};
