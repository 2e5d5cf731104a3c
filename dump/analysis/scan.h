/* Walks one function through its passes with a verifier, loading ahead on the other cores. */
#ifndef PL_ANALYSIS_SCAN_H
#define PL_ANALYSIS_SCAN_H

#include "analysis/check.h"

/* Appends to the report, in order. False if the listener ended the check. */
bool pl_scan_series(const pl_history *history, const pl_series *series,
                    const pl_environments *environments, const pl_check_options *options,
                    pl_check_report *report);

#endif
