/* Shows that a synchronised graph has no flag to spare. */
#ifndef PL_TESTS_SUPPORT_FLAG_REMOVAL_H
#define PL_TESTS_SUPPORT_FLAG_REMOVAL_H

#include "ir/graph.h"

/* Takes each flag pair out in turn, and fails the test unless the judge then reports a race. Gives
 * the number of pairs. `name` is for the message. */
int pl_test_remove_each_flag(const pl_graph *graph, const char *name);

#endif
