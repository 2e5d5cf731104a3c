/* Catches a pass that crashes, exits or never returns. A process in that state cannot be trusted
 * to write a file, so it notes where it was and replaces itself with a fresh start of the same
 * command. That compile stops short of the pass, and reports it. A debugger sees the signal first.
 * Signals belong to the process, so only one pass at a time can be guarded. */
#ifndef PL_DFX_GUARD_H
#define PL_DFX_GUARD_H

#include "dfx/gate.h"

#define PL_KIND_CRASH "crash"
#define PL_KIND_HANG "hang"

typedef enum pl_death_cause {
    PL_DEATH_NONE,
    PL_DEATH_SIGNAL,
    PL_DEATH_EXIT,
    PL_DEATH_TIMEOUT,
    PL_DEATH_GROWTH,
} pl_death_cause;

/* It crosses to the new process, so it holds no pointer. */
typedef struct pl_death {
    pl_death_cause cause;
    int code; /* the signal, or the exit status */
    int pass_index;
    double seconds;  /* that it was allowed */
    bool in_checks;  /* the pass itself had returned */
    int64_t rewrite; /* the number of the latest, or 0 */
    int64_t anchor;  /* its magic, or PL_NO_MAGIC */
    int leaf;        /* the anchor's program id, or -1 */
    char rule[64], opcode[72];
} pl_death;

typedef struct pl_guard {
    char **argv;    /* NULL turns the guard off */
    double seconds; /* of processor time for each pass; 0 for no limit */
    bool is_chosen; /* by the user; then a pass that sleeps is stopped too, somewhat later */
    pl_death death; /* of the process that this one replaced */
} pl_guard;

/* Turns the guard on, and picks up the death. */
void pl_guard_init(pl_guard *guard, char **argv);

/* `seconds` is the limit for this pass. */
void pl_guard_enter(const pl_guard *guard, int pass_index, double seconds, const pl_gate *gate);
/* The pass has returned. What it did to memory can still bring the checks down. */
void pl_guard_enter_checks(void);
void pl_guard_leave(void);
/* Ends the guarded pass as one that adds ops without end. Returns if none is guarded. */
void pl_guard_stop_growth(void);
/* Ends the guarded pass as one that tried to end the process. Returns if none is guarded. */
void pl_guard_stop_exit(int status);

static inline bool pl_guard_died_in(const pl_guard *guard, int pass_index)
{
    return guard->death.cause != PL_DEATH_NONE && guard->death.pass_index == pass_index;
}

/* Appends the finding for the death. `before` is the graph that the pass was given. */
void pl_guard_report(const pl_guard *guard, const pl_graph *before, pl_finding_list *faults);

#endif
