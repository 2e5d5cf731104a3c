#ifndef PL_CLI_STYLED_H
#define PL_CLI_STYLED_H

#include "text/lines.h"

/* Prints the lines to stdout, in colour on a terminal, and releases them. */
void pl_print_lines(pl_lines *lines);

#endif
