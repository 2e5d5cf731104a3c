/* Names the ops behind a fault that one pass brought in. Each of these may run both graphs again.
 */
#ifndef PL_JUDGE_BLAME_BLAME_H
#define PL_JUDGE_BLAME_BLAME_H

#include "judge/blame/twins.h"

/* For outputs that differ in ideal mode, or an After side that stops with a fault. */
void pl_blame_values(pl_finding *finding, const pl_twins *twins, const pl_environment *environment);

/* For a device run that drifted from the ideal one. False, with nobody named, unless the pass made
 * some op round more coarsely: without that, the drift is only another order of evaluation. */
bool pl_blame_precision(pl_finding *finding, const pl_twins *twins,
                        const pl_environment *environment);

/* Reports a cast to a narrower float and back that the pass put on an edge, if there is one. The
 * outputs of a graph that rounds coarsely elsewhere would not show it. */
void pl_blame_round_trip(pl_finding_list *faults, const pl_graph *before, const pl_graph *after);

/* For a static rule's finding: adds what the pass changed in its ops, puts changed ops first, and
 * names the deleted op that would have prevented it. */
void pl_blame_rule(pl_finding *finding, const pl_twins *twins);

#endif
