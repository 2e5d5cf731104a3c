/* The op table, and the questions about an op that it answers. */
#include "ops/ops.h"

#include "ops/kernels.h"
#include "ops/model_ops.h"

#include <pthread.h>
#include <strings.h>

pl_op_info pl_ops[PL_OP_COUNT] = {
    [PL_OP_UNKNOWN] = {"UNKNOWN", 0, PL_MANY, PL_MANY, PL_FAMILY_OPAQUE, 0, PL_PIPE_UNKNOWN},
#define PL_OP(id, spelling, fewest, most, results, family, traits, pipe, ...)                      \
    [PL_OP_##id] = {spelling,           fewest, most,           results,                           \
                    PL_FAMILY_##family, traits, PL_PIPE_##pipe, __VA_ARGS__},
#include "ops/ops.def"
#undef PL_OP
};

static pl_opcode by_name[PL_OP_FIRST_REGISTERED - 1];
static pl_opcode next_free = PL_OP_FIRST_REGISTERED;

pl_opcode pl_opcode_end(void)
{
    return next_free;
}

pl_opcode pl_op_register(pl_op_info info)
{
    if (next_free == PL_OP_COUNT)
        return PL_OP_UNKNOWN;
    pl_ops[next_free] = info;
    return next_free++;
}

static int compare_with_name(const void *name, const void *opcode)
{
    return strcasecmp(name, pl_ops[*(const pl_opcode *)opcode].name);
}

static int compare_opcodes(const void *a, const void *b)
{
    return compare_with_name(pl_ops[*(const pl_opcode *)a].name, b);
}

static void sort_names(void)
{
    for (size_t i = 0; i < PL_COUNT_OF(by_name); i++)
        by_name[i] = (pl_opcode)(i + 1);
    qsort(by_name, PL_COUNT_OF(by_name), sizeof *by_name, compare_opcodes);
}

const char *pl_opcode_name(pl_opcode opcode)
{
    return pl_ops[opcode].name;
}

pl_opcode pl_opcode_named(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, sort_names);
    const pl_opcode *found =
        bsearch(name, by_name, PL_COUNT_OF(by_name), sizeof *by_name, compare_with_name);
    for (pl_opcode opcode = PL_OP_FIRST_REGISTERED; !found && opcode < next_free; opcode++)
        if (compare_with_name(name, &opcode) == 0)
            return opcode;
    return found ? *found : PL_OP_UNKNOWN;
}

int pl_op_result_count(const pl_op *op)
{
    return pl_op_in_family(op, PL_FAMILY_CALL)
               ? op->output_count
               : PL_MIN(pl_ops[op->opcode].results, op->output_count);
}

static bool is_permute_on_chip(const pl_op *op)
{
    return (op->opcode == PL_OP_PERMUTE || op->opcode == PL_OP_PERMUTE_ELEMENT) &&
           op->input_count > 0 && pl_memory_is_on_chip(op->inputs[0]->memory);
}

pl_pipe pl_op_pipe(const pl_op *op)
{
    pl_pipe pipe = pl_ops[op->opcode].pipe;
    if (pipe != PL_PIPE_UNKNOWN)
        return pipe;
    if (pl_op_in_family(op, PL_FAMILY_TRANSPOSE))
        return is_permute_on_chip(op) ? PL_PIPE_V : PL_PIPE_MTE2;
    if (pl_op_in_family(op, PL_FAMILY_WRITE))
        return op->input_count > 0 && op->inputs[0]->memory == PL_MEM_L0C ? PL_PIPE_FIX
                                                                          : PL_PIPE_MTE3;
    return pipe;
}

pl_pipe pl_op_start_pipe(const pl_op *op)
{
    return pl_op_has_trait(op, PL_STARTS_ON_S) && !is_permute_on_chip(op) ? PL_PIPE_S
                                                                          : pl_op_pipe(op);
}

int pl_op_in_place_input(const pl_op *op)
{
    int64_t input = -1;
    if (op->opcode == PL_OP_INDEX_OUTCAST)
        input = 2;
    else if (op->opcode == PL_OP_ASSEMBLE_SSA)
        input = 1;
    else if (op->opcode == PL_OP_INDEX_ADD || pl_attrs_flag(op->attrs, PL_KEY_IN_PLACE))
        input = 0;
    input = pl_attrs_int(op->attrs, PL_KEY_IN_PLACE_INPUT, input);
    return input >= 0 && input < op->input_count && op->output_count > 0 ? (int)input : -1;
}

int pl_op_axis(const pl_op *op, int rank)
{
    int64_t axis =
        pl_attrs_int(op->attrs, PL_KEY_REDUCE_AXIS, pl_attrs_int(op->attrs, PL_KEY_AXIS, -1));
    if (axis < -rank || axis >= rank)
        return -1;
    return (int)(axis < 0 ? axis + rank : axis);
}

const pl_ints *pl_op_permutation(const pl_op *op, int rank)
{
    bool general = op->opcode == PL_OP_PERMUTE || op->opcode == PL_OP_PERMUTE_ELEMENT;
    const pl_ints *given = pl_attrs_ints(op->attrs, general ? PL_KEY_PERM : PL_KEY_SHAPE);
    if (!given || rank > PL_MAX_RANK || given->count != (general ? rank : 2))
        return NULL;
    int64_t axes[PL_MAX_RANK] = {0};
    unsigned seen = 0;
    for (int i = 0; i < given->count; i++) {
        if (given->at[i] < -rank || given->at[i] >= rank)
            return NULL;
        axes[i] = given->at[i] < 0 ? given->at[i] + rank : given->at[i];
        seen |= 1U << axes[i];
    }
    if (general)
        return seen == (1U << rank) - 1 ? pl_ints_of(axes, rank) : NULL;
    int64_t first = axes[0], second = axes[1];
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = axis == first ? second : axis == second ? first : axis;
    return pl_ints_of(axes, rank);
}
