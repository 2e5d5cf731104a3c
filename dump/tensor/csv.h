/* Comma-separated tables with a header row. */
#ifndef PL_TENSOR_CSV_H
#define PL_TENSOR_CSV_H

#include "base/file.h"

/* Appends a cell, after a comma unless it starts a line; NULL is an empty one. Text that a
 * spreadsheet would take for a formula gets a ' in front, which reading removes. */
void pl_csv_add_text(pl_text *line, const char *text);
/* NaN is an empty cell. */
void pl_csv_add_number(pl_text *line, double value);

typedef struct pl_csv {
    const char *path;
    size_t line; /* of the current row */
    pl_text contents;
    char *next;
    size_t next_line;
    pl_names header, cells;
} pl_csv;

/* Reads the header, which must have the `required` columns; that list ends in NULL. Release the
 * table whatever the status. */
pl_status pl_csv_open(pl_csv *csv, const char *path, const char *const *required, pl_error *err);
/* Moves to the next row that is not blank; *found is false at the end. */
pl_status pl_csv_next(pl_csv *csv, bool *found, pl_error *err);
void pl_csv_release(pl_csv *csv);

/* These read the current row. The text is interned, or NULL if the cell is empty or absent. */
const char *pl_csv_text(const pl_csv *csv, const char *column);
/* Both leave the value alone if the cell is empty. */
pl_status pl_csv_int(const pl_csv *csv, const char *column, int64_t *value, pl_error *err);
/* "[2, 3]". Of a list such as "[2, 3];[4]" it takes the first. */
struct pl_ints;
pl_status pl_csv_ints(const pl_csv *csv, const char *column, const struct pl_ints **value,
                      pl_error *err);
/* Fails with the file, the line and the column, and "should be WHAT". */
pl_status pl_csv_expected(const pl_csv *csv, const char *column, const char *what, pl_error *err);

#endif
