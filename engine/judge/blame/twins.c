#include "judge/blame/twins.h"

#include "match/fields.h"
#include "ops/ops.h"

enum { MOST_CHANGES_SHOWN = 4 };

uint64_t pl_site_key(pl_site site)
{
    return pl_hash_mix(PL_KEY(site.call), PL_KEY(site.op));
}

static void add_pair(pl_twins *twins, pl_site before, pl_site after)
{
    pl_map_put_index(&twins->later, pl_site_key(before), (int64_t)twins->pairs.count + 1);
    pl_map_put_index(&twins->earlier, pl_site_key(after), (int64_t)twins->pairs.count);
    PL_PUSH(&twins->pairs, before);
    PL_PUSH(&twins->pairs, after);
}

/* The ops that each call stands for, in order. */
typedef struct members {
    pl_op_list *by_call; /* by the call's slot */
    size_t *rank;        /* by the slot of an op of the Before side: its place in its list */
} members;

static void add_member(members *groups, const pl_op *call, pl_op *op)
{
    if (!call || !op)
        return;
    groups->rank[op->slot] = groups->by_call[call->slot].count;
    PL_PUSH(&groups->by_call[call->slot], op);
}

static members find_members(const pl_function *main, const pl_function *root)
{
    members groups = {PL_NEW(pl_op_list, root->ops.count), PL_NEW(size_t, main->ops.count)};
    pl_map call_of_subgraph = {0};
    PL_EACH_OP (call, root) {
        const pl_ints *parents = call->lineage.parents;
        if (call->opcode != PL_OP_CALL)
            continue;
        for (int i = 0; parents && i < parents->count; i++)
            add_member(&groups, call, pl_function_op(main, parents->at[i]));
        if (!parents)
            pl_map_put(&call_of_subgraph, (uint64_t)call->subgraph, call);
    }
    PL_EACH_OP (op, main)
        add_member(&groups, pl_map_get(&call_of_subgraph, (uint64_t)op->subgraph), op);
    pl_map_release(&call_of_subgraph);
    return groups;
}

/* A shared leaf keeps the magics of the first subgraph, and the others list their ops alike. Gives
 * the place in `group` of the op's twin, or SIZE_MAX. */
static size_t rank_by_magic(const pl_function *main, const members *groups, const pl_op_list *group,
                            const pl_op *op)
{
    const pl_op *model = pl_function_op(main, op->magic);
    const size_t rank = model ? groups->rank[model->slot] : SIZE_MAX;
    return rank < group->count && group->at[rank]->name == model->name ? rank : SIZE_MAX;
}

/* A leaf that was built for another function has that one's magics, so only its order is of use. */
static void pair_call(pl_twins *twins, const members *groups, const pl_op *call)
{
    const pl_function *main = twins->before->main;
    const pl_function *leaf = pl_graph_leaf(twins->after, call->call.callee);
    const pl_op_list *group = &groups->by_call[call->slot];
    size_t position = 0, by_magic = 0, by_order = 0;
    for (const pl_op *op = leaf ? leaf->first_op : NULL; op; op = op->next, position++) {
        const size_t rank = rank_by_magic(main, groups, group, op);
        by_magic += rank != SIZE_MAX && group->at[rank]->name == op->name;
        by_order += position < group->count && group->at[position]->name == op->name;
    }
    position = 0;
    for (const pl_op *op = leaf ? leaf->first_op : NULL; op; op = op->next, position++) {
        const size_t rank = by_order > by_magic ? position : rank_by_magic(main, groups, group, op);
        if (rank < group->count)
            add_pair(twins, (pl_site){main, group->at[rank]}, (pl_site){leaf, op, call});
    }
}

static void pair_across_outlining(pl_twins *twins)
{
    const pl_function *main = twins->before->main, *root = twins->after->root;
    members groups = find_members(main, root);
    PL_EACH_OP (call, root) {
        const pl_op *kept = pl_function_op(main, call->magic);
        if (call->opcode == PL_OP_CALL)
            pair_call(twins, &groups, call);
        else if (kept && kept->name == call->name)
            add_pair(twins, (pl_site){main, kept}, (pl_site){root, call});
    }
    for (size_t i = 0; i < root->ops.count; i++)
        PL_VEC_FREE(&groups.by_call[i]);
    free(groups.by_call);
    free(groups.rank);
}

void pl_twins_init(pl_twins *twins, const pl_graph *before, const pl_graph *after)
{
    *twins = (pl_twins){.before = before,
                        .after = after,
                        .tiles = (before->properties ^ after->properties) & PL_PROP_TILED,
                        .outlines = !before->root && before->main && after->root};
    if (twins->outlines)
        pair_across_outlining(twins);
}

void pl_twins_release(pl_twins *twins)
{
    PL_VEC_FREE(&twins->pairs);
    pl_map_release(&twins->earlier);
    pl_map_release(&twins->later);
}

static bool same_result(const pl_op *a, const pl_op *b)
{
    return a->name == b->name && a->output_count && b->output_count &&
           a->outputs[0]->magic == b->outputs[0]->magic &&
           a->outputs[0]->shape == b->outputs[0]->shape;
}

/* A pass that fuses moves makes new ops, which still give or take the same tile. */
static const pl_op *find_heir(pl_site site, const pl_function *other)
{
    const pl_op *op = site.op;
    const bool reads = pl_op_in_family(op, PL_FAMILY_READ);
    if ((!reads && !pl_op_in_family(op, PL_FAMILY_WRITE)) || !op->input_count || !op->output_count)
        return NULL;
    const pl_tensor *own = reads ? op->outputs[0] : op->inputs[0];
    const pl_tensor *tile = pl_function_tensor(other, own->magic);
    if (!tile || (reads ? own->producers : own->consumers).count != 1)
        return NULL;
    const pl_op *heir = reads ? pl_tensor_producer(tile) : pl_tensor_consumer(tile);
    return heir && heir->name == op->name && !pl_function_op(site.function, heir->magic) ? heir
                                                                                         : NULL;
}

static pl_site find_by_magic(const pl_twins *twins, const pl_graph *to, pl_site site)
{
    const pl_graph *from = to == twins->after ? twins->before : twins->after;
    pl_site twin = {pl_graph_entry(to)};
    if (site.call) {
        twin.call = to->root ? pl_function_op(to->root, site.call->magic) : NULL;
        twin.function = twin.call ? pl_graph_leaf(to, twin.call->call.callee) : NULL;
    } else if (site.function != pl_graph_entry(from)) {
        twin.function = pl_graph_leaf(to, site.function->hash);
    }
    twin.op = twin.function ? pl_function_op(twin.function, site.op->magic) : NULL;
    if (twin.function && !twin.op && !twins->tiles)
        twin.op = find_heir(site, twin.function);
    /* PyPTO's tiling hands out magics afresh. */
    return twin.op && (!twins->tiles || same_result(site.op, twin.op)) ? twin : (pl_site){0};
}

static pl_site find_paired(const pl_twins *twins, const pl_map *pairing, pl_site site)
{
    const int64_t index = pl_map_get_index(pairing, pl_site_key(site));
    return index < 0 ? (pl_site){0} : twins->pairs.at[index];
}

pl_site pl_twin_before(const pl_twins *twins, pl_site after)
{
    if (!twins->outlines)
        return find_by_magic(twins, twins->before, after);
    if (after.call || after.function == twins->after->root)
        return find_paired(twins, &twins->earlier, after);
    return (pl_site){twins->before->main, pl_function_op(twins->before->main, after.op->magic)};
}

pl_site pl_twin_after(const pl_twins *twins, pl_site before)
{
    return twins->outlines ? find_paired(twins, &twins->later, before)
                           : find_by_magic(twins, twins->after, before);
}

static void add_line(pl_text *text, char sign, const char *field, const char *value)
{
    if (!value)
        return;
    pl_text_printf(text, "%c ", sign);
    pl_text_add_printable(text, field);
    pl_text_add_char(text, ' ');
    pl_text_add_printable(text, value);
    pl_text_add_char(text, '\n');
}

/* Outlining renames every operand and turns offsets and shapes into the call's words. */
static bool survives_outlining(const pl_change *change)
{
    return change->kind == PL_CHANGE_OP && change->after && !strstr(change->after, "RUNTIME_") &&
           !strstr(change->after, "(index)");
}

unsigned pl_twins_changes(const pl_twins *twins, pl_site after, pl_text *text)
{
    const pl_site before = pl_twin_before(twins, after);
    if (!before.op)
        return 0;
    pl_change_list changes = {0};
    pl_op_changes(before.op, after.op, &changes);
    unsigned kinds = 0;
    int shown = 0;
    bool has_replaced = false;
    /* A field that has another value says more than one that went, and hides those that came. */
    for (int replaced = 1; replaced >= 0; replaced--) {
        for (size_t i = 0; i < changes.count; i++) {
            const pl_change *change = &changes.at[i];
            if (!(change->kind & PL_CHANGE_REAL) || (change->before && change->after) != replaced ||
                (twins->outlines && !survives_outlining(change)))
                continue;
            kinds |= change->kind;
            if (text && (change->before || !has_replaced) && shown++ < MOST_CHANGES_SHOWN) {
                has_replaced |= replaced;
                add_line(text, '-', change->field, change->before);
                add_line(text, '+', change->field, change->after);
            }
        }
    }
    PL_VEC_FREE(&changes);
    return kinds;
}

pl_suspect *pl_blame_site(pl_finding *finding, const pl_twins *twins, pl_site after,
                          const char *role)
{
    pl_suspect *suspect = pl_finding_blame(finding, after.function, after.op, role);
    if (!suspect)
        return NULL;
    suspect->call = after.call ? after.call->magic : PL_NO_MAGIC;
    if (pl_site_origin(after))
        suspect->origin = pl_site_origin(after);
    if (!twins)
        return suspect;
    pl_text changes = {0};
    suspect->added = !pl_twin_before(twins, after).op;
    if (pl_twins_changes(twins, after, &changes))
        suspect->changes = pl_text_intern(&changes);
    pl_text_release(&changes);
    return suspect;
}

void pl_blame_deleted(pl_finding *finding, pl_site before)
{
    pl_suspect *suspect = pl_blame_site(finding, NULL, before, "deleted op");
    if (suspect)
        suspect->deleted = true;
}
