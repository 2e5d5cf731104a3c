/* Declared types against the op table. */
#include "judge/rules/rule.h"
#include "ops/ops.h"

static bool is_static(const pl_tensor *tensor)
{
    return !tensor->undeclared && tensor->shape && pl_ints_product(tensor->shape) >= 0;
}

static bool has_static_operands(const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++) {
        if (!is_static(op->inputs[i]))
            return false;
    }
    for (int i = 0; i < op->output_count; i++) {
        if (!is_static(op->outputs[i]))
            return false;
    }
    return true;
}

static void check_against_table(pl_rule_context *cx, const pl_op *op)
{
    pl_type types[PL_MAX_RESULTS] = {0};
    pl_error reason;
    const pl_status status = pl_op_infer_declared(op, types, &reason);
    if (status == PL_FAULT)
        pl_rule_fail(cx, PL_KIND_TYPE, op, "%s", reason.message);
    if (status != PL_OK)
        return;
    for (int i = 0; i < PL_MIN(pl_op_result_count(op), op->output_count); i++) {
        const pl_tensor *output = op->outputs[i];
        if (types[i].shape && types[i].shape != output->shape)
            pl_rule_fail(cx, PL_KIND_TYPE, op, "%s gives the shape %s, but %%%lld is declared %s",
                         op->name, pl_ints_text(types[i].shape), (long long)output->magic,
                         pl_ints_text(output->shape));
        else if (types[i].dtype != PL_DTYPE_UNKNOWN && types[i].dtype != output->raw->dtype)
            pl_rule_fail(cx, PL_KIND_TYPE, op, "%s gives %s, but %%%lld is declared %s", op->name,
                         pl_dtype_name(types[i].dtype), (long long)output->magic,
                         pl_dtype_name(output->raw->dtype));
    }
}

/* The interpreter computes in doubles, so it would not notice a cast that a pass forgot. */
static void check_one_float_type(pl_rule_context *cx, const pl_op *op)
{
    const pl_tensor *first = NULL;
    for (int i = 0; i <= op->input_count; i++) {
        const pl_tensor *operand = i < op->input_count ? op->inputs[i] : op->outputs[0];
        if (operand->undeclared || !pl_dtype_is_float(operand->raw->dtype))
            continue;
        if (!first)
            first = operand;
        if (operand->raw->dtype != first->raw->dtype) {
            pl_rule_fail(cx, PL_KIND_TYPE, op, "%s mixes %s (%%%lld) and %s (%%%lld) with no cast",
                         op->name, pl_dtype_name(first->raw->dtype), (long long)first->magic,
                         pl_dtype_name(operand->raw->dtype), (long long)operand->magic);
            return;
        }
    }
}

static bool may_mix_types(const pl_op *op)
{
    return op->opcode == PL_OP_POW || op->opcode == PL_OP_AXPY ||
           op->opcode == PL_OP_EXPANDEXPDIF || op->opcode == PL_OP_LOGICALAND;
}

void pl_check_types(pl_rule_context *cx)
{
    /* Elsewhere declared shapes may be padded, stale or wider than the data. */
    const bool shaped = pl_graph_has(cx->graph, PL_PROP_SHAPED);
    PL_EACH_OP (op, cx->function) {
        const pl_op_info *info = pl_op_info_of(op);
        if (!info->infer || op->input_count < info->fewest_inputs ||
            op->input_count > info->most_inputs || !op->output_count)
            continue;
        if (shaped && has_static_operands(op))
            check_against_table(cx, op);
        else if (info->formula && !may_mix_types(op))
            check_one_float_type(cx, op);
    }
}
