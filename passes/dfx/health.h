/* A graph's metrics as a health report, with PyPTO's file names, and its keys where it has one. */
#ifndef PL_DFX_HEALTH_H
#define PL_DFX_HEALTH_H

#include "ir/graph.h"

/* What follows a snapshot's stem in the name of its report. */
const char *pl_health_suffix(const pl_graph *graph);
void pl_health_print(pl_text *text, const pl_graph *graph);

#endif
