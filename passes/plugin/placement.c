/* Gives what a plugin adds the subgraph, memory, padding and buffer that the passes before it gave
 * everything else. The interface has no word for these, so that a pass reads alike at any stage. */
#include "plugin/bridge.h"

#include "ops/build.h"
#include "tile/padding.h"

/* The vector unit and a fallback leave a result where its operands are. */
static pl_memory memory_of_results(const pl_op *op, const pl_op *anchor)
{
    if (op->opcode == PL_OP_CONSTANT)
        return PL_MEM_DDR;
    if (!op->input_count)
        return anchor->output_count ? anchor->outputs[0]->memory : PL_MEM_DDR;
    const pl_memory memory = op->inputs[0]->memory;
    return memory == PL_MEM_L0A ? PL_MEM_L0C : memory;
}

void pl_bridge_place(const loupe_context *cx, pl_op *op)
{
    const pl_graph *graph = cx->cx->graph;
    if (op->opcode != PL_OP_CONSTANT)
        op->subgraph = cx->anchor->subgraph;
    if (pl_graph_has(graph, PL_PROP_VALID_SHAPES))
        pl_op_update_valid(op);
    for (int i = 0; pl_graph_has(graph, PL_PROP_MEMORY_TYPES) && i < op->output_count; i++) {
        pl_tensor *result = op->outputs[i];
        result->memory = result->wanted_memory = memory_of_results(op, cx->anchor);
        if (pl_graph_has(graph, PL_PROP_PADDED) && pl_tensor_is_on_chip(result))
            result->raw->shape = pl_padded_shape(result->memory, result->raw->dtype, result->shape);
        if (cx->function->level == PL_LEVEL_LEAF)
            result->mem_id = result->raw->magic;
    }
}

void pl_bridge_hand_over_buffer(const pl_tensor *old, pl_tensor *successor)
{
    if (!pl_bridge_has_address(old) || pl_bridge_has_address(successor) ||
        successor->memory != old->memory)
        return;
    successor->mem_id = old->mem_id;
    successor->mem_range = old->mem_range;
    successor->life_range = old->life_range;
}
