/* Merges ops that give the same results from the same tensors, equal constants among them.
 * Producers come first, so one sweep merges whole chains. */
#include "tensor/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"

static bool is_candidate(pl_pass_context *cx, const pl_op *op)
{
    /* A file may lack part of what such an op does, and then two that look alike need not be. */
    if (op->opcode == PL_OP_WHERE_SS)
        return false;
    for (int i = 0; op->attrs && i < op->attrs->count; i++)
        if (op->attrs->at[i].kind == PL_ATTR_OPAQUE)
            return false;
    for (int i = 0; i < op->output_count; i++)
        if (pl_tensor_definition(cx, op->outputs[i]) != op)
            return false;
    return op->output_count > 0;
}

/* The inputs in a canonical order. */
static const pl_tensor *input_of(const pl_op *op, int index)
{
    bool commutes = (op->opcode == PL_OP_ADD || op->opcode == PL_OP_MUL) && !op->attrs;
    return op->inputs[commutes && op->inputs[0]->magic > op->inputs[1]->magic ? 1 - index : index];
}

typedef PL_VEC(uint64_t) signature;

/* All that decides the op's results. Everything interned counts by its address. */
static void take_signature(pl_pass_context *cx, const pl_op *op, signature *words)
{
    const pl_move *move = &op->move;
    const uint64_t fields[] = {
        op->opcode,
        (uint64_t)op->input_count,
        PL_KEY(op->attrs),
        op->constant ? op->constant->hash : pl_tuning_keeps_wide(cx->tuning, op),
        move->kind,
        move->kind == PL_MOVE_NONE ? 0 : move->to,
        PL_KEY(pl_move_offset(move)),
        PL_KEY(move->valid_shape),
        PL_KEY(move->shape),
        PL_KEY(move->raw_shape),
    };
    words->count = 0;
    for (size_t i = 0; i < PL_COUNT_OF(fields); i++)
        PL_PUSH(words, fields[i]);
    for (int i = 0; i < op->input_count; i++)
        PL_PUSH(words, PL_KEY(input_of(op, i)));
    for (int i = 0; i < op->output_count; i++) {
        const pl_tensor *result = op->outputs[i];
        PL_PUSH(words, (uint64_t)result->raw->dtype << 8 | result->raw->layout);
        PL_PUSH(words, PL_KEY(result->shape));
        PL_PUSH(words, PL_KEY(pl_tensor_valid_shape(result)));
    }
}

typedef struct table {
    pl_map first_by_hash;
    signature words, other_words;
} table;

static void release_table(table *t)
{
    pl_map_release(&t->first_by_hash);
    PL_VEC_FREE(&t->words);
    PL_VEC_FREE(&t->other_words);
}

/* An op seen earlier that is the same as this one, or NULL once this one is entered. */
static pl_op *find_twin(pl_pass_context *cx, table *t, pl_op *op)
{
    if (!is_candidate(cx, op))
        return NULL;
    take_signature(cx, op, &t->words);
    size_t size = t->words.count * sizeof *t->words.at;
    uint64_t hash = pl_hash_bytes(t->words.at, size);
    pl_op *first = pl_map_get(&t->first_by_hash, hash);
    if (first && !first->removed) {
        take_signature(cx, first, &t->other_words);
        if (t->other_words.count == t->words.count &&
            memcmp(t->other_words.at, t->words.at, size) == 0)
            return first;
    }
    pl_map_put(&t->first_by_hash, hash, op);
    return NULL;
}

/* Sparing an op that writes an outcast would cost a copy, or move a tensor that others are listed
 * under. */
static bool writes_outcast(const pl_op *op)
{
    for (int i = 0; i < op->output_count; i++)
        if (op->outputs[i]->is_outcast)
            return true;
    return false;
}

static pl_status merge(pl_pass_context *cx, pl_function *function, pl_op *op, void *context)
{
    pl_op *twin = find_twin(cx, context, op);
    if (!twin || writes_outcast(op) || !pl_rewrite_begin(cx, function, "merge", op))
        return PL_OK;
    pl_rewrite_touch(cx, twin);
    for (int i = 0; i < op->output_count; i++)
        pl_tensor_redirect_consumers(op->outputs[i], twin->outputs[i]);
    pl_op_remove(function, op);
    return PL_OK;
}

static pl_status run(pl_pass_context *cx)
{
    table seen = {0};
    pl_status status = pl_visit_ops(cx, pl_graph_entry(cx->graph), merge, &seen);
    release_table(&seen);
    return status;
}

/* Two reads are compared by their offsets, so those must say where they read. */
static void check_offsets(pl_check_context *check, const pl_graph *graph)
{
    const pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function) {
        const pl_syms *offset = op->opcode == PL_OP_VIEW ? pl_move_offset(&op->move) : NULL;
        if (offset && offset->count != op->inputs[0]->shape->count)
            pl_check_fail(check, function, op, "offset-rank", "the offset %s does not suit %s",
                          pl_syms_text(offset), pl_ints_text(op->inputs[0]->shape));
    }
}

static void check_no_twins_are_left(pl_check_context *check, const pl_graph *graph)
{
    if (pl_check_saw_skips(check))
        return;
    const pl_function *function = pl_graph_entry(graph);
    table seen = {0};
    PL_EACH_OP (op, function) {
        const pl_op *twin =
            writes_outcast(op) ? NULL : find_twin(pl_check_pass_context(check), &seen, op);
        if (twin)
            pl_check_fail(check, function, op, "merge", "it repeats !%lld", (long long)twin->magic);
    }
    release_table(&seen);
}

const pl_pass pl_pass_common_operation_eliminate = {
    .name = "CommonOperationEliminate",
    .summary = "merges ops that compute the same thing, and equal constants",
    .run = run,
    .pre_check = check_offsets,
    .post_check = check_no_twins_are_left,
};
