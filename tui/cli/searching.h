/* What `bisect GRAPH` and `reduce` share: from the command line to an open lab. */
#ifndef PL_CLI_SEARCHING_H
#define PL_CLI_SEARCHING_H

#include "cli/compile_flags.h"
#include "search/lab.h"

typedef pl_status pl_search_body(const pl_arguments *arguments, pl_compile_job *job, pl_lab *lab,
                                 pl_error *err);

/* Compiles the first operand once, and hands the lab to `body`. After an interrupt it cleans up,
 * and ends the process by that signal. */
pl_status pl_search_run(const pl_arguments *arguments, pl_search_body *body, pl_error *err);

/* Ends a compile command so that it shows the lab's failure. `rewrites` may be NULL. Interned; the
 * line is released. */
const char *pl_search_command_finish(pl_text *line, const pl_lab *lab, const char *rewrites);

/* The body of `bisect GRAPH`. */
pl_search_body pl_bisect_graph;

#endif
