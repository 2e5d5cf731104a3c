/* Topological order in O(n log n). A tensor or a token is one node between its producers and its
 * consumers, so that thousands of each do not make millions of edges. */
#include "base/heap.h"
#include "ir/query.h"

typedef struct token {
    int pending;
    pl_op *producer; /* any one that has not run */
    pl_op_list waiters;
} token;

typedef struct sorter {
    int *position;       /* by op slot */
    int *op_pending;     /* by op slot: inputs and tokens that are not ready; -1 once placed */
    int *tensor_pending; /* by tensor slot: producers that have not run */
    pl_map token_by_name;
    PL_VEC(token) tokens;
    /* The list is walked once, and only ops that the walk had to pass over go through the heap. */
    int reached;
    pl_heap ready; /* op slots, by position */
} sorter;

static void push_ready(sorter *s, const pl_op *op)
{
    pl_heap_push(&s->ready, s->position[op->slot], op->slot);
}

const char *pl_next_listed(const char **names)
{
    if (!*names || !*(*names += strspn(*names, ", ")))
        return NULL;
    size_t length = strcspn(*names, ", ");
    *names += length;
    return pl_intern_span(*names - length, length);
}

static token *next_token(sorter *s, const char **names)
{
    uint64_t key = PL_KEY(pl_next_listed(names));
    if (!key)
        return NULL;
    if (pl_map_get_index(&s->token_by_name, key) < 0) {
        pl_map_put_index(&s->token_by_name, key, (int64_t)s->tokens.count);
        PL_PUSH(&s->tokens, (token){0});
    }
    return &s->tokens.at[pl_map_get_index(&s->token_by_name, key)];
}

static void count_dependencies(sorter *s, const pl_function *function)
{
    int position = 0;
    token *found;
    PL_EACH_OP (op, function) {
        s->position[op->slot] = position++;
        for (int i = 0; i < op->output_count; i++)
            s->tensor_pending[op->outputs[i]->slot]++;
        for (const char *names = op->produced_tokens; (found = next_token(s, &names));)
            found->pending++;
    }
    PL_EACH_OP (op, function) {
        for (int i = 0; i < op->input_count; i++)
            s->op_pending[op->slot] += op->inputs[i]->producers.count > 0;
        for (const char *names = op->awaited_tokens; (found = next_token(s, &names));) {
            s->op_pending[op->slot] += found->pending > 0;
            PL_PUSH(&found->waiters, op);
        }
    }
}

static void satisfy(sorter *s, pl_op *op)
{
    if (--s->op_pending[op->slot] == 0 && s->position[op->slot] < s->reached)
        push_ready(s, op);
}

static void release_dependants(sorter *s, const pl_op *op)
{
    s->op_pending[op->slot] = -1;
    for (int i = 0; i < op->output_count; i++)
        if (--s->tensor_pending[op->outputs[i]->slot] == 0)
            PL_EACH_USE (use, op->outputs[i]->consumers)
                satisfy(s, use->op);
    token *found;
    for (const char *names = op->produced_tokens; (found = next_token(s, &names));)
        if (--found->pending == 0)
            for (size_t i = 0; i < found->waiters.count; i++)
                satisfy(s, found->waiters.at[i]);
}

static pl_op *unplaced_predecessor(sorter *s, const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++)
        PL_EACH_USE (use, op->inputs[i]->producers)
            if (s->op_pending[use->op->slot] > 0)
                return use->op;
    token *found;
    for (const char *names = op->awaited_tokens; (found = next_token(s, &names));)
        if (found->producer)
            return found->producer;
    return NULL;
}

/* Every op left over waits for another that is left over, so walking back must come round. */
static pl_op *find_cycle(sorter *s, const pl_function *function)
{
    pl_op *at = NULL;
    token *found;
    PL_EACH_OP (op, function) {
        if (s->op_pending[op->slot] <= 0)
            continue;
        at = at ? at : op;
        for (const char *names = op->produced_tokens; (found = next_token(s, &names));)
            found->producer = op;
    }
    while (at && s->position[at->slot] >= 0) {
        s->position[at->slot] = -1;
        at = unplaced_predecessor(s, at);
    }
    return at;
}

/* Most lists are in order already, which one walk shows. Appends the ops only if this one is. */
static bool take_list_order(const pl_function *function, pl_op_list *order)
{
    const size_t first = order->count;
    bool *was_read = PL_NEW(bool, function->tensors.count);
    bool in_order = true;
    for (pl_op *op = function->first_op; op && in_order; op = op->next) {
        in_order = !op->awaited_tokens || !*op->awaited_tokens;
        for (int i = 0; i < op->input_count; i++)
            was_read[op->inputs[i]->slot] = true;
        for (int i = 0; i < op->output_count; i++)
            in_order = in_order && !was_read[op->outputs[i]->slot];
        PL_PUSH(order, op);
    }
    free(was_read);
    order->count = in_order ? order->count : first;
    return in_order;
}

pl_status pl_function_order(const pl_function *function, pl_op_list *order, pl_op **on_cycle,
                            pl_error *err)
{
    if (on_cycle)
        *on_cycle = NULL;
    if (take_list_order(function, order))
        return PL_OK;
    sorter s = {
        .position = PL_NEW(int, function->ops.count),
        .op_pending = PL_NEW(int, function->ops.count),
        .tensor_pending = PL_NEW(int, function->tensors.count),
    };
    count_dependencies(&s, function);
    int placed = 0;
    PL_EACH_OP (listed, function) {
        s.reached++;
        if (s.op_pending[listed->slot] == 0)
            push_ready(&s, listed);
        for (; s.ready.count; placed++) {
            pl_op *op = function->ops.at[pl_heap_pop(&s.ready)];
            PL_PUSH(order, op);
            release_dependants(&s, op);
        }
    }
    pl_op *stuck = placed < function->op_count ? find_cycle(&s, function) : NULL;
    for (size_t i = 0; i < s.tokens.count; i++)
        PL_VEC_FREE(&s.tokens.at[i].waiters);
    PL_VEC_FREE(&s.tokens);
    PL_VEC_FREE(&s.ready);
    pl_map_release(&s.token_by_name);
    free(s.position);
    free(s.op_pending);
    free(s.tensor_pending);
    if (on_cycle)
        *on_cycle = stuck;
    if (stuck)
        return pl_fail(err, PL_FAULT, "!%lld %s depends on its own result", (long long)stuck->magic,
                       stuck->name);
    return PL_OK;
}

pl_status pl_function_sort(pl_function *function, pl_error *err)
{
    pl_op_list order = {0};
    pl_status status = pl_function_order(function, &order, NULL, err);
    for (size_t i = 0; status == PL_OK && i < order.count; i++)
        pl_op_place(function, order.at[i], NULL);
    PL_VEC_FREE(&order);
    return status;
}
