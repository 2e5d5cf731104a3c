/* Graphs of another compiler's ops, such as GE's. They are shown, matched and checked for
 * structure, and never executed.
 *
 * One function holds the graph and all its subgraphs; an op's `subgraph` is -1 in the outermost.
 * An op is known by its name, `source.node`, since magics only count the ops of one file. A control
 * edge is a token that is spelt as the magic of the op that it comes from. */
#ifndef PL_IR_OPAQUE_H
#define PL_IR_OPAQUE_H

#include "base/file.h"
#include "ir/graph.h"

/* Keys of `extra` that start so are shown only on request. A detail counts as a change when it
 * differs, and a note does not. */
#define PL_DETAIL "detail."
#define PL_NOTE "note."

/* Of an op. Lists have one item a line. */
#define PL_KEY_GRAPH PL_NOTE "graph" /* the name of its graph; the function has it too */
#define PL_KEY_ORIGINALS PL_DETAIL "original ops" /* the user's ops that it stands for, sorted */
#define PL_KEY_MADE_BY PL_NOTE "made_by"          /* the rule that fused it */
#define PL_KEY_STEM PL_NOTE "stem"         /* its name without numbers that differ between runs */
#define PL_KEY_CONSTANT PL_NOTE "constant" /* it only gives weights */
#define PL_KEY_LOOPS PL_NOTE "loops"       /* its results go back to the start of a loop */
#define PL_KEY_DEFECTS PL_NOTE "defects"   /* what could not be linked */
#define PL_KEY_DOUBTS PL_NOTE "doubts"     /* what looks wrong, but may be meant */
/* Two of an op's own attributes list names. The note has them without a run's numbers. */
#define PL_KEY_CONTROL_INPUTS "control_inputs"
#define PL_KEY_SUBGRAPHS "subgraph_name"
#define PL_KEY_LISTED_STEMS PL_NOTE "listed_stems"
/* Of a tensor: how its shape, which is the stored one, is to be read. */
#define PL_KEY_FORMAT PL_DETAIL "format"
/* Of a function and its ops: the file leaves out attributes that another form of the same graph
 * has. */
#define PL_KEY_ABRIDGED PL_NOTE "abridged"

/* Comes before an opcode in a snapshot, so that it is not taken for ours of that name. */
#define PL_OPAQUE_MARK "opaque."

#define PL_OPAQUE_REASON "the values of GE's ops cannot be computed"

static inline bool pl_op_is_opaque(const pl_op *op)
{
    return op->opcode == PL_OP_UNKNOWN && pl_attrs_find(op->extra, PL_KEY_GRAPH);
}

static inline bool pl_graph_is_opaque(const pl_graph *graph)
{
    return graph->main && pl_attrs_find(graph->main->extra, PL_KEY_GRAPH);
}

/* The opcode for a snapshot, from which pl_op_add_named restores it. */
const char *pl_op_spelling(const pl_op *op);
/* Appends the interned items of one of the lists above. */
void pl_op_list_of(const pl_op *op, const char *key, pl_names *items);
/* "conv1, bn1, relu1", interned; NULL if none is recorded. */
const char *pl_op_originals_text(const pl_op *op);
/* Whether the interned name is the op's own, or one of its originals. */
bool pl_op_stands_for(const pl_op *op, const char *name);
/* Appends the ops from which control edges lead to this one. */
void pl_op_control_inputs(const pl_function *function, const pl_op *op, pl_op_list *sources);

/* The input as its compiler names it: "conv1", "split:1". Interned. */
const char *pl_opaque_tensor_name(const pl_tensor *tensor);
/* "NC1HWC0"; NULL if none is recorded. */
static inline const char *pl_tensor_format(const pl_tensor *tensor)
{
    return pl_attrs_string(tensor->extra, PL_KEY_FORMAT);
}

typedef struct pl_opaque_part {
    const char *name;
    int subgraph;
    int64_t ops, data_edges, control_edges;
} pl_opaque_part;
typedef PL_VEC(pl_opaque_part) pl_opaque_parts;

/* The outermost graph and each subgraph, in the order in which the ops are listed. */
pl_opaque_parts pl_opaque_parts_of(const pl_function *function);

#endif
