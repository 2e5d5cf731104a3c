/* The maximum that a softmax subtracts cancels out of its result, so on small inputs a wrong one
 * cannot be seen. This runs such graphs once more, on inputs large enough to overflow without it.
 */
#ifndef PL_JUDGE_STRESS_H
#define PL_JUDGE_STRESS_H

#include "exec/exec.h"
#include "judge/finding.h"

/* Starts as {0}. */
typedef struct pl_stress {
    pl_environment environment;
    pl_run baseline; /* of the latest snapshot; only its outputs are used */
    bool started;
} pl_stress;

/* For two snapshots that agree in `environment`, where `before` was the last `after`. Reports
 * outputs that were finite and no longer are. Tensor graphs are left alone, since a rewrite of
 * their algebra may rightly move the point of overflow. */
void pl_stress_judge(pl_stress *stress, const pl_graph *before, const pl_graph *after,
                     const pl_environment *environment, pl_findings *findings);
void pl_stress_release(pl_stress *stress);

#endif
