/* Cuts an address space at the ends of some ranges, so that each range is a run of whole segments
 * and a table by segment can say who last used any byte. */
#ifndef PL_JUDGE_RULES_SEGMENTS_H
#define PL_JUDGE_RULES_SEGMENTS_H

#include "ir/function.h"

/* The cuts. Starts as {0}; add every range, seal it, then look ranges up. */
typedef PL_VEC(int64_t) pl_segments;

void pl_segments_add(pl_segments *segments, pl_range bytes);
void pl_segments_seal(pl_segments *segments);
/* The numbers of the segments that make up a range that was added; all are below `count`. */
pl_range pl_segments_of(const pl_segments *segments, pl_range bytes);

/* Lays separate memories side by side in one address space. Addresses are clamped to 2^48. */
pl_range pl_range_in_plane(pl_range bytes, int plane);

#endif
