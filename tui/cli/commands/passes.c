#include "cli/cli.h"
#include "dfx/plan.h"

#include <cjson/cJSON.h>

static const pl_flag flags[] = {PL_FLAG_PLUGIN, PL_FLAG_JSON, {0}};

/* Whether a later pass needs what only this one establishes. */
static bool is_required(pl_plan *pipeline, size_t position)
{
    pipeline->at[position].switches |= PL_DISABLE_PASS;
    bool required = pl_plan_validate(pipeline, 0, NULL) != PL_OK;
    pipeline->at[position].switches &= ~PL_DISABLE_PASS;
    return required;
}

static const char *stage_of(const pl_pass *pass)
{
    return pl_pass_stage(pass) ? pl_pass_stage(pass) : "plugin";
}

static void print_json(pl_plan *pipeline)
{
    cJSON *object = cJSON_CreateObject();
    cJSON *passes = cJSON_AddArrayToObject(object, "passes");
    for (size_t i = 0; i < pipeline->count; i++) {
        const pl_pass *pass = pipeline->at[i].pass;
        cJSON *item = cJSON_CreateObject();
        cJSON_AddNumberToObject(item, "index", pipeline->at[i].index);
        cJSON_AddStringToObject(item, "name", pass->name);
        cJSON_AddStringToObject(item, "stage", stage_of(pass));
        cJSON_AddBoolToObject(item, "required", is_required(pipeline, i));
        cJSON_AddStringToObject(item, "summary", pass->summary);
        cJSON_AddItemToArray(passes, item);
    }
    pl_print_json(object);
}

static void print_table(pl_plan *pipeline)
{
    int width = 0;
    for (size_t i = 0; i < pipeline->count; i++)
        width = PL_MAX(width, (int)strlen(pipeline->at[i].pass->name));
    for (size_t i = 0; i < pipeline->count; i++) {
        const pl_pass *pass = pipeline->at[i].pass;
        pl_print("%2d  %-7s %c %-*s  %s\n", pipeline->at[i].index, stage_of(pass),
                 is_required(pipeline, i) ? '*' : ' ', width, pass->name, pass->summary);
    }
    pl_print("\n* a later pass needs it, so it cannot be disabled\n");
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    (void)err;
    pl_plan pipeline = {0};
    pl_plan_add_known(&pipeline);
    if (pl_flag_given(arguments, "--json"))
        print_json(&pipeline);
    else
        print_table(&pipeline);
    PL_VEC_FREE(&pipeline);
    return PL_OK;
}

const pl_command pl_command_passes = {
    .name = "passes",
    .operands = "[--plugin FILE.so]",
    .summary = "list the passes of the pipeline, in order",
    .example = "passloupe passes",
    .flags = {flags},
    .run = run,
};
