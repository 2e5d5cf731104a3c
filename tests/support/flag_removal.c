#include "support/flag_removal.h"

#include "judge/rules.h"
#include "support/test.h"

static pl_op *wait_for(const pl_op *set)
{
    pl_op *op = set->next;
    while (op && (op->opcode != PL_OP_SYNC_DST || op->sync.setter != set->sync.setter ||
                  op->sync.waiter != set->sync.waiter || op->sync.event != set->sync.event))
        op = op->next;
    assert_non_null(op);
    return pl_must_have(op);
}

static bool has_race(const pl_graph *graph)
{
    pl_findings findings = {0};
    const bool races = pl_rules_check(graph, PL_RULES_SYNC, &findings) == PL_FAULT &&
                       strcmp(findings.faults.at[0].kind, PL_KIND_RACE) == 0;
    pl_findings_release(&findings);
    return races;
}

/* The leaf is judged apart from the others, which have no bearing on its races. */
static int remove_from_leaf(const pl_graph *graph, pl_function *leaf, const char *name)
{
    pl_graph *alone = pl_graph_new(NULL);
    alone->root = pl_function_share(graph->root);
    alone->properties = graph->properties;
    alone->platform = graph->platform;
    pl_graph_add_leaf(alone, leaf);
    assert_false(has_race(alone));
    int pairs = 0;
    PL_EACH_OP (set, leaf) {
        if (set->opcode != PL_OP_SYNC_SRC)
            continue;
        pl_op *wait = wait_for(set);
        pl_op_set_opcode(set, PL_OP_NOP);
        pl_op_set_opcode(wait, PL_OP_NOP);
        if (!has_race(alone))
            fail_msg("%s: leaf%d:%lld, from %s to %s, is not needed", name, leaf->program_id,
                     (long long)set->magic, pl_pipe_name(set->sync.setter),
                     pl_pipe_name(set->sync.waiter));
        pl_op_set_opcode(set, PL_OP_SYNC_SRC);
        pl_op_set_opcode(wait, PL_OP_SYNC_DST);
        pairs++;
    }
    pl_graph_free(alone);
    return pairs;
}

int pl_test_remove_each_flag(const pl_graph *graph, const char *name)
{
    int pairs = 0;
    for (size_t i = 0; i < graph->leaves.count; i++)
        pairs += remove_from_leaf(graph, pl_function_clone(graph->leaves.at[i]), name);
    return pairs;
}
