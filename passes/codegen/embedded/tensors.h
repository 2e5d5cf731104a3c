/* How generated code sees memory: tensors of real element types at real addresses. */
#ifndef TENSORS_H
#define TENSORS_H

#include "formulas.h"
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANK = 8, BLOCK_BYTES = 32, CUBE_EDGE = 16 };

/* clang-format off */
#define EACH_INTEGER(X)                                                                            \
    X(INT8, int8_t) X(INT16, int16_t) X(INT32, int32_t) X(INT64, int64_t)                          \
    X(UINT8, uint8_t) X(UINT16, uint16_t) X(UINT32, uint32_t) X(UINT64, uint64_t)
#define AS_ENUMERATOR(name, type) name,
typedef enum Type { EACH_INTEGER(AS_ENUMERATOR) BOOL, FP16, BF16, FP32, DOUBLE } Type;
#define AS_SIZE(name, type) sizeof(type),
static const int64_t type_bytes[] = {EACH_INTEGER(AS_SIZE) 1, 2, 2, 4, 8};
/* clang-format on */

typedef enum Layout { ND, NZ } Layout;

typedef struct Tensor {
    unsigned char *data;
    Type type;
    Layout layout;
    int rank;
    int64_t extent[MAX_RANK]; /* the part that holds data */
    int64_t stored[MAX_RANK]; /* the shape in memory, padding included */
} Tensor;

/* A tensor from some element on or, without one, a number. */
typedef struct Operand {
    const Tensor *tensor;
    int64_t offset;
    double value;
} Operand;

#define AT(tensor, offset) ((Operand){&(tensor), offset, 0})
#define SCALAR(value) ((Operand){NULL, 0, value})
#define LIST(...) ((const int64_t[]){__VA_ARGS__})

static inline _Noreturn void stop(int status, const char *problem)
{
    fprintf(stderr, "%s\n", problem);
    exit(status);
}

static inline int64_t round_up(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* Elements are numbered row by row. NZ stores each matrix as strips of 32 bytes' width, with its
 * rows padded to whole blocks. */
static inline unsigned char *address(Operand operand, int64_t element)
{
    const Tensor *t = operand.tensor;
    const int64_t bytes = type_bytes[t->type];
    element += operand.offset;
    if (t->layout == ND || t->rank < 2)
        return t->data + element * bytes;
    const int64_t rows = t->stored[t->rank - 2], columns = t->stored[t->rank - 1];
    const int64_t width = BLOCK_BYTES / bytes, height = round_up(rows, CUBE_EDGE);
    const int64_t row = element / columns % rows, column = element % columns;
    const int64_t matrix = element / columns / rows * height * round_up(columns, width);
    return t->data + (matrix + (column / width * height + row) * width + column % width) * bytes;
}

/* The two 16-bit floats differ in how many of their bits are fraction. */
static inline double from_half(uint16_t bits, int fraction_bits)
{
    const int top = 0x7fff >> fraction_bits, field = (bits & 0x7fff) >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1), shift = top / 2 + fraction_bits;
    const double size = field == top ? (fraction ? NAN : INFINITY)
                        : field == 0 ? ldexp(fraction, 1 - shift)
                                     : ldexp(fraction + (1 << fraction_bits), field - shift);
    return bits & 0x8000 ? -size : size;
}

static inline uint16_t to_half(double value, int fraction_bits)
{
    const int top = 0x7fff >> fraction_bits, least = 1 - top / 2;
    if (isnan(value))
        return 0x7fff;
    const double exponent = fmin(fmax(logb(value), least), top);
    const double steps = nearbyint(ldexp(fabs(value), fraction_bits - (int)exponent));
    const double bits = fmin(ldexp(exponent - least, fraction_bits) + steps, top << fraction_bits);
    return (uint16_t)((signbit(value) ? 0x8000 : 0) | (int)bits);
}

static inline double get(Operand operand, int64_t element)
{
    const void *at = address(operand, element);
    switch (operand.tensor->type) {
#define AS_LOAD(name, type)                                                                        \
    case name:                                                                                     \
        return (double)*(const type *)at;
        EACH_INTEGER(AS_LOAD)
        AS_LOAD(FP32, float)
        AS_LOAD(DOUBLE, double)
    case BOOL:
        return *(const uint8_t *)at != 0;
    default:
        return from_half(*(const uint16_t *)at, operand.tensor->type == FP16 ? 10 : 7);
    }
}

/* Integers truncate and wrap. */
static inline uint64_t wrapped(double value)
{
    const double rest = isfinite(value) ? fmod(fabs(value), 0x1p64) : 0;
    return value < 0 ? 0 - (uint64_t)rest : (uint64_t)rest;
}

static inline void set(Operand operand, int64_t element, double value)
{
    void *at = address(operand, element);
    switch (operand.tensor->type) {
#define AS_STORE(name, type)                                                                       \
    case name:                                                                                     \
        *(type *)at = (type)wrapped(value);                                                        \
        break;
        EACH_INTEGER(AS_STORE)
    case BOOL:
        *(uint8_t *)at = value != 0;
        break;
    case FP32:
        *(float *)at = (float)value;
        break;
    case DOUBLE:
        *(double *)at = value;
        break;
    default:
        *(uint16_t *)at = to_half(value, operand.tensor->type == FP16 ? 10 : 7);
    }
}

static inline int64_t product(const int64_t *extent, int rank)
{
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= extent[axis] > 0 ? extent[axis] : 0;
    return count;
}

static inline int step(int64_t *index, const int64_t *extent, int rank)
{
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (++index[axis] < extent[axis])
            return 1;
        index[axis] = 0;
    }
    return 0;
}

#define EACH_INDEX(index, extent, rank)                                                            \
    for (int64_t index[MAX_RANK] = {0}, index##_more = product(extent, rank); index##_more;        \
         index##_more = step(index, extent, rank))
#define EACH_ELEMENT(index, operand)                                                               \
    EACH_INDEX (index, (operand).tensor->extent, (operand).tensor->rank)

/* The last axes of `index` are the tensor's, and one of extent 1 broadcasts. */
static inline int64_t element_at(const Tensor *t, const int64_t *index, int rank)
{
    int64_t element = 0;
    for (int axis = 0; axis < t->rank; axis++)
        element =
            element * t->stored[axis] + (t->extent[axis] == 1 ? 0 : index[rank - t->rank + axis]);
    return element;
}

static inline double get_at(Operand operand, const int64_t *index, int rank)
{
    return operand.tensor ? get(operand, element_at(operand.tensor, index, rank)) : operand.value;
}

static inline double *new_values(int64_t count)
{
    double *values = calloc((size_t)count + 1, sizeof *values);
    if (!values)
        stop(KERNEL_BAD_INPUT, "out of memory");
    return values;
}

/* The operand's values, dense, in the shape of `like`. A result may share an operand's memory, so
 * ops read everything before they write. */
static inline double *fetch(Operand operand, Operand like)
{
    double *values = new_values(product(like.tensor->extent, like.tensor->rank)), *next = values;
    EACH_ELEMENT (index, like)
        *next++ = get_at(operand, index, like.tensor->rank);
    return values;
}

/* Stores dense values, and frees them. */
static inline void deliver(Operand out, double *values)
{
    const double *next = values;
    EACH_ELEMENT (index, out)
        set(out, element_at(out.tensor, index, out.tensor->rank), *next++);
    free(values);
}

#endif
