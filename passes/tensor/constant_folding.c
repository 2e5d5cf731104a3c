/* Replaces ops on constants by their results. Each op is evaluated twice, on the ideal values and
 * on the device's, so that folding changes neither mode's answer by a bit. */
#include "tensor/passes.h"

#include "dfx/edit.h"
#include "ops/keys.h"

/* A result may be as large as its inputs together, or this large. A broadcast or a fill that is
 * larger costs less to compute than to store. */
enum { FREE_ELEMENTS = 1 << 16 };

typedef struct results {
    pl_array values[PL_MAX_RESULTS];
} results;

static void release_results(results *r)
{
    for (int i = 0; i < PL_MAX_RESULTS; i++)
        pl_array_release(&r->values[i]);
}

static bool is_computed_from_constants(pl_pass_context *cx, const pl_op *op)
{
    int count = pl_op_result_count(op);
    if (op->opcode == PL_OP_CONSTANT || !count || pl_attrs_find(op->attrs, PL_KEY_DYN_SCALAR))
        return false;
    for (int i = 0; i < op->input_count; i++)
        if (!pl_tensor_constant(cx, op->inputs[i]))
            return false;
    for (int i = 0; i < count; i++)
        if (pl_tensor_definition(cx, op->outputs[i]) != op || !pl_tensor_is_full(op->outputs[i]))
            return false;
    /* An outcast is filled by a copy of its constant, which is as folded as it gets. */
    return !(op->outputs[0]->is_outcast && pl_op_in_family(op, PL_FAMILY_COPY));
}

static double count_elements(pl_tensor *const *tensors, int count)
{
    double elements = 0;
    for (int i = 0; i < count; i++)
        elements += (double)pl_ints_product(tensors[i]->shape);
    return elements;
}

static pl_status evaluate(pl_pass_context *cx, const pl_op *op, pl_mode mode, results *out,
                          pl_error *err)
{
    pl_array *inputs = PL_NEW(pl_array, op->input_count);
    for (int i = 0; i < op->input_count; i++)
        inputs[i] = *pl_constant_value(pl_tensor_constant(cx, op->inputs[i]), mode);
    pl_status status = pl_op_compute(op, inputs, mode, out->values, err);
    free(inputs);
    for (int i = 0; status == PL_OK && i < pl_op_result_count(op); i++)
        if (out->values[i].shape != op->outputs[i]->shape)
            status = pl_fail(err, PL_UNDECIDED, "only part of its result is valid");
    return status;
}

static void give_value(pl_function *function, pl_tensor *result, pl_constant *constant)
{
    if (result->is_outcast) {
        pl_tensor *value = pl_build_constant(function, constant);
        pl_op_add(function, PL_OP_REGISTER_COPY, &value, 1, &result, 1);
    } else if (result->consumers.count) {
        pl_op_set_constant(pl_op_add(function, PL_OP_CONSTANT, NULL, 0, &result, 1), constant);
    }
}

static pl_status replace(pl_pass_context *cx, pl_function *function, pl_op *op, results *ideal,
                         results *device)
{
    for (int i = 0; i < op->input_count; i++)
        pl_rewrite_absorb(cx, pl_tensor_producer(op->inputs[i]));
    for (int i = 0; i < pl_op_result_count(op); i++) {
        pl_constant *constant;
        PL_TRY(pl_constant_new(&ideal->values[i], &device->values[i], &constant, cx->err));
        give_value(function, op->outputs[i], constant);
        pl_constant_free(constant);
    }
    pl_remove_with_producers(function, op);
    return PL_OK;
}

static pl_status fold(pl_pass_context *cx, pl_function *function, pl_op *op, void *context)
{
    (void)context;
    if (!is_computed_from_constants(cx, op))
        return PL_OK;
    double before = count_elements(op->inputs, op->input_count);
    double after = count_elements(op->outputs, pl_op_result_count(op));
    if (after > before && after > FREE_ELEMENTS) {
        pl_remark(cx, op, "not folded: %.0f constant elements would become %.0f", before, after);
        return PL_OK;
    }
    results ideal = {0}, device = {0};
    pl_error why;
    pl_status status = PL_OK;
    if (evaluate(cx, op, PL_IDEAL, &ideal, &why) != PL_OK ||
        evaluate(cx, op, PL_DEVICE, &device, &why) != PL_OK)
        pl_remark(cx, op, "not folded: %s", why.message);
    else if (pl_rewrite_begin(cx, function, "fold", op))
        status = replace(cx, function, op, &ideal, &device);
    release_results(&ideal);
    release_results(&device);
    return status;
}

static pl_status run(pl_pass_context *cx)
{
    return pl_visit_ops(cx, pl_graph_entry(cx->graph), fold, NULL);
}

static void check_constants_fit(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function) {
        if (op->opcode != PL_OP_CONSTANT || op->output_count != 1)
            continue;
        const pl_tensor *result = op->outputs[0];
        if (!op->constant || op->constant->device.shape != result->shape ||
            op->constant->device.dtype != result->raw->dtype)
            pl_check_fail(check, function, op, "constant-fits",
                          "it has no value of its result's type and shape");
    }
}

static bool is_storable(const pl_array *array)
{
    for (size_t i = 0; i < array->count; i++) {
        double value = array->values[i];
        if (value == value && pl_dtype_round(array->dtype, value) != value)
            return false;
    }
    return true;
}

static void check_constants_are_storable(pl_check_context *check, const pl_graph *graph)
{
    check_constants_fit(check, graph);
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function)
        if (op->constant && op->lineage.pass && !is_storable(&op->constant->device))
            pl_check_fail(check, function, op, "constant-rounded",
                          "its device value is not one that %s can hold",
                          pl_dtype_name(op->constant->device.dtype));
}

const pl_pass pl_pass_constant_folding = {
    .name = "ConstantFolding",
    .summary = "evaluates ops on constants, keeping the ideal and the device value",
    .run = run,
    .pre_check = check_constants_fit,
    .post_check = check_constants_are_storable,
};
