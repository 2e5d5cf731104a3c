#include "history/align.h"

#include <ctype.h>

static const char *without_number(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    return pl_intern_span(name, length);
}

/* `pairs` starts with one entry for each function of the first run. */
static void pair_by_name(pl_series_pairs *pairs, const pl_history *other, bool *taken, bool exactly)
{
    for (size_t i = 0; i < pairs->count; i++) {
        const char *name = pairs->at[i].series[0]->function;
        for (size_t k = 0; k < other->series.count && !pairs->at[i].series[1]; k++) {
            const char *candidate = other->series.at[k].function;
            if (taken[k] ||
                (exactly ? name != candidate : without_number(name) != without_number(candidate)))
                continue;
            pairs->at[i].series[1] = &other->series.at[k];
            taken[k] = true;
        }
    }
}

pl_status pl_align_functions(const pl_history *const history[2], const char *function,
                             pl_series_pairs *pairs, pl_error *err)
{
    if (function) {
        pl_series_pair pair;
        for (int side = 0; side < 2; side++)
            PL_TRY(pl_history_find_series(history[side], function, &pair.series[side], err));
        PL_PUSH(pairs, pair);
        return PL_OK;
    }
    for (size_t i = 0; i < history[0]->series.count; i++)
        PL_PUSH(pairs, (pl_series_pair){{&history[0]->series.at[i]}});
    bool *taken = PL_NEW(bool, history[1]->series.count);
    pair_by_name(pairs, history[1], taken, true);
    pair_by_name(pairs, history[1], taken, false);
    bool same_count = history[0]->series.count == history[1]->series.count;
    for (size_t i = 0, k = 0; k < history[1]->series.count; k++) {
        while (i < pairs->count && pairs->at[i].series[1])
            i++;
        if (!taken[k] && same_count)
            pairs->at[i].series[1] = &history[1]->series.at[k];
        else if (!taken[k])
            PL_PUSH(pairs, (pl_series_pair){{NULL, &history[1]->series.at[k]}});
    }
    free(taken);
    return PL_OK;
}

void pl_align_steps(pl_series_pair pair, pl_step_pairs *pairs)
{
    const pl_step *a = pair.series[0]->steps.at, *b = pair.series[1]->steps.at;
    size_t rows = pair.series[0]->steps.count, columns = pair.series[1]->steps.count;
    /* common[i][k]: how many can be paired from a[i] and b[k] on. */
    size_t stride = columns + 1;
    int *common = PL_NEW(int, (rows + 1) * stride);
    for (size_t i = rows; i-- > 0;)
        for (size_t k = columns; k-- > 0;)
            common[i * stride + k] = a[i].name == b[k].name ? 1 + common[(i + 1) * stride + k + 1]
                                                            : PL_MAX(common[(i + 1) * stride + k],
                                                                     common[i * stride + k + 1]);
    for (size_t i = 0, k = 0; i < rows || k < columns;) {
        bool both = i < rows && k < columns && a[i].name == b[k].name;
        bool first = k == columns ||
                     (i < rows && common[(i + 1) * stride + k] >= common[i * stride + k + 1]);
        pl_step_pair next = {{both || first ? &a[i] : NULL, both || !first ? &b[k] : NULL}};
        i += next.step[0] != NULL;
        k += next.step[1] != NULL;
        PL_PUSH(pairs, next);
    }
    free(common);
}
