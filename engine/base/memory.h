/* Allocation for bookkeeping: heap blocks, arenas and growable arrays.
 * None of it returns NULL: without memory the process says so and exits with status 2. Tensor data,
 * whose size comes from the input, goes through pl_array_init and fails with a status instead. */
#ifndef PL_BASE_MEMORY_H
#define PL_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define PL_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PL_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline int64_t pl_ceil_div(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit;
}

static inline int64_t pl_round_up(int64_t value, int64_t unit)
{
    return pl_ceil_div(value, unit) * unit;
}

/* Zeroed; release with free(). */
void *pl_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
#define PL_NEW(type, count) ((type *)pl_alloc(count, sizeof(type)))
/* Passes on what another allocator returned, exiting as above if that is NULL. */
void *pl_must_have(void *allocation) __attribute__((returns_nonnull));

/* Starts as {0}. Everything in it is released together. */
typedef struct pl_arena {
    struct pl_arena_block *blocks;
    char *next;
    size_t left;
    size_t total;
} pl_arena;

/* Zeroed, and aligned for pointers and doubles. */
void *pl_arena_alloc(pl_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define PL_ARENA_NEW(arena, type, count) ((type *)pl_arena_alloc(arena, count, sizeof(type)))
void pl_arena_release(pl_arena *arena);

/* A growable array, which starts as {0}. The macros take its address. */
#define PL_VEC(type)                                                                               \
    struct {                                                                                       \
        __typeof__(type) *at;                                                                      \
        size_t count, capacity;                                                                    \
    }
void *pl_vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));
#define PL_RESERVE(vec, wanted)                                                                    \
    ((vec)->at = (vec)->at && (wanted) <= (vec)->capacity                                          \
                     ? (vec)->at                                                                   \
                     : pl_vec_grow((vec)->at, &(vec)->capacity, wanted, sizeof *(vec)->at))
#define PL_PUSH(vec, ...)                                                                          \
    (PL_RESERVE(vec, (vec)->count + 1), (vec)->at[(vec)->count] = (__VA_ARGS__),                   \
     (void)(vec)->count++)
#define PL_POP(vec) ((vec)->at[--(vec)->count])
#define PL_VEC_FREE(vec)                                                                           \
    (free((vec)->at), (vec)->at = NULL, (void)((vec)->count = (vec)->capacity = 0))
/* qsort must not be handed the NULL of an empty array. */
#define PL_SORT(vec, compare)                                                                      \
    ((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof *(vec)->at, compare) : (void)0)
#define PL_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Whether this thread is ending the process for want of memory. */
bool pl_memory_ran_out(void);

#endif
