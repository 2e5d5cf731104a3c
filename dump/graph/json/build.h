/* What cJSON lacks for building our run records, reports and --json output. */
#ifndef PL_GRAPH_JSON_BUILD_H
#define PL_GRAPH_JSON_BUILD_H

#include "base/intern.h"
#include "base/names.h"

#include <cjson/cJSON.h>

/* Adds a string, or null. */
void pl_json_add_optional(cJSON *object, const char *key, const char *text);
/* Adds a string, or leaves the key out. */
void pl_json_add_if_set(cJSON *object, const char *key, const char *text);
/* A NaN is null, and an infinity is the string "inf" or "-inf". */
void pl_json_add_figure(cJSON *object, const char *key, double value);
void pl_json_add_shape(cJSON *object, const char *key, const pl_ints *shape);
cJSON *pl_names_json(const pl_names *names);

#endif
