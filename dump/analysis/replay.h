/* The parts of a program, and running them in turn. Private to the files that implement program.h.
 */
#ifndef PL_ANALYSIS_REPLAY_H
#define PL_ANALYSIS_REPLAY_H

#include "analysis/program.h"

/* Where a port gets or leaves its tensor. */
typedef struct pl_connection {
    const pl_ints *slots; /* never empty */
    int updated_incast;   /* for an outcast that is an incast's memory, its position; else -1 */
} pl_connection;

/* A function that was dumped. */
typedef struct pl_routine {
    const pl_series *series;
    pl_graph *first;      /* its earliest snapshot, or NULL if that cannot be read */
    pl_environment names; /* of its ports */
    PL_VEC(pl_connection) incasts, outcasts;
    const pl_flow *flow; /* the one that runs it, or NULL */
} pl_routine;

struct pl_program {
    const pl_history *history;
    PL_VEC(pl_routine) routines; /* by series */
    PL_VEC(pl_flow *) flows;
    pl_map routine_by_statement;
    pl_map argument_by_slot;
    pl_unknowns unknowns;
    const pl_flow *flow; /* NULL if the program cannot be run as a whole */
    pl_status status;    /* then why not; PL_OK for a lone graph */
    const char *problem;
    const char *flow_problem; /* why a control-flow file could not be read, or NULL */
    pl_names damage;
};

/* The snapshot of one function at a stage, whose `series` and `graph` are ignored. */
pl_status pl_series_load_stage(const pl_history *history, const pl_series *series,
                               const pl_stage *stage, pl_graph **graph, pl_error *err);

/* Sees a routine's environment just before it runs. Setting *stop ends the replay. */
typedef pl_status pl_replay_watcher(void *context, const pl_routine *routine,
                                    const pl_environment *environment, bool *stop, pl_error *err);

typedef struct pl_replay {
    const pl_program *program;
    pl_graph *const *graphs;     /* by routine */
    pl_environment *environment; /* the arguments, all with values; outputs are written there */
    pl_mode mode;
    pl_replay_watcher *watch; /* may be NULL */
    void *context;
    const pl_run_options *options; /* for an observer or a rounder; may be NULL */
    /* What it found. */
    int64_t runs, work;
    bool guessed;
    const pl_routine *stopped_in;
    pl_run last; /* for its sites; there is nothing to release */
} pl_replay;

pl_status pl_replay_run(pl_replay *replay, pl_error *err);

/* The position of the incast whose memory an outcast is, through ops in place; else -1. */
int pl_outcast_updated_incast(const pl_function *function, size_t position);

#endif
