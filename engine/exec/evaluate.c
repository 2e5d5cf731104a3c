/* Evaluates offsets and extents in a running function. */
#include "exec/machine.h"

#include "exec/expression.h"

#define LARGEST_DIM ((int64_t)1 << 40)
#define CALL_MACRO "RUNTIME_COA_GET_PARAM"
#define MAYBE_CONST "_MAYBE_CONST"

typedef enum builtin {
    BUILTIN_OTHER,
    /* In the order in which a tensor's group holds them. */
    BUILTIN_OFFSET,
    BUILTIN_SHAPE,
    BUILTIN_RAW_SHAPE,
    BUILTIN_VALID_SHAPE,
    BUILTIN_WORD,
    BUILTIN_ZERO,          /* an address, or the rank of this process */
    BUILTIN_PREFIXED = 16, /* a flag: two arguments, a mode and a constant, come first */
} builtin;

static int classify(const char *name)
{
    static const struct {
        const char *name;
        builtin meaning;
    } known[] = {
        {CALL_MACRO "_OFFSET", BUILTIN_OFFSET},
        {CALL_MACRO "_SHAPE", BUILTIN_SHAPE},
        {CALL_MACRO "_RAW_SHAPE", BUILTIN_RAW_SHAPE},
        {CALL_MACRO "_VALID_SHAPE", BUILTIN_VALID_SHAPE},
        {CALL_MACRO, BUILTIN_WORD},
        {CALL_MACRO "_ADDR", BUILTIN_ZERO},
        {"RUNTIME_GET_PARAM_ADDR", BUILTIN_ZERO},
        {"RUNTIME_param", BUILTIN_ZERO},
        {"RUNTIME_GetHcclRankId", BUILTIN_ZERO},
    };
    for (size_t k = 0; k < PL_COUNT_OF(known); k++) {
        if (!pl_starts_with(name, known[k].name))
            continue;
        const char *rest = name + strlen(known[k].name);
        if (*rest == '\0')
            return (int)known[k].meaning;
        if (strcmp(rest, MAYBE_CONST) == 0)
            return (int)known[k].meaning | BUILTIN_PREFIXED;
    }
    return BUILTIN_OTHER;
}

static int builtin_of(pl_machine *machine, const char *name)
{
    int64_t meaning = pl_map_get_index(&machine->builtins, PL_KEY(name));
    if (meaning < 0) {
        meaning = classify(name);
        pl_map_put_index(&machine->builtins, PL_KEY(name), meaning);
    }
    return (int)meaning;
}

static pl_status evaluate_macro(pl_frame *frame, const pl_sym *node, int meaning, int64_t *value)
{
    const int skipped = meaning & BUILTIN_PREFIXED ? 2 : 0;
    const int field = meaning & ~BUILTIN_PREFIXED;
    *value = 0;
    if (field == BUILTIN_ZERO)
        return PL_OK;
    const int count = field == BUILTIN_WORD ? 1 : 3;
    if (node->count != skipped + count)
        return pl_fail(frame->machine->err, PL_UNDECIDED, "%s has unexpected arguments",
                       pl_sym_text(node));
    int64_t given[3] = {0};
    for (int k = 0; k < count; k++) {
        PL_TRY(pl_evaluate(frame, node->args[skipped + k], &given[k]));
        given[k] = PL_MAX(-LARGEST_DIM, PL_MIN(given[k], LARGEST_DIM));
    }
    if (field == BUILTIN_WORD)
        return pl_word_value(frame, given[0], value);
    const int64_t rank = given[0], group = given[1], axis = given[2];
    return pl_word_value(frame, group + 1 + (field - BUILTIN_OFFSET) * rank + axis, value);
}

static pl_status read_tensor(pl_machine *machine, pl_tensor_read read, int64_t *value)
{
    const pl_function *function = machine->entry->plan.function;
    const pl_ports *ports = read.from_outcast ? &function->outcasts : &function->incasts;
    const char *side = read.from_outcast ? "outcast" : "incast";
    if (read.position >= ports->count)
        return pl_fail(machine->err, PL_FAULT, "an expression reads %s %zu of %zu", side,
                       read.position, ports->count);
    const pl_buffer *buffer = pl_buffer_of(machine->entry, ports->at[read.position].tensor);
    if (!buffer->values || buffer->count == 0 || pl_is_unwritten(buffer->values[0]))
        return pl_fail(machine->err, PL_FAULT, "an expression reads %s %zu, which is unwritten",
                       side, read.position);
    *value = pl_real_to_int(buffer->values[0]);
    return PL_OK;
}

static pl_status resolve(void *context, const pl_sym *node, int64_t *value, pl_error *err)
{
    pl_frame *frame = context;
    if (node->kind == PL_SYM_CALL_WORD)
        return pl_word_value(frame, node->value, value);
    const int meaning = node->name ? builtin_of(frame->machine, node->name) : BUILTIN_OTHER;
    if (meaning != BUILTIN_OTHER)
        return evaluate_macro(frame, node, meaning, value);
    if (node->kind == PL_SYM_NAME && frame->caller && pl_starts_with(node->name, "sym_") &&
        !pl_name_is_free(node->name))
        return pl_leaf_symbol(frame, node, value);
    pl_tensor_read read;
    if (pl_sym_reads_tensor(node, &read))
        return read_tensor(frame->machine, read, value);
    return pl_environment_resolve(frame->machine->environment, node, resolve, frame, value, err);
}

pl_status pl_evaluate(pl_frame *frame, const pl_sym *sym, int64_t *value)
{
    if (sym->kind == PL_SYM_INT) {
        *value = sym->value;
        return PL_OK;
    }
    /* Most expressions of a leaf are one macro or one name, which need no general evaluation. */
    if (sym->kind == PL_SYM_NAME ||
        (sym->kind == PL_SYM_CALL && builtin_of(frame->machine, sym->name) != BUILTIN_OTHER))
        return resolve(frame, sym, value, frame->machine->err);
    return pl_sym_evaluate(sym, resolve, frame, value, frame->machine->err);
}

static pl_status check_rank(pl_machine *machine, int rank)
{
    if (rank > PL_MAX_RANK)
        return pl_fail(machine->err, PL_FAULT, "an offset or a shape has %d axes", rank);
    return PL_OK;
}

pl_status pl_evaluate_all(pl_frame *frame, const pl_syms *list, pl_dims *dims)
{
    PL_TRY(check_rank(frame->machine, list->count));
    *dims = (pl_dims){list->count};
    for (int axis = 0; axis < list->count; axis++) {
        int64_t value;
        PL_TRY(pl_evaluate(frame, list->at[axis], &value));
        dims->at[axis] = PL_MAX(-LARGEST_DIM, PL_MIN(value, LARGEST_DIM));
    }
    return PL_OK;
}

pl_status pl_dims_of(pl_machine *machine, const pl_ints *list, pl_dims *dims)
{
    PL_TRY(check_rank(machine, list->count));
    *dims = (pl_dims){list->count};
    for (int axis = 0; axis < list->count; axis++)
        dims->at[axis] = PL_MAX(-LARGEST_DIM, PL_MIN(list->at[axis], LARGEST_DIM));
    return PL_OK;
}

/* The few shapes that tiles have are kept at hand, since interning takes a lock. */
const pl_ints *pl_dims_intern(pl_machine *machine, const pl_dims *dims)
{
    uint64_t hash = (uint64_t)dims->rank;
    for (int axis = 0; axis < dims->rank; axis++)
        hash = (hash + (uint64_t)dims->at[axis]) * 0x9e3779b97f4a7c15U;
    const pl_ints **cached = &machine->shapes[(hash >> 48) % PL_SHAPE_CACHE_SIZE];
    if (!*cached || (*cached)->count != dims->rank ||
        memcmp((*cached)->at, dims->at, (size_t)dims->rank * sizeof *dims->at) != 0)
        *cached = pl_ints_of(dims->at, dims->rank);
    return *cached;
}

int64_t pl_dims_count(const pl_dims *dims)
{
    int64_t count = 1;
    bool overflowed = false;
    for (int axis = 0; axis < dims->rank; axis++) {
        if (dims->at[axis] == 0)
            return 0;
        overflowed = __builtin_mul_overflow(count, dims->at[axis], &count) || overflowed;
    }
    return overflowed ? -1 : count;
}
