/* Runs a graph as a native program. The C is always generated afresh, never taken from a dump. */
#ifndef PL_CODEGEN_NATIVE_H
#define PL_CODEGEN_NATIVE_H

#include "exec/exec.h"

/* A graph that is not scheduled yet goes through the rest of the pipeline first.
 * Builds with $CC and $CFLAGS in a temporary folder, runs, and fills in the run's outcasts. Release
 * `run` whatever the status. PL_UNDECIDED if the runtime cannot run the graph, PL_FAULT if the
 * program crashes, and PL_BAD_INPUT for a wrong argument or if there is no working C compiler. */
pl_status pl_execute_natively(const pl_graph *graph, const pl_environment *environment, pl_run *run,
                              pl_error *err);

#endif
