#include "judge/rules/segments.h"

#include "base/sorted.h"

void pl_segments_add(pl_segments *segments, pl_range bytes)
{
    PL_PUSH(segments, bytes.start);
    PL_PUSH(segments, bytes.end);
}

void pl_segments_seal(pl_segments *segments)
{
    segments->count = pl_sort_distinct(segments->at, segments->count);
}

static int64_t cut_number(const pl_segments *segments, int64_t address)
{
    return (int64_t)pl_sorted_position(segments->at, segments->count, address);
}

pl_range pl_segments_of(const pl_segments *segments, pl_range bytes)
{
    return (pl_range){cut_number(segments, bytes.start), cut_number(segments, bytes.end)};
}

pl_range pl_range_in_plane(pl_range bytes, int plane)
{
    const int64_t size = (int64_t)1 << 48;
    return (pl_range){plane * size + PL_MAX(0, PL_MIN(bytes.start, size)),
                      plane * size + PL_MAX(0, PL_MIN(bytes.end, size))};
}
