/* The loops and branches that decide which function of a program runs when. */
#ifndef PL_EXEC_FLOW_H
#define PL_EXEC_FLOW_H

#include "exec/environment.h"

/* Readers refuse deeper nesting, which is what makes recursion over a flow safe. */
enum { PL_FLOW_MAX_DEPTH = 64 };
/* Iterations of all the loops of one walk together. */
enum { PL_MAX_LOOP_TRIPS = 1000000 };

typedef enum pl_flow_kind { PL_FLOW_RUN, PL_FLOW_LOOP, PL_FLOW_BRANCH } pl_flow_kind;

/* Strings are interned. */
typedef struct pl_statement {
    pl_flow_kind kind;
    const char *name;         /* the function that runs, or the loop's symbol */
    uint64_t hash, root_hash; /* of that function, and of its ROOT or 0 */
    const pl_sym *begin, *end, *step;
    const pl_sym *condition;
    struct pl_statement *body, *otherwise, *next;
} pl_statement;

/* Starts as {0}. */
typedef struct pl_flow {
    pl_statement *first;
    PL_VEC(pl_statement *) statements; /* all of them, at any depth */
} pl_flow;

/* The caller links it in. */
pl_statement *pl_flow_add(pl_flow *flow, pl_statement statement);
void pl_flow_release(pl_flow *flow);

static inline bool pl_statement_runs(const pl_statement *statement, const pl_function *function)
{
    return statement->kind == PL_FLOW_RUN &&
           (statement->hash == function->hash ||
            (statement->root_hash != 0 && statement->root_hash == function->hash));
}

/* Any status but PL_OK ends the walk with it. */
typedef pl_status pl_flow_visitor(void *context, const pl_statement *run, pl_error *err);

typedef struct pl_walk {
    /* Gives the arguments, and holds the indexes of the enclosing loops during a visit. A loop
     * whose symbol it binds beforehand makes only that iteration. */
    pl_environment *environment;
    pl_flow_visitor *visit; /* may be NULL */
    void *context;
    int64_t trips_left; /* past them the walk is PL_BAD_INPUT */
    bool skips_middles; /* a long loop makes only its first and last few iterations */
} pl_walk;

pl_status pl_flow_walk(const pl_flow *flow, pl_walk *walk, pl_error *err);

#endif
