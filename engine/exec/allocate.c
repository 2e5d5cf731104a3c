/* Decides which tensors share a buffer, how large it is, when it lives and where it lies. */
#include "exec/plan.h"

#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"

/* No memory is this large; it keeps sums of addresses from overflowing. */
#define HIGHEST_ADDRESS ((int64_t)1 << 48)

typedef struct allocator {
    pl_plan *plan;
    const pl_graph *graph;
    bool is_leaf;
    pl_map by_key;
    pl_map retyped_ids; /* mem_ids whose bytes some op reads as another type */
    PL_VEC(int) parents;
} allocator;

static bool has_address(const allocator *self, const pl_tensor *tensor)
{
    return self->is_leaf && pl_graph_has(self->graph, PL_PROP_SCHEDULED) && !tensor->is_incast &&
           !tensor->is_outcast && tensor->mem_range.end > tensor->mem_range.start &&
           (pl_memory_is_on_chip(tensor->memory) || tensor->mem_id >= PL_SHARED_SPILL_MAGIC);
}

/* A buffer holds values, not bytes, so bytes that are read as two types are two buffers. */
static uint64_t key_of(const allocator *self, const pl_tensor *tensor)
{
    enum { BY_RAW = 1, BY_MEM_ID, BY_TENSOR };
    const pl_raw *raw = tensor->raw;
    if (raw->magic == PL_SHARED_SPILL_MAGIC)
        return pl_hash_mix(BY_TENSOR, (uint64_t)tensor->slot);
    if (!pl_graph_has(self->graph, PL_PROP_SHARED_BUFFERS) || tensor->mem_id < 0 ||
        !pl_memory_is_on_chip(tensor->memory))
        return pl_hash_mix(pl_hash_mix(BY_RAW, (uint64_t)pl_raw_buffer(raw)), raw->dtype);
    uint64_t key = pl_hash_mix(pl_hash_mix(BY_MEM_ID, (uint64_t)tensor->mem_id), tensor->memory);
    if (pl_map_get(&self->retyped_ids, (uint64_t)tensor->mem_id))
        key = pl_hash_mix(key, raw->dtype);
    return has_address(self, tensor) ? pl_hash_mix(key, (uint64_t)tensor->mem_range.start) : key;
}

static int add_allocation(allocator *self)
{
    const int index = (int)self->parents.count;
    PL_PUSH(&self->parents, index);
    PL_PUSH(&self->plan->allocations,
            (pl_allocation){.port = PL_NO_PORT, .first_use = -1, .last_use = -1});
    return index;
}

static int find(allocator *self, const pl_tensor *tensor)
{
    int *parents = self->parents.at;
    int index = self->plan->allocation_of[tensor->slot];
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

/* Ports of a leaf that share a raw tensor in its first call need not in another. */
static void assign(allocator *self, const pl_tensor *tensor, int port)
{
    int *index = &self->plan->allocation_of[tensor->slot];
    if (*index >= 0)
        return;
    const uint64_t key = key_of(self, tensor);
    const int known = (int)pl_map_get_index(&self->by_key, key);
    *index = known < 0 || (self->is_leaf && port != PL_NO_PORT) ? add_allocation(self) : known;
    if (known < 0)
        pl_map_put_index(&self->by_key, key, *index);
    if (*index != known)
        self->plan->allocations.at[*index].port = port;
}

/* Ports were made first, so the lower index is the port if either is. */
static void join(allocator *self, const pl_tensor *a, const pl_tensor *b)
{
    const int one = find(self, a), other = find(self, b);
    const int low = PL_MIN(one, other), high = PL_MAX(one, other);
    const pl_allocation *all = self->plan->allocations.at;
    if (low == high)
        return;
    if (self->is_leaf && all[high].port != PL_NO_PORT)
        PL_PUSH(&self->plan->joined_ports, (pl_port_pair){all[low].port, all[high].port});
    else
        self->parents.at[high] = low;
}

static bool lie_alike(const pl_tensor *a, const pl_tensor *b)
{
    return a->raw->dtype == b->raw->dtype && a->raw->shape == b->raw->shape &&
           pl_tensor_offset(a) == pl_tensor_offset(b);
}

/* With several destinations, filling one of them could undo an update made through another. */
static bool has_one_destination(const pl_op *op, int input)
{
    if (op->outputs[0]->producers.first->op != op)
        return false;
    PL_EACH_USE (use, op->outputs[0]->producers) {
        const int other = pl_op_updated_input(use->op);
        if (other >= 0 && use->op->inputs[other] != op->inputs[input])
            return false;
    }
    return true;
}

static void join_in_place(allocator *self, const pl_op *op, const pl_map *leaf_plans)
{
    if (op->opcode == PL_OP_CALL) {
        const pl_plan *leaf = pl_map_get(leaf_plans, op->call.callee);
        for (size_t k = 0; k < leaf->joined_ports.count; k++)
            join(self, pl_op_operand(op, leaf->joined_ports.at[k].first),
                 pl_op_operand(op, leaf->joined_ports.at[k].second));
    } else if (op->opcode == PL_OP_RESHAPE) {
        const pl_tensor *from = op->inputs[0], *to = op->outputs[0];
        if (pl_attrs_flag(op->attrs, PL_KEY_IN_PLACE) && from->raw->dtype == to->raw->dtype &&
            from->memory == to->memory && to->producers.count == 1 && pl_tensor_fills_raw(from) &&
            pl_tensor_fills_raw(to))
            join(self, from, to);
    } else {
        const int input = pl_op_updated_input(op);
        if (input >= 0 && lie_alike(op->inputs[input], op->outputs[0]) &&
            has_one_destination(op, input))
            join(self, op->inputs[input], op->outputs[0]);
    }
}

static void place(pl_allocation *allocation, pl_memory memory, int64_t owner, int64_t start,
                  int64_t size)
{
    if (start < 0 || start > HIGHEST_ADDRESS || size <= 0 || size > HIGHEST_ADDRESS)
        return;
    if (allocation->bytes.end == 0)
        allocation->bytes.start = start;
    allocation->bytes.end = PL_MAX(allocation->bytes.end, allocation->bytes.start + size);
    allocation->memory = memory;
    allocation->owner = owner;
}

static void note_use(allocator *self, const pl_tensor *tensor, int position)
{
    pl_allocation *allocation = &self->plan->allocations.at[find(self, tensor)];
    const int64_t elements = pl_ints_product(tensor->raw->shape);
    allocation->elements = PL_MAX(allocation->elements, elements);
    allocation->grows = allocation->grows || elements < 0;
    if (allocation->first_use < 0)
        allocation->first_use = position;
    allocation->last_use = position;
    if (has_address(self, tensor))
        place(allocation, tensor->memory, tensor->mem_id, tensor->mem_range.start,
              PL_MAX(pl_raw_bytes(tensor->raw), 1));
    else if (!self->is_leaf && tensor->storage.assigned && allocation->port == PL_NO_PORT &&
             pl_graph_has(self->graph, PL_PROP_WORKSPACE))
        place(allocation, PL_MEM_WORKSPACE, tensor->storage.id, tensor->storage.start,
              pl_raw_bytes(tensor->raw));
}

static void note_uses(allocator *self, const pl_op *op, int position)
{
    if (pl_op_has_trait(op, PL_ALLOCATES))
        return;
    for (int k = 0; k < op->input_count; k++)
        note_use(self, op->inputs[k], position);
    for (int k = 0; k < op->output_count; k++)
        note_use(self, op->outputs[k], position);
    if (pl_graph_has(self->graph, PL_PROP_ZEROING_DETACHED) &&
        pl_op_in_family(op, PL_FAMILY_WRITE)) {
        const pl_tensor *start = pl_store_sum_start(op);
        if (start)
            self->plan->allocations.at[find(self, start)].pinned = true;
    }
}

static bool is_aliasing_reshape(const pl_plan *plan, const pl_op *op)
{
    return op->opcode == PL_OP_RESHAPE && !pl_memory_is_on_chip(op->inputs[0]->memory) &&
           op->inputs[0]->raw != op->outputs[0]->raw &&
           plan->allocation_of[op->inputs[0]->slot] == plan->allocation_of[op->outputs[0]->slot];
}

static void anchor(pl_plan *plan, const pl_tensor *whole, const pl_tensor *part)
{
    const pl_tensor *theirs = plan->anchors[part->raw->slot];
    if (plan->anchors[whole->raw->slot] || whole->is_incast || whole->is_outcast ||
        !pl_tensor_fills_raw(whole))
        return;
    if (theirs ? theirs->raw != whole->raw : !pl_tensor_fills_raw(part))
        plan->anchors[whole->raw->slot] = part;
}

/* Until copies are complete, the reshape of a box does not record where in the buffer it starts. */
static void find_anchors(pl_plan *plan)
{
    plan->anchors = PL_NEW(const pl_tensor *, plan->function->raws.count);
    for (size_t k = 0; k < plan->order.count; k++) {
        const pl_op *op = plan->order.at[k];
        if (is_aliasing_reshape(plan, op))
            anchor(plan, op->outputs[0], op->inputs[0]);
    }
    for (size_t k = plan->order.count; k-- > 0;) {
        const pl_op *op = plan->order.at[k];
        if (is_aliasing_reshape(plan, op))
            anchor(plan, op->inputs[0], op->outputs[0]);
    }
}

static void assign_all(allocator *self)
{
    const pl_function *function = self->plan->function;
    PL_EACH_OP (op, function)
        if (pl_op_reinterprets(op) && op->inputs[0]->mem_id == op->outputs[0]->mem_id)
            pl_map_put(&self->retyped_ids, (uint64_t)op->inputs[0]->mem_id, op);
    for (size_t slot = 0; slot < function->tensors.count; slot++)
        self->plan->allocation_of[slot] = -1;
    for (int port = 0; port < pl_port_count(function); port++)
        assign(self, pl_port_tensor(function, port), port);
    for (size_t slot = 0; slot < function->tensors.count; slot++)
        if (pl_tensor_is_used(function->tensors.at[slot]))
            assign(self, function->tensors.at[slot], PL_NO_PORT);
}

void pl_plan_allocate(pl_plan *plan, const pl_graph *graph, const pl_map *leaf_plans)
{
    const pl_function *function = plan->function;
    allocator self = {.plan = plan, .graph = graph, .is_leaf = !leaf_plans};
    plan->allocation_of = PL_NEW(int, function->tensors.count);
    PL_RESERVE(&self.parents, function->tensors.count + 1);
    assign_all(&self);
    for (size_t k = 0; k < plan->order.count; k++)
        join_in_place(&self, plan->order.at[k], leaf_plans);
    for (size_t k = 0; k < plan->order.count; k++)
        note_uses(&self, plan->order.at[k], (int)k);
    for (size_t slot = 0; slot < function->tensors.count; slot++)
        if (plan->allocation_of[slot] >= 0)
            plan->allocation_of[slot] = find(&self, function->tensors.at[slot]);
    if (pl_graph_has(graph, PL_PROP_RELATIVE_COPIES))
        find_anchors(plan);
    pl_map_release(&self.by_key);
    pl_map_release(&self.retyped_ids);
    PL_VEC_FREE(&self.parents);
}
