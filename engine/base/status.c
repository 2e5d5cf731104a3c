#include "base/status.h"

#include "base/text.h"

#include <stdio.h>

void pl_error_set(pl_error *err, const char *format, ...)
{
    if (!err)
        return;
    /* An argument may be the old message. */
    pl_error fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    snprintf(err->message, sizeof err->message, "%s", fresh.message);
}

void pl_error_prepend(pl_error *err, const char *format, ...)
{
    if (!err)
        return;
    pl_text prefix = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&prefix, format, arguments);
    va_end(arguments);
    pl_error_set(err, "%s: %s", pl_text_string(&prefix), err->message);
    pl_text_release(&prefix);
}

void pl_error_set_at(pl_error *err, const char *path, const char *text, size_t offset,
                     const char *format, va_list arguments)
{
    size_t line = 1, line_start = 0;
    for (size_t at = 0; at < offset; at++) {
        if (text[at] == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    pl_text cause = {0};
    pl_text_vprintf(&cause, format, arguments);
    pl_error_set(err, "%s:%zu:%zu: %s", path, line, offset - line_start + 1,
                 pl_text_string(&cause));
    pl_text_release(&cause);
}
