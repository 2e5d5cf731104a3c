/* The snapshots of a function in the order in which to judge them, each with the passes that it
 * answers for. Before(n+1) is After(n), so a Before file counts only at the start or after a gap.
 */
#ifndef PL_ANALYSIS_STATIONS_H
#define PL_ANALYSIS_STATIONS_H

#include "graph/history.h"
#include "judge/finding.h"

typedef struct pl_station {
    const pl_moment *moment; /* NULL for a pass that left no snapshot */
    const pl_moment *spare;  /* another copy of the same moment, or NULL */
    const pl_step *step;     /* the pass that led here; NULL for a Before file */
    const pl_step *next;     /* for a Before file, its pass */
    /* If more than `step` has run since the previous snapshot: the pass of that one, else NULL. */
    const char *since;
    size_t position; /* of `step` or `next` in the series */
} pl_station;
typedef PL_VEC(pl_station) pl_stations;

void pl_series_stations(const pl_series *series, pl_stations *stations);
/* Whether passes that may have changed the function ran before its first snapshot. */
bool pl_series_starts_late(const pl_series *series);

/* The pass, "(input)", or "(not dumped)". */
const char *pl_station_name(const pl_station *station);
/* Gives a finding the pass, or the range of passes, that the station answers for. */
void pl_station_place(const pl_station *station, const pl_series *series, pl_finding *finding);

#endif
