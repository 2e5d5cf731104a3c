/* The record that the device leaves in an Opdebug file when a task overflows. */
#ifndef PL_TENSOR_GE_OPDEBUG_H
#define PL_TENSOR_GE_OPDEBUG_H

#include "base/memory.h"
#include "base/status.h"

enum { PL_GE_OPDEBUG_BYTES = 2048, PL_GE_ANY_SLICE = 65535 };

/* The context and the thread tell the slices of one task apart. */
typedef struct pl_ge_task {
    int64_t task, stream, context, thread;
} pl_ge_task;

typedef struct pl_ge_alarm {
    pl_ge_task culprit;
    const char *cause; /* the unit and what it met; interned */
} pl_ge_alarm;
typedef PL_VEC(pl_ge_alarm) pl_ge_alarms;

/* Appends one for each unit whose status is not zero. An error does not name the file. */
pl_status pl_ge_opdebug_decode(const void *bytes, size_t size, pl_ge_alarms *alarms, pl_error *err);

#endif
