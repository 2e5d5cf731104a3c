#include "ir/attrs.h"

#include "base/map.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

static bool holds_text(const pl_attr *attr)
{
    return attr->kind == PL_ATTR_STRING || attr->kind == PL_ATTR_OPAQUE;
}

static uint64_t value_hash(const pl_attr *attr)
{
    return attr->kind >= PL_ATTR_STRING ? pl_interned_hash(attr->text) : (uint64_t)attr->integer;
}

/* Inserts from the end, which costs nothing for the sorted lists that files hold. */
static void insert(pl_attrs *set, pl_attr attr)
{
    int at = set->count, order = 1;
    while (at > 0 && (order = strcmp(set->at[at - 1].key, attr.key)) > 0)
        at--;
    if (order == 0) {
        set->at[at - 1] = attr;
        return;
    }
    memmove(&set->at[at + 1], &set->at[at], (size_t)(set->count++ - at) * sizeof attr);
    set->at[at] = attr;
}

static const pl_attrs *merge(const pl_attrs *base, const char *dropped, const pl_attr *items,
                             int count)
{
    int base_count = base ? base->count : 0;
    pl_attrs *set = pl_alloc(1, sizeof *set + (size_t)(base_count + count) * sizeof(pl_attr));
    for (int i = 0; i < base_count; i++)
        if (!dropped || strcmp(base->at[i].key, dropped) != 0)
            set->at[set->count++] = base->at[i];
    for (int i = 0; i < count; i++) {
        pl_attr attr = items[i];
        attr.key = pl_intern(attr.key);
        if (holds_text(&attr))
            attr.text = pl_intern(attr.text);
        if (attr.kind != PL_ATTR_SCALAR)
            attr.dtype = PL_DTYPE_UNKNOWN;
        insert(set, attr);
    }
    uint64_t hash = 0;
    for (int i = 0; i < set->count; i++) {
        const pl_attr *attr = &set->at[i];
        hash = pl_hash_mix(hash, pl_interned_hash(attr->key) + attr->kind * 64 + attr->dtype);
        hash = pl_hash_mix(hash, value_hash(attr));
    }
    size_t size = sizeof *set + (size_t)set->count * sizeof(pl_attr);
    const pl_attrs *interned = set->count ? pl_intern_bytes(set, size, hash) : NULL;
    free(set);
    return interned;
}

const pl_attrs *pl_attrs_of(const pl_attr *items, int count)
{
    return count ? merge(NULL, NULL, items, count) : NULL;
}

const pl_attrs *pl_attrs_with(const pl_attrs *attrs, pl_attr attr)
{
    return merge(attrs, NULL, &attr, 1);
}

const pl_attrs *pl_attrs_without(const pl_attrs *attrs, const char *key)
{
    return pl_attrs_find(attrs, key) ? merge(attrs, key, NULL, 0) : attrs;
}

pl_attr pl_attr_int(const char *key, int64_t value)
{
    return (pl_attr){key, PL_ATTR_INT, .integer = value};
}

pl_attr pl_attr_bool(const char *key, bool value)
{
    return (pl_attr){key, PL_ATTR_BOOL, .integer = value};
}

pl_attr pl_attr_real(const char *key, double value)
{
    return (pl_attr){key, PL_ATTR_REAL, .real = value};
}

pl_attr pl_attr_scalar(const char *key, pl_dtype dtype, double value)
{
    if (pl_dtype_is_float(dtype))
        return (pl_attr){key, PL_ATTR_SCALAR, dtype, .real = value};
    return (pl_attr){key, PL_ATTR_SCALAR, dtype, .integer = pl_real_to_int(value)};
}

pl_attr pl_attr_string(const char *key, const char *value)
{
    return (pl_attr){key, PL_ATTR_STRING, .text = value};
}

pl_attr pl_attr_ints(const char *key, const pl_ints *value)
{
    return (pl_attr){key, PL_ATTR_INTS, .ints = value};
}

pl_attr pl_attr_sym(const char *key, const pl_sym *value)
{
    return (pl_attr){key, PL_ATTR_SYM, .sym = value};
}

pl_attr pl_attr_syms(const char *key, const pl_syms *value)
{
    return (pl_attr){key, PL_ATTR_SYMS, .syms = value};
}

pl_attr pl_attr_opaque(const char *key, const char *text)
{
    return (pl_attr){key, PL_ATTR_OPAQUE, .text = text};
}

const pl_attr *pl_attrs_find(const pl_attrs *attrs, const char *key)
{
    for (int low = 0, high = attrs ? attrs->count : 0; low < high;) {
        int middle = (low + high) / 2, order = strcmp(attrs->at[middle].key, key);
        if (order == 0)
            return &attrs->at[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool holds_real(const pl_attr *attr)
{
    return attr->kind == PL_ATTR_REAL ||
           (attr->kind == PL_ATTR_SCALAR && pl_dtype_is_float(attr->dtype));
}

static bool read_integer(const pl_attr *attr, int64_t *value)
{
    if (attr->kind == PL_ATTR_SYM)
        return pl_sym_is_int(attr->sym, value);
    if (attr->kind > PL_ATTR_SCALAR)
        return false;
    *value = holds_real(attr) ? pl_real_to_int(attr->real) : attr->integer;
    return true;
}

bool pl_attrs_number(const pl_attrs *attrs, const char *key, double *value)
{
    const pl_attr *attr = pl_attrs_find(attrs, key);
    int64_t integer;
    if (!attr || !read_integer(attr, &integer))
        return false;
    *value = holds_real(attr)           ? attr->real
             : attr->dtype == PL_UINT64 ? (double)(uint64_t)integer
                                        : (double)integer;
    return true;
}

int64_t pl_attrs_int(const pl_attrs *attrs, const char *key, int64_t fallback)
{
    const pl_attr *attr = pl_attrs_find(attrs, key);
    int64_t value;
    return attr && read_integer(attr, &value) ? value : fallback;
}

double pl_attrs_real(const pl_attrs *attrs, const char *key, double fallback)
{
    pl_attrs_number(attrs, key, &fallback);
    return fallback;
}

bool pl_attrs_flag(const pl_attrs *attrs, const char *key)
{
    return pl_attrs_int(attrs, key, 0) != 0;
}

const char *pl_attrs_string(const pl_attrs *attrs, const char *key)
{
    const pl_attr *attr = pl_attrs_find(attrs, key);
    if (attr && attr->kind == PL_ATTR_SYM && attr->sym->kind == PL_SYM_NAME)
        return attr->sym->name;
    return attr && attr->kind == PL_ATTR_STRING ? attr->text : NULL;
}

const pl_ints *pl_attrs_ints(const pl_attrs *attrs, const char *key)
{
    const pl_attr *attr = pl_attrs_find(attrs, key);
    if (attr && attr->kind == PL_ATTR_SYMS)
        return pl_syms_to_ints(attr->syms);
    return attr && (attr->kind == PL_ATTR_INTS || attr->kind == PL_ATTR_BOOLS) ? attr->ints : NULL;
}

const pl_sym *pl_attrs_sym(const pl_attrs *attrs, const char *key)
{
    const pl_attr *attr = pl_attrs_find(attrs, key);
    int64_t value;
    if (attr && attr->kind == PL_ATTR_SYM)
        return attr->sym;
    return attr && read_integer(attr, &value) ? pl_sym_int(value) : NULL;
}

const pl_syms *pl_attrs_syms(const pl_attrs *attrs, const char *key)
{
    const pl_attr *attr = pl_attrs_find(attrs, key);
    return attr && attr->kind == PL_ATTR_SYMS ? attr->syms
                                              : pl_syms_from_ints(pl_attrs_ints(attrs, key));
}

void pl_attr_print(pl_text *text, const pl_attr *attr)
{
    if (holds_real(attr))
        pl_text_add_real(text, attr->real);
    else if (holds_text(attr))
        pl_text_add(text, attr->text);
    else if (attr->kind == PL_ATTR_INTS || attr->kind == PL_ATTR_BOOLS)
        pl_text_add(text, pl_ints_text(attr->ints));
    else if (attr->kind == PL_ATTR_SYM)
        pl_sym_print(text, attr->sym);
    else if (attr->kind == PL_ATTR_SYMS)
        pl_text_add(text, pl_syms_text(attr->syms));
    else if (attr->kind == PL_ATTR_BOOL)
        pl_text_add(text, attr->integer ? "true" : "false");
    else if (attr->dtype == PL_UINT64)
        pl_text_add_unsigned(text, (uint64_t)attr->integer);
    else
        pl_text_add_int(text, attr->integer);
}

bool pl_attr_is_annotation(const char *key)
{
    static const char *const keys[] = {
        "IS_CUBE",  "IS_GLOBAL_INPUT", "GmTensorParamIdxInCallFunc", "gm_tensor_param_idx_in_call",
        "last_use", "origins",         "reduce_copy_pre_subgraph_id"};
    static const char *const endings[] = {"_hashOrder", "_subgraphCount", "_combine_axis"};
    for (size_t i = 0; i < PL_COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    for (size_t i = 0; i < PL_COUNT_OF(endings); i++)
        if (pl_ends_with(key, endings[i]))
            return true;
    return false;
}
