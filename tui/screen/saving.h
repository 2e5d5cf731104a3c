/* Saves what a view is about as a picture: the op's surroundings, the graph, its ranges or the
 * pass. */
#ifndef PL_SCREEN_SAVING_H
#define PL_SCREEN_SAVING_H

#include "screen/gauge.h"

typedef struct pl_saving {
    pl_job job;
    pl_scene scene; /* its own, since narrowing a diff changes it */
    pl_bookmark op;
    bool is_whole_graph;
    const pl_reading *reading; /* to draw instead, or NULL */
    const char *path;
    const char *doomed;  /* the existing file that the user was warned about */
    const char *outcome; /* a message, once the job has ended */
} pl_saving;

struct pl_browser;
/* Asks for the file's name. */
void pl_saving_begin(struct pl_browser *browser);

#endif
