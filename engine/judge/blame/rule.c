/* A static rule sees one graph. This adds what the graph before the pass has to say. */
#include "judge/rules/rule.h"
#include "judge/blame/blame.h"
#include "ops/ops.h"

static pl_site site_of(const pl_graph *graph, const pl_suspect *suspect)
{
    for (size_t part = 0; part < pl_graph_part_count(graph); part++) {
        const pl_function *function = pl_graph_part(graph, part);
        const pl_op *op = function && function->program_id == suspect->leaf
                              ? pl_function_op(function, suspect->op)
                              : NULL;
        if (op && op->name == suspect->opcode)
            return (pl_site){function, op};
    }
    return (pl_site){0};
}

static bool is_deleted(const pl_twins *twins, pl_site after, pl_site before, const pl_op *op)
{
    if (twins->outlines)
        return !pl_function_op(after.function, op->magic) && op->subgraph == before.op->subgraph;
    return !pl_twin_after(twins, (pl_site){before.function, op}).op;
}

/* The deleted producer of an input that has none now. */
static const pl_op *lost_producer(const pl_twins *twins, pl_site after, pl_site before)
{
    for (int i = 0; i < PL_MIN(after.op->input_count, before.op->input_count); i++) {
        const pl_tensor *input = after.op->inputs[i];
        if (pl_tensor_is_fed(input))
            continue;
        const pl_tensor *former = pl_function_tensor(before.function, input->magic);
        PL_EACH_USE (use, (former ? former : before.op->inputs[i])->producers) {
            if (!pl_op_has_trait(use->op, PL_ALLOCATES) &&
                is_deleted(twins, after, before, use->op))
                return use->op;
        }
    }
    return NULL;
}

/* The deleted sync that stood nearest before the op, or else after it. */
static const pl_op *lost_sync(const pl_twins *twins, pl_site after, pl_site before)
{
    for (int forwards = 0; forwards < 2; forwards++) {
        for (const pl_op *op = before.op; op; op = forwards ? op->next : op->previous) {
            if (pl_op_has_trait(op, PL_SYNCS) && is_deleted(twins, after, before, op))
                return op;
        }
    }
    return NULL;
}

static void blame_deletion(pl_finding *finding, const pl_twins *twins, pl_site after)
{
    const pl_site before = after.op ? pl_twin_before(twins, after) : (pl_site){0};
    if (!before.op)
        return;
    const bool about_syncs =
        !strcmp(finding->kind, PL_KIND_RACE) || !strcmp(finding->kind, PL_KIND_FLAG);
    const pl_op *lost =
        about_syncs ? lost_sync(twins, after, before) : lost_producer(twins, after, before);
    pl_blame_deleted(finding, (pl_site){before.function, lost});
}

/* How strongly what the pass did to an op points at it. */
enum { UNTOUCHED, CHANGED, RELOCATED };

static int suspicion(const pl_twins *twins, pl_site after)
{
    const pl_op *op = after.op, *twin = pl_twin_before(twins, after).op;
    for (int i = 0; twin && i < PL_MIN(pl_op_operand_count(op), pl_op_operand_count(twin)); i++) {
        const pl_range old = pl_op_operand(twin, i)->mem_range;
        if (old.end > 0 && old.start != pl_op_operand(op, i)->mem_range.start)
            return RELOCATED;
    }
    return pl_twins_changes(twins, after, NULL) ? CHANGED : UNTOUCHED;
}

void pl_blame_rule(pl_finding *finding, const pl_twins *twins)
{
    const pl_finding plain = *finding;
    if (!plain.suspect_count)
        return;
    finding->suspect_count = 0;
    blame_deletion(finding, twins, site_of(twins->after, &plain.suspects[0]));
    for (int level = RELOCATED; level >= UNTOUCHED; level--) {
        for (int i = 0; i < plain.suspect_count; i++) {
            const pl_site site = site_of(twins->after, &plain.suspects[i]);
            if (site.op && suspicion(twins, site) == level)
                pl_blame_site(finding, twins, site, plain.suspects[i].role);
        }
    }
}
