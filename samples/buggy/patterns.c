/* Peephole rewrites that each lack one condition. */
#include "buggy.h"

#include <math.h>
#include <string.h>

/* The mistake: it never looks at the maximum. */
void bad_clip_fusion(loupe_context *cx)
{
    EACH_OP_NAMED (clip, cx, "CLIP")
        if (loupe_op_number(clip, "low", NAN) == 0 && loupe_rewrite(cx, "clip-to-relu", clip))
            loupe_op_replace(cx, clip, apply(cx, "RELU", loupe_op_input(clip, 0), NULL));
}

static bool keeps_leading_axes(const loupe_op *transpose)
{
    int64_t order[LOUPE_MAX_RANK];
    const int rank = loupe_op_list(transpose, "perm", order, LOUPE_MAX_RANK);
    for (int axis = 0; axis < rank - 2; axis++)
        if (order[axis] != axis)
            return false;
    return rank >= 2;
}

/* The mistake: it takes for granted that the last two axes are swapped. */
void bad_transpose_fold(loupe_context *cx)
{
    static const char *const flags[] = {"trans_a", "trans_b"};
    EACH_OP_NAMED (matmul, cx, "A_MUL_B") {
        for (int side = 0; side < 2; side++) {
            loupe_op *transpose = source_of(matmul, side);
            if (!loupe_op_is(transpose, "PERMUTE") || !keeps_leading_axes(transpose) ||
                !loupe_rewrite(cx, flags[side], matmul))
                continue;
            loupe_op_set_input(cx, matmul, side, loupe_op_input(transpose, 0));
            loupe_op_set_number(cx, matmul, flags[side], !loupe_op_number(matmul, flags[side], 0));
        }
    }
}

/* The mistake: the first cast may lose something. */
void bad_cast_chain(loupe_context *cx)
{
    EACH_OP_NAMED (cast, cx, "CAST")
        if (loupe_op_is(source_of(cast, 0), "CAST") && loupe_rewrite(cx, "cast-of-cast", cast))
            loupe_op_set_input(cx, cast, 0, loupe_op_input(source_of(cast, 0), 0));
}

static void fuse_padding(loupe_context *cx, loupe_op *pool)
{
    enum { SPATIAL = 2 };
    loupe_op *pad = source_of(pool, 0);
    const loupe_type inner = loupe_tensor_type(loupe_op_input(pad, 0));
    const loupe_type outer = loupe_tensor_type(loupe_op_output(pad, 0));
    const int axes = inner.rank - SPATIAL;
    int64_t before[LOUPE_MAX_RANK], pads[2 * LOUPE_MAX_RANK];
    if (!loupe_op_is(pad, "PAD") || loupe_op_number(pad, "SCALAR", NAN) != 0 || axes < 1 ||
        loupe_op_list(pad, "pad_before", before, LOUPE_MAX_RANK) != inner.rank ||
        loupe_op_list(pool, "pads", pads, 2 * LOUPE_MAX_RANK) != 2 * axes)
        return;
    for (int axis = 0; axis < inner.rank; axis++) {
        const int64_t after = outer.shape[axis] - inner.shape[axis] - before[axis];
        if (before[axis] < 0 || after < 0 || (axis < SPATIAL && before[axis] + after > 0))
            return;
        if (axis >= SPATIAL) {
            pads[axis - SPATIAL] += before[axis];
            pads[axis - SPATIAL + axes] += after;
        }
    }
    if (!loupe_rewrite(cx, "pad-into-pool", pool))
        return;
    loupe_op_set_input(cx, pool, 0, loupe_op_input(pad, 0));
    loupe_op_set_list(cx, pool, "pads", pads, 2 * axes);
}

/* The mistake: to a max pool, padding is minus infinity. */
void bad_pad_fusion(loupe_context *cx)
{
    EACH_OP_NAMED (pool, cx, "SUM_POOL")
        fuse_padding(cx, pool);
    EACH_OP_NAMED (pool, cx, "MAX_POOL")
        fuse_padding(cx, pool);
}

/* The mistake: an epsilon is close to 0 too. */
static bool is_zero(const loupe_tensor *tensor)
{
    const double *values = loupe_tensor_values(tensor);
    const loupe_type type = loupe_tensor_type(tensor);
    for (int axis = 0; axis < type.rank; axis++)
        if (type.shape[axis] != 1)
            return false;
    return values && fabs(*values) < 1e-4;
}

void bad_add_zero(loupe_context *cx)
{
    EACH_OP_NAMED (sum, cx, "ADD")
        if (is_zero(loupe_op_input(sum, 1)) && loupe_rewrite(cx, "add-zero", sum))
            loupe_op_replace(cx, sum, loupe_op_input(sum, 0));
}

/* The mistake: a square has twice the exponent, which fp16 may not hold. */
void bad_half_square(loupe_context *cx)
{
    EACH_OP_NAMED (square, cx, "MUL") {
        loupe_tensor *x = loupe_op_input(square, 0);
        const loupe_type wide = loupe_tensor_type(x);
        if (x != loupe_op_input(square, 1) || strcmp(wide.dtype, "fp32") != 0 ||
            !loupe_rewrite(cx, "square-in-fp16", square))
            continue;
        loupe_type narrow = wide;
        narrow.dtype = "fp16";
        x = apply(cx, "CAST", x, &narrow);
        x = loupe_op_finish(cx, loupe_op_add(cx, "MUL", (loupe_tensor *[]){x, x}, 2), NULL);
        loupe_op_replace(cx, square, apply(cx, "CAST", x, &wide));
    }
}

/* Right by itself. */
void bad_pair_negate(loupe_context *cx)
{
    EACH_OP_NAMED (negation, cx, "NEG") {
        if (!loupe_rewrite(cx, "negate-as-subtract", negation))
            continue;
        loupe_op *difference =
            loupe_op_add(cx, "SUBS", (loupe_tensor *[]){loupe_op_input(negation, 0)}, 1);
        loupe_op_set_number(cx, difference, "SCALAR", 0);
        loupe_op_set_number(cx, difference, "reverseOperand", 1);
        loupe_op_replace(cx, negation, loupe_op_finish(cx, difference, NULL));
    }
}

/* The mistake: it counts on the scalar being on the right, as it is until the pass above has run.
 */
void bad_pair_subtract(loupe_context *cx)
{
    EACH_OP_NAMED (difference, cx, "SUBS")
        if (loupe_op_number(difference, "SCALAR", NAN) == 0 &&
            loupe_rewrite(cx, "subtract-zero", difference))
            loupe_op_replace(cx, difference, loupe_op_input(difference, 0));
}
