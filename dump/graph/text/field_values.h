/* How each kind of value is spelt after the "key=" of a field. Private to the field tables. */
#ifndef PL_GRAPH_TEXT_FIELD_VALUES_H
#define PL_GRAPH_TEXT_FIELD_VALUES_H

#include "graph/text/fields.h"

typedef enum pl_field_kind {
    PL_FIELD_FLAG,
    PL_FIELD_SMALL,
    PL_FIELD_INTEGER,
    PL_FIELD_HASH,
    PL_FIELD_STRING,
    PL_FIELD_INTS,
    PL_FIELD_OFFSET, /* a pl_ints, then its symbolic form, which takes what is not constant */
    PL_FIELD_SYM,
    PL_FIELD_SYMS,
    PL_FIELD_ATTRS,
    PL_FIELD_MEMORY,
    PL_FIELD_LAYOUT,
    PL_FIELD_FUNCTION_TYPE,
    PL_FIELD_LEVEL,
    PL_FIELD_MOVE_KIND,
    PL_FIELD_RANGE,
    PL_FIELD_STORAGE,
    PL_FIELD_SYNC,
    PL_FIELD_REWRITE,   /* a pl_lineage, but for its parents */
    PL_FIELD_ARGUMENTS, /* a pl_call's groups */
    PL_FIELD_PATHS,     /* a pl_loop's */
    PL_FIELD_PROPERTIES,
    PL_FIELD_PLATFORM,
} pl_field_kind;

static inline bool pl_field_is_pointer(pl_field_kind kind)
{
    return kind >= PL_FIELD_STRING && kind <= PL_FIELD_ATTRS;
}

void pl_field_value_print(pl_text *text, pl_field_kind kind, const void *value);
void pl_field_value_scan(pl_scanner *scanner, pl_field_kind kind, void *value);

#endif
