#include "match/walk.h"

#include "ir/opaque.h"

#include <inttypes.h>

/* A CALL's word for a DDR tensor is this plus the raw magic. */
#define BUFFER_WORD ((int64_t)1 << 62)

static bool is_buffer_word(int64_t value)
{
    return value >= BUFFER_WORD && value - BUFFER_WORD <= INT32_MAX;
}

/* Splits sym_<m>_dim_<k>, giving the rest after m, or NULL for any other name. */
static const char *split_symbol(const char *name, int64_t *number)
{
    if (!pl_starts_with(name, "sym_"))
        return NULL;
    char *rest;
    *number = strtoll(name + strlen("sym_"), &rest, 10);
    return pl_starts_with(rest, "_dim_") ? rest : NULL;
}

static uint64_t int_label(int64_t value)
{
    return pl_hash_mix(PL_SYM_INT, (uint64_t)(is_buffer_word(value) ? BUFFER_WORD : value));
}

static uint64_t sym_label(const pl_sym *sym)
{
    if (sym->kind == PL_SYM_INT)
        return int_label(sym->value);
    int64_t number;
    const char *rest = sym->kind == PL_SYM_NAME ? split_symbol(sym->name, &number) : NULL;
    if (rest)
        return pl_hash_bytes(rest, strlen(rest));
    uint64_t label = pl_hash_mix(sym->kind, pl_interned_hash(sym->name) + (uint64_t)sym->value);
    for (int i = 0; i < sym->count; i++)
        label = pl_hash_mix(label, sym_label(sym->args[i]));
    return label;
}

uint64_t pl_syms_label(pl_map *cache, const pl_syms *list)
{
    int64_t label = pl_map_get_index(cache, PL_KEY(list));
    if (label < 0) {
        uint64_t hash = 0;
        for (int i = 0; i < list->count; i++)
            hash = pl_hash_mix(hash, sym_label(list->at[i]));
        label = (int64_t)(hash >> 2);
        pl_map_put_index(cache, PL_KEY(list), label);
    }
    return (uint64_t)label;
}

bool pl_walk_same_sym(const pl_walk *w, const pl_sym *a, const pl_sym *b)
{
    if (w->numbering->same_run || a->kind != b->kind || a->count != b->count)
        return a == b;
    if (a->kind == PL_SYM_INT && is_buffer_word(a->value) && is_buffer_word(b->value))
        return pl_walk_same_number(w, PL_NUMBER_CALL_BUFFER, a->value, b->value);
    if (a->kind == PL_SYM_NAME) {
        int64_t m, n;
        const char *rest_a = split_symbol(a->name, &m), *rest_b = split_symbol(b->name, &n);
        if (rest_a && rest_b)
            return strcmp(rest_a, rest_b) == 0 && pl_walk_same_number(w, PL_NUMBER_SYMBOL, m, n);
    }
    bool same = a->name == b->name && a->value == b->value;
    for (int i = 0; same && i < a->count; i++)
        same = pl_walk_same_sym(w, a->args[i], b->args[i]);
    return same;
}

bool pl_walk_same_syms(const pl_walk *w, const pl_syms *a, const pl_syms *b)
{
    if (!a || !b || w->numbering->same_run || a->count != b->count)
        return a == b;
    bool same = true;
    for (int i = 0; same && i < a->count; i++)
        same = pl_walk_same_sym(w, a->at[i], b->at[i]);
    return same;
}

void pl_walk_describe_as(pl_walk *w, pl_change_kind kind, const char *topic, const char *field,
                         const char *before, const char *after)
{
    field =
        w->owner ? pl_intern_format("%s %d %s", w->owner, w->owner_index, field) : pl_intern(field);
    PL_PUSH(w->changes, (pl_change){kind, field, pl_intern(topic), before, after});
}

const char *pl_number_text(int64_t value)
{
    return pl_intern_format("%" PRId64, value);
}

static const char *range_text(pl_range range)
{
    return range.end <= 0 ? NULL
                          : pl_intern_format("[%" PRId64 ", %" PRId64 ")", range.start, range.end);
}

void pl_walk_range(pl_walk *w, pl_change_kind kind, const char *topic, pl_range a, pl_range b)
{
    if (!pl_walk_hashed(w, kind, pl_hash_mix((uint64_t)a.start, (uint64_t)a.end)) &&
        (a.start != b.start || a.end != b.end) && (a.end > 0 || b.end > 0) &&
        pl_walk_found(w, kind))
        pl_walk_describe(w, kind, topic, range_text(a), range_text(b));
}

void pl_walk_number(pl_walk *w, pl_number_kind number, const char *topic, int64_t a, int64_t b)
{
    if (pl_walk_hashed(w, PL_CHANGE_PLACE, a >= 0) || (a < 0 && b < 0))
        return;
    bool same = a >= 0 && b >= 0 && pl_walk_same_number(w, number, a, b);
    if (same && (a == b || !w->numbering->same_run))
        return;
    pl_change_kind kind = same ? PL_CHANGE_ANNOTATION : PL_CHANGE_PLACE;
    if (!pl_walk_found(w, kind))
        return;
    const char *after = b < 0 ? NULL : pl_number_text(b);
    pl_walk_describe(w, kind, same ? pl_intern_format("%s number", topic) : topic,
                     a < 0 ? NULL : pl_number_text(a),
                     a == b ? pl_intern_format("another %s", after) : after);
}

const char *pl_axis_field(const char *topic, int axis, int rank)
{
    if (rank == 1)
        return topic;
    if (axis >= rank - 2)
        return pl_intern_format("%s %s", axis == rank - 1 ? "column" : "row", topic);
    return pl_intern_format("axis %d %s", axis, topic);
}

bool pl_walk_syms(pl_walk *w, pl_change_kind kind, const char *topic, const pl_syms *a,
                  const pl_syms *b)
{
    if (w->cache)
        return !pl_walk_hashed(w, kind, a ? pl_syms_label(w->cache, a) : 0);
    if (pl_walk_same_syms(w, a, b))
        return false;
    if (!pl_walk_found(w, kind))
        return true;
    if (!a || !b || a->count != b->count) {
        pl_walk_describe(w, kind, topic, a ? pl_syms_text(a) : NULL, b ? pl_syms_text(b) : NULL);
        return true;
    }
    for (int axis = 0; axis < a->count; axis++)
        if (!pl_walk_same_sym(w, a->at[axis], b->at[axis]))
            pl_walk_describe_as(w, kind, topic, pl_axis_field(topic, axis, a->count),
                                pl_sym_text(a->at[axis]), pl_sym_text(b->at[axis]));
    return true;
}

static const pl_syms *effective(pl_either list)
{
    return list.symbolic || !list.fixed ? list.symbolic : pl_syms_from_ints(list.fixed);
}

bool pl_walk_either(pl_walk *w, pl_change_kind kind, const char *topic, pl_either a, pl_either b)
{
    if (!a.symbolic && !b.symbolic &&
        (pl_walk_hashed(w, kind, pl_interned_hash(a.fixed)) || a.fixed == b.fixed))
        return false;
    if (pl_walk_syms(w, kind, topic, effective(a), effective(b)))
        return true;
    if (!a.symbolic != !b.symbolic)
        pl_walk_syms(w, PL_CHANGE_ANNOTATION,
                     w->changes ? pl_intern_format("stated %s", topic) : "", a.symbolic,
                     b.symbolic);
    return false;
}

void pl_walk_offset(pl_walk *w, pl_change_kind kind, const char *topic, pl_either a, pl_either b)
{
    if (!pl_walk_either(w, kind, topic, a, b) && a.symbolic && b.symbolic && a.fixed && b.fixed)
        pl_walk_ints(w, kind, "static offset", a.fixed, b.fixed);
}

/* Text files carry no types, so numbers of different kinds are compared by value. */
static bool attr_number(const pl_attr *attr, double *value)
{
    bool real = attr->kind == PL_ATTR_REAL ||
                (attr->kind == PL_ATTR_SCALAR && pl_dtype_is_float(attr->dtype));
    if (!real && attr->kind != PL_ATTR_INT && attr->kind != PL_ATTR_BOOL &&
        attr->kind != PL_ATTR_SCALAR)
        return false;
    *value = real ? attr->real : (double)attr->integer;
    return true;
}

static const char *attr_text(const pl_attr *attr, bool typed)
{
    if (!attr)
        return NULL;
    pl_text text = {0};
    pl_attr_print(&text, attr);
    if (typed)
        pl_text_printf(&text, " (%s)", pl_dtype_name(attr->dtype));
    return pl_text_intern(&text);
}

/* PyPTO's text gives a scalar as a bare number of six digits. */
static bool is_printed_form(const pl_attr *bare, const pl_attr *scalar)
{
    return bare->kind == PL_ATTR_REAL && scalar->kind == PL_ATTR_SCALAR &&
           pl_dtype_is_float(scalar->dtype) &&
           strtod(pl_intern_format("%g", scalar->real), NULL) == bare->real;
}

static bool same_attr(const pl_walk *w, const pl_attr *a, const pl_attr *b)
{
    double x, y;
    if (a->kind != b->kind)
        return attr_number(a, &x) && attr_number(b, &y)
                   ? x == y || is_printed_form(a, b) || is_printed_form(b, a)
                   : attr_text(a, false) == attr_text(b, false);
    if (a->kind == PL_ATTR_SYM)
        return pl_walk_same_sym(w, a->sym, b->sym);
    if (a->kind == PL_ATTR_SYMS)
        return pl_walk_same_syms(w, a->syms, b->syms);
    return a->integer == b->integer && (a->kind != PL_ATTR_SCALAR || a->dtype == b->dtype);
}

static uint64_t attr_label(pl_map *cache, const pl_attr *attr)
{
    double value;
    if (attr_number(attr, &value))
        return pl_hash_bytes(&value, sizeof value);
    if (attr->kind == PL_ATTR_SYM)
        return sym_label(attr->sym);
    return attr->kind == PL_ATTR_SYMS ? pl_syms_label(cache, attr->syms)
                                      : pl_interned_hash(attr->text);
}

uint64_t pl_attrs_label(const pl_attrs *attrs, pl_map *cache)
{
    int64_t label = attrs ? pl_map_get_index(cache, PL_KEY(attrs)) : 0;
    if (label < 0) {
        uint64_t hash = 0;
        for (const pl_attr *attr = attrs->at; attr < attrs->at + attrs->count; attr++)
            if (!pl_attr_is_annotation(attr->key))
                hash += pl_hash_mix(pl_interned_hash(attr->key), attr_label(cache, attr));
        label = (int64_t)(hash >> 2);
        pl_map_put_index(cache, PL_KEY(attrs), label);
    }
    return (uint64_t)label;
}

static const char *detail_text(const pl_attr *attr)
{
    if (!attr || strcmp(attr->key, PL_KEY_ORIGINALS) != 0)
        return attr_text(attr, false);
    return pl_op_originals_text(&(pl_op){.extra = pl_attrs_of(attr, 1)});
}

static void compare_attr(pl_walk *w, pl_change_kind kind, const pl_attr *a, const pl_attr *b)
{
    const char *key = a ? a->key : b->key;
    if (a && b ? same_attr(w, a, b) : w->abridged)
        return;
    if (w->opaque && kind == PL_CHANGE_ANNOTATION) {
        if (pl_starts_with(key, PL_DETAIL) && pl_walk_found(w, PL_CHANGE_TENSOR))
            pl_walk_describe(w, PL_CHANGE_TENSOR, key + strlen(PL_DETAIL), detail_text(a),
                             detail_text(b));
        return;
    }
    /* Keys that a reader only kept start with their notation. "static" repeats other keys. */
    if (kind == PL_CHANGE_ANNOTATION && strchr(key, '.'))
        key = strchr(key, '.') + 1;
    if (kind == PL_CHANGE_ANNOTATION && !strcmp(key, "static"))
        return;
    if (pl_attr_is_annotation(key))
        kind = PL_CHANGE_ANNOTATION;
    bool retyped =
        a && b && a->kind == PL_ATTR_SCALAR && b->kind == a->kind && a->dtype != b->dtype;
    if (pl_walk_found(w, kind))
        pl_walk_describe(w, kind, key, attr_text(a, retyped), attr_text(b, retyped));
}

void pl_walk_attrs(pl_walk *w, pl_change_kind kind, const pl_attrs *a, const pl_attrs *b)
{
    if (w->cache) {
        pl_walk_hashed(w, kind, kind == PL_CHANGE_ANNOTATION ? 0 : pl_attrs_label(a, w->cache));
        return;
    }
    if (a == b && (w->numbering->same_run || kind == PL_CHANGE_ANNOTATION))
        return;
    int count_a = a ? a->count : 0, count_b = b ? b->count : 0;
    for (int i = 0, j = 0; i < count_a || j < count_b;) {
        int order = i == count_a                   ? 1
                    : j == count_b                 ? -1
                    : a->at[i].key == b->at[j].key ? 0
                                                   : strcmp(a->at[i].key, b->at[j].key);
        const pl_attr *left = order <= 0 ? &a->at[i++] : NULL;
        compare_attr(w, kind, left, order >= 0 ? &b->at[j++] : NULL);
    }
}
