/* An op's `attr`: an untagged array that holds a move or a call. */
#include "graph/json/codec.h"

#include "ops/ops.h"

/* The tags of an immediate, which is how a copy spells each of its numbers. */
enum { IMMEDIATE_UNSET, IMMEDIATE_SYM, IMMEDIATE_CALL_WORD };
enum { MOST_AXES = 2 * PL_MAX_RANK };

/* A misfit is no failure, since another layout may be tried. */
typedef struct cursor {
    pl_json *json;
    pl_dialect dialect;
    const cJSON *next;
    bool misfit;
} cursor;

static int64_t take_int(cursor *c)
{
    c->misfit |= !pl_json_is_integer(c->next);
    if (c->misfit)
        return 0;
    int64_t value = pl_json_int(c->json, c->next, 0);
    c->next = c->next->next;
    return value;
}

static int take_count(cursor *c, int most)
{
    int64_t count = take_int(c);
    c->misfit |= count < 0 || count > most;
    return c->misfit ? 0 : (int)count;
}

static pl_memory take_memory(cursor *c)
{
    int64_t number = take_int(c);
    pl_memory memory = pl_memory_numbered(c->dialect, number);
    c->misfit |= pl_memory_number(c->dialect, memory) != number;
    return memory;
}

static const pl_sym *take_sym(cursor *c)
{
    c->misfit |= !pl_json_is_array(c->json, c->next);
    if (c->misfit)
        return pl_sym_unset();
    const pl_sym *sym = pl_json_sym(c->json, c->next);
    c->next = c->next->next;
    return sym;
}

static const pl_sym *take_immediate(cursor *c)
{
    int tag = take_count(c, IMMEDIATE_CALL_WORD);
    return tag == IMMEDIATE_SYM         ? take_sym(c)
           : tag == IMMEDIATE_CALL_WORD ? pl_sym_call_word(take_int(c))
                                        : pl_sym_unset();
}

static const pl_syms *take_axes(cursor *c, int64_t count, const pl_sym *(*take_item)(cursor *))
{
    const pl_sym *items[MOST_AXES];
    c->misfit |= count < 0 || count > MOST_AXES;
    for (int i = 0; !c->misfit && i < count; i++)
        items[i] = take_item(c);
    return count && !c->misfit ? pl_syms_of(items, (int)count) : NULL;
}

static bool fits(const cursor *c)
{
    return !c->misfit && !c->next;
}

static bool take_box(cursor c, pl_move *move)
{
    *(move->kind == PL_MOVE_VIEW ? &move->to : &move->from) = take_memory(&c);
    int64_t offset[MOST_AXES];
    int rank = take_count(&c, MOST_AXES);
    for (int i = 0; i < rank; i++)
        offset[i] = take_int(&c);
    move->offset = rank ? pl_ints_of(offset, rank) : NULL;
    move->dyn_offset = take_axes(&c, take_int(&c), take_sym);
    move->valid_shape = take_axes(&c, take_int(&c), take_sym);
    return fits(&c);
}

static bool take_copy_shapes(cursor c, int64_t rank, int64_t raw_rank, pl_move *move)
{
    move->shape = take_axes(&c, rank, take_immediate);
    move->raw_shape = take_axes(&c, raw_rank, take_immediate);
    move->valid_shape = take_axes(&c, take_int(&c), take_immediate);
    return fits(&c);
}

static bool take_copy(cursor c, const pl_ints *ranks, pl_move *move)
{
    bool out = take_count(&c, 1);
    move->kind = out ? PL_MOVE_COPY_OUT : PL_MOVE_COPY_IN;
    *(out ? &move->from : &move->to) = take_memory(&c);
    int rank = take_count(&c, MOST_AXES);
    move->dyn_offset = take_axes(&c, rank, take_immediate);
    if (ranks && ranks->count == 2)
        return take_copy_shapes(c, ranks->at[0], ranks->at[1], move);
    if (take_copy_shapes(c, rank, rank, move))
        return true;
    /* Neither shape is counted. The offset is in the raw tensor, so those two ranks agree. */
    for (int total = 0; total <= 2 * MOST_AXES; total++) {
        int raw_rank = total >= rank ? rank : 0;
        if (take_copy_shapes(c, total - raw_rank, raw_rank, move))
            return true;
    }
    return false;
}

static bool take_move(cursor c, pl_move_kind kind, const pl_ints *ranks, pl_move *move)
{
    *move = (pl_move){kind, PL_MEM_UNKNOWN, PL_MEM_UNKNOWN};
    if (kind == PL_MOVE_VIEW || kind == PL_MOVE_ASSEMBLE)
        return take_box(c, move);
    if (kind != PL_MOVE_CONVERT)
        return take_copy(c, ranks, move);
    move->from = take_memory(&c);
    move->to = take_memory(&c);
    return fits(&c);
}

bool pl_json_move(pl_json *json, pl_dialect dialect, const cJSON *node, pl_move_kind kind,
                  const pl_ints *ranks, pl_op *op)
{
    if (!pl_json_is_array(json, node))
        return false;
    if (kind == PL_MOVE_NONE)
        kind = op->opcode == PL_OP_VIEW_TYPE ? PL_MOVE_VIEW : pl_move_kind_of(op->opcode);
    uint64_t key = pl_json_key(json, node, PL_USE_MOVE + kind + pl_interned_hash(ranks));
    const pl_move *known = pl_map_get(&json->known, key);
    if (known) {
        op->move = *known;
        return true;
    }
    /* An op whose opcode was rewritten may keep the attribute that it had. */
    const pl_move_kind layouts[] = {kind, PL_MOVE_CONVERT, PL_MOVE_COPY_IN,
                                    pl_move_writes(kind) ? PL_MOVE_ASSEMBLE : PL_MOVE_VIEW};
    cursor start = {json, dialect, pl_json_items(json, node)};
    pl_move *move = PL_ARENA_NEW(&json->arena, pl_move, 1);
    for (size_t i = 0; i < PL_COUNT_OF(layouts); i++) {
        if (take_move(start, layouts[i], ranks, move)) {
            pl_map_put(&json->known, key, move);
            op->move = *move;
            return true;
        }
    }
    return false;
}

static void print_int(pl_text *text, int64_t value)
{
    pl_text_add_char(text, ',');
    pl_text_add_int(text, value);
}

static void print_sym(pl_text *text, const pl_sym *sym)
{
    pl_text_add_char(text, ',');
    pl_json_print_sym(text, sym);
}

static void print_immediate(pl_text *text, const pl_sym *sym)
{
    if (sym->kind == PL_SYM_UNSET) {
        print_int(text, IMMEDIATE_UNSET);
    } else if (sym->kind == PL_SYM_CALL_WORD) {
        print_int(text, IMMEDIATE_CALL_WORD);
        print_int(text, sym->value);
    } else {
        print_int(text, IMMEDIATE_SYM);
        print_sym(text, sym);
    }
}

static void print_list(pl_text *text, const pl_syms *list, bool counted,
                       void (*print_item)(pl_text *, const pl_sym *))
{
    if (counted)
        print_int(text, list ? list->count : 0);
    for (int i = 0; list && i < list->count; i++)
        print_item(text, list->at[i]);
}

void pl_json_print_move(pl_text *text, pl_dialect dialect, const pl_move *move)
{
    bool writes = pl_move_writes(move->kind), converts = move->kind == PL_MOVE_CONVERT;
    pl_text_add(text, !pl_move_is_copy(move->kind) ? "[" : writes ? "[1," : "[0,");
    pl_text_add_int(text, pl_memory_number(dialect, writes || converts ? move->from : move->to));
    if (converts) {
        print_int(text, pl_memory_number(dialect, move->to));
    } else if (pl_move_is_copy(move->kind)) {
        print_list(text, move->dyn_offset, true, print_immediate);
        print_list(text, move->shape, false, print_immediate);
        print_list(text, move->raw_shape, false, print_immediate);
        print_list(text, move->valid_shape, true, print_immediate);
    } else {
        print_int(text, move->offset ? move->offset->count : 0);
        for (int i = 0; move->offset && i < move->offset->count; i++)
            print_int(text, move->offset->at[i]);
        print_list(text, move->dyn_offset, true, print_sym);
        print_list(text, move->valid_shape, true, print_sym);
    }
    pl_text_add_char(text, ']');
}

typedef PL_VEC(const pl_sym *) word_list;

static int take_words(cursor *c, word_list *words)
{
    int count = take_count(c, INT32_MAX);
    for (int i = 0; i < count && !c->misfit; i++)
        PL_PUSH(words, take_sym(c));
    return count;
}

bool pl_json_call(pl_json *json, const cJSON *node, pl_call *call)
{
    if (!pl_json_is_array(json, node))
        return false;
    cursor c = {json, .next = pl_json_items(json, node)};
    word_list words = {0}, linear = {0};
    PL_VEC(int64_t) sizes = {0};
    uint64_t callee = (uint64_t)take_int(&c);
    for (int left = take_count(&c, INT32_MAX); left > 0 && !c.misfit; left--)
        PL_PUSH(&sizes, take_words(&c, &words));
    take_words(&c, &linear);
    if (fits(&c)) {
        *call = (pl_call){callee, pl_syms_of(words.at, (int)words.count),
                          pl_ints_of(sizes.at, (int)sizes.count),
                          linear.count ? pl_syms_of(linear.at, (int)linear.count) : NULL};
    }
    PL_VEC_FREE(&words);
    PL_VEC_FREE(&linear);
    PL_VEC_FREE(&sizes);
    return fits(&c);
}

void pl_json_print_call(pl_text *text, const pl_call *call)
{
    pl_text_add_char(text, '[');
    pl_text_add_unsigned(text, call->callee);
    print_int(text, call->words && call->group_sizes ? call->group_sizes->count : 0);
    for (pl_call_group group = {0}; pl_call_next_group(call, &group);) {
        print_int(text, group.count);
        for (int i = 0; i < group.count; i++)
            print_sym(text, group.words[i]);
    }
    print_list(text, call->linear, true, print_sym);
    pl_text_add_char(text, ']');
}
