#include "base/memory.h"

#include <stdio.h>

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20 };

typedef struct pl_arena_block {
    struct pl_arena_block *next;
    char bytes[];
} pl_arena_block;

static _Thread_local bool ran_out;

bool pl_memory_ran_out(void)
{
    return ran_out;
}

static _Noreturn void out_of_memory(void)
{
    ran_out = true;
    fputs("passloupe: out of memory\n", stderr);
    quick_exit(2);
}

static size_t checked_size(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        out_of_memory();
    return bytes ? bytes : 1;
}

void *pl_must_have(void *allocation)
{
    if (!allocation)
        out_of_memory();
    return allocation;
}

void *pl_alloc(size_t count, size_t size)
{
    return pl_must_have(calloc(1, checked_size(count, size)));
}

void *pl_arena_alloc(pl_arena *arena, size_t count, size_t size)
{
    size_t bytes = (checked_size(count, size) + 7) & ~(size_t)7;
    if (bytes > arena->left) {
        /* Blocks grow with the arena, so that thousands of small leaves stay small. */
        size_t usual = PL_MIN(PL_MAX(arena->total, FIRST_BLOCK), LARGEST_BLOCK);
        size_t capacity = PL_MAX(bytes, usual);
        pl_arena_block *block = pl_alloc(1, sizeof *block + capacity);
        block->next = arena->blocks;
        arena->blocks = block;
        arena->total += capacity;
        if (capacity - bytes < arena->left)
            return block->bytes;
        arena->next = block->bytes;
        arena->left = capacity;
    }
    void *result = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return result;
}

void pl_arena_release(pl_arena *arena)
{
    while (arena->blocks) {
        pl_arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    *arena = (pl_arena){0};
}

void *pl_vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    *capacity = PL_MAX(PL_MAX(wanted, 8), *capacity * 2);
    return pl_must_have(realloc(items, checked_size(*capacity, size)));
}
