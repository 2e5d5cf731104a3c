/* Matrix products, through CBLAS. Sums are kept in doubles and rounded once. */
#include "ops/formulas.h"
#include "ops/gemm.h"
#include "ops/kernels.h"

enum { MX_GROUP = 32, SWAPPED_SCALE_AXES = 3 };

/* The last two extents, after any transpose, and the axes before them. */
typedef struct matrices {
    const pl_ints *batch;
    int64_t rows, columns;
    bool transposed;
} matrices;

static matrices matrices_of(const pl_op *op, const char *transpose_key, const pl_ints *shape)
{
    int rank = shape->count;
    bool transposed = pl_attrs_flag(op->attrs, transpose_key);
    return (matrices){pl_ints_of(shape->at, rank - 2), shape->at[rank - 2 + transposed],
                      shape->at[rank - 1 - transposed], transposed};
}

pl_status pl_infer_matmul(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    if (in[0].shape->count < 2 || in[1].shape->count < 2)
        return pl_fail(err, PL_FAULT, "a matrix needs two axes");
    matrices a = matrices_of(op, PL_KEY_TRANS_A, in[0].shape),
             b = matrices_of(op, PL_KEY_TRANS_B, in[1].shape);
    if (a.columns != b.rows && a.columns >= 0 && b.rows >= 0)
        return pl_fail(err, PL_FAULT, "cannot multiply %lld columns of %s by %lld rows of %s",
                       (long long)a.columns, pl_ints_text(in[0].shape), (long long)b.rows,
                       pl_ints_text(in[1].shape));
    PL_TRY(pl_rule_broadcast(&a.batch, b.batch, err));
    int64_t extents[PL_MAX_RANK];
    memcpy(extents, a.batch->at, (size_t)a.batch->count * sizeof *extents);
    extents[a.batch->count] = a.rows;
    extents[a.batch->count + 1] = b.columns;
    out->shape = pl_ints_of(extents, a.batch->count + 2);
    if (out->dtype == PL_DTYPE_UNKNOWN)
        out->dtype = op->opcode == PL_OP_A_MULACC_B ? in[2].dtype
                     : in[0].dtype == PL_INT8       ? PL_INT32
                                                    : in[0].dtype;
    return PL_OK;
}

static double float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

pl_status pl_dequantise(const pl_op *op, pl_array *values, const pl_array *scales, pl_error *err)
{
    uint64_t bits = (uint64_t)pl_attrs_int(op->attrs, "op_attr_scale_value", 0);
    bool relu = pl_attrs_int(op->attrs, "op_attr_relu_type", 0) == 1;
    size_t columns = values->shape->count ? (size_t)values->shape->at[values->shape->count - 1] : 1;
    if (!bits && scales && scales->count < columns)
        return pl_fail(err, PL_FAULT, "%zu scales do not cover %zu columns", scales->count,
                       columns);
    for (size_t i = 0; columns && i < values->count; i++) {
        double scale = 1;
        if (bits)
            scale = float_of_bits((uint32_t)bits & 0xffffe000U);
        else if (scales && !isnan(scale = scales->values[i % columns]))
            scale = float_of_bits((uint32_t)pl_bits(scale));
        values->values[i] = (relu ? pl_larger(values->values[i], 0) : values->values[i]) * scale;
    }
    return PL_OK;
}

/* Multiplies a copy of one operand by its MX scales, one for each group along K. */
static pl_status apply_mx_scales(const pl_op *op, bool left, const pl_array *operand,
                                 const pl_array *scales, pl_array *scaled, pl_error *err)
{
    matrices m = matrices_of(op, left ? PL_KEY_TRANS_A : PL_KEY_TRANS_B, operand->shape);
    const char *key = left ? "op_attr_scale_a_copy_in_mode" : "op_attr_scale_b_copy_in_mode";
    bool k_first = left == (pl_attrs_int(op->attrs, key, 0) == SWAPPED_SCALE_AXES);
    int64_t depth = left ? m.columns : m.rows, breadth = left ? m.rows : m.columns;
    if (operand->shape->count != 2 || scales->shape->count != 3 || scales->shape->at[2] != 2 ||
        scales->shape->at[k_first] < breadth || scales->shape->at[!k_first] * 2 * MX_GROUP < depth)
        return pl_fail(err, PL_UNDECIDED, "MX scales of shape %s for %s are not understood",
                       pl_ints_text(scales->shape), pl_ints_text(operand->shape));
    PL_TRY(pl_array_copy(scaled, operand, err));
    for (int64_t across = 0; across < breadth; across++) {
        for (int64_t k = 0; k < depth; k++) {
            int64_t group = k / MX_GROUP, pair = group / 2;
            int64_t scale = k_first ? pair * scales->shape->at[1] + across
                                    : across * scales->shape->at[1] + pair;
            scaled->values[left == m.transposed ? k * breadth + across : across * depth + k] *=
                scales->values[2 * scale + group % 2];
        }
    }
    return PL_OK;
}

/* Adds op(a) op(b) to the result. */
static pl_status accumulate(const pl_op *op, const pl_array *left, const pl_array *right,
                            pl_array *out, pl_error *err)
{
    matrices a = matrices_of(op, PL_KEY_TRANS_A, left->shape),
             b = matrices_of(op, PL_KEY_TRANS_B, right->shape);
    int outer = out->shape->count - 2;
    if (outer < 0 || out->shape->at[outer] > a.rows || out->shape->at[outer + 1] > b.columns)
        return pl_fail(err, PL_FAULT, "the product of %s and %s does not cover %s",
                       pl_ints_text(left->shape), pl_ints_text(right->shape),
                       pl_ints_text(out->shape));
    const pl_ints *batch = pl_ints_of(out->shape->at, outer);
    int64_t a_strides[PL_MAX_RANK], b_strides[PL_MAX_RANK], index[PL_MAX_RANK] = {0};
    PL_TRY(pl_broadcast_strides(&(pl_array){.shape = a.batch}, batch, a_strides, err));
    PL_TRY(pl_broadcast_strides(&(pl_array){.shape = b.batch}, batch, b_strides, err));
    int rows = (int)out->shape->at[outer], columns = (int)out->shape->at[outer + 1],
        depth = (int)PL_MIN(a.columns, b.rows);
    double *result = out->values;
    for (bool more = depth > 0; more; more = pl_index_next(index, batch->at, outer)) {
        int64_t a_at = 0, b_at = 0;
        for (int axis = 0; axis < outer; axis++) {
            a_at += index[axis] * a_strides[axis];
            b_at += index[axis] * b_strides[axis];
        }
        pl_gemm(rows, columns, depth,
                (pl_factor){left->values + a_at * a.rows * a.columns,
                            (int)(a.transposed ? a.rows : a.columns), a.transposed},
                (pl_factor){right->values + b_at * b.rows * b.columns,
                            (int)(b.transposed ? b.rows : b.columns), b.transposed},
                result, columns);
        result += (size_t)rows * (size_t)columns;
    }
    return PL_OK;
}

typedef struct extras {
    const pl_array *start; /* the accumulator or the bias */
    const pl_array *mx_scales, *column_scales;
} extras;

static extras sort_extras(const pl_kernel_call *call)
{
    bool accumulates = call->op->opcode == PL_OP_A_MULACC_B;
    extras found = {accumulates ? &call->in[2] : NULL};
    int next = accumulates ? 3 : 2, end = call->input_count;
    /* This last input only orders the op after the zeroing of a split-K sum. */
    bool biased = !accumulates && pl_attrs_flag(call->op->attrs, PL_KEY_HAS_BIAS);
    if (end > next + biased && pl_attrs_flag(call->op->attrs, PL_KEY_GM_ACC))
        end--;
    for (; next < end; next++) {
        const pl_array *extra = &call->in[next];
        if (!extra->values)
            continue;
        if (extra->dtype == PL_FP8E8M0 && next + 1 < end)
            found.mx_scales = &call->in[next++];
        else if (pl_dtype_bits(extra->dtype) == 64 && call->in[0].dtype == PL_INT8)
            found.column_scales = extra;
        else if (!found.start)
            found.start = extra;
    }
    return found;
}

pl_status pl_eval_matmul(const pl_kernel_call *call, pl_error *err)
{
    const pl_op *op = call->op;
    extras found = sort_extras(call);
    if (found.start)
        PL_TRY(pl_eval_expand(&(pl_kernel_call){op, found.start, 1, call->out}, err));
    else
        pl_array_fill(call->out, 0);

    pl_array scaled[2] = {{0}};
    pl_status status = PL_OK;
    for (int i = 0; found.mx_scales && i < 2 && status == PL_OK; i++)
        status = apply_mx_scales(op, i == 0, &call->in[i], &found.mx_scales[i], &scaled[i], err);
    const pl_array *operands = found.mx_scales ? scaled : call->in;
    if (status == PL_OK)
        status = accumulate(op, &operands[0], &operands[1], call->out, err);
    pl_array_release(&scaled[0]);
    pl_array_release(&scaled[1]);
    if (status == PL_OK && call->in[0].dtype == PL_INT8 && call->out->dtype == PL_FP16)
        status = pl_dequantise(op, call->out, found.column_scales, err);
    return status;
}
