/* The on-chip buffers of a graph that has no addresses yet. What is wrong here changes no value
 * until the scheduler acts on it, which would then take the blame. */
#include "ir/query.h"
#include "judge/rules/ancestry.h"
#include "judge/rules/rule.h"
#include "ops/ops.h"

/* The input whose allocation the op's result has taken over, or NULL. */
static const pl_tensor *overwritten_input(const pl_op *op)
{
    if (!pl_op_info_of(op)->formula || !op->output_count)
        return NULL;
    const pl_tensor *result = op->outputs[0];
    for (int i = 0; i < op->input_count && result->mem_id >= 0; i++) {
        const pl_tensor *input = op->inputs[i];
        if (input->mem_id == result->mem_id && input->memory == result->memory &&
            pl_memory_is_on_chip(input->memory) &&
            pl_raw_buffer(input->raw) != pl_raw_buffer(result->raw))
            return input;
    }
    return NULL;
}

typedef struct takeover {
    pl_op_list writer, readers;
} takeover;

static void report_takeover(pl_rule_context *cx, const pl_op *writer, const pl_op *reader)
{
    const pl_tensor *input = overwritten_input(writer);
    pl_finding *finding =
        pl_rule_fail(cx, PL_KIND_OVERLAP, NULL,
                     "%s writes over its input %%%lld (mem_id %lld), which %s may still need",
                     writer->name, (long long)input->magic, (long long)input->mem_id, reader->name);
    pl_finding_blame(finding, cx->function, writer, "overwritten by");
    pl_finding_blame(finding, cx->function, reader, "still needed by");
}

/* Until the order is final, only operands keep another reader ahead of the op. */
static void check_takeovers(pl_rule_context *cx)
{
    PL_VEC(takeover) found = {0};
    PL_EACH_OP (op, cx->function) {
        const pl_tensor *input = overwritten_input(op);
        if (!input)
            continue;
        takeover item = {0};
        PL_EACH_USE (use, input->consumers)
            if (use->op != op && !pl_op_in_family(use->op, PL_FAMILY_MARKER))
                PL_PUSH(&item.readers, use->op);
        if (item.readers.count) {
            PL_PUSH(&item.writer, op);
            PL_PUSH(&found, item);
        }
    }
    pl_precedence *claims = PL_NEW(pl_precedence, found.count);
    for (size_t i = 0; i < found.count; i++)
        claims[i] = (pl_precedence){.earlier = &found.at[i].readers, .later = &found.at[i].writer};
    pl_op_list order = {0};
    if (found.count && pl_function_order(cx->function, &order, NULL, NULL) == PL_OK)
        pl_precedences_settle(cx->function, &order, claims, found.count);
    for (size_t i = 0; i < found.count; i++) {
        if (claims[i].stray_later)
            report_takeover(cx, claims[i].stray_later, claims[i].stray_earlier);
        PL_VEC_FREE(&found.at[i].writer);
        PL_VEC_FREE(&found.at[i].readers);
    }
    free(claims);
    PL_VEC_FREE(&order);
    PL_VEC_FREE(&found);
}

/* Once one buffer has an allocation op, each must. */
static void check_allocations(pl_rule_context *cx)
{
    pl_map allocated = {0};
    bool any = false;
    PL_EACH_OP (op, cx->function) {
        if (pl_op_has_trait(op, PL_ALLOCATES) && op->output_count) {
            pl_map_put(&allocated, (uint64_t)op->outputs[0]->mem_id, op);
            any = true;
        }
    }
    PL_EACH_OP (op, cx->function) {
        for (int i = 0; any && i < op->output_count; i++) {
            const pl_tensor *tensor = op->outputs[i];
            if (!pl_memory_is_on_chip(tensor->memory) || tensor->mem_id < 0 ||
                pl_map_get(&allocated, (uint64_t)tensor->mem_id))
                continue;
            pl_map_put(&allocated, (uint64_t)tensor->mem_id, op);
            pl_rule_fail(cx, PL_KIND_STRUCTURE, op, "no op allocates %%%lld (mem_id %lld) in %s",
                         (long long)tensor->magic, (long long)tensor->mem_id,
                         pl_memory_name(tensor->memory));
        }
    }
    pl_map_release(&allocated);
}

static bool is_unpadded(const pl_tensor *tensor)
{
    const pl_ints *shape = tensor->raw->shape;
    if (!shape || shape->count < 2 || pl_ints_product(shape) <= 0)
        return false;
    const int64_t rows = shape->at[shape->count - 2], columns = shape->at[shape->count - 1];
    if (tensor->memory == PL_MEM_UB)
        return columns > 1 &&
               columns % (8 * PL_BLOCK_BYTES / pl_dtype_bits(tensor->raw->dtype)) != 0;
    const bool is_matrix = tensor->memory == PL_MEM_L0A || tensor->memory == PL_MEM_L0B ||
                           tensor->memory == PL_MEM_L0C;
    return is_matrix && (rows % PL_CUBE_EDGE || columns % PL_CUBE_EDGE);
}

/* Only a warning, since the ops that may do without padding are not documented. */
static void check_padding(pl_rule_context *cx)
{
    PL_EACH_OP (op, cx->function) {
        const bool loads =
            pl_op_in_family(op, PL_FAMILY_READ) && !pl_op_has_trait(op, PL_MAY_ALIAS);
        const bool fills =
            loads || pl_op_info_of(op)->formula || pl_op_in_family(op, PL_FAMILY_MATMUL);
        if (!fills || !op->output_count || !is_unpadded(op->outputs[0]))
            continue;
        const pl_tensor *tile = op->outputs[0];
        pl_finding *finding = pl_finding_add(&cx->findings->warnings, PL_KIND_ALIGNMENT,
                                             "%%%lld is stored as %s in %s, which is not padded to "
                                             "whole blocks",
                                             (long long)tile->magic, pl_ints_text(tile->raw->shape),
                                             pl_memory_name(tile->memory));
        pl_finding_blame(finding, cx->function, op, NULL);
        return;
    }
}

void pl_check_buffers(pl_rule_context *cx)
{
    if (cx->function == cx->graph->root)
        return;
    /* A vendor's text gives one shape for all raw tensors of a buffer. */
    if (!cx->graph->lacks)
        check_padding(cx);
    if (pl_graph_has(cx->graph, PL_PROP_SHARED_BUFFERS) &&
        !pl_graph_has(cx->graph, PL_PROP_SCHEDULED)) {
        check_takeovers(cx);
        check_allocations(cx);
    }
}
