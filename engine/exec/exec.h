/* The interpreter. It runs a graph of any stage, reading it as its properties say.
 * Runs share nothing and change neither graph nor, unless asked, environment, so any number can go
 * on at once. */
#ifndef PL_EXEC_EXEC_H
#define PL_EXEC_EXEC_H

#include "exec/environment.h"

/* One execution of an op. All NULL where there is none. */
typedef struct pl_site {
    const pl_function *function; /* the leaf, under a call */
    const pl_op *op;
    const pl_op *call; /* the ROOT's CALL, or NULL */
} pl_site;

/* Steps are numbered from 0 as they run. This stands for "no op of this run". */
enum { PL_NO_STEP = -1 };

/* A box that a step read or wrote. */
typedef struct pl_access {
    const pl_tensor *tensor;
    int64_t buffer;              /* equal for accesses to one buffer; unique within the run */
    int64_t offset[PL_MAX_RANK]; /* in the raw tensor, as evaluated */
    pl_array values;             /* dense, of the valid extent; for a write, what is there now */
    /* With `track_writers`, the step that last wrote each element before this step, else NULL.
     * Where another allocation has overwritten an address, that is the step that did it. */
    const int32_t *writers;
    const char *argument;  /* the incast or outcast whose buffer it is, or NULL */
    const pl_array *input; /* for an incast, all that it was given */
} pl_access;

/* An op that moved or computed data. Markers, aliasing ops and empty boxes make no step. */
typedef struct pl_run_step {
    int32_t index;
    pl_site site;
    /* In operand order, without scratch outputs. An atomic write also reads its destination. */
    const pl_access *reads, *writes;
    int read_count, write_count;
} pl_run_step;

/* What it is shown lasts only until it returns. Any status but PL_OK ends the run with it. */
typedef pl_status pl_observer(void *context, const pl_run_step *step, pl_error *err);

typedef enum pl_rounded {
    PL_ROUNDED_RESULT,
    PL_ROUNDED_CONSTANT,
    PL_ROUNDED_SCALAR,
    PL_ROUNDED_OPERAND, /* only with `rounds_operands` */
} pl_rounded;

/* Exact values that are about to be stored as their array's type. */
typedef struct pl_rounding {
    pl_site site;
    pl_rounded what;
    pl_array *values;
    const pl_array *inputs; /* for a result, what it was computed from */
    int input_count;
    const double *stored; /* for a constant, its device values; else NULL */
    int operand;          /* for an operand, its position */
} pl_rounding;

/* Rounds in the interpreter's place, in either mode. It must leave unwritten marks alone. */
typedef void pl_rounder(void *context, const pl_rounding *rounding);

/* 8 GiB, or half of the machine's memory if that is less. */
int64_t pl_default_memory_limit(void);

typedef struct pl_run_options {
    pl_mode mode;
    bool track_writers;
    pl_observer *observer; /* may be NULL */
    void *context;
    int64_t memory_limit; /* bytes of live buffers; 0 for the default */
    /* Outcasts that have values in the environment are written there, and not copied into the run.
     * A loop then costs what it writes, not the size of its outputs each time. */
    bool in_place;
    pl_rounder *rounder;  /* may be NULL; it shares `context` */
    bool rounds_operands; /* it also gets a copy of each FP32 operand of a kernel */
} pl_run_options;

typedef struct pl_outcast {
    const char *name;
    pl_array array;   /* the whole buffer; pl_is_unwritten() where it holds nothing */
    int32_t *writers; /* with `track_writers`, the step that last wrote each element */
    bool touched;     /* an op wrote to it, or it is an incast's memory */
} pl_outcast;

typedef struct pl_run {
    PL_VEC(pl_outcast) outcasts; /* by position; empty unless the run succeeded */
    PL_VEC(pl_site) steps;       /* with `track_writers`, by step number, on failure too */
    int64_t step_count;
    int64_t peak_bytes;
    pl_site stopped_at; /* the op that a failure is about, if any */
    bool out_of_bounds; /* that failure is an access outside a buffer */
    /* The first op whose valid extent no file records, so that it was guessed. Wrong values in such
     * a run prove nothing. */
    pl_site guessed;
    /* The first read of an unwritten element. That alone is no fault, but it explains one that
     * reaches an outcast. `overwriter` had put another allocation's data at that address. */
    struct {
        pl_site reader, overwriter;
        const pl_tensor *tensor;
    } unwritten;
    const char *changed_input; /* one that was written to, and is no outcast's memory; or NULL */
    /* Ideal mode met bytes read as another type, so its values are only as exact as device mode's.
     */
    bool reinterpreted;
    bool rounded_integers; /* an op gave an integer past 2^53 */
} pl_run;

/* Release `run` whatever the status; it points into the graph.
 * PL_FAULT: an access out of bounds, operands that do not fit, a cycle.
 * PL_UNDECIDED: an opcode, symbol or leaf that is not known, or something that the file lacks.
 * PL_BAD_INPUT: an argument that is missing or has the wrong shape, or the memory limit.
 * The message starts with the site, as pl_site_text gives it, when there is one. */
pl_status pl_execute(const pl_graph *graph, const pl_environment *environment,
                     const pl_run_options *options, pl_run *run, pl_error *err);
void pl_run_release(pl_run *run);

/* A measure of its cost that is the same on every machine: ops, steps and kilobytes. */
static inline int64_t pl_run_work(const pl_graph *graph, const pl_run *run)
{
    return pl_graph_op_count(graph) + run->step_count + run->peak_bytes / 1024;
}

/* As pl_op_origin; in a shared leaf, it is that of this call. */
const char *pl_site_origin(pl_site site);
/* "!10007 COPY_IN", or "!10007 COPY_IN in leaf 2, called by !10001". Interned. */
const char *pl_site_text(pl_site site);

#endif
