/* Opaque graphs for people to read, with ops and edges known by name. It cannot be read back. */
#ifndef PL_GRAPH_TEXT_OPAQUE_WRITE_H
#define PL_GRAPH_TEXT_OPAQUE_WRITE_H

#include "ir/opaque.h"

void pl_opaque_print(pl_text *text, const pl_function *function);
/* As pl_op_print and pl_op_print_in_context. */
void pl_opaque_op_print(pl_text *text, const pl_op *op);
void pl_opaque_op_print_in_context(pl_text *text, const pl_function *function, const pl_op *op);

#endif
