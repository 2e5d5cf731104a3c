/* Walks the nodes of a graph, keeping what each name stands for. Subgraphs and functions are
 * inlined by recursion, which PL_ONNX_MAX_NESTING bounds. */
#include "onnx/emit.h"
#include "onnx/importer.h"

/* An initializer is decoded when it is first read, so unused weights cost nothing. */
typedef struct pl_onnx_binding {
    const char *name;
    pl_onnx_value value;
    const Pl__Pb__Tensor *initializer;
} binding;

/* The table never fills, and lives in the arena so that a refusal need not free it. */
static binding *place_of(const pl_onnx_scope *scope, const char *name)
{
    size_t at = pl_hash_bytes(name, strlen(name)) % scope->capacity;
    while (scope->bindings[at].name && strcmp(scope->bindings[at].name, name) != 0)
        at = (at + 1) % scope->capacity;
    return &scope->bindings[at];
}

static void open_scope(pl_onnx_node *node, size_t arguments, Pl__Pb__Node *const *protos,
                       size_t count)
{
    if (node->scope->depth > PL_ONNX_MAX_NESTING)
        pl_onnx_refuse(node, "functions call themselves, or nest past the limit of %d levels",
                       PL_ONNX_MAX_NESTING);
    size_t names = arguments;
    for (size_t i = 0; i < count; i++)
        names += protos[i]->n_outputs;
    pl_onnx_scope *scope = PL_ONNX_NEW(node, pl_onnx_scope, 1);
    *scope = *node->scope;
    scope->outer = node->scope->bindings ? node->scope : NULL;
    scope->depth++;
    scope->capacity = names + names / 2 + 1;
    scope->bindings = PL_ONNX_NEW(node, binding, (int64_t)scope->capacity);
    node->scope = scope;
}

void pl_onnx_enter_graph(pl_onnx_node *node, const Pl__Pb__Graph *graph)
{
    if (graph->n_sparse_initializers)
        pl_onnx_refuse(node, "sparse initializers are not supported");
    open_scope(node, graph->n_inputs + graph->n_initializers, graph->nodes, graph->n_nodes);
    for (size_t i = 0; i < graph->n_initializers; i++) {
        const Pl__Pb__Tensor *tensor = graph->initializers[i];
        pl_onnx_bind(node, tensor->name, (pl_onnx_value){0});
        place_of(node->scope, tensor->name)->initializer = tensor;
    }
}

bool pl_onnx_is_bound(const pl_onnx_node *node, const char *name)
{
    return place_of(node->scope, name)->name != NULL;
}

void pl_onnx_bind(const pl_onnx_node *node, const char *name, pl_onnx_value value)
{
    binding *place = place_of(node->scope, name);
    if (place->name)
        pl_onnx_refuse(node, "'%s' is defined twice", name);
    *place = (binding){.name = name, .value = value};
}

pl_onnx_value pl_onnx_look_up(const pl_onnx_node *node, const char *name)
{
    for (const pl_onnx_scope *scope = node->scope; scope; scope = scope->outer) {
        binding *place = place_of(scope, name);
        if (!place->name)
            continue;
        if (place->initializer) {
            pl_onnx_node weight = *node;
            weight.name = pl_intern(name);
            place->value = pl_onnx_decode(&weight, place->initializer);
            place->initializer = NULL;
        }
        return place->value;
    }
    pl_onnx_refuse(node,
                   "'%s' is not an input, a weight or the result of an earlier node: the graph is "
                   "incomplete, unsorted or cyclic",
                   name);
}

pl_onnx_sequence *pl_onnx_sequence_new(const pl_onnx_node *node, int64_t count)
{
    pl_onnx_sequence *sequence = pl_onnx_scratch(
        node, (int64_t)sizeof *sequence + count * (int64_t)sizeof(pl_onnx_value), 1);
    sequence->count = (int)count;
    return sequence;
}

const pl_onnx_sequence *pl_onnx_inline(const pl_onnx_node *node, const char *attribute,
                                       const pl_onnx_value *arguments, int count)
{
    const Pl__Pb__Attribute *holder = pl_onnx_attribute(node, attribute);
    const Pl__Pb__Graph *graph = holder ? pl_onnx_subgraph(node, holder) : NULL;
    if (!graph)
        pl_onnx_refuse(node, "attribute %s must be a graph", attribute);
    if (graph->n_inputs != (size_t)count)
        pl_onnx_refuse(node, "%s takes %zu inputs, not %d", attribute, graph->n_inputs, count);
    pl_onnx_spend_step(node);
    pl_onnx_node inner = *node;
    pl_onnx_enter_graph(&inner, graph);
    for (int i = 0; i < count; i++)
        pl_onnx_bind(&inner, graph->inputs[i]->name, arguments[i]);
    pl_onnx_lower_nodes(&inner, graph->nodes, graph->n_nodes);
    pl_onnx_sequence *results = pl_onnx_sequence_new(node, (int64_t)graph->n_outputs);
    for (int i = 0; i < results->count; i++)
        results->at[i] = pl_onnx_look_up(&inner, graph->outputs[i]->name);
    return results;
}

static void call_function(const pl_onnx_node *node, const Pl__Pb__Function *callee)
{
    if ((size_t)node->input_count > callee->n_inputs ||
        (size_t)node->output_count > callee->n_outputs)
        pl_onnx_refuse(node, "it has more operands than its function");
    pl_onnx_node inner = *node;
    open_scope(&inner, callee->n_inputs, callee->nodes, callee->n_nodes);
    inner.scope->outer = NULL;
    inner.scope->caller = node;
    inner.scope->callee = callee;
    inner.scope->opset = pl_onnx_opset(node, callee->opsets, callee->n_opsets, node->opset);
    for (size_t i = 0; i < callee->n_inputs; i++)
        pl_onnx_bind(&inner, callee->inputs[i],
                     i < (size_t)node->input_count ? node->in[i] : (pl_onnx_value){0});
    pl_onnx_lower_nodes(&inner, callee->nodes, callee->n_nodes);
    for (int i = 0; i < node->output_count; i++)
        node->out[i] = pl_onnx_look_up(&inner, callee->outputs[i]);
}

static void apply_rule(pl_onnx_node *node, const pl_onnx_rule *rule)
{
    if (node->input_count > rule->most_inputs)
        pl_onnx_refuse(node, "it has %d inputs, but takes at most %d", node->input_count,
                       rule->most_inputs);
    const bool all_needed = rule->most_inputs == PL_MANY && rule->fewest_inputs > 0;
    for (int i = 0; i < PL_MAX(node->input_count, rule->fewest_inputs); i++) {
        if (node->in[i].sequence && !rule->takes_sequences)
            pl_onnx_refuse(node, "input %d is a sequence, not a tensor", i);
        if (!node->in[i].shape && !node->in[i].sequence && (i < rule->fewest_inputs || all_needed))
            pl_onnx_refuse(node, "input %d is missing", i);
    }
    node->variant = rule->variant;
    node->out[0] = rule->lower(node);
}

/* Within a function the caller's name comes first, since one body serves many calls. */
static const char *name_of(const Pl__Pb__Node *proto, const pl_onnx_scope *scope)
{
    const char *name = proto->name;
    for (size_t i = 0; !*name; i++)
        name = i < proto->n_outputs ? proto->outputs[i] : "unnamed";
    return scope->caller ? pl_intern_format("%s/%s", scope->caller->name, name) : pl_intern(name);
}

static void lower_node(const pl_onnx_node *parent, const Pl__Pb__Node *proto)
{
    pl_onnx_node node = {.importer = parent->importer,
                         .scope = parent->scope,
                         .proto = proto,
                         .name = name_of(proto, parent->scope),
                         .opset = parent->scope->opset,
                         .input_count = (int)proto->n_inputs,
                         .output_count = (int)proto->n_outputs};
    pl_onnx_spend_step(&node);
    pl_onnx_value few[2][PL_ONNX_OPERAND_ROOM] = {0};
    node.in = node.input_count <= PL_ONNX_OPERAND_ROOM
                  ? few[0]
                  : PL_ONNX_NEW(&node, pl_onnx_value, node.input_count);
    node.out = node.output_count <= PL_ONNX_OPERAND_ROOM
                   ? few[1]
                   : PL_ONNX_NEW(&node, pl_onnx_value, node.output_count);
    for (int i = 0; i < node.input_count; i++)
        if (*proto->inputs[i])
            node.in[i] = pl_onnx_look_up(&node, proto->inputs[i]);

    const pl_onnx_rule *rule = pl_onnx_rule_for(node.importer, proto);
    const Pl__Pb__Function *callee = rule ? NULL : pl_onnx_function_for(node.importer, proto);
    if (rule)
        apply_rule(&node, rule);
    else if (callee)
        call_function(&node, callee);
    else
        pl_onnx_refuse(&node, "the op is not supported");

    for (int i = 0; i < node.output_count; i++) {
        if (!pl_onnx_wants(&node, i))
            continue;
        if (!node.out[i].shape && !node.out[i].sequence)
            pl_onnx_refuse(&node, "output %d is not supported", i);
        pl_onnx_bind(&node, proto->outputs[i], node.out[i]);
    }
}

void pl_onnx_lower_nodes(const pl_onnx_node *parent, Pl__Pb__Node *const *protos, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lower_node(parent, protos[i]);
}
