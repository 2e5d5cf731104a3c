/* GenerateMoveOp: each view, assemble and convert that crosses memories becomes, in place, the copy
 * that the core has for that path. Accumulators take their true width here, because only the copy
 * out of L0C can round them. */
#include "tile/passes.h"

#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"
#include "tile/engine.h"
#include "tile/moves.h"
#include "tile/tiling.h"

static bool is_abstract_move(const pl_op *op)
{
    return op->opcode == PL_OP_VIEW || op->opcode == PL_OP_ASSEMBLE || op->opcode == PL_OP_CONVERT;
}

static bool crosses_memories(const pl_op *op)
{
    return is_abstract_move(op) && op->input_count == 1 && op->output_count == 1 &&
           op->inputs[0]->memory != op->outputs[0]->memory;
}

/* PL_OP_UNKNOWN if the core has no such path. */
static pl_opcode copy_opcode(const pl_op *op)
{
    const pl_memory from = op->inputs[0]->memory, to = op->outputs[0]->memory;
    const bool transposes = pl_attrs_flag(op->attrs, PL_KEY_L0_TRANSPOSE);
    if (to == PL_MEM_DDR && op->opcode != PL_OP_VIEW)
        return from == PL_MEM_UB || from == PL_MEM_L0C ? PL_OP_COPY_OUT : PL_OP_UNKNOWN;
    if (op->opcode == PL_OP_ASSEMBLE)
        return PL_OP_UNKNOWN;
    if (from == PL_MEM_DDR && (to == PL_MEM_UB || to == PL_MEM_L1))
        return PL_OP_COPY_IN;
    if (from == PL_MEM_L1 && to == PL_MEM_L0A)
        return transposes ? PL_OP_L1_TO_L0AT : PL_OP_L1_TO_L0A;
    if (from == PL_MEM_L1 && to == PL_MEM_L0B)
        return transposes ? PL_OP_L1_TO_L0BT : PL_OP_L1_TO_L0B;
    return from == PL_MEM_L1 && to == PL_MEM_BT ? PL_OP_L1_TO_BT : PL_OP_UNKNOWN;
}

/* A dynamic extent is spelt by the tensor's valid shape. */
static const pl_syms *raw_shape_of(const pl_tensor *tensor)
{
    const pl_ints *shape = tensor->raw->shape;
    const pl_syms *extents = pl_syms_from_ints(shape);
    for (int axis = 0; axis < shape->count && tensor->valid_shape; axis++)
        if (shape->at[axis] < 0)
            extents = pl_syms_with(extents, axis, tensor->valid_shape->at[axis]);
    return extents;
}

static const pl_syms *valid_shape_moved(const pl_op *op)
{
    if (op->opcode != PL_OP_VIEW)
        return pl_tensor_valid_shape(op->inputs[0]);
    if (!op->move.valid_shape && pl_attrs_flag(op->attrs, PL_KEY_L0_TRANSPOSE))
        return pl_tensor_valid_shape(op->outputs[0]);
    return pl_view_valid_shape(op);
}

static void make_copy(pl_op *op, pl_opcode opcode)
{
    const bool stores = opcode == PL_OP_COPY_OUT;
    const pl_tensor *tile = stores ? op->inputs[0] : op->outputs[0];
    const pl_tensor *addressed = stores ? op->outputs[0] : op->inputs[0];
    op->move = (pl_move){
        .kind = stores ? PL_MOVE_COPY_OUT : PL_MOVE_COPY_IN,
        .from = stores ? tile->memory : PL_MEM_UNKNOWN,
        .to = stores ? PL_MEM_UNKNOWN : tile->memory,
        .dyn_offset =
            op->opcode == PL_OP_CONVERT ? pl_tensor_offset(addressed) : pl_move_offset(&op->move),
        .valid_shape = valid_shape_moved(op),
        .shape = pl_syms_from_ints(tile->shape),
        .raw_shape = raw_shape_of(addressed),
    };
    op->attrs = pl_attrs_without(op->attrs, PL_KEY_L0_TRANSPOSE);
    pl_op_set_opcode(op, opcode);
}

static pl_status generate_move_op(pl_pass_context *cx)
{
    pl_function *function = cx->graph->main;
    PL_EACH_OP (op, function) {
        const pl_opcode opcode = crosses_memories(op) ? copy_opcode(op) : PL_OP_UNKNOWN;
        if (opcode == PL_OP_UNKNOWN)
            continue;
        pl_rewrite_require(cx, function, "copy", op);
        make_copy(op, opcode);
        pl_rewrite_touch(cx, op);
        pl_tensor *source = op->inputs[0];
        if (source->memory == PL_MEM_L0C)
            source->raw->dtype = pl_accumulator_dtype(source->raw->dtype);
    }
    return PL_OK;
}

static void check_paths_exist(pl_check_context *check, const pl_graph *graph)
{
    pl_check_moves(check, graph);
    PL_EACH_OP (op, graph->main)
        if (crosses_memories(op) && copy_opcode(op) == PL_OP_UNKNOWN)
            pl_check_fail(check, graph->main, op, "direct-path", "no copy does that from %s to %s",
                          pl_memory_name(op->inputs[0]->memory),
                          pl_memory_name(op->outputs[0]->memory));
}

static void check_explicit(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main) {
        if ((is_abstract_move(op) || op->opcode == PL_OP_RESHAPE) &&
            pl_op_engine(op) != PL_ENGINE_FALLBACK)
            pl_check_fail(check, graph->main, op, "explicit-moves",
                          "only copies may move an on-chip tile");
        if (op->opcode == PL_OP_COPY_OUT && op->inputs[0]->memory == PL_MEM_L0C &&
            pl_dtype_bits(op->inputs[0]->raw->dtype) < 32)
            pl_check_fail(check, graph->main, op, "wide-accumulator", "L0C cannot hold %s",
                          pl_dtype_name(op->inputs[0]->raw->dtype));
    }
}

const pl_pass pl_pass_generate_move_op = {
    .name = "GenerateMoveOp",
    .summary = "turns moves between memories into the core's copy ops",
    .run = generate_move_op,
    .needs = PL_PROP_MEMORY_TYPES | PL_PROP_PARTITIONED,
    .establishes = PL_PROP_EXPLICIT_MOVES | PL_PROP_COMPLETE_COPIES,
    .pre_check = check_paths_exist,
    .post_check = check_explicit,
};
