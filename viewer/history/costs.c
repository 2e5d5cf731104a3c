#include "history/costs.h"

#include "ir/metrics.h"

#include <cjson/cJSON.h>
#include <math.h>

static const struct {
    const char *key, *name;
    bool in_bytes;
    double noise; /* two runs of one compile can differ by this much */
} costs[PL_COST_COUNT] = {
    [PL_COST_SECONDS] = {"seconds", "time", false, 0.05},
    [PL_COST_MEMORY] = {"memory_bytes", "compiler memory", true, 16 << 20},
    [PL_COST_OPS] = {"ops", "ops"},
    [PL_COST_COPIED] = {"copied_bytes", "bytes copied", true},
    [PL_COST_ON_CHIP] = {"on_chip_bytes", "peak on-chip use", true},
    [PL_COST_WORKSPACE] = {"workspace_bytes", "workspace", true},
    [PL_COST_SPILLS] = {"spills", "spills"},
    [PL_COST_CYCLES] = {"cycles", "cycles"},
};

/* NAN where a figure is not known. */
typedef struct figures {
    double of[PL_COST_COUNT];
} figures;

static void measure_graph(const pl_graph *graph, figures *out)
{
    pl_metrics metrics = pl_graph_measure(graph);
    out->of[PL_COST_OPS] = (double)metrics.ops;
    out->of[PL_COST_COPIED] = (double)metrics.copied_bytes;
    out->of[PL_COST_WORKSPACE] = (double)metrics.peak_bytes[PL_MEM_WORKSPACE];
    out->of[PL_COST_SPILLS] = (double)metrics.spills;
    /* Until leaves are scheduled these two follow the order of the list, which means nothing. */
    if (!pl_graph_has(graph, PL_PROP_SCHEDULED))
        return;
    out->of[PL_COST_CYCLES] = (double)metrics.cycles;
    out->of[PL_COST_ON_CHIP] = 0;
    for (pl_memory memory = 0; memory < PL_MEM_UNKNOWN; memory++)
        if (pl_memory_is_on_chip(memory))
            out->of[PL_COST_ON_CHIP] += (double)metrics.peak_bytes[memory];
}

static pl_status measure(const pl_history *history, const pl_step *step, figures *out,
                         pl_error *err)
{
    for (pl_cost cost = 0; cost < PL_COST_COUNT; cost++)
        out->of[cost] = NAN;
    if (step->record && step->record->state == PL_PASS_DONE) {
        out->of[PL_COST_SECONDS] = step->record->seconds;
        out->of[PL_COST_MEMORY] = (double)step->record->memory_bytes;
        out->of[PL_COST_OPS] = (double)step->record->ops_after;
    }
    if (!step->at[PL_AFTER].path)
        return PL_OK;
    pl_graph *graph;
    PL_TRY(pl_history_load(history, &step->at[PL_AFTER], &graph, err));
    measure_graph(graph, out);
    pl_graph_free(graph);
    return PL_OK;
}

/* `last` holds the figures of the two runs where each cost was last compared. */
static void compare_figures(pl_cost_report *report, pl_cost_change change, const figures now[2],
                            figures last[2])
{
    for (pl_cost cost = 0; cost < PL_COST_COUNT; cost++) {
        double old = now[0].of[cost], new = now[1].of[cost], noise = costs[cost].noise;
        if (isnan(old) || isnan(new))
            continue;
        bool echo = cost != PL_COST_SECONDS && fabs(old - last[0].of[cost]) <= noise &&
                    fabs(new - last[1].of[cost]) <= noise;
        if (echo || fabs(new - old) <= noise)
            continue;
        last[0].of[cost] = change.value[0] = old;
        last[1].of[cost] = change.value[1] = new;
        change.cost = cost;
        change.percent = old > 0 ? (new - old) / old * 100 : INFINITY;
        change.order = report->changes.count;
        PL_PUSH(&report->changes, change);
    }
}

/* A run that lacks the pass leaves its graph as it is, too. */
static bool leaves_graph(const pl_step *step)
{
    if (!step || step->record)
        return !step ||
               (step->record->state != PL_PASS_DONE ? step->record->state == PL_PASS_DISABLED
                                                    : !step->record->changed);
    return step->at[PL_BEFORE].path && step->at[PL_AFTER].path &&
           pl_moments_same(&step->at[PL_BEFORE], &step->at[PL_AFTER]);
}

static pl_status compare_series(const pl_history *const history[2], pl_series_pair pair,
                                pl_cost_report *report, pl_error *err)
{
    pl_step_pairs steps = {0};
    pl_align_steps(pair, &steps);
    figures now[2], last[2] = {{{0}}};
    size_t lacking = 0, undumped = 0;
    bool saw_result = false;
    pl_status status = PL_OK;
    for (size_t i = 0; i < steps.count && status == PL_OK; i++) {
        const pl_step *const *step = steps.at[i].step;
        bool known = step[0] && step[1];
        for (int run = 0; run < 2 && known && status == PL_OK; run++) {
            status = measure(history[run], step[run], &now[run], err);
            known = !isnan(now[run].of[PL_COST_OPS]);
        }
        lacking += !known;
        if (!known)
            saw_result &= leaves_graph(step[0]) && leaves_graph(step[1]);
        if (known && status == PL_OK) {
            saw_result = step[0]->at[PL_AFTER].path && step[1]->at[PL_AFTER].path;
            undumped += !saw_result;
            compare_figures(report, (pl_cost_change){pair.series[1]->function, step[1]}, now, last);
            report->passes_compared++;
        }
    }
    if (lacking)
        PL_PUSH(&report->not_compared,
                pl_intern_format("%zu of the passes over %s, which one run lacks", lacking,
                                 pair.series[1]->function));
    if (undumped)
        PL_PUSH(&report->not_compared,
                pl_intern_format("the costs that need a snapshot, after %zu of the passes over %s",
                                 undumped, pair.series[1]->function));
    report->misses_result |= !saw_result;
    PL_VEC_FREE(&steps);
    return status;
}

static int largest_growth_first(const void *left, const void *right)
{
    const pl_cost_change *a = left, *b = right;
    return a->percent != b->percent ? PL_COMPARE(b->percent, a->percent)
                                    : PL_COMPARE(a->order, b->order);
}

pl_status pl_costs_compare(const pl_history *const history[2], const char *function,
                           pl_cost_report *report, pl_error *err)
{
    *report = (pl_cost_report){0};
    pl_series_pairs pairs = {0};
    pl_status status = pl_align_functions(history, function, &pairs, err);
    for (size_t i = 0; i < pairs.count && status == PL_OK; i++) {
        const pl_series *const *series = pairs.at[i].series;
        int run = series[1] != NULL;
        report->misses_result |= !series[0] || !series[1];
        if (series[0] && series[1])
            status = compare_series(history, pairs.at[i], report, err);
        else if (series[run])
            PL_PUSH(&report->not_compared,
                    pl_intern_format("function %s, which only %s has", series[run]->function,
                                     history[run]->folder));
    }
    PL_VEC_FREE(&pairs);
    if (status == PL_OK && !report->passes_compared)
        status =
            pl_fail(err, PL_UNDECIDED, "%s and %s have no pass over the same function to compare",
                    history[1]->folder, history[0]->folder);
    PL_SORT(&report->changes, largest_growth_first);
    if (status != PL_OK)
        pl_cost_report_release(report);
    return status;
}

void pl_cost_report_release(pl_cost_report *report)
{
    PL_VEC_FREE(&report->changes);
    PL_VEC_FREE(&report->not_compared);
}

static const char *value_text(pl_cost cost, double value)
{
    if (cost == PL_COST_SECONDS)
        return pl_seconds_text(value);
    return (costs[cost].in_bytes ? pl_bytes_text : pl_count_text)(pl_real_to_int(value));
}

void pl_cost_report_lines(const pl_cost_report *report, double limit, pl_lines *lines)
{
    bool several = false;
    for (size_t i = 1; i < report->changes.count; i++)
        several |= report->changes.at[i].function != report->changes.at[0].function;
    pl_table table = {.layout = "rlrrlll"};
    if (report->changes.count)
        PL_TABLE_ROW(&table, PL_STYLE_FAINT, "growth", "cost", "old", "new", "after pass",
                     several ? "function" : "", "");
    for (size_t i = 0; i < report->changes.count; i++) {
        const pl_cost_change *change = &report->changes.at[i];
        PL_TABLE_ROW(
            &table, change->percent > 0 ? PL_STYLE_REMOVED : PL_STYLE_ADDED,
            isinf(change->percent) ? "from 0" : pl_intern_format("%+.1f%%", change->percent),
            costs[change->cost].name, value_text(change->cost, change->value[0]),
            value_text(change->cost, change->value[1]), change->step->label,
            several ? change->function : "", change->percent > limit ? "over the limit" : "");
    }
    pl_table_finish(&table, lines);
    pl_lines_add(lines, PL_STYLE_PLAIN, "passes compared: %zu%s", report->passes_compared,
                 report->changes.count || report->misses_result ? "" : "; no cost differs");
    for (size_t i = 0; i < report->not_compared.count; i++)
        pl_lines_add(lines, PL_STYLE_ODD, "not compared: %s", report->not_compared.at[i]);
    if (report->misses_result)
        pl_lines_add(lines, PL_STYLE_ODD,
                     "so the programs that the two runs end with were not compared");
}

cJSON *pl_cost_report_json(const pl_cost_report *report)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < report->changes.count; i++) {
        const pl_cost_change *change = &report->changes.at[i];
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "function", change->function);
        cJSON_AddStringToObject(object, "pass", change->step->name);
        cJSON_AddStringToObject(object, "cost", costs[change->cost].key);
        cJSON_AddNumberToObject(object, "old", change->value[0]);
        cJSON_AddNumberToObject(object, "new", change->value[1]);
        cJSON_AddItemToObject(object, "percent",
                              isinf(change->percent) ? cJSON_CreateNull()
                                                     : cJSON_CreateNumber(change->percent));
        cJSON_AddItemToArray(array, object);
    }
    return array;
}
