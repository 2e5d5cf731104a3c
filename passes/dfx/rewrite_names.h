/* Names rewrites in a way that does not shift when others are skipped: Pass/rule/ANCHOR.
 * An op of the input is named by its magic. Any other op is named by the input op that it descends
 * from and a hash of the rewrites in between, as in 10042.9c01f3aa, since its own magic depends on
 * how many ops were made before it. A rewrite that a loop repeats keeps its name. */
#ifndef PL_DFX_REWRITE_NAMES_H
#define PL_DFX_REWRITE_NAMES_H

#include "dfx/gate.h"

/* Follows one compile of the graph, from its start. The functions below accept NULL. */
pl_namer *pl_namer_new(const pl_graph *graph);
void pl_namer_free(pl_namer *namer);

/* `label` is the pass's name, or Name@2 where it is repeated. */
void pl_namer_begin_pass(pl_namer *namer, const char *label);
void pl_namer_end_pass(pl_namer *namer);
/* Interned. */
const char *pl_namer_name(pl_namer *namer, const pl_rewrite *rewrite);
/* The ops that are added from now on come from this rewrite. */
void pl_namer_begin_rewrite(pl_namer *namer, const pl_rewrite *rewrite);

/* "Pass" or "Pass/rule": the first one or two parts of a name. Interned. */
const char *pl_rewrite_name_prefix(const char *name, int parts);
/* "Pass/rule/10042+", which stands for that op and all that descend from it. Interned. */
const char *pl_rewrite_name_family(const char *name);

#endif
