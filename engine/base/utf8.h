/* Names and paths come in any bytes, but terminals, XML and JSON must get UTF-8. */
#ifndef PL_BASE_UTF8_H
#define PL_BASE_UTF8_H

#include "base/text.h"

/* The bytes of the character that starts a string. 0 for a control character, a NUL, a byte that
 * is not UTF-8, and the two code points that XML forbids. */
size_t pl_printable_length(const char *string);
/* Appends printed JSON, with what is not printable in its strings as \u escapes. */
void pl_text_add_printable_json(pl_text *text, const char *json);

#endif
