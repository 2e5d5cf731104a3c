#ifndef PL_OPS_OPCODE_H
#define PL_OPS_OPCODE_H

typedef enum pl_opcode {
    PL_OP_UNKNOWN,
#define PL_OP(id, ...) PL_OP_##id,
#include "ops/ops.def"
#undef PL_OP
    PL_OP_FIRST_REGISTERED,
    PL_OP_COUNT = PL_OP_FIRST_REGISTERED + 64 /* with the rows that plugins can fill */
} pl_opcode;

/* Past the last row that is in use. */
pl_opcode pl_opcode_end(void);
const char *pl_opcode_name(pl_opcode opcode);
/* Ignores letter case; PL_OP_UNKNOWN for any other name. */
pl_opcode pl_opcode_named(const char *name);

#endif
