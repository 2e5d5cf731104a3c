/* A folder of tensors that some run recorded: ours, PyPTO's, or plain .npy files. Opening lists
 * them, and values are read on demand. Strings and lists are interned. */
#ifndef PL_TENSOR_RECORDING_H
#define PL_TENSOR_RECORDING_H

#include "base/file.h"
#include "ir/function.h"

typedef struct pl_record pl_record;

/* Gives row-major values of the record's shape, without padding. The caller releases them. */
typedef pl_status pl_record_loader(const pl_record *record, pl_array *array, pl_error *err);

/* One tensor, or one box of one. Start from pl_record_blank. */
struct pl_record {
    const char *origin; /* the ONNX node, source line, op name or file name; or NULL */
    const char *opcode, *function; /* either may be NULL */
    int64_t op, call;              /* magics, or PL_NO_MAGIC */
    int leaf;                      /* its program id, or -1 */
    int port;                      /* which output of the op it is */
    bool is_input;                 /* which input instead, where those are recorded too */
    const char *output;            /* the graph's output that it is part of, or NULL */
    pl_dtype dtype;
    const pl_ints *shape;
    /* Where a store put it: records with one buffer make up one tensor. Else NULL and -1. */
    const pl_ints *offset;
    int64_t buffer;
    const pl_ints *sources; /* the earlier records that it was computed from; NULL if unknown */
    const char *alarm;      /* what the device itself reported of this op, or NULL */

    const char *path;
    pl_record_loader *load; /* NULL if there are no values, as for a bare alarm */
    const void *detail;     /* the loader's own, in the recording's arena */
};

static inline pl_record pl_record_blank(void)
{
    return (pl_record){.op = PL_NO_MAGIC, .call = PL_NO_MAGIC, .leaf = -1, .buffer = -1};
}

typedef struct pl_recording {
    const char *folder;
    PL_VEC(pl_record) records; /* in the order of execution, as far as that is known */
    pl_names notes;            /* what was skipped, to print as warnings */
    pl_arena arena;
} pl_recording;

/* Adds the records in `recording->folder`. It adds none, with PL_OK, if the folder is not of its
 * kind. recording.c lists the readers. */
typedef pl_status pl_recording_reader(pl_recording *recording, pl_error *err);

/* Release it whatever the status. PL_BAD_INPUT if no reader finds a record. */
pl_status pl_recording_open(const char *folder, pl_recording *recording, pl_error *err);
void pl_recording_release(pl_recording *recording);

/* A loader for a record whose `path` is a .npy file. */
pl_record_loader pl_record_load_npy;
/* "!10003 MUL in leaf 2, called by !10001", as far as that is known; else its origin. */
const char *pl_record_label(const pl_record *record);

#endif
