/* The user's own arguments and expected outputs. */
#ifndef PL_ANALYSIS_DATASET_H
#define PL_ANALYSIS_DATASET_H

#include "exec/unknowns.h"

/* Starts as {0}. */
typedef struct pl_dataset {
    /* For a recipe: the inputs, the symbols, and for each output its shape or initial contents. */
    pl_environment given;
    pl_environment expected; /* by the output's name */
} pl_dataset;

/* Adds what a --data folder holds for a graph on its own. A missing input is PL_BAD_INPUT. */
pl_status pl_dataset_read(pl_dataset *dataset, const char *folder, const pl_graph *graph,
                          pl_error *err);
/* The same for any list of arguments. ONNX's numbered files count only `by_position`. */
pl_status pl_dataset_read_arguments(pl_dataset *dataset, const char *folder,
                                    const pl_unknowns *unknowns, bool by_position, pl_error *err);
void pl_dataset_release(pl_dataset *dataset);

#endif
