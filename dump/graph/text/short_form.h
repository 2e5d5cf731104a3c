/* What the short form leaves out, on which its reader and its writer must agree. */
#ifndef PL_GRAPH_TEXT_SHORT_FORM_H
#define PL_GRAPH_TEXT_SHORT_FORM_H

#include "graph/text/constant_fields.h"

/* The attribute that an unquoted key stands for. Most get the prefix op_attr_. */
const char *pl_short_key_expand(pl_span key);
void pl_short_key_print(pl_text *text, const char *key);
/* The type that a plain number has under this key, or PL_DTYPE_UNKNOWN. */
pl_dtype pl_short_scalar_type(const pl_op *op, const char *key);

/* A move of this kind that takes everything from the op's operands. */
pl_move pl_short_move_baseline(const pl_op *op, pl_move_kind kind);
/* `position` counts the leaves before it in the file. */
pl_function pl_short_function_baseline(const char *name, pl_level level, int position);

#endif
