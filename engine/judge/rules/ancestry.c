#include "judge/rules/ancestry.h"

enum { WINDOW = 64 };

/* One op of one claim's `earlier`. */
typedef struct question {
    size_t position, claim;
} question;

/* For each node, the ops of the current window that it descends from, one bit each. */
typedef struct sweep {
    const pl_op_list *order;
    size_t *position; /* by op slot */
    uint64_t *op_bits, *tensor_bits;
    size_t *tensor_window; /* the window, counted from 1, in which its bits were set */
    pl_map token_bits;
    pl_arena token_arena;
} sweep;

static int by_window_and_claim(const void *left, const void *right)
{
    const question *a = left, *b = right;
    const int order = PL_COMPARE(a->position / WINDOW, b->position / WINDOW);
    return order ? order : PL_COMPARE(a->claim, b->claim);
}

/* Adds bits to each of the comma-separated tokens, and gives all that they hold. */
static uint64_t merge_tokens(sweep *state, const char *tokens, uint64_t bits)
{
    uint64_t all = 0;
    while (tokens && *tokens) {
        const size_t length = strcspn(tokens, ",");
        const uint64_t key = pl_hash_bytes(tokens, length);
        uint64_t *held = pl_map_get(&state->token_bits, key);
        if (!held) {
            held = PL_ARENA_NEW(&state->token_arena, uint64_t, 1);
            pl_map_put(&state->token_bits, key, held);
        }
        *held |= bits;
        all |= *held;
        tokens += length + (tokens[length] == ',');
    }
    return all;
}

static void spread(sweep *state, size_t window, size_t last)
{
    const size_t first = window * WINDOW;
    for (size_t at = first; at <= last; at++) {
        const pl_op *op = state->order->at[at];
        uint64_t bits = at - first < WINDOW ? (uint64_t)1 << (at - first) : 0;
        for (int i = 0; i < op->input_count; i++) {
            if (state->tensor_window[op->inputs[i]->slot] == window + 1)
                bits |= state->tensor_bits[op->inputs[i]->slot];
        }
        bits |= merge_tokens(state, op->awaited_tokens, 0);
        merge_tokens(state, op->produced_tokens, bits);
        state->op_bits[at] = bits;
        for (int i = 0; i < op->output_count; i++) {
            const int slot = op->outputs[i]->slot;
            if (state->tensor_window[slot] != window + 1)
                state->tensor_bits[slot] = 0;
            state->tensor_window[slot] = window + 1;
            state->tensor_bits[slot] |= bits;
        }
    }
    pl_map_release(&state->token_bits);
    pl_arena_release(&state->token_arena);
}

static void answer(const sweep *state, size_t window, uint64_t needed, pl_precedence *claim)
{
    for (size_t i = 0; i < claim->later->count && !claim->stray_later; i++) {
        const size_t at = state->position[claim->later->at[i]->slot];
        const uint64_t missing = needed & ~(at < window * WINDOW ? 0 : state->op_bits[at]);
        if (missing) {
            claim->stray_earlier = state->order->at[window * WINDOW + __builtin_ctzll(missing)];
            claim->stray_later = claim->later->at[i];
        }
    }
}

/* The questions of one window, sorted by claim. */
static void settle_window(sweep *state, const question *questions, size_t count,
                          pl_precedence *claims, const size_t *reach)
{
    const size_t window = questions[0].position / WINDOW;
    size_t last = 0;
    for (size_t i = 0; i < count; i++)
        last = PL_MAX(last, reach[questions[i].claim]);
    spread(state, window, last);
    uint64_t needed = 0;
    for (size_t i = 0; i < count; i++) {
        needed |= (uint64_t)1 << questions[i].position % WINDOW;
        if (i + 1 == count || questions[i + 1].claim != questions[i].claim) {
            answer(state, window, needed, &claims[questions[i].claim]);
            needed = 0;
        }
    }
}

void pl_precedences_settle(const pl_function *function, const pl_op_list *order,
                           pl_precedence *claims, size_t count)
{
    pl_arena arena = {0};
    sweep state = {
        .order = order,
        .position = PL_ARENA_NEW(&arena, size_t, function->ops.count),
        .op_bits = PL_ARENA_NEW(&arena, uint64_t, order->count),
        .tensor_bits = PL_ARENA_NEW(&arena, uint64_t, function->tensors.count),
        .tensor_window = PL_ARENA_NEW(&arena, size_t, function->tensors.count),
    };
    for (size_t at = 0; at < order->count; at++)
        state.position[order->at[at]->slot] = at;
    size_t *reach = PL_ARENA_NEW(&arena, size_t, count);
    PL_VEC(question) questions = {0};
    for (size_t claim = 0; claim < count; claim++) {
        const pl_op_list *earlier = claims[claim].earlier, *later = claims[claim].later;
        for (size_t i = 0; i < later->count; i++)
            reach[claim] = PL_MAX(reach[claim], state.position[later->at[i]->slot]);
        for (size_t i = 0; i < earlier->count; i++)
            PL_PUSH(&questions, (question){state.position[earlier->at[i]->slot], claim});
    }
    PL_SORT(&questions, by_window_and_claim);
    for (size_t first = 0, end = 0; first < questions.count; first = end) {
        while (end < questions.count &&
               questions.at[end].position / WINDOW == questions.at[first].position / WINDOW)
            end++;
        settle_window(&state, questions.at + first, end - first, claims, reach);
    }
    PL_VEC_FREE(&questions);
    pl_arena_release(&arena);
}
