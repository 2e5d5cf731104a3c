/* GlobalMemoryReuse places the ROOT's intermediate tensors in one workspace. It packs them by their
 * lives in list order, then adds the tokens that make this hold in any legal order. Near-linear.
 *
 * The calls keep their lineage, as it is their only link to the ops of their subgraphs. */
#include "block/block.h"
#include "block/packing.h"
#include "block/spans.h"
#include "block/workspace.h"
#include "ir/query.h"
#include "judge/rules.h"

typedef struct plan {
    pl_workspace workspace;
    pl_packed_block *blocks; /* by buffer; one of unknown size is empty */
    int64_t used;
    PL_VEC(pl_handover) handovers;
} plan;

static bool is_taken(const pl_spans *tenants, const pl_packed_block *block)
{
    return pl_spans_gap(tenants, block->address, block->bytes) != block->address;
}

/* Only the last tenants of its bytes matter to a buffer: they came after those before them. */
static void hand_over(plan *self, const pl_spans *tenants, size_t buffer, size_t *last_heir)
{
    const pl_packed_block *block = &self->blocks[buffer];
    for (size_t i = pl_spans_from(tenants, block->address);
         i < tenants->count && tenants->at[i].start < block->address + block->bytes; i++) {
        const size_t from = (size_t)tenants->at[i].owner;
        if (last_heir[from] != buffer)
            PL_PUSH(&self->handovers, (pl_handover){from, buffer});
        last_heir[from] = buffer;
    }
}

/* A buffer whose reuse is skipped gets bytes of its own, past all others. */
static void move_in(pl_pass_context *cx, plan *self)
{
    const pl_workspace *workspace = &self->workspace;
    size_t *last_heir = PL_ARENA_NEW(&cx->scratch, size_t, workspace->buffers.count + 1);
    pl_spans tenants = {0};
    for (size_t i = 0; i < workspace->buffers.count; i++) {
        pl_packed_block *block = &self->blocks[i];
        if (!block->bytes)
            continue;
        if (is_taken(&tenants, block) &&
            !pl_rewrite_begin(cx, cx->graph->root, "reuse", workspace->calls.at[block->first])) {
            block->address = self->used;
            self->used += block->bytes;
        }
        hand_over(self, &tenants, i, last_heir);
        pl_spans_assign(&tenants,
                        (pl_span){block->address, block->address + block->bytes, (int64_t)i});
    }
    PL_VEC_FREE(&tenants);
}

static void record_storage(pl_pass_context *cx, const plan *self)
{
    const pl_function *root = cx->graph->root;
    for (size_t i = 0; i < root->tensors.count; i++) {
        pl_tensor *tensor = root->tensors.at[i];
        const int64_t buffer = pl_workspace_find(&self->workspace, tensor);
        if (buffer < 0)
            continue;
        const pl_packed_block *block = &self->blocks[buffer];
        if (block->bytes)
            tensor->storage =
                (pl_storage){true, PL_MEM_WORKSPACE, buffer, block->address, block->bytes};
        else
            pl_remark(cx, NULL, "%%%lld stays out of the workspace: its size depends on the run",
                      (long long)tensor->magic);
    }
}

static pl_status reuse_memory(pl_pass_context *cx)
{
    PL_TRY(pl_function_sort(cx->graph->root, cx->err));
    plan self = {.workspace = pl_workspace_survey(cx->graph)};
    const size_t count = self.workspace.buffers.count;
    self.blocks = PL_ARENA_NEW(&cx->scratch, pl_packed_block, count + 1);
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const pl_workspace_buffer *buffer = &self.workspace.buffers.at[i];
        self.blocks[i] =
            (pl_packed_block){buffer->first, buffer->last, PL_MAX(buffer->bytes, 0), 0};
        total += self.blocks[i].bytes;
    }
    self.used = pl_pack(self.blocks, count);
    move_in(cx, &self);
    record_storage(cx, &self);
    const size_t ordered = pl_workspace_order_calls(cx->graph, &self.workspace, self.handovers.at,
                                                    self.handovers.count);
    pl_remark(cx, NULL,
              "%zu buffers of %lld bytes in all take %lld; at most %lld are live at once; "
              "%zu of %zu handovers need a token",
              count, (long long)total, (long long)self.used,
              (long long)pl_packing_peak(self.blocks, count), ordered, self.handovers.count);
    PL_VEC_FREE(&self.handovers);
    pl_workspace_release(&self.workspace);
    return PL_OK;
}

static void check_unplaced(pl_check_context *check, const pl_graph *graph)
{
    PL_EACH_OP (op, graph->root)
        for (int i = 0; i < op->output_count; i++)
            if (op->outputs[i]->storage.assigned)
                pl_check_fail(check, graph->root, op, "already-placed",
                              "its result %%%lld has a place in the workspace",
                              (long long)op->outputs[i]->magic);
}

static void check_placed(pl_check_context *check, const pl_graph *graph)
{
    pl_workspace workspace = pl_workspace_survey(graph);
    PL_EACH_OP (op, graph->root) {
        for (int i = 0; i < op->output_count; i++) {
            const pl_tensor *tensor = op->outputs[i];
            const int64_t buffer = pl_workspace_find(&workspace, tensor);
            const int64_t needed = buffer < 0 ? 0 : PL_MAX(workspace.buffers.at[buffer].bytes, 0);
            const int64_t given = tensor->storage.assigned ? tensor->storage.length : 0;
            if (given != needed)
                pl_check_fail(check, graph->root, op, "storage-size",
                              "its result %%%lld has %lld bytes of workspace, not %lld",
                              (long long)tensor->magic, (long long)given, (long long)needed);
        }
    }
    pl_workspace_release(&workspace);
    pl_check_rules(check, graph, PL_RULES_WORKSPACE);
}

const pl_pass pl_pass_global_memory_reuse = {
    .name = "GlobalMemoryReuse",
    .summary = "packs intermediate DDR tensors into one workspace",
    .run = reuse_memory,
    .needs = PL_PROP_OUTLINED,
    .establishes = PL_PROP_WORKSPACE,
    .pre_check = check_unplaced,
    .post_check = check_placed,
};
