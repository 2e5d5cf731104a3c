#include "match/keys.h"

#include "ir/call_words.h"
#include "ir/query.h"
#include "ops/ops.h"

typedef struct flat_op {
    size_t index; /* in its part */
    size_t slots; /* where those of its operands start */
    int inputs, outputs;
} flat_op;

typedef struct pl_part_keys {
    PL_VEC(flat_op) order; /* producers first */
    PL_VEC(int) slots;
    bool acyclic, has_exact_keys, has_loose_keys;
    uint64_t content; /* the sum of its labels */
    uint64_t work;    /* the same of only the opcodes and origins, markers apart */
} part_keys;

static part_keys *part_keys_of(const pl_keyring *ring, const pl_match_part *part)
{
    return &ring->parts[part->side][part - ring->match->parts[part->side]];
}

uint64_t pl_keys_content(const pl_keyring *ring, const pl_match_part *part)
{
    return part_keys_of(ring, part)->content;
}

static uint64_t origin_hash(const pl_op *op)
{
    return op->source.node
               ? pl_interned_hash(op->source.node)
               : pl_hash_mix(pl_interned_hash(op->source.file), (uint64_t)op->source.line);
}

/* Sweeps are most of the work, and run many times faster over these arrays than over the ops. */
static void flatten(part_keys *facts, const pl_match_part *part)
{
    pl_match_ops order = {0};
    facts->acyclic = pl_match_order(part, &order);
    for (size_t i = 0; i < order.count; i++) {
        const pl_op *op = order.at[i]->op;
        PL_PUSH(&facts->order, (flat_op){(size_t)(order.at[i] - part->ops), facts->slots.count,
                                         op->input_count, op->output_count});
        for (int k = 0; k < op->input_count + op->output_count; k++)
            PL_PUSH(&facts->slots, pl_op_operand(op, k)->slot);
    }
    PL_VEC_FREE(&order);
}

/* Sets one key of every op to a hash of its seed and of all that lies on one side of it. */
static void sweep(const pl_keyring *ring, const pl_match_part *part, bool down,
                  const uint64_t *seeds, pl_key_kind key)
{
    const part_keys *facts = part_keys_of(ring, part);
    pl_op_keys *ops = pl_keys_of(ring, &part->ops[0]);
    uint64_t *tensors = PL_NEW(uint64_t, part->function->tensors.count + 1);
    for (size_t i = 0; i < facts->order.count; i++) {
        flat_op op = facts->order.at[down ? facts->order.count - 1 - i : i];
        size_t from = op.slots + (size_t)(down ? op.inputs : 0),
               to = op.slots + (size_t)(down ? 0 : op.inputs);
        uint64_t hash = seeds[op.index];
        for (int k = 0; facts->acyclic && k < (down ? op.outputs : op.inputs); k++)
            hash = pl_hash_mix(hash, tensors[facts->slots.at[from + k]]);
        for (int k = 0; k < (down ? op.inputs : op.outputs); k++)
            tensors[facts->slots.at[to + k]] += pl_hash_mix(hash, (uint64_t)k);
        ops[op.index].keys[key] = hash;
    }
    free(tensors);
}

static void find_labels(pl_keyring *ring, const pl_match_part *part)
{
    const pl_match_op *previous = NULL, *next = NULL;
    for (size_t i = 0; i < part->count; i++) {
        const pl_match_op *entry = &part->ops[i], *mirror = &part->ops[part->count - 1 - i];
        pl_op_keys *facts = pl_keys_of(ring, entry);
        facts->node = pl_interned_hash(entry->op->source.node);
        facts->origin = origin_hash(entry->op);
        facts->keys[PL_BY_LABEL] = pl_op_label(entry->op, &ring->label_cache);
        part_keys_of(ring, part)->content += facts->keys[PL_BY_LABEL];
        if (!pl_op_in_family(entry->op, PL_FAMILY_MARKER))
            part_keys_of(ring, part)->work +=
                pl_hash_mix(pl_interned_hash(entry->op->name), facts->origin);
        facts->previous = previous;
        pl_keys_of(ring, mirror)->next = next;
        previous = pl_op_is_bare(entry->op) ? previous : entry;
        next = pl_op_is_bare(mirror->op) ? next : mirror;
    }
}

void pl_keys_find_exact(const pl_keyring *ring, const pl_match_part *part)
{
    part_keys *facts = part_keys_of(ring, part);
    if (facts->has_exact_keys)
        return;
    facts->has_exact_keys = true;
    flatten(facts, part);
    pl_op_keys *ops = pl_keys_of(ring, &part->ops[0]);
    uint64_t *seeds = PL_NEW(uint64_t, part->count);
    for (size_t i = 0; i < part->count; i++)
        seeds[i] = ops[i].keys[PL_BY_LABEL];
    sweep(ring, part, false, seeds, PL_BY_UP);
    sweep(ring, part, true, seeds, PL_BY_DOWN);
    for (size_t i = 0; i < part->count; i++) {
        const pl_match_part *callee = pl_match_callee(ring->match, &part->ops[i]);
        seeds[i] = pl_hash_mix(ops[i].keys[PL_BY_UP], ops[i].keys[PL_BY_DOWN]) +
                   (callee ? part_keys_of(ring, callee)->content : 0);
    }
    sweep(ring, part, false, seeds, PL_BY_WHOLE);
    for (size_t i = 0; i < part->count; i++)
        seeds[i] = ops[i].keys[PL_BY_WHOLE];
    sweep(ring, part, true, seeds, PL_BY_WHOLE);
    free(seeds);
}

/* What stays of a CALL while its leaf is scheduled and its tensors are placed. */
static uint64_t call_role(const pl_keyring *ring, const pl_match_op *call)
{
    const pl_match_part *callee = pl_match_callee(ring->match, call);
    const pl_syms *words = call->op->call.words;
    uint64_t hash = callee ? part_keys_of(ring, callee)->work : 0;
    for (int i = 0; words && i < words->count; i++)
        if (words->at[i]->kind == PL_SYM_INT && words->at[i]->value <= INT32_MAX)
            hash = pl_hash_mix(hash, (uint64_t)words->at[i]->value);
    return hash;
}

/* A view and the copy that it becomes play the same role. */
static uint64_t role_hash(const pl_keyring *ring, const pl_match_op *entry, uint64_t shape,
                          const pl_call *call)
{
    const pl_op *op = entry->op;
    bool moves = pl_op_in_family(op, PL_FAMILY_READ) || pl_op_in_family(op, PL_FAMILY_WRITE);
    uint64_t hash = moves ? pl_op_info_of(op)->family : pl_interned_hash(op->name);
    if (pl_op_has_trait(op, PL_SYNCS))
        hash = pl_hash_mix(pl_hash_mix(hash, op->sync.setter), op->sync.waiter);
    if (op->opcode == PL_OP_CALL)
        hash = call_role(ring, entry);
    if (op->constant)
        hash = op->constant->hash;
    const pl_syms *offset = pl_move_offset(&op->move);
    if (call)
        offset = pl_syms_under_call(offset, call);
    return pl_hash_mix(pl_hash_mix(hash, shape), pl_interned_hash(offset));
}

/* What a write goes into may be split up, or become a parameter of any size. */
static uint64_t tile_shape_hash(const pl_op *op)
{
    if (op->input_count && pl_op_in_family(op, PL_FAMILY_WRITE))
        return pl_interned_hash(op->inputs[0]->shape);
    return op->output_count ? pl_interned_hash(op->outputs[0]->shape) : 0;
}

static uint64_t piece_key(const pl_tensor *whole, const pl_op *move, const pl_tensor *piece)
{
    return pl_hash_mix(pl_hash_mix(PL_KEY(whole), PL_KEY(pl_move_offset(&move->move))),
                       PL_KEY(piece->shape));
}

/* A whole copy hands its value on, and so does a read of just the box that one op wrote. Any other
 * read starts afresh, so that an edit spoils little. */
static uint64_t moved_value(const pl_op *op, uint64_t role, const uint64_t *values, pl_map *pieces)
{
    const pl_tensor *from = op->inputs[0], *to = op->outputs[0];
    if (pl_op_in_family(op, PL_FAMILY_WRITE))
        pl_map_put_index(pieces, piece_key(to, op, from), (int64_t)values[from->slot]);
    if (pl_op_in_family(op, PL_FAMILY_WRITE) || from->shape == to->shape)
        return values[from->slot];
    int64_t piece = pl_map_get_index(pieces, piece_key(from, op, to));
    return piece >= 0 ? (uint64_t)piece : role;
}

static void find_values(const pl_keyring *ring, const pl_match_part *part, const uint64_t *roles)
{
    const part_keys *facts = part_keys_of(ring, part);
    uint64_t *values = PL_NEW(uint64_t, part->function->tensors.count + 1);
    pl_map pieces = {0};
    for (size_t i = 0; i < facts->order.count; i++) {
        flat_op flat = facts->order.at[i];
        const pl_op *op = part->ops[flat.index].op;
        bool moves = op->move.kind != PL_MOVE_NONE && flat.inputs == 1 && flat.outputs == 1;
        uint64_t value =
            moves ? moved_value(op, roles[flat.index], values, &pieces) : roles[flat.index];
        for (int k = 0; !moves && facts->acyclic && k < flat.inputs; k++)
            value = pl_hash_mix(value, values[facts->slots.at[flat.slots + k]]);
        /* A pair has one value, so an edit above it does not spoil the keys below. */
        const pl_match_op *entry = &part->ops[flat.index];
        if (entry->twin && !moves)
            value = pl_hash_mix(PL_BY_VALUE, pl_pair_number(ring->match, entry));
        value &= INT64_MAX >> 1;
        for (int k = 0; k < flat.outputs; k++)
            if (op->outputs[k]->producers.count == 1)
                values[op->outputs[k]->slot] = value;
        uint64_t kind = moves ? pl_hash_mix(pl_keys_of(ring, entry)->origin,
                                            op->outputs[0]->producers.count > 1)
                              : 0;
        pl_keys_of(ring, entry)->keys[PL_BY_VALUE] = pl_hash_mix(value, kind);
    }
    pl_map_release(&pieces);
    free(values);
}

void pl_keys_find_loose(pl_keyring *ring, const pl_match_part *part, const pl_call *call)
{
    if (part_keys_of(ring, part)->has_loose_keys)
        return;
    part_keys_of(ring, part)->has_loose_keys = true;
    uint64_t *seeds = PL_NEW(uint64_t, part->count);
    for (size_t i = 0; i < part->count; i++) {
        const pl_op *op = part->ops[i].op;
        uint64_t *keys = pl_keys_of(ring, &part->ops[i])->keys;
        keys[PL_BY_OPCODE] = pl_interned_hash(op->name);
        keys[PL_BY_SHAPE] =
            pl_hash_mix(tile_shape_hash(op), op->opcode == PL_OP_CALL ? 2 : op->input_count > 0);
        keys[PL_BY_ROLE] = role_hash(ring, &part->ops[i], keys[PL_BY_SHAPE], call);
        seeds[i] = pl_hash_mix(keys[PL_BY_ROLE], pl_keys_of(ring, &part->ops[i])->origin);
    }
    find_values(ring, part, seeds);
    sweep(ring, part, false, seeds, PL_BY_ROLE_UP);
    sweep(ring, part, true, seeds, PL_BY_ROLE_DOWN);
    for (size_t i = 0; i < part->count; i++)
        seeds[i] =
            pl_hash_mix(seeds[i], pl_attrs_label(part->ops[i].op->attrs, &ring->label_cache));
    sweep(ring, part, false, seeds, PL_BY_DEED_UP);
    sweep(ring, part, true, seeds, PL_BY_DEED_DOWN);
    free(seeds);
}

pl_keyring pl_keyring_open(const pl_match *match)
{
    pl_keyring ring = {.match = match};
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        ring.ops[side] = PL_NEW(pl_op_keys, match->op_count[side] + 1);
        ring.parts[side] = PL_NEW(part_keys, match->part_count[side]);
        for (size_t i = 0; i < match->part_count[side]; i++)
            find_labels(&ring, &match->parts[side][i]);
    }
    return ring;
}

void pl_keyring_close(pl_keyring *ring)
{
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        for (size_t i = 0; i < ring->match->part_count[side]; i++) {
            PL_VEC_FREE(&ring->parts[side][i].order);
            PL_VEC_FREE(&ring->parts[side][i].slots);
        }
        free(ring->parts[side]);
        free(ring->ops[side]);
    }
    pl_map_release(&ring->label_cache);
}
