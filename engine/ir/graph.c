#include "ir/graph.h"

#include "ir/query.h"

#include <strings.h>

static const struct {
    const char *name, *meaning;
} descriptions[] = {
#define DESCRIBE(id, spelling, meaning) {spelling, meaning},
    PL_EACH_PROPERTY(DESCRIBE)
#undef DESCRIBE
};

const char *pl_property_name(pl_properties properties)
{
    return descriptions[__builtin_ctz(properties)].name;
}

const char *pl_property_meaning(pl_properties properties)
{
    return descriptions[__builtin_ctz(properties)].meaning;
}

pl_properties pl_property_named(const char *name)
{
    for (int i = 0; i < PL_PROPERTY_COUNT; i++)
        if (strcasecmp(descriptions[i].name, name) == 0)
            return (pl_properties)1 << i;
    return 0;
}

pl_graph *pl_graph_new(pl_function *main)
{
    pl_graph *graph = PL_NEW(pl_graph, 1);
    graph->main = main;
    graph->platform = pl_platform_a2;
    return graph;
}

void pl_graph_free(pl_graph *graph)
{
    if (!graph)
        return;
    pl_function_free(graph->main);
    pl_function_free(graph->root);
    for (size_t i = 0; i < graph->leaves.count; i++)
        pl_function_free(graph->leaves.at[i]);
    PL_VEC_FREE(&graph->leaves);
    pl_map_release(&graph->leaf_by_hash);
    free(graph);
}

pl_graph *pl_graph_clone(const pl_graph *graph)
{
    pl_graph *copy = pl_graph_new(NULL);
    if (graph->root) {
        /* The tile graph is only a record now, which nothing edits. */
        copy->main = pl_function_share(graph->main);
        copy->root = pl_function_clone(graph->root);
    } else if (graph->main) {
        copy->main = pl_function_clone(graph->main);
    }
    for (size_t i = 0; i < graph->leaves.count; i++)
        pl_graph_add_leaf(copy, pl_function_clone(graph->leaves.at[i]));
    copy->properties = graph->properties;
    copy->platform = graph->platform;
    copy->lacks = graph->lacks;
    return copy;
}

void pl_graph_add_leaf(pl_graph *graph, pl_function *leaf)
{
    PL_PUSH(&graph->leaves, leaf);
    if (!pl_graph_leaf(graph, leaf->hash))
        pl_map_put(&graph->leaf_by_hash, leaf->hash, leaf);
}

pl_function *pl_graph_leaf(const pl_graph *graph, uint64_t hash)
{
    return pl_map_get(&graph->leaf_by_hash, hash);
}

int64_t pl_graph_op_count(const pl_graph *graph)
{
    int64_t count = 0;
    for (size_t i = 0; i < pl_graph_part_count(graph); i++)
        count += pl_graph_part(graph, i) ? pl_graph_part(graph, i)->op_count : 0;
    return count;
}

uint64_t pl_graph_checksum(const pl_graph *graph)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < pl_graph_part_count(graph); i++)
        if (pl_graph_part(graph, i))
            hash = pl_hash_mix(hash, pl_function_checksum(pl_graph_part(graph, i)));
    return hash;
}
