/* The passes that turn a partitioned tile graph into scheduled leaves, and what they share. */
#ifndef PL_BLOCK_BLOCK_H
#define PL_BLOCK_BLOCK_H

#include "dfx/pass.h"

extern const pl_pass pl_pass_src_dst_buffer_merge, pl_pass_ooo_schedule, pl_pass_insert_sync,
    pl_pass_global_memory_reuse;

/* What an on-chip tensor takes of its memory. */
int64_t pl_allocation_bytes(const pl_tensor *tile);

/* These passes need each on-chip tensor to have a static shape, one producer, and a raw tensor of
 * its own. PyPTO's late snapshots, with their aliasing views, are refused with PL_BAD_INPUT. */
pl_status pl_require_whole_tiles(const pl_function *function, pl_error *err);

/* Rewrites one leaf after another, so that a magic made in one is used nowhere else in the graph.
 */
typedef pl_status pl_leaf_rewriter(pl_pass_context *cx, pl_function *leaf);
pl_status pl_rewrite_leaves(pl_pass_context *cx, pl_leaf_rewriter *rewrite);

/* Fails the check for each fault that these groups of judge/rules.h find. */
void pl_check_rules(pl_check_context *check, const pl_graph *graph, unsigned groups);
/* Fails the check for each op that is listed before a producer of one of its inputs. */
void pl_check_list_order(pl_check_context *check, const pl_function *function);

/* Takes the next name off a list of tokens, interned. NULL at the end, or for a NULL list. */
const char *pl_tokens_next(const char **cursor);
/* Appends a name to such a list. */
void pl_tokens_add(pl_text *list, const char *name);
/* The list as an op holds it, NULL if it is empty. Leaves the text empty. */
const char *pl_tokens_take(pl_text *list);

#endif
