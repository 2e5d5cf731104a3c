/* Odd ones that need no majority, because the graph itself shows what the pass should have done. */
#include "diff/groups.h"

#include "ir/call_words.h"
#include "ir/query.h"
#include "ops/ops.h"
#include "text/lines.h"

enum { MOST_WRITERS = 64 };

const pl_tensor *pl_tile_source(const pl_op *tile, int input)
{
    const pl_op *view = pl_tensor_producer(tile->inputs[input]);
    return view && view->input_count == 1 && view->move.kind == PL_MOVE_VIEW ? view->inputs[0]
                                                                             : NULL;
}

static bool reads_piece_of(const pl_op *tile, int input, const pl_tensor *whole)
{
    const pl_tensor *source = pl_tile_source(tile, input);
    return source && source->magic == whole->magic;
}

static void mark_swapped_tile(pl_diff_item *item)
{
    const pl_match_ops *ops = item->rewrite->ops;
    const pl_op *whole = ops[PL_BEFORE].count == 1 ? ops[PL_BEFORE].at[0]->op : NULL;
    if (!whole || whole->input_count != 2 || whole->inputs[0] == whole->inputs[1] ||
        pl_op_has_trait(whole, PL_COMMUTES))
        return;
    for (size_t i = 0; i < ops[PL_AFTER].count && !item->op; i++) {
        const pl_op *tile = ops[PL_AFTER].at[i]->op;
        if (tile->name == whole->name && tile->input_count == 2 &&
            reads_piece_of(tile, 0, whole->inputs[1]) &&
            reads_piece_of(tile, 1, whole->inputs[0])) {
            item->op = ops[PL_AFTER].at[i];
            item->oddity = pl_intern_format("!%lld %s has its operands the other way round",
                                            (long long)tile->magic, tile->name);
        }
    }
}

/* Equal for the tiles of one op. 0 unless it is arithmetic with a known origin. */
static uint64_t tile_family(const pl_op *op)
{
    if (!pl_op_info_of(op)->formula || pl_op_in_family(op, PL_FAMILY_PAIR) ||
        pl_op_has_trait(op, PL_MOVES_ONLY) || op->opcode == PL_OP_CAST ||
        (!op->source.node && !op->source.file))
        return 0;
    const uint64_t origin = pl_hash_mix(PL_KEY(op->source.node), PL_KEY(op->source.file));
    return pl_hash_mix(pl_hash_mix(origin, (uint64_t)op->source.line),
                       pl_hash_mix(PL_KEY(op->name), PL_KEY(op->attrs)));
}

static void count_kept_tiles(const pl_match *match, pl_map *kept)
{
    for (size_t i = 0; i < match->op_count[PL_BEFORE]; i++) {
        const pl_match_op *entry = &match->ops[PL_BEFORE][i];
        const uint64_t family = entry->twin ? tile_family(entry->op) : 0;
        if (family)
            pl_map_put_index(kept, family, PL_MAX(pl_map_get_index(kept, family), 0) + 1);
    }
}

/* Whether an op that stays once read the rewrite's result, which is therefore not dead. */
static bool is_needed(const pl_match_ops *removed)
{
    for (size_t i = 0; i < removed->count; i++) {
        const pl_op *op = removed->at[i]->op;
        for (int k = 0; !removed->at[i]->twin && k < op->output_count; k++) {
            const pl_use *reader = op->outputs[k]->consumers.first;
            if (reader && pl_match_beside(removed->at[i], reader->op)->twin)
                return true;
        }
    }
    return false;
}

static bool only_moves(const pl_match_ops *ops)
{
    for (size_t i = 0; i < ops->count; i++)
        if (ops->at[i]->op->move.kind == PL_MOVE_NONE)
            return false;
    return true;
}

static void mark_lost_tile(pl_diff_item *item, const pl_map *kept)
{
    const pl_match_ops *removed = &item->rewrite->ops[PL_BEFORE];
    if (item->rewrite->rule || !only_moves(&item->rewrite->ops[PL_AFTER]) || !is_needed(removed))
        return;
    for (size_t i = 0; i < removed->count && !item->op; i++) {
        const pl_op *op = removed->at[i]->op;
        const int64_t others = removed->at[i]->twin ? 0 : pl_map_get_index(kept, tile_family(op));
        if (others <= 0)
            continue;
        item->op = removed->at[i];
        item->oddity =
            pl_intern_format("!%lld %s is gone, while its source still has %s",
                             (long long)op->magic, op->name, pl_counted(others, "such tile"));
    }
}

/* The first copy whose offset, as the CALL gives it, no copy of the subgraph had. */
static const pl_op *misplaced_copy(const pl_match_ops *subgraph, const pl_match_part *leaf,
                                   const pl_call *call, const pl_op **model)
{
    pl_map unmet = {0};
    const pl_op *copy = NULL;
    for (size_t i = 0; i < subgraph->count + leaf->count; i++) {
        const bool in_leaf = i >= subgraph->count;
        const pl_op *op = in_leaf ? leaf->ops[i - subgraph->count].op : subgraph->at[i]->op;
        if (op->opcode != PL_OP_COPY_IN && op->opcode != PL_OP_COPY_OUT)
            continue;
        const pl_syms *offset = pl_move_offset(&op->move);
        offset = in_leaf ? pl_syms_under_call(offset, call) : offset;
        const uint64_t key = pl_hash_mix(op->opcode, PL_KEY(offset));
        const int64_t count = PL_MAX(pl_map_get_index(&unmet, key), 0);
        if (in_leaf && !count && !copy && offset && pl_syms_to_ints(offset))
            copy = op;
        pl_map_put_index(&unmet, key, PL_MAX(count + (in_leaf ? -1 : 1), 0));
    }
    for (size_t i = 0; copy && i < subgraph->count && !*model; i++) {
        const pl_op *op = subgraph->at[i]->op;
        const pl_syms *offset = op->opcode == copy->opcode ? pl_move_offset(&op->move) : NULL;
        if (offset && pl_map_get_index(&unmet, pl_hash_mix(op->opcode, PL_KEY(offset))) > 0)
            *model = op;
    }
    pl_map_release(&unmet);
    return *model ? copy : NULL;
}

static void mark_misplaced_call(const pl_match *match, pl_diff_item *item)
{
    const pl_match_ops *made = &item->rewrite->ops[PL_AFTER];
    const pl_match_part *leaf = made->count == 1 ? pl_match_callee(match, made->at[0]) : NULL;
    const pl_call *call = leaf ? &made->at[0]->op->call : NULL;
    const pl_op *model = NULL;
    const pl_op *copy =
        leaf ? misplaced_copy(&item->rewrite->ops[PL_BEFORE], leaf, call, &model) : NULL;
    if (!copy)
        return;
    item->op = made->at[0];
    item->oddity = pl_intern_format(
        "the CALL passes offset %s, where !%lld %s had %s",
        pl_syms_text(pl_syms_under_call(pl_move_offset(&copy->move), call)),
        (long long)model->magic, model->name, pl_syms_text(pl_move_offset(&model->move)));
}

/* An attribute that the pass gave to `other`, and that `entry` lacks. */
static const char *missed_attribute(const pl_match_op *entry, const pl_match_op *other)
{
    const pl_attrs *attrs = other->op->attrs;
    for (int i = 0; attrs && other->twin && i < attrs->count; i++) {
        const char *key = attrs->at[i].key;
        if (!pl_attr_is_annotation(key) && !pl_attrs_find(entry->op->attrs, key) &&
            !pl_attrs_find(other->twin->op->attrs, key))
            return key;
    }
    return NULL;
}

/* Ops that write the same box of one tensor add up to one result, so they are treated alike. */
static void mark_lone_writer(pl_diff_item *item)
{
    const pl_op *op = item->op->op;
    if (!op->output_count || op->outputs[0]->producers.count > MOST_WRITERS)
        return;
    PL_EACH_USE (use, op->outputs[0]->producers) {
        const char *key =
            use->op->name == op->name && pl_move_offset(&use->op->move) == pl_move_offset(&op->move)
                ? missed_attribute(item->op, pl_match_beside(item->op, use->op))
                : NULL;
        if (key && !item->oddity)
            item->oddity = pl_intern_format("it did not get %s, unlike !%lld, which writes the "
                                            "same place",
                                            key, (long long)use->op->magic);
    }
}

void pl_diff_mark_slips(pl_diff *diff)
{
    const pl_match *match = diff->match;
    const bool outlines = pl_match_outlines(match);
    pl_map kept = {0};
    if (match->counts.removed && !outlines)
        count_kept_tiles(match, &kept);
    for (size_t i = 0; i < diff->groups.count; i++) {
        const pl_diff_group *group = &diff->groups.at[i];
        for (size_t k = 0; k < group->items.count; k++) {
            pl_diff_item *item = &group->items.at[k];
            if (item->rewrite && outlines) {
                mark_misplaced_call(match, item);
            } else if (item->rewrite) {
                mark_swapped_tile(item);
                mark_lost_tile(item, &kept);
            } else if (group->kind != PL_GROUP_ANNOTATION) {
                mark_lone_writer(item);
            }
        }
    }
    pl_map_release(&kept);
}
