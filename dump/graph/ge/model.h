/* A GE graph as either text form gives it, before it is linked. Private to this folder. */
#ifndef PL_GRAPH_GE_MODEL_H
#define PL_GRAPH_GE_MODEL_H

#include "graph/ge/text_proto.h"
#include "ir/opaque.h"

typedef PL_VEC(pl_attr) pl_ge_attrs;
/* By port. Each has "dtype", "shape" and "layout", if it is described at all. */
typedef PL_VEC(pl_ge_attrs) pl_ge_ports;

typedef struct pl_ge_node {
    const char *name, *type;
    size_t graph;
    pl_names inputs, subgraphs, originals;
    pl_ge_attrs attrs;
    pl_ge_ports input_ports, output_ports;
} pl_ge_node;

/* Starts as {0}. Strings are interned. */
typedef struct pl_ge_model {
    pl_names graphs;          /* the outermost first */
    PL_VEC(pl_ge_node) nodes; /* graph by graph */
    bool abridged;            /* it is the ONNX form */
    pl_ge_attrs attrs;        /* of the graphs; a subgraph's keys start with its name */
} pl_ge_model;

#define PL_GE_ORIGINALS "_datadump_original_op_names"

void pl_ge_read_proto(const pl_proto *root, pl_ge_model *model);
void pl_ge_read_onnx(const pl_proto *root, pl_ge_model *model);
pl_function *pl_ge_link(const pl_ge_model *model);

/* A scalar or any message. What is long or binary becomes its size and a hash. */
pl_attr pl_ge_value(const char *key, const pl_proto *field);
/* The fields of `message` that have this name, or with NULL all but a list's tag. */
pl_attr pl_ge_list(const char *key, const pl_proto *message, const char *name);
/* Appends those fields as strings. */
void pl_ge_strings(const pl_proto *message, const char *name, pl_names *strings);

/* Sorts a node's attributes into the op's own, its details and its notes. */
void pl_ge_place_attrs(const pl_ge_node *node, pl_ge_attrs *own, pl_ge_attrs *extra);
/* The same for the graphs' attributes, of which those that are worth comparing are details. */
void pl_ge_place_graph_attrs(const pl_ge_model *model, pl_ge_attrs *extra);
/* A name without the numbers that differ between runs. */
const char *pl_ge_stem(const char *name);

#endif
