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
