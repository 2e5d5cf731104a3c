/* Writes the files of a pass's folder. A function is serialised once for as long as it stays the
 * same; every later file of it is a read-only hard link, or a copy where links fail. */
#ifndef PL_DFX_DUMPER_H
#define PL_DFX_DUMPER_H

#include "dfx/plan.h"
#include "graph/naming.h"

typedef struct pl_dumper pl_dumper;

/* Makes the folder ready for a dump. It may be missing, empty, or an earlier dump of ours, which is
 * removed. One that holds anything else is refused, untouched. */
pl_status pl_dump_folder_prepare(const char *folder, pl_error *err);

/* One for each part of a graph, covering all that its file states. */
typedef PL_VEC(uint64_t) pl_checksums;
/* Replaces what the list held, and gives one checksum of them all. */
uint64_t pl_checksums_take(pl_checksums *checksums, const pl_graph *graph);

/* `function` is the name in the files' names. The graph and its checksums are borrowed. */
pl_dumper *pl_dumper_new(const char *folder, const char *function, const pl_graph *graph,
                         const pl_checksums *checksums);
void pl_dumper_free(pl_dumper *dumper);
/* Call it whenever the graph has changed, once the checksums are taken again. */
void pl_dumper_note_change(pl_dumper *dumper);

/* These two write what the pass's switches ask for. */
pl_status pl_dumper_snapshots(pl_dumper *dumper, const pl_planned_pass *pass, pl_side side,
                              pl_error *err);
pl_status pl_dumper_health(pl_dumper *dumper, const pl_planned_pass *pass, pl_side side,
                           pl_error *err);
/* <function>/<stem>.json, or <stem>_<id>.json for each leaf once there is a ROOT. */
pl_status pl_dumper_stage(pl_dumper *dumper, const char *stem, pl_error *err);
pl_status pl_dumper_log(pl_dumper *dumper, const pl_planned_pass *pass, const pl_text *remarks,
                        pl_error *err);
/* Calls the pass's emit hook, if it has one. */
pl_status pl_dumper_emit(pl_dumper *dumper, const pl_planned_pass *pass, pl_error *err);
/* Takes back the files of a pass that turned out to change nothing. */
pl_status pl_dumper_discard(pl_dumper *dumper, const pl_planned_pass *pass, pl_error *err);

#endif
