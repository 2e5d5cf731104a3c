#include "support/equivalence.h"

#include "ir/call_words.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"

static uint64_t derivation(const pl_tensor *tensor, pl_map *known);

static uint64_t op_derivation(const pl_op *op, pl_map *known)
{
    const pl_syms *offset = pl_move_offset(&op->move);
    const pl_ints *fixed = offset ? pl_syms_to_ints(offset) : NULL;
    const bool moves = pl_op_in_family(op, PL_FAMILY_READ) || pl_op_in_family(op, PL_FAMILY_WRITE);
    if (moves && fixed && pl_ints_all(fixed, 0) && op->inputs[0]->shape == op->outputs[0]->shape)
        return derivation(op->inputs[0], known);
    uint64_t hash = pl_hash_mix(PL_KEY(op->name), PL_KEY(offset));
    hash = pl_hash_mix(hash, PL_KEY(op->outputs[0]->shape));
    hash = pl_hash_mix(hash, (uint64_t)(int64_t)(pl_attrs_real(op->attrs, PL_KEY_SCALAR, 0) * 1e9));
    for (int i = 0; i < op->input_count; i++)
        hash = pl_hash_mix(hash, derivation(op->inputs[i], known));
    return hash;
}

static uint64_t derivation(const pl_tensor *tensor, pl_map *known)
{
    if (pl_map_get_index(known, PL_KEY(tensor)) < 0) {
        uint64_t hash = tensor->is_incast ? (uint64_t)tensor->magic : 0;
        pl_map_put_index(known, PL_KEY(tensor), tensor->magic);
        PL_EACH_USE (use, tensor->producers)
            hash += pl_op_in_family(use->op, PL_FAMILY_MARKER) ? 0 : op_derivation(use->op, known);
        pl_map_put_index(known, PL_KEY(tensor), (int64_t)(hash & INT64_MAX));
    }
    return (uint64_t)pl_map_get_index(known, PL_KEY(tensor));
}

bool pl_same_derivation(const pl_tensor *a, const pl_tensor *b)
{
    pl_map known = {0};
    const bool same = derivation(a, &known) == derivation(b, &known);
    pl_map_release(&known);
    return same;
}

const char *pl_why_op_is_idle(const pl_function *function, const pl_op *op)
{
    /* Data also flows between tensors on one buffer. */
    pl_map reached = {0};
    for (int i = 0; i < op->output_count; i++)
        pl_map_put(&reached, (uint64_t)pl_raw_buffer(op->outputs[i]->raw), op);
    for (size_t known = 0; known != reached.count;) {
        known = reached.count;
        PL_EACH_OP (reader, function) {
            bool reads = false;
            for (int i = 0; i < reader->input_count; i++)
                reads |= pl_map_get(&reached, (uint64_t)pl_raw_buffer(reader->inputs[i]->raw)) != 0;
            for (int i = 0; reads && i < reader->output_count; i++)
                pl_map_put(&reached, (uint64_t)pl_raw_buffer(reader->outputs[i]->raw), op);
        }
    }
    bool idle = true;
    for (size_t k = 0; k < function->outcasts.count; k++)
        idle &=
            !pl_map_get(&reached, (uint64_t)pl_raw_buffer(function->outcasts.at[k].tensor->raw));
    pl_map_release(&reached);
    return idle ? "no path leads from the op to an output" : NULL;
}

static bool names_word(const pl_sym *sym, int64_t index)
{
    int64_t named;
    const char *suffix = sym->kind == PL_SYM_CALL ? strstr(sym->name, "_MAYBE_CONST") : NULL;
    if (suffix && sym->count > 2)
        sym = pl_sym_call(pl_intern_span(sym->name, (size_t)(suffix - sym->name)), sym->args + 2,
                          sym->count - 2);
    if (pl_sym_word_index(sym, &named))
        return named == index;
    for (int i = 0; i < sym->count; i++) {
        if (names_word(sym->args[i], index))
            return true;
    }
    return false;
}

static bool list_names_word(const pl_syms *list, int64_t index)
{
    for (int i = 0; list && i < list->count; i++) {
        if (names_word(list->at[i], index))
            return true;
    }
    return false;
}

static bool is_stale_store(const pl_graph *graph, const pl_op *op)
{
    return op->move.kind == PL_MOVE_COPY_OUT && pl_graph_has(graph, PL_PROP_LEAF_SYMBOLS);
}

const char *pl_why_word_is_idle(const pl_graph *graph, const pl_op *call, int64_t index)
{
    PL_EACH_OP (op, pl_graph_leaf(graph, call->call.callee)) {
        if (list_names_word(op->move.dyn_offset, index) ||
            (list_names_word(op->move.valid_shape, index) && !is_stale_store(graph, op)))
            return NULL;
        for (int i = 0; i < op->output_count; i++) {
            const pl_tensor *result = op->outputs[i];
            if (pl_tensor_is_on_chip(result) && (list_names_word(result->dyn_offset, index) ||
                                                 list_names_word(result->valid_shape, index)))
                return NULL;
            /* The definitions of such a tensor's sym_ names are not dumped. */
            if (pl_graph_has(graph, PL_PROP_LEAF_SYMBOLS) &&
                (op->opcode == PL_OP_EXPAND || op->opcode == PL_OP_VEC_DUP))
                return NULL;
        }
    }
    return "no box that the leaf reads or writes uses that word of the call";
}

const char *pl_why_valid_shape_is_idle(const pl_graph *graph, const pl_op *op, int axis)
{
    if (op->move.valid_shape && op->move.valid_shape->count)
        return is_stale_store(graph, op)
                   ? "from InferParamIndex on, a store takes its extent from its source"
                   : NULL;
    if (op->opcode == PL_OP_BRCB && axis == op->outputs[0]->shape->count - 1)
        return "only the first column of a BRCB result is read";
    return NULL;
}
