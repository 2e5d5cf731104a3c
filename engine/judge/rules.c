/* Runs each group of rules over each function of a graph. */
#include "judge/rules/rule.h"

#include "ir/opaque.h"
#include "ops/ops.h"

pl_finding *pl_rule_fail(pl_rule_context *cx, const char *kind, const pl_op *op, const char *format,
                         ...)
{
    if (cx->fault_count == PL_MAX_FAULTS_PER_GROUP)
        return NULL;
    cx->fault_count++;
    pl_text message = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&message, format, arguments);
    va_end(arguments);
    pl_finding *finding =
        pl_finding_add(&cx->findings->faults, kind, "%s", pl_text_string(&message));
    pl_text_release(&message);
    pl_finding_blame(finding, cx->function, op, NULL);
    return finding;
}

void pl_rule_give_up(pl_rule_context *cx, const char *reason)
{
    if (!cx->undecided)
        pl_finding_add(&cx->findings->undecided, PL_KIND_NOT_JUDGED, "%s", reason);
    cx->undecided = true;
}

const pl_op *pl_tensor_culprit(const pl_tensor *tensor)
{
    PL_EACH_USE (use, tensor->producers) {
        if (!pl_op_has_trait(use->op, PL_ALLOCATES))
            return use->op;
    }
    return tensor->consumers.first ? tensor->consumers.first->op : NULL;
}

bool pl_leaf_has_addresses(const pl_function *leaf)
{
    bool needs_some = false;
    for (size_t i = 0; i < leaf->tensors.count; i++) {
        const pl_tensor *tensor = leaf->tensors.at[i];
        if (!pl_tensor_is_used(tensor) || !pl_memory_is_on_chip(tensor->memory))
            continue;
        if (tensor->mem_id >= 0 || tensor->mem_range.end > 0)
            return true;
        needs_some = true;
    }
    return !needs_some;
}

bool pl_tensor_is_spill(const pl_tensor *tensor)
{
    return tensor->memory == PL_MEM_DDR && !tensor->is_incast && !tensor->is_outcast &&
           tensor->mem_range.end > tensor->mem_range.start;
}

bool pl_op_on_second_core(const pl_op *op)
{
    const pl_attr *core = pl_attrs_find(op->extra, "mixSubgraphCore");
    return core && (core->kind == PL_ATTR_STRING || core->kind == PL_ATTR_OPAQUE) &&
           strstr(core->text, "AIV1");
}

static const struct {
    unsigned group;
    pl_properties needs;
    void (*check)(pl_rule_context *cx);
} rule_groups[] = {
    {PL_RULES_STRUCTURE, 0, pl_check_structure},
    {PL_RULES_TYPES, 0, pl_check_types},
    {PL_RULES_PARTITION, 0, pl_check_partition},
    {PL_RULES_ALIASES, PL_PROP_ALIASED, pl_check_aliases},
    {PL_RULES_MEMORY, PL_PROP_PADDED, pl_check_buffers},
    {PL_RULES_MEMORY, PL_PROP_SCHEDULED, pl_check_memory},
    {PL_RULES_WORKSPACE, PL_PROP_WORKSPACE, pl_check_workspace},
    {PL_RULES_SYNC, PL_PROP_SYNCHRONISED, pl_check_sync},
};

pl_status pl_rules_check(const pl_graph *graph, unsigned groups, pl_findings *findings)
{
    if (pl_graph_is_opaque(graph)) {
        pl_rule_context cx = {graph, graph->main, findings};
        if (groups & PL_RULES_STRUCTURE)
            pl_check_opaque(&cx);
        return cx.fault_count ? PL_FAULT : PL_OK;
    }
    bool fault = false, undecided = false;
    for (size_t i = 0; i < PL_COUNT_OF(rule_groups); i++) {
        if (!(groups & rule_groups[i].group) || !pl_graph_has(graph, rule_groups[i].needs))
            continue;
        pl_rule_context cx = {.graph = graph, .findings = findings};
        for (size_t part = 0; part < pl_graph_part_count(graph); part++) {
            cx.function = pl_graph_part(graph, part);
            if (cx.function)
                rule_groups[i].check(&cx);
        }
        fault |= cx.fault_count > 0;
        undecided |= cx.undecided;
    }
    if (fault)
        return PL_FAULT;
    return undecided ? PL_UNDECIDED : PL_OK;
}
