/* The shortest prefix that is enough ends in an item that is needed. That item is kept, and the
 * search goes on among those before it. */
#include "search/minimal_set.h"

#include "base/memory.h"

#include <string.h>

typedef struct search {
    size_t count;
    pl_set_test *test;
    void *context;
    pl_error *err;
    bool *needed, *tried, *best;
} search;

/* Tests the needed items together with the first `prefix`. */
static pl_status try_prefix(search *s, size_t prefix, bool *holds)
{
    for (size_t i = 0; i < s->count; i++)
        s->tried[i] = i < prefix || s->needed[i];
    *holds = false;
    PL_TRY(s->test(s->context, s->tried, holds, s->err));
    if (*holds)
        memcpy(s->best, s->tried, s->count * sizeof *s->best);
    return PL_OK;
}

/* Lowers *enough, given that the empty prefix is too short. Items that are needed together tend to
 * be neighbours, so with `nearby` the steps start small. */
static pl_status shorten(search *s, size_t *enough, bool nearby)
{
    size_t too_short = 0, step = nearby ? 1 : s->count;
    while (*enough - too_short > 1) {
        const size_t prefix = *enough - PL_MIN(step, (*enough - too_short) / 2);
        bool holds;
        PL_TRY(try_prefix(s, prefix, &holds));
        *(holds ? enough : &too_short) = prefix;
        step = PL_MIN(2 * step, s->count);
    }
    return PL_OK;
}

static pl_status collect(search *s, size_t *found)
{
    for (size_t enough = s->count; enough > 0; ++*found) {
        bool holds;
        PL_TRY(try_prefix(s, 0, &holds));
        if (holds)
            break;
        PL_TRY(shorten(s, &enough, *found > 0));
        s->needed[--enough] = true;
    }
    return PL_OK;
}

/* Where the property is not monotone, an item may have been needed only beside one that is gone. */
static pl_status prune(search *s, size_t found)
{
    for (size_t i = 0, kept = 0; found > 1 && kept < found; i = (i + 1) % s->count) {
        if (!s->needed[i])
            continue;
        bool holds;
        s->needed[i] = false;
        PL_TRY(try_prefix(s, 0, &holds));
        s->needed[i] = !holds;
        found -= holds;
        kept = holds ? 0 : kept + 1;
    }
    return PL_OK;
}

pl_status pl_minimal_set(size_t count, pl_set_test *test, void *context, bool *chosen,
                         pl_error *err)
{
    search s = {count, test, context, err, PL_NEW(bool, count), PL_NEW(bool, count), chosen};
    for (size_t i = 0; i < count; i++)
        chosen[i] = true;
    size_t found = 0;
    pl_status status = collect(&s, &found);
    if (status == PL_OK)
        status = prune(&s, found);
    free(s.needed);
    free(s.tried);
    return status;
}
