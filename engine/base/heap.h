/* A priority queue of indexes: smallest key first, then smallest index. */
#ifndef PL_BASE_HEAP_H
#define PL_BASE_HEAP_H

#include "base/memory.h"

typedef struct pl_heap_entry {
    int64_t key;
    int index;
} pl_heap_entry;

/* Starts as {0}; at[0] is the next to be taken. Release it with PL_VEC_FREE. */
typedef PL_VEC(pl_heap_entry) pl_heap;

void pl_heap_push(pl_heap *heap, int64_t key, int index);
/* The heap must not be empty. */
int pl_heap_pop(pl_heap *heap);

#endif
