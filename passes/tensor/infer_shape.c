/* Fills in the types that a graph leaves open, and carries partial valid shapes down from the views
 * that introduce them. Later passes can then take a tensor without a valid shape to be full. It
 * never overrules a declaration: a wrong one is a fault, which the wrapper's rules report. */
#include "tensor/passes.h"

#include "dfx/edit.h"

static bool has_type(const pl_tensor *tensor)
{
    return !tensor->undeclared && tensor->shape && tensor->raw->dtype != PL_DTYPE_UNKNOWN;
}

static bool all_have_types(pl_tensor *const *tensors, int count)
{
    for (int i = 0; i < count; i++)
        if (!has_type(tensors[i]))
            return false;
    return true;
}

static void declare(pl_tensor *tensor, pl_type type)
{
    if (tensor->undeclared || !tensor->shape) {
        tensor->shape = tensor->unpadded_shape = tensor->raw->shape = type.shape;
        tensor->offset = pl_ints_filled(0, type.shape->count);
    }
    if (tensor->raw->dtype == PL_DTYPE_UNKNOWN)
        tensor->raw->dtype = type.dtype;
    tensor->undeclared = false;
}

static pl_status infer_types(pl_pass_context *cx, pl_function *function, pl_op *op, int results)
{
    if (all_have_types(op->outputs, results))
        return PL_OK;
    pl_type types[PL_MAX_RESULTS];
    PL_TRY(pl_op_infer_declared(op, types, cx->err));
    pl_rewrite_require(cx, function, "type", op);
    pl_rewrite_touch(cx, op);
    for (int i = 0; i < results; i++)
        if (types[i].shape)
            declare(op->outputs[i], types[i]);
    return PL_OK;
}

static bool may_give_partial_result(const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++)
        if (!pl_tensor_is_full(op->inputs[i]))
            return true;
    return pl_op_in_family(op, PL_FAMILY_READ);
}

static void infer_valid_shapes(pl_pass_context *cx, pl_function *function, pl_op *op, int results)
{
    if (pl_op_in_family(op, PL_FAMILY_WRITE) || !may_give_partial_result(op))
        return;
    for (int i = 0; i < results; i++) {
        pl_tensor *result = op->outputs[i];
        if (result->valid_shape || result->producers.count != 1)
            continue;
        const pl_syms *valid = pl_op_infer_valid(op, i);
        if (!valid || pl_syms_to_ints(valid) == result->shape)
            continue;
        pl_rewrite_require(cx, function, "valid-shape", op);
        pl_rewrite_touch(cx, op);
        result->valid_shape = valid;
    }
}

static pl_status infer(pl_pass_context *cx, pl_function *function, pl_op *op, void *context)
{
    (void)context;
    if (!pl_op_info_of(op)->infer || !all_have_types(op->inputs, op->input_count))
        return PL_OK;
    int results = pl_op_result_count(op);
    PL_TRY(infer_types(cx, function, op, results));
    if (all_have_types(op->outputs, results))
        infer_valid_shapes(cx, function, op, results);
    return PL_OK;
}

static pl_status run(pl_pass_context *cx)
{
    return pl_visit_ops(cx, pl_graph_entry(cx->graph), infer, NULL);
}

static void check_inputs_have_types(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    for (size_t i = 0; i < function->incasts.count; i++)
        if (!has_type(function->incasts.at[i].tensor))
            pl_check_fail(check, function, NULL, "typed-inputs", "input %zu has no type", i);
}

static void check_results_have_types(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function) {
        for (int i = 0; i < op->output_count; i++) {
            const pl_tensor *result = op->outputs[i];
            if (!has_type(result))
                pl_check_fail(check, function, op, "typed-results",
                              "nothing gives the type of %%%lld", (long long)result->magic);
        }
    }
}

const pl_pass pl_pass_infer_shape = {
    .name = "InferShape",
    .summary = "fills in open types, and carries valid shapes down from views",
    .run = run,
    .establishes = PL_PROP_SHAPED,
    .pre_check = check_inputs_have_types,
    .post_check = check_results_have_types,
};
