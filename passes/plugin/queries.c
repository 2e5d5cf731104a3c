/* The installed interface: reading the graph. */
#include "plugin/bridge.h"

#include "graph/text/short_form.h"
#include "ir/query.h"

#include <ctype.h>
#include <strings.h>

loupe_type pl_bridge_type_out(pl_type type)
{
    pl_text name = {0};
    for (const char *at = pl_dtype_name(type.dtype); *at; at++)
        pl_text_add_char(&name, (char)tolower(*at));
    loupe_type out = {pl_text_intern(&name), PL_MIN(type.shape->count, LOUPE_MAX_RANK)};
    memcpy(out.shape, type.shape->at, (size_t)out.rank * sizeof *out.shape);
    return out;
}

bool pl_bridge_type_in(const loupe_type *given, pl_type *type)
{
    if (!given || !given->dtype || given->rank < 0 || given->rank > LOUPE_MAX_RANK)
        return false;
    *type = (pl_type){pl_dtype_named(given->dtype), pl_ints_of(given->shape, given->rank)};
    return type->dtype != PL_DTYPE_UNKNOWN;
}

const char *pl_bridge_key(const pl_op *op, const char *key)
{
    return pl_attrs_find(op->attrs, key) ? key : pl_short_key_expand((pl_span){key, strlen(key)});
}

int loupe_op_count(const loupe_context *cx)
{
    return (int)cx->ops.count;
}

loupe_op *loupe_op_at(const loupe_context *cx, int position)
{
    const bool exists = position >= 0 && position < loupe_op_count(cx);
    return exists && !cx->ops.at[position]->removed ? (loupe_op *)cx->ops.at[position] : NULL;
}

const char *loupe_op_opcode(const loupe_op *op)
{
    const pl_op *own = pl_bridge_op(op);
    return own ? own->name : NULL;
}

bool loupe_op_is(const loupe_op *op, const char *opcode)
{
    const char *name = loupe_op_opcode(op);
    return name && opcode && strcasecmp(name, opcode) == 0;
}

loupe_tensor *loupe_op_input(const loupe_op *op, int index)
{
    const pl_op *own = pl_bridge_op(op);
    return own && index >= 0 && index < own->input_count ? (loupe_tensor *)own->inputs[index]
                                                         : NULL;
}

loupe_tensor *loupe_op_output(const loupe_op *op, int index)
{
    const pl_op *own = pl_bridge_op(op);
    const bool exists = own && own->outputs && index >= 0 && index < own->output_count;
    return exists ? (loupe_tensor *)own->outputs[index] : NULL;
}

double loupe_op_number(const loupe_op *op, const char *key, double fallback)
{
    const pl_op *own = pl_bridge_op(op);
    return own ? pl_attrs_real(own->attrs, pl_bridge_key(own, key), fallback) : fallback;
}

int loupe_op_list(const loupe_op *op, const char *key, int64_t *items, int room)
{
    const pl_op *own = pl_bridge_op(op);
    if (!own)
        return -1;
    const pl_ints *list = own->move.kind != PL_MOVE_NONE && strcmp(key, "offset") == 0
                              ? pl_syms_to_ints(pl_move_offset(&own->move))
                              : pl_attrs_ints(own->attrs, pl_bridge_key(own, key));
    if (!list || list->count > room)
        return -1;
    for (int i = 0; i < list->count; i++)
        items[i] = list->at[i];
    return list->count;
}

loupe_type loupe_tensor_type(const loupe_tensor *tensor)
{
    const pl_tensor *own = pl_bridge_tensor(tensor);
    return own ? pl_bridge_type_out((pl_type){own->raw->dtype, own->shape}) : (loupe_type){""};
}

loupe_op *loupe_tensor_producer(const loupe_tensor *tensor)
{
    return tensor ? (loupe_op *)pl_tensor_producer(pl_bridge_tensor(tensor)) : NULL;
}

loupe_op *loupe_tensor_reader(const loupe_tensor *tensor, int index)
{
    const pl_use *use = tensor && index >= 0 ? pl_bridge_tensor(tensor)->consumers.first : NULL;
    while (use && index-- > 0)
        use = use->next;
    return use ? (loupe_op *)use->op : NULL;
}

bool loupe_tensor_is_output(const loupe_tensor *tensor)
{
    return tensor && pl_bridge_tensor(tensor)->is_outcast;
}

const double *loupe_tensor_values(const loupe_tensor *tensor)
{
    const pl_op *producer = pl_bridge_op(loupe_tensor_producer(tensor));
    return producer && producer->constant ? producer->constant->ideal.values : NULL;
}

bool loupe_tensor_buffer(const loupe_tensor *tensor, loupe_buffer *buffer)
{
    const pl_tensor *own = pl_bridge_tensor(tensor);
    if (!own || !pl_bridge_has_address(own))
        return false;
    *buffer = (loupe_buffer){pl_memory_name(own->memory), own->mem_range.start,
                             own->mem_range.end - own->mem_range.start};
    return true;
}
