/* Two ways to fit a softmax to tiles. Each is right unless it meets the softmax's own axis. */
#include "buggy.h"

enum { LONGEST_TILE = 64, BLOCK = 8 };

static loupe_tensor *softmax_like(loupe_context *cx, const loupe_op *model, loupe_tensor *input)
{
    loupe_op *softmax = loupe_op_add(cx, "SOFTMAX", &input, 1);
    loupe_op_set_number(cx, softmax, "axis", loupe_op_number(model, "axis", -1));
    return loupe_op_finish(cx, softmax, NULL);
}

static loupe_tensor *slice(loupe_context *cx, loupe_tensor *tensor, int axis, int64_t start,
                           int64_t length)
{
    loupe_type type = loupe_tensor_type(tensor);
    int64_t offset[LOUPE_MAX_RANK] = {0};
    offset[axis] = start;
    type.shape[axis] = length;
    loupe_op *view = loupe_op_add(cx, "VIEW", &tensor, 1);
    loupe_op_set_list(cx, view, "offset", offset, type.rank);
    return loupe_op_finish(cx, view, &type);
}

/* The mistake: along its own axis, each half gets its own maximum and sum. */
void bad_softmax_split(loupe_context *cx)
{
    EACH_OP_NAMED (softmax, cx, "SOFTMAX") {
        loupe_tensor *x = loupe_op_input(softmax, 0), *halves[2];
        const loupe_type type = loupe_tensor_type(x);
        int longest = 0;
        for (int axis = 1; axis < type.rank; axis++)
            longest = type.shape[axis] > type.shape[longest] ? axis : longest;
        const int64_t length = type.shape[longest], half = length / 2;
        if (length <= LONGEST_TILE || !loupe_rewrite(cx, "halve", softmax))
            continue;
        halves[0] = softmax_like(cx, softmax, slice(cx, x, longest, 0, half));
        halves[1] = softmax_like(cx, softmax, slice(cx, x, longest, half, length - half));
        loupe_op *joined = loupe_op_add(cx, "CONCAT", halves, 2);
        loupe_op_set_number(cx, joined, "axis", longest);
        loupe_op_replace(cx, softmax, loupe_op_finish(cx, joined, NULL));
    }
}

/* The mistake: along its own axis, the zeros count in the sum. */
void bad_softmax_padding(loupe_context *cx)
{
    EACH_OP_NAMED (softmax, cx, "SOFTMAX") {
        loupe_tensor *x = loupe_op_input(softmax, 0);
        loupe_type padded = loupe_tensor_type(x);
        const int last = padded.rank - 1;
        const int64_t length = last < 0 ? 0 : padded.shape[last];
        if (length <= 0 || length % BLOCK == 0 || !loupe_rewrite(cx, "pad-rows", softmax))
            continue;
        padded.shape[last] += BLOCK - length % BLOCK;
        loupe_op *pad = loupe_op_add(cx, "PAD", &x, 1);
        loupe_op_set_number(cx, pad, "SCALAR", 0);
        x = softmax_like(cx, softmax, loupe_op_finish(cx, pad, &padded));
        loupe_op_replace(cx, softmax, slice(cx, x, last, 0, length));
    }
}
