#include "ops/cost.h"

#include "ir/platform.h"
#include "ops/keys.h"
#include "ops/ops.h"

typedef struct pipe_speed {
    int64_t start_up, bytes_per_cycle;
} pipe_speed;

static pipe_speed speed_of(pl_pipe pipe)
{
    switch (pipe) {
    case PL_PIPE_V:
    case PL_PIPE_MTE1:
        return (pipe_speed){20, 256};
    case PL_PIPE_MTE2:
    case PL_PIPE_MTE3:
    case PL_PIPE_FIX:
        return (pipe_speed){200, 128};
    default:
        return (pipe_speed){10, 4};
    }
}

enum { MATMUL_START_UP = 20 };

/* Dynamic and absurd shapes count as nothing, so that sums over a broken graph cannot overflow. */
static int64_t element_count(const pl_tensor *tensor)
{
    const int64_t count = tensor->shape ? pl_ints_product(tensor->shape) : 0;
    return count < 0 || count > PL_MAX_ELEMENTS ? 0 : count;
}

/* A load or store moves only its tile, however large the tensor that it addresses. */
static int64_t bytes_of_work(const pl_op *op)
{
    int64_t largest = 0, largest_on_chip = 0;
    const int first = pl_op_in_family(op, PL_FAMILY_READ) ? op->input_count : 0;
    const int end = op->input_count + (pl_op_in_family(op, PL_FAMILY_WRITE) ? 0 : op->output_count);
    for (int i = first; i < end; i++) {
        const pl_tensor *operand = pl_op_operand(op, i);
        const int64_t bytes = pl_dtype_bytes(operand->raw->dtype, element_count(operand));
        largest = PL_MAX(largest, bytes);
        if (pl_tensor_is_on_chip(operand))
            largest_on_chip = PL_MAX(largest_on_chip, bytes);
    }
    return largest_on_chip ? largest_on_chip : largest;
}

static int64_t matmul_blocks(const pl_op *op)
{
    if (op->input_count < 1 || op->output_count < 1)
        return 0;
    const pl_ints *left = op->inputs[0]->shape, *result = op->outputs[0]->shape;
    const int64_t count = element_count(op->outputs[0]);
    if (!count || !element_count(op->inputs[0]) || left->count < 2 || result->count < 2)
        return 0;
    const int64_t rows = result->at[result->count - 2], columns = result->at[result->count - 1];
    const int64_t depth = left->at[left->count - 1 - pl_attrs_flag(op->attrs, PL_KEY_TRANS_A)];
    return count / (rows * columns) * pl_ceil_div(rows, PL_CUBE_EDGE) *
           pl_ceil_div(columns, PL_CUBE_EDGE) * pl_ceil_div(depth, PL_CUBE_EDGE);
}

int64_t pl_op_cycles(const pl_op *op)
{
    if (pl_op_in_family(op, PL_FAMILY_MARKER) || pl_op_in_family(op, PL_FAMILY_CALL) ||
        op->opcode == PL_OP_CONSTANT)
        return 0;
    if (pl_op_in_family(op, PL_FAMILY_MATMUL))
        return MATMUL_START_UP + PL_MIN(matmul_blocks(op), PL_MAX_ELEMENTS);
    const pipe_speed speed = speed_of(pl_op_pipe(op));
    return speed.start_up + pl_ceil_div(bytes_of_work(op), speed.bytes_per_cycle);
}

enum { PIPE_COUNT = PL_PIPE_UNKNOWN + 1 };

typedef struct timeline {
    int64_t pipe_free[PIPE_COUNT];
    int64_t flag_set[PIPE_COUNT][PIPE_COUNT][PL_EVENT_IDS];
    int64_t *written; /* by tensor slot */
    int64_t end;
} timeline;

static void pass_flag(timeline *time, const pl_op *op)
{
    const pl_sync sync = op->sync;
    if ((unsigned)sync.setter >= PIPE_COUNT || (unsigned)sync.waiter >= PIPE_COUNT ||
        (unsigned)sync.event >= PL_EVENT_IDS)
        return;
    int64_t *flag = &time->flag_set[sync.setter][sync.waiter][sync.event];
    if (op->opcode == PL_OP_SYNC_SRC)
        *flag = time->pipe_free[sync.setter];
    else
        time->pipe_free[sync.waiter] = PL_MAX(time->pipe_free[sync.waiter], *flag);
}

static void pass_work(timeline *time, const pl_op *op)
{
    const pl_pipe pipe = pl_op_pipe(op);
    int64_t start = PL_MAX(time->pipe_free[pipe], time->pipe_free[pl_op_start_pipe(op)]);
    for (int i = 0; i < op->input_count; i++)
        start = PL_MAX(start, time->written[op->inputs[i]->slot]);
    const int64_t end = start + pl_op_cycles(op);
    for (int i = 0; i < op->output_count; i++) {
        int64_t *written = &time->written[op->outputs[i]->slot];
        *written = PL_MAX(*written, end);
    }
    time->pipe_free[pipe] = end;
    time->end = PL_MAX(time->end, end);
}

int64_t pl_function_cycles(const pl_function *function)
{
    timeline time = {.written = PL_NEW(int64_t, function->tensors.count + 1)};
    PL_EACH_OP (op, function) {
        if (op->opcode == PL_OP_SYNC_SRC || op->opcode == PL_OP_SYNC_DST) {
            pass_flag(&time, op);
        } else if (op->opcode == PL_OP_BAR_ALL) {
            for (int pipe = 0; pipe < PIPE_COUNT; pipe++)
                time.pipe_free[pipe] = time.end;
        } else if (!pl_op_in_family(op, PL_FAMILY_MARKER)) {
            pass_work(&time, op);
        }
    }
    free(time.written);
    return time.end;
}
