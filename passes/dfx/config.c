#include "dfx/config.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <strings.h>

#define DEFAULT_STRATEGY "PVC2_OOO"

static const struct {
    const char *key;
    unsigned bit;
} pass_keys[] = {
    {"print_graph", PL_PRINT_GRAPH},   {"dump_graph", PL_DUMP_GRAPH},
    {"pre_check", PL_PRE_CHECK},       {"post_check", PL_POST_CHECK},
    {"health_check", PL_HEALTH_CHECK}, {"disable_pass", PL_DISABLE_PASS},
};

typedef struct reader {
    const char *path;
    pl_names *warnings;
    pl_error *err;
} reader;

static pl_status refuse(const cJSON *item, const char *wanted, pl_error *err)
{
    return pl_fail(err, PL_BAD_INPUT, "\"%s\" must be %s", item->string, wanted);
}

/* cJSON's lookup ignores letter case, and accepts a NULL object. A null counts as absent. */
static const cJSON *member(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_IsObject(object) ? cJSON_GetObjectItem(object, key) : NULL;
    return cJSON_IsNull(item) ? NULL : item;
}

static pl_status read_section(const cJSON *parent, const char *key, const cJSON **section,
                              pl_error *err)
{
    const cJSON *item = member(parent, key);
    if (item && !cJSON_IsObject(item))
        return refuse(item, "an object", err);
    *section = item ? item : *section;
    return PL_OK;
}

/* Leaves *value alone if the item is NULL. */
static pl_status read_flag(const cJSON *item, bool *value, pl_error *err)
{
    bool is_bit = cJSON_IsNumber(item) && (item->valuedouble == 0 || item->valuedouble == 1);
    if (is_bit || cJSON_IsBool(item))
        *value = is_bit ? item->valuedouble == 1 : cJSON_IsTrue(item);
    else if (item)
        return refuse(item, "true or false", err);
    return PL_OK;
}

static bool is_count(const cJSON *item, int64_t most)
{
    return cJSON_IsNumber(item) && item->valuedouble >= 1 && item->valuedouble <= (double)most &&
           item->valuedouble == floor(item->valuedouble);
}

static pl_status read_names(const cJSON *item, pl_names *names, pl_error *err)
{
    if (item && !cJSON_IsArray(item))
        return refuse(item, "a list of names", err);
    for (const cJSON *name = item ? item->child : NULL; name; name = name->next) {
        if (!cJSON_IsString(name))
            return refuse(item, "a list of names", err);
        PL_PUSH(names, name->valuestring);
    }
    return PL_OK;
}

static pl_status read_switches(const cJSON *entry, unsigned *switches, pl_error *err)
{
    for (size_t i = 0; entry && i < PL_COUNT_OF(pass_keys); i++) {
        bool on = *switches & pass_keys[i].bit;
        pl_status status = read_flag(member(entry, pass_keys[i].key), &on, err);
        if (status != PL_OK)
            return pl_error_prefix(err, status, "in \"%s\"", entry->string);
        *switches = on ? *switches | pass_keys[i].bit : *switches & ~pass_keys[i].bit;
    }
    return PL_OK;
}

/* Where the per-pass keys are. Any of these may be NULL. */
typedef struct pass_sections {
    const cJSON *defaults, *strategy;
    bool entries_count; /* enable_pass_configs */
} pass_sections;

static pl_status find_pass_sections(const cJSON *root, pass_sections *sections, pl_error *err)
{
    const cJSON *global = NULL, *pass = NULL, *strategies = NULL;
    PL_TRY(read_section(root, "global_configs", &global, err));
    PL_TRY(read_section(root, "global", &global, err));
    /* Release 0.1.0 has the first name of each pair. */
    PL_TRY(read_section(root, "pass_global_configs", &pass, err));
    PL_TRY(read_section(global, "pass", &pass, err));
    PL_TRY(read_section(root, "strategies", &strategies, err));
    PL_TRY(read_section(global, "pass_strategies", &strategies, err));

    const cJSON *host =
        member(global, "host") ? member(global, "host") : member(global, "host_configs");
    const char *strategy = cJSON_GetStringValue(member(host, "strategy"));
    *sections = (pass_sections){.entries_count = true};
    PL_TRY(read_section(pass, "default_pass_configs", &sections->defaults, err));
    PL_TRY(
        read_section(strategies, strategy ? strategy : DEFAULT_STRATEGY, &sections->strategy, err));
    return read_flag(member(pass, "enable_pass_configs"), &sections->entries_count, err);
}

static pl_status apply_pass_keys(const cJSON *root, pl_plan *plan, pl_error *err)
{
    pass_sections sections;
    PL_TRY(find_pass_sections(root, &sections, err));
    for (size_t i = 0; i < plan->count; i++) {
        const cJSON *entry = NULL;
        PL_TRY(read_section(sections.strategy, plan->at[i].pass->name, &entry, err));
        /* As in PyPTO, a pass whose entry is turned off gets neither level. */
        if (entry && !sections.entries_count)
            continue;
        PL_TRY(read_switches(sections.defaults, &plan->at[i].switches, err));
        PL_TRY(read_switches(entry, &plan->at[i].switches, err));
    }
    return PL_OK;
}

static pl_status apply_debug_keys(const cJSON *root, pl_plan *plan, pl_error *err)
{
    const cJSON *debug = NULL;
    PL_TRY(read_section(root, "debug", &debug, err));
    const cJSON *mode = member(debug, "compile_debug_mode");
    bool dump_all = cJSON_IsTrue(mode) || cJSON_GetNumberValue(mode) == 1;
    pl_names chosen = {0};
    pl_status status = read_names(member(debug, "dump_pass_graph"), &chosen, err);
    for (size_t i = 0; (dump_all || chosen.count) && i < plan->count; i++) {
        bool on = dump_all;
        for (size_t k = 0; k < chosen.count; k++)
            on = on || strcasecmp(chosen.at[k], plan->at[i].pass->name) == 0;
        plan->at[i].switches = (plan->at[i].switches & ~PL_SNAPSHOTS) | (on ? PL_SNAPSHOTS : 0);
    }
    PL_VEC_FREE(&chosen);
    return status;
}

static void warn_unknown(const reader *r, const cJSON *section, const cJSON *item)
{
    PL_PUSH(r->warnings, pl_intern_format("%s: \"%s\" in \"%s\" means nothing and is ignored",
                                          r->path, item->string, section->string));
}

static pl_status apply_platform(const reader *r, const cJSON *section, pl_platform *platform)
{
    for (const cJSON *item = section ? section->child : NULL; item; item = item->next) {
        bool prefixed = strncasecmp(item->string, "MEM_", 4) == 0;
        pl_memory memory = pl_memory_named(item->string + (prefixed ? 4 : 0));
        if (!pl_memory_is_on_chip(memory))
            warn_unknown(r, section, item);
        else if (!is_count(item, PL_MAX_MEMORY_BYTES))
            return refuse(item, "a whole number of bytes, from 1 to 2^40", r->err);
        else
            platform->capacity[memory] = (int64_t)item->valuedouble;
    }
    return PL_OK;
}

pl_status pl_precision_named(const char *name, pl_dtype *precision, pl_error *err)
{
    pl_dtype dtype = pl_dtype_named(name);
    if (dtype != PL_FP32 && dtype != PL_FP16 && dtype != PL_BF16)
        return pl_fail(err, PL_BAD_INPUT, "the precision is fp32, fp16 or bf16, not \"%s\"", name);
    *precision = dtype;
    return PL_OK;
}

static pl_status read_tile(const cJSON *item, pl_tuning *tuning, pl_error *err)
{
    const cJSON *rows = cJSON_GetArrayItem(item, 0), *columns = cJSON_GetArrayItem(item, 1);
    if (!cJSON_IsArray(item) || cJSON_GetArraySize(item) != 2 ||
        !is_count(rows, PL_MAX_TILE_EXTENT) || !is_count(columns, PL_MAX_TILE_EXTENT))
        return refuse(item, "two positive integers, such as [16, 16]", err);
    tuning->tile_rows = (int64_t)rows->valuedouble;
    tuning->tile_columns = (int64_t)columns->valuedouble;
    return PL_OK;
}

static pl_status read_kept_origins(const cJSON *item, pl_tuning *tuning, pl_error *err)
{
    pl_names origins = {0};
    pl_status status = read_names(item, &origins, err);
    tuning->keep_fp32 = pl_origins_join(&origins);
    PL_VEC_FREE(&origins);
    return status;
}

const char *pl_origins_join(const pl_names *origins)
{
    const char *joined = pl_names_join(origins, ",");
    return *joined ? joined : NULL;
}

static pl_status apply_own_key(const reader *r, const cJSON *section, const cJSON *item,
                               pl_compile_options *options)
{
    if (strcasecmp(item->string, "verify") == 0)
        return read_flag(item, &options->verify, r->err);
    if (strcasecmp(item->string, "tile") == 0)
        return read_tile(item, &options->tuning, r->err);
    if (strcasecmp(item->string, "keep_fp32") == 0)
        return read_kept_origins(item, &options->tuning, r->err);
    if (strcasecmp(item->string, "precision") == 0)
        return cJSON_IsString(item)
                   ? pl_precision_named(item->valuestring, &options->tuning.precision, r->err)
                   : refuse(item, "\"fp32\", \"fp16\" or \"bf16\"", r->err);
    warn_unknown(r, section, item);
    return PL_OK;
}

/* Keys that we lack pass in silence, but a file of nothing else is a mistake. */
static void warn_if_idle(const reader *r, const cJSON *root)
{
    static const char *const sections[] = {"global",     "global_configs", "pass_global_configs",
                                           "strategies", "debug",          "verify",
                                           "platform",   "passloupe"};
    for (size_t i = 0; i < PL_COUNT_OF(sections); i++)
        if (member(root, sections[i]))
            return;
    if (root->child)
        PL_PUSH(r->warnings,
                pl_intern_format("%s: nothing in it has any effect; settings go under \"global\", "
                                 "\"debug\", \"platform\" or \"passloupe\"",
                                 r->path));
}

static pl_status apply_all(const reader *r, const cJSON *root, pl_compile_options *options,
                           pl_platform *platform)
{
    if (!cJSON_IsObject(root))
        return pl_fail(r->err, PL_BAD_INPUT, "a configuration is one JSON object");
    if (member(root, "functions"))
        return pl_fail(r->err, PL_BAD_INPUT, "this is a snapshot, not a configuration");
    warn_if_idle(r, root);
    PL_TRY(apply_pass_keys(root, &options->plan, r->err));
    PL_TRY(apply_debug_keys(root, &options->plan, r->err));
    PL_TRY(
        read_flag(member(member(root, "verify"), "enable_pass_verify"), &options->verify, r->err));

    const cJSON *memories = NULL, *own = NULL;
    PL_TRY(read_section(root, "platform", &memories, r->err));
    PL_TRY(apply_platform(r, memories, platform));
    PL_TRY(read_section(root, "passloupe", &own, r->err));
    for (const cJSON *item = own ? own->child : NULL; item; item = item->next)
        PL_TRY(apply_own_key(r, own, item, options));
    return PL_OK;
}

static pl_status refuse_syntax(const char *text, const char *stop, pl_error *err)
{
    if (!text[strspn(text, " \t\r\n")])
        return pl_fail(err, PL_BAD_INPUT, "the file is empty");
    int line = 1;
    for (const char *at = text; at < stop; at++)
        line += *at == '\n';
    return pl_fail(
        err, PL_BAD_INPUT,
        "line %d: not valid JSON; look for a comment, a stray comma or a missing bracket", line);
}

pl_status pl_config_apply(const char *path, pl_compile_options *options, pl_platform *platform,
                          pl_names *warnings, pl_error *err)
{
    pl_text contents = {0};
    pl_status status = pl_file_read(path, &contents, err);
    if (status == PL_OK) {
        const char *text = pl_skip_bom(pl_text_string(&contents)), *stop = text;
        cJSON *root = cJSON_ParseWithOpts(text, &stop, true);
        status = root ? apply_all(&(reader){path, warnings, err}, root, options, platform)
                      : refuse_syntax(text, stop, err);
        if (status != PL_OK)
            pl_error_prepend(err, "%s", path);
        cJSON_Delete(root);
    }
    pl_text_release(&contents);
    return status;
}
