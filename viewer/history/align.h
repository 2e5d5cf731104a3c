/* Lines up two runs: function with function, and pass with pass. */
#ifndef PL_HISTORY_ALIGN_H
#define PL_HISTORY_ALIGN_H

#include "graph/history.h"

/* In these, one side is NULL if only the other run has it. */
typedef struct pl_series_pair {
    const pl_series *series[2];
} pl_series_pair;
typedef PL_VEC(pl_series_pair) pl_series_pairs;

typedef struct pl_step_pair {
    const pl_step *step[2];
} pl_step_pair;
typedef PL_VEC(pl_step_pair) pl_step_pairs;

/* By name, then by name without its number, then by the opcodes that they start with, and last, if
 * both runs have equally many, in order. With `function`, as --function gives it, there is just one
 * pair. */
pl_status pl_align_functions(const pl_history *const history[2], const char *function,
                             pl_series_pairs *pairs, pl_error *err);
/* As many passes as can be paired by name without changing either order. */
void pl_align_steps(pl_series_pair pair, pl_step_pairs *pairs);

#endif
