/* The ops that address memory themselves: views and loads, assembles and stores, and reshapes. */
#include "exec/machine.h"

#include "ops/kernels.h"
#include "ops/keys.h"

#define KEY_COPY_MODE "op_attr_copy_in_mode"
#define KEY_UPDATE_MODE "op_attr_rmw_mode"

enum { COPY_SWAPS_LEADING_AXES = 3 };

typedef enum update { UPDATE_ADD, UPDATE_MAX, UPDATE_MIN, UPDATE_NONE } update;

/* Such an op is not run as a copy, which would hide a misplaced alias. */
static bool moves_nothing(const pl_frame *frame, const pl_op *op)
{
    return pl_op_has_trait(op, PL_MAY_ALIAS) &&
           pl_buffer_of(frame, op->inputs[0]) == pl_buffer_of(frame, op->outputs[0]);
}

static bool obeys_declarations(const pl_frame *frame)
{
    return pl_frame_has(frame, PL_PROP_VALID_SHAPES);
}

static void set_extent(pl_frame *frame, const pl_tensor *tensor, const pl_dims *extent)
{
    frame->extents[tensor->slot] = pl_dims_intern(frame->machine, extent);
}

static pl_status take_array(pl_machine *machine, const pl_dims *extent, pl_array *array)
{
    void *values;
    const int64_t count = pl_dims_count(extent);
    PL_TRY(pl_scratch_take(machine, count, sizeof(double), &values));
    *array = (pl_array){array->dtype, pl_dims_intern(machine, extent), (size_t)count, values};
    return PL_OK;
}

/* Cuts the array, or extends it with unwritten elements. */
static pl_status refit(pl_machine *machine, pl_array *array, const pl_dims *extent)
{
    const pl_array old = *array;
    PL_TRY(take_array(machine, extent, array));
    for (size_t k = 0; k < array->count; k++)
        array->values[k] = pl_unwritten();
    if (old.count == 0 || array->count == 0)
        return PL_OK;
    int64_t to[PL_MAX_RANK], from[PL_MAX_RANK], common[PL_MAX_RANK];
    pl_shape_strides(array->shape, to);
    pl_shape_strides(old.shape, from);
    for (int axis = 0; axis < extent->rank; axis++)
        common[axis] = PL_MIN(extent->at[axis], old.shape->at[axis]);
    pl_copy_strided(array->values, to, old.values, from, common, extent->rank);
    return PL_OK;
}

pl_status pl_store_result(pl_frame *frame, const pl_tensor *tensor, const pl_array *result)
{
    pl_machine *machine = frame->machine;
    pl_array fitted = *result;
    pl_dims extent;
    PL_TRY(obeys_declarations(frame) ? pl_extent_declared(frame, tensor, &extent)
                                     : pl_dims_of(machine, result->shape, &extent));
    if (extent.rank != result->shape->count)
        return pl_fail(machine->err, PL_FAULT, "it gives %s, but %%%lld is %s",
                       pl_ints_text(result->shape), (long long)tensor->magic,
                       pl_ints_text(tensor->shape));
    pl_region region;
    PL_TRY(pl_locate(frame, tensor, &extent, &region));
    set_extent(frame, tensor, &extent);
    if (frame->extents[tensor->slot] != result->shape)
        PL_TRY(refit(machine, &fitted, &extent));
    return pl_store(machine, &region, fitted.values);
}

static void round_to(const pl_machine *machine, pl_dtype dtype, const pl_array *source,
                     pl_array *array)
{
    array->dtype = dtype;
    if (machine->options.rounder)
        pl_rounder_move(machine, source, array);
    else if (machine->options.mode == PL_DEVICE || !pl_dtype_is_float(dtype))
        pl_dtype_round_all(dtype, array->values, array->count);
}

/* A move between types converts, and one that leaves an integer accumulator dequantises. */
static pl_status convert(pl_frame *frame, const pl_op *op, pl_array *array)
{
    pl_machine *machine = frame->machine;
    const pl_dtype dtype = op->outputs[0]->raw->dtype;
    if (array->dtype == dtype)
        return PL_OK;
    const pl_array source = *array;
    PL_TRY(pl_scratch_copy(machine, array));
    if (array->dtype == PL_INT32 && dtype == PL_FP16 && op->inputs[0]->memory == PL_MEM_L0C) {
        pl_array scales;
        if (op->input_count > 1) {
            pl_dims extent;
            pl_region region;
            PL_TRY(pl_extent_current(frame, op->inputs[1], &extent));
            PL_TRY(pl_locate(frame, op->inputs[1], &extent, &region));
            PL_TRY(pl_load(machine, &region, &scales));
        }
        PL_TRY(pl_dequantise(op, array, op->input_count > 1 ? &scales : NULL, machine->err));
    }
    round_to(machine, dtype, &source, array);
    return PL_OK;
}

/* The first of the two adjacent axes that a read exchanges, or -1. */
static int swapped_axis(const pl_op *op)
{
    const int rank = op->outputs[0]->shape->count;
    if (rank >= 2 &&
        (pl_op_has_trait(op, PL_TRANSPOSES) || pl_attrs_flag(op->attrs, PL_KEY_L0_TRANSPOSE)))
        return rank - 2;
    return rank == 3 && pl_attrs_int(op->attrs, KEY_COPY_MODE, 0) == COPY_SWAPS_LEADING_AXES ? 0
                                                                                             : -1;
}

static void swap_pair(int64_t *items, int axis, int count)
{
    if (axis < 0 || axis + 1 >= count)
        return;
    const int64_t first = items[axis];
    items[axis] = items[axis + 1];
    items[axis + 1] = first;
}

static pl_status transpose(pl_machine *machine, pl_array *array, int axis, const pl_dims *extent)
{
    const pl_array old = *array;
    PL_TRY(take_array(machine, extent, array));
    int64_t to[PL_MAX_RANK], from[PL_MAX_RANK];
    pl_shape_strides(array->shape, to);
    pl_shape_strides(old.shape, from);
    swap_pair(from, axis, extent->rank);
    pl_copy_strided(array->values, to, old.values, from, extent->at, extent->rank);
    return PL_OK;
}

/* What is left of the source's valid extent from the offset on. */
static pl_status window_of(pl_frame *frame, const pl_op *op, int swapped, pl_dims *extent)
{
    pl_dims offset;
    PL_TRY(pl_extent_current(frame, op->inputs[0], extent));
    PL_TRY(pl_offset_within(frame, op, op->inputs[0], &offset));
    for (int axis = 0; axis < PL_MIN(offset.rank, extent->rank); axis++)
        extent->at[axis] -= offset.at[axis];
    swap_pair(extent->at, swapped, extent->rank);
    return PL_OK;
}

/* In the axes of the result. */
static pl_status extent_read(pl_frame *frame, const pl_op *op, int swapped, pl_dims *extent)
{
    const pl_tensor *result = op->outputs[0];
    const bool loads_ddr =
        op->move.kind == PL_MOVE_COPY_IN && !pl_memory_is_on_chip(op->inputs[0]->memory);
    if (op->move.valid_shape && op->move.valid_shape->count > 0)
        PL_TRY(pl_evaluate_all(frame, op->move.valid_shape, extent));
    else if (obeys_declarations(frame) ||
             (loads_ddr && (result->valid_shape || pl_frame_has(frame, PL_PROP_COMPLETE_COPIES))))
        PL_TRY(pl_extent_declared(frame, result, extent));
    else
        PL_TRY(window_of(frame, op, swapped, extent));
    pl_extent_clamp(result, extent);
    return PL_OK;
}

static bool inserts_into_result(const pl_op *op)
{
    const bool may_insert = op->opcode == PL_OP_L0C_COPY_L1 || op->opcode == PL_OP_L0C_COPY_UB ||
                            op->opcode == PL_OP_UB_COPY_L1;
    int fillers = 0;
    PL_EACH_USE (use, op->outputs[0]->producers)
        if (!may_insert || (fillers += !pl_op_in_family(use->op, PL_FAMILY_MARKER)) > 1)
            break;
    return fillers > 1;
}

pl_status pl_run_read(pl_frame *frame, const pl_op *op)
{
    pl_machine *machine = frame->machine;
    if (op->move.kind == PL_MOVE_COPY_OUT || op->move.kind == PL_MOVE_ASSEMBLE)
        return pl_run_write(frame, op);
    if (inserts_into_result(op))
        return pl_fail(machine->err, PL_UNDECIDED,
                       "the file does not record where in its result it writes");
    const bool aliases = moves_nothing(frame, op) && pl_frame_has(frame, PL_PROP_ALIASED);
    if (aliases && obeys_declarations(frame))
        return PL_OK;
    const int swapped = swapped_axis(op);
    pl_dims extent;
    PL_TRY(extent_read(frame, op, swapped, &extent));
    if (aliases || pl_dims_count(&extent) == 0) {
        if (!obeys_declarations(frame))
            set_extent(frame, op->outputs[0], &extent);
        return PL_OK;
    }
    pl_dims source = extent;
    swap_pair(source.at, swapped, source.rank);
    pl_region region;
    pl_array values;
    PL_TRY(pl_locate_moved(frame, op, op->inputs[0], &source, &region));
    PL_TRY(pl_load(machine, &region, &values));
    if (swapped >= 0)
        PL_TRY(transpose(machine, &values, swapped, &extent));
    PL_TRY(convert(frame, op, &values));
    PL_TRY(pl_store_result(frame, op->outputs[0], &values));
    return pl_step_end(machine);
}

/* Lets the valid extent of a tensor that is filled in parts cover one more of them. */
static pl_status cover(pl_frame *frame, const pl_op *op, const pl_dims *part)
{
    const pl_tensor *whole = op->outputs[0];
    /* Complete copies are not followed, so an assemble beside them would see only its own part. */
    const bool beside_copies = op->move.kind == PL_MOVE_COPY_OUT ||
                               (whole->producers.count > 1 && !pl_memory_is_on_chip(whole->memory));
    if (obeys_declarations(frame) || whole->is_outcast ||
        (pl_frame_has(frame, PL_PROP_COMPLETE_COPIES) && beside_copies))
        return PL_OK;
    pl_dims extent = {whole->shape->count}, offset;
    if (frame->extents[whole->slot])
        PL_TRY(pl_extent_current(frame, whole, &extent));
    PL_TRY(pl_offset_within(frame, op, whole, &offset));
    for (int axis = 0; axis < PL_MIN(extent.rank, PL_MIN(offset.rank, part->rank)); axis++)
        if (part->at[axis] > 0)
            extent.at[axis] = PL_MAX(extent.at[axis], offset.at[axis] + part->at[axis]);
    pl_extent_clamp(whole, &extent);
    set_extent(frame, whole, &extent);
    return PL_OK;
}

static update update_of(const pl_op *op)
{
    if (op->opcode != PL_OP_ATOMIC_RMW)
        return pl_attrs_find(op->attrs, PL_KEY_ATOMIC_ADD) ? UPDATE_ADD : UPDATE_NONE;
    const int64_t mode = pl_attrs_int(op->attrs, KEY_UPDATE_MODE, UPDATE_ADD);
    return mode == UPDATE_MAX ? UPDATE_MAX : mode == UPDATE_MIN ? UPDATE_MIN : UPDATE_ADD;
}

/* The destination, unless the zeroing of a split-K sum is not connected to it yet. */
static pl_status load_addend(pl_frame *frame, const pl_op *op, const pl_region *destination,
                             pl_array *addend)
{
    pl_machine *machine = frame->machine;
    const pl_tensor *start =
        pl_frame_has(frame, PL_PROP_ZEROING_DETACHED) ? pl_store_sum_start(op) : NULL;
    const uint64_t box =
        pl_hash_mix((uint64_t)destination->buffer->id, (uint64_t)destination->start);
    if (!start || pl_map_get(&machine->started_sums, box))
        return pl_load(machine, destination, addend);
    pl_map_put(&machine->started_sums, box, op);
    pl_region region;
    PL_TRY(pl_locate(frame, start, &destination->extent, &region));
    return pl_load(machine, &region, addend);
}

static double updated(update how, double old, double value)
{
    if (pl_is_unwritten(old) || pl_is_unwritten(value))
        return pl_unwritten();
    if (how == UPDATE_ADD || old != old || value != value)
        return old + value;
    return (how == UPDATE_MAX) == (value > old) ? value : old;
}

pl_status pl_store_moved(pl_frame *frame, const pl_op *op, const pl_array *values)
{
    pl_machine *machine = frame->machine;
    pl_dims extent;
    pl_region region;
    PL_TRY(pl_dims_of(machine, values->shape, &extent));
    PL_TRY(cover(frame, op, &extent));
    if (values->count == 0)
        return PL_OK;
    PL_TRY(pl_locate_moved(frame, op, op->outputs[0], &extent, &region));
    const update how = update_of(op);
    if (how == UPDATE_NONE)
        return pl_store(machine, &region, values->values);
    pl_array sum;
    PL_TRY(load_addend(frame, op, &region, &sum));
    PL_TRY(pl_scratch_copy(machine, &sum));
    for (size_t k = 0; k < sum.count; k++)
        sum.values[k] = updated(how, sum.values[k], values->values[k]);
    round_to(machine, op->outputs[0]->raw->dtype, values, &sum);
    return pl_store(machine, &region, sum.values);
}

/* A store obeys the valid shape in its attribute while that is binding. Once a leaf has its own
 * symbols the source's counts again, unless that had to be guessed. */
static pl_status extent_written(pl_frame *frame, const pl_op *op, pl_dims *extent)
{
    PL_TRY(pl_extent_current(frame, op->inputs[0], extent));
    const pl_syms *stated = op->move.valid_shape;
    if (op->move.kind != PL_MOVE_COPY_OUT || !stated || stated->count != extent->rank ||
        !obeys_declarations(frame) ||
        (pl_frame_has(frame, PL_PROP_LEAF_SYMBOLS) && !frame->machine->run->guessed.op))
        return PL_OK;
    pl_dims limit;
    PL_TRY(pl_evaluate_all(frame, stated, &limit));
    for (int axis = 0; axis < extent->rank; axis++)
        extent->at[axis] = PL_MAX(0, PL_MIN(extent->at[axis], limit.at[axis]));
    return PL_OK;
}

/* A store that also reshapes gives the box that it fills in its attribute. */
static pl_status reshape_for_store(pl_frame *frame, const pl_op *op, pl_array *values)
{
    const pl_syms *box = op->move.valid_shape ? op->move.valid_shape : op->move.shape;
    if (op->opcode != PL_OP_RESHAPE_COPY_OUT && op->opcode != PL_OP_L0C_RESHAPE_COPY_OUT)
        return PL_OK;
    if (!box || box->count == values->shape->count)
        return PL_OK;
    pl_dims extent;
    PL_TRY(pl_evaluate_all(frame, box, &extent));
    if (pl_ints_product(pl_dims_intern(frame->machine, &extent)) == (int64_t)values->count)
        values->shape = pl_dims_intern(frame->machine, &extent);
    return PL_OK;
}

pl_status pl_run_write(pl_frame *frame, const pl_op *op)
{
    pl_machine *machine = frame->machine;
    const bool aliases = moves_nothing(frame, op);
    if (aliases && obeys_declarations(frame))
        return PL_OK;
    pl_dims extent;
    PL_TRY(extent_written(frame, op, &extent));
    if (aliases || pl_dims_count(&extent) == 0)
        return cover(frame, op, &extent);
    pl_region region;
    pl_array values;
    PL_TRY(pl_locate(frame, op->inputs[0], &extent, &region));
    PL_TRY(pl_load(machine, &region, &values));
    PL_TRY(convert(frame, op, &values));
    PL_TRY(reshape_for_store(frame, op, &values));
    PL_TRY(pl_store_moved(frame, op, &values));
    return pl_step_end(machine);
}

pl_status pl_extent_stated(pl_frame *frame, const pl_op *op, pl_dims *extent)
{
    const pl_tensor *result = op->outputs[0];
    const pl_syms *stated =
        obeys_declarations(frame) ? NULL : pl_attrs_syms(op->attrs, PL_KEY_VALID_SHAPE);
    if (!stated || stated->count != result->shape->count)
        return pl_extent_declared(frame, result, extent);
    PL_TRY(pl_evaluate_all(frame, stated, extent));
    pl_extent_clamp(result, extent);
    return PL_OK;
}

static pl_status copy_box(pl_frame *frame, const pl_tensor *from, const pl_dims *from_extent,
                          const pl_tensor *to, const pl_dims *to_extent)
{
    pl_region source, destination;
    pl_array values;
    PL_TRY(pl_locate(frame, from, from_extent, &source));
    PL_TRY(pl_locate(frame, to, to_extent, &destination));
    if (source.count != destination.count)
        return pl_fail(frame->machine->err, PL_FAULT, "it turns %s into %s",
                       pl_ints_text(pl_dims_intern(frame->machine, from_extent)),
                       pl_ints_text(pl_dims_intern(frame->machine, to_extent)));
    PL_TRY(pl_load(frame->machine, &source, &values));
    PL_TRY(pl_store(frame->machine, &destination, values.values));
    return pl_step_end(frame->machine);
}

pl_status pl_run_reshape(pl_frame *frame, const pl_op *op)
{
    const pl_tensor *input = op->inputs[0], *result = op->outputs[0];
    const bool aliases = moves_nothing(frame, op);
    if (aliases && obeys_declarations(frame))
        return PL_OK;
    pl_dims from, to;
    PL_TRY(pl_extent_stated(frame, op, &to));
    set_extent(frame, result, &to);
    if (aliases)
        return PL_OK;
    PL_TRY(pl_extent_current(frame, input, &from));
    if (pl_dims_count(&from) == 0 || pl_dims_count(&to) == 0)
        return PL_OK;
    /* Valid counts may differ. Then the smaller side moves whole, and if need be both do. */
    for (int tries = 0; tries < 2 && pl_dims_count(&from) != pl_dims_count(&to); tries++) {
        const bool input_is_smaller = pl_dims_count(&from) < pl_dims_count(&to);
        PL_TRY(pl_extent_whole(frame, input_is_smaller ? input : result,
                               input_is_smaller ? &from : &to));
    }
    return copy_box(frame, input, &from, result, &to);
}

pl_status pl_inherit(pl_frame *frame, const pl_op *op)
{
    const int input = pl_op_updated_input(op);
    if (input < 0 || frame->extents[op->outputs[0]->slot])
        return PL_OK;
    const pl_tensor *from = op->inputs[input], *to = op->outputs[0];
    const bool shared = pl_buffer_of(frame, from) == pl_buffer_of(frame, to);
    if (shared && obeys_declarations(frame))
        return PL_OK;
    pl_dims extent;
    PL_TRY(pl_extent_current(frame, from, &extent));
    set_extent(frame, to, &extent);
    return shared || pl_dims_count(&extent) == 0 ? PL_OK
                                                 : copy_box(frame, from, &extent, to, &extent);
}
