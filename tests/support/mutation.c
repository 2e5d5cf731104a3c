#include "support/mutation.h"

#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"
#include "support/equivalence.h"

const char *const pl_mutation_names[] = {
    "shift an offset",      "swap operands",   "change a scalar",      "change an opcode",
    "drop an op",           "rewire an input", "shrink a valid shape", "move a buffer",
    "overlap live buffers", "remove a sync",
};

typedef struct site {
    const pl_graph *graph, *before;
    pl_function *function;
    pl_op *op;
    pl_random *random;
    pl_mutant *mutant;
} site;

static int pick(const site *at, int count)
{
    return (int)pl_random_int(at->random, 0, count - 1);
}

static void accept(const site *at, const pl_op *op)
{
    if (op)
        PL_PUSH(&at->mutant->culprits, op->magic);
}

static void accept_uses(const site *at, pl_uses uses)
{
    PL_EACH_USE (use, uses)
        accept(at, use->op);
}

static bool describe(const site *at, const char *detail)
{
    at->mutant->edit = pl_intern_format("!%lld %s in %s: %s", (long long)at->op->magic,
                                        at->op->name, at->function->name, detail);
    accept(at, at->op);
    /* Even an idle op can overwrite a buffer or race, once there are addresses. */
    if (!at->mutant->equivalence && !at->graph->root)
        at->mutant->equivalence = pl_why_op_is_idle(at->function, at->op);
    return true;
}

static int64_t shift_for(const site *at, const pl_sym *offset)
{
    const int64_t distance = (int64_t)1 << pick(at, 4);
    int64_t value;
    return pl_sym_is_int(offset, &value) && value >= distance && pick(at, 2) ? -distance : distance;
}

/* Edits the offset or the valid shape in one of a call's groups. */
static bool edit_call(const site *at, bool shrinks)
{
    pl_call *call = &at->op->call;
    if (!call->group_sizes || !call->group_sizes->count)
        return false;
    const int group = pick(at, call->group_sizes->count), size = (int)call->group_sizes->at[group];
    if (size < 5 || size % 4 != 1)
        return false;
    const int rank = size / 4, axis = pick(at, rank);
    int word = 1 + axis + (shrinks ? 3 * rank : 0);
    for (int i = 0; i < group; i++)
        word += (int)call->group_sizes->at[i];
    const pl_sym *old = call->words->at[word];
    const pl_sym *new = shrinks ? pl_sym_max(pl_sym_sub(old, pl_sym_int(1)), pl_sym_int(0))
                                : pl_sym_add(old, pl_sym_int(shift_for(at, old)));
    if (old == new || old->kind == PL_SYM_UNSET)
        return false;
    at->mutant->equivalence = pl_why_word_is_idle(at->graph, at->op, word + 1);
    call->words = pl_syms_with(call->words, word, new);
    if (call->linear)
        call->linear = pl_syms_with(call->linear, word + 1, new);
    return describe(at, pl_intern_format("word %d, in group %d, from %s to %s", word, group,
                                         pl_sym_text(old), pl_sym_text(new)));
}

static bool shift_offset(const site *at)
{
    pl_move *move = &at->op->move;
    const pl_syms *offset = pl_move_offset(move);
    if (at->op->opcode == PL_OP_CALL)
        return edit_call(at, false);
    if (!offset || !offset->count)
        return false;
    const int axis = pick(at, offset->count);
    const int64_t shift = shift_for(at, offset->at[axis]);
    if (move->dyn_offset)
        move->dyn_offset =
            pl_syms_with(offset, axis, pl_sym_add(offset->at[axis], pl_sym_int(shift)));
    else
        move->offset = pl_ints_with(move->offset, axis, move->offset->at[axis] + shift);
    return describe(at, pl_intern_format("axis %d by %lld", axis, (long long)shift));
}

static bool swap_operands(const site *at)
{
    pl_op *op = at->op;
    if (op->input_count < 2 || op->inputs[0] == op->inputs[1] || op->opcode == PL_OP_CALL ||
        pl_op_in_family(op, PL_FAMILY_MARKER))
        return false;
    pl_tensor *first = op->inputs[0], *second = op->inputs[1];
    if (pl_op_has_trait(op, PL_COMMUTES) || pl_op_in_family(op, PL_FAMILY_PAIR) ||
        op->opcode == PL_OP_REDUCE_ACC)
        at->mutant->equivalence = "the op commutes";
    pl_op_set_input(op, 0, second);
    pl_op_set_input(op, 1, first);
    return describe(at, "inputs 0 and 1");
}

static bool change_scalar(const site *at)
{
    const pl_attr *scalar = pl_attrs_find(at->op->attrs, PL_KEY_SCALAR);
    if (!scalar || scalar->kind != PL_ATTR_SCALAR)
        return false;
    const double old = pl_attrs_real(at->op->attrs, PL_KEY_SCALAR, 0);
    const double new = pl_dtype_is_float(scalar->dtype) && old != 0 ? old * 1.0625 : old + 1;
    at->op->attrs = pl_attrs_with(at->op->attrs, pl_attr_scalar(PL_KEY_SCALAR, scalar->dtype, new));
    return describe(at, pl_intern_format("from %g to %g", old, new));
}

static bool change_opcode(const site *at)
{
    static const pl_opcode kin[][5] = {
        {PL_OP_ADD, PL_OP_SUB, PL_OP_MUL, PL_OP_DIV, PL_OP_MAXIMUM},
        {PL_OP_ADDS, PL_OP_SUBS, PL_OP_MULS, PL_OP_DIVS, PL_OP_MAXS},
        {PL_OP_EXP, PL_OP_SQRT, PL_OP_RSQRT, PL_OP_ABS, PL_OP_RELU},
        {PL_OP_PAIRSUM, PL_OP_PAIRMAX, PL_OP_PAIRMIN},
        {PL_OP_ROWSUM_SINGLE, PL_OP_ROWMAX_SINGLE, PL_OP_ROWMIN_SINGLE},
        {PL_OP_ROWSUMLINE, PL_OP_ROWMAXLINE, PL_OP_ROWMINLINE},
        {PL_OP_L1_TO_L0A, PL_OP_L1_TO_L0AT},
        {PL_OP_L1_TO_L0B, PL_OP_L1_TO_L0BT},
    };
    static const int sizes[] = {5, 5, 5, 3, 3, 3, 2, 2};
    for (size_t row = 0; row < PL_COUNT_OF(kin); row++) {
        for (int i = 0; i < sizes[row]; i++) {
            if (kin[row][i] != at->op->opcode)
                continue;
            const pl_opcode new = kin[row][(i + 1 + pick(at, sizes[row] - 1)) % sizes[row]];
            describe(at, pl_intern_format("now %s", pl_ops[new].name));
            pl_op_set_opcode(at->op, new);
            return true;
        }
    }
    return false;
}

static bool is_alike(const pl_tensor *a, const pl_tensor *b)
{
    return a->shape == b->shape && a->raw->dtype == b->raw->dtype && a->memory == b->memory;
}

static bool existed(const site *at)
{
    const pl_function *old = at->function->level == PL_LEVEL_LEAF && at->before->root
                                 ? pl_graph_leaf(at->before, at->function->hash)
                                 : pl_graph_entry(at->before);
    const pl_op *twin = old ? pl_function_op(old, at->op->magic) : NULL;
    return twin && (at->function->level != PL_LEVEL_ROOT || at->before->root);
}

static bool drop_op(const site *at)
{
    pl_op *op = at->op;
    if (pl_op_in_family(op, PL_FAMILY_MARKER) || !op->output_count)
        return false;
    pl_tensor *result = op->outputs[0];
    const bool bypassed = pl_op_in_family(op, PL_FAMILY_MAP) && is_alike(op->inputs[0], result) &&
                          !result->is_outcast;
    describe(at, bypassed ? "bypassed" : "removed");
    /* An op that is in neither snapshot can only be named by its neighbours, or the op it replaced.
     */
    if (!existed(at)) {
        const pl_tensor *former = pl_function_tensor(pl_graph_entry(at->before), result->magic);
        if (former)
            accept_uses(at, former->producers);
        accept_uses(at, result->consumers);
        for (int i = 0; i < op->input_count; i++)
            accept_uses(at, op->inputs[i]->producers);
    }
    if (bypassed)
        pl_tensor_redirect_consumers(result, op->inputs[0]);
    pl_op_remove(at->function, op);
    return true;
}

/* As a pass would that takes two ops for the same. */
static bool rewire_input(const site *at)
{
    pl_op *op = at->op;
    if (!pl_op_info_of(op)->formula && !pl_op_in_family(op, PL_FAMILY_MATMUL))
        return false;
    const int index = pick(at, op->input_count);
    const pl_op *source = pl_tensor_producer(op->inputs[index]);
    for (const pl_op *other = source ? source->previous : NULL; other; other = other->previous) {
        if (other->opcode != source->opcode || other->subgraph != source->subgraph ||
            !is_alike(other->outputs[0], op->inputs[index]) ||
            pl_raw_buffer(other->outputs[0]->raw) == pl_raw_buffer(op->inputs[index]->raw) ||
            pl_same_derivation(other->outputs[0], op->inputs[index]))
            continue;
        pl_op_set_input(op, index, other->outputs[0]);
        return describe(at, pl_intern_format("input %d from !%lld, not !%lld", index,
                                             (long long)other->magic, (long long)source->magic));
    }
    return false;
}

static const pl_syms *shrunk(const pl_syms *shape, int axis)
{
    const pl_sym *less = pl_sym_sub(shape->at[axis], pl_sym_int(1));
    return pl_syms_with(shape, axis, pl_sym_max(less, pl_sym_int(0)));
}

/* Declarations bind only from InferDynShape on; before that, only what a read's attribute says. */
static bool shrink_valid_shape(const site *at)
{
    pl_op *op = at->op;
    if (op->opcode == PL_OP_CALL)
        return edit_call(at, true);
    if (pl_op_in_family(op, PL_FAMILY_MARKER) || !op->output_count)
        return false;
    const bool in_attribute = op->move.valid_shape && op->move.valid_shape->count;
    const bool reads = pl_op_in_family(op, PL_FAMILY_READ);
    if (!pl_graph_has(at->graph, PL_PROP_VALID_SHAPES) && !(in_attribute && reads))
        return false;
    pl_tensor *result = op->outputs[0];
    const pl_syms *old = in_attribute ? op->move.valid_shape : pl_tensor_valid_shape(result);
    const int axis = pick(at, old->count);
    const pl_syms *new = shrunk(old, axis);
    if (new == old)
        return false;
    at->mutant->equivalence = pl_why_valid_shape_is_idle(at->graph, op, axis);
    if (in_attribute)
        op->move.valid_shape = new;
    if (!in_attribute || (reads && result->valid_shape == old))
        result->valid_shape = new;
    return describe(at, pl_intern_format("axis %d%s", axis, in_attribute ? " of the move" : ""));
}

static bool same_allocation(const pl_tensor *a, const pl_tensor *b)
{
    return a->memory == b->memory && a->mem_id == b->mem_id;
}

/* The positions of the first and the last op that name the tensor's allocation. */
static pl_range life_of(const pl_function *leaf, const pl_tensor *tensor)
{
    pl_range life = {-1, -1};
    int64_t position = 0;
    PL_EACH_OP (op, leaf) {
        position++;
        for (int i = 0; i < op->input_count + op->output_count; i++) {
            const pl_tensor *operand =
                i < op->input_count ? op->inputs[i] : op->outputs[i - op->input_count];
            if (same_allocation(operand, tensor) && !pl_op_in_family(op, PL_FAMILY_MARKER))
                life = (pl_range){life.start < 0 ? position : life.start, position};
        }
    }
    return life;
}

static void accept_allocation(const site *at, const pl_tensor *tensor)
{
    for (size_t i = 0; i < at->function->tensors.count; i++) {
        const pl_tensor *other = at->function->tensors.at[i];
        if (same_allocation(other, tensor)) {
            accept_uses(at, other->producers);
            accept_uses(at, other->consumers);
        }
    }
}

/* Another allocation that has one of these bytes, at some time or while `tensor` lives. */
static const pl_tensor *neighbour(const site *at, const pl_tensor *tensor, pl_range bytes,
                                  bool while_live)
{
    const pl_range life = life_of(at->function, tensor);
    for (size_t i = 0; i < at->function->tensors.count; i++) {
        const pl_tensor *other = at->function->tensors.at[i];
        if (other->memory != tensor->memory || other->mem_id == tensor->mem_id ||
            other->mem_range.end <= bytes.start || other->mem_range.start >= bytes.end)
            continue;
        const pl_range its = life_of(at->function, other);
        if (its.start >= 0 && (!while_live || (its.start <= life.end && life.start <= its.end)))
            return other;
    }
    return NULL;
}

static bool relocate(const site *at, bool onto_live)
{
    if (!pl_graph_has(at->graph, PL_PROP_SCHEDULED) || !at->op->output_count ||
        pl_op_in_family(at->op, PL_FAMILY_MARKER))
        return false;
    const pl_tensor *tensor = at->op->outputs[0];
    const int64_t size = tensor->mem_range.end - tensor->mem_range.start;
    const int64_t room = at->graph->platform.capacity[tensor->memory] - size;
    if (!pl_memory_is_on_chip(tensor->memory) || size <= 0 || room <= 0)
        return false;
    const int64_t reach = PL_MIN(room, tensor->mem_range.end + 2 * size) / PL_BLOCK_BYTES;
    const int64_t start = PL_BLOCK_BYTES * pl_random_int(at->random, 0, reach);
    const pl_range bytes = {start, start + size};
    const pl_tensor *victim = neighbour(at, tensor, bytes, true);
    if (start == tensor->mem_range.start || (victim != NULL) != onto_live)
        return false;
    if (!victim && !pl_graph_has(at->graph, PL_PROP_SYNCHRONISED))
        at->mutant->equivalence = "no live buffer is there, and syncs are placed later";
    else if (!neighbour(at, tensor, bytes, false))
        at->mutant->equivalence = "no other buffer is ever there";
    at->mutant->must_pass = at->mutant->equivalence != NULL;
    accept_allocation(at, tensor);
    /* The pass that gives out the addresses leaves no sign of which of the two has moved. */
    if (victim && !pl_graph_has(at->before, PL_PROP_SCHEDULED))
        accept_allocation(at, victim);
    for (size_t i = 0; i < at->function->tensors.count; i++) {
        if (same_allocation(at->function->tensors.at[i], tensor))
            at->function->tensors.at[i]->mem_range = bytes;
    }
    return describe(at, pl_intern_format("to address %lld", (long long)start));
}

static bool move_buffer(const site *at)
{
    return relocate(at, false);
}

/* Two operands of one op are live together. Before there are addresses they can share a mem_id, and
 * in a ROOT a place in the workspace. */
static bool merge_operands(const site *at)
{
    const pl_op *op = at->op;
    if (op->input_count < 2)
        return false;
    const pl_tensor kept = *op->inputs[0], moved = *op->inputs[op->input_count - 1];
    const bool in_root = pl_graph_has(at->graph, PL_PROP_WORKSPACE) && op->opcode == PL_OP_CALL &&
                         kept.storage.assigned && moved.storage.assigned &&
                         kept.storage.start != moved.storage.start;
    const bool on_chip = pl_graph_has(at->graph, PL_PROP_SHARED_BUFFERS) &&
                         !pl_graph_has(at->graph, PL_PROP_SCHEDULED) &&
                         pl_tensor_is_on_chip(&kept) && is_alike(&kept, &moved) &&
                         kept.mem_id != moved.mem_id;
    if ((!in_root && !on_chip) ||
        pl_same_derivation(op->inputs[0], op->inputs[op->input_count - 1]))
        return false;
    for (size_t i = 0; i < at->function->tensors.count; i++) {
        pl_tensor *other = at->function->tensors.at[i];
        const int64_t buffer = pl_raw_buffer(other->raw);
        const bool moves =
            in_root ? buffer == pl_raw_buffer(moved.raw) : same_allocation(other, &moved);
        if (moves || (in_root ? buffer == pl_raw_buffer(kept.raw) : same_allocation(other, &kept)))
            accept_uses(at, other->producers);
        if (moves && in_root)
            other->storage.start = kept.storage.start;
        else if (moves)
            other->mem_id = kept.mem_id;
    }
    return describe(at, "its first and last input share a buffer");
}

static bool overlap_buffers(const site *at)
{
    return merge_operands(at) || relocate(at, true);
}

static pl_op *set_of(const pl_op *wait)
{
    pl_op *op = wait->previous;
    while (op && (op->opcode != PL_OP_SYNC_SRC || op->sync.event != wait->sync.event ||
                  op->sync.setter != wait->sync.setter || op->sync.waiter != wait->sync.waiter))
        op = op->previous;
    return op;
}

/* A barrier, or a flag's set and wait together: one alone would be too easy. */
static bool remove_sync(const site *at)
{
    pl_op *op = at->op;
    if (!pl_op_has_trait(op, PL_SYNCS) || op->opcode == PL_OP_SYNC_SRC)
        return false;
    pl_op *set = op->opcode == PL_OP_SYNC_DST ? set_of(op) : NULL;
    const pl_op *held = op->next;
    while (held &&
           (pl_op_in_family(held, PL_FAMILY_MARKER) || pl_op_has_trait(held, PL_MAY_ALIAS) ||
            (set && pl_op_start_pipe(held) != op->sync.waiter)))
        held = held->next;
    describe(at, set ? "with its set" : "removed");
    accept(at, set);
    accept(at, held);
    if (set)
        pl_op_remove(at->function, set);
    pl_op_remove(at->function, op);
    return true;
}

bool pl_mutate(pl_graph *graph, const pl_graph *before, pl_mutation mutation, pl_random *random,
               pl_mutant *mutant)
{
    static bool (*const edits[])(const site *) = {
        shift_offset, swap_operands,      change_scalar, change_opcode,   drop_op,
        rewire_input, shrink_valid_shape, move_buffer,   overlap_buffers, remove_sync};
    PL_VEC(site) sites = {0};
    for (size_t part = 0; part < pl_graph_part_count(graph); part++) {
        pl_function *function = pl_graph_part(graph, part);
        PL_EACH_OP (op, function)
            PL_PUSH(&sites, (site){graph, before, function, op, random, mutant});
    }
    bool done = false;
    while (sites.count && !done) {
        site *at = &sites.at[pl_random_int(random, 0, (int64_t)sites.count - 1)];
        mutant->function = at->function;
        done = edits[mutation](at);
        *at = PL_POP(&sites);
    }
    PL_VEC_FREE(&sites);
    return done;
}

bool pl_mutant_is_named(const pl_mutant *mutant, const pl_suspect *suspect)
{
    for (size_t i = 0; i < mutant->culprits.count; i++) {
        if (mutant->culprits.at[i] == suspect->op)
            return true;
    }
    return false;
}

void pl_mutant_release(pl_mutant *mutant)
{
    PL_VEC_FREE(&mutant->culprits);
}
