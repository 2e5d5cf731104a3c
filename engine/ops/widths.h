/* What narrowing a float must respect, and rounding as a step of its own. */
#ifndef PL_OPS_WIDTHS_H
#define PL_OPS_WIDTHS_H

#include "ops/ops.h"

/* Models write "never attend here" as -1e9 or as the lowest float. Rounded to infinity it would
 * give NaN when multiplied by 0, or when it fills a row, so it becomes the narrow type's own limit.
 */
#define PL_LEAST_MASK 1e9
bool pl_stands_for_infinity(pl_dtype narrow, double value);

/* Whether it sees the bytes of its operands, or keeps indexes among float values. */
bool pl_op_depends_on_width(const pl_op *op);
/* `list` is a value of --keep-fp32. Either may be NULL. */
bool pl_origin_is_listed(const char *origin, const char *list);

/* The two halves of pl_op_evaluate. */
pl_status pl_op_evaluate_exactly(const pl_kernel_call *call, pl_error *err);
void pl_result_round(pl_array *result, pl_mode mode);

#endif
