#ifndef PL_DIFF_GROUPS_H
#define PL_DIFF_GROUPS_H

#include "diff/diff.h"

/* Fills the diff's groups from its match. */
void pl_diff_find_groups(pl_diff *diff);

/* Sets the oddity of each item that the graph around it contradicts. */
void pl_diff_mark_slips(pl_diff *diff);
/* The tensor of which a tile's input is a view, or NULL. */
const pl_tensor *pl_tile_source(const pl_op *tile, int input);
/* Sets the oddity of each item that departs from what most of its group do. */
void pl_group_mark_odd(const pl_match *match, pl_diff_group *group);
/* Whether a change only follows from others: which op writes an argument, or waits for which. */
bool pl_topic_is_incidental(const char *topic);
/* Whether so few among so many are an exception, rather than a second rule. */
bool pl_is_rare(size_t few, size_t many);

#endif
