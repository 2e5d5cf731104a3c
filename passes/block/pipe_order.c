/* List scheduling. The pipe that can start something soonest goes next, and of the ops that are
 * ready by then it takes the one that the list had first. O(n log n). */
#include "base/heap.h"
#include "block/dependences.h"
#include "block/schedule.h"
#include "ops/cost.h"
#include "ops/ops.h"

typedef struct pipe_state {
    int64_t free_at;
    pl_heap waiting; /* by the time at which their operands are there */
    pl_heap ready;
} pipe_state;

typedef struct op_state {
    int unfinished; /* of the ops that it follows */
    int64_t ready_at;
    PL_VEC(int) later;
} op_state;

typedef struct simulation {
    pl_dependences graph;
    op_state *ops;
    pipe_state pipes[PL_PIPE_UNKNOWN + 1];
} simulation;

static void offer(simulation *self, int op)
{
    pl_heap_push(&self->pipes[pl_op_pipe(self->graph.ops.at[op])].waiting, self->ops[op].ready_at,
                 op);
}

static int64_t next_start(const pipe_state *pipe)
{
    if (pipe->ready.count)
        return pipe->free_at;
    return pipe->waiting.count ? PL_MAX(pipe->free_at, pipe->waiting.at[0].key) : INT64_MAX;
}

/* NULL once every op has started. */
static pl_op *start_next(simulation *self)
{
    pipe_state *pipe = self->pipes;
    for (size_t i = 1; i < PL_COUNT_OF(self->pipes); i++)
        if (next_start(&self->pipes[i]) < next_start(pipe))
            pipe = &self->pipes[i];
    const int64_t now = next_start(pipe);
    while (pipe->waiting.count && pipe->waiting.at[0].key <= now)
        pl_heap_push(&pipe->ready, 0, pl_heap_pop(&pipe->waiting));
    if (!pipe->ready.count)
        return NULL;
    const int op = pl_heap_pop(&pipe->ready);
    pipe->free_at = now + pl_op_cycles(self->graph.ops.at[op]);
    for (size_t i = 0; i < self->ops[op].later.count; i++) {
        const int later = self->ops[op].later.at[i];
        self->ops[later].ready_at = PL_MAX(self->ops[later].ready_at, pipe->free_at);
        if (--self->ops[later].unfinished == 0)
            offer(self, later);
    }
    return self->graph.ops.at[op];
}

static pl_op_list simulate(const pl_function *leaf)
{
    const int count = leaf->op_count;
    simulation self = {
        pl_dependences_find(leaf, PL_BY_ADDRESS), PL_NEW(op_state, count + 1), {{0}}};
    for (int op = 0; op < count; op++) {
        for (int k = self.graph.first.at[op]; k < self.graph.first.at[op + 1]; k++) {
            PL_PUSH(&self.ops[self.graph.earlier.at[k]].later, op);
            self.ops[op].unfinished++;
        }
        if (!self.ops[op].unfinished)
            offer(&self, op);
    }
    pl_op_list order = {0};
    for (pl_op *op; (op = start_next(&self));)
        PL_PUSH(&order, op);
    for (int op = 0; op < count; op++)
        PL_VEC_FREE(&self.ops[op].later);
    for (size_t i = 0; i < PL_COUNT_OF(self.pipes); i++) {
        PL_VEC_FREE(&self.pipes[i].waiting);
        PL_VEC_FREE(&self.pipes[i].ready);
    }
    free(self.ops);
    pl_dependences_release(&self.graph);
    return order;
}

void pl_order_for_pipes(pl_pass_context *cx, pl_function *leaf)
{
    pl_op_list order = simulate(leaf);
    size_t same = 0;
    for (const pl_op *op = leaf->first_op; same < order.count && op == order.at[same];
         op = op->next)
        same++;
    if (same < order.count && pl_rewrite_begin(cx, leaf, "overlap-pipes", order.at[same]))
        for (size_t i = same; i < order.count; i++)
            pl_op_place(leaf, order.at[i], NULL);
    PL_VEC_FREE(&order);
}
