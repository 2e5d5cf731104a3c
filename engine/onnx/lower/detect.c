/* Selections whose length depends on the data, so that they are made while importing. */
#include "onnx/emit.h"

#include "onnx/importer.h"

#include <math.h>

/* One of several rows of equal length, to be sorted by its elements and then by its place. */
typedef struct row {
    const double *values;
    int64_t length, place;
} row;

/* NaN sorts last. */
static int compare_values(const row *a, const row *b)
{
    for (int64_t i = 0; i < a->length; i++) {
        const double x = a->values[i], y = b->values[i];
        const int order = isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : PL_COMPARE(x, y);
        if (order)
            return order;
    }
    return 0;
}

static int ascending(const void *left, const void *right)
{
    const row *a = left, *b = right;
    const int order = compare_values(a, b);
    return order ? order : PL_COMPARE(a->place, b->place);
}

static int descending(const void *left, const void *right)
{
    const row *a = left, *b = right;
    const int order = compare_values(b, a);
    return order ? order : PL_COMPARE(a->place, b->place);
}

static double overlap_on_axis(const double *a, const double *b, bool is_centred)
{
    double low = -INFINITY, high = INFINITY;
    for (int i = 0; i < 2; i++) {
        const double *box = i ? b : a;
        const double first = is_centred ? box[0] - box[2] / 2 : box[0];
        const double second = is_centred ? box[0] + box[2] / 2 : box[2];
        low = fmax(low, fmin(first, second));
        high = fmin(high, fmax(first, second));
    }
    return fmax(high - low, 0);
}

static double shared_area(const double *a, const double *b, bool is_centred)
{
    return overlap_on_axis(a, b, is_centred) * overlap_on_axis(a + 1, b + 1, is_centred);
}

typedef struct suppression {
    const pl_onnx_node *node;
    int64_t count, most_kept;
    double most_overlap, least_score;
    bool is_centred;
    row *ranked;
} suppression;

static bool suppresses(const suppression *rule, const double *a, const double *b)
{
    const double shared = shared_area(a, b, rule->is_centred);
    const double both = shared_area(a, a, rule->is_centred) + shared_area(b, b, rule->is_centred);
    return (float)(shared / (both - shared)) > rule->most_overlap;
}

/* Leaves the boxes to keep at the front of `ranked`, and returns how many there are. */
static int64_t suppress(const suppression *rule, const double *boxes, const double *scores)
{
    row *ranked = rule->ranked;
    int64_t candidates = 0, kept = 0;
    for (int64_t i = 0; i < rule->count; i++)
        if (scores[i] > rule->least_score)
            ranked[candidates++] = (row){scores + i, 1, i};
    qsort(ranked, (size_t)candidates, sizeof *ranked, descending);
    for (int64_t i = 0; i < candidates && kept < rule->most_kept; i++) {
        int64_t rival = 0;
        while (rival < kept &&
               !suppresses(rule, boxes + 4 * ranked[rival].place, boxes + 4 * ranked[i].place))
            rival++;
        /* A comparison counts as a byte, which bounds the time that this can take. */
        pl_onnx_spend_bytes(rule->node, rival);
        if (rival == kept)
            ranked[kept++] = ranked[i];
    }
    return kept;
}

static double number_or(const pl_onnx_node *node, int input, double fallback)
{
    return node->in[input].tensor ? pl_onnx_known_number(node, node->in[input]) : fallback;
}

static pl_onnx_value lower_non_max_suppression(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[1].shape;
    if (shape->count != 3 || node->in[0].shape != PL_INTS(shape->at[0], shape->at[2], 4))
        pl_onnx_refuse(node, "boxes of %s do not suit scores of %s",
                       pl_ints_text(node->in[0].shape), pl_ints_text(shape));
    suppression rule = {node, shape->at[2]};
    rule.most_kept = pl_real_to_int(fmin(fmax(number_or(node, 2, 0), 0), (double)rule.count));
    rule.most_overlap = number_or(node, 3, 0);
    rule.least_score = number_or(node, 4, -INFINITY);
    rule.is_centred = pl_onnx_int(node, "center_point_box", 0);
    rule.ranked = PL_ONNX_NEW(node, row, rule.count);
    const double *boxes = pl_onnx_known(node, node->in[0]);
    const double *scores = pl_onnx_known(node, node->in[1]);
    const int64_t lists = rule.most_kept ? pl_onnx_extent(shape, 0, 2) : 0;
    double *chosen = PL_ONNX_NEW(node, double, 3 * lists * rule.most_kept), *next = chosen;
    for (int64_t list = 0; list < lists; list++) {
        const int64_t image = list / shape->at[1];
        const int64_t kept =
            suppress(&rule, boxes + 4 * image * rule.count, scores + list * rule.count);
        for (int64_t i = 0; i < kept; i++) {
            *next++ = (double)image;
            *next++ = (double)(list % shape->at[1]);
            *next++ = (double)rule.ranked[i].place;
        }
    }
    return pl_onnx_constant(node, PL_INT64, PL_INTS((next - chosen) / 3, 3), chosen);
}

/* The layers of `x` along an axis, in ascending order. */
static const row *sorted_layers(const pl_onnx_node *node, pl_onnx_value x, int axis)
{
    const int64_t count = x.shape->at[axis], outer = pl_onnx_extent(x.shape, 0, axis);
    const int64_t inner = pl_onnx_extent(x.shape, axis + 1, x.shape->count);
    const double *values = pl_onnx_known(node, x);
    double *layers = PL_ONNX_NEW(node, double, pl_ints_product(x.shape));
    if (x.tensor)
        pl_copy_strided(layers, PL_INTS(inner, outer * inner, 1)->at, values,
                        PL_INTS(count * inner, inner, 1)->at, PL_INTS(outer, count, inner)->at, 3);
    row *rows = PL_ONNX_NEW(node, row, count);
    for (int64_t i = 0; i < count; i++)
        rows[i] = (row){layers + i * outer * inner, outer * inner, i};
    qsort(rows, (size_t)count, sizeof *rows, ascending);
    return rows;
}

static pl_onnx_value lower_unique(pl_onnx_node *node)
{
    const pl_onnx_value x =
        pl_onnx_attribute(node, "axis") ? node->in[0] : pl_onnx_along(node, node->in[0], 0, 1);
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", 0), x.shape->count);
    const int64_t count = x.shape->at[axis];
    const row *rows = sorted_layers(node, x, axis);
    int64_t *first_equal = PL_ONNX_NEW(node, int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        const bool repeats = i > 0 && compare_values(&rows[i - 1], &rows[i]) == 0;
        first_equal[rows[i].place] = repeats ? first_equal[rows[i - 1].place] : rows[i].place;
    }
    double *firsts = PL_ONNX_NEW(node, double, count), *groups = PL_ONNX_NEW(node, double, count);
    double *sizes = PL_ONNX_NEW(node, double, count);
    const bool is_sorted = pl_onnx_int(node, "sorted", 1);
    int64_t distinct = 0;
    /* In either order, the first of a group comes before the rest of it. */
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = is_sorted ? rows[i].place : i;
        if (first_equal[place] == place) {
            firsts[distinct] = (double)place;
            groups[place] = (double)distinct++;
        }
        groups[place] = groups[first_equal[place]];
        sizes[(int64_t)groups[place]]++;
    }
    node->out[1] = pl_onnx_constant(node, PL_INT64, PL_INTS(distinct), firsts);
    if (pl_onnx_wants(node, 2))
        node->out[2] = pl_onnx_constant(node, PL_INT64, PL_INTS(count), groups);
    if (pl_onnx_wants(node, 3))
        node->out[3] = pl_onnx_constant(node, PL_INT64, PL_INTS(distinct), sizes);
    return pl_onnx_take(node, x, axis, node->out[1]);
}

const pl_onnx_rule pl_onnx_detect_rules[] = {
    {"NonMaxSuppression", 2, 5, lower_non_max_suppression},
    {"Unique", 1, 1, lower_unique},
    {0},
};
