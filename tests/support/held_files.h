/* Lets a test program stand in for passloupe, with an open() that holds every snapshot over 16 KiB
 * back for as long as the file "held" exists. Include it once, in the file with main(). */
#ifndef PL_TESTS_SUPPORT_HELD_FILES_H
#define PL_TESTS_SUPPORT_HELD_FILES_H

#include "cli/cli.h"
#include "support/terminal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int pl_held_open(const char *path, int flags, mode_t mode) __asm__("open");

int pl_held_open(const char *path, int flags, mode_t mode)
{
    struct stat facts;
    if (strstr(path, "/Pass_") && stat(path, &facts) == 0 && facts.st_size > 16 << 10)
        while (access("held", F_OK) == 0)
            usleep(10000);
    return openat(AT_FDCWD, path, flags, mode);
}

/* main() must hand any arguments to pl_cli_main. */
static void pl_start_held_browser(const char *dump, const char *flags)
{
    pl_test_write("held", "");
    pl_text command = {0};
    pl_text_printf(&command, "/proc/%d/exe tui %s ", (int)getpid(), flags);
    pl_text_add_shell_word(&command, dump);
    pl_tmux_start(pl_text_intern(&command));
}

#endif
