/* Finds the boxes that meet a given box, in logarithmic time per box found. */
#ifndef PL_IR_BOXES_H
#define PL_IR_BOXES_H

#include "ir/function.h"

/* An extent of -1 has no end. All boxes of one index have the same rank. */
typedef struct pl_box {
    const pl_ints *offset, *shape;
    void *owner;
} pl_box;
typedef PL_VEC(pl_box) pl_box_list;

bool pl_boxes_meet(pl_box a, pl_box b);

typedef struct pl_box_index pl_box_index;
pl_box_index *pl_box_index_new(const pl_box *boxes, size_t count);
void pl_box_index_free(pl_box_index *index);
/* Appends in the order in which the boxes were given. */
void pl_box_index_find(const pl_box_index *index, pl_box query, pl_box_list *found);

/* Indexes each raw tensor on first use, so it holds only while no tensor moves. Starts as {0}. */
typedef struct pl_overlaps {
    pl_map by_raw;
    PL_VEC(pl_box_index *) indexes;
} pl_overlaps;

/* The other used tensors on the same raw tensor whose boxes meet this one's. A symbolic offset may
 * be anywhere on its axis. */
void pl_overlaps_find(pl_overlaps *overlaps, const pl_tensor *tensor, pl_tensor_list *found);
void pl_overlaps_release(pl_overlaps *overlaps);

#endif
