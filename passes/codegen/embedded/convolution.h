/* Convolution and pooling. Their settings end in a window: five lists, each with one item for every
 * spatial axis. Those are the kernel, strides, dilations, leading pads and the result's extents. */
#ifndef CONVOLUTION_H
#define CONVOLUTION_H

#include "tensors.h"

enum { SPATIAL = 2 }; /* the first spatial axis */
enum { KERNEL, STRIDES, DILATIONS, PADS, POSITIONS };

static inline int64_t tap_count(Operand image, const int64_t *window)
{
    return product(window, image.tensor->rank - SPATIAL);
}

/* Sets the spatial axes of `index` to what a tap reads at a position. False in the padding. */
static inline int aim(Operand image, const int64_t *window, int64_t position, int64_t tap,
                      int64_t *index)
{
    const int rank = image.tensor->rank - SPATIAL;
    for (int axis = rank - 1; axis >= 0; axis--) {
        const int64_t *at = window + axis, taps = at[KERNEL * rank], places = at[POSITIONS * rank];
        const int64_t source = position % places * at[STRIDES * rank] +
                               tap % taps * at[DILATIONS * rank] - at[PADS * rank];
        if (source < 0 || source >= image.tensor->extent[SPATIAL + axis])
            return 0;
        index[SPATIAL + axis] = source;
        position /= places;
        tap /= taps;
    }
    return 1;
}

/* The settings start with the tile's first image, row and position in the patch matrix. */
static inline void Img2Col(const int64_t *setting, Operand out, Operand image)
{
    const int64_t *window = setting + 3, taps = tap_count(image, window);
    const int rank = out.tensor->rank;
    double *patches = fetch(SCALAR(0), out), *next = patches;
    EACH_ELEMENT (at, out) {
        const int64_t row = setting[1] + at[rank - 2];
        int64_t index[MAX_RANK] = {setting[0] + (rank == 3 ? at[0] : 0), row / taps};
        if (aim(image, window, setting[2] + at[rank - 1], row % taps, index))
            *next = get_at(image, index, image.tensor->rank);
        next++;
    }
    deliver(out, patches);
}

/* The settings start with the number of groups. */
static inline void Conv(const int64_t *setting, Operand out, Operand image, Operand weights,
                        Operand bias)
{
    const int64_t *window = setting + 1, taps = tap_count(image, window);
    const int64_t *extent = out.tensor->extent, channels = weights.tensor->extent[1];
    const int64_t positions = product(extent + SPATIAL, out.tensor->rank - SPATIAL);
    double *filters = fetch(weights, weights), *sums = fetch(SCALAR(0), out);
    for (int64_t i = 0; i < product(extent, out.tensor->rank); i++) {
        const int64_t filter = i / positions % extent[1];
        const int64_t first_channel = filter / (extent[1] / setting[0]) * channels;
        sums[i] = get_at(bias, &filter, 1);
        for (int64_t k = 0; k < channels * taps; k++) {
            int64_t index[MAX_RANK] = {i / positions / extent[1], first_channel + k / taps};
            const double pixel = aim(image, window, i % positions, k % taps, index)
                                     ? get_at(image, index, image.tensor->rank)
                                     : 0;
            sums[i] += filters[filter * channels * taps + k] * pixel;
        }
    }
    deliver(out, sums);
    free(filters);
}

static inline void pool(int sums, const int64_t *window, Operand out, Operand image)
{
    const int64_t *extent = out.tensor->extent;
    const int64_t positions = product(extent + SPATIAL, out.tensor->rank - SPATIAL);
    double *totals = fetch(SCALAR(sums ? 0 : -INFINITY), out);
    for (int64_t i = 0; i < product(extent, out.tensor->rank); i++) {
        int64_t index[MAX_RANK] = {i / positions / extent[1], i / positions % extent[1]};
        for (int64_t tap = 0; tap < tap_count(image, window); tap++) {
            if (!aim(image, window, i % positions, tap, index))
                continue;
            const double pixel = get_at(image, index, image.tensor->rank);
            totals[i] = sums ? totals[i] + pixel : pl_larger(totals[i], pixel);
        }
    }
    deliver(out, totals);
}
#define MaxPool(...) pool(0, __VA_ARGS__)
#define SumPool(...) pool(1, __VA_ARGS__)

#endif
