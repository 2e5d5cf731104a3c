/* A snapshot: one function at one moment of the pipeline, with its ROOT and leaves once it has
 * them, and the properties that say how to read it. */
#ifndef PL_IR_GRAPH_H
#define PL_IR_GRAPH_H

#include "ir/function.h"
#include "ir/platform.h"

/* Name, spelling in snapshots, and what holds. */
#define PL_EACH_PROPERTY(X)                                                                        \
    X(SHAPED, "shaped", "every tensor's type follows from its op")                                 \
    X(NARROWED, "narrowed", "floats were narrowed on request")                                     \
    X(PRIMITIVE, "primitive", "composite ops are decomposed")                                      \
    X(TILED, "tiled", "ops work on tiles")                                                         \
    X(MEMORY_TYPES, "memory_types", "every tensor has a memory")                                   \
    X(ATOMIC_WRITES, "atomic_writes", "accumulation is done by atomic writes")                     \
    X(ZEROING_DETACHED, "zeroing_detached", "a split-K sum starts from its matmul's last input")   \
    X(PARTITIONED, "partitioned", "every op belongs to a subgraph")                                \
    X(DDR_BOUNDARIES, "ddr_boundaries", "only DDR tensors cross subgraphs")                        \
    X(EXPLICIT_MOVES, "explicit_moves", "only copy ops cross memories")                            \
    X(PADDED, "padded", "on-chip raw shapes are aligned")                                          \
    X(ALIASED, "aliased", "views, assembles and reshapes within a buffer move nothing")            \
    X(RELATIVE_COPIES, "relative_copies", "copy offsets are relative to the DDR tensor")           \
    X(COMPLETE_COPIES, "complete_copies", "a copy's attribute alone addresses DDR")                \
    X(VALID_SHAPES, "valid_shapes", "declared valid shapes are binding")                           \
    X(OUTLINED, "outlined", "a ROOT calls leaves")                                                 \
    X(LEAF_SYMBOLS, "leaf_symbols", "leaves name valid extents by sym_ symbols")                   \
    X(SHARED_BUFFERS, "shared_buffers", "on-chip tensors with one mem_id are one buffer")          \
    X(SCHEDULED, "scheduled", "leaf order is final and addresses are assigned")                    \
    X(SYNCHRONISED, "synchronised", "flags and barriers order the pipes")                          \
    X(MIXED_SPLIT, "mixed_split", "concurrent calls pass on-chip tensors to each other")           \
    X(WORKSPACE, "workspace", "intermediate DDR tensors have places in the workspace")             \
    X(CODEGEN_READY, "codegen_ready", "leaf ops carry what code generation needs")

enum {
#define PL_PROPERTY_INDEX(id, spelling, meaning) PL_PROP_INDEX_##id,
    PL_EACH_PROPERTY(PL_PROPERTY_INDEX) PL_PROPERTY_COUNT
#undef PL_PROPERTY_INDEX
};

enum {
#define PL_PROPERTY_BIT(id, spelling, meaning) PL_PROP_##id = 1 << PL_PROP_INDEX_##id,
    PL_EACH_PROPERTY(PL_PROPERTY_BIT)
#undef PL_PROPERTY_BIT
};

typedef uint32_t pl_properties;

/* These describe the lowest property of a non-empty set. */
const char *pl_property_name(pl_properties properties);
const char *pl_property_meaning(pl_properties properties);
/* 0 for a name that is not known. */
pl_properties pl_property_named(const char *name);

typedef PL_VEC(pl_function *) pl_function_list;

/* A graph holds one reference to each of its functions. */
typedef struct pl_graph {
    pl_function *main; /* the tensor or tile graph; once there is a ROOT, only a record, or NULL */
    pl_function *root;
    pl_function_list leaves; /* linked: use pl_graph_add_leaf */
    pl_map leaf_by_hash;
    pl_properties properties;
    pl_platform platform;
    const char *lacks; /* what its files do not record, so that it cannot be judged in full */
} pl_graph;

/* Takes over the reference to `main`, which may be NULL. The platform is A2. */
pl_graph *pl_graph_new(pl_function *main);
void pl_graph_free(pl_graph *graph);
pl_graph *pl_graph_clone(const pl_graph *graph);
/* Takes over the reference. */
void pl_graph_add_leaf(pl_graph *graph, pl_function *leaf);
pl_function *pl_graph_leaf(const pl_graph *graph, uint64_t hash);

/* The function to run: the ROOT if there is one. */
static inline pl_function *pl_graph_entry(const pl_graph *graph)
{
    return graph->root ? graph->root : graph->main;
}

/* The functions that make up the program: the entry, then the leaves. */
static inline size_t pl_graph_part_count(const pl_graph *graph)
{
    return 1 + graph->leaves.count;
}

static inline pl_function *pl_graph_part(const pl_graph *graph, size_t index)
{
    return index == 0 ? pl_graph_entry(graph) : graph->leaves.at[index - 1];
}

static inline bool pl_graph_has(const pl_graph *graph, pl_properties properties)
{
    return (graph->properties & properties) == properties;
}

/* Over those parts; a shared leaf counts once. */
int64_t pl_graph_op_count(const pl_graph *graph);
uint64_t pl_graph_checksum(const pl_graph *graph);

#endif
