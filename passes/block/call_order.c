/* Orders the calls around each handover of workspace bytes. Exact reachability would be quadratic,
 * so each call keeps a summary of its ancestors that may forget one but never claims one wrongly.
 * Forgetting costs a token that was not needed. */
#include "block/block.h"
#include "block/workspace.h"

#include <limits.h>

enum { WINDOW = 64 };

typedef struct ancestry {
    int all_before;  /* every call below this number */
    int end;         /* one past the latest call */
    uint64_t recent; /* bit k: the call end - 1 - k */
} ancestry;

static bool has(const ancestry *set, int call)
{
    const int age = set->end - 1 - call;
    return call < set->all_before || (age >= 0 && age < WINDOW && (set->recent >> age & 1));
}

static uint64_t recent_at(const ancestry *set, int end)
{
    return end - set->end < WINDOW ? set->recent << (end - set->end) : 0;
}

static void join(ancestry *set, const ancestry *more)
{
    const int end = PL_MAX(set->end, more->end);
    *set = (ancestry){PL_MAX(set->all_before, more->all_before), end,
                      recent_at(set, end) | recent_at(more, end)};
    while (has(set, set->all_before))
        set->all_before++;
}

static ancestry *behind_token(pl_map *tokens, pl_arena *arena, const char *name)
{
    if (!pl_map_get(tokens, PL_KEY(name)))
        pl_map_put(tokens, PL_KEY(name), PL_ARENA_NEW(arena, ancestry, 1));
    return pl_map_get(tokens, PL_KEY(name));
}

/* By call. */
static ancestry *find_ancestors(const pl_function *root, const pl_op_list *calls, pl_arena *arena)
{
    ancestry *ancestors = PL_ARENA_NEW(arena, ancestry, calls->count + 1);
    ancestry *behind_tensor = PL_ARENA_NEW(arena, ancestry, root->tensors.count + 1);
    pl_map tokens = {0};
    for (size_t number = 0; number < calls->count; number++) {
        const pl_op *call = calls->at[number];
        for (int i = 0; i < call->input_count; i++)
            join(&ancestors[number], &behind_tensor[call->inputs[i]->slot]);
        for (const char *name, *rest = call->awaited_tokens; (name = pl_tokens_next(&rest));)
            join(&ancestors[number], behind_token(&tokens, arena, name));
        ancestry after = {0, (int)number + 1, 1};
        join(&after, &ancestors[number]);
        for (int i = 0; i < call->output_count; i++)
            join(&behind_tensor[call->outputs[i]->slot], &after);
        for (const char *name, *rest = call->produced_tokens; (name = pl_tokens_next(&rest));)
            join(behind_token(&tokens, arena, name), &after);
    }
    pl_map_release(&tokens);
    return ancestors;
}

/* The calls that all of a buffer's writers follow. Its window is that of the earliest. */
static ancestry common_ancestors(const ancestry *ancestors, const pl_call_numbers *writers)
{
    ancestry common = writers->count ? ancestors[writers->at[0]] : (ancestry){INT_MAX, 0, 0};
    for (size_t i = 1; i < writers->count; i++) {
        const ancestry *more = &ancestors[writers->at[i]];
        ancestry both = {PL_MIN(common.all_before, more->all_before), PL_MIN(common.end, more->end),
                         0};
        for (int age = 0; age < WINDOW; age++)
            if (has(&common, both.end - 1 - age) && has(more, both.end - 1 - age))
                both.recent |= (uint64_t)1 << age;
        common = both;
    }
    return common;
}

static bool has_all(const ancestry *set, const pl_call_numbers *calls)
{
    for (size_t i = calls->count; i-- > 0 && calls->at[i] >= set->all_before;)
        if (!has(set, calls->at[i]))
            return false;
    return true;
}

typedef struct token_list {
    pl_text names;
    const char *latest;
} token_list;

/* A call that closes several of a buffer's forerunners comes here for each in turn. */
static void give_token(token_list *lists, const pl_call_numbers *calls, const char *token)
{
    for (size_t i = 0; i < calls->count; i++) {
        token_list *list = &lists[calls->at[i]];
        if (list->latest != token)
            pl_tokens_add(&list->names, token);
        list->latest = token;
    }
}

static const char *extend(const char *tokens, pl_text *more)
{
    if (tokens && *tokens)
        pl_tokens_add(more, tokens);
    return pl_tokens_take(more);
}

/* A token says either that one buffer is free, or that there is room for one. The side with more
 * calls names it, once, so a large buffer can give way to many small ones, or follow them, without
 * each of its calls naming each of those. */
size_t pl_workspace_order_calls(const pl_graph *graph, const pl_workspace *workspace,
                                const pl_handover *handovers, size_t count)
{
    pl_arena arena = {0};
    const pl_op_list *calls = &workspace->calls;
    const ancestry *ancestors = find_ancestors(graph->root, calls, &arena);
    token_list *awaited = PL_ARENA_NEW(&arena, token_list, calls->count + 1);
    token_list *produced = PL_ARENA_NEW(&arena, token_list, calls->count + 1);
    pl_map named = {0};
    size_t ordered = 0;
    ancestry before_heir = {0};
    for (size_t i = 0; i < count; i++) {
        const pl_workspace_buffer *from = &workspace->buffers.at[handovers[i].from];
        const pl_workspace_buffer *to = &workspace->buffers.at[handovers[i].to];
        if (i == 0 || handovers[i].to != handovers[i - 1].to)
            before_heir = common_ancestors(ancestors, &to->writers);
        if (has_all(&before_heir, &from->closers))
            continue;
        const bool frees = from->closers.count >= to->writers.count;
        const char *token = frees ? pl_intern_format("free%lld", (long long)from->magic)
                                  : pl_intern_format("room%lld", (long long)to->magic);
        const bool is_new = !pl_map_get(&named, PL_KEY(token));
        pl_map_put(&named, PL_KEY(token), token);
        if (is_new || !frees)
            give_token(produced, &from->closers, token);
        if (is_new || frees)
            give_token(awaited, &to->writers, token);
        ordered++;
    }
    for (size_t i = 0; i < calls->count; i++) {
        calls->at[i]->awaited_tokens = extend(calls->at[i]->awaited_tokens, &awaited[i].names);
        calls->at[i]->produced_tokens = extend(calls->at[i]->produced_tokens, &produced[i].names);
    }
    pl_map_release(&named);
    pl_arena_release(&arena);
    return ordered;
}
