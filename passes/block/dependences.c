#include "block/dependences.h"

#include "block/block.h"
#include "block/spans.h"
#include "ops/ops.h"

/* The accesses to one written range form a list, from the latest reader back to the writer. */
typedef struct access {
    int op, previous;
    int latest; /* in the writer's entry */
} access;

typedef struct finder {
    pl_dependences found;
    int current;
    int *position;                        /* by op slot */
    pl_spans written[PL_MEM_UNKNOWN + 1]; /* owned by the writer's access */
    PL_VEC(access) accesses;
    pl_map read_buffers, written_buffers, latest_on_buffer, latest_on_token;
} finder;

static void follow(finder *self, int earlier)
{
    if (earlier >= 0 && earlier != self->current)
        PL_PUSH(&self->found.earlier, earlier);
}

static void chain(finder *self, pl_map *latest, uint64_t key)
{
    follow(self, (int)pl_map_get_index(latest, key));
    pl_map_put_index(latest, key, self->current);
}

static void chain_tokens(finder *self, const char *tokens)
{
    for (const char *name; (name = pl_tokens_next(&tokens));)
        chain(self, &self->latest_on_token, PL_KEY(name));
}

static void touch_range(finder *self, const pl_tensor *tile, bool writes)
{
    pl_spans *spans = &self->written[tile->memory];
    const pl_range range = tile->mem_range;
    for (size_t i = pl_spans_from(spans, range.start);
         i < spans->count && spans->at[i].start < range.end; i++) {
        const int write = (int)spans->at[i].owner, latest = self->accesses.at[write].latest;
        for (int k = writes ? latest : write; k >= 0; k = self->accesses.at[k].previous)
            follow(self, self->accesses.at[k].op);
        if (!writes) {
            self->accesses.at[write].latest = (int)self->accesses.count;
            PL_PUSH(&self->accesses, (access){self->current, latest, 0});
        }
    }
    if (writes) {
        const int write = (int)self->accesses.count;
        PL_PUSH(&self->accesses, (access){self->current, -1, write});
        pl_spans_assign(spans, (pl_span){range.start, range.end, write});
    }
}

/* Markers, and PyPTO's views within one on-chip buffer, touch no memory. */
static bool touches_memory(const pl_op *op)
{
    return !pl_op_in_family(op, PL_FAMILY_MARKER) && !pl_op_has_trait(op, PL_MAY_ALIAS);
}

static void find_for_op(finder *self, const pl_op *op, pl_dependence_basis basis)
{
    chain_tokens(self, op->awaited_tokens);
    chain_tokens(self, op->produced_tokens);
    for (int i = 0; i < pl_op_operand_count(op); i++) {
        const pl_tensor *tensor = pl_op_operand(op, i);
        const uint64_t buffer = (uint64_t)pl_raw_buffer(tensor->raw);
        const bool writes = i >= op->input_count;
        if (!pl_tensor_is_on_chip(tensor)) {
            if (pl_map_get(&self->read_buffers, buffer) &&
                pl_map_get(&self->written_buffers, buffer))
                chain(self, &self->latest_on_buffer, buffer);
        } else if (basis == PL_BY_ADDRESS) {
            if (touches_memory(op))
                touch_range(self, tensor, writes);
        } else if (!writes && pl_tensor_producer(tensor)) {
            follow(self, self->position[pl_tensor_producer(tensor)->slot]);
        }
    }
}

static void note_ddr_buffers(finder *self, const pl_op *op)
{
    for (int i = 0; i < pl_op_operand_count(op); i++) {
        const pl_tensor *tensor = pl_op_operand(op, i);
        if (!pl_tensor_is_on_chip(tensor))
            pl_map_put(i < op->input_count ? &self->read_buffers : &self->written_buffers,
                       (uint64_t)pl_raw_buffer(tensor->raw), tensor);
    }
}

pl_dependences pl_dependences_find(const pl_function *leaf, pl_dependence_basis basis)
{
    finder self = {.position = PL_NEW(int, leaf->ops.count + 1)};
    PL_EACH_OP (op, leaf) {
        self.position[op->slot] = (int)self.found.ops.count;
        PL_PUSH(&self.found.ops, op);
        note_ddr_buffers(&self, op);
    }
    PL_PUSH(&self.found.first, 0);
    PL_EACH_OP (op, leaf) {
        self.current = self.position[op->slot];
        find_for_op(&self, op, basis);
        PL_PUSH(&self.found.first, (int)self.found.earlier.count);
    }
    free(self.position);
    for (size_t memory = 0; memory < PL_COUNT_OF(self.written); memory++)
        PL_VEC_FREE(&self.written[memory]);
    PL_VEC_FREE(&self.accesses);
    pl_map_release(&self.read_buffers);
    pl_map_release(&self.written_buffers);
    pl_map_release(&self.latest_on_buffer);
    pl_map_release(&self.latest_on_token);
    return self.found;
}

void pl_dependences_release(pl_dependences *dependences)
{
    PL_VEC_FREE(&dependences->ops);
    PL_VEC_FREE(&dependences->first);
    PL_VEC_FREE(&dependences->earlier);
}
