/* Work on a thread of its own, so that keys stay live. The screen's thread looks in on it between
 * keys, and may touch what the work writes only once it has been collected. */
#ifndef PL_SCREEN_JOB_H
#define PL_SCREEN_JOB_H

#include <pthread.h>
#include <stdbool.h>

/* Starts as {0}, and can be used again once collected. */
typedef struct pl_job {
    void (*work)(void *context);
    void *context;
    bool is_running; /* started, and not yet collected */
    bool yields;
    _Atomic bool is_done;
    double start;
    pthread_t thread;
} pl_job;

/* One that `yields` is not being waited for, and runs at a lower priority. */
void pl_job_start(pl_job *job, void (*work)(void *context), void *context, bool yields);
/* True once for each start, when the work has ended. */
bool pl_job_collect(pl_job *job);
/* Waits for the work, if there is any. */
void pl_job_finish(pl_job *job);
/* Whether it began so recently that a word about waiting would only flicker. */
bool pl_job_is_fresh(const pl_job *job);

#endif
