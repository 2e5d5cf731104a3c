/* Remembers the static faults of the previous snapshot, so that each is reported once. */
#ifndef PL_JUDGE_ECHOES_H
#define PL_JUDGE_ECHOES_H

#include "judge/finding.h"

/* Starts as {0}. */
typedef struct pl_echoes {
    pl_map kinds, places;
    bool any;
    bool spoils_values; /* one of them leaves the meaning of the graph in doubt */
} pl_echoes;

typedef enum pl_novelty {
    PL_FAULT_IS_NEW,
    PL_FAULT_IS_KEPT,    /* the previous snapshot had it at the same op */
    PL_FAULT_MAY_FOLLOW, /* an earlier fault may have led to it */
} pl_novelty;

/* `damaged` says that the previous snapshot also gave wrong values. */
pl_novelty pl_echoes_classify(const pl_echoes *echoes, const pl_finding *fault, bool damaged);
/* Replaces what was remembered. */
void pl_echoes_remember(pl_echoes *echoes, const pl_finding_list *faults);
void pl_echoes_release(pl_echoes *echoes);

#endif
