/* What a leaf takes from the words of its call. No file has the table that defines a leaf's sym_
 * names, so their values are recovered from the ops and the words that are left. */
#include "exec/machine.h"

#include "ir/call_words.h"

/* A symbol may be defined through others, but a broken leaf can define one through itself. */
enum { DEEPEST_DEFINITION = 8 };

pl_status pl_word_value(pl_frame *leaf, int64_t index, int64_t *value)
{
    if (!leaf->caller)
        return pl_fail(leaf->machine->err, PL_UNDECIDED,
                       "it takes arguments from a call, so it runs only under its ROOT");
    const pl_sym *word = index >= 0 ? pl_call_word(&leaf->call->call, index) : NULL;
    if (!word)
        return pl_fail(leaf->machine->err, PL_FAULT, "its call has no word %lld", (long long)index);
    return pl_evaluate(leaf->caller, word, value);
}

/* The words that describe one tensor: its buffer, offset, shape, raw shape and valid shape. */
typedef struct group {
    const pl_sym *const *words;
    int rank;
} group;

enum { GROUP_OFFSET, GROUP_SHAPE, GROUP_RAW_SHAPE, GROUP_VALID_SHAPE };

static const pl_sym *group_word(group tensor, int field, int axis)
{
    return tensor.words[1 + field * tensor.rank + axis];
}

/* Steps through a call's groups. Both cursors start at 0. */
static const pl_sym *const *next_group(const pl_call *call, int *index, int64_t *start,
                                       int64_t *size)
{
    if (!call->words || !call->group_sizes || *index >= call->group_sizes->count)
        return NULL;
    *size = call->group_sizes->at[(*index)++];
    if (*size < 0 || *size > call->words->count - *start)
        return NULL;
    *start += *size;
    return call->words->at + (*start - *size);
}

static bool group_holds(group tensor, int field, const int64_t *values)
{
    for (int axis = 0; axis < tensor.rank; axis++) {
        int64_t value;
        if (!pl_sym_is_int(group_word(tensor, field, axis), &value) || value != values[axis])
            return false;
    }
    return true;
}

pl_status pl_call_adjust_offset(pl_frame *leaf, const pl_tensor *port, pl_dims *offset)
{
    const pl_function *function = leaf->plan.function;
    int index = 0, own_index = 0;
    int64_t start = 0, own_start = 0, size = 0, own_size = 0;
    while (index < pl_port_count(function)) {
        const bool same_port = pl_port_tensor(function, index) == port;
        const group first = {next_group(&leaf->first_call->call, &index, &start, &size),
                             offset->rank};
        const group own = {next_group(&leaf->call->call, &own_index, &own_start, &own_size),
                           offset->rank};
        if (!first.words || !own.words)
            break;
        if (!same_port || PL_MIN(size, own_size) <= offset->rank ||
            !group_holds(first, GROUP_OFFSET, offset->at))
            continue;
        return pl_evaluate_all(leaf->caller, pl_syms_of(own.words + 1, own.rank), offset);
    }
    return PL_OK;
}

static bool declares(const pl_tensor *tensor, const pl_sym *symbol, int axis)
{
    return tensor && pl_tensor_is_used(tensor) && tensor->valid_shape &&
           axis < tensor->valid_shape->count && tensor->valid_shape->at[axis] == symbol;
}

static const pl_sym *definition_by_copy(const pl_tensor *tensor, const pl_sym *symbol, int axis)
{
    PL_EACH_USE (use, tensor->producers) {
        const pl_syms *valid = use->op->move.valid_shape;
        if (use->op->move.kind == PL_MOVE_COPY_IN && valid && axis < valid->count &&
            valid->at[axis] != symbol)
            return valid->at[axis];
    }
    return NULL;
}

/* A tensor that takes its offset from a group has its valid shape in the same group. */
static const pl_sym *definition_by_offset(const pl_tensor *tensor, int axis)
{
    for (int k = 0; tensor->dyn_offset && k < tensor->dyn_offset->count; k++) {
        const pl_sym *macro = tensor->dyn_offset->at[k];
        if (macro->kind != PL_SYM_CALL || macro->count < 3 ||
            !pl_starts_with(macro->name, "RUNTIME_COA_GET_PARAM_OFFSET"))
            continue;
        const pl_sym *const *last = macro->args + macro->count - 3;
        const pl_sym *arguments[] = {last[0], last[1], pl_sym_int(axis)};
        return pl_sym_call("RUNTIME_COA_GET_PARAM_VALID_SHAPE", arguments, 3);
    }
    return NULL;
}

static const pl_sym *definition_of(const pl_function *leaf, const pl_tensor *named,
                                   const pl_sym *symbol, int axis)
{
    if (named) {
        const pl_sym *definition = definition_by_copy(named, symbol, axis);
        return definition ? definition : definition_by_offset(named, axis);
    }
    /* The scheduler has replaced the tensor, by a copy of its load. */
    for (size_t slot = 0; slot < leaf->tensors.count; slot++) {
        const pl_tensor *heir = leaf->tensors.at[slot];
        const pl_sym *definition =
            declares(heir, symbol, axis) ? definition_by_copy(heir, symbol, axis) : NULL;
        if (definition)
            return definition;
    }
    return NULL;
}

static const pl_op *maker_of(const pl_tensor *tensor)
{
    PL_EACH_USE (use, tensor->producers)
        if (!pl_op_in_family(use->op, PL_FAMILY_MARKER))
            return use->op;
    return NULL;
}

/* Whether the op that makes a tensor could give it this extent. */
static pl_status is_possible(pl_frame *leaf, const pl_op *maker, const pl_dims *extent,
                             bool *possible)
{
    *possible = true;
    if (!maker || (maker->opcode != PL_OP_RESHAPE && maker->opcode != PL_OP_EXPAND))
        return PL_OK;
    pl_dims from;
    PL_TRY(pl_extent_current(leaf, maker->inputs[0], &from));
    if (maker->opcode == PL_OP_RESHAPE)
        *possible = pl_dims_count(&from) == pl_dims_count(extent);
    else
        for (int axis = 0; axis < PL_MIN(from.rank, extent->rank); axis++)
            *possible = *possible && (from.at[axis] == 1 || from.at[axis] == extent->at[axis]);
    return PL_OK;
}

static const pl_sym *note_mention(void *context, const pl_sym *node)
{
    const pl_sym **sought = context;
    if (node == *sought)
        *sought = NULL;
    return NULL;
}

/* An element-wise op reads over the extent of its result. If that owes nothing to the symbol, then
 * too large a value for the symbol only makes elements that nobody reads. */
static bool surplus_is_unread(const pl_tensor *tensor, const pl_sym *symbol)
{
    PL_EACH_USE (use, tensor->consumers) {
        if (!pl_op_in_family(use->op, PL_FAMILY_MAP))
            return false;
        const pl_syms *valid = use->op->outputs[0]->valid_shape;
        for (int axis = 0; symbol && valid && axis < valid->count; axis++)
            pl_sym_replace(valid->at[axis], note_mention, (void *)&symbol);
    }
    return symbol != NULL;
}

/* The tensor's group is still among the call's, though nothing says which it is. The answer is sure
 * if all that could be it agree; otherwise it is the largest. */
static pl_status search_groups(pl_frame *leaf, const pl_tensor *tensor, const pl_sym *symbol,
                               int axis, int64_t *value)
{
    const int rank = tensor->shape->count;
    int64_t least = INT64_MAX, most = -1, start = 0, size = 0, buffer = 0;
    int index = 0;
    for (group other = {NULL, rank};
         (other.words = next_group(&leaf->call->call, &index, &start, &size));) {
        if (size != 1 + 4 * rank || !pl_sym_is_int(other.words[0], &buffer) || buffer != 0 ||
            !group_holds(other, GROUP_SHAPE, tensor->shape->at))
            continue;
        pl_dims extent = {rank};
        for (int k = 0; k < rank; k++)
            PL_TRY(
                pl_evaluate(leaf->caller, group_word(other, GROUP_VALID_SHAPE, k), &extent.at[k]));
        pl_extent_clamp(tensor, &extent);
        bool possible;
        PL_TRY(is_possible(leaf, maker_of(tensor), &extent, &possible));
        least = possible ? PL_MIN(least, extent.at[axis]) : least;
        most = possible ? PL_MAX(most, extent.at[axis]) : most;
    }
    *value = most < 0 ? tensor->shape->at[axis] : most;
    if (most >= 0 && least != most && !surplus_is_unread(tensor, symbol))
        pl_note_guess(leaf->machine);
    return PL_OK;
}

static pl_status recover(pl_frame *leaf, const pl_sym *symbol, int64_t *value)
{
    const pl_sym *definition = pl_map_get(&leaf->leaf_symbols, PL_KEY(symbol));
    if (definition)
        return pl_evaluate(leaf, definition, value);
    const int64_t magic = strtoll(symbol->name + strlen("sym_"), NULL, 10);
    const int64_t axis = strtoll(strrchr(symbol->name, '_') + 1, NULL, 10);
    const pl_tensor *named = pl_function_tensor(leaf->plan.function, magic);
    named = named && pl_tensor_is_used(named) ? named : NULL;
    if (axis >= 0 && axis < (named ? named->shape->count : PL_MAX_RANK)) {
        definition = definition_of(leaf->plan.function, named, symbol, (int)axis);
        if (!definition && named)
            return search_groups(leaf, named, symbol, (int)axis, value);
    }
    if (!definition)
        return pl_fail(leaf->machine->err, PL_UNDECIDED, "nothing in the leaf defines %s",
                       symbol->name);
    pl_map_put(&leaf->leaf_symbols, PL_KEY(symbol), definition);
    return pl_evaluate(leaf, definition, value);
}

pl_status pl_leaf_symbol(pl_frame *leaf, const pl_sym *symbol, int64_t *value)
{
    pl_machine *machine = leaf->machine;
    if (machine->expression_depth == DEEPEST_DEFINITION)
        return pl_fail(machine->err, PL_UNDECIDED, "%s is defined through itself", symbol->name);
    machine->expression_depth++;
    const pl_status status = recover(leaf, symbol, value);
    machine->expression_depth--;
    return status;
}
