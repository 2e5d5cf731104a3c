/* Rows of text with a cursor, as a pager shows them: cut or wrapped, in one column or two. Only
 * what is visible is drawn, and the row of an op is put into words only when it is looked at. */
#ifndef PL_SCREEN_SHEET_H
#define PL_SCREEN_SHEET_H

#include "screen/keys.h"

typedef struct pl_cell {
    const char *text; /* NULL for the line of `op` */
    pl_ink ink;
    const pl_match_op *op; /* what it is about, or NULL */
} pl_cell;

typedef struct pl_row {
    pl_cell cells[2];
    bool is_split;    /* it has both cells, side by side */
    bool is_heading;  /* Tab stops here */
    bool wraps;       /* even in a sheet that cuts its lines */
    const void *link; /* what it stands for, in the terms of its view */
} pl_row;

/* Of two, the one after the pass. */
static inline const pl_match_op *pl_row_op(const pl_row *row)
{
    return row->cells[PL_AFTER].op ? row->cells[PL_AFTER].op : row->cells[PL_BEFORE].op;
}

/* One line on the screen: a row, or as much of it as fits. */
typedef struct pl_strip {
    size_t row;
    size_t start[2], end[2]; /* in bytes, for each cell */
    int indent[2];
} pl_strip;

/* Starts as {0}. */
typedef struct pl_sheet {
    PL_VEC(pl_row) rows;
    const pl_match *match; /* of the rows' ops */
    bool wraps;
    bool is_pager; /* it has no cursor, and scrolls instead */
    pl_arena texts;
    PL_VEC(pl_strip) strips;
    pl_area area;
    size_t cursor, top; /* strips */
    int skipped;        /* columns scrolled off to the left */
} pl_sheet;

/* The pointer holds until the next row is added. */
pl_row *pl_sheet_add(pl_sheet *sheet, pl_ink ink, const char *format, ...) PL_PRINTF(3, 4);
pl_row *pl_sheet_add_op(pl_sheet *sheet, const pl_match_op *op);
void pl_sheet_blank(pl_sheet *sheet);
/* Releases the lines. */
void pl_sheet_add_lines(pl_sheet *sheet, pl_lines *lines);
/* Drops the rows, but remembers how far it was scrolled. */
void pl_sheet_clear(pl_sheet *sheet);
void pl_sheet_release(pl_sheet *sheet);

/* Call one of these after adding rows, and before anything below. Both put the cursor on that row.
 * The first keeps it at its height on the screen; the second scrolls only if the row is hidden. */
void pl_sheet_lay_out(pl_sheet *sheet, pl_area area, size_t row);
void pl_sheet_start(pl_sheet *sheet, pl_area area, size_t row);
const char *pl_sheet_text(const pl_sheet *sheet, pl_cell *cell);
/* 0 in an empty sheet. */
size_t pl_sheet_position(const pl_sheet *sheet);
/* NULL in an empty sheet. */
pl_row *pl_sheet_current(const pl_sheet *sheet);
/* The first row about the op, or the number of rows. */
size_t pl_sheet_row_of(const pl_sheet *sheet, const pl_match_op *op);
/* False if the action is no movement. */
bool pl_sheet_move(pl_sheet *sheet, pl_action action);
/* Goes to the nearest match beyond the cursor, round the end if need be. */
bool pl_sheet_find(pl_sheet *sheet, const char *pattern, int direction);
/* `pattern` may be NULL. */
void pl_sheet_draw(pl_sheet *sheet, const char *pattern);

/* Case counts only if the pattern has a capital. */
const char *pl_pattern_find(const char *text, const char *pattern);

#endif
