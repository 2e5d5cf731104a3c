/* A leaf that several CALLs share keeps the ops of one subgraph, so each of them also stands for an
 * op of every other. A CALL is given by its magic; one that is not the leaf's means the first. */
#ifndef PL_DIFF_SHARING_H
#define PL_DIFF_SHARING_H

#include "diff/diff.h"

typedef struct pl_sharing {
    int64_t count;      /* of the CALLs; 0 outside a leaf */
    const pl_op *call;  /* the one that was asked for, or NULL outside a leaf */
    const char *origin; /* the op's under that CALL, or NULL */
} pl_sharing;

/* `others`, unless it is NULL, gets the op's other origins, each once. */
pl_sharing pl_sharing_of(const pl_graph *graph, const pl_function *function, const pl_op *op,
                         int64_t call, pl_names *others);
pl_sharing pl_entry_sharing(const pl_match *match, const pl_match_op *entry, int64_t call,
                            pl_names *others);
/* " (+3 origins)", or nothing if the op has but one. Interned. */
const char *pl_more_origins_text(const pl_match *match, const pl_match_op *entry);

/* Across the pass that makes leaves: from an op that gave way to a CALL, the op of the leaf that
 * does its work, and `call` is set; from an op of a leaf, the one that it stands for under `call`.
 * NULL where the op has no such counterpart but its twin. */
const pl_match_op *pl_shared_counterpart(const pl_match *match, const pl_match_op *entry,
                                         int64_t *call);

#endif
