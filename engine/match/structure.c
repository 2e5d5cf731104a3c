/* Pairing by structure alone.
 *
 * Each op gets several keys, from a hash of the whole graph as it sees it down to its opcode. Ops
 * that are alone with a key on both sides are paired, surest key first, and every pair spreads to
 * the neighbours that its tensors single out. One edit spoils the "up" hash only below itself and
 * the "down" hash only above, so look-alike tiles are still told apart. What remains is symmetric:
 * there one choice is made, and spreads before the next. */
#include "match/stages.h"

#include "ir/query.h"
#include "ops/ops.h"

typedef enum key_kind {
    KEY_WHOLE, /* up and down, each seeded with the other */
    KEY_UP,    /* the op and all that it depends on */
    KEY_DOWN,  /* the op and all that depends on it */
    KEY_LABEL,
    /* These outlast a pass that edits every op. A role is an opcode, a shape and an offset. */
    KEY_DEED_UP, /* a deed is a role and its attributes */
    KEY_DEED_DOWN,
    KEY_ROLE_UP,
    KEY_ROLE_DOWN,
    KEY_ROLE,
    KEY_OPCODE,
    KEY_SHAPE,
    KEY_COUNT
} key_kind;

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
    key_kind key;
    unsigned flags;
} stage;

static const stage exact_stages[] = {
    {KEY_WHOLE}, {KEY_UP, ORIGIN}, {KEY_DOWN, ORIGIN},  {KEY_LABEL, ORIGIN},
    {KEY_UP},    {KEY_DOWN},       {KEY_LABEL, NEARBY},
};

static const stage loose_stages[] = {
    {KEY_UP, NEARBY},   {KEY_DOWN, NEARBY},   {KEY_LABEL, ORIGIN}, {KEY_DEED_UP},
    {KEY_DEED_DOWN},    {KEY_ROLE_UP},        {KEY_ROLE_DOWN},     {KEY_LABEL, NEARBY},
    {KEY_ROLE, ORIGIN}, {KEY_OPCODE, ORIGIN}, {KEY_ROLE, NEARBY},
};

static const stage last_stages[] = {{KEY_OPCODE, NEARBY}, {KEY_SHAPE, ORIGIN | NEARBY}};

static const stage tie_stages[] = {
    {KEY_WHOLE, CONTEXT | TIES},
    {KEY_WHOLE, CONTEXT | TIES},
    {KEY_UP, CONTEXT | TIES},
    {KEY_DOWN, CONTEXT | TIES},
    {KEY_LABEL, CONTEXT | TIES},
    {KEY_DEED_UP, CONTEXT | TIES},
    {KEY_ROLE_UP, CONTEXT | TIES},
    {KEY_ROLE_DOWN, CONTEXT | TIES},
    {KEY_ROLE, ORIGIN | CONTEXT | TIES},
    {KEY_UP, TIES},
    {KEY_ROLE_UP, TIES},
    {KEY_ROLE_DOWN, TIES},
    {KEY_LABEL, ORIGIN | TIES},
    {KEY_LABEL, PREVIOUS | TIES},
    {KEY_LABEL, NEXT | TIES},
    {KEY_ROLE, PREVIOUS | TIES},
    {KEY_ROLE, NEXT | TIES},
    {KEY_LABEL, BARE | TIES},
};

enum {
    MOST_VISITS = 3, /* of a tensor with many users, which bounds the work */
    FEW_USERS = 8,
    TIE_SEARCH_LIMIT = 64,
};

typedef struct op_facts {
    uint64_t keys[KEY_COUNT];
    const pl_match_op *previous, *next; /* the nearest ops with operands */
} op_facts;

typedef struct tensor_facts {
    uint64_t hash; /* of the sweep under way */
    uint32_t name; /* shared with its counterpart; 0 while it has none */
    uint32_t visits;
} tensor_facts;

typedef struct part_facts {
    tensor_facts *tensors;
    pl_match_ops order;
    bool acyclic, has_exact_keys, has_loose_keys;
    uint64_t content; /* the sum of its labels */
    uint64_t work;    /* the same of only the opcodes and origins, markers apart */
} part_facts;

typedef struct candidate {
    uint64_t key;
    pl_match_op *entry;
    int operand;
} candidate;
typedef PL_VEC(candidate) candidates;

typedef struct matcher {
    pl_match *match;
    op_facts *ops[2];
    part_facts *parts[2];
    pl_map label_cache;
    uint32_t names;
    /* The two functions being paired. */
    const pl_match_part *part[2];
    int subgraph;        /* if not negative, the only one of the Before side that takes part */
    const stage *stages; /* of the round under way */
    size_t stage_count;
    const pl_call *call; /* the one that runs that subgraph */
    pl_port_pairs waiting;
    candidates nearby;
} matcher;

static op_facts *facts_of(const matcher *m, const pl_match_op *entry)
{
    return &m->ops[entry->part->side][pl_match_index(m->match, entry)];
}

static part_facts *part_facts_of(const matcher *m, const pl_match_part *part)
{
    return &m->parts[part->side][part - m->match->parts[part->side]];
}

static tensor_facts *tensor_facts_of(const matcher *m, pl_side side, const pl_tensor *tensor)
{
    return &part_facts_of(m, m->part[side])->tensors[tensor->slot];
}

static bool is_bare(const pl_op *op)
{
    return op->input_count + op->output_count == 0;
}

static uint64_t origin_hash(const pl_op *op)
{
    return op->source.node
               ? pl_interned_hash(op->source.node)
               : pl_hash_mix(pl_interned_hash(op->source.file), (uint64_t)op->source.line);
}

/* Sets one key of every op to a hash of its seed and of all that lies on one side of it. */
static void sweep(const matcher *m, const pl_match_part *part, bool down, const uint64_t *seeds,
                  key_kind key)
{
    const part_facts *facts = part_facts_of(m, part);
    for (size_t i = 0; i < part->function->tensors.count; i++)
        facts->tensors[i].hash = 0;
    for (size_t i = 0; i < part->count; i++) {
        const pl_match_op *entry = facts->order.at[down ? part->count - 1 - i : i];
        const pl_op *op = entry->op;
        pl_tensor *const *from = down ? op->outputs : op->inputs;
        pl_tensor *const *to = down ? op->inputs : op->outputs;
        uint64_t hash = seeds[entry - part->ops];
        for (int k = 0; facts->acyclic && k < (down ? op->output_count : op->input_count); k++)
            hash = pl_hash_mix(hash, facts->tensors[from[k]->slot].hash);
        for (int k = 0; k < (down ? op->input_count : op->output_count); k++)
            facts->tensors[to[k]->slot].hash += pl_hash_mix(hash, (uint64_t)k);
        facts_of(m, entry)->keys[key] = hash;
    }
}

static void find_labels(matcher *m, const pl_match_part *part)
{
    const pl_match_op *previous = NULL, *next = NULL;
    for (size_t i = 0; i < part->count; i++) {
        const pl_match_op *entry = &part->ops[i], *mirror = &part->ops[part->count - 1 - i];
        op_facts *facts = facts_of(m, entry);
        facts->keys[KEY_LABEL] = pl_op_label(entry->op, &m->label_cache);
        part_facts_of(m, part)->content += facts->keys[KEY_LABEL];
        if (!pl_op_in_family(entry->op, PL_FAMILY_MARKER))
            part_facts_of(m, part)->work +=
                pl_hash_mix(pl_interned_hash(entry->op->name), origin_hash(entry->op));
        facts->previous = previous;
        facts_of(m, mirror)->next = next;
        previous = is_bare(entry->op) ? previous : entry;
        next = is_bare(mirror->op) ? next : mirror;
    }
}

static void find_exact_keys(const matcher *m, const pl_match_part *part)
{
    part_facts *facts = part_facts_of(m, part);
    if (facts->has_exact_keys)
        return;
    facts->has_exact_keys = true;
    facts->tensors = PL_NEW(tensor_facts, part->function->tensors.count + 1);
    facts->acyclic = pl_match_order(part, &facts->order);
    op_facts *ops = facts_of(m, &part->ops[0]);
    uint64_t *seeds = PL_NEW(uint64_t, part->count);
    for (size_t i = 0; i < part->count; i++)
        seeds[i] = ops[i].keys[KEY_LABEL];
    sweep(m, part, false, seeds, KEY_UP);
    sweep(m, part, true, seeds, KEY_DOWN);
    for (size_t i = 0; i < part->count; i++) {
        const pl_match_part *callee = pl_match_callee(m->match, &part->ops[i]);
        seeds[i] = pl_hash_mix(ops[i].keys[KEY_UP], ops[i].keys[KEY_DOWN]) +
                   (callee ? part_facts_of(m, callee)->content : 0);
    }
    sweep(m, part, false, seeds, KEY_WHOLE);
    for (size_t i = 0; i < part->count; i++)
        seeds[i] = ops[i].keys[KEY_WHOLE];
    sweep(m, part, true, seeds, KEY_WHOLE);
    free(seeds);
}

static const pl_sym *read_argument(void *context, const pl_sym *node)
{
    const pl_syms *words = context;
    int64_t base, axis;
    if (node->kind != PL_SYM_CALL || strcmp(node->name, "RUNTIME_COA_GET_PARAM_OFFSET") != 0 ||
        node->count != 3 || !pl_sym_is_int(node->args[1], &base) ||
        !pl_sym_is_int(node->args[2], &axis) || base < 0 || axis < 0 || base >= words->count - axis)
        return NULL;
    return words->at[base + axis];
}

/* A leaf's offset as it was in the subgraph that this CALL stands for. */
static const pl_syms *offset_under_call(const pl_syms *offset, const pl_call *call)
{
    for (int i = 0; call->words && i < offset->count; i++)
        offset = pl_syms_with(offset, i,
                              pl_sym_replace(offset->at[i], read_argument, (void *)call->words));
    return offset;
}

/* What stays of a CALL while its leaf is scheduled and its tensors are placed. */
static uint64_t call_role(const matcher *m, const pl_match_op *call)
{
    const pl_match_part *callee = pl_match_callee(m->match, call);
    const pl_syms *words = call->op->call.words;
    uint64_t hash = callee ? part_facts_of(m, callee)->work : 0;
    for (int i = 0; words && i < words->count; i++)
        if (words->at[i]->kind == PL_SYM_INT && words->at[i]->value <= INT32_MAX)
            hash = pl_hash_mix(hash, (uint64_t)words->at[i]->value);
    return hash;
}

/* A view and the copy that it becomes play the same role. */
static uint64_t role_hash(const matcher *m, const pl_match_op *entry, uint64_t shape)
{
    const pl_op *op = entry->op;
    bool moves = pl_op_in_family(op, PL_FAMILY_READ) || pl_op_in_family(op, PL_FAMILY_WRITE);
    uint64_t hash = moves ? pl_op_info_of(op)->family : pl_interned_hash(op->name);
    if (pl_op_has_trait(op, PL_SYNCS))
        hash = pl_hash_mix(pl_hash_mix(hash, op->sync.setter), op->sync.waiter);
    if (op->opcode == PL_OP_CALL)
        hash = call_role(m, entry);
    if (op->constant)
        hash = op->constant->hash;
    const pl_syms *offset = pl_move_offset(&op->move);
    if (offset && m->call && entry->part->side == PL_AFTER)
        offset = offset_under_call(offset, m->call);
    return pl_hash_mix(pl_hash_mix(hash, shape), pl_interned_hash(offset));
}

static void find_loose_keys(matcher *m, const pl_match_part *part)
{
    if (part_facts_of(m, part)->has_loose_keys)
        return;
    part_facts_of(m, part)->has_loose_keys = true;
    uint64_t *seeds = PL_NEW(uint64_t, part->count);
    for (size_t i = 0; i < part->count; i++) {
        const pl_op *op = part->ops[i].op;
        uint64_t *keys = facts_of(m, &part->ops[i])->keys;
        keys[KEY_OPCODE] = pl_interned_hash(op->name);
        keys[KEY_SHAPE] =
            pl_hash_mix(op->output_count ? pl_interned_hash(op->outputs[0]->shape) : 0,
                        op->opcode == PL_OP_CALL ? 2 : op->input_count > 0);
        keys[KEY_ROLE] = role_hash(m, &part->ops[i], keys[KEY_SHAPE]);
        seeds[i] = pl_hash_mix(keys[KEY_ROLE], origin_hash(op));
    }
    sweep(m, part, false, seeds, KEY_ROLE_UP);
    sweep(m, part, true, seeds, KEY_ROLE_DOWN);
    for (size_t i = 0; i < part->count; i++)
        seeds[i] = pl_hash_mix(seeds[i], pl_attrs_label(part->ops[i].op->attrs, &m->label_cache));
    sweep(m, part, false, seeds, KEY_DEED_UP);
    sweep(m, part, true, seeds, KEY_DEED_DOWN);
    free(seeds);
}

static uint64_t context_hash(const matcher *m, const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    uint64_t hash = 0;
    for (int i = 0; i < op->input_count; i++)
        hash = pl_hash_mix(hash, tensor_facts_of(m, entry->part->side, op->inputs[i])->name);
    for (int i = 0; i < op->output_count; i++)
        hash = pl_hash_mix(hash, tensor_facts_of(m, entry->part->side, op->outputs[i])->name);
    return hash;
}

/* The same number for both ops of a pair. */
static uint64_t pair_number(const matcher *m, const pl_match_op *entry)
{
    if (!entry || !entry->twin)
        return 0;
    return 1 + pl_match_index(m->match, entry->part->side == PL_BEFORE ? entry : entry->twin);
}

static uint64_t key_of(const matcher *m, const candidate *item, stage how)
{
    const op_facts *facts = facts_of(m, item->entry);
    uint64_t key = pl_hash_mix(facts->keys[how.key], (uint64_t)item->operand);
    if (how.flags & ORIGIN)
        key = pl_hash_mix(key, origin_hash(item->entry->op));
    if (how.flags & CONTEXT)
        key = pl_hash_mix(key, context_hash(m, item->entry));
    if (how.flags & (PREVIOUS | NEXT))
        key = pl_hash_mix(key, pair_number(m, how.flags & NEXT ? facts->next : facts->previous));
    return key;
}

static int compare_candidates(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->key != b->key)
        return PL_COMPARE(a->key, b->key);
    if (a->entry->part != b->entry->part)
        return PL_COMPARE(a->entry->part->side, b->entry->part->side);
    return PL_COMPARE(a->entry, b->entry);
}

static void link_tensors(matcher *m, const pl_tensor *before, const pl_tensor *after)
{
    tensor_facts *a = tensor_facts_of(m, PL_BEFORE, before),
                 *b = tensor_facts_of(m, PL_AFTER, after);
    if (!a->name && !b->name)
        a->name = b->name = ++m->names;
    int users = before->producers.count + before->consumers.count + after->producers.count +
                after->consumers.count;
    if (users > FEW_USERS && (a->visits >= MOST_VISITS || b->visits >= MOST_VISITS))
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

static void pair(matcher *m, pl_match_op *before, pl_match_op *after)
{
    if (before->twin || after->twin)
        return;
    pl_match_pair(before, after);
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

static void sort_by_key(const matcher *m, candidates *list, stage how)
{
    for (size_t i = 0; i < list->count; i++)
        list->at[i].key = key_of(m, &list->at[i], how);
    PL_SORT(list, compare_candidates);
}

/* The end of the run of equal keys that starts at `start`, and where its After side begins. */
static size_t find_run(const candidates *list, size_t start, size_t *middle)
{
    size_t end = *middle = start;
    for (; end < list->count && list->at[end].key == list->at[start].key; end++)
        *middle += list->at[end].entry->part->side == PL_BEFORE;
    return end;
}

static void pair_loners(matcher *m, candidates *list, stage how)
{
    sort_by_key(m, list, how);
    for (size_t start = 0, middle, end; start < list->count; start = end) {
        end = find_run(list, start, &middle);
        if (middle - start == 1 && end - middle == 1)
            pair(m, list->at[start].entry, list->at[middle].entry);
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
        pair_users(m, m->waiting.at[i], false);
        pair_users(m, m->waiting.at[i], true);
    }
    m->waiting.count = 0;
}

/* Each choice can change the keys of the rest, so they are looked at again. */
static void pair_ties(matcher *m, candidates *list, stage how)
{
    sort_by_key(m, list, how);
    for (size_t start = 0, middle, end; start < list->count; start = end) {
        end = find_run(list, start, &middle);
        for (size_t i = start, first = middle; i < middle; i++) {
            if (list->at[i].entry->twin)
                continue;
            while (first < end && list->at[first].entry->twin)
                first++;
            uint64_t key = key_of(m, &list->at[i], how);
            for (size_t j = first; j < PL_MIN(end, first + TIE_SEARCH_LIMIT); j++) {
                if (!list->at[j].entry->twin && key_of(m, &list->at[j], how) == key) {
                    pair(m, list->at[i].entry, list->at[j].entry);
                    spread(m);
                    break;
                }
            }
        }
    }
}

/* Queues the tensors of every pair so far, and the ports. */
static void revisit(matcher *m)
{
    const pl_match_part *after = m->part[PL_AFTER];
    tensor_facts *tensors = part_facts_of(m, after)->tensors;
    for (size_t i = 0; i < after->function->tensors.count; i++)
        tensors[i].visits = 0;
    tensors = part_facts_of(m, m->part[PL_BEFORE])->tensors;
    for (size_t i = 0; m->subgraph < 0 && i < m->part[PL_BEFORE]->function->tensors.count; i++)
        tensors[i].visits = 0;
    pl_port_pairs ports = {0};
    if (m->subgraph < 0)
        pl_match_ports(m->part[PL_BEFORE]->function, after->function, &ports, NULL);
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

/* `scope` holds the ops of `before` that may be paired. */
static void pair_functions(matcher *m, const pl_match_part *before, const pl_match_ops *scope,
                           const pl_match_part *after)
{
    if (!before->count || !after->count)
        return;
    m->part[PL_BEFORE] = before;
    m->part[PL_AFTER] = after;
    candidates wired = {0}, bare = {0};
    size_t before_count = scope ? scope->count : before->count;
    for (size_t i = 0; i < before_count + after->count; i++) {
        pl_match_op *entry = i >= before_count ? &after->ops[i - before_count]
                             : scope           ? scope->at[i]
                                               : &before->ops[i];
        PL_PUSH(is_bare(entry->op) ? &bare : &wired, (candidate){.entry = entry});
    }
    find_exact_keys(m, before);
    find_exact_keys(m, after);
    run_stages(m, &wired, exact_stages, PL_COUNT_OF(exact_stages));
    if (prune(&wired) || prune(&bare)) {
        find_loose_keys(m, before);
        find_loose_keys(m, after);
        run_stages(m, &wired, loose_stages, PL_COUNT_OF(loose_stages));
        break_ties(m, &wired, false);
    }
    if (prune(&wired))
        run_stages(m, &wired, last_stages, PL_COUNT_OF(last_stages));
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
        m->call = &first_calls[i]->call;
        pair_functions(m, whole, &scopes[i], &root[i]);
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
            pl_match_part *other = pl_map_get(&by_content, m->parts[side][i].content);
            if (!part->twin && side == PL_BEFORE) {
                pl_map_put(&by_content, m->parts[side][i].content, part);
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
    matcher m = {.match = match, .subgraph = -1};
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        m.ops[side] = PL_NEW(op_facts, match->op_count[side] + 1);
        m.parts[side] = PL_NEW(part_facts, match->part_count[side]);
        for (size_t i = 0; i < match->part_count[side]; i++)
            find_labels(&m, &match->parts[side][i]);
    }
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

    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        for (size_t i = 0; i < match->part_count[side]; i++) {
            free(m.parts[side][i].tensors);
            PL_VEC_FREE(&m.parts[side][i].order);
        }
        free(m.parts[side]);
        free(m.ops[side]);
    }
    pl_map_release(&m.label_cache);
    PL_VEC_FREE(&m.waiting);
    PL_VEC_FREE(&m.nearby);
}
