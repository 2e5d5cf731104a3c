/* Passes whose rewrites are all right, but which never return. */
#include "buggy.h"

static bool commutes(const loupe_op *op)
{
    return loupe_op_is(op, "ADD") || loupe_op_is(op, "MUL");
}

static void swap_operands(loupe_context *cx, loupe_op *op)
{
    loupe_tensor *left = loupe_op_input(op, 0), *right = loupe_op_input(op, 1);
    loupe_op_set_input(cx, op, 0, right);
    loupe_op_set_input(cx, op, 1, left);
}

typedef struct entry {
    const loupe_op *swapped;
    struct entry *next;
} entry;

/* The mistake: its log has two entries, and it does not test for the end of the list. */
__attribute__((no_sanitize("undefined"))) void bad_crash(loupe_context *cx)
{
    entry second = {NULL, NULL}, first = {NULL, &second}, *volatile unused = &first;
    for (int i = 0; i < loupe_op_count(cx); i++) {
        loupe_op *op = loupe_op_at(cx, i);
        if (!commutes(op) || !loupe_rewrite(cx, "swap-operands", op))
            continue;
        swap_operands(cx, op);
        unused->swapped = op; // NOLINT(clang-analyzer-core.NullDereference)
        unused = unused->next;
    }
}

/* The mistake: with <= for <, operands of equal rank change places for ever. */
void bad_hang(loupe_context *cx)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < loupe_op_count(cx); i++) {
            loupe_op *op = loupe_op_at(cx, i);
            if (!commutes(op) ||
                !(loupe_tensor_type(loupe_op_input(op, 0)).rank <=
                  loupe_tensor_type(loupe_op_input(op, 1)).rank) ||
                !loupe_rewrite(cx, "higher-rank-first", op))
                continue;
            swap_operands(cx, op);
            changed = true;
        }
    }
}
