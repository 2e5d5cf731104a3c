/* The results of `check` as JUnit XML: a suite for each operand, and a case for each pass. */
#ifndef PL_CLI_JUNIT_H
#define PL_CLI_JUNIT_H

#include "analysis/check.h"

/* `suites` starts as {0}. With an `error`, the operand could not be read. */
void pl_junit_add_suite(pl_text *suites, const char *operand, const pl_check_report *report,
                        const char *error);
pl_status pl_junit_write(const char *path, const pl_text *suites, pl_error *err);

#endif
