/* The part of emit.h that computes. */
#include "onnx/emit.h"

#include <math.h>

/* Broadcasts the inputs, which it may replace. */
static pl_onnx_value map(const pl_onnx_node *node, pl_opcode opcode, pl_dtype dtype,
                         const pl_attrs *attrs, pl_onnx_value *inputs, int count)
{
    const pl_ints *shape = inputs[0].shape;
    for (int i = 1; i < count; i++)
        shape = pl_onnx_broadcast_shape(node, shape, inputs[i].shape);
    for (int i = 0; i < count; i++)
        inputs[i] = pl_onnx_raise(node, inputs[i], shape->count);
    const pl_type type = {pl_ops[opcode].traits & PL_GIVES_BOOL ? PL_BOOL : dtype, shape};
    return pl_onnx_op(node, opcode, type, attrs, inputs, count);
}

static const pl_attrs *scalar_attrs(pl_onnx_value like, double scalar)
{
    return PL_ATTRS(pl_attr_scalar(PL_KEY_SCALAR, like.dtype, scalar));
}

pl_onnx_value pl_onnx_cast(const pl_onnx_node *node, pl_onnx_value x, pl_dtype dtype)
{
    if (x.dtype == dtype)
        return x;
    const bool truncates =
        pl_dtype_is_float(x.dtype) && !pl_dtype_is_float(dtype) && dtype != PL_BOOL;
    const pl_attrs *attrs =
        truncates ? PL_ATTRS(pl_attr_int(PL_KEY_CAST_MODE, PL_CAST_TRUNCATE)) : NULL;
    return map(node, PL_OP_CAST, dtype, attrs, &x, 1);
}

pl_onnx_value pl_onnx_unary(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x)
{
    return map(node, opcode, x.dtype, NULL, &x, 1);
}

pl_onnx_value pl_onnx_binary(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value a,
                             pl_onnx_value b)
{
    pl_onnx_expect_type(node, b, a.dtype);
    return map(node, opcode, a.dtype, NULL, (pl_onnx_value[]){a, b}, 2);
}

pl_onnx_value pl_onnx_scalar(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x,
                             double scalar)
{
    const bool scales = opcode == PL_OP_MULS || opcode == PL_OP_DIVS;
    if ((scales && scalar == 1) || (opcode == PL_OP_ADDS && scalar == 0))
        return x;
    return map(node, opcode, x.dtype, scalar_attrs(x, scalar), &x, 1);
}

pl_onnx_value pl_onnx_affine(const pl_onnx_node *node, pl_onnx_value x, double slope, double offset)
{
    return pl_onnx_scalar(node, PL_OP_ADDS, pl_onnx_scalar(node, PL_OP_MULS, x, slope), offset);
}

pl_onnx_value pl_onnx_clip(const pl_onnx_node *node, pl_onnx_value x, double low, double high)
{
    const pl_attrs *attrs = NULL;
    if (low != -INFINITY)
        attrs = pl_attrs_with(attrs, pl_attr_real(PL_KEY_LOW, low));
    if (high != INFINITY)
        attrs = pl_attrs_with(attrs, pl_attr_real(PL_KEY_HIGH, high));
    return map(node, PL_OP_CLIP, x.dtype, attrs, &x, 1);
}

pl_onnx_value pl_onnx_compare(const pl_onnx_node *node, pl_onnx_value a, pl_comparison comparison,
                              pl_onnx_value b)
{
    pl_onnx_expect_type(node, b, a.dtype);
    return map(node, PL_OP_CMP, PL_BOOL, PL_ATTRS(pl_attr_int(PL_KEY_COMPARISON, comparison)),
               (pl_onnx_value[]){a, b}, 2);
}

pl_onnx_value pl_onnx_test(const pl_onnx_node *node, pl_onnx_value x, pl_comparison comparison,
                           double scalar)
{
    const pl_attrs *attrs =
        pl_attrs_with(scalar_attrs(x, scalar), pl_attr_int(PL_KEY_COMPARISON, comparison));
    return map(node, PL_OP_CMPS, PL_BOOL, attrs, &x, 1);
}

pl_onnx_value pl_onnx_select(const pl_onnx_node *node, pl_onnx_value condition, pl_onnx_value yes,
                             pl_onnx_value no)
{
    pl_onnx_expect_type(node, condition, PL_BOOL);
    pl_onnx_expect_type(node, no, yes.dtype);
    return map(node, PL_OP_WHERE_TT, yes.dtype, NULL, (pl_onnx_value[]){condition, yes, no}, 3);
}

pl_onnx_value pl_onnx_mask(const pl_onnx_node *node, pl_onnx_value condition, pl_onnx_value yes,
                           double no)
{
    return map(node, PL_OP_WHERE_TS, yes.dtype, scalar_attrs(yes, no),
               (pl_onnx_value[]){condition, yes}, 2);
}

static double result_for_nothing(pl_opcode opcode, pl_dtype dtype)
{
    const bool is_float = pl_dtype_is_float(dtype);
    switch (opcode) {
    case PL_OP_ROWMAX_SINGLE:
        return is_float ? -INFINITY : pl_dtype_lowest(dtype);
    case PL_OP_ROWMIN_SINGLE:
        return is_float ? INFINITY : pl_dtype_highest(dtype);
    case PL_OP_ROWPROD_SINGLE:
        return 1;
    default:
        return 0;
    }
}

pl_onnx_value pl_onnx_reduce(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x,
                             unsigned axes)
{
    for (int axis = x.shape->count - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1))
            continue;
        const pl_ints *shape = pl_ints_with(x.shape, axis, 1);
        x = x.tensor ? PL_ONNX_OP(node, opcode, x.dtype, shape,
                                  PL_ATTRS(pl_attr_int(PL_KEY_REDUCE_AXIS, axis)), x)
                     : pl_onnx_fill(node, x.dtype, shape, result_for_nothing(opcode, x.dtype));
    }
    return x;
}

pl_onnx_value pl_onnx_reduce_all(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x)
{
    x = pl_onnx_reduce(node, opcode, pl_onnx_along(node, x, 0, 1), 1);
    return pl_onnx_squeeze(node, x, 0);
}

pl_onnx_value pl_onnx_extreme(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x, int axis)
{
    return PL_ONNX_OP(node, opcode, PL_INT64, pl_ints_with(x.shape, axis, 1),
                      PL_ATTRS(pl_attr_int(PL_KEY_REDUCE_AXIS, axis)), x);
}

static pl_onnx_value multiply_matrices(const pl_onnx_node *node, pl_onnx_value a, pl_onnx_value b)
{
    const int rank = PL_MAX(a.shape->count, b.shape->count);
    if (a.shape->at[a.shape->count - 1] != b.shape->at[b.shape->count - 2])
        pl_onnx_refuse(node, "cannot multiply %s by %s", pl_ints_text(a.shape),
                       pl_ints_text(b.shape));
    a = pl_onnx_raise(node, a, rank);
    b = pl_onnx_raise(node, b, rank);
    const pl_ints *batch = pl_onnx_broadcast_shape(node, pl_ints_of(a.shape->at, rank - 2),
                                                   pl_ints_of(b.shape->at, rank - 2));
    const pl_ints *shape = pl_onnx_splice(node, batch, rank - 2, rank - 2,
                                          PL_INTS(a.shape->at[rank - 2], b.shape->at[rank - 1]));
    if (!a.tensor)
        return pl_onnx_fill(node, a.dtype, shape, 0);
    return PL_ONNX_OP(node, PL_OP_A_MUL_B, a.dtype, shape, NULL, a, b);
}

pl_onnx_value pl_onnx_matmul(const pl_onnx_node *node, pl_onnx_value a, pl_onnx_value b)
{
    pl_onnx_expect_rank(node, a, 1, PL_MAX_RANK);
    pl_onnx_expect_rank(node, b, 1, PL_MAX_RANK);
    pl_onnx_expect_type(node, b, a.dtype);
    const bool is_row = a.shape->count == 1, is_column = b.shape->count == 1;
    if (is_row)
        a = pl_onnx_unsqueeze(node, a, 0);
    if (is_column)
        b = pl_onnx_unsqueeze(node, b, 1);
    const pl_onnx_value product = multiply_matrices(node, a, b);
    const int rank = product.shape->count;
    return pl_onnx_reshape(
        node, product,
        pl_onnx_splice(node, product.shape, rank - 1 - is_row, rank - 1 + is_column, NULL));
}
