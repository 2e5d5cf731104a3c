/* What the groups of static rules share. */
#ifndef PL_JUDGE_RULES_RULE_H
#define PL_JUDGE_RULES_RULE_H

#include "judge/rules.h"

/* One group of rules at work on one function of a graph. */
typedef struct pl_rule_context {
    const pl_graph *graph;
    const pl_function *function;
    pl_findings *findings;
    int fault_count;
    bool undecided;
    bool shares_chip_memory; /* calls on different cores pass on-chip tensors to each other */
} pl_rule_context;

/* Reports a fault at `op`, which may be NULL. Gives NULL once the group has reported enough. */
pl_finding *pl_rule_fail(pl_rule_context *cx, const char *kind, const pl_op *op, const char *format,
                         ...) PL_PRINTF(4, 5);
/* Only the group's first reason is kept. */
void pl_rule_give_up(pl_rule_context *cx, const char *reason);

/* An op to blame for a tensor: its first producer that writes, else its first consumer, or NULL. */
const pl_op *pl_tensor_culprit(const pl_tensor *tensor);
/* Whether it is an incast, or some op writes it. */
bool pl_tensor_is_fed(const pl_tensor *tensor);
/* Whether the leaf's on-chip tensors carry addresses, which a vendor's text files leave out. */
bool pl_leaf_has_addresses(const pl_function *leaf);
/* A spill: DDR that is private to a leaf and has a place of its own. */
bool pl_tensor_is_spill(const pl_tensor *tensor);
/* A mixed leaf of the Ascend 950 spreads over two vector cores, each with its own UB. */
bool pl_op_on_second_core(const pl_op *op);
bool pl_has_cross_core_flags(const pl_function *leaf);

void pl_check_structure(pl_rule_context *cx);
void pl_check_opaque(pl_rule_context *cx); /* the only rules for an opaque graph */
void pl_check_types(pl_rule_context *cx);
void pl_check_partition(pl_rule_context *cx);
void pl_check_aliases(pl_rule_context *cx);
void pl_check_buffers(pl_rule_context *cx);
void pl_check_memory(pl_rule_context *cx);
void pl_check_workspace(pl_rule_context *cx);
void pl_check_sync(pl_rule_context *cx);

#endif
