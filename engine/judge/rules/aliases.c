/* A view or an assemble within one buffer moves nothing, so its partial tensor must already sit
 * where the attribute says. Offsets that differ only for some values of their symbols are left to
 * execution. */
#include "ir/query.h"
#include "judge/rules/rule.h"
#include "ops/ops.h"

static bool is_empty(const pl_tensor *tensor)
{
    const pl_syms *valid = pl_tensor_valid_shape(tensor);
    for (int axis = 0; valid && axis < valid->count; axis++) {
        int64_t extent;
        if (pl_sym_is_int(pl_sym_simplify(valid->at[axis]), &extent) && extent == 0)
            return true;
    }
    return false;
}

static bool surely_differ(const pl_syms *a, const pl_syms *b)
{
    if (!a || !b || a == b || a->count != b->count)
        return false;
    for (int axis = 0; axis < a->count; axis++) {
        int64_t gap;
        if (pl_sym_is_int(pl_sym_sub(a->at[axis], b->at[axis]), &gap) && gap != 0)
            return true;
    }
    return false;
}

void pl_check_aliases(pl_rule_context *cx)
{
    PL_EACH_OP (op, cx->function) {
        const bool reads = op->move.kind == PL_MOVE_VIEW;
        if ((!reads && op->move.kind != PL_MOVE_ASSEMBLE) || !pl_op_has_trait(op, PL_MAY_ALIAS) ||
            !op->input_count || !op->output_count || op->inputs[0]->raw != op->outputs[0]->raw)
            continue;
        const pl_tensor *part = reads ? op->outputs[0] : op->inputs[0];
        /* Once copies address DDR by themselves, nobody keeps a DDR tensor's offset current. */
        if (!part->shape ||
            (part->memory == PL_MEM_DDR && pl_graph_has(cx->graph, PL_PROP_COMPLETE_COPIES)))
            continue;
        const pl_syms *actual = pl_tensor_offset(part), *wanted = pl_move_offset(&op->move);
        if (surely_differ(actual, wanted) && !is_empty(part))
            pl_rule_fail(cx, PL_KIND_ALIAS, op,
                         "%s stays within buffer @%lld and so moves nothing, but %%%lld sits at %s "
                         "and the op wants it at %s",
                         op->name, (long long)pl_raw_buffer(part->raw), (long long)part->magic,
                         pl_syms_text(actual), pl_syms_text(wanted));
    }
}
