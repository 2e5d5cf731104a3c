/* Picking one of several named things from what the user typed. Private to this folder. */
#ifndef PL_GRAPH_CHOICE_H
#define PL_GRAPH_CHOICE_H

#include "base/file.h"

/* "a, b, c", cut short if there are many. Interned. */
const char *pl_choices_text(const pl_names *names);
/* By its whole name or any unique part of it. A NULL `part` is fine if there is only one. */
pl_status pl_choose_function(const char *place, const pl_names *names, const char *part,
                             size_t *chosen, pl_error *err);

#endif
