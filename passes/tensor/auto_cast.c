/* Narrows FP32 tensors to the precision that the user asked for. Arguments keep their types and
 * some ops stay wide, so a CAST goes wherever the two widths meet. Ideal values do not change at
 * all: casts do nothing there, and a narrowed constant keeps its ideal value. */
#include "tensor/passes.h"

#include "dfx/edit.h"
#include "ops/keys.h"
#include "ops/widths.h"
#include "tensor/scalar_forms.h"

#include <math.h>

/* By the slots of the graph as it came. */
typedef struct widths {
    pl_dtype narrow;
    bool *op_is_wide, *is_wide, *is_argument, *was_narrowed;
    pl_tensor **twins; /* the same values in the other width */
} widths;

static bool is_fp32(const pl_tensor *tensor)
{
    return tensor->raw->dtype == PL_FP32;
}

static bool can_all_be_cast(pl_pass_context *cx, pl_tensor *const *tensors, int count)
{
    for (int i = 0; i < count; i++)
        if (is_fp32(tensors[i]) &&
            (!pl_tensor_is_stable(cx, tensors[i]) || pl_ints_product(tensors[i]->shape) < 0))
            return false;
    return true;
}

static bool must_stay_wide(pl_pass_context *cx, const pl_op *op)
{
    if (!pl_op_is_pure(op) || pl_tuning_keeps_wide(cx->tuning, op) || pl_op_depends_on_width(op) ||
        !can_all_be_cast(cx, op->inputs, op->input_count) ||
        !can_all_be_cast(cx, op->outputs, op->output_count))
        return true;
    bool writes_part = pl_op_in_family(op, PL_FAMILY_WRITE);
    for (int i = 0; i < op->output_count; i++) {
        const pl_tensor *result = op->outputs[i];
        bool is_direct = writes_part || op->opcode == PL_OP_CAST || op->opcode == PL_OP_CONSTANT;
        if (is_fp32(result) &&
            ((result->is_outcast && is_direct) || (result->producers.count > 1 && !writes_part)))
            return true;
    }
    return false;
}

/* A view of an argument stays wide too, so that only the part in use is cast. */
static pl_status classify(pl_pass_context *cx, pl_function *function, pl_op *op, void *context)
{
    (void)function;
    widths *w = context;
    bool reads_argument = pl_op_in_family(op, PL_FAMILY_READ) &&
                          (op->inputs[0]->is_incast || w->is_argument[op->inputs[0]->slot]);
    w->op_is_wide[op->slot] = reads_argument || must_stay_wide(cx, op);
    for (int i = 0; i < op->output_count; i++) {
        w->is_argument[op->outputs[i]->slot] = reads_argument;
        w->is_wide[op->outputs[i]->slot] |= w->op_is_wide[op->slot];
    }
    return PL_OK;
}

static bool stays_wide(const widths *w, const pl_op *op)
{
    return w->op_is_wide[op->slot] ||
           (pl_op_in_family(op, PL_FAMILY_WRITE) && w->is_wide[op->outputs[0]->slot]);
}

static void narrow_values(pl_pass_context *cx, const pl_op *user, pl_array *array)
{
    size_t clamped = 0, overflowed = 0;
    for (size_t i = 0; i < array->count; i++) {
        double value = array->values[i];
        bool is_mask = pl_stands_for_infinity(array->dtype, value);
        array->values[i] = is_mask ? copysign(pl_dtype_highest(array->dtype), value)
                                   : pl_dtype_round(array->dtype, value);
        clamped += is_mask;
        overflowed += isfinite(value) && isinf(array->values[i]);
    }
    if (clamped)
        pl_remark(cx, user, "%zu of its constant values stand for infinity, and became %s's limit",
                  clamped, pl_dtype_name(array->dtype));
    if (overflowed)
        pl_remark(cx, user, "%zu of its constant values overflow in %s", overflowed,
                  pl_dtype_name(array->dtype));
}

static pl_status build_narrowed(pl_pass_context *cx, pl_function *function, const pl_op *user,
                                const pl_constant *wide, pl_tensor **tensor)
{
    pl_array ideal = {0}, device = {0};
    pl_constant *constant = NULL;
    pl_status status = pl_array_copy(&ideal, &wide->ideal, cx->err);
    if (status == PL_OK)
        status = pl_array_copy(&device, &wide->device, cx->err);
    if (status == PL_OK) {
        ideal.dtype = device.dtype = cx->tuning->precision;
        narrow_values(cx, user, &device);
        status = pl_constant_new(&ideal, &device, &constant, cx->err);
    }
    if (status == PL_OK)
        *tensor = pl_build_constant(function, constant);
    pl_constant_free(constant);
    pl_array_release(&ideal);
    pl_array_release(&device);
    return status;
}

static pl_status build_twin(pl_pass_context *cx, pl_function *function, const pl_op *user,
                            pl_tensor *tensor, pl_tensor **twin)
{
    const pl_constant *constant = pl_tensor_constant(cx, tensor);
    if (!constant) {
        pl_dtype other = is_fp32(tensor) ? cx->tuning->precision : PL_FP32;
        return pl_build(function, (pl_op_spec){PL_OP_CAST, PL_INPUTS(tensor), PL_AS(other)}, twin,
                        cx->err);
    }
    PL_TRY(build_narrowed(cx, function, user, constant, twin));
    pl_op *narrowed = pl_tensor_producer(*twin), *wide = pl_tensor_producer(tensor);
    narrowed->source = wide->source;
    narrowed->lineage.parents = PL_INTS(wide->magic);
    (*twin)->raw->layout = tensor->raw->layout;
    return PL_OK;
}

/* A CAST takes either width as it comes. */
static bool needs_twin(pl_pass_context *cx, const widths *w, const pl_op *op, int index)
{
    const pl_tensor *input = op->inputs[index];
    if (stays_wide(w, op))
        return op->opcode != PL_OP_CAST && w->was_narrowed[input->slot];
    return is_fp32(input) && (op->opcode != PL_OP_CAST || pl_tensor_constant(cx, input));
}

static pl_status convert_inputs(pl_pass_context *cx, pl_function *function, widths *w, pl_op *op)
{
    for (int i = 0; i < op->input_count; i++) {
        if (!needs_twin(cx, w, op, i))
            continue;
        pl_tensor **twin = &w->twins[op->inputs[i]->slot];
        if (!*twin)
            PL_TRY(build_twin(cx, function, op, op->inputs[i], twin));
        pl_replace_input(cx, function, op, i, *twin);
    }
    return PL_OK;
}

static void narrow_results(pl_function *function, widths *w, pl_op *op)
{
    for (int i = 0; i < op->output_count; i++) {
        pl_tensor *result = op->outputs[i];
        if (!is_fp32(result))
            continue;
        if (!result->is_outcast) {
            result->raw->dtype = w->narrow;
            w->was_narrowed[result->slot] = true;
            continue;
        }
        pl_tensor *twin = w->twins[result->slot] =
            pl_tensor_add(function, w->narrow, result->shape);
        twin->valid_shape = result->valid_shape;
        pl_op_set_output(op, i, twin);
        pl_op_place(function, pl_op_add(function, PL_OP_CAST, &twin, 1, &result, 1), op->next);
    }
}

/* Scalars are not tensors, and stay wide. But a mask's must be clamped on the device alone, and
 * only a constant can hold two values. */
static pl_status clamp_mask_scalar(pl_pass_context *cx, pl_function *function, pl_op *op)
{
    const pl_scalar_form *form = pl_scalar_form_of(op);
    double scalar;
    if ((!form && op->opcode != PL_OP_VEC_DUP) || !pl_op_static_scalar(op, &scalar) ||
        !pl_stands_for_infinity(cx->tuning->precision, scalar))
        return PL_OK;
    const pl_tensor *peer = form ? op->inputs[op->input_count - 1] : op->outputs[0];
    if (peer->raw->dtype != cx->tuning->precision || (!form && !pl_tensor_is_full(peer)))
        return PL_OK;
    pl_array value = {PL_FP32, pl_ints_filled(1, peer->shape->count), 1, &scalar};
    pl_tensor *inputs[3], *limit = NULL;
    PL_TRY(build_narrowed(cx, function, op, &(pl_constant){value, value}, &limit));
    for (int i = 0, next = 0; i <= op->input_count; i++)
        inputs[i] = i == (form ? form->operand : 0) ? limit : op->inputs[next++];
    pl_op_set_opcode(op, form ? form->with_tensor : PL_OP_EXPAND);
    op->attrs = pl_attrs_without(pl_attrs_without(op->attrs, PL_KEY_SCALAR), PL_KEY_REVERSED);
    pl_op_set_operands(function, op, inputs, op->input_count + 1, (pl_tensor *[]){op->outputs[0]},
                       1);
    return PL_OK;
}

static bool has_work(pl_pass_context *cx, const widths *w, const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++)
        if (needs_twin(cx, w, op, i))
            return true;
    for (int i = 0; !stays_wide(w, op) && i < op->output_count; i++)
        if (is_fp32(op->outputs[i]))
            return true;
    /* Its operands may have been narrowed by its neighbours, but not its scalar. */
    for (int i = 0; i < op->input_count; i++)
        if (w->was_narrowed[op->inputs[i]->slot] &&
            (op->opcode == PL_OP_CAST || pl_op_has_trait(op, PL_TAKES_SCALAR)))
            return true;
    return false;
}

/* Constants are narrowed when a narrow op reads them, so that a wide op still finds them exact. */
static pl_status convert(pl_pass_context *cx, pl_function *function, pl_op *op, void *context)
{
    widths *w = context;
    if (op->opcode == PL_OP_CONSTANT || !has_work(cx, w, op))
        return PL_OK;
    bool wide = stays_wide(w, op);
    pl_rewrite_require(cx, function, wide ? "keep-wide" : "narrow", op);
    pl_rewrite_touch(cx, op);
    PL_TRY(convert_inputs(cx, function, w, op));
    if (wide)
        return PL_OK;
    narrow_results(function, w, op);
    return clamp_mask_scalar(cx, function, op);
}

/* A model's own cast between FP32 and the narrow type has nothing left to do. */
static pl_status drop_idle_cast(pl_pass_context *cx, pl_function *function, pl_op *op,
                                void *context)
{
    (void)context;
    if (op->opcode == PL_OP_CAST &&
        pl_attrs_int(op->attrs, PL_KEY_CAST_MODE, PL_CAST_DEFAULT) <= PL_CAST_NEAREST_EVEN &&
        pl_can_forward(cx, op, op->inputs[0]) && pl_rewrite_begin(cx, function, "idle-cast", op))
        pl_replace_result(cx, function, op, op->inputs[0]);
    return PL_OK;
}

static pl_status run(pl_pass_context *cx)
{
    if (cx->tuning->precision == PL_FP32)
        return PL_OK;
    pl_function *function = pl_graph_entry(cx->graph);
    size_t tensors = function->tensors.count;
    widths w = {
        .narrow = cx->tuning->precision,
        .op_is_wide = PL_ARENA_NEW(&cx->scratch, bool, function->ops.count),
        .is_wide = PL_ARENA_NEW(&cx->scratch, bool, tensors),
        .is_argument = PL_ARENA_NEW(&cx->scratch, bool, tensors),
        .was_narrowed = PL_ARENA_NEW(&cx->scratch, bool, tensors),
        .twins = PL_ARENA_NEW(&cx->scratch, pl_tensor *, tensors),
    };
    cx->graph->properties |= PL_PROP_NARROWED;
    PL_TRY(pl_visit_ops(cx, function, classify, &w));
    PL_TRY(pl_visit_ops(cx, function, convert, &w));
    return pl_visit_ops(cx, function, drop_idle_cast, NULL);
}

/* Only a CAST changes the width of a float, so an op's operands can be narrowed together. */
static void check_widths_agree(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function) {
        if (!pl_op_in_family(op, PL_FAMILY_MAP) || op->opcode == PL_OP_POW || op->input_count < 2)
            continue;
        pl_dtype a = op->inputs[op->input_count - 2]->raw->dtype;
        pl_dtype b = op->inputs[op->input_count - 1]->raw->dtype;
        if (a != b && pl_dtype_is_float(a) && pl_dtype_is_float(b))
            pl_check_fail(check, function, op, "one-width", "it mixes %s and %s without a cast",
                          pl_dtype_name(a), pl_dtype_name(b));
    }
}

static void check_arithmetic_is_narrow(pl_check_context *check, const pl_graph *graph)
{
    check_widths_agree(check, graph);
    pl_pass_context *cx = pl_check_pass_context(check);
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function)
        if (cx->tuning->precision != PL_FP32 && op->output_count && is_fp32(op->outputs[0]) &&
            op->opcode != PL_OP_CAST && op->opcode != PL_OP_CONSTANT &&
            !pl_op_in_family(op, PL_FAMILY_READ) && !pl_op_in_family(op, PL_FAMILY_WRITE) &&
            !pl_op_has_trait(op, PL_MOVES_ONLY) && !must_stay_wide(cx, op))
            pl_check_fail(check, function, op, "narrowed", "it still computes in FP32");
}

const pl_pass pl_pass_auto_cast = {
    .name = "AutoCast",
    .summary = "narrows fp32 tensors as --precision asks, but for the ops in --keep-fp32",
    .run = run,
    .needs = PL_PROP_SHAPED,
    .pre_check = check_widths_agree,
    .post_check = check_arithmetic_is_narrow,
};
