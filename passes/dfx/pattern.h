/* Rewrites by rule: a tree of ops to find, an objection to raise, and what to put in its place.
 * The matcher looks only through pl_tensor_definition, so a match is safe to reason about as
 * values. */
#ifndef PL_DFX_PATTERN_H
#define PL_DFX_PATTERN_H

#include "dfx/pass.h"
#include "ops/ops.h"

enum { PL_PATTERN_INPUTS = 3, PL_PATTERN_SLOTS = 4 };

typedef struct pl_pattern {
    pl_opcode opcode; /* PL_OP_UNKNOWN for any op of `family` */
    pl_op_family family;
    int slot;      /* where the match keeps the op; the root's is 0 */
    bool optional; /* if it is not there, inputs[0] must match in its place */
    bool shared;   /* its result may have readers outside the match */
    /* NULL matches anything. The two inputs of an op that commutes are tried both ways round. */
    const struct pl_pattern *inputs[PL_PATTERN_INPUTS];
} pl_pattern;

typedef struct pl_match {
    pl_pass_context *cx;
    pl_function *function;
    pl_op *ops[PL_PATTERN_SLOTS]; /* NULL for an optional op that is not there */
    bool swapped;                 /* the root's inputs matched the other way round */
} pl_match;

/* An objection that is too ordinary to deserve a remark. */
#define PL_QUIETLY ""

typedef struct pl_rule {
    const char *name;
    const pl_pattern *pattern;
    /* NULL to go ahead, else why not, for the pass's log. It may be left out. */
    const char *(*objection)(const pl_match *match);
    /* Runs inside a rewrite whose parents are the matched ops. It must make the graph simpler, as
     * the rules are tried again on whatever op then gives the root's result. */
    pl_status (*rewrite)(const pl_match *match);
} pl_rule;

/* One sweep over the entry function, producers first. `rules` ends in {0}. */
pl_status pl_apply_rules(pl_pass_context *cx, const pl_rule *rules);
/* For a post-check: fails at each op that the rule would still rewrite, unless some were skipped.
 */
void pl_check_rule_is_spent(pl_check_context *check, const pl_graph *graph, const pl_rule *rule);

#endif
