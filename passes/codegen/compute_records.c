/* Records of the ops that compute. Settings that are fixed at compile time, such as an axis or a
 * window, are template parameters; the runtime's headers say which each call takes. */
#include "codegen/records.h"

#include "codegen/element_types.h"
#include "ops/keys.h"
#include "ops/model_ops.h"

#include <math.h>

static void add_tensor(const pl_recorder *r, pl_api_field side, const pl_tensor *tensor)
{
    const pl_sym *strides[PL_MAX_RANK];
    const pl_corner corner = pl_tensor_corner(tensor);
    pl_api_add(r->node, side, "%s, offset=%s", pl_record_tensor_name(tensor),
               pl_sym_text(pl_recorder_locate(r, &corner, strides)));
}

static void add_inputs(const pl_recorder *r, int first, int end)
{
    for (int i = first; i < end; i++)
        add_tensor(r, PL_API_INPUTS, r->op->inputs[i]);
}

static void add_number(const pl_recorder *r, double value)
{
    pl_text text = {0};
    if (isfinite(value))
        pl_text_add_real(&text, value);
    else
        pl_text_add(&text, isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY");
    const char *digits = pl_text_intern(&text);
    /* C would read these as integers, which have neither a negative zero nor this range. */
    const bool needs_point = !strpbrk(digits, ".eN") && (signbit(value) || value > INT32_MAX);
    pl_api_add(r->node, PL_API_INPUTS, "%s%s (scalar)", digits, needs_point ? ".0" : "");
}

static void add_scalar(const pl_recorder *r)
{
    const pl_sym *dynamic = pl_attrs_sym(r->op->attrs, PL_KEY_DYN_SCALAR);
    const pl_attr *attr = pl_attrs_find(r->op->attrs, PL_KEY_SCALAR);
    double value;
    if (dynamic && r->op->opcode == PL_OP_VEC_DUP)
        pl_api_add(r->node, PL_API_INPUTS, "(double)%s (scalar)",
                   pl_sym_text(pl_recorder_lower(r, dynamic)));
    else if (attr && pl_attrs_number(r->op->attrs, PL_KEY_SCALAR, &value))
        add_number(r, attr->kind == PL_ATTR_SCALAR ? pl_dtype_round(attr->dtype, value) : value);
    else
        pl_recorder_object(r, "its scalar is not recorded");
}

static void add_settings(const pl_recorder *r, const int64_t *values, int count)
{
    for (int i = 0; i < count; i++)
        pl_api_add(r->node, PL_API_TEMPLATES, "%lld", (long long)values[i]);
}

static void add_setting(const pl_recorder *r, int64_t value)
{
    add_settings(r, &value, 1);
}

static void add_count(const pl_recorder *r)
{
    const pl_syms *extent = pl_tensor_extent(r->op->outputs[0]);
    const pl_sym *count = pl_sym_int(1);
    for (int axis = 0; axis < extent->count; axis++)
        count = pl_sym_mul(count, pl_recorder_lower(r, extent->at[axis]));
    pl_api_add(r->node, PL_API_COUNT, "%s", pl_sym_text(count));
}

static int64_t attribute(const pl_recorder *r, const char *key, int64_t fallback)
{
    return pl_attrs_int(r->op->attrs, key, fallback);
}

/* Each of these fills in the inputs and settings, and names the call, or gives NULL if there is
 * none for this use of the op. */

static const char *record_formula(const pl_recorder *r)
{
    const pl_op *op = r->op;
    const bool has_scalar = pl_op_has_trait(op, PL_TAKES_SCALAR);
    const bool scalar_first = has_scalar && pl_op_takes_scalar_first(op);
    if (scalar_first)
        add_scalar(r);
    add_inputs(r, 0, op->input_count);
    if (has_scalar && !scalar_first)
        add_scalar(r);
    add_count(r);
    return pl_record_api_name(op->opcode);
}

static const char *record_cast(const pl_recorder *r)
{
    const pl_dtype dtype = r->op->outputs[0]->raw->dtype;
    record_formula(r);
    if (pl_dtype_is_float(dtype) || dtype == PL_BOOL)
        return "Cast";
    const bool saturates = attribute(r, PL_KEY_SATURATION, 1) == 0;
    add_setting(r, attribute(r, PL_KEY_CAST_MODE, PL_CAST_DEFAULT));
    add_number(r, saturates ? pl_dtype_lowest(dtype) : -INFINITY);
    add_number(r, saturates ? pl_dtype_highest(dtype) : INFINITY);
    return "CastToInteger";
}

static const char *record_select(const pl_recorder *r)
{
    add_inputs(r, 0, 1);
    if (r->op->opcode == PL_OP_WHERE_ST)
        add_scalar(r);
    add_inputs(r, 1, r->op->input_count);
    if (r->op->opcode == PL_OP_WHERE_TS)
        add_scalar(r);
    add_count(r);
    return pl_op_packs_bits(r->op, r->op->inputs[0]->raw->dtype) ? NULL : "Select";
}

static const char *record_reduction(const pl_recorder *r)
{
    const pl_tensor *source = r->op->inputs[0];
    const char *name = pl_record_api_name(r->op->opcode);
    const bool is_inner = pl_op_axis(r->op, source->shape->count) == source->shape->count - 1;
    add_inputs(r, 0, 1);
    pl_api_add(r->node, PL_API_TEMPLATES, "%s", pl_element_type_name(source->raw->dtype));
    pl_api_add(r->node, PL_API_TEMPLATES, "AscendC::Pattern::Reduce::%s", is_inner ? "AR" : "RA");
    pl_api_add(r->node, PL_API_TEMPLATES, "false");
    pl_api_set_variant(r->node, PL_API_VARIANT_REDUCE);
    pl_api_add(r->node, PL_API_REDUCE_TYPE, "%.*s", (int)(strlen(name) - strlen("Extend")), name);
    return name;
}

static const char *record_broadcast(const pl_recorder *r)
{
    const pl_ints *from = r->op->inputs[0]->shape, *to = r->op->outputs[0]->shape;
    const bool is_inner =
        to->count && (!from->count || from->at[from->count - 1] != to->at[to->count - 1]);
    add_inputs(r, 0, 1);
    pl_api_set_variant(r->node, PL_API_VARIANT_BROADCAST);
    pl_api_add(r->node, PL_API_BROADCAST_TYPE, is_inner ? "BroadcastInner" : "BroadcastOuter");
    return "BroadcastExtend";
}

static const char *record_product(const pl_recorder *r)
{
    const pl_op *op = r->op;
    add_setting(r, pl_attrs_flag(op->attrs, PL_KEY_TRANS_A));
    add_setting(r, pl_attrs_flag(op->attrs, PL_KEY_TRANS_B));
    add_inputs(r, 0, op->input_count);
    if (op->input_count == 2)
        add_number(r, 0);
    const bool third_is_start =
        op->opcode == PL_OP_A_MULACC_B || pl_attrs_flag(op->attrs, PL_KEY_HAS_BIAS);
    const bool scales =
        op->inputs[0]->raw->dtype == PL_INT8 && op->outputs[0]->raw->dtype == PL_FP16;
    return op->input_count == 2 + third_is_start && !scales ? "Mmad" : NULL;
}

static const char *record_window(const pl_recorder *r)
{
    const pl_op *op = r->op;
    const bool convolves = op->opcode == PL_OP_CONV;
    const pl_ints *origin = pl_attrs_ints(op->attrs, PL_KEY_ORIGIN);
    pl_window window;
    add_inputs(r, 0, op->input_count);
    if (pl_window_of(op->attrs, op->inputs[0]->shape, convolves ? op->inputs[1]->shape : NULL,
                     &window, NULL) != PL_OK)
        return NULL;
    if (convolves)
        add_setting(r, attribute(r, PL_KEY_GROUPS, 1));
    if (convolves && op->input_count == 2)
        add_number(r, 0);
    if (op->opcode == PL_OP_IMG2COL)
        add_settings(r, origin->at, origin->count);
    const int64_t *lists[] = {window.kernel, window.strides, window.dilations, window.before,
                              window.output};
    for (size_t i = 0; i < PL_COUNT_OF(lists); i++)
        add_settings(r, lists[i], window.rank);
    return op->opcode == PL_OP_IMG2COL ? "Img2Col" : pl_record_api_name(op->opcode);
}

static const char *record_pad(const pl_recorder *r)
{
    const int rank = r->op->outputs[0]->shape->count;
    const pl_ints *before = pl_attrs_ints(r->op->attrs, PL_KEY_PAD_BEFORE);
    add_settings(r, before ? before->at : (int64_t[PL_MAX_RANK]){0},
                 before ? before->count : PL_MAX(rank, 1));
    add_inputs(r, 0, 1);
    add_scalar(r);
    return !before || before->count == PL_MAX(rank, 1) ? "Pad" : NULL;
}

static const char *record_along_axis(const pl_recorder *r)
{
    const pl_op *op = r->op;
    const int axis = pl_op_axis(op, op->inputs[0]->shape->count);
    add_setting(r, axis);
    add_inputs(r, 0, op->input_count);
    switch (axis < 0 ? PL_OP_UNKNOWN : op->opcode) {
    case PL_OP_UNKNOWN:
        return NULL;
    case PL_OP_SCATTER_ELEMENT:
        add_scalar(r);
        /* fall through */
    case PL_OP_SCATTER:
        add_setting(r, attribute(r, PL_KEY_SCATTER_MODE, PL_SCATTER_SET));
        return "Scatter";
    case PL_OP_TOPK:
        add_setting(r, attribute(r, PL_KEY_DESCENDING, 1) ? 1 : -1);
        return "TopK";
    case PL_OP_ROWARGMAX_SINGLE:
    case PL_OP_ROWARGMIN_SINGLE:
        add_setting(r, op->opcode == PL_OP_ROWARGMAX_SINGLE ? 1 : -1);
        return "ArgBest";
    default:
        return pl_record_api_name(op->opcode);
    }
}

static const char *record_by_family(const pl_recorder *r)
{
    const pl_op_info *info = pl_op_info_of(r->op);
    if (info->family == PL_FAMILY_MAP && info->formula)
        return record_formula(r);
    if (info->family == PL_FAMILY_REDUCE)
        return record_reduction(r);
    add_inputs(r, 0, r->op->input_count);
    if (info->family == PL_FAMILY_PAIR)
        return pl_record_api_name(r->op->opcode);
    add_count(r);
    return info->family == PL_FAMILY_COPY || info->family == PL_FAMILY_RESHAPE ? "DataCopy" : NULL;
}

static const char *record_call(const pl_recorder *r)
{
    switch (r->op->opcode) {
    case PL_OP_CAST:
        return record_cast(r);
    case PL_OP_CMP:
    case PL_OP_CMPS:
        add_setting(r, attribute(r, PL_KEY_COMPARISON, PL_EQ));
        record_formula(r);
        return pl_op_packs_bits(r->op, PL_BOOL) ? NULL : "Compare";
    case PL_OP_ROUND:
        add_setting(r, attribute(r, PL_KEY_DECIMALS, 0));
        return record_formula(r);
    case PL_OP_WHERE_TT:
    case PL_OP_WHERE_TS:
    case PL_OP_WHERE_ST:
        return record_select(r);
    case PL_OP_EXPAND:
        return record_broadcast(r);
    case PL_OP_VEC_DUP:
        add_scalar(r);
        return "Duplicate";
    case PL_OP_A_MUL_B:
    case PL_OP_A_MULACC_B:
        return record_product(r);
    case PL_OP_CONV:
    case PL_OP_IMG2COL:
    case PL_OP_MAX_POOL:
    case PL_OP_SUM_POOL:
        return record_window(r);
    case PL_OP_PAD:
        return record_pad(r);
    case PL_OP_CONCAT:
    case PL_OP_GATHER:
    case PL_OP_GATHER_ELEMENT:
    case PL_OP_SCATTER:
    case PL_OP_SCATTER_ELEMENT:
    case PL_OP_CUM_SUM:
    case PL_OP_CUM_PROD:
    case PL_OP_TOPK:
    case PL_OP_ROWARGMAX_SINGLE:
    case PL_OP_ROWARGMIN_SINGLE:
        return record_along_axis(r);
    default:
        return record_by_family(r);
    }
}

void pl_record_computation(const pl_recorder *r)
{
    const pl_op *op = r->op;
    pl_type results[PL_MAX_RESULTS];
    pl_error why = {"the runtime has no call for it"};
    for (int i = 0; i < pl_op_result_count(op); i++)
        add_tensor(r, PL_API_OUTPUTS, op->outputs[i]);
    /* The shape rule vouches for the operands and attributes that the calls above rely on. */
    const bool is_sound = pl_op_infer_declared(op, results, &why) == PL_OK;
    const char *name = is_sound ? record_call(r) : NULL;
    if (!is_sound)
        add_inputs(r, 0, op->input_count);
    if (!name)
        pl_recorder_object(r, why.message);
    pl_api_add(r->node, PL_API_NAME, "%s", name ? name : r->node->type);
}
