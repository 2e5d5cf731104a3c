/* Resize and Upsample, one axis at a time: a gather by a table, then a weighted sum of its taps.
 * Coordinates are worked out in float32, as runtimes do, since that decides ties. */
#include "onnx/emit.h"

#include <math.h>

typedef enum kernel { NEAREST, LINEAR, CUBIC } kernel;
typedef enum mapping {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    TF_CROP,
} mapping;

typedef struct resized_axis {
    int axis;
    int64_t from, to;
    float scale, start, end; /* the last two bound the region that TF_CROP reads */
} resized_axis;

typedef struct plan {
    kernel kernel;
    mapping mapping;
    int count;
    resized_axis axes[PL_MAX_RANK];
} plan;

static float source_of(mapping how, const resized_axis *line, int64_t place)
{
    const float at = (float)place, from = (float)line->from, to = (float)line->to;
    const float half_pixel = (at + 0.5F) / line->scale - 0.5F;
    switch (how) {
    case HALF_PIXEL_SYMMETRIC:
        return from / 2 * (1 - to / (line->scale * from)) + half_pixel;
    case PYTORCH_HALF_PIXEL:
        return line->to > 1 ? half_pixel : 0;
    case ALIGN_CORNERS:
        return line->to > 1 ? at * (from - 1) / (to - 1) : 0;
    case ASYMMETRIC:
        return at / line->scale;
    case TF_HALF_PIXEL:
        return (at + 0.5F) / line->scale;
    case TF_CROP:
        return line->to > 1 ? line->start * (from - 1) +
                                  at * (line->end - line->start) * (from - 1) / (to - 1)
                            : 0.5F * (line->start + line->end) * (from - 1);
    default:
        return half_pixel;
    }
}

static double within(double place, const resized_axis *line)
{
    return fmin(fmax(place, 0), (double)(line->from - 1));
}

static pl_onnx_value pick_nearest(const pl_onnx_node *node, pl_onnx_value x, mapping how,
                                  const resized_axis *line)
{
    enum { HALF_DOWN, HALF_UP, DOWN, UP };
    int rounding = PL_ONNX_CHOICE(node, "nearest_mode", "round_prefer_floor", "round_prefer_ceil",
                                  "floor", "ceil");
    if (node->opset < 11)
        rounding = line->scale < 1 ? UP : DOWN;
    double *places = PL_ONNX_NEW(node, double, line->to);
    for (int64_t i = 0; i < line->to; i++) {
        const double at = source_of(how, line, i);
        const double rounded[] = {ceil(at - 0.5), floor(at + 0.5), floor(at), ceil(at)};
        places[i] = within(rounded[rounding], line);
    }
    return pl_onnx_take(node, x, line->axis,
                        pl_onnx_constant(node, PL_INT64, PL_INTS(line->to), places));
}

static double weight_at(kernel shape, double a, double distance)
{
    if (shape == LINEAR)
        return fmax(1 - distance, 0);
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/* Gives the weights, and in *sources the places that they apply to; both are [taps, to]. */
static pl_onnx_value tap_tables(const pl_onnx_node *node, const plan *how, const resized_axis *line,
                                pl_dtype dtype, pl_onnx_value *sources)
{
    const double a = pl_onnx_real(node, "cubic_coeff_a", -0.75);
    const bool drops_outside = pl_onnx_int(node, "exclude_outside", 0);
    /* Antialiasing widens the kernel by as much as the axis shrinks. */
    const double squeeze = pl_onnx_int(node, "antialias", 0) ? fminf(line->scale, 1) : 1;
    const int64_t reach = pl_real_to_int(ceil((how->kernel == CUBIC ? 2 : 1) / squeeze));
    const pl_ints *shape = PL_INTS(2 * PL_MIN(reach, PL_ONNX_FAR), line->to);
    const int64_t count = pl_onnx_count(node, shape);
    double *places = PL_ONNX_NEW(node, double, count), *weights = PL_ONNX_NEW(node, double, count);
    for (int64_t i = 0; i < line->to; i++) {
        const double at = source_of(how->mapping, line, i);
        double sum = 0;
        for (int64_t tap = 0; tap < shape->at[0]; tap++) {
            const double place = floor(at) + (double)(tap + 1 - reach);
            const int64_t k = tap * line->to + i;
            places[k] = within(place, line);
            if (!drops_outside || places[k] == place)
                weights[k] = weight_at(how->kernel, a, fabs(place - at) * squeeze);
            sum += weights[k];
        }
        for (int64_t k = i; sum != 0 && k < count; k += line->to)
            weights[k] /= sum;
    }
    *sources = pl_onnx_constant(node, PL_INT64, shape, places);
    return pl_onnx_constant(node, dtype, shape, weights);
}

static pl_onnx_value interpolate(const pl_onnx_node *node, pl_onnx_value x, const plan *how,
                                 const resized_axis *line)
{
    pl_onnx_value sources;
    pl_onnx_value weights = tap_tables(node, how, line, x.dtype, &sources);
    const pl_ints *ones = pl_ints_filled(1, x.shape->count - 1 - line->axis);
    weights = pl_onnx_reshape(node, weights, pl_onnx_splice(node, weights.shape, 2, 2, ones));
    x = pl_onnx_binary(node, PL_OP_MUL, pl_onnx_take(node, x, line->axis, sources), weights);
    x = pl_onnx_reduce(node, PL_OP_ROWSUM_SINGLE, x, 1U << line->axis);
    return pl_onnx_squeeze(node, x, line->axis);
}

static pl_onnx_value extrapolate(const pl_onnx_node *node, pl_onnx_value x,
                                 const resized_axis *line)
{
    double *inside = PL_ONNX_NEW(node, double, line->to);
    for (int64_t i = 0; i < line->to; i++) {
        const double at = source_of(TF_CROP, line, i);
        inside[i] = within(at, line) == at;
    }
    const pl_ints *shape = pl_ints_with(pl_ints_filled(1, x.shape->count), line->axis, line->to);
    return pl_onnx_mask(node, pl_onnx_constant(node, PL_BOOL, shape, inside), x,
                        pl_onnx_real(node, "extrapolation_value", 0));
}

static const double *one_for_each(const pl_onnx_node *node, pl_onnx_value list, int count,
                                  const char *what)
{
    if (list.shape != PL_INTS(count))
        pl_onnx_refuse(node, "%s must hold %d numbers", what, count);
    return pl_onnx_known(node, list);
}

static void plan_by_scales(const pl_onnx_node *node, plan *how, pl_onnx_value given)
{
    const double *scales = one_for_each(node, given, how->count, "scales or sizes");
    for (int i = 0; i < how->count; i++) {
        resized_axis *line = &how->axes[i];
        line->scale = (float)scales[i];
        if (!(line->scale > 0))
            pl_onnx_refuse(node, "a scale is %g; it must be positive", scales[i]);
        line->to = pl_real_to_int((float)line->from * line->scale);
    }
}

static void plan_by_sizes(const pl_onnx_node *node, plan *how, pl_onnx_value given)
{
    enum { STRETCH, NOT_LARGER, NOT_SMALLER };
    const int policy =
        PL_ONNX_CHOICE(node, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
    const double *sizes = one_for_each(node, given, how->count, "sizes");
    float common = policy == NOT_LARGER ? INFINITY : 0;
    for (int i = 0; i < how->count; i++) {
        resized_axis *line = &how->axes[i];
        line->to = pl_real_to_int(sizes[i]);
        line->scale = line->from ? (float)line->to / (float)line->from : 1;
        common = policy == NOT_LARGER ? fminf(common, line->scale) : fmaxf(common, line->scale);
    }
    for (int i = 0; policy != STRETCH && i < how->count; i++) {
        how->axes[i].scale = common;
        how->axes[i].to = pl_real_to_int(roundf(common * (float)how->axes[i].from));
    }
}

/* Before opset 11 the scales are input 1, and before opset 9 an attribute. */
static pl_onnx_value scales_of(const pl_onnx_node *node)
{
    const Pl__Pb__Attribute *list = pl_onnx_attribute(node, "scales");
    return list ? pl_onnx_attribute_list(node, list, PL_FP32) : node->in[node->opset < 11 ? 1 : 2];
}

static plan plan_of(const pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape, *axes = pl_onnx_axes(node, shape->count);
    plan how = {.mapping = ASYMMETRIC, .count = axes->count};
    const int named = PL_ONNX_CHOICE(node, "mode", "nearest", "linear", "cubic", "bilinear");
    how.kernel = named > CUBIC ? LINEAR : (kernel)named;
    if (node->opset >= 11)
        how.mapping = PL_ONNX_CHOICE(node, "coordinate_transformation_mode", "half_pixel",
                                     "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                     "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize");
    const double *region =
        how.mapping == TF_CROP ? one_for_each(node, node->in[1], 2 * how.count, "roi") : NULL;
    for (int i = 0; i < how.count; i++)
        how.axes[i] = (resized_axis){.axis = (int)axes->at[i],
                                     .from = shape->at[axes->at[i]],
                                     .start = region ? (float)region[i] : 0,
                                     .end = region ? (float)region[how.count + i] : 1};
    if (node->in[3].tensor)
        plan_by_sizes(node, &how, node->in[3]);
    else
        plan_by_scales(node, &how, scales_of(node));
    return how;
}

static bool changes(const resized_axis *line)
{
    return line->from != line->to || line->start != 0 || line->end != 1;
}

static pl_onnx_value lower_resize(pl_onnx_node *node)
{
    const plan how = plan_of(node);
    const pl_dtype dtype = node->in[0].dtype;
    const bool needs_reals = how.kernel != NEAREST && !pl_dtype_is_float(dtype);
    pl_onnx_value x = pl_onnx_cast(node, node->in[0], needs_reals ? PL_FP32 : dtype);
    for (const resized_axis *line = how.axes; line < how.axes + how.count; line++) {
        pl_onnx_count(node, pl_ints_with(x.shape, line->axis, line->to));
        if (changes(line) || line->scale != 1)
            x = how.kernel == NEAREST ? pick_nearest(node, x, how.mapping, line)
                                      : interpolate(node, x, &how, line);
    }
    for (int i = 0; how.mapping == TF_CROP && i < how.count; i++)
        if (changes(&how.axes[i]))
            x = extrapolate(node, x, &how.axes[i]);
    if (needs_reals)
        x = pl_onnx_clip(node, pl_onnx_unary(node, PL_OP_ROUND, x), pl_dtype_lowest(dtype),
                         pl_dtype_highest(dtype));
    return pl_onnx_cast(node, x, dtype);
}

static pl_onnx_value lower_center_crop_pad(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const pl_ints *axes = pl_onnx_axes(node, x.shape->count);
    const pl_ints *sizes = pl_onnx_known_ints(node, node->in[1]);
    if (sizes->count != axes->count)
        pl_onnx_refuse(node, "shape must hold %d numbers", axes->count);
    int64_t before[PL_MAX_RANK] = {0}, after[PL_MAX_RANK] = {0};
    for (int i = 0; i < axes->count; i++) {
        const int64_t axis = axes->at[i], growth = sizes->at[i] - x.shape->at[axis];
        before[axis] = growth / 2;
        after[axis] = growth - before[axis];
    }
    return pl_onnx_pad(node, x, before, after, 0);
}

const pl_onnx_rule pl_onnx_resize_rules[] = {
    {"Resize", 1, 4, lower_resize},
    {"Upsample", 1, 2, lower_resize},
    {"CenterCropPad", 2, 2, lower_center_crop_pad},
    {0},
};
