/* Tensor data: dense row-major arrays of doubles, whatever the element type, and constants. */
#ifndef PL_IR_ARRAY_H
#define PL_IR_ARRAY_H

#include "base/intern.h"
#include "ir/types.h"

#include <string.h>

#define PL_MAX_ELEMENTS ((int64_t)1 << 30)

typedef enum pl_mode {
    PL_IDEAL,  /* every float is a double, and casts between floats do nothing */
    PL_DEVICE, /* each op rounds to its element type */
} pl_mode;

typedef struct pl_array {
    pl_dtype dtype;
    const pl_ints *shape;
    size_t count;
    double *values;
} pl_array;

/* Zero-filled. PL_BAD_INPUT past PL_MAX_RANK or PL_MAX_ELEMENTS, or without the memory. */
pl_status pl_array_init(pl_array *array, pl_dtype dtype, const pl_ints *shape, pl_error *err);
pl_status pl_array_copy(pl_array *copy, const pl_array *array, pl_error *err);
/* Accepts an array that is all zeros. */
void pl_array_release(pl_array *array);

/* Row-major strides, in elements. */
void pl_shape_strides(const pl_ints *shape, int64_t strides[PL_MAX_RANK]);
/* Steps a row-major index; false once it wraps round to all zeros. */
static inline bool pl_index_next(int64_t *index, const int64_t *extents, int rank)
{
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (++index[axis] < extents[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}
/* Copies a box between strided places. A source stride of 0 broadcasts. */
void pl_copy_strided(double *to, const int64_t *to_strides, const double *from,
                     const int64_t *from_strides, const int64_t *extents, int rank);

/* An element that nothing has written is a NaN with a payload that arithmetic never makes. */
#define PL_UNWRITTEN_BITS 0x7ff8dead5eed0001U

static inline double pl_unwritten(void)
{
    const uint64_t bits = PL_UNWRITTEN_BITS;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline bool pl_is_unwritten(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits << 1 == PL_UNWRITTEN_BITS << 1;
}

/* An immutable, shared constant. One that a pass computed or narrowed has two values: the exact one
 * for ideal mode and the one that the program uses. Otherwise both arrays share their storage. */
typedef struct pl_constant {
    pl_array ideal, device;
    uint64_t hash; /* of the type, the shape and both values */
    _Atomic int references;
} pl_constant;

/* Takes over the arrays and zeroes them. With no `device`, that value is `ideal` rounded. */
pl_status pl_constant_new(pl_array *ideal, pl_array *device, pl_constant **out, pl_error *err);
pl_constant *pl_constant_share(pl_constant *constant);
void pl_constant_free(pl_constant *constant);

static inline const pl_array *pl_constant_value(const pl_constant *constant, pl_mode mode)
{
    return mode == PL_IDEAL ? &constant->ideal : &constant->device;
}

#endif
