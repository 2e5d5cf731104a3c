/* A dump folder as a history: for each function, its passes in order, and the snapshots around
 * them. It may be ours, PyPTO's or GE's, nested or flat, whole or partial. Opening only lists the
 * files; they are parsed on demand, on any thread, and equal ones only once. Strings are interned.
 */
#ifndef PL_GRAPH_HISTORY_H
#define PL_GRAPH_HISTORY_H

#include "graph/naming.h"
#include "graph/run_record.h"

/* The files of one function on one side of one pass. */
typedef struct pl_moment {
    /* The file to name to a user or a command: the ROOT if there is one, and JSON if there is any.
     * NULL if nothing was dumped. */
    const char *path;
    struct pl_moment_files *files;
} pl_moment;

typedef struct pl_step {
    const char *name;
    const char *label;    /* what selects it: the name, or Name@1, Name@2 if it is repeated */
    int index;            /* its number within its strategy */
    const char *strategy; /* NULL in the main strategy */
    pl_moment at[2];      /* by pl_side */
    const char *log_path; /* NULL if it logged nothing */
    /* Only in our dumps, where a pass that was reached is a step even if it left no files. One that
     * changed nothing borrows the snapshot of a neighbour. */
    const pl_pass_record *record;
    bool is_first_dump; /* GE dumps only after a stage, so this one's Before is its After */
} pl_step;

typedef struct pl_series {
    const char *function;
    PL_VEC(pl_step) steps; /* over all strategies; never empty */
    /* Whether it got to the last pass of its pipeline: by the run record, else by having an After
     * of CodegenPreproc or later. */
    bool finished;
} pl_series;

typedef struct pl_history {
    const char *folder;       /* the top folder, spelt as the user's path leads to it */
    PL_VEC(pl_series) series; /* never empty; entry functions that compute nothing are left out */
    const pl_run_record *run; /* NULL for a vendor's dump */
    const char *program_path; /* program.json, or NULL */
    pl_names control_flow_paths; /* each kernel_aicpu/controlFlow_host_<entry hash>.cpp */
    const char *remark;          /* what was left out of it, to tell the user; or NULL */
    struct pl_loader *loader;
    struct pl_catalogue *catalogue;
} pl_history;

/* `path` is a dump folder, or a folder above or inside one that leaves no doubt. */
pl_status pl_history_open(const char *path, pl_history **out, pl_error *err);
void pl_history_free(pl_history *history);

/* Gives a new graph, with properties and platform, which the caller frees and which may outlive the
 * history. Its functions are shared: clone it before editing. Equal files give the same
 * pl_function pointer while the cache or any caller holds it. Once there is a ROOT, `main` is NULL.
 * A damaged file is PL_BAD_INPUT and is named; other moments still load. */
pl_status pl_history_load(const pl_history *history, const pl_moment *moment, pl_graph **out,
                          pl_error *err);

/* Whether passloupe wrote it. Its files say so even where they were copied without run.json. */
bool pl_moment_is_ours(const pl_moment *moment);
/* Whether two moments that exist, of any histories, hold the same bytes: by inode, else by a hash
 * that is taken once a file. A vendor's counters and op order can make equal graphs differ here,
 * and its equal files can have other properties. A file that cannot be read differs from all. */
bool pl_moments_same(const pl_moment *a, const pl_moment *b);
/* Whether a vendor's snapshots at these two moments are read under other properties. */
bool pl_moments_change_rules(const pl_moment *a, const pl_moment *b);

/* By any unique part of the name. A NULL `part` is fine if there is only one. */
pl_status pl_history_find_series(const pl_history *history, const char *part, const pl_series **out,
                                 pl_error *err);
/* By name, Name@2, or number in the main strategy. */
pl_status pl_series_find_step(const pl_series *series, const char *pass, const pl_step **out,
                              pl_error *err);

/* For a pass that dumped nothing but entry functions: the step, and its side, that shows how this
 * function stood at that time. NULL for any other pass. */
const pl_step *pl_series_stand_in(const pl_history *history, const pl_series *series,
                                  const char *pass, pl_side *side);

#endif
