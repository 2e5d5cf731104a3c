/* A record of one ideal run, small enough to keep for every step: a digest of what the step wrote,
 * where it read and wrote, and which steps supplied it. */
#ifndef PL_JUDGE_BLAME_TRACE_H
#define PL_JUDGE_BLAME_TRACE_H

#include "exec/exec.h"

/* Stands for an array. Unlike a hash, it tolerates the rounding noise of a reordered sum. */
typedef struct pl_digest {
    uint64_t form; /* the count, and the places of what is not finite */
    double sum, mass;
} pl_digest;

bool pl_digests_agree(pl_digest a, pl_digest b);

typedef PL_VEC(int32_t) pl_step_numbers;

typedef struct pl_traced_step {
    pl_site site;
    pl_digest written, read; /* the latter ignores the order of the operands */
    const pl_ints *read_offset, *write_offset, *extent; /* of the first operand on each side */
    size_t first_source, source_count;                  /* in `sources` */
    int64_t unsupplied;                                 /* elements read that no step had written */
    bool computes;                                      /* it does more than move data */
    bool has_new_values; /* it wrote a value that the baseline holds nowhere */
} pl_traced_step;

/* Starts as {0}. */
typedef struct pl_trace {
    pl_run run;
    pl_status status;
    PL_VEC(pl_traced_step) steps;
    pl_step_numbers sources;
    pl_map by_site;
    const struct pl_trace *baseline;
    PL_VEC(int32_t) last_reader;
    PL_VEC(uint32_t) value_hashes; /* while a baseline runs */
    uint64_t *value_bits;          /* and afterwards: a bit for each value that it has seen */
    size_t value_bit_count;
} pl_trace;

/* A run that fails keeps its steps. `baseline` is a trace that was recorded without one. */
void pl_trace_record(pl_trace *trace, const pl_graph *graph, const pl_environment *environment,
                     const pl_trace *baseline);
void pl_trace_release(pl_trace *trace);
/* PL_NO_STEP if the site has no op, or made no step. */
int32_t pl_trace_step_at(const pl_trace *trace, pl_site site);

#endif
