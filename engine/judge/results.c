#include "judge/results.h"

#include "base/clock.h"
#include "judge/values.h"

#include <math.h>
#include <omp.h>

/* Idle threads spin for some milliseconds before they sleep. */
#define SECONDS_WORTH_A_TEAM 0.02

typedef struct job {
    const pl_graph *graph;
    const pl_environment *environment;
    pl_mode mode;
    pl_run run;
    pl_status status;
    pl_error error;
} job;

static void run_as_tasks(job *jobs, size_t count)
{
#pragma omp taskloop grainsize(1)
    for (size_t i = 0; i < count; i++) {
        job *task = &jobs[i];
        const pl_run_options options = {.mode = task->mode};
        task->status =
            pl_execute(task->graph, task->environment, &options, &task->run, &task->error);
    }
}

/* A caller that has a team of its own, to load the next snapshot say, shares it. */
static void run_all(job *jobs, size_t count, bool worth_a_team)
{
    if (omp_get_level() > 0 || !worth_a_team) {
        run_as_tasks(jobs, count);
        return;
    }
#pragma omp parallel num_threads(PL_MAX(1, PL_MIN((int)count, omp_get_max_threads())))
#pragma omp single
    run_as_tasks(jobs, count);
}

static pl_drift drift_between(const pl_array *ideal, const pl_array *device)
{
    pl_difference difference;
    pl_values_compare(ideal, device, 1, &difference);
    return (pl_drift){difference.distance, difference.non_finite > 0};
}

static pl_result combine(job *ideal, job *device)
{
    pl_result result = {
        .ideal = ideal->run, .status = ideal->status, .device_status = device->status};
    if (ideal->status != PL_OK) {
        result.reason = pl_intern(ideal->error.message);
    } else if (device->status != PL_OK) {
        result.reason = pl_intern(device->error.message);
    } else {
        result.drifts = PL_NEW(pl_drift, ideal->run.outcasts.count);
        for (size_t k = 0; k < ideal->run.outcasts.count; k++)
            result.drifts[k] =
                drift_between(&ideal->run.outcasts.at[k].array, &device->run.outcasts.at[k].array);
    }
    pl_run_release(&device->run);
    return result;
}

pl_results *pl_results_of(const pl_graph *graph, const pl_environments *environments,
                          const pl_results *earlier)
{
    const double start = pl_clock_seconds();
    const size_t count = environments->count;
    job *jobs = PL_NEW(job, 2 * count);
    for (size_t i = 0; i < 2 * count; i++) {
        jobs[i].graph = graph;
        jobs[i].environment = &environments->at[i / 2];
        jobs[i].mode = i % 2 ? PL_DEVICE : PL_IDEAL;
    }
    run_all(jobs, 2 * count, earlier && earlier->seconds > SECONDS_WORTH_A_TEAM);
    pl_results *results = pl_alloc(1, sizeof *results + count * sizeof results->at[0]);
    results->count = count;
    results->seconds = pl_clock_seconds() - start;
    for (size_t i = 0; i < count; i++)
        results->at[i] = combine(&jobs[2 * i], &jobs[2 * i + 1]);
    free(jobs);
    return results;
}

void pl_results_free(pl_results *results)
{
    for (size_t i = 0; results && i < results->count; i++) {
        pl_run_release(&results->at[i].ideal);
        free(results->at[i].drifts);
    }
    free(results);
}
