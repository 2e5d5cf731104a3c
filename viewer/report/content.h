/* The JSON that embedded/report.js shows. Private to this folder. */
#ifndef PL_REPORT_CONTENT_H
#define PL_REPORT_CONTENT_H

#include "report/report.h"

#include <cjson/cJSON.h>

/* Pictures and the search index are most of a report, and each has its share of bytes. */
typedef struct pl_report_room {
    int64_t pictures, index;
} pl_report_room;

cJSON *pl_report_content(const pl_report_request *request);

/* An array of [style, text], from line `first` on. Releases the lines. */
cJSON *pl_report_lines(pl_lines *lines, size_t first);
/* Adds "headline", "arguments" and "groups" to a pass. */
void pl_report_add_groups(cJSON *pass, const pl_diff *diff, pl_report_room *room);

/* Starts as {request}. */
typedef struct pl_report_ranges {
    const pl_report_request *request;
    PL_VEC(struct pl_measurement *) known;
} pl_report_ranges;

/* Adds "ranges" to a pass. NULL if they are not wanted, or that snapshot was not dumped. */
const pl_overflow *pl_report_add_ranges(cJSON *pass, pl_report_ranges *store, const pl_step *step,
                                        pl_side side);
void pl_report_ranges_release(pl_report_ranges *store);

typedef struct pl_report_easel {
    cJSON *pass; /* whose "pictures" are added to */
    const char *title;
    const pl_finding *fault;     /* or NULL */
    const pl_overflow *overflow; /* or NULL */
    pl_report_room *room;
} pl_report_easel;

/* With a fault, the diff is narrowed. */
void pl_report_draw_diff(const pl_report_easel *easel, pl_diff *diff);
void pl_report_draw_graph(const pl_report_easel *easel, const pl_graph *graph);

#endif
