/* The calls of the vector, cube and copy units. Each takes its numeric template parameters, if it
 * has any, then its outputs, its inputs, and its count or specific parameters. Arithmetic is done
 * in doubles and rounded once, as it is stored. */
#ifndef RUNTIME_H
#define RUNTIME_H

#include "tensors.h"

#define RUNTIME_Min(a, b) smaller_int(a, b)
#define RUNTIME_Max(a, b) (-smaller_int(-(a), -(b)))
#define word(index) words[index]
#define parameter(index) parameters[index]

static inline int64_t smaller_int(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* A call's operand lies in one of the kernel's areas. */
typedef struct Place {
    int area;
    int64_t offset;
} Place;

typedef struct Call {
    void (*leaf)(unsigned char *const *areas, const Place *ports, const int64_t *words);
    int64_t first_port, first_word;
} Call;

#define LEAF(name)                                                                                 \
    static void name(unsigned char *const *areas, const Place *ports, const int64_t *words)
#define PORT(index) (areas[ports[index].area] + ports[index].offset)

/* One thread runs every pipe, in list order, which satisfies any flag. */
#define SetFlag(event) (void)0
#define WaitFlag(event) (void)0
#define PipeBarrier() (void)0

typedef struct Dma {
    int64_t block_count, block_len, src_stride, dst_stride; /* elements; the strides are gaps */
    int64_t loop_sizes[2], loop_src_strides[2], loop_dst_strides[2]; /* inner first; bytes */
} Dma;

static int adds_atomically;
#define SetAtomicAdd() (adds_atomically = 1)
#define SetAtomicNone() (adds_atomically = 0)

static inline void copy_blocks(Operand to, Operand from, const Dma *dma)
{
    const int as_bytes = to.tensor->type == from.tensor->type && !adds_atomically;
    for (int64_t block = 0; block < dma->block_count; block++) {
        for (int64_t i = 0; i < dma->block_len; i++) {
            const int64_t source = block * (dma->block_len + dma->src_stride) + i;
            const int64_t target = block * (dma->block_len + dma->dst_stride) + i;
            if (as_bytes) {
                memmove(address(to, target), address(from, source),
                        (size_t)type_bytes[to.tensor->type]);
                continue;
            }
            const double before = adds_atomically ? get(to, target) : 0;
            set(to, target, get(from, source));
            if (adds_atomically)
                set(to, target, before + get(to, target));
        }
    }
}

static inline Operand after_loops(Operand operand, const int64_t *trip, const int64_t *strides)
{
    operand.offset +=
        (trip[0] * strides[0] + trip[1] * strides[1]) / type_bytes[operand.tensor->type];
    return operand;
}

static inline void DataCopyPadExtend(Operand to, Operand from, const Dma *dma)
{
    EACH_INDEX (trip, dma->loop_sizes, 2)
        copy_blocks(after_loops(to, trip, dma->loop_dst_strides),
                    after_loops(from, trip, dma->loop_src_strides), dma);
}

/* Operands carry their types and layouts, so the other units' copies are the same here. */
#define DataCopyNz2Nd DataCopyPadExtend
#define DataCopyStrided DataCopyPadExtend
#define LoadData DataCopyPadExtend
#define Fixpipe DataCopyPadExtend

static inline void Transpose(const int64_t *setting, Operand out, Operand in, const int64_t *dims,
                             const int64_t *in_strides, const int64_t *out_strides)
{
    const int rank = (int)setting[1];
    EACH_INDEX (index, dims, rank) {
        int64_t source = 0, target = 0;
        for (int axis = 0; axis < rank; axis++) {
            source += index[axis] * in_strides[axis];
            target += index[axis] * out_strides[axis];
        }
        set(out, target, get(in, source));
    }
}

static inline void DataCopy(Operand out, Operand in, int64_t count)
{
    if (count == 0)
        return;
    if (product(in.tensor->extent, in.tensor->rank) != count)
        stop(KERNEL_UNSUPPORTED, "a reshape changes the number of valid elements");
    deliver(out, fetch(in, in));
}

static inline void BroadcastExtend(Operand out, Operand in)
{
    deliver(out, fetch(in, out));
}
#define Duplicate BroadcastExtend

typedef double Formula(double a, double b, double c, const int64_t *setting);
#define FORMULA(name, formula)                                                                     \
    static inline double name##_of(double a, double b, double c, const int64_t *setting)           \
    {                                                                                              \
        (void)a, (void)b, (void)c, (void)setting;                                                  \
        return formula;                                                                            \
    }

static inline void map(Formula *formula, const int64_t *setting, Operand out, Operand a, Operand b,
                       Operand c, int64_t count)
{
    double *first = fetch(a, out), *second = fetch(b, out), *third = fetch(c, out);
    for (int64_t i = 0; i < count; i++)
        first[i] = formula(first[i], second[i], third[i], setting);
    deliver(out, first);
    free(second);
    free(third);
}

#define MAP_OF_1(name, out, a, count) map(name##_of, NULL, out, a, SCALAR(0), SCALAR(0), count)
#define MAP_OF_2(name, out, a, b, count) map(name##_of, NULL, out, a, b, SCALAR(0), count)
#define MAP_OF_3(name, out, a, b, c, count) map(name##_of, NULL, out, a, b, c, count)

FORMULA(Select, a != 0 ? b : c)
#define Select(...) MAP_OF_3(Select, __VA_ARGS__)
FORMULA(Compare, pl_compares(a, b, (int)setting[0]))
#define Compare(how, out, a, b, count) map(Compare_of, how, out, a, b, SCALAR(0), count)
FORMULA(Round, pl_round_to_places(a, (double)setting[0]))
#define Round(places, out, a, count) map(Round_of, places, out, a, SCALAR(0), SCALAR(0), count)
FORMULA(Cast, a)
#define Cast(...) MAP_OF_1(Cast, __VA_ARGS__)
/* The second and third inputs are the bounds at which it saturates. */
FORMULA(CastToInteger, pl_smaller(pl_larger(pl_round_to_whole(a, (int)setting[0]), b), c))
#define CastToInteger(...) map(CastToInteger_of, __VA_ARGS__)

/* Folds the input along each axis on which the result has extent 1. */
static inline void reduce(Formula *fold, double start, Operand out, Operand in)
{
    Tensor dense = *out.tensor;
    memcpy(dense.stored, dense.extent, sizeof dense.stored);
    double *totals = fetch(SCALAR(start), out);
    if (product(dense.extent, dense.rank) > 0) {
        EACH_ELEMENT (index, in) {
            double *total = &totals[element_at(&dense, index, dense.rank)];
            *total = fold(*total, get_at(in, index, dense.rank), 0, NULL);
        }
    }
    deliver(out, totals);
}

static inline int covers(Operand operand, const int64_t *index)
{
    for (int axis = 0; axis < operand.tensor->rank; axis++)
        if (index[axis] >= operand.tensor->extent[axis])
            return 0;
    return 1;
}

/* Merges two partial reductions, of which one may be shorter. */
static inline void pair(Formula *fold, Operand out, Operand a, Operand b)
{
    const int rank = out.tensor->rank;
    double *totals = fetch(SCALAR(NAN), out), *total = totals;
    EACH_ELEMENT (index, out) {
        if (covers(a, index) && covers(b, index))
            *total = fold(get_at(a, index, rank), get_at(b, index, rank), 0, NULL);
        else if (covers(a, index) || covers(b, index))
            *total = get_at(covers(a, index) ? a : b, index, rank);
        total++;
    }
    deliver(out, totals);
}

/* One matrix of a batch, dense and as it is multiplied. */
static inline double *fetch_matrix(Operand operand, int64_t transposed, const int64_t *batch,
                                   int rank, int64_t rows, int64_t columns)
{
    int64_t index[MAX_RANK];
    memcpy(index, batch, sizeof index);
    double *values = new_values(rows * columns);
    for (int64_t i = 0; i < rows * columns; i++) {
        index[rank - 2 + !!transposed] = i / columns;
        index[rank - 1 - !!transposed] = i % columns;
        values[i] = get_at(operand, index, rank);
    }
    return values;
}

/* out = start + a b. The settings say whether a and b are stored transposed. */
static inline void Mmad(const int64_t *transposed, Operand out, Operand a, Operand b, Operand start)
{
    const int rank = out.tensor->rank;
    const int64_t *extent = out.tensor->extent, rows = extent[rank - 2], columns = extent[rank - 1];
    const int64_t depth = smaller_int(a.tensor->extent[a.tensor->rank - 1 - transposed[0]],
                                      b.tensor->extent[b.tensor->rank - 2 + transposed[1]]);
    if (product(extent, rank) == 0)
        return;
    double *sums = fetch(start, out), *row = sums;
    EACH_INDEX (batch, extent, rank - 2) {
        double *left = fetch_matrix(a, transposed[0], batch, rank, rows, depth);
        double *right = fetch_matrix(b, transposed[1], batch, rank, depth, columns);
        for (int64_t i = 0; i < rows; i++, row += columns)
            for (int64_t k = 0; k < depth; k++)
                for (int64_t j = 0; j < columns; j++)
                    row[j] += left[i * depth + k] * right[k * columns + j];
        free(left);
        free(right);
    }
    deliver(out, sums);
}

#endif
