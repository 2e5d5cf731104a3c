/* SubgraphToFunction makes a ROOT with one CALL for each subgraph, and one leaf for each distinct
 * form of subgraph. The tile graph itself stays as it was. Near-linear.
 *
 * A leaf's ops are those of the first subgraph of its form. A CALL's parents are the ops of its own
 * subgraph in the same order, which is how an op of a shared leaf is traced for any one call. */
#include "block/block.h"
#include "ir/call_origins.h"
#include "ir/query.h"
#include "ops/ops.h"
#include "tile/outline.h"
#include "tile/passes.h"

typedef struct leaf_form {
    size_t length;
    uint64_t words[];
} leaf_form;

typedef struct outliner {
    pl_pass_context *cx;
    const pl_function *main;
    pl_function *root;
    pl_access_order order;
    pl_outline outline;
    pl_map form_by_hash, first_ops_by_hash;
} outliner;

static pl_function *new_part(const pl_function *main, const char *suffix, int64_t magic)
{
    const char *stem = main->raw_name ? main->raw_name : main->name;
    pl_function *part =
        pl_function_new(pl_intern_format("%s_%s_%lld", stem, suffix, (long long)magic));
    part->raw_name = pl_intern_format("%s_%s", stem, suffix);
    part->magic = magic;
    part->source = main->source;
    part->next_op_magic = main->next_op_magic;
    part->next_tensor_magic = main->next_tensor_magic;
    part->next_raw_magic = main->next_raw_magic;
    return part;
}

static pl_function *new_root(const pl_function *main)
{
    pl_function *root = new_part(main, "root", main->magic + 1);
    root->hash = pl_hash_mix(main->hash, PL_LEVEL_ROOT);
    root->type = main->type;
    root->level = PL_LEVEL_ROOT;
    for (size_t i = 0; i < main->incasts.count; i++)
        pl_function_add_incast(root, pl_tensor_import(root, main->incasts.at[i].tensor),
                               main->incasts.at[i].slots);
    for (size_t i = 0; i < main->outcasts.count; i++)
        pl_function_add_outcast(root, pl_tensor_import(root, main->outcasts.at[i].tensor),
                                main->outcasts.at[i].slots);
    return root;
}

static void add_leaf(outliner *self, uint64_t hash)
{
    const pl_outline *outline = &self->outline;
    const size_t bytes = outline->form.count * sizeof(uint64_t);
    leaf_form *form = pl_arena_alloc(&self->cx->scratch, 1, sizeof(leaf_form) + bytes);
    form->length = outline->form.count;
    for (size_t i = 0; i < form->length; i++)
        form->words[i] = outline->form.at[i];
    pl_map_put(&self->form_by_hash, hash, form);

    const int id = (int)self->cx->graph->leaves.count;
    pl_function *leaf =
        new_part(self->main, pl_intern_format("leaf%d", id), self->root->magic + 1 + id);
    leaf->hash = hash;
    leaf->type = PL_FUNCTION_STATIC;
    leaf->level = PL_LEVEL_LEAF;
    leaf->program_id = id;
    pl_outline_fill_leaf(outline, leaf);
    pl_graph_add_leaf(self->cx->graph, leaf);
}

static bool has_form(const pl_outline *outline, const leaf_form *form)
{
    return outline->form.at && form->length == outline->form.count &&
           memcmp(form->words, outline->form.at, form->length * sizeof(uint64_t)) == 0;
}

/* Gives the hash of the leaf for the current outline. Sharing is the optional part: without it, and
 * after a collision, the leaf takes another hash. */
static uint64_t choose_leaf(outliner *self, pl_op *anchor)
{
    uint64_t hash = self->outline.hash;
    const leaf_form *form;
    while ((form = pl_map_get(&self->form_by_hash, hash)) && !has_form(&self->outline, form))
        hash++;
    if (form && pl_rewrite_begin(self->cx, self->root, "share-leaf", anchor)) {
        self->root->stamp.before = NULL; /* the anchor is in the tile graph */
        return hash;
    }
    while (pl_map_get(&self->form_by_hash, hash))
        hash = pl_hash_mix(hash, (uint64_t)self->root->op_count);
    pl_rewrite_require(self->cx, self->root, "outline", NULL);
    add_leaf(self, hash);
    return hash;
}

static void import_all(pl_function *root, pl_tensor_list *tensors)
{
    for (size_t i = 0; i < tensors->count; i++)
        tensors->at[i] = pl_tensor_import(root, tensors->at[i]);
}

/* The last op that computes, as that is the node whose result the call delivers. */
static pl_op *main_op(pl_op *const *ops, size_t count)
{
    for (size_t i = count; i-- > 0;)
        if (!pl_op_in_family(ops[i], PL_FAMILY_READ) && !pl_op_in_family(ops[i], PL_FAMILY_WRITE))
            return ops[i];
    return ops[count - 1];
}

static const pl_ints *magics_of(pl_op *const *ops, size_t count)
{
    int64_t *magics = PL_NEW(int64_t, count);
    for (size_t i = 0; i < count; i++)
        magics[i] = ops[i]->magic;
    const pl_ints *list = pl_ints_of(magics, (int)count);
    free(magics);
    return list;
}

static const char *subgraph_token(int subgraph)
{
    return pl_intern_format("subgraph%d", subgraph);
}

static void order_call(const outliner *self, pl_op *call, pl_op *const *ops, size_t count)
{
    pl_text awaited = {0};
    pl_map seen = {0};
    for (size_t i = 0; i < count; i++) {
        if (self->order.awaited_outside[ops[i]->slot])
            call->produced_tokens = subgraph_token(call->subgraph);
        const pl_op_list *earlier = &self->order.earlier[ops[i]->slot];
        for (size_t k = 0; k < earlier->count; k++) {
            const int other = earlier->at[k]->subgraph;
            if (other != call->subgraph && !pl_map_get(&seen, (uint64_t)other))
                pl_tokens_add(&awaited, subgraph_token(other));
            pl_map_put(&seen, (uint64_t)other, call);
        }
    }
    call->awaited_tokens = pl_tokens_take(&awaited);
    pl_map_release(&seen);
}

static void add_call(outliner *self, pl_op *const *ops, size_t count)
{
    pl_outline *outline = &self->outline;
    pl_outline_draw(outline, ops, count, &self->order);
    const uint64_t callee = choose_leaf(self, main_op(ops, count));
    import_all(self->root, &outline->inputs);
    import_all(self->root, &outline->outputs);
    pl_op *call = pl_op_add(self->root, PL_OP_CALL, outline->inputs.at, (int)outline->inputs.count,
                            outline->outputs.at, (int)outline->outputs.count);
    call->call = (pl_call){
        .callee = callee,
        .words = pl_syms_of(outline->words.at, (int)outline->words.count),
        .group_sizes = pl_ints_of(outline->group_sizes.at, (int)outline->group_sizes.count),
    };
    call->subgraph = ops[0]->subgraph;
    call->source = main_op(ops, count)->source;
    call->lineage.parents = magics_of(ops, count);
    pl_op *const *first = pl_map_get(&self->first_ops_by_hash, callee);
    if (first)
        pl_call_note_origins(call, first, ops, count);
    else
        pl_map_put(&self->first_ops_by_hash, callee, (const void *)ops);
    order_call(self, call, ops, count);
}

static void add_calls(outliner *self, const pl_op_list *order)
{
    const size_t count = (size_t)self->main->subgraph_count;
    pl_op_list *members = PL_NEW(pl_op_list, count + 1);
    for (size_t i = 0; i < order->count; i++) {
        pl_op *op = order->at[i];
        if (op->opcode == PL_OP_CONSTANT)
            pl_op_import(self->root, op);
        else
            PL_PUSH(&members[op->subgraph], op);
    }
    for (size_t i = 0; i < count; i++)
        if (members[i].count)
            add_call(self, members[i].at, members[i].count);
    for (size_t i = 0; i < count; i++)
        PL_VEC_FREE(&members[i]);
    free(members);
}

static pl_status require_partition(const pl_function *function, pl_error *err)
{
    if (function->subgraph_count < 0 || function->subgraph_count > function->op_count)
        return pl_fail(err, PL_FAULT, "%d ops cannot form %d subgraphs", function->op_count,
                       function->subgraph_count);
    PL_EACH_OP (op, function)
        if (op->opcode != PL_OP_CONSTANT &&
            (op->subgraph < 0 || op->subgraph >= function->subgraph_count))
            return pl_fail(err, PL_FAULT, "!%lld %s is in none of the %d subgraphs",
                           (long long)op->magic, op->name, function->subgraph_count);
    return PL_OK;
}

static pl_status subgraphs_to_functions(pl_pass_context *cx)
{
    const pl_function *main = cx->graph->main;
    PL_TRY(pl_require_whole_tiles(main, cx->err));
    PL_TRY(require_partition(main, cx->err));
    pl_op_list order = {0};
    pl_status status = pl_function_order(main, &order, NULL, cx->err);
    if (status == PL_OK) {
        outliner self = {cx, main, new_root(main), .order = pl_access_order_find(main, &order)};
        cx->graph->root = self.root;
        add_calls(&self, &order);
        status = pl_function_sort(self.root, cx->err);
        pl_access_order_release(&self.order);
        pl_outline_release(&self.outline);
        pl_map_release(&self.form_by_hash);
        pl_map_release(&self.first_ops_by_hash);
    }
    PL_VEC_FREE(&order);
    return status;
}

static void check_tiles_stay_inside(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->main) {
        for (int i = 0; i < op->input_count; i++) {
            const pl_op *producer = pl_tensor_producer(op->inputs[i]);
            if (pl_tensor_is_on_chip(op->inputs[i]) && producer &&
                producer->subgraph != op->subgraph)
                pl_check_fail(check, graph->main, op, "crossing-tile",
                              "in subgraph %d it reads %s that subgraph %d wrote", op->subgraph,
                              pl_memory_name(op->inputs[i]->memory), producer->subgraph);
        }
        if (op->opcode == PL_OP_A_MULACC_B && op->input_count > 2 &&
            op->inputs[2]->consumers.count > 1)
            pl_check_fail(check, graph->main, op, "shared-accumulator",
                          "it overwrites the accumulator %%%lld, which another op reads",
                          (long long)op->inputs[2]->magic);
    }
}

static void check_every_op_is_called(pl_check_context *check, const pl_graph *graph)
{
    int64_t covered = 0;
    PL_EACH_OP (op, graph->root) {
        const pl_function *leaf = pl_graph_leaf(graph, op->call.callee);
        if (op->opcode == PL_OP_CONSTANT)
            covered++;
        else if (op->opcode == PL_OP_CALL && leaf)
            covered += leaf->op_count;
        else
            pl_check_fail(check, graph->root, op, "root-op", "it is no constant and calls no leaf");
    }
    if (graph->main && covered != graph->main->op_count)
        pl_check_fail(check, graph->root, NULL, "lost-ops",
                      "the calls run %lld ops, but the tile graph has %d", (long long)covered,
                      graph->main->op_count);
    pl_check_list_order(check, graph->root);
}

const pl_pass pl_pass_subgraph_to_function = {
    .name = "SubgraphToFunction",
    .summary = "makes a ROOT of calls; equal subgraphs share one leaf",
    .run = subgraphs_to_functions,
    .needs = PL_PROP_PARTITIONED | PL_PROP_EXPLICIT_MOVES | PL_PROP_COMPLETE_COPIES |
             PL_PROP_PADDED | PL_PROP_VALID_SHAPES,
    .establishes = PL_PROP_OUTLINED,
    .pre_check = check_tiles_stay_inside,
    .post_check = check_every_op_is_called,
};
