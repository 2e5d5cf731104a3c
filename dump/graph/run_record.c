#include "graph/run_record.h"

#include "base/utf8.h"
#include "graph/json/build.h"
#include "graph/json/codec.h"

static const char *const state_names[] = {"planned", "running", "done", "disabled", "failed", NULL};
static const char *const end_names[] = {"unfinished", "finished", "stopped", "failed", NULL};

const char *pl_pass_state_name(pl_pass_state state)
{
    return state_names[state];
}

static cJSON *describe_pass(const pl_pass_record *pass)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "index", pass->index);
    pl_json_add_if_set(object, "name", pass->name);
    pl_json_add_if_set(object, "status", state_names[pass->state]);
    if (pass->state == PL_PASS_PLANNED)
        return object;
    cJSON_AddBoolToObject(object, "changed", pass->changed);
    cJSON_AddNumberToObject(object, "ops_before", (double)pass->ops_before);
    cJSON_AddNumberToObject(object, "ops_after", (double)pass->ops_after);
    cJSON_AddNumberToObject(object, "rewrites", (double)pass->rewrites);
    cJSON_AddNumberToObject(object, "seconds", pass->seconds);
    cJSON_AddNumberToObject(object, "memory_bytes", (double)pass->memory_bytes);
    return object;
}

static cJSON *describe_run(const pl_run_record *record)
{
    cJSON *object = cJSON_CreateObject();
    pl_json_add_if_set(object, "passloupe", PL_VERSION);
    cJSON_AddNumberToObject(object, "format", PL_FORMAT_VERSION);
    cJSON_AddItemToObject(object, "command", pl_names_json(&record->command));
    pl_json_add_if_set(object, "function", record->function);
    pl_text configuration = {0};
    pl_json_print_attrs(&configuration, (pl_dialect){0}, record->configuration);
    cJSON_AddRawToObject(object, "configuration", configuration.chars);
    pl_text_release(&configuration);
    pl_json_add_if_set(object, "status", end_names[record->end]);
    pl_json_add_if_set(object, "reason", record->reason);
    cJSON_AddBoolToObject(object, "incomplete", record->incomplete);
    cJSON *passes = cJSON_AddArrayToObject(object, "passes");
    for (size_t i = 0; i < record->passes.count; i++)
        cJSON_AddItemToArray(passes, describe_pass(&record->passes.at[i]));
    return object;
}

pl_status pl_run_record_write(const char *folder, const pl_run_record *record, pl_error *err)
{
    locale_t locale = pl_use_plain_numbers();
    cJSON *object = describe_run(record);
    char *text = pl_must_have(cJSON_Print(object));
    uselocale(locale);
    pl_text valid = {0};
    pl_text_add_printable_json(&valid, text);
    pl_status status =
        pl_file_write(pl_path_in(folder, PL_RUN_FILE), valid.chars, valid.length, err);
    pl_text_release(&valid);
    cJSON_free(text);
    cJSON_Delete(object);
    return status;
}

// clang-format off
#define RUN_KEYS(X) \
    X(passloupe) X(format) X(command) X(function) X(configuration) X(status) X(reason) \
    X(incomplete) X(passes)
#define PASS_KEYS(X) \
    X(index) X(name) X(status) X(changed) X(ops_before) X(ops_after) X(rewrites) X(seconds) \
    X(memory_bytes)
// clang-format on

static pl_pass_record read_pass(pl_json *json, const cJSON *node)
{
    PL_PICK(pl_json_members(json, node), PASS_KEYS);
    pl_pass_record pass = {
        .index = pl_json_small_int(json, at[KEY_index], -1),
        .name = pl_json_string(json, at[KEY_name]),
        .state = pl_json_choice(json, at[KEY_status], state_names, "a status such as \"done\""),
        .changed = cJSON_IsTrue(at[KEY_changed]),
        .ops_before = pl_json_int(json, at[KEY_ops_before], 0),
        .ops_after = pl_json_int(json, at[KEY_ops_after], 0),
        .rewrites = pl_json_int(json, at[KEY_rewrites], 0),
        .seconds = at[KEY_seconds] ? pl_json_real(json, at[KEY_seconds]) : 0,
        .memory_bytes = pl_json_int(json, at[KEY_memory_bytes], 0),
    };
    if (pass.index < 0 || !pass.name)
        pl_json_fail(json, "a pass needs an \"index\" and a \"name\"");
    return pass;
}

static void read_run(pl_json *json, const cJSON *top, pl_run_record *record)
{
    PL_PICK(pl_json_is_object(json, top) ? pl_json_members(json, top) : NULL, RUN_KEYS);
    if (!at[KEY_passloupe])
        pl_json_fail(json, "passloupe did not write this file");
    int version = pl_json_small_int(json, at[KEY_format], PL_FORMAT_VERSION);
    if (version > PL_FORMAT_VERSION)
        pl_json_fail(json, PL_LATER_FORMAT, version, PL_FORMAT_VERSION);
    record->version = pl_json_string(json, at[KEY_passloupe]);
    for (const cJSON *word = pl_json_items(json, at[KEY_command]); word; word = word->next) {
        const char *text = pl_json_string(json, word);
        PL_PUSH(&record->command, text ? text : pl_intern(""));
    }
    record->function = pl_json_string(json, at[KEY_function]);
    record->configuration = pl_json_attrs(json, (pl_dialect){0}, at[KEY_configuration]);
    record->end = pl_json_choice(json, at[KEY_status], end_names, "a status such as \"finished\"");
    record->reason = pl_json_string(json, at[KEY_reason]);
    record->incomplete = cJSON_IsTrue(at[KEY_incomplete]);
    for (const cJSON *pass = pl_json_items(json, at[KEY_passes]); pass; pass = pass->next)
        PL_PUSH(&record->passes, read_pass(json, pass));
}

static pl_status parse_run(const char *path, const pl_text *contents, pl_run_record *record,
                           pl_error *err)
{
    const char *text = pl_skip_bom(pl_text_string(contents));
    pl_json json;
    locale_t locale = pl_use_plain_numbers();
    read_run(&json, pl_json_start(&json, &(pl_source_text){path, text, strlen(text)}, err), record);
    uselocale(locale);
    pl_json_release(&json);
    return json.failed ? PL_BAD_INPUT : PL_OK;
}

pl_status pl_run_record_read(const char *folder, pl_run_record *record, pl_error *err)
{
    *record = (pl_run_record){0};
    const char *path = pl_path_in(folder, PL_RUN_FILE);
    pl_text contents = {0};
    pl_status status = pl_source_read(path, &contents, err);
    if (status == PL_OK)
        status = parse_run(path, &contents, record, err);
    if (status != PL_OK)
        pl_run_record_release(record);
    pl_text_release(&contents);
    return status;
}

void pl_run_record_release(pl_run_record *record)
{
    PL_VEC_FREE(&record->command);
    PL_VEC_FREE(&record->passes);
    *record = (pl_run_record){0};
}
