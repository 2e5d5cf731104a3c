/* SrcDstBufferMerge lets an element-wise op write its result over an input that dies there. Linear.
 *
 * That is safe if element i of the result lands exactly on element i of the input, and depends on
 * no other element of it: then the order in which the elements are done cannot matter. */
#include "block/block.h"
#include "ops/ops.h"

static bool works_element_by_element(const pl_op *op)
{
    return pl_op_in_family(op, PL_FAMILY_MAP) || pl_op_in_family(op, PL_FAMILY_PAIR) ||
           pl_op_in_family(op, PL_FAMILY_COPY);
}

static bool lies_alike(const pl_tensor *a, const pl_tensor *b)
{
    return a->memory == b->memory && a->shape == b->shape && a->raw->shape == b->raw->shape &&
           a->raw->layout == b->raw->layout &&
           pl_dtype_bits(a->raw->dtype) == pl_dtype_bits(b->raw->dtype);
}

/* x * x reads x twice, and is still its only reader. */
static bool dies_at(const pl_tensor *tensor, const pl_op *op)
{
    PL_EACH_USE (use, tensor->consumers)
        if (use->op != op)
            return false;
    return true;
}

static const pl_tensor *reusable_input(const pl_op *op)
{
    for (int i = 0; i < op->input_count; i++)
        if (lies_alike(op->inputs[i], op->outputs[0]) && dies_at(op->inputs[i], op))
            return op->inputs[i];
    return NULL;
}

static bool has_own_buffer(const pl_tensor *tile)
{
    return tile->mem_id == tile->raw->magic;
}

/* An op that was in place already stays so, although its input may have moved. */
static void follow_input(pl_op *op, const pl_map *moved)
{
    const int64_t buffer = pl_map_get_index(moved, (uint64_t)op->outputs[0]->mem_id);
    if (buffer >= 0)
        op->outputs[0]->mem_id = buffer;
}

static pl_status merge_in_leaf(pl_pass_context *cx, pl_function *leaf)
{
    PL_TRY(pl_require_whole_tiles(leaf, cx->err));
    pl_map moved = {0};
    PL_EACH_OP (op, leaf) {
        if (!op->output_count || op->outputs[0]->memory != PL_MEM_UB)
            continue;
        follow_input(op, &moved);
        if (!works_element_by_element(op) || !has_own_buffer(op->outputs[0]))
            continue;
        const pl_tensor *input = reusable_input(op);
        if (!input || !pl_rewrite_begin(cx, leaf, "in-place", op))
            continue;
        pl_map_put_index(&moved, (uint64_t)op->outputs[0]->mem_id, input->mem_id);
        op->outputs[0]->mem_id = input->mem_id;
        pl_rewrite_touch(cx, op);
    }
    pl_map_release(&moved);
    return PL_OK;
}

static pl_status merge_buffers(pl_pass_context *cx)
{
    return pl_rewrite_leaves(cx, merge_in_leaf);
}

static void check_leaves_are_sorted(pl_check_context *check, const pl_graph *graph)
{
    for (size_t i = 0; i < graph->leaves.count; i++)
        pl_check_list_order(check, graph->leaves.at[i]);
}

/* The scheduler may pick any order, so no other op may read what an op overwrites. */
static void check_leaf(pl_check_context *check, const pl_function *leaf)
{
    pl_map content = {0};
    PL_EACH_OP (op, leaf) {
        for (int i = 0; i < op->output_count; i++) {
            const pl_tensor *result = op->outputs[i];
            if (!pl_tensor_is_on_chip(result))
                continue;
            const pl_tensor *old = pl_map_get(&content, (uint64_t)result->mem_id);
            pl_map_put(&content, (uint64_t)result->mem_id, result);
            if (old && !dies_at(old, op))
                pl_check_fail(check, leaf, op, "live-buffer",
                              "it overwrites %%%lld, which another op reads",
                              (long long)old->magic);
            else if (old && !lies_alike(old, result))
                pl_check_fail(check, leaf, op, "unlike-buffer",
                              "it overwrites %%%lld, whose elements lie at other addresses",
                              (long long)old->magic);
        }
    }
    pl_map_release(&content);
}

static void check_only_dead_values_are_overwritten(pl_check_context *check, const pl_graph *graph)
{
    for (size_t i = 0; i < graph->leaves.count; i++)
        check_leaf(check, graph->leaves.at[i]);
}

const pl_pass pl_pass_src_dst_buffer_merge = {
    .name = "SrcDstBufferMerge",
    .summary = "lets element-wise ops overwrite an input that dies there",
    .run = merge_buffers,
    .needs = PL_PROP_OUTLINED | PL_PROP_PADDED,
    .establishes = PL_PROP_SHARED_BUFFERS,
    .pre_check = check_leaves_are_sorted,
    .post_check = check_only_dead_values_are_overwritten,
};
