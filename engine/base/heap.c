#include "base/heap.h"

static bool precedes(pl_heap_entry a, pl_heap_entry b)
{
    return a.key != b.key ? a.key < b.key : a.index < b.index;
}

void pl_heap_push(pl_heap *heap, int64_t key, int index)
{
    const pl_heap_entry item = {key, index};
    PL_PUSH(heap, item);
    size_t at = heap->count - 1;
    for (; at > 0 && precedes(item, heap->at[(at - 1) / 2]); at = (at - 1) / 2)
        heap->at[at] = heap->at[(at - 1) / 2];
    heap->at[at] = item;
}

int pl_heap_pop(pl_heap *heap)
{
    const int first = heap->at[0].index;
    const pl_heap_entry item = PL_POP(heap);
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        if (child + 1 < heap->count && precedes(heap->at[child + 1], heap->at[child]))
            child++;
        if (!precedes(heap->at[child], item))
            break;
        heap->at[at] = heap->at[child];
    }
    heap->at[at] = item;
    return first;
}
