/* A group shows a few of its items, and is searched by the ops and origins of all of them. */
#include "graph/json/build.h"
#include "report/content.h"

#include "diff/print.h"
#include "diff/sharing.h"
#include "ir/query.h"

enum { MOST_GROUPS = 60, MOST_EXAMPLES = 3, MOST_GROUP_LINES = 80, LONGEST_ORIGIN = 200 };

typedef struct word_list {
    cJSON *words;
    pl_map seen;
    pl_report_room *room;
} word_list;

static void add_word(word_list *list, const char *word)
{
    if (pl_map_get(&list->seen, PL_KEY(word)))
        return;
    pl_map_put(&list->seen, PL_KEY(word), word);
    cJSON_AddItemToArray(list->words, cJSON_CreateString(word));
    list->room->index -= (int64_t)(strlen(word) + strlen("'',"));
}

static void add_op(word_list *list, const pl_match *match, const pl_match_op *entry)
{
    add_word(list, pl_intern_format("!%s", pl_match_op_label(match, entry)));
    pl_names origins = {0};
    const char *origin = pl_entry_sharing(match, entry, PL_NO_MAGIC, &origins).origin;
    if (origin)
        PL_PUSH(&origins, origin);
    for (size_t i = 0; i < origins.count; i++)
        add_word(list, pl_shortened(origins.at[i], LONGEST_ORIGIN));
    PL_VEC_FREE(&origins);
}

static void add_index(cJSON *object, const pl_diff *diff, const pl_diff_group *group,
                      pl_report_room *room)
{
    word_list list = {.words = cJSON_AddArrayToObject(object, "index"), .room = room};
    for (size_t i = 0; i < group->items.count && room->index > 0; i++) {
        const pl_diff_item *item = &group->items.at[i];
        if (!item->rewrite)
            add_op(&list, diff->match, item->op);
        for (pl_side side = PL_BEFORE; item->rewrite && side <= PL_AFTER; side++)
            for (size_t k = 0; k < item->rewrite->ops[side].count && room->index > 0; k++)
                add_op(&list, diff->match, item->rewrite->ops[side].at[k]);
    }
    cJSON_AddBoolToObject(object, "index_cut", room->index <= 0);
    pl_map_release(&list.seen);
}

static cJSON *examples_of(const pl_diff *diff, const pl_diff_group *group)
{
    pl_lines lines = {0};
    pl_diff_group_lines(diff, group, group->kind < PL_GROUP_REWIRING ? MOST_EXAMPLES : 1, false,
                        &lines);
    pl_lines_truncate(&lines, MOST_GROUP_LINES);
    /* The page makes its own heading. */
    return pl_report_lines(&lines, *lines.at[0].text ? 1 : 2);
}

static cJSON *group_json(const pl_diff *diff, const pl_diff_group *group, pl_report_room *room)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "title", group->title);
    pl_json_add_optional(object, "rule", group->rule);
    cJSON_AddNumberToObject(object, "count", (double)group->items.count);
    cJSON_AddNumberToObject(object, "odd", (double)group->odd_count);
    cJSON_AddBoolToObject(object, "minor", group->kind >= PL_GROUP_REWIRING);
    cJSON_AddBoolToObject(object, "annotation", group->kind == PL_GROUP_ANNOTATION);
    cJSON_AddItemToObject(object, "lines", examples_of(diff, group));
    if (group->kind != PL_GROUP_ANNOTATION)
        add_index(object, diff, group, room);
    return object;
}

void pl_report_add_groups(cJSON *pass, const pl_diff *diff, pl_report_room *room)
{
    cJSON_AddStringToObject(pass, "headline", pl_match_summary(diff->match));
    pl_lines lines = {0};
    const pl_change_list *arguments = &diff->match->arguments;
    for (size_t i = 0; i < PL_MIN(arguments->count, MOST_GROUP_LINES); i++)
        pl_lines_add(&lines, PL_STYLE_CHANGED, "%s", pl_argument_change_text(&arguments->at[i]));
    cJSON_AddItemToObject(pass, "arguments", pl_report_lines(&lines, 0));
    cJSON *groups = cJSON_AddArrayToObject(pass, "groups");
    for (size_t i = 0; i < PL_MIN(diff->groups.count, MOST_GROUPS); i++)
        cJSON_AddItemToArray(groups, group_json(diff, &diff->groups.at[i], room));
    cJSON_AddNumberToObject(pass, "group_count", (double)diff->groups.count);
}
