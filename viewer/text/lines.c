#include "text/lines.h"

#include <inttypes.h>

pl_line *pl_lines_add(pl_lines *lines, pl_style style, const char *format, ...)
{
    pl_text raw = {0}, safe = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&raw, format, arguments);
    va_end(arguments);
    while (raw.length && raw.chars[raw.length - 1] == ' ')
        pl_text_truncate(&raw, raw.length - 1);
    pl_text_add_printable(&safe, pl_text_string(&raw));
    pl_text_release(&raw);
    PL_PUSH(lines, (pl_line){style, pl_text_take(&safe)});
    return &lines->at[lines->count - 1];
}

void pl_lines_blank(pl_lines *lines)
{
    pl_lines_add(lines, PL_STYLE_PLAIN, "%s", "");
}

void pl_lines_truncate(pl_lines *lines, size_t count)
{
    while (lines->count > count)
        free(PL_POP(lines).text);
}

void pl_lines_release(pl_lines *lines)
{
    pl_lines_truncate(lines, 0);
    PL_VEC_FREE(lines);
}

void pl_lines_render(const pl_lines *lines, bool colour, pl_text *out)
{
    static const char *const codes[] = {
        [PL_STYLE_HEADING] = "1",  [PL_STYLE_ADDED] = "32", [PL_STYLE_REMOVED] = "31",
        [PL_STYLE_CHANGED] = "33", [PL_STYLE_ODD] = "1;35", [PL_STYLE_FAINT] = "2",
    };
    for (const pl_line *line = lines->at; line && line < lines->at + lines->count; line++) {
        if (colour && codes[line->style])
            pl_text_printf(out, "\033[%sm%s\033[0m\n", codes[line->style], line->text);
        else
            pl_text_printf(out, "%s\n", line->text);
    }
}

const char *pl_shortened(const char *text, size_t width)
{
    if (strlen(text) <= width)
        return pl_intern(text);
    size_t length = width - strlen("...");
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return pl_intern_format("%.*s...", (int)length, text);
}

const char *pl_count_text(int64_t count)
{
    const char *digits = pl_intern_format("%" PRId64, count);
    pl_text text = {0};
    for (size_t left = strlen(digits); left > 0; left--, digits++) {
        pl_text_add_char(&text, *digits);
        if (left > 1 && left % 3 == 1 && *digits != '-')
            pl_text_add_char(&text, ',');
    }
    return pl_text_intern(&text);
}

const char *pl_counted(int64_t count, const char *noun)
{
    return pl_intern_format("%s %s%s", pl_count_text(count), noun, count == 1 ? "" : "s");
}

const char *pl_bytes_text(int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    if (bytes < 1024)
        return pl_intern_format("%" PRId64 " B", bytes);
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < PL_COUNT_OF(units); unit++)
        value /= 1024;
    return pl_intern_format("%.4g %s", value, units[unit]);
}

const char *pl_seconds_text(double seconds)
{
    return seconds < 1 ? pl_intern_format("%.1f ms", seconds * 1000)
                       : pl_intern_format("%.2f s", seconds);
}
