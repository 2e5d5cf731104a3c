/* Gathers, scatters, and masks made from positions. */
#include "onnx/emit.h"

static int axis_of_input(const pl_onnx_node *node)
{
    return pl_onnx_axis(node, pl_onnx_int(node, "axis", 0), node->in[0].shape->count);
}

/* 0, 1, 2... along one axis of that rank. */
static pl_onnx_value positions(const pl_onnx_node *node, int64_t count, int axis, int rank)
{
    return pl_onnx_along(node, pl_onnx_steps(node, PL_INT64, count, 0, 1), axis, rank);
}

static pl_onnx_value lower_gather(pl_onnx_node *node)
{
    return pl_onnx_take(node, node->in[0], axis_of_input(node), node->in[1]);
}

static pl_onnx_value lower_gather_elements(pl_onnx_node *node)
{
    return pl_onnx_take_elements(node, node->in[0], axis_of_input(node), node->in[1]);
}

static pl_onnx_value count_from_start(const pl_onnx_node *node, pl_onnx_value indices,
                                      pl_onnx_value extents)
{
    const pl_onnx_value is_negative = pl_onnx_test(node, indices, PL_LT, 0);
    return pl_onnx_select(node, is_negative, pl_onnx_binary(node, PL_OP_ADD, indices, extents),
                          indices);
}

/* Input 1 holds tuples of indices into the axes of input 0 from `first` on. Gives the row-major
 * number of each tuple, in an axis of extent 1, and *end, the first axis that they do not index. */
static pl_onnx_value row_numbers(const pl_onnx_node *node, int first, int *end)
{
    const pl_ints *shape = node->in[0].shape;
    pl_onnx_expect_rank(node, node->in[1], first + 1, PL_MAX_RANK);
    const pl_onnx_value tuples = pl_onnx_cast(node, node->in[1], PL_INT64);
    const int last = tuples.shape->count - 1;
    const int64_t width = tuples.shape->at[last];
    if (width < 1 || first + width > shape->count)
        pl_onnx_refuse(node, "indices of %s do not suit data of %s", pl_ints_text(tuples.shape),
                       pl_ints_text(shape));
    *end = first + (int)width;
    double extents[PL_MAX_RANK], strides[PL_MAX_RANK];
    for (int axis = first; axis < *end; axis++) {
        extents[axis - first] = (double)shape->at[axis];
        strides[axis - first] = (double)pl_onnx_extent(shape, axis + 1, *end);
    }
    pl_onnx_value terms =
        count_from_start(node, tuples, pl_onnx_constant(node, PL_INT64, PL_INTS(width), extents));
    terms = pl_onnx_binary(node, PL_OP_MUL, terms,
                           pl_onnx_constant(node, PL_INT64, PL_INTS(width), strides));
    return pl_onnx_reduce(node, PL_OP_ROWSUM_SINGLE, terms, 1U << last);
}

static pl_onnx_value lower_gather_nd(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape;
    const int batch = pl_onnx_axis(node, pl_onnx_int(node, "batch_dims", 0), shape->count);
    int end = 0;
    pl_onnx_value rows = row_numbers(node, batch, &end);
    const int rank = rows.shape->count;
    for (int axis = 0; axis < batch; axis++) {
        const pl_onnx_value starts = pl_onnx_steps(node, PL_INT64, shape->at[axis], 0,
                                                   (double)pl_onnx_extent(shape, axis + 1, end));
        rows = pl_onnx_binary(node, PL_OP_ADD, rows, pl_onnx_along(node, starts, axis, rank));
    }
    const pl_ints *table =
        pl_onnx_splice(node, shape, 0, end, PL_INTS(pl_onnx_extent(shape, 0, end)));
    rows = pl_onnx_squeeze(node, rows, rank - 1);
    return pl_onnx_take(node, pl_onnx_reshape(node, node->in[0], table), 0, rows);
}

static pl_scatter_mode scatter_mode(const pl_onnx_node *node)
{
    return PL_ONNX_CHOICE(node, "reduction", "none", "add", "mul", "max", "min");
}

static pl_onnx_value lower_scatter_elements(pl_onnx_node *node)
{
    return pl_onnx_scatter(node, node->in[0], axis_of_input(node), node->in[1], node->in[2],
                           scatter_mode(node));
}

static pl_onnx_value lower_scatter_nd(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape;
    int end = 0;
    pl_onnx_value rows = row_numbers(node, 0, &end);
    const int64_t count = pl_ints_product(rows.shape);
    const int64_t width = pl_onnx_extent(shape, end, shape->count);
    rows = pl_onnx_expand(node, pl_onnx_along(node, rows, 0, 2), PL_INTS(count, width));
    const pl_onnx_value updates = pl_onnx_reshape(node, node->in[2], rows.shape);
    const pl_onnx_value table =
        pl_onnx_reshape(node, node->in[0], PL_INTS(pl_onnx_extent(shape, 0, end), width));
    return pl_onnx_reshape(node, pl_onnx_scatter(node, table, 0, rows, updates, scatter_mode(node)),
                           shape);
}

static pl_onnx_value lower_compress(pl_onnx_node *node)
{
    const bool has_axis = pl_onnx_attribute(node, "axis");
    const int64_t length = pl_ints_product(node->in[1].shape);
    const double *flags = pl_onnx_known(node, node->in[1]);
    double *places = PL_ONNX_NEW(node, double, length);
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++)
        if (flags[i] != 0)
            places[count++] = (double)i;
    const pl_onnx_value x = has_axis ? node->in[0] : pl_onnx_along(node, node->in[0], 0, 1);
    return pl_onnx_take(node, x, has_axis ? axis_of_input(node) : 0,
                        pl_onnx_constant(node, PL_INT64, PL_INTS(count), places));
}

static pl_onnx_value lower_non_zero(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape->count ? node->in[0].shape : PL_INTS(1);
    const double *values = pl_onnx_known(node, node->in[0]);
    const int64_t length = pl_ints_product(shape);
    int64_t count = 0, index[PL_MAX_RANK] = {0};
    for (int64_t i = 0; i < length; i++)
        count += values[i] != 0;
    double *places = PL_ONNX_NEW(node, double, shape->count *count);
    for (int64_t i = 0, found = 0; i < length; i++) {
        for (int axis = 0; values[i] != 0 && axis < shape->count; axis++)
            places[axis * count + found] = (double)index[axis];
        found += values[i] != 0;
        pl_index_next(index, shape->at, shape->count);
    }
    return pl_onnx_constant(node, PL_INT64, PL_INTS(shape->count, count), places);
}

static pl_onnx_value lower_one_hot(pl_onnx_node *node)
{
    const int rank = node->in[0].shape->count + 1;
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", -1), rank);
    const int64_t depth = pl_onnx_known_int(node, node->in[1]);
    pl_onnx_value classes = pl_onnx_cast(node, node->in[0], PL_INT64);
    classes = count_from_start(node, classes, pl_onnx_number(node, PL_INT64, (double)depth));
    classes = pl_onnx_unsqueeze(node, classes, axis);
    const pl_onnx_value is_hot =
        pl_onnx_compare(node, classes, PL_EQ, positions(node, depth, axis, rank));
    const pl_onnx_value values = pl_onnx_reshape(node, node->in[2], PL_INTS(2));
    const pl_onnx_value cold = pl_onnx_slice(node, values, 0, 0, 1);
    return pl_onnx_select(node, is_hot, pl_onnx_slice(node, values, 0, 1, 1), cold);
}

/* Compares each column of input 0 with its row plus `shift`, which may be absent. */
static pl_onnx_value against_diagonal(const pl_onnx_node *node, pl_comparison comparison,
                                      pl_onnx_value shift)
{
    const pl_ints *shape = node->in[0].shape;
    pl_onnx_expect_rank(node, node->in[0], 2, PL_MAX_RANK);
    pl_onnx_value rows = positions(node, shape->at[shape->count - 2], 0, 2);
    if (shift.shape)
        rows = pl_onnx_binary(node, PL_OP_ADD, rows, pl_onnx_reshape(node, shift, PL_INTS(1, 1)));
    return pl_onnx_compare(node, positions(node, shape->at[shape->count - 1], 1, 2), comparison,
                           rows);
}

static pl_onnx_value lower_trilu(pl_onnx_node *node)
{
    const pl_comparison side = pl_onnx_int(node, "upper", 1) ? PL_GE : PL_LE;
    return pl_onnx_mask(node, against_diagonal(node, side, node->in[1]), node->in[0], 0);
}

static pl_onnx_value lower_eye_like(pl_onnx_node *node)
{
    const pl_onnx_value shift = pl_onnx_number(node, PL_INT64, (double)pl_onnx_int(node, "k", 0));
    return pl_onnx_cast(node, against_diagonal(node, PL_EQ, shift),
                        pl_onnx_dtype(node, "dtype", node->in[0].dtype));
}

static pl_onnx_value lower_reverse_sequence(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    const int rank = x.shape->count;
    const int time = pl_onnx_axis(node, pl_onnx_int(node, "time_axis", 0), rank);
    const int batch = pl_onnx_axis(node, pl_onnx_int(node, "batch_axis", 1), rank);
    const pl_onnx_value steps = positions(node, x.shape->at[time], time, rank);
    const pl_onnx_value last =
        pl_onnx_scalar(node, PL_OP_ADDS, pl_onnx_along(node, node->in[1], batch, rank), -1);
    const pl_onnx_value mirrored = pl_onnx_binary(node, PL_OP_SUB, last, steps);
    const pl_onnx_value sources =
        pl_onnx_select(node, pl_onnx_test(node, mirrored, PL_GE, 0), mirrored, steps);
    return pl_onnx_take_elements(node, x, time, pl_onnx_expand(node, sources, x.shape));
}

const pl_onnx_rule pl_onnx_index_rules[] = {
    {"Gather", 2, 2, lower_gather},
    {"GatherElements", 2, 2, lower_gather_elements},
    {"GatherND", 2, 2, lower_gather_nd},
    {"Scatter", 3, 3, lower_scatter_elements},
    {"ScatterElements", 3, 3, lower_scatter_elements},
    {"ScatterND", 3, 3, lower_scatter_nd},
    {"Compress", 2, 2, lower_compress},
    {"NonZero", 1, 1, lower_non_zero},
    {"OneHot", 3, 3, lower_one_hot},
    {"Trilu", 1, 2, lower_trilu},
    {"EyeLike", 1, 1, lower_eye_like},
    {"ReverseSequence", 2, 2, lower_reverse_sequence},
    {0},
};
