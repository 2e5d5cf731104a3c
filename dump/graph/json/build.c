#include "graph/json/build.h"

#include <math.h>

void pl_json_add_optional(cJSON *object, const char *key, const char *text)
{
    cJSON_AddItemToObject(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void pl_json_add_if_set(cJSON *object, const char *key, const char *text)
{
    if (text)
        cJSON_AddStringToObject(object, key, text);
}

void pl_json_add_figure(cJSON *object, const char *key, double value)
{
    if (isfinite(value))
        cJSON_AddNumberToObject(object, key, value);
    else
        pl_json_add_optional(object, key, isnan(value) ? NULL : value > 0 ? "inf" : "-inf");
}

void pl_json_add_shape(cJSON *object, const char *key, const pl_ints *shape)
{
    cJSON *extents = cJSON_AddArrayToObject(object, key);
    for (int axis = 0; axis < shape->count; axis++)
        cJSON_AddItemToArray(extents, cJSON_CreateNumber((double)shape->at[axis]));
}

cJSON *pl_names_json(const pl_names *names)
{
    return names->count ? cJSON_CreateStringArray(names->at, (int)names->count)
                        : cJSON_CreateArray();
}
