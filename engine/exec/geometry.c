/* Where a box lies: valid extents, offsets, raw shapes and bounds.
 * What a leaf says about its ports is true of its first call only, so for anything that does not
 * come from a move attribute the caller's operand is asked instead. */
#include "exec/machine.h"

#include "ir/query.h"

static void prefer_caller(pl_frame **frame, const pl_tensor **tensor)
{
    const pl_tensor *outer = (*frame)->outer ? (*frame)->outer[(*tensor)->slot] : NULL;
    if (outer) {
        *tensor = outer;
        *frame = (*frame)->caller;
    }
}

static const char *dims_text(const pl_dims *dims)
{
    return pl_ints_text(pl_ints_of(dims->at, dims->rank));
}

void pl_extent_clamp(const pl_tensor *tensor, pl_dims *extent)
{
    const bool comparable = tensor->shape->count == extent->rank;
    for (int axis = 0; axis < extent->rank; axis++) {
        extent->at[axis] = PL_MAX(extent->at[axis], 0);
        if (comparable && tensor->shape->at[axis] >= 0)
            extent->at[axis] = PL_MIN(extent->at[axis], tensor->shape->at[axis]);
    }
}

/* The static shape, with each dynamic axis as long as the buffer's. */
static pl_status extent_of_shape(pl_frame *frame, const pl_tensor *tensor, pl_dims *extent)
{
    PL_TRY(pl_dims_of(frame->machine, tensor->shape, extent));
    const pl_ints *bound = frame->raw_shapes[tensor->raw->slot];
    for (int axis = 0; axis < extent->rank; axis++) {
        if (extent->at[axis] >= 0)
            continue;
        if (!bound || bound->count != extent->rank || bound->at[axis] < 0)
            return pl_fail(frame->machine->err, PL_UNDECIDED,
                           "nothing gives the dynamic extent of %%%lld", (long long)tensor->magic);
        extent->at[axis] = bound->at[axis];
    }
    return PL_OK;
}

pl_status pl_extent_declared(pl_frame *frame, const pl_tensor *tensor, pl_dims *extent)
{
    prefer_caller(&frame, &tensor);
    if (!tensor->valid_shape)
        return extent_of_shape(frame, tensor, extent);
    const pl_status status = pl_evaluate_all(frame, tensor->valid_shape, extent);
    /* A ROOT's tensor may be described in the terms of a leaf that uses it. */
    if (status == PL_UNDECIDED && frame->plan.function->level == PL_LEVEL_ROOT)
        return extent_of_shape(frame, tensor, extent);
    PL_TRY(status);
    if (extent->rank != tensor->shape->count)
        return pl_fail(frame->machine->err, PL_FAULT, "%%%lld is %s, but its valid shape is %s",
                       (long long)tensor->magic, pl_ints_text(tensor->shape), dims_text(extent));
    pl_extent_clamp(tensor, extent);
    return PL_OK;
}

pl_status pl_extent_current(pl_frame *frame, const pl_tensor *tensor, pl_dims *extent)
{
    const pl_ints *known = frame->extents[tensor->slot];
    return known ? pl_dims_of(frame->machine, known, extent)
                 : pl_extent_declared(frame, tensor, extent);
}

pl_status pl_extent_whole(pl_frame *frame, const pl_tensor *tensor, pl_dims *extent)
{
    prefer_caller(&frame, &tensor);
    if (pl_ints_product(tensor->shape) >= 0)
        return pl_dims_of(frame->machine, tensor->shape, extent);
    PL_TRY(pl_extent_declared(frame, tensor, extent));
    for (int axis = 0; axis < extent->rank; axis++)
        extent->at[axis] = PL_MAX(extent->at[axis], PL_MIN(tensor->shape->at[axis], INT32_MAX));
    return PL_OK;
}

static pl_status offset_of(pl_frame *frame, const pl_tensor *tensor, pl_dims *offset)
{
    prefer_caller(&frame, &tensor);
    if (tensor->dyn_offset) {
        const pl_status status = pl_evaluate_all(frame, tensor->dyn_offset, offset);
        if (status != PL_UNDECIDED || frame->plan.function->level != PL_LEVEL_ROOT)
            return status;
    }
    *offset = (pl_dims){tensor->shape->count};
    return tensor->offset ? pl_dims_of(frame->machine, tensor->offset, offset) : PL_OK;
}

static const pl_syms *raw_shape_in_copies(const pl_tensor *tensor)
{
    PL_EACH_USE (use, tensor->producers)
        if (use->op->move.kind == PL_MOVE_COPY_OUT && use->op->move.raw_shape)
            return use->op->move.raw_shape;
    return NULL;
}

/* Only strides need the inner axes. The first stays open, as the buffer grows along it. */
static pl_status find_dynamic_shape(pl_frame *frame, const pl_tensor *tensor, pl_dims *shape)
{
    const pl_raw *raw = tensor->raw;
    bool needed = false;
    for (int axis = 1; axis < shape->rank; axis++)
        needed = needed || shape->at[axis] < 0;
    if (!needed)
        return PL_OK;
    for (const pl_tensor *other = raw->first_tensor; other; other = other->next_on_raw)
        if (other->shape == raw->shape && other->valid_shape && pl_tensor_is_used(other) &&
            tensor->shape != raw->shape)
            tensor = other;
    const pl_syms *copied = raw_shape_in_copies(tensor);
    pl_dims found;
    PL_TRY(copied && !tensor->valid_shape ? pl_evaluate_all(frame, copied, &found)
                                          : pl_extent_declared(frame, tensor, &found));
    for (int axis = 1; axis < PL_MIN(shape->rank, found.rank); axis++)
        if (shape->at[axis] < 0)
            shape->at[axis] = found.at[axis];
    return PL_OK;
}

static pl_status raw_shape_of(pl_frame *frame, const pl_tensor *tensor, pl_dims *shape)
{
    prefer_caller(&frame, &tensor);
    const pl_ints **known = &frame->raw_shapes[tensor->raw->slot];
    PL_TRY(pl_dims_of(frame->machine, *known ? *known : tensor->raw->shape, shape));
    if (*known)
        return PL_OK;
    PL_TRY(find_dynamic_shape(frame, tensor, shape));
    *known = pl_dims_intern(frame->machine, shape);
    return PL_OK;
}

static pl_status out_of_bounds(pl_machine *machine, const pl_region *region, const char *limit)
{
    const pl_raw *raw = region->tensor->raw;
    machine->run->out_of_bounds = true;
    return pl_fail(machine->err, PL_FAULT, "the box %s at %s lies outside %%%lld%s%s%s, which %s",
                   dims_text(&region->extent), dims_text(&region->offset),
                   (long long)region->tensor->magic, raw->symbol ? " (" : "",
                   raw->symbol ? raw->symbol : "", raw->symbol ? ")" : "", limit);
}

/* Sets the strides and the ends of a box that is not empty. */
static pl_status measure(pl_machine *machine, pl_region *region, const pl_dims *shape)
{
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        const int64_t low = region->offset.at[axis], high = low + region->extent.at[axis];
        const int64_t size = axis == 0 && shape->at[0] < 0 ? high : shape->at[axis];
        if (low < 0 || high > size)
            return out_of_bounds(machine, region, pl_intern_format("is %s", dims_text(shape)));
        if (size > PL_MAX_ELEMENTS / stride)
            return pl_fail(machine->err, PL_BAD_INPUT, "%%%lld has more than %lld elements",
                           (long long)region->tensor->magic, (long long)PL_MAX_ELEMENTS);
        region->strides[axis] = stride;
        region->start += low * stride;
        region->end += (high - 1) * stride;
        stride *= size;
    }
    region->end++;
    return PL_OK;
}

/* Where in its buffer a raw tensor starts. The count of links bounds a cycle among them. */
static pl_status base_of(pl_frame *frame, const pl_raw *raw, int64_t *base)
{
    *base = 0;
    const pl_tensor *const *anchors = frame->plan.anchors;
    for (size_t links = frame->plan.order.count; anchors && anchors[raw->slot] && links; links--) {
        const pl_tensor *anchor = anchors[raw->slot];
        pl_region first = {anchor};
        pl_dims shape;
        PL_TRY(offset_of(frame, anchor, &first.offset));
        PL_TRY(raw_shape_of(frame, anchor, &shape));
        first.extent.rank = shape.rank;
        for (int axis = 0; axis < shape.rank; axis++)
            first.extent.at[axis] = 1;
        PL_TRY(measure(frame->machine, &first, &shape));
        *base += first.start;
        raw = anchor->raw;
    }
    return PL_OK;
}

/* Arrives with the tensor, the offset and the extent set. */
static pl_status place(pl_frame *frame, const pl_dims *shape, pl_region *region)
{
    pl_machine *machine = frame->machine;
    const pl_tensor *tensor = region->tensor;
    if (region->offset.rank != shape->rank || region->extent.rank != shape->rank)
        return pl_fail(machine->err, PL_FAULT, "the box %s at %s has other axes than %%%lld, %s",
                       dims_text(&region->extent), dims_text(&region->offset),
                       (long long)tensor->magic, dims_text(shape));
    pl_buffer *buffer = region->buffer = pl_buffer_of(frame, tensor);
    region->count = pl_dims_count(&region->extent);
    if (region->count == 0)
        return PL_OK;
    PL_TRY(base_of(frame, tensor->raw, &region->start));
    region->end = region->start;
    PL_TRY(measure(machine, region, shape));
    if (region->end > buffer->count && !buffer->grows)
        return out_of_bounds(machine, region,
                             pl_intern_format("has %lld elements", (long long)buffer->count));
    return PL_OK;
}

pl_status pl_locate(pl_frame *frame, const pl_tensor *tensor, const pl_dims *extent,
                    pl_region *region)
{
    *region = (pl_region){.tensor = tensor, .extent = *extent};
    pl_dims shape;
    PL_TRY(offset_of(frame, tensor, &region->offset));
    PL_TRY(raw_shape_of(frame, tensor, &shape));
    return place(frame, &shape, region);
}

static bool copies_ddr(const pl_op *op, const pl_tensor *tensor)
{
    return (op->move.kind == PL_MOVE_COPY_IN || op->move.kind == PL_MOVE_COPY_OUT) &&
           !pl_memory_is_on_chip(tensor->memory);
}

static pl_status offset_of_move(pl_frame *frame, const pl_op *op, const pl_tensor *tensor,
                                pl_dims *offset)
{
    const pl_move *move = &op->move;
    if (tensor->raw->magic == PL_SHARED_SPILL_MAGIC && move->kind == PL_MOVE_COPY_OUT) {
        *offset = (pl_dims){tensor->shape->count};
        return PL_OK;
    }
    if (move->dyn_offset && move->dyn_offset->count > 0)
        PL_TRY(pl_evaluate_all(frame, move->dyn_offset, offset));
    else if (move->offset && move->offset->count > 0)
        PL_TRY(pl_dims_of(frame->machine, move->offset, offset));
    else
        return offset_of(frame, tensor, offset);
    if (!copies_ddr(op, tensor))
        return PL_OK;
    if (pl_frame_has(frame, PL_PROP_RELATIVE_COPIES)) {
        pl_dims own;
        PL_TRY(offset_of(frame, tensor, &own));
        for (int axis = 0; axis < PL_MIN(own.rank, offset->rank); axis++)
            offset->at[axis] += own.at[axis];
    }
    /* A literal is the first call's, unless a recorded rewrite found that all calls agree on it. */
    if (frame->call != frame->first_call && frame->outer[tensor->slot] && !op->lineage.pass &&
        frame->caller->plan.function->type == PL_FUNCTION_STATIC &&
        pl_syms_to_ints(pl_move_offset(move)))
        return pl_call_adjust_offset(frame, tensor, offset);
    return PL_OK;
}

pl_status pl_offset_within(pl_frame *frame, const pl_op *op, const pl_tensor *tensor,
                           pl_dims *offset)
{
    pl_dims own;
    PL_TRY(offset_of_move(frame, op, tensor, offset));
    PL_TRY(offset_of(frame, tensor, &own));
    for (int axis = 0; axis < PL_MIN(own.rank, offset->rank); axis++)
        offset->at[axis] -= own.at[axis];
    return PL_OK;
}

pl_status pl_locate_moved(pl_frame *frame, const pl_op *op, const pl_tensor *tensor,
                          const pl_dims *extent, pl_region *region)
{
    *region = (pl_region){.tensor = tensor, .extent = *extent};
    PL_TRY(offset_of_move(frame, op, tensor, &region->offset));
    const pl_syms *stated = op->move.raw_shape;
    const bool states_strides =
        stated && stated->count == extent->rank && copies_ddr(op, tensor) &&
        (pl_frame_has(frame, PL_PROP_COMPLETE_COPIES) || tensor->raw->shape->count != extent->rank);
    pl_dims shape = {0}, stored;
    if (states_strides)
        PL_TRY(pl_evaluate_all(frame, stated, &shape));
    bool open = !states_strides;
    for (int axis = 0; !open && axis < shape.rank; axis++)
        open = shape.at[axis] < 0;
    if (open) {
        PL_TRY(raw_shape_of(frame, tensor, &stored));
        for (int axis = 0; shape.rank == stored.rank && axis < shape.rank; axis++)
            stored.at[axis] = shape.at[axis] < 0 ? stored.at[axis] : shape.at[axis];
        shape = stored;
    }
    return place(frame, &shape, region);
}
