/* A depth-first walk back from each store. Of an op's operands, the one with the longest history is
 * made first, as the others would only wait in memory meanwhile. */
#include "block/block.h"
#include "block/dependences.h"
#include "block/schedule.h"

typedef struct walk {
    pl_function *leaf;
    pl_dependences graph;
    int *depth;
    int *position; /* by op slot */
    bool *listed;
    PL_VEC(int) stack;
} walk;

static bool is_store(const pl_op *op)
{
    for (int i = 0; i < op->output_count; i++)
        if (pl_tensor_is_on_chip(op->outputs[i]))
            return false;
    return true;
}

/* -1 once all that the op follows is listed. */
static int deepest_missing(const walk *self, int op)
{
    int deepest = -1;
    for (int k = self->graph.first.at[op]; k < self->graph.first.at[op + 1]; k++) {
        const int earlier = self->graph.earlier.at[k];
        if (!self->listed[earlier] && (deepest < 0 || self->depth[earlier] > self->depth[deepest]))
            deepest = earlier;
    }
    return deepest;
}

/* A sum comes before the operands that are added to it, however long their history: L0 cannot be
 * spilled, so they must not wait there. */
static int next_missing(const walk *self, int op)
{
    const pl_op *reader = self->graph.ops.at[op];
    const bool adds = reader->opcode == PL_OP_A_MULACC_B && reader->input_count > 2;
    const pl_op *sum = adds ? pl_tensor_producer(reader->inputs[2]) : NULL;
    return sum && !self->listed[self->position[sum->slot]] ? self->position[sum->slot]
                                                           : deepest_missing(self, op);
}

static void list(walk *self, int op)
{
    self->listed[op] = true;
    pl_op_place(self->leaf, self->graph.ops.at[op], NULL);
}

static void list_ready_stores(walk *self, const pl_op *producer)
{
    for (int i = 0; i < producer->output_count; i++) {
        if (!pl_tensor_is_on_chip(producer->outputs[i]))
            continue;
        PL_EACH_USE (use, producer->outputs[i]->consumers) {
            const int reader = self->position[use->op->slot];
            if (is_store(use->op) && !self->listed[reader] && deepest_missing(self, reader) < 0)
                list(self, reader);
        }
    }
}

static void list_with_history(walk *self, int goal)
{
    PL_PUSH(&self->stack, goal);
    while (self->stack.count) {
        const int op = self->stack.at[self->stack.count - 1];
        const int missing = next_missing(self, op);
        if (missing >= 0) {
            PL_PUSH(&self->stack, missing);
            continue;
        }
        self->stack.count--;
        if (!self->listed[op]) {
            list(self, op);
            list_ready_stores(self, self->graph.ops.at[op]);
        }
    }
}

void pl_order_for_memory(pl_function *leaf)
{
    const int count = leaf->op_count;
    walk self = {leaf,
                 pl_dependences_find(leaf, PL_BY_VALUE),
                 PL_NEW(int, count + 1),
                 PL_NEW(int, leaf->ops.count + 1),
                 PL_NEW(bool, count + 1),
                 {0}};
    for (int op = 0; op < count; op++) {
        const int deepest = deepest_missing(&self, op);
        self.depth[op] = deepest < 0 ? 0 : self.depth[deepest] + 1;
        self.position[self.graph.ops.at[op]->slot] = op;
    }
    for (int op = 0; op < count; op++)
        if (is_store(self.graph.ops.at[op]))
            list_with_history(&self, op);
    /* What no store needs, from its last op back, so that it too is made just in time. */
    for (int op = count - 1; op >= 0; op--)
        list_with_history(&self, op);
    pl_dependences_release(&self.graph);
    free(self.depth);
    free(self.position);
    free(self.listed);
    PL_VEC_FREE(&self.stack);
}
