/* The pass manager, and the wrapper that it puts around every pass. It takes the same path with
 * dumping on or off, and keeps no state between compiles. */
#ifndef PL_DFX_COMPILE_H
#define PL_DFX_COMPILE_H

#include "dfx/guard.h"
#include "dfx/plan.h"
#include "graph/run_record.h"
#include "judge/verifier.h"

/* The kinds of finding that only a compile has. */
#define PL_KIND_PRE_CHECK "pre_check"
#define PL_KIND_POST_CHECK "post_check"
#define PL_KIND_DISABLED "disabled"
#define PL_KIND_DUMP "dump"

/* Start from pl_compile_defaults. */
typedef struct pl_compile_options {
    pl_plan plan;
    pl_tuning tuning;
    bool verify;
    int verify_from; /* the number of a pass; those before it are judged together, as the input */
    pl_verifier_options verifier;
    pl_guard guard;
    pl_rewrite_filter *filter; /* may be NULL */
    void *filter_context;

    const char *dump;     /* the folder, or NULL to write nothing */
    const char *function; /* the name in its files; NULL for that of the graph's own function */
    bool only_changed;    /* keep no snapshots of a pass that changed nothing */
    pl_names command;     /* borrowed, for the run record */
    void (*progress)(void *context, const char *what, int64_t done, int64_t total); /* optional */
} pl_compile_options;

/* An empty plan, no narrowing, no verifying and no dump. */
static inline pl_compile_options pl_compile_defaults(void)
{
    return (pl_compile_options){.tuning.precision = PL_FP32, .verifier.recipe.seed = 1};
}

typedef struct pl_compile_result {
    pl_run_record record;
    pl_findings findings;    /* about the graph */
    pl_finding_list notices; /* about the compile: a disabled pass, a file not written */
    pl_text remarks;         /* of all passes, one a line */
    int dumped;              /* how many passes have snapshots */
} pl_compile_result;

/* Runs the plan on `graph`, in place. Release `result` whatever the status.
 * PL_FAULT and PL_UNDECIDED are the verdict of its findings, and the first fault ends the compile.
 * PL_BAD_INPUT, with a message: the plan or the folder was refused, or a pass met a stated limit.
 */
pl_status pl_compile(pl_graph *graph, const pl_compile_options *options, pl_compile_result *result,
                     pl_error *err);
void pl_compile_result_release(pl_compile_result *result);

#endif
