/* The only file that knows ncurses. From open to close the terminal is ours; it is also given back
 * on a signal, a failed assertion and a lack of memory. What is written to stderr meanwhile is
 * held back until then. Only the thread that opened it may call these. */
#ifndef PL_SCREEN_TERMINAL_H
#define PL_SCREEN_TERMINAL_H

#include "text/lines.h"

/* A pl_style, with any of these bits. */
typedef unsigned pl_ink;
enum { PL_INK_REVERSE = 1 << 8, PL_INK_BOLD = 1 << 9, PL_INK_UNDERLINE = 1 << 10 };

/* A key is a Unicode character or one of these. */
enum {
    PL_INPUT_NONE = -1,
    PL_INPUT_CLOSED = -2,
    PL_INPUT_ESCAPE = 0x1b,
    PL_INPUT_BACKSPACE = 0x7f,
    PL_INPUT_UP = 0x110000,
    PL_INPUT_DOWN,
    PL_INPUT_LEFT,
    PL_INPUT_RIGHT,
    PL_INPUT_PAGE_UP,
    PL_INPUT_PAGE_DOWN,
    PL_INPUT_HOME,
    PL_INPUT_END,
    PL_INPUT_RESIZE,
};
#define PL_CONTROL(letter) ((letter)&0x1f)

typedef struct pl_area {
    int top, left, rows, columns;
} pl_area;

pl_status pl_terminal_open(bool colour, pl_error *err);
void pl_terminal_close(void);

/* Waits that many milliseconds, or for ever if it is negative. */
int pl_terminal_key(int patience);

pl_area pl_terminal_area(void);
/* Starts a new, blank frame. */
void pl_terminal_begin(void);
/* Draws what fits into `columns` of the first `bytes`, once `skipped` columns are passed over. */
void pl_terminal_put_part(int row, int column, int columns, pl_ink ink, const char *text,
                          size_t bytes, int skipped);
void pl_terminal_put(int row, int column, int columns, pl_ink ink, const char *text);
/* Changes the look of what is there. */
void pl_terminal_tint(int row, int column, int columns, pl_ink ink);
/* Shows the frame, with the cursor at that column of the last row, or hidden if it is negative.
 * While it shows, ^C is a key. */
void pl_terminal_show(int cursor);
/* The next frame is drawn in full. */
void pl_terminal_forget(void);

#endif
