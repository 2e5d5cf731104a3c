#include "base/map.h"

#include "base/memory.h"

#include <xxhash.h>

/* A zero word marks a free entry, so an absent key that still holds its place needs another. */
#define ERASED UINT64_MAX

typedef struct pl_map_entry {
    uint64_t key;
    union {
        uint64_t word;
        const void *pointer;
    };
} pl_map_entry;

/* Most keys are magics or addresses that are visited in order. The first place tried keeps that
 * order, so that a large map is walked and not jumped through; the shift spreads aligned addresses.
 * Collisions leave by a hashed stride, since such keys fill long runs. */
static pl_map_entry *find(const pl_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = (key + (key >> 3)) & mask;
    while (map->entries[at].word && map->entries[at].key != key)
        at = (at + (pl_hash_mix(0, key) | 1)) & mask;
    return &map->entries[at];
}

static void grow(pl_map *map)
{
    pl_map larger = {.capacity = map->capacity ? map->capacity * 2 : 16};
    larger.entries = PL_NEW(pl_map_entry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].word && map->entries[i].word != ERASED) {
            *find(&larger, map->entries[i].key) = map->entries[i];
            larger.count++;
        }
    }
    free(map->entries);
    *map = larger;
}

static pl_map_entry get(const pl_map *map, uint64_t key)
{
    const pl_map_entry *entry = map->capacity ? find(map, key) : NULL;
    return entry && entry->word != ERASED ? *entry : (pl_map_entry){0};
}

static void put(pl_map *map, pl_map_entry wanted)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    pl_map_entry *entry = find(map, wanted.key);
    map->count += !entry->word;
    *entry = wanted;
    if (!entry->word)
        entry->word = ERASED;
}

void *pl_map_get(const pl_map *map, uint64_t key)
{
    return (void *)get(map, key).pointer;
}

void pl_map_put(pl_map *map, uint64_t key, const void *value)
{
    pl_map_entry entry = {.key = key};
    entry.pointer = value;
    put(map, entry);
}

int64_t pl_map_get_index(const pl_map *map, uint64_t key)
{
    return (int64_t)(get(map, key).word - 1);
}

void pl_map_put_index(pl_map *map, uint64_t key, int64_t index)
{
    put(map, (pl_map_entry){.key = key, .word = (uint64_t)index + 1});
}

void pl_map_release(pl_map *map)
{
    free(map->entries);
    *map = (pl_map){0};
}

uint64_t pl_hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}
