#include "screen/job.h"

#include "base/clock.h"
#include "base/memory.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { YIELDING_NICENESS = 10 };

static void *run(void *context)
{
    pl_job *job = context;
    if (job->yields)
        setpriority(PRIO_PROCESS, (id_t)gettid(), YIELDING_NICENESS);
    job->work(job->context);
    job->is_done = true;
    return NULL;
}

void pl_job_start(pl_job *job, void (*work)(void *context), void *context, bool yields)
{
    *job =
        (pl_job){work, context, .is_running = true, .yields = yields, .start = pl_clock_seconds()};
    /* ncurses must get its signals on the thread that waits for keys. */
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGWINCH);
    sigaddset(&blocked, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pl_must_have(pthread_create(&job->thread, NULL, run, job) == 0 ? job : NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pl_job_finish(pl_job *job)
{
    if (job->is_running)
        pthread_join(job->thread, NULL);
    job->is_running = false;
}

bool pl_job_collect(pl_job *job)
{
    if (!job->is_running || !job->is_done)
        return false;
    pl_job_finish(job);
    return true;
}

bool pl_job_is_fresh(const pl_job *job)
{
    return job->is_running && pl_clock_seconds() - job->start < 0.08;
}
