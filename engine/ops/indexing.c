/* Gathers and scatters. A negative index counts from the end, and one out of range is a fault. An
 * index that was never written spoils what it would have read, or all of a scatter's result. */
#include "ops/formulas.h"
#include "ops/kernels.h"

enum { NO_INDEX = -1 };

static pl_status resolve(double value, int64_t extent, int64_t *index, pl_error *err)
{
    *index = NO_INDEX;
    if (pl_is_unwritten(value))
        return PL_OK;
    if (!(value >= (double)-extent && value < (double)extent))
        return pl_fail(err, PL_FAULT, "index %.0f is outside an axis of extent %lld", value,
                       (long long)extent);
    *index = (int64_t)value + ((int64_t)value < 0 ? extent : 0);
    return PL_OK;
}

static pl_status spoil(pl_array *result)
{
    pl_array_fill(result, pl_unwritten());
    return PL_OK;
}

static void copy_run(double *to, const double *rows, int64_t row, int64_t pitch, int64_t length)
{
    for (int64_t i = 0; i < length; i++)
        to[i] = row == NO_INDEX ? pl_unwritten() : rows[row * pitch + i];
}

static pl_status mismatch(const char *what, const pl_array *a, const pl_array *b, pl_error *err)
{
    return pl_fail(err, PL_FAULT, "%s of shape %s do not fit %s", what, pl_ints_text(a->shape),
                   pl_ints_text(b->shape));
}

/* `shape` with `dropped` axes from `axis` on replaced by those of `middle`. */
static pl_status splice(const pl_ints *shape, int axis, int dropped, const pl_ints *middle,
                        const pl_ints **out, pl_error *err)
{
    int64_t extents[2 * PL_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < axis; i++)
        extents[rank++] = shape->at[i];
    for (int i = 0; i < middle->count; i++)
        extents[rank++] = middle->at[i];
    for (int i = axis + dropped; i < shape->count; i++)
        extents[rank++] = shape->at[i];
    *out = pl_ints_of(extents, rank);
    return rank <= PL_MAX_RANK
               ? PL_OK
               : pl_fail(err, PL_UNDECIDED, "the result has more than %d axes", PL_MAX_RANK);
}

pl_status pl_infer_gather(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int axis;
    PL_TRY(pl_rule_axis(op, in[0].shape, &axis, err));
    out->dtype = in[0].dtype;
    return splice(in[0].shape, axis, 1, in[1].shape, &out->shape, err);
}

pl_status pl_eval_gather(const pl_kernel_call *call, pl_error *err)
{
    int axis;
    PL_TRY(pl_rule_axis(call->op, call->in[0].shape, &axis, err));
    pl_axis_lines source = pl_axis_lines_of(&call->in[0], axis);
    const pl_array *indexes = &call->in[1];
    if ((size_t)source.count * indexes->count != call->out->count)
        return mismatch("indexes", indexes, call->out, err);
    double *to = call->out->values;
    for (int64_t line = 0; line < source.count; line += source.step) {
        for (size_t i = 0; i < indexes->count; i++, to += source.step) {
            int64_t row;
            PL_TRY(resolve(indexes->values[i], source.length, &row, err));
            copy_run(to, pl_line_start(source, line), row, source.step, source.step);
        }
    }
    return PL_OK;
}

pl_status pl_infer_gather_element(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    if (in[0].shape->count != in[1].shape->count)
        return pl_fail(err, PL_FAULT, "%s needs indexes of the rank of its data", op->name);
    *out = (pl_type){in[0].dtype, in[1].shape};
    return PL_OK;
}

static bool covers(const pl_ints *outer, const pl_ints *inner, int exempt_axis)
{
    bool fits = outer->count == inner->count;
    for (int axis = 0; fits && axis < outer->count; axis++)
        fits = axis == exempt_axis || outer->at[axis] >= inner->at[axis];
    return fits;
}

/* Where `position` lies in an array, with one axis taken from `index` instead. */
static int64_t element_at(const pl_ints *shape, const int64_t *position, int axis, int64_t index)
{
    int64_t at = 0;
    for (int k = 0; k < shape->count; k++)
        at = at * shape->at[k] + (k == axis ? index : position[k]);
    return at;
}

pl_status pl_eval_gather_element(const pl_kernel_call *call, pl_error *err)
{
    const pl_array *data = &call->in[0], *indexes = &call->in[1];
    int axis;
    PL_TRY(pl_rule_axis(call->op, data->shape, &axis, err));
    if (!covers(data->shape, indexes->shape, axis) || indexes->count != call->out->count)
        return mismatch("indexes", indexes, data, err);
    int64_t position[PL_MAX_RANK] = {0}, index;
    for (size_t i = 0; i < indexes->count; i++) {
        PL_TRY(resolve(indexes->values[i], data->shape->at[axis], &index, err));
        call->out->values[i] = index == NO_INDEX
                                   ? pl_unwritten()
                                   : data->values[element_at(data->shape, position, axis, index)];
        pl_index_next(position, indexes->shape->at, indexes->shape->count);
    }
    return PL_OK;
}

pl_status pl_eval_scatter(const pl_kernel_call *call, pl_error *err)
{
    pl_array *out = call->out;
    const pl_array *indexes = &call->in[1], *updates = call->input_count > 2 ? &call->in[2] : NULL;
    int axis;
    double update = 0;
    PL_TRY(pl_rule_axis(call->op, out->shape, &axis, err));
    PL_TRY(pl_eval_copy(call, err));
    if (call->input_count <= 2)
        PL_TRY(pl_kernel_number(call, PL_KEY_SCALAR, &update, err));
    if (!covers(out->shape, indexes->shape, axis) ||
        (updates && !covers(updates->shape, indexes->shape, -1)))
        return mismatch("indexes", indexes, updates ? updates : out, err);
    int mode = (int)pl_attrs_int(call->op->attrs, PL_KEY_SCATTER_MODE, PL_SCATTER_SET);
    int64_t position[PL_MAX_RANK] = {0}, index;
    for (size_t i = 0; i < indexes->count; i++) {
        PL_TRY(resolve(indexes->values[i], out->shape->at[axis], &index, err));
        if (index == NO_INDEX)
            return spoil(out);
        if (updates)
            update = updates->values[element_at(updates->shape, position, -1, 0)];
        double *target = &out->values[element_at(out->shape, position, axis, index)];
        *target = pl_scatter_onto(*target, update, mode);
        pl_index_next(position, indexes->shape->at, indexes->shape->count);
    }
    return PL_OK;
}

pl_status pl_infer_gather_pages(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    if (in[0].shape->count != 2)
        return pl_fail(err, PL_FAULT, "%s gathers the rows of a matrix", op->name);
    bool declared = out->shape && out->shape->count == 2;
    *out = (pl_type){in[0].dtype, PL_INTS(pl_ints_product(in[1].shape),
                                          (declared ? out->shape : in[0].shape)->at[1])};
    return PL_OK;
}

pl_status pl_eval_gather_pages(const pl_kernel_call *call, pl_error *err)
{
    const pl_array *data = &call->in[0], *indexes = &call->in[1], *table = &call->in[2];
    bool to_l1 = call->op->opcode == PL_OP_GATHER_IN_L1;
    int64_t page, width = call->out->shape->at[1];
    PL_TRY(pl_rule_int(call->op, to_l1 ? "op_attr_blocksize" : "block_size", &page, err));
    int64_t column = to_l1 ? pl_attrs_int(call->op->attrs, "start_offset", 0) : 0;
    if (page <= 0 || page > PL_MAX_ELEMENTS || column < 0 || column > data->shape->at[1] - width)
        return mismatch("pages", call->out, data, err);
    for (size_t i = 0; i < indexes->count; i++) {
        int64_t row;
        PL_TRY(resolve(indexes->values[i], (int64_t)table->count * page, &row, err));
        double first = row == NO_INDEX ? pl_unwritten() : table->values[row / page];
        PL_TRY(resolve(isnan(first) ? first : first * (double)page + (double)(row % page),
                       data->shape->at[0], &row, err));
        copy_run(call->out->values + (int64_t)i * width, data->values + column, row,
                 data->shape->at[1], width);
    }
    return PL_OK;
}

/* Every `period`th element of the last axis, from `phase` on. */
static pl_status mask_pattern(const pl_op *op, int64_t *period, int64_t *phase, pl_error *err)
{
    int64_t mode;
    PL_TRY(pl_rule_int(op, "op_attr_patternMode", &mode, err));
    if (mode < 1 || mode > 7)
        return pl_fail(err, PL_UNDECIDED, "pattern %lld is not known", (long long)mode);
    *period = mode <= 2 ? 2 : mode <= 6 ? 4 : 1;
    *phase = mode <= 2 ? mode - 1 : mode <= 6 ? mode - 3 : 0;
    return PL_OK;
}

pl_status pl_infer_gather_mask(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int64_t period = 1, phase = 0;
    int axis;
    PL_TRY(mask_pattern(op, &period, &phase, err));
    PL_TRY(pl_rule_axis(op, in->shape, &axis, err));
    int64_t length = in->shape->at[axis];
    *out = (pl_type){
        in->dtype, pl_ints_with(in->shape, axis,
                                length < 0 ? length : length / period + (length % period > phase))};
    return PL_OK;
}

pl_status pl_eval_gather_mask(const pl_kernel_call *call, pl_error *err)
{
    int64_t period = 1, phase = 0;
    pl_axis_lines in, out;
    PL_TRY(mask_pattern(call->op, &period, &phase, err));
    PL_TRY(pl_kernel_lines(call, &in, &out, err));
    for (int64_t line = 0; line < out.count; line++)
        pl_copy_strided(pl_line_start(out, line), &out.step,
                        pl_line_start(in, line) + phase * in.step, (int64_t[]){period * in.step},
                        &out.length, 1);
    return PL_OK;
}

pl_status pl_infer_index_outcast(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    return pl_infer_like_input(op, &in[2], out, err);
}

/* In both the 2-D and the paged 4-D form, an index is a row number counted over all pages. */
pl_status pl_eval_index_outcast(const pl_kernel_call *call, pl_error *err)
{
    const pl_array *rows = &call->in[0], *indexes = &call->in[1];
    pl_array *out = call->out;
    PL_TRY(pl_eval_copy(&(pl_kernel_call){call->op, &call->in[2], 1, out}, err));
    int rank = out->shape->count;
    if ((rank != 2 && rank != 4) || rows->shape->count != rank)
        return pl_fail(err, PL_UNDECIDED, "INDEX_OUTCAST is understood only with 2 or 4 axes");
    int64_t pitch = out->shape->at[rank - 1] * (rank == 4 ? out->shape->at[2] : 1);
    int64_t width = rows->shape->at[rank - 1] * (rank == 4 ? rows->shape->at[2] : 1);
    if (width > pitch)
        return mismatch("rows", rows, out, err);
    int64_t count = width ? PL_MIN((int64_t)indexes->count, (int64_t)rows->count / width) : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t row;
        PL_TRY(resolve(indexes->values[i], (int64_t)out->count / pitch, &row, err));
        if (row == NO_INDEX)
            return spoil(out);
        copy_run(out->values + row * pitch, rows->values, i, width, width);
    }
    return PL_OK;
}

pl_status pl_eval_index_put(const pl_kernel_call *call, pl_error *err)
{
    pl_array *out = call->out;
    const pl_array *updates = &call->in[1], *indexes = &call->in[2];
    int indexed = call->input_count - 2;
    PL_TRY(pl_eval_copy(call, err));
    int64_t strides[PL_MAX_RANK];
    pl_shape_strides(out->shape, strides);
    for (int k = 0; k < indexed; k++)
        if (indexed > out->shape->count ||
            indexes[k].count * (size_t)strides[indexed - 1] != updates->count)
            return mismatch("updates", updates, out, err);
    bool adds = pl_attrs_flag(call->op->attrs, "accumulate") ||
                pl_attrs_flag(call->op->attrs, "op_attr_accumulate");
    for (size_t i = 0; i < indexes->count; i++) {
        double *target = out->values;
        for (int k = 0; k < indexed; k++) {
            int64_t index;
            PL_TRY(resolve(indexes[k].values[i], out->shape->at[k], &index, err));
            if (index == NO_INDEX)
                return spoil(out);
            target += index * strides[k];
        }
        for (int64_t j = 0, width = strides[indexed - 1]; j < width; j++)
            target[j] = (adds ? target[j] : 0) + updates->values[(int64_t)i * width + j];
    }
    return PL_OK;
}

pl_status pl_eval_index_add(const pl_kernel_call *call, pl_error *err)
{
    pl_array *out = call->out;
    const pl_array *updates = &call->in[1], *indexes = &call->in[2];
    int axis;
    double scale = 1;
    PL_TRY(pl_rule_axis(call->op, out->shape, &axis, err));
    PL_TRY(pl_eval_copy(call, err));
    if (pl_attrs_find(call->op->attrs, PL_KEY_SCALAR))
        PL_TRY(pl_kernel_number(call, PL_KEY_SCALAR, &scale, err));
    if (!covers(out->shape, updates->shape, axis) ||
        updates->shape->at[axis] > (int64_t)indexes->count)
        return mismatch("updates", updates, out, err);
    int64_t position[PL_MAX_RANK] = {0}, index;
    for (size_t i = 0; i < updates->count; i++) {
        PL_TRY(resolve(indexes->values[position[axis]], out->shape->at[axis], &index, err));
        if (index == NO_INDEX)
            return spoil(out);
        out->values[element_at(out->shape, position, axis, index)] += scale * updates->values[i];
        pl_index_next(position, updates->shape->at, updates->shape->count);
    }
    return PL_OK;
}

pl_status pl_infer_one_hot(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    int64_t classes;
    PL_TRY(pl_rule_int(op, "op_attr_numClasses", &classes, err));
    if (out->dtype == PL_DTYPE_UNKNOWN)
        out->dtype = PL_INT64;
    return splice(in->shape, in->shape->count, 0, PL_INTS(classes), &out->shape, err);
}

pl_status pl_eval_one_hot(const pl_kernel_call *call, pl_error *err)
{
    (void)err;
    size_t classes = call->out->count / call->in->count;
    for (size_t i = 0; i < call->out->count; i++) {
        double index = call->in->values[i / classes];
        call->out->values[i] = isnan(index) ? index : index == (double)(i % classes);
    }
    return PL_OK;
}
