/* What `overflow` and `compare` print. */
#ifndef PL_RANGES_TEXT_H
#define PL_RANGES_TEXT_H

#include "analysis/compare.h"
#include "analysis/overflow.h"
#include "text/lines.h"

/* The faults, the first warnings, and the ops with the least headroom. */
void pl_overflow_lines(const pl_overflow *overflow, pl_lines *lines);
/* The table of pairs, cut short if it is long. */
void pl_comparison_lines(const pl_comparison *comparison, pl_lines *lines);
/* Every pair. */
void pl_comparison_csv(const pl_comparison *comparison, pl_text *csv);

/* "!10003 MUL in leaf 2   from layer/Pow", as far as that is known. Interned. */
const char *pl_suspect_text(const pl_suspect *suspect);
/* The end of a long origin, which is where origins differ. Interned. */
const char *pl_origin_tail(const char *origin, size_t width);

#endif
