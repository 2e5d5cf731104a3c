#ifndef PL_DIFF_GROUPS_H
#define PL_DIFF_GROUPS_H

#include "diff/diff.h"

/* Fills the diff's groups from its match. */
void pl_diff_find_groups(pl_diff *diff);

/* Sets the oddity of each item that departs from what most of its group do. */
void pl_group_mark_odd(const pl_match *match, pl_diff_group *group);
/* Whether so few among so many are an exception, rather than a second rule. */
bool pl_is_rare(size_t few, size_t many);

#endif
