#include "tile/outline.h"

#include "block/block.h"
#include "ir/query.h"
#include "ops/ops.h"

/* The first word of a group that addresses DDR is this plus the raw magic. */
#define DDR_MARK ((int64_t)1 << 62)

static pl_outlined_tensor *outlined(const pl_outline *outline, const pl_tensor *tensor)
{
    return &outline->tensors.at[pl_map_get_index(&outline->tensor_index, (uint64_t)tensor->slot)];
}

/* The operand that the op's attribute addresses in DDR, or -1. */
static int addressed_operand(const pl_op *op)
{
    const bool reads = pl_op_in_family(op, PL_FAMILY_READ);
    if ((!reads && !pl_op_in_family(op, PL_FAMILY_WRITE)) || !op->input_count || !op->output_count)
        return -1;
    const int index = reads ? 0 : op->input_count;
    const pl_syms *offset = pl_move_offset(&op->move);
    const pl_tensor *whole = pl_op_operand(op, index),
                    *part = reads ? op->outputs[0] : op->inputs[0];
    const bool fits = offset && offset->count <= PL_MAX_RANK &&
                      offset->count == part->shape->count &&
                      offset->count == whole->raw->shape->count;
    return fits && !pl_tensor_is_on_chip(whole) ? index : -1;
}

static void collect_operands(pl_outline *outline, const pl_op *op)
{
    const int copied = op->move.raw_shape ? addressed_operand(op) : -1;
    for (int i = 0; i < pl_op_operand_count(op); i++) {
        pl_tensor *tensor = pl_op_operand(op, i);
        if (pl_map_get_index(&outline->tensor_index, (uint64_t)tensor->slot) < 0) {
            pl_map_put_index(&outline->tensor_index, (uint64_t)tensor->slot,
                             (int64_t)outline->tensors.count);
            PL_PUSH(&outline->tensors, (pl_outlined_tensor){.model = tensor});
        }
        pl_outlined_tensor *entry = outlined(outline, tensor);
        entry->written = entry->written || i >= op->input_count;
        entry->used_whole = entry->used_whole || i != copied;
    }
}

/* Word 0 of the array that a leaf indexes is not among the words. */
static int next_word(const pl_outline *outline)
{
    return (int)outline->words.count + 1;
}

static const pl_syms *group_field(const char *macro, int rank, int group)
{
    const pl_sym *items[PL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        const pl_sym *args[] = {pl_sym_int(rank), pl_sym_int(group), pl_sym_int(axis)};
        items[axis] = pl_sym_call(macro, args, 3);
    }
    return pl_syms_of(items, rank);
}

static const pl_sym *known_word(const pl_outline *outline, const pl_sym *expression)
{
    return pl_sym_is_int(expression, NULL)
               ? expression
               : pl_map_get(&outline->word_of_expression, PL_KEY(expression));
}

static void add_words(pl_outline *outline, const pl_syms *list)
{
    for (int i = 0; i < list->count; i++)
        PL_PUSH(&outline->words, list->at[i]);
}

/* Gives where the group starts. A constant valid shape stays in the leaf and is left out. */
static int add_group(pl_outline *outline, int64_t mark, const pl_syms *offset, const pl_ints *shape,
                     const pl_syms *raw_shape, const pl_syms *valid)
{
    const int group = next_word(outline), rank = shape->count;
    PL_PUSH(&outline->words, pl_sym_int(mark));
    add_words(outline, offset);
    add_words(outline, pl_syms_from_ints(shape));
    add_words(outline, raw_shape);
    if (valid && valid->count == rank && !pl_syms_to_ints(valid)) {
        add_words(outline, valid);
        const pl_syms *words = group_field("RUNTIME_COA_GET_PARAM_VALID_SHAPE", rank, group);
        for (int axis = 0; axis < rank; axis++)
            if (!known_word(outline, valid->at[axis]))
                pl_map_put(&outline->word_of_expression, PL_KEY(valid->at[axis]), words->at[axis]);
    }
    PL_PUSH(&outline->group_sizes, next_word(outline) - group);
    return group;
}

/* What stands for the caller's expression in the leaf. Equal expressions share a word. */
static const pl_sym *pass_scalar(pl_outline *outline, const pl_sym *expression)
{
    const pl_sym *word = known_word(outline, expression);
    if (word)
        return word;
    const pl_sym *index = pl_sym_int(next_word(outline));
    word = pl_sym_call("RUNTIME_COA_GET_PARAM", &index, 1);
    PL_PUSH(&outline->words, expression);
    PL_PUSH(&outline->group_sizes, 1);
    pl_map_put(&outline->word_of_expression, PL_KEY(expression), word);
    return word;
}

static const pl_syms *pass_list(pl_outline *outline, const pl_syms *list)
{
    for (int i = 0; list && i < list->count; i++)
        if (!pl_sym_is_int(list->at[i], NULL))
            list = pl_syms_with(list, i, pass_scalar(outline, list->at[i]));
    return list;
}

static void pass_ddr_box(pl_outline *outline, pl_outlined_op *entry, int addressed)
{
    const pl_op *op = entry->model;
    const pl_tensor *whole = pl_op_operand(op, addressed);
    const pl_tensor *part = addressed == 0 ? op->outputs[0] : op->inputs[0];
    const int rank = part->shape->count;
    const pl_syms *raw_shape = op->move.raw_shape && op->move.raw_shape->count == rank
                                   ? op->move.raw_shape
                                   : pl_syms_from_ints(whole->raw->shape);
    const int group = add_group(outline, DDR_MARK + whole->raw->magic, pl_move_offset(&op->move),
                                part->shape, raw_shape, part->valid_shape);
    entry->move.dyn_offset = group_field("RUNTIME_COA_GET_PARAM_OFFSET", rank, group);
    if (op->move.offset)
        entry->move.offset = pl_ints_filled(0, rank);
    if (op->move.raw_shape)
        entry->move.raw_shape = group_field("RUNTIME_COA_GET_PARAM_RAW_SHAPE", rank, group);
    if (!outlined(outline, whole)->group)
        outlined(outline, whole)->group = group;
}

static bool needs_group(const pl_outline *outline, const pl_syms *valid)
{
    for (int axis = 0; valid && axis < valid->count; axis++)
        if (!known_word(outline, valid->at[axis]))
            return true;
    return false;
}

static void outline_tensor(pl_outline *outline, pl_outlined_tensor *entry)
{
    const pl_tensor *tensor = entry->model;
    const int rank = tensor->shape->count;
    if (!pl_tensor_is_on_chip(tensor))
        PL_PUSH(entry->written ? &outline->outputs : &outline->inputs, entry->model);
    if (!entry->used_whole) {
        /* Only the words say how large it is, so one leaf serves tensors of any size. */
        entry->shape = entry->raw_shape = pl_ints_filled(-1, tensor->raw->shape->count);
        entry->valid_shape =
            group_field("RUNTIME_COA_GET_PARAM_RAW_SHAPE", entry->shape->count, entry->group);
        return;
    }
    if (needs_group(outline, tensor->valid_shape) && rank <= PL_MAX_RANK &&
        tensor->raw->shape->count == rank)
        add_group(outline, 0, pl_syms_from_ints(pl_ints_filled(0, rank)), tensor->shape,
                  pl_syms_from_ints(tensor->raw->shape), tensor->valid_shape);
    entry->shape = tensor->shape;
    entry->raw_shape = tensor->raw->shape;
    entry->valid_shape = pass_list(outline, tensor->valid_shape);
    entry->dyn_offset = pass_list(outline, tensor->dyn_offset);
}

static void pass_other_expressions(pl_outline *outline, pl_outlined_op *entry)
{
    const pl_op *op = entry->model;
    if (addressed_operand(op) < 0) {
        entry->move.dyn_offset = pass_list(outline, op->move.dyn_offset);
        entry->move.raw_shape = pass_list(outline, op->move.raw_shape);
    }
    entry->move.shape = pass_list(outline, op->move.shape);
    entry->move.valid_shape = pass_list(outline, op->move.valid_shape);
    for (int i = 0; op->attrs && i < op->attrs->count; i++) {
        pl_attr attr = op->attrs->at[i];
        if (attr.kind == PL_ATTR_SYM)
            attr.sym = pass_scalar(outline, attr.sym);
        else if (attr.kind == PL_ATTR_SYMS)
            attr.syms = pass_list(outline, attr.syms);
        else
            continue;
        entry->attrs = pl_attrs_with(entry->attrs, attr);
    }
}

/* Named by position, so that the names are the same in equal subgraphs. */
static const char *step_token(const pl_outline *outline, const pl_op *op)
{
    return pl_intern_format("step%d",
                            (int)pl_map_get_index(&outline->op_index, (uint64_t)op->slot));
}

static void keep_order(pl_outline *outline, size_t index, const pl_access_order *order)
{
    pl_outlined_op *entry = &outline->ops.at[index];
    const pl_op *op = entry->model;
    if (order->awaited_within[op->slot]) {
        pl_map_put_index(&outline->op_index, (uint64_t)op->slot, (int64_t)index);
        entry->produced_tokens = step_token(outline, op);
    }
    pl_text awaited = {0};
    const pl_op_list *earlier = &order->earlier[op->slot];
    for (size_t i = 0; i < earlier->count; i++)
        if (earlier->at[i]->subgraph == op->subgraph)
            pl_tokens_add(&awaited, step_token(outline, earlier->at[i]));
    entry->awaited_tokens = pl_tokens_take(&awaited);
}

static void note_number(pl_outline *outline, int64_t value)
{
    PL_PUSH(&outline->form, (uint64_t)value);
    outline->hash = pl_hash_mix(outline->hash, (uint64_t)value);
}

static void note_interned(pl_outline *outline, const void *value)
{
    PL_PUSH(&outline->form, PL_KEY(value));
    outline->hash = pl_hash_mix(outline->hash, pl_interned_hash(value));
}

static void note_op(pl_outline *outline, const pl_outlined_op *entry)
{
    const pl_op *op = entry->model;
    const pl_move *move = &entry->move;
    const int64_t numbers[] = {op->input_count, op->output_count, move->kind, move->from, move->to};
    const void *values[] = {op->name,         entry->attrs,          move->offset,
                            move->dyn_offset, move->valid_shape,     move->shape,
                            move->raw_shape,  entry->awaited_tokens, entry->produced_tokens};
    for (size_t i = 0; i < PL_COUNT_OF(numbers); i++)
        note_number(outline, numbers[i]);
    for (size_t i = 0; i < PL_COUNT_OF(values); i++)
        note_interned(outline, values[i]);
    for (int i = 0; i < pl_op_operand_count(op); i++)
        note_number(outline, outlined(outline, pl_op_operand(op, i)) - outline->tensors.at);
}

static void note_tensors(pl_outline *outline)
{
    pl_map first_on_buffer = {0};
    for (size_t i = 0; i < outline->tensors.count; i++) {
        const pl_outlined_tensor *entry = &outline->tensors.at[i];
        const pl_tensor *tensor = entry->model;
        const uint64_t buffer = (uint64_t)pl_raw_buffer(tensor->raw);
        if (!pl_tensor_is_on_chip(tensor) && pl_map_get_index(&first_on_buffer, buffer) < 0)
            pl_map_put_index(&first_on_buffer, buffer, (int64_t)i);
        note_number(outline, pl_map_get_index(&first_on_buffer, buffer));
        note_number(outline, tensor->memory);
        note_number(outline, tensor->raw->dtype);
        note_number(outline, tensor->raw->layout);
        note_interned(outline, tensor->offset);
        note_interned(outline, entry->shape);
        note_interned(outline, entry->raw_shape);
        note_interned(outline, entry->valid_shape);
        note_interned(outline, entry->dyn_offset);
    }
    pl_map_release(&first_on_buffer);
}

static void clear(pl_outline *outline)
{
    outline->ops.count = outline->tensors.count = outline->inputs.count = outline->outputs.count =
        0;
    outline->words.count = outline->group_sizes.count = outline->form.count = 0;
    outline->hash = 0;
    pl_map_release(&outline->tensor_index);
    pl_map_release(&outline->op_index);
    pl_map_release(&outline->word_of_expression);
}

void pl_outline_draw(pl_outline *outline, pl_op *const *ops, size_t count,
                     const pl_access_order *order)
{
    clear(outline);
    for (size_t i = 0; i < count; i++) {
        PL_PUSH(&outline->ops,
                (pl_outlined_op){.model = ops[i], .move = ops[i]->move, .attrs = ops[i]->attrs});
        collect_operands(outline, ops[i]);
        keep_order(outline, i, order);
        const int addressed = addressed_operand(ops[i]);
        if (addressed >= 0)
            pass_ddr_box(outline, &outline->ops.at[i], addressed);
    }
    for (size_t i = 0; i < outline->tensors.count; i++)
        outline_tensor(outline, &outline->tensors.at[i]);
    note_number(outline, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        pass_other_expressions(outline, &outline->ops.at[i]);
        note_op(outline, &outline->ops.at[i]);
    }
    note_tensors(outline);
}

static void fill_tensor(const pl_outlined_tensor *entry, pl_function *leaf)
{
    pl_tensor *tensor = pl_tensor_import(leaf, entry->model);
    tensor->shape = entry->shape;
    tensor->valid_shape = entry->valid_shape;
    tensor->dyn_offset = entry->dyn_offset;
    tensor->raw->shape = entry->raw_shape;
    tensor->mem_id = pl_raw_buffer(tensor->raw);
    if (pl_tensor_is_on_chip(tensor))
        return;
    /* Other calls bind other tensors here. */
    tensor->unpadded_shape = entry->shape;
    tensor->raw->symbol = NULL;
    tensor->raw->extra = NULL;
    if (entry->written)
        pl_function_add_outcast(leaf, tensor, NULL);
    else
        pl_function_add_incast(leaf, tensor, NULL);
}

void pl_outline_fill_leaf(const pl_outline *outline, pl_function *leaf)
{
    for (size_t i = 0; i < outline->tensors.count; i++)
        fill_tensor(&outline->tensors.at[i], leaf);
    for (size_t i = 0; i < outline->ops.count; i++) {
        const pl_outlined_op *entry = &outline->ops.at[i];
        pl_op *op = pl_op_import(leaf, entry->model);
        op->move = entry->move;
        op->attrs = entry->attrs;
        op->awaited_tokens = entry->awaited_tokens;
        op->produced_tokens = entry->produced_tokens;
        const int in_place = op->opcode == PL_OP_A_MULACC_B ? 2 : pl_op_in_place_input(op);
        if (in_place >= 0 && in_place < op->input_count && op->output_count > 0 &&
            pl_tensor_is_on_chip(op->outputs[0]))
            op->outputs[0]->mem_id = op->inputs[in_place]->mem_id;
    }
}

void pl_outline_release(pl_outline *outline)
{
    clear(outline);
    PL_VEC_FREE(&outline->ops);
    PL_VEC_FREE(&outline->tensors);
    PL_VEC_FREE(&outline->inputs);
    PL_VEC_FREE(&outline->outputs);
    PL_VEC_FREE(&outline->words);
    PL_VEC_FREE(&outline->group_sizes);
    PL_VEC_FREE(&outline->form);
}
