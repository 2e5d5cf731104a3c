/* Between the installed interface and the IR. Its opaque ops and tensors are the IR's own. */
#ifndef PL_PLUGIN_BRIDGE_H
#define PL_PLUGIN_BRIDGE_H

#include "dfx/pass.h"
#include "ops/ops.h"

#include <passloupe/plugin.h>

struct loupe_context {
    pl_pass_context *cx;
    pl_function *function;
    pl_op_list ops;      /* as the pass found them */
    pl_op *anchor;       /* of the rewrite under way, or NULL */
    bool was_refused;    /* the gate skipped the latest rewrite */
    pl_op_list written;  /* by that rewrite: added or changed */
    pl_tensor_list left; /* tensors that lost a reader in it */
    pl_status status;
};

static inline pl_op *pl_bridge_op(const loupe_op *op)
{
    return op && !((const pl_op *)op)->removed ? (pl_op *)op : NULL;
}

static inline pl_tensor *pl_bridge_tensor(const loupe_tensor *tensor)
{
    return (pl_tensor *)tensor;
}

static inline bool pl_bridge_has_address(const pl_tensor *tensor)
{
    return pl_tensor_is_on_chip(tensor) && tensor->mem_range.end > tensor->mem_range.start;
}

/* For an op that the rewrite under way has added, once it has its results. */
void pl_bridge_place(const loupe_context *cx, pl_op *op);
/* A tile that has no address yet takes that of the one it replaces. */
void pl_bridge_hand_over_buffer(const pl_tensor *old, pl_tensor *successor);

loupe_type pl_bridge_type_out(pl_type type);
/* False if the element type or the rank is not one that we have. */
bool pl_bridge_type_in(const loupe_type *given, pl_type *type);
/* The attribute that a key stands for. */
const char *pl_bridge_key(const pl_op *op, const char *key);

/* Runs a plugin's pass on each function of the graph. */
pl_status pl_bridge_run(pl_pass_context *cx, loupe_pass *run);

#endif
