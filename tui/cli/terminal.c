/* All that commands print passes through here, so that names from a dump cannot drive the terminal.
 */
#include "cli/cli.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/utf8.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The state of the terminal's last line, guarded by stderr's lock. */
static struct {
    bool shown;
    double time;
} progress;

static void erase_progress(void)
{
    flockfile(stderr);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
    funlockfile(stderr);
}

static bool is_capable_terminal(int file)
{
    const char *terminal = getenv("TERM");
    return isatty(file) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool pl_terminal_has_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return is_capable_terminal(STDOUT_FILENO) && !(refusal && *refusal);
}

static void print_harmless(FILE *stream, char *text, const char *ending)
{
    pl_text harmless = {0};
    while (text) {
        pl_text_add_printable(&harmless, strsep(&text, "\n"));
        pl_text_add(&harmless, text ? "\n" : ending);
    }
    erase_progress();
    fputs(pl_text_string(&harmless), stream);
    pl_text_release(&harmless);
}

void pl_print(const char *format, ...)
{
    pl_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&text, format, arguments);
    va_end(arguments);
    print_harmless(stdout, text.chars, "");
    pl_text_release(&text);
}

static bool is_muted;

void pl_mute_warnings(bool muted)
{
    is_muted = muted;
}

void pl_warn(const char *format, ...)
{
    if (is_muted)
        return;
    pl_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    print_harmless(stderr, text.chars, "\n");
    pl_text_release(&text);
}

void pl_progress(void *context, const char *what, int64_t done, int64_t total)
{
    (void)context;
    if (!what) {
        erase_progress();
        return;
    }
    flockfile(stderr);
    double now = pl_clock_seconds();
    if (now - progress.time >= 0.1 && is_capable_terminal(STDERR_FILENO)) {
        pl_text line = {0};
        pl_text_add_printable(&line, what);
        /* Wrapping is switched off, since only the last row could be erased. */
        fprintf(stderr, "\r\033[K\033[?7l[%lld%s] %s\033[?7h", (long long)done,
                total ? pl_intern_format("/%lld", (long long)total) : "", line.chars);
        pl_text_release(&line);
        progress.shown = true;
        progress.time = now;
    }
    funlockfile(stderr);
}

void pl_print_json(cJSON *object)
{
    char *text = pl_must_have(cJSON_Print(object));
    pl_text harmless = {0};
    pl_text_add_printable_json(&harmless, text);
    erase_progress();
    puts(harmless.chars);
    pl_text_release(&harmless);
    cJSON_free(text);
    cJSON_Delete(object);
}
