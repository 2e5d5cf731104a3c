/* Finds a minimal set of origins to keep in FP32 that brings a graph's outputs within tolerance. */
#ifndef PL_SEARCH_PRECISION_H
#define PL_SEARCH_PRECISION_H

#include "analysis/overflow.h"
#include "dfx/compile.h"

/* A graph, and the way in which it is narrowed. It borrows everything. */
typedef struct pl_narrowed {
    pl_subject subject;                /* before any compile */
    const pl_compile_options *compile; /* NULL if it runs as it is */
    bool stops_at_casts;               /* the compile ends after AutoCast, whatever is planned */
    pl_narrowing narrowing;            /* done by AutoCast if that is planned, else as it runs */
} pl_narrowed;

/* Compiles it if need be, and gives it to pl_overflow_find. A compile that fails is a finding. */
pl_status pl_narrowed_examine(const pl_narrowed *narrowed, double tolerance, pl_overflow *overflow,
                              pl_error *err);

typedef struct pl_fix {
    bool found;
    bool holds_compiled;   /* it was also tried after the whole pipeline */
    const char *keep_fp32; /* with the origins that were given; NULL for none */
    size_t added, candidates;
    double distance; /* of the outputs from the ideal ones; if none was found, with all in FP32 */
} pl_fix;

/* `overflow` is the result of examining it. The set is minimal, not the smallest: no one origin can
 * be dropped. Each member costs about twice the logarithm of the candidates in compiles and runs.
 */
pl_status pl_fix_search(const pl_narrowed *narrowed, const pl_overflow *overflow, pl_fix *fix,
                        pl_error *err);

#endif
