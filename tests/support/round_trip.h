/* Checks that a graph survives being written and read. */
#ifndef PL_TESTS_SUPPORT_ROUND_TRIP_H
#define PL_TESTS_SUPPORT_ROUND_TRIP_H

#include "graph/snapshot.h"

/* Fails unless the graph read back has every field of this one. `what` names it in the message. */
void pl_assert_survives(const pl_graph *graph, pl_notation notation, const char *what);
/* Fails, showing the first difference, unless the texts are equal apart from `ignored` bytes. */
void pl_assert_same_text(const char *found, const char *wanted, const char *ignored,
                         const char *what);

#endif
