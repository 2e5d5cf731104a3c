#include "graph/json/build.h"
#include "history/log.h"

#include "diff/print.h"

const char *pl_log_ops_text(const pl_log_row *row)
{
    const char *after = row->ops[PL_AFTER] < 0 ? "?" : pl_count_text(row->ops[PL_AFTER]);
    if (row->ops[PL_BEFORE] == row->ops[PL_AFTER])
        return row->ops[PL_AFTER] < 0 ? "" : after;
    return pl_intern_format(
        "%s -> %s", row->ops[PL_BEFORE] < 0 ? "?" : pl_count_text(row->ops[PL_BEFORE]), after);
}

const char *pl_log_edits_text(const pl_match_counts *counts)
{
    const int64_t values[] = {counts->added, counts->removed, counts->changed};
    pl_text text = {0};
    for (size_t i = 0; i < PL_COUNT_OF(values); i++)
        if (values[i])
            pl_text_printf(&text, "%s%c%s", text.length ? " " : "", "+-~"[i],
                           pl_count_text(values[i]));
    return pl_text_intern(&text);
}

void pl_log_lines(const pl_series *series, const pl_log_row *rows, size_t count, pl_lines *lines)
{
    pl_lines_add(lines, PL_STYLE_HEADING, "function %s", series->function);
    pl_table table = {.layout = "rlrrll"};
    bool timed = series->steps.at[0].record != NULL;
    PL_TABLE_ROW(&table, PL_STYLE_FAINT, "#", "pass", "ops", timed ? "time" : "", "edits",
                 "what changed");
    for (const pl_log_row *row = rows; row < rows + count; row++) {
        const pl_step *step = row->step;
        bool ran = step->record && step->record->state == PL_PASS_DONE;
        PL_TABLE_ROW(&table,
                     !row->known    ? PL_STYLE_ODD
                     : row->changed ? PL_STYLE_PLAIN
                                    : PL_STYLE_FAINT,
                     step->strategy ? "-" : pl_intern_format("%d", step->index), step->label,
                     pl_log_ops_text(row), ran ? pl_seconds_text(step->record->seconds) : "",
                     pl_log_edits_text(&row->counts), *row->summary ? row->summary : "no change");
    }
    pl_table_finish(&table, lines);
}

static cJSON *count_json(int64_t count)
{
    return count < 0 ? cJSON_CreateNull() : cJSON_CreateNumber((double)count);
}

cJSON *pl_log_row_json(const pl_log_row *row)
{
    const pl_step *step = row->step;
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "index", step->index);
    cJSON_AddStringToObject(object, "name", step->name);
    pl_json_add_if_set(object, "strategy", step->strategy);
    cJSON_AddItemToObject(object, "changed",
                          row->known ? cJSON_CreateBool(row->changed) : cJSON_CreateNull());
    cJSON_AddItemToObject(object, "ops_before", count_json(row->ops[PL_BEFORE]));
    cJSON_AddItemToObject(object, "ops_after", count_json(row->ops[PL_AFTER]));
    cJSON_AddStringToObject(object, "summary", row->summary);
    if (step->record) {
        cJSON_AddStringToObject(object, "state", pl_pass_state_name(step->record->state));
        cJSON_AddNumberToObject(object, "seconds", step->record->seconds);
    }
    pl_json_add_if_set(object, "error", row->error);
    return object;
}
