/* Finds an execution of an op again on the other side of a pass. Ops pair by magic, under calls of
 * equal magic. Where the pass made the ROOT, each call's ops pair with those of its subgraph. */
#ifndef PL_JUDGE_BLAME_TWINS_H
#define PL_JUDGE_BLAME_TWINS_H

#include "exec/exec.h"
#include "judge/finding.h"

typedef struct pl_twins {
    const pl_graph *before, *after;
    bool tiles;            /* the pass replaced whole tensors by tiles */
    bool outlines;         /* the pass made the ROOT */
    PL_VEC(pl_site) pairs; /* for such a pass: the site before it, then the one after, and so on */
    pl_map earlier, later;
} pl_twins;

void pl_twins_init(pl_twins *twins, const pl_graph *before, const pl_graph *after);
void pl_twins_release(pl_twins *twins);

/* The twin's op is NULL if the pass added or deleted the op. */
pl_site pl_twin_before(const pl_twins *twins, pl_site after);
pl_site pl_twin_after(const pl_twins *twins, pl_site before);
/* Tells the sites of one graph apart. */
uint64_t pl_site_key(pl_site site);

/* The pl_change_kinds that the pass made to an op of the After side, leaving out bookkeeping and
 * what outlining does to every op. If `text` is given, the main ones are appended to it. */
unsigned pl_twins_changes(const pl_twins *twins, pl_site after, pl_text *text);

/* Names a site of the After side in a finding, with what the pass changed in it. */
pl_suspect *pl_blame_site(pl_finding *finding, const pl_twins *twins, pl_site after,
                          const char *role);
/* Names a site of the Before side as one that the pass deleted. */
void pl_blame_deleted(pl_finding *finding, pl_site before);

#endif
