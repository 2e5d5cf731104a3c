/* Shortens axes of a case's inputs and constants. Shape rules give most other shapes. Those that an
 * op only declares, such as a reshape's, are guessed. */
#include "search/case.h"

#include "ir/query.h"
#include "ops/model_ops.h"
#include "ops/ops.h"

typedef struct shrinker {
    pl_case *new;
    const pl_function *old;
    pl_axes axes;
    int64_t start, extent;
} shrinker;

static const pl_ints *shortened(const shrinker *self, const pl_ints *shape)
{
    for (int axis = 0; axis < shape->count; axis++)
        if (shape->at[axis] == self->axes.extent &&
            (!self->axes.from_end || axis == shape->count - self->axes.from_end))
            shape = pl_ints_with(shape, axis, self->extent);
    return shape;
}

static pl_status slice(const shrinker *self, const pl_array *whole, const pl_ints *shape,
                       pl_array *part)
{
    if (!whole || whole->shape->count != shape->count)
        return PL_FAULT;
    PL_TRY(pl_array_init(part, whole->dtype, shape, NULL));
    int64_t from[PL_MAX_RANK], to[PL_MAX_RANK], first = 0;
    pl_shape_strides(whole->shape, from);
    pl_shape_strides(shape, to);
    for (int axis = 0; axis < shape->count; axis++)
        first += shape->at[axis] < whole->shape->at[axis] ? self->start * from[axis] : 0;
    pl_copy_strided(part->values, to, whole->values + first, from, shape->at, shape->count);
    return PL_OK;
}

static pl_status slice_constant(const shrinker *self, pl_op *op, const pl_ints *shape)
{
    pl_array ideal = {0}, device = {0};
    pl_constant *constant = NULL;
    if (op->constant && slice(self, &op->constant->ideal, shape, &ideal) == PL_OK &&
        slice(self, &op->constant->device, shape, &device) == PL_OK &&
        pl_constant_new(&ideal, &device, &constant, NULL) == PL_OK)
        pl_op_set_constant(op, constant);
    pl_array_release(&ideal);
    pl_array_release(&device);
    pl_constant_free(constant);
    return constant ? PL_OK : PL_FAULT;
}

static pl_status set_shape(pl_tensor *tensor, const pl_ints *shape)
{
    if (shape == tensor->shape)
        return PL_OK;
    if (!shape || pl_ints_product(shape) < 1 || !pl_tensor_fills_raw(tensor) ||
        tensor->raw->first_tensor->next_on_raw)
        return PL_FAULT;
    if (tensor->valid_shape && tensor->valid_shape != pl_syms_from_ints(tensor->shape))
        return PL_FAULT;
    tensor->valid_shape = NULL;
    tensor->unpadded_shape = tensor->unpadded_shape ? shape : NULL;
    tensor->shape = tensor->raw->shape = shape;
    return PL_OK;
}

static pl_status shrink_given(const shrinker *self, pl_tensor *tensor)
{
    const pl_ints *shape = shortened(self, tensor->shape);
    if (shape == tensor->shape ||
        (self->axes.tensor != PL_NO_MAGIC && self->axes.tensor != tensor->magic))
        return PL_OK;
    PL_TRY(set_shape(tensor, shape));
    if (tensor->producers.count)
        return slice_constant(self, pl_tensor_producer(tensor), shape);
    if (!self->new->has_data)
        return PL_OK;
    pl_array part;
    PL_TRY(slice(self, pl_environment_array(&self->new->data, tensor->raw->symbol), shape, &part));
    pl_environment_put(&self->new->data, tensor->raw->symbol, &part);
    return PL_OK;
}

/* Any shape of the right size is valid, and one axis of the old one usually gives it. */
static const pl_ints *guess_reshape(const shrinker *self, const pl_ints *shape, int64_t elements)
{
    if (pl_ints_product(shortened(self, shape)) == elements)
        return shortened(self, shape);
    const pl_ints *guess = shape;
    for (int axis = 0; axis < shape->count; axis++) {
        const int64_t others = pl_ints_product(pl_ints_with(shape, axis, 1));
        if (others > 0 && elements % others == 0 &&
            (guess == shape || shape->at[axis] % self->axes.extent == 0))
            guess = pl_ints_with(shape, axis, elements / others);
    }
    return guess;
}

static const pl_ints *guess_declared(const shrinker *self, const pl_op *op, const pl_ints *shape)
{
    const pl_ints *now = op->input_count ? op->inputs[0]->shape : NULL;
    if (now && pl_op_in_family(op, PL_FAMILY_RESHAPE))
        return guess_reshape(self, shape, pl_ints_product(now));
    const bool is_view = pl_op_in_family(op, PL_FAMILY_READ);
    if (!now || now->count != shape->count || (!is_view && op->opcode != PL_OP_PAD))
        return shortened(self, shape);
    const pl_ints *before = pl_function_op(self->old, op->magic)->inputs[0]->shape;
    for (int axis = 0; axis < shape->count; axis++) {
        const int64_t offset = is_view && op->move.offset ? op->move.offset->at[axis] : 0;
        shape = pl_ints_with(shape, axis,
                             is_view ? PL_MIN(shape->at[axis], now->at[axis] - offset)
                                     : shape->at[axis] + now->at[axis] - before->at[axis]);
    }
    return shape;
}

static pl_status follow_inputs(const shrinker *self, pl_op *op)
{
    const pl_op *old = pl_function_op(self->old, op->magic);
    bool changed = false;
    for (int i = 0; i < op->input_count; i++)
        changed |= op->inputs[i]->shape != old->inputs[i]->shape;
    if (!changed)
        return PL_OK;
    if (op->move.shape || op->move.raw_shape)
        return PL_FAULT;
    /* A depthwise convolution has a group for each channel. */
    if (op->opcode == PL_OP_CONV && op->inputs[0]->shape->count > 1 &&
        pl_attrs_int(op->attrs, PL_KEY_GROUPS, 1) == old->inputs[0]->shape->at[1])
        op->attrs =
            pl_attrs_with(op->attrs, pl_attr_int(PL_KEY_GROUPS, op->inputs[0]->shape->at[1]));
    const int results = PL_MIN(pl_op_result_count(op), PL_MAX_RESULTS);
    pl_type *in = PL_NEW(pl_type, op->input_count), out[PL_MAX_RESULTS] = {0};
    for (int i = 0; i < op->input_count; i++)
        in[i] = (pl_type){op->inputs[i]->raw->dtype, op->inputs[i]->shape};
    for (int i = 0; i < results; i++)
        out[i] =
            (pl_type){op->outputs[i]->raw->dtype, guess_declared(self, op, op->outputs[i]->shape)};
    op->move.valid_shape = NULL;
    pl_status status = pl_op_infer(op, in, out, NULL);
    for (int i = 0; status == PL_OK && i < results; i++)
        status = set_shape(op->outputs[i], out[i].shape);
    free(in);
    return status;
}

pl_case *pl_case_shrink(const pl_case *self, pl_axes axes, int64_t start, int64_t extent)
{
    const shrinker state = {pl_case_new(self->graph, self->has_data ? &self->data : NULL),
                            self->graph->main, axes, start, extent};
    pl_function *function = state.new->graph->main;
    pl_op_list order = {0};
    pl_status status = pl_function_order(function, &order, NULL, NULL);
    for (size_t slot = 0; status == PL_OK && slot < function->tensors.count; slot++)
        if (pl_tensor_is_given(function->tensors.at[slot]))
            status = shrink_given(&state, function->tensors.at[slot]);
    for (size_t k = 0; status == PL_OK && k < order.count; k++)
        status = follow_inputs(&state, order.at[k]);
    PL_VEC_FREE(&order);
    if (status == PL_OK && pl_case_measure(state.new).elements < pl_case_measure(self).elements)
        return state.new;
    pl_case_free(state.new);
    return NULL;
}
