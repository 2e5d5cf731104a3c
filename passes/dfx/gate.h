/* The wrapper's side of the rewrite gate and of the checks. Passes see only pass.h. */
#ifndef PL_DFX_GATE_H
#define PL_DFX_GATE_H

#include "dfx/pass.h"
#include "judge/finding.h"

/* What a pass asks to do. */
typedef struct pl_rewrite {
    const char *pass, *rule;
    pl_function *function;
    const pl_op *anchor; /* may be NULL in a required one */
    const char *name;    /* only for a filter; see rewrite_names.h */
} pl_rewrite;

typedef struct pl_namer pl_namer;

/* Sees every optional rewrite, and returns false to skip it. */
typedef bool pl_rewrite_filter(void *context, const pl_rewrite *rewrite);

/* One run of one pass. Starts as {0}, with the first four fields filled in. */
typedef struct pl_gate {
    const char *pass;
    pl_rewrite_filter *filter;
    void *filter_context;
    pl_namer *namer; /* may be NULL */

    pl_rewrite current;
    int64_t made, skipped;
    int64_t most_ops; /* that a function may ever have had; 0 for no limit */
    pl_text remarks;
    bool indexed;    /* whether `unstable` is filled; see edit.c */
    pl_map unstable; /* raw tensors that are aliased or worked on in place */
} pl_gate;

/* Runs the pass, then clears the stamps and the scratch memory that it leaves. */
pl_status pl_gate_run_pass(pl_pass_context *cx, const pl_pass *pass);
/* Runs a check, which may be NULL, and appends its failures with this kind. True if it had none. */
bool pl_gate_run_check(pl_pass_context *cx, pl_pass_check *check, const char *kind,
                       pl_finding_list *faults);
void pl_gate_release(pl_gate *gate);

#endif
