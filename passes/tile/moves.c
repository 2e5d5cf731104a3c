#include "tile/moves.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/build.h"
#include "ops/keys.h"

bool pl_op_keeps_order(const pl_op *op)
{
    return !pl_op_is_pure(op) || pl_attrs_flag(op->attrs, PL_KEY_ORDERED);
}

static bool is_well_formed(const pl_op *op)
{
    const int rank = op->move.dyn_offset ? op->move.dyn_offset->count
                     : op->move.offset   ? op->move.offset->count
                                         : -1;
    return op->input_count == 1 && op->output_count == 1 && op->inputs[0]->shape->count == rank &&
           op->outputs[0]->shape->count == rank &&
           (!op->move.valid_shape || op->move.valid_shape->count == rank);
}

static bool is_plain_move(pl_pass_context *cx, const pl_op *op)
{
    if (!is_well_formed(op) || pl_op_keeps_order(op))
        return false;
    const pl_tensor *from = op->inputs[0], *to = op->outputs[0];
    return from->raw->dtype == to->raw->dtype && pl_tensor_fills_raw(from) &&
           pl_tensor_fills_raw(to) && pl_tensor_is_stable(cx, from) && pl_tensor_is_stable(cx, to);
}

bool pl_op_is_plain_view(pl_pass_context *cx, const pl_op *op)
{
    return op->opcode == PL_OP_VIEW && is_plain_move(cx, op) &&
           op->outputs[0]->producers.count == 1;
}

bool pl_op_is_plain_assemble(pl_pass_context *cx, const pl_op *op)
{
    return op->opcode == PL_OP_ASSEMBLE && !pl_attrs_find(op->attrs, PL_KEY_ATOMIC_ADD) &&
           is_plain_move(cx, op);
}

bool pl_op_is_staging_view(const pl_op *op)
{
    return op->opcode == PL_OP_VIEW && op->move.to != PL_MEM_UB &&
           pl_memory_is_on_chip(op->move.to);
}

bool pl_tensor_is_assembled(pl_pass_context *cx, const pl_tensor *tensor)
{
    PL_EACH_USE (use, tensor->producers)
        if (!pl_op_is_plain_assemble(cx, use->op))
            return false;
    return tensor->producers.count > 0;
}

bool pl_any_boxes_meet(const pl_box_list *boxes)
{
    pl_box_index *index = pl_box_index_new(boxes->at, boxes->count);
    pl_box_list found = {0};
    for (size_t i = 0; i < boxes->count && found.count <= 1; i++) {
        found.count = 0;
        pl_box_index_find(index, boxes->at[i], &found);
    }
    const bool meet = found.count > 1;
    PL_VEC_FREE(&found);
    pl_box_index_free(index);
    return meet;
}

static bool is_partial_write(const pl_op *op, const pl_tensor *target)
{
    const pl_syms *offset = pl_move_offset(&op->move);
    return pl_op_in_family(op, PL_FAMILY_WRITE) && offset && op->input_count > 0 &&
           offset->count == target->shape->count && offset->count <= PL_MAX_RANK &&
           offset->count == op->inputs[0]->shape->count;
}

/* Measured from another write, so that tiles at i*8 and i*8+4 are seen to be apart. Where the
 * distance is not a constant, the box takes the whole axis. */
static pl_box written_box(const pl_op *op, const pl_syms *origin)
{
    const int64_t far = PL_MAX_ELEMENTS;
    const pl_syms *offset = pl_move_offset(&op->move);
    int64_t start[PL_MAX_RANK], extent[PL_MAX_RANK];
    for (int axis = 0; axis < offset->count; axis++) {
        int64_t distance = 0;
        const bool known =
            pl_sym_is_int(pl_sym_sub(offset->at[axis], origin->at[axis]), &distance) &&
            distance > -far && distance < far;
        start[axis] = known ? far + distance : 0;
        extent[axis] = known ? op->inputs[0]->shape->at[axis] : -1;
    }
    return (pl_box){pl_ints_of(start, offset->count), pl_ints_of(extent, offset->count), NULL};
}

bool pl_writes_may_overlap(const pl_tensor *tensor)
{
    if (tensor->producers.count < 2)
        return false;
    PL_EACH_USE (use, tensor->producers)
        if (!is_partial_write(use->op, tensor))
            return true;
    pl_box_list boxes = {0};
    const pl_syms *origin = pl_move_offset(&tensor->producers.first->op->move);
    PL_EACH_USE (use, tensor->producers)
        PL_PUSH(&boxes, written_box(use->op, origin));
    const bool overlap = pl_any_boxes_meet(&boxes);
    PL_VEC_FREE(&boxes);
    return overlap;
}

const pl_ints *pl_move_static_offset(const pl_op *op)
{
    return op->move.dyn_offset ? pl_syms_to_ints(op->move.dyn_offset) : op->move.offset;
}

bool pl_move_is_whole(const pl_op *op)
{
    if (op->inputs[0]->shape != op->outputs[0]->shape)
        return false;
    const pl_ints *offset = pl_move_static_offset(op);
    return offset && pl_ints_all(offset, 0);
}

const pl_syms *pl_offsets_add(const pl_syms *a, const pl_syms *b)
{
    const pl_sym *sums[PL_MAX_RANK];
    for (int axis = 0; axis < a->count; axis++)
        sums[axis] = pl_sym_add(a->at[axis], b->at[axis]);
    return pl_syms_of(sums, a->count);
}

const pl_syms *pl_valid_in_box(const pl_tensor *tensor, const pl_syms *offset, const pl_ints *shape)
{
    const pl_syms *valid = pl_tensor_valid_shape(tensor);
    const pl_sym *extents[PL_MAX_RANK];
    for (int axis = 0; axis < shape->count; axis++)
        extents[axis] = pl_sym_window(valid->at[axis], offset->at[axis], shape->at[axis]);
    return pl_syms_of(extents, shape->count);
}

const pl_syms *pl_view_valid_shape(const pl_op *view)
{
    if (view->move.valid_shape)
        return view->move.valid_shape;
    return pl_valid_in_box(view->inputs[0], pl_move_offset(&view->move), view->outputs[0]->shape);
}

void pl_view_retarget(pl_pass_context *cx, pl_op *view, pl_tensor *source, const pl_syms *offset)
{
    /* The new source would imply another valid shape, unless all of the box is valid in both. */
    const pl_syms *valid = pl_view_valid_shape(view);
    if (!pl_tensor_is_full(source) || pl_syms_to_ints(valid) != view->outputs[0]->shape)
        view->move.valid_shape = valid;
    pl_op_set_input(view, 0, source);
    pl_move_set_offset(&view->move, offset);
    pl_rewrite_touch(cx, view);
}

/* A view may declare more valid than its source has, and so read elements that were never written.
 * Through a merged view, those might lie outside the buffer. */
static bool stays_in_bounds(const pl_op *view, const pl_op *earlier)
{
    const pl_tensor *middle = view->inputs[0];
    return pl_tensor_is_full(middle) || pl_move_is_whole(earlier) ||
           pl_view_valid_shape(view) ==
               pl_valid_in_box(middle, pl_move_offset(&view->move), view->outputs[0]->shape);
}

pl_op *pl_view_mergeable_with(pl_pass_context *cx, const pl_op *view)
{
    if (!pl_op_is_plain_view(cx, view))
        return NULL;
    pl_op *earlier = pl_tensor_producer(view->inputs[0]);
    if (!earlier || !pl_op_is_plain_view(cx, earlier) || pl_op_is_staging_view(earlier))
        return NULL;
    return stays_in_bounds(view, earlier) ? earlier : NULL;
}

void pl_view_merge(pl_pass_context *cx, pl_function *function, pl_op *view)
{
    const pl_op *earlier = pl_view_mergeable_with(cx, view);
    if (!earlier || !pl_rewrite_begin(cx, function, "view-of-view", view))
        return;
    pl_rewrite_absorb(cx, earlier);
    pl_tensor *middle = view->inputs[0];
    pl_view_retarget(cx, view, earlier->inputs[0],
                     pl_offsets_add(pl_move_offset(&earlier->move), pl_move_offset(&view->move)));
    pl_remove_dead_producers(function, middle);
}

pl_tensor *pl_tensor_add_like(pl_function *function, const pl_tensor *model, pl_memory memory)
{
    pl_tensor *tensor = pl_tensor_add(function, model->raw->dtype, model->shape);
    tensor->valid_shape = model->valid_shape;
    tensor->memory = tensor->wanted_memory = memory;
    return tensor;
}

pl_op *pl_convert_add(pl_function *function, pl_tensor *from, pl_tensor *to)
{
    pl_op *op = pl_op_add(function, PL_OP_CONVERT, &from, 1, &to, 1);
    op->move = (pl_move){.kind = PL_MOVE_CONVERT, .from = from->memory, .to = to->memory};
    return op;
}

void pl_check_moves(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main)
        if ((op->opcode == PL_OP_VIEW || op->opcode == PL_OP_ASSEMBLE) && !is_well_formed(op))
            pl_check_fail(check, graph->main, op, "move-form",
                          "it needs one input, one output and an offset, all of one rank");
}
