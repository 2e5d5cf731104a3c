/* The state of one comparison. Private to compare/. */
#ifndef PL_COMPARE_PAIRING_H
#define PL_COMPARE_PAIRING_H

#include "analysis/compare.h"

enum { PL_SIDE_A, PL_SIDE_B };

/* What is known of one record. */
typedef struct pl_entry {
    const pl_record *record;
    const pl_ints *sources;
    bool only_passes_on;     /* a move or a cast */
    bool is_partial;         /* a reduction or a matmul that another op goes on with */
    bool is_read;            /* by another record */
    bool leaves_origin;      /* an op of another origin reads it, or nothing does */
    size_t agreeing;         /* elements */
    const char *next_origin; /* the one other origin that reads it, or NULL */
    bool is_paired, differs;
    bool holds_unwritten;         /* where the other side has values */
    bool is_doubtful;             /* it differs, but perhaps only in padding */
    const char *difference;       /* in words, if it differs */
    const struct pl_entry *rival; /* the other side's, if it differs */
    size_t worst;                 /* its worst element, if it is paired whole */
    size_t pair;                  /* once paired */
} pl_entry;

typedef PL_VEC(pl_entry *) pl_entries;

typedef struct pl_pairing {
    pl_comparison *comparison;
    pl_entry *entries[2];
    size_t counts[2];
    pl_error *err;
    bool has_default_tolerance;
} pl_pairing;

static inline bool pl_entry_agrees(const pl_entry *entry)
{
    return entry->is_paired && !entry->differs &&
           (int64_t)entry->agreeing >= pl_ints_product(entry->record->shape);
}

/* A whole argument, or a file or an op that has only a name. */
static inline bool pl_record_is_named(const pl_record *record)
{
    return record->op == PL_NO_MAGIC;
}

typedef enum pl_proof {
    PL_PROOF_NONE,
    PL_PROOF_AGREEMENT, /* most tiles agree */
    PL_PROOF_COVER,     /* and there are enough of them to fill the larger tensors */
} pl_proof;

/* boxes.c: pairs what it can of two lists that may hold the same values, cut in different ways. */
/* Without the proof that is `needed`, it pairs nothing. */
pl_status pl_pair_group(pl_pairing *pairing, const pl_entries sides[2], pl_proof needed);
/* culprit.c */
void pl_pairing_conclude(pl_pairing *pairing);

#endif
