/* The fused ops of transformers, from opset 23 on, spelled out in the ops that they stand for. */
#include "onnx/emit.h"

#include <math.h>

enum { BATCH, HEAD, TOKEN, FEATURE, HEADS_RANK };

/* Gives [batch, head, token, feature], also for [batch, token, head * feature]. */
static pl_onnx_value split_heads(const pl_onnx_node *node, pl_onnx_value x, const char *attribute)
{
    pl_onnx_expect_rank(node, x, HEADS_RANK - 1, HEADS_RANK);
    if (x.shape->count == HEADS_RANK)
        return x;
    const int64_t heads = pl_onnx_required_int(node, attribute), *at = x.shape->at;
    if (heads < 1 || at[2] % heads)
        pl_onnx_refuse(node, "%s does not divide into %lld heads", pl_ints_text(x.shape),
                       (long long)heads);
    x = pl_onnx_reshape(node, x, PL_INTS(at[0], at[1], heads, at[2] / heads));
    return pl_onnx_permute(node, x, PL_INTS(BATCH, TOKEN, HEAD, FEATURE));
}

/* Back to the rank of input 0. */
static pl_onnx_value join_heads(const pl_onnx_node *node, pl_onnx_value x)
{
    if (node->in[0].shape->count == HEADS_RANK)
        return x;
    const int64_t *at = x.shape->at;
    x = pl_onnx_permute(node, x, PL_INTS(BATCH, TOKEN, HEAD, FEATURE));
    return pl_onnx_reshape(node, x, PL_INTS(at[BATCH], at[TOKEN], at[HEAD] * at[FEATURE]));
}

static pl_onnx_value after_past(const pl_onnx_node *node, pl_onnx_value past, pl_onnx_value x)
{
    return past.shape ? pl_onnx_concat(node, (const pl_onnx_value[]){past, x}, 2, TOKEN) : x;
}

/* Neighbouring query heads share one head of the keys and values. */
static pl_onnx_value share_heads(const pl_onnx_node *node, pl_onnx_value x, int64_t heads)
{
    const int64_t own = x.shape->at[HEAD];
    if (own == heads)
        return x;
    if (own < 1 || heads % own)
        pl_onnx_refuse(node, "%lld query heads cannot share %lld heads", (long long)heads,
                       (long long)own);
    const pl_ints *groups = pl_onnx_splice(node, x.shape, HEAD, TOKEN, PL_INTS(own, heads / own));
    const pl_onnx_value copies = pl_onnx_expand(node, pl_onnx_unsqueeze(node, x, TOKEN), groups);
    return pl_onnx_reshape(node, copies, pl_ints_with(x.shape, HEAD, heads));
}

/* Keys past the end of the mask are hidden. */
static pl_onnx_value apply_mask(const pl_onnx_node *node, pl_onnx_value scores, pl_onnx_value mask)
{
    pl_onnx_expect_rank(node, mask, 1, HEADS_RANK);
    const int last = mask.shape->count - 1;
    const bool chooses = mask.dtype == PL_BOOL;
    int64_t before[PL_MAX_RANK] = {0}, after[PL_MAX_RANK] = {0};
    after[last] = PL_MAX(0, scores.shape->at[FEATURE] - mask.shape->at[last]);
    if (after[last])
        mask = pl_onnx_pad(node, mask, before, after, chooses ? 0 : -INFINITY);
    const pl_onnx_value masked =
        chooses ? pl_onnx_mask(node, mask, scores, -INFINITY)
                : pl_onnx_binary(node, PL_OP_ADD, scores, pl_onnx_cast(node, mask, scores.dtype));
    if (masked.shape != scores.shape)
        pl_onnx_refuse(node, "a mask of %s does not suit scores of %s", pl_ints_text(mask.shape),
                       pl_ints_text(scores.shape));
    return masked;
}

/* Hides the keys from each limit on. The limits run along that axis of the scores. */
static pl_onnx_value hide_keys(const pl_onnx_node *node, pl_onnx_value scores, pl_onnx_value limits,
                               int axis)
{
    const pl_onnx_value keys = pl_onnx_steps(node, PL_INT64, scores.shape->at[FEATURE], 0, 1);
    limits = pl_onnx_along(node, limits, axis, HEADS_RANK);
    return apply_mask(node, scores, pl_onnx_compare(node, keys, PL_LT, limits));
}

static pl_onnx_value apply_masks(const pl_onnx_node *node, pl_onnx_value scores, int64_t past)
{
    const pl_onnx_value mask = node->in[3], lengths = node->in[6];
    const int64_t queries = scores.shape->at[TOKEN];
    if (mask.shape)
        scores = apply_mask(node, scores, mask);
    if (pl_onnx_int(node, "is_causal", 0))
        scores = hide_keys(node, scores,
                           pl_onnx_steps(node, PL_INT64, queries, (double)past + 1, 1), TOKEN);
    return lengths.shape ? hide_keys(node, scores, lengths, BATCH) : scores;
}

/* Each side takes the root of the scale, so that the product overflows no sooner than it must. */
static pl_onnx_value scaled_scores(const pl_onnx_node *node, pl_onnx_value queries,
                                   pl_onnx_value keys)
{
    const double scale = pl_onnx_real(node, "scale", 1 / sqrt((double)queries.shape->at[FEATURE]));
    const double root = sqrt(fabs(scale));
    keys = pl_onnx_scalar(node, PL_OP_MULS, keys, root);
    keys = pl_onnx_permute(node, keys, PL_INTS(BATCH, HEAD, FEATURE, TOKEN));
    return pl_onnx_matmul(node, pl_onnx_scalar(node, PL_OP_MULS, queries, copysign(root, scale)),
                          keys);
}

static pl_onnx_value soft_cap(const pl_onnx_node *node, pl_onnx_value scores)
{
    const double cap = pl_onnx_real(node, "softcap", 0);
    if (cap <= 0)
        return scores;
    scores = pl_onnx_unary(node, PL_OP_TANH, pl_onnx_scalar(node, PL_OP_DIVS, scores, cap));
    return pl_onnx_scalar(node, PL_OP_MULS, scores, cap);
}

static pl_onnx_value weights_of(const pl_onnx_node *node, pl_onnx_value scores)
{
    const pl_onnx_value wide =
        pl_onnx_cast(node, scores, pl_onnx_dtype(node, "softmax_precision", scores.dtype));
    const pl_attrs *attrs = PL_ATTRS(pl_attr_int(PL_KEY_AXIS, FEATURE));
    return pl_onnx_cast(node, PL_ONNX_OP(node, PL_OP_SOFTMAX, wide.dtype, wide.shape, attrs, wide),
                        scores.dtype);
}

static pl_onnx_value lower_attention(pl_onnx_node *node)
{
    enum { SCALED, CAPPED, MASKED, WEIGHTS, STAGES };
    const int64_t shown = pl_onnx_int(node, "qk_matmul_output_mode", SCALED);
    if (shown < SCALED || shown >= STAGES)
        pl_onnx_refuse(node, "qk_matmul_output_mode %lld is not one of 0 to 3", (long long)shown);
    const pl_onnx_value *in = node->in, queries = split_heads(node, in[0], "q_num_heads");
    const pl_onnx_value new_keys = split_heads(node, in[1], "kv_num_heads");
    const pl_onnx_value keys = after_past(node, in[4], new_keys);
    const pl_onnx_value values = after_past(node, in[5], split_heads(node, in[2], "kv_num_heads"));
    const int64_t heads = queries.shape->at[HEAD];

    pl_onnx_value stages[STAGES];
    stages[SCALED] = scaled_scores(node, queries, share_heads(node, keys, heads));
    stages[CAPPED] = soft_cap(node, stages[SCALED]);
    stages[MASKED] =
        apply_masks(node, stages[CAPPED], keys.shape->at[TOKEN] - new_keys.shape->at[TOKEN]);
    stages[WEIGHTS] = weights_of(node, stages[MASKED]);
    node->out[1] = keys;
    node->out[2] = values;
    node->out[3] = stages[shown];
    const pl_onnx_value shared = pl_onnx_cast(node, share_heads(node, values, heads), in[0].dtype);
    return join_heads(node, pl_onnx_matmul(node, stages[WEIGHTS], shared));
}

/* The cosines or sines of each token's angles, for all heads. */
static pl_onnx_value rotation_table(const pl_onnx_node *node, pl_onnx_value table)
{
    if (node->in[3].shape)
        table = pl_onnx_take(node, table, 0, node->in[3]);
    pl_onnx_expect_rank(node, table, HEADS_RANK - 1, HEADS_RANK - 1);
    return pl_onnx_unsqueeze(node, table, HEAD);
}

/* Features pair up as neighbours or half a row apart. Either way an axis of 2 parts the pairs. */
static pl_onnx_value rotate_pairs(const pl_onnx_node *node, pl_onnx_value x)
{
    const bool interleaved = pl_onnx_int(node, "interleaved", 0);
    const int axis = FEATURE + interleaved;
    const int64_t half = x.shape->at[FEATURE] / 2;
    const pl_ints *parted = interleaved ? PL_INTS(half, 2) : PL_INTS(2, half);
    const pl_onnx_value pairs =
        pl_onnx_reshape(node, x, pl_onnx_splice(node, x.shape, FEATURE, HEADS_RANK, parted));
    const pl_onnx_value cosines = rotation_table(node, node->in[1]);
    const pl_onnx_value sines = rotation_table(node, node->in[2]);
    pl_onnx_value kept[2], passed[2];
    for (int i = 0; i < 2; i++) {
        const pl_onnx_value part = pl_onnx_layer(node, pairs, axis, i);
        kept[i] = pl_onnx_binary(node, PL_OP_MUL, part, cosines);
        passed[i] = pl_onnx_binary(node, PL_OP_MUL, part, sines);
    }
    kept[0] = pl_onnx_binary(node, PL_OP_SUB, kept[0], passed[1]);
    kept[1] = pl_onnx_binary(node, PL_OP_ADD, kept[1], passed[0]);
    return pl_onnx_reshape(node, pl_onnx_stack(node, kept, 2, axis), x.shape);
}

static pl_onnx_value lower_rotary_embedding(pl_onnx_node *node)
{
    const pl_onnx_value x = split_heads(node, node->in[0], "num_heads");
    const int64_t width = x.shape->at[FEATURE];
    const int64_t asked = pl_onnx_int(node, "rotary_embedding_dim", 0);
    const int64_t rotated = asked ? asked : width;
    if (rotated < 0 || rotated > width || rotated % 2)
        pl_onnx_refuse(node, "%lld of %lld features cannot be rotated in pairs", (long long)rotated,
                       (long long)width);
    pl_onnx_value parts[2] = {rotate_pairs(node, pl_onnx_slice(node, x, FEATURE, 0, rotated))};
    parts[1] = pl_onnx_slice(node, x, FEATURE, rotated, width - rotated);
    return join_heads(node, pl_onnx_concat(node, parts, 2, FEATURE));
}

/* Writes new tokens into a cache, from a place of its own for each item of the batch. */
static pl_onnx_value lower_tensor_scatter(pl_onnx_node *node)
{
    const pl_onnx_value cache = node->in[0], update = node->in[1], starts = node->in[2];
    const int rank = cache.shape->count;
    const int axis = pl_onnx_axis(node, pl_onnx_int(node, "axis", -2), rank);
    pl_onnx_expect_rank(node, update, rank, rank);
    if (update.shape->at[axis] > cache.shape->at[axis] ||
        pl_ints_with(update.shape, axis, cache.shape->at[axis]) != cache.shape)
        pl_onnx_refuse(node, "%s does not fit a cache of %s", pl_ints_text(update.shape),
                       pl_ints_text(cache.shape));
    pl_onnx_value places = pl_onnx_along(
        node, pl_onnx_steps(node, PL_INT64, update.shape->at[axis], 0, 1), axis, rank);
    if (starts.shape)
        places = pl_onnx_binary(node, PL_OP_ADD, places, pl_onnx_along(node, starts, BATCH, rank));
    if (PL_ONNX_CHOICE(node, "mode", "linear", "circular"))
        places = pl_onnx_binary(node, PL_OP_REM, places,
                                pl_onnx_number(node, PL_INT64, (double)cache.shape->at[axis]));
    return pl_onnx_scatter(node, cache, axis, pl_onnx_expand(node, places, update.shape), update,
                           PL_SCATTER_SET);
}

const pl_onnx_rule pl_onnx_attention_rules[] = {
    {"Attention", 3, 7, lower_attention},
    {"RotaryEmbedding", 3, 4, lower_rotary_embedding},
    {"TensorScatter", 2, 3, lower_tensor_scatter},
    {0},
};
