/* What `check` and `bisect` share: from the command line to a report on one operand. */
#ifndef PL_CLI_JUDGING_H
#define PL_CLI_JUDGING_H

#include "analysis/check.h"
#include "cli/cli.h"
#include "graph/operand.h"

/* `options` arrives with the caller's own settings, and gains those of the command line. Release
 * the report whatever the status. */
pl_status pl_judge_operand(const pl_arguments *arguments, pl_operand *operand,
                           pl_check_options options, pl_check_report *report, pl_error *err);

/* The findings, and one line that sums the report up. */
void pl_report_print(const pl_operand *operand, const pl_check_report *report);

#endif
