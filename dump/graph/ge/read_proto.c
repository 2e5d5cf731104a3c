/* ge_proto_*.txt: a ModelDef, or a bare GraphDef. */
#include "graph/ge/model.h"

static const char *name_of(const pl_proto *field)
{
    return pl_intern_span(field->name, field->name_length);
}

static void read_entry(const pl_proto *entry, pl_ge_attrs *attrs)
{
    const char *key = pl_proto_string(pl_proto_find(entry, "key"));
    const pl_proto *value = pl_proto_first(pl_proto_find(entry, "value"));
    PL_PUSH(attrs, !value                       ? pl_attr_string(key, "")
                   : pl_proto_is(value, "list") ? pl_ge_list(key, value, NULL)
                                                : pl_ge_value(key, value));
}

static pl_ge_attrs read_port(const pl_proto *port)
{
    pl_ge_attrs attrs = {0};
    PL_PUSH(&attrs, pl_ge_list("shape", pl_proto_find(port, "shape"), "dim"));
    PL_PUSH(&attrs, pl_attr_string("dtype", "DT_UNDEFINED"));
    PL_EACH_FIELD(field, port)
    {
        if (pl_proto_is(field, "attr"))
            read_entry(field, &attrs);
        else if (!pl_proto_is(field, "shape") && !pl_proto_is(field, "has_out_attr"))
            PL_PUSH(&attrs, pl_ge_value(name_of(field), field));
    }
    return attrs;
}

/* The op's other fields are taken as attributes, as the ONNX form has them. */
static void read_plain_fields(const pl_proto *op, pl_ge_node *node)
{
    static const char *const numbers[] = {"id", "stream_id"};
    static const char *const lists[] = {"input_i", "output_i", "workspace", "workspace_bytes",
                                        "is_input_const"};
    for (size_t i = 0; i < PL_COUNT_OF(numbers); i++) {
        const pl_proto *field = pl_proto_find(op, numbers[i]);
        PL_PUSH(&node->attrs, field ? pl_ge_value(numbers[i], field) : pl_attr_int(numbers[i], 0));
    }
    for (size_t i = 0; i < PL_COUNT_OF(lists); i++)
        if (pl_proto_find(op, lists[i]))
            PL_PUSH(&node->attrs, pl_ge_list(lists[i], op, lists[i]));
}

static pl_ge_node read_op(const pl_proto *op, size_t graph)
{
    pl_ge_node node = {pl_proto_string(pl_proto_find(op, "name")),
                       pl_proto_string(pl_proto_find(op, "type")), graph};
    pl_ge_strings(op, "input", &node.inputs);
    pl_ge_strings(op, "subgraph_name", &node.subgraphs);
    PL_EACH_FIELD(field, op)
    {
        if (pl_proto_is(field, "input_desc"))
            PL_PUSH(&node.input_ports, read_port(field));
        else if (pl_proto_is(field, "output_desc"))
            PL_PUSH(&node.output_ports, read_port(field));
        else if (!pl_proto_is(field, "attr"))
            continue;
        else if (strcmp(pl_proto_string(pl_proto_find(field, "key")), PL_GE_ORIGINALS) != 0)
            read_entry(field, &node.attrs);
        else
            pl_ge_strings(pl_proto_find(pl_proto_find(field, "value"), "list"), "s",
                          &node.originals);
    }
    read_plain_fields(op, &node);
    return node;
}

static void read_graph(const pl_proto *graph, pl_ge_model *model)
{
    const char *name = pl_proto_string(pl_proto_find(graph, "name"));
    const size_t first = model->attrs.count;
    PL_EACH_FIELD(field, graph)
    {
        if (pl_proto_is(field, "op"))
            PL_PUSH(&model->nodes, read_op(field, model->graphs.count));
        else if (pl_proto_is(field, "attr"))
            read_entry(field, &model->attrs);
    }
    for (size_t i = first; model->graphs.count && i < model->attrs.count; i++)
        model->attrs.at[i].key =
            pl_intern_format("%s %s", pl_ge_stem(name), model->attrs.at[i].key);
    PL_PUSH(&model->graphs, name);
}

void pl_ge_read_proto(const pl_proto *root, pl_ge_model *model)
{
    if (pl_proto_find(root, "op"))
        read_graph(root, model);
    PL_EACH_FIELD(field, root)
    if (pl_proto_is(field, "graph"))
        read_graph(field, model);
}
