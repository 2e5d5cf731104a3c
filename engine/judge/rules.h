/* Static rules on one graph. They need no inputs, take near-linear time and survive any graph.
 * Within the groups asked for, the graph's properties decide which rules apply. */
#ifndef PL_JUDGE_RULES_H
#define PL_JUDGE_RULES_H

#include "ir/graph.h"
#include "judge/finding.h"

enum {
    PL_RULES_STRUCTURE = 1 << 0, /* operand counts, magics, ranks, cycles, calls and their leaves */
    PL_RULES_TYPES = 1 << 1,     /* declared types against the op table */
    PL_RULES_PARTITION = 1 << 2, /* subgraphs, and the memories that ops and edges may use */
    PL_RULES_ALIASES = 1 << 3,   /* a view within one buffer sits where its attribute says */
    PL_RULES_MEMORY = 1 << 4,    /* capacity, alignment and live overlap on chip */
    PL_RULES_WORKSPACE = 1 << 5, /* live overlap among the DDR buffers of a ROOT */
    PL_RULES_SYNC = 1 << 6,      /* races between pipes, and unmatched flags */

    /* Cheap enough to run around every pass. */
    PL_RULES_CHEAP = PL_RULES_STRUCTURE | PL_RULES_TYPES | PL_RULES_PARTITION,
    PL_RULES_ALL = (1 << 7) - 1,
};

/* Each group stops after this many faults. */
enum { PL_MAX_FAULTS_PER_GROUP = 64 };

/* Appends what it finds, without pass or function: see pl_findings_place. PL_FAULT if this call
 * added a fault, else PL_UNDECIDED if the graph lacks what a rule needs, such as addresses. */
pl_status pl_rules_check(const pl_graph *graph, unsigned groups, pl_findings *findings);

#endif
