/* Every measure takes one or two walks over the operands. */
#include "ir/metrics.h"

#include "ir/query.h"
#include "ops/cost.h"
#include "ops/ops.h"

enum { MEMORY_COUNT = PL_MEM_UNKNOWN + 1 };

/* Sizes come from files, so sums saturate. */
static void add_to(int64_t *total, int64_t amount)
{
    if (amount > 0 && __builtin_add_overflow(*total, amount, total))
        *total = INT64_MAX;
}

static void offer(pl_maximum *maximum, int64_t value, int64_t magic)
{
    if (value > maximum->value)
        *maximum = (pl_maximum){value, magic};
}

static void measure_layers(const pl_function *function, pl_metrics *metrics)
{
    pl_op_list order = {0};
    if (pl_function_order(function, &order, NULL, NULL) != PL_OK)
        order.count = 0;
    int64_t *ready_at = PL_NEW(int64_t, function->tensors.count);
    int64_t *widths = PL_NEW(int64_t, order.count);
    for (size_t i = 0; i < order.count; i++) {
        const pl_op *op = order.at[i];
        int64_t layer = 0;
        for (int k = 0; k < op->input_count; k++)
            layer = PL_MAX(layer, ready_at[op->inputs[k]->slot]);
        for (int k = 0; k < op->output_count; k++)
            ready_at[op->outputs[k]->slot] = PL_MAX(ready_at[op->outputs[k]->slot], layer + 1);
        widths[layer]++;
        metrics->depth = PL_MAX(metrics->depth, layer + 1);
        metrics->width = PL_MAX(metrics->width, widths[layer]);
    }
    free(widths);
    free(ready_at);
    PL_VEC_FREE(&order);
}

/* Listing the neighbours of each tile of a tensor that many ops write and many read would be
 * quadratic, so past this many its uses count as distinct ops, which they nearly always are. */
enum { MOST_LISTED_USES = 64 };

static int64_t count_neighbours(pl_tensor *const *tensors, int count, bool upstream, int64_t *seen,
                                int64_t visit)
{
    int64_t neighbours = 0;
    for (int i = 0; i < count; i++) {
        const pl_uses *uses = upstream ? &tensors[i]->producers : &tensors[i]->consumers;
        if (uses->count > MOST_LISTED_USES) {
            neighbours += i > 0 && tensors[i] == tensors[i - 1] ? 0 : uses->count;
            continue;
        }
        PL_EACH_USE (use, *uses) {
            neighbours += seen[use->op->slot] != visit;
            seen[use->op->slot] = visit;
        }
    }
    return neighbours;
}

static void measure_edges(const pl_function *function, pl_metrics *metrics)
{
    int64_t *seen = PL_NEW(int64_t, function->ops.count), visit = 0;
    PL_EACH_OP (op, function) {
        offer(&metrics->fan_in, count_neighbours(op->inputs, op->input_count, true, seen, ++visit),
              op->magic);
        offer(&metrics->fan_out,
              count_neighbours(op->outputs, op->output_count, false, seen, ++visit), op->magic);
    }
    free(seen);
    metrics->ops += function->op_count;
    for (size_t i = 0; i < function->tensors.count; i++) {
        const pl_tensor *tensor = function->tensors.at[i];
        metrics->tensors += pl_tensor_is_used(tensor);
        offer(&metrics->producers, tensor->producers.count, tensor->magic);
        offer(&metrics->consumers, tensor->consumers.count, tensor->magic);
    }
}

/* `uses_left` counts, for each raw tensor, the operands still to come; it is negative once the raw
 * tensor is live. */
static void measure_live_bytes(const pl_function *function, int64_t *peak)
{
    int64_t *uses_left = PL_NEW(int64_t, function->raws.count);
    PL_EACH_OP (op, function)
        for (int i = 0; i < op->input_count + op->output_count; i++)
            uses_left[pl_op_operand(op, i)->raw->slot]++;
    double live[MEMORY_COUNT] = {0};
    PL_EACH_OP (op, function) {
        int count = op->input_count + op->output_count;
        for (int i = 0; i < count; i++) {
            const pl_tensor *tensor = pl_op_operand(op, i);
            if (uses_left[tensor->raw->slot] < 0)
                continue;
            uses_left[tensor->raw->slot] *= -1;
            live[tensor->memory] += (double)PL_MAX(pl_raw_bytes(tensor->raw), 0);
            peak[tensor->memory] =
                PL_MAX(peak[tensor->memory], pl_real_to_int(live[tensor->memory]));
        }
        for (int i = 0; i < count; i++) {
            const pl_tensor *tensor = pl_op_operand(op, i);
            if (++uses_left[tensor->raw->slot] == 0)
                live[tensor->memory] -= (double)PL_MAX(pl_raw_bytes(tensor->raw), 0);
        }
    }
    free(uses_left);
}

static void measure_memory(const pl_graph *graph, const pl_function *function, int64_t *peak)
{
    bool is_leaf = function != pl_graph_entry(graph);
    int64_t used[MEMORY_COUNT] = {0};
    if (!is_leaf || !pl_graph_has(graph, PL_PROP_SCHEDULED))
        measure_live_bytes(function, used);
    for (size_t i = 0; i < function->tensors.count; i++) {
        const pl_tensor *tensor = function->tensors.at[i];
        if (!pl_tensor_is_used(tensor))
            continue;
        used[tensor->memory] = PL_MAX(used[tensor->memory], tensor->mem_range.end);
        if (tensor->storage.assigned) {
            int64_t end = PL_MAX(tensor->storage.start, 0);
            add_to(&end, tensor->storage.length);
            used[PL_MEM_WORKSPACE] = PL_MAX(used[PL_MEM_WORKSPACE], end);
        }
    }
    for (pl_memory memory = 0; memory <= PL_MEM_UNKNOWN; memory++)
        if (!is_leaf || pl_memory_is_on_chip(memory))
            peak[memory] = PL_MAX(peak[memory], used[memory]);
}

typedef struct work {
    int64_t copied_bytes, spills, spilled_bytes, cycles;
} work;

static void add_copy(work *total, const pl_op *op)
{
    const pl_tensor *from = op->inputs[0], *to = op->outputs[0];
    if (from->memory == to->memory || from->memory == PL_MEM_UNKNOWN ||
        to->memory == PL_MEM_UNKNOWN)
        return;
    const pl_tensor *moved = pl_memory_is_on_chip(to->memory) ? to : from;
    int64_t elements = moved->shape ? pl_ints_product(moved->shape) : 0;
    int64_t bytes = pl_dtype_bytes(moved->raw->dtype, PL_MIN(elements, PL_MAX_ELEMENTS));
    add_to(&total->copied_bytes, bytes);
    if (moved == from && to->raw->symbol && strcmp(to->raw->symbol, PL_SPILL_SYMBOL) == 0) {
        total->spills++;
        add_to(&total->spilled_bytes, bytes);
    }
}

static work measure_work(const pl_function *function)
{
    work total = {.cycles = pl_function_cycles(function)};
    PL_EACH_OP (op, function)
        if (op->input_count && op->output_count && !pl_op_in_family(op, PL_FAMILY_MATMUL) &&
            !pl_op_in_family(op, PL_FAMILY_CALL) && !pl_op_in_family(op, PL_FAMILY_MARKER))
            add_copy(&total, op);
    return total;
}

static void add_work(pl_metrics *metrics, const work *more)
{
    add_to(&metrics->copied_bytes, more->copied_bytes);
    add_to(&metrics->spills, more->spills);
    add_to(&metrics->spilled_bytes, more->spilled_bytes);
    add_to(&metrics->cycles, more->cycles);
}

pl_metrics pl_graph_measure(const pl_graph *graph)
{
    pl_metrics metrics = {0};
    const pl_function *entry = pl_graph_entry(graph);
    if (!entry)
        return metrics;
    measure_layers(entry, &metrics);
    work *works = PL_NEW(work, pl_graph_part_count(graph));
    pl_map work_by_leaf = {0};
    for (size_t i = 0; i < pl_graph_part_count(graph); i++) {
        const pl_function *function = pl_graph_part(graph, i);
        measure_edges(function, &metrics);
        measure_memory(graph, function, metrics.peak_bytes);
        works[i] = measure_work(function);
        if (i > 0)
            pl_map_put(&work_by_leaf, function->hash, &works[i]);
    }
    add_work(&metrics, &works[0]);
    PL_EACH_OP (op, entry) {
        const work *leaf = pl_map_get(&work_by_leaf, op->call.callee);
        if (op->opcode == PL_OP_CALL && leaf)
            add_work(&metrics, leaf);
    }
    pl_map_release(&work_by_leaf);
    free(works);
    return metrics;
}
