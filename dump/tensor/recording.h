/* A folder of tensors that some run recorded: ours, PyPTO's, GE's, or plain .npy files. Opening
 * lists them, and values are read on demand. Strings and lists are interned. */
#ifndef PL_TENSOR_RECORDING_H
#define PL_TENSOR_RECORDING_H

#include "base/file.h"
#include "judge/finding.h"

typedef struct pl_record pl_record;

/* Gives row-major values of the record's shape, without padding. The caller releases them. */
typedef pl_status pl_record_loader(const pl_record *record, pl_array *array, pl_error *err);

/* The opcodes of records that are a whole argument of the graph. Their origin is its name. */
#define PL_RECORD_INPUT "(input)"
#define PL_RECORD_OUTPUT "(output)"

/* One tensor, or one box of one. Start from pl_record_blank. */
struct pl_record {
    const char *origin;            /* the ONNX node, source line, op name or file name; or NULL */
    const char *opcode, *function; /* either may be NULL */
    int64_t op, call;              /* magics, or PL_NO_MAGIC */
    int leaf;                      /* its program id, or -1 */
    int port;                      /* which output of the op it is */
    bool is_input;                 /* which input instead, where those are recorded too */
    const char *output;            /* the graph's output that it is part of, or NULL */
    pl_dtype dtype;
    const pl_ints *shape;
    const pl_ints *offset;  /* where a store put it, or NULL */
    const pl_ints *sources; /* the earlier records that it was computed from; NULL if unknown */
    const char *alarm;      /* what the device itself reported of this op, or NULL */
    const char *place;      /* what its origin leaves unsaid of where it ran, or NULL */
    bool is_padded;         /* its padding could not be told from its values */

    const char *path;
    pl_record_loader *load; /* NULL if there are no values, as for a bare alarm */
    const void *detail;     /* the loader's own, in the recording's arena */
};

static inline pl_record pl_record_blank(void)
{
    return (pl_record){.op = PL_NO_MAGIC, .call = PL_NO_MAGIC, .leaf = -1};
}

typedef struct pl_recording {
    const char *folder;
    PL_VEC(pl_record) records; /* in the order of execution, as far as that is known */
    pl_names notes;            /* what was skipped, to print as warnings */
    pl_names damage;           /* why each file that was left out could not be read */
    pl_arena arena;
} pl_recording;

/* Adds the records in `recording->folder`. It adds none, with PL_OK, if the folder is not of its
 * kind. recording.c lists the readers. */
typedef pl_status pl_recording_reader(pl_recording *recording, pl_error *err);

/* Release it whatever the status. PL_BAD_INPUT if no reader finds a record. */
pl_status pl_recording_open(const char *folder, pl_recording *recording, pl_error *err);
void pl_recording_release(pl_recording *recording);
/* Adds the files that were left out as undecided, so that no verdict on the rest is ok. */
void pl_recording_report_damage(const pl_recording *recording, pl_findings *findings);

pl_recording_reader pl_tensor_dump_read, pl_verify_dump_read;

/* A loader for a record whose `path` is a .npy file. */
pl_record_loader pl_record_load_npy;
/* A record of PL_RECORD_INPUT or PL_RECORD_OUTPUT, as yet without type and values. */
pl_record pl_record_argument(const char *opcode, const char *name, const pl_ints *sources);
/* Takes the type and the shape from these two columns of a table's current row. */
struct pl_csv;
pl_status pl_record_read_type(pl_record *record, const struct pl_csv *csv, const char *dtype,
                              const char *shape, pl_error *err);
/* Its `sources`, or else the records of its op's inputs, which come just before the op's outputs
 * and have the same path. NULL if there are neither. */
const pl_ints *pl_recording_sources(const pl_recording *recording, size_t position);
/* NULL unless it comes from a numbered op whose opcode we know. */
const struct pl_op_info *pl_record_op_info(const pl_record *record);
pl_suspect pl_record_suspect(const pl_record *record, const char *role);
/* The message, followed by the record's place if it has one. */
const char *pl_record_placed(const pl_record *record, const char *message);
/* Whether its opcode is that one. */
bool pl_record_is(const pl_record *record, const char *opcode);
/* "!10003 MUL in leaf 2, called by !10001", as far as that is known; else its origin. */
const char *pl_record_label(const pl_record *record);

#endif
