/* An op's constant in our text: value=[...] with device=[...] if that differs, or constant=HASH for
 * one in the store. People may also write value=0.5 to fill the shape, or random=SEED. */
#ifndef PL_GRAPH_TEXT_CONSTANT_FIELDS_H
#define PL_GRAPH_TEXT_CONSTANT_FIELDS_H

#include "graph/text/fields.h"

/* Starts as {0}. */
typedef struct pl_constant_fields {
    bool listed, random;
    pl_reals ideal, device;
    uint64_t seed;
    const char *hash;
    pl_type type; /* if it has a shape; else the type is that of the op's result */
} pl_constant_fields;

bool pl_is_constant_field(pl_span key);
/* Like pl_field_scan. */
bool pl_constant_field_scan(pl_scanner *scanner, pl_span key, pl_constant_fields *fields);
/* Gives the op its constant, if the fields describe one, and empties them. */
void pl_constant_fields_apply(pl_scanner *scanner, pl_constant_fields *fields, pl_op *op,
                              pl_constant_store *constants);
void pl_constant_fields_print(pl_text *text, const pl_op *op);

#endif
