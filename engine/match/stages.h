/* The steps of a match, in the order in which pl_match_new takes them. Private to this folder. */
#ifndef PL_MATCH_STAGES_H
#define PL_MATCH_STAGES_H

#include "match/match.h"

static inline void pl_match_pair(pl_match_op *before, pl_match_op *after)
{
    before->twin = after;
    after->twin = before;
}

static inline size_t pl_match_index(const pl_match *match, const pl_match_op *entry)
{
    return (size_t)(entry - match->ops[entry->part->side]);
}

/* Makes twins of the leaves that twin CALLs run, where both are still free. */
void pl_match_pair_callees(pl_match *match);
/* Appends a part's ops with producers first; false, and in list order, if it has a cycle. */
bool pl_match_order(const pl_match_part *part, pl_match_ops *order);

/* The incasts and outcasts that two functions share: by name, or by position where they have none.
 */
typedef struct pl_port_pair {
    const pl_tensor *tensor[2];
} pl_port_pair;
typedef PL_VEC(pl_port_pair) pl_port_pairs;
/* Appends to `pairs`, and describes the rest in `changes`. Either may be NULL. */
void pl_match_ports(const pl_function *before, const pl_function *after, pl_port_pairs *pairs,
                    pl_change_list *changes);

/* One of these three sets the twins of parts and ops. */
void pl_match_by_magic(pl_match *match);
void pl_match_by_structure(pl_match *match);
void pl_match_by_name(pl_match *match); /* for opaque graphs */
/* Adds the attributes in which two opaque graphs differ to the match's `arguments`. */
void pl_match_graph_details(pl_match *match);
/* Sets `changes` and `moved` on every pair. */
void pl_match_compare_twins(pl_match *match);
/* Fills `rewrites`. */
void pl_match_find_rewrites(pl_match *match);

/* These are parts of that step. The first gives an index into the rewrites. */
size_t pl_match_start_rewrite(pl_match *match, const char *rule);
void pl_match_join(pl_match *match, size_t rewrite, pl_match_op *entry);
/* Joins each opaque op to the removed ones that it says it stands for. */
void pl_match_follow_originals(pl_match *match);
/* Makes a rewrite of each flag or barrier that came or went. */
void pl_match_place_syncs(pl_match *match, const pl_match_part *part);
/* Gives each rewrite that only adds ops the ones that they serve. */
void pl_match_find_hosts(pl_match *match);

#endif
