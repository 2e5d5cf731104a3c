#include "cli/styled.h"

#include "cli/cli.h"

#include <stdio.h>

/* Lines hold no control characters, so only our own colour codes reach the terminal. */
void pl_print_lines(pl_lines *lines)
{
    pl_text text = {0};
    pl_lines_render(lines, pl_terminal_has_colour(), &text);
    pl_progress(NULL, NULL, 0, 0);
    fputs(pl_text_string(&text), stdout);
    pl_text_release(&text);
    pl_lines_release(lines);
}
