/* A real terminal: tmux, on a socket in the scratch folder. Tests wait for what the screen shows,
 * never for a time; the only clock is the one that gives up. */
#ifndef PL_TESTS_SUPPORT_TERMINAL_H
#define PL_TESTS_SUPPORT_TERMINAL_H

#include "support/test.h"

/* Runs a shell command in a new 80x24 window, in the scratch folder, with $BUILD set. When it ends,
 * the window shows "exit N, terminal restored" if the terminal's modes are as they were. */
void pl_tmux_start(const char *command);
/* A cmocka teardown. */
int pl_tmux_stop(void **state);

/* Keys as tmux names them, such as "Enter" and "C-z"; any other word is typed. */
#define pl_tmux_keys(...) pl_tmux("send-keys", __VA_ARGS__)
/* Runs a tmux command, and gives what it printed. */
#define pl_tmux(...) pl_tmux_run((const char *const[]){__VA_ARGS__, NULL})
const char *pl_tmux_run(const char *const *words);

/* Waits until the screen has all of these, and gives it. One that starts with "^" must be absent.
 */
#define pl_await(...) pl_tmux_await((const char *const[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
const char *pl_tmux_await(const char *const *parts, const char *file, int line);
/* Quits the browser, and expects status 0 and the terminal as it was. */
#define pl_tmux_quit() (pl_tmux_keys("Q"), pl_await("exit 0, terminal restored"))

#endif
