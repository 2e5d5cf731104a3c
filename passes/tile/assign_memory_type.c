/* AssignMemoryType: a tensor lives where its producer leaves it. An op that needs it elsewhere gets
 * a CONVERT, by way of DDR, since the vector and cube units share no buffer. Readers that need the
 * same copy share it. One walk in topological order. */
#include "tile/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"
#include "tile/engine.h"
#include "tile/moves.h"
#include "tile/tiling.h"

typedef struct assigner {
    pl_pass_context *cx;
    pl_function *function;
    pl_map in_ddr, in_ub; /* by tensor: its copy there */
} assigner;

static bool is_cube_product(const pl_op *op)
{
    return pl_op_in_family(op, PL_FAMILY_MATMUL) && op->inputs[0]->memory == PL_MEM_L0A;
}

/* In a graph that PyPTO tiled, this input only orders a split-K product after its zeroing. */
static bool is_zeroed_sum(const pl_op *op, int index)
{
    return index >= 2 && index == op->input_count - 1 && op->opcode == PL_OP_A_MUL_B &&
           pl_attrs_flag(op->attrs, PL_KEY_GM_ACC);
}

/* Callers, other writers and aliases all find a tensor by its address. */
static bool must_be_in_ddr(pl_pass_context *cx, const pl_tensor *tensor)
{
    return tensor->is_outcast || tensor->producers.count > 1 || !pl_tensor_is_stable(cx, tensor);
}

static bool view_suits_ub(pl_pass_context *cx, const pl_op *view)
{
    const pl_platform *platform = &cx->graph->platform;
    const pl_tensor *tile = view->outputs[0];
    if (tile->is_outcast || pl_ints_product(tile->shape) <= 0 ||
        pl_dtype_bits(tile->raw->dtype) < 8 ||
        pl_tile_bytes(PL_MEM_UB, tile->raw->dtype, tile->shape) > platform->capacity[PL_MEM_UB])
        return false;
    PL_EACH_USE (use, tile->consumers)
        if (!pl_op_is_plain_assemble(cx, use->op) && !pl_op_fits_vector_unit(use->op, platform))
            return false;
    return true;
}

static bool feeds_cube(const pl_tensor *tensor)
{
    PL_EACH_USE (use, tensor->consumers)
        if (use->op->opcode != PL_OP_VIEW || !pl_memory_feeds_cube(use->op->move.to))
            return false;
    return tensor->consumers.count > 0;
}

/* Where an op reads and where it writes. It reads in place where `from` is PL_MEM_UNKNOWN. */
typedef struct placement {
    pl_memory from, to;
} placement;

static placement placement_of(pl_pass_context *cx, const pl_op *op)
{
    if (pl_op_is_staging_view(op))
        return (placement){pl_memory_feeds_cube(op->move.to) ? PL_MEM_UNKNOWN : PL_MEM_DDR,
                           op->move.to};
    if (op->opcode == PL_OP_IMG2COL && feeds_cube(op->outputs[0]))
        return (placement){PL_MEM_DDR, PL_MEM_L1};
    if (is_cube_product(op))
        return (placement){PL_MEM_UNKNOWN, PL_MEM_L0C};
    if (pl_op_is_plain_assemble(cx, op))
        return (placement){PL_MEM_UNKNOWN, PL_MEM_DDR};
    if (pl_op_is_plain_view(cx, op) && view_suits_ub(cx, op))
        return (placement){PL_MEM_DDR, PL_MEM_UB};
    if (pl_op_fits_vector_unit(op, &cx->graph->platform))
        return (placement){PL_MEM_UB, PL_MEM_UB};
    return (placement){PL_MEM_DDR, PL_MEM_DDR};
}

static pl_tensor *copy_to(assigner *assign, pl_op *reader, pl_tensor *tensor, pl_memory memory)
{
    if (tensor->memory == memory)
        return tensor;
    pl_map *copies = memory == PL_MEM_DDR ? &assign->in_ddr : &assign->in_ub;
    pl_tensor *copy = pl_map_get(copies, PL_KEY(tensor));
    if (!copy) {
        pl_rewrite_require(assign->cx, assign->function, memory == PL_MEM_DDR ? "store" : "load",
                           reader);
        copy = pl_tensor_add_like(assign->function, tensor, memory);
        pl_convert_add(assign->function, tensor, copy);
        pl_map_put(copies, PL_KEY(tensor), copy);
    }
    return copy;
}

static void bring_input(assigner *assign, pl_op *op, int index, pl_memory memory)
{
    pl_tensor *input = op->inputs[index];
    if (memory != PL_MEM_UNKNOWN && input->memory != memory)
        pl_op_set_input(op, index,
                        copy_to(assign, op, copy_to(assign, op, input, PL_MEM_DDR), memory));
}

static void place_result(assigner *assign, pl_op *op, pl_memory memory)
{
    pl_tensor *result = op->outputs[0];
    if (!must_be_in_ddr(assign->cx, result)) {
        result->memory = result->wanted_memory = memory;
        return;
    }
    pl_rewrite_require(assign->cx, assign->function, "store", op);
    pl_tensor *tile = pl_tensor_add_like(assign->function, result, memory);
    pl_op_set_output(op, 0, tile);
    pl_op_place(assign->function, pl_convert_add(assign->function, tile, result), op->next);
    if (memory == PL_MEM_UB && result->producers.count == 1 &&
        pl_tensor_is_stable(assign->cx, result))
        pl_map_put(&assign->in_ub, PL_KEY(result), tile);
}

static pl_status assign_memory_type(pl_pass_context *cx)
{
    assigner assign = {.cx = cx, .function = cx->graph->main};
    PL_TRY(pl_function_sort(assign.function, cx->err));
    for (size_t i = 0; i < assign.function->tensors.count; i++) {
        pl_tensor *tensor = assign.function->tensors.at[i];
        tensor->memory = tensor->wanted_memory = PL_MEM_DDR;
    }
    PL_EACH_OP (op, assign.function) {
        const placement place = placement_of(cx, op);
        for (int i = 0; i < op->input_count; i++)
            bring_input(&assign, op, i, is_zeroed_sum(op, i) ? PL_MEM_DDR : place.from);
        if (place.to != PL_MEM_DDR)
            place_result(&assign, op, place.to);
        if (op->opcode == PL_OP_VIEW)
            op->move.to = op->outputs[0]->memory;
        else if (op->opcode == PL_OP_ASSEMBLE)
            op->move.from = op->inputs[0]->memory;
    }
    pl_map_release(&assign.in_ddr);
    pl_map_release(&assign.in_ub);
    return PL_OK;
}

static void check_staging(pl_check_context *check, const pl_graph *graph)
{
    pl_check_moves(check, graph);
    PL_EACH_OP (op, graph->main) {
        if (op->opcode != PL_OP_VIEW || op->input_count != 1 || !pl_memory_feeds_cube(op->move.to))
            continue;
        const pl_op *load = pl_tensor_producer(op->inputs[0]);
        if (!load || (load->opcode != PL_OP_IMG2COL &&
                      !(pl_op_is_staging_view(load) && load->move.to == PL_MEM_L1)))
            pl_check_fail(check, graph->main, op, "staged", "%s can be filled only from L1",
                          pl_memory_name(op->move.to));
    }
}

/* Whether an op can read that input where it is, given where its result goes. */
static bool can_read(const pl_op *op, int index)
{
    const pl_memory from = op->inputs[index]->memory;
    const pl_memory to = op->output_count ? op->outputs[0]->memory : PL_MEM_DDR;
    if (op->opcode == PL_OP_VIEW || op->opcode == PL_OP_ASSEMBLE || op->opcode == PL_OP_CONVERT ||
        op->opcode == PL_OP_IMG2COL)
        return pl_path_is_direct(from, to);
    if (is_zeroed_sum(op, index))
        return from == PL_MEM_DDR;
    if (to == PL_MEM_L0C) {
        const pl_memory third = op->opcode == PL_OP_A_MULACC_B ? PL_MEM_L0C : PL_MEM_BT;
        return from == (index == 0 ? PL_MEM_L0A : index == 1 ? PL_MEM_L0B : third);
    }
    return from == to && (to == PL_MEM_UB || to == PL_MEM_DDR);
}

static void check_paths(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main)
        for (int i = 0; i < op->input_count; i++)
            if (!can_read(op, i))
                pl_check_fail(check, graph->main, op, "direct-path",
                              "it cannot read input %d from %s", i,
                              pl_memory_name(op->inputs[i]->memory));
}

const pl_pass pl_pass_assign_memory_type = {
    .name = "AssignMemoryType",
    .summary = "gives each tensor a memory, and converts between memories",
    .run = assign_memory_type,
    .needs = PL_PROP_TILED,
    .establishes = PL_PROP_MEMORY_TYPES,
    .pre_check = check_staging,
    .post_check = check_paths,
};
