/* Pairing in opaque graphs, where an op keeps its name for as long as it lives. A name that the
 * compiler numbered means nothing in another run, so there such an op is known by its neighbours.
 */
#include "match/stages.h"

#include "ir/opaque.h"

static const char *stem_of(const pl_match_op *entry)
{
    return pl_attrs_string(entry->op->extra, PL_KEY_STEM);
}

/* 0 leaves the op out. */
typedef uint64_t key_function(const pl_match_op *entry);

static uint64_t by_name(const pl_match_op *entry)
{
    return PL_KEY(entry->op->source.node);
}

static uint64_t by_graph_and_name(const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    const char *graph = op->subgraph < 0 ? NULL : pl_attrs_string(op->extra, PL_KEY_GRAPH);
    return pl_hash_mix(PL_KEY(graph), by_name(entry));
}

static uint64_t by_graph_and_lasting_name(const pl_match_op *entry)
{
    return stem_of(entry) ? 0 : by_graph_and_name(entry);
}

static uint64_t by_lasting_name(const pl_match_op *entry)
{
    return stem_of(entry) ? 0 : by_name(entry);
}

static uint64_t by_stem(const pl_match_op *entry)
{
    return stem_of(entry) ? pl_hash_mix(PL_KEY(stem_of(entry)), PL_KEY(entry->op->name)) : 0;
}

static uint64_t by_stem_and_shape(const pl_match_op *entry)
{
    const pl_op *op = entry->op;
    const pl_ints *shape = op->output_count ? op->outputs[0]->shape : NULL;
    return stem_of(entry) ? pl_hash_mix(by_stem(entry), PL_KEY(shape)) : 0;
}

/* Ops with equal keys are paired in the order of their lists. */
static void pair_by(pl_match_part *before, pl_match_part *after, key_function *key_of)
{
    pl_map first = {0};
    pl_match_op **next = PL_NEW(pl_match_op *, before->count + 1);
    for (size_t i = before->count; i-- > 0;) {
        uint64_t key = before->ops[i].twin ? 0 : key_of(&before->ops[i]);
        if (!key)
            continue;
        next[i] = pl_map_get(&first, key);
        pl_map_put(&first, key, &before->ops[i]);
    }
    for (pl_match_op *entry = after->ops; entry < after->ops + after->count; entry++) {
        uint64_t key = entry->twin ? 0 : key_of(entry);
        pl_match_op *twin = key ? pl_map_get(&first, key) : NULL;
        if (!twin)
            continue;
        pl_map_put(&first, key, next[twin - before->ops]);
        pl_match_pair(twin, entry);
    }
    free(next);
    pl_map_release(&first);
}

/* The op that writes an input, or the only one that reads an output. */
static pl_match_op *neighbour(const pl_match_op *entry, bool reader, int index)
{
    const pl_op *op = entry->op;
    if (index >= (reader ? op->output_count : op->input_count))
        return NULL;
    const pl_op *other =
        reader ? pl_tensor_consumer(op->outputs[index]) : pl_tensor_producer(op->inputs[index]);
    return other ? pl_match_beside(entry, other) : NULL;
}

static void pair_neighbours(pl_match_part *after)
{
    pl_match_ops paired = {0};
    for (pl_match_op *entry = after->ops; entry < after->ops + after->count; entry++)
        if (entry->twin)
            PL_PUSH(&paired, entry);
    for (size_t next = 0; next < paired.count; next++) {
        const pl_match_op *entry = paired.at[next];
        for (int i = 0; i < pl_op_operand_count(entry->op); i++) {
            bool reader = i >= entry->op->input_count;
            int index = reader ? i - entry->op->input_count : i;
            pl_match_op *now = neighbour(entry, reader, index);
            pl_match_op *then = neighbour(entry->twin, reader, index);
            if (!now || !then || now->twin || then->twin || !by_stem(now) ||
                by_stem(now) != by_stem(then))
                continue;
            pl_match_pair(then, now);
            PL_PUSH(&paired, now);
        }
    }
    PL_VEC_FREE(&paired);
}

void pl_match_by_name(pl_match *match)
{
    const bool same_run = match->mode == PL_MATCH_SAME_RUN;
    pl_match_part *before = match->parts[PL_BEFORE], *after = match->parts[PL_AFTER];
    before->twin = after;
    after->twin = before;
    if (!same_run) {
        pair_by(before, after, by_graph_and_lasting_name);
        pair_by(before, after, by_lasting_name);
        pair_neighbours(after);
    }
    pair_by(before, after, by_graph_and_name);
    pair_by(before, after, by_name);
    if (!same_run) {
        pair_by(before, after, by_stem_and_shape);
        pair_neighbours(after);
    }
}

static const char *detail_text(const pl_attr *attr)
{
    pl_text text = {0};
    pl_text_printf(&text, "%s=", attr->key + strlen(PL_DETAIL));
    pl_attr_print(&text, attr);
    return pl_text_intern(&text);
}

void pl_match_graph_details(pl_match *match)
{
    const pl_attrs *attrs[] = {match->graph[PL_BEFORE]->main->extra,
                               match->graph[PL_AFTER]->main->extra};
    if (pl_attrs_flag(attrs[0], PL_KEY_ABRIDGED) || pl_attrs_flag(attrs[1], PL_KEY_ABRIDGED))
        return;
    const char *field = pl_intern("graph attribute");
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        for (int i = 0; i < attrs[side]->count; i++) {
            const pl_attr *attr = &attrs[side]->at[i];
            const pl_attr *other = pl_attrs_find(attrs[!side], attr->key);
            if (!pl_starts_with(attr->key, PL_DETAIL) ||
                (other && detail_text(other) == detail_text(attr)))
                continue;
            pl_change change = {PL_CHANGE_OP, field, field};
            *(side == PL_BEFORE ? &change.before : &change.after) = detail_text(attr);
            PL_PUSH(&match->arguments, change);
        }
    }
}

typedef struct claim {
    pl_match_op *entry;
    struct claim *next;
} claim;

/* An op that records no originals is one itself. */
static void list_originals(const pl_match_op *entry, pl_names *names)
{
    names->count = 0;
    pl_op_list_of(entry->op, PL_KEY_ORIGINALS, names);
    PL_PUSH(names, entry->op->source.node);
}

static bool has_new_originals(const pl_match_op *entry)
{
    const char *now = pl_attrs_string(entry->op->extra, PL_KEY_ORIGINALS);
    return now &&
           (!entry->twin || now != pl_attrs_string(entry->twin->op->extra, PL_KEY_ORIGINALS));
}

static const char *rule_of(const pl_match_op *entry, const pl_match_op *parent)
{
    const char *rule = pl_attrs_string(entry->op->extra, PL_KEY_MADE_BY);
    const pl_op *earlier = entry->twin ? entry->twin->op : parent->op;
    return rule == pl_attrs_string(earlier->extra, PL_KEY_MADE_BY) ? NULL : rule;
}

/* A claim is used up once it is taken, but for its head, by which later heirs find the rewrite. */
static void inherit(pl_match *match, pl_match_op *entry, claim *claims)
{
    const pl_match_link *known = entry->rewrites ? entry->rewrites : claims->entry->rewrites;
    size_t rewrite =
        known ? known->rewrite : pl_match_start_rewrite(match, rule_of(entry, claims->entry));
    pl_match_join(match, rewrite, entry);
    if (entry->twin)
        pl_match_join(match, rewrite, entry->twin);
    for (const claim *parent = claims; parent; parent = parent->next)
        pl_match_join(match, rewrite, parent->entry);
    claims->next = NULL;
}

void pl_match_follow_originals(pl_match *match)
{
    pl_map claims = {0}; /* by original name: the removed ops that stood for it */
    pl_names names = {0};
    for (size_t i = 0; i < match->op_count[PL_BEFORE]; i++) {
        pl_match_op *entry = &match->ops[PL_BEFORE][i];
        if (entry->twin)
            continue;
        list_originals(entry, &names);
        for (size_t k = 0; k < names.count; k++) {
            claim *made = PL_ARENA_NEW(&match->arena, claim, 1);
            *made = (claim){entry, pl_map_get(&claims, PL_KEY(names.at[k]))};
            pl_map_put(&claims, PL_KEY(names.at[k]), made);
        }
    }
    for (size_t i = 0; i < match->op_count[PL_AFTER]; i++) {
        pl_match_op *entry = &match->ops[PL_AFTER][i];
        if (!has_new_originals(entry))
            continue;
        list_originals(entry, &names);
        for (size_t k = 0; k < names.count; k++) {
            claim *found = pl_map_get(&claims, PL_KEY(names.at[k]));
            if (found)
                inherit(match, entry, found);
        }
    }
    PL_VEC_FREE(&names);
    pl_map_release(&claims);
}
