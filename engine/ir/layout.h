/* Where a layout puts the elements of a raw tensor. NZ keeps [.., M, N] as [.., N/c, M, c], where c
 * elements fill a block, and pads M and N to whole blocks. Every other layout is row by row. */
#ifndef PL_IR_LAYOUT_H
#define PL_IR_LAYOUT_H

#include "base/intern.h"
#include "ir/types.h"

/* With the padding; -1 if the shape is dynamic. */
int64_t pl_stored_bytes(pl_dtype dtype, pl_layout layout, const pl_ints *shape);

/* Elements that follow each other both row by row and in memory. */
typedef struct pl_stored_run {
    int64_t place, length;
} pl_stored_run;

/* The run that starts with this row-major element of a static shape. */
pl_stored_run pl_stored_run_at(pl_dtype dtype, pl_layout layout, const pl_ints *shape,
                               int64_t element);

#endif
