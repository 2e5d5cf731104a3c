#include "block/block.h"

#include "ir/query.h"
#include "judge/rules.h"

int64_t pl_allocation_bytes(const pl_tensor *tile)
{
    return pl_round_up(PL_MAX(pl_raw_bytes(tile->raw), 1), PL_BLOCK_BYTES);
}

static const char *why_not_whole(const pl_tensor *tile)
{
    const int64_t count = pl_ints_product(tile->shape);
    if (count < 0 || count > PL_MAX_ELEMENTS || pl_raw_bytes(tile->raw) < 0)
        return "has a dynamic or excessive shape";
    if (tile->producers.count != 1)
        return "does not have exactly one producer";
    if (tile->raw->actual_magic != PL_NO_MAGIC || !pl_ints_all(tile->offset, 0))
        return "is a view into another buffer";
    for (const pl_tensor *other = tile->raw->first_tensor; other; other = other->next_on_raw)
        if (other != tile && pl_tensor_is_used(other))
            return "shares its raw tensor";
    return NULL;
}

pl_status pl_require_whole_tiles(const pl_function *function, pl_error *err)
{
    for (size_t i = 0; i < function->tensors.count; i++) {
        const pl_tensor *tensor = function->tensors.at[i];
        if (!pl_tensor_is_used(tensor) || !pl_tensor_is_on_chip(tensor))
            continue;
        const char *why = why_not_whole(tensor);
        if (why)
            return pl_fail(err, PL_BAD_INPUT,
                           "%s: %%%lld in %s %s; compile a snapshot from before tiling instead",
                           function->name, (long long)tensor->magic, pl_memory_name(tensor->memory),
                           why);
    }
    return PL_OK;
}

typedef struct counters {
    int64_t op, tensor, raw;
} counters;

static counters counters_of(const pl_function *function)
{
    return (counters){function->next_op_magic, function->next_tensor_magic,
                      function->next_raw_magic};
}

static void set_counters(pl_function *function, counters next)
{
    function->next_op_magic = next.op;
    function->next_tensor_magic = next.tensor;
    function->next_raw_magic = next.raw;
}

pl_status pl_rewrite_leaves(pl_pass_context *cx, pl_leaf_rewriter *rewrite)
{
    const pl_graph *graph = cx->graph;
    counters unused = {0};
    for (size_t i = 0; i < pl_graph_part_count(graph); i++) {
        const counters own = counters_of(pl_graph_part(graph, i));
        unused = (counters){PL_MAX(unused.op, own.op), PL_MAX(unused.tensor, own.tensor),
                            PL_MAX(unused.raw, own.raw)};
    }
    for (size_t i = 0; i < graph->leaves.count; i++) {
        pl_function *leaf = graph->leaves.at[i];
        const counters own = counters_of(leaf);
        set_counters(leaf, unused);
        PL_TRY(rewrite(cx, leaf));
        /* A leaf that gained nothing must not look changed. */
        if (leaf->next_op_magic == unused.op)
            set_counters(leaf, own);
        else
            unused = counters_of(leaf);
    }
    return PL_OK;
}

static const pl_function *function_of(const pl_graph *graph, const pl_suspect *suspect)
{
    for (size_t i = 0; i < graph->leaves.count; i++)
        if (graph->leaves.at[i]->program_id == suspect->leaf)
            return graph->leaves.at[i];
    return pl_graph_entry(graph);
}

void pl_check_rules(pl_check_context *check, const pl_graph *graph, unsigned groups)
{
    pl_findings findings = {0};
    pl_rules_check(graph, groups, &findings);
    for (size_t i = 0; i < findings.faults.count; i++) {
        const pl_finding *fault = &findings.faults.at[i];
        const pl_suspect *suspect = fault->suspect_count ? fault->suspects : NULL;
        const pl_function *function = suspect ? function_of(graph, suspect) : pl_graph_entry(graph);
        pl_check_fail(check, function, suspect ? pl_function_op(function, suspect->op) : NULL,
                      fault->kind, "%s", fault->message);
    }
    pl_findings_release(&findings);
}

void pl_check_list_order(pl_check_context *check, const pl_function *function)
{
    int *written = PL_NEW(int, function->tensors.count + 1);
    PL_EACH_OP (op, function) {
        for (int i = 0; i < op->input_count; i++)
            if (written[op->inputs[i]->slot] < op->inputs[i]->producers.count)
                pl_check_fail(check, function, op, "list-order",
                              "it is listed before an op that writes its input %%%lld",
                              (long long)op->inputs[i]->magic);
        for (int i = 0; i < op->output_count; i++)
            written[op->outputs[i]->slot]++;
    }
    free(written);
}

const char *pl_tokens_next(const char **cursor)
{
    if (!*cursor)
        return NULL;
    const char *name = *cursor + strspn(*cursor, ", ");
    const size_t length = strcspn(name, ", ");
    *cursor = name + length;
    return length ? pl_intern_span(name, length) : NULL;
}

void pl_tokens_add(pl_text *list, const char *name)
{
    if (list->length)
        pl_text_add_char(list, ',');
    pl_text_add(list, name);
}

const char *pl_tokens_take(pl_text *list)
{
    if (list->length)
        return pl_text_intern(list);
    pl_text_release(list);
    return NULL;
}
