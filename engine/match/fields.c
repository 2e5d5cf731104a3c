/* One walk over the fields of two ops serves comparing, describing and, with an op on both sides,
 * hashing, so the three cannot disagree about what counts. */
#include "match/fields.h"

#include "ir/opaque.h"
#include "ops/ops.h"

#include <inttypes.h>

/* A CALL's word for a DDR tensor is this plus the raw magic. */
#define BUFFER_WORD ((int64_t)1 << 62)

typedef struct walk {
    const pl_numbering *numbering;
    pl_change_list *changes;
    unsigned kinds;
    pl_map *cache; /* set when hashing */
    uint64_t label;
    const char *owner; /* "input" or "output" while in an operand that needs naming */
    int owner_index;
    bool opaque;   /* both ops are */
    bool abridged; /* one side leaves attributes out, so only those of both are compared */
} walk;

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

static uint64_t syms_label(pl_map *cache, const pl_syms *list)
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

static bool same_number(const walk *w, pl_number_kind kind, int64_t before, int64_t after)
{
    return w->numbering->same(w->numbering->context, kind, before, after);
}

static bool same_sym(const walk *w, const pl_sym *a, const pl_sym *b)
{
    if (w->numbering->same_run || a->kind != b->kind || a->count != b->count)
        return a == b;
    if (a->kind == PL_SYM_INT && is_buffer_word(a->value) && is_buffer_word(b->value))
        return same_number(w, PL_NUMBER_CALL_BUFFER, a->value, b->value);
    if (a->kind == PL_SYM_NAME) {
        int64_t m, n;
        const char *rest_a = split_symbol(a->name, &m), *rest_b = split_symbol(b->name, &n);
        if (rest_a && rest_b)
            return strcmp(rest_a, rest_b) == 0 && same_number(w, PL_NUMBER_SYMBOL, m, n);
    }
    bool same = a->name == b->name && a->value == b->value;
    for (int i = 0; same && i < a->count; i++)
        same = same_sym(w, a->args[i], b->args[i]);
    return same;
}

static bool same_syms(const walk *w, const pl_syms *a, const pl_syms *b)
{
    if (!a || !b || w->numbering->same_run || a->count != b->count)
        return a == b;
    bool same = true;
    for (int i = 0; same && i < a->count; i++)
        same = same_sym(w, a->at[i], b->at[i]);
    return same;
}

/* When hashing, takes the value and tells the caller to stop there. */
static bool hashed(walk *w, pl_change_kind kind, uint64_t value)
{
    if (w->cache && kind != PL_CHANGE_ANNOTATION)
        w->label = pl_hash_mix(w->label, value);
    return w->cache != NULL;
}

/* Counts a change, and tells whether its words are wanted too. */
static bool found(walk *w, pl_change_kind kind)
{
    w->kinds |= kind;
    return w->changes != NULL;
}

static void describe_as(walk *w, pl_change_kind kind, const char *topic, const char *field,
                        const char *before, const char *after)
{
    field =
        w->owner ? pl_intern_format("%s %d %s", w->owner, w->owner_index, field) : pl_intern(field);
    PL_PUSH(w->changes, (pl_change){kind, field, pl_intern(topic), before, after});
}

static void describe(walk *w, pl_change_kind kind, const char *topic, const char *before,
                     const char *after)
{
    describe_as(w, kind, topic, topic, before, after);
}

/* Both are interned or NULL. */
static void compare_text(walk *w, pl_change_kind kind, const char *topic, const char *a,
                         const char *b)
{
    if (!hashed(w, kind, pl_interned_hash(a)) && a != b && found(w, kind))
        describe(w, kind, topic, a, b);
}

static const char *number_text(int64_t value)
{
    return pl_intern_format("%" PRId64, value);
}

static const char *dtype_text(int64_t value)
{
    return pl_intern(pl_dtype_name((pl_dtype)value));
}

static const char *layout_text(int64_t value)
{
    return pl_intern(pl_layout_name((pl_layout)value));
}

static const char *memory_text(int64_t value)
{
    return value == PL_MEM_UNKNOWN ? NULL : pl_intern(pl_memory_name((pl_memory)value));
}

static const char *pipe_text(int64_t value)
{
    return pl_intern(pl_pipe_name((pl_pipe)value));
}

static void compare_int(walk *w, pl_change_kind kind, const char *topic, int64_t a, int64_t b,
                        const char *(*text)(int64_t))
{
    if (!hashed(w, kind, (uint64_t)a) && a != b && found(w, kind))
        describe(w, kind, topic, text(a), text(b));
}

static void compare_ints(walk *w, pl_change_kind kind, const char *topic, const pl_ints *a,
                         const pl_ints *b)
{
    if (!hashed(w, kind, pl_interned_hash(a)) && a != b && found(w, kind))
        describe(w, kind, topic, a ? pl_ints_text(a) : NULL, b ? pl_ints_text(b) : NULL);
}

static const char *range_text(pl_range range)
{
    return range.end <= 0 ? NULL
                          : pl_intern_format("[%" PRId64 ", %" PRId64 ")", range.start, range.end);
}

static void compare_range(walk *w, pl_change_kind kind, const char *topic, pl_range a, pl_range b)
{
    if (!hashed(w, kind, pl_hash_mix((uint64_t)a.start, (uint64_t)a.end)) &&
        (a.start != b.start || a.end != b.end) && (a.end > 0 || b.end > 0) && found(w, kind))
        describe(w, kind, topic, range_text(a), range_text(b));
}

/* A number that is negative until it is assigned. */
static void compare_number(walk *w, pl_number_kind number, const char *topic, int64_t a, int64_t b)
{
    if (hashed(w, PL_CHANGE_PLACE, a >= 0) || (a < 0 && b < 0))
        return;
    bool same = a >= 0 && b >= 0 && same_number(w, number, a, b);
    if (same && (a == b || !w->numbering->same_run))
        return;
    pl_change_kind kind = same ? PL_CHANGE_ANNOTATION : PL_CHANGE_PLACE;
    if (!found(w, kind))
        return;
    const char *after = b < 0 ? NULL : number_text(b);
    describe(w, kind, same ? pl_intern_format("%s number", topic) : topic,
             a < 0 ? NULL : number_text(a), a == b ? pl_intern_format("another %s", after) : after);
}

static const char *axis_field(const char *topic, int axis, int rank)
{
    if (rank == 1)
        return topic;
    if (axis >= rank - 2)
        return pl_intern_format("%s %s", axis == rank - 1 ? "column" : "row", topic);
    return pl_intern_format("axis %d %s", axis, topic);
}

/* Axis by axis where the ranks agree. Returns whether the lists differ. */
static bool compare_syms(walk *w, pl_change_kind kind, const char *topic, const pl_syms *a,
                         const pl_syms *b)
{
    if (w->cache)
        return !hashed(w, kind, a ? syms_label(w->cache, a) : 0);
    if (same_syms(w, a, b))
        return false;
    if (!found(w, kind))
        return true;
    if (!a || !b || a->count != b->count) {
        describe(w, kind, topic, a ? pl_syms_text(a) : NULL, b ? pl_syms_text(b) : NULL);
        return true;
    }
    for (int axis = 0; axis < a->count; axis++)
        if (!same_sym(w, a->at[axis], b->at[axis]))
            describe_as(w, kind, topic, axis_field(topic, axis, a->count), pl_sym_text(a->at[axis]),
                        pl_sym_text(b->at[axis]));
    return true;
}

/* A list that is symbolic if it has that form, else static. */
typedef struct either {
    const pl_syms *symbolic;
    const pl_ints *fixed;
} either;

static const pl_syms *effective(either list)
{
    return list.symbolic || !list.fixed ? list.symbolic : pl_syms_from_ints(list.fixed);
}

static bool compare_either(walk *w, pl_change_kind kind, const char *topic, either a, either b)
{
    if (!a.symbolic && !b.symbolic &&
        (hashed(w, kind, pl_interned_hash(a.fixed)) || a.fixed == b.fixed))
        return false;
    if (compare_syms(w, kind, topic, effective(a), effective(b)))
        return true;
    if (!a.symbolic != !b.symbolic)
        compare_syms(w, PL_CHANGE_ANNOTATION,
                     w->changes ? pl_intern_format("stated %s", topic) : "", a.symbolic,
                     b.symbolic);
    return false;
}

static void compare_offset(walk *w, pl_change_kind kind, const char *topic, either a, either b)
{
    if (!compare_either(w, kind, topic, a, b) && a.symbolic && b.symbolic && a.fixed && b.fixed)
        compare_ints(w, kind, "static offset", a.fixed, b.fixed);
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

static bool same_attr(const walk *w, const pl_attr *a, const pl_attr *b)
{
    double x, y;
    if (a->kind != b->kind)
        return attr_number(a, &x) && attr_number(b, &y)
                   ? x == y
                   : attr_text(a, false) == attr_text(b, false);
    if (a->kind == PL_ATTR_SYM)
        return same_sym(w, a->sym, b->sym);
    if (a->kind == PL_ATTR_SYMS)
        return same_syms(w, a->syms, b->syms);
    return a->integer == b->integer && (a->kind != PL_ATTR_SCALAR || a->dtype == b->dtype);
}

static uint64_t attr_label(pl_map *cache, const pl_attr *attr)
{
    double value;
    if (attr_number(attr, &value))
        return pl_hash_bytes(&value, sizeof value);
    if (attr->kind == PL_ATTR_SYM)
        return sym_label(attr->sym);
    return attr->kind == PL_ATTR_SYMS ? syms_label(cache, attr->syms)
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

static void compare_attr(walk *w, pl_change_kind kind, const pl_attr *a, const pl_attr *b)
{
    const char *key = a ? a->key : b->key;
    if (a && b ? same_attr(w, a, b) : w->abridged)
        return;
    if (w->opaque && kind == PL_CHANGE_ANNOTATION) {
        if (pl_starts_with(key, PL_DETAIL) && found(w, PL_CHANGE_TENSOR))
            describe(w, PL_CHANGE_TENSOR, key + strlen(PL_DETAIL), detail_text(a), detail_text(b));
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
    if (found(w, kind))
        describe(w, kind, key, attr_text(a, retyped), attr_text(b, retyped));
}

static void compare_attrs(walk *w, pl_change_kind kind, const pl_attrs *a, const pl_attrs *b)
{
    if (w->cache) {
        hashed(w, kind, kind == PL_CHANGE_ANNOTATION ? 0 : pl_attrs_label(a, w->cache));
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

static const char *argument_name(const pl_tensor *tensor)
{
    return tensor->is_incast || tensor->is_outcast ? tensor->raw->symbol : NULL;
}

static pl_range storage_range(const pl_storage *storage)
{
    int64_t end;
    if (!storage->assigned || __builtin_add_overflow(storage->start, storage->length, &end))
        return (pl_range){0};
    return (pl_range){storage->start, end};
}

static void compare_tensor(walk *w, const pl_tensor *a, const pl_tensor *b)
{
    const pl_change_kind kind = PL_CHANGE_TENSOR, note = PL_CHANGE_ANNOTATION;
    compare_int(w, kind, "dtype", a->raw->dtype, b->raw->dtype, dtype_text);
    if (!w->opaque || (a->shape && b->shape))
        compare_ints(w, kind, "shape", a->shape, b->shape);
    if (w->opaque) {
        compare_attrs(w, note, a->extra, b->extra);
        return;
    }
    if (a->valid_shape || b->valid_shape)
        compare_either(w, kind, "valid shape", (either){a->valid_shape, a->shape},
                       (either){b->valid_shape, b->shape});
    if (a->raw->shape != a->shape || b->raw->shape != b->shape)
        compare_ints(w, kind, "raw shape", a->raw->shape, b->raw->shape);
    compare_offset(w, kind, "tensor offset", (either){a->dyn_offset, a->offset},
                   (either){b->dyn_offset, b->offset});
    compare_int(w, kind, "layout", a->raw->layout, b->raw->layout, layout_text);
    compare_int(w, kind, "memory", a->memory, b->memory, memory_text);
    compare_text(w, kind, "argument", argument_name(a), argument_name(b));

    compare_number(w, PL_NUMBER_BUFFER, "buffer", pl_raw_buffer(a->raw), pl_raw_buffer(b->raw));
    compare_number(w, PL_NUMBER_ALLOCATION, "mem_id", a->mem_id, b->mem_id);
    compare_range(w, PL_CHANGE_PLACE, "address", a->mem_range, b->mem_range);
    compare_range(w, PL_CHANGE_PLACE, "workspace", storage_range(&a->storage),
                  storage_range(&b->storage));
    if (a->storage.assigned && b->storage.assigned)
        compare_number(w, PL_NUMBER_STORAGE, "storage", a->storage.id, b->storage.id);

    if (a->wanted_memory != a->memory || b->wanted_memory != b->memory)
        compare_int(w, note, "wanted memory", a->wanted_memory, b->wanted_memory, memory_text);
    compare_range(w, note, "life_range", a->life_range, b->life_range);
    compare_attrs(w, note, a->extra, b->extra);
}

static const char *tensor_text(const pl_tensor *tensor, bool is_input)
{
    const pl_op *producer = is_input ? pl_tensor_producer(tensor) : NULL;
    if (producer ? pl_op_is_opaque(producer) : tensor->undeclared && tensor->raw->symbol)
        return pl_opaque_tensor_name(tensor);
    if (argument_name(tensor))
        return pl_intern_format("%%%" PRId64 " (%s)", tensor->magic, tensor->raw->symbol);
    if (!producer)
        return pl_intern_format("%%%" PRId64, tensor->magic);
    return pl_intern_format("%%%" PRId64 " (from %s !%" PRId64 ")", tensor->magic, producer->name,
                            producer->magic);
}

static bool same_input(const walk *w, const pl_op *a, int i, const pl_op *b, int j)
{
    return same_number(w, PL_NUMBER_INPUT, a->inputs[i]->magic, b->inputs[j]->magic);
}

static void compare_wiring(walk *w, bool is_input, int index, const pl_tensor *a,
                           const pl_tensor *b)
{
    if (w->cache ||
        (a && b &&
         same_number(w, is_input ? PL_NUMBER_INPUT : PL_NUMBER_OUTPUT, a->magic, b->magic)))
        return;
    pl_change_kind kind = a && b ? PL_CHANGE_WIRING : PL_CHANGE_OP;
    const char *topic = is_input ? "input" : "output";
    if (found(w, kind))
        describe_as(w, kind, topic, pl_intern_format("%s %d", topic, index),
                    a ? tensor_text(a, is_input) : NULL, b ? tensor_text(b, is_input) : NULL);
}

static const char *pair_text(const pl_op *op)
{
    return pl_intern_format("%s, %s", tensor_text(op->inputs[0], true),
                            tensor_text(op->inputs[1], true));
}

static void compare_inputs(walk *w, const pl_op *a, const pl_op *b)
{
    if (!w->cache && a->input_count == 2 && b->input_count == 2 && !same_input(w, a, 0, b, 0) &&
        same_input(w, a, 0, b, 1) && same_input(w, a, 1, b, 0)) {
        if (found(w, PL_CHANGE_OP))
            describe(w, PL_CHANGE_OP, "operand order", pair_text(a), pair_text(b));
        return;
    }
    hashed(w, PL_CHANGE_OP, (uint64_t)a->input_count);
    for (int i = 0; i < PL_MAX(a->input_count, b->input_count); i++) {
        const pl_tensor *x = i < a->input_count ? a->inputs[i] : NULL;
        const pl_tensor *y = i < b->input_count ? b->inputs[i] : NULL;
        compare_wiring(w, true, i, x, y);
        if (!x || !y || x->producers.count || y->producers.count)
            continue;
        w->owner = "input";
        w->owner_index = i;
        compare_tensor(w, x, y);
        w->owner = NULL;
    }
}

static void compare_outputs(walk *w, const pl_op *a, const pl_op *b)
{
    for (int i = 0; i < PL_MAX(a->output_count, b->output_count); i++) {
        const pl_tensor *x = i < a->output_count ? a->outputs[i] : NULL;
        const pl_tensor *y = i < b->output_count ? b->outputs[i] : NULL;
        compare_wiring(w, false, i, x, y);
        if (!x || !y)
            continue;
        w->owner = i > 0 ? "output" : NULL;
        w->owner_index = i;
        compare_tensor(w, x, y);
        w->owner = NULL;
    }
}

static pl_memory move_source(const pl_move *move)
{
    bool stated = move->kind == PL_MOVE_ASSEMBLE || move->kind == PL_MOVE_COPY_OUT ||
                  move->kind == PL_MOVE_CONVERT;
    return stated ? move->from : PL_MEM_UNKNOWN;
}

static pl_memory move_target(const pl_move *move)
{
    bool stated = move->kind == PL_MOVE_VIEW || move->kind == PL_MOVE_COPY_IN ||
                  move->kind == PL_MOVE_CONVERT;
    return stated ? move->to : PL_MEM_UNKNOWN;
}

static void compare_move(walk *w, const pl_move *a, const pl_move *b)
{
    const pl_change_kind kind = PL_CHANGE_OP;
    if (a->kind == PL_MOVE_NONE && b->kind == PL_MOVE_NONE)
        return;
    compare_offset(w, kind, "offset", (either){a->dyn_offset, a->offset},
                   (either){b->dyn_offset, b->offset});
    compare_syms(w, kind, "copied shape", a->shape, b->shape);
    compare_syms(w, kind, "addressed shape", a->raw_shape, b->raw_shape);
    compare_syms(w, kind, "valid window", a->valid_shape, b->valid_shape);
    compare_int(w, PL_CHANGE_TENSOR, "source memory", move_source(a), move_source(b), memory_text);
    compare_int(w, PL_CHANGE_TENSOR, "target memory", move_target(a), move_target(b), memory_text);
}

/* A tensor's group is its buffer, then its offset, shape, raw shape and maybe its valid shape. */
static void describe_word(walk *w, int group, int size, int index, const pl_sym *a, const pl_sym *b)
{
    static const char *const topics[] = {"offset", "shape", "raw shape", "valid shape"};
    int rank = size % 4 == 1 ? size / 4 : size % 3 == 1 ? size / 3 : 0;
    const char *topic = "word", *field = pl_intern_format("word %d", index);
    if (rank > 0 && index == 0) {
        topic = field = "buffer";
    } else if (rank > 0) {
        topic = topics[(index - 1) / rank];
        field = axis_field(topic, (index - 1) % rank, rank);
    }
    describe_as(w, PL_CHANGE_OP, topic, pl_intern_format("argument %d %s", group, field),
                pl_sym_text(a), pl_sym_text(b));
}

static void describe_words(walk *w, const pl_ints *sizes, const pl_syms *a, const pl_syms *b)
{
    if (!a || !b || a->count != b->count) {
        describe(w, PL_CHANGE_OP, "argument words", a ? number_text(a->count) : NULL,
                 b ? number_text(b->count) : NULL);
        return;
    }
    for (int word = 0, group = 0, start = 0; word < a->count; word++) {
        while (sizes && group < sizes->count && sizes->at[group] <= word - start)
            start += (int)PL_MAX(sizes->at[group], 0), group++;
        if (same_sym(w, a->at[word], b->at[word]))
            continue;
        if (sizes && group < sizes->count)
            describe_word(w, group, (int)PL_MIN(sizes->at[group], a->count), word - start,
                          a->at[word], b->at[word]);
        else
            describe_as(w, PL_CHANGE_OP, "word", pl_intern_format("word %d", word),
                        pl_sym_text(a->at[word]), pl_sym_text(b->at[word]));
    }
}

static void compare_call(walk *w, const pl_call *a, const pl_call *b)
{
    if (hashed(w, PL_CHANGE_OP, w->cache && a->words ? syms_label(w->cache, a->words) : 0))
        return;
    if (!same_number(w, PL_NUMBER_CALLEE, (int64_t)a->callee, (int64_t)b->callee) &&
        found(w, PL_CHANGE_OP))
        describe(w, PL_CHANGE_OP, "callee", pl_intern_format("%" PRIu64, a->callee),
                 pl_intern_format("%" PRIu64, b->callee));
    if (!same_syms(w, a->words, b->words)) {
        if (found(w, PL_CHANGE_OP))
            describe_words(w, a->group_sizes == b->group_sizes ? a->group_sizes : NULL, a->words,
                           b->words);
    } else if (a->linear && b->linear && !same_syms(w, a->linear, b->linear) &&
               found(w, PL_CHANGE_OP)) {
        describe_words(w, NULL, a->linear, b->linear);
    }
}

static const char *constant_text(const pl_constant *constant)
{
    if (!constant)
        return NULL;
    if (constant->device.count != 1)
        return pl_intern_format("data %016" PRIx64, constant->hash);
    pl_text text = {0};
    pl_text_add_real(&text, constant->device.values[0]);
    if (constant->ideal.values[0] != constant->device.values[0]) {
        pl_text_add(&text, " for ");
        pl_text_add_real(&text, constant->ideal.values[0]);
    }
    return pl_text_intern(&text);
}

static void compare_constant(walk *w, const pl_constant *a, const pl_constant *b)
{
    uint64_t x = a ? a->hash : 0, y = b ? b->hash : 0;
    if (!hashed(w, PL_CHANGE_OP, x) && x != y && found(w, PL_CHANGE_OP))
        describe(w, PL_CHANGE_OP, "value", constant_text(a), constant_text(b));
}

/* Token names hold magics, so only their number can be compared between runs. */
static int token_count(const char *tokens)
{
    int count = tokens && *tokens;
    for (; tokens && *tokens; tokens++)
        count += *tokens == ',';
    return count;
}

static const pl_attrs *without_listed_names(const pl_attrs *attrs)
{
    return pl_attrs_without(pl_attrs_without(attrs, PL_KEY_CONTROL_INPUTS), PL_KEY_SUBGRAPHS);
}

static void compare_own_attrs(walk *w, const pl_op *a, const pl_op *b)
{
    const char *stems =
        w->numbering->same_run ? NULL : pl_attrs_string(a->extra, PL_KEY_LISTED_STEMS);
    if (stems && stems == pl_attrs_string(b->extra, PL_KEY_LISTED_STEMS))
        compare_attrs(w, PL_CHANGE_OP, without_listed_names(a->attrs),
                      without_listed_names(b->attrs));
    else
        compare_attrs(w, PL_CHANGE_OP, a->attrs, b->attrs);
}

static void compare_op(walk *w, const pl_op *a, const pl_op *b)
{
    const pl_change_kind kind = PL_CHANGE_OP;
    compare_text(w, kind, "opcode", a->name, b->name);
    compare_inputs(w, a, b);
    compare_move(w, &a->move, &b->move);
    compare_own_attrs(w, a, b);
    compare_constant(w, a->constant, b->constant);
    if (a->opcode == PL_OP_CALL && b->opcode == PL_OP_CALL)
        compare_call(w, &a->call, &b->call);
    if (pl_op_has_trait(a, PL_SYNCS) && pl_op_has_trait(b, PL_SYNCS)) {
        compare_int(w, kind, "setting pipe", a->sync.setter, b->sync.setter, pipe_text);
        compare_int(w, kind, "waiting pipe", a->sync.waiter, b->sync.waiter, pipe_text);
        compare_int(w, PL_CHANGE_PLACE, "event", a->sync.event, b->sync.event, number_text);
    }
    /* An opaque op names its control inputs in an attribute. */
    if (!w->opaque) {
        compare_int(w, kind, "awaited tokens", token_count(a->awaited_tokens),
                    token_count(b->awaited_tokens), number_text);
        compare_int(w, kind, "produced tokens", token_count(a->produced_tokens),
                    token_count(b->produced_tokens), number_text);
    }
    compare_outputs(w, a, b);
    compare_number(w, PL_NUMBER_SUBGRAPH, "subgraph", a->subgraph, b->subgraph);
    compare_attrs(w, PL_CHANGE_ANNOTATION, a->extra, b->extra);
}

/* Keeps the order within each half. */
static void put_real_changes_first(pl_change_list *changes, size_t first)
{
    size_t next = first;
    for (size_t i = first; i < changes->count; i++) {
        pl_change change = changes->at[i];
        if (change.kind == PL_CHANGE_ANNOTATION)
            continue;
        memmove(&changes->at[next + 1], &changes->at[next], (i - next) * sizeof change);
        changes->at[next++] = change;
    }
}

unsigned pl_op_changes_under(const pl_numbering *numbering, const pl_op *before, const pl_op *after,
                             pl_change_list *changes)
{
    walk w = {.numbering = numbering, .changes = changes};
    w.opaque = pl_op_is_opaque(before) && pl_op_is_opaque(after);
    w.abridged = w.opaque && pl_attrs_flag(before->extra, PL_KEY_ABRIDGED) !=
                                 pl_attrs_flag(after->extra, PL_KEY_ABRIDGED);
    size_t first = changes ? changes->count : 0;
    compare_op(&w, before, after);
    if (changes)
        put_real_changes_first(changes, first);
    return w.kinds;
}

static bool equal_numbers(void *context, pl_number_kind kind, int64_t before, int64_t after)
{
    (void)context, (void)kind;
    return before == after;
}

static const pl_numbering as_written = {.same = equal_numbers, .same_run = true};

unsigned pl_op_changes(const pl_op *before, const pl_op *after, pl_change_list *changes)
{
    return pl_op_changes_under(&as_written, before, after, changes);
}

uint64_t pl_op_label(const pl_op *op, pl_map *cache)
{
    walk w = {.numbering = &as_written, .cache = cache};
    compare_op(&w, op, op);
    return w.label;
}

const char *pl_change_text(const pl_change *change)
{
    if (!change->before)
        return pl_intern_format("%s set to %s", change->field, change->after ? change->after : "");
    if (!change->after)
        return pl_intern_format("%s %s dropped", change->field, change->before);
    return pl_intern_format("%s %s -> %s", change->field, change->before, change->after);
}
