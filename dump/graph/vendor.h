/* What PyPTO's files do not say about themselves, and their names do: which properties hold, and on
 * which chip. Private to this folder. */
#ifndef PL_GRAPH_VENDOR_H
#define PL_GRAPH_VENDOR_H

#include "graph/naming.h"

/* The order in which strategies run. */
typedef enum pl_phase { PL_PHASE_UNROLL, PL_PHASE_MAIN, PL_PHASE_EXECUTE } pl_phase;

typedef struct pl_pass_place {
    int index;
    const char *name;
} pl_pass_place;

/* The passes that a dump shows, in any order. Starts as {0}. */
typedef PL_VEC(pl_pass_place) pl_pipeline;

/* How to read a vendor's snapshot. */
typedef struct pl_stage {
    bool known;
    pl_properties properties;
    const pl_platform *platform;
} pl_stage;

pl_phase pl_phase_of(pl_pass_place pass);
/* NULL for the main one. */
const char *pl_phase_strategy(pl_phase phase);

/* A pass that is not known changes no property, and is placed by the passes around it. */
pl_stage pl_stage_at(const pl_pipeline *pipeline, pl_pass_place pass, pl_side side);
/* For Begin_TileGraph.json, program.json and the like. */
pl_stage pl_stage_of_file(const pl_pipeline *pipeline, const char *name);

/* Gives a vendor's graph its properties and platform, and says what it lacks. If the stage is not
 * known, they are those that the graph itself shows. */
void pl_stage_apply(pl_stage stage, bool from_text, pl_graph *graph);

#endif
