/* Subgraphs, and the memories that ops and the edges between subgraphs may use. Neither changes a
 * value, so execution cannot see these faults. */
#include "judge/rules/rule.h"
#include "ops/keys.h"
#include "ops/ops.h"

static void check_memory_is_chosen(pl_rule_context *cx, const pl_tensor *tensor)
{
    if (tensor->memory == PL_MEM_UNKNOWN && pl_tensor_culprit(tensor))
        pl_rule_fail(cx, PL_KIND_PARTITION, pl_tensor_culprit(tensor), "%%%lld has no memory",
                     (long long)tensor->magic);
}

static void expect_memory(pl_rule_context *cx, const pl_op *op, const pl_tensor *operand,
                          pl_memory memory)
{
    if (operand->memory != memory && operand->memory != PL_MEM_UNKNOWN)
        pl_rule_fail(cx, PL_KIND_PARTITION, op, "%s needs %%%lld in %s, but it is in %s", op->name,
                     (long long)operand->magic, pl_memory_name(memory),
                     pl_memory_name(operand->memory));
}

/* An op that was not tiled works wholly on DDR. */
static bool is_fallback(const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++) {
        if (op->inputs[i]->memory != PL_MEM_DDR)
            return false;
    }
    return op->outputs[0]->memory == PL_MEM_DDR;
}

static void check_unit_memories(pl_rule_context *cx, const pl_op *op)
{
    if (!op->output_count || is_fallback(op))
        return;
    if (pl_op_in_family(op, PL_FAMILY_MATMUL) && op->input_count >= 2) {
        expect_memory(cx, op, op->inputs[0], PL_MEM_L0A);
        expect_memory(cx, op, op->inputs[1], PL_MEM_L0B);
        expect_memory(cx, op, op->outputs[0], PL_MEM_L0C);
    } else if (pl_op_info_of(op)->formula) {
        for (int i = 0; i < op->input_count; i++)
            expect_memory(cx, op, op->inputs[i], PL_MEM_UB);
        expect_memory(cx, op, op->outputs[0], PL_MEM_UB);
    }
}

static void check_move_is_explicit(pl_rule_context *cx, const pl_op *op)
{
    if ((op->opcode != PL_OP_VIEW && op->opcode != PL_OP_ASSEMBLE) || !op->input_count ||
        !op->output_count)
        return;
    const pl_memory from = op->inputs[0]->memory, to = op->outputs[0]->memory;
    if (from != to && from != PL_MEM_UNKNOWN && to != PL_MEM_UNKNOWN)
        pl_rule_fail(cx, PL_KIND_PARTITION, op, "%s goes from %s to %s, which only a copy can do",
                     op->name, pl_memory_name(from), pl_memory_name(to));
}

/* The interpreter would obey the attribute, but the device obeys the opcode. */
static void check_transposition_is_explicit(pl_rule_context *cx, const pl_op *op)
{
    if ((op->opcode == PL_OP_L1_TO_L0A || op->opcode == PL_OP_L1_TO_L0B) &&
        pl_attrs_flag(op->attrs, PL_KEY_L0_TRANSPOSE))
        pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "%s is to transpose, which only %st does", op->name,
                     op->name);
}

static void check_stays_in_subgraph(pl_rule_context *cx, const pl_tensor *tensor)
{
    const pl_op *first = pl_tensor_culprit(tensor);
    if (!first || first->subgraph < 0 || !pl_memory_is_on_chip(tensor->memory))
        return;
    const pl_uses sides[] = {tensor->producers, tensor->consumers};
    for (size_t side = 0; side < PL_COUNT_OF(sides); side++) {
        PL_EACH_USE (use, sides[side]) {
            if (use->op->subgraph < 0 || use->op->subgraph == first->subgraph)
                continue;
            pl_finding *finding = pl_rule_fail(
                cx, PL_KIND_PARTITION, use->op, "%%%lld is in %s, yet subgraphs %d and %d share it",
                (long long)tensor->magic, pl_memory_name(tensor->memory), first->subgraph,
                use->op->subgraph);
            pl_finding_blame(finding, cx->function, first, "shared with");
            return;
        }
    }
}

/* The graph of subgraphs. Tensors are nodes too, or edges would number producers times consumers.
 */
typedef struct edge {
    size_t from, to;
    const pl_op *op;
} edge;

typedef struct quotient {
    PL_VEC(edge) edges;
    pl_map node_of_subgraph;
    size_t node_count;
} quotient;

static size_t subgraph_node(quotient *graph, int subgraph)
{
    int64_t node = pl_map_get_index(&graph->node_of_subgraph, (uint64_t)subgraph);
    if (node < 0) {
        node = (int64_t)graph->node_count++;
        pl_map_put_index(&graph->node_of_subgraph, (uint64_t)subgraph, node);
    }
    return (size_t)node;
}

/* A reader that shares its subgraph with a producer is left out, lest it wait for itself. */
static void add_crossings(quotient *graph, const pl_tensor *tensor, pl_map *last_written)
{
    PL_EACH_USE (use, tensor->producers)
        pl_map_put(last_written, (uint64_t)use->op->subgraph, tensor);
    const size_t node = graph->node_count, edge_count = graph->edges.count;
    PL_EACH_USE (use, tensor->consumers) {
        const int reader = use->op->subgraph;
        if (reader < 0 || pl_map_get(last_written, (uint64_t)reader) == tensor)
            continue;
        graph->node_count += graph->node_count == node;
        const edge crossing = {node, subgraph_node(graph, reader), use->op};
        PL_PUSH(&graph->edges, crossing);
    }
    if (graph->edges.count == edge_count)
        return;
    PL_EACH_USE (use, tensor->producers) {
        if (use->op->subgraph < 0)
            continue;
        const edge crossing = {subgraph_node(graph, use->op->subgraph), node, use->op};
        PL_PUSH(&graph->edges, crossing);
    }
}

/* A depth-first search, which gives the edge that closes a cycle, or NULL. */
static const edge *find_cycle(const quotient *graph)
{
    enum { NEW, OPEN, DONE };
    /* Each node's edges as a linked list; numbers count from 1. */
    size_t *head = PL_NEW(size_t, graph->node_count), *next = PL_NEW(size_t, graph->edges.count);
    for (size_t i = 0; i < graph->edges.count; i++) {
        next[i] = head[graph->edges.at[i].from];
        head[graph->edges.at[i].from] = i + 1;
    }
    char *state = PL_NEW(char, graph->node_count);
    PL_VEC(size_t) path = {0};
    const edge *closing = NULL;
    for (size_t start = 0; start < graph->node_count && !closing; start++) {
        if (state[start] == NEW)
            PL_PUSH(&path, start);
        while (path.count && !closing) {
            const size_t node = path.at[path.count - 1];
            state[node] = head[node] ? OPEN : DONE;
            if (!head[node]) {
                path.count--;
                continue;
            }
            const edge *step = &graph->edges.at[head[node] - 1];
            head[node] = next[head[node] - 1];
            if (state[step->to] == OPEN)
                closing = step;
            else if (state[step->to] == NEW)
                PL_PUSH(&path, step->to);
        }
    }
    PL_VEC_FREE(&path);
    free(state);
    free(head);
    free(next);
    return closing;
}

static void check_subgraphs(pl_rule_context *cx)
{
    PL_EACH_OP (op, cx->function) {
        if (op->subgraph < 0 && op->opcode != PL_OP_CONSTANT &&
            !pl_op_in_family(op, PL_FAMILY_MARKER))
            pl_rule_fail(cx, PL_KIND_PARTITION, op, "%s belongs to no subgraph", op->name);
    }
    quotient graph = {0};
    pl_map last_written = {0};
    for (size_t i = 0; i < cx->function->tensors.count; i++) {
        if (cx->function->tensors.at[i]->producers.count)
            add_crossings(&graph, cx->function->tensors.at[i], &last_written);
    }
    const edge *closing = graph.edges.count ? find_cycle(&graph) : NULL;
    if (closing)
        pl_rule_fail(cx, PL_KIND_PARTITION, closing->op,
                     "subgraph %d depends on its own results, through other subgraphs",
                     closing->op->subgraph);
    pl_map_release(&last_written);
    pl_map_release(&graph.node_of_subgraph);
    PL_VEC_FREE(&graph.edges);
}

void pl_check_partition(pl_rule_context *cx)
{
    const pl_graph *graph = cx->graph;
    if (cx->function == graph->root)
        return;
    const bool has_memories = pl_graph_has(graph, PL_PROP_MEMORY_TYPES);
    const bool has_moves = pl_graph_has(graph, PL_PROP_EXPLICIT_MOVES);
    const bool has_subgraphs =
        pl_graph_has(graph, PL_PROP_PARTITIONED) && cx->function->level != PL_LEVEL_LEAF;
    const bool is_sealed = has_moves || pl_graph_has(graph, PL_PROP_DDR_BOUNDARIES);
    if (has_subgraphs)
        check_subgraphs(cx);
    if (!has_memories)
        return;
    PL_EACH_OP (op, cx->function) {
        check_unit_memories(cx, op);
        if (has_moves) {
            check_move_is_explicit(cx, op);
            check_transposition_is_explicit(cx, op);
        }
    }
    for (size_t i = 0; i < cx->function->tensors.count; i++) {
        check_memory_is_chosen(cx, cx->function->tensors.at[i]);
        if (has_subgraphs && is_sealed)
            check_stays_in_subgraph(cx, cx->function->tensors.at[i]);
    }
}
