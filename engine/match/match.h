/* Pairs the ops of two graphs, ROOT and leaves included, and works out what became of the rest.
 * The cost is close to linear, and broken graphs, even cyclic ones, are matched like any other. */
#ifndef PL_MATCH_MATCH_H
#define PL_MATCH_MATCH_H

#include "ir/opaque.h"
#include "match/fields.h"
#include "match/side.h"

typedef enum pl_match_mode {
    PL_MATCH_SAME_RUN,  /* by magic and lineage; lineage that is missing is recovered */
    PL_MATCH_STRUCTURE, /* magics, lineage and the order of inputs are ignored */
    PL_MATCH_CLOSEST,   /* whichever of the two leaves fewer differences */
} pl_match_mode;

typedef struct pl_match_op pl_match_op;
typedef PL_VEC(pl_match_op *) pl_match_ops;

/* One function of one side. */
typedef struct pl_match_part {
    const pl_function *function;
    pl_side side;
    struct pl_match_part *twin;
    pl_match_op *ops; /* in list order */
    size_t count;
    pl_match_op **by_slot;
} pl_match_part;

struct pl_match_op {
    const pl_op *op;
    pl_match_part *part;
    pl_match_op *twin; /* the same op on the other side; NULL if it was removed or added */
    unsigned changes;  /* the pl_change_kinds between the twins, on both of them */
    int step;          /* its place in the list, from 1, not counting syncs and other markers */
    bool moved;        /* it runs at another step of a scheduled leaf */
    struct pl_match_link *rewrites; /* those that list it */
};

typedef struct pl_match_link {
    size_t rewrite; /* an index into the match's */
    struct pl_match_link *next;
} pl_match_link;

/* Ops that gave way to others: a fusion, a tiling, a removal (nothing after) or an insertion
 * (nothing before). Every op without a twin is in one. An op may be in several, and one with a twin
 * is listed where it was copied, merged into or reworked. Each list has producers first. */
typedef struct pl_match_rewrite {
    const char *rule; /* from lineage, or NULL */
    pl_match_ops ops[2];
} pl_match_rewrite;

/* `changed` and `unchanged` count pairs. Those that differ only in annotations are unchanged. */
typedef struct pl_match_counts {
    int64_t added, removed, changed, unchanged, annotated;
} pl_match_counts;

typedef struct pl_match {
    const pl_graph *graph[2];
    pl_match_mode mode;  /* never PL_MATCH_CLOSEST */
    pl_match_op *ops[2]; /* part by part */
    size_t op_count[2];
    pl_match_part *parts[2]; /* as pl_graph_part orders them */
    size_t part_count[2];
    PL_VEC(pl_match_rewrite) rewrites;
    pl_change_list arguments; /* incasts, outcasts and graph attributes that came or went */
    pl_match_counts counts;
    pl_map part_by_function[2], regrouped;
    pl_arena arena;
} pl_match;

/* The graphs must outlive the match. */
pl_match *pl_match_new(const pl_graph *before, const pl_graph *after, pl_match_mode mode);
void pl_match_free(pl_match *match);
/* Whether anything but annotations differs. */
bool pl_match_differs(const pl_match *match);

/* NULL if the function is not a part of that side's graph. */
pl_match_op *pl_match_find(const pl_match *match, pl_side side, const pl_function *function,
                           const pl_op *op);
/* The entry of another op of the same function. */
static inline pl_match_op *pl_match_beside(const pl_match_op *entry, const pl_op *op)
{
    return entry->part->by_slot[op->slot];
}

/* Whether the After side is the Before side cut into a ROOT and leaves. */
static inline bool pl_match_outlines(const pl_match *match)
{
    return match->graph[PL_AFTER]->root && !match->graph[PL_BEFORE]->root;
}

/* The part that a CALL runs, or NULL. */
pl_match_part *pl_match_callee(const pl_match *match, const pl_match_op *call);

static inline bool pl_op_is_bare(const pl_op *op)
{
    return op->input_count + op->output_count == 0 && !pl_op_is_opaque(op);
}

static inline bool pl_same_origin(const pl_op *a, const pl_op *b)
{
    return a->source.node == b->source.node && a->source.file == b->source.file &&
           a->source.line == b->source.line;
}

/* Equal for the set and the wait of one flag. */
static inline uint64_t pl_sync_key(pl_sync sync)
{
    return pl_hash_mix(pl_hash_mix(pl_hash_mix(0, sync.setter), sync.waiter), (uint64_t)sync.event);
}

/* The one entry that stands for a pair: the After op if there is one. */
static inline const pl_match_op *pl_match_representative(const pl_match_op *entry)
{
    return entry->twin && entry->part->side == PL_BEFORE ? entry->twin : entry;
}

/* Appends the ops that write its inputs, or that read its outputs, each as often as it does. */
void pl_match_neighbours(const pl_match_op *entry, bool consumers, pl_match_ops *neighbours);

/* Appends the changes between an op of either side and its twin, real ones first. */
void pl_match_changes(const pl_match *match, const pl_match_op *entry, pl_change_list *changes);
/* Appends what an op came from, or what it became: its twin, then the other side of its rewrites.
 */
void pl_match_relatives(const pl_match *match, const pl_match_op *entry, pl_match_ops *relatives);

#endif
