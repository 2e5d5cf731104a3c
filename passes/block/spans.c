#include "block/spans.h"

#include <string.h>

size_t pl_spans_from(const pl_spans *spans, int64_t address)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (spans->at[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int64_t pl_spans_gap(const pl_spans *spans, int64_t from, int64_t size)
{
    for (size_t i = pl_spans_from(spans, from);
         i < spans->count && spans->at[i].start < from + size; i++)
        from = spans->at[i].end;
    return from;
}

static void append(pl_span *pieces, size_t *count, pl_span piece)
{
    pl_span *last = *count ? &pieces[*count - 1] : NULL;
    if (last && last->end == piece.start && last->owner == piece.owner)
        last->end = piece.end;
    else
        pieces[(*count)++] = piece;
}

/* Rewrites the spans that meet or touch the range as at most three. */
static void replace(pl_spans *spans, pl_span range, bool keep)
{
    if (range.start >= range.end)
        return;
    PL_RESERVE(spans, spans->count + 2);
    const size_t first = pl_spans_from(spans, range.start - 1);
    size_t end = first;
    while (end < spans->count && spans->at[end].start <= range.end)
        end++;
    pl_span pieces[3];
    size_t count = 0;
    if (first < end && spans->at[first].start < range.start)
        append(pieces, &count,
               (pl_span){spans->at[first].start, range.start, spans->at[first].owner});
    if (keep)
        append(pieces, &count, range);
    if (first < end && spans->at[end - 1].end > range.end)
        append(pieces, &count,
               (pl_span){range.end, spans->at[end - 1].end, spans->at[end - 1].owner});
    if (first + count != end)
        memmove(&spans->at[first + count], &spans->at[end], (spans->count - end) * sizeof(pl_span));
    memcpy(&spans->at[first], pieces, count * sizeof(pl_span));
    spans->count = spans->count - (end - first) + count;
}

void pl_spans_assign(pl_spans *spans, pl_span span)
{
    replace(spans, span, true);
}

void pl_spans_clear(pl_spans *spans, int64_t start, int64_t end)
{
    replace(spans, (pl_span){start, end, 0}, false);
}
