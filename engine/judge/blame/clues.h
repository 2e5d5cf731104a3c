/* What the form of one op says for or against it. None of this is a fault: it only ranks suspects.
 */
#ifndef PL_JUDGE_BLAME_CLUES_H
#define PL_JUDGE_BLAME_CLUES_H

#include "judge/blame/twins.h"

/* Whether a move's box is neither a whole number of boxes from the start nor flush with the end. */
bool pl_move_is_off_the_grid(const pl_op *op);
/* Whether an element-wise op is told to repeat the operand that is the wider on some axis. */
bool pl_op_repeats_a_wide_operand(const pl_op *op);
/* A read that keeps fewer rows or columns than its source holds. */
bool pl_read_drops_data(const pl_op *op);
/* Whether the pass made the op read a tensor that was already there, in place of one that still is.
 */
bool pl_site_is_rewired(const pl_twins *twins, pl_site site);
/* Whether outlining left all of the op's offsets and extents to its call's words. */
bool pl_op_takes_boxes_from_call(const pl_op *op, const pl_op *twin);

#endif
