/* Window functions, and Fourier transforms as products with a constant matrix. */
#include "onnx/emit.h"

#include <math.h>

enum { HANN, HAMMING, BLACKMAN };

static pl_onnx_value table_of(const pl_onnx_node *node, const pl_ints *shape, const double *values)
{
    return pl_onnx_constant(node, pl_onnx_dtype(node, "output_datatype", PL_FP32), shape, values);
}

static pl_onnx_value lower_window(pl_onnx_node *node)
{
    static const double terms[][3] = {
        [HANN] = {0.5, 0.5}, [HAMMING] = {25.0 / 46, 21.0 / 46}, [BLACKMAN] = {0.42, 0.5, 0.08}};
    const double *term = terms[node->variant];
    const int64_t size = pl_onnx_count(node, PL_INTS(pl_onnx_known_int(node, node->in[0])));
    const double period = (double)(size - !pl_onnx_int(node, "periodic", 1));
    double *values = PL_ONNX_NEW(node, double, size);
    for (int64_t i = 0; i < size; i++) {
        const double angle = 2 * M_PI * (double)i / period;
        values[i] = term[0] - term[1] * cos(angle) + term[2] * cos(2 * angle);
    }
    return table_of(node, PL_INTS(size), values);
}

/* From [..., samples, 1 or 2] to [..., frequencies, 2]. Samples past `length` are dropped. */
static pl_onnx_value transform(const pl_onnx_node *node, pl_onnx_value x, int64_t length,
                               bool is_one_sided)
{
    const int rank = x.shape->count;
    const int64_t parts = x.shape->at[rank - 1], samples = PL_MIN(x.shape->at[rank - 2], length);
    if (length < 1 || (parts != 1 && parts != 2))
        pl_onnx_refuse(node, "cannot transform %s at a length of %lld", pl_ints_text(x.shape),
                       (long long)length);
    const bool inverts = pl_onnx_int(node, "inverse", 0);
    const int64_t frequencies = is_one_sided ? length / 2 + 1 : length;
    const pl_ints *shape = PL_INTS(samples * parts, frequencies * 2);
    double *basis = PL_ONNX_NEW(node, double, pl_onnx_count(node, shape)), *next = basis;
    const double turn = (inverts ? 2 : -2) * M_PI / (double)length;
    const double gain = inverts ? 1 / (double)length : 1;
    for (int64_t row = 0; row < samples * parts; row++)
        for (int64_t k = 0; k < frequencies; k++) {
            /* An imaginary part is a quarter of a turn ahead. */
            const double angle =
                turn * (double)(row / parts * k % length) + M_PI_2 * (double)(row % parts);
            *next++ = gain * cos(angle);
            *next++ = gain * sin(angle);
        }
    const pl_ints *result = pl_onnx_splice(node, x.shape, rank - 2, rank, PL_INTS(frequencies, 2));
    x = pl_onnx_reshape(node, pl_onnx_slice(node, x, rank - 2, 0, samples),
                        PL_INTS(pl_onnx_extent(x.shape, 0, rank - 2), samples * parts));
    x = pl_onnx_matmul(node, x, pl_onnx_constant(node, x.dtype, shape, basis));
    return pl_onnx_reshape(node, x, result);
}

static pl_onnx_value lower_dft(pl_onnx_node *node)
{
    const pl_onnx_value x = node->in[0];
    pl_onnx_expect_rank(node, x, 2, PL_MAX_RANK);
    const int rank = x.shape->count;
    const int64_t named = node->in[2].shape ? pl_onnx_known_int(node, node->in[2])
                                            : pl_onnx_int(node, "axis", node->opset < 20 ? 1 : -2);
    const int axis = pl_onnx_axis(node, pl_onnx_axis(node, named, rank), rank - 1);
    const bool is_one_sided = pl_onnx_int(node, "onesided", 0);
    if (is_one_sided && pl_onnx_int(node, "inverse", 0))
        pl_onnx_refuse(node, "a one-sided inverse is not supported");
    int64_t order[PL_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        order[i] = i == axis ? rank - 2 : i == rank - 2 ? axis : i;
    const pl_ints *swap = pl_ints_of(order, rank);
    const int64_t length =
        node->in[1].shape ? pl_onnx_known_int(node, node->in[1]) : x.shape->at[axis];
    return pl_onnx_permute(
        node, transform(node, pl_onnx_permute(node, x, swap), length, is_one_sided), swap);
}

static pl_onnx_value lower_stft(pl_onnx_node *node)
{
    pl_onnx_value x = node->in[0];
    const pl_onnx_value window = node->in[2];
    pl_onnx_expect_rank(node, x, 2, 3);
    if (x.shape->count == 2)
        x = pl_onnx_unsqueeze(node, x, 2);
    const int64_t hop = pl_onnx_known_int(node, node->in[1]), samples = x.shape->at[1];
    const int64_t length = node->in[3].shape ? pl_onnx_known_int(node, node->in[3])
                           : window.shape    ? pl_ints_product(window.shape)
                                             : samples;
    if (hop < 1 || length > samples)
        pl_onnx_refuse(node, "cannot cut %lld samples into frames of %lld, %lld apart",
                       (long long)samples, (long long)length, (long long)hop);
    const pl_onnx_value starts = pl_onnx_along(
        node, pl_onnx_steps(node, PL_INT64, (samples - length) / hop + 1, 0, (double)hop), 0, 2);
    x = pl_onnx_take(
        node, x, 1,
        pl_onnx_binary(node, PL_OP_ADD, starts, pl_onnx_steps(node, PL_INT64, length, 0, 1)));
    if (window.shape)
        x = pl_onnx_binary(node, PL_OP_MUL, x, pl_onnx_along(node, window, 0, 2));
    return transform(node, x, length, pl_onnx_int(node, "onesided", 1));
}

/* Triangles between edges that are evenly spaced in mels, and rounded down to whole bins. */
static pl_onnx_value lower_mel_matrix(pl_onnx_node *node)
{
    const int64_t bands = pl_onnx_known_int(node, node->in[0]);
    const int64_t length = pl_onnx_known_int(node, node->in[1]);
    const double rate = pl_onnx_known_number(node, node->in[2]), knee = 700;
    const double low = log1p(pl_onnx_known_number(node, node->in[3]) / knee);
    const double step =
        (log1p(pl_onnx_known_number(node, node->in[4]) / knee) - low) / (double)(bands + 2);
    const pl_ints *shape = PL_INTS(length / 2 + 1, bands);
    double *weights = PL_ONNX_NEW(node, double, pl_onnx_count(node, shape));
    for (int64_t band = 0; band < bands; band++) {
        double edges[3];
        for (int i = 0; i < 3; i++)
            edges[i] =
                floor((double)(length + 1) * knee * expm1(low + step * (double)(band + i)) / rate);
        for (int64_t bin = 0; bin < shape->at[0]; bin++) {
            const double at = (double)bin, foot = at < edges[1] ? edges[0] : edges[2];
            weights[bin * bands + band] = at == edges[1] ? 1
                                          : foot == edges[1]
                                              ? 0
                                              : fmax((at - foot) / (edges[1] - foot), 0);
        }
    }
    return table_of(node, shape, weights);
}

const pl_onnx_rule pl_onnx_signal_rules[] = {
    {"HannWindow", 1, 1, lower_window, HANN},
    {"HammingWindow", 1, 1, lower_window, HAMMING},
    {"BlackmanWindow", 1, 1, lower_window, BLACKMAN},
    {"DFT", 1, 3, lower_dft},
    {"STFT", 2, 4, lower_stft},
    {"MelWeightMatrix", 5, 5, lower_mel_matrix},
    {0},
};
