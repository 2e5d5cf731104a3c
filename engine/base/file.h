/* Whole files and folders. Every error names the path and the cause. */
#ifndef PL_BASE_FILE_H
#define PL_BASE_FILE_H

#include "base/names.h"
#include "base/status.h"
#include "base/text.h"

/* Replaces what `contents` held. Refuses anything but a regular file, since a pipe could hang. */
pl_status pl_file_read(const char *path, pl_text *contents, pl_error *err);
/* Where the text starts, past a UTF-8 byte order mark. */
const char *pl_skip_bom(const char *text);
/* The file appears whole or not at all, and a hard link to its old contents keeps them. */
pl_status pl_file_write(const char *path, const void *bytes, size_t size, pl_error *err);

bool pl_is_file(const char *path);
bool pl_is_folder(const char *path);
/* Makes the parents too. */
pl_status pl_folder_make(const char *path, pl_error *err);
/* Removes a file or a whole tree, without following links. */
pl_status pl_path_remove(const char *path, pl_error *err);
/* A new private folder under $TMPDIR; the caller frees *path. */
pl_status pl_folder_make_temporary(char **path, pl_error *err);

/* Appends the interned names in a folder, sorted bytewise, without "." and "..". */
pl_status pl_folder_list(const char *path, pl_names *names, pl_error *err);

/* Interned. */
const char *pl_path_in(const char *folder, const char *name);
/* The caller frees these two. */
char *pl_path_join(const char *folder, const char *name);
char *pl_path_folder(const char *path);
const char *pl_path_name(const char *path);
/* Whether a path taken from an input is relative and never climbs with "..". */
bool pl_path_stays_inside(const char *path);
/* Interned; safe as part of one file name: separators and control characters become '_', and
 * the end of a very long name becomes a hash. */
const char *pl_path_safe_name(const char *name);

#endif
