/* Is the function well formed: operand counts, magics, ranks, order, and calls that fit their
 * leaves. */
#include "ir/query.h"
#include "judge/rules/rule.h"
#include "ops/ops.h"

static void check_operand_counts(pl_rule_context *cx, const pl_op *op)
{
    const pl_op_info *info = pl_op_info_of(op);
    if (info->family == PL_FAMILY_OPAQUE)
        return;
    if (op->input_count < info->fewest_inputs)
        pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "%s needs at least %d inputs and has %d", op->name,
                     info->fewest_inputs, op->input_count);
    else if (op->input_count > info->most_inputs)
        pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "%s takes at most %d inputs and has %d", op->name,
                     info->most_inputs, op->input_count);
    if (info->results && !op->output_count)
        pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "%s has no output", op->name);
}

/* A copy may address its DDR side in another rank, once a reshape was folded into it. */
static void check_move_rank(pl_rule_context *cx, const pl_op *op)
{
    const bool reads = op->move.kind == PL_MOVE_VIEW;
    if ((!reads && op->move.kind != PL_MOVE_ASSEMBLE) || !op->input_count || !op->output_count ||
        !pl_op_has_trait(op, PL_MAY_ALIAS) || pl_graph_has(cx->graph, PL_PROP_ALIASED))
        return;
    const pl_tensor *whole = reads ? op->inputs[0] : op->outputs[0];
    const pl_syms *offset = pl_move_offset(&op->move);
    if (offset && offset->count && whole->shape && !whole->undeclared &&
        offset->count != whole->shape->count)
        pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "the offset %s does not fit a tensor of shape %s",
                     pl_syms_text(offset), pl_ints_text(whole->shape));
}

static void check_call(pl_rule_context *cx, const pl_op *op)
{
    const pl_function *leaf = pl_graph_leaf(cx->graph, op->call.callee);
    if (!leaf) {
        /* A file that is missing looks the same as a hash that is wrong. */
        pl_rule_give_up(cx, pl_intern_format("!%lld CALL names the leaf %llu, which is not here",
                                             (long long)op->magic,
                                             (unsigned long long)op->call.callee));
    } else if ((size_t)op->input_count != leaf->incasts.count ||
               (size_t)op->output_count != leaf->outcasts.count) {
        pl_rule_fail(cx, PL_KIND_STRUCTURE, op,
                     "the call has %d inputs and %d outputs, but leaf %d has %zu and %zu",
                     op->input_count, op->output_count, leaf->program_id, leaf->incasts.count,
                     leaf->outcasts.count);
    }
}

static void check_ranks(pl_rule_context *cx, const pl_tensor *tensor)
{
    if (tensor->undeclared || !tensor->shape)
        return;
    const int rank = tensor->shape->count;
    /* Past the tensor graph the dynamic forms may be stale, and a run shows it where they count. */
    const bool shaped = pl_graph_has(cx->graph, PL_PROP_SHAPED);
    const struct {
        const char *name;
        int rank;
    } parts[] = {
        {"an offset", tensor->offset ? tensor->offset->count : rank},
        {"a dynamic offset", shaped && tensor->dyn_offset ? tensor->dyn_offset->count : rank},
        {"a valid shape", shaped && tensor->valid_shape ? tensor->valid_shape->count : rank},
    };
    for (size_t i = 0; i < PL_COUNT_OF(parts); i++) {
        if (parts[i].rank && parts[i].rank != rank)
            pl_rule_fail(cx, PL_KIND_STRUCTURE, pl_tensor_culprit(tensor),
                         "%%%lld has the shape %s but %s of rank %d", (long long)tensor->magic,
                         pl_ints_text(tensor->shape), parts[i].name, parts[i].rank);
    }
}

static bool is_destination(const pl_use *use)
{
    return use->index == pl_op_in_place_input(use->op) ||
           (use->op->opcode == PL_OP_ASSEMBLE_SSA && use->index == 1);
}

/* A buffer that is only about to be filled, perhaps through a view, needs no producer. */
static bool needs_data(const pl_use *use)
{
    const pl_op *op = use->op;
    if (is_destination(use) || pl_op_in_family(op, PL_FAMILY_MARKER) ||
        pl_op_in_family(op, PL_FAMILY_OPAQUE))
        return false;
    if (op->move.kind != PL_MOVE_VIEW || !op->output_count || op->outputs[0]->is_outcast)
        return true;
    PL_EACH_USE (next, op->outputs[0]->consumers) {
        if (!is_destination(next))
            return true;
    }
    return false;
}

bool pl_tensor_is_fed(const pl_tensor *tensor)
{
    PL_EACH_USE (use, tensor->producers) {
        if (!pl_op_has_trait(use->op, PL_ALLOCATES))
            return true;
    }
    return tensor->is_incast;
}

/* Data can also arrive through another tensor on the same buffer. */
static void check_reads_are_fed(pl_rule_context *cx, const pl_tensor_list *starved)
{
    /* A program's entry declares no incasts, and hands the program's arguments to its calls. */
    const bool is_entry = cx->function->level != PL_LEVEL_ROOT && !cx->function->incasts.count;
    pl_map fed_buffers = {0};
    for (size_t i = 0; i < cx->function->tensors.count; i++) {
        const pl_tensor *tensor = cx->function->tensors.at[i];
        if (pl_tensor_is_fed(tensor) || tensor->is_outcast)
            pl_map_put(&fed_buffers, (uint64_t)pl_raw_buffer(tensor->raw), tensor);
    }
    for (size_t i = 0; i < starved->count; i++) {
        const pl_tensor *tensor = starved->at[i];
        if (pl_map_get(&fed_buffers, (uint64_t)pl_raw_buffer(tensor->raw)))
            continue;
        PL_EACH_USE (use, tensor->consumers) {
            if (!needs_data(use) || (is_entry && use->op->opcode == PL_OP_CALL))
                continue;
            pl_rule_fail(cx, PL_KIND_STRUCTURE, use->op, "%s reads %%%lld, which nothing produces",
                         use->op->name, (long long)tensor->magic);
            break;
        }
    }
    pl_map_release(&fed_buffers);
}

static void check_tensors(pl_rule_context *cx)
{
    pl_tensor_list starved = {0};
    for (size_t i = 0; i < cx->function->tensors.count; i++) {
        pl_tensor *tensor = cx->function->tensors.at[i];
        if (!pl_tensor_is_used(tensor))
            continue;
        if (pl_function_tensor(cx->function, tensor->magic) != tensor)
            pl_rule_fail(cx, PL_KIND_STRUCTURE, pl_tensor_culprit(tensor),
                         "two tensors have the magic %lld", (long long)tensor->magic);
        check_ranks(cx, tensor);
        if (tensor->consumers.count && !pl_tensor_is_fed(tensor) &&
            !(cx->shares_chip_memory && pl_tensor_is_on_chip(tensor)))
            PL_PUSH(&starved, tensor);
    }
    if (starved.count)
        check_reads_are_fed(cx, &starved);
    PL_VEC_FREE(&starved);
}

static void check_acyclic(pl_rule_context *cx)
{
    pl_op_list order = {0};
    pl_op *on_cycle = NULL;
    if (pl_function_order(cx->function, &order, &on_cycle, NULL) != PL_OK)
        pl_rule_fail(cx, PL_KIND_STRUCTURE, on_cycle, "ops depend on each other in a cycle");
    PL_VEC_FREE(&order);
}

/* A scheduled leaf runs as it is listed. */
static void check_listed_order(pl_rule_context *cx)
{
    bool *written = PL_NEW(bool, cx->function->tensors.count);
    PL_EACH_OP (op, cx->function) {
        for (int i = 0; i < op->input_count; i++) {
            const pl_tensor *input = op->inputs[i];
            if (written[input->slot] || input->is_incast || !pl_tensor_is_fed(input) ||
                pl_op_in_family(op, PL_FAMILY_MARKER))
                continue;
            pl_finding *finding =
                pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "%s is scheduled before its input %%%lld",
                             op->name, (long long)input->magic);
            pl_finding_blame(finding, cx->function, pl_tensor_culprit(input), "produced later by");
        }
        for (int i = 0; i < op->output_count; i++)
            written[op->outputs[i]->slot] |= !pl_op_has_trait(op, PL_ALLOCATES);
    }
    free(written);
}

void pl_check_structure(pl_rule_context *cx)
{
    const bool is_root = cx->function == cx->graph->root;
    for (size_t i = 0; is_root && i < cx->graph->leaves.count; i++)
        cx->shares_chip_memory |= pl_graph_has(cx->graph, PL_PROP_MIXED_SPLIT) &&
                                  pl_has_cross_core_flags(cx->graph->leaves.at[i]);
    if (cx->function->level == PL_LEVEL_LEAF && !cx->graph->root)
        cx->shares_chip_memory = pl_has_cross_core_flags(cx->function);
    PL_EACH_OP (op, cx->function) {
        if (pl_function_op(cx->function, op->magic) != op)
            pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "two ops have the magic %lld",
                         (long long)op->magic);
        check_operand_counts(cx, op);
        check_move_rank(cx, op);
        if (is_root && op->opcode == PL_OP_CALL)
            check_call(cx, op);
    }
    check_tensors(cx);
    check_acyclic(cx);
    if (cx->function->level == PL_LEVEL_LEAF && pl_graph_has(cx->graph, PL_PROP_SCHEDULED))
        check_listed_order(cx);
}
