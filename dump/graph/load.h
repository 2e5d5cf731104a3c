/* A snapshot file among its neighbours: its twin, its leaves and the passes around it. */
#ifndef PL_GRAPH_LOAD_H
#define PL_GRAPH_LOAD_H

#include "graph/snapshot.h"

/* pl_graph_load, with choices. `function` is --function, or NULL. Unless `as_written`, the file of
 * a function that has a ROOT stands for that ROOT. */
pl_status pl_graph_load_as(const char *path, const char *function, bool as_written, pl_graph **out,
                           pl_error *err);
/* The functions of just this file, as pl_snapshot_read gives them, but for a vendor's with what its
 * twin and its name add. */
pl_status pl_snapshot_load(const char *path, pl_snapshot *out, pl_error *err);

#endif
