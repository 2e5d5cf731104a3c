/* The flags that say what a graph is run on: --data, --seed and --dim. */
#ifndef PL_CLI_INPUTS_H
#define PL_CLI_INPUTS_H

#include "cli/cli.h"
#include "exec/environment.h"
#include "graph/operand.h"

extern const pl_flag pl_input_flags[];

typedef struct pl_inputs {
    const char *folder;   /* --data, or NULL */
    uint64_t seed;        /* 1 unless given */
    pl_environment given; /* the --dim bindings; the folder's arrays are not read yet */
} pl_inputs;

/* Release `inputs` whatever the status. */
pl_status pl_inputs_parse(const pl_arguments *arguments, pl_inputs *inputs, pl_error *err);
void pl_inputs_release(pl_inputs *inputs);

/* pl_operand_load, with a model's dimensions taken from `given` and its notes printed as warnings.
 */
pl_status pl_inputs_load_graph(pl_operand *operand, pl_operand_options options,
                               const pl_environment *given, pl_graph **out, pl_error *err);

#endif
