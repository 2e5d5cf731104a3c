/* Sets of integers, kept as ascending arrays. */
#ifndef PL_BASE_SORTED_H
#define PL_BASE_SORTED_H

#include <stddef.h>
#include <stdint.h>

/* Sorts, drops repeats and returns how many values are left. */
size_t pl_sort_distinct(int64_t *values, size_t count);
/* The position of a value that is in the set. */
size_t pl_sorted_position(const int64_t *values, size_t count, int64_t value);

#endif
