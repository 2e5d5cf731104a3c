/* Pairing by structure alone.
 *
 * Each op gets several keys, from a hash of the whole graph as it sees it down to its opcode. Ops
 * that are alone with a key on both sides are paired, surest key first, and every pair spreads to
 * the neighbours that its tensors single out. One edit spoils the "up" hash only below itself and
 * the "down" hash only above, so look-alike tiles are still told apart. What remains is symmetric:
 * there one choice is made, and spreads before the next. */
#include "match/keys.h"
#include "match/stages.h"

#include <string.h>

enum {
    ORIGIN = 1 << 0,   /* the source line or node must agree too */
    CONTEXT = 1 << 1,  /* and so must the operands that are paired already */
    PREVIOUS = 1 << 2, /* for ops without operands: the op that they follow */
    NEXT = 1 << 3,     /* or precede */
    BARE = 1 << 4,     /* or nothing */
    TIES = 1 << 5,     /* equal keys are paired in order */
    NEARBY = 1 << 6,   /* too weak but among the users of one tensor */
};

typedef struct stage {
    pl_key_kind key;
    unsigned flags;
} stage;

static const stage exact_stages[] = {
    {PL_BY_WHOLE}, {PL_BY_UP, ORIGIN}, {PL_BY_DOWN, ORIGIN},  {PL_BY_LABEL, ORIGIN},
    {PL_BY_UP},    {PL_BY_DOWN},       {PL_BY_LABEL, NEARBY},
};

static const stage loose_stages[] = {
    {PL_BY_UP, NEARBY},    {PL_BY_DOWN, NEARBY}, {PL_BY_LABEL, ORIGIN},  {PL_BY_VALUE},
    {PL_BY_DEED_UP},       {PL_BY_DEED_DOWN},    {PL_BY_ROLE_UP},        {PL_BY_ROLE_DOWN},
    {PL_BY_LABEL, NEARBY}, {PL_BY_ROLE, ORIGIN}, {PL_BY_OPCODE, ORIGIN}, {PL_BY_ROLE, NEARBY},
};

static const stage last_stages[] = {{PL_BY_OPCODE, NEARBY}, {PL_BY_SHAPE, ORIGIN | NEARBY}};

static const stage tie_stages[] = {
    {PL_BY_WHOLE, CONTEXT | TIES},
    {PL_BY_WHOLE, CONTEXT | TIES},
    {PL_BY_UP, CONTEXT | TIES},
    {PL_BY_DOWN, CONTEXT | TIES},
    {PL_BY_LABEL, CONTEXT | TIES},
    {PL_BY_VALUE, CONTEXT | TIES},
    {PL_BY_DEED_UP, CONTEXT | TIES},
    {PL_BY_ROLE_UP, CONTEXT | TIES},
    {PL_BY_ROLE_DOWN, CONTEXT | TIES},
    {PL_BY_ROLE, ORIGIN | CONTEXT | TIES},
    {PL_BY_UP, TIES},
    {PL_BY_ROLE_UP, TIES},
    {PL_BY_ROLE_DOWN, TIES},
    {PL_BY_LABEL, ORIGIN | TIES},
    {PL_BY_LABEL, PREVIOUS | TIES},
    {PL_BY_LABEL, NEXT | TIES},
    {PL_BY_ROLE, PREVIOUS | TIES},
    {PL_BY_ROLE, NEXT | TIES},
    {PL_BY_LABEL, BARE | TIES},
};

enum {
    MOST_VISITS = 3, /* of a tensor with many users, which bounds the work */
    FEW_USERS = 8,
    TIE_SEARCH_LIMIT = 64,
    WORTH_THREADS = 20000, /* ops */
};

typedef struct tensor_state {
    uint32_t name; /* shared with its counterpart; 0 while it has none */
    uint32_t visits;
    int unpaired_users; /* on the After side */
} tensor_state;

typedef struct candidate {
    uint64_t key;
    pl_match_op *entry;
    int operand;
    uint32_t next;    /* the next After candidate with this key, or 0 */
    uint32_t suitors; /* on the first of those: the Before candidates with the key */
} candidate;
typedef PL_VEC(candidate) candidates;

typedef struct bucket {
    uint64_t key;
    uint32_t first_after; /* 0 in a free bucket */
} bucket;

typedef struct matcher {
    pl_match *match;
    pl_keyring keys;
    uint32_t names;
    /* The two functions being paired. */
    const pl_match_part *part[2];
    tensor_state *tensors[2]; /* by slot */
    int subgraph;             /* if not negative, the only one of the Before side that takes part */
    const stage *stages;      /* of the round under way */
    size_t stage_count;
    bool by_node;      /* whatever the stage, ops must come from the same ONNX node */
    const pl_op *call; /* the one that runs that subgraph */
    pl_map outlined;   /* for a tensor of the ROOT: the one that it was, as leaves so far show */
    pl_port_pairs waiting;
    candidates nearby;
    PL_VEC(bucket) buckets;
} matcher;

static tensor_state *state_of(const matcher *m, pl_side side, const pl_tensor *tensor)
{
    return &m->tensors[side][tensor->slot];
}

static uint64_t context_hash(const matcher *m, const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    uint64_t hash = 0;
    for (int i = 0; i < op->input_count; i++)
        hash = pl_hash_mix(hash, state_of(m, entry->part->side, op->inputs[i])->name);
    for (int i = 0; i < op->output_count; i++)
        hash = pl_hash_mix(hash, state_of(m, entry->part->side, op->outputs[i])->name);
    return hash;
}

static uint64_t key_of(const matcher *m, const candidate *item, stage how)
{
    const pl_op_keys *facts = pl_keys_of(&m->keys, item->entry);
    uint64_t key = pl_hash_mix(facts->keys[how.key], (uint64_t)item->operand);
    if (m->by_node)
        key = pl_hash_mix(key, facts->node);
    if (how.flags & ORIGIN)
        key = pl_hash_mix(key, facts->origin);
    if (how.flags & CONTEXT)
        key = pl_hash_mix(key, context_hash(m, item->entry));
    if (how.flags & (PREVIOUS | NEXT))
        key = pl_hash_mix(
            key, pl_pair_number(m->match, how.flags & NEXT ? facts->next : facts->previous));
    return key;
}

static void link_tensors(matcher *m, const pl_tensor *before, const pl_tensor *after)
{
    tensor_state *a = state_of(m, PL_BEFORE, before), *b = state_of(m, PL_AFTER, after);
    if (!a->name && !b->name)
        a->name = b->name = ++m->names;
    int users = before->producers.count + before->consumers.count + after->producers.count +
                after->consumers.count;
    if (!b->unpaired_users ||
        (users > FEW_USERS && (a->visits >= MOST_VISITS || b->visits >= MOST_VISITS)))
        return;
    a->visits++;
    b->visits++;
    PL_PUSH(&m->waiting, (pl_port_pair){{before, after}});
}

static void link_operands(matcher *m, const pl_op *before, const pl_op *after)
{
    for (int i = 0; i < PL_MIN(before->output_count, after->output_count); i++)
        link_tensors(m, before->outputs[i], after->outputs[i]);
    for (int i = 0; i < PL_MIN(before->input_count, after->input_count); i++)
        link_tensors(m, before->inputs[i], after->inputs[i]);
}

static void count_users(const matcher *m, const pl_op *after, int change)
{
    for (int i = 0; i < after->input_count + after->output_count; i++)
        state_of(m, PL_AFTER, pl_op_operand(after, i))->unpaired_users += change;
}

static void pair(matcher *m, pl_match_op *before, pl_match_op *after)
{
    if (before->twin || after->twin)
        return;
    pl_match_pair(before, after);
    count_users(m, after->op, -1);
    link_operands(m, before->op, after->op);
}

/* Drops the candidates that are paired. False once either side has none left. */
static bool prune(candidates *list)
{
    size_t kept = 0, after = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i].entry->twin)
            continue;
        after += list->at[i].entry->part->side == PL_AFTER;
        list->at[kept++] = list->at[i];
    }
    list->count = kept;
    return after > 0 && after < kept;
}

static bucket *bucket_of(const matcher *m, uint64_t key)
{
    const size_t mask = m->buckets.count - 1;
    size_t at = key & mask;
    while (m->buckets.at[at].first_after && m->buckets.at[at].key != key)
        at = (at + 1) & mask;
    return &m->buckets.at[at];
}

/* Chains the After candidates of each key, and gives each Before one the head of its chain. Lists
 * have their Before side first, and stay in the order of the ops, which keeps this fast. */
static void chain_by_key(matcher *m, candidates *list, stage how)
{
    size_t size = 4;
    while (size < list->count + list->count / 2)
        size *= 2;
    PL_RESERVE(&m->buckets, size);
    memset(m->buckets.at, 0, size * sizeof(bucket));
    m->buckets.count = size;
    for (size_t i = 0; i < list->count; i++)
        list->at[i].key = key_of(m, &list->at[i], how);
    for (size_t i = list->count; i-- > 0;) {
        candidate *item = &list->at[i];
        bucket *equal = bucket_of(m, item->key);
        item->next = equal->first_after;
        if (item->entry->part->side == PL_AFTER)
            *equal = (bucket){item->key, (uint32_t)i};
        else if (equal->first_after)
            list->at[equal->first_after].suitors++;
        item->suitors = 0;
    }
}

static void pair_loners(matcher *m, candidates *list, stage how)
{
    chain_by_key(m, list, how);
    for (const candidate *item = list->at; item->entry->part->side == PL_BEFORE; item++) {
        const candidate *other = &list->at[item->next];
        if (item->next && !other->next && other->suitors == 1)
            pair(m, item->entry, other->entry);
    }
}

static bool takes_part(const matcher *m, const pl_match_op *entry)
{
    return m->subgraph < 0 || entry->part->side == PL_AFTER || entry->op->subgraph == m->subgraph;
}

static void pair_users(matcher *m, pl_port_pair tensors, bool consumers)
{
    m->nearby.count = 0;
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        const pl_tensor *tensor = tensors.tensor[side];
        PL_EACH_USE (use, consumers ? tensor->consumers : tensor->producers) {
            pl_match_op *entry = m->part[side]->by_slot[use->op->slot];
            if (!entry->twin && takes_part(m, entry))
                PL_PUSH(&m->nearby, (candidate){.entry = entry, .operand = use->index});
        }
    }
    if (m->stages == loose_stages && prune(&m->nearby))
        pair_loners(m, &m->nearby, exact_stages[0]);
    for (size_t i = 0; i < m->stage_count && prune(&m->nearby); i++)
        pair_loners(m, &m->nearby, m->stages[i]);
}

static void spread(matcher *m)
{
    for (size_t i = 0; i < m->waiting.count; i++) {
        if (!state_of(m, PL_AFTER, m->waiting.at[i].tensor[PL_AFTER])->unpaired_users)
            continue;
        pair_users(m, m->waiting.at[i], false);
        pair_users(m, m->waiting.at[i], true);
    }
    m->waiting.count = 0;
}

/* Each choice can change the keys of the rest, so they are looked at again. */
static void pair_ties(matcher *m, candidates *list, stage how)
{
    chain_by_key(m, list, how);
    for (const candidate *item = list->at; item->entry->part->side == PL_BEFORE; item++) {
        if (!item->next || item->entry->twin)
            continue;
        candidate *head = &list->at[item->next];
        while (head->next && list->at[head->next].entry->twin)
            head->next = list->at[head->next].next;
        const uint64_t key = key_of(m, item, how);
        for (uint32_t at = item->next, tried = 0; at && tried <= TIE_SEARCH_LIMIT;
             at = list->at[at].next, tried++) {
            if (!list->at[at].entry->twin && key_of(m, &list->at[at], how) == key) {
                pair(m, item->entry, list->at[at].entry);
                spread(m);
                break;
            }
        }
    }
}

/* Tiles that are alike within a leaf differ in the results of earlier leaves that they read. */
static void find_leaf_ports(const matcher *m, pl_port_pairs *ports)
{
    const pl_ports *incasts = &m->part[PL_AFTER]->function->incasts;
    for (size_t i = 0; i < PL_MIN(incasts->count, (size_t)m->call->input_count); i++) {
        const pl_tensor *before = pl_map_get(&m->outlined, PL_KEY(m->call->inputs[i]));
        if (before)
            PL_PUSH(ports, (pl_port_pair){{before, incasts->at[i].tensor}});
    }
}

static void note_results(matcher *m, const pl_match_part *leaf)
{
    const pl_ports *outcasts = &leaf->function->outcasts;
    for (size_t i = 0; i < PL_MIN(outcasts->count, (size_t)m->call->output_count); i++) {
        const pl_use *writer = outcasts->at[i].tensor->producers.first;
        const pl_match_op *twin = writer ? leaf->by_slot[writer->op->slot]->twin : NULL;
        if (twin && twin->part == m->match->parts[PL_BEFORE] &&
            writer->index < twin->op->output_count)
            pl_map_put(&m->outlined, PL_KEY(m->call->outputs[i]), twin->op->outputs[writer->index]);
    }
}

/* Queues the tensors of every pair so far, and the ports. */
static void revisit(matcher *m)
{
    const pl_match_part *after = m->part[PL_AFTER];
    tensor_state *tensors = m->tensors[PL_AFTER];
    for (size_t i = 0; i < after->function->tensors.count; i++)
        tensors[i].visits = 0;
    tensors = m->tensors[PL_BEFORE];
    for (size_t i = 0; m->subgraph < 0 && i < m->part[PL_BEFORE]->function->tensors.count; i++)
        tensors[i].visits = 0;
    pl_port_pairs ports = {0};
    if (m->subgraph < 0)
        pl_match_ports(m->part[PL_BEFORE]->function, after->function, &ports, NULL);
    else
        find_leaf_ports(m, &ports);
    for (size_t i = 0; i < ports.count; i++)
        link_tensors(m, ports.at[i].tensor[PL_BEFORE], ports.at[i].tensor[PL_AFTER]);
    PL_VEC_FREE(&ports);
    for (const pl_match_op *entry = after->ops; entry < after->ops + after->count; entry++)
        if (entry->twin)
            link_operands(m, entry->twin->op, entry->op);
}

static void run_stages(matcher *m, candidates *wired, const stage *stages, size_t count)
{
    m->stages = stages;
    m->stage_count = count;
    revisit(m);
    for (size_t i = 0; i < count && prune(wired); i++)
        if (!(stages[i].flags & NEARBY))
            pair_loners(m, wired, stages[i]);
    if (prune(wired))
        spread(m);
    m->waiting.count = 0;
}

static void break_ties(matcher *m, candidates *list, bool bare)
{
    for (size_t i = 0; i < PL_COUNT_OF(tie_stages); i++)
        if (((tie_stages[i].flags & (PREVIOUS | NEXT | BARE)) != 0) == bare && prune(list))
            pair_ties(m, list, tie_stages[i]);
}

static void find_loose_keys(matcher *m)
{
    pl_keys_find_loose(&m->keys, m->part[PL_BEFORE], NULL);
    pl_keys_find_loose(&m->keys, m->part[PL_AFTER], m->call ? &m->call->call : NULL);
}

static void pair_wired(matcher *m, candidates *wired)
{
    if (prune(wired))
        run_stages(m, wired, exact_stages, PL_COUNT_OF(exact_stages));
    if (!prune(wired))
        return;
    find_loose_keys(m);
    run_stages(m, wired, loose_stages, PL_COUNT_OF(loose_stages));
    break_ties(m, wired, false);
}

static void start_functions(matcher *m, const pl_match_part *before, const pl_match_part *after)
{
    m->part[PL_AFTER] = after;
    /* All leaves are paired with one graph, whose state is made only once. */
    if (m->part[PL_BEFORE] != before) {
        free(m->tensors[PL_BEFORE]);
        m->tensors[PL_BEFORE] = PL_NEW(tensor_state, before->function->tensors.count + 1);
    }
    free(m->tensors[PL_AFTER]);
    m->tensors[PL_AFTER] = PL_NEW(tensor_state, after->function->tensors.count + 1);
    for (const pl_match_op *entry = after->ops; entry < after->ops + after->count; entry++)
        count_users(m, entry->op, !entry->twin);
    m->part[PL_BEFORE] = before;
#pragma omp parallel for if (after->count >= WORTH_THREADS)
    for (int side = PL_BEFORE; side <= PL_AFTER; side++)
        pl_keys_find_exact(&m->keys, m->part[side]);
}

/* `scope` holds the ops of `before` that may be paired. */
static void pair_functions(matcher *m, const pl_match_part *before, const pl_match_ops *scope,
                           const pl_match_part *after)
{
    if (!before->count || !after->count)
        return;
    start_functions(m, before, after);
    candidates wired = {0}, bare = {0};
    size_t before_count = scope ? scope->count : before->count;
    for (size_t i = 0; i < before_count + after->count; i++) {
        pl_match_op *entry = i >= before_count ? &after->ops[i - before_count]
                             : scope           ? scope->at[i]
                                               : &before->ops[i];
        PL_PUSH(pl_op_is_bare(entry->op) ? &bare : &wired, (candidate){.entry = entry});
    }
    /* The layers of a model look alike but for their names, which may also all have changed. */
    m->by_node = false;
    for (size_t i = 0; i < after->count && !m->by_node; i++)
        m->by_node = after->ops[i].op->source.node != NULL;
    pair_wired(m, &wired);
    if (m->by_node) {
        m->by_node = false;
        pair_wired(m, &wired);
    }
    if (prune(&wired))
        run_stages(m, &wired, last_stages, PL_COUNT_OF(last_stages));
    if (prune(&bare))
        find_loose_keys(m);
    break_ties(m, &bare, true);
    PL_VEC_FREE(&wired);
    PL_VEC_FREE(&bare);
}

/* Each leaf is matched with the subgraph of its first CALL. */
static void pair_leaves_with_subgraphs(matcher *m)
{
    const pl_match_part *whole = m->match->parts[PL_BEFORE], *root = m->match->parts[PL_AFTER];
    pl_map scope_by_subgraph = {0};
    pl_match_ops *scopes = PL_NEW(pl_match_ops, m->match->part_count[PL_AFTER]);
    const pl_op **first_calls = PL_NEW(const pl_op *, m->match->part_count[PL_AFTER]);
    for (const pl_match_op *call = root->ops; call < root->ops + root->count; call++) {
        const pl_match_part *leaf = pl_match_callee(m->match, call);
        const pl_op *first = leaf ? first_calls[leaf - root] : NULL;
        if (leaf && call->op->subgraph >= 0 && (!first || call->op->subgraph < first->subgraph))
            first_calls[leaf - root] = call->op;
    }
    for (size_t i = 1; i < m->match->part_count[PL_AFTER]; i++)
        if (first_calls[i])
            pl_map_put(&scope_by_subgraph, (uint64_t)first_calls[i]->subgraph, &scopes[i]);
    for (pl_match_op *entry = whole->ops; entry < whole->ops + whole->count; entry++) {
        pl_match_ops *scope = pl_map_get(&scope_by_subgraph, (uint64_t)entry->op->subgraph);
        if (scope)
            PL_PUSH(scope, entry);
    }
    for (size_t i = 1; i < m->match->part_count[PL_AFTER]; i++) {
        if (!first_calls[i])
            continue;
        m->subgraph = first_calls[i]->subgraph;
        m->call = first_calls[i];
        pair_functions(m, whole, &scopes[i], &root[i]);
        note_results(m, &root[i]);
        PL_VEC_FREE(&scopes[i]);
    }
    free(scopes);
    free(first_calls);
    pl_map_release(&scope_by_subgraph);
}

/* Leaves that no twin CALLs run. */
static void pair_equal_leaves(const matcher *m)
{
    pl_map by_content = {0};
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        for (size_t i = 1; i < m->match->part_count[side]; i++) {
            pl_match_part *part = &m->match->parts[side][i];
            pl_match_part *other = pl_map_get(&by_content, pl_keys_content(&m->keys, part));
            if (!part->twin && side == PL_BEFORE) {
                pl_map_put(&by_content, pl_keys_content(&m->keys, part), part);
            } else if (!part->twin && other && !other->twin) {
                part->twin = other;
                other->twin = part;
            }
        }
    }
    pl_map_release(&by_content);
}

void pl_match_by_structure(pl_match *match)
{
    matcher m = {.match = match, .keys = pl_keyring_open(match), .subgraph = -1};
    pl_match_part *before = match->parts[PL_BEFORE], *after = match->parts[PL_AFTER];
    before->twin = after;
    after->twin = before;
    pair_functions(&m, before, NULL, after);
    pl_match_pair_callees(match);
    pair_equal_leaves(&m);
    for (size_t i = 1; i < match->part_count[PL_AFTER]; i++)
        if (after[i].twin)
            pair_functions(&m, after[i].twin, NULL, &after[i]);
    if (pl_match_outlines(match))
        pair_leaves_with_subgraphs(&m);

    pl_keyring_close(&m.keys);
    pl_map_release(&m.outlined);
    free(m.tensors[PL_BEFORE]);
    free(m.tensors[PL_AFTER]);
    PL_VEC_FREE(&m.waiting);
    PL_VEC_FREE(&m.nearby);
    PL_VEC_FREE(&m.buckets);
}
