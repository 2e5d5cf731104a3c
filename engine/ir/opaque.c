#include "ir/opaque.h"

const char *pl_op_spelling(const pl_op *op)
{
    return pl_op_is_opaque(op) ? pl_intern_format(PL_OPAQUE_MARK "%s", op->name) : op->name;
}

void pl_op_list_of(const pl_op *op, const char *key, pl_names *items)
{
    for (const char *at = pl_attrs_string(op->extra, key); at && *at;) {
        size_t length = strcspn(at, "\n");
        PL_PUSH(items, pl_intern_span(at, length));
        at += length + (at[length] != '\0');
    }
}

const char *pl_op_originals_text(const pl_op *op)
{
    pl_names names = {0};
    pl_op_list_of(op, PL_KEY_ORIGINALS, &names);
    const char *text = names.count ? pl_names_join(&names, ", ") : NULL;
    PL_VEC_FREE(&names);
    return text;
}

bool pl_op_stands_for(const pl_op *op, const char *name)
{
    pl_names names = {0};
    pl_op_list_of(op, PL_KEY_ORIGINALS, &names);
    const bool found = (name && op->source.node == name) || pl_names_have(&names, name);
    PL_VEC_FREE(&names);
    return found;
}

void pl_op_control_inputs(const pl_function *function, const pl_op *op, pl_op_list *sources)
{
    for (const char *at = pl_op_is_opaque(op) ? op->awaited_tokens : NULL; at && *at;) {
        pl_op *source = pl_function_op(function, strtoll(at, NULL, 10));
        if (source)
            PL_PUSH(sources, source);
        at += strcspn(at, ",");
        at += *at != '\0';
    }
}

const char *pl_opaque_tensor_name(const pl_tensor *tensor)
{
    const pl_use *writer = tensor->producers.first;
    if (!writer || !writer->op->source.node)
        return tensor->raw->symbol ? tensor->raw->symbol : pl_intern("?");
    return writer->index ? pl_intern_format("%s:%d", writer->op->source.node, writer->index)
                         : writer->op->source.node;
}

pl_opaque_parts pl_opaque_parts_of(const pl_function *function)
{
    pl_opaque_parts parts = {0};
    pl_op_list sources = {0};
    PL_EACH_OP (op, function) {
        const char *name = pl_attrs_string(op->extra, PL_KEY_GRAPH);
        if (!parts.count || parts.at[parts.count - 1].subgraph != op->subgraph)
            PL_PUSH(&parts, (pl_opaque_part){name ? name : function->name, op->subgraph});
        pl_opaque_part *part = &parts.at[parts.count - 1];
        sources.count = 0;
        pl_op_control_inputs(function, op, &sources);
        part->ops++;
        part->data_edges += op->input_count;
        part->control_edges += (int64_t)sources.count;
    }
    PL_VEC_FREE(&sources);
    return parts;
}
