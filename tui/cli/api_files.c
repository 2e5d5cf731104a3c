#include "cli/api_files.h"

#include "cli/styled.h"
#include "diff/api_diff.h"

#include <cjson/cJSON.h>

bool pl_names_api_file(const pl_arguments *arguments)
{
    for (size_t i = 0; i < arguments->operands.count; i++)
        if (pl_is_api_file(arguments->operands.at[i]))
            return true;
    return false;
}

/* `other` may be NULL. */
static pl_status allow_only_json_and(const pl_arguments *arguments, const char *other,
                                     pl_error *err)
{
    for (size_t i = 0; i < arguments->flags.count; i++) {
        const char *flag = arguments->flags.at[i];
        if (strcmp(flag, "--json") != 0 && (!other || strcmp(flag, other) != 0))
            return pl_fail(err, PL_BAD_INPUT, "%s does not apply to an API-param file", flag);
    }
    return PL_OK;
}

/* By its op's magic, or else by its index. */
static pl_status find_node(const pl_arguments *arguments, const pl_api_file *file, size_t *index,
                           pl_error *err)
{
    int64_t number = 0;
    PL_TRY(pl_flag_int(arguments, "--op", 0, INT64_MAX, &number, err));
    for (*index = 0; *index < file->nodes.count; ++*index)
        if (file->nodes.at[*index].has_call && pl_api_magic(file->nodes.at[*index].name) == number)
            return PL_OK;
    *index = (size_t)number;
    return *index < file->nodes.count ? PL_OK
                                      : pl_fail(err, PL_BAD_INPUT, "%s has no node %lld",
                                                arguments->operands.at[0], (long long)number);
}

static void print_json(const pl_api_file *file, const char *text)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "function", file->graph);
    cJSON_AddNumberToObject(object, "ops", (double)file->nodes.count);
    cJSON *types = cJSON_AddObjectToObject(object, "opcodes");
    pl_map counters = {0};
    for (size_t i = 0; i < file->nodes.count; i++) {
        const char *type = file->nodes.at[i].type;
        cJSON *counter = pl_map_get(&counters, PL_KEY(type));
        if (counter)
            cJSON_SetNumberValue(counter, counter->valuedouble + 1);
        else
            pl_map_put(&counters, PL_KEY(type), cJSON_AddNumberToObject(types, type, 1));
    }
    pl_map_release(&counters);
    cJSON_AddStringToObject(object, "text", text);
    pl_print_json(object);
}

pl_status pl_show_api_file(const pl_arguments *arguments, pl_error *err)
{
    pl_api_file file;
    PL_TRY(allow_only_json_and(arguments, "--op", err));
    PL_TRY(pl_api_load(arguments->operands.at[0], &file, err));
    pl_text text = {0};
    size_t index;
    pl_status status = PL_OK;
    if (!pl_flag_given(arguments, "--op"))
        pl_api_print(&text, &file);
    else if ((status = find_node(arguments, &file, &index, err)) == PL_OK)
        pl_api_print_node(&text, &file.nodes.at[index], index);
    if (status == PL_OK && pl_flag_given(arguments, "--json"))
        print_json(&file, text.chars);
    else if (status == PL_OK)
        pl_print("%s", text.chars);
    pl_text_release(&text);
    pl_api_file_release(&file);
    return status;
}

static pl_status print_diff(const pl_api_file *before, const pl_api_file *after, bool as_json)
{
    pl_api_diff diff = pl_api_diff_make(before, after);
    pl_lines lines = {0};
    if (as_json)
        pl_print_json(pl_api_diff_json(&diff));
    else
        pl_api_diff_print(&diff, &lines);
    pl_print_lines(&lines);
    pl_lines_release(&lines);
    const pl_status status = diff.differences.count ? PL_FAULT : PL_OK;
    pl_api_diff_release(&diff);
    return status;
}

pl_status pl_diff_api_files(const pl_arguments *arguments, pl_error *err)
{
    const pl_names *paths = &arguments->operands;
    PL_TRY(allow_only_json_and(arguments, NULL, err));
    if (paths->count != 2)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s is an API-param file: give a second to compare it with", paths->at[0]);
    pl_api_file before, after;
    PL_TRY(pl_api_load(paths->at[0], &before, err));
    pl_status status = pl_api_load(paths->at[1], &after, err);
    if (status == PL_OK) {
        status = print_diff(&before, &after, pl_flag_given(arguments, "--json"));
        pl_api_file_release(&after);
    }
    pl_api_file_release(&before);
    return status;
}
