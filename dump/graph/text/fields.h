/* The key=value fields of our text. One table for each kind of object serves the readers and the
 * writers of both forms. A writer prints the fields in which an object differs from its baseline:
 * the object that the reader would get without them. */
#ifndef PL_GRAPH_TEXT_FIELDS_H
#define PL_GRAPH_TEXT_FIELDS_H

#include "graph/schema.h"
#include "graph/text/values.h"

typedef struct pl_field_table pl_field_table;
extern const pl_field_table pl_raw_fields, pl_tensor_fields, pl_op_fields, pl_function_fields,
    pl_snapshot_fields;
/* Over a pl_move. A copy has only a symbolic offset, so there `offset` means that one. */
const pl_field_table *pl_move_fields(pl_move_kind kind);

/* As PyPTO's text spells them; each list ends in NULL. */
extern const char *const pl_function_type_names[], *const pl_level_names[];

/* DDR for DEVICE_DDR. */
const char *pl_short_memory_name(pl_memory memory);

/* Each field comes with a blank before it. */
void pl_fields_print(pl_text *text, const pl_field_table *table, const void *object,
                     const void *baseline);
bool pl_fields_have(const pl_field_table *table, pl_span key);
/* If the table has the key, which was just read, reads "=value" into the object and sets the
 * field's bit in *given, which may be NULL. */
bool pl_field_scan(pl_scanner *scanner, const pl_field_table *table, pl_span key, void *object,
                   uint32_t *given);
/* Takes the fields that were not given from the baseline. */
void pl_fields_fill(const pl_field_table *table, void *object, const void *baseline,
                    uint32_t given);
/* The same for a raw tensor, whose `actual` is linked. */
bool pl_raw_field_scan(pl_scanner *scanner, pl_span key, pl_function *function, pl_raw *raw);

/* setter, waiter, event */
void pl_scan_sync(pl_scanner *scanner, pl_sync *sync);
/* [[words], ...], where a number may stand before each group. */
void pl_scan_call_groups(pl_scanner *scanner, pl_call *call);

/* The baselines that both forms start from. */
pl_raw pl_raw_baseline(const pl_ints *shape);
pl_tensor pl_tensor_baseline(const pl_ints *shape);
pl_op pl_op_baseline(void);
pl_move pl_move_baseline(pl_move_kind kind);

#endif
