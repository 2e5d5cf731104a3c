/* Making and editing functions. Each edit costs time in proportion to the operands it touches. */
#include "ir/function.h"

#include "ir/opaque.h"

enum { FIRST_OP_MAGIC = 10000 };

pl_function *pl_function_new(const char *name)
{
    pl_function *function = PL_NEW(pl_function, 1);
    function->name = function->raw_name = pl_intern(name);
    function->type = PL_FUNCTION_STATIC;
    function->program_id = -1;
    function->next_op_magic = FIRST_OP_MAGIC;
    function->next_tensor_magic = function->next_raw_magic = 1;
    function->references = 1;
    return function;
}

pl_function *pl_function_share(pl_function *function)
{
    if (function)
        function->references++;
    return function;
}

void pl_function_free(pl_function *function)
{
    if (!function || --function->references > 0)
        return;
    PL_EACH_OP (op, function)
        pl_constant_free(op->constant);
    PL_VEC_FREE(&function->loop.paths);
    PL_VEC_FREE(&function->incasts);
    PL_VEC_FREE(&function->outcasts);
    PL_VEC_FREE(&function->ops);
    PL_VEC_FREE(&function->tensors);
    PL_VEC_FREE(&function->raws);
    pl_map_release(&function->op_by_magic);
    pl_map_release(&function->tensor_by_magic);
    pl_map_release(&function->raw_by_magic);
    pl_map_release(&function->raw_by_actual_magic);
    pl_arena_release(&function->arena);
    free(function);
}

void pl_function_add_incast(pl_function *function, pl_tensor *tensor, const pl_ints *slots)
{
    tensor->is_incast = true;
    PL_PUSH(&function->incasts, (pl_port){tensor, slots});
}

void pl_function_add_outcast(pl_function *function, pl_tensor *tensor, const pl_ints *slots)
{
    tensor->is_outcast = true;
    PL_PUSH(&function->outcasts, (pl_port){tensor, slots});
}

static int64_t claim_magic(pl_map *index, int64_t *next, int64_t magic, void *owner)
{
    if (magic == PL_NO_MAGIC)
        magic = *next;
    if (magic >= *next && magic < INT64_MAX)
        *next = magic + 1;
    if (!pl_map_get(index, (uint64_t)magic))
        pl_map_put(index, (uint64_t)magic, owner);
    return magic;
}

pl_raw *pl_raw_add(pl_function *function, int64_t magic, pl_dtype dtype, const pl_ints *shape)
{
    pl_raw *raw = PL_ARENA_NEW(&function->arena, pl_raw, 1);
    raw->magic = claim_magic(&function->raw_by_magic, &function->next_raw_magic, magic, raw);
    raw->actual_magic = PL_NO_MAGIC;
    raw->slot = (int)function->raws.count;
    raw->dtype = dtype;
    raw->shape = shape;
    PL_PUSH(&function->raws, raw);
    return raw;
}

void pl_raw_set_actual(pl_function *function, pl_raw *raw, int64_t actual_magic)
{
    pl_map *index = &function->raw_by_actual_magic;
    if (raw->actual_magic != PL_NO_MAGIC) {
        pl_raw *first = pl_map_get(index, (uint64_t)raw->actual_magic), **link = &first;
        while (*link != raw)
            link = &(*link)->next_alias;
        *link = raw->next_alias;
        pl_map_put(index, (uint64_t)raw->actual_magic, first);
    }
    raw->actual_magic = actual_magic;
    raw->next_alias = NULL;
    if (actual_magic == PL_NO_MAGIC)
        return;
    raw->next_alias = pl_map_get(index, (uint64_t)actual_magic);
    pl_map_put(index, (uint64_t)actual_magic, raw);
    /* The buffer need not be listed here, and its magic is taken all the same. */
    if (actual_magic >= function->next_raw_magic && actual_magic < INT64_MAX)
        function->next_raw_magic = actual_magic + 1;
}

void pl_tensor_set_raw(pl_tensor *tensor, pl_raw *raw)
{
    if (tensor->previous_on_raw)
        tensor->previous_on_raw->next_on_raw = tensor->next_on_raw;
    else if (tensor->raw)
        tensor->raw->first_tensor = tensor->next_on_raw;
    if (tensor->next_on_raw)
        tensor->next_on_raw->previous_on_raw = tensor->previous_on_raw;
    tensor->raw = raw;
    tensor->previous_on_raw = NULL;
    tensor->next_on_raw = raw->first_tensor;
    if (raw->first_tensor)
        raw->first_tensor->previous_on_raw = tensor;
    raw->first_tensor = tensor;
}

pl_tensor *pl_tensor_add_on(pl_function *function, int64_t magic, pl_raw *raw)
{
    static const int64_t origin[PL_MAX_RANK];
    int rank = raw->shape ? raw->shape->count : 0;
    pl_tensor *tensor = PL_ARENA_NEW(&function->arena, pl_tensor, 1);
    tensor->magic =
        claim_magic(&function->tensor_by_magic, &function->next_tensor_magic, magic, tensor);
    tensor->slot = (int)function->tensors.count;
    tensor->shape = raw->shape;
    tensor->offset = rank <= PL_MAX_RANK ? pl_ints_of(origin, rank) : pl_ints_filled(0, rank);
    tensor->memory = tensor->wanted_memory = PL_MEM_UNKNOWN;
    tensor->mem_id = -1;
    tensor->life_range = (pl_range){-1, -1};
    pl_tensor_set_raw(tensor, raw);
    PL_PUSH(&function->tensors, tensor);
    return tensor;
}

pl_tensor *pl_tensor_add(pl_function *function, pl_dtype dtype, const pl_ints *shape)
{
    return pl_tensor_add_on(function, PL_NO_MAGIC, pl_raw_add(function, PL_NO_MAGIC, dtype, shape));
}

static pl_uses *uses_of(const pl_op *op, int operand)
{
    return operand < op->input_count ? &op->inputs[operand]->consumers
                                     : &op->inputs[operand]->producers;
}

/* Outputs follow inputs in one array, so an operand is an index into `inputs`. */
static void connect(pl_op *op, int operand, pl_tensor *tensor)
{
    op->inputs[operand] = tensor;
    pl_uses *uses = uses_of(op, operand);
    pl_use *use = &op->uses[operand];
    *use =
        (pl_use){op, operand < op->input_count ? operand : operand - op->input_count, uses->last};
    *(uses->last ? &uses->last->next : &uses->first) = use;
    uses->last = use;
    uses->count++;
}

static void disconnect(pl_op *op, int operand)
{
    pl_uses *uses = uses_of(op, operand);
    const pl_use *use = &op->uses[operand];
    *(use->previous ? &use->previous->next : &uses->first) = use->next;
    *(use->next ? &use->next->previous : &uses->last) = use->previous;
    uses->count--;
}

void pl_op_set_operands(pl_function *function, pl_op *op, pl_tensor *const *inputs, int input_count,
                        pl_tensor *const *outputs, int output_count)
{
    for (int i = 0; i < op->input_count + op->output_count; i++)
        disconnect(op, i);
    op->input_count = input_count;
    op->output_count = output_count;
    op->inputs = PL_ARENA_NEW(&function->arena, pl_tensor *, input_count + output_count);
    op->outputs = op->inputs + input_count;
    op->uses = PL_ARENA_NEW(&function->arena, pl_use, input_count + output_count);
    for (int i = 0; i < input_count; i++)
        connect(op, i, inputs[i]);
    for (int i = 0; i < output_count; i++)
        connect(op, input_count + i, outputs[i]);
}

void pl_op_set_input(pl_op *op, int index, pl_tensor *tensor)
{
    if (op->inputs[index] == tensor)
        return;
    disconnect(op, index);
    connect(op, index, tensor);
}

void pl_op_set_output(pl_op *op, int index, pl_tensor *tensor)
{
    pl_op_set_input(op, op->input_count + index, tensor);
}

void pl_tensor_redirect_consumers(pl_tensor *from, pl_tensor *to)
{
    PL_EACH_USE (use, from->consumers)
        pl_op_set_input(use->op, use->index, to);
}

static void link_op(pl_function *function, pl_op *op, pl_op *before)
{
    op->next = before;
    op->previous = before ? before->previous : function->last_op;
    *(op->previous ? &op->previous->next : &function->first_op) = op;
    *(before ? &before->previous : &function->last_op) = op;
}

static void unlink_op(pl_function *function, pl_op *op)
{
    *(op->previous ? &op->previous->next : &function->first_op) = op->next;
    *(op->next ? &op->next->previous : &function->last_op) = op->previous;
}

static pl_op *new_op(pl_function *function, int64_t magic)
{
    pl_op *op = PL_ARENA_NEW(&function->arena, pl_op, 1);
    op->magic = claim_magic(&function->op_by_magic, &function->next_op_magic, magic, op);
    op->slot = (int)function->ops.count;
    op->subgraph = -1;
    op->move.from = op->move.to = PL_MEM_UNKNOWN;
    op->source = function->stamp.source;
    op->lineage = function->stamp.lineage;
    /* A removed op still leads to what followed it. */
    while (function->stamp.before && function->stamp.before->removed)
        function->stamp.before = function->stamp.before->next;
    link_op(function, op, function->stamp.before);
    function->op_count++;
    PL_PUSH(&function->ops, op);
    return op;
}

pl_op *pl_op_add(pl_function *function, pl_opcode opcode, pl_tensor *const *inputs, int input_count,
                 pl_tensor *const *outputs, int output_count)
{
    pl_op *op = new_op(function, PL_NO_MAGIC);
    pl_op_set_opcode(op, opcode);
    pl_op_set_operands(function, op, inputs, input_count, outputs, output_count);
    return op;
}

pl_op *pl_op_add_named(pl_function *function, int64_t magic, const char *name)
{
    pl_op *op = new_op(function, magic);
    bool opaque = pl_starts_with(name, PL_OPAQUE_MARK);
    name += opaque ? strlen(PL_OPAQUE_MARK) : 0;
    op->opcode = opaque ? PL_OP_UNKNOWN : pl_opcode_named(name);
    op->name = pl_intern(op->opcode == PL_OP_UNKNOWN ? name : pl_opcode_name(op->opcode));
    return op;
}

void pl_op_set_opcode(pl_op *op, pl_opcode opcode)
{
    op->opcode = opcode;
    op->name = pl_intern(pl_opcode_name(opcode));
}

void pl_op_set_constant(pl_op *op, pl_constant *constant)
{
    pl_constant_share(constant);
    pl_constant_free(op->constant);
    op->constant = constant;
}

void pl_op_place(pl_function *function, pl_op *op, pl_op *before)
{
    if (op == before)
        return;
    unlink_op(function, op);
    link_op(function, op, before);
}

void pl_op_remove(pl_function *function, pl_op *op)
{
    if (op->removed)
        return;
    for (int i = 0; i < op->input_count + op->output_count; i++)
        disconnect(op, i);
    op->input_count = op->output_count = 0;
    pl_op_set_constant(op, NULL);
    unlink_op(function, op);
    if (pl_function_op(function, op->magic) == op)
        pl_map_put(&function->op_by_magic, (uint64_t)op->magic, NULL);
    op->removed = true;
    function->op_count--;
}

pl_op *pl_function_op(const pl_function *function, int64_t magic)
{
    return pl_map_get(&function->op_by_magic, (uint64_t)magic);
}

pl_tensor *pl_function_tensor(const pl_function *function, int64_t magic)
{
    return pl_map_get(&function->tensor_by_magic, (uint64_t)magic);
}

pl_raw *pl_function_raw(const pl_function *function, int64_t magic)
{
    return pl_map_get(&function->raw_by_magic, (uint64_t)magic);
}
