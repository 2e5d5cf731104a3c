/* Local identities. Each holds for every input, NaN, infinities and negative zero included, and
 * none removes a rounding that the model asked for. That rules out x * 0, x + 0, x - x and x ^ 0.5.
 */
#include "tensor/passes.h"

#include "ir/query.h"
#include "ops/keys.h"
#include "tensor/rules.h"
#include "tensor/scalar_forms.h"

#include <math.h>

/* PyPTO's note of which operand is broadcast along each axis. The shapes say the same. */
#define KEY_BROADCAST_OPERAND "op_attr_brc_operand"

static pl_dtype dtype_of(const pl_tensor *tensor)
{
    return tensor->raw->dtype;
}

static pl_status replace_root(const pl_match *match, pl_op_spec spec)
{
    return pl_replace_op(match->cx, match->function, match->ops[0], spec);
}

/* Transposes */

static const char *object_to_transpose_pair(const pl_match *match)
{
    return pl_quietly_unless(pl_plain_permutation(match->ops[0]) &&
                             pl_plain_permutation(match->ops[1]));
}

static pl_status merge_transposes(const pl_match *match)
{
    const pl_ints *outer = pl_plain_permutation(match->ops[0]);
    const pl_ints *inner = pl_plain_permutation(match->ops[1]);
    /* Result axis k is axis outer[k] of the middle tensor, which is source axis inner[outer[k]]. */
    int64_t merged[PL_MAX_RANK];
    for (int axis = 0; axis < outer->count; axis++)
        merged[axis] = inner->at[outer->at[axis]];
    const pl_attrs *attrs = PL_ATTRS(pl_attr_ints(PL_KEY_PERM, pl_ints_of(merged, outer->count)));
    return replace_root(match,
                        (pl_op_spec){PL_OP_PERMUTE, PL_INPUTS(match->ops[1]->inputs[0]), attrs});
}

static const char *object_to_identity_transpose(const pl_match *match)
{
    const pl_ints *permutation = pl_plain_permutation(match->ops[0]);
    return pl_quietly_unless(permutation && pl_permutation_is_identity(permutation) &&
                             pl_can_bypass(match));
}

/* Casts */

/* The other modes may round a float to a whole number, whatever the result's type. */
static bool rounds_to_nearest(const pl_op *cast)
{
    return pl_attrs_int(cast->attrs, PL_KEY_CAST_MODE, PL_CAST_DEFAULT) <= PL_CAST_NEAREST_EVEN;
}

static const char *object_to_cast_pair(const pl_match *match)
{
    const pl_op *inner = match->ops[1];
    pl_dtype source = dtype_of(inner->inputs[0]), middle = dtype_of(inner->outputs[0]);
    if (!pl_dtype_holds(middle, source) || (pl_dtype_is_float(source) && !rounds_to_nearest(inner)))
        return pl_intern_format("the cast from %s to %s loses values", pl_dtype_name(source),
                                pl_dtype_name(middle));
    /* Out of range, an integer and a float need not become the same integer. */
    pl_dtype target = dtype_of(match->ops[0]->outputs[0]);
    return pl_quietly_unless(pl_dtype_is_float(source) == pl_dtype_is_float(middle) ||
                             pl_dtype_holds(target, source) || pl_dtype_is_float(target));
}

static const char *object_to_identity_cast(const pl_match *match)
{
    const pl_op *cast = match->ops[0];
    return pl_quietly_unless(
        (rounds_to_nearest(cast) || !pl_dtype_is_float(dtype_of(cast->inputs[0]))) &&
        pl_can_bypass(match));
}

/* Moves that move nothing */

static const char *object_to_copy(const pl_match *match)
{
    return pl_quietly_unless(pl_can_bypass(match));
}

/* Of the same shape as its one full input, a broadcast, a padding or a concatenation is that input.
 */
static const char *object_to_same_shape(const pl_match *match)
{
    const pl_op *op = match->ops[0];
    const pl_ints *before = pl_attrs_ints(op->attrs, PL_KEY_PAD_BEFORE);
    return pl_quietly_unless(op->input_count == 1 && pl_tensor_is_full(op->inputs[0]) &&
                             (!before || pl_ints_all(before, 0)) && pl_can_bypass(match));
}

static const char *object_to_whole_view(const pl_match *match)
{
    const pl_op *view = match->ops[0];
    const pl_syms *offset = pl_move_offset(&view->move), *valid = view->move.valid_shape;
    const pl_ints *start = offset ? pl_syms_to_ints(offset) : NULL;
    if (!start || !pl_ints_all(start, 0) || pl_attrs_flag(view->attrs, PL_KEY_L0_TRANSPOSE) ||
        pl_memory_is_on_chip(view->move.to) ||
        (valid && pl_syms_to_ints(valid) != view->inputs[0]->shape))
        return PL_QUIETLY;
    return object_to_same_shape(match);
}

/* Operands that need not be tensors, or not so large */

/* Whether the result keeps its shape when one operand has this shape, or with NULL is left out. */
static bool keeps_shape_with(const pl_op *op, int operand, const pl_ints *shape)
{
    const pl_ints *result = op->outputs[0]->shape;
    for (int axis = 0; axis < result->count; axis++) {
        bool covered = false;
        for (int i = 0; i < op->input_count; i++) {
            const pl_ints *other = i == operand ? shape : op->inputs[i]->shape;
            if (other && other->count != result->count)
                return false;
            covered = covered || (other && other->at[axis] == result->at[axis]);
        }
        if (!covered)
            return false;
    }
    return true;
}

static bool is_uniform(const pl_array *array)
{
    return array->count && memcmp(array->values, array->values + 1,
                                  (array->count - 1) * sizeof *array->values) == 0;
}

/* A scalar has one value, which the device rounds. A folded constant's own device value can be a
 * few roundings away from that, which is noise, or further, which must be kept. */
static bool is_one_scalar(const pl_constant *constant, double *value)
{
    if (!is_uniform(&constant->ideal) || !is_uniform(&constant->device))
        return false;
    pl_dtype dtype = constant->device.dtype;
    *value = constant->ideal.values[0];
    double rounded = pl_dtype_round(dtype, *value), device = constant->device.values[0];
    if (!pl_dtype_is_float(dtype))
        return *value == device && fabs(device) < 0x1p53;
    return rounded == device ||
           (isfinite(rounded) && fabs(rounded - device) < 0x1p-22 * fabs(rounded));
}

static bool has_uniform_value(pl_pass_context *cx, const pl_tensor *tensor, double *value)
{
    const pl_op *op = pl_tensor_definition(cx, tensor);
    if (op && op->opcode == PL_OP_VEC_DUP)
        return pl_op_static_scalar(op, value) && !isnan(*value) &&
               pl_attrs_find(op->attrs, PL_KEY_SCALAR)->dtype == dtype_of(tensor);
    const pl_constant *constant = pl_tensor_constant(cx, tensor);
    return constant && is_one_scalar(constant, value);
}

static const pl_scalar_form *find_scalar_form(const pl_match *match, double *value)
{
    const pl_op *op = match->ops[0];
    for (int i = op->input_count - 1; i >= 0; i--) {
        const pl_scalar_form *form = pl_scalar_form_for(op->opcode, i);
        const pl_tensor *operand = op->inputs[i];
        if (!form || !pl_tensor_is_full(operand) || !keeps_shape_with(op, i, NULL))
            continue;
        const pl_tensor *peer = op->inputs[i == op->input_count - 1 ? i - 1 : i + 1];
        bool sets_no_extent = pl_ints_all(operand->shape, 1) || pl_tensor_is_full(peer);
        if (sets_no_extent && (op->opcode == PL_OP_POW || dtype_of(peer) == dtype_of(operand)) &&
            has_uniform_value(match->cx, operand, value))
            return form;
    }
    return NULL;
}

static const char *object_to_scalar_operand(const pl_match *match)
{
    double value;
    return pl_quietly_unless(find_scalar_form(match, &value));
}

static pl_status use_scalar_operand(const pl_match *match)
{
    const pl_op *op = match->ops[0];
    double value = 0;
    const pl_scalar_form *form = find_scalar_form(match, &value);
    const pl_tensor *uniform = op->inputs[form->operand];
    pl_rewrite_absorb(match->cx, pl_tensor_producer(uniform));
    pl_tensor *inputs[PL_PATTERN_INPUTS];
    int count = 0;
    for (int i = 0; i < op->input_count; i++)
        if (i != form->operand)
            inputs[count++] = op->inputs[i];
    const pl_attrs *attrs = pl_attrs_with(pl_attrs_without(op->attrs, KEY_BROADCAST_OPERAND),
                                          pl_attr_scalar(PL_KEY_SCALAR, dtype_of(uniform), value));
    if (form->reversed)
        attrs = pl_attrs_with(attrs, pl_attr_bool(PL_KEY_REVERSED, true));
    return replace_root(match, (pl_op_spec){form->with_scalar, inputs, count, attrs});
}

/* An operand that comes from an EXPAND which the op's own broadcasting can do, or -1. */
static int find_expanded_operand(const pl_match *match)
{
    const pl_op *op = match->ops[0];
    if (op->input_count < 2 || pl_attrs_find(op->attrs, KEY_BROADCAST_OPERAND))
        return -1;
    for (int i = 0; i < op->input_count; i++)
        if (!pl_tensor_is_full(op->inputs[i]))
            return -1;
    for (int i = 0; i < op->input_count; i++) {
        const pl_op *expand = pl_tensor_definition(match->cx, op->inputs[i]);
        if (expand && expand->opcode == PL_OP_EXPAND && pl_tensor_is_full(expand->inputs[0]) &&
            keeps_shape_with(op, i, expand->inputs[0]->shape))
            return i;
    }
    return -1;
}

static const char *object_to_implicit_broadcast(const pl_match *match)
{
    return pl_quietly_unless(find_expanded_operand(match) >= 0);
}

static pl_status broadcast_implicitly(const pl_match *match)
{
    int operand = find_expanded_operand(match);
    const pl_op *expand = pl_tensor_producer(match->ops[0]->inputs[operand]);
    pl_rewrite_absorb(match->cx, expand);
    pl_replace_input(match->cx, match->function, match->ops[0], operand, expand->inputs[0]);
    return PL_OK;
}

/* Arithmetic */

static bool has_right_scalar(const pl_op *op, double *scalar)
{
    return pl_op_static_scalar(op, scalar) && !pl_attrs_flag(op->attrs, PL_KEY_REVERSED);
}

static const char *object_to_neutral_scalar(const pl_match *match)
{
    const pl_op *op = match->ops[0];
    double scalar;
    if (!has_right_scalar(op, &scalar) || !pl_can_bypass(match))
        return PL_QUIETLY;
    switch (op->opcode) {
    case PL_OP_MULS:
    case PL_OP_DIVS:
    case PL_OP_POWS:
        return pl_quietly_unless(scalar == 1);
    case PL_OP_MAXS:
        return pl_quietly_unless(scalar == -INFINITY);
    case PL_OP_MINS:
        return pl_quietly_unless(scalar == INFINITY);
    case PL_OP_ADDS:
    case PL_OP_SUBS:
        if (scalar == 0 && pl_dtype_is_float(dtype_of(op->inputs[0])) &&
            (signbit(scalar) != 0) != (op->opcode == PL_OP_ADDS))
            return "adding zero turns -0 into +0, which a division would show";
        return pl_quietly_unless(scalar == 0);
    default:
        return PL_QUIETLY;
    }
}

static const char *object_to_square(const pl_match *match)
{
    double exponent;
    return pl_quietly_unless(has_right_scalar(match->ops[0], &exponent) && exponent == 2);
}

static pl_status square_by_multiplying(const pl_match *match)
{
    pl_tensor *base = match->ops[0]->inputs[0];
    return replace_root(match, (pl_op_spec){PL_OP_MUL, PL_INPUTS(base, base)});
}

static bool works_on_floats(const pl_op *op)
{
    return pl_dtype_is_float(dtype_of(op->inputs[0]));
}

static const char *object_to_reciprocal(const pl_match *match)
{
    const pl_op *op = match->ops[0];
    double scalar;
    return pl_quietly_unless(pl_op_static_scalar(op, &scalar) && scalar == 1 &&
                             pl_attrs_flag(op->attrs, PL_KEY_REVERSED) && works_on_floats(op));
}

static pl_status use_reciprocal(const pl_match *match)
{
    return replace_root(match, (pl_op_spec){PL_OP_RECIPROCAL, PL_INPUTS(match->ops[0]->inputs[0])});
}

static const char *object_to_rsqrt(const pl_match *match)
{
    return pl_quietly_unless(works_on_floats(match->ops[1]));
}

static pl_status use_rsqrt(const pl_match *match)
{
    return replace_root(match, (pl_op_spec){PL_OP_RSQRT, PL_INPUTS(match->ops[1]->inputs[0])});
}

#define ONE(...) (&(const pl_pattern){__VA_ARGS__})
#define AFTER(...) .inputs = {ONE(__VA_ARGS__, .slot = 1)}

/* The rules up to this one do not depend on who else reads a tensor, so one sweep spends them. */
enum { SPENT_RULES = 4 };

static const pl_rule rules[] = {
    {"transpose-pair",
     ONE(.family = PL_FAMILY_TRANSPOSE, AFTER(.family = PL_FAMILY_TRANSPOSE, .shared = true)),
     object_to_transpose_pair, merge_transposes},
    {"transpose-identity", ONE(.family = PL_FAMILY_TRANSPOSE), object_to_identity_transpose,
     pl_bypass},
    {"cast-pair", ONE(PL_OP_CAST, AFTER(PL_OP_CAST, .shared = true)), object_to_cast_pair,
     pl_skip_inner},
    {"cast-identity", ONE(PL_OP_CAST), object_to_identity_cast, pl_bypass},
    {"copy", ONE(.family = PL_FAMILY_COPY), object_to_copy, pl_bypass},
    {"whole-view", ONE(PL_OP_VIEW), object_to_whole_view, pl_bypass},
    {"expand-identity", ONE(PL_OP_EXPAND), object_to_same_shape, pl_bypass},
    {"concat-identity", ONE(PL_OP_CONCAT), object_to_same_shape, pl_bypass},
    {"pad-identity", ONE(PL_OP_PAD), object_to_same_shape, pl_bypass},
    {"implicit-broadcast", ONE(.family = PL_FAMILY_MAP), object_to_implicit_broadcast,
     broadcast_implicitly},
    {"scalar-operand", ONE(.family = PL_FAMILY_MAP), object_to_scalar_operand, use_scalar_operand},
    {"neutral-scalar", ONE(.family = PL_FAMILY_MAP), object_to_neutral_scalar, pl_bypass},
    {"square", ONE(PL_OP_POWS), object_to_square, square_by_multiplying},
    {"reciprocal", ONE(PL_OP_DIVS), object_to_reciprocal, use_reciprocal},
    {"reciprocal-root", ONE(PL_OP_RECIPROCAL, AFTER(PL_OP_SQRT)), object_to_rsqrt, use_rsqrt},
    {"double-negation", ONE(PL_OP_NEG, AFTER(PL_OP_NEG, .shared = true)), pl_object_to_cancelling,
     pl_cancel},
    {0},
};

static pl_status run(pl_pass_context *cx)
{
    return pl_apply_rules(cx, rules);
}

static void check_permutations(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function)
        if (op->opcode == PL_OP_PERMUTE && op->move.kind == PL_MOVE_NONE &&
            !pl_plain_permutation(op))
            pl_check_fail(check, function, op, "permutation",
                          "its attribute does not name each axis of its input once");
}

static void check_none_is_left(pl_check_context *check, const pl_graph *graph)
{
    check_permutations(check, graph);
    for (int i = 0; i < SPENT_RULES; i++)
        pl_check_rule_is_spent(check, graph, &rules[i]);
}

const pl_pass pl_pass_algebraic_simplify = {
    .name = "AlgebraicSimplify",
    .summary = "merges transposes and casts, drops identities, makes uniform constants scalars",
    .run = run,
    .pre_check = check_permutations,
    .post_check = check_none_is_left,
};
