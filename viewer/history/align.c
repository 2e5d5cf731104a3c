#include "history/align.h"

#include <ctype.h>

typedef uint64_t function_key(const pl_history *history, const pl_series *series);

static uint64_t by_name(const pl_history *history, const pl_series *series)
{
    (void)history;
    return PL_KEY(series->function);
}

static uint64_t by_name_without_number(const pl_history *history, const pl_series *series)
{
    (void)history;
    size_t length = strlen(series->function);
    while (length > 0 && isdigit((unsigned char)series->function[length - 1]))
        length--;
    return pl_hash_bytes(series->function, length);
}

static uint64_t by_first_opcodes(const pl_history *history, const pl_series *series)
{
    const pl_moment *first = &series->steps.at[0].at[PL_BEFORE];
    pl_graph *graph;
    if (!first->path || pl_history_load(history, first, &graph, NULL) != PL_OK)
        return PL_KEY(series);
    uint64_t key = 0;
    PL_EACH_OP (op, pl_graph_entry(graph))
        key += pl_interned_hash(op->name);
    pl_graph_free(graph);
    return key;
}

/* `pairs` starts with one entry for each function of the first run. */
static void pair_by(function_key *key, const pl_history *const history[2], pl_series_pairs *pairs,
                    bool *taken)
{
    size_t count = history[1]->series.count;
    uint64_t *keys = PL_NEW(uint64_t, count);
    for (size_t k = 0; k < count; k++)
        keys[k] = taken[k] ? 0 : key(history[1], &history[1]->series.at[k]);
    for (size_t i = 0; i < pairs->count; i++) {
        const pl_series **series = pairs->at[i].series;
        uint64_t wanted = series[1] ? 0 : key(history[0], series[0]);
        for (size_t k = 0; k < count && !series[1]; k++) {
            if (!taken[k] && keys[k] == wanted) {
                series[1] = &history[1]->series.at[k];
                taken[k] = true;
            }
        }
    }
    free(keys);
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
    pair_by(by_name, history, pairs, taken);
    pair_by(by_name_without_number, history, pairs, taken);
    pair_by(by_first_opcodes, history, pairs, taken);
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
