/* The ranges of values in the snapshots that the user looks at, measured one at a time and kept. */
#ifndef PL_SCREEN_GAUGE_H
#define PL_SCREEN_GAUGE_H

#include "cli/ranges.h"
#include "screen/spot.h"

typedef struct pl_reading {
    const pl_step *step;
    pl_side side;
    pl_overflow overflow;
    const char *failure; /* why the snapshot could not be run, or NULL */
} pl_reading;

/* Starts with `request` and `history`. */
typedef struct pl_gauge {
    pl_range_request request;
    const pl_history *history;
    PL_VEC(pl_reading *) readings;
    pl_job job;
    pl_reading *pending;
} pl_gauge;

/* That of the snapshot with the spot's op; NULL until it has been measured. */
const pl_reading *pl_gauge_reading(const pl_gauge *gauge, const pl_spot *spot);
/* Starts on the spot's snapshot if ranges are wanted. True if a reading has just come in. */
bool pl_gauge_advance(pl_gauge *gauge, const pl_spot *spot);
/* NULL if it is not known. */
const pl_op_range *pl_gauge_range(const pl_gauge *gauge, const pl_spot *spot,
                                  const pl_match_op *op);
/* One line on the spot's op or, without one, on its snapshot. Interned. */
const char *pl_gauge_text(const pl_gauge *gauge, const pl_spot *spot, pl_style *style);
pl_style pl_range_style(const pl_op_range *range);
/* Only while no job runs. */
void pl_gauge_release(pl_gauge *gauge);

#endif
