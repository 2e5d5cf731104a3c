/* Each trial of a search is a `passloupe compile` of its own, started afresh: a pass may crash or
 * hang in it, and a child that is only forked deadlocks in OpenMP. This is how the two talk. */
#ifndef PL_SEARCH_WORKER_H
#define PL_SEARCH_WORKER_H

#include "dfx/compile.h"

typedef struct pl_made_rewrite {
    const char *name;
    pl_suspect anchor; /* its opcode is NULL if there is none */
} pl_made_rewrite;
typedef PL_VEC(pl_made_rewrite) pl_made_rewrites;

/* What one trial showed. Starts as {0}. */
typedef struct pl_observation {
    const char *refusal; /* what the worker printed, if it came to no verdict */
    pl_findings findings;
    int64_t death_code;    /* the signal or the exit status that ended a pass */
    int64_t microseconds;  /* of the slowest pass that returned */
    pl_made_rewrites made; /* the optional rewrites, each once, in order */
} pl_observation;

void pl_observation_release(pl_observation *seen);

/* `words` are the arguments of compile, and `folder` is for scratch files. `seen` starts as {0}. */
pl_status pl_worker_run(const char *folder, const pl_names *words, int verify_from,
                        pl_observation *seen, pl_error *err);

/* Whether this process is a worker. If so, it calls pl_worker_compile instead of pl_compile. */
bool pl_is_worker(void);
pl_status pl_worker_compile(pl_graph *graph, pl_compile_options options, pl_error *err);

#endif
