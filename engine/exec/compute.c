/* Runs an op that has a kernel: settles how much of each operand takes part, loads those boxes, and
 * stores the results. */
#include "exec/machine.h"

#include "ops/kernels.h"

#define KEY_BROADCAST_INPUT "brcb_idx"
#define KEY_EXPANDED_AXIS "op_attr_EXPANDDIM"

typedef struct operation {
    pl_frame *frame;
    const pl_op *op;
    int updated; /* the input that is read from the first output instead, or -1 */
    int unread;  /* the input that only orders the op, or -1 */
    int results;
    pl_dims *extents; /* of the inputs */
    pl_type types[PL_MAX_RESULTS];
} operation;

static const pl_tensor *input_of(const operation *self, int input)
{
    return input == self->updated ? self->op->outputs[0] : self->op->inputs[input];
}

/* Older releases pad the shape itself, and keep the real one aside. */
static bool is_single(const operation *self, int input, int axis)
{
    const pl_tensor *tensor = self->op->inputs[input];
    const pl_ints *unpadded = tensor->unpadded_shape;
    if (axis >= tensor->shape->count)
        return false;
    if (tensor->shape->at[axis] == 1)
        return true;
    if (!pl_frame_has(self->frame, PL_PROP_PADDED) || self->extents[input].at[axis] > 1)
        return false;
    /* Their text files keep no such shape, but an EXPAND names its axis. */
    return (unpadded && unpadded->count == tensor->shape->count && unpadded->at[axis] == 1) ||
           pl_attrs_int(self->op->attrs, KEY_EXPANDED_AXIS, -1) == axis;
}

/* These take one block a row for the narrower operand, of which the first element counts. */
static bool is_row_block(const pl_op *op, int input)
{
    if (op->input_count != 2 || !pl_ends_with(pl_op_info_of(op)->name, "_BRC"))
        return false;
    const pl_ints *own = op->inputs[input]->shape, *other = op->inputs[!input]->shape;
    return own->count > 0 && own->count == other->count &&
           own->at[own->count - 1] < other->at[own->count - 1];
}

/* A bit for each axis along which an input is repeated. A valid extent of 1 alone is no sign. */
static unsigned repeated_axes(const operation *self, int input)
{
    const pl_attrs *attrs = self->op->attrs;
    const int rank = self->extents[input].rank;
    const pl_ints *stated =
        self->op->input_count > 1 ? pl_attrs_ints(attrs, PL_KEY_BROADCAST_AXES) : NULL;
    unsigned axes = 0;
    for (int axis = 0; axis < rank; axis++) {
        const int item = stated ? axis + stated->count - rank : -1;
        if (is_single(self, input, axis) || (item >= 0 && stated->at[item] == input + 1))
            axes |= 1U << axis;
    }
    if (rank > 0 && self->op->input_count > 1 &&
        (pl_attrs_int(attrs, KEY_BROADCAST_INPUT, 0) == input + 1 || is_row_block(self->op, input)))
        axes |= 1U << (rank - 1);
    return axes;
}

static bool packs_bits(const pl_op *op)
{
    const bool may_pack = op->opcode == PL_OP_CMP || op->opcode == PL_OP_CMPS ||
                          pl_op_info_of(op)->kernel == pl_eval_where;
    return may_pack && pl_op_packs_bits(op, op->inputs[0]->raw->dtype);
}

enum { MOST_MAP_INPUTS = 3 };

/* Every operand is read over the extent of the result, whatever it says is valid: the device does
 * the same, and what was never written stays marked. */
static pl_status align_map(operation *self)
{
    const int count = self->op->input_count, rank = self->extents[0].rank;
    unsigned repeated[MOST_MAP_INPUTS] = {0};
    for (int input = 0; input < count; input++) {
        if (input >= MOST_MAP_INPUTS || self->extents[input].rank != rank)
            return PL_OK;
        repeated[input] = repeated_axes(self, input);
    }
    pl_dims declared = {-1};
    if (pl_frame_has(self->frame, PL_PROP_VALID_SHAPES))
        PL_TRY(pl_extent_declared(self->frame, self->op->outputs[0], &declared));
    for (int axis = 0; axis < rank - packs_bits(self->op); axis++) {
        int lead = 0;
        while (lead < count && (repeated[lead] >> axis & 1))
            lead++;
        const int64_t own =
            lead < count ? self->extents[lead].at[axis] : PL_MIN(1, self->extents[0].at[axis]);
        const int64_t extent = declared.rank == rank ? declared.at[axis] : own;
        for (int input = 0; input < count; input++)
            self->extents[input].at[axis] =
                repeated[input] >> axis & 1 ? PL_MIN(1, extent) : extent;
    }
    return PL_OK;
}

static pl_status align_broadcast(operation *self, pl_dims *result)
{
    pl_dims *input = &self->extents[0];
    const int last = input->rank - 1;
    if (input->rank != result->rank)
        return PL_OK;
    const bool is_block = self->op->opcode == PL_OP_BRCB;
    const bool declared = pl_frame_has(self->frame, PL_PROP_VALID_SHAPES);
    for (int axis = 0; axis <= last; axis++) {
        const bool repeats = is_block
                                 ? axis == last
                                 : is_single(self, 0, axis) &&
                                       (declared || self->op->outputs[0]->shape->at[axis] != 1);
        if (is_block && repeats)
            result->at[axis] = PL_MAX(self->op->outputs[0]->shape->at[axis], 1);
        if (repeats)
            input->at[axis] = PL_MIN(1, result->at[axis]);
        else if (declared)
            input->at[axis] = result->at[axis];
        else
            result->at[axis] = input->at[axis];
    }
    return PL_OK;
}

/* With a ragged tail, the valid extents of a matmul's operands need not agree. A and B decide. */
static void align_matmul(operation *self)
{
    const pl_op *op = self->op;
    pl_dims *a = &self->extents[0], *b = &self->extents[1];
    if (a->rank < 2 || b->rank < 2)
        return;
    const int a_turned = pl_attrs_flag(op->attrs, PL_KEY_TRANS_A);
    const int b_turned = pl_attrs_flag(op->attrs, PL_KEY_TRANS_B);
    const int a_depth = a->rank - 1 - a_turned, b_depth = b->rank - 2 + b_turned;
    const int64_t rows = a->at[a->rank - 2 + a_turned], columns = b->at[b->rank - 1 - b_turned];
    if (op->inputs[0]->shape->count != a->rank || op->inputs[1]->shape->count != b->rank)
        return;
    if (op->inputs[0]->shape->at[a_depth] == op->inputs[1]->shape->at[b_depth])
        a->at[a_depth] = b->at[b_depth] = PL_MIN(a->at[a_depth], b->at[b_depth]);
    for (int input = 2; input < op->input_count; input++) {
        pl_dims *extent = &self->extents[input];
        if (extent->rank < 2 || input == self->unread ||
            op->inputs[input]->raw->dtype == PL_FP8E8M0)
            continue;
        extent->at[extent->rank - 1] = columns;
        if (input == 2 && op->opcode == PL_OP_A_MULACC_B)
            extent->at[extent->rank - 2] = rows;
    }
}

/* A partial sum stays as wide as the accumulator, whatever its tensor declares. */
static pl_dtype result_dtype(const pl_op *op, int result)
{
    const pl_tensor *tensor = op->outputs[result];
    if (!pl_op_in_family(op, PL_FAMILY_MATMUL) || pl_dtype_bits(tensor->raw->dtype) >= 32)
        return tensor->raw->dtype;
    PL_EACH_USE (use, tensor->consumers)
        if (use->op->opcode == PL_OP_A_MULACC_B && use->index == 2)
            return pl_dtype_is_float(op->inputs[0]->raw->dtype) ? PL_FP32 : PL_INT32;
    return tensor->raw->dtype;
}

static bool pads(const pl_op *op)
{
    return op->opcode == PL_OP_PAD || op->opcode == PL_OP_FILLPAD;
}

/* A load that transposes reads the box that gives its result. */
static pl_status extent_transposed(operation *self, const pl_dims *result)
{
    const pl_ints *order = pl_op_permutation(self->op, result->rank);
    self->extents[0].rank = result->rank;
    for (int axis = 0; order && axis < result->rank; axis++)
        self->extents[0].at[order->at[axis]] = result->at[axis];
    return PL_OK;
}

static bool loads_through_move(const pl_op *op)
{
    return op->opcode == PL_OP_TRANSPOSE_MOVEIN && op->move.kind == PL_MOVE_COPY_IN;
}

static bool stores_through_move(const pl_op *op)
{
    return op->opcode == PL_OP_TRANSPOSE_MOVEOUT && op->move.kind == PL_MOVE_COPY_OUT;
}

/* Fills in the extents of the inputs, and what is declared of the first result. */
static pl_status settle_extents(operation *self)
{
    pl_frame *frame = self->frame;
    const pl_op *op = self->op;
    const pl_op_family family = pl_op_info_of(op)->family;
    for (int input = 0; input < op->input_count; input++)
        if (input == self->unread || loads_through_move(op))
            PL_TRY(pl_dims_of(frame->machine, op->inputs[input]->shape, &self->extents[input]));
        else
            PL_TRY(pl_extent_current(frame, input_of(self, input), &self->extents[input]));
    if (family == PL_FAMILY_MAP)
        return align_map(self);
    if (family == PL_FAMILY_MATMUL)
        align_matmul(self);
    if (family != PL_FAMILY_SOURCE && family != PL_FAMILY_BROADCAST && family != PL_FAMILY_OTHER &&
        !loads_through_move(op))
        return PL_OK;
    pl_dims result;
    PL_TRY(pads(op) ? pl_extent_whole(frame, op->outputs[0], &result)
                    : pl_extent_stated(frame, op, &result));
    if (family == PL_FAMILY_BROADCAST)
        PL_TRY(align_broadcast(self, &result));
    else if (loads_through_move(op))
        PL_TRY(extent_transposed(self, &result));
    self->types[0].shape = pl_dims_intern(frame->machine, &result);
    return PL_OK;
}

static pl_status settle_types(operation *self)
{
    pl_machine *machine = self->frame->machine;
    const pl_op *op = self->op;
    for (int result = 0; result < self->results; result++)
        self->types[result] = (pl_type){result_dtype(op, result), op->outputs[result]->shape};
    PL_TRY(settle_extents(self));
    void *room;
    PL_TRY(pl_scratch_take(machine, op->input_count, sizeof(pl_type), &room));
    pl_type *inputs = room;
    for (int input = 0; input < op->input_count; input++)
        inputs[input] = (pl_type){op->inputs[input]->raw->dtype,
                                  pl_dims_intern(machine, &self->extents[input])};
    return pl_op_infer(op, inputs, self->types, machine->err);
}

static pl_status load_inputs(operation *self, pl_array *arrays)
{
    pl_frame *frame = self->frame;
    const pl_op *op = self->op;
    for (int input = 0; input < op->input_count; input++) {
        const pl_tensor *tensor = input_of(self, input);
        pl_region region;
        if (input == self->unread) {
            arrays[input] = (pl_array){tensor->raw->dtype, tensor->shape};
            continue;
        }
        PL_TRY(loads_through_move(op)
                   ? pl_locate_moved(frame, op, tensor, &self->extents[input], &region)
                   : pl_locate(frame, tensor, &self->extents[input], &region));
        PL_TRY(pl_load(frame->machine, &region, &arrays[input]));
    }
    return PL_OK;
}

static pl_status evaluate_scalar(operation *self, pl_kernel_call *call)
{
    const pl_op *op = self->op;
    if (pl_op_in_family(op, PL_FAMILY_MAP) || !pl_attrs_find(op->attrs, PL_KEY_DYN_SCALAR))
        return PL_OK;
    const pl_sym *scalar = pl_attrs_sym(op->attrs, PL_KEY_DYN_SCALAR);
    if (!scalar)
        return pl_fail(self->frame->machine->err, PL_UNDECIDED,
                       "its %s is recorded only in the .tifwkgr file", PL_KEY_DYN_SCALAR);
    call->has_dyn_scalar = true;
    return pl_evaluate(self->frame, scalar, &call->dyn_scalar);
}

/* The zeros that a split-K sum will start from. They count at once, so that a pass that spoils them
 * is not mistaken for the one that first uses them. */
static pl_status add_start_of_sum(operation *self, pl_array *result)
{
    const pl_tensor *start = self->op->inputs[self->unread];
    if (start->shape != self->op->outputs[0]->shape || !start->producers.count)
        return PL_OK;
    pl_dims extent;
    pl_region region;
    pl_array zeros;
    PL_TRY(pl_dims_of(self->frame->machine, result->shape, &extent));
    PL_TRY(pl_locate(self->frame, start, &extent, &region));
    PL_TRY(pl_load(self->frame->machine, &region, &zeros));
    for (size_t i = 0; i < result->count; i++)
        result->values[i] = pl_is_unwritten(zeros.values[i]) ? zeros.values[i]
                                                             : result->values[i] + zeros.values[i];
    return PL_OK;
}

static pl_status evaluate(operation *self, pl_array *results)
{
    pl_machine *machine = self->frame->machine;
    void *inputs;
    PL_TRY(pl_scratch_take(machine, self->op->input_count, sizeof(pl_array), &inputs));
    PL_TRY(load_inputs(self, inputs));
    pl_kernel_call call = {self->op,
                           inputs,
                           self->op->input_count,
                           results,
                           machine->options.mode,
                           machine->reads_unwritten};
    PL_TRY(evaluate_scalar(self, &call));
    return machine->options.rounder ? pl_rounder_evaluate(machine, &call)
                                    : pl_op_evaluate(&call, machine->err);
}

/* Padding lies outside the valid extent, which is its purpose. */
static pl_status store_whole(pl_frame *frame, const pl_tensor *tensor, const pl_array *result,
                             bool lasting)
{
    pl_dims extent;
    pl_region region;
    PL_TRY(pl_dims_of(frame->machine, result->shape, &extent));
    PL_TRY(pl_locate(frame, tensor, &extent, &region));
    return (lasting ? pl_store_lasting : pl_store)(frame->machine, &region, result->values);
}

static pl_status store_results(operation *self, const pl_array *results)
{
    pl_frame *frame = self->frame;
    const pl_op *op = self->op;
    for (int scratch = self->results; scratch < op->output_count; scratch++)
        PL_TRY(pl_spoil(frame->machine, pl_buffer_of(frame, op->outputs[scratch])));
    if (stores_through_move(op))
        return pl_store_moved(frame, op, results);
    if (pads(op))
        return store_whole(frame, op->outputs[0], results, false);
    for (int result = 0; result < self->results; result++)
        PL_TRY(pl_store_result(frame, op->outputs[result], &results[result]));
    return PL_OK;
}

static pl_status run_constant(pl_frame *frame, const pl_op *op)
{
    if (!op->constant)
        return pl_fail(frame->machine->err, PL_UNDECIDED, "its value is not recorded");
    const pl_run_options *options = &frame->machine->options;
    pl_array value = *pl_constant_value(op->constant, options->mode);
    if (options->rounder)
        PL_TRY(pl_rounder_constant(frame->machine, op->constant, &value));
    PL_TRY(store_whole(frame, op->outputs[0], &value, !options->rounder));
    return pl_step_end(frame->machine);
}

static int unread_input(const pl_op *op)
{
    const int operands = op->opcode == PL_OP_A_MULACC_B ? 3 : 2;
    const bool orders = pl_op_in_family(op, PL_FAMILY_MATMUL) && op->input_count > operands &&
                        pl_attrs_flag(op->attrs, PL_KEY_GM_ACC) &&
                        !pl_memory_is_on_chip(op->inputs[op->input_count - 1]->memory);
    return orders ? op->input_count - 1 : -1;
}

pl_status pl_run_kernel(pl_frame *frame, const pl_op *op)
{
    pl_machine *machine = frame->machine;
    if (op->opcode == PL_OP_CONSTANT)
        return run_constant(frame, op);
    void *room;
    PL_TRY(pl_scratch_take(machine, op->input_count, sizeof(pl_dims), &room));
    operation self = {frame, op, pl_op_updated_input(op), unread_input(op), pl_op_result_count(op),
                      room};
    PL_TRY(settle_types(&self));
    pl_array results[PL_MAX_RESULTS] = {0};
    bool is_empty = true;
    for (int result = 0; result < self.results; result++) {
        const pl_ints *shape = self.types[result].shape;
        const int64_t count = pl_ints_product(shape);
        PL_TRY(pl_scratch_take(machine, count, sizeof(double), &room));
        results[result] = (pl_array){result_dtype(op, result), shape, (size_t)count, room};
        is_empty = is_empty && count == 0;
    }
    if (!is_empty)
        PL_TRY(evaluate(&self, results));
    if (!is_empty && self.unread >= 0 && pl_frame_has(frame, PL_PROP_TILED) &&
        !pl_frame_has(frame, PL_PROP_ATOMIC_WRITES))
        PL_TRY(add_start_of_sum(&self, results));
    for (int result = 0; result < self.results; result++)
        machine->run->rounded_integers |= pl_array_has_rounded_integers(&results[result]);
    PL_TRY(store_results(&self, results));
    if (!is_empty)
        return pl_step_end(machine);
    pl_step_drop(machine);
    return PL_OK;
}
