#include "ops/build.h"

#include "ir/query.h"
#include "ops/keys.h"

static bool declares_valid_shapes(const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++)
        if (op->inputs[i]->valid_shape)
            return true;
    return false;
}

void pl_op_update_valid(pl_op *op)
{
    for (int i = 0; i < pl_op_result_count(op); i++)
        op->outputs[i]->valid_shape = pl_op_infer_valid(op, i);
}

/* `model` need have no tensors. It gets the number of its results. */
static pl_status infer_results(pl_op *model, pl_tensor *const *inputs, pl_type *out, pl_error *err)
{
    model->output_count = PL_MIN(pl_op_info_of(model)->results, PL_MAX_RESULTS);
    pl_type *in = PL_NEW(pl_type, model->input_count);
    for (int i = 0; i < model->input_count; i++)
        in[i] = (pl_type){inputs[i]->raw->dtype, inputs[i]->shape};
    const pl_status status = pl_op_infer(model, in, out, err);
    free(in);
    return status;
}

pl_status pl_build(pl_function *function, pl_op_spec spec, pl_tensor **result, pl_error *err)
{
    pl_op model = {.opcode = spec.opcode,
                   .name = pl_opcode_name(spec.opcode),
                   .attrs = spec.attrs,
                   .input_count = spec.input_count};
    pl_type out[PL_MAX_RESULTS] = {{spec.dtype ? *spec.dtype : PL_DTYPE_UNKNOWN, spec.shape},
                                   {PL_DTYPE_UNKNOWN},
                                   {PL_DTYPE_UNKNOWN}};
    if (spec.into)
        out[0] = (pl_type){spec.into->raw->dtype, spec.into->shape};
    const pl_status status = infer_results(&model, spec.inputs, out, err);
    const int count = model.output_count;
    if (status != PL_OK)
        return pl_error_prefix(err, status, "%s", model.name);
    if (spec.into && (out[0].dtype != spec.into->raw->dtype || out[0].shape != spec.into->shape))
        return pl_fail(err, PL_FAULT, "%s gives %s %s, not %s %s", model.name,
                       pl_dtype_name(out[0].dtype), pl_ints_text(out[0].shape),
                       pl_dtype_name(spec.into->raw->dtype), pl_ints_text(spec.into->shape));

    pl_tensor *outputs[PL_MAX_RESULTS] = {spec.into};
    int first_new = spec.into ? 1 : 0;
    for (int i = first_new; i < count; i++)
        outputs[i] = pl_tensor_add(function, out[i].dtype, out[i].shape);
    pl_op *op = pl_op_add(function, spec.opcode, spec.inputs, spec.input_count, outputs, count);
    op->attrs = spec.attrs;
    for (int i = first_new; i < count && declares_valid_shapes(op); i++)
        outputs[i]->valid_shape = pl_op_infer_valid(op, i);
    if (result)
        *result = outputs[0];
    return PL_OK;
}

pl_status pl_op_add_results(pl_function *function, pl_op *op, pl_type declared, pl_error *err)
{
    pl_op model = *op;
    pl_type out[PL_MAX_RESULTS] = {declared, {PL_DTYPE_UNKNOWN}, {PL_DTYPE_UNKNOWN}};
    PL_TRY(infer_results(&model, op->inputs, out, err));
    pl_tensor *outputs[PL_MAX_RESULTS];
    for (int i = 0; i < model.output_count; i++)
        outputs[i] = pl_tensor_add(function, out[i].dtype, out[i].shape);
    pl_op_set_operands(function, op, op->inputs, op->input_count, outputs, model.output_count);
    if (declares_valid_shapes(op))
        pl_op_update_valid(op);
    return PL_OK;
}

pl_tensor *pl_build_constant(pl_function *function, pl_constant *constant)
{
    pl_tensor *tensor = pl_tensor_add(function, constant->ideal.dtype, constant->ideal.shape);
    pl_op_set_constant(pl_op_add(function, PL_OP_CONSTANT, NULL, 0, &tensor, 1), constant);
    return tensor;
}

void pl_move_set_offset(pl_move *move, const pl_syms *offset)
{
    const pl_ints *fixed = pl_syms_to_ints(offset);
    bool copies = move->kind == PL_MOVE_COPY_IN || move->kind == PL_MOVE_COPY_OUT;
    move->offset = copies ? NULL : fixed ? fixed : pl_ints_filled(0, offset->count);
    move->dyn_offset = fixed && !copies ? NULL : offset;
}

static const pl_syms *absolute(const pl_tensor *tensor, const pl_syms *offset)
{
    const pl_syms *base = pl_tensor_offset(tensor);
    for (int axis = 0; axis < PL_MIN(base->count, offset->count); axis++)
        if (base->at[axis]->kind != PL_SYM_INT || base->at[axis]->value != 0)
            offset = pl_syms_with(offset, axis, pl_sym_add(base->at[axis], offset->at[axis]));
    return offset;
}

pl_tensor *pl_build_view(pl_function *function, pl_tensor *source, const pl_syms *offset,
                         const pl_ints *shape)
{
    pl_tensor *part = pl_tensor_add(function, source->raw->dtype, shape);
    pl_op *op = pl_op_add(function, PL_OP_VIEW, &source, 1, &part, 1);
    op->move.kind = PL_MOVE_VIEW;
    pl_move_set_offset(&op->move, absolute(source, offset));
    if (source->valid_shape)
        op->move.valid_shape = part->valid_shape = pl_op_infer_valid(op, 0);
    return part;
}

pl_op *pl_build_assemble(pl_function *function, pl_tensor *part, pl_tensor *whole,
                         const pl_syms *offset)
{
    pl_op *op = pl_op_add(function, PL_OP_ASSEMBLE, &part, 1, &whole, 1);
    op->move.kind = PL_MOVE_ASSEMBLE;
    op->move.from = part->memory;
    op->move.valid_shape = part->valid_shape;
    pl_move_set_offset(&op->move, absolute(whole, offset));
    return op;
}

pl_tensor *pl_build_reshape(pl_function *function, pl_tensor *source, const pl_ints *shape,
                            const pl_syms *valid)
{
    pl_tensor *reshaped = pl_tensor_add(function, source->raw->dtype, shape);
    pl_op *op = pl_op_add(function, PL_OP_RESHAPE, &source, 1, &reshaped, 1);
    if (valid)
        op->attrs = PL_ATTRS(pl_attr_syms(PL_KEY_VALID_SHAPE, valid));
    if (valid || source->valid_shape)
        pl_op_update_valid(op);
    return reshaped;
}
