/* A graph with the inputs on which it fails, and the ways to make one smaller. Ops and tensors keep
 * their magics. A smaller case need not be valid: whoever tries it finds out. */
#ifndef PL_SEARCH_CASE_H
#define PL_SEARCH_CASE_H

#include "base/file.h"
#include "exec/environment.h"

typedef struct pl_case {
    pl_graph *graph;     /* without a ROOT */
    bool has_data;       /* if not, a compile generates the inputs */
    pl_environment data; /* by the ports' symbols */
    pl_array *values;    /* by tensor slot, once recorded */
    bool ran;
} pl_case;

/* Copies both. `data` may be NULL. */
pl_case *pl_case_new(const pl_graph *graph, const pl_environment *data);
void pl_case_free(pl_case *self);
/* The whole buffer that a tensor holds after a run in device mode, or NULL if that is not known. */
const pl_array *pl_case_value(pl_case *self, const pl_tensor *tensor);
/* Whether it has data, and runs on them. */
bool pl_case_runs(pl_case *self);

typedef struct pl_case_size {
    int64_t ops; /* not counting constants */
    int64_t outputs;
    int64_t elements; /* of inputs and constants */
} pl_case_size;
pl_case_size pl_case_measure(const pl_case *self);

/* Writes the short form under a comment, with large constants in a store beside it. */
pl_status pl_case_write_graph(const pl_case *self, const char *path, const char *comment,
                              pl_error *err);
/* Replaces the folder. */
pl_status pl_case_write_data(pl_case *self, const char *folder, bool with_outputs, pl_error *err);

typedef enum pl_fate {
    PL_FATE_KEEP,
    PL_FATE_CUT,   /* its results become inputs, or constants if they depend on no input */
    PL_FATE_INPUT, /* they become inputs in any case */
} pl_fate;

/* Each of these gives a new case, or NULL if it makes no sense. */

/* `fates` is by op slot. Results that lose their readers become outputs. */
pl_case *pl_case_cut(pl_case *self, const pl_fate *fates);
pl_case *pl_case_without_output(pl_case *self, size_t position);
/* Has the readers of an op's result read one of its inputs instead. */
pl_case *pl_case_bypass(pl_case *self, const pl_op *op, int input);

/* Some axes of the inputs and constants. */
typedef struct pl_axes {
    int64_t extent;
    int from_end;   /* 1 for the last axis; 0 for any */
    int64_t tensor; /* a magic, or PL_NO_MAGIC for any */
} pl_axes;
/* Keeps `extent` elements along them, from `start` on, and derives all other shapes anew. */
pl_case *pl_case_shrink(const pl_case *self, pl_axes axes, int64_t start, int64_t extent);

/* Whether nothing but the environment or a CONSTANT gives the tensor its value. */
static inline bool pl_tensor_is_given(const pl_tensor *tensor)
{
    const pl_op *producer = pl_tensor_producer(tensor);
    return producer ? producer->opcode == PL_OP_CONSTANT : tensor->is_incast;
}

#endif
