/* Constants, and the ops that rearrange elements in a way that their shapes decide. */
#include "onnx/emit.h"

#include <math.h>

static pl_onnx_value lower_constant(pl_onnx_node *node)
{
    const Pl__Pb__Attribute *found = pl_onnx_attribute(node, "value");
    if (found && found->tensor)
        return pl_onnx_decode(node, found->tensor);
    if (pl_onnx_attribute(node, "value_float"))
        return pl_onnx_number(node, PL_FP32, pl_onnx_real(node, "value_float", 0));
    found = pl_onnx_attribute(node, "value_int");
    if (found)
        return pl_onnx_number(node, PL_INT64, pl_proto_integer(found->integer));
    const Pl__Pb__Attribute *reals = pl_onnx_attribute(node, "value_floats");
    found = reals ? reals : pl_onnx_attribute(node, "value_ints");
    if (!found)
        pl_onnx_refuse(node, "it holds no dense, numeric value");
    return pl_onnx_attribute_list(node, found, reals ? PL_FP32 : PL_INT64);
}

static pl_onnx_value lower_constant_of_shape(pl_onnx_node *node)
{
    const pl_ints *shape = pl_onnx_known_ints(node, node->in[0]);
    const Pl__Pb__Attribute *found = pl_onnx_attribute(node, "value");
    if (!found)
        return pl_onnx_fill(node, PL_FP32, shape, 0);
    if (!found->tensor)
        pl_onnx_refuse(node, "attribute value must be a tensor");
    const pl_onnx_value filler = pl_onnx_decode(node, found->tensor);
    return pl_onnx_fill(node, filler.dtype, shape, pl_onnx_known_number(node, filler));
}

/* A place in a list, counted from the end if negative, and then kept within the bounds. */
static int64_t place_within(int64_t place, int64_t length, int64_t low, int64_t high)
{
    return PL_MAX(low, PL_MIN(place < 0 ? place + length : place, high));
}

static pl_onnx_value lower_shape(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape;
    const int64_t rank = shape->count;
    const int64_t start = place_within(pl_onnx_int(node, "start", 0), rank, 0, rank);
    const int64_t end = place_within(pl_onnx_int(node, "end", rank), rank, start, rank);
    double extents[PL_MAX_RANK];
    for (int64_t axis = start; axis < end; axis++)
        extents[axis - start] = (double)shape->at[axis];
    return pl_onnx_constant(node, PL_INT64, PL_INTS(end - start), extents);
}

static pl_onnx_value lower_size(pl_onnx_node *node)
{
    return pl_onnx_number(node, PL_INT64, (double)pl_ints_product(node->in[0].shape));
}

static pl_onnx_value lower_range(pl_onnx_node *node)
{
    const double start = pl_onnx_known_number(node, node->in[0]);
    const double limit = pl_onnx_known_number(node, node->in[1]);
    const double delta = pl_onnx_known_number(node, node->in[2]);
    if (delta == 0)
        pl_onnx_refuse(node, "the step is 0");
    const int64_t count = pl_real_to_int(ceil((limit - start) / delta));
    return pl_onnx_steps(node, node->in[0].dtype, PL_MAX(count, 0), start, delta);
}

/* The model's own reshapes are all kept, since removing them is the work of a pass. */
static pl_onnx_value reshape_as_written(const pl_onnx_node *node, const pl_ints *shape)
{
    const pl_onnx_value x = node->in[0], result = pl_onnx_reshape(node, x, shape);
    if (result.tensor != x.tensor)
        return result;
    return PL_ONNX_OP(node, PL_OP_RESHAPE, x.dtype, shape, NULL, x);
}

static pl_onnx_value lower_identity(pl_onnx_node *node)
{
    return node->in[0].sequence ? node->in[0] : reshape_as_written(node, node->in[0].shape);
}

static pl_onnx_value lower_reshape(pl_onnx_node *node)
{
    const pl_ints *from = node->in[0].shape, *target = pl_onnx_known_ints(node, node->in[1]);
    const bool copies_zeros = !pl_onnx_int(node, "allowzero", 0);
    const pl_ints *shape = target;
    int open_axis = -1;
    for (int axis = 0; axis < PL_MIN(target->count, PL_MAX_RANK); axis++) {
        if (target->at[axis] == 0 && copies_zeros && axis < from->count)
            shape = pl_ints_with(shape, axis, from->at[axis]);
        if (target->at[axis] == -1 && open_axis < 0) {
            open_axis = axis;
            shape = pl_ints_with(shape, axis, 1);
        }
    }
    const int64_t rest = pl_onnx_count(node, shape), count = pl_ints_product(from);
    if (open_axis >= 0 && (rest == 0 || count % rest))
        pl_onnx_refuse(node, "cannot reshape %s to %s", pl_ints_text(from), pl_ints_text(target));
    return reshape_as_written(node,
                              open_axis < 0 ? shape : pl_ints_with(shape, open_axis, count / rest));
}

static pl_onnx_value lower_flatten(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape;
    const int64_t given = pl_onnx_int(node, "axis", 1);
    const int axis = given == shape->count ? shape->count : pl_onnx_axis(node, given, shape->count);
    return reshape_as_written(
        node, PL_INTS(pl_onnx_extent(shape, 0, axis), pl_onnx_extent(shape, axis, shape->count)));
}

static pl_onnx_value lower_squeeze(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape, *axes = pl_onnx_list(node, 1, "axes");
    const unsigned chosen = axes ? pl_onnx_axis_set(node, axes, shape->count) : 0;
    for (int axis = shape->count - 1; axis >= 0; axis--)
        if (chosen ? chosen >> axis & 1 : shape->at[axis] == 1)
            shape = pl_onnx_splice(node, shape, axis, axis + 1, NULL);
    return reshape_as_written(node, shape);
}

static pl_onnx_value lower_unsqueeze(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape, *axes = pl_onnx_required_list(node, 1, "axes");
    const int rank = shape->count + axes->count;
    const unsigned chosen = pl_onnx_axis_set(node, axes, rank);
    for (int axis = 0; axis < rank; axis++)
        if (chosen >> axis & 1)
            shape = pl_onnx_splice(node, shape, axis, axis, PL_INTS(1));
    return reshape_as_written(node, shape);
}

static pl_onnx_value lower_transpose(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const int rank = x.shape->count;
    const pl_ints *given = pl_onnx_ints(node, "perm");
    if (given && (given->count != rank || pl_onnx_axis_set(node, given, rank) + 1 != 1U << rank))
        pl_onnx_refuse(node, "perm %s does not suit %s", pl_ints_text(given),
                       pl_ints_text(x.shape));
    int64_t order[PL_MAX_RANK] = {0}, extents[PL_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = given ? pl_onnx_axis(node, given->at[axis], rank) : rank - 1 - axis;
        extents[axis] = x.shape->at[order[axis]];
    }
    const pl_attrs *attrs = PL_ATTRS(pl_attr_ints(PL_KEY_PERM, pl_ints_of(order, PL_MAX(rank, 1))));
    return PL_ONNX_OP(node, PL_OP_PERMUTE, x.dtype, pl_ints_of(extents, rank), attrs, x);
}

static pl_onnx_value lower_expand(pl_onnx_node *node)
{
    const pl_ints *target = pl_onnx_known_ints(node, node->in[1]);
    pl_onnx_count(node, target);
    return pl_onnx_expand(node, node->in[0],
                          pl_onnx_broadcast_shape(node, node->in[0].shape, target));
}

static pl_onnx_value lower_tile(pl_onnx_node *node)
{
    pl_onnx_value x = node->in[0];
    const pl_ints *repeats = pl_onnx_known_ints(node, node->in[1]);
    pl_onnx_expect_rank(node, x, repeats->count, repeats->count);
    for (int axis = 0; axis < repeats->count; axis++) {
        const pl_ints *shape = pl_ints_with(x.shape, axis, x.shape->at[axis] * repeats->at[axis]);
        if (shape == x.shape)
            continue;
        const int64_t outer = pl_onnx_extent(x.shape, 0, axis);
        const int64_t inner = pl_onnx_extent(x.shape, axis, x.shape->count);
        x = pl_onnx_reshape(node, x, PL_INTS(outer, 1, inner));
        x = pl_onnx_expand(node, x, PL_INTS(outer, repeats->at[axis], inner));
        x = pl_onnx_reshape(node, x, shape);
    }
    return x;
}

static pl_onnx_value lower_concat(pl_onnx_node *node)
{
    return pl_onnx_concat(node, node->in, node->input_count, pl_onnx_required_int(node, "axis"));
}

static pl_onnx_value lower_split(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", 0), x.shape->count);
    const pl_ints *sizes = pl_onnx_list(node, 1, "split");
    const int64_t length = x.shape->at[axis], parts = node->output_count;
    if (parts == 0 || (sizes && sizes->count != parts))
        pl_onnx_refuse(node, "its sizes do not match its %d outputs", node->output_count);
    int64_t start = 0;
    for (int i = 0; i < parts; i++) {
        const int64_t size =
            sizes ? sizes->at[i] : PL_MIN(pl_ceil_div(length, parts), length - start);
        node->out[i] = pl_onnx_slice(node, x, axis, start, size);
        start += size;
    }
    if (start != length)
        pl_onnx_refuse(node, "its sizes add up to %lld, not %lld", (long long)start,
                       (long long)length);
    return node->out[0];
}

/* Axes with a step of 1 are cut by one view, and each of the others by a gather. */
static pl_onnx_value lower_slice(pl_onnx_node *node)
{
    pl_onnx_value x = node->in[0];
    const pl_ints *starts = pl_onnx_required_list(node, 1, "starts");
    const pl_ints *ends = pl_onnx_required_list(node, 2, "ends");
    const pl_ints *axes = pl_onnx_list(node, 3, "axes"), *steps = pl_onnx_list(node, 4, "steps");
    const int rank = x.shape->count, count = starts->count;
    if (ends->count != count || (axes && axes->count != count) || (steps && steps->count != count))
        pl_onnx_refuse(node, "starts, ends, axes and steps differ in length");
    if (axes)
        pl_onnx_axis_set(node, axes, rank);
    const pl_ints *offset = pl_ints_filled(0, rank), *shape = x.shape;
    for (int i = 0; i < count; i++) {
        const int axis = pl_onnx_axis(node, axes ? axes->at[i] : i, rank);
        const int64_t length = shape->at[axis], step = steps ? steps->at[i] : 1;
        if (step == 0)
            pl_onnx_refuse(node, "a step is 0");
        const int64_t last = step > 0 ? length : length - 1;
        const int64_t start = place_within(starts->at[i], length, PL_MIN(last, 0), last);
        const int64_t end = place_within(ends->at[i], length, step > 0 ? 0 : -1, last);
        const int64_t span = PL_MAX(step > 0 ? end - start : start - end, 0);
        shape = pl_ints_with(shape, axis, pl_ceil_div(span, llabs(step)));
        if (step == 1 || shape->at[axis] == 1)
            offset = pl_ints_with(offset, axis, start);
        else
            x = pl_onnx_take(
                node, x, axis,
                pl_onnx_steps(node, PL_INT64, shape->at[axis], (double)start, (double)step));
    }
    return pl_onnx_box(node, x, offset, shape);
}

typedef enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } pad_mode;

static int64_t padded_source(pad_mode mode, int64_t place, int64_t length)
{
    if (mode == PAD_EDGE || length == 1)
        return PL_MAX(0, PL_MIN(place, length - 1));
    const int64_t period = mode == PAD_WRAP ? length : 2 * (length - 1);
    const int64_t phase = (place % period + period) % period;
    return phase < length ? phase : period - phase;
}

static pl_onnx_value pad_from_within(const pl_onnx_node *node, pad_mode mode, const int64_t *before,
                                     const int64_t *after)
{
    pl_onnx_value x = node->in[0];
    for (int axis = 0; axis < x.shape->count; axis++) {
        if (before[axis] == 0 && after[axis] == 0)
            continue;
        const int64_t length = x.shape->at[axis];
        if (length == 0)
            pl_onnx_refuse(node, "an empty axis can only be padded with a constant");
        const int64_t count = pl_onnx_count(node, PL_INTS(before[axis] + length + after[axis]));
        double *sources = PL_ONNX_NEW(node, double, count);
        for (int64_t i = 0; i < count; i++)
            sources[i] = (double)padded_source(mode, i - before[axis], length);
        x = pl_onnx_take(node, x, axis, pl_onnx_constant(node, PL_INT64, PL_INTS(count), sources));
    }
    return x;
}

static pl_onnx_value lower_pad(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0], filler = node->in[2];
    const pl_ints *pads = pl_onnx_required_list(node, 1, "pads");
    const pl_ints *axes = pl_onnx_list(node, 3, "axes");
    const int count = axes ? axes->count : x.shape->count;
    if (pads->count != 2 * count)
        pl_onnx_refuse(node, "pads is %s; expected %d items", pl_ints_text(pads), 2 * count);
    int64_t before[PL_MAX_RANK] = {0}, after[PL_MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        const int axis = pl_onnx_axis(node, axes ? axes->at[i] : i, x.shape->count);
        before[axis] = pads->at[i];
        after[axis] = pads->at[count + i];
    }
    const pad_mode mode = PL_ONNX_CHOICE(node, "mode", "constant", "reflect", "edge", "wrap");
    if (mode != PAD_CONSTANT)
        return pad_from_within(node, mode, before, after);
    if (!filler.varies)
        return pl_onnx_pad(node, x, before, after,
                           filler.tensor ? pl_onnx_known_number(node, filler)
                                         : pl_onnx_real(node, "value", 0));
    const pl_onnx_value inside =
        pl_onnx_pad(node, pl_onnx_fill(node, PL_BOOL, x.shape, 1), before, after, 0);
    return pl_onnx_select(node, inside, pl_onnx_pad(node, x, before, after, 0), filler);
}

static pl_onnx_value shuffle(const pl_onnx_node *node, const pl_ints *split, const pl_ints *order,
                             const pl_ints *shape)
{
    const pl_onnx_value blocks = pl_onnx_reshape(node, node->in[0], split);
    return pl_onnx_reshape(node, pl_onnx_permute(node, blocks, order), shape);
}

static int64_t block_size(const pl_onnx_node *node)
{
    pl_onnx_expect_rank(node, node->in[0], 4, 4);
    const int64_t block = pl_onnx_required_int(node, "blocksize");
    if (pl_onnx_count(node, PL_INTS(block, block)) == 0)
        pl_onnx_refuse(node, "blocksize is 0");
    return block;
}

static pl_onnx_value lower_depth_to_space(pl_onnx_node *node)
{
    const int64_t block = block_size(node), *x = node->in[0].shape->at;
    const int64_t depth = x[1] / (block * block);
    const pl_ints *shape = PL_INTS(x[0], depth, x[2] * block, x[3] * block);
    if (PL_ONNX_CHOICE(node, "mode", "DCR", "CRD"))
        return shuffle(node, PL_INTS(x[0], depth, block, block, x[2], x[3]),
                       PL_INTS(0, 1, 4, 2, 5, 3), shape);
    return shuffle(node, PL_INTS(x[0], block, block, depth, x[2], x[3]), PL_INTS(0, 3, 4, 1, 5, 2),
                   shape);
}

static pl_onnx_value lower_space_to_depth(pl_onnx_node *node)
{
    const int64_t block = block_size(node), *x = node->in[0].shape->at;
    const int64_t rows = x[2] / block, columns = x[3] / block;
    return shuffle(node, PL_INTS(x[0], x[1], rows, block, columns, block),
                   PL_INTS(0, 3, 5, 1, 2, 4), PL_INTS(x[0], x[1] * block * block, rows, columns));
}

const pl_onnx_rule pl_onnx_shape_rules[] = {
    {"Constant", 0, 0, lower_constant},
    {"ConstantOfShape", 1, 1, lower_constant_of_shape},
    {"Shape", 1, 1, lower_shape},
    {"Size", 1, 1, lower_size},
    {"Range", 3, 3, lower_range},
    {"Identity", 1, 1, lower_identity, .takes_sequences = true},
    {"Reshape", 2, 2, lower_reshape},
    {"Flatten", 1, 1, lower_flatten},
    {"Squeeze", 1, 2, lower_squeeze},
    {"Unsqueeze", 1, 2, lower_unsqueeze},
    {"Transpose", 1, 1, lower_transpose},
    {"Expand", 2, 2, lower_expand},
    {"Tile", 2, 2, lower_tile},
    {"Concat", 1, PL_MANY, lower_concat},
    {"Split", 1, 2, lower_split},
    {"Slice", 1, 5, lower_slice},
    {"Pad", 1, 4, lower_pad},
    {"DepthToSpace", 1, 1, lower_depth_to_space},
    {"SpaceToDepth", 1, 1, lower_space_to_depth},
    {0},
};
