/* What one snapshot gives in each environment: its ideal outputs, and how far device mode lies from
 * them. It holds no pointer into the graph but the site at which a run stopped. */
#ifndef PL_JUDGE_RESULTS_H
#define PL_JUDGE_RESULTS_H

#include "exec/exec.h"

typedef struct pl_drift {
    double finite;  /* the distance over the elements that are finite in both modes */
    bool overflows; /* some element is finite in ideal mode only */
} pl_drift;

typedef struct pl_result {
    pl_run ideal;
    pl_drift *drifts; /* by outcast; NULL if device mode could not run */
    pl_status status, device_status;
    const char *reason; /* for the first of those two that is not PL_OK */
} pl_result;

typedef struct pl_results {
    size_t count;
    double seconds;
    pl_result at[];
} pl_results;

/* The runs share the cores if `earlier`, which may be NULL, took long enough to gain by that. */
pl_results *pl_results_of(const pl_graph *graph, const pl_environments *environments,
                          const pl_results *earlier);
void pl_results_free(pl_results *results);

#endif
