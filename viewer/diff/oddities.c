/* The odd one out. A pass that goes wrong usually does so on one tile of many, so each item gets a
 * form that like items share, and an item is odd if nearly all of its peers have another. Offsets
 * and sizes differ from tile to tile anyway, and are left out of the form. */
#include "diff/groups.h"

#include "ops/ops.h"

enum { FEWEST_PEERS = 3, RARE_ONE_IN = 50, FEWEST_FOR_SIZES = 12 };

bool pl_is_rare(size_t few, size_t many)
{
    return many >= few * FEWEST_PEERS && few <= PL_MAX(2, many / RARE_ONE_IN);
}

bool pl_topic_is_incidental(const char *topic)
{
    return !strcmp(topic, "argument") || pl_ends_with(topic, " tokens");
}

typedef struct specimen {
    uint64_t peers, form;
    size_t index;
    size_t usual; /* if it is odd, the index of a peer that is not; else its own */
} specimen;
typedef PL_VEC(specimen) specimens;

static int compare_specimens(const void *left, const void *right)
{
    const specimen *a = left, *b = right;
    return a->peers != b->peers ? PL_COMPARE(a->peers, b->peers)
           : a->form != b->form ? PL_COMPARE(a->form, b->form)
                                : PL_COMPARE(a->index, b->index);
}

static void find_exceptions(specimens *list)
{
    PL_SORT(list, compare_specimens);
    for (size_t start = 0, end; start < list->count; start = end) {
        size_t usual = start, usual_count = 0, run = start;
        for (end = start; end < list->count && list->at[end].peers == list->at[start].peers;
             end++) {
            run = list->at[end].form == list->at[run].form ? run : end;
            if (end - run + 1 > usual_count) {
                usual = run;
                usual_count = end - run + 1;
            }
        }
        bool rare = pl_is_rare(end - start - usual_count, usual_count);
        for (size_t i = start; i < end; i++)
            list->at[i].usual =
                list->at[rare && list->at[i].form != list->at[usual].form ? usual : i].index;
    }
}

static uint64_t without_digits(const char *text)
{
    uint64_t hash = 0;
    for (; text && *text; text++)
        if (!strchr("0123456789[], ", *text))
            hash = pl_hash_mix(hash, (unsigned char)*text);
    return hash;
}

static uint64_t change_form(const pl_change *change)
{
    if (change->kind & (PL_CHANGE_WIRING | PL_CHANGE_PLACE | PL_CHANGE_ANNOTATION) ||
        pl_topic_is_incidental(change->topic))
        return 0;
    bool geometry = strstr(change->topic, "offset") || strstr(change->topic, "shape") ||
                    strstr(change->topic, "window") || strstr(change->topic, "put");
    /* Whether a leaf's parameter becomes a constant is up to its callers. */
    if (geometry && change->before && strstr(change->before, "RUNTIME_COA_"))
        return 0;
    uint64_t form = geometry ? without_digits(change->after) : pl_interned_hash(change->after);
    return form || !geometry ? pl_hash_mix(pl_interned_hash(change->topic), form) : 0;
}

static const char *first_unusual_change(const pl_match *match, const pl_match_op *odd,
                                        const pl_match_op *usual)
{
    pl_change_list changes = {0};
    pl_map forms = {0};
    pl_match_changes(match, usual, &changes);
    for (size_t i = 0; i < changes.count; i++)
        pl_map_put_index(&forms, change_form(&changes.at[i]), 0);
    pl_map_put_index(&forms, 0, 0);
    changes.count = 0;
    pl_match_changes(match, odd, &changes);
    const char *field = NULL;
    for (size_t i = 0; i < changes.count && !field; i++)
        if (pl_map_get_index(&forms, change_form(&changes.at[i])) < 0)
            field = changes.at[i].field;
    PL_VEC_FREE(&changes);
    pl_map_release(&forms);
    return field ? pl_intern_format("its %s is unlike the others'", field) : NULL;
}

/* What is done to an op may rightly depend on the ops on either side of it. */
static uint64_t setting_of(const pl_op *op)
{
    uint64_t hash = pl_interned_hash(op->name);
    const pl_use *writer = op->input_count ? op->inputs[0]->producers.first : NULL;
    const pl_use *reader = op->output_count ? op->outputs[0]->consumers.first : NULL;
    hash = pl_hash_mix(hash, writer ? pl_interned_hash(writer->op->name) : 0);
    return pl_hash_mix(hash,
                       reader ? pl_interned_hash(reader->op->name) + (uint64_t)reader->index : 0);
}

static void mark_odd_pairs(const pl_match *match, pl_diff_group *group)
{
    specimens list = {0};
    pl_change_list changes = {0};
    for (size_t i = 0; i < group->items.count; i++) {
        const pl_match_op *entry = group->items.at[i].op;
        if (group->items.at[i].oddity || !(entry->changes & (PL_CHANGE_OP | PL_CHANGE_TENSOR)))
            continue;
        specimen item = {setting_of(entry->op), 0, i};
        changes.count = 0;
        pl_match_changes(match, entry, &changes);
        for (size_t k = 0; k < changes.count; k++)
            item.form += change_form(&changes.at[k]);
        PL_PUSH(&list, item);
    }
    find_exceptions(&list);
    for (size_t i = 0; i < list.count; i++) {
        pl_diff_item *item = &group->items.at[list.at[i].index];
        if (list.at[i].usual != list.at[i].index)
            item->oddity =
                first_unusual_change(match, item->op, group->items.at[list.at[i].usual].op);
    }
    PL_VEC_FREE(&list);
    PL_VEC_FREE(&changes);
}

/* Which tensors an op's inputs are pieces of, in order; 0 unless all of them are pieces. */
static uint64_t sources_form(const pl_op *op)
{
    uint64_t form = 0;
    for (int i = 0; i < op->input_count; i++) {
        const pl_tensor *source = pl_tile_source(op, i);
        if (!source)
            return 0;
        form = pl_hash_mix(form, (uint64_t)source->magic);
    }
    return form;
}

/* The tiles of one op all read pieces of the same tensors, with the same attributes. */
static void mark_odd_tile(pl_diff_item *item)
{
    const pl_match_ops *made = &item->rewrite->ops[PL_AFTER];
    specimens list = {0};
    for (size_t i = 0; made->count > FEWEST_PEERS && i < made->count; i++) {
        const pl_op *op = made->at[i]->op;
        uint64_t sources = op->move.kind == PL_MOVE_NONE ? sources_form(op) : 0;
        if (sources)
            PL_PUSH(&list, (specimen){pl_interned_hash(op->name),
                                      pl_hash_mix(sources, pl_interned_hash(op->attrs)), i});
    }
    find_exceptions(&list);
    for (size_t i = 0; i < list.count && !item->op; i++) {
        if (list.at[i].usual == list.at[i].index)
            continue;
        item->op = made->at[list.at[i].index];
        const pl_op *usual = made->at[list.at[i].usual]->op;
        item->oddity = pl_intern_format("one %s has other %s than the rest", usual->name,
                                        usual->attrs == item->op->op->attrs
                                            ? "operands, or another order of them,"
                                            : "attributes");
    }
    PL_VEC_FREE(&list);
}

static size_t count_unpaired(const pl_match_ops *ops)
{
    size_t count = 0;
    for (size_t i = 0; i < ops->count; i++)
        count += !ops->at[i]->twin;
    return count;
}

/* Larger tensors make more tiles, which is not odd. */
static uint64_t operand_shapes(const pl_match_ops *ops)
{
    const pl_op *op = ops->count ? ops->at[ops->count - 1]->op : NULL;
    uint64_t hash = 0;
    for (int i = 0; op && i < op->input_count; i++)
        hash = pl_hash_mix(hash, pl_interned_hash(op->inputs[i]->shape));
    return hash;
}

static void mark_odd_rewrites(pl_diff_group *group)
{
    specimens list = {0};
    for (size_t i = 0; i < group->items.count; i++) {
        const pl_match_ops *ops = group->items.at[i].rewrite->ops;
        specimen item = {
            operand_shapes(&ops[PL_BEFORE]),
            pl_hash_mix(count_unpaired(&ops[PL_BEFORE]), count_unpaired(&ops[PL_AFTER])), i};
        /* Dead ops that are shared go with whichever removal comes first. */
        if (group->items.count >= FEWEST_FOR_SIZES && ops[PL_AFTER].count)
            PL_PUSH(&list, item);
        mark_odd_tile(&group->items.at[i]);
    }
    find_exceptions(&list);
    for (size_t i = 0; i < list.count; i++) {
        pl_diff_item *item = &group->items.at[list.at[i].index];
        const pl_match_ops *usual = group->items.at[list.at[i].usual].rewrite->ops;
        if (list.at[i].usual != list.at[i].index && !item->oddity)
            item->oddity = pl_intern_format(
                "it turns %zu into %zu ops, where the others turn %zu into %zu",
                count_unpaired(&item->rewrite->ops[PL_BEFORE]),
                count_unpaired(&item->rewrite->ops[PL_AFTER]), count_unpaired(&usual[PL_BEFORE]),
                count_unpaired(&usual[PL_AFTER]));
    }
    PL_VEC_FREE(&list);
}

void pl_group_mark_odd(const pl_match *match, pl_diff_group *group)
{
    /* Outlining only restates each op, in terms that depend on its leaf. */
    if (pl_match_outlines(match))
        return;
    if (group->kind == PL_GROUP_REWRITE)
        mark_odd_rewrites(group);
    else if (group->kind == PL_GROUP_CHANGE && group->items.count > FEWEST_PEERS)
        mark_odd_pairs(match, group);
}
