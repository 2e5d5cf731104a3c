/* A tile has a buffer of its own, so nothing records where it lies in the untiled tensor. Its box
 * is found by its values, among the places of a regular grid. Tiles that match nowhere are paired
 * with the boxes that are left over, but only if that covers both sides exactly: otherwise they may
 * be partial results, which have no counterpart. */
#include "analysis/compare/pairing.h"

#include "judge/values.h"
#include "ops/widths.h"

#include <math.h>

/* A mean gap of this share of the limit ends the search for a better box. */
#define CLOSE_ENOUGH 1e-3
/* What a mask becomes in FP16, give or take the scores that are added to it. */
#define NARROWED_MASK (-65000.0)

/* An array seen with the rank that it shares with another. */
typedef struct frame {
    int rank;
    int64_t extents[PL_MAX_RANK], strides[PL_MAX_RANK];
} frame;

typedef struct box {
    struct piece *whole; /* NULL if there is none */
    frame outer, inner;
    int64_t offset[PL_MAX_RANK];
} box;

typedef struct piece {
    pl_entry *entry;
    pl_array array;
    uint64_t identity;
    /* For a whole. */
    double scale;
    bool *claimed;
    size_t free;
    /* For a tile. */
    box place;
    bool is_guessed;
} piece;

typedef PL_VEC(piece) pieces;

typedef struct group {
    pl_pairing *pairing;
    int fine; /* the side of the tiles */
    pl_proof needed;
    pieces tiles, wholes;
    bool is_exact; /* the tiles must cover the wholes */
    size_t next;   /* the whole that matched last */
} group;

/* Leading axes are merged to fit. */
static frame frame_of(const pl_ints *shape, int rank)
{
    frame seen = {rank, {1}};
    for (int axis = 0; axis < shape->count; axis++) {
        const int own = axis + rank - shape->count;
        seen.extents[PL_MAX(own, 0)] = (own > 0 ? 1 : seen.extents[0]) * shape->at[axis];
    }
    for (int axis = rank - 1; axis >= 0; axis--)
        seen.strides[axis] = axis == rank - 1 ? 1 : seen.strides[axis + 1] * seen.extents[axis + 1];
    return seen;
}

static const pl_ints *without_ones(const pl_ints *shape)
{
    int64_t extents[PL_MAX_RANK] = {0};
    int rank = 0;
    for (int axis = 0; axis < shape->count; axis++)
        if (shape->at[axis] != 1)
            extents[rank++] = shape->at[axis];
    return pl_ints_of(extents, rank);
}

/* False if the tile does not fit. Equal counts are enough, but for a transposition, which a pass
 * may have turned into another. */
static bool first_box(piece *whole, const piece *tile, box *place)
{
    const pl_ints *outer = whole->array.shape, *inner = tile->array.shape;
    const bool is_all = whole->array.count == tile->array.count;
    const pl_op_info *info =
        is_all && outer != inner ? pl_record_op_info(tile->entry->record) : NULL;
    if (info && info->family == PL_FAMILY_TRANSPOSE && without_ones(outer) != without_ones(inner))
        return false;
    const int rank = is_all ? 1 : PL_MIN(outer->count, inner->count);
    *place = (box){whole, frame_of(outer, rank), frame_of(inner, rank)};
    for (int axis = 0; axis < rank; axis++)
        if (place->inner.extents[axis] > place->outer.extents[axis])
            return false;
    return true;
}

/* Along each axis: the multiples of the tile's extent, and then the very end. */
static bool next_box(box *place)
{
    for (int axis = place->outer.rank - 1; axis >= 0; axis--) {
        const int64_t last = place->outer.extents[axis] - place->inner.extents[axis];
        if (place->offset[axis] < last) {
            place->offset[axis] = PL_MIN(place->offset[axis] + place->inner.extents[axis], last);
            return true;
        }
        place->offset[axis] = 0;
    }
    return false;
}

static size_t row_length(const box *place)
{
    return (size_t)place->inner.extents[place->inner.rank - 1];
}

/* Where the tile's element `first`, which starts a row, lies in the whole. */
static size_t row_start(const box *place, size_t first)
{
    int64_t start = 0;
    for (int axis = 0; axis < place->outer.rank; axis++) {
        const int64_t index =
            first ? (int64_t)first / place->inner.strides[axis] % place->inner.extents[axis] : 0;
        start += (place->offset[axis] + index) * place->outer.strides[axis];
    }
    return (size_t)start;
}

static double gap_between(const group *self, double in_whole, double in_tile)
{
    const double gap = fabs(in_whole - in_tile);
    if (gap < INFINITY)
        return gap;
    const bool same = self->fine == PL_SIDE_B ? pl_value_agrees(in_whole, in_tile, 0)
                                              : pl_value_agrees(in_tile, in_whole, 0);
    return same ? 0 : INFINITY;
}

/* Ids and indexes, which no rounding excuses. Narrower integers are mostly quantised values. */
static bool holds_indexes(const piece *item)
{
    const pl_record *record = item->entry->record;
    return pl_record_is_named(record) && !pl_dtype_is_float(record->dtype) &&
           pl_dtype_bits(record->dtype) >= 32;
}

static double limit_in(const group *self, const piece *whole)
{
    if (self->pairing->has_default_tolerance && holds_indexes(whole))
        return 0;
    return self->pairing->comparison->tolerance * whole->scale;
}

typedef struct wish {
    bool must_agree, may_share;
} wish;

/* The sum of the gaps, each capped; infinite if the box will not do, or costs `bound` or more. */
static double cost_of(const group *self, const piece *tile, const box *place, wish wanted,
                      double bound)
{
    const piece *whole = place->whole;
    const double limit = limit_in(self, whole), cap = whole->scale > 0 ? whole->scale : 1;
    const size_t length = row_length(place);
    double cost = 0;
    for (size_t first = 0; first < tile->array.count; first += length) {
        const size_t start = row_start(place, first);
        for (size_t k = 0; k < length; k++) {
            const double gap =
                gap_between(self, whole->array.values[start + k], tile->array.values[first + k]);
            cost += gap < cap ? gap / cap : 1;
            if (cost >= bound || (wanted.must_agree && gap > limit) ||
                (!wanted.may_share && whole->claimed[start + k]))
                return INFINITY;
        }
    }
    return cost;
}

static void claim(piece *tile, const box *place)
{
    piece *whole = place->whole;
    tile->place = *place;
    for (size_t first = 0; first < tile->array.count; first += row_length(place)) {
        bool *row = whole->claimed + row_start(place, first);
        for (size_t k = 0; k < row_length(place); k++) {
            whole->free -= !row[k];
            row[k] = true;
        }
    }
}

static bool seek(group *self, piece *tile, wish wanted)
{
    const double enough =
        CLOSE_ENOUGH * self->pairing->comparison->tolerance * (double)tile->array.count;
    double least = INFINITY;
    box best = {0}, place;
    for (size_t k = 0; k < self->wholes.count && least > enough; k++) {
        piece *whole = &self->wholes.at[(self->next + k) % self->wholes.count];
        if (!wanted.may_share && whole->free < tile->array.count)
            continue;
        for (bool more = first_box(whole, tile, &place); more && least > enough;
             more = next_box(&place)) {
            const double cost = cost_of(self, tile, &place, wanted, least);
            if (cost < least) {
                least = cost;
                best = place;
            }
        }
    }
    if (!best.whole)
        return false;
    self->next = (size_t)(best.whole - self->wholes.at);
    claim(tile, &best);
    return true;
}

/* The same op in both runs, as where one graph is an edit of the other. */
static void place_twins(group *self, const pl_map *by_identity, bool must_agree)
{
    for (size_t k = 0; k < self->tiles.count; k++) {
        piece *tile = &self->tiles.at[k], *whole = pl_map_get(by_identity, tile->identity);
        box place;
        if (!tile->place.whole && whole && first_box(whole, tile, &place) &&
            cost_of(self, tile, &place, (wish){must_agree}, INFINITY) < INFINITY)
            claim(tile, &place);
    }
}

/* Gives how many agree. */
static size_t place_tiles(group *self)
{
    pl_map by_identity = {0};
    for (size_t k = 0; k < self->wholes.count; k++)
        pl_map_put(&by_identity, self->wholes.at[k].identity, &self->wholes.at[k]);
    place_twins(self, &by_identity, true);
    for (size_t k = 0; k < self->tiles.count; k++)
        if (!self->tiles.at[k].place.whole)
            seek(self, &self->tiles.at[k], (wish){.must_agree = true});
    size_t agreeing = 0;
    for (size_t k = 0; k < self->tiles.count; k++)
        agreeing += self->tiles.at[k].place.whole != NULL;
    place_twins(self, &by_identity, false);
    pl_map_release(&by_identity);
    return agreeing;
}

static void place_leftovers(group *self)
{
    bool covers = true;
    for (size_t k = 0; covers && k < self->tiles.count; k++) {
        piece *tile = &self->tiles.at[k];
        if (tile->place.whole)
            continue;
        tile->is_guessed = self->is_exact;
        covers = seek(self, tile, (wish){!self->is_exact, !self->is_exact}) || !self->is_exact;
    }
    for (size_t k = 0; !covers && k < self->tiles.count; k++)
        if (self->tiles.at[k].is_guessed)
            self->tiles.at[k].place.whole = NULL;
}

typedef struct sums {
    long double products, squares[2], gaps;
    double widest;
    int64_t finite;
    bool has_lone_nan;
    int64_t pair; /* its position plus one */
} sums;

static int64_t add_up(sums *total, const pl_array sides[2], double limit)
{
    int64_t differing = 0;
    for (size_t k = 0; k < sides->count; k++) {
        const double a = sides[PL_SIDE_A].values[k], b = sides[PL_SIDE_B].values[k];
        const bool agrees = pl_value_agrees(a, b, limit);
        differing += !agrees;
        if (!isfinite(a) || !isfinite(b)) {
            total->has_lone_nan |= !agrees;
            continue;
        }
        total->finite++;
        total->products += (long double)a * b;
        total->squares[PL_SIDE_A] += (long double)a * a;
        total->squares[PL_SIDE_B] += (long double)b * b;
        total->gaps += ((long double)a - b) * ((long double)a - b);
        total->widest = PL_MAX(total->widest, fabs(a - b));
    }
    return differing;
}

static void set_figures(pl_pair *pair, const sums *total, double scale)
{
    const long double norms = sqrtl(total->squares[PL_SIDE_A] * total->squares[PL_SIDE_B]);
    const bool has_numbers = total->finite > 0;
    pair->cosine = norms > 0     ? (double)(total->products / norms)
                   : has_numbers ? total->gaps == 0
                                 : NAN;
    pair->absolute = has_numbers ? total->widest : NAN;
    pair->rms = has_numbers ? (double)sqrtl(total->gaps / (long double)total->finite) : NAN;
    pair->relative = total->has_lone_nan ? INFINITY
                     : scale > 0         ? total->widest / scale
                                         : total->widest;
    pair->agrees = pair->differing == 0;
}

static void note_difference(pl_entry *const entries[2], const pl_array sides[2], double limit,
                            const char *where)
{
    pl_difference difference;
    pl_values_compare(&sides[PL_SIDE_A], &sides[PL_SIDE_B], 0, &difference);
    pl_values_compare(&sides[PL_SIDE_A], &sides[PL_SIDE_B],
                      difference.scale > 0 ? limit / difference.scale : 0, &difference);
    pl_text text = {0};
    pl_text_add(&text, where);
    pl_difference_print(&text, &difference);
    const char *words = pl_text_intern(&text);
    /* No layout starts with padding. */
    const bool starts_alike =
        !difference.other_shape &&
        pl_value_agrees(sides[PL_SIDE_A].values[0], sides[PL_SIDE_B].values[0], limit);
    for (int side = PL_SIDE_A; side <= PL_SIDE_B; side++) {
        pl_entry *entry = entries[side];
        if (entry->differs)
            continue;
        entry->differs = true;
        entry->holds_unwritten = side == PL_SIDE_B && difference.unwritten > 0;
        entry->is_doubtful = entry->record->is_padded && starts_alike;
        entry->difference = words;
        entry->rival = entries[!side];
        entry->worst = difference.worst;
    }
}

static pl_status record_tile(group *self, piece *tile, sums *total)
{
    pl_comparison *comparison = self->pairing->comparison;
    const box *place = &tile->place;
    const piece *whole = place->whole;
    pl_array sides[2];
    pl_entry *entries[2];
    sides[self->fine] = tile->array;
    entries[self->fine] = tile->entry;
    entries[!self->fine] = whole->entry;
    pl_array *cut = &sides[!self->fine];
    PL_TRY(pl_array_init(cut, whole->array.dtype, tile->array.shape, self->pairing->err));
    pl_copy_strided(cut->values, place->inner.strides, whole->array.values + row_start(place, 0),
                    place->outer.strides, place->inner.extents, place->inner.rank);
    if (!total->pair) {
        PL_PUSH(&comparison->pairs, (pl_pair){.shape = whole->array.shape});
        total->pair = (int64_t)comparison->pairs.count;
    }
    pl_pair *pair = &comparison->pairs.at[total->pair - 1];
    const int64_t differing = add_up(total, sides, limit_in(self, whole));
    if (pair->tiles++ == 0 || (differing && !pair->differing)) {
        pair->a = entries[PL_SIDE_A]->record;
        pair->b = entries[PL_SIDE_B]->record;
    }
    pair->differing += differing;
    set_figures(pair, total, whole->scale);
    if (differing)
        note_difference(
            entries, sides, limit_in(self, whole),
            tile->array.count == whole->array.count
                ? ""
                : pl_intern_format("at %s of %s, the tile ",
                                   pl_element_text(whole->array.shape, row_start(place, 0)),
                                   pl_ints_text(whole->array.shape)));
    for (int side = PL_SIDE_A; side <= PL_SIDE_B; side++) {
        entries[side]->is_paired = true;
        entries[side]->agreeing += differing ? 0 : tile->array.count;
        entries[side]->pair = (size_t)total->pair - 1;
    }
    pl_array_release(cut);
    return PL_OK;
}

typedef enum masking { NO_MASKS, FOLLOWS_MASKS, HAS_MASKS } masking;

/* A tensor with only a name may be a final result, where a huge value or a saturated one matters.
 * There a mask must look like one: a single number, repeated or absurdly large. */
static masking masking_of(const piece *item)
{
    if (!pl_dtype_is_float(item->array.dtype))
        return NO_MASKS;
    double lowest = 0, highest = -INFINITY;
    size_t count = 0;
    bool saturates = false;
    for (size_t n = 0; n < item->array.count; n++) {
        const double value = item->array.values[n];
        if (value > NARROWED_MASK || !isfinite(value))
            continue;
        lowest = fmin(lowest, value);
        highest = fmax(highest, value);
        saturates |= value == pl_dtype_lowest(PL_FP16);
        count++;
    }
    const bool is_deep = lowest <= -PL_LEAST_MASK;
    if (!pl_record_is_named(item->entry->record))
        return is_deep || saturates ? HAS_MASKS : FOLLOWS_MASKS;
    if (highest > lowest * 0.99)
        return NO_MASKS;
    return is_deep && (count > 1 || lowest < -1e30) ? HAS_MASKS : FOLLOWS_MASKS;
}

/* A mask is another number in each precision, and would drown the scale of its tensor. */
static void equate_masks(group *self)
{
    pieces *const lists[] = {&self->tiles, &self->wholes};
    bool has_masks = false;
    for (size_t list = 0; list < PL_COUNT_OF(lists); list++)
        for (size_t k = 0; k < lists[list]->count && !has_masks; k++)
            has_masks = masking_of(&lists[list]->at[k]) == HAS_MASKS;
    for (size_t list = 0; has_masks && list < PL_COUNT_OF(lists); list++)
        for (size_t k = 0; k < lists[list]->count; k++) {
            const piece *item = &lists[list]->at[k];
            const size_t count = masking_of(item) == NO_MASKS ? 0 : item->array.count;
            for (size_t n = 0; n < count; n++)
                if (item->array.values[n] <= NARROWED_MASK)
                    item->array.values[n] = -INFINITY;
        }
}

static pl_status load_pieces(const pl_entries *entries, pieces *list, pl_error *err)
{
    pl_map seen = {0};
    pl_status status = PL_OK;
    for (size_t k = 0; status == PL_OK && k < entries->count; k++) {
        const pl_record *record = entries->at[k]->record;
        piece item = {entries->at[k]};
        const uint64_t op = pl_hash_mix(pl_hash_mix((uint64_t)record->op, (uint64_t)record->call),
                                        PL_KEY(record->shape));
        const int64_t earlier = pl_map_get_index(&seen, op) + 1;
        pl_map_put_index(&seen, op, earlier);
        item.identity = pl_hash_mix(op, (uint64_t)earlier);
        status = record->load(record, &item.array, err);
        if (status == PL_OK)
            PL_PUSH(list, item);
    }
    pl_map_release(&seen);
    return status;
}

static int largest_first(const void *left, const void *right)
{
    const piece *a = left, *b = right;
    const int order = PL_COMPARE(b->array.count, a->array.count);
    return order ? order : PL_COMPARE(a->entry, b->entry);
}

static int in_order(const void *left, const void *right)
{
    return PL_COMPARE(((const piece *)left)->entry, ((const piece *)right)->entry);
}

/* Two tensors with one name must have one shape, but for axes of extent 1. */
static bool record_other_shape(group *self)
{
    if (self->tiles.count != 1 || self->wholes.count != 1)
        return false;
    const piece *a = self->wholes.at, *b = self->tiles.at;
    if (!pl_record_is_named(a->entry->record) || !pl_record_is_named(b->entry->record))
        return false;
    if (without_ones(a->array.shape) == without_ones(b->array.shape))
        return false;
    pl_comparison *comparison = self->pairing->comparison;
    note_difference((pl_entry *[]){a->entry, b->entry}, (pl_array[]){a->array, b->array}, 0, "");
    a->entry->is_paired = b->entry->is_paired = true;
    a->entry->pair = b->entry->pair = comparison->pairs.count;
    PL_PUSH(&comparison->pairs, (pl_pair){a->entry->record, b->entry->record, a->array.shape, 1,
                                          (int64_t)a->array.count, NAN, NAN, NAN, INFINITY});
    return true;
}

static pl_status pair_pieces(group *self)
{
    if (self->tiles.count == 0 || self->wholes.count == 0 || record_other_shape(self))
        return PL_OK;
    equate_masks(self);
    int64_t balance = 0;
    for (size_t k = 0; k < self->wholes.count; k++) {
        piece *whole = &self->wholes.at[k];
        whole->free = whole->array.count;
        whole->claimed = PL_NEW(bool, whole->free);
        whole->scale = pl_largest_finite(&whole->array);
        balance += (int64_t)whole->free;
    }
    for (size_t k = 0; k < self->tiles.count; k++)
        balance -= (int64_t)self->tiles.at[k].array.count;
    if (self->needed == PL_PROOF_COVER && balance > 0)
        return PL_OK;
    /* Partial results depend on the tiling, and a view and a load of one shape may be unrelated. */
    const pl_entry *one = self->tiles.at[0].entry, *other = self->wholes.at[0].entry;
    self->is_exact = balance == 0 && !one->is_partial &&
                     (!one->only_passes_on || one->record->opcode == other->record->opcode);
    PL_SORT(&self->tiles, largest_first);
    const size_t agreeing = place_tiles(self);
    if (self->needed != PL_PROOF_NONE &&
        2 * agreeing <= PL_MIN(self->tiles.count, self->is_exact ? SIZE_MAX : self->wholes.count))
        return PL_OK;
    place_leftovers(self);
    PL_SORT(&self->tiles, in_order);
    sums *totals = PL_NEW(sums, self->wholes.count);
    pl_status status = PL_OK;
    for (size_t k = 0; status == PL_OK && k < self->tiles.count; k++) {
        piece *tile = &self->tiles.at[k];
        if (tile->place.whole)
            status = record_tile(self, tile, &totals[tile->place.whole - self->wholes.at]);
    }
    free(totals);
    return status;
}

static int64_t largest_of(const pl_entries *entries)
{
    int64_t largest = 0;
    for (size_t k = 0; k < entries->count; k++)
        largest = PL_MAX(largest, pl_ints_product(entries->at[k]->record->shape));
    return largest;
}

static void release_pieces(pieces *list)
{
    for (size_t k = 0; k < list->count; k++) {
        pl_array_release(&list->at[k].array);
        free(list->at[k].claimed);
    }
    PL_VEC_FREE(list);
}

pl_status pl_pair_group(pl_pairing *pairing, const pl_entries sides[2], pl_proof needed)
{
    const bool is_single = sides[PL_SIDE_A].count == 1 && sides[PL_SIDE_B].count == 1;
    const bool a_is_finer =
        !is_single && largest_of(&sides[PL_SIDE_A]) < largest_of(&sides[PL_SIDE_B]);
    group self = {pairing, a_is_finer ? PL_SIDE_A : PL_SIDE_B, needed};
    pl_status status = load_pieces(&sides[self.fine], &self.tiles, pairing->err);
    if (status == PL_OK)
        status = load_pieces(&sides[!self.fine], &self.wholes, pairing->err);
    if (status == PL_OK)
        status = pair_pieces(&self);
    release_pieces(&self.tiles);
    release_pieces(&self.wholes);
    return status;
}
