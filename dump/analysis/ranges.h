/* The range of each op's results, and the events in which a value left its type's range. */
#ifndef PL_ANALYSIS_RANGES_H
#define PL_ANALYSIS_RANGES_H

#include "base/file.h"
#include "ir/function.h"

typedef enum pl_range_event {
    PL_RANGE_OVERFLOW,
    PL_RANGE_INTEGER_OVERFLOW,
    PL_RANGE_INVALID,   /* NaN from operands that have none, or infinity from finite ones */
    PL_RANGE_UNDERFLOW, /* to zero */
    PL_RANGE_EVENTS,
} pl_range_event;

/* "overflow", "integer_overflow", "invalid" or "underflow": the kinds of finding. */
const char *pl_range_event_name(pl_range_event event);

/* One op, over all its executions. Strings are interned, so it outlives its graph. */
typedef struct pl_op_range {
    const char *function, *opcode;
    const char *origin; /* or NULL */
    int64_t op;
    int leaf; /* its program id, or -1 */
    bool only_moves;
    pl_dtype dtype;
    /* The magnitudes that it must hold, without zeros and masks. Both are 0 if there are none. */
    double smallest, largest;
    int64_t elements, events[PL_RANGE_EVENTS];
    bool is_fault; /* its events move an output past the tolerance */
} pl_op_range;

/* Starts as {0}. */
typedef struct pl_ranges {
    PL_VEC(pl_op_range) ops; /* in the order in which they first ran */
    pl_map by_op;
} pl_ranges;

/* NULL if the op never ran, or only addresses memory. `function` is the leaf, for an op in one. */
const pl_op_range *pl_ranges_find(const pl_ranges *ranges, const pl_function *function,
                                  const pl_op *op);
/* The position of the op's entry, which is added if need be. An op of a shared leaf has one for
 * each origin that it runs for. */
size_t pl_ranges_enter(pl_ranges *ranges, const pl_function *function, const pl_op *op,
                       const char *origin);
/* Once they are filled in: makes pl_ranges_find give the worst entry of each op. */
void pl_ranges_finish(pl_ranges *ranges);
void pl_ranges_release(pl_ranges *ranges);

/* Widens the range to cover a finite magnitude. */
static inline void pl_range_cover(pl_op_range *range, double magnitude)
{
    if (magnitude > range->largest)
        range->largest = magnitude;
    if (magnitude > 0 && (magnitude < range->smallest || range->smallest == 0))
        range->smallest = magnitude;
}

/* How many times larger its values could be; below 1 if they do not fit. */
double pl_range_headroom(const pl_op_range *range);
/* "FP16, 0.002 to 9.1e+05, 14x too large; 12 overflow (a fault)". Interned. */
const char *pl_range_text(const pl_op_range *range);

/* One entry for each origin and type, which covers its ops and is named after the one with the
 * least headroom. Moves without events and booleans are left out. */
void pl_ranges_by_origin(const pl_ranges *ranges, pl_ranges *merged);
/* Puts the least headroom first. pl_ranges_find no longer works after it. */
void pl_ranges_sort(pl_ranges *ranges);

/* Parts of pl_range_text: "14x too large", "2.1x" or "-"; and "12 overflow (a fault)" or "". */
const char *pl_headroom_text(const pl_op_range *range);
const char *pl_range_events_text(const pl_op_range *range);

#endif
