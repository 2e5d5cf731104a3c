#include "diff/api_diff.h"

#include "graph/json/build.h"

#include <ctype.h>

static bool same_but_for_blanks(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (isspace((unsigned char)*a))
            a++;
        while (isspace((unsigned char)*b))
            b++;
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static void compare(pl_api_difference *into, const char *field, const char *before,
                    const char *after)
{
    if (!same_but_for_blanks(before ? before : "", after ? after : ""))
        PL_PUSH(&into->changes, (pl_api_change){field, before, after});
}

static const char *item_at(const pl_names *items, size_t index)
{
    return index < items->count ? items->at[index] : NULL;
}

static void compare_field(pl_api_difference *into, pl_api_field field)
{
    const pl_api_field_info *info = &pl_api_fields[field];
    const pl_names *before = &into->before->fields[field], *after = &into->after->fields[field];
    const bool is_list = info->form == PL_API_FORM_LIST || info->form == PL_API_FORM_OPERANDS;
    const char *block = field == PL_API_VARIANT ? "specific_params" : info->block;
    const char *name = block ? pl_intern_format("%s.%s", block, info->key) : info->key;
    for (size_t i = 0; i < PL_MAX(before->count, after->count); i++)
        compare(into, is_list ? pl_intern_format("%s[%zu]", name, i) : name, item_at(before, i),
                item_at(after, i));
}

/* A key that is repeated pairs with the same repeat on the other side. The caller frees these. */
static uint64_t *numbered_keys(const pl_names *keys)
{
    uint64_t *numbered = PL_NEW(uint64_t, keys->count);
    pl_map repeats = {0};
    for (size_t i = 0; i < keys->count; i++) {
        const int64_t repeat = pl_map_get_index(&repeats, PL_KEY(keys->at[i])) + 1;
        pl_map_put_index(&repeats, PL_KEY(keys->at[i]), repeat);
        numbered[i] = pl_hash_mix(pl_interned_hash(keys->at[i]), (uint64_t)repeat);
    }
    pl_map_release(&repeats);
    return numbered;
}

static void compare_other_fields(pl_api_difference *into)
{
    const pl_api_node *before = into->before, *after = into->after;
    uint64_t *old_keys = numbered_keys(&before->other_keys);
    uint64_t *new_keys = numbered_keys(&after->other_keys);
    pl_map unmatched = {0};
    for (size_t i = 0; i < after->other_keys.count; i++)
        pl_map_put(&unmatched, new_keys[i], after->other_values.at[i]);
    for (size_t i = 0; i < before->other_keys.count; i++) {
        compare(into, before->other_keys.at[i], before->other_values.at[i],
                pl_map_get(&unmatched, old_keys[i]));
        pl_map_put(&unmatched, old_keys[i], NULL);
    }
    for (size_t i = 0; i < after->other_keys.count; i++)
        compare(into, after->other_keys.at[i], NULL, pl_map_get(&unmatched, new_keys[i]));
    pl_map_release(&unmatched);
    free(old_keys);
    free(new_keys);
}

/* For each node of one file, the index of its partner in the other, or -1. */
typedef struct pairing {
    int64_t *of_before, *of_after;
} pairing;

static uint64_t key_of(const pl_api_node *node, bool with_name)
{
    return pl_hash_mix(pl_interned_hash(node->type), with_name ? pl_interned_hash(node->name) : 0);
}

static void pair_up(pairing *pairs, const pl_api_file *before, const pl_api_file *after,
                    bool by_name)
{
    pl_map first_free = {0};
    int64_t *next_free = PL_NEW(int64_t, before->nodes.count);
    for (size_t i = before->nodes.count; i-- > 0;) {
        if (pairs->of_before[i] >= 0)
            continue;
        next_free[i] = pl_map_get_index(&first_free, key_of(&before->nodes.at[i], by_name));
        pl_map_put_index(&first_free, key_of(&before->nodes.at[i], by_name), (int64_t)i);
    }
    for (size_t i = 0; i < after->nodes.count; i++) {
        const uint64_t key = key_of(&after->nodes.at[i], by_name);
        const int64_t partner = pl_map_get_index(&first_free, key);
        if (pairs->of_after[i] >= 0 || partner < 0)
            continue;
        pairs->of_after[i] = partner;
        pairs->of_before[partner] = (int64_t)i;
        pl_map_put_index(&first_free, key, next_free[partner]);
    }
    free(next_free);
    pl_map_release(&first_free);
}

static int64_t *unpaired(size_t count)
{
    return memset(PL_NEW(int64_t, count), 0xff, count * sizeof(int64_t));
}

static void add_pair(pl_api_diff *diff, pl_api_difference pair)
{
    compare(&pair, "name", pair.before->name, pair.after->name);
    for (pl_api_field field = 0; field < PL_API_FIELD_COUNT; field++)
        compare_field(&pair, field);
    compare_other_fields(&pair);
    if (pair.changes.count)
        PL_PUSH(&diff->differences, pair);
    ++*(pair.changes.count ? &diff->changed : &diff->unchanged);
}

pl_api_diff pl_api_diff_make(const pl_api_file *before, const pl_api_file *after)
{
    pairing pairs = {unpaired(before->nodes.count), unpaired(after->nodes.count)};
    pair_up(&pairs, before, after, true);
    pair_up(&pairs, before, after, false);
    pl_api_diff diff = {0};
    for (size_t i = 0; i < before->nodes.count; i++)
        if (pairs.of_before[i] < 0)
            PL_PUSH(&diff.differences, (pl_api_difference){.before = &before->nodes.at[i]});
    diff.removed = (int64_t)diff.differences.count;
    int64_t previous = -1;
    for (size_t i = 0; i < after->nodes.count; i++) {
        const int64_t partner = pairs.of_after[i];
        pl_api_difference pair = {.after = &after->nodes.at[i]};
        if (partner < 0) {
            PL_PUSH(&diff.differences, pair);
            diff.added++;
            continue;
        }
        pair.before = &before->nodes.at[partner];
        if (partner < previous)
            compare(&pair, "order", pl_intern_format("before %s", before->nodes.at[previous].name),
                    pl_intern_format("after %s", before->nodes.at[previous].name));
        previous = partner;
        add_pair(&diff, pair);
    }
    free(pairs.of_before);
    free(pairs.of_after);
    return diff;
}

void pl_api_diff_release(pl_api_diff *diff)
{
    for (size_t i = 0; i < diff->differences.count; i++)
        PL_VEC_FREE(&diff->differences.at[i].changes);
    PL_VEC_FREE(&diff->differences);
}

void pl_api_diff_print(const pl_api_diff *diff, pl_lines *lines)
{
    pl_lines_add(lines, PL_STYLE_HEADING, "nodes: %s added, %s removed, %s changed, %s unchanged",
                 pl_count_text(diff->added), pl_count_text(diff->removed),
                 pl_count_text(diff->changed), pl_count_text(diff->unchanged));
    for (size_t i = 0; i < diff->differences.count; i++) {
        const pl_api_difference *entry = &diff->differences.at[i];
        if (!entry->after)
            pl_lines_add(lines, PL_STYLE_REMOVED, "- %s : %s", entry->before->name,
                         entry->before->type);
        else
            pl_lines_add(lines, entry->before ? PL_STYLE_CHANGED : PL_STYLE_ADDED, "%c %s : %s",
                         entry->before ? '~' : '+', entry->after->name, entry->after->type);
        for (size_t k = 0; k < entry->changes.count; k++) {
            const pl_api_change *change = &entry->changes.at[k];
            if (change->before)
                pl_lines_add(lines, PL_STYLE_REMOVED, "    - %s = %s", change->field,
                             change->before);
            if (change->after)
                pl_lines_add(lines, PL_STYLE_ADDED, "    + %s = %s", change->field, change->after);
        }
    }
}

static cJSON *difference_json(const pl_api_difference *entry)
{
    const pl_api_node *node = entry->after ? entry->after : entry->before;
    cJSON *object = cJSON_CreateObject();
    pl_json_add_optional(object, "kind",
                         !entry->after   ? "removed"
                         : entry->before ? "changed"
                                         : "added");
    pl_json_add_optional(object, "node", node->name);
    pl_json_add_optional(object, "type", node->type);
    cJSON *fields = cJSON_AddArrayToObject(object, "fields");
    for (size_t i = 0; i < entry->changes.count; i++) {
        cJSON *field = cJSON_CreateObject();
        pl_json_add_optional(field, "field", entry->changes.at[i].field);
        pl_json_add_optional(field, "before", entry->changes.at[i].before);
        pl_json_add_optional(field, "after", entry->changes.at[i].after);
        cJSON_AddItemToArray(fields, field);
    }
    return object;
}

cJSON *pl_api_diff_json(const pl_api_diff *diff)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "added", (double)diff->added);
    cJSON_AddNumberToObject(object, "removed", (double)diff->removed);
    cJSON_AddNumberToObject(object, "changed", (double)diff->changed);
    cJSON_AddNumberToObject(object, "unchanged", (double)diff->unchanged);
    cJSON *groups = cJSON_AddArrayToObject(object, "groups");
    for (size_t i = 0; i < diff->differences.count; i++)
        cJSON_AddItemToArray(groups, difference_json(&diff->differences.at[i]));
    return object;
}
