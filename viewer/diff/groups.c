/* Rewrites are alike if they have the same rule and pattern, and pairs if the same fields changed.
 */
#include "diff/groups.h"

#include "diff/pattern.h"
#include "text/lines.h"

enum {
    MOST_OPCODES_NAMED = 3,
    MOST_TOPICS_NAMED = 5,
    MOST_HOSTS = 64, /* groups that a stray one is compared with */
    MOST_PEERS = 64, /* and items in each */
    FEW_USERS = 8,
};

typedef struct draft {
    pl_diff_group group;
    const char *transition; /* "VIEW -> COPY_IN", if the opcode changed */
    pl_names topics;
    pl_tally opcodes;
} draft;

typedef struct grouper {
    const pl_match *match;
    PL_VEC(draft) drafts;
    pl_map by_key;
    pl_change_list changes;
    pl_names topics;
} grouper;

static draft *draft_for(grouper *g, uint64_t key, pl_group_kind kind)
{
    key = pl_hash_mix(key, kind);
    int64_t index = pl_map_get_index(&g->by_key, key);
    if (index < 0) {
        index = (int64_t)g->drafts.count;
        pl_map_put_index(&g->by_key, key, index);
        PL_PUSH(&g->drafts, (draft){.group.kind = kind});
    }
    return &g->drafts.at[index];
}

static void add_rewrite(grouper *g, const pl_match_rewrite *rewrite)
{
    const char *pattern = pl_rewrite_pattern(g->match, rewrite);
    uint64_t key = pl_hash_mix(pl_interned_hash(pattern), pl_interned_hash(rewrite->rule));
    pl_diff_group *group = &draft_for(g, key, PL_GROUP_REWRITE)->group;
    group->title = pattern;
    group->rule = rewrite->rule;
    PL_PUSH(&group->items, (pl_diff_item){.rewrite = rewrite});
}

static bool has_unpaired_user(const pl_match_op *entry, const pl_uses *uses)
{
    int seen = 0;
    for (const pl_use *use = uses->first; use && seen++ < FEW_USERS; use = use->next)
        if (!pl_match_beside(entry, use->op)->twin)
            return true;
    return false;
}

static bool borders_on_rewrite(const pl_match_op *entry)
{
    for (int i = 0; i < entry->op->input_count; i++)
        if (has_unpaired_user(entry, &entry->op->inputs[i]->producers))
            return true;
    for (int i = 0; i < entry->op->output_count; i++)
        if (has_unpaired_user(entry, &entry->op->outputs[i]->consumers))
            return true;
    return false;
}

static bool is_shown_in_rewrite(const pl_match *match, const pl_match_op *entry)
{
    for (const pl_match_link *link = entry->rewrites; link; link = link->next)
        if (pl_rewrite_edits(match, &match->rewrites.at[link->rewrite], entry))
            return true;
    return false;
}

static void add_pair(grouper *g, const pl_match_op *entry)
{
    unsigned wanted = entry->changes & PL_CHANGE_REAL;
    if ((wanted & PL_CHANGE_WIRING) &&
        (borders_on_rewrite(entry) || borders_on_rewrite(entry->twin)))
        wanted &= ~(unsigned)PL_CHANGE_WIRING;
    pl_group_kind kind = wanted                            ? PL_GROUP_CHANGE
                         : entry->changes & PL_CHANGE_REAL ? PL_GROUP_REWIRING
                                                           : PL_GROUP_ANNOTATION;
    wanted = kind == PL_GROUP_ANNOTATION ? PL_CHANGE_ANNOTATION : wanted;
    const char *before = entry->twin->op->name, *after = entry->op->name;
    const char *transition = before == after ? NULL : pl_intern_format("%s -> %s", before, after);
    uint64_t key = pl_interned_hash(transition);

    g->changes.count = g->topics.count = 0;
    pl_match_changes(g->match, entry, &g->changes);
    for (size_t i = 0; i < g->changes.count; i++) {
        const pl_change *change = &g->changes.at[i];
        bool handed_on = !strcmp(change->topic, "argument") && borders_on_rewrite(entry);
        if (!(change->kind & wanted) || pl_names_have(&g->topics, change->topic) ||
            !strcmp(change->topic, "opcode") || (handed_on && g->topics.count))
            continue;
        PL_PUSH(&g->topics, change->topic);
        key += pl_interned_hash(change->topic);
    }
    draft *found = draft_for(g, key, kind);
    found->transition = transition;
    for (size_t i = found->topics.count; i < g->topics.count; i++)
        PL_PUSH(&found->topics, g->topics.at[i]);
    pl_tally_add(&found->opcodes, after);
    PL_PUSH(&found->group.items, (pl_diff_item){.op = entry});
}

static const char *join_names(const pl_names *names)
{
    pl_text text = {0};
    for (size_t i = 0; i < PL_MIN(names->count, MOST_TOPICS_NAMED + 1); i++)
        pl_text_printf(&text, "%s%s", i ? ", " : "", i == MOST_TOPICS_NAMED ? "..." : names->at[i]);
    return pl_text_intern(&text);
}

static size_t count_missing(const pl_names *names, const pl_names *from)
{
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++)
        count += !pl_names_have(from, names->at[i]);
    return count;
}

static const char *first_missing(const pl_names *names, const pl_names *from)
{
    size_t i = 0;
    while (pl_names_have(from, names->at[i]))
        i++;
    return names->at[i];
}

/* The first change of that topic between two ops; its field is NULL if there is none. */
static pl_change change_of(const pl_op *before, const pl_op *after, const char *topic)
{
    pl_change_list changes = {0};
    pl_op_changes(before, after, &changes);
    pl_change found = {0};
    for (size_t i = changes.count; i-- > 0;)
        found = changes.at[i].topic == topic ? changes.at[i] : found;
    PL_VEC_FREE(&changes);
    return found;
}

/* A field that was right already needs no change, and one that was missing needs setting. So unless
 * a value was overwritten, the stray must have started out like an op that fared otherwise. */
static bool lacks_excuse(const draft *stray, const draft *host, const char *topic)
{
    const pl_match_op *entry = stray->group.items.at[0].op;
    if (pl_topic_is_incidental(topic))
        return false;
    if (change_of(entry->twin->op, entry->op, topic).before)
        return true;
    for (size_t i = 0; i < PL_MIN(host->group.items.count, MOST_PEERS); i++) {
        const pl_match_op *peer = host->group.items.at[i].op;
        if (peer->op->name == entry->op->name &&
            !change_of(peer->twin->op, entry->twin->op, topic).field &&
            !change_of(peer->twin->op, entry->twin->op, pl_intern("shape")).field &&
            change_of(peer->op, entry->op, topic).field)
            return true;
    }
    return false;
}

/* How a stray group departs from a host that treats its opcodes the same but for one field. */
static const char *departure(const draft *stray, const draft *host)
{
    if (host->group.kind != PL_GROUP_CHANGE || host->transition != stray->transition)
        return NULL;
    for (size_t i = 0; i < stray->opcodes.rows.count; i++) {
        int64_t row =
            pl_map_get_index(&host->opcodes.by_name, PL_KEY(stray->opcodes.rows.at[i].name));
        if (row < 0 ||
            !pl_is_rare(stray->group.items.count, (size_t)host->opcodes.rows.at[row].count))
            return NULL;
    }
    size_t extra = count_missing(&stray->topics, &host->topics);
    if (extra + count_missing(&host->topics, &stray->topics) != 1)
        return NULL;
    const char *topic = extra ? first_missing(&stray->topics, &host->topics)
                              : first_missing(&host->topics, &stray->topics);
    return lacks_excuse(stray, host, topic)
               ? pl_intern_format("its %s %s", topic, extra ? "changed too" : "did not change")
               : NULL;
}

/* The drafts come largest first. */
static void adopt_strays(const grouper *g)
{
    for (size_t i = g->drafts.count; i-- > 0;) {
        draft *stray = &g->drafts.at[i];
        for (size_t k = 0; k < PL_MIN(i, MOST_HOSTS) && stray->group.kind == PL_GROUP_CHANGE; k++) {
            const char *oddity = departure(stray, &g->drafts.at[k]);
            if (!oddity)
                continue;
            for (size_t n = 0; n < stray->group.items.count; n++)
                PL_PUSH(&g->drafts.at[k].group.items,
                        (pl_diff_item){.op = stray->group.items.at[n].op, .oddity = oddity});
            stray->group.items.count = 0;
            break;
        }
    }
}

static void put_odd_first(pl_diff_group *group)
{
    size_t count = group->items.count, placed = 0;
    pl_diff_item *sorted = PL_NEW(pl_diff_item, count);
    for (size_t i = 0; i < count; i++)
        if (group->items.at[i].oddity)
            sorted[placed++] = group->items.at[i];
    group->odd_count = placed;
    for (size_t i = 0; i < count; i++)
        if (!group->items.at[i].oddity)
            sorted[placed++] = group->items.at[i];
    memcpy(group->items.at, sorted, count * sizeof *sorted);
    free(sorted);
}

static void give_title(draft *from)
{
    const char *opcodes = pl_tally_finish(&from->opcodes, false, MOST_OPCODES_NAMED);
    const char *topics =
        from->group.kind == PL_GROUP_REWIRING ? "rewired to follow" : join_names(&from->topics);
    if (from->group.kind != PL_GROUP_REWRITE)
        from->group.title = pl_intern_format(
            "%s%s%s", from->transition ? from->transition : opcodes, *topics ? ": " : "", topics);
    from->group.gist = from->group.kind == PL_GROUP_REWRITE ? from->group.title
                       : from->transition                   ? from->transition
                                                            : topics;
    PL_VEC_FREE(&from->topics);
}

/* Items point into the match's arrays, so their addresses are in the order of the graph. */
static int compare_groups(const void *left, const void *right)
{
    const pl_diff_group *a = left, *b = right;
    if (!a->odd_count != !b->odd_count)
        return a->odd_count ? -1 : 1;
    if (a->kind != b->kind)
        return PL_COMPARE(a->kind, b->kind);
    if (a->items.count != b->items.count)
        return PL_COMPARE(b->items.count, a->items.count);
    const pl_diff_item *x = &a->items.at[0], *y = &b->items.at[0];
    return x->rewrite ? PL_COMPARE(x->rewrite, y->rewrite) : PL_COMPARE(x->op, y->op);
}

void pl_diff_find_groups(pl_diff *diff)
{
    const pl_match *match = diff->match;
    grouper g = {.match = match};
    for (size_t i = 0; i < match->rewrites.count; i++)
        add_rewrite(&g, &match->rewrites.at[i]);
    for (size_t i = 0; i < match->op_count[PL_AFTER]; i++) {
        const pl_match_op *entry = &match->ops[PL_AFTER][i];
        if (entry->changes && !is_shown_in_rewrite(match, entry))
            add_pair(&g, entry);
    }
    /* A draft starts with its group. */
    PL_SORT(&g.drafts, compare_groups);
    if (!pl_match_outlines(match))
        adopt_strays(&g);
    for (size_t i = 0; i < g.drafts.count; i++) {
        pl_diff_group *group = &g.drafts.at[i].group;
        give_title(&g.drafts.at[i]);
        if (!group->items.count) {
            PL_VEC_FREE(&group->items);
            continue;
        }
        PL_PUSH(&diff->groups, *group);
    }
    pl_diff_mark_slips(diff);
    for (size_t i = 0; i < diff->groups.count; i++) {
        pl_group_mark_odd(match, &diff->groups.at[i]);
        put_odd_first(&diff->groups.at[i]);
    }
    PL_SORT(&diff->groups, compare_groups);
    PL_VEC_FREE(&g.drafts);
    PL_VEC_FREE(&g.changes);
    PL_VEC_FREE(&g.topics);
    pl_map_release(&g.by_key);
}
