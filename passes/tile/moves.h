/* Views and assembles, as the tile passes see them. Until GenerateMoveOp both are copies. */
#ifndef PL_TILE_MOVES_H
#define PL_TILE_MOVES_H

#include "dfx/pass.h"
#include "ir/boxes.h"

/* Marks writes that may overlap, so that their order in the list decides the result. */
#define PL_KEY_ORDERED "op_attr_ordered"

/* Whether the op must not change places with any other, though no tensor links them. */
bool pl_op_keeps_order(const pl_op *op);

/* A plain move only copies a box between stable tensors of one type, each of which fills its raw
 * tensor. It may run at any time between its producers and its consumers. */
bool pl_op_is_plain_view(pl_pass_context *cx, const pl_op *op);
bool pl_op_is_plain_assemble(pl_pass_context *cx, const pl_op *op);
/* A view that stages a matmul operand in L1, L0 or the bias table. */
bool pl_op_is_staging_view(const pl_op *op);
/* Whether the tensor is written only by plain assembles, and by at least one. */
bool pl_tensor_is_assembled(pl_pass_context *cx, const pl_tensor *tensor);
bool pl_any_boxes_meet(const pl_box_list *boxes);
/* False only if the tensor has at most one producer, or they all write boxes known to be apart. */
bool pl_writes_may_overlap(const pl_tensor *tensor);

/* Whether the move's offset is zero and both sides have one shape. */
bool pl_move_is_whole(const pl_op *op);
/* NULL for a symbolic offset. */
const pl_ints *pl_move_static_offset(const pl_op *op);
const pl_syms *pl_offsets_add(const pl_syms *a, const pl_syms *b);
/* What is valid of a box of the tensor. An extent of -1 reaches to the end. */
const pl_syms *pl_valid_in_box(const pl_tensor *tensor, const pl_syms *offset,
                               const pl_ints *shape);
const pl_syms *pl_view_valid_shape(const pl_op *view);
/* Has a view read the same values from another place. */
void pl_view_retarget(pl_pass_context *cx, pl_op *view, pl_tensor *source, const pl_syms *offset);

/* The view that made this view's source, if this one could read that one's source instead. */
pl_op *pl_view_mergeable_with(pl_pass_context *cx, const pl_op *view);
/* Does so, if the gate allows. */
void pl_view_merge(pl_pass_context *cx, pl_function *function, pl_op *view);

/* A new tensor of the same type, shape and valid shape. */
pl_tensor *pl_tensor_add_like(pl_function *function, const pl_tensor *model, pl_memory memory);
/* Adds a CONVERT between two tensors whose memories are set. */
pl_op *pl_convert_add(pl_function *function, pl_tensor *from, pl_tensor *to);

/* A pre-check: every view and assemble has one operand a side and an offset of their rank. */
void pl_check_moves(pl_check_context *check, const pl_graph *graph);

#endif
