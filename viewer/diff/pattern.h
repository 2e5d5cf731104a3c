/* Short descriptions of sets of ops. Results are interned. */
#ifndef PL_DIFF_PATTERN_H
#define PL_DIFF_PATTERN_H

#include "match/match.h"

/* Counts interned strings. Starts as {0}. */
typedef struct pl_tally {
    PL_VEC(struct pl_tally_row {
        const char *name;
        int64_t count;
    }) rows;
    pl_map by_name;
} pl_tally;

void pl_tally_add(pl_tally *tally, const char *name);
/* The commonest first, and no more than `limit` of them: "8 VIEW, 4 ADD, ...". Empties the tally.
 */
const char *pl_tally_finish(pl_tally *tally, bool with_counts, size_t limit);

/* "8 VIEW, 4 ADD, 4 ASSEMBLE" */
const char *pl_opcode_counts(const pl_match_ops *ops, size_t limit);

/* Whether an op of a rewrite was itself added, removed or reworked, rather than only copied, merged
 * into, or named as a parent. */
bool pl_rewrite_edits(const pl_match *match, const pl_match_rewrite *rewrite,
                      const pl_match_op *entry);
/* "ADD(A_MUL_B) -> A_MUL_B", "ADD -> {ADD, ASSEMBLE, VIEW}", "ABS removed". Like rewrites have the
 * same pattern, however many tiles they make. */
const char *pl_rewrite_pattern(const pl_match *match, const pl_match_rewrite *rewrite);

#endif
