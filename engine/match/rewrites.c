/* Gathers the ops without a twin into rewrites. Lineage says where an op came from if it can. If
 * not, an added op descends from the removed one that wrote the same tensor or has the same source,
 * and that one takes along the removed ops that fed it. */
#include "match/stages.h"

#include "ir/query.h"

enum {
    FEW_USERS = 8,   /* of a tensor's users, no more are searched for a clue */
    MOST_SHARED = 4, /* ops that a rewrite takes although another has them */
};

typedef enum claim { UNCLAIMED, SEED, TAKEN_UPWARD, TAKEN_DOWNWARD, LEFT_OVER } claim;

typedef struct finder {
    pl_match *match;
    pl_match_ops order[2]; /* producers first */
    claim *claims[2];
    pl_map removed_by_origin; /* the last removed op of each */
    pl_map ports;             /* an After tensor's counterpart */
    pl_map removed_users;     /* per tensor and direction: its only removed user, or the finder */
    pl_map searched;          /* tensors with many users are searched once */
} finder;

static claim *claim_of(const finder *f, const pl_match_op *entry)
{
    return &f->claims[entry->part->side][pl_match_index(f->match, entry)];
}

size_t pl_match_start_rewrite(pl_match *match, const char *rule)
{
    PL_PUSH(&match->rewrites, (pl_match_rewrite){.rule = rule});
    return match->rewrites.count - 1;
}

void pl_match_join(pl_match *match, size_t rewrite, pl_match_op *entry)
{
    if (entry->rewrites && entry->rewrites->rewrite == rewrite)
        return;
    pl_match_link *link = PL_ARENA_NEW(&match->arena, pl_match_link, 1);
    *link = (pl_match_link){rewrite, entry->rewrites};
    entry->rewrites = link;
    PL_PUSH(&match->rewrites.at[rewrite].ops[entry->part->side], entry);
}

static void join(const finder *f, size_t rewrite, pl_match_op *entry, claim how)
{
    pl_match_join(f->match, rewrite, entry);
    if (*claim_of(f, entry) == UNCLAIMED)
        *claim_of(f, entry) = how;
}

/* The rewrite that an op is the seed of. One with a twin brings it along. */
static size_t rewrite_of(const finder *f, pl_match_op *seed)
{
    if (seed->rewrites)
        return seed->rewrites->rewrite;
    size_t rewrite = pl_match_start_rewrite(f->match, NULL);
    join(f, rewrite, seed, SEED);
    if (seed->twin)
        join(f, rewrite, seed->twin, SEED);
    return rewrite;
}

static bool is_loose(const pl_match_op *entry)
{
    return !entry->twin && !entry->rewrites;
}

static bool has_new_lineage(const pl_match_op *entry)
{
    const pl_lineage *now = &entry->op->lineage;
    const pl_lineage *then = entry->twin ? &entry->twin->op->lineage : NULL;
    return now->pass && now->parents &&
           (!then || then->pass != now->pass || then->rewrite != now->rewrite);
}

static pl_match_op *find_parent(const finder *f, const pl_match_op *entry, int64_t magic)
{
    const pl_match_part *part = entry->part->twin ? entry->part->twin : f->match->parts[PL_BEFORE];
    const pl_op *op = entry->part->twin || pl_match_outlines(f->match)
                          ? pl_function_op(part->function, magic)
                          : NULL;
    return op ? part->by_slot[op->slot] : NULL;
}

static uint64_t lineage_key(const pl_match_op *entry)
{
    const pl_lineage *lineage = &entry->op->lineage;
    uint64_t key = pl_hash_mix(PL_KEY(lineage->pass), (uint64_t)lineage->rewrite);
    return pl_hash_mix(pl_hash_mix(key, PL_KEY(lineage->parents)), PL_KEY(entry->part));
}

/* An op that was only touched starts a rewrite if it took in one that is gone. */
static bool starts_rewrite(const finder *f, const pl_match_op *entry)
{
    const pl_ints *parents = entry->op->lineage.parents;
    for (int i = 0; i < parents->count; i++) {
        const pl_match_op *parent = find_parent(f, entry, parents->at[i]);
        if (parent && (!entry->twin || !parent->twin))
            return true;
    }
    return false;
}

static void follow_lineage(const finder *f)
{
    pl_map by_lineage = {0};
    for (int touched = 0; touched < 2; touched++) {
        for (size_t i = 0; i < f->order[PL_AFTER].count; i++) {
            pl_match_op *entry = f->order[PL_AFTER].at[i];
            if ((entry->twin != NULL) != touched || !has_new_lineage(entry))
                continue;
            int64_t rewrite = pl_map_get_index(&by_lineage, lineage_key(entry));
            if (rewrite < 0 && starts_rewrite(f, entry)) {
                const pl_lineage *lineage = &entry->op->lineage;
                rewrite = (int64_t)pl_match_start_rewrite(f->match, lineage->rule);
                pl_map_put_index(&by_lineage, lineage_key(entry), rewrite);
                for (int k = 0; k < lineage->parents->count; k++) {
                    pl_match_op *parent = find_parent(f, entry, lineage->parents->at[k]);
                    if (parent)
                        join(f, (size_t)rewrite, parent, SEED);
                }
            }
            if (rewrite >= 0)
                join(f, (size_t)rewrite, entry, SEED);
        }
    }
    pl_map_release(&by_lineage);
}

static void follow_originals(const finder *f)
{
    pl_match_follow_originals(f->match);
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++)
        for (size_t i = 0; i < f->order[side].count; i++)
            if (f->order[side].at[i]->rewrites)
                *claim_of(f, f->order[side].at[i]) = SEED;
}

static void link_calls_to_subgraphs(const finder *f)
{
    const pl_match_part *root = f->match->parts[PL_AFTER];
    pl_map by_subgraph = {0};
    for (pl_match_op *call = root->ops; call < root->ops + root->count; call++)
        if (call->op->opcode == PL_OP_CALL && call->op->subgraph >= 0 && is_loose(call))
            pl_map_put_index(&by_subgraph, (uint64_t)call->op->subgraph,
                             (int64_t)rewrite_of(f, call));
    for (size_t i = 0; i < f->order[PL_BEFORE].count; i++) {
        pl_match_op *entry = f->order[PL_BEFORE].at[i];
        int64_t rewrite = pl_map_get_index(&by_subgraph, (uint64_t)entry->op->subgraph);
        if (rewrite >= 0)
            join(f, (size_t)rewrite, entry, SEED);
    }
    pl_map_release(&by_subgraph);
}

/* Steps through the first few users of an op's operands: consumers if `down`, else producers. */
typedef struct clues {
    const pl_match_op *entry;
    bool down;
    int operand, seen;
    const pl_use *use;
} clues;

static pl_match_op *next_clue(clues *at)
{
    const pl_op *op = at->entry->op;
    at->use = at->use && ++at->seen < FEW_USERS ? at->use->next : NULL;
    for (; !at->use && at->operand < (at->down ? op->output_count : op->input_count);
         at->seen = 0) {
        int operand = at->operand++;
        at->use =
            at->down ? op->outputs[operand]->consumers.first : op->inputs[operand]->producers.first;
    }
    return at->use ? pl_match_beside(at->entry, at->use->op) : NULL;
}

/* What stood in the place of an op's output, or input, on the other side. */
static const pl_tensor *counterpart(const finder *f, const pl_match_op *entry, bool output)
{
    const pl_op *op = entry->op;
    if (!entry->part->twin || !(output ? op->output_count : op->input_count))
        return NULL;
    const pl_tensor *tensor = output ? op->outputs[0] : op->inputs[0];
    const pl_tensor *found = f->match->mode == PL_MATCH_SAME_RUN && !pl_op_is_opaque(op)
                                 ? pl_function_tensor(entry->part->twin->function, tensor->magic)
                                 : pl_map_get(&f->ports, PL_KEY(tensor));
    if (found && pl_tensor_is_used(found))
        return found;
    clues at = {entry, output};
    for (const pl_match_op *user; (user = next_clue(&at)) && at.operand == 1;) {
        const pl_op *twin =
            user->twin && user->twin->part == entry->part->twin ? user->twin->op : NULL;
        if (twin && at.use->index < (output ? twin->input_count : twin->output_count))
            return output ? twin->inputs[at.use->index] : twin->outputs[at.use->index];
    }
    return NULL;
}

/* NULL unless exactly one of the tensor's producers, or consumers, has no twin. */
static pl_match_op *only_unpaired_user(finder *f, const pl_match_part *part,
                                       const pl_tensor *tensor, bool consumers)
{
    if (!tensor)
        return NULL;
    const pl_uses *uses = consumers ? &tensor->consumers : &tensor->producers;
    void *only = uses->count > FEW_USERS ? pl_map_get(&f->removed_users, PL_KEY(uses)) : NULL;
    if (!only) {
        PL_EACH_USE (use, *uses) {
            pl_match_op *user = part->by_slot[use->op->slot];
            if (!user->twin && user != only)
                only = only ? (void *)f : user;
        }
        if (uses->count > FEW_USERS)
            pl_map_put(&f->removed_users, PL_KEY(uses), only ? only : f);
    }
    return only == f ? NULL : only;
}

static uint64_t origin_key(const pl_match_op *entry)
{
    const pl_source *source = &entry->op->source;
    const pl_match_part *part = entry->part->side == PL_BEFORE ? entry->part : entry->part->twin;
    uint64_t key = pl_hash_mix(PL_KEY(source->node), PL_KEY(source->file));
    return pl_hash_mix(pl_hash_mix(key, (uint64_t)source->line), PL_KEY(part));
}

/* A neighbour on the same side that has no twin and is in a rewrite. */
static pl_match_op *placed_neighbour(const pl_match_op *entry, bool down, bool of_same_origin)
{
    clues at = {entry, down};
    for (pl_match_op *user; (user = next_clue(&at));)
        if (!user->twin && user->rewrites &&
            (!of_same_origin || pl_same_origin(user->op, entry->op)))
            return user;
    return NULL;
}

/* A neighbour that lives on, but with another opcode, attribute or operand count. */
static pl_match_op *reworked_neighbour(const pl_match_op *entry, bool down)
{
    clues at = {entry, down};
    for (pl_match_op *user; (user = next_clue(&at));)
        if (user->changes & PL_CHANGE_OP)
            return user;
    return NULL;
}

/* The op, with a twin, that does this one's work on the other side: it was merged or copied. */
static pl_match_op *stand_in(const finder *f, const pl_match_op *entry)
{
    const pl_tensor *tensor = counterpart(f, entry, true);
    const pl_op *op = tensor ? pl_tensor_producer(tensor) : NULL;
    pl_match_op *other = op ? entry->part->twin->by_slot[op->slot] : NULL;
    if (!other || !other->twin || op->name != entry->op->name ||
        tensor->shape != entry->op->outputs[0]->shape)
        return NULL;
    clues at = {entry, false};
    for (const pl_match_op *producer; (producer = next_clue(&at));)
        if (producer == other->twin)
            return NULL;
    return other;
}

/* The op whose rewrite an added op belongs to, surest clue first. */
static pl_match_op *find_seed(finder *f, const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    const pl_match_part *before = entry->part->twin;
    pl_match_op *writer = only_unpaired_user(f, before, counterpart(f, entry, true), false);
    pl_match_op *reader = only_unpaired_user(f, before, counterpart(f, entry, false), true);
    /* One of many writers of a tensor is known better by what it reads. */
    if (reader && reader->op->name == op->name && op->output_count &&
        op->outputs[0]->producers.count > 1 && op->inputs[0]->consumers.count == 1)
        return reader;
    pl_match_op *namesake = pl_map_get(&f->removed_by_origin, origin_key(entry));
    if (writer && (!namesake || pl_same_origin(writer->op, op)))
        return writer;
    pl_match_op *seed = placed_neighbour(entry, true, true);
    if (!seed && reader && pl_same_origin(reader->op, op))
        seed = reader;
    if (!seed)
        seed = writer;
    /* A line of source may have made many ops, far apart; a node made only one cluster. */
    if (!seed && op->source.node)
        seed = namesake;
    return seed ? seed : placed_neighbour(entry, true, false);
}

static bool is_new_constant(const pl_match_op *entry)
{
    return entry->op->constant && !entry->rewrites &&
           (!entry->twin || entry->changes & PL_CHANGE_OP);
}

/* Structure takes an op with new weights for the old op. If its only reader went at the same time,
 * that reader was folded into the weights. */
static void gather_folded_weights(const finder *f, pl_match_op *entry)
{
    const pl_op *old = entry->twin ? entry->twin->op : NULL;
    const pl_op *reader = old && old->output_count ? pl_tensor_consumer(old->outputs[0]) : NULL;
    pl_match_op *folded = reader ? pl_match_beside(entry->twin, reader) : NULL;
    if (!folded || !is_loose(folded))
        return;
    clues at = {entry, false};
    for (pl_match_op *weight; (weight = next_clue(&at));) {
        if (!is_new_constant(weight))
            continue;
        size_t rewrite = rewrite_of(f, entry);
        join(f, rewrite, folded, SEED);
        join(f, rewrite, weight, SEED);
        const pl_op *replaced =
            at.operand <= old->input_count ? pl_tensor_producer(old->inputs[at.operand - 1]) : NULL;
        if (replaced && replaced->constant)
            join(f, rewrite, pl_match_beside(entry->twin, replaced), SEED);
    }
}

static void place_added_ops(finder *f)
{
    const pl_match_ops *order = &f->order[PL_AFTER];
    for (size_t i = order->count; i-- > 0;) {
        pl_match_op *seed = is_loose(order->at[i]) ? find_seed(f, order->at[i]) : NULL;
        if (seed)
            join(f, rewrite_of(f, seed), order->at[i], SEED);
    }
    for (size_t i = 0; i < order->count; i++) {
        pl_match_op *seed =
            is_loose(order->at[i]) ? placed_neighbour(order->at[i], false, false) : NULL;
        if (seed)
            join(f, rewrite_of(f, seed), order->at[i], SEED);
    }
}

static void take_users(finder *f, size_t rewrite, const pl_match_op *entry, claim how, int *shared)
{
    const pl_op *op = entry->op;
    bool down = how == TAKEN_DOWNWARD;
    for (int i = 0; i < (down ? op->output_count : op->input_count); i++) {
        const pl_uses *uses = down ? &op->outputs[i]->consumers : &op->inputs[i]->producers;
        if (uses->count > FEW_USERS) {
            if (pl_map_get_index(&f->searched, PL_KEY(uses)) == (int64_t)how)
                continue;
            pl_map_put_index(&f->searched, PL_KEY(uses), how);
        }
        PL_EACH_USE (use, *uses) {
            pl_match_op *user = pl_match_beside(entry, use->op);
            claim held = *claim_of(f, user);
            if (!user->twin && (held == UNCLAIMED || (held == how && (*shared)++ < MOST_SHARED)))
                join(f, rewrite, user, how);
        }
    }
}

/* Adds the ops without a twin that lead to, or from, those that the rewrite has on one side. */
static void grow(finder *f, size_t rewrite, pl_side side, claim how)
{
    int shared = how == LEFT_OVER ? MOST_SHARED : 0;
    const pl_match_ops *ops = &f->match->rewrites.at[rewrite].ops[side];
    for (size_t i = 0; i < ops->count; i++)
        if (!ops->at[i]->twin)
            take_users(f, rewrite, ops->at[i], how, &shared);
}

static void place_left_over(finder *f, pl_side side)
{
    for (size_t i = f->order[side].count; i-- > 0;) {
        pl_match_op *entry = f->order[side].at[i];
        if (!is_loose(entry))
            continue;
        pl_match_op *other = stand_in(f, entry);
        pl_match_op *host = other ? NULL : reworked_neighbour(entry, true);
        if (!other && !host)
            host = reworked_neighbour(entry, false);
        size_t rewrite = rewrite_of(f, host ? host : entry);
        const pl_match_ops *ops = &f->match->rewrites.at[rewrite].ops[side];
        size_t first = host ? ops->count : 0;
        join(f, rewrite, entry, LEFT_OVER);
        if (other)
            join(f, rewrite, other, SEED);
        int shared = MOST_SHARED;
        for (size_t k = first; k < ops->count; k++)
            take_users(f, rewrite, ops->at[k], LEFT_OVER, &shared);
    }
}

/* Lists the members again, in the order of the graph. */
static void sort_members(const finder *f, pl_side side)
{
    for (size_t i = 0; i < f->match->rewrites.count; i++)
        f->match->rewrites.at[i].ops[side].count = 0;
    for (size_t i = 0; i < f->order[side].count; i++) {
        pl_match_op *entry = f->order[side].at[i];
        for (const pl_match_link *link = entry->rewrites; link; link = link->next) {
            pl_match_ops *ops = &f->match->rewrites.at[link->rewrite].ops[side];
            if (!ops->count || ops->at[ops->count - 1] != entry)
                PL_PUSH(ops, entry);
        }
    }
}

/* Numbers the rewrites in the order in which the graph meets them. */
static void sort_rewrites(const finder *f)
{
    pl_match *match = f->match;
    pl_match_rewrite *sorted = PL_NEW(pl_match_rewrite, match->rewrites.count + 1);
    size_t *numbers = PL_NEW(size_t, match->rewrites.count + 1), count = 0;
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        for (size_t i = 0; i < f->order[side].count; i++) {
            for (pl_match_link *link = f->order[side].at[i]->rewrites; link; link = link->next) {
                if (!numbers[link->rewrite]) {
                    sorted[count] = match->rewrites.at[link->rewrite];
                    numbers[link->rewrite] = ++count;
                }
                link->rewrite = numbers[link->rewrite] - 1;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        match->rewrites.at[i] = sorted[i];
    free(numbers);
    free(sorted);
}

static void index_clues(finder *f)
{
    pl_port_pairs ports = {0};
    for (size_t i = 0; i < f->match->part_count[PL_AFTER]; i++) {
        const pl_match_part *part = &f->match->parts[PL_AFTER][i];
        if (part->twin && f->match->mode == PL_MATCH_STRUCTURE)
            pl_match_ports(part->twin->function, part->function, &ports, NULL);
    }
    for (size_t i = 0; i < ports.count; i++)
        pl_map_put(&f->ports, PL_KEY(ports.at[i].tensor[PL_AFTER]), ports.at[i].tensor[PL_BEFORE]);
    PL_VEC_FREE(&ports);
    for (size_t i = 0; i < f->order[PL_BEFORE].count; i++) {
        const pl_match_op *entry = f->order[PL_BEFORE].at[i];
        if (!entry->twin && (entry->op->source.node || entry->op->source.file))
            pl_map_put(&f->removed_by_origin, origin_key(entry), entry);
    }
}

void pl_match_find_rewrites(pl_match *match)
{
    finder f = {.match = match};
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        f.claims[side] = PL_NEW(claim, match->op_count[side] + 1);
        for (size_t i = 0; i < match->part_count[side]; i++)
            pl_match_order(&match->parts[side][i], &f.order[side]);
    }
    index_clues(&f);
    if (pl_graph_is_opaque(match->graph[PL_AFTER]))
        follow_originals(&f);
    else if (match->mode == PL_MATCH_SAME_RUN)
        follow_lineage(&f);
    if (pl_match_outlines(match))
        link_calls_to_subgraphs(&f);
    for (size_t i = 0; match->mode == PL_MATCH_STRUCTURE && i < f.order[PL_AFTER].count; i++)
        gather_folded_weights(&f, f.order[PL_AFTER].at[i]);
    place_added_ops(&f);
    for (claim how = TAKEN_UPWARD; how <= TAKEN_DOWNWARD; how++)
        for (size_t i = 0; i < match->rewrites.count; i++)
            grow(&f, i, PL_BEFORE, how);
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        for (size_t i = 0; i < match->part_count[side]; i++)
            pl_match_place_syncs(match, &match->parts[side][i]);
        place_left_over(&f, side);
    }
    pl_match_find_hosts(match);
    sort_rewrites(&f);
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        sort_members(&f, side);
        PL_VEC_FREE(&f.order[side]);
        free(f.claims[side]);
    }
    pl_map_release(&f.removed_by_origin);
    pl_map_release(&f.ports);
    pl_map_release(&f.removed_users);
    pl_map_release(&f.searched);
}
