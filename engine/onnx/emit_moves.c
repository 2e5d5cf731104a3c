/* The part of emit.h that moves elements without changing them. */
#include "onnx/emit.h"

#include "onnx/importer.h"

pl_onnx_value pl_onnx_reshape(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *shape)
{
    if (pl_onnx_count(node, shape) != pl_ints_product(x.shape))
        pl_onnx_refuse(node, "cannot reshape %s to %s", pl_ints_text(x.shape), pl_ints_text(shape));
    if (pl_onnx_stored_shape(shape) != pl_onnx_stored_shape(x.shape))
        return PL_ONNX_OP(node, PL_OP_RESHAPE, x.dtype, shape, NULL, x);
    x.shape = shape;
    return x;
}

pl_onnx_value pl_onnx_raise(const pl_onnx_node *node, pl_onnx_value x, int rank)
{
    pl_onnx_expect_rank(node, x, 0, rank);
    const pl_ints *ones = pl_ints_filled(1, rank - x.shape->count);
    return pl_onnx_reshape(node, x, pl_onnx_splice(node, x.shape, 0, 0, ones));
}

pl_onnx_value pl_onnx_along(const pl_onnx_node *node, pl_onnx_value x, int axis, int rank)
{
    const pl_ints *ones = pl_ints_filled(1, rank);
    return pl_onnx_reshape(
        node, x, pl_ints_with(ones, pl_onnx_axis(node, axis, rank), pl_ints_product(x.shape)));
}

pl_onnx_value pl_onnx_unsqueeze(const pl_onnx_node *node, pl_onnx_value x, int axis)
{
    return pl_onnx_reshape(node, x, pl_onnx_splice(node, x.shape, axis, axis, PL_INTS(1)));
}

pl_onnx_value pl_onnx_squeeze(const pl_onnx_node *node, pl_onnx_value x, int axis)
{
    return pl_onnx_reshape(node, x, pl_onnx_splice(node, x.shape, axis, axis + 1, NULL));
}

pl_onnx_value pl_onnx_permute(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *order)
{
    pl_onnx_expect_rank(node, x, order->count, order->count);
    int64_t extents[PL_MAX_RANK] = {0};
    bool moves = false;
    for (int axis = 0; axis < order->count; axis++) {
        extents[axis] = x.shape->at[order->at[axis]];
        moves |= order->at[axis] != axis;
    }
    if (!moves)
        return x;
    return PL_ONNX_OP(node, PL_OP_PERMUTE, x.dtype, pl_ints_of(extents, order->count),
                      PL_ATTRS(pl_attr_ints(PL_KEY_PERM, order)), x);
}

pl_onnx_value pl_onnx_expand(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *shape)
{
    if (pl_onnx_broadcast_shape(node, x.shape, shape) != shape)
        pl_onnx_refuse(node, "%s does not broadcast to %s", pl_ints_text(x.shape),
                       pl_ints_text(shape));
    x = pl_onnx_raise(node, x, shape->count);
    return x.shape == shape ? x : PL_ONNX_OP(node, PL_OP_EXPAND, x.dtype, shape, NULL, x);
}

pl_onnx_value pl_onnx_slice(const pl_onnx_node *node, pl_onnx_value x, int axis, int64_t start,
                            int64_t count)
{
    const pl_ints *origin = pl_ints_filled(0, x.shape->count);
    return pl_onnx_box(node, x, pl_ints_with(origin, axis, start),
                       pl_ints_with(x.shape, axis, count));
}

pl_onnx_value pl_onnx_layer(const pl_onnx_node *node, pl_onnx_value x, int axis, int64_t place)
{
    pl_onnx_expect_rank(node, x, axis + 1, PL_MAX_RANK);
    return pl_onnx_squeeze(node, pl_onnx_slice(node, x, axis, place, 1), axis);
}

pl_onnx_value pl_onnx_pad(const pl_onnx_node *node, pl_onnx_value x, const int64_t *before,
                          const int64_t *after, double filler)
{
    const int rank = x.shape->count;
    int64_t from[PL_MAX_RANK] = {0}, kept[PL_MAX_RANK] = {0};
    int64_t to[PL_MAX_RANK] = {0}, extents[PL_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        const int64_t extent = x.shape->at[axis];
        from[axis] = PL_MIN(PL_MAX(-before[axis], 0), extent);
        kept[axis] = PL_MAX(extent - from[axis] + PL_MIN(after[axis], 0), 0);
        to[axis] = PL_MAX(before[axis], 0);
        extents[axis] = before[axis] + extent + after[axis];
    }
    const pl_ints *shape = pl_ints_of(extents, rank);
    x = pl_onnx_box(node, x, pl_ints_of(from, rank), pl_ints_of(kept, rank));
    if (!x.tensor)
        return pl_onnx_fill(node, x.dtype, shape, filler);
    if (x.shape == shape)
        return x;
    const pl_attrs *attrs = PL_ATTRS(pl_attr_scalar(PL_KEY_SCALAR, x.dtype, filler),
                                     pl_attr_ints(PL_KEY_PAD_BEFORE, pl_ints_of(to, rank)));
    return PL_ONNX_OP(node, PL_OP_PAD, x.dtype, shape, attrs, x);
}

pl_onnx_value pl_onnx_concat(const pl_onnx_node *node, const pl_onnx_value *parts, int count,
                             int64_t axis)
{
    if (count == 0)
        pl_onnx_refuse(node, "there is nothing to concatenate");
    /* Exporters write an empty part as [0] whatever the rank of the others. */
    pl_onnx_value *filled = PL_ONNX_NEW(node, pl_onnx_value, count), model = parts[0];
    int filled_count = 0;
    for (int i = 0; i < count; i++)
        if (parts[i].tensor)
            filled[filled_count++] = model = parts[i];
    const int at = pl_onnx_axis(node, axis, model.shape->count);
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        const pl_ints *shape = parts[i].shape;
        if (shape == PL_INTS(0))
            continue;
        if (shape->count != model.shape->count ||
            pl_ints_with(shape, at, 0) != pl_ints_with(model.shape, at, 0))
            pl_onnx_refuse(node, "cannot concatenate %s and %s along axis %d", pl_ints_text(shape),
                           pl_ints_text(model.shape), at);
        pl_onnx_expect_type(node, parts[i], model.dtype);
        length += shape->at[at];
    }
    if (filled_count == 1)
        return model;
    const pl_type type = {model.dtype, pl_ints_with(model.shape, at, length)};
    return pl_onnx_op(node, PL_OP_CONCAT, type, PL_ATTRS(pl_attr_int(PL_KEY_AXIS, at)), filled,
                      filled_count);
}

pl_onnx_value pl_onnx_stack(const pl_onnx_node *node, const pl_onnx_value *parts, int count,
                            int64_t axis)
{
    pl_onnx_value *layers = PL_ONNX_NEW(node, pl_onnx_value, count);
    for (int i = 0; i < count; i++) {
        pl_onnx_expect_rank(node, parts[i], 0, PL_MAX_RANK - 1);
        layers[i] =
            pl_onnx_unsqueeze(node, parts[i], pl_onnx_axis(node, axis, parts[i].shape->count + 1));
    }
    return pl_onnx_concat(node, layers, count, axis);
}

static void expect_indices(const pl_onnx_node *node, pl_onnx_value indices)
{
    if (indices.dtype != PL_INT32)
        pl_onnx_expect_type(node, indices, PL_INT64);
}

pl_onnx_value pl_onnx_take(const pl_onnx_node *node, pl_onnx_value x, int axis,
                           pl_onnx_value indices)
{
    expect_indices(node, indices);
    /* A scalar index is stored as [1], which leaves an axis to drop. */
    const pl_ints *stored =
        pl_onnx_splice(node, x.shape, axis, axis + 1, pl_onnx_stored_shape(indices.shape));
    const pl_onnx_value taken = PL_ONNX_OP(node, PL_OP_GATHER, x.dtype, stored,
                                           PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis)), x, indices);
    return indices.shape->count ? taken : pl_onnx_squeeze(node, taken, axis);
}

pl_onnx_value pl_onnx_take_elements(const pl_onnx_node *node, pl_onnx_value x, int axis,
                                    pl_onnx_value indices)
{
    expect_indices(node, indices);
    pl_onnx_expect_rank(node, indices, x.shape->count, x.shape->count);
    return PL_ONNX_OP(node, PL_OP_GATHER_ELEMENT, x.dtype, indices.shape,
                      PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis)), x, indices);
}

pl_onnx_value pl_onnx_flip(const pl_onnx_node *node, pl_onnx_value x, int axis)
{
    const int64_t length = x.shape->at[axis];
    if (length <= 1)
        return x;
    return pl_onnx_take(node, x, axis,
                        pl_onnx_steps(node, PL_INT64, length, (double)(length - 1), -1));
}

pl_onnx_value pl_onnx_scatter(const pl_onnx_node *node, pl_onnx_value x, int axis,
                              pl_onnx_value indices, pl_onnx_value updates, pl_scatter_mode mode)
{
    expect_indices(node, indices);
    pl_onnx_expect_rank(node, indices, x.shape->count, x.shape->count);
    pl_onnx_expect_type(node, updates, x.dtype);
    if (updates.shape != indices.shape)
        pl_onnx_refuse(node, "the indices are %s, but the updates %s", pl_ints_text(indices.shape),
                       pl_ints_text(updates.shape));
    if (!indices.tensor)
        return x;
    const pl_attrs *attrs =
        PL_ATTRS(pl_attr_int(PL_KEY_AXIS, axis), pl_attr_int(PL_KEY_SCATTER_MODE, mode));
    return PL_ONNX_OP(node, PL_OP_SCATTER, x.dtype, x.shape, attrs, x, indices, updates);
}
