/* The flags by which `report` and `tui` show ranges on ops, and the analysis behind them. */
#ifndef PL_CLI_RANGES_H
#define PL_CLI_RANGES_H

#include "analysis/overflow.h"
#include "cli/cli.h"

/* --precision and --keep-fp32. A command lists pl_input_flags and PL_FLAG_FUNCTION too. */
extern const pl_flag pl_range_flags[];

typedef struct pl_range_request {
    const pl_arguments *arguments;
    bool is_wanted; /* --precision was given */
    pl_narrowing narrowing;
} pl_range_request;

pl_status pl_range_request_parse(const pl_arguments *arguments, pl_range_request *request,
                                 pl_error *err);

/* Analyses the snapshot on one side of a pass, as `overflow DUMP:Pass` does. Any thread may call
 * it. Release `overflow` whatever the status, which is PL_OK or PL_BAD_INPUT. */
pl_status pl_ranges_of_snapshot(const pl_range_request *request, const pl_history *history,
                                const pl_step *step, pl_side side, pl_overflow *overflow,
                                pl_error *err);

#endif
