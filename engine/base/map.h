/* A hash table from 64-bit keys to pointers or indexes. It has no iteration, so its order cannot
 * leak into any output. */
#ifndef PL_BASE_MAP_H
#define PL_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as {0}. */
typedef struct pl_map {
    struct pl_map_entry *entries;
    size_t count, capacity;
} pl_map;

/* NULL if absent. Storing NULL makes a key absent. */
void *pl_map_get(const pl_map *map, uint64_t key);
void pl_map_put(pl_map *map, uint64_t key, const void *value);
/* The same table used for non-negative numbers; -1 if absent. */
int64_t pl_map_get_index(const pl_map *map, uint64_t key);
void pl_map_put_index(pl_map *map, uint64_t key, int64_t index);
void pl_map_release(pl_map *map);

/* The key for an interned value, or for any other object by identity. */
#define PL_KEY(pointer) ((uint64_t)(uintptr_t)(pointer))

uint64_t pl_hash_bytes(const void *bytes, size_t size);

/* Folds a value into a running hash; the order matters. */
static inline uint64_t pl_hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ (hash >> 31)) * 0x9e3779b97f4a7c15U + value + 1;
    hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9U;
    return hash ^ (hash >> 32);
}

#endif
