/* What surrounds every shape rule and kernel: operand counts, unwritten marks and rounding. */
#include "ops/kernels.h"

#include "ir/query.h"
#include "ops/widths.h"

#include <math.h>

pl_status pl_op_infer(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    const pl_op_info *info = pl_op_info_of(op);
    if (op->input_count < info->fewest_inputs || op->input_count > info->most_inputs) {
        bool few = op->input_count < info->fewest_inputs;
        return pl_fail(err, PL_FAULT, "%s takes at %s %d inputs, not %d", op->name,
                       few ? "least" : "most", few ? info->fewest_inputs : info->most_inputs,
                       op->input_count);
    }
    if (!info->infer)
        return pl_fail(err, PL_UNDECIDED, "the meaning of %s is not known", op->name);
    if (op->output_count == 0)
        return pl_fail(err, PL_FAULT, "%s has no output", op->name);
    for (int i = 0; i < op->input_count; i++)
        if (!in[i].shape || in[i].shape->count > PL_MAX_RANK)
            return pl_fail(err, PL_UNDECIDED, "input %d has no shape of at most %d axes", i,
                           PL_MAX_RANK);
    return info->infer(op, in, out, err);
}

static void declared_results(const pl_op *op, pl_type *out)
{
    for (int i = 0; i < PL_MAX_RESULTS; i++) {
        const pl_tensor *tensor = i < pl_op_result_count(op) ? op->outputs[i] : NULL;
        out[i] = tensor && !tensor->undeclared ? (pl_type){tensor->raw->dtype, tensor->shape}
                                               : (pl_type){PL_DTYPE_UNKNOWN};
    }
}

pl_status pl_op_infer_declared(const pl_op *op, pl_type *out, pl_error *err)
{
    pl_type *in = PL_NEW(pl_type, op->input_count);
    for (int i = 0; i < op->input_count; i++)
        in[i] = (pl_type){op->inputs[i]->raw->dtype,
                          op->inputs[i]->undeclared ? NULL : op->inputs[i]->shape};
    declared_results(op, out);
    pl_status status = pl_op_infer(op, in, out, err);
    free(in);
    return status;
}

/* Maps and moves place their marks exactly. In any other kernel a mark acts as a NaN. */
static void restore_marks(const pl_kernel_call *call, pl_array *result)
{
    if (!call->reads_unwritten || pl_op_in_family(call->op, PL_FAMILY_MAP) ||
        pl_op_has_trait(call->op, PL_MOVES_ONLY))
        return;
    for (size_t i = 0; i < result->count; i++)
        if (isnan(result->values[i]))
            result->values[i] = pl_unwritten();
}

void pl_result_round(pl_array *result, pl_mode mode)
{
    bool whole = !pl_dtype_is_float(result->dtype);
    for (size_t i = 0; whole && i < result->count; i++)
        if (isnan(result->values[i]) && !pl_is_unwritten(result->values[i]))
            result->values[i] = result->dtype == PL_BOOL;
    if (whole || mode == PL_DEVICE)
        pl_dtype_round_all(result->dtype, result->values, result->count);
}

pl_status pl_op_evaluate_exactly(const pl_kernel_call *call, pl_error *err)
{
    const pl_op *op = call->op;
    if (!pl_op_info_of(op)->kernel)
        return pl_fail(err, PL_UNDECIDED, "the meaning of %s is not known", op->name);
    int results = pl_op_result_count(op);
    if (results < pl_op_info_of(op)->results)
        return pl_fail(err, PL_FAULT, "%s has %d results, not %d", op->name,
                       pl_op_info_of(op)->results, results);
    bool empty = true;
    for (int i = 0; i < results; i++) {
        empty = empty && call->out[i].count == 0;
        if (call->mode == PL_DEVICE && !pl_dtype_is_executable(call->out[i].dtype))
            return pl_fail(err, PL_UNDECIDED, "the rounding of %s is not known",
                           pl_dtype_name(call->out[i].dtype));
    }
    if (empty)
        return PL_OK;
    PL_TRY(pl_op_info_of(op)->kernel(call, err));
    for (int i = 0; i < results; i++)
        restore_marks(call, &call->out[i]);
    return PL_OK;
}

pl_status pl_op_evaluate(const pl_kernel_call *call, pl_error *err)
{
    PL_TRY(pl_op_evaluate_exactly(call, err));
    for (int i = 0; i < pl_op_result_count(call->op); i++)
        pl_result_round(&call->out[i], call->mode);
    return PL_OK;
}

static pl_status read_box(const pl_op *op, const pl_array *source, pl_array *box, pl_error *err)
{
    const pl_ints *offset = pl_syms_to_ints(pl_move_offset(&op->move));
    const pl_ints *base = pl_syms_to_ints(pl_tensor_offset(op->inputs[0]));
    int rank = box->shape->count;
    if (!offset || !base || offset->count != rank || base->count != rank ||
        source->shape->count != rank || source->dtype != box->dtype ||
        pl_op_has_trait(op, PL_TRANSPOSES) || pl_attrs_flag(op->attrs, PL_KEY_L0_TRANSPOSE))
        return pl_fail(err, PL_UNDECIDED, "%s does not read a plain, fixed box", op->name);
    int64_t from[PL_MAX_RANK], to[PL_MAX_RANK], first = 0;
    pl_shape_strides(source->shape, from);
    pl_shape_strides(box->shape, to);
    for (int axis = 0; axis < rank && box->count; axis++) {
        int64_t start;
        if (__builtin_sub_overflow(offset->at[axis], base->at[axis], &start) || start < 0 ||
            start > source->shape->at[axis] - box->shape->at[axis])
            return pl_fail(err, PL_FAULT, "the box %s at %s is outside %s",
                           pl_ints_text(box->shape), pl_ints_text(offset),
                           pl_ints_text(source->shape));
        first += start * from[axis];
    }
    if (box->count)
        pl_copy_strided(box->values, to, source->values + first, from, box->shape->at, rank);
    return PL_OK;
}

pl_status pl_op_compute(const pl_op *op, const pl_array *in, pl_mode mode, pl_array *out,
                        pl_error *err)
{
    pl_type results[PL_MAX_RESULTS], *types = PL_NEW(pl_type, op->input_count);
    for (int i = 0; i < op->input_count; i++)
        types[i] = (pl_type){in[i].dtype, in[i].shape};
    memset(out, 0, PL_MAX_RESULTS * sizeof *out);
    declared_results(op, results);
    pl_status status = pl_op_infer(op, types, results, err);
    free(types);
    for (int i = 0; status == PL_OK && i < pl_op_result_count(op); i++)
        status = pl_array_init(&out[i], results[i].dtype, results[i].shape, err);

    pl_kernel_call call = {op, in, op->input_count, out, mode};
    const pl_sym *dyn_scalar = pl_attrs_sym(op->attrs, PL_KEY_DYN_SCALAR);
    call.has_dyn_scalar = dyn_scalar && pl_sym_is_int(dyn_scalar, &call.dyn_scalar);
    if (status == PL_OK && !call.has_dyn_scalar && pl_attrs_find(op->attrs, PL_KEY_DYN_SCALAR))
        status = pl_fail(err, PL_UNDECIDED, "%s is not a constant", PL_KEY_DYN_SCALAR);
    if (status == PL_OK)
        status = pl_op_in_family(op, PL_FAMILY_READ) ? read_box(op, in, out, err)
                                                     : pl_op_evaluate(&call, err);
    for (int i = 0; status != PL_OK && i < PL_MAX_RESULTS; i++)
        pl_array_release(&out[i]);
    return status;
}
