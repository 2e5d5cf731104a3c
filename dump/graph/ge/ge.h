/* GE's graph dumps, which docs/ge.md describes. Private to dump/graph. */
#ifndef PL_GRAPH_GE_GE_H
#define PL_GRAPH_GE_GE_H

#include "graph/history.h"

/* Whether text starts as one of GE's two protobuf forms does. */
bool pl_ge_is_text(const char *text);
/* Gives one opaque function. `path` is only for messages. */
pl_status pl_ge_read(const char *path, const char *text, pl_snapshot *out, pl_error *err);

/* ge_proto_*.txt or ge_onnx_*.pbtxt */
bool pl_ge_is_file_name(const char *name);
/* Adds a series for each graph that was dumped into the history's folder. */
pl_status pl_ge_gather_series(pl_history *history, pl_error *err);

#endif
