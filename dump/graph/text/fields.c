#include "graph/text/fields.h"

#include <stddef.h>

typedef enum field_kind {
    FLAG,
    SMALL,
    INTEGER,
    HASH,
    STRING,
    INTS,
    OFFSET, /* a pl_ints that is followed by its symbolic form, which takes what is not constant */
    SYM,
    SYMS,
    ATTRS,
    MEMORY,
    LAYOUT,
    FUNCTION_TYPE,
    LEVEL,
    MOVE_KIND,
    RANGE,
    STORAGE,
    SYNC,
    REWRITE,   /* a pl_lineage, but for its parents */
    ARGUMENTS, /* a pl_call's groups */
    PATHS,     /* a pl_loop's */
    PROPERTIES,
    PLATFORM,
} field_kind;

typedef struct field {
    const char *name;
    field_kind kind;
    size_t offset, size;
} field;

struct pl_field_table {
    const field *at;
    size_t count;
};

// clang-format off
#define FIELD(type, name, kind, member) {name, kind, offsetof(type, member), sizeof(((type *)0)->member)}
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

const char *const pl_function_type_names[] = {
    "EAGER", "STATIC", "DYNAMIC", "DYNAMIC_LOOP", "DYNAMIC_LOOP_PATH", "INVALID", NULL};
const char *const pl_level_names[] = {
    "TENSOR_GRAPH", "TILE_GRAPH", "EXECUTE_GRAPH", "BLOCK_GRAPH", "LEAF_VF_GRAPH", "INVALID", NULL};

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
    case STORAGE:
        return !storage[0]->assigned;
    case REWRITE:
        return lineage[0]->pass == lineage[1]->pass && lineage[0]->rule == lineage[1]->rule &&
               lineage[0]->rewrite == lineage[1]->rewrite;
    case ARGUMENTS:
        return call[0]->words == call[1]->words && call[0]->group_sizes == call[1]->group_sizes;
    case PATHS:
        return !((const pl_loop *)a)->paths.count;
    case PLATFORM:
        return pl_platforms_equal(a, b);
    default:
        return memcmp(a, b, entry->size) == 0;
    }
}

const char *pl_short_memory_name(pl_memory memory)
{
    return memory == PL_MEM_DDR ? "DDR" : pl_memory_name(memory);
}

static void print_optional_name(pl_text *text, const char *name)
{
    if (name)
        pl_print_name(text, name);
    else
        pl_text_add(text, "none");
}

static const char *scan_optional_name(pl_scanner *scanner)
{
    return pl_scan_keyword(scanner, "none") ? NULL : pl_scan_string(scanner);
}

static void print_attrs(pl_text *text, const pl_attrs *attrs)
{
    for (int i = 0; i < attrs->count; i++) {
        pl_text_add_char(text, i ? ',' : '[');
        pl_print_name(text, attrs->at[i].key);
        pl_text_add_char(text, '=');
        pl_value_print(text, &attrs->at[i], PL_DTYPE_UNKNOWN);
    }
    pl_text_add_char(text, ']');
}

static const pl_attrs *scan_attrs(pl_scanner *scanner)
{
    PL_VEC(pl_attr) items = {0};
    pl_scan_expect(scanner, "[");
    for (bool first = true; pl_scan_more(scanner, ']', &first);) {
        const char *key = pl_scan_string(scanner);
        pl_scan_expect(scanner, "=");
        PL_PUSH(&items, pl_value_scan(scanner, key, PL_DTYPE_UNKNOWN));
    }
    const pl_attrs *attrs = pl_attrs_of(items.at, (int)items.count);
    PL_VEC_FREE(&items);
    return attrs;
}

static int64_t scan_int_after(pl_scanner *scanner, const char *literal)
{
    pl_scan_expect(scanner, literal);
    return pl_scan_int(scanner);
}

static void scan_range(pl_scanner *scanner, pl_range *range)
{
    range->start = scan_int_after(scanner, "[");
    range->end = scan_int_after(scanner, ",");
    pl_scan_expect(scanner, "]");
}

static void print_storage(pl_text *text, const pl_storage *storage)
{
    pl_text_add_char(text, '[');
    const int64_t values[] = {storage->id, storage->start, storage->length};
    for (size_t i = 0; i < PL_COUNT_OF(values); i++) {
        pl_text_add(text, i ? "," : "");
        pl_text_add_int(text, values[i]);
    }
    if (storage->memory != PL_MEM_WORKSPACE)
        pl_text_printf(text, ",%s", pl_short_memory_name(storage->memory));
    pl_text_add_char(text, ']');
}

static void scan_storage(pl_scanner *scanner, pl_storage *storage)
{
    storage->assigned = true;
    storage->id = scan_int_after(scanner, "[");
    storage->start = scan_int_after(scanner, ",");
    storage->length = scan_int_after(scanner, ",");
    storage->memory = pl_scan_take(scanner, ",") ? pl_scan_memory(scanner) : PL_MEM_WORKSPACE;
    pl_scan_expect(scanner, "]");
}

void pl_scan_sync(pl_scanner *scanner, pl_sync *sync)
{
    sync->setter = pl_scan_pipe(scanner);
    pl_scan_expect(scanner, ",");
    sync->waiter = pl_scan_pipe(scanner);
    pl_scan_expect(scanner, ",");
    sync->event = pl_scan_small_int(scanner);
}

static void scan_sync(pl_scanner *scanner, pl_sync *sync)
{
    pl_scan_expect(scanner, "[");
    pl_scan_sync(scanner, sync);
    pl_scan_expect(scanner, "]");
}

static void print_rewrite(pl_text *text, const pl_lineage *lineage)
{
    print_optional_name(text, lineage->pass);
    pl_text_add_char(text, '/');
    print_optional_name(text, lineage->rule);
    pl_text_add_char(text, '/');
    pl_text_add_int(text, lineage->rewrite);
}

static void scan_rewrite(pl_scanner *scanner, pl_lineage *lineage)
{
    lineage->pass = scan_optional_name(scanner);
    pl_scan_expect(scanner, "/");
    lineage->rule = scan_optional_name(scanner);
    lineage->rewrite = scan_int_after(scanner, "/");
}

static void print_arguments(pl_text *text, const pl_call *call)
{
    pl_text_add_char(text, '[');
    pl_call_group group = {0};
    while (pl_call_next_group(call, &group)) {
        pl_text_add(text, group.number > 1 ? ",[" : "[");
        for (int i = 0; i < group.count; i++) {
            pl_text_add(text, i ? "," : "");
            pl_sym_print(text, group.words[i]);
        }
        pl_text_add_char(text, ']');
    }
    pl_text_add_char(text, ']');
}

void pl_scan_call_groups(pl_scanner *scanner, pl_call *call)
{
    PL_VEC(const pl_sym *) words = {0};
    PL_VEC(int64_t) sizes = {0};
    pl_scan_expect(scanner, "[");
    for (bool first = true; pl_scan_more(scanner, ']', &first);) {
        pl_scan_word(scanner); /* the long form numbers its groups */
        const pl_syms *group = pl_scan_syms(scanner, "[]");
        PL_PUSH(&sizes, group->count);
        for (int i = 0; i < group->count; i++)
            PL_PUSH(&words, group->at[i]);
    }
    call->words = pl_syms_of(words.at, (int)words.count);
    call->group_sizes = pl_ints_of(sizes.at, (int)sizes.count);
    PL_VEC_FREE(&words);
    PL_VEC_FREE(&sizes);
}

static void print_paths(pl_text *text, const pl_loop *loop)
{
    for (size_t i = 0; i < loop->paths.count; i++) {
        pl_text_add(text, i ? ",[" : "[[");
        pl_text_add_int(text, loop->paths.at[i].call);
        pl_text_add_char(text, ',');
        pl_print_syms(text, loop->paths.at[i].conditions);
        pl_text_add_char(text, ',');
        pl_print_ints(text, loop->paths.at[i].truths);
        pl_text_add_char(text, ']');
    }
    pl_text_add_char(text, ']');
}

static void scan_paths(pl_scanner *scanner, pl_loop *loop)
{
    pl_scan_expect(scanner, "[");
    for (bool first = true; pl_scan_more(scanner, ']', &first);) {
        pl_loop_path path = {.call = scan_int_after(scanner, "[")};
        pl_scan_expect(scanner, ",");
        path.conditions = pl_scan_syms(scanner, "[]");
        pl_scan_expect(scanner, ",");
        path.truths = pl_scan_ints(scanner);
        if (path.truths->count != path.conditions->count)
            pl_scan_fail(scanner, "a path needs one truth value for each condition");
        pl_scan_expect(scanner, "]");
        PL_PUSH(&loop->paths, path);
    }
}

static void print_properties(pl_text *text, pl_properties properties)
{
    pl_text_add_char(text, '[');
    for (pl_properties left = properties; left; left &= left - 1) {
        pl_text_add(text, left == properties ? "" : ",");
        pl_text_add(text, pl_property_name(left));
    }
    pl_text_add_char(text, ']');
}

static pl_properties scan_properties(pl_scanner *scanner)
{
    const char *names[PL_PROPERTY_COUNT + 1] = {0};
    for (int i = 0; i < PL_PROPERTY_COUNT; i++)
        names[i] = pl_property_name(1U << i);
    pl_properties properties = 0;
    pl_scan_expect(scanner, "[");
    for (bool first = true; pl_scan_more(scanner, ']', &first);)
        properties |= 1U << pl_scan_choice(scanner, names, "a property such as tiled");
    return properties;
}

static void print_platform(pl_text *text, const pl_platform *platform)
{
    const pl_attrs *changes = pl_platform_describe(platform);
    if (pl_platforms_equal(platform, &pl_platform_950))
        pl_text_add(text, "950");
    else if (changes)
        print_attrs(text, changes);
    else
        pl_text_add(text, "a2");
}

static void scan_platform(pl_scanner *scanner, pl_platform *platform)
{
    static const char *const names[] = {"a2", "950", NULL};
    if (pl_scan_peek(scanner) != '[')
        *platform = pl_scan_choice(scanner, names, "a2 or 950") ? pl_platform_950 : pl_platform_a2;
    else if (!pl_platform_from(scan_attrs(scanner), platform))
        pl_scan_fail(scanner, "expected capacities, as in platform=[UB=4096]");
}

static void scan_offset(pl_scanner *scanner, const pl_ints **offset)
{
    const pl_syms *list = pl_scan_syms(scanner, "[]");
    *offset = pl_syms_to_ints(list);
    if (!*offset) {
        *offset = pl_ints_filled(0, list->count);
        *(const pl_syms **)(offset + 1) = list;
    }
}

static pl_layout scan_layout(pl_scanner *scanner)
{
    const char *names[PL_LAYOUT_UNKNOWN + 2] = {0};
    for (int i = 0; i <= PL_LAYOUT_UNKNOWN; i++)
        names[i] = pl_layout_name((pl_layout)i);
    return (pl_layout)pl_scan_choice(scanner, names, "a layout such as NZ");
}

static bool is_pointer(field_kind kind)
{
    return kind >= STRING && kind <= ATTRS;
}

// clang-format off
static void print_value(pl_text *text, field_kind kind, const void *value)
{
    const pl_sync *sync = value;
    if (is_pointer(kind) && !*(const void *const *)value) {
        pl_text_add(text, "none");
        return;
    }
    switch (kind) {
    case FLAG:          pl_text_add(text, *(const bool *)value ? "true" : "false"); break;
    case SMALL:         pl_text_add_int(text, *(const int *)value); break;
    case INTEGER:       pl_text_add_int(text, *(const int64_t *)value); break;
    case HASH:          pl_text_add_unsigned(text, *(const uint64_t *)value); break;
    case STRING:        pl_print_quoted(text, *(const char *const *)value); break;
    case INTS:
    case OFFSET:        pl_print_ints(text, *(const pl_ints *const *)value); break;
    case SYM:           pl_sym_print(text, *(const pl_sym *const *)value); break;
    case SYMS:          pl_print_syms(text, *(const pl_syms *const *)value); break;
    case ATTRS:         print_attrs(text, *(const pl_attrs *const *)value); break;
    case MEMORY:        pl_text_add(text, pl_short_memory_name(*(const pl_memory *)value)); break;
    case LAYOUT:        pl_text_add(text, pl_layout_name(*(const pl_layout *)value)); break;
    case FUNCTION_TYPE: pl_text_add(text, pl_function_type_names[*(const pl_function_type *)value]); break;
    case LEVEL:         pl_text_add(text, pl_level_names[*(const pl_level *)value]); break;
    case MOVE_KIND:     pl_text_add(text, pl_move_kind_names[*(const pl_move_kind *)value]); break;
    case RANGE:         pl_print_range(text, value); break;
    case STORAGE:       print_storage(text, value); break;
    case SYNC:          pl_text_printf(text, "[%s,%s,%d]", pl_pipe_name(sync->setter), pl_pipe_name(sync->waiter), sync->event); break;
    case REWRITE:       print_rewrite(text, value); break;
    case ARGUMENTS:     print_arguments(text, value); break;
    case PATHS:         print_paths(text, value); break;
    case PROPERTIES:    print_properties(text, *(const pl_properties *)value); break;
    case PLATFORM:      print_platform(text, value); break;
    }
}

static void scan_value(pl_scanner *scanner, field_kind kind, void *value)
{
    if (is_pointer(kind) && pl_scan_keyword(scanner, "none")) {
        *(const void **)value = NULL;
        return;
    }
    switch (kind) {
    case FLAG:          *(bool *)value = pl_scan_truth(scanner); break;
    case SMALL:         *(int *)value = pl_scan_small_int(scanner); break;
    case INTEGER:       *(int64_t *)value = pl_scan_int(scanner); break;
    case HASH:          *(uint64_t *)value = pl_scan_hash(scanner); break;
    case STRING:        *(const char **)value = pl_scan_string(scanner); break;
    case INTS:          *(const pl_ints **)value = pl_scan_ints(scanner); break;
    case OFFSET:        scan_offset(scanner, value); break;
    case SYM:           *(const pl_sym **)value = pl_scan_sym(scanner); break;
    case SYMS:          *(const pl_syms **)value = pl_scan_syms(scanner, "[]"); break;
    case ATTRS:         *(const pl_attrs **)value = scan_attrs(scanner); break;
    case MEMORY:        *(pl_memory *)value = pl_scan_memory(scanner); break;
    case LAYOUT:        *(pl_layout *)value = scan_layout(scanner); break;
    case FUNCTION_TYPE: *(pl_function_type *)value = pl_scan_choice(scanner, pl_function_type_names, "a type such as STATIC"); break;
    case LEVEL:         *(pl_level *)value = pl_scan_choice(scanner, pl_level_names, "a level such as TILE_GRAPH"); break;
    case MOVE_KIND:     *(pl_move_kind *)value = pl_scan_choice(scanner, pl_move_kind_names, "a move such as view"); break;
    case RANGE:         scan_range(scanner, value); break;
    case STORAGE:       scan_storage(scanner, value); break;
    case SYNC:          scan_sync(scanner, value); break;
    case REWRITE:       scan_rewrite(scanner, value); break;
    case ARGUMENTS:     pl_scan_call_groups(scanner, value); break;
    case PATHS:         scan_paths(scanner, value); break;
    case PROPERTIES:    *(pl_properties *)value = scan_properties(scanner); break;
    case PLATFORM:      scan_platform(scanner, value); break;
    }
}
// clang-format on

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
        print_value(text, entry->kind, value);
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
    scan_value(scanner, entry->kind, (char *)object + entry->offset);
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
        if (!(given >> i & 1) && (!is_pointer(entry->kind) || *value))
            memcpy((char *)object + entry->offset, value, entry->size);
    }
}

bool pl_raw_field_scan(pl_scanner *scanner, pl_span key, pl_function *function, pl_raw *raw)
{
    if (!pl_span_is(key, "actual"))
        return pl_field_scan(scanner, &pl_raw_fields, key, raw, NULL);
    pl_raw_set_actual(function, raw, scan_int_after(scanner, "="));
    return true;
}
