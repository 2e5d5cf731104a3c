/* Matrix products, determinants, and Einsum as a chain of products. */
#include "onnx/emit.h"

#include <ctype.h>
#include <math.h>

static pl_onnx_value lower_matmul(pl_onnx_node *node)
{
    return pl_onnx_matmul(node, node->in[0], node->in[1]);
}

static pl_onnx_value gemm_operand(const pl_onnx_node *node, int index, const char *transposes)
{
    const pl_onnx_value x = node->in[index];
    pl_onnx_expect_rank(node, x, 2, 2);
    return pl_onnx_int(node, transposes, 0) ? pl_onnx_permute(node, x, PL_INTS(1, 0)) : x;
}

static pl_onnx_value lower_gemm(pl_onnx_node *node)
{
    const double alpha = pl_onnx_real(node, "alpha", 1), beta = pl_onnx_real(node, "beta", 1);
    if (!pl_dtype_is_float(node->in[0].dtype) && (alpha != trunc(alpha) || beta != trunc(beta)))
        pl_onnx_refuse(node, "fractional alpha or beta is not supported for integers");
    /* A factor that shrinks the product is applied before it, so that the sum stays in range. */
    const bool shrinks = fabs(alpha) < 1;
    const pl_onnx_value a =
        pl_onnx_scalar(node, PL_OP_MULS, gemm_operand(node, 0, "transA"), shrinks ? alpha : 1);
    pl_onnx_value product = pl_onnx_matmul(node, a, gemm_operand(node, 1, "transB"));
    product = pl_onnx_scalar(node, PL_OP_MULS, product, shrinks ? 1 : alpha);
    if (!node->in[2].shape || beta == 0)
        return product;
    return pl_onnx_binary(node, PL_OP_ADD, product,
                          pl_onnx_scalar(node, PL_OP_MULS, node->in[2], beta));
}

/* One step of Gaussian elimination on [matrices, n, n], with the largest pivot. Returns the pivot,
 * negated if rows were swapped, and leaves the [matrices, n - 1, n - 1] that remain. */
static pl_onnx_value eliminate(const pl_onnx_node *node, pl_onnx_value *x)
{
    const int64_t count = x->shape->at[0], n = x->shape->at[1];
    const pl_onnx_value sizes = pl_onnx_unary(node, PL_OP_ABS, pl_onnx_slice(node, *x, 2, 0, 1));
    const pl_onnx_value best = pl_onnx_extreme(node, PL_OP_ROWARGMAX_SINGLE, sizes, 1);
    const pl_onnx_value row =
        pl_onnx_take_elements(node, *x, 1, pl_onnx_expand(node, best, PL_INTS(count, 1, n)));
    const pl_onnx_value pivot = pl_onnx_slice(node, row, 2, 0, 1);
    const pl_onnx_value places =
        pl_onnx_along(node, pl_onnx_steps(node, PL_INT64, n - 1, 1, 1), 1, 3);
    const pl_onnx_value was_best = pl_onnx_compare(node, places, PL_EQ, best);
    const pl_onnx_value top = pl_onnx_slice(node, *x, 1, 0, 1);
    pl_onnx_value rest = pl_onnx_select(node, was_best, top, pl_onnx_slice(node, *x, 1, 1, n - 1));
    const pl_onnx_value divisor = pl_onnx_mask(node, pl_onnx_test(node, pivot, PL_NE, 0), pivot, 1);
    const pl_onnx_value factors =
        pl_onnx_binary(node, PL_OP_DIV, pl_onnx_slice(node, rest, 2, 0, 1), divisor);
    rest = pl_onnx_binary(node, PL_OP_SUB, rest, pl_onnx_binary(node, PL_OP_MUL, factors, row));
    *x = pl_onnx_slice(node, rest, 2, 1, n - 1);
    const pl_onnx_value stayed = pl_onnx_test(node, best, PL_EQ, 0);
    return pl_onnx_select(node, stayed, pivot, pl_onnx_unary(node, PL_OP_NEG, pivot));
}

static pl_onnx_value lower_det(pl_onnx_node *node)
{
    const pl_ints *shape = node->in[0].shape;
    const int batch = shape->count - 2;
    if (batch < 0 || shape->at[batch] != shape->at[batch + 1])
        pl_onnx_refuse(node, "%s holds no square matrices", pl_ints_text(shape));
    const int64_t count = pl_onnx_extent(shape, 0, batch), n = shape->at[batch];
    pl_onnx_value x = pl_onnx_reshape(node, node->in[0], PL_INTS(count, n, n));
    pl_onnx_value product = pl_onnx_fill(node, x.dtype, PL_INTS(count, 1, 1), 1);
    while (x.tensor)
        product = pl_onnx_binary(node, PL_OP_MUL, product, eliminate(node, &x));
    return pl_onnx_reshape(node, product, pl_ints_of(shape->at, batch));
}

/* A label is a bit number: first the axes of an ellipsis, then the letters in ASCII order. That is
 * also the order of an implicit result. */
typedef uint64_t label_set;
enum { FIRST_LETTER = PL_MAX_RANK, LETTERS = 26 };
#define ELLIPSIS_LABELS (((label_set)1 << FIRST_LETTER) - 1)

/* An operand of Einsum, with a label for each axis. */
typedef struct term {
    pl_onnx_value value;
    const pl_ints *labels;
} term;

static label_set set_of(const pl_ints *labels)
{
    label_set set = 0;
    for (int i = 0; i < labels->count; i++)
        set |= (label_set)1 << labels->at[i];
    return set;
}

static int place_of(const pl_ints *labels, int64_t label)
{
    int place = 0;
    while (labels->at[place] != label)
        place++;
    return place;
}

static const pl_ints *joined(const pl_onnx_node *node, const pl_ints *a, const pl_ints *b)
{
    return pl_onnx_splice(node, a, a->count, a->count, b);
}

/* The labels of a set, in ascending order. */
static const pl_ints *listed(const pl_onnx_node *node, label_set set)
{
    const pl_ints *labels = pl_ints_filled(0, 0);
    for (int label = 0; label < FIRST_LETTER + 2 * LETTERS; label++)
        if (set >> label & 1)
            labels = joined(node, labels, PL_INTS(label));
    return labels;
}

/* Reads labels up to a comma, an arrow or the end. An ellipsis takes what the letters leave of
 * `rank`, or for a negative rank, the axes in `spread`. */
static const pl_ints *parse_labels(const pl_onnx_node *node, const char **cursor, int rank,
                                   label_set spread)
{
    const pl_ints *labels = pl_ints_filled(0, 0);
    int ellipsis = -1;
    const char *at = *cursor;
    for (; *at && *at != ',' && *at != '-'; at++) {
        if (isupper((unsigned char)*at)) {
            labels = joined(node, labels, PL_INTS(FIRST_LETTER + *at - 'A'));
        } else if (islower((unsigned char)*at)) {
            labels = joined(node, labels, PL_INTS(FIRST_LETTER + LETTERS + *at - 'a'));
        } else if (strncmp(at, "...", 3) == 0 && ellipsis < 0) {
            ellipsis = labels->count;
            at += 2;
        } else if (*at != ' ') {
            pl_onnx_refuse(node, "the equation is malformed at '%s'", at);
        }
    }
    *cursor = at;
    if (rank >= labels->count)
        spread = ELLIPSIS_LABELS & ELLIPSIS_LABELS << (FIRST_LETTER - rank + labels->count);
    if (ellipsis >= 0)
        labels = pl_onnx_splice(node, labels, ellipsis, ellipsis, listed(node, spread));
    if (rank >= 0 && labels->count != rank)
        pl_onnx_refuse(node, "the equation does not suit an operand of rank %d", rank);
    return labels;
}

/* Fills `terms` and returns the labels of the result. */
static const pl_ints *parse_equation(const pl_onnx_node *node, term *terms)
{
    const char *at = pl_onnx_text(node, "equation", "");
    label_set seen = 0, repeated = 0;
    for (int i = 0; i < node->input_count; i++) {
        if (i > 0 && *at++ != ',')
            pl_onnx_refuse(node, "the equation has fewer terms than there are inputs");
        terms[i] = (term){node->in[i], parse_labels(node, &at, node->in[i].shape->count, 0)};
        for (int axis = 0; axis < terms[i].labels->count; axis++) {
            const label_set bit = (label_set)1 << terms[i].labels->at[axis];
            repeated |= seen & bit;
            seen |= bit;
        }
    }
    if (!*at)
        return listed(node, seen & (ELLIPSIS_LABELS | ~repeated));
    if (strncmp(at, "->", 2) != 0)
        pl_onnx_refuse(node, "the equation is malformed at '%s'", at);
    at += 2;
    const pl_ints *result = parse_labels(node, &at, -1, seen & ELLIPSIS_LABELS);
    if (*at || set_of(result) & ~seen || __builtin_popcountll(set_of(result)) != result->count)
        pl_onnx_refuse(node, "the equation's result is malformed");
    return result;
}

/* Takes diagonals until no label is repeated. */
static term without_repeats(const pl_onnx_node *node, term x)
{
    for (int axis = x.labels->count - 1; axis > 0; axis--) {
        const int first = place_of(x.labels, x.labels->at[axis]);
        if (first == axis)
            continue;
        const pl_ints *shape = x.value.shape;
        if (shape->at[first] != shape->at[axis])
            pl_onnx_refuse(node, "a repeated label has two extents in %s", pl_ints_text(shape));
        const pl_onnx_value places = pl_onnx_along(
            node, pl_onnx_steps(node, PL_INT64, shape->at[axis], 0, 1), first, shape->count);
        x.value = pl_onnx_take_elements(node, x.value, axis,
                                        pl_onnx_expand(node, places, pl_ints_with(shape, axis, 1)));
        x.value = pl_onnx_squeeze(node, x.value, axis);
        x.labels = pl_onnx_splice(node, x.labels, axis, axis + 1, NULL);
    }
    return x;
}

static term summed_except(const pl_onnx_node *node, term x, label_set kept)
{
    for (int axis = x.labels->count - 1; axis >= 0; axis--) {
        if (kept >> x.labels->at[axis] & 1)
            continue;
        x.value = pl_onnx_reduce(node, PL_OP_ROWSUM_SINGLE, x.value, 1U << axis);
        x.value = pl_onnx_squeeze(node, x.value, axis);
        x.labels = pl_onnx_splice(node, x.labels, axis, axis + 1, NULL);
    }
    return x;
}

static pl_onnx_value arranged(const pl_onnx_node *node, term x, const pl_ints *labels)
{
    int64_t order[PL_MAX_RANK] = {0};
    for (int axis = 0; axis < labels->count; axis++)
        order[axis] = place_of(x.labels, labels->at[axis]);
    return pl_onnx_permute(node, x.value, pl_ints_of(order, labels->count));
}

static const pl_ints *extents_of(term x, const pl_ints *labels)
{
    int64_t extents[PL_MAX_RANK] = {0};
    for (int i = 0; i < labels->count; i++)
        extents[i] = x.value.shape->at[place_of(x.labels, labels->at[i])];
    return pl_ints_of(extents, labels->count);
}

static pl_onnx_value as_matrices(const pl_onnx_node *node, term x, const pl_ints *batch,
                                 const pl_ints *rows, const pl_ints *columns)
{
    const pl_ints *matrix =
        PL_INTS(pl_ints_product(extents_of(x, rows)), pl_ints_product(extents_of(x, columns)));
    return pl_onnx_reshape(node,
                           arranged(node, x, joined(node, joined(node, batch, rows), columns)),
                           joined(node, extents_of(x, batch), matrix));
}

/* Multiplies two terms, and sums over their labels that are not needed later. */
static term contract(const pl_onnx_node *node, term a, term b, label_set needed)
{
    a = summed_except(node, a, needed | set_of(b.labels));
    b = summed_except(node, b, needed | set_of(a.labels));
    label_set summed = set_of(a.labels) & set_of(b.labels) & ~needed;
    /* A label that broadcasts is carried along instead, and summed by a later step. */
    for (int axis = 0; axis < a.labels->count; axis++) {
        const pl_ints *label = PL_INTS(a.labels->at[axis]);
        if (summed & set_of(label) && extents_of(a, label) != extents_of(b, label))
            summed &= ~set_of(label);
    }
    const label_set shared = set_of(a.labels) & set_of(b.labels);
    const pl_ints *batch = listed(node, shared & ~summed), *inner = listed(node, summed);
    const pl_ints *rows = listed(node, set_of(a.labels) & ~shared);
    const pl_ints *columns = listed(node, set_of(b.labels) & ~shared);
    const pl_onnx_value left = as_matrices(node, a, batch, rows, inner);
    const pl_onnx_value product =
        pl_onnx_matmul(node, left, as_matrices(node, b, batch, inner, columns));
    const pl_ints *shape =
        pl_onnx_splice(node, product.shape, batch->count, product.shape->count,
                       joined(node, extents_of(a, rows), extents_of(b, columns)));
    return (term){pl_onnx_reshape(node, product, shape),
                  joined(node, joined(node, batch, rows), columns)};
}

static pl_onnx_value lower_einsum(pl_onnx_node *node)
{
    const int count = node->input_count;
    term *terms = PL_ONNX_NEW(node, term, count);
    const pl_ints *result = parse_equation(node, terms);
    label_set *needed_after = PL_ONNX_NEW(node, label_set, count);
    needed_after[count - 1] = set_of(result);
    for (int i = count - 1; i > 0; i--)
        needed_after[i - 1] = needed_after[i] | set_of(terms[i].labels);
    term product = without_repeats(node, terms[0]);
    for (int i = 1; i < count; i++)
        product = contract(node, product, without_repeats(node, terms[i]), needed_after[i]);
    return arranged(node, summed_except(node, product, set_of(result)), result);
}

const pl_onnx_rule pl_onnx_matrix_rules[] = {
    {"MatMul", 2, 2, lower_matmul},
    {"Gemm", 2, 3, lower_gemm},
    {"Det", 1, 1, lower_det},
    {"Einsum", 1, PL_MANY, lower_einsum},
    {0},
};
