#include "ir/call_words.h"

#define MACRO "RUNTIME_COA_GET_PARAM"

/* A tensor's group of words is a mark, then these lists, each with one word for every axis. */
static const char *const group_lists[] = {MACRO "_OFFSET", MACRO "_SHAPE", MACRO "_RAW_SHAPE",
                                          MACRO "_VALID_SHAPE"};

bool pl_sym_word_index(const pl_sym *node, int64_t *index)
{
    enum { RANK, GROUP, AXIS, ARGUMENTS };
    *index = node->value;
    if (node->kind != PL_SYM_CALL || node->count > ARGUMENTS)
        return node->kind == PL_SYM_CALL_WORD;
    int64_t given[ARGUMENTS] = {0};
    for (int i = 0; i < node->count; i++)
        if (!pl_sym_is_int(node->args[i], &given[i]) || given[i] < 0 || given[i] > INT32_MAX)
            return false;
    *index = given[0];
    for (int list = 0; node->count == ARGUMENTS && list < (int)PL_COUNT_OF(group_lists); list++) {
        *index = given[GROUP] + 1 + list * given[RANK] + given[AXIS];
        if (strcmp(node->name, group_lists[list]) == 0)
            return true;
    }
    return node->count == 1 && strcmp(node->name, MACRO) == 0;
}

const pl_sym *pl_call_word(const pl_call *call, int64_t index)
{
    if (!call->linear && index == 0)
        return pl_sym_int(0);
    const pl_syms *words = call->linear ? call->linear : call->words;
    index -= !call->linear;
    return words && index >= 0 && index < words->count ? words->at[index] : NULL;
}

static const pl_sym *read_word(void *call, const pl_sym *node)
{
    int64_t index;
    return pl_sym_word_index(node, &index) ? pl_call_word(call, index) : NULL;
}

const pl_syms *pl_syms_under_call(const pl_syms *list, const pl_call *call)
{
    for (int i = 0; list && i < list->count; i++)
        list = pl_syms_with(list, i, pl_sym_replace(list->at[i], read_word, (void *)call));
    return list;
}

pl_op_list *pl_graph_calls_by_leaf(const pl_graph *graph)
{
    pl_op_list *calls = PL_NEW(pl_op_list, graph->leaves.count);
    pl_map position = {0}, seen = {0};
    for (size_t i = 0; i < graph->leaves.count; i++)
        pl_map_put_index(&position, graph->leaves.at[i]->hash, (int64_t)i);
    PL_EACH_OP (op, pl_graph_entry(graph)) {
        const pl_call *call = &op->call;
        const int64_t leaf = pl_map_get_index(&position, call->callee);
        const uint64_t key = pl_hash_mix(call->callee, PL_KEY(call->words));
        const pl_call *twin = pl_map_get(&seen, key);
        if (op->opcode != PL_OP_CALL || leaf < 0 ||
            (twin && twin->callee == call->callee && twin->words == call->words &&
             twin->linear == call->linear))
            continue;
        pl_map_put(&seen, key, call);
        PL_PUSH(&calls[leaf], op);
    }
    pl_map_release(&position);
    pl_map_release(&seen);
    return calls;
}
