#include "dfx/trace.h"

#include "base/clock.h"
#include "base/file.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <string.h>

double pl_timeline_add(pl_timeline *timeline, const char *name, const char *category, double start)
{
    double end = pl_clock_seconds();
    PL_PUSH(&timeline->spans, (pl_span){name, category, start, end});
    return end - start;
}

static cJSON *complete_event(const pl_span *span, double origin)
{
    double start = round((span->start - origin) * 1e6), end = round((span->end - origin) * 1e6);
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "name", span->name);
    cJSON_AddStringToObject(event, "cat", span->category);
    cJSON_AddStringToObject(event, "ph", "X");
    cJSON_AddNumberToObject(event, "ts", start);
    cJSON_AddNumberToObject(event, "dur", end - start);
    cJSON_AddNumberToObject(event, "pid", 1);
    cJSON_AddNumberToObject(event, "tid", 1);
    return event;
}

pl_status pl_timeline_write(const pl_timeline *timeline, const char *folder, pl_error *err)
{
    cJSON *trace = cJSON_CreateObject();
    cJSON *events = cJSON_AddArrayToObject(trace, "traceEvents");
    for (size_t i = 0; i < timeline->spans.count; i++)
        cJSON_AddItemToArray(events, complete_event(&timeline->spans.at[i], timeline->origin));
    cJSON_AddStringToObject(trace, "displayTimeUnit", "ms");
    char *text = pl_must_have(cJSON_PrintUnformatted(trace));
    const char *path = pl_path_in(folder, PL_TRACE_FILE);
    pl_status status = pl_file_write(path, text, strlen(text), err);
    cJSON_free(text);
    cJSON_Delete(trace);
    return status;
}
