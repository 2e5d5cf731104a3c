/* A map from disjoint ranges of addresses to numbers, as a sorted array. Starts as {0}. */
#ifndef PL_BLOCK_SPANS_H
#define PL_BLOCK_SPANS_H

#include "base/memory.h"

typedef struct pl_span {
    int64_t start, end;
    int64_t owner;
} pl_span;
typedef PL_VEC(pl_span) pl_spans;

/* The index of the first span that ends after the address; `count` if there is none. */
size_t pl_spans_from(const pl_spans *spans, int64_t address);
/* The lowest address, not below `from`, at which `size` bytes are free. */
int64_t pl_spans_gap(const pl_spans *spans, int64_t from, int64_t size);
/* Both cut into whatever was there. Neighbours with one owner become one span. */
void pl_spans_assign(pl_spans *spans, pl_span span);
void pl_spans_clear(pl_spans *spans, int64_t start, int64_t end);

#endif
