/* Convolutions and pools. */
#include "onnx/emit.h"

#include <math.h>

typedef enum auto_pad { PAD_AS_GIVEN, PAD_SAME_UPPER, PAD_SAME_LOWER, PAD_VALID } auto_pad;

static auto_pad auto_pad_of(const pl_onnx_node *node)
{
    return PL_ONNX_CHOICE(node, "auto_pad", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID");
}

/* An attribute with `count` items, each at least `least`, which is also the default. */
static const int64_t *per_axis(const pl_onnx_node *node, const char *name, int count, int64_t least)
{
    const pl_ints *list = pl_onnx_ints(node, name);
    if (!list || list->count == 0)
        return pl_ints_filled(least, count)->at;
    bool fits = list->count == count;
    for (int i = 0; fits && i < count; i++)
        fits = list->at[i] >= least && list->at[i] <= PL_MAX_ELEMENTS;
    if (!fits)
        pl_onnx_refuse(node, "%s is %s; expected %d items from %lld to 2^30", name,
                       pl_ints_text(list), count, (long long)least);
    return list->at;
}

static int64_t span_of(const pl_window *window, int axis)
{
    return (window->kernel[axis] - 1) * window->dilations[axis] + 1;
}

/* The attributes as written; `weights` is NULL for a pool. The output is not derived yet. */
static pl_window read_window(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *weights)
{
    pl_onnx_expect_rank(node, x, 3, PL_MAX_RANK);
    pl_window window = {.rank = x.shape->count - 2};
    if (weights && weights->count != x.shape->count)
        pl_onnx_refuse(node, "weights of %s do not suit an input of %s", pl_ints_text(weights),
                       pl_ints_text(x.shape));
    if (!weights && !pl_onnx_attribute(node, "kernel_shape"))
        pl_onnx_refuse(node, "attribute kernel_shape is missing");
    const size_t size = (size_t)window.rank * sizeof(int64_t);
    const int64_t *pads = per_axis(node, "pads", 2 * window.rank, 0);
    memcpy(window.input, x.shape->at + 2, size);
    memcpy(window.kernel,
           weights ? weights->at + 2 : per_axis(node, "kernel_shape", window.rank, 1), size);
    memcpy(window.strides, per_axis(node, "strides", window.rank, 1), size);
    memcpy(window.dilations, per_axis(node, "dilations", window.rank, 1), size);
    if (auto_pad_of(node) == PAD_AS_GIVEN) {
        memcpy(window.before, pads, size);
        memcpy(window.after, pads + window.rank, size);
    }
    return window;
}

static void share_padding(pl_window *window, int axis, int64_t total, bool more_after)
{
    total = PL_MAX(total, 0);
    window->before[axis] = more_after ? total / 2 : total - total / 2;
    window->after[axis] = total - window->before[axis];
}

static pl_window padded_window(const pl_onnx_node *node, pl_onnx_value x, const pl_ints *weights)
{
    pl_window window = read_window(node, x, weights);
    const auto_pad mode = auto_pad_of(node);
    if (mode != PAD_SAME_UPPER && mode != PAD_SAME_LOWER)
        return window;
    for (int axis = 0; axis < window.rank; axis++) {
        const int64_t length = window.input[axis], stride = window.strides[axis];
        const int64_t reach = (pl_ceil_div(length, stride) - 1) * stride + span_of(&window, axis);
        share_padding(&window, axis, reach - length, mode == PAD_SAME_UPPER);
    }
    return window;
}

static void derive_output(const pl_onnx_node *node, pl_onnx_value x, pl_window *window)
{
    pl_onnx_try(node, pl_window_of(pl_window_attrs(window, NULL), x.shape, NULL, window,
                                   pl_onnx_error(node)));
}

static pl_onnx_value convolve(const pl_onnx_node *node, pl_window window, const pl_onnx_value in[3])
{
    derive_output(node, in[0], &window);
    const pl_attrs *groups = PL_ATTRS(pl_attr_int(PL_KEY_GROUPS, pl_onnx_int(node, "group", 1)));
    const pl_type type = {in[0].dtype,
                          pl_window_result_shape(&window, in[0].shape->at[0], in[1].shape->at[0])};
    if (in[2].shape)
        pl_onnx_expect_type(node, in[2], type.dtype);
    /* The weights give the kernel. */
    const pl_attrs *attrs = pl_attrs_without(pl_window_attrs(&window, groups), PL_KEY_KERNEL);
    return pl_onnx_op(node, PL_OP_CONV, type, attrs, in, in[2].shape ? 3 : 2);
}

pl_onnx_value pl_onnx_convolve(const pl_onnx_node *node, pl_onnx_value x, pl_onnx_value weights,
                               pl_onnx_value bias)
{
    return convolve(node, padded_window(node, x, weights.shape),
                    (const pl_onnx_value[]){x, weights, bias});
}

static pl_onnx_value lower_conv(pl_onnx_node *node)
{
    return pl_onnx_convolve(node, node->in[0], node->in[1], node->in[2]);
}

/* Puts stride - 1 zeros after each element of an axis. */
static pl_onnx_value spread(const pl_onnx_node *node, pl_onnx_value x, int axis, int64_t stride)
{
    if (stride == 1)
        return x;
    const pl_ints *shape = x.shape;
    x = pl_onnx_reshape(node, x,
                        PL_INTS(pl_onnx_extent(shape, 0, axis + 1), 1,
                                pl_onnx_extent(shape, axis + 1, shape->count)));
    x = pl_onnx_pad(node, x, PL_INTS(0, 0, 0)->at, PL_INTS(0, stride - 1, 0)->at, 0);
    return pl_onnx_reshape(node, x, pl_ints_with(shape, axis, shape->at[axis] * stride));
}

/* From [C, M / groups, kernel...] to [M, C / groups, kernel...], with the kernel mirrored. */
static pl_onnx_value transposed_weights(const pl_onnx_node *node, pl_onnx_value w)
{
    const pl_ints *shape = w.shape;
    const int64_t groups = pl_onnx_int(node, "group", 1);
    if (groups < 1 || shape->at[0] % groups)
        pl_onnx_refuse(node, "weights of %s cannot form %lld groups", pl_ints_text(shape),
                       (long long)groups);
    const int64_t channels = shape->at[0] / groups, filters = shape->at[1];
    w = pl_onnx_reshape(node, w,
                        PL_INTS(groups, channels, filters, pl_onnx_extent(shape, 2, shape->count)));
    w = pl_onnx_flip(node, pl_onnx_permute(node, w, PL_INTS(0, 2, 1, 3)), 3);
    return pl_onnx_reshape(node, w,
                           pl_onnx_splice(node, shape, 0, 2, PL_INTS(groups * filters, channels)));
}

/* The extent that a transposed window covers on one axis, before any padding is cut off. */
static int64_t full_reach(const pl_window *window, int axis)
{
    return (window->input[axis] - 1) * window->strides[axis] + span_of(window, axis);
}

/* Sets `before` and `output`. */
static pl_window transposed_window(const pl_onnx_node *node)
{
    pl_window window = read_window(node, node->in[0], node->in[1].shape);
    const auto_pad mode = auto_pad_of(node);
    const int64_t *extra = per_axis(node, "output_padding", window.rank, 0);
    const pl_ints *wanted = pl_onnx_ints(node, "output_shape");
    if (wanted && wanted->count < window.rank)
        pl_onnx_refuse(node, "output_shape %s is too short", pl_ints_text(wanted));
    for (int axis = 0; axis < window.rank; axis++) {
        const int64_t full = full_reach(&window, axis) + extra[axis];
        if (wanted || mode == PAD_SAME_UPPER || mode == PAD_SAME_LOWER) {
            window.output[axis] = wanted ? wanted->at[wanted->count - window.rank + axis]
                                         : window.input[axis] * window.strides[axis];
            share_padding(&window, axis, full - window.output[axis], mode == PAD_SAME_UPPER);
        } else {
            window.output[axis] = full - window.before[axis] - window.after[axis];
        }
    }
    return window;
}

/* A plain convolution of the input spread out by its strides. */
static pl_onnx_value lower_conv_transpose(pl_onnx_node *node)
{
    pl_window window = transposed_window(node);
    pl_onnx_value x = node->in[0];
    int64_t crop_before[PL_MAX_RANK] = {0}, crop_after[PL_MAX_RANK] = {0};
    for (int axis = 0; axis < window.rank; axis++) {
        x = spread(node, x, axis + 2, window.strides[axis]);
        const int64_t before = span_of(&window, axis) - 1 - window.before[axis];
        const int64_t after = window.output[axis] + window.before[axis] - x.shape->at[axis + 2];
        crop_before[axis + 2] = PL_MIN(before, 0);
        crop_after[axis + 2] = PL_MIN(after, 0);
        window.before[axis] = PL_MAX(before, 0);
        window.after[axis] = PL_MAX(after, 0);
        window.strides[axis] = 1;
    }
    x = pl_onnx_pad(node, x, crop_before, crop_after, 0);
    return convolve(node, window,
                    (const pl_onnx_value[]){x, transposed_weights(node, node->in[1]), node->in[2]});
}

/* With ceil_mode, pads further so that a last, partial window counts, unless it would start in the
 * padding. */
static pl_window pool_window(const pl_onnx_node *node)
{
    pl_window window = padded_window(node, node->in[0], NULL);
    for (int axis = 0; axis < window.rank && pl_onnx_int(node, "ceil_mode", 0); axis++) {
        const int64_t end = window.before[axis] + window.input[axis], stride = window.strides[axis];
        const int64_t slack = end + window.after[axis] - span_of(&window, axis);
        int64_t last_start = pl_round_up(PL_MAX(slack, 0), stride);
        if (last_start >= end)
            last_start -= stride;
        window.after[axis] = PL_MAX(window.after[axis] + last_start - slack, 0);
    }
    derive_output(node, node->in[0], &window);
    return window;
}

static pl_onnx_value pool(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x,
                          const pl_window *window)
{
    return PL_ONNX_OP(node, opcode, x.dtype,
                      pl_window_result_shape(window, x.shape->at[0], x.shape->at[1]),
                      pl_window_attrs(window, NULL), x);
}

/* [taps, positions]: where each window reads. A tap in the padding repeats the window's first real
 * tap, so it can win only by naming that one. */
static pl_onnx_value tap_table(const pl_onnx_node *node, const pl_window *window)
{
    const pl_ints *shape = PL_INTS(window->taps, window->positions);
    double *table = PL_ONNX_NEW(node, double, pl_onnx_count(node, shape));
    int64_t *sources = PL_ONNX_NEW(node, int64_t, window->taps * window->positions);
    int64_t *first_real = PL_ONNX_NEW(node, int64_t, window->positions);
    for (int64_t tap = window->taps - 1; tap >= 0; tap--) {
        int64_t *row = sources + tap * window->positions;
        pl_window_sources(window, tap, 0, window->positions, row);
        for (int64_t i = 0; i < window->positions; i++)
            if (row[i] >= 0)
                first_real[i] = row[i];
    }
    for (int64_t i = 0; i < window->taps * window->positions; i++)
        table[i] = (double)(sources[i] >= 0 ? sources[i] : first_real[i % window->positions]);
    return pl_onnx_constant(node, PL_INT64, shape, table);
}

/* The number of each element of a channel when counted with the first spatial axis fastest. */
static pl_onnx_value column_major_numbers(const pl_onnx_node *node, const pl_window *window)
{
    int64_t reversed[PL_MAX_SPATIAL] = {0}, order[PL_MAX_SPATIAL] = {0};
    for (int axis = 0; axis < window->rank; axis++) {
        order[axis] = window->rank - 1 - axis;
        reversed[axis] = window->input[order[axis]];
    }
    pl_onnx_value numbers = pl_onnx_steps(node, PL_INT64, window->input_size, 0, 1);
    numbers = pl_onnx_reshape(node, numbers, pl_ints_of(reversed, window->rank));
    return pl_onnx_along(node, pl_onnx_permute(node, numbers, pl_ints_of(order, window->rank)), 0,
                         1);
}

static pl_onnx_value max_pool_indices(const pl_onnx_node *node, const pl_window *window)
{
    const pl_onnx_value x = node->in[0], table = tap_table(node, window);
    const int64_t planes = pl_onnx_extent(x.shape, 0, 2);
    const pl_onnx_value flat = pl_onnx_reshape(node, x, PL_INTS(planes, window->input_size));
    pl_onnx_value places =
        pl_onnx_extreme(node, PL_OP_ROWARGMAX_SINGLE, pl_onnx_take(node, flat, 1, table), 1);
    places = pl_onnx_squeeze(node, places, 1);
    /* From the number of a tap to where it reads. */
    places = pl_onnx_take_elements(node, table, 0, places);
    if (pl_onnx_int(node, "storage_order", 0))
        places = pl_onnx_take(node, column_major_numbers(node, window), 0, places);
    const pl_onnx_value starts =
        pl_onnx_steps(node, PL_INT64, planes, 0, (double)window->input_size);
    places = pl_onnx_binary(node, PL_OP_ADD, places, pl_onnx_along(node, starts, 0, 2));
    return pl_onnx_reshape(node, places,
                           pl_window_result_shape(window, x.shape->at[0], x.shape->at[1]));
}

static pl_onnx_value lower_max_pool(pl_onnx_node *node)
{
    const pl_window window = pool_window(node);
    if (pl_onnx_wants(node, 1))
        node->out[1] = max_pool_indices(node, &window);
    return pool(node, PL_OP_MAX_POOL, node->in[0], &window);
}

static pl_onnx_value lower_max_unpool(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    pl_window window = read_window(node, x, NULL);
    for (int axis = 0; axis < window.rank; axis++)
        window.output[axis] = full_reach(&window, axis) - window.before[axis] - window.after[axis];
    const pl_ints *shape = node->in[2].shape
                               ? pl_onnx_known_ints(node, node->in[2])
                               : pl_window_result_shape(&window, x.shape->at[0], x.shape->at[1]);
    const pl_onnx_value zeros = pl_onnx_fill(node, x.dtype, PL_INTS(pl_onnx_count(node, shape)), 0);
    const pl_onnx_value places = pl_onnx_along(node, node->in[1], 0, 1);
    const pl_onnx_value flat =
        pl_onnx_scatter(node, zeros, 0, places, pl_onnx_along(node, x, 0, 1), PL_SCATTER_SET);
    return pl_onnx_reshape(node, flat, shape);
}

/* How many taps of the window that starts at `start` lie in [low, high). */
static int64_t taps_within(const pl_window *window, int axis, int64_t start, int64_t low,
                           int64_t high)
{
    const int64_t step = window->dilations[axis];
    const int64_t first = pl_ceil_div(PL_MAX(low - start, 0), step);
    const int64_t end = PL_MIN(pl_ceil_div(PL_MAX(high - start, 0), step), window->kernel[axis]);
    return PL_MAX(end - first, 0);
}

/* The elements that each window averages, times `scale`. The model's own padding may count, but
 * what ceil_mode adds never does. */
static double *window_sizes(const pl_onnx_node *node, const pl_window *window, double scale)
{
    const pl_window written = padded_window(node, node->in[0], NULL);
    const bool counts_padding = pl_onnx_int(node, "count_include_pad", 0);
    double *sizes = PL_ONNX_NEW(node, double, window->positions);
    int64_t index[PL_MAX_SPATIAL] = {0};
    for (int64_t i = 0; i < window->positions; i++) {
        sizes[i] = scale;
        for (int axis = 0; axis < window->rank; axis++)
            sizes[i] *= (double)taps_within(
                window, axis, index[axis] * window->strides[axis] - window->before[axis],
                counts_padding ? -written.before[axis] : 0,
                window->input[axis] + (counts_padding ? written.after[axis] : 0));
        pl_index_next(index, window->output, window->rank);
    }
    return sizes;
}

/* The input is first scaled by a power of two, which is exact and keeps the sum in range. */
static pl_onnx_value lower_average_pool(pl_onnx_node *node)
{
    const pl_window window = pool_window(node);
    const double scale = exp2(-ceil(log2((double)window.taps)));
    const pl_onnx_value sums =
        pool(node, PL_OP_SUM_POOL, pl_onnx_scalar(node, PL_OP_MULS, node->in[0], scale), &window);
    const double *sizes = window_sizes(node, &window, scale);
    bool all_equal = true;
    for (int64_t i = 1; i < window.positions; i++)
        all_equal &= sizes[i] == sizes[0];
    if (all_equal)
        return pl_onnx_scalar(node, PL_OP_DIVS, sums, sizes[0]);
    return pl_onnx_binary(
        node, PL_OP_DIV, sums,
        pl_onnx_constant(node, sums.dtype, pl_window_result_shape(&window, 1, 1), sizes));
}

static pl_onnx_value pool_globally(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value x)
{
    pl_onnx_expect_rank(node, x, 2, PL_MAX_RANK);
    return pl_onnx_reduce(node, opcode, x, ~3U);
}

static pl_onnx_value lower_global_pool(pl_onnx_node *node)
{
    return pool_globally(node, (pl_opcode)node->variant, node->in[0]);
}

static pl_onnx_value lower_lp_pool(pl_onnx_node *node)
{
    const double p = (double)pl_onnx_int(node, "p", 2);
    pl_onnx_value x = pl_onnx_unary(node, PL_OP_ABS, node->in[0]);
    x = pl_onnx_scalar(node, PL_OP_POWS, x, p);
    if (node->variant == PL_OP_SUM_POOL) {
        const pl_window window = pool_window(node);
        x = pool(node, PL_OP_SUM_POOL, x, &window);
    } else {
        x = pool_globally(node, PL_OP_ROWSUM_SINGLE, x);
    }
    return pl_onnx_scalar(node, PL_OP_POWS, x, 1 / p);
}

/* Each column is added where its window reads; what falls in the padding goes to a spare place. */
static pl_onnx_value lower_col2im(pl_onnx_node *node)
{
    const pl_onnx_value columns = node->in[0];
    pl_onnx_expect_rank(node, columns, 3, 3);
    const pl_ints *spatial = pl_onnx_known_ints(node, node->in[1]);
    const pl_ints *block = pl_onnx_known_ints(node, node->in[2]);
    const pl_onnx_value image = {pl_onnx_splice(node, spatial, 0, 0, PL_INTS(1, 1))};
    pl_onnx_count(node, image.shape);
    pl_window window = read_window(node, image, pl_onnx_splice(node, block, 0, 0, PL_INTS(1, 1)));
    derive_output(node, image, &window);
    const int64_t images = columns.shape->at[0], channels = columns.shape->at[1] / window.taps;
    const int64_t count = pl_onnx_count(node, PL_INTS(window.taps, window.positions));
    const pl_onnx_value updates = pl_onnx_reshape(node, columns, PL_INTS(images * channels, count));
    int64_t *sources = PL_ONNX_NEW(node, int64_t, count);
    double *targets = PL_ONNX_NEW(node, double, count);
    for (int64_t tap = 0; tap < window.taps; tap++)
        pl_window_sources(&window, tap, 0, window.positions, sources + tap * window.positions);
    for (int64_t i = 0; i < count; i++)
        targets[i] = (double)(sources[i] < 0 ? window.input_size : sources[i]);
    const pl_onnx_value places = pl_onnx_expand(
        node, pl_onnx_constant(node, PL_INT64, PL_INTS(1, count), targets), updates.shape);
    pl_onnx_value sums =
        pl_onnx_fill(node, columns.dtype, PL_INTS(images * channels, window.input_size + 1), 0);
    sums = pl_onnx_scatter(node, sums, 1, places, updates, PL_SCATTER_ADD);
    return pl_onnx_reshape(node, pl_onnx_slice(node, sums, 1, 0, window.input_size),
                           pl_onnx_splice(node, spatial, 0, 0, PL_INTS(images, channels)));
}

/* The squares are summed by a pool that slides over the channels. */
static pl_onnx_value lower_lrn(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    pl_onnx_expect_rank(node, x, 2, PL_MAX_RANK);
    const int64_t size = pl_onnx_required_int(node, "size");
    pl_onnx_value energy =
        pl_onnx_scalar(node, PL_OP_MULS, x, pl_onnx_real(node, "alpha", 1e-4) / (double)size);
    energy = pl_onnx_reshape(
        node, pl_onnx_binary(node, PL_OP_MUL, energy, x),
        PL_INTS(x.shape->at[0], 1, x.shape->at[1], pl_onnx_extent(x.shape, 2, x.shape->count)));
    pl_window window = {.rank = 2, .kernel = {size, 1}, .strides = {1, 1}, .dilations = {1, 1}};
    share_padding(&window, 0, size - 1, true);
    derive_output(node, energy, &window);
    energy = pl_onnx_reshape(node, pool(node, PL_OP_SUM_POOL, energy, &window), x.shape);
    energy = pl_onnx_scalar(node, PL_OP_ADDS, energy, pl_onnx_real(node, "bias", 1));
    return pl_onnx_binary(
        node, PL_OP_DIV, x,
        pl_onnx_scalar(node, PL_OP_POWS, energy, pl_onnx_real(node, "beta", 0.75)));
}

const pl_onnx_rule pl_onnx_window_rules[] = {
    {"Conv", 2, 3, lower_conv},
    {"ConvTranspose", 2, 3, lower_conv_transpose},
    {"MaxPool", 1, 1, lower_max_pool},
    {"MaxUnpool", 2, 3, lower_max_unpool},
    {"AveragePool", 1, 1, lower_average_pool},
    {"LpPool", 1, 1, lower_lp_pool, PL_OP_SUM_POOL},
    {"GlobalLpPool", 1, 1, lower_lp_pool, PL_OP_ROWSUM_SINGLE},
    {"GlobalAveragePool", 1, 1, lower_global_pool, PL_OP_ROWMEAN},
    {"GlobalMaxPool", 1, 1, lower_global_pool, PL_OP_ROWMAX_SINGLE},
    {"Col2Im", 3, 3, lower_col2im},
    {"LRN", 1, 1, lower_lrn},
    {0},
};
