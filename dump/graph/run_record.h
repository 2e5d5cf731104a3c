/* DUMP/run.json: all that varies between two compiles of one input, and so stays out of the
 * snapshots. Strings are interned, and may be NULL. */
#ifndef PL_GRAPH_RUN_RECORD_H
#define PL_GRAPH_RUN_RECORD_H

#include "base/file.h"
#include "ir/attrs.h"

#define PL_RUN_FILE "run.json"

typedef enum pl_pass_state {
    PL_PASS_PLANNED, /* not reached */
    PL_PASS_RUNNING, /* in a dump that nobody writes any more, the compile died here */
    PL_PASS_DONE,
    PL_PASS_DISABLED,
    PL_PASS_FAILED, /* the pass itself, or a check around it */
} pl_pass_state;

typedef struct pl_pass_record {
    int index; /* the number in its folder's name */
    const char *name;
    pl_pass_state state;
    bool changed; /* false only if the After snapshot is the Before one, properties included */
    int64_t ops_before, ops_after, rewrites;
    double seconds;
    int64_t memory_bytes; /* the compiler's peak so far */
} pl_pass_record;

typedef enum pl_run_end {
    PL_RUN_UNFINISHED, /* still running, or killed */
    PL_RUN_FINISHED,
    PL_RUN_STOPPED, /* early, as the user asked */
    PL_RUN_FAILED,
} pl_run_end;

/* Starts as {0}. */
typedef struct pl_run_record {
    const char *version; /* of the program; the writer puts in its own */
    pl_names command;
    const char *function;          /* the name in the snapshots' file names */
    const pl_attrs *configuration; /* integers, flags, reals and strings */
    PL_VEC(pl_pass_record) passes; /* the whole planned pipeline, in order */
    pl_run_end end;
    const char *reason; /* why it stopped or failed */
    bool incomplete;    /* some file could not be written */
} pl_run_record;

/* Both take the dump folder. The file is replaced whole. */
pl_status pl_run_record_write(const char *folder, const pl_run_record *record, pl_error *err);
/* Fails, with nothing to release, unless the folder has a run.json of ours. */
pl_status pl_run_record_read(const char *folder, pl_run_record *record, pl_error *err);
void pl_run_record_release(pl_run_record *record);

/* "planned", "running", "done", "disabled" or "failed". */
const char *pl_pass_state_name(pl_pass_state state);

#endif
