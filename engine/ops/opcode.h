#ifndef PL_OPS_OPCODE_H
#define PL_OPS_OPCODE_H

typedef enum pl_opcode {
    PL_OP_UNKNOWN,
#define PL_OP(id, ...) PL_OP_##id,
#include "ops/ops.def"
#undef PL_OP
    PL_OP_COUNT
} pl_opcode;

const char *pl_opcode_name(pl_opcode opcode);
/* Ignores letter case; PL_OP_UNKNOWN for any other name. */
pl_opcode pl_opcode_named(const char *name);

#endif
