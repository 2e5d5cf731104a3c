/* The state of one import, which lowerings do not see. */
#ifndef PL_ONNX_IMPORTER_H
#define PL_ONNX_IMPORTER_H

#include "onnx/import.h"
#include "onnx/node.h"

#include <setjmp.h>

typedef struct pl_importer {
    const char *path, *folder;
    const pl_onnx_options *options;
    const Pl__Pb__Model *model;
    pl_function *function;
    pl_arena arena;
    jmp_buf on_refusal;
    pl_error error;

    pl_map rules;              /* by op type */
    pl_map functions;          /* the model's own, by domain, name and overload */
    pl_map subgraphs;          /* unpacked, by attribute */
    pl_map known;              /* arrays, by the slot of their tensor */
    pl_map given;              /* likewise, the data of inputs that nothing has asked for yet */
    PL_VEC(pl_array *) arrays; /* to release */
    pl_tensor_list pending;    /* the worklist of pl_onnx_known */
    pl_text text;              /* a message in the making */
    const char *assumed;       /* the dimensions that were given a default, or NULL */

    int64_t steps, scratch_bytes; /* spent so far */
} pl_importer;

/* The names visible in a graph or in one call of a function. */
typedef struct pl_onnx_scope {
    struct pl_onnx_scope *outer;
    struct pl_onnx_binding *bindings;
    size_t capacity;
    const pl_onnx_node *caller; /* of the enclosing function, for attribute references */
    const Pl__Pb__Function *callee;
    int opset, depth;
} pl_onnx_scope;

/* Counts work against the limits that keep a small file from taking all time or memory. */
void pl_onnx_spend_step(const pl_onnx_node *node);
void pl_onnx_spend_bytes(const pl_onnx_node *node, int64_t bytes);
/* Zeroed; the importer releases what is put in it. */
pl_array *pl_onnx_array_new(const pl_onnx_node *node);
void pl_onnx_note(const pl_onnx_node *node, const char *format, ...) PL_PRINTF(2, 3);
/* The IR's shape for a value of ONNX's. */
const pl_ints *pl_onnx_stored_shape(const pl_ints *shape);

/* Fills the tables of rules and functions, and refuses a model that needs more, naming all of it.
 */
void pl_onnx_survey(const pl_onnx_node *top);
/* NULL if there is none. */
const pl_onnx_rule *pl_onnx_rule_for(const pl_importer *importer, const Pl__Pb__Node *proto);
const Pl__Pb__Function *pl_onnx_function_for(const pl_importer *importer,
                                             const Pl__Pb__Node *proto);
const Pl__Pb__Graph *pl_onnx_subgraph(const pl_onnx_node *node, const Pl__Pb__Attribute *attribute);
/* The version of the standard operators among those imported, else `fallback`. */
int pl_onnx_opset(const pl_onnx_node *node, Pl__Pb__Opset *const *opsets, size_t count,
                  int fallback);
enum { PL_ONNX_MAX_NESTING = 32 };

/* Gives `node` a scope for the graph, inside its present one, with the initializers bound. */
void pl_onnx_enter_graph(pl_onnx_node *node, const Pl__Pb__Graph *graph);
bool pl_onnx_is_bound(const pl_onnx_node *node, const char *name);
void pl_onnx_bind(const pl_onnx_node *node, const char *name, pl_onnx_value value);
pl_onnx_value pl_onnx_look_up(const pl_onnx_node *node, const char *name);
/* Lowers nodes in the scope of `parent`. */
void pl_onnx_lower_nodes(const pl_onnx_node *parent, Pl__Pb__Node *const *protos, size_t count);

void pl_onnx_add_inputs(const pl_onnx_node *top);
void pl_onnx_add_outputs(const pl_onnx_node *top);

#endif
