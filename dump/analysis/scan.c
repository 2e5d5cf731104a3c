#include "analysis/scan.h"

#include "analysis/dma.h"
#include "analysis/stations.h"
#include "judge/verifier.h"

/* Snapshots that may be loaded before their turn. Each can take hundreds of megabytes. */
enum { LOOKAHEAD = 3 };

typedef struct slot {
    pl_station station;
    const pl_moment *earlier; /* the snapshot before it, or NULL */
    pl_graph *graph;
    bool repeats;       /* it has the bytes and the meaning of `earlier`, and was not loaded */
    const char *damage; /* why its file does not load */
    char judged;        /* only its address is used, to order tasks */
} slot;

typedef struct scan {
    const pl_history *history;
    const pl_series *series;
    const pl_check_options *options;
    pl_check_report *report;
    pl_verifier *verifier;
    size_t station_count, judged_count;
    size_t first_open_fault;
    const char *readable;     /* the pass of the latest snapshot that loaded */
    bool started, lost_sight; /* some snapshot loaded; one after `readable` did not */
    const char *damage;       /* of the latest snapshot */
    bool cancelled;           /* by the listener */
    _Atomic bool stopped;
} scan;

static void load(const scan *walk, slot *item)
{
    const pl_station *station = &item->station;
    if (!station->moment || walk->stopped)
        return;
    /* GE may leave the weights out, so equal files do not show that a stage changed nothing. */
    item->repeats = item->earlier && !walk->series->steps.at[0].is_first_dump &&
                    !pl_moments_change_rules(item->earlier, station->moment) &&
                    pl_moments_same(item->earlier, station->moment);
    pl_error error;
    if (item->repeats ||
        pl_history_load(walk->history, station->moment, &item->graph, &error) == PL_OK)
        return;
    item->damage = pl_intern(error.message);
    if (station->spare && station->spare != station->moment)
        (void)pl_history_load(walk->history, station->spare, &item->graph, NULL);
}

/* Whether this function, or one judged earlier, has a fault in this pass. */
static bool is_known_bad(const scan *walk, const pl_pass_verdict *verdict)
{
    const pl_finding_list *faults = &walk->report->findings.faults;
    for (size_t i = 0; verdict->step && i < faults->count; i++) {
        if (faults->at[i].pass == verdict->step->label)
            return true;
    }
    return verdict->verdict == PL_FAULT;
}

static void announce(scan *walk, const pl_station *station, pl_pass_verdict verdict,
                     pl_findings *findings)
{
    pl_finding_list *lists[] = {&findings->faults, &findings->undecided, &findings->warnings};
    for (size_t k = 0; k < PL_COUNT_OF(lists); k++) {
        for (size_t i = 0; i < lists[k]->count; i++)
            pl_station_place(station, walk->series, &lists[k]->at[i]);
    }
    verdict.series = walk->series;
    verdict.verdict = pl_findings_verdict(findings);
    if (verdict.verdict != PL_OK)
        verdict.reason = lists[verdict.verdict == PL_UNDECIDED]->at[0].message;
    PL_PUSH(&walk->report->passes, verdict);
    pl_findings_append(&walk->report->findings, findings);
    const pl_check_options *options = walk->options;
    walk->cancelled = options->listener && !options->listener(options->context, &verdict, findings);
    walk->stopped = walk->cancelled || (options->stop_at_fault && is_known_bad(walk, &verdict));
    pl_findings_release(findings);
}

static const char *note_healing(scan *walk, const char *name)
{
    const char *healed = pl_verifier_healed(walk->verifier);
    pl_finding_list *faults = &walk->report->findings.faults;
    for (; healed && walk->first_open_fault < faults->count; walk->first_open_fault++)
        faults->at[walk->first_open_fault].healed_by = name;
    return healed;
}

/* What a pass wrote beside its snapshot. Gives a note on what was confirmed, or NULL. */
static const char *judge_side_files(const slot *item, pl_findings *findings)
{
    const pl_step *step = item->station.step;
    if (!step || strcmp(step->name, "CodegenPreproc") != 0 || !item->graph->root ||
        !pl_moment_is_ours(&step->at[PL_AFTER]))
        return NULL;
    char *folder = pl_path_folder(step->at[PL_AFTER].path);
    const int64_t confirmed = pl_check_dma_files(item->graph, folder, findings);
    free(folder);
    return pl_intern_format("%lld copy records confirmed", (long long)confirmed);
}

static void judge_snapshot(scan *walk, slot *item, pl_pass_verdict *verdict, pl_findings *findings)
{
    const pl_station *station = &item->station;
    if (!walk->started && pl_series_starts_late(walk->series))
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                       "the passes that led to the first snapshot were not dumped");
    else if (!walk->started && (station->step ? !station->step->is_first_dump : !!station->since))
        pl_finding_add(&findings->undecided, PL_KIND_NOT_JUDGED,
                       "no earlier snapshot loads to compare it with");
    const char *name = station->step    ? station->step->label
                       : station->since ? pl_intern_format("a pass before %s", station->next->label)
                                        : NULL;
    pl_findings beside = {0};
    verdict->reason = judge_side_files(item, &beside);
    pl_verifier_judge(walk->verifier, item->graph, name, findings);
    pl_findings_append(findings, &beside);
    pl_findings_release(&beside);
    for (size_t i = 0; walk->lost_sight && i < findings->faults.count; i++) {
        if (!findings->faults.at[i].after)
            findings->faults.at[i].after = walk->readable;
    }
    verdict->heals = note_healing(walk, name);
    walk->started = true;
    walk->lost_sight = false;
    walk->damage = NULL;
}

/* Why the compile stopped in this pass, or NULL if it did not. */
static const char *cause_of_death(const scan *walk, const pl_station *station)
{
    const pl_step *step = station->step;
    if (!step || station->position + 1 < walk->series->steps.count)
        return NULL;
    if (!step->record)
        return station->moment ? NULL : "it has a Before snapshot and no After";
    if (step->record->state != PL_PASS_RUNNING && step->record->state != PL_PASS_FAILED)
        return NULL;
    const char *reason = walk->history->run->reason;
    return reason ? reason : "it began and never finished";
}

static void judge_missing(const scan *walk, const slot *item, pl_pass_verdict *verdict,
                          pl_findings *findings)
{
    const pl_pass_record *record = item->station.step->record;
    bool covered = false;
    for (size_t i = 1; !covered && walk->judged_count + i < walk->station_count; i++)
        covered = item[i].station.moment != NULL;
    if (record && record->state == PL_PASS_DONE && !record->changed)
        verdict->reason = "unchanged";
    else if (!record || record->state != PL_PASS_DISABLED)
        pl_finding_add(covered && walk->started ? &findings->warnings : &findings->undecided,
                       PL_KIND_NOT_JUDGED, "it was not dumped%s",
                       covered && walk->started ? ", and is judged together with the next that was"
                                                : "");
}

static void judge(scan *walk, slot *item)
{
    if (walk->stopped) {
        pl_graph_free(item->graph);
        return;
    }
    const pl_station *station = &item->station;
    const pl_step *step = station->step;
    const char *death = cause_of_death(walk, station);
    pl_pass_verdict verdict = {.step = step, .name = pl_station_name(station)};
    pl_findings findings = {0};
    if (item->graph) {
        if (item->damage)
            pl_finding_add(&findings.warnings, PL_KIND_NOT_JUDGED,
                           "%s; the next pass's Before snapshot stands in for it", item->damage);
        judge_snapshot(walk, item, &verdict, &findings);
    } else if (item->damage || (item->repeats && walk->damage)) {
        walk->damage = item->damage ? item->damage : walk->damage;
        walk->lost_sight = true;
        pl_finding_add(&findings.undecided, PL_KIND_NOT_JUDGED, "%s", walk->damage);
    } else if (item->repeats) {
        verdict.reason = "unchanged";
    } else if (!death) {
        judge_missing(walk, item, &verdict, &findings);
    }
    if (step && step->record && step->record->state == PL_PASS_DISABLED)
        verdict.reason = "disabled";
    if (station->moment && !walk->lost_sight)
        walk->readable = step ? step->label : "the start";
    if (death)
        pl_finding_add(&findings.faults, PL_KIND_DIED, "the compile died here: %s%s", death,
                       step->log_path ? pl_intern_format("; its log is %s", step->log_path) : "");
    announce(walk, station, verdict, &findings);
    walk->judged_count++;
    if (walk->options->progress)
        walk->options->progress(walk->options->context, verdict.name, (int64_t)walk->judged_count,
                                (int64_t)walk->station_count);
}

static void judge_ending(scan *walk, const pl_station *last)
{
    const pl_run_record *run = walk->history->run;
    if (walk->stopped || walk->series->finished || cause_of_death(walk, last) ||
        (run && run->end == PL_RUN_STOPPED))
        return;
    pl_findings findings = {0};
    pl_finding_add(&findings.undecided, PL_KIND_NOT_JUDGED, "the pipeline ends early, after %s: %s",
                   last->step->label, run && run->reason ? run->reason : "no reason is recorded");
    const pl_station ending = {.step = last->step};
    announce(walk, &ending, (pl_pass_verdict){.name = "(the rest)"}, &findings);
}

static void run_tasks(scan *walk, slot *slots)
{
    char first_turn = 0;
    /* Not `single`: libgomp can leak the dependences of tasks that another thread made. */
#pragma omp parallel
#pragma omp master
    for (size_t i = 0; i < walk->station_count; i++) {
        slot *item = &slots[i];
        const char *room = i < LOOKAHEAD ? &first_turn : &slots[i - LOOKAHEAD].judged;
        const char *turn = i == 0 ? &first_turn : &slots[i - 1].judged;
        (void)room, (void)turn; /* compilers do not count a depend clause as a use */
#pragma omp task depend(in : room[0]) depend(out : item->graph)
        load(walk, item);
#pragma omp task depend(in : item->graph, turn[0]) depend(out : item->judged)
        judge(walk, item);
    }
}

bool pl_scan_series(const pl_history *history, const pl_series *series,
                    const pl_environments *environments, const pl_check_options *options,
                    pl_check_report *report)
{
    pl_stations stations = {0};
    pl_series_stations(series, &stations);
    slot *slots = PL_NEW(slot, stations.count);
    const pl_moment *earlier = NULL;
    for (size_t i = 0; i < stations.count; i++) {
        slots[i] = (slot){.station = stations.at[i], .earlier = earlier};
        earlier = stations.at[i].moment ? stations.at[i].moment : earlier;
    }
    const pl_verifier_options settings = {.environments = environments,
                                          .recipe = options->recipe,
                                          .stresses = true,
                                          .is_part = history->series.count > 1};
    scan walk = {.history = history,
                 .series = series,
                 .options = options,
                 .report = report,
                 .verifier = pl_verifier_new(&settings),
                 .station_count = stations.count,
                 .first_open_fault = report->findings.faults.count};
    run_tasks(&walk, slots);
    if (stations.count)
        judge_ending(&walk, &stations.at[stations.count - 1]);
    pl_verifier_free(walk.verifier);
    free(slots);
    PL_VEC_FREE(&stations);
    return !walk.cancelled;
}
