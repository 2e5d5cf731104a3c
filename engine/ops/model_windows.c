/* Sliding windows: their geometry, convolution as im2col and a matrix product, and the pools. */
#include "ops/gemm.h"
#include "ops/model_ops.h"

#include "ops/formulas.h"

/* Doubles in the im2col buffer of a convolution, which should stay in the cache. */
enum { PATCH_BUDGET = 1 << 18, FEWEST_PATCH_COLUMNS = 16, POOL_BATCH = 1024 };

static pl_status copy_list(const pl_ints *list, const char *key, int count, int64_t least,
                           int64_t *to, pl_error *err)
{
    if (!list)
        return pl_fail(err, PL_UNDECIDED, "attribute %s is missing", key);
    if (list->count != count)
        return pl_fail(err, PL_FAULT, "%s is %s; expected %d items", key, pl_ints_text(list),
                       count);
    for (int i = 0; i < count; i++) {
        if (list->at[i] < least || list->at[i] > PL_MAX_ELEMENTS)
            return pl_fail(err, PL_FAULT, "%s is %s, which is out of range", key,
                           pl_ints_text(list));
        to[i] = list->at[i];
    }
    return PL_OK;
}

static pl_status read_list(const pl_attrs *attrs, const char *key, int count, int64_t least,
                           int64_t *to, pl_error *err)
{
    return copy_list(pl_attrs_ints(attrs, key), key, count, least, to, err);
}

static const pl_ints *spatial_part(const pl_ints *shape)
{
    return pl_ints_of(shape->at + 2, PL_MAX(shape->count - 2, 0));
}

static bool multiply_within_limit(int64_t *product, int64_t factor)
{
    return !__builtin_mul_overflow(*product, factor, product) && *product <= PL_MAX_ELEMENTS;
}

static pl_status derive_output(pl_window *window, pl_error *err)
{
    window->input_size = window->taps = window->positions = 1;
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t padded = window->before[axis] + window->input[axis] + window->after[axis];
        int64_t span = (window->kernel[axis] - 1) * window->dilations[axis] + 1;
        if (span > padded)
            return pl_fail(err, PL_FAULT, "a window of %lld does not fit in %lld on axis %d",
                           (long long)span, (long long)padded, axis + 2);
        window->output[axis] = (padded - span) / window->strides[axis] + 1;
        if (!multiply_within_limit(&window->input_size, window->input[axis]) ||
            !multiply_within_limit(&window->taps, window->kernel[axis]) ||
            !multiply_within_limit(&window->positions, window->output[axis]))
            return pl_fail(err, PL_FAULT, "the window is past the limit of 2^30 elements");
    }
    return PL_OK;
}

pl_status pl_window_of(const pl_attrs *attrs, const pl_ints *input, const pl_ints *weights,
                       pl_window *window, pl_error *err)
{
    const int rank = input->count - 2;
    if (rank < 1 || rank > PL_MAX_SPATIAL)
        return pl_fail(err, PL_FAULT, "the input is %s; expected [N, C, spatial...]",
                       pl_ints_text(input));
    if (pl_ints_product(input) < 0)
        return pl_fail(err, PL_UNDECIDED, "the input's shape %s is not static",
                       pl_ints_text(input));
    *window = (pl_window){.rank = rank};
    const pl_ints *kernel = weights ? spatial_part(weights) : pl_attrs_ints(attrs, PL_KEY_KERNEL);
    int64_t pads[2 * PL_MAX_SPATIAL];
    PL_TRY(copy_list(spatial_part(input), "the image", rank, 0, window->input, err));
    PL_TRY(copy_list(kernel, PL_KEY_KERNEL, rank, 1, window->kernel, err));
    PL_TRY(read_list(attrs, PL_KEY_STRIDES, rank, 1, window->strides, err));
    PL_TRY(read_list(attrs, PL_KEY_DILATIONS, rank, 1, window->dilations, err));
    PL_TRY(read_list(attrs, PL_KEY_PADS, 2 * rank, 0, pads, err));
    memcpy(window->before, pads, (size_t)rank * sizeof *pads);
    memcpy(window->after, pads + rank, (size_t)rank * sizeof *pads);
    return derive_output(window, err);
}

const pl_attrs *pl_window_attrs(const pl_window *window, const pl_attrs *attrs)
{
    const int rank = window->rank;
    int64_t pads[2 * PL_MAX_SPATIAL];
    memcpy(pads, window->before, (size_t)rank * sizeof *pads);
    memcpy(pads + rank, window->after, (size_t)rank * sizeof *pads);
    attrs = pl_attrs_with(attrs, pl_attr_ints(PL_KEY_KERNEL, pl_ints_of(window->kernel, rank)));
    attrs = pl_attrs_with(attrs, pl_attr_ints(PL_KEY_STRIDES, pl_ints_of(window->strides, rank)));
    attrs = pl_attrs_with(attrs, pl_attr_ints(PL_KEY_PADS, pl_ints_of(pads, 2 * rank)));
    return pl_attrs_with(attrs,
                         pl_attr_ints(PL_KEY_DILATIONS, pl_ints_of(window->dilations, rank)));
}

const pl_ints *pl_window_result_shape(const pl_window *window, int64_t images, int64_t channels)
{
    int64_t shape[PL_MAX_RANK] = {images, channels};
    memcpy(shape + 2, window->output, (size_t)window->rank * sizeof *shape);
    return pl_ints_of(shape, window->rank + 2);
}

void pl_window_sources(const pl_window *window, int64_t tap, int64_t first, int64_t count,
                       int64_t *sources)
{
    int64_t shift[PL_MAX_SPATIAL], position[PL_MAX_SPATIAL];
    for (int axis = window->rank - 1; axis >= 0; axis--) {
        shift[axis] = tap % window->kernel[axis] * window->dilations[axis] - window->before[axis];
        tap /= window->kernel[axis];
        position[axis] = first % window->output[axis];
        first /= window->output[axis];
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t source = 0;
        for (int axis = 0; axis < window->rank && source >= 0; axis++) {
            int64_t at = position[axis] * window->strides[axis] + shift[axis];
            source = at >= 0 && at < window->input[axis] ? source * window->input[axis] + at : -1;
        }
        sources[i] = source;
        pl_index_next(position, window->output, window->rank);
    }
}

pl_status pl_infer_conv(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    const pl_ints *x = in[0].shape, *w = in[1].shape;
    pl_window window;
    PL_TRY(pl_window_of(op->attrs, x, w, &window, err));
    const int64_t groups = pl_attrs_int(op->attrs, PL_KEY_GROUPS, 1);
    if (groups < 1 || w->at[0] % groups || x->at[1] % groups || x->at[1] / groups != w->at[1])
        return pl_fail(err, PL_FAULT, "weights %s in %lld groups do not fit the input %s",
                       pl_ints_text(w), (long long)groups, pl_ints_text(x));
    if (op->input_count > 2 && in[2].shape != PL_INTS(w->at[0]))
        return pl_fail(err, PL_FAULT, "the bias is %s; expected [%lld]", pl_ints_text(in[2].shape),
                       (long long)w->at[0]);
    if (in[0].dtype != in[1].dtype)
        return pl_fail(err, PL_FAULT, "the input is %s and the weights are %s",
                       pl_dtype_name(in[0].dtype), pl_dtype_name(in[1].dtype));
    /* As with a matrix product, the result may be declared wider than the operands. */
    if (out->dtype == PL_DTYPE_UNKNOWN || !pl_dtype_holds(out->dtype, in[0].dtype))
        out->dtype = in[0].dtype;
    out->shape = pl_window_result_shape(&window, x->at[0], w->at[0]);
    return PL_OK;
}

static void read_sources(const double *channel, const int64_t *sources, int64_t count, double *row)
{
    for (int64_t i = 0; i < count; i++)
        row[i] = sources[i] < 0 ? 0 : channel[sources[i]];
}

/* A run of output positions of a convolution. */
typedef struct strip {
    int64_t first, count;
    int64_t *sources; /* [taps, count] */
    double *patches;  /* [channels of one group * taps, count] */
} strip;

static void convolve_strip(const pl_kernel_call *call, const pl_window *window, const strip *part)
{
    const pl_array *x = &call->in[0], *w = &call->in[1];
    const int64_t groups = pl_attrs_int(call->op->attrs, PL_KEY_GROUPS, 1);
    const int64_t filters = w->shape->at[0] / groups, channels = w->shape->at[1];
    const int64_t depth = channels * window->taps, count = part->count;
    for (int64_t tap = 0; tap < window->taps; tap++)
        pl_window_sources(window, tap, part->first, count, part->sources + tap * count);
    for (int64_t block = 0; block < x->shape->at[0] * groups; block++) {
        for (int64_t row = 0; row < depth; row++)
            read_sources(x->values + (block * channels + row / window->taps) * window->input_size,
                         part->sources + row % window->taps * count, count,
                         part->patches + row * count);
        pl_gemm((int)filters, (int)count, (int)depth,
                (pl_factor){w->values + block % groups * filters * depth, (int)depth},
                (pl_factor){part->patches, (int)count},
                call->out->values + block * filters * window->positions + part->first,
                (int)window->positions);
    }
}

pl_status pl_eval_conv(const pl_kernel_call *call, pl_error *err)
{
    const pl_ints *w = call->in[1].shape;
    pl_window window;
    PL_TRY(pl_window_of(call->op->attrs, call->in[0].shape, w, &window, err));
    for (int64_t plane = 0; plane < call->in[0].shape->at[0] * w->at[0]; plane++) {
        const double bias = call->input_count > 2 ? call->in[2].values[plane % w->at[0]] : 0;
        for (int64_t i = 0; i < window.positions; i++)
            call->out->values[plane * window.positions + i] = bias;
    }
    const int64_t depth = w->at[1] * window.taps;
    if (depth == 0 || call->out->count == 0)
        return PL_OK;
    const int64_t width =
        PL_MIN(window.positions, PL_MAX(PATCH_BUDGET / depth, FEWEST_PATCH_COLUMNS));
    strip part = {.sources = PL_NEW(int64_t, (size_t)(window.taps * width)),
                  .patches = PL_NEW(double, (size_t)(depth * width))};
    for (; part.first < window.positions; part.first += width) {
        part.count = PL_MIN(width, window.positions - part.first);
        convolve_strip(call, &window, &part);
    }
    free(part.sources);
    free(part.patches);
    return PL_OK;
}

/* The box of the patch matrix that an IMG2COL gives: images, rows and positions. */
typedef struct patch_box {
    pl_window window;
    int64_t origin[3], extent[3];
} patch_box;

static pl_status find_patch_box(const pl_op *op, const pl_ints *input, const pl_ints *tile,
                                patch_box *box, pl_error *err)
{
    PL_TRY(pl_window_of(op->attrs, input, NULL, &box->window, err));
    PL_TRY(read_list(op->attrs, PL_KEY_ORIGIN, 3, 0, box->origin, err));
    if (!tile)
        return pl_fail(err, PL_UNDECIDED, "the tile's shape is not declared");
    if (tile->count == 2)
        tile = PL_INTS(1, tile->at[0], tile->at[1]);
    PL_TRY(copy_list(tile, "the tile", 3, 0, box->extent, err));
    const pl_ints *matrix =
        PL_INTS(input->at[0], PL_MIN(input->at[1], PL_MAX_ELEMENTS) * box->window.taps,
                box->window.positions);
    for (int axis = 0; axis < 3; axis++)
        if (box->origin[axis] + box->extent[axis] > matrix->at[axis])
            return pl_fail(err, PL_FAULT, "a tile of %s at %s leaves the patch matrix %s",
                           pl_ints_text(tile), pl_ints_text(pl_ints_of(box->origin, 3)),
                           pl_ints_text(matrix));
    return PL_OK;
}

pl_status pl_infer_img2col(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    patch_box box;
    out->dtype = in[0].dtype;
    return find_patch_box(op, in[0].shape, out->shape, &box, err);
}

pl_status pl_eval_img2col(const pl_kernel_call *call, pl_error *err)
{
    const pl_array *x = &call->in[0];
    patch_box box;
    PL_TRY(find_patch_box(call->op, x->shape, call->out->shape, &box, err));
    const int64_t taps = box.window.taps, rows = box.extent[1], count = box.extent[2];
    int64_t *sources = PL_NEW(int64_t, (size_t)count + 1);
    /* Rows that lie `taps` apart read the same places of successive channels. */
    for (int64_t start = 0; start < PL_MIN(taps, rows); start++) {
        pl_window_sources(&box.window, (box.origin[1] + start) % taps, box.origin[2], count,
                          sources);
        for (int64_t image = 0; image < box.extent[0]; image++)
            for (int64_t row = start; row < rows; row += taps) {
                int64_t plane =
                    (box.origin[0] + image) * x->shape->at[1] + (box.origin[1] + row) / taps;
                read_sources(x->values + plane * box.window.input_size, sources, count,
                             call->out->values + (image * rows + row) * count);
            }
    }
    free(sources);
    return PL_OK;
}

pl_status pl_infer_pool(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    pl_window window;
    PL_TRY(pl_window_of(op->attrs, in[0].shape, NULL, &window, err));
    out->dtype = in[0].dtype;
    out->shape = pl_window_result_shape(&window, in[0].shape->at[0], in[0].shape->at[1]);
    return PL_OK;
}

static void pool_tap(bool is_max, const double *channel, const int64_t *sources, int64_t count,
                     double *results)
{
    for (int64_t i = 0; i < count; i++)
        if (sources[i] >= 0)
            results[i] = is_max ? pl_larger(results[i], channel[sources[i]])
                                : results[i] + channel[sources[i]];
}

pl_status pl_eval_pool(const pl_kernel_call *call, pl_error *err)
{
    const pl_array *x = &call->in[0];
    pl_window window;
    PL_TRY(pl_window_of(call->op->attrs, x->shape, NULL, &window, err));
    /* No tensor bounds a window that is nearly all padding, yet each tap costs a sweep. */
    enum { MOST_TAPS_PAST_IMAGE = 1 << 16 };
    if (window.taps > window.input_size + MOST_TAPS_PAST_IMAGE)
        return pl_fail(err, PL_BAD_INPUT,
                       "its window is larger than the image by more than the limit of %d elements",
                       MOST_TAPS_PAST_IMAGE);
    const bool is_max = call->op->opcode == PL_OP_MAX_POOL;
    for (size_t i = 0; i < call->out->count; i++)
        call->out->values[i] = is_max ? -INFINITY : 0;
    int64_t sources[POOL_BATCH];
    for (int64_t first = 0; first < window.positions; first += POOL_BATCH) {
        const int64_t count = PL_MIN(POOL_BATCH, window.positions - first);
        for (int64_t tap = 0; tap < window.taps; tap++) {
            pl_window_sources(&window, tap, first, count, sources);
            for (int64_t plane = 0; plane < x->shape->at[0] * x->shape->at[1]; plane++)
                pool_tap(is_max, x->values + plane * window.input_size, sources, count,
                         call->out->values + plane * window.positions + first);
        }
    }
    return PL_OK;
}
