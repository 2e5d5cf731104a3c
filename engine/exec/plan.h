/* What the interpreter works out about a function before it runs it: the order of its ops, which
 * tensors share a buffer, and when each buffer dies. Private to exec/. */
#ifndef PL_EXEC_PLAN_H
#define PL_EXEC_PLAN_H

#include "exec/exec.h"

enum { PL_NO_PORT = -1 };

/* Older releases put every spill on the raw tensor of this magic. */
#define PL_SHARED_SPILL_MAGIC 0x3f000000

typedef struct pl_allocation {
    int64_t elements;        /* of the largest raw tensor on it whose shape is static */
    bool grows;              /* some raw tensor on it has a dynamic shape */
    bool pinned;             /* it lives to the end of the function */
    int port;                /* its first position among the incasts and then the outcasts */
    int first_use, last_use; /* positions in the order */
    /* Its addresses, if it has any. Allocations with one `owner` overlap on purpose. */
    pl_memory memory;
    pl_range bytes;
    int64_t owner;
} pl_allocation;

/* Two ports of a leaf that are one piece of memory. */
typedef struct pl_port_pair {
    int first, second;
} pl_port_pair;

/* Stores into one tensor may run in any order on the device. They run in this one. */
typedef enum pl_store_turn {
    PL_TURN_PLAIN,
    PL_TURN_ATOMIC,
    PL_TURN_STRAY, /* a plain store of a split-K partial sum: last, where it does the most harm */
    PL_TURN_COUNT,
} pl_store_turn;

typedef struct pl_plan {
    const pl_function *function;
    pl_op_list order;
    int *allocation_of; /* by tensor slot */
    PL_VEC(pl_allocation) allocations;
    PL_VEC(int) contested; /* allocations that share bytes with another while both are live */
    /* By raw slot, or NULL: the tensor at whose first element that raw tensor starts. */
    const pl_tensor **anchors;
    /* What a leaf's caller must know. */
    PL_VEC(pl_port_pair) joined_ports;
    pl_store_turn turn;
    uint64_t awaited_outcasts; /* bit k % 64: an expression reads the caller's outcast k */
} pl_plan;

/* `leaf_plans` gives a ROOT the plans of its leaves, by hash, and is NULL for a leaf. On failure
 * *culprit is the op at fault, if there is one. Release the plan whatever the status. */
pl_status pl_plan_make(pl_plan *plan, const pl_graph *graph, const pl_function *function,
                       const pl_map *leaf_plans, const pl_op **culprit, pl_error *err);
void pl_plan_release(pl_plan *plan);

/* The two halves of that. */
pl_status pl_plan_order(pl_plan *plan, const pl_graph *graph, const pl_map *leaf_plans,
                        const pl_op **culprit, pl_error *err);
void pl_plan_allocate(pl_plan *plan, const pl_graph *graph, const pl_map *leaf_plans);
void pl_plan_find_contested(pl_plan *plan);

static inline int pl_port_count(const pl_function *function)
{
    return (int)(function->incasts.count + function->outcasts.count);
}

static inline pl_tensor *pl_port_tensor(const pl_function *function, int port)
{
    const int incasts = (int)function->incasts.count;
    return port < incasts ? function->incasts.at[port].tensor
                          : function->outcasts.at[port - incasts].tensor;
}

/* The input whose contents the op updates where they lie, or -1. */
int pl_op_updated_input(const pl_op *op);
/* Whether the op reads the bytes of its input as another type. */
bool pl_op_reinterprets(const pl_op *op);
/* For a store of a split-K partial sum, the tensor that the sum starts from; else NULL. */
const pl_tensor *pl_store_sum_start(const pl_op *store);
/* Calls `visit` with each list of expressions that running the op may evaluate. */
typedef void pl_syms_visitor(void *context, const pl_syms *list);
void pl_op_visit_expressions(const pl_op *op, pl_syms_visitor *visit, void *context);

#endif
