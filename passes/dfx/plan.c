#include "dfx/plan.h"

#include "plugin/loader.h"

#include <strings.h>

static const struct {
    const char *name;
    const pl_pass *const *passes;
} stages[] = {
    {"tensor", pl_tensor_passes},
    {"tile", pl_tile_passes},
    {"block", pl_block_passes},
    {"codegen", pl_codegen_passes},
};

void pl_plan_add(pl_plan *plan, const pl_pass *pass)
{
    int index = plan->count ? plan->at[plan->count - 1].index + 1 : 0;
    PL_PUSH(plan, (pl_planned_pass){pass, index, PL_DEFAULT_SWITCHES, false});
}

void pl_plan_add_pipeline(pl_plan *plan)
{
    for (size_t i = 0; i < PL_COUNT_OF(stages); i++)
        for (const pl_pass *const *pass = stages[i].passes; *pass; pass++)
            pl_plan_add(plan, *pass);
}

void pl_plan_add_known(pl_plan *plan)
{
    pl_plan_add_pipeline(plan);
    for (const pl_pass *const *pass = pl_plugin_passes(); *pass; pass++)
        pl_plan_add(plan, *pass);
}

const pl_pass *pl_pass_named(const char *name)
{
    pl_plan known = {0};
    pl_plan_add_known(&known);
    const pl_pass *found = NULL;
    for (size_t i = 0; i < known.count; i++)
        if (strcasecmp(known.at[i].pass->name, name) == 0)
            found = known.at[i].pass;
    PL_VEC_FREE(&known);
    return found;
}

const char *pl_pass_stage(const pl_pass *pass)
{
    for (size_t i = 0; i < PL_COUNT_OF(stages); i++)
        for (const pl_pass *const *other = stages[i].passes; *other; other++)
            if (*other == pass)
                return stages[i].name;
    return NULL;
}

static pl_status refuse_name(const char *name, pl_error *err)
{
    pl_plan known = {0};
    pl_plan_add_known(&known);
    pl_names names = {0};
    for (size_t i = 0; i < known.count; i++)
        PL_PUSH(&names, known.at[i].pass->name);
    const char *closest = pl_closest_word(name, names.at, names.count);
    PL_VEC_FREE(&names);
    PL_VEC_FREE(&known);
    if (closest && strcasecmp(closest, name) == 0)
        return pl_fail(err, PL_BAD_INPUT, "%s is not among the passes to be run", closest);
    if (closest)
        return pl_fail(err, PL_BAD_INPUT, "no pass is called %s; did you mean %s?", name, closest);
    return pl_fail(err, PL_BAD_INPUT, "no pass is called %s; `passloupe passes` lists them", name);
}

static pl_status find_number(const pl_plan *plan, int64_t number, size_t *position, pl_error *err)
{
    for (*position = 0; *position < plan->count; ++*position)
        if (plan->at[*position].index == number)
            return PL_OK;
    return pl_fail(err, PL_BAD_INPUT, "no pass has the number %lld", (long long)number);
}

pl_status pl_plan_find(const pl_plan *plan, const char *text, size_t *position, pl_error *err)
{
    int64_t wanted = 0;
    if (pl_parse_int(text, &wanted))
        return find_number(plan, wanted, position, err);
    const char *mark = strrchr(text, '@');
    bool numbered = mark && pl_parse_int(mark + 1, &wanted);
    const char *name = numbered ? pl_intern_span(text, (size_t)(mark - text)) : text;
    int64_t found = 0;
    for (size_t i = 0; i < plan->count; i++) {
        if (strcasecmp(plan->at[i].pass->name, name) != 0)
            continue;
        if (++found == (numbered ? wanted : 1))
            *position = i;
    }
    if (found == 0)
        return refuse_name(name, err);
    if (numbered ? wanted < 1 || wanted > found : found > 1)
        return pl_fail(err, PL_BAD_INPUT, "%s runs %lld time%s; choose from %s@1 to %s@%lld", name,
                       (long long)found, found == 1 ? "" : "s", name, name, (long long)found);
    return PL_OK;
}

const char *pl_plan_label(const pl_plan *plan, size_t position)
{
    const pl_pass *pass = plan->at[position].pass;
    int count = 0, own = 0;
    for (size_t i = 0; i < plan->count; i++) {
        count += plan->at[i].pass == pass;
        own = i == position ? count : own;
    }
    return count > 1 ? pl_intern_format("%s@%d", pass->name, own) : pl_intern(pass->name);
}

/* A repeated pass is the same pass wherever it stands, so its bare name is no ambiguity here. */
static pl_status find_any(const pl_plan *pipeline, const char *name, size_t *position,
                          pl_error *err)
{
    for (*position = 0; *position < pipeline->count; ++*position)
        if (strcasecmp(pipeline->at[*position].pass->name, name) == 0)
            return PL_OK;
    return pl_plan_find(pipeline, name, position, err);
}

static pl_status add_stretch(pl_plan *plan, const pl_plan *pipeline, const char *name,
                             pl_error *err)
{
    const pl_pass *single = pl_pass_named(name);
    if (single) {
        pl_plan_add(plan, single);
        return PL_OK;
    }
    const char *dots = strstr(name, "..");
    const char *from = dots ? pl_intern_span(name, (size_t)(dots - name)) : name;
    const char *to = dots ? dots + 2 : name;
    size_t first = 0, last = pipeline->count - 1;
    if (*from || !dots)
        PL_TRY(find_any(pipeline, from, &first, err));
    if (*to)
        PL_TRY(find_any(pipeline, to, &last, err));
    if (first > last)
        return pl_fail(err, PL_BAD_INPUT, "%s comes after %s in the pipeline", from, to);
    for (size_t i = first; i <= last && i < pipeline->count; i++)
        pl_plan_add(plan, pipeline->at[i].pass);
    return PL_OK;
}

pl_status pl_plan_add_named(pl_plan *plan, const pl_names *names, pl_error *err)
{
    pl_plan pipeline = {0};
    pl_plan_add_pipeline(&pipeline);
    pl_status status = PL_OK;
    for (size_t i = 0; status == PL_OK && i < names->count; i++)
        status = add_stretch(plan, &pipeline, names->at[i], err);
    PL_VEC_FREE(&pipeline);
    return status;
}

pl_status pl_plan_insert(pl_plan *plan, const char *name, const char *after, pl_error *err)
{
    const pl_pass *pass = pl_pass_named(name);
    size_t position = 0;
    if (!pass)
        return refuse_name(name, err);
    PL_TRY(pl_plan_find(plan, after, &position, err));
    do
        position++;
    while (position < plan->count && plan->at[position].is_inserted);
    pl_plan_add(plan, pass);
    pl_planned_pass added = plan->at[plan->count - 1];
    added.is_inserted = true;
    added.index = plan->at[position - 1].index + 1;
    for (size_t i = plan->count - 1; i > position; i--) {
        plan->at[i] = plan->at[i - 1];
        plan->at[i].index++;
    }
    plan->at[position] = added;
    return PL_OK;
}

static size_t count_passes_behind(const pl_plan *plan, pl_properties properties, size_t known)
{
    size_t behind = 0;
    pl_properties earlier = 0;
    for (size_t i = 0; i < plan->count; i++) {
        pl_properties own = plan->at[i].pass->establishes & ~earlier;
        if (own && (properties & own) == own)
            behind = i + 1;
        earlier |= own;
    }
    while (behind < known && !(plan->at[behind].pass->establishes & ~properties))
        behind++;
    return PL_MIN(behind, plan->count - 1);
}

pl_status pl_plan_resume(pl_plan *plan, pl_properties properties, size_t known, pl_error *err)
{
    pl_properties foreign = properties & ~(pl_properties)PL_PROP_NARROWED;
    for (size_t i = 0; i < plan->count; i++)
        foreign &= ~plan->at[i].pass->establishes;
    if (foreign)
        return pl_fail(err, PL_BAD_INPUT,
                       "our pipeline has no stage at which %s; compile an earlier snapshot",
                       pl_property_meaning(foreign));
    size_t behind = count_passes_behind(plan, properties, known);
    for (size_t i = 0; i < behind; i++)
        if (plan->at[i].is_last)
            return pl_fail(err, PL_BAD_INPUT, "cannot stop after %s: the graph is past it",
                           plan->at[i].pass->name);
    for (size_t i = known; i < behind; i++)
        if (plan->at[i].is_inserted)
            return pl_fail(err, PL_BAD_INPUT,
                           "cannot insert %s there: the graph is past that point",
                           plan->at[i].pass->name);
    plan->count -= behind;
    memmove(plan->at, plan->at + behind, plan->count * sizeof *plan->at);
    return PL_OK;
}

static const pl_planned_pass *find_establisher(const pl_plan *plan, pl_properties property)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->at[i].pass->establishes & property)
            return &plan->at[i];
    return NULL;
}

static pl_status refuse_need(const pl_plan *plan, const pl_pass *pass, pl_properties missing,
                             pl_error *err)
{
    pl_properties property = missing & -missing;
    const char *meaning = pl_property_meaning(property);
    const pl_planned_pass *planned = find_establisher(plan, property);
    if (planned && (planned->switches & PL_DISABLE_PASS))
        return pl_fail(err, PL_BAD_INPUT, "cannot disable %s: %s needs a graph in which %s",
                       planned->pass->name, pass->name, meaning);
    pl_plan pipeline = {0};
    pl_plan_add_pipeline(&pipeline);
    const pl_planned_pass *usual = find_establisher(&pipeline, property);
    pl_error_set(err, "%s needs a graph in which %s; run %s before it", pass->name, meaning,
                 usual ? usual->pass->name : "a pass that sees to that");
    PL_VEC_FREE(&pipeline);
    return PL_BAD_INPUT;
}

/* Once one of these holds, the passes before the one that brought it no longer understand the
 * graph. */
enum {
    IRREVERSIBLE = PL_PROP_MEMORY_TYPES | PL_PROP_PARTITIONED | PL_PROP_EXPLICIT_MOVES |
                   PL_PROP_OUTLINED | PL_PROP_SCHEDULED | PL_PROP_SYNCHRONISED
};

static pl_status check_not_too_late(const pl_pass *pass, pl_properties properties, pl_error *err)
{
    pl_plan pipeline = {0};
    pl_plan_add_pipeline(&pipeline);
    pl_properties so_far = 0, later = 0;
    bool found = false;
    for (size_t i = 0; i < pipeline.count; i++) {
        pl_properties own = pipeline.at[i].pass->establishes & ~so_far;
        so_far |= own;
        if (pipeline.at[i].pass == pass) {
            found = true;
            later = own & PL_PROP_OUTLINED;
        } else {
            later |= own & IRREVERSIBLE;
        }
    }
    PL_VEC_FREE(&pipeline);
    if (found && (later & properties))
        return pl_fail(err, PL_BAD_INPUT, "%s comes too late for a graph in which %s", pass->name,
                       pl_property_meaning(later & properties));
    return PL_OK;
}

pl_status pl_plan_validate(const pl_plan *plan, pl_properties properties, pl_error *err)
{
    for (size_t i = 0; i < plan->count; i++) {
        const pl_planned_pass *planned = &plan->at[i];
        const pl_pass *pass = planned->pass;
        if (!(planned->switches & PL_DISABLE_PASS)) {
            if (pass->needs & ~properties)
                return refuse_need(plan, pass, pass->needs & ~properties, err);
            PL_TRY(check_not_too_late(pass, properties, err));
            properties |= pass->establishes;
        }
        if (planned->is_last)
            break;
    }
    return PL_OK;
}

bool pl_plan_will_run(const pl_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->at[i].pass->name, name) == 0 && !(plan->at[i].switches & PL_DISABLE_PASS))
            return true;
    return false;
}
