#include "base/text.h"

#include "base/intern.h"
#include "base/memory.h"
#include "base/utf8.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

void pl_text_reserve(pl_text *text, size_t more)
{
    if (!text->chars || text->length + more >= text->capacity)
        text->chars = pl_vec_grow(text->chars, &text->capacity, text->length + more + 64, 1);
    text->chars[text->length] = '\0';
}

/* Snapshots are mostly integers, and printf would be most of the cost of dumping. */
void pl_text_add_unsigned(pl_text *text, uint64_t value)
{
    size_t length = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        length++;
    pl_text_reserve(text, length);
    text->length += length;
    char *at = text->chars + text->length;
    for (*at = '\0'; length--; value /= 10)
        *--at = (char)('0' + value % 10);
}

void pl_text_add_int(pl_text *text, int64_t value)
{
    if (value < 0)
        pl_text_add_char(text, '-');
    pl_text_add_unsigned(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void pl_text_add_real(pl_text *text, double value)
{
    char digits[32] = "nan";
    for (int precision = 15; precision <= 17 && !isnan(value); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    pl_text_add(text, digits);
}

void pl_text_vprintf(pl_text *text, const char *format, va_list arguments)
{
    char *chars = NULL;
    int length = vasprintf(&chars, format, arguments);
    pl_text_add_span(text, pl_must_have(length < 0 ? NULL : chars), (size_t)length);
    free(chars);
}

void pl_text_printf(pl_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(text, format, arguments);
    va_end(arguments);
}

void pl_text_add_printable(pl_text *text, const char *string)
{
    pl_text_reserve(text, 0);
    while (*string) {
        const size_t length = pl_printable_length(string);
        if (length)
            pl_text_add_span(text, string, length);
        else
            pl_text_printf(text, "\\x%02x", (unsigned char)*string);
        string += PL_MAX(length, 1);
    }
}

void pl_text_add_shell_word(pl_text *text, const char *word)
{
    bool plain = *word != '\0';
    for (const char *at = word; *at && plain; at++)
        plain = isalnum((unsigned char)*at) || strchr("_-+=.,/:@%", *at);
    if (plain) {
        pl_text_add(text, word);
        return;
    }
    pl_text_add_char(text, '\'');
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            pl_text_add(text, "'\\''");
        else
            pl_text_add_char(text, *at);
    }
    pl_text_add_char(text, '\'');
}

const char *pl_text_string(const pl_text *text)
{
    return text->chars ? text->chars : "";
}

void pl_text_truncate(pl_text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->chars[length] = '\0';
    }
}

char *pl_text_take(pl_text *text)
{
    pl_text_add(text, "");
    char *chars = text->chars;
    *text = (pl_text){0};
    return chars;
}

const char *pl_text_intern(pl_text *text)
{
    const char *interned = pl_intern_span(pl_text_string(text), text->length);
    pl_text_release(text);
    return interned;
}

void pl_text_release(pl_text *text)
{
    free(text->chars);
    *text = (pl_text){0};
}

char *pl_format(const char *format, ...)
{
    pl_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&text, format, arguments);
    va_end(arguments);
    return pl_text_take(&text);
}

bool pl_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool pl_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(string + length - suffix_length, suffix) == 0;
}

bool pl_parse_int(const char *string, int64_t *value)
{
    char *end;
    errno = 0;
    long long parsed = strtoll(string, &end, 10);
    if (errno || end == string || *end)
        return false;
    *value = parsed;
    return true;
}

/* Insertions, deletions and replacements, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t width = strlen(b);
    size_t *row = PL_NEW(size_t, width + 1);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = PL_MIN(replaced, PL_MIN(row[j], row[j - 1]) + 1);
        }
    }
    size_t distance = row[width];
    free(row);
    return distance;
}

const char *pl_closest_word(const char *word, const char *const *choices, size_t count)
{
    const char *closest = NULL;
    size_t length = strlen(word), least = PL_MAX(length / 3, 2) + 1;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, choices[i]);
        if (length >= 4 && distance > 2 && strcasestr(choices[i], word))
            distance = 2;
        if (distance < least) {
            least = distance;
            closest = choices[i];
        }
    }
    return closest;
}
