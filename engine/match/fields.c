/* Which fields an op and its tensors have, and what kind of change each makes. */
#include "match/walk.h"

#include "ir/opaque.h"
#include "ops/ops.h"

#include <inttypes.h>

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

static void compare_tensor(pl_walk *w, const pl_tensor *a, const pl_tensor *b)
{
    const pl_change_kind kind = PL_CHANGE_TENSOR, note = PL_CHANGE_ANNOTATION;
    pl_walk_int(w, kind, "dtype", a->raw->dtype, b->raw->dtype, dtype_text);
    if (!w->opaque || (a->shape && b->shape))
        pl_walk_ints(w, kind, "shape", a->shape, b->shape);
    if (w->opaque) {
        pl_walk_attrs(w, note, a->extra, b->extra);
        return;
    }
    if (a->valid_shape || b->valid_shape)
        pl_walk_either(w, kind, "valid shape", (pl_either){a->valid_shape, a->shape},
                       (pl_either){b->valid_shape, b->shape});
    if (a->raw->shape != a->shape || b->raw->shape != b->shape)
        pl_walk_ints(w, kind, "raw shape", a->raw->shape, b->raw->shape);
    pl_walk_offset(w, kind, "tensor offset", (pl_either){a->dyn_offset, a->offset},
                   (pl_either){b->dyn_offset, b->offset});
    pl_walk_int(w, kind, "layout", a->raw->layout, b->raw->layout, layout_text);
    pl_walk_int(w, kind, "memory", a->memory, b->memory, memory_text);
    pl_walk_text(w, kind, "argument", argument_name(a), argument_name(b));

    pl_walk_number(w, PL_NUMBER_BUFFER, "buffer", pl_raw_buffer(a->raw), pl_raw_buffer(b->raw));
    pl_walk_number(w, PL_NUMBER_ALLOCATION, "mem_id", a->mem_id, b->mem_id);
    pl_walk_range(w, PL_CHANGE_PLACE, "address", a->mem_range, b->mem_range);
    pl_walk_range(w, PL_CHANGE_PLACE, "workspace", storage_range(&a->storage),
                  storage_range(&b->storage));
    if (a->storage.assigned && b->storage.assigned)
        pl_walk_number(w, PL_NUMBER_STORAGE, "storage", a->storage.id, b->storage.id);

    if (a->wanted_memory != a->memory || b->wanted_memory != b->memory)
        pl_walk_int(w, note, "wanted memory", a->wanted_memory, b->wanted_memory, memory_text);
    pl_walk_range(w, note, "life_range", a->life_range, b->life_range);
    pl_walk_attrs(w, note, a->extra, b->extra);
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

static bool same_input(const pl_walk *w, const pl_op *a, int i, const pl_op *b, int j)
{
    return pl_walk_same_number(w, PL_NUMBER_INPUT, a->inputs[i]->magic, b->inputs[j]->magic);
}

static void compare_wiring(pl_walk *w, bool is_input, int index, const pl_tensor *a,
                           const pl_tensor *b)
{
    if (w->cache ||
        (a && b &&
         pl_walk_same_number(w, is_input ? PL_NUMBER_INPUT : PL_NUMBER_OUTPUT, a->magic, b->magic)))
        return;
    pl_change_kind kind = a && b ? PL_CHANGE_WIRING : PL_CHANGE_OP;
    const char *topic = is_input ? "input" : "output";
    if (pl_walk_found(w, kind))
        pl_walk_describe_as(w, kind, topic, pl_intern_format("%s %d", topic, index),
                            a ? tensor_text(a, is_input) : NULL,
                            b ? tensor_text(b, is_input) : NULL);
}

static const char *pair_text(const pl_op *op)
{
    return pl_intern_format("%s, %s", tensor_text(op->inputs[0], true),
                            tensor_text(op->inputs[1], true));
}

static void compare_inputs(pl_walk *w, const pl_op *a, const pl_op *b)
{
    if (!w->cache && a->input_count == 2 && b->input_count == 2 && !same_input(w, a, 0, b, 0) &&
        same_input(w, a, 0, b, 1) && same_input(w, a, 1, b, 0)) {
        if (pl_walk_found(w, PL_CHANGE_OP))
            pl_walk_describe(w, PL_CHANGE_OP, "operand order", pair_text(a), pair_text(b));
        return;
    }
    pl_walk_hashed(w, PL_CHANGE_OP, (uint64_t)a->input_count);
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

static void compare_outputs(pl_walk *w, const pl_op *a, const pl_op *b)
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

static void compare_move(pl_walk *w, const pl_move *a, const pl_move *b)
{
    const pl_change_kind kind = PL_CHANGE_OP;
    if (a->kind == PL_MOVE_NONE && b->kind == PL_MOVE_NONE)
        return;
    pl_walk_offset(w, kind, "offset", (pl_either){a->dyn_offset, a->offset},
                   (pl_either){b->dyn_offset, b->offset});
    pl_walk_syms(w, kind, "copied shape", a->shape, b->shape);
    pl_walk_syms(w, kind, "addressed shape", a->raw_shape, b->raw_shape);
    pl_walk_syms(w, kind, "valid window", a->valid_shape, b->valid_shape);
    pl_walk_int(w, PL_CHANGE_TENSOR, "source memory", move_source(a), move_source(b), memory_text);
    pl_walk_int(w, PL_CHANGE_TENSOR, "target memory", move_target(a), move_target(b), memory_text);
}

/* A tensor's group is its buffer, then its offset, shape, raw shape and maybe its valid shape. */
static void describe_word(pl_walk *w, int group, int size, int index, const pl_sym *a,
                          const pl_sym *b)
{
    static const char *const topics[] = {"offset", "shape", "raw shape", "valid shape"};
    int rank = size % 4 == 1 ? size / 4 : size % 3 == 1 ? size / 3 : 0;
    const char *topic = "word", *field = pl_intern_format("word %d", index);
    if (rank > 0 && index == 0) {
        topic = field = "buffer";
    } else if (rank > 0) {
        topic = topics[(index - 1) / rank];
        field = pl_axis_field(topic, (index - 1) % rank, rank);
    }
    pl_walk_describe_as(w, PL_CHANGE_OP, topic, pl_intern_format("argument %d %s", group, field),
                        pl_sym_text(a), pl_sym_text(b));
}

static void describe_words(pl_walk *w, const pl_ints *sizes, const pl_syms *a, const pl_syms *b)
{
    if (!a || !b || a->count != b->count) {
        pl_walk_describe(w, PL_CHANGE_OP, "argument words", a ? pl_number_text(a->count) : NULL,
                         b ? pl_number_text(b->count) : NULL);
        return;
    }
    for (int word = 0, group = 0, start = 0; word < a->count; word++) {
        while (sizes && group < sizes->count && sizes->at[group] <= word - start)
            start += (int)PL_MAX(sizes->at[group], 0), group++;
        if (pl_walk_same_sym(w, a->at[word], b->at[word]))
            continue;
        if (sizes && group < sizes->count)
            describe_word(w, group, (int)PL_MIN(sizes->at[group], a->count), word - start,
                          a->at[word], b->at[word]);
        else
            pl_walk_describe_as(w, PL_CHANGE_OP, "word", pl_intern_format("word %d", word),
                                pl_sym_text(a->at[word]), pl_sym_text(b->at[word]));
    }
}

static void compare_call(pl_walk *w, const pl_call *a, const pl_call *b)
{
    if (pl_walk_hashed(w, PL_CHANGE_OP,
                       w->cache && a->words ? pl_syms_label(w->cache, a->words) : 0))
        return;
    if (!pl_walk_same_number(w, PL_NUMBER_CALLEE, (int64_t)a->callee, (int64_t)b->callee) &&
        pl_walk_found(w, PL_CHANGE_OP))
        pl_walk_describe(w, PL_CHANGE_OP, "callee", pl_intern_format("%" PRIu64, a->callee),
                         pl_intern_format("%" PRIu64, b->callee));
    if (!pl_walk_same_syms(w, a->words, b->words)) {
        if (pl_walk_found(w, PL_CHANGE_OP))
            describe_words(w, a->group_sizes == b->group_sizes ? a->group_sizes : NULL, a->words,
                           b->words);
    } else if (a->linear && b->linear && !pl_walk_same_syms(w, a->linear, b->linear) &&
               pl_walk_found(w, PL_CHANGE_OP)) {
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

static void compare_constant(pl_walk *w, const pl_constant *a, const pl_constant *b)
{
    uint64_t x = a ? a->hash : 0, y = b ? b->hash : 0;
    if (!pl_walk_hashed(w, PL_CHANGE_OP, x) && x != y && pl_walk_found(w, PL_CHANGE_OP))
        pl_walk_describe(w, PL_CHANGE_OP, "value", constant_text(a), constant_text(b));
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

static void compare_own_attrs(pl_walk *w, const pl_op *a, const pl_op *b)
{
    const char *stems =
        w->numbering->same_run ? NULL : pl_attrs_string(a->extra, PL_KEY_LISTED_STEMS);
    if (stems && stems == pl_attrs_string(b->extra, PL_KEY_LISTED_STEMS))
        pl_walk_attrs(w, PL_CHANGE_OP, without_listed_names(a->attrs),
                      without_listed_names(b->attrs));
    else
        pl_walk_attrs(w, PL_CHANGE_OP, a->attrs, b->attrs);
}

static void compare_op(pl_walk *w, const pl_op *a, const pl_op *b)
{
    const pl_change_kind kind = PL_CHANGE_OP;
    pl_walk_text(w, kind, "opcode", a->name, b->name);
    compare_inputs(w, a, b);
    compare_move(w, &a->move, &b->move);
    compare_own_attrs(w, a, b);
    compare_constant(w, a->constant, b->constant);
    if (a->opcode == PL_OP_CALL && b->opcode == PL_OP_CALL)
        compare_call(w, &a->call, &b->call);
    if (pl_op_has_trait(a, PL_SYNCS) && pl_op_has_trait(b, PL_SYNCS)) {
        pl_walk_int(w, kind, "setting pipe", a->sync.setter, b->sync.setter, pipe_text);
        pl_walk_int(w, kind, "waiting pipe", a->sync.waiter, b->sync.waiter, pipe_text);
        pl_walk_int(w, PL_CHANGE_PLACE, "event", a->sync.event, b->sync.event, pl_number_text);
    }
    /* An opaque op names its control inputs in an attribute. */
    if (!w->opaque) {
        pl_walk_int(w, kind, "awaited tokens", token_count(a->awaited_tokens),
                    token_count(b->awaited_tokens), pl_number_text);
        pl_walk_int(w, kind, "produced tokens", token_count(a->produced_tokens),
                    token_count(b->produced_tokens), pl_number_text);
    }
    compare_outputs(w, a, b);
    pl_walk_number(w, PL_NUMBER_SUBGRAPH, "subgraph", a->subgraph, b->subgraph);
    pl_walk_attrs(w, PL_CHANGE_ANNOTATION, a->extra, b->extra);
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
    pl_walk w = {.numbering = numbering, .changes = changes};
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
    pl_walk w = {.numbering = &as_written, .cache = cache};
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
