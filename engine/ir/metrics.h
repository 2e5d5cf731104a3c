/* The figures of a health report: how big a graph is, its form, and what it asks of the core. */
#ifndef PL_IR_METRICS_H
#define PL_IR_METRICS_H

#include "ir/graph.h"

/* The raw tensor's symbol by which PyPTO marks a spill. */
#define PL_SPILL_SYMBOL "WorkspaceGm"

/* The largest value of some measure, and the magic of the first op or tensor that has it. */
typedef struct pl_maximum {
    int64_t value, magic;
} pl_maximum;

typedef struct pl_metrics {
    int64_t ops, tensors;
    int64_t depth, width; /* layers, with each op below its deepest producer; the largest layer */
    pl_maximum fan_in, fan_out;      /* of ops: distinct neighbouring ops */
    pl_maximum producers, consumers; /* of tensors */
    /* Once there are addresses, the highest in use; before that, the most live in list order. */
    int64_t peak_bytes[PL_MEM_UNKNOWN + 1];
    int64_t copied_bytes; /* from one memory to another */
    int64_t spills, spilled_bytes;
    int64_t cycles; /* estimated, on one core */
} pl_metrics;

/* Counts and maxima cover the entry and each distinct leaf, depth and width the entry. Copies,
 * spills and cycles count a leaf once for each call. A broken graph is measured as far as it goes.
 */
pl_metrics pl_graph_measure(const pl_graph *graph);

#endif
