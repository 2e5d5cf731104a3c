/* The addresses of a scheduled leaf. An allocation is a memory and a mem_id, and it lives from the
 * first op in list order that names it to the last. */
#include "ir/query.h"
#include "judge/rules/rule.h"
#include "judge/rules/segments.h"
#include "ops/ops.h"

typedef struct allocation {
    const pl_tensor *tensor; /* the first on it */
    pl_range bytes;          /* in the plane of its memory */
    const pl_op *first_op, *last_op;
    int first, last; /* list positions */
} allocation;

typedef struct ledger {
    pl_rule_context *cx;
    PL_VEC(allocation) allocations; /* in order of birth */
    pl_map by_id;
    bool *seen; /* by tensor slot */
} ledger;

static const char *place_text(const pl_tensor *tensor)
{
    return pl_intern_format("%%%lld at %s [%lld, %lld)", (long long)tensor->magic,
                            pl_memory_name(tensor->memory), (long long)tensor->mem_range.start,
                            (long long)tensor->mem_range.end);
}

static void check_place(pl_rule_context *cx, const pl_op *op, const pl_tensor *tensor)
{
    const pl_range range = tensor->mem_range;
    const int64_t capacity = cx->graph->platform.capacity[tensor->memory];
    if (range.start < 0 || (capacity && range.end > capacity))
        pl_rule_fail(cx, PL_KIND_CAPACITY, op, "%s lies outside the memory's %lld bytes",
                     place_text(tensor), (long long)capacity);
    else if (range.start % PL_BLOCK_BYTES && pl_memory_is_on_chip(tensor->memory))
        pl_rule_fail(cx, PL_KIND_ALIGNMENT, op, "%s does not start on a multiple of %d",
                     place_text(tensor), PL_BLOCK_BYTES);
}

static void check_tensor(pl_rule_context *cx, const pl_op *op, const pl_tensor *tensor,
                         const allocation *owner)
{
    const pl_range range = tensor->mem_range, shared = owner->tensor->mem_range;
    const int64_t needed = tensor->raw->shape ? pl_raw_bytes(tensor->raw) : -1;
    if (range.start != shared.start || range.end != shared.end) {
        pl_finding *finding =
            pl_rule_fail(cx, PL_KIND_CAPACITY, op, "%s and %s are one allocation (mem_id %lld)",
                         place_text(tensor), place_text(owner->tensor), (long long)tensor->mem_id);
        if (owner->first_op != op)
            pl_finding_blame(finding, cx->function, owner->first_op, "first used by");
    } else if (range.start >= 0 && (range.end < range.start || range.end - range.start < needed)) {
        pl_rule_fail(cx, PL_KIND_CAPACITY, op, "%s is too small for its %lld bytes",
                     place_text(tensor), (long long)needed);
    }
}

static void record_use(ledger *book, const pl_op *op, int position, const pl_tensor *tensor)
{
    if (!pl_memory_is_on_chip(tensor->memory) && !pl_tensor_is_spill(tensor))
        return;
    const uint64_t id = tensor->mem_id >= 0 ? (uint64_t)tensor->mem_id : ~(uint64_t)tensor->slot;
    const uint64_t key = pl_hash_mix(tensor->memory, id);
    int64_t index = pl_map_get_index(&book->by_id, key);
    if (index < 0 || !book->allocations.count) {
        index = (int64_t)book->allocations.count;
        pl_map_put_index(&book->by_id, key, index);
        const bool second_ub = tensor->memory == PL_MEM_UB && pl_op_on_second_core(op);
        const int plane = second_ub ? PL_MEM_UNKNOWN : (int)tensor->memory;
        PL_PUSH(&book->allocations,
                (allocation){.tensor = tensor,
                             .bytes = pl_range_in_plane(tensor->mem_range, plane),
                             .first_op = op,
                             .first = position});
        check_place(book->cx, op, tensor);
    }
    allocation *owner = &book->allocations.at[index];
    owner->last_op = op;
    owner->last = position;
    if (!book->seen[tensor->slot])
        check_tensor(book->cx, op, tensor, owner);
    book->seen[tensor->slot] = true;
}

static void report_overlap(pl_rule_context *cx, const allocation *live, const allocation *born)
{
    const int64_t shared =
        PL_MIN(live->bytes.end, born->bytes.end) - PL_MAX(live->bytes.start, born->bytes.start);
    pl_finding *finding =
        pl_rule_fail(cx, PL_KIND_OVERLAP, NULL, "%s covers %lld bytes of %s, which is still live",
                     place_text(born->tensor), (long long)shared, place_text(live->tensor));
    pl_finding_blame(finding, cx->function, born->first_op, "overwritten by");
    if (live->first_op != born->first_op)
        pl_finding_blame(finding, cx->function, live->first_op, "live value from");
    if (live->last_op != born->first_op && live->last_op != live->first_op)
        pl_finding_blame(finding, cx->function, live->last_op, "still needed by");
}

static void check_overlaps(const ledger *book)
{
    pl_segments segments = {0};
    for (size_t i = 0; i < book->allocations.count; i++)
        pl_segments_add(&segments, book->allocations.at[i].bytes);
    pl_segments_seal(&segments);
    /* Of the allocations born so far on each segment, the one that dies last. */
    const allocation **holder = PL_NEW(const allocation *, segments.count);
    for (size_t i = 0; i < book->allocations.count; i++) {
        const allocation *born = &book->allocations.at[i], *reported = NULL;
        const pl_range run = pl_segments_of(&segments, born->bytes);
        for (int64_t segment = run.start; segment < run.end; segment++) {
            const allocation *live = holder[segment];
            if (live && live != reported && live->last >= born->first) {
                report_overlap(book->cx, live, born);
                reported = live;
            }
            if (!live || live->last < born->last)
                holder[segment] = born;
        }
    }
    free((void *)holder);
    PL_VEC_FREE(&segments);
}

void pl_check_memory(pl_rule_context *cx)
{
    if (cx->function == cx->graph->root)
        return;
    if (!pl_leaf_has_addresses(cx->function)) {
        pl_rule_give_up(cx, "the snapshot holds no addresses, so overlaps were not checked");
        return;
    }
    ledger book = {.cx = cx, .seen = PL_NEW(bool, cx->function->tensors.count)};
    int position = 0;
    PL_EACH_OP (op, cx->function) {
        if (pl_op_in_family(op, PL_FAMILY_MARKER))
            continue;
        for (int i = 0; i < op->input_count; i++)
            record_use(&book, op, position, op->inputs[i]);
        for (int i = 0; i < op->output_count; i++)
            record_use(&book, op, position, op->outputs[i]);
        position++;
    }
    check_overlaps(&book);
    PL_VEC_FREE(&book.allocations);
    pl_map_release(&book.by_id);
    free(book.seen);
}
