/* Finds the files of a GE data dump, and reads what their names say. Strings are interned. */
#ifndef PL_TENSOR_GE_FILES_H
#define PL_TENSOR_GE_FILES_H

#include "base/file.h"
#include "tensor/ge/opdebug.h"

/* A smaller number in a name is not a time. */
enum { PL_GE_EARLIEST_TIME = 1000000000 };

typedef struct pl_ge_file {
    const char *path, *folder;
    const char *type, *name; /* with '_' for each of . / \ and space */
    pl_ge_task ids;          /* an older name has no stream, which is then -1 */
    int64_t time;
} pl_ge_file;
typedef PL_VEC(pl_ge_file) pl_ge_files;

/* TYPE.NAME.TASK[.STREAM].TIME[.KIND.CONTEXT.THREAD.DEVICE] */
bool pl_ge_file_parse(const char *name, pl_ge_file *file);
/* Appends those in and below a folder: folder by folder, so step by step, and then by time. */
pl_status pl_ge_files_find(const char *folder, pl_ge_files *files, pl_error *err);

#endif
