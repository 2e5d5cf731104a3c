/* Building, rewriting and evaluating symbolic scalars. */
#include "ir/sym.h"

#include "base/map.h"
#include "base/memory.h"

#include <string.h>

enum { FEW = 16 };

static const pl_sym *make(pl_sym_kind kind, int64_t value, const char *name,
                          const pl_sym *const *args, int count)
{
    union {
        pl_sym node;
        char room[sizeof(pl_sym) + FEW * sizeof(pl_sym *)];
    } nearby;
    size_t size = sizeof(pl_sym) + (size_t)count * sizeof(pl_sym *);
    pl_sym *node = count <= FEW ? memset(&nearby, 0, sizeof(pl_sym)) : pl_alloc(1, size);
    node->kind = kind;
    node->depth = 1;
    node->value = value;
    node->name = name;
    node->count = count;
    uint64_t hash = pl_hash_mix(pl_interned_hash(name) + kind, (uint64_t)value);
    for (int i = 0; i < count; i++) {
        node->args[i] = args[i];
        node->depth = PL_MAX(node->depth, args[i]->depth + 1);
        hash = pl_hash_mix(hash, pl_interned_hash(args[i]));
    }
    const pl_sym *sym = pl_intern_bytes(node, size, hash);
    if (count > FEW)
        free(node);
    return sym;
}

const pl_sym *pl_sym_int(int64_t value)
{
    return make(PL_SYM_INT, value, NULL, NULL, 0);
}

const pl_sym *pl_sym_name(const char *name)
{
    return make(PL_SYM_NAME, 0, pl_intern(name), NULL, 0);
}

const pl_sym *pl_sym_call_word(int64_t index)
{
    return make(PL_SYM_CALL_WORD, index, NULL, NULL, 0);
}

const pl_sym *pl_sym_unset(void)
{
    return make(PL_SYM_UNSET, 0, NULL, NULL, 0);
}

const pl_sym *pl_sym_call(const char *name, const pl_sym *const *args, int count)
{
    return make(PL_SYM_CALL, 0, pl_intern(name), args, count);
}

const pl_sym *pl_sym_operator(pl_sym_kind kind, const pl_sym *const *args, int count)
{
    return make(kind, 0, NULL, args, count);
}

bool pl_sym_is_int(const pl_sym *sym, int64_t *value)
{
    if (sym->kind != PL_SYM_INT)
        return false;
    if (value)
        *value = sym->value;
    return true;
}

const pl_sym *pl_sym_replace(const pl_sym *sym, pl_sym_replacer *replace, void *context)
{
    const pl_sym *substitute = replace(context, sym);
    if (substitute || sym->count == 0)
        return substitute ? substitute : sym;
    const pl_sym **args = PL_NEW(const pl_sym *, sym->count);
    for (int i = 0; i < sym->count; i++)
        args[i] = pl_sym_replace(sym->args[i], replace, context);
    substitute = make(sym->kind, sym->value, sym->name, args, sym->count);
    free(args);
    return substitute;
}

typedef struct evaluation {
    pl_sym_resolver *resolve;
    void *context;
    pl_error *err;
} evaluation;

/* What a pure function does, where no operator does it. */
enum { SELECT = PL_SYM_UNSET + 1, WINDOW, NOT_PURE };

static int meaning_of_call(const pl_sym *call)
{
    static const struct {
        const char *name;
        int count, meaning;
    } pure[] = {
        {"Min", 2, PL_SYM_MIN},      {"Max", 2, PL_SYM_MAX},
        {"Eq", 2, PL_SYM_EQ},        {"Ne", 2, PL_SYM_NE},
        {"And", 2, PL_SYM_AND},      {"IsLoopBegin", 2, PL_SYM_EQ},
        {"IsLoopEnd", 2, PL_SYM_GE}, {"Select", 3, SELECT},
        {"TernaryOP", 3, SELECT},    {"GetViewValidShapeDim", 3, WINDOW},
    };
    static const char prefix[] = "RUNTIME_";
    if (strncmp(call->name, prefix, sizeof prefix - 1) != 0)
        return NOT_PURE;
    const char *name = call->name + sizeof prefix - 1;
    for (size_t i = 0; i < PL_COUNT_OF(pure); i++)
        if (pure[i].count == call->count && *name == *pure[i].name && !strcmp(name, pure[i].name))
            return pure[i].meaning;
    return NOT_PURE;
}

/* Arithmetic wraps, as it does on the device. */
static int64_t combine(int meaning, int64_t a, int64_t b)
{
    switch (meaning) {
    case PL_SYM_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case PL_SYM_SUB:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case PL_SYM_MUL:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case PL_SYM_DIV:
        return b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
    case PL_SYM_MOD:
        return b == -1 ? 0 : a % b;
    case PL_SYM_EQ:
        return a == b;
    case PL_SYM_NE:
        return a != b;
    case PL_SYM_LT:
        return a < b;
    case PL_SYM_LE:
        return a <= b;
    case PL_SYM_GT:
        return a > b;
    case PL_SYM_GE:
        return a >= b;
    case PL_SYM_MIN:
    case PL_SYM_MIN_OF_TWO:
        return PL_MIN(a, b);
    case PL_SYM_MAX:
    case PL_SYM_MAX_OF_TWO:
        return PL_MAX(a, b);
    case PL_SYM_AND:
        return a && b;
    default:
        return a || b;
    }
}

static pl_status evaluate(const evaluation *how, const pl_sym *sym, int64_t *value);

static pl_status evaluate_window(const evaluation *how, const pl_sym *sym, int64_t *value)
{
    int64_t offset = 0, size = 0;
    PL_TRY(evaluate(how, sym->args[1], &offset));
    PL_TRY(evaluate(how, sym->args[2], &size));
    *value = PL_MIN(PL_MAX(combine(PL_SYM_SUB, *value, offset), 0), size);
    return PL_OK;
}

static pl_status evaluate(const evaluation *how, const pl_sym *sym, int64_t *value)
{
    if (pl_sym_is_int(sym, value))
        return PL_OK;
    int meaning = sym->kind == PL_SYM_CALL ? meaning_of_call(sym) : (int)sym->kind;
    if (meaning == PL_SYM_UNSET)
        return pl_fail(how->err, PL_UNDECIDED, "a value is not set");
    if (meaning == NOT_PURE || sym->count == 0)
        return how->resolve ? how->resolve(how->context, sym, value, how->err)
                            : pl_fail(how->err, PL_UNDECIDED, "%s has no value",
                                      how->err ? pl_sym_text(sym) : "");

    PL_TRY(evaluate(how, sym->args[0], value));
    if (meaning == SELECT)
        return evaluate(how, sym->args[*value ? 1 : 2], value);
    if (meaning == WINDOW)
        return evaluate_window(how, sym, value);
    if (meaning == PL_SYM_NEGATE || meaning == PL_SYM_NOT)
        *value = combine(meaning == PL_SYM_NOT ? PL_SYM_EQ : PL_SYM_SUB, 0, *value);
    for (int i = 1; i < sym->count; i++) {
        int64_t next = 0;
        bool settled = (meaning == PL_SYM_AND && !*value) || (meaning == PL_SYM_OR && *value);
        if (!settled)
            PL_TRY(evaluate(how, sym->args[i], &next));
        if (next == 0 && (meaning == PL_SYM_DIV || meaning == PL_SYM_MOD))
            return pl_fail(how->err, PL_FAULT, "%s divides by zero", pl_sym_text(sym));
        *value = combine(meaning, *value, next);
    }
    return PL_OK;
}

pl_status pl_sym_evaluate(const pl_sym *sym, pl_sym_resolver *resolve, void *context,
                          int64_t *value, pl_error *err)
{
    return evaluate(&(evaluation){resolve, context, err}, sym, value);
}

/* Interns a list that is `count` items of the caller's choosing. */
typedef union list_room {
    pl_syms list;
    char room[sizeof(pl_syms) + FEW * sizeof(pl_sym *)];
} list_room;

static pl_syms *start_list(list_room *nearby, int count)
{
    pl_syms *list = count <= FEW ? memset(&nearby->list, 0, sizeof(pl_syms))
                                 : pl_alloc(1, sizeof *list + (size_t)count * sizeof(pl_sym *));
    list->count = count;
    return list;
}

static const pl_syms *finish_list(list_room *nearby, pl_syms *list)
{
    uint64_t hash = pl_hash_mix(1, (uint64_t)list->count);
    for (int i = 0; i < list->count; i++)
        hash = pl_hash_mix(hash, pl_interned_hash(list->at[i]));
    const pl_syms *interned =
        pl_intern_bytes(list, sizeof *list + (size_t)list->count * sizeof(pl_sym *), hash);
    if (list != &nearby->list)
        free(list);
    return interned;
}

const pl_syms *pl_syms_of(const pl_sym *const *items, int count)
{
    list_room nearby;
    pl_syms *list = start_list(&nearby, count);
    for (int i = 0; i < count; i++)
        list->at[i] = items[i];
    return finish_list(&nearby, list);
}

const pl_syms *pl_syms_from_ints(const pl_ints *values)
{
    if (!values)
        return NULL;
    list_room nearby;
    pl_syms *list = start_list(&nearby, values->count);
    for (int i = 0; i < values->count; i++)
        list->at[i] = pl_sym_int(values->at[i]);
    return finish_list(&nearby, list);
}

const pl_syms *pl_syms_with(const pl_syms *list, int index, const pl_sym *item)
{
    list_room nearby;
    pl_syms *changed = start_list(&nearby, list->count);
    for (int i = 0; i < list->count; i++)
        changed->at[i] = i == index ? item : list->at[i];
    return finish_list(&nearby, changed);
}

const pl_ints *pl_syms_to_ints(const pl_syms *list)
{
    if (!list)
        return NULL;
    int64_t nearby[FEW];
    int64_t *values = list->count <= FEW ? nearby : PL_NEW(int64_t, list->count);
    int known = 0;
    while (known < list->count && pl_sym_is_int(list->at[known], &values[known]))
        known++;
    const pl_ints *ints = known == list->count ? pl_ints_of(values, known) : NULL;
    if (values != nearby)
        free(values);
    return ints;
}
