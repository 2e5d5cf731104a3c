/* Judges the snapshots of one function, one after another, each against the one before.
 * A changed snapshot is executed once for each mode and environment, and an unchanged one not at
 * all. Only a fault costs more: both sides are then run again, traced, to name the op. */
#ifndef PL_JUDGE_VERIFIER_H
#define PL_JUDGE_VERIFIER_H

#include "exec/environment.h"
#include "judge/rules.h"

typedef struct pl_verifier_options {
    /* Borrowed until the verifier is freed. If NULL, they are generated for the first snapshot. */
    const pl_environments *environments;
    pl_recipe recipe;
    unsigned skipped_rules; /* PL_RULES_ groups that the caller runs itself */
    bool stresses;          /* a graph with a softmax gets one more run, on large inputs */
    bool is_part; /* of a program, whose other functions may skip what it leaves unwritten */
} pl_verifier_options;

typedef struct pl_verifier pl_verifier;

pl_verifier *pl_verifier_new(const pl_verifier_options *options);
void pl_verifier_free(pl_verifier *verifier);

/* Takes over `snapshot`, which nobody may edit afterwards: a compiler hands in a clone. The first
 * one is the graph before any pass, with a NULL `pass`. Appends findings that lack their pass and
 * function (see pl_findings_place), and returns the verdict on this pass alone, never PL_BAD_INPUT.
 * A pass that changes nothing is PL_OK. A fault is reported once: a pass that merely keeps it is
 * PL_OK, and one that alters values that were already wrong is PL_UNDECIDED. */
pl_status pl_verifier_judge(pl_verifier *verifier, pl_graph *snapshot, const char *pass,
                            pl_findings *findings);

/* The pass whose fault stopped showing in the snapshot just judged, or NULL. */
const char *pl_verifier_healed(const pl_verifier *verifier);

#endif
