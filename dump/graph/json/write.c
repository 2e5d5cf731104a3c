/* Streams a JSON snapshot, one record a line. Ours leave out what is default. A vendor's have the
 * keys that PyPTO always writes, and their residue, which stands in for any key that it holds. */
#include "graph/json/codec.h"

#include "graph/text/values.h"
#include "ir/opaque.h"

typedef struct writer {
    pl_text *text;
    pl_dialect dialect;
    const pl_attrs *residue; /* of the record being written, for a vendor */
} writer;

static const pl_attr *find_residue(const writer *w, const char *name)
{
    for (int i = 0; w->residue && i < w->residue->count; i++) {
        const pl_attr *entry = &w->residue->at[i];
        if (pl_starts_with(entry->key, PL_JSON_RESIDUE) &&
            strcmp(entry->key + strlen(PL_JSON_RESIDUE), name) == 0)
            return entry;
    }
    return NULL;
}

static void separate(pl_text *text)
{
    if (text->chars[text->length - 1] != '{')
        pl_text_add_char(text, ',');
}

/* `spelt` is the name with its quotes and colon. */
static inline bool open_key(writer *w, const char *name, const char *spelt, size_t length)
{
    if (w->residue && find_residue(w, name))
        return false;
    separate(w->text);
    pl_text_add_span(w->text, spelt, length);
    return true;
}

/* Each writes a member if `wanted`. */
#define KEY(w, name, wanted) ((wanted) && open_key(w, name, "\"" name "\":", sizeof(name) + 2))
#define PUT(w, name, wanted, print, ...)                                                           \
    (KEY(w, name, wanted) ? print((w)->text, __VA_ARGS__) : (void)0)
#define PUT_INT(w, name, wanted, value) PUT(w, name, wanted, pl_text_add_int, value)
#define PUT_STRING(w, name, value) PUT(w, name, value, pl_json_print_string, value)
#define PUT_SYMS(w, name, value) PUT(w, name, value, pl_json_print_syms, value)

static void open_record(writer *w, const pl_attrs *extra)
{
    w->residue = w->dialect.vendor ? extra : NULL;
    pl_text_add_char(w->text, '{');
}

/* `shared` names a member that holds both modelled values and residue, and is written already. */
static void close_record(writer *w, const pl_attrs *extra, const char *shared)
{
    PUT(w, "extra", extra && !w->dialect.vendor, pl_json_print_attrs, w->dialect, extra);
    for (int i = 0; w->dialect.vendor && extra && i < extra->count; i++) {
        if (!pl_starts_with(extra->at[i].key, PL_JSON_RESIDUE))
            continue;
        const char *name = extra->at[i].key + strlen(PL_JSON_RESIDUE);
        if (shared && strcmp(name, shared) == 0)
            continue;
        separate(w->text);
        pl_json_print_string(w->text, name);
        pl_text_add_char(w->text, ':');
        pl_json_print_value(w->text, w->dialect, &extra->at[i]);
    }
    pl_text_add_char(w->text, '}');
}

/* Opens such a member, with the residue in it, and gives the writer for the rest. */
static writer open_shared(writer *w, const char *name)
{
    const pl_attr *rest = find_residue(w, name);
    const char *members = rest && rest->kind == PL_ATTR_OPAQUE ? rest->text : "{}";
    separate(w->text);
    pl_json_print_string(w->text, name);
    pl_text_add_char(w->text, ':');
    pl_text_add_span(w->text, members, strlen(members) - 1);
    return (writer){w->text, w->dialect};
}

static void print_hash(pl_text *text, uint64_t hash)
{
    pl_text_add_char(text, '"');
    pl_text_add_unsigned(text, hash);
    pl_text_add_char(text, '"');
}

static void put_source(writer *w, const pl_source *source)
{
    PUT_STRING(w, "file", source->file);
    PUT_INT(w, "line", source->file || source->line, source->line);
    PUT_STRING(w, "node", source->node);
}

static void print_raw(writer *w, const pl_raw *raw)
{
    open_record(w, raw->extra);
    PUT_INT(w, "kind", w->dialect.vendor, 0);
    PUT_INT(w, "rawmagic", true, raw->magic);
    PUT_INT(w, "datatype", true, pl_dtype_number(w->dialect, raw->dtype));
    PUT(w, "rawshape", true, pl_json_print_ints, raw->shape);
    PUT_INT(w, "format", w->dialect.vendor || raw->layout != PL_LAYOUT_ND, raw->layout);
    PUT_STRING(w, "symbol", raw->symbol);
    PUT_INT(w, "actual_rawmagic", raw->actual_magic != PL_NO_MAGIC, raw->actual_magic);
    close_record(w, raw->extra, NULL);
}

static void print_memories(pl_text *text, pl_dialect dialect, const pl_tensor *tensor)
{
    writer w = {text, dialect};
    pl_text_add_char(text, '{');
    PUT_INT(&w, "asis", tensor->memory != PL_MEM_UNKNOWN, tensor->memory);
    PUT_INT(&w, "tobe", tensor->wanted_memory != PL_MEM_UNKNOWN, tensor->wanted_memory);
    pl_text_add_char(text, '}');
}

static void print_storage(pl_text *text, pl_dialect dialect, const pl_storage *storage)
{
    writer w = {text, dialect};
    pl_text_add_char(text, '{');
    PUT_INT(&w, "type", true, pl_memory_number(dialect, storage->memory));
    PUT_INT(&w, "id", true, storage->id);
    PUT_INT(&w, "start", true, storage->start);
    PUT_INT(&w, "length", true, storage->length);
    pl_text_add_char(text, '}');
}

static void print_tensor(writer *w, const pl_tensor *tensor)
{
    bool all = w->dialect.vendor;
    const pl_ints *offset = tensor->offset, *shape = tensor->shape;
    const pl_range *bytes = &tensor->mem_range, *life = &tensor->life_range;
    int node_type = tensor->is_incast ? 1 : 2 * tensor->is_outcast;
    bool placed = offset && (!shape || offset->count != shape->count || !pl_ints_all(offset, 0));
    open_record(w, tensor->extra);
    PUT_INT(w, "kind", all, 1);
    PUT_INT(w, "magic", true, tensor->magic);
    PUT_INT(w, "rawtensor", true, tensor->raw->magic);
    PUT(w, "shape", true, pl_json_print_ints, shape);
    PUT(w, "offset", all || placed, pl_json_print_ints, offset);
    PUT_SYMS(w, "dynoffset", tensor->dyn_offset);
    PUT_SYMS(w, "dynvalidshape", tensor->valid_shape);
    PUT(w, "validshape", all || tensor->unpadded_shape, pl_json_print_ints,
        tensor->unpadded_shape ? tensor->unpadded_shape : shape);
    PUT_INT(w, "nodetype", all || node_type, node_type);
    PUT(w, "mem_type", tensor->memory != PL_MEM_UNKNOWN || tensor->wanted_memory != PL_MEM_UNKNOWN,
        print_memories, w->dialect, tensor);
    PUT_INT(w, "mem_id", all || tensor->mem_id != -1, tensor->mem_id);
    PUT(w, "mem_range", all || bytes->start || bytes->end, pl_print_range, bytes);
    PUT(w, "life_range", all || life->start != -1 || life->end != -1, pl_print_range, life);
    PUT(w, "storage", tensor->storage.assigned, print_storage, w->dialect, &tensor->storage);
    PUT(w, "undeclared", tensor->undeclared, pl_text_add, "true");
    close_record(w, tensor->extra, NULL);
}

static void print_operands(pl_text *text, pl_tensor *const *operands, int count)
{
    pl_text_add_char(text, '[');
    for (int i = 0; i < count; i++) {
        if (i)
            pl_text_add_char(text, ',');
        pl_text_add_int(text, operands[i]->magic);
    }
    pl_text_add_char(text, ']');
}

static void print_tokens(pl_text *text, const char *tokens)
{
    pl_text_add_char(text, '[');
    for (const char *at = tokens; *at;) {
        size_t length = strcspn(at, ",");
        pl_json_print_string(text, pl_intern_span(at, length));
        at += length;
        if (*at)
            pl_text_add_char(text, *at++);
    }
    pl_text_add_char(text, ']');
}

static int count_of(const pl_syms *list)
{
    return list ? list->count : 0;
}

/* What the positional form has no place for, if there is any. */
static void put_move_details(writer *w, const pl_op *op)
{
    const pl_move *move = &op->move;
    size_t start = w->text->length;
    PUT(w, "move", true, pl_text_add_char, '{');
    size_t empty = w->text->length;
    pl_move carried = pl_move_carried(move);
    int rank = count_of(move->dyn_offset);
    const char *kind = pl_move_kind_names[move->kind];
    PUT(w, "kind", move->kind != PL_MOVE_NONE && move->kind != pl_move_kind_of(op->opcode),
        pl_json_print_string, kind);
    PUT_INT(w, "from", move->from != carried.from, move->from);
    PUT_INT(w, "to", move->to != carried.to, move->to);
    PUT(w, "ranks",
        pl_move_is_copy(move->kind) &&
            (count_of(move->shape) != rank || count_of(move->raw_shape) != rank),
        pl_print_range, &(pl_range){count_of(move->shape), count_of(move->raw_shape)});
    PUT(w, "offset", move->offset != carried.offset, pl_json_print_ints, move->offset);
    PUT(w, "dyn_offset", move->dyn_offset != carried.dyn_offset, pl_json_print_syms,
        move->dyn_offset);
    PUT(w, "shape", move->shape != carried.shape, pl_json_print_syms, move->shape);
    PUT(w, "raw_shape", move->raw_shape != carried.raw_shape, pl_json_print_syms, move->raw_shape);
    PUT(w, "valid_shape", move->valid_shape != carried.valid_shape, pl_json_print_syms,
        move->valid_shape);
    if (w->text->length == empty)
        pl_text_truncate(w->text, start);
    else
        pl_text_add_char(w->text, '}');
}

static void print_reals(pl_text *text, const pl_array *array)
{
    pl_text_add_char(text, '[');
    for (size_t i = 0; i < array->count; i++) {
        pl_text_add(text, i ? "," : "");
        pl_json_print_real(text, array->values[i]);
    }
    pl_text_add_char(text, ']');
}

static void print_constant(pl_text *text, const pl_constant *constant)
{
    if (constant->ideal.count > PL_INLINE_ELEMENTS) {
        pl_text_add(text, "{\"hash\":\"");
        pl_print_constant_hash(text, constant->hash);
        pl_text_add(text, "\"}");
        return;
    }
    writer w = {text};
    pl_text_add_char(text, '{');
    PUT_INT(&w, "datatype", true, constant->ideal.dtype);
    PUT(&w, "shape", true, pl_json_print_ints, constant->ideal.shape);
    PUT(&w, "value", true, print_reals, &constant->ideal);
    PUT(&w, "device", pl_constant_has_own_device_value(constant), print_reals, &constant->device);
    pl_text_add_char(text, '}');
}

static void print_optional_string(pl_text *text, const char *string)
{
    if (string)
        pl_json_print_string(text, string);
    else
        pl_text_add(text, "null");
    pl_text_add_char(text, ',');
}

/* [pass, rule, rewrite, parents]: nearly every op has one, so keys would be a tenth of the file. */
static void print_lineage(pl_text *text, const pl_lineage *lineage)
{
    pl_text_add_char(text, '[');
    print_optional_string(text, lineage->pass);
    print_optional_string(text, lineage->rule);
    pl_text_add_int(text, lineage->rewrite);
    if (lineage->parents) {
        pl_text_add_char(text, ',');
        pl_print_ints(text, lineage->parents);
    }
    pl_text_add_char(text, ']');
}

static void put_sync(writer *w, const pl_sync *sync)
{
    if (!sync->setter && !sync->waiter && !sync->event && !find_residue(w, "sync_queue"))
        return;
    writer inner = open_shared(w, "sync_queue");
    PUT_INT(&inner, "pipe_id", true, sync->setter);
    PUT_INT(&inner, "trig_pipe", true, sync->waiter);
    PUT_INT(&inner, "event_id", true, sync->event);
    pl_text_add_char(w->text, '}');
}

static void print_op(writer *w, const pl_op *op)
{
    bool vendor = w->dialect.vendor;
    bool calls = op->opcode == PL_OP_CALL && (op->call.words || op->call.callee);
    const pl_lineage *lineage = &op->lineage;
    open_record(w, op->extra);
    PUT_INT(w, "kind", vendor, 2);
    PUT_INT(w, "opmagic", true, op->magic);
    PUT_STRING(w, "opcode", pl_op_spelling(op));
    PUT(w, "ioperands", true, print_operands, op->inputs, op->input_count);
    PUT(w, "ooperands", true, print_operands, op->outputs, op->output_count);
    PUT(w, "attr", calls, pl_json_print_call, &op->call);
    PUT(w, "calleehash", calls, print_hash, op->call.callee);
    PUT(w, "attr", !calls && op->move.kind != PL_MOVE_NONE, pl_json_print_move, w->dialect,
        &op->move);
    if (!vendor)
        put_move_details(w, op);
    PUT(w, "op_attr", op->attrs, pl_json_print_attrs, w->dialect, op->attrs);
    PUT(w, "constant", op->constant, print_constant, op->constant);
    put_sync(w, &op->sync);
    PUT(w, "itokens", op->awaited_tokens, print_tokens, op->awaited_tokens);
    PUT(w, "otokens", op->produced_tokens, print_tokens, op->produced_tokens);
    PUT_INT(w, "subgraphid", vendor || op->subgraph != -1, op->subgraph);
    put_source(w, &op->source);
    PUT(w, "lineage", lineage->pass || lineage->rule || lineage->rewrite || lineage->parents,
        print_lineage, lineage);
    close_record(w, op->extra, "sync_queue");
}

static void print_ports(pl_text *text, const pl_ports *ports)
{
    pl_text_add_char(text, '[');
    for (size_t i = 0; i < ports->count; i++) {
        pl_text_add(text, i ? ",[" : "[");
        pl_text_add_int(text, ports->at[i].tensor->magic);
        pl_text_add_char(text, ',');
        pl_json_print_ints(text, ports->at[i].slots);
        pl_text_add_char(text, ']');
    }
    pl_text_add_char(text, ']');
}

static void print_paths(pl_text *text, const pl_loop *loop)
{
    for (size_t i = 0; i < loop->paths.count; i++) {
        const pl_loop_path *path = &loop->paths.at[i];
        pl_text_add(text, i ? ",[" : "[[");
        pl_text_add_int(text, path->call);
        pl_text_add(text, ",[");
        for (int k = 0; k < count_of(path->conditions); k++) {
            pl_text_add(text, k ? ",[" : "[");
            pl_json_print_sym(text, path->conditions->at[k]);
            pl_text_add(text, path->truths->at[k] ? ",true]" : ",false]");
        }
        pl_text_add(text, "]]");
    }
    pl_text_add_char(text, ']');
}

static void put_loop(writer *w, const pl_loop *loop)
{
    writer inner = open_shared(w, "dynamic");
    PUT_STRING(&inner, "itername", loop->symbol);
    PUT(&inner, "begin", loop->begin, pl_json_print_sym, loop->begin);
    PUT(&inner, "end", loop->end, pl_json_print_sym, loop->end);
    PUT(&inner, "step", loop->step, pl_json_print_sym, loop->step);
    PUT(&inner, "paths", loop->paths.count, print_paths, loop);
    pl_text_add_char(w->text, '}');
}

static void put_records(writer *w, const pl_function *function)
{
    pl_listing listing = pl_listing_of(function, w->dialect.vendor);
    writer record = *w;
    if (KEY(w, "rawtensors", true)) {
        pl_text_add_char(w->text, '[');
        for (size_t i = 0; i < listing.raws.count; i++) {
            pl_text_add(w->text, i ? ",\n" : "\n");
            print_raw(&record, listing.raws.at[i]);
        }
        pl_text_add(w->text, "\n]");
    }
    if (KEY(w, "tensors", true)) {
        pl_text_add_char(w->text, '[');
        for (size_t i = 0; i < listing.tensors.count; i++) {
            pl_text_add(w->text, i ? ",\n" : "\n");
            print_tensor(&record, listing.tensors.at[i]);
        }
        pl_text_add(w->text, "\n]");
    }
    if (KEY(w, "operations", true)) {
        pl_text_add_char(w->text, '[');
        PL_EACH_OP (op, function) {
            pl_text_add(w->text, op->previous ? ",\n" : "\n");
            print_op(&record, op);
        }
        pl_text_add(w->text, "\n]");
    }
    pl_listing_release(&listing);
}

static void print_function(pl_text *text, const pl_function *function, bool vendor)
{
    writer w = {text, pl_dialect_of(vendor, function->extra)};
    open_record(&w, function->extra);
    PUT_INT(&w, "kind", vendor, 3);
    PUT_STRING(&w, "func_magicname", function->name);
    PUT_STRING(&w, "rawname", function->raw_name);
    PUT_INT(&w, "funcmagic", true, function->magic);
    PUT(&w, "hash", true, print_hash, function->hash);
    PUT_INT(&w, "functype", true, function->type);
    PUT_INT(&w, "graphtype", true, function->level);
    PUT_INT(&w, "program_id", !vendor && function->program_id != -1, function->program_id);
    PUT_INT(&w, "_total_subgraph_count", vendor || function->subgraph_count,
            function->subgraph_count);
    PUT(&w, "next_magics", !vendor, pl_json_print_ints,
        PL_INTS(function->next_op_magic, function->next_tensor_magic, function->next_raw_magic));
    put_source(&w, &function->source);
    if (function->loop.symbol)
        put_loop(&w, &function->loop);
    PUT(&w, "incasts", true, print_ports, &function->incasts);
    PUT(&w, "outcasts", true, print_ports, &function->outcasts);
    put_records(&w, function);
    close_record(&w, function->extra, "dynamic");
}

static void print_our_header(pl_text *text, const pl_snapshot *snapshot)
{
    writer w = {text};
    const pl_attrs *platform = pl_platform_describe(&snapshot->platform);
    open_record(&w, NULL);
    PUT_INT(&w, "format", true, PL_FORMAT_VERSION);
    PUT(&w, "properties", true, pl_text_add_char, '[');
    for (pl_properties left = snapshot->properties; left; left &= left - 1) {
        pl_text_add(text, left == snapshot->properties ? "" : ",");
        pl_json_print_string(text, pl_property_name(left));
    }
    pl_text_add_char(text, ']');
    PUT(&w, "platform", platform, pl_json_print_attrs, w.dialect, platform);
    PUT_STRING(&w, "lacks", snapshot->lacks);
    close_record(&w, snapshot->extra, NULL);
}

void pl_json_print(pl_text *text, const pl_snapshot *snapshot, bool as_vendor)
{
    writer w = {text, {as_vendor}};
    open_record(&w, snapshot->extra);
    PUT(&w, "version", !as_vendor, pl_json_print_string, "2.0");
    PUT(&w, "passloupe", !as_vendor, print_our_header, snapshot);
    PUT(&w, "entryhash", true, print_hash, snapshot->entry_hash);
    PUT(&w, "functions", true, pl_text_add_char, '[');
    for (size_t i = 0; i < snapshot->functions.count; i++) {
        pl_text_add(text, i ? ",\n" : "\n");
        print_function(text, snapshot->functions.at[i], as_vendor);
    }
    pl_text_add_char(text, ']');
    close_record(&w, as_vendor ? snapshot->extra : NULL, NULL);
    pl_text_add_char(text, '\n');
}
