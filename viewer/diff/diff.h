/* The difference between two graphs, as groups of like rewrites and like changes. */
#ifndef PL_DIFF_DIFF_H
#define PL_DIFF_DIFF_H

#include "graph/history.h"
#include "match/match.h"

/* In the order in which they are listed. */
typedef enum pl_group_kind {
    PL_GROUP_REWRITE,    /* ops were added or removed */
    PL_GROUP_CHANGE,     /* fields of an op changed */
    PL_GROUP_REWIRING,   /* an op only follows a neighbour that was added or removed */
    PL_GROUP_ANNOTATION, /* only bookkeeping changed */
} pl_group_kind;

typedef struct pl_diff_item {
    const pl_match_rewrite *rewrite; /* or NULL, for a pair of ops */
    /* The After op of the pair. In a rewrite, the op that is unlike the others, or NULL. */
    const pl_match_op *op;
    const char *oddity; /* how it departs from the rest of its group, or NULL */
} pl_diff_item;

/* The strings are interned. */
typedef struct pl_diff_group {
    pl_group_kind kind;
    const char *title; /* "VIEW(VIEW) -> VIEW", "COPY_IN, ADD: address" */
    const char *gist;  /* the title without the opcodes to which a change was made: "address" */
    const char *rule;  /* from lineage, or NULL */
    PL_VEC(pl_diff_item) items; /* the odd ones first */
    size_t odd_count;
} pl_diff_group;

typedef struct pl_diff {
    pl_graph *graph[2];
    pl_match *match;
    PL_VEC(pl_diff_group) groups; /* those with odd ones first, then the largest */
    const pl_match_op *focus;     /* set by pl_diff_narrow */
    pl_match_ops surroundings;    /* the focus and the ops near it, nearest first */
} pl_diff;

/* Takes over both graphs. */
pl_diff *pl_diff_new(pl_graph *before, pl_graph *after, pl_match_mode mode);
/* Loads two moments that exist, each from its own history. */
pl_status pl_diff_of_moments(const pl_history *const history[2], const pl_moment *const moment[2],
                             pl_match_mode mode, pl_diff **out, pl_error *err);
/* What one pass did. Fails if either of its snapshots was not dumped. */
pl_status pl_diff_of_step(const pl_history *history, const pl_step *step, pl_diff **out,
                          pl_error *err);
void pl_diff_free(pl_diff *diff);

static inline bool pl_diff_establishes(const pl_diff *diff, pl_properties property)
{
    return pl_graph_has(diff->graph[PL_AFTER], property) &&
           !pl_graph_has(diff->graph[PL_BEFORE], property);
}

/* Takes N, root:N or leafK:N, and looks after the change first. */
pl_status pl_diff_find_op(const pl_diff *diff, const char *label, const pl_match_op **out,
                          pl_error *err);
/* Keeps only the items that touch the op's surroundings. */
void pl_diff_narrow(pl_diff *diff, const pl_match_op *focus);
/* The op and those within two steps above and below it, on both sides. A pair is listed once, by
 * its After op. */
void pl_match_surroundings(const pl_match *match, const pl_match_op *entry, pl_match_ops *ops);

/* "20 GenerateMoveOp", without the number outside the main strategy. Interned. */
const char *pl_step_title(const pl_step *step);
/* The op as --op takes it. Interned. */
const char *pl_match_op_label(const pl_match *match, const pl_match_op *entry);

#endif
