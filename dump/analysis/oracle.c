#include "analysis/oracle.h"

#include "analysis/stations.h"
#include "base/process.h"

enum { EXIT_SKIP = 125 };

/* The path reaches the shell as an argument and never as text of the script, so only the way in
 * which $1 must be quoted depends on where {} stands. */
static char *script_of(const char *command)
{
    pl_text script = {0};
    char quote = 0;
    for (const char *at = command; *at; at++) {
        if (at[0] == '{' && at[1] == '}') {
            pl_text_add(&script, quote == '"' ? "${1}" : quote ? "'\"$1\"'" : "\"$1\"");
            at++;
            continue;
        }
        if (*at == '\\' && at[1] && quote != '\'')
            pl_text_add_char(&script, *at++);
        else if ((*at == '"' || *at == '\'') && (!quote || quote == *at))
            quote = quote ? 0 : *at;
        pl_text_add_char(&script, *at);
    }
    return pl_text_take(&script);
}

typedef struct search {
    const pl_oracle *oracle;
    char *script;
    pl_stations stations; /* those that have a snapshot */
    int *exits;           /* by station; -1 until it is tested */
} search;

static pl_status run_script(const char *script, const char *path, int *code, pl_error *err)
{
    const char *file = *path == '-' ? pl_intern_format("./%s", path) : path;
    pl_process_end end;
    PL_TRY(pl_process_run((const char *const[]){"/bin/sh", "-c", script, "sh", file, NULL}, NULL,
                          &end, err));
    if (end.status < 0)
        return pl_fail(err, PL_BAD_INPUT, "the test was killed by signal %d on %s", end.signal,
                       path);
    *code = end.status;
    if (*code > EXIT_SKIP)
        return pl_fail(err, PL_BAD_INPUT, "the test exited with %d on %s, %s", *code, path,
                       *code < 128 ? "so the shell could not run it" : "which ends the search");
    return PL_OK;
}

static pl_status answer_of(int code)
{
    return code == 0 ? PL_OK : code == EXIT_SKIP ? PL_UNDECIDED : PL_FAULT;
}

static pl_status require_placeholder(const char *command, pl_error *err)
{
    return strstr(command, "{}")
               ? PL_OK
               : pl_fail(err, PL_BAD_INPUT,
                         "the test command needs {} where the snapshot's path goes");
}

pl_status pl_oracle_ask(const char *command, const char *path, pl_status *answer, pl_error *err)
{
    PL_TRY(require_placeholder(command, err));
    char *script = script_of(command);
    int code = EXIT_SKIP;
    const pl_status status = run_script(script, path, &code, err);
    free(script);
    *answer = answer_of(code);
    return status;
}

static pl_status test(search *state, size_t index, pl_error *err)
{
    const pl_station *station = &state->stations.at[index];
    PL_TRY(run_script(state->script, station->moment->path, &state->exits[index], err));
    if (state->oracle->tested)
        state->oracle->tested(state->oracle->context, pl_station_name(station),
                              answer_of(state->exits[index]));
    return PL_OK;
}

/* The untested station in [low, high) that is nearest to `wanted`, or -1. */
static int64_t nearest_untested(const search *state, int64_t low, int64_t high, int64_t wanted)
{
    int64_t best = -1;
    for (int64_t i = low; i < high; i++) {
        if (state->exits[i] < 0 && (best < 0 || llabs(i - wanted) < llabs(best - wanted)))
            best = i;
    }
    return best;
}

/* Narrows down to the last good station, or -1, and the first bad one, or the count. The end is
 * tested first, since with a good end there is nothing to find. */
static pl_status narrow(search *state, int64_t *good, int64_t *bad, pl_error *err)
{
    const int64_t count = (int64_t)state->stations.count;
    *good = -1;
    *bad = count;
    for (;;) {
        const int64_t wanted = *bad == count ? count - 1 : (*good + *bad) / 2;
        const int64_t next = nearest_untested(state, *good + 1, *bad, wanted);
        if (next < 0)
            return PL_OK;
        PL_TRY(test(state, (size_t)next, err));
        if (state->exits[next] != EXIT_SKIP)
            *(state->exits[next] == 0 ? good : bad) = next;
    }
}

static void conclude(const search *state, const pl_series *series, int64_t good, int64_t bad,
                     pl_findings *findings)
{
    const int64_t count = (int64_t)state->stations.count;
    if (good == count - 1)
        return;
    const pl_station *station = &state->stations.at[PL_MIN(bad, count - 1)];
    pl_finding *finding =
        bad == count
            ? pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                             "the test skips the last %lld snapshots and rejects none",
                             (long long)(count - 1 - good))
            : pl_finding_add(&findings->faults, PL_KIND_TEST, "the test exits with %d on %s",
                             state->exits[bad], station->moment->path);
    if (bad < count && bad > good + 1) {
        const pl_step *last_good = good < 0 ? NULL : state->stations.at[good].step;
        finding->after = last_good ? last_good->label : pl_intern("the start");
    }
    pl_station_place(station, series, finding);
}

pl_status pl_oracle_bisect(const pl_oracle *oracle, const pl_series *series, pl_findings *findings,
                           pl_error *err)
{
    PL_TRY(require_placeholder(oracle->command, err));
    search state = {.oracle = oracle, .script = script_of(oracle->command)};
    pl_stations all = {0};
    pl_series_stations(series, &all);
    state.exits = PL_NEW(int, all.count);
    for (size_t i = 0; i < all.count; i++) {
        state.exits[i] = -1;
        if (all.at[i].moment)
            PL_PUSH(&state.stations, all.at[i]);
    }
    int64_t good, bad;
    const pl_status status =
        state.stations.count
            ? narrow(&state, &good, &bad, err)
            : pl_fail(err, PL_BAD_INPUT, "the dump holds no snapshot of %s", series->function);
    if (status == PL_OK)
        conclude(&state, series, good, bad, findings);
    PL_VEC_FREE(&all);
    PL_VEC_FREE(&state.stations);
    free(state.exits);
    free(state.script);
    return status;
}
