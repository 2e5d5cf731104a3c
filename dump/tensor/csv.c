#include "tensor/csv.h"

#include "base/intern.h"

#include <math.h>
#include <strings.h>

#define GUARDED_STARTS "=+-@\t\r'"

static void start_cell(pl_text *line)
{
    if (line->length && line->chars[line->length - 1] != '\n')
        pl_text_add_char(line, ',');
}

void pl_csv_add_text(pl_text *line, const char *text)
{
    const bool starts_line = !line->length || line->chars[line->length - 1] == '\n';
    start_cell(line);
    text = text ? text : "";
    const char *quote = strpbrk(text, ",\"\r\n") || (starts_line && !*text) ? "\"" : "";
    pl_text_add(line, quote);
    if (*text && strchr(GUARDED_STARTS, *text))
        pl_text_add_char(line, '\'');
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            pl_text_add_char(line, '"');
        pl_text_add_char(line, *at);
    }
    pl_text_add(line, quote);
}

void pl_csv_add_number(pl_text *line, double value)
{
    start_cell(line);
    if (!isnan(value))
        pl_text_add_real(line, value);
}

/* Unquotes one cell where it lies, and gives the character that ended it. */
static char take_cell(pl_csv *csv, bool *unclosed)
{
    char *from = csv->next + strspn(csv->next, " \t"), *to = from, *end = from;
    PL_PUSH(&csv->cells, to);
    bool quoted = false;
    for (; *from && (quoted || (*from != ',' && *from != '\n')); from++) {
        csv->next_line += *from == '\n';
        if (*from == '"' && !(quoted && from[1] == '"')) {
            quoted = !quoted;
            continue;
        }
        from += *from == '"';
        *to++ = *from;
        if (quoted || !strchr(" \t\r", *from))
            end = to;
    }
    const char separator = *from;
    csv->next = from + (separator != '\0');
    *end = '\0';
    *unclosed = quoted;
    return separator;
}

pl_status pl_csv_next(pl_csv *csv, bool *found, pl_error *err)
{
    bool unclosed = false;
    for (*found = false; !*found && *csv->next;) {
        csv->cells.count = 0;
        csv->line = ++csv->next_line;
        while (take_cell(csv, &unclosed) == ',')
            continue;
        *found = csv->cells.count > 1 || *csv->cells.at[0];
    }
    if (unclosed)
        return pl_fail(err, PL_BAD_INPUT, "%s:%zu: a quote is not closed", csv->path, csv->line);
    if (*found && csv->header.count && csv->cells.count != csv->header.count)
        return pl_fail(err, PL_BAD_INPUT, "%s:%zu: %zu cells, but the header has %zu", csv->path,
                       csv->line, csv->cells.count, csv->header.count);
    return PL_OK;
}

static size_t position_of(const pl_csv *csv, const char *column)
{
    size_t position = 0;
    while (position < csv->header.count && strcasecmp(csv->header.at[position], column) != 0)
        position++;
    return position;
}

pl_status pl_csv_open(pl_csv *csv, const char *path, const char *const *required, pl_error *err)
{
    *csv = (pl_csv){path};
    PL_TRY(pl_file_read(path, &csv->contents, err));
    const char *text = pl_text_string(&csv->contents);
    if (strlen(text) != csv->contents.length)
        return pl_fail(err, PL_BAD_INPUT, "%s: not a text file", path);
    csv->next = (char *)pl_skip_bom(text);
    bool found;
    PL_TRY(pl_csv_next(csv, &found, err));
    csv->header = csv->cells;
    csv->cells = (pl_names){0};
    for (; *required; required++)
        if (position_of(csv, *required) == csv->header.count)
            return pl_fail(err, PL_BAD_INPUT, "%s: the header has no column %s", path, *required);
    return PL_OK;
}

void pl_csv_release(pl_csv *csv)
{
    pl_text_release(&csv->contents);
    PL_VEC_FREE(&csv->header);
    PL_VEC_FREE(&csv->cells);
}

static const char *cell_of(const pl_csv *csv, const char *column)
{
    const size_t position = position_of(csv, column);
    return position < csv->cells.count ? csv->cells.at[position] : "";
}

const char *pl_csv_text(const pl_csv *csv, const char *column)
{
    const char *cell = cell_of(csv, column);
    const bool guarded = *cell == '\'' && cell[1] && strchr(GUARDED_STARTS, cell[1]);
    return *cell ? pl_intern(cell + guarded) : NULL;
}

pl_status pl_csv_expected(const pl_csv *csv, const char *column, const char *what, pl_error *err)
{
    return pl_fail(err, PL_BAD_INPUT, "%s:%zu: %s should be %s, not \"%.60s\"", csv->path,
                   csv->line, column, what, cell_of(csv, column));
}

pl_status pl_csv_int(const pl_csv *csv, const char *column, int64_t *value, pl_error *err)
{
    const char *cell = cell_of(csv, column);
    return !*cell || pl_parse_int(cell, value) ? PL_OK
                                               : pl_csv_expected(csv, column, "an integer", err);
}

pl_status pl_csv_ints(const pl_csv *csv, const char *column, const pl_ints **value, pl_error *err)
{
    const char *at = cell_of(csv, column);
    if (!*at)
        return PL_OK;
    PL_VEC(int64_t) items = {0};
    const bool opens = *at++ == '[';
    for (char *end; opens; at = end + strspn(end, ", ")) {
        const int64_t item = strtoll(at, &end, 10);
        if (end == at)
            break;
        PL_PUSH(&items, item);
    }
    const bool valid = opens && *at == ']';
    if (valid)
        *value = pl_ints_of(items.at, (int)items.count);
    PL_VEC_FREE(&items);
    return valid ? PL_OK : pl_csv_expected(csv, column, "a list such as [2, 3]", err);
}
