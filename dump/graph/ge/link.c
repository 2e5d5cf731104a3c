/* Turns GE's nodes into opaque ops. What cannot be linked is recorded on the op, for the judge. */
#include "graph/ge/model.h"
#include "tensor/ge/types.h"

/* Outputs that no op describes and that edges only imply, in the whole file. */
enum { MOST_IMPLIED_OUTPUTS = 1 << 19 };

typedef struct made {
    pl_op *op;
    pl_tensor_list inputs, outputs;
    pl_text defects, doubts;
} made;

typedef struct linker {
    const pl_ge_model *model;
    pl_function *function;
    made *ops; /* by node */
    pl_map node_by_name, graph_by_name;
    pl_map broken_edges;    /* by reader and input, so that each is told once */
    pl_ge_attrs own, extra; /* of the op in hand */
    pl_names listed_stems;
    int64_t implied_outputs;
    const pl_ge_node **owners; /* by graph: the first op that calls it, or NULL */
} linker;

static void add_item(pl_text *list, const char *separator, const char *item)
{
    pl_text_printf(list, "%s%s", list->length ? separator : "", item);
}

/* Leaves the list empty. */
static void keep_list(pl_ge_attrs *attrs, const char *key, pl_text *list)
{
    if (list->length)
        PL_PUSH(attrs, pl_attr_string(key, pl_text_intern(list)));
    pl_text_release(list);
}

static uint64_t node_key(size_t graph, const char *name)
{
    return pl_hash_mix(graph, PL_KEY(name));
}

static const pl_attrs *port_attrs(const pl_ge_ports *ports, size_t index)
{
    return index < ports->count ? pl_attrs_of(ports->at[index].at, (int)ports->at[index].count)
                                : NULL;
}

static const char *dtype_name(const pl_attrs *port)
{
    const char *name = pl_attrs_string(port, "dtype");
    return name && strcmp(name, "DT_UNDEFINED") != 0 ? name : NULL;
}

/* What the IR has no place for becomes a detail. */
static pl_tensor *add_tensor(const linker *l, const pl_attrs *port)
{
    const pl_ints *shape = pl_attrs_ints(port, "shape");
    shape = shape && shape->count <= PL_MAX_RANK ? shape : NULL;
    pl_dtype dtype = dtype_name(port) ? pl_ge_dtype_named(dtype_name(port)) : PL_DTYPE_UNKNOWN;
    pl_tensor *tensor = pl_tensor_add(l->function, dtype, shape);
    tensor->undeclared = !shape;
    pl_ge_attrs extra = {0};
    for (int i = 0; port && i < port->count; i++) {
        pl_attr attr = port->at[i];
        if ((shape && !strcmp(attr.key, "shape")) ||
            (dtype != PL_DTYPE_UNKNOWN && !strcmp(attr.key, "dtype")))
            continue;
        attr.key =
            strcmp(attr.key, "layout") ? pl_intern_format(PL_DETAIL "%s", attr.key) : PL_KEY_FORMAT;
        PL_PUSH(&extra, attr);
    }
    tensor->extra = pl_attrs_of(extra.at, (int)extra.count);
    PL_VEC_FREE(&extra);
    return tensor;
}

static void add_op(linker *l, size_t index)
{
    const pl_ge_node *node = &l->model->nodes.at[index];
    made *self = &l->ops[index];
    self->op = pl_op_add_named(l->function, (int64_t)index,
                               pl_intern_format(PL_OPAQUE_MARK "%s", node->type));
    self->op->source.node = node->name;
    self->op->subgraph = node->graph ? (int)node->graph : -1;
    for (size_t i = 0; i < node->output_ports.count; i++)
        PL_PUSH(&self->outputs, add_tensor(l, port_attrs(&node->output_ports, i)));
    uint64_t key = node_key(node->graph, node->name);
    if (pl_map_get_index(&l->node_by_name, key) < 0)
        pl_map_put_index(&l->node_by_name, key, (int64_t)index);
    else
        add_item(&self->defects, "\n", pl_intern_format("two ops are named %s", node->name));
}

typedef struct edge {
    const char *name;
    int64_t source; /* a node, or -1 */
    int64_t port;   /* -1 for a control edge */
} edge;

/* A name may hold colons. */
static edge find_edge(const linker *l, const pl_ge_node *node, const char *input)
{
    const char *colon = strrchr(input, ':');
    edge found = {input};
    if (colon && pl_parse_int(colon + 1, &found.port))
        found.name = pl_intern_span(input, (size_t)(colon - input));
    else
        found.port = 0;
    found.source = pl_map_get_index(&l->node_by_name, node_key(node->graph, found.name));
    return found;
}

/* An op that describes no output has as many as are read. */
static pl_tensor *output_of(linker *l, edge from)
{
    if (from.source < 0 || from.port < 0)
        return NULL;
    pl_tensor_list *outputs = &l->ops[from.source].outputs;
    if (!l->model->nodes.at[from.source].output_ports.count &&
        from.port - (int64_t)outputs->count < MOST_IMPLIED_OUTPUTS - l->implied_outputs)
        for (; outputs->count <= (size_t)from.port; l->implied_outputs++)
            PL_PUSH(outputs, add_tensor(l, NULL));
    return (size_t)from.port < outputs->count ? outputs->at[from.port] : NULL;
}

/* Until GE has built a graph, the two ends of an edge may well describe it differently. */
static bool is_built(const pl_ge_node *node)
{
    const pl_attrs *attrs = pl_attrs_of(node->attrs.at, (int)node->attrs.count);
    const pl_ints *offsets = pl_attrs_ints(attrs, "input_i");
    return (offsets && offsets->count) || pl_attrs_find(attrs, "OwnerGraphIsUnknown");
}

static void compare_types(const linker *l, size_t index, size_t port, edge from)
{
    const pl_ge_node *node = &l->model->nodes.at[index];
    const char *read = dtype_name(port_attrs(&node->input_ports, port));
    const char *written =
        dtype_name(port_attrs(&l->model->nodes.at[from.source].output_ports, (size_t)from.port));
    if (read && written && read != written && is_built(node))
        add_item(&l->ops[index].doubts, "\n",
                 pl_intern_format("%s takes input %zu as %s, but %s gives %s", node->name, port,
                                  read, from.name, written));
}

static void link_data(linker *l, size_t index, size_t port, edge from)
{
    const pl_ge_node *node = &l->model->nodes.at[index];
    made *self = &l->ops[index];
    pl_tensor *tensor = output_of(l, from);
    if (!tensor) {
        tensor = add_tensor(l, NULL);
        tensor->raw->symbol = node->inputs.at[port];
        const uint64_t key = node_key(index, node->inputs.at[port]);
        if (!pl_map_get(&l->broken_edges, key))
            add_item(&self->defects, "\n",
                     pl_intern_format("%s reads %s, but %s", node->name, node->inputs.at[port],
                                      from.source < 0 ? "its graph has no op of that name"
                                                      : "that op has no such output"));
        pl_map_put(&l->broken_edges, key, tensor);
    } else {
        compare_types(l, index, port, from);
    }
    PL_PUSH(&self->inputs, tensor);
}

/* Control edges are a set. Their sources are named in an attribute too, for a diff to compare. */
static void link_controls(linker *l, size_t index, pl_names *inputs)
{
    const pl_ge_node *node = &l->model->nodes.at[index];
    pl_text tokens = {0}, names = {0};
    pl_names_sort(inputs);
    for (size_t i = 0; i < inputs->count; i++) {
        if (i && inputs->at[i] == inputs->at[i - 1])
            continue;
        edge from = find_edge(l, node, inputs->at[i]);
        add_item(&names, ", ", from.name);
        PL_PUSH(&l->listed_stems, pl_ge_stem(from.name));
        if (from.source < 0) {
            add_item(&l->ops[index].defects, "\n",
                     pl_intern_format("%s has a control edge from %s, but its graph has no op of "
                                      "that name",
                                      node->name, from.name));
            continue;
        }
        pl_op *source = l->ops[from.source].op;
        source->produced_tokens = pl_intern_format("%lld", (long long)source->magic);
        add_item(&tokens, ",", source->produced_tokens);
    }
    l->ops[index].op->awaited_tokens = tokens.chars ? pl_text_intern(&tokens) : NULL;
    keep_list(&l->own, PL_KEY_CONTROL_INPUTS, &names);
    pl_names_sort(&l->listed_stems);
}

/* An unconnected port has no tensor, so those that shift later ones are listed. */
static void link_inputs(linker *l, size_t index)
{
    const pl_ge_node *node = &l->model->nodes.at[index];
    pl_names controls = {0};
    PL_VEC(int64_t) unconnected = {0};
    size_t shifting = 0;
    for (size_t i = 0; i < node->inputs.count; i++) {
        edge from = find_edge(l, node, node->inputs.at[i]);
        if (!*node->inputs.at[i]) {
            PL_PUSH(&unconnected, (int64_t)i);
        } else if (from.port == -1) {
            PL_PUSH(&controls, node->inputs.at[i]);
        } else {
            link_data(l, index, i, from);
            shifting = unconnected.count;
        }
    }
    if (shifting)
        PL_PUSH(&l->own, pl_attr_ints("absent_inputs", pl_ints_of(unconnected.at, (int)shifting)));
    link_controls(l, index, &controls);
    PL_VEC_FREE(&controls);
    PL_VEC_FREE(&unconnected);
}

static void link_subgraphs(linker *l, size_t index)
{
    const pl_ge_node *node = &l->model->nodes.at[index];
    pl_text names = {0};
    for (size_t i = 0; i < node->subgraphs.count; i++) {
        const char *name = node->subgraphs.at[i];
        add_item(&names, ", ", name);
        PL_PUSH(&l->listed_stems, pl_ge_stem(name));
        if (*name && pl_map_get_index(&l->graph_by_name, PL_KEY(name)) < 0)
            add_item(&l->ops[index].defects, "\n",
                     pl_intern_format("%s calls the subgraph %s, which is not in the file",
                                      node->name, name));
    }
    keep_list(&l->own, PL_KEY_SUBGRAPHS, &names);
}

static void find_owners(linker *l)
{
    const pl_ge_model *model = l->model;
    l->owners = PL_NEW(const pl_ge_node *, model->graphs.count);
    for (size_t i = 0; i < model->nodes.count; i++) {
        const pl_ge_node *node = &model->nodes.at[i];
        for (size_t k = 0; k < node->subgraphs.count; k++) {
            const char *name = node->subgraphs.at[k];
            int64_t graph = *name ? pl_map_get_index(&l->graph_by_name, PL_KEY(name)) : -1;
            if (graph >= 0 && ((size_t)graph == node->graph || graph == 0))
                add_item(&l->ops[i].defects, "\n",
                         pl_intern_format("%s calls %s, which it is part of", node->name, name));
            else if (graph >= 0 && !l->owners[graph])
                l->owners[graph] = node;
        }
    }
}

static void check_parent_index(const linker *l, size_t index, const pl_ge_attrs *attrs,
                               const char *side, size_t port_count)
{
    const pl_ge_node *node = &l->model->nodes.at[index];
    const int64_t port =
        pl_attrs_int(pl_attrs_of(attrs->at, (int)attrs->count), "_parent_node_index", -1);
    if (port >= (int64_t)port_count)
        add_item(&l->ops[index].defects, "\n",
                 pl_intern_format("%s stands for %s %lld of %s, which has only %zu", node->name,
                                  side, (long long)port, l->owners[node->graph]->name, port_count));
}

/* A subgraph's Data reads an input of the op that calls it, and its NetOutput gives the outputs. */
static void check_boundary(const linker *l, size_t index)
{
    const pl_ge_node *node = &l->model->nodes.at[index], *owner = l->owners[node->graph];
    if (owner && !strcmp(node->type, "Data")) {
        size_t count = owner->inputs.count;
        while (count && pl_ends_with(owner->inputs.at[count - 1], ":-1"))
            count--;
        check_parent_index(l, index, &node->attrs, "input",
                           PL_MAX(count, owner->input_ports.count));
    }
    if (owner && owner->output_ports.count && !strcmp(node->type, "NetOutput"))
        for (size_t i = 0; i < node->input_ports.count; i++)
            check_parent_index(l, index, &node->input_ports.at[i], "output",
                               owner->output_ports.count);
}

static void describe_inputs(linker *l, const pl_ge_node *node)
{
    for (size_t port = 0; port < node->input_ports.count; port++) {
        const pl_ge_attrs *attrs = &node->input_ports.at[port];
        for (size_t i = 0; i < attrs->count; i++) {
            pl_attr attr = attrs->at[i];
            attr.key = pl_intern_format(PL_DETAIL "input %zu %s", port,
                                        strcmp(attr.key, "layout") ? attr.key : "format");
            PL_PUSH(&l->extra, attr);
        }
    }
}

static void add_notes(linker *l, size_t index)
{
    pl_ge_node *node = &l->model->nodes.at[index];
    if (l->model->abridged)
        PL_PUSH(&l->extra, pl_attr_bool(PL_KEY_ABRIDGED, true));
    if (!strcmp(node->type, "Const") || pl_ends_with(node->type, "Constant"))
        PL_PUSH(&l->extra, pl_attr_bool(PL_KEY_CONSTANT, true));
    pl_names_sort(&node->originals);
    PL_PUSH(&l->extra, pl_attr_string(PL_KEY_GRAPH, l->model->graphs.at[node->graph]));
    if (pl_ge_stem(node->name) != node->name)
        PL_PUSH(&l->extra, pl_attr_string(PL_KEY_STEM, pl_ge_stem(node->name)));
    if (pl_ends_with(node->type, "NextIteration"))
        PL_PUSH(&l->extra, pl_attr_bool(PL_KEY_LOOPS, true));
    pl_text stems = {0}, originals = {0};
    for (size_t i = 0; i < l->listed_stems.count; i++)
        add_item(&stems, "\n", l->listed_stems.at[i]);
    keep_list(&l->extra, PL_KEY_LISTED_STEMS, &stems);
    for (size_t i = 0; i < node->originals.count; i++)
        if (*node->originals.at[i])
            add_item(&originals, "\n", node->originals.at[i]);
    keep_list(&l->extra, PL_KEY_ORIGINALS, &originals);
    keep_list(&l->extra, PL_KEY_DEFECTS, &l->ops[index].defects);
    keep_list(&l->extra, PL_KEY_DOUBTS, &l->ops[index].doubts);
}

static void complete_op(linker *l, size_t index)
{
    const pl_ge_node *node = &l->model->nodes.at[index];
    l->own.count = l->extra.count = l->listed_stems.count = 0;
    pl_ge_place_attrs(node, &l->own, &l->extra);
    describe_inputs(l, node);
    link_inputs(l, index);
    link_subgraphs(l, index);
    check_boundary(l, index);
    add_notes(l, index);
    l->ops[index].op->attrs = pl_attrs_of(l->own.at, (int)l->own.count);
    l->ops[index].op->extra = pl_attrs_of(l->extra.at, (int)l->extra.count);
}

pl_function *pl_ge_link(const pl_ge_model *model)
{
    const size_t count = model->nodes.count;
    linker l = {model, pl_function_new(*model->graphs.at[0] ? model->graphs.at[0] : "graph"),
                PL_NEW(made, count + 1)};
    PL_PUSH(&l.extra, pl_attr_string(PL_KEY_GRAPH, l.function->name));
    PL_PUSH(&l.extra, pl_attr_bool(PL_KEY_ABRIDGED, model->abridged));
    pl_ge_place_graph_attrs(model, &l.extra);
    l.function->extra = pl_attrs_of(l.extra.at, (int)l.extra.count);
    for (size_t i = 0; i < model->graphs.count; i++)
        pl_map_put_index(&l.graph_by_name, PL_KEY(model->graphs.at[i]), (int64_t)i);
    find_owners(&l);
    for (size_t i = 0; i < count; i++)
        add_op(&l, i);
    for (size_t i = 0; i < count; i++)
        complete_op(&l, i);
    for (made *self = l.ops; self < l.ops + count; self++) {
        pl_op_set_operands(l.function, self->op, self->inputs.at, (int)self->inputs.count,
                           self->outputs.at, (int)self->outputs.count);
        PL_VEC_FREE(&self->inputs);
        PL_VEC_FREE(&self->outputs);
    }
    free(l.ops);
    free(l.owners);
    PL_VEC_FREE(&l.own);
    PL_VEC_FREE(&l.listed_stems);
    PL_VEC_FREE(&l.extra);
    pl_map_release(&l.node_by_name);
    pl_map_release(&l.graph_by_name);
    pl_map_release(&l.broken_edges);
    return l.function;
}
