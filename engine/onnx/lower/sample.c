/* Sampling an image at coordinates that the graph computes: GridSample and RoiAlign. */
#include "onnx/emit.h"

#include <math.h>

/* The elements that each sample reads, and their weights. Axis 0 of both counts the taps. */
typedef struct taps {
    pl_onnx_value places, weights;
} taps;

static pl_onnx_value all_pairs(const pl_onnx_node *node, pl_opcode opcode, pl_onnx_value a,
                               pl_onnx_value b)
{
    a = pl_onnx_unsqueeze(node, a, 1);
    const pl_onnx_value pairs = pl_onnx_binary(node, opcode, a, pl_onnx_unsqueeze(node, b, 0));
    const pl_ints *count = PL_INTS(pl_onnx_extent(pairs.shape, 0, 2));
    return pl_onnx_reshape(node, pairs, pl_onnx_splice(node, pairs.shape, 0, 2, count));
}

/* Adds the next axis of the image to row-major places. The first call has no weights yet. */
static taps with_axis(const pl_onnx_node *node, taps outer, taps inner, int64_t length)
{
    const pl_onnx_value places =
        pl_onnx_cast(node, pl_onnx_clip(node, inner.places, 0, (double)(length - 1)), PL_INT64);
    outer.places = all_pairs(
        node, PL_OP_ADD, pl_onnx_scalar(node, PL_OP_MULS, outer.places, (double)length), places);
    outer.weights = outer.weights.shape ? all_pairs(node, PL_OP_MUL, outer.weights, inner.weights)
                                        : inner.weights;
    return outer;
}

/* From the image [N, C, spatial...] and taps of [taps, items, a, b], gives [items, C, a, b]. */
static pl_onnx_value sample(const pl_onnx_node *node, taps at, pl_opcode reduction)
{
    pl_onnx_value x = node->in[0];
    const int64_t images = x.shape->at[0], channels = x.shape->at[1];
    const int64_t size = pl_onnx_extent(x.shape, 2, x.shape->count);
    x = pl_onnx_permute(node, pl_onnx_reshape(node, x, PL_INTS(images, channels, size)),
                        PL_INTS(1, 0, 2));
    x = pl_onnx_take(node, pl_onnx_reshape(node, x, PL_INTS(channels, images * size)), 1,
                     at.places);
    x = pl_onnx_binary(node, PL_OP_MUL, x, pl_onnx_cast(node, at.weights, x.dtype));
    x = pl_onnx_squeeze(node, pl_onnx_reduce(node, reduction, x, 1U << 1), 1);
    return pl_onnx_permute(node, x, PL_INTS(1, 0, 2, 3));
}

/* The `count` whole places around each coordinate, along a new first axis. The weights are still
 * their distances from it. */
static taps neighbours(const pl_onnx_node *node, pl_onnx_value at, int count)
{
    const pl_onnx_value shifts = pl_onnx_along(
        node, pl_onnx_steps(node, at.dtype, count, 1 - count / 2.0, 1), 0, at.shape->count + 1);
    const pl_onnx_value places =
        pl_onnx_binary(node, PL_OP_ADD, pl_onnx_unary(node, PL_OP_FLOOR, at), shifts);
    return (taps){places,
                  pl_onnx_unary(node, PL_OP_ABS, pl_onnx_binary(node, PL_OP_SUB, places, at))};
}

static taps linear_taps(const pl_onnx_node *node, pl_onnx_value at)
{
    taps near = neighbours(node, at, 2);
    near.weights = pl_onnx_affine(node, near.weights, -1, 1);
    return near;
}

static pl_onnx_value cubic(const pl_onnx_node *node, pl_onnx_value x, const double terms[4])
{
    pl_onnx_value sum = pl_onnx_affine(node, x, terms[0], terms[1]);
    for (int i = 2; i < 4; i++)
        sum = pl_onnx_scalar(node, PL_OP_ADDS, pl_onnx_binary(node, PL_OP_MUL, sum, x), terms[i]);
    return sum;
}

static taps cubic_taps(const pl_onnx_node *node, pl_onnx_value at)
{
    const double a = -0.75;
    taps near = neighbours(node, at, 4);
    const pl_onnx_value inner = cubic(node, near.weights, (const double[]){a + 2, -a - 3, 0, 1});
    const pl_onnx_value outer =
        cubic(node, near.weights, (const double[]){a, -5 * a, 8 * a, -4 * a});
    near.weights = pl_onnx_select(node, pl_onnx_test(node, near.weights, PL_LE, 1), inner, outer);
    return near;
}

/* Folds coordinates into [low, low + span]. */
static pl_onnx_value reflect(const pl_onnx_node *node, pl_onnx_value at, double low, double span)
{
    if (span == 0)
        return at;
    at = pl_onnx_scalar(node, PL_OP_REMS, pl_onnx_scalar(node, PL_OP_ADDS, at, -low), 2 * span);
    at = pl_onnx_unary(node, PL_OP_ABS, pl_onnx_scalar(node, PL_OP_ADDS, at, -span));
    return pl_onnx_affine(node, at, -1, low + span);
}

static pl_onnx_value zero_outside(const pl_onnx_node *node, pl_onnx_value weights, pl_onnx_value at,
                                  double low, double high)
{
    const pl_onnx_value inside =
        pl_onnx_compare(node, pl_onnx_clip(node, at, low, high), PL_EQ, at);
    return pl_onnx_mask(node, inside, weights, 0);
}

/* `at` runs from -1 to 1 over an axis of that length. */
static taps grid_taps(const pl_onnx_node *node, pl_onnx_value at, int64_t length)
{
    enum { LINEAR, NEAREST, CUBIC, BILINEAR, BICUBIC };
    enum { ZEROS, BORDER, REFLECTION };
    const int mode =
        PL_ONNX_CHOICE(node, "mode", "linear", "nearest", "cubic", "bilinear", "bicubic");
    const int padding = PL_ONNX_CHOICE(node, "padding_mode", "zeros", "border", "reflection");
    const bool aligns = pl_onnx_int(node, "align_corners", 0);
    const double last = (double)(length - 1), low = aligns ? 0 : -0.5, span = last - 2 * low;
    at = pl_onnx_affine(node, pl_onnx_scalar(node, PL_OP_ADDS, at, 1), span / 2, low);
    taps near;
    if (mode == NEAREST) {
        at = padding == REFLECTION ? reflect(node, at, low, span) : at;
        near.places = pl_onnx_unsqueeze(node, pl_onnx_unary(node, PL_OP_ROUND, at), 0);
        near.weights = pl_onnx_fill(node, at.dtype, near.places.shape, 1);
    } else {
        near = mode == CUBIC || mode == BICUBIC ? cubic_taps(node, at) : linear_taps(node, at);
        near.places = padding == REFLECTION ? reflect(node, near.places, low, span) : near.places;
    }
    if (padding == ZEROS)
        near.weights = zero_outside(node, near.weights, near.places, 0, last);
    return near;
}

static pl_onnx_value lower_grid_sample(pl_onnx_node *node)
{
    const pl_ints *image = node->in[0].shape, *grid = node->in[1].shape;
    const int rank = image->count;
    if (rank < 3 || grid->count != rank || grid->at[0] != image->at[0] ||
        grid->at[rank - 1] != rank - 2)
        pl_onnx_refuse(node, "a grid of %s does not suit an input of %s", pl_ints_text(grid),
                       pl_ints_text(image));
    const pl_ints *flat = PL_INTS(grid->at[0], 1, pl_onnx_extent(grid, 1, rank - 1), rank - 2);
    const pl_onnx_value points = pl_onnx_reshape(node, node->in[1], flat);
    taps at = {pl_onnx_along(node, pl_onnx_steps(node, PL_INT64, image->at[0], 0, 1), 1, 4)};
    /* A point names the innermost axis first. */
    for (int axis = 2; axis < rank; axis++) {
        const pl_onnx_value coordinate = pl_onnx_layer(node, points, 3, rank - 1 - axis);
        at = with_axis(node, at, grid_taps(node, coordinate, image->at[axis]), image->at[axis]);
    }
    const pl_ints *shape = pl_onnx_splice(node, image, 2, rank, pl_ints_of(grid->at + 1, rank - 2));
    return pl_onnx_reshape(node, sample(node, at, PL_OP_ROWSUM_SINGLE), shape);
}

static pl_onnx_value lower_affine_grid(pl_onnx_node *node)
{
    const pl_ints *size = pl_onnx_known_ints(node, node->in[1]);
    pl_onnx_expect_rank(node, node->in[0], 3, 3);
    if (size->count != 4 && size->count != 5)
        pl_onnx_refuse(node, "size is %s; expected 4 or 5 items", pl_ints_text(size));
    const int rank = size->count - 2;
    const pl_ints *spatial = pl_ints_of(size->at + 2, rank);
    const int64_t count = pl_onnx_count(node, spatial);
    const bool aligns = pl_onnx_int(node, "align_corners", 0);
    double *points = PL_ONNX_NEW(node, double, (rank + 1) * count);
    int64_t index[PL_MAX_RANK] = {0};
    for (int64_t i = 0; i < count; i++, pl_index_next(index, spatial->at, rank)) {
        double *point = points + i * (rank + 1);
        for (int axis = 0; axis < rank; axis++)
            point[rank - 1 - axis] = (double)(2 * index[axis] + 1 - spatial->at[axis]) /
                                     (double)PL_MAX(spatial->at[axis] - aligns, 1);
        point[rank] = 1;
    }
    const pl_onnx_value theta = pl_onnx_permute(node, node->in[0], PL_INTS(0, 2, 1));
    const pl_onnx_value grid = pl_onnx_matmul(
        node, pl_onnx_constant(node, theta.dtype, PL_INTS(count, rank + 1), points), theta);
    return pl_onnx_reshape(node, grid, pl_onnx_splice(node, grid.shape, 1, 2, spatial));
}

/* One axis of the regions. Each value is [regions, 1, 1]. */
typedef struct bins {
    pl_onnx_value start, size, samples;
    int64_t count, most_samples;
} bins;

static bins bins_of(const pl_onnx_node *node, int axis)
{
    const bool centres = pl_onnx_attribute(node, "coordinate_transformation_mode")
                             ? !PL_ONNX_CHOICE(node, "coordinate_transformation_mode", "half_pixel",
                                               "output_half_pixel")
                             : node->opset >= 16;
    const pl_onnx_value boxes = pl_onnx_affine(
        node, node->in[1], pl_onnx_real(node, "spatial_scale", 1), centres ? -0.5 : 0);
    bins line = {.count = pl_onnx_int(node, axis == 2 ? "output_height" : "output_width", 1),
                 .most_samples = pl_onnx_int(node, "sampling_ratio", 0)};
    line.start = pl_onnx_along(node, pl_onnx_slice(node, boxes, 1, 3 - axis, 1), 0, 3);
    const pl_onnx_value end = pl_onnx_along(node, pl_onnx_slice(node, boxes, 1, 5 - axis, 1), 0, 3);
    line.size = pl_onnx_binary(node, PL_OP_SUB, end, line.start);
    if (!centres)
        line.size = pl_onnx_scalar(node, PL_OP_MAXS, line.size, 1);
    line.size = pl_onnx_scalar(node, PL_OP_DIVS, line.size, (double)line.count);
    if (line.most_samples > 0) {
        line.samples = pl_onnx_fill(node, end.dtype, end.shape, (double)line.most_samples);
        return line;
    }
    line.samples = pl_onnx_scalar(node, PL_OP_MAXS, pl_onnx_unary(node, PL_OP_CEIL, line.size), 1);
    const pl_onnx_value most = pl_onnx_reduce_all(node, PL_OP_ROWMAX_SINGLE, line.samples);
    line.most_samples = PL_MAX(pl_onnx_known_int(node, most), 1);
    return line;
}

/* A region with fewer samples than the most repeats its last one, which an average leaves out. */
static taps region_taps(const pl_onnx_node *node, int axis, bool averages)
{
    const bins line = bins_of(node, axis);
    const pl_dtype dtype = line.size.dtype;
    const double length = (double)node->in[0].shape->at[axis];
    const pl_onnx_value middles =
        pl_onnx_along(node, pl_onnx_steps(node, dtype, line.most_samples, 0.5, 1), 0, 4);
    pl_onnx_value at = pl_onnx_binary(node, PL_OP_MINIMUM, middles,
                                      pl_onnx_scalar(node, PL_OP_ADDS, line.samples, -0.5));
    at = pl_onnx_binary(node, PL_OP_DIV, at, line.samples);
    at = pl_onnx_binary(node, PL_OP_ADD, at,
                        pl_onnx_along(node, pl_onnx_steps(node, dtype, line.count, 0, 1), axis, 4));
    at =
        pl_onnx_binary(node, PL_OP_ADD, pl_onnx_binary(node, PL_OP_MUL, at, line.size), line.start);
    taps near = linear_taps(node, pl_onnx_clip(node, at, 0, length - 1));
    near.weights = zero_outside(node, near.weights, at, -1, length);
    if (averages) {
        near.weights = pl_onnx_binary(node, PL_OP_DIV, near.weights, line.samples);
        near.weights = pl_onnx_mask(node, pl_onnx_compare(node, middles, PL_LT, line.samples),
                                    near.weights, 0);
    }
    const pl_ints *shape =
        pl_onnx_splice(node, near.places.shape, 0, 2, PL_INTS(2 * line.most_samples));
    near.places = pl_onnx_reshape(node, near.places, shape);
    near.weights = pl_onnx_reshape(node, near.weights, shape);
    return near;
}

static pl_onnx_value lower_roi_align(pl_onnx_node *node)
{
    pl_onnx_expect_rank(node, node->in[0], 4, 4);
    pl_onnx_expect_rank(node, node->in[1], 2, 2);
    const bool averages = !PL_ONNX_CHOICE(node, "mode", "avg", "max");
    taps at = {pl_onnx_along(node, pl_onnx_cast(node, node->in[2], PL_INT64), 1, 4)};
    for (int axis = 2; axis < 4; axis++)
        at = with_axis(node, at, region_taps(node, axis, averages), node->in[0].shape->at[axis]);
    return sample(node, at, averages ? PL_OP_ROWSUM_SINGLE : PL_OP_ROWMAX_SINGLE);
}

const pl_onnx_rule pl_onnx_sample_rules[] = {
    {"GridSample", 2, 2, lower_grid_sample},
    {"AffineGrid", 2, 2, lower_affine_grid},
    {"RoiAlign", 3, 3, lower_roi_align},
    {0},
};
