/* What a pass is, and the gate through which it rewrites. Checks, timing and dumps belong to the
 * wrapper, so a pass only edits the graph. */
#ifndef PL_DFX_PASS_H
#define PL_DFX_PASS_H

#include "ir/graph.h"

/* What the user can tune. The platform is the graph's. */
typedef struct pl_tuning {
    pl_dtype precision;              /* what fp32 is narrowed to; PL_FP32 leaves it */
    const char *keep_fp32;           /* comma-separated origins that stay wide, or NULL */
    int64_t tile_rows, tile_columns; /* 0: as large as the buffers allow */
} pl_tuning;

/* Whether narrowing is on and leaves this op wide. No rewrite may merge it with one that is not. */
bool pl_tuning_keeps_wide(const pl_tuning *tuning, const pl_op *op);

typedef struct pl_pass_context {
    pl_graph *graph;
    const pl_tuning *tuning;
    pl_arena scratch; /* emptied when the pass returns */
    pl_error *err;
    struct pl_gate *gate; /* the wrapper's own state */
} pl_pass_context;

/* A check reports each broken rule with pl_check_fail. */
typedef struct pl_check_context pl_check_context;
typedef void pl_pass_check(pl_check_context *check, const pl_graph *graph);
/* `op` may be NULL. */
void pl_check_fail(pl_check_context *check, const pl_function *function, const pl_op *op,
                   const char *rule, const char *format, ...) PL_PRINTF(5, 6);
/* Whether the gate refused a rewrite of this pass, which excuses work left undone. */
bool pl_check_saw_skips(const pl_check_context *check);
/* For the tuning, and for the questions of edit.h. */
pl_pass_context *pl_check_pass_context(pl_check_context *check);

/* Both folders exist when a pass is asked to emit. */
typedef struct pl_emit_folders {
    const char *dump, *pass;
} pl_emit_folders;

/* The wrapper always applies the rules of engine/judge. A pass's own checks are the optional ones,
 * which are on unless a configuration turns them off. */
typedef struct pl_pass {
    const char *name;
    const char *summary; /* one line, for `passloupe passes` */
    pl_status (*run)(pl_pass_context *cx);
    pl_properties needs, establishes; /* the wrapper tests the one and sets the other */
    pl_pass_check *pre_check, *post_check;
    /* Optional: writes the pass's own files, after its checks, if the compile has a dump folder.
     * PL_UNDECIDED says why this graph has none, and is only a warning. */
    pl_status (*emit)(const pl_graph *graph, const pl_emit_folders *folders, pl_error *err);
} pl_pass;

/* Asks to make an optional rewrite, once all its conditions are tested. If it returns false, leave
 * the graph alone. Otherwise, until the next rewrite begins, new ops go before `anchor` and take
 * its source, with it as their parent. */
bool pl_rewrite_begin(pl_pass_context *cx, pl_function *function, const char *rule, pl_op *anchor);
/* The same for a lowering that cannot be skipped. `anchor` may be NULL. */
void pl_rewrite_require(pl_pass_context *cx, pl_function *function, const char *rule,
                        pl_op *anchor);
/* Names one more parent, such as an op that is fused in. Call it before adding ops. */
void pl_rewrite_absorb(pl_pass_context *cx, const pl_op *parent);
/* Records that the current rewrite changed an existing op in place. */
void pl_rewrite_touch(pl_pass_context *cx, pl_op *op);

/* A line for the pass's log, such as why a pattern did not fire. `op` may be NULL. */
void pl_remark(pl_pass_context *cx, const pl_op *op, const char *format, ...) PL_PRINTF(3, 4);

/* The pipeline is these lists, each ending in NULL, in this order. */
extern const pl_pass *const pl_tensor_passes[];
extern const pl_pass *const pl_tile_passes[];
extern const pl_pass *const pl_block_passes[];
extern const pl_pass *const pl_codegen_passes[];

#endif
