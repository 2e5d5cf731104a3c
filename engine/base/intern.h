/* Interned values: strings, integer lists, and what the IR builds on them.
 * They are immutable, live as long as the process and may be made on any thread. Equal values are
 * the same pointer, in any graph, so copying and comparing cost nothing. Never order by address. */
#ifndef PL_BASE_INTERN_H
#define PL_BASE_INTERN_H

#include "base/status.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

const char *pl_intern(const char *text);
const char *pl_intern_span(const char *text, size_t length);
const char *pl_intern_format(const char *format, ...) PL_PRINTF(1, 2);
const char *pl_intern_vformat(const char *format, va_list arguments) PL_PRINTF(1, 0);

/* For new kinds of value. The bytes, padding included, are the identity. The hash must depend on
 * content alone, so take pl_interned_hash of any pointer inside them. */
const void *pl_intern_bytes(const void *bytes, size_t size, uint64_t hash);
/* The same in every run; 0 for NULL. */
uint64_t pl_interned_hash(const void *interned);

/* A shape, an offset or any other list of integers. */
typedef struct pl_ints {
    int count;
    int64_t at[];
} pl_ints;

const pl_ints *pl_ints_of(const int64_t *values, int count);
const pl_ints *pl_ints_filled(int64_t value, int count);
/* A copy with one item replaced. */
const pl_ints *pl_ints_with(const pl_ints *list, int index, int64_t value);
/* -1 if an item is negative or the product overflows. */
int64_t pl_ints_product(const pl_ints *list);
bool pl_ints_all(const pl_ints *list, int64_t value);
/* "[2, 3]", interned, for messages. */
const char *pl_ints_text(const pl_ints *list);
#define PL_INTS(...)                                                                               \
    pl_ints_of((const int64_t[]){__VA_ARGS__},                                                     \
               (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))

#endif
