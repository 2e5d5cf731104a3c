/* The order among ops that data edges do not express, and that calls and schedules must keep. */
#ifndef PL_TILE_ACCESS_ORDER_H
#define PL_TILE_ACCESS_ORDER_H

#include "ir/function.h"

/* By op slot. Release it with pl_access_order_release. */
typedef struct pl_access_order {
    pl_op_list *earlier;                    /* the ops that this one must follow */
    bool *awaited_within, *awaited_outside; /* some op of its subgraph, or of another, follows it */
    size_t count;
} pl_access_order;

/* Chains, in the given order, the ops that name one token, and the ops that touch one contested DDR
 * buffer. A buffer is contested if its writes may overlap, an op works on it in place, several
 * tensors lie on it, it is an incast that is written, or one subgraph both writes and reads it. */
pl_access_order pl_access_order_find(const pl_function *function, const pl_op_list *order);
void pl_access_order_release(pl_access_order *order);

#endif
