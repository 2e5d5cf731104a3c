/* Shrinks a graph for as long as the lab's pass fails on it in the same way. Each improvement is
 * written at once, so the files always hold the best so far. */
#ifndef PL_SEARCH_REDUCE_H
#define PL_SEARCH_REDUCE_H

#include "search/case.h"
#include "search/lab.h"

typedef struct pl_reduction {
    /* Set by the caller. */
    const char *path;    /* ends in .tifwkgr */
    const char *command; /* compiles that file, but for the flags that give its data and rewrites */

    /* About the files, once `is_written`. Strings are interned. */
    bool is_written;
    const char *data;         /* the folder, or NULL if generated inputs have to do */
    const char *reproduction; /* the whole command */
    bool stores_constants;
    pl_case_size before, after;
    pl_observation seen; /* release it whatever the status */
} pl_reduction;

/* Refuses a path whose files would replace anything but an earlier case. */
pl_status pl_reduction_check_path(const char *path, pl_error *err);
/* `graph` is the lab's, and has no ROOT. `recipe` is how the lab's compile gets its inputs. */
pl_status pl_reduce(pl_lab *lab, const pl_graph *graph, const pl_recipe *recipe,
                    pl_reduction *reduction, pl_error *err);

#endif
