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

#define PL_KEY_EPSILON "op_attr_epsilon"     /* required by both norms */
#define PL_KEY_TANH_FORM "op_attr_tanh_form" /* GELU's approximation */
#define PL_KEY_LOW "op_attr_low"             /* CLIP's bounds; either may be absent */
#define PL_KEY_HIGH "op_attr_high"
/* Windows. All are required, with one item per spatial axis; CONV takes its kernel from w. */
#define PL_KEY_KERNEL "op_attr_kernel"
#define PL_KEY_STRIDES "op_attr_strides"
#define PL_KEY_DILATIONS "op_attr_dilations"
#define PL_KEY_PADS "op_attr_pads" /* all the befores, then all the afters */
#define PL_KEY_GROUPS "op_attr_groups"
#define PL_KEY_ORIGIN "op_attr_origin" /* [image, row, position]; the tile has rank 3, or 2 */

enum { PL_MAX_SPATIAL = PL_MAX_RANK - 2 };

/* How a convolution or a pool slides over one channel. Positions and taps are numbered row-major.
 */
typedef struct pl_window {
    int rank;
    int64_t input[PL_MAX_SPATIAL], kernel[PL_MAX_SPATIAL], output[PL_MAX_SPATIAL];
    int64_t strides[PL_MAX_SPATIAL], dilations[PL_MAX_SPATIAL];
    int64_t before[PL_MAX_SPATIAL], after[PL_MAX_SPATIAL];
    int64_t input_size, taps, positions; /* the products of input, kernel and output */
} pl_window;

/* From the shapes of x and, for CONV, of w; with a NULL `weights` the kernel is PL_KEY_KERNEL.
 * PL_UNDECIDED if an attribute is missing, PL_FAULT if they do not fit. */
pl_status pl_window_of(const pl_attrs *attrs, const pl_ints *input, const pl_ints *weights,
                       pl_window *window, pl_error *err);
/* The kernel, strides, dilations and pads, added to `attrs`. */
const pl_attrs *pl_window_attrs(const pl_window *window, const pl_attrs *attrs);
/* [images, channels, output...] */
const pl_ints *pl_window_result_shape(const pl_window *window, int64_t images, int64_t channels);
/* Where in its channel one tap reads at each of `count` positions from `first` on; -1 in padding.
 */
void pl_window_sources(const pl_window *window, int64_t tap, int64_t first, int64_t count,
                       int64_t *sources);

pl_shape_rule pl_infer_softmax, pl_infer_layer_norm, pl_infer_batch_norm, pl_infer_row_mean;
pl_shape_rule pl_infer_conv, pl_infer_img2col, pl_infer_pool;
pl_kernel pl_eval_softmax, pl_eval_row_mean, pl_eval_layer_norm, pl_eval_batch_norm;
pl_kernel pl_eval_activation, pl_eval_conv, pl_eval_img2col, pl_eval_pool;

#endif
