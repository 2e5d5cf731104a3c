/* Greedy packing: each block in turn takes the lowest address that is free for its whole life.
 * Several orders are tried, and the best is kept.
 *
 * Two lives overlap if one starts within the other. A segment tree over time keeps, for both cases,
 * the merged addresses of the blocks placed so far, so a block consults O(log n) short lists rather
 * than every block that it meets. */
#include "block/packing.h"

#include "block/spans.h"

typedef struct node {
    pl_spans starting; /* blocks that start within the node's time */
    pl_spans covering; /* blocks that live through all of it, but not of its parent's */
} node;

enum { MOST_NODES = 64 };

typedef struct node_set {
    size_t at[MOST_NODES];
    int count;
} node_set;

static size_t time_count(const pl_packed_block *blocks, size_t count)
{
    int last = 0;
    for (size_t i = 0; i < count; i++)
        last = PL_MAX(last, blocks[i].last);
    return (size_t)last + 1;
}

int64_t pl_packing_peak(const pl_packed_block *blocks, size_t count)
{
    const size_t times = time_count(blocks, count);
    int64_t *change = PL_NEW(int64_t, times + 1);
    for (size_t i = 0; i < count; i++) {
        change[blocks[i].first] += blocks[i].bytes;
        change[blocks[i].last + 1] -= blocks[i].bytes;
    }
    int64_t live = 0, peak = 0;
    for (size_t time = 0; time < times; time++) {
        live += change[time];
        peak = PL_MAX(peak, live);
    }
    free(change);
    return peak;
}

static node_set nodes_above(size_t leaf)
{
    node_set set = {.count = 0};
    for (; leaf; leaf /= 2)
        set.at[set.count++] = leaf;
    return set;
}

static node_set nodes_within(size_t first, size_t end)
{
    node_set set = {.count = 0};
    for (; first < end; first /= 2, end /= 2) {
        if (first % 2)
            set.at[set.count++] = first++;
        if (end % 2)
            set.at[set.count++] = --end;
    }
    return set;
}

static int64_t place(node *tree, size_t times, const pl_packed_block *block)
{
    const node_set above = nodes_above(times + (size_t)block->first);
    const node_set within =
        nodes_within(times + (size_t)block->first, times + (size_t)block->last + 1);
    int64_t address = 0, tried;
    do {
        tried = address;
        for (int i = 0; i < above.count; i++)
            address = pl_spans_gap(&tree[above.at[i]].covering, address, block->bytes);
        for (int i = 0; i < within.count; i++)
            address = pl_spans_gap(&tree[within.at[i]].starting, address, block->bytes);
    } while (address != tried);
    const pl_span span = {address, address + block->bytes, 0};
    for (int i = 0; i < above.count; i++)
        pl_spans_assign(&tree[above.at[i]].starting, span);
    for (int i = 0; i < within.count; i++)
        pl_spans_assign(&tree[within.at[i]].covering, span);
    return address;
}

typedef struct turn {
    double priority;
    size_t block;
    int64_t address;
} turn;

static int compare_turns(const void *left, const void *right)
{
    const turn *a = left, *b = right;
    return a->priority != b->priority ? PL_COMPARE(b->priority, a->priority)
                                      : PL_COMPARE(a->block, b->block);
}

typedef enum strategy { BY_START, BY_END, BY_SIZE, BY_AREA, BY_LIFE, STRATEGY_COUNT } strategy;

/* The orders by time are near-linear. The others step over the live blocks for each one placed, so
 * a large graph gets them only if it needs them. */
enum { MANY_BLOCKS = 4000 };

static double priority_of(const pl_packed_block *block, strategy order)
{
    const double bytes = (double)block->bytes, life = block->last - block->first + 1;
    const double priorities[STRATEGY_COUNT] = {
        [BY_SIZE] = bytes,          [BY_AREA] = bytes * life, [BY_LIFE] = life,
        [BY_START] = -block->first, [BY_END] = block->last,
    };
    return priorities[order];
}

static int64_t pack_in_turn(const pl_packed_block *blocks, turn *turns, size_t count)
{
    const size_t times = time_count(blocks, count);
    node *tree = PL_NEW(node, 2 * times);
    int64_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const pl_packed_block *block = &blocks[turns[i].block];
        turns[i].address = place(tree, times, block);
        used = PL_MAX(used, turns[i].address + block->bytes);
    }
    for (size_t i = 0; i < 2 * times; i++) {
        PL_VEC_FREE(&tree[i].starting);
        PL_VEC_FREE(&tree[i].covering);
    }
    free(tree);
    return used;
}

int64_t pl_pack(pl_packed_block *blocks, size_t count)
{
    const int64_t peak = pl_packing_peak(blocks, count);
    const int64_t good_enough = count < MANY_BLOCKS ? peak : peak + peak / 5;
    turn *turns = PL_NEW(turn, count + 1);
    int64_t best = INT64_MAX;
    for (strategy order = 0; order < STRATEGY_COUNT && best > good_enough; order++) {
        for (size_t i = 0; i < count; i++)
            turns[i] = (turn){priority_of(&blocks[i], order), i, 0};
        qsort(turns, count, sizeof *turns, compare_turns);
        const int64_t used = pack_in_turn(blocks, turns, count);
        if (used >= best)
            continue;
        best = used;
        for (size_t i = 0; i < count; i++)
            blocks[turns[i].block].address = turns[i].address;
    }
    free(turns);
    return best;
}
