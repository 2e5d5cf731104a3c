/* Compares two API-param files, node by node and field by field. Blanks do not count. */
#ifndef PL_DIFF_API_DIFF_H
#define PL_DIFF_API_DIFF_H

#include "graph/api_params.h"
#include "text/lines.h"

/* Interned; a side that lacks the field is NULL. */
typedef struct pl_api_change {
    const char *field, *before, *after;
} pl_api_change;

/* A node that was added, removed or changed. */
typedef struct pl_api_difference {
    const pl_api_node *before, *after;
    PL_VEC(pl_api_change) changes;
} pl_api_difference;

/* Points into both files. */
typedef struct pl_api_diff {
    PL_VEC(pl_api_difference) differences;
    int64_t added, removed, changed, unchanged;
} pl_api_diff;

/* Nodes pair by name and type; those that are left, by type and in order. */
pl_api_diff pl_api_diff_make(const pl_api_file *before, const pl_api_file *after);
void pl_api_diff_release(pl_api_diff *diff);
void pl_api_diff_print(const pl_api_diff *diff, pl_lines *lines);
struct cJSON *pl_api_diff_json(const pl_api_diff *diff);

#endif
