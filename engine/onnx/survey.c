/* Finds what lowers each node, before any is lowered, so that a refusal can name every op that is
 * lacking. */
#include "onnx/importer.h"

enum { FIRST_OPSET = 1, LAST_OPSET = 25 };

static bool is_standard(const char *domain)
{
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

int pl_onnx_opset(const pl_onnx_node *node, Pl__Pb__Opset *const *opsets, size_t count,
                  int fallback)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_standard(opsets[i]->domain))
            continue;
        if (opsets[i]->version < FIRST_OPSET || opsets[i]->version > LAST_OPSET)
            pl_onnx_refuse(node, "opset %lld is not supported; export with one from %d to %d",
                           (long long)opsets[i]->version, FIRST_OPSET, LAST_OPSET);
        return (int)opsets[i]->version;
    }
    return fallback;
}

static uint64_t function_key(const char *domain, const char *name, const char *overload)
{
    return PL_KEY(pl_intern_format("%s\n%s\n%s", domain, name, overload));
}

const pl_onnx_rule *pl_onnx_rule_for(const pl_importer *importer, const Pl__Pb__Node *proto)
{
    if (!is_standard(proto->domain))
        return NULL;
    return pl_map_get(&importer->rules, PL_KEY(pl_intern(proto->op_type)));
}

const Pl__Pb__Function *pl_onnx_function_for(const pl_importer *importer, const Pl__Pb__Node *proto)
{
    return pl_map_get(&importer->functions,
                      function_key(proto->domain, proto->op_type, proto->overload));
}

const Pl__Pb__Graph *pl_onnx_subgraph(const pl_onnx_node *node, const Pl__Pb__Attribute *attribute)
{
    pl_importer *importer = node->importer;
    const Pl__Pb__Graph *graph = pl_map_get(&importer->subgraphs, PL_KEY(attribute));
    if (!graph && attribute->has_graph) {
        graph = pl_proto_unpack(&pl__pb__graph__descriptor, attribute->graph.data,
                                attribute->graph.len, &importer->arena);
        pl_map_put(&importer->subgraphs, PL_KEY(attribute), graph);
    }
    return graph;
}

typedef struct survey {
    const pl_onnx_node *top;
    pl_map seen; /* functions, and the names of lacking ops */
    pl_text lacking;
    bool too_deep;
} survey;

static bool is_first_sight(survey *state, const void *thing)
{
    const bool first = !pl_map_get(&state->seen, PL_KEY(thing));
    pl_map_put(&state->seen, PL_KEY(thing), thing);
    return first;
}

static void record_lacking(survey *state, const Pl__Pb__Node *proto)
{
    const char *name = is_standard(proto->domain)
                           ? pl_intern(proto->op_type)
                           : pl_intern_format("%s.%s", proto->domain, proto->op_type);
    if (is_first_sight(state, name))
        pl_text_printf(&state->lacking, "%s%s", state->lacking.length ? ", " : "",
                       *name ? name : "(no type)");
}

static void survey_nodes(survey *state, Pl__Pb__Node *const *protos, size_t count, int depth)
{
    if (depth > PL_ONNX_MAX_NESTING)
        state->too_deep = true;
    for (size_t i = 0; i < count && !state->too_deep; i++) {
        const Pl__Pb__Node *proto = protos[i];
        if (!pl_onnx_rule_for(state->top->importer, proto)) {
            const Pl__Pb__Function *callee = pl_onnx_function_for(state->top->importer, proto);
            if (!callee)
                record_lacking(state, proto);
            else if (is_first_sight(state, callee))
                survey_nodes(state, callee->nodes, callee->n_nodes, depth + 1);
        }
        for (size_t k = 0; k < proto->n_attributes; k++) {
            const Pl__Pb__Graph *graph = pl_onnx_subgraph(state->top, proto->attributes[k]);
            if (graph)
                survey_nodes(state, graph->nodes, graph->n_nodes, depth + 1);
        }
    }
}

static void fill_tables(pl_importer *importer)
{
#define RULES_OF(family) pl_onnx_##family##_rules,
    static const pl_onnx_rule *const families[] = {PL_EACH_ONNX_FAMILY(RULES_OF)};
#undef RULES_OF
    for (size_t i = 0; i < PL_COUNT_OF(families); i++)
        for (const pl_onnx_rule *rule = families[i]; rule->op_type; rule++)
            pl_map_put(&importer->rules, PL_KEY(pl_intern(rule->op_type)), rule);
    for (size_t i = 0; i < importer->model->n_functions; i++) {
        const Pl__Pb__Function *function = importer->model->functions[i];
        pl_map_put(&importer->functions,
                   function_key(function->domain, function->name, function->overload), function);
    }
}

void pl_onnx_survey(const pl_onnx_node *top)
{
    fill_tables(top->importer);
    const Pl__Pb__Graph *graph = top->importer->model->graph;
    survey state = {.top = top};
    survey_nodes(&state, graph->nodes, graph->n_nodes, 0);
    pl_map_release(&state.seen);
    const char *lacking = pl_text_intern(&state.lacking);
    if (state.too_deep)
        pl_onnx_refuse(top, "graphs and functions nest past the limit of %d levels",
                       PL_ONNX_MAX_NESTING);
    if (*lacking)
        pl_onnx_refuse(top, "unsupported ops: %s", lacking);
}
