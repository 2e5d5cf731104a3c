/* Text as styled lines, which a command prints and a screen or a report can show in its own way. */
#ifndef PL_TEXT_LINES_H
#define PL_TEXT_LINES_H

#include "base/file.h"
#include "match/match.h"

typedef enum pl_style {
    PL_STYLE_PLAIN,
    PL_STYLE_HEADING,
    PL_STYLE_ADDED,
    PL_STYLE_REMOVED,
    PL_STYLE_CHANGED,
    PL_STYLE_ODD,
    PL_STYLE_FAINT,
} pl_style;

typedef struct pl_line {
    pl_style style;
    char *text;            /* without control characters */
    const pl_match_op *op; /* what the line is about, or NULL */
} pl_line;

/* Starts as {0}. */
typedef PL_VEC(pl_line) pl_lines;

/* The pointer holds until the next line is added. */
pl_line *pl_lines_add(pl_lines *lines, pl_style style, const char *format, ...) PL_PRINTF(3, 4);
void pl_lines_blank(pl_lines *lines);
void pl_lines_truncate(pl_lines *lines, size_t count);
void pl_lines_release(pl_lines *lines);
/* Appends them, with a terminal's colour codes if asked. */
void pl_lines_render(const pl_lines *lines, bool colour, pl_text *out);

/* Rows in aligned columns. Starts as {layout}, which has an l or an r for each column. */
typedef struct pl_table {
    const char *layout;
    pl_names cells;
    PL_VEC(pl_style) styles;
} pl_table;

void pl_table_add(pl_table *table, pl_style style, const char *const *cells);
#define PL_TABLE_ROW(table, style, ...)                                                            \
    pl_table_add(table, style, (const char *const[]){__VA_ARGS__})
/* Appends the rows, without the columns that are empty, and releases the table. */
void pl_table_finish(pl_table *table, pl_lines *lines);

/* These give interned strings. */
/* At most `width` bytes, cut between characters and ending in "..." if it was longer. */
const char *pl_shortened(const char *text, size_t width);
/* "2,048" */
const char *pl_count_text(int64_t count);
/* "1 op", "2,048 ops" */
const char *pl_counted(int64_t count, const char *noun);
/* "512 B", "1.5 MiB" */
const char *pl_bytes_text(int64_t bytes);
/* "0.4 ms", "2.31 s" */
const char *pl_seconds_text(double seconds);

#endif
