/* An op's life: back through each pass that made or changed it, and on to what it became. Where a
 * rewrite has several ops on its far side, the one that does the same work is followed. */
#ifndef PL_HISTORY_BLAME_H
#define PL_HISTORY_BLAME_H

#include "diff/diff.h"
#include "text/lines.h"

/* An op in words that outlive its graph. The strings are interned. */
typedef struct pl_op_mention {
    int64_t magic;
    int leaf; /* its program id, or -1 */
    bool in_root;
    uint64_t leaf_hash;
    int64_t call, call_count; /* the CALL under which it is meant or PL_NO_MAGIC, and of how many */
    const char *label;        /* as --op takes it; NULL if there is no op */
    const char *opcode, *text;
    const char *origin;        /* or NULL */
    const char *other_origins; /* under the other CALLs, each ending in a line break */
    const pl_attrs *notes;     /* of an opaque op, else NULL */
} pl_op_mention;

typedef enum pl_event_kind {
    PL_EVENT_CHANGED,
    PL_EVENT_CREATED,  /* out of nothing */
    PL_EVENT_REPLACED, /* one op gave way to another */
    PL_EVENT_REMOVED,
} pl_event_kind;

typedef struct pl_event {
    const pl_step *step;
    pl_event_kind kind;
    bool is_later;              /* than the snapshot that was asked about */
    bool is_merged;             /* the op that took its place was there already */
    bool is_shared;             /* one of the two is in a shared leaf, and stands for the other */
    pl_op_mention op[2];        /* by pl_side */
    const char *rule, *pattern; /* of the rewrite that it is in, or NULL */
    const char *others[2];      /* that rewrite's ops, counted by opcode, if there are several */
    pl_change_list changes;
} pl_event;

typedef struct pl_blame {
    pl_op_mention op;
    pl_op_mention first;     /* its earliest ancestor */
    PL_VEC(pl_event) events; /* in the order of the passes */
    pl_names gaps;           /* where the trail has holes, and why */
} pl_blame;

pl_op_mention pl_mention(const pl_graph *graph, const pl_function *function, const pl_op *op);
/* `entry` may be NULL. */
pl_op_mention pl_mention_entry(const pl_match *match, const pl_match_op *entry);
/* The same under one CALL of a shared leaf, as in diff/sharing.h. */
pl_op_mention pl_mention_under(const pl_match *match, const pl_match_op *entry, int64_t call);
/* NULL if that side has no such op. */
const pl_match_op *pl_mention_find(const pl_match *match, pl_side side, const pl_op_mention *op);
/* The op on the other side that is followed, or NULL if there is none. */
const pl_match_op *pl_closest_relative(const pl_match *match, const pl_match_op *entry);
/* The same, but into a shared leaf, which sets `call`, and out of one under that CALL. */
const pl_match_op *pl_relative_under(const pl_match *match, const pl_match_op *entry,
                                     int64_t *call);

/* Follows an op of the snapshot on one side of `step`. With no history there are no events. */
void pl_blame_op(const pl_history *history, const pl_series *series, const pl_step *step,
                 pl_side side, pl_op_mention op, pl_blame *blame);
/* The same for the op that `label` names in the earliest snapshot that has one. On failure there is
 * nothing to release. */
pl_status pl_blame_label(const pl_history *history, const pl_series *series, const char *label,
                         pl_blame *blame, pl_error *err);
void pl_blame_release(pl_blame *blame);

void pl_blame_lines(const pl_blame *blame, pl_lines *lines);
struct cJSON *pl_blame_json(const pl_blame *blame);
/* "changed: row offset 32 -> 24". Interned. */
const char *pl_event_summary(const pl_event *event);

#endif
