/* A growing string, and the ways numbers and users' text are put into one. */
#ifndef PL_BASE_TEXT_H
#define PL_BASE_TEXT_H

#include "base/status.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Starts as {0}. Once anything is added, `chars` ends in NUL. */
typedef struct pl_text {
    char *chars;
    size_t length, capacity;
} pl_text;

/* Makes room for that many more characters. */
void pl_text_reserve(pl_text *text, size_t more);

/* Inline, as a snapshot is written in pieces of a few bytes, most of them literals. */
static inline void pl_text_add_span(pl_text *text, const char *chars, size_t length)
{
    if (!text->chars || text->length + length >= text->capacity)
        pl_text_reserve(text, length);
    char *end = text->chars + text->length;
    text->length += length;
    if (length)
        memcpy(end, chars, length);
    end[length] = '\0';
}

static inline void pl_text_add(pl_text *text, const char *string)
{
    pl_text_add_span(text, string, strlen(string));
}

static inline void pl_text_add_char(pl_text *text, char character)
{
    pl_text_add_span(text, &character, 1);
}

void pl_text_add_int(pl_text *text, int64_t value);
void pl_text_add_unsigned(pl_text *text, uint64_t value);
/* The fewest digits that read back as the same double; or inf, -inf, nan. */
void pl_text_add_real(pl_text *text, double value);
void pl_text_printf(pl_text *text, const char *format, ...) PL_PRINTF(2, 3);
void pl_text_vprintf(pl_text *text, const char *format, va_list arguments) PL_PRINTF(2, 0);
/* Writes control characters, line breaks too, as \xNN, so that a name cannot drive a terminal. */
void pl_text_add_printable(pl_text *text, const char *string);
/* One word for a POSIX shell, quoted if it needs to be. */
void pl_text_add_shell_word(pl_text *text, const char *word);

/* Never NULL. */
const char *pl_text_string(const pl_text *text);
void pl_text_truncate(pl_text *text, size_t length);
/* These two leave the text empty. The caller frees what pl_text_take returns. */
char *pl_text_take(pl_text *text);
const char *pl_text_intern(pl_text *text);
void pl_text_release(pl_text *text);

/* A new string, which the caller frees. */
char *pl_format(const char *format, ...) PL_PRINTF(1, 2);
bool pl_starts_with(const char *string, const char *prefix);
/* Ignores letter case, as suits file extensions. */
bool pl_ends_with(const char *string, const char *suffix);
/* The whole string must be one decimal integer. */
bool pl_parse_int(const char *string, int64_t *value);
/* The choice that a mistyped word most likely meant, or NULL if none is close. */
const char *pl_closest_word(const char *word, const char *const *choices, size_t count);

#endif
