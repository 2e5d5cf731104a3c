/* The origins that --keep-fp32 can name. */
#ifndef PL_SEARCH_ORIGINS_H
#define PL_SEARCH_ORIGINS_H

#include "base/file.h"
#include "ir/graph.h"

struct pl_overflow;

/* Lists each origin once, the likeliest to need FP32 first. Either source may be NULL. */
void pl_origins_collect(const struct pl_overflow *overflow, const pl_graph *graph,
                        pl_names *origins);

#endif
