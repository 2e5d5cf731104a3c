#include "support/scramble.h"

#include "base/random.h"

/* One to one, since the modulus is a prime above every magic. */
static int64_t renumber(int64_t magic, uint64_t seed)
{
    enum { PRIME = 100000007 };
    return magic == PL_NO_MAGIC ? magic : (magic * 7919 + (int64_t)(seed % PRIME)) % PRIME;
}

static pl_tensor *copy_tensor(pl_function *function, const pl_tensor *model, uint64_t seed)
{
    pl_raw raw = *model->raw;
    raw.magic = renumber(raw.magic, seed);
    raw.actual_magic = renumber(raw.actual_magic, seed);
    pl_tensor tensor = *model;
    tensor.magic = renumber(tensor.magic, seed + 1);
    tensor.raw = &raw;
    return pl_tensor_import(function, &tensor);
}

static pl_op *copy_op(pl_function *function, const pl_op *model, uint64_t seed)
{
    pl_op op = *model;
    op.magic = renumber(op.magic, seed + 2);
    op.lineage = (pl_lineage){0};
    op.inputs = PL_NEW(pl_tensor *, op.input_count + op.output_count + 1);
    op.outputs = op.inputs + op.input_count;
    for (int i = 0; i < op.input_count + op.output_count; i++)
        op.inputs[i] = copy_tensor(function, model->inputs[i], seed);
    pl_op *copy = pl_op_import(function, &op);
    free(op.inputs);
    return copy;
}

static pl_function *copy_function(const pl_function *model, bool shuffle, uint64_t seed,
                                  pl_map *copies)
{
    pl_function *function = pl_function_new(model->name);
    function->raw_name = model->raw_name;
    function->hash = model->hash;
    function->type = model->type;
    function->level = model->level;
    function->program_id = model->program_id;
    function->subgraph_count = model->subgraph_count;
    pl_op_list ops = {0};
    PL_EACH_OP (op, model)
        PL_PUSH(&ops, op);
    pl_random random = {seed};
    for (size_t i = 0; i < ops.count; i++) {
        size_t pick =
            shuffle ? (size_t)pl_random_int(&random, (int64_t)i, (int64_t)ops.count - 1) : i;
        pl_op *op = ops.at[pick];
        ops.at[pick] = ops.at[i];
        pl_op *copy = copy_op(function, op, seed);
        if (copies)
            pl_map_put(copies, PL_KEY(op), copy);
    }
    PL_VEC_FREE(&ops);
    for (size_t i = 0; i < model->incasts.count; i++)
        pl_function_add_incast(function, copy_tensor(function, model->incasts.at[i].tensor, seed),
                               model->incasts.at[i].slots);
    for (size_t i = 0; i < model->outcasts.count; i++)
        pl_function_add_outcast(function, copy_tensor(function, model->outcasts.at[i].tensor, seed),
                                model->outcasts.at[i].slots);
    return function;
}

pl_graph *pl_scramble(const pl_graph *graph, uint64_t seed, pl_map *copies)
{
    pl_function *entry = copy_function(pl_graph_entry(graph), true, seed, copies);
    pl_graph *copy = pl_graph_new(graph->root ? NULL : entry);
    copy->root = graph->root ? entry : NULL;
    copy->properties = graph->properties;
    copy->platform = graph->platform;
    bool shuffle = !pl_graph_has(graph, PL_PROP_SCHEDULED);
    for (size_t i = 0; i < graph->leaves.count; i++)
        pl_graph_add_leaf(copy, copy_function(graph->leaves.at[i], shuffle, seed, copies));
    return copy;
}
