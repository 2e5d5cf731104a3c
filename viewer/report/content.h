/* The JSON that embedded/report.js shows. Private to this folder. */
#ifndef PL_REPORT_CONTENT_H
#define PL_REPORT_CONTENT_H

#include "report/report.h"

#include <cJSON.h>

/* Pictures and the search index are most of a report, and each has its share of bytes. */
typedef struct pl_report_room {
    int64_t pictures, index;
} pl_report_room;

cJSON *pl_report_content(const pl_report_request *request);

/* An array of [style, text], from line `first` on. Releases the lines. */
cJSON *pl_report_lines(pl_lines *lines, size_t first);
/* Adds "headline", "arguments" and "groups" to a pass. */
void pl_report_add_groups(cJSON *pass, const pl_diff *diff, pl_report_room *room);
/* These add to the "pictures" of a pass. `fault` may be NULL; with one, the diff is narrowed. */
void pl_report_draw_diff(cJSON *pass, pl_diff *diff, const char *title, const pl_finding *fault,
                         pl_report_room *room);
void pl_report_draw_graph(cJSON *pass, const pl_graph *graph, const char *title,
                          const pl_finding *fault, pl_report_room *room);

#endif
