/* Finds a few items, among many, that are enough for some property: rewrites that cause a fault,
 * ops that keep it, ops that must stay wide. */
#ifndef PL_SEARCH_MINIMAL_SET_H
#define PL_SEARCH_MINIMAL_SET_H

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>

/* Sets *holds for the items that are `chosen`. Any status but PL_OK ends the search with it. */
typedef pl_status pl_set_test(void *context, const bool *chosen, bool *holds, pl_error *err);

/* The property must hold for all `count` items together; that is not tested. Fills `chosen` with a
 * set for which it holds, and from which no single item can be dropped. Early items are preferred.
 * One item costs log2(count) + 2 tests, and each further one at most 2 log2(count) + 2. The
 * property need not be monotone. On failure `chosen` is the latest set that held. */
pl_status pl_minimal_set(size_t count, pl_set_test *test, void *context, bool *chosen,
                         pl_error *err);

#endif
