#include "support/terminal.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 120, POLL_MICROSECONDS = 30000 };

/* A server that was told to stop may hold its socket a little longer, so each has its own. */
static int server_count;
static bool is_running;

const char *pl_tmux_run(const char *const *words)
{
    pl_text command = {0};
    pl_text_printf(&command, "LC_ALL=C.UTF-8 SHELL=/bin/sh exec tmux -f /dev/null -S tmux%d",
                   server_count);
    for (; *words; words++) {
        pl_text_add_char(&command, ' ');
        pl_text_add_shell_word(&command, *words);
    }
    const pl_test_outcome outcome = pl_test_shell(pl_text_intern(&command));
    pl_assert_exit(outcome, 0);
    return outcome.out;
}

void pl_tmux_start(const char *command)
{
    pl_tmux_stop(NULL);
    server_count++;
    /* The browser holds stderr back, and passes it on when a signal ends it. */
    const char *script = pl_intern_format(
        "unset NO_COLOR LINES COLUMNS\n"
        "export ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1\n"
        "ulimit -c 0; trap : INT; modes=$(stty -g); echo before\n"
        "%s\n"
        "printf 'exit %%d, terminal %%s\\n' $? \"$([ $(stty -g) = $modes ] && echo restored)\"\n"
        "read line\n",
        command);
    pl_tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", pl_test_write("window.sh", script));
    is_running = true;
}

int pl_tmux_stop(void **state)
{
    (void)state;
    if (is_running)
        pl_tmux("kill-server");
    is_running = false;
    return 0;
}

const char *pl_tmux_await(const char *const *parts, const char *file, int line)
{
    for (const double start = pl_clock_seconds();; usleep(POLL_MICROSECONDS)) {
        const char *screen = pl_tmux("capture-pane", "-p"), *const *part = parts;
        while (*part && (strstr(screen, *part + (**part == '^')) == NULL) == (**part == '^'))
            part++;
        if (!*part)
            return screen;
        if (strstr(screen, ", terminal restored") ||
            pl_clock_seconds() - start > PATIENCE_SECONDS) {
            fprintf(stderr, "waited for:\n%s\nand the screen is:\n%s", *part, screen);
            _fail(file, line);
        }
    }
}
