/* What several views say or show. */
#ifndef PL_SCREEN_VIEWS_PARTS_H
#define PL_SCREEN_VIEWS_PARTS_H

#include "screen/browser.h"

/* Rows that name an op of `diff`, which may be NULL, lead to it. */
void pl_add_findings(pl_sheet *sheet, const pl_findings *findings, const pl_diff *diff);
/* The same for what the check found on a stop. */
void pl_add_verdict(pl_sheet *sheet, const pl_stop *stop, const pl_diff *diff);
/* The fault of this stop that names the op, or NULL. */
const pl_finding *pl_fault_naming(const pl_stop *stop, const pl_match *match,
                                  const pl_match_op *op);

/* Lists every op on the side of the spot's, and gives the row of that one. */
size_t pl_list_ops(pl_browser *browser, pl_sheet *sheet);

/* Appends the op's line of source code with that many on each side, or why it cannot. Gives the row
 * of that line. */
size_t pl_add_source(pl_sheet *sheet, const pl_history *history, const pl_op *op, int around);

/* What the leaf of a CALL computes: "4 MUL, 1 SQRT". Interned; NULL for any other op. */
const char *pl_leaf_work(const pl_match *match, const pl_match_op *call);

/* An op, or an input or output of the function, that is next to an op. */
typedef struct pl_neighbour {
    const pl_match_op *op;   /* NULL for an input or output */
    const pl_tensor *tensor; /* that joins them, or NULL */
    const char *bond;        /* then what does: "control" or "order" */
} pl_neighbour;
typedef PL_VEC(pl_neighbour) pl_neighbours;

/* Each op once. The caller frees the list. */
pl_neighbours pl_neighbours_of(const pl_match_op *entry, bool consumers);

#endif
