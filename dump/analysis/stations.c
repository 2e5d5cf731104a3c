#include "analysis/stations.h"

static bool may_have_changed(const pl_step *step)
{
    const pl_pass_record *record = step->record;
    return !record || (record->state != PL_PASS_DISABLED &&
                       (record->state != PL_PASS_DONE || record->changed));
}

/* Our dumps list every pass. In a vendor's, a gap in the numbers is all that shows of one. */
static bool follows_directly(const pl_step *earlier, const pl_step *step)
{
    if (step->record)
        return true;
    if (step->strategy == earlier->strategy)
        return step->index == earlier->index + 1;
    return step->index == 0 && (earlier->strategy || !strcmp(earlier->name, "CodegenPreproc"));
}

void pl_series_stations(const pl_series *series, pl_stations *stations)
{
    const char *seen = NULL; /* the pass of the latest snapshot */
    bool started = false, gap = false;
    for (size_t i = 0; i < series->steps.count; i++) {
        const pl_step *step = &series->steps.at[i];
        const pl_step *next = i + 1 < series->steps.count ? step + 1 : NULL;
        gap |= i > 0 && !follows_directly(step - 1, step);
        if ((gap || !started) && step->at[PL_BEFORE].path && !step->is_first_dump) {
            PL_PUSH(stations, (pl_station){.moment = &step->at[PL_BEFORE],
                                           .next = step,
                                           .since = !started ? NULL
                                                    : seen   ? seen
                                                             : "the start",
                                           .position = i});
            started = true;
            gap = false;
        }
        pl_station station = {.step = step, .since = gap ? seen : NULL, .position = i};
        if (step->is_first_dump)
            station.since = "the start";
        if (next && next->at[PL_BEFORE].path && follows_directly(step, next))
            station.spare = &next->at[PL_BEFORE];
        station.moment = step->at[PL_AFTER].path ? &step->at[PL_AFTER] : station.spare;
        PL_PUSH(stations, station);
        if (station.moment)
            seen = step->label;
        started |= station.moment != NULL;
        gap = !station.moment && (gap || may_have_changed(step));
    }
}

bool pl_series_starts_late(const pl_series *series)
{
    const pl_step *first = &series->steps.at[0];
    if (!first->record)
        return first->index > 0 || !first->at[PL_BEFORE].path ||
               (first->strategy && !strcmp(first->strategy, "ExecuteGraph"));
    for (size_t i = 0; i < series->steps.count && !first[i].at[PL_BEFORE].path; i++) {
        if (may_have_changed(&first[i]))
            return true;
    }
    return false;
}

const char *pl_station_name(const pl_station *station)
{
    if (station->step)
        return station->step->label;
    return station->since ? "(not dumped)" : "(input)";
}

void pl_station_place(const pl_station *station, const pl_series *series, pl_finding *finding)
{
    finding->function = series->function;
    if (station->step) {
        finding->pass = station->step->label;
        finding->pass_index = station->step->index;
    } else if (station->since || pl_series_starts_late(series)) {
        finding->before = station->next->label;
    }
    if (!finding->after)
        finding->after = station->since;
}
