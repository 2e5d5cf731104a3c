/* InsertSync orders every hazard between pipes, with no flag or barrier to spare. Linear.
 *
 * Each pipe has a clock: the last op of every pipe that it knows to be finished. A flag is set
 * right after the op that is waited for and carries its pipe's clock, so whatever it implies needs
 * no flag of its own.
 *
 * Setting an event that is still set would lose a signal, and list order does not prevent that, as
 * the setter may run far ahead. So an id is used again only when the setter knows that the last
 * wait on it is over. If none of the ids is, a BAR.ALL takes the flag's place. */
#include "block/block.h"
#include "block/dependences.h"
#include "judge/rules.h"
#include "ops/ops.h"

enum { PIPE_COUNT = PL_PIPE_UNKNOWN + 1, FIRST_EVENT = 1 };

/* For each pipe, a number of ops from the start of the list. Those of them on that pipe are meant.
 */
typedef struct pipe_clock {
    int upto[PIPE_COUNT];
} pipe_clock;

typedef struct flag {
    int after; /* the op that is waited for */
    pl_sync sync;
} flag;

typedef struct synchroniser {
    pl_pass_context *cx;
    pl_function *leaf;
    pl_dependences graph;
    pipe_clock known[PIPE_COUNT];
    pipe_clock *carried; /* by op: what a flag set right after it would tell */
    /* The op that last waited on each event, counted from 1. */
    int last_waiter[PIPE_COUNT][PIPE_COUNT][PL_EVENT_IDS];
} synchroniser;

static pl_pipe pipe_of(const synchroniser *self, int op)
{
    return pl_op_pipe(self->graph.ops.at[op]);
}

static void learn(pipe_clock *clock, const pipe_clock *news)
{
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
        clock->upto[pipe] = PL_MAX(clock->upto[pipe], news->upto[pipe]);
}

static pipe_clock needed_by(const synchroniser *self, int op)
{
    pipe_clock needed = {0};
    for (int k = self->graph.first.at[op]; k < self->graph.first.at[op + 1]; k++) {
        const int earlier = self->graph.earlier.at[k];
        int *upto = &needed.upto[pipe_of(self, earlier)];
        *upto = PL_MAX(*upto, earlier + 1);
    }
    return needed;
}

/* The latest op of another pipe that is needed and not known finished, or -1. Taking the latest
 * first is what leaves out implied flags: an earlier one can tell nothing about it. */
static int latest_unknown(const pipe_clock *needed, const pipe_clock *known, pl_pipe waiter)
{
    int latest = 0;
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
        if (pipe != (int)waiter && needed->upto[pipe] > known->upto[pipe])
            latest = PL_MAX(latest, needed->upto[pipe]);
    return latest - 1;
}

/* -1 if every id may still be set when the op `after` ends. */
static int free_event(const synchroniser *self, int after, pl_pipe waiter)
{
    const int *waiters = self->last_waiter[pipe_of(self, after)][waiter];
    for (int event = FIRST_EVENT; event < PL_EVENT_IDS; event++)
        if (!waiters[event] ||
            self->carried[after].upto[pipe_of(self, waiters[event] - 1)] >= waiters[event])
            return event;
    return -1;
}

static pl_op *add_marker(synchroniser *self, pl_opcode opcode, pl_sync sync)
{
    pl_op *marker = pl_op_add(self->leaf, opcode, NULL, 0, NULL, 0);
    marker->sync = sync;
    return marker;
}

static void add_flag(synchroniser *self, flag pair, int op)
{
    pl_op *awaited = self->graph.ops.at[pair.after];
    pl_rewrite_require(self->cx, self->leaf, "flag", self->graph.ops.at[op]);
    pl_rewrite_absorb(self->cx, awaited);
    pl_op *set = add_marker(self, PL_OP_SYNC_SRC, pair.sync);
    add_marker(self, PL_OP_SYNC_DST, pair.sync);
    if (awaited->next != set)
        pl_op_place(self->leaf, set, awaited->next);
    self->last_waiter[pair.sync.setter][pair.sync.waiter][pair.sync.event] = op + 1;
}

static void add_barrier(synchroniser *self, pl_opcode opcode, pl_pipe pipe, int op)
{
    pl_rewrite_require(self->cx, self->leaf, "barrier", self->graph.ops.at[op]);
    add_marker(self, opcode, (pl_sync){pipe, pipe, 0});
}

static void drain(synchroniser *self, int op)
{
    add_barrier(self, PL_OP_BAR_ALL, PL_PIPE_ALL, op);
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
        for (int other = 0; other < PIPE_COUNT; other++)
            self->known[pipe].upto[other] = op;
}

static void wait_for_other_pipes(synchroniser *self, int op, const pipe_clock *needed,
                                 pl_pipe waiter)
{
    flag flags[PIPE_COUNT];
    int count = 0;
    for (int after; (after = latest_unknown(needed, &self->known[waiter], waiter)) >= 0;) {
        const int event = free_event(self, after, waiter);
        if (event < 0) {
            drain(self, op);
            return;
        }
        flags[count++] = (flag){after, {pipe_of(self, after), waiter, event}};
        learn(&self->known[waiter], &self->carried[after]);
    }
    for (int i = 0; i < count; i++)
        add_flag(self, flags[i], op);
}

/* Only the vector and matrix units start an op before their last one is done. */
static void wait_for_own_pipe(synchroniser *self, int op, const pipe_clock *needed, pl_pipe pipe)
{
    const bool overlaps =
        pipe == PL_PIPE_M || (pipe == PL_PIPE_V && self->cx->graph->platform.needs_vector_barrier);
    if (!overlaps || needed->upto[pipe] <= self->known[pipe].upto[pipe])
        return;
    add_barrier(self, pipe == PL_PIPE_M ? PL_OP_BAR_M : PL_OP_BAR_V, pipe, op);
    self->known[pipe].upto[pipe] = op;
}

static pl_status synchronise_leaf(pl_pass_context *cx, pl_function *leaf)
{
    const int count = leaf->op_count;
    synchroniser self = {.cx = cx,
                         .leaf = leaf,
                         .graph = pl_dependences_find(leaf, PL_BY_ADDRESS),
                         .carried = PL_NEW(pipe_clock, count + 1)};
    for (int op = 0; op < count; op++) {
        const pl_pipe start = pl_op_start_pipe(self.graph.ops.at[op]), end = pipe_of(&self, op);
        const pipe_clock needed = needed_by(&self, op);
        wait_for_other_pipes(&self, op, &needed, start);
        wait_for_own_pipe(&self, op, &needed, start);
        learn(&self.known[end], &self.known[start]);
        self.carried[op] = self.known[end];
        self.carried[op].upto[end] = op + 1;
    }
    free(self.carried);
    pl_dependences_release(&self.graph);
    return PL_OK;
}

static pl_status insert_syncs(pl_pass_context *cx)
{
    return pl_rewrite_leaves(cx, synchronise_leaf);
}

static void check_ready_for_syncs(pl_check_context *check, const pl_graph *graph)
{
    for (size_t i = 0; i < graph->leaves.count; i++) {
        const pl_function *leaf = graph->leaves.at[i];
        PL_EACH_OP (op, leaf) {
            if (pl_op_has_trait(op, PL_SYNCS))
                pl_check_fail(check, leaf, op, "already-synchronised",
                              "its events could clash with the new ones");
            for (int k = 0; k < op->output_count; k++)
                if (pl_tensor_is_on_chip(op->outputs[k]) &&
                    op->outputs[k]->mem_range.end <= op->outputs[k]->mem_range.start)
                    pl_check_fail(check, leaf, op, "no-address",
                                  "its result has no address, so its hazards cannot be seen");
        }
    }
}

static void check_no_races(pl_check_context *check, const pl_graph *graph)
{
    pl_check_rules(check, graph, PL_RULES_SYNC);
}

const pl_pass pl_pass_insert_sync = {
    .name = "InsertSync",
    .summary = "adds the flags and barriers that order the pipes",
    .run = insert_syncs,
    .needs = PL_PROP_SCHEDULED,
    .establishes = PL_PROP_SYNCHRONISED,
    .pre_check = check_ready_for_syncs,
    .post_check = check_no_races,
};
