/* Element-wise ops. One walk handles broadcasting and unwritten marks, and hands rows to a formula.
 */
#include "ops/formulas.h"
#include "ops/kernels.h"

enum { OPERANDS = 3, BITS_PER_BYTE = 8 };

typedef struct row {
    double *result;
    const double *operand[OPERANDS];
    int64_t step[OPERANDS];
    int64_t length;
    double setting; /* of a formula that an attribute adjusts */
} row;

typedef void row_formula(const row *r);

#define ROW_FORMULA(name, formula)                                                                 \
    static void name(const row *r)                                                                 \
    {                                                                                              \
        const row at = *r;                                                                         \
        for (int64_t i = 0; i < at.length; i++) {                                                  \
            const double a = at.operand[0][i * at.step[0]], b = at.operand[1][i * at.step[1]],     \
                         c = at.operand[2][i * at.step[2]];                                        \
            (void)b, (void)c;                                                                      \
            at.result[i] = (formula);                                                              \
        }                                                                                          \
    }

#define PL_MAP(id, spelling, inputs, traits, pipe, formula) ROW_FORMULA(row_##id, formula)
#define PL_PAIR(...)
#define PL_REDUCE(...)
#include "ops/formulas.def"
#undef PL_MAP

static row_formula *const formulas[PL_OP_COUNT] = {
#define PL_MAP(id, ...) [PL_OP_##id] = row_##id,
#include "ops/formulas.def"
};

ROW_FORMULA(copy_row, a)
ROW_FORMULA(whole_row, pl_round_to_whole(a, (int)at.setting))
ROW_FORMULA(places_row, pl_round_to_places(a, at.setting))
ROW_FORMULA(compare_row, pl_compares(a, b, (int)at.setting))
ROW_FORMULA(where_row, a != 0 ? b : c)
ROW_FORMULA(quantize_row, nearbyint(a *b + c))
ROW_FORMULA(dequantize_row, a *b - c)

typedef struct mapping {
    const pl_array *operands[OPERANDS]; /* NULL stands for `scalar` */
    double scalar, setting;
    row_formula *formula;
} mapping;

static void mark_unwritten(const row *r, int operand_count)
{
    for (int k = 0; k < operand_count; k++)
        for (int64_t i = 0; i < r->length; i++)
            if (pl_is_unwritten(r->operand[k][i * r->step[k]]))
                r->result[i] = pl_unwritten();
}

/* Joins the last axis with those before it for as long as every operand allows. */
static int join_inner_axes(const pl_ints *shape, int64_t strides[OPERANDS][PL_MAX_RANK], row *r)
{
    int outer = shape->count;
    for (r->length = 1; outer > 0; r->length *= shape->at[--outer]) {
        for (int k = 0; k < OPERANDS && shape->at[outer - 1] != 1; k++) {
            if (r->length == 1)
                r->step[k] = strides[k][outer - 1];
            else if (strides[k][outer - 1] != r->step[k] * r->length)
                return outer;
        }
    }
    return 0;
}

static pl_status walk(const pl_kernel_call *call, const mapping *map, const pl_array *out,
                      pl_error *err)
{
    int64_t strides[OPERANDS][PL_MAX_RANK] = {{0}}, index[PL_MAX_RANK] = {0};
    for (int k = 0; k < OPERANDS; k++)
        if (map->operands[k])
            PL_TRY(pl_broadcast_strides(map->operands[k], out->shape, strides[k], err));
    row r = {.result = out->values, .setting = map->setting};
    int outer = join_inner_axes(out->shape, strides, &r);
    for (bool more = out->count > 0; more; more = pl_index_next(index, out->shape->at, outer)) {
        for (int k = 0; k < OPERANDS; k++) {
            r.operand[k] = map->operands[k] ? map->operands[k]->values : &map->scalar;
            for (int axis = 0; axis < outer; axis++)
                r.operand[k] += index[axis] * strides[k][axis];
        }
        map->formula(&r);
        /* A select passes on only the side that it takes. */
        if (call->reads_unwritten)
            mark_unwritten(&r, map->formula == where_row ? 1 : OPERANDS);
        r.result += r.length;
    }
    return PL_OK;
}

bool pl_op_takes_scalar_first(const pl_op *op)
{
    /* These shifts have the order in their formula. */
    if (op->opcode == PL_OP_SBITWISELEFTSHIFT || op->opcode == PL_OP_SBITWISERIGHTSHIFT)
        return false;
    return pl_op_has_trait(op, PL_TAKES_SCALAR) && op->input_count == 1 &&
           (op->opcode == PL_OP_REMRS || pl_attrs_flag(op->attrs, PL_KEY_REVERSED));
}

bool pl_op_packs_bits(const pl_op *op, pl_dtype condition)
{
    if (pl_op_has_trait(op, PL_GIVES_BOOL))
        return pl_attrs_int(op->attrs, "op_attr_cmp_mode", 0) == 1;
    return condition == PL_UINT8 || pl_attrs_int(op->attrs, "op_attr_whereBitMode", 0) == 1;
}

static pl_status take_operands(const pl_kernel_call *call, mapping *map, pl_error *err)
{
    bool takes_scalar = pl_op_has_trait(call->op, PL_TAKES_SCALAR);
    bool scalar_first = pl_op_takes_scalar_first(call->op);
    for (int i = 0; i < call->input_count && i + scalar_first < OPERANDS; i++)
        map->operands[i + scalar_first] = &call->in[i];
    return takes_scalar ? pl_kernel_number(call, PL_KEY_SCALAR, &map->scalar, err) : PL_OK;
}

static pl_status apply(const pl_kernel_call *call, row_formula *formula, double setting,
                       const pl_array *out, pl_error *err)
{
    mapping map = {.formula = formula, .setting = setting};
    PL_TRY(take_operands(call, &map, err));
    return walk(call, &map, out, err);
}

static pl_status broadcast_inputs(const pl_op *op, const pl_type *in, int first, pl_type *out,
                                  pl_error *err)
{
    out->shape = in[first].shape;
    for (int i = first + 1; i < op->input_count; i++)
        PL_TRY(pl_rule_broadcast(&out->shape, in[i].shape, err));
    return PL_OK;
}

pl_status pl_infer_map(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    if (!pl_op_has_trait(op, PL_GIVES_BOOL))
        out->dtype = in[0].dtype;
    else if (out->dtype != PL_UINT8)
        out->dtype = PL_BOOL;
    return broadcast_inputs(op, in, 0, out, err);
}

pl_status pl_eval_map(const pl_kernel_call *call, pl_error *err)
{
    return apply(call, formulas[call->op->opcode], 0, call->out, err);
}

pl_status pl_eval_round(const pl_kernel_call *call, pl_error *err)
{
    return apply(call, places_row, pl_attrs_real(call->op->attrs, PL_KEY_DECIMALS, 0), call->out,
                 err);
}

pl_status pl_infer_cast(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    out->shape = in[0].shape;
    if (out->dtype == PL_DTYPE_UNKNOWN)
        return pl_fail(err, PL_UNDECIDED, "%s needs a declared result type", op->name);
    return PL_OK;
}

static void saturate(pl_array *array)
{
    double low = pl_dtype_lowest(array->dtype), high = pl_dtype_highest(array->dtype);
    for (size_t i = 0; i < array->count; i++)
        array->values[i] = pl_smaller(pl_larger(array->values[i], low), high);
}

pl_status pl_eval_cast(const pl_kernel_call *call, pl_error *err)
{
    pl_array *out = call->out;
    bool to_integer = !pl_dtype_is_float(out->dtype) && out->dtype != PL_BOOL;
    int64_t mode = pl_attrs_int(call->op->attrs, PL_KEY_CAST_MODE, PL_CAST_DEFAULT);
    if (mode < PL_CAST_DEFAULT || mode > PL_CAST_TO_ODD)
        return pl_fail(err, PL_UNDECIDED, "cast mode %lld is not known", (long long)mode);
    PL_TRY(apply(call, to_integer ? whole_row : copy_row, (double)mode, out, err));
    if (to_integer && pl_attrs_int(call->op->attrs, PL_KEY_SATURATION, 1) == 0)
        saturate(out);
    return PL_OK;
}

pl_status pl_infer_compare(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    PL_TRY(pl_infer_map(op, in, out, err));
    int last = out->shape->count - 1;
    if (pl_op_packs_bits(op, PL_BOOL) && last >= 0 && out->shape->at[last] > 0)
        *out = (pl_type){PL_UINT8, pl_ints_with(out->shape, last,
                                                (out->shape->at[last] - 1) / BITS_PER_BYTE + 1)};
    return PL_OK;
}

static pl_status compare_into_bits(const pl_kernel_call *call, double how, pl_error *err)
{
    const pl_ints *shape = call->in[0].shape;
    PL_TRY(pl_rule_broadcast(&shape, call->in[call->input_count - 1].shape, err));
    int last = shape->count - 1;
    if (last < 0 ||
        call->out->shape != pl_ints_with(shape, last, pl_ceil_div(shape->at[last], BITS_PER_BYTE)))
        return pl_fail(err, PL_FAULT, "%s does not hold one bit for each of %s",
                       pl_ints_text(call->out->shape), pl_ints_text(shape));
    pl_array truths;
    PL_TRY(pl_array_init(&truths, PL_BOOL, shape, err));
    pl_status status = apply(call, compare_row, how, &truths, err);
    pl_array_fill(call->out, 0);
    size_t width = (size_t)shape->at[last], bytes = (size_t)call->out->shape->at[last];
    for (size_t i = 0; i < truths.count; i++) {
        double *byte = &call->out->values[i / width * bytes + i % width / BITS_PER_BYTE];
        *byte = isnan(*byte + truths.values[i])
                    ? pl_unwritten()
                    : *byte + ldexp(truths.values[i], (int)(i % width % BITS_PER_BYTE));
    }
    pl_array_release(&truths);
    return status;
}

pl_status pl_eval_compare(const pl_kernel_call *call, pl_error *err)
{
    int64_t how;
    PL_TRY(pl_rule_int(call->op, PL_KEY_COMPARISON, &how, err));
    if (how < PL_EQ || how > PL_GE)
        return pl_fail(err, PL_UNDECIDED, "comparison %lld is not known", (long long)how);
    return pl_op_packs_bits(call->op, PL_BOOL)
               ? compare_into_bits(call, (double)how, err)
               : apply(call, compare_row, (double)how, call->out, err);
}

pl_status pl_infer_where(const pl_op *op, const pl_type *in, pl_type *out, pl_error *err)
{
    bool packed = pl_op_packs_bits(op, in[0].dtype);
    if (op->input_count == 1)
        return pl_infer_declared_shape(op, in, out, err);
    out->dtype = in[1].dtype;
    return broadcast_inputs(op, in, packed ? 1 : 0, out, err);
}

static pl_status unpack_bits(const pl_array *bytes, pl_array *truths, pl_error *err)
{
    int last = bytes->shape->count - 1;
    if (last < 0)
        return pl_fail(err, PL_FAULT, "a packed condition has no axis");
    PL_TRY(pl_array_init(truths, PL_BOOL,
                         pl_ints_with(bytes->shape, last, bytes->shape->at[last] * BITS_PER_BYTE),
                         err));
    for (size_t i = 0; i < truths->count; i++) {
        double byte = bytes->values[i / BITS_PER_BYTE];
        truths->values[i] = isnan(byte) ? byte : (double)(pl_bits(byte) >> i % BITS_PER_BYTE & 1);
    }
    return PL_OK;
}

pl_status pl_eval_where(const pl_kernel_call *call, pl_error *err)
{
    pl_opcode opcode = call->op->opcode;
    if (opcode == PL_OP_WHERE_SS)
        return pl_fail(err, PL_UNDECIDED, "the two scalars of WHERE_SS are not recorded in a dump");
    mapping map = {{&call->in[0], opcode == PL_OP_WHERE_ST ? NULL : &call->in[1],
                    opcode == PL_OP_WHERE_TS ? NULL : &call->in[call->input_count - 1]},
                   .formula = where_row};
    if (opcode != PL_OP_WHERE_TT)
        PL_TRY(pl_kernel_number(call, PL_KEY_SCALAR, &map.scalar, err));
    pl_array truths = {0};
    if (pl_op_packs_bits(call->op, call->in[0].dtype)) {
        PL_TRY(unpack_bits(&call->in[0], &truths, err));
        map.operands[0] = &truths;
    }
    pl_status status = walk(call, &map, call->out, err);
    pl_array_release(&truths);
    return status;
}

/* A vector of one value for each index of `axis`, shaped so that it broadcasts. */
static pl_array along_axis(const pl_array *vector, const pl_ints *shape, int axis)
{
    pl_array shaped = *vector;
    if (axis >= 0 && vector->shape->count < shape->count)
        shaped.shape = pl_ints_with(pl_ints_filled(1, shape->count), axis, (int64_t)vector->count);
    return shaped;
}

pl_status pl_eval_prelu(const pl_kernel_call *call, pl_error *err)
{
    int axis;
    PL_TRY(pl_rule_axis(call->op, call->in[0].shape, &axis, err));
    pl_array slopes = along_axis(&call->in[1], call->in[0].shape, axis);
    return walk(call, &(mapping){{&call->in[0], &slopes}, .formula = row_LRELU}, call->out, err);
}

static pl_status scale_rows(const pl_kernel_call *call, row_formula *formula, pl_error *err)
{
    const pl_ints *shape = call->in[0].shape;
    pl_array factors[OPERANDS];
    mapping map = {{&call->in[0]}, .formula = formula};
    for (int i = 1; i < call->input_count; i++) {
        factors[i] = call->in[i];
        /* One value a row: the operand lacks the last axis. */
        if (factors[i].shape->count + 1 == shape->count) {
            int64_t extents[PL_MAX_RANK];
            for (int axis = 0; axis < shape->count; axis++)
                extents[axis] = axis + 1 < shape->count ? factors[i].shape->at[axis] : 1;
            factors[i].shape = pl_ints_of(extents, shape->count);
        }
        map.operands[i] = &factors[i];
    }
    return walk(call, &map, call->out, err);
}

pl_status pl_eval_quantize(const pl_kernel_call *call, pl_error *err)
{
    PL_TRY(scale_rows(call, quantize_row, err));
    saturate(call->out);
    return PL_OK;
}

pl_status pl_eval_dequantize(const pl_kernel_call *call, pl_error *err)
{
    return scale_rows(call, dequantize_row, err);
}
