/* Headless Chromium on a local file, with a real mouse and keyboard. It is driven through a pair of
 * pipes, and cannot reach the network. An exception in the page, an error on its console or a
 * request for anything but the file fails the test. */
#ifndef PL_TESTS_SUPPORT_BROWSER_H
#define PL_TESTS_SUPPORT_BROWSER_H

#include "support/test.h"

/* Starts the browser if need be. Without one the test is skipped. */
void pl_browser_open(const char *path, const char *fragment);
void pl_browser_quit(void);

/* The value of a JavaScript expression as a string, once the page is drawn. `$` is querySelector,
 * and `$$` gives an array of all matches. Interned. */
const char *pl_browser_ask(const char *format, ...) PL_PRINTF(1, 2);

typedef struct pl_point {
    double x, y;
} pl_point;

/* The middle of the first element that a selector matches. */
pl_point pl_browser_find(const char *selector);
void pl_browser_click(const char *selector);
void pl_browser_drag(pl_point from, pl_point to);
void pl_browser_scroll(pl_point at, double pixels);
/* One key for each character; '\n' is Enter and '\033' is Escape. */
void pl_browser_type(const char *keys);

#endif
