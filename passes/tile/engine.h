/* Which part of the core runs an op. All ops of a subgraph have the same engine.
 *
 * After GenerateMoveOp a subgraph holds only these ops:
 *
 * vector    COPY_IN to UB; COPY_OUT from UB; on UB tiles, the map, pair and reduce families,
 * EXPAND, VEC_DUP, REGISTER_COPY, PERMUTE, and depthwise CONV (x [n, c, window...], w [c, 1,
 * kernel...] [, bias [c]], with c groups and the pads of that tile). cube      COPY_IN and IMG2COL
 * to L1; L1_TO_L0A, L1_TO_L0B (suffix t if they transpose) and L1_TO_BT, which read a box of an L1
 * tile; A_MUL_B (L0A, L0B [, bias in BT]) and A_MULACC_B (L0A, L0B, L0C), whose leading axes
 * broadcast; COPY_OUT from L0C, which converts the accumulator to the type of its destination.
 * fallback  one op of any other kind, a VIEW or an ASSEMBLE too, whose operands are all in DDR. */
#ifndef PL_TILE_ENGINE_H
#define PL_TILE_ENGINE_H

#include "ir/function.h"

typedef enum pl_engine {
    PL_ENGINE_FALLBACK,
    PL_ENGINE_VECTOR,
    PL_ENGINE_CUBE,
} pl_engine;

static inline pl_engine pl_memory_engine(pl_memory memory)
{
    if (memory == PL_MEM_UB)
        return PL_ENGINE_VECTOR;
    return pl_memory_is_on_chip(memory) ? PL_ENGINE_CUBE : PL_ENGINE_FALLBACK;
}

static inline bool pl_memory_feeds_cube(pl_memory memory)
{
    return memory == PL_MEM_L0A || memory == PL_MEM_L0B || memory == PL_MEM_BT;
}

/* Whether one of the ops above moves data that way. */
static inline bool pl_path_is_direct(pl_memory from, pl_memory to)
{
    if (from == PL_MEM_DDR)
        return to == PL_MEM_DDR || to == PL_MEM_UB || to == PL_MEM_L1;
    if (from == PL_MEM_L1)
        return pl_memory_feeds_cube(to);
    return to == PL_MEM_DDR && (from == PL_MEM_UB || from == PL_MEM_L0C);
}

/* Follows from the operands' memories, so it holds from AssignMemoryType on. */
static inline pl_engine pl_op_engine(const pl_op *op)
{
    pl_engine engine = PL_ENGINE_FALLBACK;
    for (int i = 0; i < op->output_count && engine == PL_ENGINE_FALLBACK; i++)
        engine = pl_memory_engine(op->outputs[i]->memory);
    for (int i = 0; i < op->input_count && engine == PL_ENGINE_FALLBACK; i++)
        engine = pl_memory_engine(op->inputs[i]->memory);
    return engine;
}

#endif
