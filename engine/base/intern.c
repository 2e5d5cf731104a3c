/* The pool is the one piece of process-wide state. It only grows, and nothing can observe what it
 * holds, so no run can affect a later one. */
#include "base/intern.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#include <pthread.h>
#include <string.h>

enum { RECENT_COUNT = 8192, SHORT_LIST = 32 };

typedef struct entry {
    struct entry *same_hash;
    size_t size;
    uint64_t hash;
    char bytes[];
} entry;

static struct {
    pthread_mutex_t lock;
    pl_map by_hash;
    pl_arena arena;
} pool = {PTHREAD_MUTEX_INITIALIZER};

/* Nearly every request repeats a recent one, and is answered here without the lock. */
static _Thread_local const entry *recent[RECENT_COUNT];

static bool holds(const entry *candidate, const void *bytes, size_t size)
{
    return candidate->size == size && memcmp(candidate->bytes, bytes, size) == 0;
}

const void *pl_intern_bytes(const void *bytes, size_t size, uint64_t hash)
{
    const entry **cached = &recent[hash % RECENT_COUNT];
    if (*cached && (*cached)->hash == hash && holds(*cached, bytes, size))
        return (*cached)->bytes;

    pthread_mutex_lock(&pool.lock);
    entry *first = pl_map_get(&pool.by_hash, hash);
    entry *found = first;
    while (found && !holds(found, bytes, size))
        found = found->same_hash;
    if (!found) {
        /* The spare byte ends a string. */
        found = pl_arena_alloc(&pool.arena, 1, sizeof *found + size + 1);
        found->same_hash = first;
        found->size = size;
        found->hash = hash;
        memcpy(found->bytes, bytes, size);
        pl_map_put(&pool.by_hash, hash, found);
    }
    pthread_mutex_unlock(&pool.lock);
    *cached = found;
    return found->bytes;
}

uint64_t pl_interned_hash(const void *interned)
{
    return interned ? ((const entry *)interned - 1)->hash : 0;
}

const char *pl_intern_span(const char *text, size_t length)
{
    return pl_intern_bytes(length ? text : "", length, pl_hash_bytes(text, length));
}

const char *pl_intern(const char *text)
{
    return text ? pl_intern_span(text, strlen(text)) : NULL;
}

const char *pl_intern_vformat(const char *format, va_list arguments)
{
    pl_text text = {0};
    pl_text_vprintf(&text, format, arguments);
    return pl_text_intern(&text);
}

const char *pl_intern_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = pl_intern_vformat(format, arguments);
    va_end(arguments);
    return text;
}

const pl_ints *pl_ints_of(const int64_t *values, int count)
{
    int64_t nearby[SHORT_LIST + 1];
    int64_t *words = count <= SHORT_LIST ? nearby : PL_NEW(int64_t, (size_t)count + 1);
    words[0] = 0;
    memcpy(words, &count, sizeof count);
    uint64_t hash = pl_hash_mix(0, (uint64_t)count);
    for (int i = 0; i < count; i++) {
        words[i + 1] = values[i];
        hash = pl_hash_mix(hash, (uint64_t)values[i]);
    }
    const pl_ints *list = pl_intern_bytes(words, ((size_t)count + 1) * sizeof *words, hash);
    if (words != nearby)
        free(words);
    return list;
}

const pl_ints *pl_ints_filled(int64_t value, int count)
{
    int64_t *values = PL_NEW(int64_t, count);
    for (int i = 0; i < count; i++)
        values[i] = value;
    const pl_ints *list = pl_ints_of(values, count);
    free(values);
    return list;
}

const pl_ints *pl_ints_with(const pl_ints *list, int index, int64_t value)
{
    int64_t *values = PL_NEW(int64_t, list->count);
    memcpy(values, list->at, (size_t)list->count * sizeof *values);
    values[index] = value;
    const pl_ints *changed = pl_ints_of(values, list->count);
    free(values);
    return changed;
}

int64_t pl_ints_product(const pl_ints *list)
{
    int64_t product = 1;
    for (int i = 0; i < list->count; i++)
        if (list->at[i] < 0 || __builtin_mul_overflow(product, list->at[i], &product))
            return -1;
    return product;
}

bool pl_ints_all(const pl_ints *list, int64_t value)
{
    for (int i = 0; i < list->count; i++)
        if (list->at[i] != value)
            return false;
    return true;
}

const char *pl_ints_text(const pl_ints *list)
{
    pl_text text = {0};
    pl_text_add_char(&text, '[');
    for (int i = 0; list && i < list->count; i++) {
        pl_text_add(&text, i ? ", " : "");
        pl_text_add_int(&text, list->at[i]);
    }
    pl_text_add_char(&text, ']');
    return pl_text_intern(&text);
}
