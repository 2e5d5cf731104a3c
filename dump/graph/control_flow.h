/* Reads a PyPTO program's loops and branches. Release the flow whatever the status. */
#ifndef PL_GRAPH_CONTROL_FLOW_H
#define PL_GRAPH_CONTROL_FLOW_H

#include "exec/flow.h"
#include "graph/snapshot.h"

/* From controlFlow_host_<hash>.cpp, which is read as text and never built. */
pl_status pl_control_flow_read(const char *path, pl_flow *flow, pl_error *err);
/* `path` is only for messages. */
pl_status pl_control_flow_parse(const char *path, const char *text, pl_flow *flow, pl_error *err);
/* From program.json. PL_UNDECIDED if it has no loop functions: the front end that makes none
 * records no branches there either. */
pl_status pl_control_flow_of_program(const pl_snapshot *program, pl_flow *flow, pl_error *err);

#endif
