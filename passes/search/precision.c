#include "search/precision.h"

#include "dfx/config.h"
#include "search/minimal_set.h"
#include "search/origins.h"

#include <math.h>

/* What runs. `graph` is the compiled one, or NULL. */
typedef struct build {
    pl_graph *graph;
    pl_subject subject;
    pl_narrowing narrowing;
} build;

/* The caller frees the graph whatever the status. `findings` may be NULL. */
static pl_status make_build(const pl_narrowed *narrowed, build *out, pl_findings *findings,
                            pl_error *err)
{
    *out = (build){NULL, narrowed->subject, narrowed->narrowing};
    if (!narrowed->compile)
        return PL_OK;
    pl_compile_options options = *narrowed->compile;
    options.tuning.keep_fp32 = narrowed->narrowing.keep_fp32;
    options.progress = NULL;
    size_t casts;
    if (narrowed->stops_at_casts && pl_plan_find(&options.plan, "AutoCast", &casts, NULL) == PL_OK)
        options.plan.count = casts + 1;
    out->subject.graph = out->graph = pl_graph_clone(narrowed->subject.graph);
    pl_compile_result result;
    const pl_status status = pl_compile(out->graph, &options, &result, err);
    if (findings && status == PL_FAULT)
        pl_findings_append(findings, &result.findings);
    pl_compile_result_release(&result);
    if (pl_graph_has(out->graph, PL_PROP_NARROWED) && pl_plan_will_run(&options.plan, "AutoCast"))
        out->narrowing.precision = PL_FP32;
    return status == PL_UNDECIDED ? PL_OK : status;
}

pl_status pl_narrowed_examine(const pl_narrowed *narrowed, double tolerance, pl_overflow *overflow,
                              pl_error *err)
{
    build made;
    pl_status status = make_build(narrowed, &made, &overflow->findings, err);
    if (status == PL_OK)
        status = pl_overflow_find(&made.subject, made.narrowing, tolerance, overflow, err);
    pl_graph_free(made.graph);
    return status == PL_FAULT ? PL_OK : status;
}

typedef struct search {
    const pl_narrowed *narrowed;
    double tolerance;
    pl_outcome ideal;
    pl_names origins;
    bool compiles_all; /* a set must hold after the whole pipeline too */
    double distance;   /* of the last run */
    int64_t tests;
} search;

static const char *joined(const search *self, const bool *chosen)
{
    pl_names kept = {0};
    if (self->narrowed->narrowing.keep_fp32)
        PL_PUSH(&kept, self->narrowed->narrowing.keep_fp32);
    for (size_t k = 0; k < self->origins.count; k++)
        if (!chosen || chosen[k])
            PL_PUSH(&kept, self->origins.at[k]);
    const char *list = pl_origins_join(&kept);
    PL_VEC_FREE(&kept);
    return list;
}

/* A compile that fails gives no outputs. */
static pl_status run_once(const pl_narrowed *narrowed, pl_mode mode, pl_outcome *outcome,
                          pl_error *err)
{
    build made;
    pl_error ignored;
    pl_status status = PL_OK;
    if (make_build(narrowed, &made, NULL, &ignored) == PL_OK)
        status = pl_overflow_run(&made.subject, made.narrowing, mode, outcome, err);
    pl_graph_free(made.graph);
    return status;
}

static pl_status measure(search *self, const pl_narrowed *narrowed, bool *holds, pl_error *err)
{
    pl_outcome outcome = {0};
    const pl_status status = run_once(narrowed, PL_DEVICE, &outcome, err);
    self->distance = pl_outcomes_distance(&self->ideal, &outcome);
    *holds = self->distance <= self->tolerance;
    pl_outcome_release(&outcome);
    return status;
}

static int64_t count_chosen(const search *self, const bool *chosen)
{
    int64_t count = 0;
    for (size_t k = 0; k < self->origins.count; k++)
        count += !chosen || chosen[k];
    return count;
}

/* NULL chooses them all. */
static pl_status test(void *context, const bool *chosen, bool *holds, pl_error *err)
{
    search *self = context;
    pl_narrowed trial = *self->narrowed;
    trial.narrowing.keep_fp32 = joined(self, chosen);
    if (trial.compile && trial.compile->progress)
        trial.compile->progress(NULL,
                                pl_intern_format("trial %lld, of a set of ops to keep in FP32",
                                                 (long long)++self->tests),
                                count_chosen(self, chosen), (int64_t)self->origins.count);
    PL_TRY(measure(self, &trial, holds, err));
    trial.stops_at_casts = false;
    return *holds && self->compiles_all ? measure(self, &trial, holds, err) : PL_OK;
}

/* Leaves just the origins of a minimal set. */
static pl_status shrink(search *self, pl_error *err)
{
    bool *chosen = PL_NEW(bool, self->origins.count + 1), holds_with_none = false;
    pl_status status = test(self, chosen, &holds_with_none, err);
    if (status == PL_OK && !holds_with_none)
        status = pl_minimal_set(self->origins.count, test, self, chosen, err);
    size_t kept = 0;
    for (size_t k = 0; k < self->origins.count; k++)
        if (chosen[k])
            self->origins.at[kept++] = self->origins.at[k];
    self->origins.count = kept;
    free(chosen);
    return status;
}

/* Tiling rounds partial sums too, so a set that is enough before it may not be after. Then the
 * search is made again, with the dearer test. */
static pl_status confirm(search *self, const pl_overflow *overflow, pl_fix *fix, pl_error *err)
{
    self->compiles_all = true;
    PL_TRY(test(self, NULL, &fix->holds_compiled, err));
    if (fix->holds_compiled)
        return PL_OK;
    pl_names first = self->origins;
    self->origins = (pl_names){0};
    pl_origins_collect(overflow, self->narrowed->subject.graph, &self->origins);
    pl_status status = test(self, NULL, &fix->holds_compiled, err);
    if (status == PL_OK && fix->holds_compiled) {
        PL_VEC_FREE(&first);
        return shrink(self, err);
    }
    PL_VEC_FREE(&self->origins);
    self->origins = first;
    self->compiles_all = false;
    return status;
}

static pl_status find(search *self, const pl_overflow *overflow, pl_fix *fix, pl_error *err)
{
    PL_TRY(run_once(self->narrowed, PL_IDEAL, &self->ideal, err));
    pl_origins_collect(overflow, self->narrowed->subject.graph, &self->origins);
    fix->candidates = self->origins.count;
    PL_TRY(test(self, NULL, &fix->found, err));
    fix->distance = self->distance;
    if (!fix->found)
        return PL_OK;
    PL_TRY(shrink(self, err));
    if (self->narrowed->stops_at_casts)
        PL_TRY(confirm(self, overflow, fix, err));
    bool holds;
    self->compiles_all = false;
    PL_TRY(test(self, NULL, &holds, err));
    fix->distance = self->distance;
    fix->keep_fp32 = joined(self, NULL);
    fix->added = self->origins.count;
    return PL_OK;
}

pl_status pl_fix_search(const pl_narrowed *narrowed, const pl_overflow *overflow, pl_fix *fix,
                        pl_error *err)
{
    search self = {narrowed, overflow->tolerance};
    *fix = (pl_fix){.distance = INFINITY};
    /* Ideal outputs that are themselves NaN are nothing to aim for. */
    const pl_status status = overflow->is_wrong_anyway ? PL_OK : find(&self, overflow, fix, err);
    pl_outcome_release(&self.ideal);
    PL_VEC_FREE(&self.origins);
    return status;
}
