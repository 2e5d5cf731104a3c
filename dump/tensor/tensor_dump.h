/* Our tensor dumps: a .npy file for each result of each step, and an index with their statistics.
 * pl_tensor_dump_read, in recording.h, reads one back. */
#ifndef PL_TENSOR_TENSOR_DUMP_H
#define PL_TENSOR_TENSOR_DUMP_H

#include "base/file.h"
#include "exec/exec.h"

#define PL_TENSOR_INDEX "index.csv"

typedef struct pl_tensor_dump_options {
    const char *folder;     /* for the tensors and their index; or NULL */
    const char *statistics; /* a file for the index alone; or NULL */
    pl_names ops; /* borrowed: magics as --op takes them, origins or opcodes; none for all */
} pl_tensor_dump_options;

typedef struct pl_tensor_dump pl_tensor_dump;

/* Makes `run` report to the new dump. It replaces an earlier dump in the folder, and refuses a
 * folder that holds anything else. Free the dump whatever the status. */
pl_status pl_tensor_dump_new(const pl_tensor_dump_options *options, pl_run_options *run,
                             pl_tensor_dump **out, pl_error *err);
/* After the run, for each of its outputs. */
pl_status pl_tensor_dump_add_output(pl_tensor_dump *dump, const char *name, const pl_array *array,
                                    pl_error *err);
/* Writes the index, and gives its number of rows. If the run `ended`, an item of `ops` that chose
 * nothing is PL_BAD_INPUT. */
pl_status pl_tensor_dump_finish(pl_tensor_dump *dump, bool ended, size_t *count, pl_error *err);
/* A dump that was not finished removes its files. */
void pl_tensor_dump_free(pl_tensor_dump *dump);

#endif
