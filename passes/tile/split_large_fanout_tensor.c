/* SplitLargeFanoutTensor: a view of an assembled tensor waits for every tile of it. This pass has
 * the view read the one tile that holds its box, or a small tensor assembled from just the tiles
 * that it overlaps. Tiles are found through an index, and the copies added are bounded. */
#include "tile/passes.h"

#include "dfx/edit.h"
#include "ir/query.h"
#include "ops/build.h"
#include "ops/keys.h"
#include "tile/moves.h"

/* Overlaps looked at, per tile and reader of a tensor. Halos need 9 in two dimensions; past this,
 * readers cut across most tiles and splitting would only multiply the stores. */
enum { OVERLAP_ALLOWANCE = 12 };

typedef struct mosaic {
    pl_box_index *tiles; /* owned by their assembles; NULL if the tensor cannot be split */
    int tile_count;
    int64_t allowance;
} mosaic;

typedef struct splitter {
    pl_pass_context *cx;
    pl_function *function;
    pl_map mosaic_of; /* by tensor */
    pl_map patch_of;  /* by the interned list of the assembles that it repeats */
    PL_VEC(pl_box_index *) indexes;
    pl_box_list found;
} splitter;

/* Outside the valid part of its tiles an outcast keeps what the caller put there. */
static bool collect_tiles(const pl_tensor *tensor, pl_box_list *tiles)
{
    PL_EACH_USE (use, tensor->producers) {
        const pl_tensor *part = use->op->inputs[0];
        const pl_box box = {pl_move_static_offset(use->op), part->shape, use->op};
        if (!box.offset || pl_ints_product(box.shape) < 0 ||
            (tensor->is_outcast && !pl_tensor_is_full(part)))
            return false;
        PL_PUSH(tiles, box);
    }
    return !pl_any_boxes_meet(tiles);
}

static mosaic *mosaic_of(splitter *split, const pl_tensor *tensor)
{
    mosaic *known = pl_map_get(&split->mosaic_of, PL_KEY(tensor));
    if (known)
        return known;
    known = PL_ARENA_NEW(&split->cx->scratch, mosaic, 1);
    pl_map_put(&split->mosaic_of, PL_KEY(tensor), known);
    pl_box_list tiles = {0};
    if (pl_tensor_is_assembled(split->cx, tensor) && collect_tiles(tensor, &tiles)) {
        known->tiles = pl_box_index_new(tiles.at, tiles.count);
        known->tile_count = tensor->producers.count;
        known->allowance = OVERLAP_ALLOWANCE * (int64_t)(tiles.count + tensor->consumers.count);
        PL_PUSH(&split->indexes, known->tiles);
    }
    PL_VEC_FREE(&tiles);
    return known;
}

static int64_t box_end(pl_box box, int axis)
{
    return box.offset->at[axis] + box.shape->at[axis];
}

/* The tiles are disjoint, so their shares add up. */
static bool tiles_cover(const pl_box_list *tiles, pl_box box)
{
    int64_t covered = 0;
    for (size_t i = 0; i < tiles->count; i++) {
        int64_t share = 1;
        for (int axis = 0; axis < box.shape->count; axis++)
            share *= PL_MIN(box_end(box, axis), box_end(tiles->at[i], axis)) -
                     PL_MAX(box.offset->at[axis], tiles->at[i].offset->at[axis]);
        covered += share;
    }
    return covered == pl_ints_product(box.shape);
}

static pl_box bounds_of(const pl_box_list *tiles)
{
    const int rank = tiles->at[0].shape->count;
    int64_t start[PL_MAX_RANK], extent[PL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        int64_t end = INT64_MIN;
        start[axis] = INT64_MAX;
        for (size_t i = 0; i < tiles->count; i++) {
            start[axis] = PL_MIN(start[axis], tiles->at[i].offset->at[axis]);
            end = PL_MAX(end, box_end(tiles->at[i], axis));
        }
        extent[axis] = end - start[axis];
    }
    return (pl_box){pl_ints_of(start, rank), pl_ints_of(extent, rank)};
}

static const pl_syms *offset_within(pl_box inner, pl_box outer)
{
    int64_t offset[PL_MAX_RANK];
    for (int axis = 0; axis < inner.offset->count; axis++)
        offset[axis] = inner.offset->at[axis] - outer.offset->at[axis];
    return pl_syms_from_ints(pl_ints_of(offset, inner.offset->count));
}

/* A tensor assembled from the tiles found, which readers of the same tiles share. */
static pl_tensor *patch_of(splitter *split, const pl_tensor *whole, pl_box bounds)
{
    const pl_box_list *tiles = &split->found;
    int64_t *slots = PL_ARENA_NEW(&split->cx->scratch, int64_t, tiles->count);
    for (size_t i = 0; i < tiles->count; i++)
        slots[i] = ((const pl_op *)tiles->at[i].owner)->slot;
    const uint64_t key = PL_KEY(pl_ints_of(slots, (int)tiles->count));
    pl_tensor *patch = pl_map_get(&split->patch_of, key);
    if (patch)
        return patch;

    patch = pl_tensor_add(split->function, whole->raw->dtype, bounds.shape);
    if (!pl_tensor_is_full(whole))
        patch->valid_shape = pl_valid_in_box(whole, pl_syms_from_ints(bounds.offset), bounds.shape);
    for (size_t i = 0; i < tiles->count; i++) {
        const pl_op *assemble = tiles->at[i].owner;
        pl_build_assemble(split->function, assemble->inputs[0], patch,
                          offset_within(tiles->at[i], bounds))
            ->source = assemble->source;
    }
    pl_map_put(&split->patch_of, key, patch);
    return patch;
}

/* Finds the tiles under a view, and says whether reading just those is possible and a gain. */
static bool find_tiles(splitter *split, const pl_op *view, pl_box box)
{
    mosaic *whole = mosaic_of(split, view->inputs[0]);
    if (!whole->tiles || whole->allowance < 0)
        return false;
    split->found.count = 0;
    pl_box_index_find(whole->tiles, box, &split->found);
    const int count = (int)split->found.count;
    whole->allowance -= count;
    if (whole->allowance < 0)
        pl_remark(split->cx, view, "this and later readers overlap too many tiles to be split off");
    return whole->allowance >= 0 && (count == 1 || count < whole->tile_count) &&
           tiles_cover(&split->found, box);
}

static void split_off_reader(splitter *split, pl_op *view)
{
    if (!pl_op_is_plain_view(split->cx, view) || pl_attrs_flag(view->attrs, PL_KEY_L0_TRANSPOSE))
        return;
    pl_tensor *whole = view->inputs[0];
    const pl_box box = {pl_move_static_offset(view), view->outputs[0]->shape};
    if (!box.offset || pl_ints_product(box.shape) <= 0 || !find_tiles(split, view, box))
        return;
    const bool in_one_tile = split->found.count == 1;
    if (!pl_rewrite_begin(split->cx, split->function, in_one_tile ? "read-tile" : "read-patch",
                          view))
        return;
    const pl_box bounds = bounds_of(&split->found);
    const pl_op *first = split->found.at[0].owner;
    pl_view_retarget(split->cx, view,
                     in_one_tile ? first->inputs[0] : patch_of(split, whole, bounds),
                     offset_within(box, bounds));
    if (whole->consumers.count == 0 && !whole->is_outcast)
        pl_remove_dead_producers(split->function, whole);
}

static pl_status split_large_fanout_tensor(pl_pass_context *cx)
{
    splitter split = {.cx = cx, .function = cx->graph->main};
    PL_TRY(pl_function_sort(split.function, cx->err));
    PL_EACH_OP (op, split.function)
        split_off_reader(&split, op);
    for (size_t i = 0; i < split.indexes.count; i++)
        pl_box_index_free(split.indexes.at[i]);
    PL_VEC_FREE(&split.indexes);
    PL_VEC_FREE(&split.found);
    pl_map_release(&split.mosaic_of);
    pl_map_release(&split.patch_of);
    return PL_OK;
}

static bool lies_within(const pl_ints *offset, const pl_ints *shape, const pl_ints *whole)
{
    for (int axis = 0; axis < shape->count; axis++)
        if (offset->at[axis] < 0 || offset->at[axis] + shape->at[axis] > whole->at[axis])
            return false;
    return true;
}

/* Rebasing an offset is what this pass can get wrong. */
static void check_rebased(pl_check_context *check, const pl_graph *graph)
{
    const char *pass = pl_intern(pl_pass_split_large_fanout_tensor.name);
    PL_EACH_OP (op, graph->main) {
        const bool reads = op->opcode == PL_OP_VIEW;
        if (op->lineage.pass != pass || (!reads && op->opcode != PL_OP_ASSEMBLE))
            continue;
        const pl_tensor *part = reads ? op->outputs[0] : op->inputs[0];
        const pl_tensor *whole = reads ? op->inputs[0] : op->outputs[0];
        const pl_ints *offset = pl_move_static_offset(op);
        if (!offset || !lies_within(offset, part->shape, whole->shape))
            pl_check_fail(check, graph->main, op, "in-bounds", "its box of %s at %s leaves %s",
                          pl_ints_text(part->shape), pl_syms_text(pl_move_offset(&op->move)),
                          pl_ints_text(whole->shape));
    }
}

const pl_pass pl_pass_split_large_fanout_tensor = {
    .name = "SplitLargeFanoutTensor",
    .summary = "makes each reader depend only on the tiles that it overlaps",
    .run = split_large_fanout_tensor,
    .needs = PL_PROP_TILED,
    .pre_check = pl_check_moves,
    .post_check = check_rebased,
};
