#include "graph/text/fields.h"

#include "graph/text/field_values.h"

#include <stddef.h>

typedef struct field {
    const char *name;
    pl_field_kind kind;
    size_t offset, size;
} field;

struct pl_field_table {
    const field *at;
    size_t count;
};

// clang-format off
#define FIELD(type, name, kind, member) {name, PL_FIELD_##kind, offsetof(type, member), sizeof(((type *)0)->member)}
#define TABLE(...) {(const field[]){__VA_ARGS__}, sizeof((const field[]){__VA_ARGS__}) / sizeof(field)}

const pl_field_table pl_raw_fields = TABLE(
    FIELD(pl_raw, "raw_shape", INTS, shape),
    FIELD(pl_raw, "symbol", STRING, symbol),
    FIELD(pl_raw, "layout", LAYOUT, layout),
    FIELD(pl_raw, "actual", INTEGER, actual_magic),
    FIELD(pl_raw, "raw_extra", ATTRS, extra));

const pl_field_table pl_tensor_fields = TABLE(
    FIELD(pl_tensor, "offset", INTS, offset),
    FIELD(pl_tensor, "dyn_offset", SYMS, dyn_offset),
    FIELD(pl_tensor, "valid", SYMS, valid_shape),
    FIELD(pl_tensor, "unpadded", INTS, unpadded_shape),
    FIELD(pl_tensor, "memory", MEMORY, memory),
    FIELD(pl_tensor, "wanted", MEMORY, wanted_memory),
    FIELD(pl_tensor, "mem_id", INTEGER, mem_id),
    FIELD(pl_tensor, "address", RANGE, mem_range),
    FIELD(pl_tensor, "life", RANGE, life_range),
    FIELD(pl_tensor, "storage", STORAGE, storage),
    FIELD(pl_tensor, "undeclared", FLAG, undeclared),
    FIELD(pl_tensor, "extra", ATTRS, extra));

const pl_field_table pl_op_fields = TABLE(
    FIELD(pl_op, "sync", SYNC, sync),
    FIELD(pl_op, "callee", HASH, call.callee),
    FIELD(pl_op, "args", ARGUMENTS, call),
    FIELD(pl_op, "linear", SYMS, call.linear),
    FIELD(pl_op, "awaits", STRING, awaited_tokens),
    FIELD(pl_op, "signals", STRING, produced_tokens),
    FIELD(pl_op, "subgraph", SMALL, subgraph),
    FIELD(pl_op, "file", STRING, source.file),
    FIELD(pl_op, "line", SMALL, source.line),
    FIELD(pl_op, "node", STRING, source.node),
    FIELD(pl_op, "by", REWRITE, lineage),
    FIELD(pl_op, "parents", INTS, lineage.parents),
    FIELD(pl_op, "extra", ATTRS, extra));

#define MOVE_FIELDS(...) TABLE( \
    FIELD(pl_move, "move", MOVE_KIND, kind), \
    __VA_ARGS__, \
    FIELD(pl_move, "valid", SYMS, valid_shape), \
    FIELD(pl_move, "copy_shape", SYMS, shape), \
    FIELD(pl_move, "raw_shape", SYMS, raw_shape), \
    FIELD(pl_move, "from", MEMORY, from), \
    FIELD(pl_move, "to", MEMORY, to))

static const pl_field_table view_fields = MOVE_FIELDS(
    FIELD(pl_move, "offset", OFFSET, offset),
    FIELD(pl_move, "dyn_offset", SYMS, dyn_offset));

static const pl_field_table copy_fields = MOVE_FIELDS(
    FIELD(pl_move, "static_offset", INTS, offset),
    FIELD(pl_move, "offset", SYMS, dyn_offset));

const pl_field_table pl_function_fields = TABLE(
    FIELD(pl_function, "magic", INTEGER, magic),
    FIELD(pl_function, "hash", HASH, hash),
    FIELD(pl_function, "type", FUNCTION_TYPE, type),
    FIELD(pl_function, "level", LEVEL, level),
    FIELD(pl_function, "id", SMALL, program_id),
    FIELD(pl_function, "raw_name", STRING, raw_name),
    FIELD(pl_function, "subgraphs", SMALL, subgraph_count),
    FIELD(pl_function, "file", STRING, source.file),
    FIELD(pl_function, "line", SMALL, source.line),
    FIELD(pl_function, "node", STRING, source.node),
    FIELD(pl_function, "loop", STRING, loop.symbol),
    FIELD(pl_function, "begin", SYM, loop.begin),
    FIELD(pl_function, "end", SYM, loop.end),
    FIELD(pl_function, "step", SYM, loop.step),
    FIELD(pl_function, "paths", PATHS, loop),
    FIELD(pl_function, "next_op", INTEGER, next_op_magic),
    FIELD(pl_function, "next_tensor", INTEGER, next_tensor_magic),
    FIELD(pl_function, "next_raw", INTEGER, next_raw_magic),
    FIELD(pl_function, "extra", ATTRS, extra));

const pl_field_table pl_snapshot_fields = TABLE(
    FIELD(pl_snapshot, "properties", PROPERTIES, properties),
    FIELD(pl_snapshot, "platform", PLATFORM, platform),
    FIELD(pl_snapshot, "lacks", STRING, lacks),
    FIELD(pl_snapshot, "entry", HASH, entry_hash),
    FIELD(pl_snapshot, "file_extra", ATTRS, extra));
// clang-format on

_Static_assert(offsetof(pl_move, dyn_offset) == offsetof(pl_move, offset) + sizeof(void *),
               "an OFFSET field is followed by its symbolic form");

const pl_field_table *pl_move_fields(pl_move_kind kind)
{
    return pl_move_is_copy(kind) ? &copy_fields : &view_fields;
}

pl_raw pl_raw_baseline(const pl_ints *shape)
{
    return (pl_raw){.actual_magic = PL_NO_MAGIC, .shape = shape};
}

pl_tensor pl_tensor_baseline(const pl_ints *shape)
{
    return (pl_tensor){.offset = shape ? pl_ints_filled(0, shape->count) : NULL,
                       .memory = PL_MEM_UNKNOWN,
                       .wanted_memory = PL_MEM_UNKNOWN,
                       .mem_id = -1,
                       .life_range = {-1, -1}};
}

pl_op pl_op_baseline(void)
{
    return (pl_op){.subgraph = -1};
}

pl_move pl_move_baseline(pl_move_kind kind)
{
    return (pl_move){.kind = kind, .from = PL_MEM_UNKNOWN, .to = PL_MEM_UNKNOWN};
}

static bool same_value(const field *entry, const void *a, const void *b)
{
    const pl_storage *storage[] = {a, b};
    const pl_lineage *lineage[] = {a, b};
    const pl_call *call[] = {a, b};
    switch (entry->kind) {
    case PL_FIELD_STORAGE:
        return !storage[0]->assigned;
    case PL_FIELD_REWRITE:
        return lineage[0]->pass == lineage[1]->pass && lineage[0]->rule == lineage[1]->rule &&
               lineage[0]->rewrite == lineage[1]->rewrite;
    case PL_FIELD_ARGUMENTS:
        return call[0]->words == call[1]->words && call[0]->group_sizes == call[1]->group_sizes;
    case PL_FIELD_PATHS:
        return !((const pl_loop *)a)->paths.count;
    case PL_FIELD_PLATFORM:
        return pl_platforms_equal(a, b);
    default:
        return memcmp(a, b, entry->size) == 0;
    }
}

void pl_fields_print(pl_text *text, const pl_field_table *table, const void *object,
                     const void *baseline)
{
    for (const field *entry = table->at; entry < table->at + table->count; entry++) {
        const char *value = (const char *)object + entry->offset;
        if (same_value(entry, value, (const char *)baseline + entry->offset))
            continue;
        pl_text_add_char(text, ' ');
        pl_text_add(text, entry->name);
        pl_text_add_char(text, '=');
        pl_field_value_print(text, entry->kind, value);
    }
}

static const field *find_field(const pl_field_table *table, pl_span key)
{
    for (const field *entry = table->at; key.length && entry < table->at + table->count; entry++) {
        if (entry->name[0] == (key.chars[0] | 0x20) && pl_span_is(key, entry->name))
            return entry;
    }
    return NULL;
}

bool pl_fields_have(const pl_field_table *table, pl_span key)
{
    return find_field(table, key) != NULL;
}

bool pl_field_scan(pl_scanner *scanner, const pl_field_table *table, pl_span key, void *object,
                   uint32_t *given)
{
    const field *entry = find_field(table, key);
    if (!entry)
        return false;
    pl_scan_expect(scanner, "=");
    pl_field_value_scan(scanner, entry->kind, (char *)object + entry->offset);
    if (given)
        *given |= 1U << (entry - table->at);
    return true;
}

void pl_fields_fill(const pl_field_table *table, void *object, const void *baseline, uint32_t given)
{
    for (size_t i = 0; i < table->count; i++) {
        const field *entry = &table->at[i];
        const void *const *value = (const void *)((const char *)baseline + entry->offset);
        /* An OFFSET may have set its neighbour, which no baseline has. */
        if (!(given >> i & 1) && (!pl_field_is_pointer(entry->kind) || *value))
            memcpy((char *)object + entry->offset, value, entry->size);
    }
}

bool pl_raw_field_scan(pl_scanner *scanner, pl_span key, pl_function *function, pl_raw *raw)
{
    if (!pl_span_is(key, "actual"))
        return pl_field_scan(scanner, &pl_raw_fields, key, raw, NULL);
    pl_scan_expect(scanner, "=");
    pl_raw_set_actual(function, raw, pl_scan_int(scanner));
    return true;
}
