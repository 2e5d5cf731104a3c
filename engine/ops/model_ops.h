/* The operands and attributes of the ops in model_ops.def.
 *
 * SOFTMAX, LOG_SOFTMAX  x; along PL_KEY_AXIS
 * ROWMEAN               x; along PL_KEY_REDUCE_AXIS, which stays with extent 1
 * LAYER_NORM            x [, scale [, bias]], all of one rank; over the axes from PL_KEY_AXIS on
 * BATCH_NORM            x, scale, bias, mean, variance; the last four are [C], for axis 1 of x
 * GELU, SIGMOID, CLIP   x
 * CONV                  x [N, C, spatial...], w [M, C / groups, kernel...] [, bias [M]]
 * MAX_POOL, SUM_POOL    x [N, C, spatial...]; padding takes no part
 * IMG2COL               x [N, C, spatial...] -> a tile of the matrix [N, C * kernel, positions],
 *                       from PL_KEY_ORIGIN on and of the declared shape; padding reads as 0
 * TRANS_DATA            x -> the same values in the layout of the result's raw tensor */
#ifndef PL_OPS_MODEL_OPS_H
#define PL_OPS_MODEL_OPS_H

#include "ops/ops.h"

#define PL_KEY_EPSILON "op_attr_epsilon"
#define PL_KEY_TANH_FORM "op_attr_tanh_form" /* GELU's approximation */
#define PL_KEY_LOW "op_attr_low"             /* CLIP's bounds; either may be absent */
#define PL_KEY_HIGH "op_attr_high"
/* Windows. All are required, with one item per spatial axis; CONV takes its kernel from w. */
#define PL_KEY_KERNEL "op_attr_kernel"
#define PL_KEY_STRIDES "op_attr_strides"
#define PL_KEY_DILATIONS "op_attr_dilations"
#define PL_KEY_PADS "op_attr_pads" /* all the befores, then all the afters */
#define PL_KEY_GROUPS "op_attr_groups"
#define PL_KEY_ORIGIN "op_attr_origin"

#endif
