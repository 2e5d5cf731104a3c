/* GraphPartition: gives every op but the constants a subgraph, as grouping.c decides, and makes
 * each subgraph own its on-chip tiles. One that needs another's load repeats it; one that needs
 * another's result gets it through DDR. The op list ends up sorted by subgraph. */
#include "tile/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"
#include "tile/engine.h"
#include "tile/grouping.h"
#include "tile/moves.h"

#include <inttypes.h>

/* By slot, for each on-chip tensor that the pass found. */
typedef struct tile_copies {
    pl_tensor *latest; /* in the last subgraph that had to load it */
    pl_tensor *in_ddr;
} tile_copies;

typedef struct partitioner {
    pl_pass_context *cx;
    pl_function *function;
    tile_copies *copies;
} partitioner;

static void place(partitioner *partition, pl_op *op, int subgraph, pl_op *before)
{
    op->subgraph = subgraph;
    op->attrs =
        pl_attrs_with(op->attrs, pl_attr_bool(PL_KEY_IS_CUBE, pl_op_engine(op) == PL_ENGINE_CUBE));
    pl_op_place(partition->function, op, before);
}

static pl_tensor *stored_copy(partitioner *partition, pl_tensor *tile)
{
    PL_EACH_USE (use, tile->consumers)
        if (use->op->opcode == PL_OP_CONVERT && !use->op->outputs[0]->is_outcast &&
            pl_tensor_is_stable(partition->cx, use->op->outputs[0]))
            return use->op->outputs[0];
    pl_op *producer = pl_tensor_producer(tile);
    pl_rewrite_require(partition->cx, partition->function, "store-for-subgraph", producer);
    pl_tensor *copy = pl_tensor_add_like(partition->function, tile, PL_MEM_DDR);
    pl_op *store = pl_convert_add(partition->function, tile, copy);
    pl_op_place(partition->function, store, producer->next);
    store->subgraph = producer->subgraph;
    store->attrs = PL_ATTRS(pl_attr_bool(PL_KEY_IS_CUBE, false));
    return copy;
}

static pl_op *load_result(partitioner *partition, pl_tensor *tile, pl_op *reader)
{
    tile_copies *copies = &partition->copies[tile->slot];
    if (!copies->in_ddr)
        copies->in_ddr = stored_copy(partition, tile);
    pl_rewrite_require(partition->cx, partition->function, "load-from-subgraph", reader);
    return pl_convert_add(partition->function, copies->in_ddr,
                          pl_tensor_add_like(partition->function, tile, tile->memory));
}

static pl_op *repeat_load(partitioner *partition, pl_op *load)
{
    pl_rewrite_require(partition->cx, partition->function, "repeat-load", load);
    const pl_tensor *tile = load->outputs[0];
    pl_tensor *copy = pl_tensor_add_like(partition->function, tile, tile->memory);
    pl_op *again =
        pl_op_add(partition->function, load->opcode, load->inputs, load->input_count, &copy, 1);
    again->move = load->move;
    again->attrs = load->attrs;
    return again;
}

/* Subgraphs are filled one after another, so only the latest copy of a tile can be in this one. */
static pl_tensor *local_tile(partitioner *partition, pl_tensor *tile, pl_op *reader)
{
    pl_op *producer = pl_tensor_producer(tile);
    tile_copies *copies = &partition->copies[tile->slot];
    if (producer->subgraph == reader->subgraph)
        return tile;
    if (copies->latest && pl_tensor_producer(copies->latest)->subgraph == reader->subgraph)
        return copies->latest;
    pl_op *load = producer;
    if (producer->subgraph >= 0)
        load = pl_op_is_load(producer) ? repeat_load(partition, producer)
                                       : load_result(partition, tile, reader);
    place(partition, load, reader->subgraph, NULL);
    copies->latest = load->outputs[0];
    return copies->latest;
}

/* PyPTO's memory types leave tiles to be laid over one another, and use paths that our core lacks.
 * Such a move is no fault, unless one of our passes made it. */
static bool is_foreign_move(const pl_op *op)
{
    if (op->lineage.pass || op->input_count == 0 || op->output_count == 0 ||
        pl_op_engine(op) == PL_ENGINE_FALLBACK)
        return false;
    if (op->opcode == PL_OP_VIEW || op->opcode == PL_OP_ASSEMBLE || op->opcode == PL_OP_CONVERT)
        return !pl_path_is_direct(op->inputs[0]->memory, op->outputs[0]->memory);
    return pl_op_has_trait(op, PL_MAY_ALIAS);
}

static pl_status refuse_foreign_moves(const pl_function *function, pl_error *err)
{
    PL_EACH_OP (op, function)
        if (is_foreign_move(op))
            return pl_fail(err, PL_BAD_INPUT,
                           "!%" PRId64 ": our subgraphs have no %s from %s to %s; "
                           "compile a snapshot from before AssignMemoryType",
                           op->magic, op->name, pl_memory_name(op->inputs[0]->memory),
                           pl_memory_name(op->outputs[0]->memory));
    return PL_OK;
}

static pl_status graph_partition(pl_pass_context *cx)
{
    pl_function *function = cx->graph->main;
    PL_TRY(refuse_foreign_moves(function, cx->err));
    PL_TRY(pl_function_sort(function, cx->err));
    PL_EACH_OP (op, function)
        op->subgraph = -1;
    pl_op_list order = {0};
    function->subgraph_count = pl_group_ops(cx, function, &order);

    partitioner partition = {cx, function,
                             PL_ARENA_NEW(&cx->scratch, tile_copies, function->tensors.count)};
    for (size_t i = 0; i < order.count; i++) {
        pl_op *op = order.at[i];
        for (int k = 0; k < op->input_count; k++)
            if (pl_tensor_is_on_chip(op->inputs[k]))
                pl_op_set_input(op, k, local_tile(&partition, op->inputs[k], op));
        place(&partition, op, op->subgraph, NULL);
    }
    PL_VEC_FREE(&order);
    return PL_OK;
}

static void check_tiles_have_producers(pl_check_context *check, const pl_graph *graph)
{
    if (refuse_foreign_moves(graph->main, NULL) != PL_OK)
        return;
    PL_EACH_OP (op, graph->main)
        for (int i = 0; i < op->input_count; i++)
            if (pl_tensor_is_on_chip(op->inputs[i]) && !pl_tensor_producer(op->inputs[i]))
                pl_check_fail(check, graph->main, op, "one-producer",
                              "its on-chip input %%%" PRId64 " has %d producers",
                              op->inputs[i]->magic, op->inputs[i]->producers.count);
}

static void check_edges(pl_check_context *check, const pl_function *function, const pl_op *op,
                        const int *last_writer)
{
    for (int i = 0; i < op->input_count; i++) {
        const pl_tensor *input = op->inputs[i];
        const int writer = last_writer[input->slot] - 1;
        if (pl_tensor_is_on_chip(input) && writer != op->subgraph)
            pl_check_fail(check, function, op, "crossing-tile",
                          "it reads %%%" PRId64 " from the %s of subgraph %d", input->magic,
                          pl_memory_name(input->memory), writer);
        else if (writer > op->subgraph)
            pl_check_fail(check, function, op, "subgraph-order",
                          "subgraph %d reads %%%" PRId64 " before subgraph %d has written it",
                          op->subgraph, input->magic, writer);
    }
}

static void check_partition(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = graph->main;
    int *last_writer = PL_NEW(int, function->tensors.count); /* its subgraph, plus 1 */
    const pl_op **first = PL_NEW(const pl_op *, function->subgraph_count);
    PL_EACH_OP (op, function)
        for (int i = 0; i < op->output_count; i++)
            last_writer[op->outputs[i]->slot] =
                PL_MAX(last_writer[op->outputs[i]->slot], op->subgraph + 1);
    PL_EACH_OP (op, function) {
        if (op->opcode == PL_OP_CONSTANT)
            continue;
        if (op->subgraph < 0 || op->subgraph >= function->subgraph_count) {
            pl_check_fail(check, function, op, "has-subgraph", "it is in no subgraph");
            continue;
        }
        if (!first[op->subgraph])
            first[op->subgraph] = op;
        if (pl_op_engine(op) != pl_op_engine(first[op->subgraph]))
            pl_check_fail(check, function, op, "one-engine",
                          "it runs on another unit than !%" PRId64 " of the same subgraph",
                          first[op->subgraph]->magic);
        check_edges(check, function, op, last_writer);
    }
    free((void *)first);
    free(last_writer);
}

const pl_pass pl_pass_graph_partition = {
    .name = "GraphPartition",
    .summary = "groups ops into cube, vector and fallback subgraphs",
    .run = graph_partition,
    .needs = PL_PROP_MEMORY_TYPES,
    .establishes = PL_PROP_PARTITIONED | PL_PROP_DDR_BOUNDARIES,
    .pre_check = check_tiles_have_producers,
    .post_check = check_partition,
};
