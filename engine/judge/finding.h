/* What judging produces. Every string is interned, so a finding outlives its graph. */
#ifndef PL_JUDGE_FINDING_H
#define PL_JUDGE_FINDING_H

#include "ir/function.h"

/* The kinds that the judge reports. They appear in --json, so they never change. */
#define PL_KIND_STRUCTURE "structure"
#define PL_KIND_TYPE "type"
#define PL_KIND_PARTITION "partition"
#define PL_KIND_ALIAS "alias"
#define PL_KIND_CAPACITY "capacity"
#define PL_KIND_ALIGNMENT "alignment"
#define PL_KIND_OVERLAP "overlap"
#define PL_KIND_WORKSPACE "workspace"
#define PL_KIND_RACE "race"
#define PL_KIND_FLAG "flag"
#define PL_KIND_RECORD "api_params"
#define PL_KIND_LOGIC "logic"
#define PL_KIND_PRECISION "precision"
#define PL_KIND_UNWRITTEN "unwritten"
#define PL_KIND_BOUNDS "bounds"
#define PL_KIND_EXECUTION "execution"   /* an op cannot run on the operands that reach it */
#define PL_KIND_MISMATCH "mismatch"     /* an output is not the expected one */
#define PL_KIND_KERNEL "kernel"         /* the program is wrong before any pass */
#define PL_KIND_DIED "died"             /* the compile stopped in this pass */
#define PL_KIND_TEST "test"             /* the user's own oracle said so */
#define PL_KIND_NOT_JUDGED "not_judged" /* for undecided entries */

/* An op that a finding names. */
typedef struct pl_suspect {
    int64_t op;
    const char *opcode;
    const char *origin;  /* or NULL */
    bool origin_is_near; /* the op has none of its own, and this is a neighbour's */
    bool in_root;
    int leaf;            /* the program id of its leaf, or -1 */
    int64_t call;        /* the CALL under which it ran, or PL_NO_MAGIC */
    bool added, deleted; /* it exists only after the pass, or only before it */
    const char *role;    /* a label such as "first wrong op", or NULL */
    const char *changes; /* what the pass changed in it, as "- old\n+ new\n" lines, or NULL */
} pl_suspect;

enum { PL_MAX_SUSPECTS = 4 };

typedef struct pl_finding {
    const char *kind;
    const char *message;  /* one line */
    const char *function; /* or NULL */
    const char *pass;     /* NULL for a graph on its own, and before the first pass */
    int pass_index;       /* -1 if it has no number */
    /* Where one pass cannot be singled out, the culprit comes after the first of these and before
     * the second, or is `pass`. Either may be NULL. */
    const char *after, *before;
    const char *healed_by; /* the later pass from which the fault no longer shows, or NULL */
    int suspect_count;
    pl_suspect suspects[PL_MAX_SUSPECTS]; /* the likeliest first */
} pl_finding;

typedef PL_VEC(pl_finding) pl_finding_list;

/* Starts as {0}. Each list has the root cause first. */
typedef struct pl_findings {
    pl_finding_list faults, warnings;
    pl_finding_list undecided; /* what was not judged, and why */
} pl_findings;

/* The pointer holds until the list grows again. */
pl_finding *pl_finding_add(pl_finding_list *list, const char *kind, const char *format, ...)
    PL_PRINTF(3, 4);
/* Names an op of `function`. Gives NULL, and does nothing, if the finding is full or it or the
 * op is NULL. */
pl_suspect *pl_finding_blame(pl_finding *finding, const pl_function *function, const pl_op *op,
                             const char *role);
/* The op as --op takes it: "10003", "root:10003" or "leaf2:10003". Interned. */
const char *pl_suspect_reference(const pl_suspect *suspect);

/* Gives this pass and function to every entry that has neither yet. Either may be NULL. */
void pl_findings_place(pl_findings *findings, const char *pass, int pass_index,
                       const char *function);
void pl_findings_append(pl_findings *findings, const pl_findings *more);
void pl_findings_release(pl_findings *findings);

/* PL_FAULT if there is a fault, else PL_UNDECIDED if anything was not judged, else PL_OK. */
pl_status pl_findings_verdict(const pl_findings *findings);
/* "ok", "fault" or "undecided". */
const char *pl_verdict_name(pl_status verdict);

#endif
