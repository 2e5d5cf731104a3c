/* The state of reading one JSON snapshot. */
#ifndef PL_GRAPH_JSON_READ_H
#define PL_GRAPH_JSON_READ_H

#include "graph/json/codec.h"

typedef struct pl_json_reader {
    pl_json json;
    pl_dialect dialect;
    pl_constant_store *constants;
    pl_function *function;
    pl_map node_types; /* by magic, for ports: PyPTO's nodetype, less 1 */
    pl_tensor_list operands;
} pl_json_reader;

/* Each takes the members of one record, and adds to the function. */
void pl_json_read_raw(pl_json_reader *reader, cJSON *members);
void pl_json_read_tensor(pl_json_reader *reader, cJSON *members);
void pl_json_read_op(pl_json_reader *reader, cJSON *members);

/* Makes an undeclared tensor if the file does not list it. */
pl_tensor *pl_json_tensor_named(pl_json_reader *reader, int64_t magic);
pl_source pl_json_source(pl_json *json, const cJSON *file, cJSON *line, const cJSON *node);
/* A record's `extra`: what ours list under that key, and the members that nothing used. */
const pl_attrs *pl_json_extra(pl_json_reader *reader, cJSON *listed, const pl_attrs *residue);

#endif
