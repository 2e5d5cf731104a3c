#include "judge/blame/clues.h"

#include "ir/call_words.h"
#include "ir/query.h"
#include "ops/keys.h"
#include "ops/ops.h"

bool pl_move_is_off_the_grid(const pl_op *op)
{
    const bool reads = pl_op_in_family(op, PL_FAMILY_READ);
    const pl_syms *offset = pl_move_offset(&op->move);
    if (!offset || (!reads && !pl_op_in_family(op, PL_FAMILY_WRITE)))
        return false;
    const pl_ints *box = (reads ? op->outputs[0] : op->inputs[0])->shape;
    const pl_ints *whole = (reads ? op->inputs[0] : op->outputs[0])->shape;
    for (int axis = 0; axis < PL_MIN(offset->count, PL_MIN(box->count, whole->count)); axis++) {
        int64_t start;
        if (pl_sym_is_int(offset->at[axis], &start) && box->at[axis] > 0 &&
            start % box->at[axis] != 0 && start != whole->at[axis] - box->at[axis])
            return true;
    }
    return false;
}

bool pl_op_repeats_a_wide_operand(const pl_op *op)
{
    const pl_ints *repeated = pl_attrs_ints(op->attrs, PL_KEY_BROADCAST_AXES);
    if (!repeated || op->input_count != 2)
        return false;
    const pl_ints *a = op->inputs[0]->shape, *b = op->inputs[1]->shape;
    for (int axis = 0; a->count == repeated->count && b->count == a->count && axis < a->count;
         axis++)
        if (repeated->at[axis] == (a->at[axis] > b->at[axis] ? 1 : 2) && a->at[axis] != b->at[axis])
            return true;
    return false;
}

bool pl_read_drops_data(const pl_op *op)
{
    const pl_syms *valid = op->move.valid_shape, *offset = pl_move_offset(&op->move);
    if (!pl_op_in_family(op, PL_FAMILY_READ) || !valid || !offset)
        return false;
    const pl_syms *source = pl_tensor_valid_shape(op->inputs[0]);
    const pl_ints *shape = op->outputs[0]->shape;
    if (valid->count != shape->count || offset->count != shape->count ||
        source->count != shape->count)
        return false;
    for (int axis = 0; axis < shape->count; axis++) {
        int64_t kept, held;
        if (pl_sym_is_int(valid->at[axis], &kept) &&
            pl_sym_is_int(pl_sym_window(source->at[axis], offset->at[axis], shape->at[axis]),
                          &held) &&
            kept < held)
            return true;
    }
    return false;
}

bool pl_site_is_rewired(const pl_twins *twins, pl_site site)
{
    const pl_site twin = site.op ? pl_twin_before(twins, site) : site;
    for (int i = 0; twin.op && i < PL_MIN(site.op->input_count, twin.op->input_count); i++) {
        const int64_t old = twin.op->inputs[i]->magic, new = site.op->inputs[i]->magic;
        const pl_tensor *left = pl_function_tensor(site.function, old);
        if (old != new &&left && left->producers.count &&pl_function_tensor(twin.function, new))
            return true;
    }
    return false;
}

/* Whether each item is one of the call's words, or is what it was before outlining. */
static bool is_plainly_outlined(const pl_syms *now, const pl_syms *then)
{
    for (int axis = 0; now && then && axis < PL_MIN(now->count, then->count); axis++) {
        int64_t word;
        if (now->at[axis] != then->at[axis] && !pl_sym_word_index(now->at[axis], &word))
            return false;
    }
    return true;
}

bool pl_op_takes_boxes_from_call(const pl_op *op, const pl_op *twin)
{
    return is_plainly_outlined(pl_move_offset(&op->move), pl_move_offset(&twin->move)) &&
           is_plainly_outlined(op->move.valid_shape, twin->move.valid_shape) &&
           (!op->output_count || !twin->output_count || pl_op_in_family(op, PL_FAMILY_WRITE) ||
            is_plainly_outlined(op->outputs[0]->valid_shape, twin->outputs[0]->valid_shape));
}
