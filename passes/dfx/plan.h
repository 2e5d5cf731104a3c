/* Which passes a compile runs, in what order, and what the wrapper does around each. */
#ifndef PL_DFX_PLAN_H
#define PL_DFX_PLAN_H

#include "base/file.h"
#include "dfx/pass.h"

/* PyPTO's per-pass keys. */
enum {
    PL_PRINT_GRAPH = 1 << 0, /* text snapshots */
    PL_DUMP_GRAPH = 1 << 1,  /* JSON snapshots */
    PL_PRE_CHECK = 1 << 2,
    PL_POST_CHECK = 1 << 3,
    PL_HEALTH_CHECK = 1 << 4,
    PL_DISABLE_PASS = 1 << 5,

    PL_SNAPSHOTS = PL_PRINT_GRAPH | PL_DUMP_GRAPH,
    PL_DEFAULT_SWITCHES = PL_SNAPSHOTS | PL_PRE_CHECK | PL_POST_CHECK | PL_HEALTH_CHECK,
};

typedef struct pl_planned_pass {
    const pl_pass *pass;
    int index; /* the number in its folder's name */
    unsigned switches;
    bool is_last; /* the compile stops after it, whatever else is planned */
    bool is_inserted;
} pl_planned_pass;

/* Starts as {0}; release it with PL_VEC_FREE. */
typedef PL_VEC(pl_planned_pass) pl_plan;

/* Both append, with the next numbers and the default switches. */
void pl_plan_add(pl_plan *plan, const pl_pass *pass);
void pl_plan_add_pipeline(pl_plan *plan);
/* The pipeline, and then the passes of plugins. */
void pl_plan_add_known(pl_plan *plan);
/* One of those, in any letter case, or NULL. */
const pl_pass *pl_pass_named(const char *name);

/* By name in any letter case, Name@2, or number. */
pl_status pl_plan_find(const pl_plan *plan, const char *text, size_t *position, pl_error *err);
/* What finds it again: its name, or Name@2 where it is repeated. Interned. */
const char *pl_plan_label(const pl_plan *plan, size_t position);
/* Appends the passes of the pipeline that these names select. A name "A..B" is that stretch of the
 * pipeline, and either end may be left out. */
pl_status pl_plan_add_named(pl_plan *plan, const pl_names *names, pl_error *err);

/* Puts the named pass after another, and after any that were put there before. Later passes get the
 * next numbers. */
pl_status pl_plan_insert(pl_plan *plan, const char *name, const char *after, pl_error *err);

/* Drops the passes that a graph with these properties has behind it; the others keep their numbers.
 * Most passes leave no property, so `known` says how many are known to have run, or is 0. The last
 * pass always stays. Refuses a stage that the plan does not pass through. */
pl_status pl_plan_resume(pl_plan *plan, pl_properties properties, size_t known, pl_error *err);

/* Refuses, with the reason, a plan in which a pass would run without something that it needs. */
pl_status pl_plan_validate(const pl_plan *plan, pl_properties properties, pl_error *err);

/* Whether a pass of exactly this name is planned and not disabled. */
bool pl_plan_will_run(const pl_plan *plan, const char *name);

/* "tensor", "tile", "block" or "codegen"; NULL for a pass that is not in the pipeline. */
const char *pl_pass_stage(const pl_pass *pass);

#endif
