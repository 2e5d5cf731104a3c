/* Where a compile spent its time, in the Trace Event format of chrome://tracing and Perfetto. */
#ifndef PL_DFX_TRACE_H
#define PL_DFX_TRACE_H

#include "base/memory.h"
#include "base/status.h"

#define PL_TRACE_FILE "trace.json"

typedef struct pl_span {
    const char *name, *category;
    double start, end; /* by pl_clock_seconds */
} pl_span;

typedef struct pl_timeline {
    double origin;
    PL_VEC(pl_span) spans;
} pl_timeline;

/* Adds a span that ends now, and returns its length in seconds. */
double pl_timeline_add(pl_timeline *timeline, const char *name, const char *category, double start);
pl_status pl_timeline_write(const pl_timeline *timeline, const char *folder, pl_error *err);

#endif
