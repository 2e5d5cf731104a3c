/* The installed interface: rewriting. Lineage is kept here, so that a plugin need not think of it.
 */
#include "plugin/bridge.h"

#include "dfx/edit.h"
#include "dfx/gate.h"
#include "graph/text/short_form.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "plugin/loader.h"
#include "tile/tiling.h"

#include <math.h>

void loupe_remark(loupe_context *cx, const loupe_op *op, const char *format, ...)
{
    pl_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&text, format, arguments);
    va_end(arguments);
    pl_remark(cx->cx, (const pl_op *)op, "%s", pl_text_string(&text));
    pl_text_release(&text);
}

void loupe_fail(loupe_context *cx, const loupe_op *op, const char *format, ...)
{
    if (cx->status != PL_OK)
        return;
    pl_text text = {0};
    const pl_op *own = (const pl_op *)op;
    if (own)
        pl_text_printf(&text, "!%lld %s: ", (long long)own->magic, own->name);
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&text, format, arguments);
    va_end(arguments);
    cx->status = pl_fail(cx->cx->err, PL_FAULT, "%s", pl_text_string(&text));
    pl_text_release(&text);
}

/* Fails the pass over a call that cannot be carried out. */
static void refuse(loupe_context *cx, const loupe_op *op, const char *why)
{
    if (cx->anchor)
        loupe_fail(cx, op, "%s, in the rewrite %s at !%lld %s", why, cx->cx->gate->current.rule,
                   (long long)cx->anchor->magic, cx->anchor->name);
    else
        loupe_fail(cx, op, "%s", why);
}

/* `caller` is the function that the plugin called. */
static bool may_edit(loupe_context *cx, const char *caller, bool has_operands)
{
    if (cx->was_refused)
        loupe_fail(cx, NULL, "%s was called " PL_GATE_WAS_IGNORED "; test its result", caller);
    else if (!cx->anchor)
        loupe_fail(cx, NULL, "%s was called outside a rewrite; call loupe_rewrite first", caller);
    else if (!has_operands)
        refuse(cx, NULL,
               pl_intern_format("%s was given an op or a tensor that does not exist", caller));
    return cx->status == PL_OK;
}

static bool was_written(const loupe_context *cx, const pl_op *op)
{
    const pl_lineage *current = &cx->function->stamp.lineage;
    return op->lineage.pass == current->pass && op->lineage.rewrite == current->rewrite;
}

static void touch(loupe_context *cx, pl_op *op)
{
    if (was_written(cx, op))
        return;
    pl_rewrite_touch(cx->cx, op);
    PL_PUSH(&cx->written, op);
}

loupe_op *loupe_op_add(loupe_context *cx, const char *opcode, loupe_tensor *const *inputs,
                       int input_count)
{
    bool has_inputs = opcode && input_count >= 0;
    for (int i = 0; i < input_count; i++)
        has_inputs = has_inputs && inputs[i];
    if (opcode && pl_opcode_named(opcode) == PL_OP_UNKNOWN)
        refuse(cx, NULL, pl_intern_format("there is no opcode %s", opcode));
    if (!may_edit(cx, __func__, has_inputs))
        return NULL;
    pl_op *op = pl_op_add(cx->function, pl_opcode_named(opcode), (pl_tensor *const *)inputs,
                          input_count, NULL, 0);
    if (op->opcode == PL_OP_VIEW && input_count == 1) {
        op->move = (pl_move){PL_MOVE_VIEW, PL_MEM_UNKNOWN, PL_MEM_UNKNOWN};
        pl_move_set_offset(&op->move, pl_tensor_offset(op->inputs[0]));
    }
    PL_PUSH(&cx->written, op);
    return (loupe_op *)op;
}

/* A plain number takes the type of the op's operands, which is known only once it has them all. */
static void type_scalars(pl_op *op)
{
    for (int i = 0; op->attrs && i < op->attrs->count; i++) {
        const pl_attr *attr = &op->attrs->at[i];
        const pl_dtype dtype = pl_short_scalar_type(op, attr->key);
        double value;
        if (dtype != PL_DTYPE_UNKNOWN && attr->kind != PL_ATTR_SCALAR &&
            pl_attrs_number(op->attrs, attr->key, &value))
            op->attrs = pl_attrs_with(op->attrs, pl_attr_scalar(attr->key, dtype, value));
    }
}

loupe_tensor *loupe_op_finish(loupe_context *cx, loupe_op *op, const loupe_type *type)
{
    pl_op *own = pl_bridge_op(op);
    pl_type declared = {PL_DTYPE_UNKNOWN};
    if (own && own->output_count)
        refuse(cx, op, "it has its results already");
    if (own && pl_op_has_trait(own, PL_TAKES_SCALAR) && !pl_attrs_find(own->attrs, PL_KEY_SCALAR))
        refuse(cx, op, "it needs the attribute SCALAR before loupe_op_finish");
    if (type && !pl_bridge_type_in(type, &declared))
        refuse(cx, op, "the type of its result has an unknown element type or a bad rank");
    if (!may_edit(cx, __func__, own) || !own)
        return NULL;
    pl_error why;
    if (pl_op_add_results(cx->function, own, declared, &why) != PL_OK) {
        refuse(cx, op, why.message);
        return NULL;
    }
    type_scalars(own);
    pl_bridge_place(cx, own);
    return loupe_op_output(op, 0);
}

loupe_tensor *loupe_constant_add(loupe_context *cx, const loupe_type *type, const double *values)
{
    pl_type own = {0};
    if (!pl_bridge_type_in(type, &own))
        refuse(cx, NULL, "a constant has an unknown element type or a bad rank");
    if (!may_edit(cx, __func__, values) || !values)
        return NULL;
    pl_array array = {0};
    pl_constant *constant = NULL;
    pl_error why;
    pl_status status = pl_array_init(&array, own.dtype, own.shape, &why);
    if (status == PL_OK) {
        memcpy(array.values, values, array.count * sizeof *values);
        status = pl_constant_new(&array, NULL, &constant, &why);
    }
    pl_tensor *tensor = status == PL_OK ? pl_build_constant(cx->function, constant) : NULL;
    if (tensor) {
        PL_PUSH(&cx->written, pl_tensor_producer(tensor));
        pl_bridge_place(cx, pl_tensor_producer(tensor));
    } else {
        refuse(cx, NULL, why.message);
    }
    pl_constant_free(constant);
    pl_array_release(&array);
    return (loupe_tensor *)tensor;
}

void loupe_op_set_number(loupe_context *cx, loupe_op *op, const char *key, double value)
{
    pl_op *own = pl_bridge_op(op);
    if (!may_edit(cx, __func__, own) || !own)
        return;
    key = pl_bridge_key(own, key);
    const pl_attr *old = pl_attrs_find(own->attrs, key);
    const bool is_whole = value == trunc(value) && fabs(value) < 0x1p53;
    pl_attr attr = is_whole ? pl_attr_int(key, (int64_t)value) : pl_attr_real(key, value);
    if (old && old->kind == PL_ATTR_BOOL)
        attr = pl_attr_bool(key, value != 0);
    else if (old && old->kind == PL_ATTR_REAL)
        attr = pl_attr_real(key, value);
    own->attrs = pl_attrs_with(own->attrs, attr);
    if (own->output_count)
        type_scalars(own);
    touch(cx, own);
}

void loupe_op_set_list(loupe_context *cx, loupe_op *op, const char *key, const int64_t *items,
                       int count)
{
    pl_op *own = pl_bridge_op(op);
    if (!may_edit(cx, __func__, own && count >= 0) || !own)
        return;
    const pl_ints *list = pl_ints_of(items, count);
    if (own->move.kind == PL_MOVE_NONE || strcmp(key, "offset") != 0)
        own->attrs = pl_attrs_with(own->attrs, pl_attr_ints(pl_bridge_key(own, key), list));
    else if (own->move.kind == PL_MOVE_COPY_IN || own->move.kind == PL_MOVE_COPY_OUT)
        own->move.dyn_offset = pl_syms_from_ints(list);
    else
        pl_move_set_offset(&own->move, pl_syms_from_ints(list));
    touch(cx, own);
}

static void leave_inputs(loupe_context *cx, const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++)
        PL_PUSH(&cx->left, op->inputs[i]);
}

void loupe_op_set_input(loupe_context *cx, loupe_op *op, int index, loupe_tensor *tensor)
{
    pl_op *own = pl_bridge_op(op);
    if (!may_edit(cx, __func__, tensor && loupe_op_input(op, index)) || !own)
        return;
    PL_PUSH(&cx->left, own->inputs[index]);
    pl_op_set_input(own, index, pl_bridge_tensor(tensor));
    touch(cx, own);
}

void loupe_op_remove(loupe_context *cx, loupe_op *op)
{
    pl_op *own = pl_bridge_op(op);
    if (!may_edit(cx, __func__, own) || !own)
        return;
    leave_inputs(cx, own);
    pl_rewrite_absorb(cx->cx, own);
    if (cx->function->stamp.before == own)
        cx->function->stamp.before = own->next;
    pl_op_remove(cx->function, own);
}

/* An output of the function keeps its tensor, so it is copied into. */
void loupe_op_replace(loupe_context *cx, loupe_op *op, loupe_tensor *value)
{
    pl_tensor *result = pl_bridge_tensor(loupe_op_output(op, 0)), *own = pl_bridge_tensor(value);
    if (own && own == result)
        refuse(cx, op, "it cannot be replaced by its own result");
    if (!may_edit(cx, __func__, own && result) || !own || !result)
        return;
    pl_tensor_redirect_consumers(result, own);
    pl_bridge_hand_over_buffer(result, own);
    if (result->is_outcast) {
        pl_op *copy = pl_op_add(cx->function, PL_OP_REGISTER_COPY, &own, 1, &result, 1);
        copy->subgraph = pl_bridge_op(op)->subgraph;
        PL_PUSH(&cx->written, copy);
    }
    loupe_op_remove(cx, op);
}

void loupe_tensor_set_address(loupe_context *cx, loupe_tensor *tensor, int64_t address)
{
    pl_tensor *own = pl_bridge_tensor(tensor);
    if (own && !(pl_tensor_is_on_chip(own) && pl_graph_has(cx->cx->graph, PL_PROP_SCHEDULED)))
        refuse(cx, loupe_tensor_producer(tensor),
               "only a tile on chip has an address, and only from OoOSchedule on");
    if (address < 0 || address > INT32_MAX)
        refuse(cx, loupe_tensor_producer(tensor),
               pl_intern_format("its result cannot move to address %lld", (long long)address));
    if (!may_edit(cx, __func__, own) || !own)
        return;
    const int64_t bytes = pl_bridge_has_address(own)
                              ? own->mem_range.end - own->mem_range.start
                              : pl_tile_bytes(own->memory, own->raw->dtype, own->shape);
    own->mem_range = (pl_range){address, address + bytes};
    PL_EACH_USE (use, own->producers)
        touch(cx, use->op);
}

static void remove_dead_producers(loupe_context *cx)
{
    while (cx->left.count && cx->status == PL_OK) {
        pl_op *producer = pl_tensor_producer(PL_POP(&cx->left));
        if (producer && pl_op_is_dead(producer))
            loupe_op_remove(cx, (loupe_op *)producer);
    }
}

static bool is_own_parent(const pl_op *op)
{
    for (int i = 0; op->lineage.parents && i < op->lineage.parents->count; i++)
        if (op->lineage.parents->at[i] == op->magic)
            return true;
    return false;
}

static bool lacks_address(const loupe_context *cx, const pl_op *op)
{
    return pl_graph_has(cx->cx->graph, PL_PROP_SCHEDULED) && op->output_count &&
           pl_tensor_is_on_chip(op->outputs[0]) && !pl_bridge_has_address(op->outputs[0]);
}

/* Only now is it known which ops are dead, since a later edit may have given one a reader again.
 * All that were removed are parents of all that were written. */
static void end_rewrite(loupe_context *cx)
{
    if (cx->anchor)
        remove_dead_producers(cx);
    for (size_t i = 0; i < cx->written.count; i++) {
        pl_op *op = cx->written.at[i];
        if (op->removed)
            continue;
        if (!op->output_count && pl_op_info_of(op)->results)
            refuse(cx, (loupe_op *)op, "it was added without loupe_op_finish");
        else if (lacks_address(cx, op))
            refuse(cx, (loupe_op *)op,
                   "addresses are assigned already, so its result needs loupe_tensor_set_address");
        if (is_own_parent(op))
            pl_rewrite_touch(cx->cx, op);
        else
            op->lineage = cx->function->stamp.lineage;
    }
    cx->written.count = 0;
    cx->anchor = NULL;
}

bool loupe_rewrite(loupe_context *cx, const char *rule, loupe_op *anchor)
{
    end_rewrite(cx);
    pl_op *own = pl_bridge_op(anchor);
    cx->was_refused =
        cx->status != PL_OK || !own || !pl_rewrite_begin(cx->cx, cx->function, rule, own);
    cx->anchor = cx->was_refused ? NULL : own;
    return !cx->was_refused;
}

static pl_status run_on(pl_pass_context *pass_cx, pl_function *function, loupe_pass *run)
{
    loupe_context cx = {pass_cx, function};
    /* A leaf's list is its schedule, which may differ from any order that the data implies. */
    if (function->level == PL_LEVEL_LEAF) {
        PL_EACH_OP (op, function)
            PL_PUSH(&cx.ops, op);
    } else {
        cx.status = pl_function_order(function, &cx.ops, NULL, pass_cx->err);
    }
    if (cx.status == PL_OK)
        run(&cx);
    end_rewrite(&cx);
    PL_VEC_FREE(&cx.ops);
    PL_VEC_FREE(&cx.written);
    PL_VEC_FREE(&cx.left);
    return cx.status;
}

pl_status pl_bridge_run(pl_pass_context *cx, loupe_pass *run)
{
    for (size_t i = 0; i < pl_graph_part_count(cx->graph); i++)
        PL_TRY(run_on(cx, pl_graph_part(cx->graph, i), run));
    return PL_OK;
}
