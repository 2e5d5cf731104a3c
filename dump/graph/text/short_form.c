#include "graph/text/short_form.h"

#include "ops/keys.h"

static const char prefix[] = "op_attr_";

/* NULL unless PyPTO spells the key without the prefix. */
static const char *unprefixed_key(pl_span key)
{
    static const char *const keys[] = {
        PL_KEY_SCALAR,
        PL_KEY_DYN_SCALAR,
        PL_KEY_PERM,
        PL_KEY_IN_PLACE_INPUT,
        PL_KEY_IS_CUBE,
        "IS_GLOBAL_INPUT",
        "NeedCopy",
        "brcb_idx",
        "dassemble",
        "last_use",
        "parallel",
        "reshape",
        "precision_type",
        "topk_algo",
        "gm_tensor_param_idx_in_call",
    };
    for (size_t i = 0; i < PL_COUNT_OF(keys); i++) {
        if (pl_span_is(key, keys[i]))
            return keys[i];
    }
    return NULL;
}

const char *pl_short_key_expand(pl_span key)
{
    const char *known = unprefixed_key(key), *spelt = pl_span_intern(key);
    if (known)
        return known;
    return pl_starts_with(spelt, prefix) ? spelt : pl_intern_format("%s%s", prefix, spelt);
}

static bool is_field(pl_span key)
{
    return pl_fields_have(&pl_op_fields, key) || pl_is_constant_field(key) ||
           pl_fields_have(pl_move_fields(PL_MOVE_VIEW), key) ||
           pl_fields_have(pl_move_fields(PL_MOVE_COPY_IN), key);
}

void pl_short_key_print(pl_text *text, const char *key)
{
    if (pl_starts_with(key, prefix) && pl_is_word(key)) {
        pl_span rest = {key + strlen(prefix), strlen(key) - strlen(prefix)};
        bool clear = rest.length && !unprefixed_key(rest) && !is_field(rest) &&
                     !pl_starts_with(rest.chars, prefix);
        pl_text_add(text, clear ? rest.chars : key);
        return;
    }
    const char *known = unprefixed_key((pl_span){key, strlen(key)});
    if (known && strcmp(known, key) == 0)
        pl_text_add(text, key);
    else
        pl_print_quoted(text, key);
}

pl_dtype pl_short_scalar_type(const pl_op *op, const char *key)
{
    if (strcmp(key, PL_KEY_SCALAR) != 0)
        return PL_DTYPE_UNKNOWN;
    /* The first operand of a select is its condition. */
    for (int i = 0; i < op->input_count + op->output_count; i++) {
        const pl_tensor *operand =
            i < op->input_count ? op->inputs[i] : op->outputs[i - op->input_count];
        if (operand->raw->dtype != PL_BOOL)
            return operand->raw->dtype;
    }
    return PL_DTYPE_UNKNOWN;
}

static const pl_syms *syms_of(const pl_ints *list)
{
    return list ? pl_syms_from_ints(list) : NULL;
}

pl_move pl_short_move_baseline(const pl_op *op, pl_move_kind kind)
{
    pl_move move = pl_move_baseline(kind);
    if (kind == PL_MOVE_NONE || !op->input_count || !op->output_count)
        return move;
    const pl_tensor *input = op->inputs[0], *output = op->outputs[0];
    bool writes = pl_move_writes(kind);
    if (writes || kind == PL_MOVE_CONVERT)
        move.from = input->memory;
    if (!writes)
        move.to = output->memory;
    const pl_tensor *addressed = writes ? output : input, *part = writes ? input : output;
    if (pl_move_is_copy(kind)) {
        move.dyn_offset = syms_of(addressed->offset);
        move.shape = syms_of(part->shape);
        move.raw_shape = syms_of(addressed->raw->shape);
    } else if (kind != PL_MOVE_CONVERT) {
        move.offset = addressed->offset;
    }
    return move;
}

pl_function pl_short_function_baseline(const char *name, pl_level level, int position)
{
    bool leaf = level == PL_LEVEL_LEAF;
    return (pl_function){.name = name,
                         .raw_name = name,
                         .hash = leaf ? pl_hash_of_name(name) : 0,
                         .type = PL_FUNCTION_STATIC,
                         .level = level,
                         .program_id = leaf ? position : -1};
}
