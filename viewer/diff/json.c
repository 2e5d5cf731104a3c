#include "diff/print.h"
#include "graph/json/build.h"

#include "diff/sharing.h"
#include "ir/query.h"

enum { MOST_OPS_LISTED = 64 };

cJSON *pl_changes_json(const pl_change_list *changes)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < changes->count; i++) {
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "field", changes->at[i].field);
        pl_json_add_optional(object, "before", changes->at[i].before);
        pl_json_add_optional(object, "after", changes->at[i].after);
        cJSON_AddBoolToObject(object, "annotation", changes->at[i].kind == PL_CHANGE_ANNOTATION);
        cJSON_AddItemToArray(array, object);
    }
    return array;
}

static cJSON *op_json(const pl_match *match, const pl_match_op *entry)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "op", (double)entry->op->magic);
    cJSON_AddStringToObject(object, "opcode", entry->op->name);
    if (entry->part != match->parts[entry->part->side])
        cJSON_AddNumberToObject(object, "leaf", entry->part->function->program_id);
    pl_json_add_optional(object, "origin", pl_op_origin(entry->op));
    pl_names others = {0};
    pl_entry_sharing(match, entry, PL_NO_MAGIC, &others);
    if (others.count)
        cJSON_AddItemToObject(object, "other_origins", pl_names_json(&others));
    PL_VEC_FREE(&others);
    if (entry->changes && entry->part->side == PL_AFTER) {
        pl_change_list changes = {0};
        pl_match_changes(match, entry, &changes);
        cJSON_AddItemToObject(object, "changes", pl_changes_json(&changes));
        PL_VEC_FREE(&changes);
    }
    return object;
}

static cJSON *item_json(const pl_match *match, const pl_diff_item *item, bool all)
{
    cJSON *object = cJSON_CreateObject();
    pl_json_add_optional(object, "odd", item->oddity);
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        cJSON *array = cJSON_AddArrayToObject(object, side == PL_BEFORE ? "before" : "after");
        if (!item->rewrite) {
            cJSON_AddItemToArray(array,
                                 op_json(match, side == PL_AFTER ? item->op : item->op->twin));
            continue;
        }
        const pl_match_ops *ops = &item->rewrite->ops[side];
        for (size_t i = 0; i < ops->count; i++)
            if (all || i < MOST_OPS_LISTED || ops->at[i] == item->op)
                cJSON_AddItemToArray(array, op_json(match, ops->at[i]));
    }
    return object;
}

static cJSON *group_json(const pl_match *match, const pl_diff_group *group, bool all)
{
    static const char *const kinds[] = {"rewrite", "change", "rewiring", "annotation"};
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "kind", kinds[group->kind]);
    cJSON_AddStringToObject(object, "title", group->title);
    pl_json_add_optional(object, "rule", group->rule);
    cJSON_AddNumberToObject(object, "count", (double)group->items.count);
    cJSON *items = cJSON_AddArrayToObject(object, "items");
    for (size_t i = 0; i < group->items.count && (all || i <= group->odd_count); i++)
        cJSON_AddItemToArray(items, item_json(match, &group->items.at[i], all));
    return object;
}

void pl_diff_json(const pl_diff *diff, bool all, cJSON *object)
{
    const pl_match *match = diff->match;
    cJSON_AddNumberToObject(object, "added", (double)match->counts.added);
    cJSON_AddNumberToObject(object, "removed", (double)match->counts.removed);
    cJSON_AddNumberToObject(object, "changed", (double)match->counts.changed);
    cJSON_AddNumberToObject(object, "unchanged", (double)match->counts.unchanged);
    cJSON_AddItemToObject(object, "arguments", pl_changes_json(&match->arguments));
    if (diff->focus)
        cJSON_AddItemToObject(object, "focus", op_json(match, diff->focus));
    cJSON *groups = cJSON_AddArrayToObject(object, "groups");
    for (size_t i = 0; i < diff->groups.count; i++)
        cJSON_AddItemToArray(groups, group_json(match, &diff->groups.at[i], all));
}
