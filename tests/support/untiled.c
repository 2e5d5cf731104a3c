#include "support/untiled.h"

#include "support/test.h"

#include "ops/ops.h"
#include "tile/engine.h"

/* Decided apart from the tiler's own list, which is what is under test. */
static bool must_be_tiled(const pl_op *op)
{
    switch (pl_op_info_of(op)->family) {
    case PL_FAMILY_MATMUL:
    case PL_FAMILY_MAP:
    case PL_FAMILY_PAIR:
    case PL_FAMILY_REDUCE:
    case PL_FAMILY_TRANSPOSE:
    case PL_FAMILY_COMPOSITE:
        return true;
    default:
        return op->opcode == PL_OP_CONV || op->opcode == PL_OP_IMG2COL;
    }
}

pl_status pl_test_all_tiled(const pl_graph *graph)
{
    for (size_t i = 0; i < pl_graph_part_count(graph); i++)
        PL_EACH_OP (op, pl_graph_part(graph, i))
            if (must_be_tiled(op) && pl_op_engine(op) == PL_ENGINE_FALLBACK)
                return pl_fail(&pl_test_error, PL_FAULT, "!%lld %s was not tiled",
                               (long long)op->magic, op->name);
    return PL_OK;
}
