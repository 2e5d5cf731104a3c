/* The baselines of the benchmarks that no command runs on its own, and one of their inputs.
 *   bench_probe load A B            holds two snapshots in memory
 *   bench_probe scramble IN OUT     renumbers and shuffles a snapshot
 *   bench_probe execute DUMP DATA   prints the seconds that it takes to run each changed snapshot
 *                                   once in each mode, without the loading */
#include "analysis/dataset.h"
#include "base/clock.h"
#include "exec/exec.h"
#include "graph/history.h"
#include "graph/snapshot.h"
#include "support/scramble.h"

#include <stdio.h>

static void require(pl_status status, const pl_error *err)
{
    if (status == PL_OK)
        return;
    fprintf(stderr, "bench_probe: %s\n", err->message);
    exit(1);
}

static pl_graph *load(const char *path)
{
    pl_error err;
    pl_graph *graph;
    require(pl_graph_load(path, &graph, &err), &err);
    return graph;
}

static double seconds_in_both_modes(const pl_graph *graph, const pl_environment *environment)
{
    const double start = pl_clock_seconds();
    const pl_run_options modes[] = {{.mode = PL_IDEAL}, {.mode = PL_DEVICE}};
    for (size_t i = 0; i < PL_COUNT_OF(modes); i++) {
        pl_error err;
        pl_run run;
        require(pl_execute(graph, environment, &modes[i], &run, &err), &err);
        pl_run_release(&run);
    }
    return pl_clock_seconds() - start;
}

static double seconds_executing(const char *dump, const char *data)
{
    pl_error err;
    pl_history *history;
    pl_graph *graph;
    require(pl_history_open(dump, &history, &err), &err);
    const pl_series *series = &history->series.at[0];
    require(pl_history_load(history, &series->steps.at[0].at[PL_BEFORE], &graph, &err), &err);

    pl_dataset dataset = {0};
    pl_environments environments = {0};
    const pl_recipe recipe = {.seed = 1, .given = &dataset.given};
    require(pl_dataset_read(&dataset, data, graph, &err), &err);
    require(pl_environments_generate(graph, &recipe, &environments, &err), &err);

    double seconds = seconds_in_both_modes(graph, &environments.at[0]);
    for (size_t i = 0; i < series->steps.count; i++) {
        const pl_moment *at = series->steps.at[i].at;
        if (pl_moments_same(&at[PL_BEFORE], &at[PL_AFTER]))
            continue;
        pl_graph_free(graph);
        require(pl_history_load(history, &at[PL_AFTER], &graph, &err), &err);
        seconds += seconds_in_both_modes(graph, &environments.at[0]);
    }
    pl_graph_free(graph);
    pl_environments_release(&environments);
    pl_dataset_release(&dataset);
    pl_history_free(history);
    return seconds;
}

int main(int argc, char **argv)
{
    const char *job = argc == 4 ? argv[1] : "";
    pl_error err;
    if (strcmp(job, "load") == 0) {
        load(argv[2]);
        load(argv[3]);
    } else if (strcmp(job, "scramble") == 0) {
        require(pl_graph_save(argv[3], pl_scramble(load(argv[2]), 1, NULL), &err), &err);
    } else if (strcmp(job, "execute") == 0) {
        printf("%f\n", seconds_executing(argv[2], argv[3]));
    } else {
        fputs("usage: bench_probe load A B | scramble IN OUT | execute DUMP DATA\n", stderr);
        return 2;
    }
    return 0;
}
