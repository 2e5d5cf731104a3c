/* Ops that fold or scan along an axis, and those that merge the partial results of tiles. */
#include "ops/formulas.h"
#include "ops/kernels.h"

/* Folds `count` rows of `width` elements into `into`. */
typedef void fold(double *into, const double *rows, int64_t count, int64_t width);

#define FOLD(id, formula)                                                                          \
    static void fold_##id(double *into, const double *rows, int64_t count, int64_t width)          \
    {                                                                                              \
        for (int64_t i = 0; i < width; i++) {                                                      \
            double a = into[i];                                                                    \
            for (int64_t row = 0; row < count; row++) {                                            \
                const double b = rows[row * width + i];                                            \
                a = (formula);                                                                     \
            }                                                                                      \
            into[i] = a;                                                                           \
        }                                                                                          \
    }

#define PL_MAP(...)
#define PL_PAIR(id, spelling, formula) FOLD(id, formula)
#define PL_REDUCE(id, spelling, start, formula) FOLD(id, formula)
#include "ops/formulas.def"
#undef PL_PAIR
#undef PL_REDUCE

static const struct {
    fold *run;
    double start;
} folds[PL_OP_COUNT] = {
#define PL_PAIR(id, spelling, formula) [PL_OP_##id] = {fold_##id},
#define PL_REDUCE(id, spelling, start, formula) [PL_OP_##id] = {fold_##id, start},
#include "ops/formulas.def"
};

pl_status pl_infer_reduce(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int axis;
    PL_TRY(pl_rule_axis(op, in->shape, &axis, err));
    *out = (pl_type){in->dtype, pl_ints_with(in->shape, axis, 1)};
    return PL_OK;
}

static pl_status reduced_lines(const pl_kernel_call *call, pl_axis_lines *in, pl_error *err)
{
    pl_axis_lines out;
    PL_TRY(pl_kernel_lines(call, in, &out, err));
    return out.length == 1 ? PL_OK
                           : pl_fail(err, PL_FAULT, "a reduced axis has extent %lld, not 1",
                                     (long long)out.length);
}

pl_status pl_eval_reduce(const pl_kernel_call *call, pl_error *err)
{
    pl_axis_lines in;
    PL_TRY(reduced_lines(call, &in, err));
    pl_array_fill(call->out, folds[call->op->opcode].start);
    for (int64_t line = 0; line < in.count; line += in.step)
        folds[call->op->opcode].run(call->out->values + line, pl_line_start(in, line), in.length,
                                    in.step);
    return PL_OK;
}

/* The operand that covers the other, which is the first if both do. */
static int larger_operand(const pl_ints *a, const pl_ints *b)
{
    return pl_ints_product(b) > pl_ints_product(a) && pl_ints_product(a) >= 0;
}

pl_status pl_infer_pair(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    if (in[0].shape->count != in[1].shape->count || in[0].shape->count == 0)
        return pl_fail(err, PL_FAULT, "%s cannot pair %s with %s", op->name,
                       pl_ints_text(in[0].shape), pl_ints_text(in[1].shape));
    *out = (pl_type){in[0].dtype, in[larger_operand(in[0].shape, in[1].shape)].shape};
    return PL_OK;
}

pl_status pl_eval_pair(const pl_kernel_call *call, pl_error *err)
{
    int larger = larger_operand(call->in[0].shape, call->in[1].shape);
    const pl_array *other = &call->in[!larger];
    pl_kernel_call copy = {call->op, &call->in[larger], 1, call->out};
    PL_TRY(pl_eval_expand(&copy, err));

    int last = other->shape->count - 1;
    int64_t both[PL_MAX_RANK], from[PL_MAX_RANK], to[PL_MAX_RANK], index[PL_MAX_RANK] = {0};
    pl_shape_strides(other->shape, from);
    pl_shape_strides(call->out->shape, to);
    for (int axis = 0; axis <= last; axis++)
        both[axis] = PL_MIN(other->shape->at[axis], call->out->shape->at[axis]);
    for (bool more = other->count > 0 && last >= 0; more; more = pl_index_next(index, both, last)) {
        int64_t source = 0, target = 0;
        for (int axis = 0; axis < last; axis++) {
            source += index[axis] * from[axis];
            target += index[axis] * to[axis];
        }
        folds[call->op->opcode].run(call->out->values + target, other->values + source, 1,
                                    both[last]);
    }
    return PL_OK;
}

static bool seeks_least(const pl_op *op)
{
    return strstr(pl_opcode_name(op->opcode), "ARGMIN") != NULL;
}

/* A NaN beats every number, and the first of equals stays. */
static bool beats(double challenger, double holder, bool least)
{
    return !isnan(holder) &&
           (isnan(challenger) || (least ? challenger < holder : challenger > holder));
}

pl_status pl_infer_extreme(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    pl_type *index = &out[pl_op_info_of(op)->results - 1];
    pl_dtype declared = index->dtype;
    PL_TRY(pl_infer_reduce(op, in, out, err));
    *index = (pl_type){declared == PL_DTYPE_UNKNOWN ? PL_INT32 : declared, out->shape};
    return PL_OK;
}

pl_status pl_eval_extreme(const pl_kernel_call *call, pl_error *err)
{
    pl_axis_lines in;
    PL_TRY(reduced_lines(call, &in, err));
    bool least = seeks_least(call->op);
    double *indexes = call->out[pl_op_info_of(call->op)->results - 1].values;
    for (int64_t line = 0; line < in.count; line++) {
        const double *values = pl_line_start(in, line);
        double best = least ? INFINITY : -INFINITY;
        int64_t where = 0;
        for (int64_t i = 0; i < in.length; i++) {
            if (beats(values[i * in.step], best, least)) {
                best = values[i * in.step];
                where = i;
            }
        }
        call->out->values[line] = best;
        indexes[line] = pl_is_unwritten(best) ? best : (double)where;
    }
    return PL_OK;
}

static pl_status same_counts(const pl_array *a, const pl_array *b, pl_error *err)
{
    if (a->count != b->count)
        return pl_fail(err, PL_FAULT, "the shapes %s and %s differ", pl_ints_text(a->shape),
                       pl_ints_text(b->shape));
    return PL_OK;
}

pl_status pl_eval_pair_extreme(const pl_kernel_call *call, pl_error *err)
{
    const pl_array *in = call->in;
    bool least = seeks_least(call->op), alone = in[2].count == 0;
    for (int i = 1; i < (alone ? 2 : 4); i++)
        PL_TRY(same_counts(&in[0], &in[i], err));
    for (size_t i = 0; i < in->count; i++) {
        int winner = !alone && beats(in[2].values[i], in[0].values[i], least) ? 2 : 0;
        call->out[0].values[i] = in[winner].values[i];
        call->out[1].values[i] = in[winner + 1].values[i];
    }
    return PL_OK;
}

pl_status pl_eval_row_repeat(const pl_kernel_call *call, pl_error *err)
{
    pl_axis_lines in, out;
    PL_TRY(pl_kernel_lines(call, &in, &out, err));
    bool sums = call->op->opcode == PL_OP_ROWEXPSUM;
    for (int64_t line = 0; line < in.count; line++) {
        const double *values = pl_line_start(in, line);
        double total = sums ? 0 : -INFINITY, *result = pl_line_start(out, line);
        for (int64_t i = 0; i < in.length; i++)
            total = sums ? total + values[i * in.step] : pl_larger(total, values[i * in.step]);
        for (int64_t i = 0; i < out.length; i++)
            result[i * out.step] = total;
    }
    return PL_OK;
}

pl_status pl_eval_sum_inputs(const pl_kernel_call *call, pl_error *err)
{
    PL_TRY(pl_eval_copy(call, err));
    for (int i = 1; i < call->input_count; i++) {
        PL_TRY(same_counts(call->out, &call->in[i], err));
        fold_PAIRSUM(call->out->values, call->in[i].values, 1, (int64_t)call->out->count);
    }
    return PL_OK;
}

pl_status pl_eval_scan(const pl_kernel_call *call, pl_error *err)
{
    pl_axis_lines in, out;
    PL_TRY(pl_kernel_lines(call, &in, &out, err));
    PL_TRY(pl_eval_copy(call, err));
    fold *step = call->op->opcode == PL_OP_CUM_SUM ? fold_PAIRSUM : fold_PAIRPROD;
    for (int64_t line = 0; line < out.count; line += out.step) {
        double *rows = pl_line_start(out, line);
        for (int64_t i = 1; i < out.length; i++)
            step(rows + i * out.step, rows + (i - 1) * out.step, 1, out.step);
    }
    return PL_OK;
}

pl_status pl_infer_online_softmax(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int rank = in->shape->count;
    if (rank < 2)
        return pl_fail(err, PL_FAULT, "%s needs two axes", op->name);
    pl_type columns = {in->dtype, pl_ints_with(in->shape, rank - 2, 1)};
    return pl_infer_like_inputs(op, (pl_type[]){{PL_BF16, in->shape}, columns, columns}, out, err);
}

pl_status pl_eval_online_softmax(const pl_kernel_call *call, pl_error *err)
{
    double scale;
    PL_TRY(pl_kernel_number(call, PL_KEY_SCALAR, &scale, err));
    PL_TRY(pl_eval_copy(call, err));
    pl_axis_lines columns = pl_axis_lines_of(call->out, call->out->shape->count - 2);
    for (int64_t column = 0; column < columns.count; column++) {
        double *values = pl_line_start(columns, column), largest = -INFINITY, total = 0;
        for (int64_t i = 0; i < columns.length; i++)
            largest = pl_larger(largest, scale * values[i * columns.step]);
        for (int64_t i = 0; i < columns.length; i++)
            total += values[i * columns.step] = exp(scale * values[i * columns.step] - largest);
        call->out[1].values[column] = largest;
        call->out[2].values[column] = total;
    }
    return PL_OK;
}

pl_status pl_eval_online_softmax_update(const pl_kernel_call *call, pl_error *err)
{
    enum { LARGEST, TOTAL, VALUES, SECOND };
    const pl_array *first = call->in, *second = call->in + SECOND;
    for (int i = 0; i < SECOND; i++)
        PL_TRY(same_counts(&first[i], &second[i], err));
    PL_TRY(same_counts(&first[LARGEST], &first[TOTAL], err));
    const pl_ints *shape = first[VALUES].shape;
    int64_t strides[PL_MAX_RANK], index[PL_MAX_RANK] = {0};
    PL_TRY(pl_broadcast_strides(&first[LARGEST], shape, strides, err));
    double *largest = call->out[LARGEST].values;
    for (size_t i = 0; i < first[LARGEST].count; i++) {
        largest[i] = pl_larger(first[LARGEST].values[i], second[LARGEST].values[i]);
        call->out[TOTAL].values[i] =
            exp(first[LARGEST].values[i] - largest[i]) * first[TOTAL].values[i] +
            exp(second[LARGEST].values[i] - largest[i]) * second[TOTAL].values[i];
    }
    for (size_t i = 0; i < first[VALUES].count;
         i++, pl_index_next(index, shape->at, shape->count)) {
        int64_t at = 0;
        for (int axis = 0; axis < shape->count; axis++)
            at += index[axis] * strides[axis];
        call->out[VALUES].values[i] =
            exp(first[LARGEST].values[at] - largest[at]) * first[VALUES].values[i] +
            exp(second[LARGEST].values[at] - largest[at]) * second[VALUES].values[i];
    }
    return PL_OK;
}
