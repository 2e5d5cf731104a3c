/* First-fit allocation with spills. When no gap is large enough, the tiles in the cheapest window
 * leave: few bytes, needed late. When the op's own operands are what splits the memory, everything
 * leaves and they come back side by side, so an op whose operands fit is never refused. A step
 * takes time in proportion to the tiles in one memory, which its capacity bounds. */
#include "block/block.h"
#include "block/schedule.h"
#include "block/spans.h"
#include "ir/metrics.h"
#include "ir/query.h"
#include "ops/ops.h"

/* PyPTO's numbering of spill buffers. */
enum { FIRST_SPILL_ID = 0x3f000000 };

enum { NO_ADDRESS = -1 };

/* What a tile of the leaf, as it was before this pass, holds. */
typedef struct value {
    pl_tensor *tile;
    int64_t bytes;
    int64_t address;   /* reserved for it, or NO_ADDRESS */
    pl_tensor *holder; /* the tile or its latest reload, while it is on chip */
    pl_tensor *spill;  /* its copy in DDR; a value never changes, so one is enough */
    int *reads;        /* the positions of the reads to come */
    int read_count;
    int pinned_at; /* the position of the last op to need it */
} value;

typedef struct allocator {
    pl_pass_context *cx;
    pl_function *leaf;
    pl_arena arena;
    value *values;                      /* by tensor slot */
    pl_spans taken[PL_MEM_UNKNOWN + 1]; /* owned by tensor slots */
    pl_op *op;
    int position;
    value **operands; /* of `op`; NULL for those in DDR */
    int64_t spill_count, spill_bytes;
} allocator;

static int64_t capacity_of(const allocator *self, pl_memory memory)
{
    const int64_t capacity = self->cx->graph->platform.capacity[memory];
    return capacity > 0 ? capacity : INT64_MAX / 2;
}

static pl_tensor *add_tensor_like(pl_function *leaf, const pl_tensor *tile, pl_memory memory)
{
    pl_tensor *copy = pl_tensor_add(leaf, tile->raw->dtype, tile->shape);
    copy->valid_shape = tile->valid_shape;
    copy->memory = copy->wanted_memory = memory;
    if (memory == tile->memory)
        copy->raw->shape = tile->raw->shape;
    copy->mem_id = copy->raw->magic;
    return copy;
}

static void add_copy(allocator *self, pl_tensor *from, pl_tensor *to)
{
    const bool loads = pl_tensor_is_on_chip(to);
    pl_op *copy = pl_op_add(self->leaf, loads ? PL_OP_COPY_IN : PL_OP_COPY_OUT, &from, 1, &to, 1);
    copy->subgraph = self->op->subgraph;
    copy->move = (pl_move){
        .kind = loads ? PL_MOVE_COPY_IN : PL_MOVE_COPY_OUT,
        .from = from->memory,
        .to = to->memory,
        .dyn_offset = pl_syms_from_ints(pl_ints_filled(0, from->shape->count)),
        .valid_shape = pl_tensor_valid_shape(from),
        .shape = pl_syms_from_ints(from->shape),
        .raw_shape = pl_syms_from_ints(from->shape),
    };
}

/* New ops descend from the value's producer, and go before the op that is being placed. */
static void begin_rewrite(allocator *self, const char *rule, const value *subject)
{
    pl_rewrite_require(self->cx, self->leaf, rule, pl_tensor_producer(subject->tile));
    self->leaf->stamp.before = self->op;
}

/* Not every chip can store from L1, but what L1 holds came from DDR and is mostly still there. */
static bool can_load_again(const value *subject)
{
    const pl_op *load = pl_tensor_producer(subject->tile);
    if (subject->tile->memory != PL_MEM_L1 || load->input_count != 1 || load->output_count != 1 ||
        load->awaited_tokens || load->produced_tokens)
        return false;
    return !pl_tensor_is_on_chip(load->inputs[0]) && !load->inputs[0]->producers.count;
}

static void spill(allocator *self, value *subject)
{
    begin_rewrite(self, "spill", subject);
    pl_tensor *slot = add_tensor_like(self->leaf, subject->tile, PL_MEM_DDR);
    slot->raw->symbol = pl_intern(PL_SPILL_SYMBOL);
    slot->mem_id = FIRST_SPILL_ID + self->spill_count++;
    slot->mem_range.start = self->spill_bytes;
    self->spill_bytes += pl_allocation_bytes(slot);
    slot->mem_range.end = self->spill_bytes;
    add_copy(self, subject->holder, slot);
    subject->spill = slot;
}

static void reload(allocator *self, value *subject)
{
    begin_rewrite(self, "reload", subject);
    pl_tensor *tile = add_tensor_like(self->leaf, subject->tile, subject->tile->memory);
    tile->mem_range = (pl_range){subject->address, subject->address + subject->bytes};
    subject->holder = tile;
    if (subject->spill) {
        add_copy(self, subject->spill, tile);
        return;
    }
    const pl_op *load = pl_tensor_producer(subject->tile);
    pl_op *again = pl_op_add(self->leaf, load->opcode, load->inputs, 1, &tile, 1);
    again->subgraph = load->subgraph;
    again->move = load->move;
    again->attrs = load->attrs;
}

static void release(allocator *self, value *subject)
{
    if (subject->address != NO_ADDRESS)
        pl_spans_clear(&self->taken[subject->tile->memory], subject->address,
                       subject->address + subject->bytes);
    subject->address = NO_ADDRESS;
    subject->holder = NULL;
}

static void evict_range(allocator *self, pl_memory memory, int64_t start, int64_t end)
{
    const pl_spans *taken = &self->taken[memory];
    for (size_t i; (i = pl_spans_from(taken, start)) < taken->count && taken->at[i].start < end;) {
        value *victim = &self->values[taken->at[i].owner];
        if (victim->holder && !victim->spill && !can_load_again(victim))
            spill(self, victim);
        release(self, victim);
    }
}

/* Nothing leads back from DDR into L0, so those tiles, accumulators above all, stay put. */
static bool can_spill(pl_memory memory)
{
    return memory == PL_MEM_UB || memory == PL_MEM_L1;
}

static int64_t eviction_cost(const allocator *self, const value *victim)
{
    const int64_t copies = victim->spill || can_load_again(victim) ? 1 : 2;
    return 1 + copies * victim->bytes * 1024 / (victim->reads[0] - self->position);
}

typedef struct window {
    int64_t cost;
    int pinned;
} window;

static void count_span(const allocator *self, window *sum, const pl_span *span, int sign)
{
    const value *victim = &self->values[span->owner];
    if (victim->pinned_at == self->position)
        sum->pinned += sign;
    else
        sum->cost += sign * eviction_cost(self, victim);
}

/* Tries the windows that start at 0 or where a tile ends. Any other can slide down to one of them
 * without meeting a further tile. */
static int64_t cheapest_window(const allocator *self, pl_memory memory, int64_t bytes)
{
    const pl_spans *taken = &self->taken[memory];
    int64_t best = NO_ADDRESS, best_cost = INT64_MAX;
    window sum = {0};
    for (size_t first = 0, end = 0; first < taken->count; first++) {
        const int64_t start = first ? taken->at[first - 1].end : 0;
        if (start + bytes > capacity_of(self, memory))
            break;
        for (; end < taken->count && (end <= first || taken->at[end].start < start + bytes); end++)
            count_span(self, &sum, &taken->at[end], 1);
        if (!sum.pinned && sum.cost < best_cost) {
            best = start;
            best_cost = sum.cost;
        }
        count_span(self, &sum, &taken->at[first], -1);
    }
    return best;
}

static void occupy(allocator *self, value *subject, int64_t address)
{
    subject->address = address;
    pl_spans_assign(&self->taken[subject->tile->memory],
                    (pl_span){address, address + subject->bytes, subject->tile->slot});
}

static bool reserve(allocator *self, value *subject)
{
    const pl_memory memory = subject->tile->memory;
    int64_t address = pl_spans_gap(&self->taken[memory], 0, subject->bytes);
    if (address + subject->bytes > capacity_of(self, memory)) {
        address = can_spill(memory) ? cheapest_window(self, memory, subject->bytes) : NO_ADDRESS;
        if (address == NO_ADDRESS)
            return false;
        evict_range(self, memory, address, address + subject->bytes);
    }
    occupy(self, subject, address);
    return true;
}

/* The input that the op's first result is written over, or NULL. */
static value *overwritten_input(const allocator *self)
{
    const value *result = self->op->output_count ? self->operands[self->op->input_count] : NULL;
    for (int i = 0; result && i < self->op->input_count; i++) {
        value *input = self->operands[i];
        if (input && input->tile->mem_id == result->tile->mem_id &&
            input->tile->memory == result->tile->memory && input->bytes == result->bytes &&
            input->reads[input->read_count - 1] == self->position)
            return input;
    }
    return NULL;
}

/* Gives the first operand for which there is no room, or NULL. */
static const value *reserve_operands(allocator *self)
{
    const int in_place = overwritten_input(self) ? self->op->input_count : -1;
    for (int i = 0; i < pl_op_operand_count(self->op); i++) {
        value *operand = self->operands[i];
        if (operand && i != in_place && operand->address == NO_ADDRESS && !reserve(self, operand))
            return operand;
    }
    return NULL;
}

static pl_status report_no_room(const allocator *self, const value *homeless)
{
    const pl_memory memory = homeless->tile->memory;
    int64_t others = 0;
    for (size_t i = 0; i < self->taken[memory].count; i++)
        others += self->taken[memory].at[i].end - self->taken[memory].at[i].start;
    const char *origin = pl_op_origin(self->op);
    return pl_fail(
        self->cx->err, PL_BAD_INPUT,
        "leaf%d:%lld %s%s%s needs %lld bytes of %s beside the %lld that must stay there, "
        "but it holds %lld; choose smaller tiles with --tile",
        self->leaf->program_id, (long long)self->op->magic, self->op->name, origin ? " from " : "",
        origin ? origin : "", (long long)homeless->bytes, pl_memory_name(memory), (long long)others,
        (long long)capacity_of(self, memory));
}

static pl_status make_room(allocator *self)
{
    bool emptied[PL_MEM_UNKNOWN + 1] = {0};
    for (const value *homeless; (homeless = reserve_operands(self));) {
        const pl_memory memory = homeless->tile->memory;
        if (emptied[memory] || !can_spill(memory))
            return report_no_room(self, homeless);
        evict_range(self, memory, 0, INT64_MAX);
        emptied[memory] = true;
    }
    return PL_OK;
}

static void connect_inputs(allocator *self)
{
    for (int i = 0; i < self->op->input_count; i++) {
        value *input = self->operands[i];
        if (!input)
            continue;
        if (!input->holder)
            reload(self, input);
        if (input->holder != input->tile) {
            pl_rewrite_require(self->cx, self->leaf, "read-reloaded", self->op);
            pl_op_set_input(self->op, i, input->holder);
            pl_rewrite_touch(self->cx, self->op);
        }
    }
}

/* `ids` takes the mem_id of each result. They are applied last, as overwritten_input reads the
 * original ones. */
static void place_results(allocator *self, int64_t *ids)
{
    value *overwritten = overwritten_input(self);
    for (int i = 0; i < self->op->output_count; i++) {
        value *result = self->operands[self->op->input_count + i];
        if (!result)
            continue;
        ids[result->tile->slot] = result->tile->raw->magic;
        if (i == 0 && overwritten) {
            const pl_tensor *holder = overwritten->holder;
            ids[result->tile->slot] =
                holder == overwritten->tile ? ids[holder->slot] : holder->mem_id;
            release(self, overwritten);
            occupy(self, result, holder->mem_range.start);
        }
        result->holder = result->tile;
        result->tile->mem_range = (pl_range){result->address, result->address + result->bytes};
    }
}

static pl_status place_op(allocator *self, pl_op *op, int64_t *ids)
{
    self->op = op;
    self->operands = PL_ARENA_NEW(&self->arena, value *, pl_op_operand_count(op) + 1);
    for (int i = 0; i < pl_op_operand_count(op); i++) {
        const pl_tensor *tensor = pl_op_operand(op, i);
        value *operand = pl_tensor_is_on_chip(tensor) ? &self->values[tensor->slot] : NULL;
        if (operand)
            operand->pinned_at = self->position;
        self->operands[i] = operand;
    }
    PL_TRY(make_room(self));
    connect_inputs(self);
    place_results(self, ids);
    for (int i = 0; i < pl_op_operand_count(op); i++) {
        value *operand = self->operands[i];
        if (operand && i < op->input_count) {
            operand->reads++;
            operand->read_count--;
        }
        if (operand && !operand->read_count)
            release(self, operand);
    }
    self->position++;
    return PL_OK;
}

static value *list_values(const pl_function *leaf, pl_arena *arena)
{
    value *values = PL_ARENA_NEW(arena, value, leaf->tensors.count + 1);
    for (size_t slot = 0; slot < leaf->tensors.count; slot++) {
        pl_tensor *tensor = leaf->tensors.at[slot];
        values[slot] = (value){
            .tile = tensor,
            .bytes = pl_allocation_bytes(tensor),
            .address = NO_ADDRESS,
            .reads = PL_ARENA_NEW(arena, int, tensor->consumers.count + 1),
        };
    }
    int position = 0;
    PL_EACH_OP (op, leaf) {
        for (int i = 0; i < op->input_count; i++) {
            value *input = &values[op->inputs[i]->slot];
            input->reads[input->read_count++] = position;
        }
        position++;
    }
    return values;
}

pl_status pl_assign_addresses(pl_pass_context *cx, pl_function *leaf)
{
    const size_t count = leaf->tensors.count;
    allocator self = {.cx = cx, .leaf = leaf};
    self.values = list_values(leaf, &self.arena);
    int64_t *ids = PL_ARENA_NEW(&self.arena, int64_t, count + 1);
    pl_status status = PL_OK;
    for (pl_op *op = leaf->first_op; op && status == PL_OK; op = op->next)
        status = place_op(&self, op, ids);
    for (size_t slot = 0; slot < count && status == PL_OK; slot++)
        if (pl_tensor_is_on_chip(leaf->tensors.at[slot]))
            leaf->tensors.at[slot]->mem_id = ids[slot];
    if (self.spill_count)
        pl_remark(cx, NULL, "leaf%d spills %lld tile%s, %lld bytes in all", leaf->program_id,
                  (long long)self.spill_count, self.spill_count == 1 ? "" : "s",
                  (long long)self.spill_bytes);
    for (size_t memory = 0; memory < PL_COUNT_OF(self.taken); memory++)
        PL_VEC_FREE(&self.taken[memory]);
    pl_arena_release(&self.arena);
    return status;
}
