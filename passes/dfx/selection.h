/* A value of --rewrites: the only optional rewrites that a compile may make. */
#ifndef PL_DFX_SELECTION_H
#define PL_DFX_SELECTION_H

#include "dfx/gate.h"
#include "dfx/plan.h"

#define PL_NO_REWRITES "none"

/* Starts as {0}, which allows nothing. */
typedef struct pl_selection {
    pl_names items;
    pl_map uses; /* how many rewrites each item let through */
} pl_selection;

/* An item is a rewrite's name or family, Pass/rule, Pass, "none", or @FILE with items between
 * commas or white space. Its pass must be in the plan. */
pl_status pl_selection_add(pl_selection *selection, const pl_plan *plan, const char *item,
                           pl_error *err);
/* A filter, whose context is the selection. */
pl_rewrite_filter pl_selection_allows;
bool pl_selection_used(const pl_selection *selection, const char *item);
void pl_selection_release(pl_selection *selection);

#endif
