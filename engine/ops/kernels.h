/* The shape rules and kernels that ops.def names, and what they share. */
#ifndef PL_OPS_KERNELS_H
#define PL_OPS_KERNELS_H

#include "ops/keys.h"
#include "ops/ops.h"

pl_shape_rule pl_infer_cast, pl_infer_compare, pl_infer_concat, pl_infer_constant,
    pl_infer_declared_shape, pl_infer_extreme, pl_infer_gather, pl_infer_gather_element,
    pl_infer_gather_mask, pl_infer_gather_pages, pl_infer_index_outcast, pl_infer_interleave,
    pl_infer_like_input, pl_infer_like_inputs, pl_infer_map, pl_infer_matmul, pl_infer_one_hot,
    pl_infer_online_softmax, pl_infer_pack, pl_infer_pair, pl_infer_reduce, pl_infer_reinterpret,
    pl_infer_top_k, pl_infer_transpose, pl_infer_unpack, pl_infer_where;

pl_kernel pl_eval_cast, pl_eval_compare, pl_eval_concat, pl_eval_constant, pl_eval_copy,
    pl_eval_deinterleave, pl_eval_dequantize, pl_eval_expand, pl_eval_extreme, pl_eval_fill,
    pl_eval_gather, pl_eval_gather_element, pl_eval_gather_mask, pl_eval_gather_pages,
    pl_eval_index_add, pl_eval_index_outcast, pl_eval_index_put, pl_eval_interleave, pl_eval_map,
    pl_eval_matmul, pl_eval_merge_packs, pl_eval_one_hot, pl_eval_online_softmax,
    pl_eval_online_softmax_update, pl_eval_pad, pl_eval_pair, pl_eval_pair_extreme, pl_eval_prelu,
    pl_eval_quantize, pl_eval_range, pl_eval_reduce, pl_eval_reinterpret, pl_eval_round,
    pl_eval_row_repeat, pl_eval_scan, pl_eval_scatter, pl_eval_sort_runs, pl_eval_sum_inputs,
    pl_eval_top_k, pl_eval_transpose, pl_eval_triangle, pl_eval_unpack, pl_eval_where;

/* Turns INT32 sums into scaled values, in place, by the op's relu and scale attributes or by one
 * scale a column in `scales`, which may be NULL. */
pl_status pl_dequantise(const pl_op *op, pl_array *values, const pl_array *scales, pl_error *err);

/* An attribute without which the op has no meaning; PL_UNDECIDED if the dump lacks it. A typed
 * scalar is rounded in device mode. */
pl_status pl_kernel_number(const pl_kernel_call *call, const char *key, double *value,
                           pl_error *err);
pl_status pl_rule_int(const pl_op *op, const char *key, int64_t *value, pl_error *err);
/* pl_op_axis, or PL_FAULT. */
pl_status pl_rule_axis(const pl_op *op, const pl_ints *shape, int *axis, pl_error *err);
/* Merges `shape` into *merged, aligning last axes; an extent of 1 broadcasts, and -1 fits any. */
pl_status pl_rule_broadcast(const pl_ints **merged, const pl_ints *shape, pl_error *err);
/* Strides for reading an array as one of shape `extents`, with 0 on the axes that broadcast. */
pl_status pl_broadcast_strides(const pl_array *array, const pl_ints *extents,
                               int64_t strides[PL_MAX_RANK], pl_error *err);
void pl_array_fill(pl_array *array, double value);

/* An array seen as lines along one axis, of which there are `count`. */
typedef struct pl_axis_lines {
    double *values;
    int64_t count, length, step;
} pl_axis_lines;

pl_axis_lines pl_axis_lines_of(const pl_array *array, int axis);

static inline double *pl_line_start(pl_axis_lines lines, int64_t line)
{
    return lines.values + line / lines.step * lines.length * lines.step + line % lines.step;
}

/* The lines of the first input and of the first result, along the op's axis. They pair up. */
pl_status pl_kernel_lines(const pl_kernel_call *call, pl_axis_lines *in, pl_axis_lines *out,
                          pl_error *err);

#endif
