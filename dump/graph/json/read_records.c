/* Raw tensors, tensors and ops. A member that the IR cannot give back as written, such as an empty
 * optional list or a number from a later release, is marked unused and so stays as residue. */
#include "graph/json/read.h"

#include "ops/ops.h"

static int64_t required_int(pl_json *json, const cJSON *node, const char *key)
{
    if (!node || cJSON_IsNull(node))
        pl_json_fail(json, "an entry has no \"%s\"", key);
    return pl_json_int(json, node, 0);
}

const pl_attrs *pl_json_extra(pl_json_reader *reader, cJSON *listed, const pl_attrs *residue)
{
    const pl_attrs *extra = pl_json_attrs(&reader->json, reader->dialect, listed);
    for (int i = 0; extra && residue && i < residue->count; i++)
        extra = pl_attrs_with(extra, residue->at[i]);
    return extra ? extra : residue;
}

static const pl_attrs *read_extra(pl_json_reader *reader, const cJSON *members, cJSON *listed)
{
    return pl_json_extra(reader, listed, pl_json_residue(&reader->json, members, NULL, NULL, 0));
}

static const pl_ints *read_shape(pl_json *json, cJSON *node)
{
    const pl_ints *shape = pl_json_ints(json, node);
    pl_json_set_used(node, shape);
    return shape ? shape : pl_ints_of(NULL, 0);
}

static const pl_syms *read_optional_syms(pl_json *json, cJSON *node)
{
    const pl_syms *list = pl_json_syms(json, node);
    pl_json_set_used(node, list);
    return list;
}

// clang-format off
#define RAW_KEYS(X) \
    X(actual_rawmagic) X(datatype) X(extra) X(format) X(kind) X(rawmagic) X(rawshape) X(symbol)
#define TENSOR_KEYS(X) \
    X(dynoffset) X(dynvalidshape) X(extra) X(kind) X(life_range) X(magic) X(mem_id) X(mem_range) \
    X(mem_type) X(nodetype) X(offset) X(rawtensor) X(shape) X(storage) X(undeclared) X(validshape)
#define OP_KEYS(X) \
    X(attr) X(calleehash) X(constant) X(extra) X(file) X(ioperands) X(itokens) X(kind) X(line) \
    X(lineage) X(move) X(node) X(ooperands) X(op_attr) X(opcode) X(opmagic) X(otokens) \
    X(subgraphid) X(sync_queue)
#define MEMORY_KEYS(X) X(asis) X(tobe)
#define STORAGE_KEYS(X) X(id) X(length) X(start) X(type)
#define MOVE_KEYS(X) X(kind) X(from) X(to) X(ranks) X(offset) X(dyn_offset) X(shape) X(raw_shape) X(valid_shape)
#define CONSTANT_KEYS(X) X(hash) X(datatype) X(shape) X(value) X(device)
// clang-format on

void pl_json_read_raw(pl_json_reader *reader, cJSON *members)
{
    pl_json *json = &reader->json;
    PL_PICK(members, RAW_KEYS);
    pl_dtype dtype =
        pl_dtype_numbered(reader->dialect, required_int(json, at[KEY_datatype], "datatype"));
    pl_raw *raw = pl_raw_add(reader->function, required_int(json, at[KEY_rawmagic], "rawmagic"),
                             dtype, read_shape(json, at[KEY_rawshape]));
    int64_t layout = pl_json_int(json, at[KEY_format], PL_LAYOUT_ND);
    raw->layout = layout >= 0 && layout < PL_LAYOUT_UNKNOWN ? (pl_layout)layout : PL_LAYOUT_UNKNOWN;
    raw->symbol = pl_json_string(json, at[KEY_symbol]);
    pl_raw_set_actual(reader->function, raw,
                      pl_json_int(json, at[KEY_actual_rawmagic], PL_NO_MAGIC));
    if (reader->dialect.vendor) {
        pl_json_set_used(at[KEY_datatype], dtype != PL_DTYPE_UNKNOWN);
        pl_json_set_used(at[KEY_format], raw->layout != PL_LAYOUT_UNKNOWN);
        pl_json_set_used(at[KEY_actual_rawmagic], raw->actual_magic != PL_NO_MAGIC);
    }
    raw->extra = read_extra(reader, members, at[KEY_extra]);
}

static bool all_used(const cJSON *members)
{
    while (members && pl_json_is_used(members))
        members = members->next;
    return !members;
}

typedef struct memories {
    pl_memory actual, wanted;
    bool modelled;
} memories;

static const memories *read_memories(pl_json_reader *reader, const cJSON *node)
{
    pl_json *json = &reader->json;
    uint64_t key = pl_json_key(json, node, PL_USE_MEMORIES);
    memories *found = pl_map_get(&json->known, key);
    if (found)
        return found;
    cJSON *members = cJSON_IsNull(node) ? NULL : pl_json_members(json, node);
    PL_PICK(members, MEMORY_KEYS);
    found = PL_ARENA_NEW(&json->arena, memories, 1);
    found->actual = pl_memory_numbered(reader->dialect, pl_json_int(json, at[KEY_asis], -1));
    found->wanted = pl_memory_numbered(reader->dialect, pl_json_int(json, at[KEY_tobe], -1));
    found->modelled = members && all_used(members) &&
                      !at[KEY_asis] == (found->actual == PL_MEM_UNKNOWN) &&
                      !at[KEY_tobe] == (found->wanted == PL_MEM_UNKNOWN);
    pl_map_put(&json->known, key, found);
    return found;
}

static void read_storage(pl_json_reader *reader, cJSON *node, pl_storage *storage)
{
    pl_json *json = &reader->json;
    cJSON *members = cJSON_IsNull(node) ? NULL : pl_json_members(json, node);
    PL_PICK(members, STORAGE_KEYS);
    if (members) {
        *storage = (pl_storage){
            true, pl_memory_numbered(reader->dialect, pl_json_int(json, at[KEY_type], -1)),
            pl_json_int(json, at[KEY_id], 0), pl_json_int(json, at[KEY_start], 0),
            pl_json_int(json, at[KEY_length], 0)};
    }
    pl_json_set_used(node, members && all_used(members));
}

static void read_range(pl_json *json, const cJSON *node, pl_range *range)
{
    const pl_ints *ends = pl_json_ints(json, node);
    if (ends && ends->count == 2)
        *range = (pl_range){ends->at[0], ends->at[1]};
    else if (ends)
        pl_json_expected(json, node, "a start and an end");
}

void pl_json_read_tensor(pl_json_reader *reader, cJSON *members)
{
    pl_json *json = &reader->json;
    PL_PICK(members, TENSOR_KEYS);
    int64_t raw_magic = required_int(json, at[KEY_rawtensor], "rawtensor");
    pl_raw *raw = pl_function_raw(reader->function, raw_magic);
    pl_tensor *tensor =
        pl_tensor_add_on(reader->function, required_int(json, at[KEY_magic], "magic"),
                         raw ? raw : pl_raw_add_unlisted(reader->function, raw_magic));
    tensor->undeclared = cJSON_IsTrue(at[KEY_undeclared]);
    tensor->shape = read_shape(json, at[KEY_shape]);
    if (at[KEY_offset])
        tensor->offset = read_shape(json, at[KEY_offset]);
    else if (tensor->offset->count != tensor->shape->count)
        tensor->offset = pl_ints_filled(0, tensor->shape->count);
    const pl_ints *unpadded = pl_json_ints(json, at[KEY_validshape]);
    pl_json_set_used(at[KEY_validshape], unpadded);
    tensor->unpadded_shape = reader->dialect.vendor && unpadded == tensor->shape ? NULL : unpadded;
    tensor->dyn_offset = read_optional_syms(json, at[KEY_dynoffset]);
    tensor->valid_shape = read_optional_syms(json, at[KEY_dynvalidshape]);
    if (at[KEY_mem_type]) {
        const memories *found = read_memories(reader, at[KEY_mem_type]);
        tensor->memory = found->actual;
        tensor->wanted_memory = found->wanted;
        pl_json_set_used(at[KEY_mem_type], found->modelled);
    }
    tensor->mem_id = pl_json_int(json, at[KEY_mem_id], -1);
    read_range(json, at[KEY_mem_range], &tensor->mem_range);
    read_range(json, at[KEY_life_range], &tensor->life_range);
    if (at[KEY_storage])
        read_storage(reader, at[KEY_storage], &tensor->storage);
    /* Older releases store it as a flag that need not agree with the lists of ports. */
    if (reader->dialect.vendor)
        pl_json_set_used(at[KEY_nodetype],
                         pl_json_int(json, at[KEY_nodetype], 0) ==
                             pl_map_get_index(&reader->node_types, (uint64_t)tensor->magic) + 1);
    tensor->extra = read_extra(reader, members, at[KEY_extra]);
}

pl_tensor *pl_json_tensor_named(pl_json_reader *reader, int64_t magic)
{
    pl_tensor *tensor = pl_function_tensor(reader->function, magic);
    if (!tensor) {
        tensor = pl_tensor_add_on(reader->function, magic,
                                  pl_raw_add_unlisted(reader->function, PL_NO_MAGIC));
        tensor->undeclared = true;
    }
    return tensor;
}

static int read_operands(pl_json_reader *reader, cJSON *node)
{
    int count = 0;
    pl_json *json = &reader->json;
    for (const cJSON *item = pl_json_items(json, node); item; item = item->next, count++)
        PL_PUSH(&reader->operands, pl_json_tensor_named(reader, pl_json_int(json, item, 0)));
    pl_json_set_used(node, !cJSON_IsNull(node));
    return count;
}

static const char *read_tokens(pl_json *json, cJSON *node)
{
    if (!node)
        return NULL;
    uint64_t key = pl_json_key(json, node, PL_USE_TOKENS);
    const char *tokens = pl_map_get(&json->known, key);
    if (!tokens) {
        pl_text text = {0};
        for (const cJSON *item = pl_json_items(json, node); item; item = item->next) {
            const char *name = pl_json_string(json, item);
            pl_text_add(&text, text.length ? "," : "");
            pl_text_add(&text, name ? name : "");
        }
        tokens = pl_text_intern(&text);
        pl_map_put(&json->known, key, tokens);
    }
    pl_json_set_used(node, *tokens);
    return *tokens ? tokens : NULL;
}

static const char *const sync_keys[] = {"event_id", "pipe_id", "trig_pipe"};

static pl_pipe read_pipe(pl_json *json, const cJSON *node)
{
    int64_t number = pl_json_int(json, node, 0);
    return number >= 0 && number < PL_PIPE_UNKNOWN ? (pl_pipe)number : PL_PIPE_UNKNOWN;
}

static pl_sync read_sync(pl_json *json, const cJSON *node)
{
    uint64_t key = pl_json_key(json, node, PL_USE_SYNC);
    pl_sync *sync = pl_map_get(&json->known, key);
    if (!sync) {
        cJSON *at[PL_COUNT_OF(sync_keys)];
        pl_json_pick(pl_json_members(json, node), sync_keys, PL_COUNT_OF(at), at);
        sync = PL_ARENA_NEW(&json->arena, pl_sync, 1);
        *sync = (pl_sync){read_pipe(json, at[1]), read_pipe(json, at[2]),
                          pl_json_small_int(json, at[0], 0)};
        pl_map_put(&json->known, key, sync);
    }
    return *sync;
}

/* `details` is ours: what the positional form has no place for. */
static void read_move(pl_json_reader *reader, cJSON *attr, const cJSON *details, pl_op *op)
{
    pl_json *json = &reader->json;
    PL_PICK(details ? pl_json_members(json, details) : NULL, MOVE_KEYS);
    pl_json_set_used(attr, pl_json_move(json, reader->dialect, attr,
                                        pl_json_choice(json, at[KEY_kind], pl_move_kind_names,
                                                       "a kind of move, such as \"view\""),
                                        pl_json_ints(json, at[KEY_ranks]), op));
    pl_move *move = &op->move;
    move->from = pl_memory_numbered((pl_dialect){0}, pl_json_int(json, at[KEY_from], move->from));
    move->to = pl_memory_numbered((pl_dialect){0}, pl_json_int(json, at[KEY_to], move->to));
    if (at[KEY_offset])
        move->offset = pl_json_ints(json, at[KEY_offset]);
    const pl_syms **lists[] = {&move->dyn_offset, &move->shape, &move->raw_shape,
                               &move->valid_shape};
    for (size_t i = 0; i < PL_COUNT_OF(lists); i++) {
        if (at[KEY_dyn_offset + i])
            *lists[i] = pl_json_syms(json, at[KEY_dyn_offset + i]);
    }
}

static void read_reals(pl_json *json, const cJSON *node, pl_reals *values)
{
    for (const cJSON *item = pl_json_items(json, node); item; item = item->next)
        PL_PUSH(values, pl_json_real(json, item));
}

static void read_constant(pl_json_reader *reader, const cJSON *node, pl_op *op)
{
    pl_json *json = &reader->json;
    PL_PICK(pl_json_members(json, node), CONSTANT_KEYS);
    const char *hash = pl_json_string(json, at[KEY_hash]);
    pl_dtype dtype = pl_dtype_numbered(reader->dialect, pl_json_int(json, at[KEY_datatype], -1));
    pl_reals ideal = {0}, device = {0};
    read_reals(json, at[KEY_value], &ideal);
    read_reals(json, at[KEY_device], &device);
    const pl_ints *shape = pl_json_ints(json, at[KEY_shape]);
    pl_error cause;
    pl_status status;
    if (hash)
        status = pl_op_set_stored(op, reader->constants, hash, &cause);
    else if (shape && ideal.count == 1 && pl_ints_product(shape) > PL_INLINE_ELEMENTS)
        status = pl_fail(&cause, PL_BAD_INPUT, "one value is given for a constant of shape %s",
                         pl_ints_text(shape));
    else
        status = pl_op_set_values(op, dtype, shape, &ideal, &device, &cause);
    if (status != PL_OK)
        pl_json_fail(json, "%s", cause.message);
    PL_VEC_FREE(&ideal);
    PL_VEC_FREE(&device);
}

static pl_lineage read_lineage(pl_json *json, const cJSON *node)
{
    const cJSON *at[4] = {pl_json_items(json, node)};
    for (size_t i = 1; i < PL_COUNT_OF(at) && at[i - 1]; i++)
        at[i] = at[i - 1]->next;
    return (pl_lineage){pl_json_string(json, at[0]), pl_json_string(json, at[1]),
                        pl_json_int(json, at[2], 0), pl_json_ints(json, at[3])};
}

void pl_json_read_op(pl_json_reader *reader, cJSON *members)
{
    pl_json *json = &reader->json;
    PL_PICK(members, OP_KEYS);
    int64_t magic = required_int(json, at[KEY_opmagic], "opmagic");
    if (!pl_json_is_string(at[KEY_opcode])) {
        pl_json_fail(json, "an op needs a string for its \"opcode\"");
        return;
    }
    pl_op *op = pl_op_add_named(reader->function, magic, at[KEY_opcode]->valuestring);
    pl_json_set_used(at[KEY_opcode], strcmp(op->name, at[KEY_opcode]->valuestring) == 0);
    reader->operands.count = 0;
    PL_RESERVE(&reader->operands, 1);
    int input_count = read_operands(reader, at[KEY_ioperands]);
    int output_count = read_operands(reader, at[KEY_ooperands]);
    pl_op_set_operands(reader->function, op, reader->operands.at, input_count,
                       reader->operands.at + input_count, output_count);
    if (op->opcode == PL_OP_CALL)
        pl_json_set_used(at[KEY_attr], pl_json_call(json, at[KEY_attr], &op->call));
    else if (at[KEY_attr] || at[KEY_move])
        read_move(reader, at[KEY_attr], at[KEY_move], op);
    pl_json_set_used(at[KEY_calleehash],
                     op->call.words && pl_json_hash(json, at[KEY_calleehash]) == op->call.callee);
    op->attrs = pl_json_attrs(json, reader->dialect, at[KEY_op_attr]);
    pl_json_set_used(at[KEY_op_attr], op->attrs);
    op->subgraph = pl_json_small_int(json, at[KEY_subgraphid], -1);
    op->awaited_tokens = read_tokens(json, at[KEY_itokens]);
    op->produced_tokens = read_tokens(json, at[KEY_otokens]);
    op->source = pl_json_source(json, at[KEY_file], at[KEY_line], at[KEY_node]);
    if (at[KEY_sync_queue])
        op->sync = read_sync(json, at[KEY_sync_queue]);
    if (at[KEY_lineage])
        op->lineage = read_lineage(json, at[KEY_lineage]);
    if (at[KEY_constant])
        read_constant(reader, at[KEY_constant], op);
    const cJSON *shared = reader->dialect.vendor ? at[KEY_sync_queue] : NULL;
    op->extra =
        pl_json_extra(reader, at[KEY_extra],
                      pl_json_residue(json, members, shared, sync_keys, PL_COUNT_OF(sync_keys)));
}

pl_source pl_json_source(pl_json *json, const cJSON *file, cJSON *line, const cJSON *node)
{
    pl_source source = {pl_json_string(json, file), pl_json_small_int(json, line, 0),
                        pl_json_string(json, node)};
    pl_json_set_used(line, source.file || source.line);
    return source;
}
