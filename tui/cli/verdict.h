/* Prints findings, as text or as the --json object that all judging commands share. */
#ifndef PL_CLI_VERDICT_H
#define PL_CLI_VERDICT_H

#include "judge/finding.h"
#include "text/lines.h"

struct cJSON;

/* A new object with `verdict`, `findings`, `warnings` and `undecided`; add keys of your own, then
 * give it to pl_print_json. A finding that names several ops becomes one entry for each. */
struct cJSON *pl_verdict_json(const pl_findings *findings);

/* Prints each fault like a compiler error, then the warnings and what was not judged, to stdout; it
 * prints nothing if there are none. With a `dump` folder, which may be NULL, the first fault ends
 * with the command that shows it. */
void pl_verdict_print(const pl_findings *findings, const char *dump);
/* The same for a dump of several functions, where that command must name one. */
void pl_verdict_print_in(const pl_findings *findings, const char *dump, bool has_many_functions);

/* Appends what that prints. */
void pl_verdict_lines(pl_lines *lines, const pl_findings *findings, const char *dump,
                      bool has_many_functions);
/* Appends a line that names the op, then one for each change to it. */
void pl_suspect_lines(pl_lines *lines, const pl_suspect *suspect);

#endif
