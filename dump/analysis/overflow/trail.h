/* Follows a change from the step that makes it to an output. One run is the reference, and of it
 * only a hash of each step is kept. */
#ifndef PL_OVERFLOW_TRAIL_H
#define PL_OVERFLOW_TRAIL_H

#include "base/file.h"
#include "exec/exec.h"

typedef struct pl_trail_link {
    const char *name;
    int64_t parent; /* -1 where the change starts */
    int64_t length;
} pl_trail_link;

/* Starts as {0}. */
typedef struct pl_trail {
    PL_VEC(uint64_t) reference;
    bool is_reference;
    size_t steps;
    uint64_t functions; /* that have started; each numbers its buffers anew */
    PL_VEC(pl_trail_link) links;
    pl_map link_by_buffer;
} pl_trail;

/* Call it before each run. */
void pl_trail_start(pl_trail *trail, bool is_reference);
void pl_trail_step(pl_trail *trail, const pl_run_step *step);
/* Appends the origins of a short chain of changed steps that ends in this output, then its name. */
void pl_trail_path(const pl_trail *trail, const char *output, pl_names *path);
void pl_trail_release(pl_trail *trail);

#endif
