/* The order in which a function's ops run. Operands and tokens decide most of it. Two needs that no
 * operand shows are met by sorting the ops into rounds: an atomic store follows the plain ones, and
 * an expression that reads an outcast follows the ops that write it. */
#include "exec/plan.h"

#include "exec/expression.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"

typedef struct needs {
    pl_store_turn turn;
    uint64_t outcasts;
} needs;

typedef struct outcast_search {
    pl_map by_list; /* lists already seen to read none */
    uint64_t found;
} outcast_search;

static const pl_sym *note_outcast_read(void *context, const pl_sym *node)
{
    pl_tensor_read read;
    if (pl_sym_reads_tensor(node, &read) && read.from_outcast)
        *(uint64_t *)context |= (uint64_t)1 << (read.position % 64);
    return NULL;
}

static void search_list(void *context, const pl_syms *list)
{
    outcast_search *search = context;
    if (pl_map_get(&search->by_list, PL_KEY(list)))
        return;
    uint64_t found = 0;
    for (int k = 0; k < list->count; k++)
        if (list->at[k]->count > 0)
            pl_sym_replace(list->at[k], note_outcast_read, &found);
    if (!found)
        pl_map_put(&search->by_list, PL_KEY(list), list);
    search->found |= found;
}

static bool has_integer_outcast(const pl_function *function)
{
    for (size_t k = 0; k < function->outcasts.count; k++)
        if (!pl_dtype_is_float(function->outcasts.at[k].tensor->raw->dtype))
            return true;
    return false;
}

static pl_store_turn turn_of(const pl_op *op, const pl_graph *graph)
{
    if (!pl_op_in_family(op, PL_FAMILY_WRITE))
        return PL_TURN_PLAIN;
    if (op->opcode == PL_OP_ATOMIC_RMW || pl_attrs_find(op->attrs, PL_KEY_ATOMIC_ADD))
        return PL_TURN_ATOMIC;
    const bool shared = pl_graph_has(graph, PL_PROP_ATOMIC_WRITES);
    return shared && pl_store_sum_start(op) ? PL_TURN_STRAY : PL_TURN_PLAIN;
}

/* By op slot. The plan gets their sum, for its caller. */
static needs *find_needs(pl_plan *plan, const pl_graph *graph, const pl_map *leaf_plans)
{
    needs *all = PL_NEW(needs, plan->function->ops.count);
    const bool may_read = has_integer_outcast(pl_graph_entry(graph));
    outcast_search search = {0};
    PL_EACH_OP (op, plan->function) {
        needs own = {turn_of(op, graph)};
        if (op->opcode == PL_OP_CALL) {
            const pl_plan *leaf = pl_map_get(leaf_plans, op->call.callee);
            own = (needs){leaf->turn, leaf->awaited_outcasts};
        }
        search.found = 0;
        if (may_read)
            pl_op_visit_expressions(op, search_list, &search);
        own.outcasts |= search.found;
        all[op->slot] = own;
        plan->turn = PL_MAX(plan->turn, own.turn);
        plan->awaited_outcasts |= own.outcasts;
    }
    pl_map_release(&search.by_list);
    return all;
}

typedef struct placed {
    pl_op *op;
    int64_t round;
    size_t position;
} placed;

static int compare_placed(const void *left, const void *right)
{
    const placed *a = left, *b = right;
    return a->round != b->round ? PL_COMPARE(a->round, b->round)
                                : PL_COMPARE(a->position, b->position);
}

static bool writes(const pl_op *op, const pl_tensor *tensor)
{
    for (int k = 0; k < op->output_count; k++)
        if (op->outputs[k] == tensor)
            return true;
    return false;
}

static int64_t round_after_outcasts(const pl_op *op, const pl_function *function, uint64_t awaited,
                                    const int64_t *ready)
{
    int64_t round = 0;
    for (size_t k = 0; awaited && k < function->outcasts.count; k++) {
        const pl_tensor *outcast = function->outcasts.at[k].tensor;
        if ((awaited >> (k % 64) & 1) && !writes(op, outcast))
            round = PL_MAX(round, ready[outcast->slot] + 1);
    }
    return round;
}

/* One sweep in dependency order. `ready` is the round in which each tensor is complete. */
static bool raise_rounds(placed *ops, const pl_function *function, const needs *all, int64_t *ready,
                         bool is_entry)
{
    bool changed = false;
    int64_t last_token = 0;
    for (placed *item = ops; item < ops + function->op_count; item++) {
        const pl_op *op = item->op;
        const needs own = all[op->slot];
        int64_t round = is_entry ? round_after_outcasts(op, function, own.outcasts, ready) : 0;
        for (int k = 0; k < op->input_count; k++)
            if (!writes(op, op->inputs[k]))
                round = PL_MAX(round, ready[op->inputs[k]->slot]);
        if (op->awaited_tokens)
            round = PL_MAX(round, last_token);
        while (round % PL_TURN_COUNT != own.turn)
            round++;
        if (op->produced_tokens)
            last_token = PL_MAX(last_token, round);
        for (int k = 0; k < op->output_count; k++)
            ready[op->outputs[k]->slot] = PL_MAX(ready[op->outputs[k]->slot], round);
        changed = changed || round != item->round;
        item->round = round;
    }
    return changed;
}

static void sort_into_rounds(pl_plan *plan, const needs *all, bool is_entry)
{
    const size_t count = plan->order.count;
    placed *ops = PL_NEW(placed, count);
    int64_t *ready = PL_NEW(int64_t, plan->function->tensors.count);
    for (size_t k = 0; k < count; k++)
        ops[k] = (placed){plan->order.at[k], 0, k};
    /* A chain of reads is no longer than the number of outcasts read. */
    int sweeps = 1 + __builtin_popcountll(plan->awaited_outcasts);
    while (raise_rounds(ops, plan->function, all, ready, is_entry) && --sweeps > 0)
        continue;
    qsort(ops, count, sizeof *ops, compare_placed);
    for (size_t k = 0; k < count; k++)
        plan->order.at[k] = ops[k].op;
    free(ready);
    free(ops);
}

pl_status pl_plan_order(pl_plan *plan, const pl_graph *graph, const pl_map *leaf_plans,
                        const pl_op **culprit, pl_error *err)
{
    const pl_function *function = plan->function;
    const bool is_final =
        (!leaf_plans || function->level == PL_LEVEL_LEAF) && pl_graph_has(graph, PL_PROP_SCHEDULED);
    if (is_final) {
        PL_EACH_OP (op, function)
            PL_PUSH(&plan->order, op);
    } else {
        pl_op *on_cycle = NULL;
        const pl_status status = pl_function_order(function, &plan->order, &on_cycle, err);
        *culprit = on_cycle;
        PL_TRY(status);
    }
    needs *all = find_needs(plan, graph, leaf_plans);
    if (!is_final && (plan->turn != PL_TURN_PLAIN || plan->awaited_outcasts))
        sort_into_rounds(plan, all, leaf_plans != NULL);
    free(all);
    return PL_OK;
}
