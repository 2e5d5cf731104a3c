/* UTF-8 text as a terminal lays it out. Bytes that are not UTF-8, and characters that the locale
 * cannot show, take one column each. */
#ifndef PL_SCREEN_GLYPHS_H
#define PL_SCREEN_GLYPHS_H

#include <stddef.h>
#include <wchar.h>

typedef struct pl_glyph {
    wchar_t character; /* always printable */
    int columns;       /* 0 for a combining mark */
    size_t bytes;
} pl_glyph;

/* The first character of a string that is not empty. */
pl_glyph pl_glyph_at(const char *text);
/* Of the first `bytes`, or up to the end of the string. */
int pl_columns_of(const char *text, size_t bytes);
int pl_columns(const char *text);
/* How many bytes fit into that many columns. */
size_t pl_bytes_within(const char *text, int columns);
/* These give interned strings of at most that many columns, marked where they were cut. */
const char *pl_clipped(const char *text, int columns);
const char *pl_clipped_left(const char *text, int columns);
/* Exactly that many columns, with blanks on the right. Interned. */
const char *pl_padded(const char *text, int columns);

#endif
