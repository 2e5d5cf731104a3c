/* Enums, symbolic scalars and attribute values. */
#include "graph/json/codec.h"

#include "graph/text/values.h"

#include <math.h>

enum { OLD_UNKNOWN_MEMORY = 21 };

/* The tags of a SYM's nodes. The last two are ours: a vendor has such values only in copies. */
enum { TAG_INT, TAG_NAME, TAG_OPERATOR, TAG_CALL_WORD, TAG_UNSET };

pl_dialect pl_dialect_of(bool vendor, const pl_attrs *function_extra)
{
    return (pl_dialect){
        vendor,
        vendor && pl_attrs_find(function_extra, PL_JSON_RESIDUE "_sg_pg_upperbound"),
        vendor && pl_attrs_find(function_extra, PL_JSON_RESIDUE "_l1_reuse_num"),
    };
}

int pl_dtype_number(pl_dialect dialect, pl_dtype dtype)
{
    bool swapped = dialect.swapped_fp8 && (dtype == PL_FP8E4M3 || dtype == PL_FP8E5M2);
    return swapped ? PL_FP8E4M3 + PL_FP8E5M2 - (int)dtype : (int)dtype;
}

pl_dtype pl_dtype_numbered(pl_dialect dialect, int64_t number)
{
    bool known = number >= 0 && number < PL_DTYPE_UNKNOWN;
    return known ? (pl_dtype)pl_dtype_number(dialect, (pl_dtype)number) : PL_DTYPE_UNKNOWN;
}

int pl_memory_number(pl_dialect dialect, pl_memory memory)
{
    return dialect.fewer_memories && memory == PL_MEM_UNKNOWN ? OLD_UNKNOWN_MEMORY : (int)memory;
}

pl_memory pl_memory_numbered(pl_dialect dialect, int64_t number)
{
    bool known = number >= 0 && number < pl_memory_number(dialect, PL_MEM_UNKNOWN);
    return known ? (pl_memory)number : PL_MEM_UNKNOWN;
}

typedef struct sym_reader {
    pl_json *json;
    const cJSON *next;
} sym_reader;

static const cJSON *take(sym_reader *reader)
{
    const cJSON *item = reader->next;
    if (!item || cJSON_IsNull(item))
        pl_json_fail(reader->json, "a symbolic scalar ends too early");
    reader->next = item ? item->next : NULL;
    return item;
}

static bool is_variadic(int64_t kind)
{
    return kind == PL_SYM_CALL || kind == PL_SYM_MIN || kind == PL_SYM_MAX;
}

static const pl_sym *read_node(sym_reader *reader, int depth);

static const pl_sym *read_operator(sym_reader *reader, int depth)
{
    pl_json *json = reader->json;
    int64_t kind = pl_json_int(json, take(reader), 0);
    int64_t count =
        is_variadic(kind) ? pl_json_int(json, take(reader), 0) : 1 + (kind > PL_SYM_NOT);
    if (kind < 0 || kind > PL_SYM_OR || count < 1)
        pl_json_fail(json, "a symbolic scalar has an operator that is not known");
    if (depth >= PL_SYM_MAX_DEPTH)
        pl_json_fail(json, "a symbolic scalar is nested more than %d deep", PL_SYM_MAX_DEPTH);
    PL_VEC(const pl_sym *) args = {0};
    while ((int64_t)args.count < count && !json->failed) {
        const pl_sym *arg = read_node(reader, depth + 1);
        PL_PUSH(&args, arg);
    }
    const pl_sym *sym = pl_sym_unset();
    bool whole = args.count && !json->failed;
    if (whole && kind != PL_SYM_CALL)
        sym = pl_sym_operator((pl_sym_kind)kind, args.at, (int)count);
    else if (whole && args.at[0]->kind == PL_SYM_NAME)
        sym = pl_sym_call(args.at[0]->name, args.at + 1, (int)count - 1);
    else
        pl_json_fail(json, "a symbolic call does not start with a name");
    PL_VEC_FREE(&args);
    return sym;
}

static const pl_sym *read_node(sym_reader *reader, int depth)
{
    pl_json *json = reader->json;
    const char *name;
    switch (pl_json_int(json, take(reader), TAG_UNSET)) {
    case TAG_INT:
        return pl_sym_int(pl_json_int(json, take(reader), 0));
    case TAG_NAME:
        name = pl_json_string(json, take(reader));
        return name ? pl_sym_name(name) : pl_sym_unset();
    case TAG_OPERATOR:
        return read_operator(reader, depth);
    case TAG_CALL_WORD:
        return pl_sym_call_word(pl_json_int(json, take(reader), 0));
    case TAG_UNSET:
        return pl_sym_unset();
    default:
        pl_json_fail(json, "a symbolic scalar has a tag that is not known");
        return pl_sym_unset();
    }
}

const pl_sym *pl_json_sym(pl_json *json, const cJSON *node)
{
    if (!node)
        return NULL;
    uint64_t key = pl_json_key(json, node, PL_USE_SYM);
    const pl_sym *sym = pl_map_get(&json->known, key);
    if (sym)
        return sym;
    sym_reader reader = {json, pl_json_items(json, node)};
    sym = read_node(&reader, 1);
    if (reader.next)
        pl_json_fail(json, "a symbolic scalar goes on after its end");
    pl_map_put(&json->known, key, sym);
    return sym;
}

static void print_node(pl_text *text, const pl_sym *sym)
{
    if (sym->kind == PL_SYM_INT || sym->kind == PL_SYM_CALL_WORD) {
        pl_text_add(text, sym->kind == PL_SYM_INT ? "0," : "3,");
        pl_text_add_unsigned(text, (uint64_t)sym->value);
        return;
    }
    if (sym->kind == PL_SYM_UNSET) {
        pl_text_add_int(text, TAG_UNSET);
        return;
    }
    if (sym->kind != PL_SYM_NAME) {
        pl_text_add(text, "2,");
        pl_text_add_int(text, sym->kind);
    }
    if (is_variadic(sym->kind)) {
        pl_text_add_char(text, ',');
        pl_text_add_int(text, sym->count + (sym->kind == PL_SYM_CALL));
    }
    if (sym->kind == PL_SYM_NAME || sym->kind == PL_SYM_CALL) {
        pl_text_add(text, sym->kind == PL_SYM_CALL ? ",1," : "1,");
        pl_json_print_string(text, sym->name);
    }
    for (int i = 0; i < sym->count; i++) {
        pl_text_add_char(text, ',');
        print_node(text, sym->args[i]);
    }
}

void pl_json_print_sym(pl_text *text, const pl_sym *sym)
{
    pl_text_add_char(text, '[');
    print_node(text, sym);
    pl_text_add_char(text, ']');
}

const pl_syms *pl_json_syms(pl_json *json, const cJSON *node)
{
    if (!node)
        return NULL;
    uint64_t key = pl_json_key(json, node, PL_USE_SYMS);
    const pl_syms *list = pl_map_get(&json->known, key);
    if (list)
        return list;
    PL_VEC(const pl_sym *) items = {0};
    for (const cJSON *item = pl_json_items(json, node); item; item = item->next)
        PL_PUSH(&items, pl_json_sym(json, item));
    list = items.count ? pl_syms_of(items.at, (int)items.count) : NULL;
    PL_VEC_FREE(&items);
    pl_map_put(&json->known, key, list);
    return list;
}

void pl_json_print_syms(pl_text *text, const pl_syms *list)
{
    pl_text_add_char(text, '[');
    for (int i = 0; i < list->count; i++) {
        if (i)
            pl_text_add_char(text, ',');
        pl_json_print_sym(text, list->at[i]);
    }
    pl_text_add_char(text, ']');
}

void pl_json_print_ints(pl_text *text, const pl_ints *list)
{
    if (list)
        pl_print_ints(text, list);
    else
        pl_text_add(text, "[]");
}

void pl_json_print_real(pl_text *text, double value)
{
    pl_text_add(text, isfinite(value) ? "" : "\"");
    pl_print_real(text, value);
    pl_text_add(text, isfinite(value) ? "" : "\"");
}

/* Whether the integer is one that reads back as written from an int64_t. */
static bool is_signed_integer(pl_json *json, const cJSON *node)
{
    return pl_json_is_integer(node) &&
           (pl_json_int(json, node, 0) >= 0 || pl_json_real(json, node) < 0);
}

static bool read_list(pl_json *json, const cJSON *node, pl_attr *attr)
{
    const cJSON *first = pl_json_items(json, node), *item = first;
    bool truths = cJSON_IsBool(first);
    PL_VEC(int64_t) values = {0};
    for (; item && (truths ? cJSON_IsBool(item) : is_signed_integer(json, item)); item = item->next)
        PL_PUSH(&values, truths ? cJSON_IsTrue(item) : pl_json_int(json, item, 0));
    attr->kind = truths ? PL_ATTR_BOOLS : PL_ATTR_INTS;
    attr->ints = pl_ints_of(values.at, (int)values.count);
    PL_VEC_FREE(&values);
    return !item;
}

static bool read_scalar(pl_json *json, pl_dialect dialect, cJSON *members, pl_attr *attr)
{
    cJSON *at[2];
    pl_json_pick(members, (const char *const[]){"data_type", "value"}, 2, at);
    if (!pl_json_is_integer(at[0]) || !at[1] || members->next->next)
        return false;
    attr->kind = PL_ATTR_SCALAR;
    attr->dtype = pl_dtype_numbered(dialect, pl_json_int(json, at[0], 0));
    if (attr->dtype == PL_DTYPE_UNKNOWN && dialect.vendor)
        return false;
    if (pl_dtype_is_float(attr->dtype)) {
        bool spelt = pl_json_is_number(at[1]) || (!dialect.vendor && pl_json_is_string(at[1]));
        attr->real = spelt ? pl_json_real(json, at[1]) : 0;
        return spelt;
    }
    bool whole =
        attr->dtype == PL_UINT64 ? pl_json_is_integer(at[1]) : is_signed_integer(json, at[1]);
    attr->integer = whole ? pl_json_int(json, at[1], 0) : 0;
    return whole;
}

/* Ours write the kinds that PyPTO cannot as {"kind": value}. */
static bool read_tagged(pl_json *json, const cJSON *member, pl_attr *attr)
{
    if (!member || member->next)
        return false;
    const char *tag = member->string;
    if (strcmp(tag, "sym") == 0) {
        *attr = pl_attr_sym(attr->key, pl_json_sym(json, member));
    } else if (strcmp(tag, "syms") == 0) {
        const pl_syms *list = pl_json_syms(json, member);
        *attr = pl_attr_syms(attr->key, list ? list : pl_syms_of(NULL, 0));
    } else if (strcmp(tag, "real") == 0) {
        *attr = pl_attr_real(attr->key, pl_json_real(json, member));
    } else if (strcmp(tag, "bools") == 0) {
        *attr = (pl_attr){attr->key, PL_ATTR_BOOLS, .ints = pl_ints_of(NULL, 0)};
    } else if (strcmp(tag, "opaque") == 0 && pl_json_is_string(member)) {
        *attr = pl_attr_opaque(attr->key, pl_json_string(json, member));
    } else {
        return false;
    }
    return true;
}

static pl_attr read_value(pl_json *json, pl_dialect dialect, const char *key, const cJSON *node)
{
    pl_attr attr = {key};
    if (cJSON_IsBool(node))
        return pl_attr_bool(key, cJSON_IsTrue(node));
    if (is_signed_integer(json, node))
        return pl_attr_int(key, pl_json_int(json, node, 0));
    if (pl_json_is_number(node) && !pl_json_is_integer(node))
        return pl_attr_real(key, pl_json_real(json, node));
    if (pl_json_is_string(node) &&
        !(dialect.vendor && strcmp(node->valuestring, "Unsupported type") == 0))
        return pl_attr_string(key, pl_json_string(json, node));
    if (pl_json_is_array(json, node) && read_list(json, node, &attr))
        return attr;
    if (pl_json_is_object(json, node)) {
        cJSON *members = pl_json_members(json, node);
        if (read_scalar(json, dialect, members, &attr) ||
            (!dialect.vendor && read_tagged(json, members, &attr)))
            return attr;
    }
    return pl_attr_opaque(key, pl_json_text(json, node));
}

const pl_attrs *pl_json_attrs(pl_json *json, pl_dialect dialect, const cJSON *node)
{
    if (!node || cJSON_IsNull(node))
        return NULL;
    uint64_t key = pl_json_key(json, node, PL_USE_ATTRS);
    const pl_attrs *attrs = pl_map_get(&json->known, key);
    if (attrs)
        return attrs;
    pl_attr_list items = {0};
    for (const cJSON *member = pl_json_members(json, node); member; member = member->next)
        PL_PUSH(&items, read_value(json, dialect, member->string, member));
    attrs = pl_attrs_of(items.at, (int)items.count);
    PL_VEC_FREE(&items);
    pl_map_put(&json->known, key, attrs);
    return attrs;
}

static void print_scalar(pl_text *text, pl_dialect dialect, const pl_attr *attr)
{
    pl_text_add(text, "{\"data_type\":");
    pl_text_add_int(text, pl_dtype_number(dialect, attr->dtype));
    pl_text_add(text, ",\"value\":");
    if (attr->dtype == PL_UINT64)
        pl_text_add_unsigned(text, (uint64_t)attr->integer);
    else if (!pl_dtype_is_float(attr->dtype))
        pl_text_add_int(text, attr->integer);
    else if (dialect.vendor && !isfinite(attr->real))
        pl_text_add(text, "null");
    else
        pl_json_print_real(text, attr->real);
    pl_text_add_char(text, '}');
}

static void print_tagged(pl_text *text, const pl_attr *attr)
{
    if (attr->kind == PL_ATTR_SYM) {
        pl_text_add(text, "{\"sym\":");
        pl_json_print_sym(text, attr->sym);
    } else if (attr->kind == PL_ATTR_SYMS) {
        pl_text_add(text, "{\"syms\":");
        pl_json_print_syms(text, attr->syms);
    } else if (attr->kind == PL_ATTR_REAL) {
        pl_text_add(text, "{\"real\":");
        pl_json_print_real(text, attr->real);
    } else if (attr->kind == PL_ATTR_BOOLS) {
        pl_text_add(text, "{\"bools\":[]");
    } else {
        pl_text_add(text, "{\"opaque\":");
        pl_json_print_string(text, attr->text);
    }
    pl_text_add_char(text, '}');
}

void pl_json_print_value(pl_text *text, pl_dialect dialect, const pl_attr *attr)
{
    if (attr->kind == PL_ATTR_INT)
        pl_text_add_int(text, attr->integer);
    else if (attr->kind == PL_ATTR_BOOL)
        pl_text_add(text, attr->integer ? "true" : "false");
    else if (attr->kind == PL_ATTR_REAL && isfinite(attr->real))
        pl_json_print_real(text, attr->real);
    else if (attr->kind == PL_ATTR_SCALAR)
        print_scalar(text, dialect, attr);
    else if (attr->kind == PL_ATTR_STRING)
        pl_json_print_string(text, attr->text);
    else if (attr->kind == PL_ATTR_INTS)
        pl_print_ints(text, attr->ints);
    else if (attr->kind == PL_ATTR_BOOLS && attr->ints->count)
        pl_print_bools(text, attr->ints);
    else if (!dialect.vendor)
        print_tagged(text, attr);
    else if (attr->kind == PL_ATTR_OPAQUE)
        pl_text_add(text, attr->text);
    else
        pl_text_add(text, attr->kind == PL_ATTR_REAL ? "null" : PL_UNSUPPORTED_VALUE);
}

void pl_json_print_attrs(pl_text *text, pl_dialect dialect, const pl_attrs *attrs)
{
    pl_text_add_char(text, '{');
    for (int i = 0; attrs && i < attrs->count; i++) {
        if (i)
            pl_text_add_char(text, ',');
        pl_json_print_string(text, attrs->at[i].key);
        pl_text_add_char(text, ':');
        pl_json_print_value(text, dialect, &attrs->at[i]);
    }
    pl_text_add_char(text, '}');
}

static const char *remaining_object(pl_json *json, const cJSON *node, const char *const *modelled,
                                    size_t modelled_count)
{
    cJSON *members = pl_json_members(json, node), *found[8];
    pl_json_pick(members, modelled, PL_MIN(modelled_count, PL_COUNT_OF(found)), found);
    pl_text text = {0};
    pl_text_add_char(&text, '{');
    for (const cJSON *member = members; member; member = member->next) {
        if (pl_json_is_used(member))
            continue;
        pl_text_add(&text, text.length > 1 ? "," : "");
        pl_json_print_string(&text, member->string);
        pl_text_add_char(&text, ':');
        pl_text_add(&text, pl_json_text(json, member));
    }
    pl_text_add_char(&text, '}');
    return pl_text_intern(&text);
}

static pl_attr residue_entry(pl_json *json, const cJSON *member, const char *opaque_text)
{
    const char *key = pl_intern_format(PL_JSON_RESIDUE "%s", member->string);
    if (opaque_text)
        return pl_attr_opaque(key, opaque_text);
    if (pl_json_is_array(json, member) || pl_json_is_object(json, member))
        return pl_attr_opaque(key, pl_json_text(json, member));
    return read_value(json, (pl_dialect){.vendor = true}, key, member);
}

static uint64_t member_key(const pl_json *json, const cJSON *member)
{
    return pl_json_key(json, member, pl_hash_bytes(member->string, strlen(member->string)));
}

const pl_attrs *pl_json_residue(pl_json *json, const cJSON *members, const cJSON *shared,
                                const char *const *modelled, size_t modelled_count)
{
    uint64_t key = PL_USE_RESIDUE;
    for (const cJSON *member = members; member; member = member->next) {
        if (!pl_json_is_used(member) || member == shared)
            key = pl_hash_mix(key, member_key(json, member));
    }
    const pl_attrs *residue = pl_map_get(&json->known, key);
    if (residue || key == PL_USE_RESIDUE)
        return residue;
    pl_attr_list items = {0};
    for (const cJSON *member = members; member; member = member->next) {
        if (pl_json_is_used(member) && member != shared)
            continue;
        uint64_t entry_key = member_key(json, member);
        pl_attr *entry = pl_map_get(&json->known, entry_key);
        if (!entry) {
            entry = PL_ARENA_NEW(&json->arena, pl_attr, 1);
            *entry = residue_entry(
                json, member,
                member == shared ? remaining_object(json, member, modelled, modelled_count) : NULL);
            pl_map_put(&json->known, entry_key, entry);
        }
        PL_PUSH(&items, *entry);
    }
    residue = pl_attrs_of(items.at, (int)items.count);
    PL_VEC_FREE(&items);
    pl_map_put(&json->known, key, residue);
    return residue;
}
