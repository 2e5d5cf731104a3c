#include "ops/widths.h"

#include <math.h>

bool pl_op_depends_on_width(const pl_op *op)
{
    pl_shape_rule *rule = pl_op_info_of(op)->infer;
    return rule == pl_ops[PL_OP_VIEW_TYPE].infer || rule == pl_ops[PL_OP_BITSORT].infer ||
           rule == pl_ops[PL_OP_EXTRACT].infer ||
           (op->opcode == PL_OP_VIEW && op->inputs[0]->raw->dtype != op->outputs[0]->raw->dtype);
}

bool pl_stands_for_infinity(pl_dtype narrow, double value)
{
    return isfinite(value) && fabs(value) >= PL_LEAST_MASK &&
           fabs(value) > pl_dtype_highest(narrow);
}

bool pl_origin_is_listed(const char *origin, const char *list)
{
    if (!list || !origin || !*origin)
        return false;
    /* The list is searched rather than split, since a node's name may itself hold a comma. */
    size_t length = strlen(origin);
    for (const char *at = strstr(list, origin); at; at = strstr(at + 1, origin))
        if ((at == list || at[-1] == ',') && (at[length] == ',' || at[length] == '\0'))
            return true;
    return false;
}
