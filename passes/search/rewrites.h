/* Finds the rewrites that alone make a pass fail, by skipping the others at the gate. One among N
 * costs log2(N) + 5 compiles, the lab's first included. */
#ifndef PL_SEARCH_REWRITES_H
#define PL_SEARCH_REWRITES_H

#include "search/lab.h"

/* What is needed of one pass. */
typedef struct pl_needed {
    size_t position; /* in the plan */
    const char *label;
    size_t candidates; /* how many optional rewrites it had made */
    bool is_whole;     /* the search gave up: the fault needs many of them */
    pl_names items;    /* of --rewrites */
    /* Without those rewrites, and with them. NULL for a whole pass, or one that dies. */
    pl_graph *graph[2];
} pl_needed;

/* Starts as {0}. */
typedef struct pl_culprits {
    PL_VEC(pl_needed) passes; /* the failing pass, then earlier ones, latest first */
    bool is_confirmed;        /* a last compile, with just these, failed alike */
    pl_observation seen;      /* that compile */
} pl_culprits;

/* For a lab in which a pass failed. Release `culprits` whatever the status. */
pl_status pl_rewrites_bisect(pl_lab *lab, pl_culprits *culprits, pl_error *err);
void pl_culprits_release(pl_culprits *culprits);

/* Appends the items of a --rewrites under which the failing pass applies only rules that its
 * failure needs, or nothing if it needs all that it applies. */
pl_status pl_rewrites_pin_rules(pl_lab *lab, pl_names *items, pl_error *err);

/* A value of --rewrites. Interned. */
const char *pl_rewrites_value(const pl_names *items);
const char *pl_culprits_value(const pl_culprits *culprits);

#endif
