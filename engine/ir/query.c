#include "ir/query.h"

const pl_syms *pl_tensor_offset(const pl_tensor *tensor)
{
    return tensor->dyn_offset && tensor->dyn_offset->count ? tensor->dyn_offset
                                                           : pl_syms_from_ints(tensor->offset);
}

const pl_syms *pl_tensor_valid_shape(const pl_tensor *tensor)
{
    return tensor->valid_shape && tensor->valid_shape->count ? tensor->valid_shape
                                                             : pl_syms_from_ints(tensor->shape);
}

const pl_syms *pl_move_offset(const pl_move *move)
{
    return move->dyn_offset && move->dyn_offset->count ? move->dyn_offset
                                                       : pl_syms_from_ints(move->offset);
}

bool pl_tensor_fills_raw(const pl_tensor *tensor)
{
    const pl_ints *offset = tensor->dyn_offset && tensor->dyn_offset->count
                                ? pl_syms_to_ints(tensor->dyn_offset)
                                : tensor->offset;
    return tensor->shape == tensor->raw->shape && offset && pl_ints_all(offset, 0);
}

int64_t pl_raw_bytes(const pl_raw *raw)
{
    int64_t count = pl_ints_product(raw->shape);
    return count < 0 ? -1 : pl_dtype_bytes(raw->dtype, count);
}

const char *pl_op_origin(const pl_op *op)
{
    if (op->source.node || !op->source.file)
        return op->source.node;
    return pl_intern_format("%s:%d", op->source.file, op->source.line);
}

static int by_magic(const void *left, const void *right)
{
    const pl_tensor *a = *(pl_tensor *const *)left, *b = *(pl_tensor *const *)right;
    return a->magic != b->magic ? PL_COMPARE(a->magic, b->magic) : PL_COMPARE(a->slot, b->slot);
}

/* Sorts what was appended since `start`; usually it is in order already. */
static void sort_from(pl_tensor_list *tensors, size_t start)
{
    for (size_t i = start + 1; i < tensors->count; i++) {
        if (by_magic(&tensors->at[i - 1], &tensors->at[i]) > 0) {
            qsort(tensors->at + start, tensors->count - start, sizeof *tensors->at, by_magic);
            return;
        }
    }
}

void pl_function_used_tensors(const pl_function *function, pl_tensor_list *tensors)
{
    size_t start = tensors->count;
    for (size_t i = 0; i < function->tensors.count; i++)
        if (pl_tensor_is_used(function->tensors.at[i]))
            PL_PUSH(tensors, function->tensors.at[i]);
    sort_from(tensors, start);
}

static void append_used(const pl_raw *raw, pl_tensor_list *tensors)
{
    for (pl_tensor *tensor = raw ? raw->first_tensor : NULL; tensor; tensor = tensor->next_on_raw)
        if (pl_tensor_is_used(tensor))
            PL_PUSH(tensors, tensor);
}

void pl_tensors_on_raw(const pl_function *function, int64_t raw_magic, pl_tensor_list *tensors)
{
    size_t start = tensors->count;
    append_used(pl_function_raw(function, raw_magic), tensors);
    sort_from(tensors, start);
}

void pl_tensors_on_actual_raw(const pl_function *function, int64_t actual_magic,
                              pl_tensor_list *tensors)
{
    size_t start = tensors->count;
    for (const pl_raw *raw = pl_map_get(&function->raw_by_actual_magic, (uint64_t)actual_magic);
         raw; raw = raw->next_alias)
        append_used(raw, tensors);
    sort_from(tensors, start);
}

#define MIX(hash, ...)                                                                             \
    mix_all(hash, (const uint64_t[]){__VA_ARGS__}, PL_COUNT_OF(((const uint64_t[]){__VA_ARGS__})))
#define OF(interned) pl_interned_hash(interned)

static uint64_t mix_all(uint64_t hash, const uint64_t *words, size_t count)
{
    return pl_hash_mix(hash, pl_hash_bytes(words, count * sizeof *words));
}

static uint64_t tensor_checksum(const pl_tensor *t)
{
    const pl_raw *raw = t->raw;
    return MIX(0, t->magic, t->undeclared, OF(t->shape), OF(t->offset), OF(t->unpadded_shape),
               OF(t->dyn_offset), OF(t->valid_shape), t->memory, t->wanted_memory, t->mem_id,
               t->mem_range.start, t->mem_range.end, t->life_range.start, t->life_range.end,
               t->storage.assigned, t->storage.memory, t->storage.id, t->storage.start,
               t->storage.length, OF(t->extra), raw->magic, raw->actual_magic, raw->dtype,
               raw->layout, OF(raw->shape), OF(raw->symbol), OF(raw->extra));
}

/* Sources and lineage are often set from string literals, so their text is hashed. */
static uint64_t text_hash(const char *text)
{
    return text ? pl_hash_bytes(text, strlen(text)) : 0;
}

static uint64_t mix_op(uint64_t hash, const pl_op *op)
{
    const pl_move *move = &op->move;
    hash = MIX(hash, op->magic, OF(op->name), op->input_count, op->output_count, op->subgraph,
               move->kind, move->from, move->to, OF(move->offset), OF(move->dyn_offset),
               OF(move->valid_shape), OF(move->shape), OF(move->raw_shape), op->call.callee,
               OF(op->call.words), OF(op->call.group_sizes), OF(op->call.linear), op->sync.setter,
               op->sync.waiter, op->sync.event, OF(op->attrs), text_hash(op->awaited_tokens),
               text_hash(op->produced_tokens), op->constant ? op->constant->hash : 0,
               text_hash(op->source.file), op->source.line, text_hash(op->source.node),
               text_hash(op->lineage.pass), text_hash(op->lineage.rule), op->lineage.rewrite,
               OF(op->lineage.parents), OF(op->extra));
    for (int i = 0; i < op->input_count + op->output_count; i++)
        hash = pl_hash_mix(hash, (uint64_t)op->inputs[i]->magic);
    return hash;
}

static uint64_t mix_ports(uint64_t hash, const pl_ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        hash = MIX(hash, ports->at[i].tensor->magic, OF(ports->at[i].slots));
    return pl_hash_mix(hash, ports->count);
}

uint64_t pl_function_checksum(const pl_function *function)
{
    /* A sum, since the order in which tensors were made is not recorded. */
    uint64_t tensors = 0;
    for (size_t i = 0; i < function->tensors.count; i++)
        if (pl_tensor_is_used(function->tensors.at[i]))
            tensors += tensor_checksum(function->tensors.at[i]);
    const pl_loop *loop = &function->loop;
    uint64_t hash =
        MIX(tensors, text_hash(function->name), function->magic, function->hash, function->type,
            function->level, function->program_id, function->subgraph_count, OF(function->extra),
            OF(loop->begin), OF(loop->end), OF(loop->step));
    hash = mix_ports(mix_ports(hash, &function->incasts), &function->outcasts);
    PL_EACH_OP (op, function)
        hash = mix_op(hash, op);
    return hash;
}
