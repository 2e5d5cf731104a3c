/* Where GE's storage formats put the elements of a tensor as its author shaped it. */
#ifndef PL_TENSOR_GE_FORMATS_H
#define PL_TENSOR_GE_FORMATS_H

#include "ir/array.h"

enum { PL_GE_NO_FORMAT = -1 };

/* Index i of an axis adds (i / block) * stride + i % block to the place of an element. */
typedef struct pl_ge_axis {
    int64_t block, stride;
} pl_ge_axis;

typedef struct pl_ge_placement {
    const pl_ints *shape;
    pl_ge_axis axes[PL_MAX_RANK];
    bool padded;  /* the format was not undone, so the shape is the stored one, with any padding */
    bool guessed; /* several orders of the axes fit, and the file does not say which is meant */
} pl_ge_placement;

/* Formats are numbered as in files. `stored` has 1 to PL_MAX_RANK axes and at least one element,
 * and every place lies inside it. `original` may be NULL. */
pl_ge_placement pl_ge_place(int format, const pl_ints *stored, int original_format,
                            const pl_ints *original);
/* Fills an array of the placement's shape. */
void pl_ge_gather(const pl_ge_placement *placement, const double *stored, pl_array *array);

#endif
