/* Passes with one mistake each, to try the debugger on. They use only the installed interface. */
#ifndef BUGGY_H
#define BUGGY_H

#include <passloupe/plugin.h>

loupe_pass bad_clip_fusion, bad_transpose_fold, bad_cast_chain, bad_pad_fusion, bad_add_zero;
loupe_pass bad_softmax_split, bad_softmax_padding, bad_half_square;
loupe_pass bad_pair_negate, bad_pair_subtract;
loupe_pass bad_crash, bad_hang, bad_buffer_reuse;

#define EACH_OP_NAMED(op, cx, opcode)                                                              \
    for (int op##_position = 0; op##_position < loupe_op_count(cx); op##_position++)               \
        for (loupe_op *op = loupe_op_at(cx, op##_position); loupe_op_is(op, opcode); op = NULL)

static inline loupe_op *source_of(const loupe_op *op, int input)
{
    return loupe_tensor_producer(loupe_op_input(op, input));
}

/* Adds an op of one input, and gives its result. */
static inline loupe_tensor *apply(loupe_context *cx, const char *opcode, loupe_tensor *input,
                                  const loupe_type *type)
{
    return loupe_op_finish(cx, loupe_op_add(cx, opcode, &input, 1), type);
}

#endif
