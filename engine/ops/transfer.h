/* The boxes that an op declares it copies, in a graph whose valid shapes are binding. */
#ifndef PL_OPS_TRANSFER_H
#define PL_OPS_TRANSFER_H

#include "ops/ops.h"

/* Where a box starts, in a raw tensor of the shape `stored`. */
typedef struct pl_corner {
    const pl_tensor *tensor;
    const pl_syms *offset, *stored;
} pl_corner;

typedef struct pl_transfer {
    pl_corner from, to;
    const pl_syms *extent; /* along the result's axes */
    const pl_ints *order;  /* result axis k is source axis at[k] */
    bool reorders;
} pl_transfer;

pl_corner pl_tensor_corner(const pl_tensor *tensor);
/* The valid shape, kept between 0 and the shape. */
const pl_syms *pl_tensor_extent(const pl_tensor *tensor);
/* False unless the op is a plain read, write or transpose whose parts all have one rank. */
bool pl_op_transfer(const pl_op *op, pl_transfer *transfer);

#endif
