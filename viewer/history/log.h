/* What each pass of a history did, in one row. */
#ifndef PL_HISTORY_LOG_H
#define PL_HISTORY_LOG_H

#include "diff/diff.h"
#include "text/lines.h"

typedef struct pl_log_row {
    const pl_step *step;
    bool compared;  /* both snapshots were read; if not, the rest is from the run record */
    bool known;     /* `changed` holds */
    bool changed;   /* by more than annotations */
    int64_t ops[2]; /* by pl_side; -1 if unknown */
    pl_match_counts counts;
    const char *summary; /* the largest groups, or why there are none; interned, maybe empty */
    const char *error;   /* why a snapshot could not be read, or NULL */
} pl_log_row;

/* Loads and compares the step's snapshots. Any thread may call it. */
pl_log_row pl_log_row_of(const pl_history *history, const pl_step *step);
/* The same, and the diff, which the caller frees. It is NULL unless two unequal files were read. */
pl_log_row pl_log_row_with_diff(const pl_history *history, const pl_step *step, pl_diff **diff);

typedef void pl_log_progress(void *context, const char *what, int64_t done, int64_t total);
/* One row for each step, worked out on all cores. The caller frees them. `progress` may be NULL. */
pl_log_row *pl_log_rows(const pl_history *history, const pl_series *series,
                        pl_log_progress *progress);

/* "8 -> 100" and "+96 -4 ~2". Interned. */
const char *pl_log_ops_text(const pl_log_row *row);
const char *pl_log_edits_text(const pl_match_counts *counts);
/* Appends the function's name and a table. */
void pl_log_lines(const pl_series *series, const pl_log_row *rows, size_t count, pl_lines *lines);
struct cJSON *pl_log_row_json(const pl_log_row *row);

/* Appends the lines that a pass logged, if any. */
pl_status pl_step_remarks(const pl_step *step, pl_names *remarks, pl_error *err);

#endif
