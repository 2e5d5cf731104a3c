/* Sorts, and the packs that PyPTO's tiled sorts pass between ops. A pack alternates value and index
 * along the axis, largest first; for an ascending sort the values in it are negated. */
#include "ops/kernels.h"

#include <math.h>

enum { RUN_LENGTH = 32 };

typedef struct ranked {
    double value, index;
} ranked;

typedef PL_VEC(ranked) ranking;

static const ranked filler = {-INFINITY, 0};

static int best_first(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    if (!isnan(a->value) != !isnan(b->value))
        return isnan(a->value) ? -1 : 1;
    int order = PL_COMPARE(b->value, a->value);
    return order ? order : PL_COMPARE(a->index, b->index);
}

/* One unwritten value could have taken any rank. */
static void sort_run(ranked *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (pl_is_unwritten(items[i].value)) {
            for (size_t j = 0; j < count; j++)
                items[j] = (ranked){pl_unwritten(), pl_unwritten()};
            return;
        }
    }
    if (count > 1)
        qsort(items, count, sizeof *items, best_first);
}

static double sign_of_order(const pl_op *op)
{
    return pl_attrs_int(op->attrs, PL_KEY_DESCENDING, 1) ? 1 : -1;
}

static void take_values(ranking *items, pl_axis_lines in, int64_t line, double sign,
                        double first_index)
{
    items->count = 0;
    for (int64_t i = 0; i < in.length; i++)
        PL_PUSH(items,
                (ranked){sign * pl_line_start(in, line)[i * in.step], first_index + (double)i});
}

static void put_pack(const ranking *items, size_t kept, pl_axis_lines out, int64_t line)
{
    double *pack = pl_line_start(out, line);
    for (size_t i = 0; i < (size_t)out.length; i++) {
        ranked item = i / 2 < PL_MIN(kept, items->count) ? items->at[i / 2] : filler;
        pack[(int64_t)i * out.step] = i % 2 ? item.index : item.value;
    }
}

pl_status pl_infer_top_k(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int axis;
    PL_TRY(pl_rule_axis(op, in->shape, &axis, err));
    int64_t kept = in->shape->at[axis];
    if (op->opcode != PL_OP_SORTUB)
        PL_TRY(pl_rule_int(op, PL_KEY_TOP_K, &kept, err));
    out[0] = (pl_type){in->dtype, pl_ints_with(in->shape, axis, kept)};
    out[1] = (pl_type){out[1].dtype == PL_DTYPE_UNKNOWN ? PL_INT32 : out[1].dtype, out[0].shape};
    return PL_OK;
}

pl_status pl_eval_top_k(const pl_kernel_call *call, pl_error *err)
{
    pl_axis_lines in, out;
    PL_TRY(pl_kernel_lines(call, &in, &out, err));
    double sign = sign_of_order(call->op);
    ranking items = {0};
    for (int64_t line = 0; line < in.count; line++) {
        take_values(&items, in, line, sign, 0);
        sort_run(items.at, items.count);
        for (size_t i = 0; i < (size_t)out.length; i++) {
            ranked item = i < items.count ? items.at[i] : filler;
            ptrdiff_t at = pl_line_start(out, line) - out.values + (int64_t)i * out.step;
            call->out[0].values[at] = sign * item.value;
            call->out[1].values[at] = item.index;
        }
    }
    PL_VEC_FREE(&items);
    return PL_OK;
}

/* Packs are often declared longer than they need be, so the declared length stands. */
static pl_status infer_length(const pl_op *op, const pl_type *in, int64_t usual, pl_type *out,
                              pl_error *err)
{
    int axis;
    PL_TRY(pl_rule_axis(op, in->shape, &axis, err));
    bool declared = out->shape && out->shape->count == in->shape->count;
    pl_type type = {in->dtype,
                    pl_ints_with(in->shape, axis, declared ? out->shape->at[axis] : usual)};
    return pl_infer_like_input(op, &type, out, err);
}

static int64_t axis_length(const pl_op *op, const pl_ints *shape)
{
    int axis = pl_op_axis(op, shape->count);
    return axis < 0 ? 0 : PL_MIN(shape->at[axis], PL_MAX_ELEMENTS);
}

static int64_t pairs_kept(const pl_op *op, int64_t all)
{
    int64_t kept = pl_attrs_int(op->attrs, PL_KEY_TOP_K, pl_attrs_int(op->attrs, "op_attr_k", all));
    return PL_MIN(PL_MAX(kept, 0), PL_MAX_ELEMENTS);
}

pl_status pl_infer_pack(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int64_t length = axis_length(op, in->shape);
    bool from_values = op->opcode == PL_OP_BITSORT || op->opcode == PL_OP_TOPK_SORT;
    return infer_length(
        op, in, 2 * (from_values ? pl_round_up(length, RUN_LENGTH) : pairs_kept(op, length / 2)),
        out, err);
}

pl_status pl_eval_sort_runs(const pl_kernel_call *call, pl_error *err)
{
    pl_axis_lines in, out;
    PL_TRY(pl_kernel_lines(call, &in, &out, err));
    const pl_attrs *attrs = call->op->attrs;
    double first_index = call->op->opcode == PL_OP_BITSORT
                             ? pl_attrs_real(attrs, "op_attr_offset", 0)
                             : pl_attrs_real(attrs, "op_attr_start_index", 0) * (double)in.length;
    ranking items = {0};
    for (int64_t line = 0; line < in.count; line++) {
        take_values(&items, in, line, sign_of_order(call->op), first_index);
        while (items.count % RUN_LENGTH)
            PL_PUSH(&items, (ranked){-INFINITY, first_index + (double)items.count});
        for (size_t start = 0; start < items.count; start += RUN_LENGTH)
            sort_run(items.at + start, RUN_LENGTH);
        put_pack(&items, items.count, out, line);
    }
    PL_VEC_FREE(&items);
    return PL_OK;
}

pl_status pl_eval_merge_packs(const pl_kernel_call *call, pl_error *err)
{
    enum { MOST_PACKS = 4 };
    int64_t used =
        PL_MIN(pl_attrs_int(call->op->attrs, "op_attr_validBit", MOST_PACKS), call->input_count);
    pl_axis_lines packs[MOST_PACKS], out = {0};
    for (int i = 0; i < PL_MAX(used, 1); i++)
        PL_TRY(pl_kernel_lines(&(pl_kernel_call){call->op, &call->in[i], 1, call->out}, &packs[i],
                               &out, err));
    ranking items = {0};
    for (int64_t line = 0; line < out.count; line++) {
        items.count = 0;
        for (int i = 0; i < used; i++) {
            const double *pack = pl_line_start(packs[i], line);
            for (int64_t j = 0; j + 1 < packs[i].length; j += 2)
                PL_PUSH(&items, (ranked){pack[j * packs[i].step], pack[(j + 1) * packs[i].step]});
        }
        sort_run(items.at, items.count);
        put_pack(&items, (size_t)pairs_kept(call->op, (int64_t)items.count), out, line);
    }
    PL_VEC_FREE(&items);
    return PL_OK;
}

static bool unpacks_indexes(const pl_op *op)
{
    return pl_attrs_flag(op->attrs, "op_attr_makeMode") ||
           pl_attrs_flag(op->attrs, "op_attr_is_index");
}

pl_status pl_infer_unpack(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    if (out->dtype == PL_DTYPE_UNKNOWN && unpacks_indexes(op))
        out->dtype = PL_INT32;
    return infer_length(op, in, pairs_kept(op, axis_length(op, in->shape) / 2), out, err);
}

pl_status pl_eval_unpack(const pl_kernel_call *call, pl_error *err)
{
    pl_axis_lines in, out;
    PL_TRY(pl_kernel_lines(call, &in, &out, err));
    bool indexes = unpacks_indexes(call->op);
    double sign = indexes ? 1 : sign_of_order(call->op);
    for (int64_t line = 0; line < out.count; line++) {
        for (int64_t i = 0; i < out.length; i++) {
            int64_t at = 2 * i + indexes;
            pl_line_start(out, line)[i * out.step] =
                at < in.length ? sign * pl_line_start(in, line)[at * in.step] : pl_unwritten();
        }
    }
    return PL_OK;
}
