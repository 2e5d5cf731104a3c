/* Shapes, the one place where ops are added, and constants. */
#include "onnx/emit.h"

#include "onnx/importer.h"
#include "ops/build.h"

const pl_ints *pl_onnx_stored_shape(const pl_ints *shape)
{
    return shape->count ? shape : PL_INTS(1);
}

int64_t pl_onnx_extent(const pl_ints *shape, int first, int end)
{
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= shape->at[axis];
    return product;
}

int64_t pl_onnx_count(const pl_onnx_node *node, const pl_ints *shape)
{
    if (shape->count > PL_MAX_RANK)
        pl_onnx_refuse(node, "rank %d is past the limit of %d", shape->count, PL_MAX_RANK);
    /* An extent of 0 counts as 1, so that the product of any of the axes is within the limit. */
    int64_t room = PL_MAX_ELEMENTS;
    for (int axis = 0; axis < shape->count; axis++) {
        if (shape->at[axis] < 0)
            pl_onnx_refuse(node, "shape %s has a negative extent", pl_ints_text(shape));
        room /= PL_MAX(shape->at[axis], 1);
    }
    if (room == 0)
        pl_onnx_refuse(node, "shape %s is past the limit of 2^30 elements", pl_ints_text(shape));
    return pl_onnx_extent(shape, 0, shape->count);
}

const pl_ints *pl_onnx_splice(const pl_onnx_node *node, const pl_ints *shape, int first, int end,
                              const pl_ints *middle)
{
    const int added = middle ? middle->count : 0, rank = shape->count - (end - first) + added;
    if (rank > PL_MAX_RANK)
        pl_onnx_refuse(node, "rank %d is past the limit of %d", rank, PL_MAX_RANK);
    int64_t extents[PL_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = axis < first                     ? shape->at[axis]
                        : middle && axis < first + added ? middle->at[axis - first]
                                                         : shape->at[axis - first - added + end];
    return pl_ints_of(extents, rank);
}

const pl_ints *pl_onnx_broadcast_shape(const pl_onnx_node *node, const pl_ints *a, const pl_ints *b)
{
    const pl_ints *shape = a->count >= b->count ? a : b, *other = a->count >= b->count ? b : a;
    for (int axis = 0; axis < other->count; axis++) {
        const int at = axis + shape->count - other->count;
        if (shape->at[at] == 1)
            shape = pl_ints_with(shape, at, other->at[axis]);
        else if (other->at[axis] != 1 && other->at[axis] != shape->at[at])
            pl_onnx_refuse(node, "shapes %s and %s do not broadcast", pl_ints_text(a),
                           pl_ints_text(b));
    }
    return shape;
}

/* The function, ready for one more op of this node. */
static pl_function *next_op(const pl_onnx_node *node)
{
    pl_onnx_spend_step(node);
    node->importer->function->stamp.source.node = node->name;
    return node->importer->function;
}

pl_onnx_value pl_onnx_op(const pl_onnx_node *node, pl_opcode opcode, pl_type type,
                         const pl_attrs *attrs, const pl_onnx_value *inputs, int count)
{
    pl_onnx_value result = {type.shape, type.dtype};
    if (pl_onnx_count(node, type.shape) == 0)
        return result;
    pl_tensor **tensors = PL_ONNX_NEW(node, pl_tensor *, count);
    for (int i = 0; i < count; i++) {
        if (!inputs[i].tensor)
            pl_onnx_refuse(node, "an operand of shape %s is empty", pl_ints_text(inputs[i].shape));
        tensors[i] = inputs[i].tensor;
        result.varies |= inputs[i].varies;
    }
    const pl_op_spec spec = {opcode, tensors,     count,
                             attrs,  &type.dtype, pl_onnx_stored_shape(type.shape)};
    pl_onnx_try(node, pl_build(next_op(node), spec, &result.tensor, pl_onnx_error(node)));
    if (result.tensor->shape != spec.shape || result.tensor->raw->dtype != type.dtype)
        pl_onnx_refuse(node, "its operands give %s %s; expected %s %s",
                       pl_dtype_name(result.tensor->raw->dtype), pl_ints_text(result.tensor->shape),
                       pl_dtype_name(type.dtype), pl_ints_text(spec.shape));
    return result;
}

pl_onnx_value pl_onnx_box(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *offset,
                          const pl_ints *shape)
{
    for (int axis = 0; axis < shape->count; axis++)
        if (offset->at[axis] < 0 || offset->at[axis] + shape->at[axis] > x.shape->at[axis])
            pl_onnx_refuse(node, "a part of %s at %s leaves an operand of %s", pl_ints_text(shape),
                           pl_ints_text(offset), pl_ints_text(x.shape));
    if (shape == x.shape)
        return x;
    if (pl_onnx_count(node, shape) == 0)
        return (pl_onnx_value){shape, x.dtype};
    x.tensor = pl_build_view(next_op(node), x.tensor, pl_syms_from_ints(offset), shape);
    x.shape = shape;
    return x;
}

/* Takes over the array, which is one of the importer's. */
static pl_onnx_value adopt(const pl_onnx_node *node, pl_array *array, const pl_ints *shape)
{
    pl_onnx_value result = {shape, array->dtype};
    if (pl_onnx_count(node, shape) == 0)
        return result;
    pl_function *function = next_op(node);
    pl_constant *constant = NULL;
    pl_onnx_try(node, pl_constant_new(array, NULL, &constant, pl_onnx_error(node)));
    result.tensor = pl_build_constant(function, constant);
    pl_constant_free(constant);
    return result;
}

pl_onnx_value pl_onnx_decode(const pl_onnx_node *node, const Pl__Pb__Tensor *tensor)
{
    pl_array *array = pl_onnx_array_new(node);
    if (pl_proto_array(tensor, node->importer->folder, array, pl_onnx_error(node)) != PL_OK) {
        const pl_onnx_node anywhere = {.importer = node->importer};
        pl_onnx_refuse(&anywhere, "tensor '%s': %s", node->name, pl_onnx_error(node)->message);
    }
    return adopt(node, array, tensor->n_dimensions ? array->shape : PL_ONNX_SCALAR);
}

pl_onnx_value pl_onnx_constant(const pl_onnx_node *node, pl_dtype dtype, const pl_ints *shape,
                               const double *values)
{
    const int64_t count = pl_onnx_count(node, shape);
    if (count == 0)
        return (pl_onnx_value){shape, dtype};
    pl_array *array = pl_onnx_array_new(node);
    pl_onnx_try(node,
                pl_array_init(array, dtype, pl_onnx_stored_shape(shape), pl_onnx_error(node)));
    memcpy(array->values, values, (size_t)count * sizeof *values);
    if (!pl_dtype_is_float(dtype))
        pl_dtype_round_all(dtype, array->values, array->count);
    return adopt(node, array, shape);
}

pl_onnx_value pl_onnx_number(const pl_onnx_node *node, pl_dtype dtype, double value)
{
    return pl_onnx_constant(node, dtype, PL_ONNX_SCALAR, &value);
}

pl_onnx_value pl_onnx_steps(const pl_onnx_node *node, pl_dtype dtype, int64_t count, double first,
                            double step)
{
    double *values = PL_ONNX_NEW(node, double, pl_onnx_count(node, PL_INTS(count)));
    for (int64_t i = 0; i < count; i++)
        values[i] = first + (double)i * step;
    return pl_onnx_constant(node, dtype, PL_INTS(count), values);
}

pl_onnx_value pl_onnx_fill(const pl_onnx_node *node, pl_dtype dtype, const pl_ints *shape,
                           double value)
{
    return pl_onnx_op(node, PL_OP_VEC_DUP, (pl_type){dtype, shape},
                      PL_ATTRS(pl_attr_scalar(PL_KEY_SCALAR, dtype, value)), NULL, 0);
}

pl_onnx_value pl_onnx_attribute_list(const pl_onnx_node *node, const Pl__Pb__Attribute *attribute,
                                     pl_dtype dtype)
{
    const bool is_real = dtype == PL_FP32;
    const int64_t count = (int64_t)(is_real ? attribute->n_reals : attribute->n_integers);
    double *values = PL_ONNX_NEW(node, double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = is_real ? attribute->reals[i] : pl_proto_integer(attribute->integers[i]);
    return pl_onnx_constant(node, dtype, PL_INTS(count), values);
}
