/* A tree of bounding boxes. Each node halves its boxes along the axis where they differ most. */
#include "ir/boxes.h"

#include "ir/query.h"

enum { LEAF_SIZE = 8 };

typedef struct bounds {
    int64_t start[PL_MAX_RANK], end[PL_MAX_RANK];
} bounds;

typedef struct entry {
    pl_box box;
    size_t given; /* its place in the caller's list */
    int64_t key;
} entry;

struct pl_box_index {
    entry *entries;
    size_t count;
    bounds *nodes; /* a heap: node n covers the entries of nodes 2n and 2n + 1 */
};

typedef PL_VEC(entry) entry_list;

/* Axes that a box lacks span everything, so boxes of unequal rank are still safe to compare. */
static bounds bounds_of(pl_box box)
{
    bounds span;
    for (int axis = 0; axis < PL_MAX_RANK; axis++) {
        bool present = axis < box.offset->count && axis < box.shape->count;
        span.start[axis] = present ? box.offset->at[axis] : 0;
        if (!present || box.shape->at[axis] < 0 ||
            __builtin_add_overflow(span.start[axis], box.shape->at[axis], &span.end[axis]))
            span.end[axis] = INT64_MAX;
    }
    return span;
}

static bool bounds_meet(const bounds *a, const bounds *b)
{
    for (int axis = 0; axis < PL_MAX_RANK; axis++)
        if (PL_MAX(a->start[axis], b->start[axis]) >= PL_MIN(a->end[axis], b->end[axis]))
            return false;
    return true;
}

bool pl_boxes_meet(pl_box a, pl_box b)
{
    bounds first = bounds_of(a), second = bounds_of(b);
    return bounds_meet(&first, &second);
}

static int by_key(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->key != b->key ? PL_COMPARE(a->key, b->key) : PL_COMPARE(a->given, b->given);
}

static void build(pl_box_index *index, size_t node, entry *entries, size_t count)
{
    bounds all = bounds_of(entries[0].box);
    double extents[PL_MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++) {
        bounds one = bounds_of(entries[i].box);
        for (int axis = 0; axis < PL_MAX_RANK; axis++) {
            all.start[axis] = PL_MIN(all.start[axis], one.start[axis]);
            all.end[axis] = PL_MAX(all.end[axis], one.end[axis]);
            extents[axis] += (double)one.end[axis] - (double)one.start[axis];
        }
    }
    index->nodes[node] = all;
    if (count <= LEAF_SIZE)
        return;

    /* The axis along which most boxes fit side by side. */
    int split = 0;
    double most = 0;
    for (int axis = 0; axis < PL_MAX_RANK; axis++) {
        double abreast = ((double)all.end[axis] - (double)all.start[axis]) / (extents[axis] + 1);
        if (abreast > most) {
            most = abreast;
            split = axis;
        }
    }
    for (size_t i = 0; i < count; i++)
        entries[i].key =
            split < entries[i].box.offset->count ? entries[i].box.offset->at[split] : 0;
    qsort(entries, count, sizeof *entries, by_key);
    build(index, 2 * node, entries, count / 2);
    build(index, 2 * node + 1, entries + count / 2, count - count / 2);
}

pl_box_index *pl_box_index_new(const pl_box *boxes, size_t count)
{
    size_t node_count = 2;
    for (size_t largest = count; largest > LEAF_SIZE; largest -= largest / 2)
        node_count *= 2;
    pl_box_index *index = PL_NEW(pl_box_index, 1);
    *index = (pl_box_index){PL_NEW(entry, count), count, PL_NEW(bounds, node_count)};
    for (size_t i = 0; i < count; i++)
        index->entries[i] = (entry){boxes[i], i};
    if (count)
        build(index, 1, index->entries, count);
    return index;
}

void pl_box_index_free(pl_box_index *index)
{
    if (!index)
        return;
    free(index->entries);
    free(index->nodes);
    free(index);
}

static void search(const pl_box_index *index, size_t node, const entry *entries, size_t count,
                   const bounds *query, entry_list *found)
{
    if (!bounds_meet(&index->nodes[node], query))
        return;
    if (count > LEAF_SIZE) {
        search(index, 2 * node, entries, count / 2, query, found);
        search(index, 2 * node + 1, entries + count / 2, count - count / 2, query, found);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        bounds one = bounds_of(entries[i].box);
        if (bounds_meet(&one, query))
            PL_PUSH(found, (entry){entries[i].box, entries[i].given});
    }
}

void pl_box_index_find(const pl_box_index *index, pl_box query, pl_box_list *found)
{
    bounds span = bounds_of(query);
    entry_list hits = {0};
    search(index, 1, index->entries, index->count, &span, &hits);
    PL_SORT(&hits, by_key);
    for (size_t i = 0; i < hits.count; i++)
        PL_PUSH(found, hits.at[i].box);
    PL_VEC_FREE(&hits);
}

static pl_box box_of(const pl_tensor *tensor)
{
    pl_box box = {tensor->offset, tensor->shape, (void *)tensor};
    const pl_syms *offset = pl_tensor_offset(tensor);
    for (int axis = 0; axis < PL_MIN(offset->count, PL_MIN(box.offset->count, box.shape->count));
         axis++) {
        int64_t start = 0;
        if (!pl_sym_is_int(offset->at[axis], &start))
            box.shape = pl_ints_with(box.shape, axis, -1);
        if (start != box.offset->at[axis])
            box.offset = pl_ints_with(box.offset, axis, start);
    }
    return box;
}

void pl_overlaps_find(pl_overlaps *overlaps, const pl_tensor *tensor, pl_tensor_list *found)
{
    pl_box_list boxes = {0};
    pl_box_index *index = pl_map_get(&overlaps->by_raw, PL_KEY(tensor->raw));
    if (!index) {
        for (const pl_tensor *other = tensor->raw->first_tensor; other; other = other->next_on_raw)
            PL_PUSH(&boxes, box_of(other));
        index = pl_box_index_new(boxes.at, boxes.count);
        pl_map_put(&overlaps->by_raw, PL_KEY(tensor->raw), index);
        PL_PUSH(&overlaps->indexes, index);
        boxes.count = 0;
    }
    pl_box_index_find(index, box_of(tensor), &boxes);
    /* A raw tensor lists its newest tensor first. */
    while (boxes.count) {
        pl_tensor *other = PL_POP(&boxes).owner;
        if (other != tensor && pl_tensor_is_used(other))
            PL_PUSH(found, other);
    }
    PL_VEC_FREE(&boxes);
}

void pl_overlaps_release(pl_overlaps *overlaps)
{
    for (size_t i = 0; i < overlaps->indexes.count; i++)
        pl_box_index_free(overlaps->indexes.at[i]);
    PL_VEC_FREE(&overlaps->indexes);
    pl_map_release(&overlaps->by_raw);
}
