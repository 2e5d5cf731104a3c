/* Adds ops for a lowering, in ONNX's terms: ranks may differ or be 0, and a value may be empty. A
 * reshape, permutation, cast or slice that would change nothing adds no op. */
#ifndef PL_ONNX_EMIT_H
#define PL_ONNX_EMIT_H

#include "onnx/node.h"
#include "ops/keys.h"
#include "ops/model_ops.h"

#define PL_ONNX_SCALAR pl_ints_filled(1, 0)

/* The product of the extents from `first` up to `end`. */
int64_t pl_onnx_extent(const pl_ints *shape, int first, int end);
/* Refuses a shape past the limits, and returns the number of its elements. */
int64_t pl_onnx_count(const pl_onnx_node *node, const pl_ints *shape);
/* The shape with the axes from `first` up to `end` replaced by `middle`, which may be NULL. */
const pl_ints *pl_onnx_splice(const pl_onnx_node *node, const pl_ints *shape, int first, int end,
                              const pl_ints *middle);
const pl_ints *pl_onnx_broadcast_shape(const pl_onnx_node *node, const pl_ints *a,
                                       const pl_ints *b);

/* Any op, with the type that its first result must have. */
pl_onnx_value pl_onnx_op(const pl_onnx_node *node, pl_opcode opcode, pl_type type,
                         const pl_attrs *attrs, const pl_onnx_value *inputs, int count);
#define PL_ONNX_OP(node, opcode, dtype, shape, attrs, ...)                                         \
    pl_onnx_op(node, opcode, (pl_type){dtype, shape}, attrs, (const pl_onnx_value[]){__VA_ARGS__}, \
               (int)(sizeof((const pl_onnx_value[]){__VA_ARGS__}) / sizeof(pl_onnx_value)))

/* Sources. */
pl_onnx_value pl_onnx_decode(const pl_onnx_node *node, const Pl__Pb__Tensor *tensor);
pl_onnx_value pl_onnx_constant(const pl_onnx_node *node, pl_dtype dtype, const pl_ints *shape,
                               const double *values);
pl_onnx_value pl_onnx_number(const pl_onnx_node *node, pl_dtype dtype, double value);
/* The floats of an attribute for PL_FP32, else its integers. */
pl_onnx_value pl_onnx_attribute_list(const pl_onnx_node *node, const Pl__Pb__Attribute *attribute,
                                     pl_dtype dtype);
/* first, first + step, ... */
pl_onnx_value pl_onnx_steps(const pl_onnx_node *node, pl_dtype dtype, int64_t count, double first,
                            double step);
pl_onnx_value pl_onnx_fill(const pl_onnx_node *node, pl_dtype dtype, const pl_ints *shape,
                           double value);

/* Moves. */
pl_onnx_value pl_onnx_reshape(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *shape);
/* Adds leading axes of extent 1. */
pl_onnx_value pl_onnx_raise(const pl_onnx_node *node, pl_onnx_value x, int rank);
/* Lays all the elements along one axis of that rank, for broadcasting. */
pl_onnx_value pl_onnx_along(const pl_onnx_node *node, pl_onnx_value x, int axis, int rank);
pl_onnx_value pl_onnx_unsqueeze(const pl_onnx_node *node, pl_onnx_value x, int axis);
pl_onnx_value pl_onnx_squeeze(const pl_onnx_node *node, pl_onnx_value x, int axis);
pl_onnx_value pl_onnx_permute(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *order);
pl_onnx_value pl_onnx_expand(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *shape);
pl_onnx_value pl_onnx_box(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *offset,
                          const pl_ints *shape);
pl_onnx_value pl_onnx_slice(const pl_onnx_node *node, pl_onnx_value x, int axis, int64_t start,
                            int64_t count);
/* One place of an axis, without that axis. */
pl_onnx_value pl_onnx_layer(const pl_onnx_node *node, pl_onnx_value x, int axis, int64_t place);
/* One item of each list for each axis. A negative amount crops. */
pl_onnx_value pl_onnx_pad(const pl_onnx_node *node, pl_onnx_value x, const int64_t *before,
                          const int64_t *after, double filler);
pl_onnx_value pl_onnx_concat(const pl_onnx_node *node, const pl_onnx_value *parts, int count,
                             int64_t axis);
/* Concatenates along a new axis. */
pl_onnx_value pl_onnx_stack(const pl_onnx_node *node, const pl_onnx_value *parts, int count,
                            int64_t axis);
/* ONNX's Gather and GatherElements. */
pl_onnx_value pl_onnx_take(const pl_onnx_node *node, pl_onnx_value x, int axis,
                           pl_onnx_value indices);
pl_onnx_value pl_onnx_take_elements(const pl_onnx_node *node, pl_onnx_value x, int axis,
                                    pl_onnx_value indices);
pl_onnx_value pl_onnx_flip(const pl_onnx_node *node, pl_onnx_value x, int axis);
pl_onnx_value pl_onnx_scatter(const pl_onnx_node *node, pl_onnx_value x, int axis,
                              pl_onnx_value indices, pl_onnx_value updates, pl_scatter_mode mode);

/* Arithmetic. Operands broadcast, and must be of one type. */
pl_onnx_value pl_onnx_cast(const pl_onnx_node *node, pl_onnx_value x, pl_dtype dtype);
pl_onnx_value pl_onnx_unary(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x);
pl_onnx_value pl_onnx_binary(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value a,
                             pl_onnx_value b);
/* For ADDS and its kin. Adding 0 and scaling by 1 add no op. */
pl_onnx_value pl_onnx_scalar(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x,
                             double scalar);
pl_onnx_value pl_onnx_affine(const pl_onnx_node *node, pl_onnx_value x, double slope,
                             double offset);
pl_onnx_value pl_onnx_clip(const pl_onnx_node *node, pl_onnx_value x, double low, double high);
pl_onnx_value pl_onnx_compare(const pl_onnx_node *node, pl_onnx_value a, pl_comparison comparison,
                              pl_onnx_value b);
pl_onnx_value pl_onnx_test(const pl_onnx_node *node, pl_onnx_value x, pl_comparison comparison,
                           double scalar);
pl_onnx_value pl_onnx_select(const pl_onnx_node *node, pl_onnx_value condition, pl_onnx_value yes,
                             pl_onnx_value no);
pl_onnx_value pl_onnx_mask(const pl_onnx_node *node, pl_onnx_value condition, pl_onnx_value yes,
                           double no);
/* Over each axis whose bit is set; those stay, with extent 1. */
pl_onnx_value pl_onnx_reduce(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x,
                             unsigned axes);
/* To a scalar. */
pl_onnx_value pl_onnx_reduce_all(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x);
/* The first place of the largest or smallest element, as INT64; the axis stays. */
pl_onnx_value pl_onnx_extreme(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x,
                              int axis);
/* NumPy's matmul. */
pl_onnx_value pl_onnx_matmul(const pl_onnx_node *node, pl_onnx_value a, pl_onnx_value b);
/* By the node's window attributes. The bias may be absent. */
pl_onnx_value pl_onnx_convolve(const pl_onnx_node *node, pl_onnx_value x, pl_onnx_value weights,
                               pl_onnx_value bias);

#endif
