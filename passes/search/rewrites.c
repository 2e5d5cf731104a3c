#include "search/rewrites.h"

#include "dfx/rewrite_names.h"
#include "dfx/selection.h"
#include "search/minimal_set.h"

/* Of compiles. An earlier pass of which more is needed only sets the scene, and is kept whole. */
enum { BUDGET_OF_FAILING_PASS = 400, BUDGET_OF_EARLIER_PASS = 60 };

typedef struct search {
    pl_lab *lab;
    pl_culprits *culprits;
    bool is_patient;
    /* What the present minimal set is chosen from: these items for one pass, or with no pass, the
     * earlier passes. */
    pl_needed *narrowed;
    pl_names candidates;
    int budget;
} search;

static void add_made(const pl_observation *seen, const char *label, pl_names *names)
{
    for (size_t i = 0; i < seen->made.count; i++)
        if (pl_rewrite_name_prefix(seen->made.at[i].name, 1) == label)
            PL_PUSH(names, seen->made.at[i].name);
}

/* Replaces each name by a wider item, and drops repeats. */
static void widen(pl_names *names, const char *(*wider)(const char *name))
{
    pl_map seen = {0};
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        const char *item = wider(names->at[i]);
        if (!pl_map_get(&seen, PL_KEY(item)))
            names->at[count++] = item;
        pl_map_put(&seen, PL_KEY(item), item);
    }
    names->count = count;
    pl_map_release(&seen);
}

static const char *rule_of(const char *name)
{
    return pl_rewrite_name_prefix(name, 2);
}

static void add_whole_pass(const pl_lab *lab, size_t position, pl_culprits *culprits)
{
    pl_needed pass = {position, pl_plan_label(&lab->options->plan, position), .is_whole = true};
    add_made(&lab->first, pass.label, &pass.items);
    pass.candidates = pass.items.count;
    if (!lab->restriction && pass.candidates) {
        pass.items.at[0] = pass.label;
        pass.items.count = 1;
    }
    if (pass.candidates || position == lab->position)
        PL_PUSH(&culprits->passes, pass);
}

static void start(const pl_lab *lab, pl_culprits *culprits)
{
    pl_culprits_release(culprits);
    for (size_t position = lab->position + 1; position-- > 0;)
        add_whole_pass(lab, position, culprits);
}

/* In the order of the pipeline. `chosen`, if not NULL, says which earlier passes count. */
static void gather(const pl_culprits *culprits, const pl_needed *left_out, const bool *chosen,
                   pl_names *items)
{
    for (size_t k = culprits->passes.count; k-- > 0;) {
        const pl_needed *pass = &culprits->passes.at[k];
        if (pass == left_out || (chosen && k > 0 && !chosen[k - 1]))
            continue;
        for (size_t i = 0; i < pass->items.count; i++)
            PL_PUSH(items, pass->items.at[i]);
    }
}

static pl_status try_chosen(void *context, const bool *chosen, bool *fails, pl_error *err)
{
    search *self = context;
    if (self->budget-- == 0)
        return PL_UNDECIDED;
    pl_names items = {0};
    gather(self->culprits, self->narrowed, self->narrowed ? NULL : chosen, &items);
    for (size_t i = 0; self->narrowed && i < self->candidates.count; i++)
        if (chosen[i])
            PL_PUSH(&items, self->candidates.at[i]);
    const pl_experiment experiment = {.rewrites = &items, .is_patient = self->is_patient};
    const pl_status status = pl_lab_try(self->lab, experiment, fails, &self->culprits->seen, err);
    PL_VEC_FREE(&items);
    return status;
}

/* Chooses among the candidates, which it empties. Past its budget, the pass stays whole. */
static pl_status narrow(search *self, pl_needed *pass, int budget, pl_error *err)
{
    bool *chosen = PL_NEW(bool, self->candidates.count);
    self->narrowed = pass;
    self->budget = budget;
    const pl_status status = pl_minimal_set(self->candidates.count, try_chosen, self, chosen, err);
    if (status == PL_OK) {
        pass->is_whole = false;
        pass->items.count = 0;
        for (size_t i = 0; i < self->candidates.count; i++)
            if (chosen[i])
                PL_PUSH(&pass->items, self->candidates.at[i]);
    }
    free(chosen);
    PL_VEC_FREE(&self->candidates);
    return status == PL_UNDECIDED ? PL_OK : status;
}

/* Rules that undo each other give every turn of their loop a new anchor. Then the thing to find is
 * not a rewrite, but the op at which the loop starts. */
static void merge_endless_chains(pl_names *names)
{
    enum { LONG_CHAIN = 100 };
    pl_names families = {0};
    for (size_t i = 0; i < names->count; i++)
        PL_PUSH(&families, names->at[i]);
    widen(&families, pl_rewrite_name_family);
    if (names->count > families.count + LONG_CHAIN)
        widen(names, pl_rewrite_name_family);
    PL_VEC_FREE(&families);
}

static pl_status narrow_failing_pass(search *self, pl_error *err)
{
    add_made(&self->lab->first, self->lab->label, &self->candidates);
    if (pl_lab_failed_as(self->lab, PL_KIND_HANG))
        merge_endless_chains(&self->candidates);
    return narrow(self, &self->culprits->passes.at[0], BUDGET_OF_FAILING_PASS, err);
}

static pl_status drop_earlier_passes(search *self, pl_error *err)
{
    pl_culprits *culprits = self->culprits;
    const size_t count = culprits->passes.count - 1;
    bool *chosen = PL_NEW(bool, count);
    self->narrowed = NULL;
    self->budget = -1;
    const pl_status status = pl_minimal_set(count, try_chosen, self, chosen, err);
    culprits->passes.count = 1;
    for (size_t k = 0; k < count; k++) {
        pl_needed *pass = &culprits->passes.at[k + 1];
        if (chosen[k])
            culprits->passes.at[culprits->passes.count++] = *pass;
        else
            PL_VEC_FREE(&pass->items);
    }
    free(chosen);
    return status;
}

/* What a pass makes depends on what was skipped before it, so the latest trial is asked. */
static pl_status narrow_earlier_passes(search *self, pl_error *err)
{
    pl_culprits *culprits = self->culprits;
    PL_TRY(drop_earlier_passes(self, err));
    for (size_t k = 1; k < culprits->passes.count; k++) {
        const pl_observation *latest =
            culprits->seen.findings.faults.count ? &culprits->seen : &self->lab->first;
        add_made(latest, culprits->passes.at[k].label, &self->candidates);
        PL_TRY(narrow(self, &culprits->passes.at[k], BUDGET_OF_EARLIER_PASS, err));
    }
    return PL_OK;
}

/* One more compile, without `left_out`, that dumps the passes concerned. */
static pl_status compile_dumped(search *self, const pl_needed *left_out, bool *fails, pl_error *err)
{
    pl_culprits *culprits = self->culprits;
    pl_names items = {0}, dumped = {0};
    gather(culprits, left_out, NULL, &items);
    for (size_t k = 1; k < culprits->passes.count; k++)
        if (!culprits->passes.at[k].is_whole)
            PL_PUSH(&dumped, culprits->passes.at[k].label);
    const pl_experiment experiment = {
        .rewrites = &items, .in_full = !left_out, .is_patient = !left_out, .dumped = &dumped};
    const pl_status status =
        pl_lab_try(self->lab, experiment, fails, left_out ? NULL : &culprits->seen, err);
    PL_VEC_FREE(&items);
    PL_VEC_FREE(&dumped);
    return status;
}

static pl_status search_once(search *self, bool across_passes, pl_error *err)
{
    start(self->lab, self->culprits);
    PL_TRY(narrow_failing_pass(self, err));
    if (across_passes)
        PL_TRY(narrow_earlier_passes(self, err));
    return compile_dumped(self, NULL, &self->culprits->is_confirmed, err);
}

/* A lowering also changes the graph in ways that cannot be skipped. Its rewrites show alone only
 * against its own result without them. */
static pl_status collect_graphs(search *self, pl_error *err)
{
    pl_culprits *culprits = self->culprits;
    for (size_t k = 0; k < culprits->passes.count; k++) {
        pl_needed *pass = &culprits->passes.at[k];
        for (pl_side side = PL_BEFORE; !pass->is_whole && side <= PL_AFTER; side++)
            pass->graph[side] = pl_lab_snapshot(self->lab, pass->label, side);
    }
    for (size_t k = 0; k < culprits->passes.count; k++) {
        pl_needed *pass = &culprits->passes.at[k];
        if (!pass->graph[PL_AFTER] || !pass->items.count ||
            !self->lab->options->plan.at[pass->position].pass->establishes)
            continue;
        bool fails;
        PL_TRY(compile_dumped(self, pass, &fails, err));
        pl_graph_free(pass->graph[PL_BEFORE]);
        pass->graph[PL_BEFORE] = pl_lab_snapshot(self->lab, pass->label, PL_AFTER);
    }
    return PL_OK;
}

pl_status pl_rewrites_bisect(pl_lab *lab, pl_culprits *culprits, pl_error *err)
{
    search self = {lab, culprits};
    PL_TRY(search_once(&self, true, err));
    /* The trials' short cuts misled: a pass was only slow, or an earlier one broke unseen. */
    if (!culprits->is_confirmed) {
        self.is_patient = true;
        PL_TRY(search_once(&self, pl_lab_failed_as(lab, PL_KIND_HANG), err));
    }
    return culprits->is_confirmed ? collect_graphs(&self, err) : PL_OK;
}

pl_status pl_rewrites_pin_rules(pl_lab *lab, pl_names *items, pl_error *err)
{
    pl_culprits culprits = {0};
    search self = {lab, &culprits};
    start(lab, &culprits);
    add_made(&lab->first, lab->label, &self.candidates);
    widen(&self.candidates, rule_of);
    const size_t rules = self.candidates.count;
    pl_needed *pass = &culprits.passes.at[0];
    const pl_status status = rules > 1 ? narrow(&self, pass, BUDGET_OF_FAILING_PASS, err) : PL_OK;
    if (status == PL_OK && !pass->is_whole && pass->items.count < rules) {
        for (size_t position = 0; position < lab->position; position++)
            PL_PUSH(items, pl_plan_label(&lab->options->plan, position));
        for (size_t i = 0; i < pass->items.count; i++)
            PL_PUSH(items, pass->items.at[i]);
    }
    PL_VEC_FREE(&self.candidates);
    pl_culprits_release(&culprits);
    return status;
}

void pl_culprits_release(pl_culprits *culprits)
{
    for (size_t k = 0; k < culprits->passes.count; k++) {
        pl_needed *pass = &culprits->passes.at[k];
        PL_VEC_FREE(&pass->items);
        pl_graph_free(pass->graph[PL_BEFORE]);
        pl_graph_free(pass->graph[PL_AFTER]);
    }
    PL_VEC_FREE(&culprits->passes);
    pl_observation_release(&culprits->seen);
    culprits->is_confirmed = false;
}

const char *pl_rewrites_value(const pl_names *items)
{
    return items->count ? pl_names_join(items, ",") : pl_intern(PL_NO_REWRITES);
}

const char *pl_culprits_value(const pl_culprits *culprits)
{
    pl_names items = {0};
    gather(culprits, NULL, NULL, &items);
    const char *value = pl_rewrites_value(&items);
    PL_VEC_FREE(&items);
    return value;
}
