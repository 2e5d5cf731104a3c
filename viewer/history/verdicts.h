/* Shares the findings of a finished check out among its verdicts. Each verdict that these take is
 * one of the report's own. */
#ifndef PL_HISTORY_VERDICTS_H
#define PL_HISTORY_VERDICTS_H

#include "analysis/check.h"

bool pl_verdict_starts_function(const pl_check_report *check, const pl_pass_verdict *verdict);
/* For an entry that is no pass: the step whose Before snapshot it stands for, or NULL. */
const pl_step *pl_verdict_next_step(const pl_check_report *check, const pl_pass_verdict *verdict);
/* The caller releases them. */
pl_findings pl_verdict_findings(const pl_check_report *check, const pl_pass_verdict *verdict);
bool pl_verdict_has_first_fault(const pl_check_report *check, const pl_pass_verdict *verdict);

#endif
