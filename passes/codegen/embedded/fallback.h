/* Ops that are not tiled, and run on whole tensors in DDR. A first setting is the op's axis. */
#ifndef FALLBACK_H
#define FALLBACK_H

#include "tensors.h"

/* Dense values, seen as lines along one axis. */
typedef struct Lines {
    int64_t count, length, step;
} Lines;

static inline Lines lines_of(Operand operand, int64_t axis)
{
    const Tensor *t = operand.tensor;
    const int64_t inner = product(t->extent + axis + 1, t->rank - (int)axis - 1);
    return (Lines){product(t->extent, (int)axis) * inner, t->extent[axis], inner};
}

static inline int64_t on_line(Lines lines, int64_t line, int64_t i)
{
    return (line / lines.step * lines.length + i) * lines.step + line % lines.step;
}

/* A negative index counts from the end. */
static inline int64_t checked_index(double value, int64_t extent)
{
    if (!(value >= (double)-extent && value < (double)extent))
        stop(KERNEL_FAULT, "an index is outside its axis");
    return (int64_t)value + (value < 0 ? extent : 0);
}

/* Writes the part of `in` that falls inside `out` when it starts at `origin`. */
static inline void place(Operand out, Operand in, const int64_t *origin)
{
    const int rank = out.tensor->rank;
    EACH_ELEMENT (index, in) {
        int64_t target[MAX_RANK], inside = 1;
        for (int axis = 0; axis < rank; axis++) {
            target[axis] = index[axis] + origin[axis];
            inside = inside && target[axis] >= 0 && target[axis] < out.tensor->extent[axis];
        }
        if (inside)
            set(out, element_at(out.tensor, target, rank), get_at(in, index, rank));
    }
}

static inline void Pad(const int64_t *origin, Operand out, Operand in, Operand filler)
{
    deliver(out, fetch(filler, out));
    place(out, in, origin);
}

static inline void concat(int64_t axis, Operand out, const Operand *parts)
{
    for (int64_t origin[MAX_RANK] = {0}; parts->tensor; parts++) {
        place(out, *parts, origin);
        origin[axis] += parts->tensor->extent[axis];
    }
}
#define Concat(axis, out, ...) concat((axis)[0], out, (const Operand[]){__VA_ARGS__, SCALAR(0)})

static inline void Gather(const int64_t *axis, Operand out, Operand data, Operand indexes)
{
    const int first = (int)axis[0], count = indexes.tensor->rank, rank = data.tensor->rank;
    double *values = fetch(SCALAR(0), out), *next = values;
    EACH_ELEMENT (at, out) {
        int64_t index[MAX_RANK];
        for (int k = 0; k < rank; k++)
            index[k] = k == first ? checked_index(get_at(indexes, at + first, count),
                                                  data.tensor->extent[first])
                                  : at[k < first ? k : k + count - 1];
        *next++ = get_at(data, index, rank);
    }
    deliver(out, values);
}

/* The element of `data` at `at`, with one axis taken from `indexes`. */
static inline int64_t indexed(Operand data, Operand indexes, const int64_t *at, int64_t axis)
{
    int64_t index[MAX_RANK];
    memcpy(index, at, sizeof index);
    index[axis] = checked_index(get_at(indexes, at, data.tensor->rank), data.tensor->extent[axis]);
    return element_at(data.tensor, index, data.tensor->rank);
}

static inline void GatherElement(const int64_t *axis, Operand out, Operand data, Operand indexes)
{
    double *values = fetch(SCALAR(0), out), *next = values;
    EACH_ELEMENT (at, out)
        *next++ = get(data, indexed(data, indexes, at, axis[0]));
    deliver(out, values);
}

/* The second setting says how an update meets what is there. */
static inline void Scatter(const int64_t *setting, Operand out, Operand data, Operand indexes,
                           Operand updates)
{
    Tensor dense = *out.tensor;
    memcpy(dense.stored, dense.extent, sizeof dense.stored);
    double *values = fetch(data, out);
    EACH_ELEMENT (at, indexes) {
        double *target = &values[indexed(AT(dense, 0), indexes, at, setting[0])];
        *target = pl_scatter_onto(*target, get_at(updates, at, dense.rank), (int)setting[1]);
    }
    deliver(out, values);
}

static inline void scan(int sums, const int64_t *axis, Operand out, Operand in)
{
    const Lines lines = lines_of(out, axis[0]);
    double *values = fetch(in, out);
    for (int64_t line = 0; line < lines.count; line++) {
        for (int64_t i = 1; i < lines.length; i++) {
            double *value = &values[on_line(lines, line, i)];
            *value = sums ? *value + value[-lines.step] : *value * value[-lines.step];
        }
    }
    deliver(out, values);
}
#define CumSum(...) scan(1, __VA_ARGS__)
#define CumProd(...) scan(0, __VA_ARGS__)

typedef struct Ranked {
    double value, index;
} Ranked;

/* A NaN beats every number, and the first of equals stays first. */
static inline int best_first(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    if (!isnan(a->value) != !isnan(b->value))
        return isnan(a->value) ? -1 : 1;
    return a->value > b->value ? -1 : a->value < b->value ? 1 : a->index < b->index ? -1 : 1;
}

/* The second setting is 1 for the largest and -1 for the least. `best` may be left out. */
static inline void TopK(const int64_t *setting, Operand best, Operand places, Operand in)
{
    const Lines from = lines_of(in, setting[0]), to = lines_of(places, setting[0]);
    const double sign = (double)setting[1];
    double *values = fetch(in, in), *kept = fetch(SCALAR(0), places);
    double *indexes = fetch(SCALAR(0), places);
    Ranked *ranking = (Ranked *)new_values(2 * from.length);
    for (int64_t line = 0; line < to.count; line++) {
        for (int64_t i = 0; i < from.length; i++)
            ranking[i] = (Ranked){sign * values[on_line(from, line, i)], (double)i};
        qsort(ranking, (size_t)from.length, sizeof *ranking, best_first);
        for (int64_t i = 0; i < to.length && i < from.length; i++) {
            kept[on_line(to, line, i)] = sign * ranking[i].value;
            indexes[on_line(to, line, i)] = ranking[i].index;
        }
    }
    best.tensor ? deliver(best, kept) : free(kept);
    deliver(places, indexes);
    free(values);
    free(ranking);
}
#define ArgBest(setting, places, in) TopK(setting, SCALAR(0), places, in)

#endif
