#include "judge/rules/segments.h"

void pl_segments_add(pl_segments *segments, pl_range bytes)
{
    PL_PUSH(segments, bytes.start);
    PL_PUSH(segments, bytes.end);
}

static int by_address(const void *a, const void *b)
{
    return PL_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void pl_segments_seal(pl_segments *segments)
{
    PL_SORT(segments, by_address);
    size_t kept = 0;
    for (size_t i = 0; i < segments->count; i++) {
        if (!kept || segments->at[i] != segments->at[kept - 1])
            segments->at[kept++] = segments->at[i];
    }
    segments->count = kept;
}

static int64_t cut_number(const pl_segments *segments, int64_t address)
{
    const int64_t *cut =
        bsearch(&address, segments->at, segments->count, sizeof address, by_address);
    return cut - segments->at;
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
