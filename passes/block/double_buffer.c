/* First fit gives a new tile the bytes that were freed last, so its writer waits for their reader.
 * Going round a ring gives it those that were freed first. */
#include "block/block.h"
#include "block/schedule.h"
#include "block/spans.h"

typedef struct allocation {
    int64_t bytes, address;
    int last_use;
    bool placed;
} allocation;

typedef struct ring {
    pl_memory memory;
    int64_t used; /* by first fit */
    PL_VEC(allocation) allocations;
    pl_map by_id;
} ring;

/* NULL for a tensor of another memory. */
static allocation *allocation_of(const ring *self, const pl_tensor *tensor)
{
    if (tensor->memory != self->memory)
        return NULL;
    const int64_t index = pl_map_get_index(&self->by_id, (uint64_t)tensor->mem_id);
    return index < 0 ? NULL : &self->allocations.at[index];
}

static void list_allocations(ring *self, const pl_function *leaf)
{
    int position = 0;
    PL_EACH_OP (op, leaf) {
        for (int i = 0; i < pl_op_operand_count(op); i++) {
            const pl_tensor *tile = pl_op_operand(op, i);
            allocation *known = allocation_of(self, tile);
            if (known) {
                known->last_use = position;
            } else if (tile->memory == self->memory) {
                pl_map_put_index(&self->by_id, (uint64_t)tile->mem_id,
                                 (int64_t)self->allocations.count);
                PL_PUSH(&self->allocations,
                        (allocation){.bytes = pl_allocation_bytes(tile), .last_use = position});
                self->used = PL_MAX(self->used, tile->mem_range.end);
            }
        }
        position++;
    }
}

/* False if some tile finds no gap. */
static bool go_round(ring *self, const pl_function *leaf, int64_t size)
{
    pl_spans taken = {0};
    int64_t cursor = 0;
    int position = 0;
    for (const pl_op *op = leaf->first_op; op && cursor <= size; op = op->next, position++) {
        for (int i = 0; i < op->output_count && cursor <= size; i++) {
            allocation *next = allocation_of(self, op->outputs[i]);
            if (!next || next->placed)
                continue;
            next->address = pl_spans_gap(&taken, cursor, next->bytes);
            if (next->address + next->bytes > size)
                next->address = pl_spans_gap(&taken, 0, next->bytes);
            next->placed = true;
            cursor = next->address + next->bytes;
            pl_spans_assign(&taken, (pl_span){next->address, cursor, 0});
        }
        for (int i = 0; i < pl_op_operand_count(op); i++) {
            const allocation *done = allocation_of(self, pl_op_operand(op, i));
            if (done && done->last_use == position)
                pl_spans_clear(&taken, done->address, done->address + done->bytes);
        }
    }
    PL_VEC_FREE(&taken);
    return cursor <= size;
}

static pl_op *first_moved(const ring *self, const pl_function *leaf)
{
    PL_EACH_OP (op, leaf) {
        for (int i = 0; i < op->output_count; i++) {
            const allocation *place = allocation_of(self, op->outputs[i]);
            if (place && place->address != op->outputs[i]->mem_range.start)
                return op;
        }
    }
    return NULL;
}

static void move_tiles(const ring *self, pl_function *leaf)
{
    PL_EACH_OP (op, leaf) {
        for (int i = 0; i < op->output_count; i++) {
            const allocation *place = allocation_of(self, op->outputs[i]);
            if (place)
                op->outputs[i]->mem_range =
                    (pl_range){place->address, place->address + place->bytes};
        }
    }
}

static void double_buffer_memory(pl_pass_context *cx, pl_function *leaf, pl_memory memory)
{
    ring self = {.memory = memory};
    list_allocations(&self, leaf);
    const int64_t capacity = cx->graph->platform.capacity[memory];
    const int64_t size = capacity > 0 ? PL_MIN(capacity, 2 * self.used) : 2 * self.used;
    if (go_round(&self, leaf, size)) {
        pl_op *anchor = first_moved(&self, leaf);
        if (anchor && pl_rewrite_begin(cx, leaf, "double-buffer", anchor))
            move_tiles(&self, leaf);
    } else {
        pl_remark(cx, NULL, "leaf%d has no room to double-buffer %s: it uses %lld of %lld bytes",
                  leaf->program_id, pl_memory_name(memory), (long long)self.used,
                  (long long)capacity);
    }
    PL_VEC_FREE(&self.allocations);
    pl_map_release(&self.by_id);
}

void pl_double_buffer(pl_pass_context *cx, pl_function *leaf)
{
    bool in_use[PL_MEM_UNKNOWN + 1] = {0};
    PL_EACH_OP (op, leaf)
        for (int i = 0; i < op->output_count; i++)
            in_use[op->outputs[i]->memory] = true;
    for (pl_memory memory = 0; memory < PL_MEM_UNKNOWN; memory++)
        if (in_use[memory] && pl_memory_is_on_chip(memory))
            double_buffer_memory(cx, leaf, memory);
}
