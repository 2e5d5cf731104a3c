/* Splits a subgraph into its form, which equal subgraphs share as a leaf, and the operands and
 * words that its CALL passes. Linear in the subgraph. */
#ifndef PL_TILE_OUTLINE_H
#define PL_TILE_OUTLINE_H

#include "tile/access_order.h"

/* An op or a tensor of the subgraph, and what it becomes in the leaf. */
typedef struct pl_outlined_op {
    const pl_op *model;
    pl_move move;
    const pl_attrs *attrs;
    const char *awaited_tokens, *produced_tokens;
} pl_outlined_op;

typedef struct pl_outlined_tensor {
    pl_tensor *model;
    bool written;
    bool used_whole; /* by an op that takes its extents from the tensor, not from the words */
    int group;       /* where the first group that addresses it starts */
    const pl_ints *shape, *raw_shape;
    const pl_syms *valid_shape, *dyn_offset;
} pl_outlined_tensor;

/* Starts as {0}, and can be drawn again and again. */
typedef struct pl_outline {
    PL_VEC(pl_outlined_op) ops;
    PL_VEC(pl_outlined_tensor) tensors; /* in order of first use */
    pl_tensor_list inputs, outputs;     /* DDR tensors: those only read, and those written */
    PL_VEC(const pl_sym *) words;
    PL_VEC(int64_t) group_sizes;
    /* Subgraphs can share a leaf exactly if their forms are equal. A form holds no magic, name or
     * DDR offset. It holds addresses of interned values, but its hash is the same in every run. */
    PL_VEC(uint64_t) form;
    uint64_t hash;
    pl_map tensor_index, op_index, word_of_expression;
} pl_outline;

/* `ops` are in topological order. */
void pl_outline_draw(pl_outline *outline, pl_op *const *ops, size_t count,
                     const pl_access_order *order);
/* Adds the ops, with their magics and lineage, and the ports to an empty function. */
void pl_outline_fill_leaf(const pl_outline *outline, pl_function *leaf);
void pl_outline_release(pl_outline *outline);

#endif
