#include "graph/text/field_values.h"

const char *const pl_function_type_names[] = {
    "EAGER", "STATIC", "DYNAMIC", "DYNAMIC_LOOP", "DYNAMIC_LOOP_PATH", "INVALID", NULL};
const char *const pl_level_names[] = {
    "TENSOR_GRAPH", "TILE_GRAPH", "EXECUTE_GRAPH", "BLOCK_GRAPH", "LEAF_VF_GRAPH", "INVALID", NULL};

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

// clang-format off
void pl_field_value_print(pl_text *text, pl_field_kind kind, const void *value)
{
    const pl_sync *sync = value;
    if (pl_field_is_pointer(kind) && !*(const void *const *)value) {
        pl_text_add(text, "none");
        return;
    }
    switch (kind) {
    case PL_FIELD_FLAG:          pl_text_add(text, *(const bool *)value ? "true" : "false"); break;
    case PL_FIELD_SMALL:         pl_text_add_int(text, *(const int *)value); break;
    case PL_FIELD_INTEGER:       pl_text_add_int(text, *(const int64_t *)value); break;
    case PL_FIELD_HASH:          pl_text_add_unsigned(text, *(const uint64_t *)value); break;
    case PL_FIELD_STRING:        pl_print_quoted(text, *(const char *const *)value); break;
    case PL_FIELD_INTS:
    case PL_FIELD_OFFSET:        pl_print_ints(text, *(const pl_ints *const *)value); break;
    case PL_FIELD_SYM:           pl_sym_print(text, *(const pl_sym *const *)value); break;
    case PL_FIELD_SYMS:          pl_print_syms(text, *(const pl_syms *const *)value); break;
    case PL_FIELD_ATTRS:         print_attrs(text, *(const pl_attrs *const *)value); break;
    case PL_FIELD_MEMORY:        pl_text_add(text, pl_short_memory_name(*(const pl_memory *)value)); break;
    case PL_FIELD_LAYOUT:        pl_text_add(text, pl_layout_name(*(const pl_layout *)value)); break;
    case PL_FIELD_FUNCTION_TYPE: pl_text_add(text, pl_function_type_names[*(const pl_function_type *)value]); break;
    case PL_FIELD_LEVEL:         pl_text_add(text, pl_level_names[*(const pl_level *)value]); break;
    case PL_FIELD_MOVE_KIND:     pl_text_add(text, pl_move_kind_names[*(const pl_move_kind *)value]); break;
    case PL_FIELD_RANGE:         pl_print_range(text, value); break;
    case PL_FIELD_STORAGE:       print_storage(text, value); break;
    case PL_FIELD_SYNC:          pl_text_printf(text, "[%s,%s,%d]", pl_pipe_name(sync->setter), pl_pipe_name(sync->waiter), sync->event); break;
    case PL_FIELD_REWRITE:       print_rewrite(text, value); break;
    case PL_FIELD_ARGUMENTS:     print_arguments(text, value); break;
    case PL_FIELD_PATHS:         print_paths(text, value); break;
    case PL_FIELD_PROPERTIES:    print_properties(text, *(const pl_properties *)value); break;
    case PL_FIELD_PLATFORM:      print_platform(text, value); break;
    }
}

void pl_field_value_scan(pl_scanner *scanner, pl_field_kind kind, void *value)
{
    if (pl_field_is_pointer(kind) && pl_scan_keyword(scanner, "none")) {
        *(const void **)value = NULL;
        return;
    }
    switch (kind) {
    case PL_FIELD_FLAG:          *(bool *)value = pl_scan_truth(scanner); break;
    case PL_FIELD_SMALL:         *(int *)value = pl_scan_small_int(scanner); break;
    case PL_FIELD_INTEGER:       *(int64_t *)value = pl_scan_int(scanner); break;
    case PL_FIELD_HASH:          *(uint64_t *)value = pl_scan_hash(scanner); break;
    case PL_FIELD_STRING:        *(const char **)value = pl_scan_string(scanner); break;
    case PL_FIELD_INTS:          *(const pl_ints **)value = pl_scan_ints(scanner); break;
    case PL_FIELD_OFFSET:        scan_offset(scanner, value); break;
    case PL_FIELD_SYM:           *(const pl_sym **)value = pl_scan_sym(scanner); break;
    case PL_FIELD_SYMS:          *(const pl_syms **)value = pl_scan_syms(scanner, "[]"); break;
    case PL_FIELD_ATTRS:         *(const pl_attrs **)value = scan_attrs(scanner); break;
    case PL_FIELD_MEMORY:        *(pl_memory *)value = pl_scan_memory(scanner); break;
    case PL_FIELD_LAYOUT:        *(pl_layout *)value = scan_layout(scanner); break;
    case PL_FIELD_FUNCTION_TYPE: *(pl_function_type *)value = pl_scan_choice(scanner, pl_function_type_names, "a type such as STATIC"); break;
    case PL_FIELD_LEVEL:         *(pl_level *)value = pl_scan_choice(scanner, pl_level_names, "a level such as TILE_GRAPH"); break;
    case PL_FIELD_MOVE_KIND:     *(pl_move_kind *)value = pl_scan_choice(scanner, pl_move_kind_names, "a move such as view"); break;
    case PL_FIELD_RANGE:         scan_range(scanner, value); break;
    case PL_FIELD_STORAGE:       scan_storage(scanner, value); break;
    case PL_FIELD_SYNC:          scan_sync(scanner, value); break;
    case PL_FIELD_REWRITE:       scan_rewrite(scanner, value); break;
    case PL_FIELD_ARGUMENTS:     pl_scan_call_groups(scanner, value); break;
    case PL_FIELD_PATHS:         scan_paths(scanner, value); break;
    case PL_FIELD_PROPERTIES:    *(pl_properties *)value = scan_properties(scanner); break;
    case PL_FIELD_PLATFORM:      scan_platform(scanner, value); break;
    }
}
// clang-format on
