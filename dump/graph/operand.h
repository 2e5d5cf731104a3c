/* What a command's operands name: a dump, a snapshot file, a model, DUMP:Pass or DUMP:Pass^.
 * Any doubt is PL_BAD_INPUT, with the choices listed. */
#ifndef PL_GRAPH_OPERAND_H
#define PL_GRAPH_OPERAND_H

#include "graph/history.h"

typedef enum pl_operand_kind {
    PL_OPERAND_FILE,
    PL_OPERAND_MODEL,
    PL_OPERAND_PASS,
    PL_OPERAND_DUMP, /* the one kind that is not a GRAPH */
} pl_operand_kind;

/* All of it is optional. */
typedef struct pl_operand_options {
    const char *function; /* --function */
    /* For a model, as pl_model_load takes them. */
    const char *data;
    const pl_attrs *dims;
    pl_names *notes;
    /* Once a function has a ROOT its own file is only a record, and the ROOT beside it is loaded
     * instead. With this set, as for showing and diffing, the file is taken as it is. */
    bool as_written;
} pl_operand_options;

typedef struct pl_operand {
    pl_operand_kind kind;
    const char *path;    /* the file or folder, without :Pass */
    pl_history *history; /* for a PASS or a DUMP */
    const char *pass;    /* for a PASS: as typed, for pl_series_find_step */
    pl_side side;
    /* Set by pl_operand_load, for a PASS, and by pl_operand_find_history. */
    const pl_series *series;
    const pl_step *step;
} pl_operand;

/* Tells the kind and opens the history, but loads no graph. On failure nothing needs releasing. */
pl_status pl_operand_open(const char *text, pl_operand *operand, pl_error *err);
void pl_operand_release(pl_operand *operand);

/* Picks the function and loads it; `options` may be NULL. The caller frees the graph. One from a
 * history shares its functions, so clone it before editing. A DUMP is refused, with a hint. */
pl_status pl_operand_load(pl_operand *operand, const pl_operand_options *options, pl_graph **out,
                          pl_error *err);
/* Open, load and release in one. */
pl_status pl_graph_resolve(const char *text, const pl_operand_options *options, pl_graph **out,
                           pl_error *err);

/* For a FILE in a pass's folder, sets history, series, step and side. False if it is in no dump. */
bool pl_operand_find_history(pl_operand *operand);

/* The value of --op: N, root:N or leafK:N, where K is the leaf's program id. In an opaque graph it
 * may be the op's name, or that of an op that was fused into it. */
pl_status pl_graph_find_op(const pl_graph *graph, const char *text, pl_function **function,
                           pl_op **op, pl_error *err);
/* The value of --op that names this op. Interned. */
const char *pl_graph_op_label(const pl_graph *graph, const pl_function *function, const pl_op *op);

#endif
