/* The intermediate DDR buffers of a ROOT, and the calls that use them. Calls are numbered by their
 * place in the op list, which must be topological. */
#ifndef PL_BLOCK_WORKSPACE_H
#define PL_BLOCK_WORKSPACE_H

#include "ir/graph.h"

typedef PL_VEC(int) pl_call_numbers;

typedef struct pl_workspace_buffer {
    int64_t magic;
    int64_t bytes; /* a multiple of PL_WORKSPACE_ALIGN; -1 if only a run can tell */
    int first, last;
    pl_call_numbers writers;
    pl_call_numbers closers; /* when these calls are over, so are all that touch it */
} pl_workspace_buffer;

typedef struct pl_workspace {
    pl_op_list calls;
    PL_VEC(pl_workspace_buffer) buffers; /* in order of first use */
    pl_map index_by_magic;
} pl_workspace;

/* Leaves out the buffers of incasts, outcasts and constants. */
pl_workspace pl_workspace_survey(const pl_graph *graph);
void pl_workspace_release(pl_workspace *workspace);
/* The index of the tensor's buffer, or -1. */
int64_t pl_workspace_find(const pl_workspace *workspace, const pl_tensor *tensor);

/* A buffer takes over bytes of one that is dead by then in list order. Both are indexes. */
typedef struct pl_handover {
    size_t from, to;
} pl_handover;

/* Makes the same true in any order that the dependencies allow. Where they are not seen to imply a
 * handover, it adds a token to the calls. Gives the number of such handovers. */
size_t pl_workspace_order_calls(const pl_graph *graph, const pl_workspace *workspace,
                                const pl_handover *handovers, size_t count);

#endif
