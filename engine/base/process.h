/* Runs another program to its end. */
#ifndef PL_BASE_PROCESS_H
#define PL_BASE_PROCESS_H

#include "base/status.h"

typedef struct pl_process_end {
    int status; /* -1 if a signal ended it */
    int signal;
} pl_process_end;

/* `arguments` ends in NULL, and its first is looked up on PATH. All that the program prints goes to
 * the file `log` or, if that is NULL, to our stderr. PL_BAD_INPUT if it cannot be started. */
pl_status pl_process_run(const char *const *arguments, const char *log, pl_process_end *end,
                         pl_error *err);
/* Passes a signal on to the program that is running, if any. A signal handler may call it. */
void pl_process_signal(int number);

#endif
