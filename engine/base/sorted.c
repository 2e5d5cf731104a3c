#include "base/sorted.h"

#include "base/memory.h"

#include <assert.h>

static int ascending(const void *left, const void *right)
{
    return PL_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

size_t pl_sort_distinct(int64_t *values, size_t count)
{
    if (count < 2)
        return count;
    qsort(values, count, sizeof *values, ascending);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (values[i] != values[kept - 1])
            values[kept++] = values[i];
    return kept;
}

size_t pl_sorted_position(const int64_t *values, size_t count, int64_t value)
{
    const int64_t *found = bsearch(&value, values, count, sizeof value, ascending);
    assert(found);
    return (size_t)(found - values);
}
