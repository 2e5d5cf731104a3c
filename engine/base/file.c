#include "base/file.h"

#include "base/intern.h"
#include "base/map.h"
#include "base/utf8.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static pl_status system_failure(const char *path, const char *action, pl_error *err)
{
    return pl_fail(err, PL_BAD_INPUT, "%s: cannot %s: %s", path, action, strerror(errno));
}

static pl_status read_all(int file, const char *path, pl_text *contents, pl_error *err)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return system_failure(path, "read", err);
    if (!S_ISREG(facts.st_mode))
        return pl_fail(err, PL_BAD_INPUT, "%s: is %s", path,
                       S_ISDIR(facts.st_mode) ? "a folder, not a file" : "not a regular file");
    size_t size = (size_t)facts.st_size;
    if (contents->capacity <= size) {
        pl_text_release(contents);
        if (!(contents->chars = malloc(size + 1)))
            return system_failure(path, "read", err);
        contents->capacity = size + 1;
    }
    ssize_t got = 1;
    for (contents->length = 0; contents->length < size && got > 0;) {
        got = read(file, contents->chars + contents->length, size - contents->length);
        contents->length += (size_t)PL_MAX(got, 0);
    }
    contents->chars[contents->length] = '\0';
    return got < 0 ? system_failure(path, "read", err) : PL_OK;
}

pl_status pl_file_read(const char *path, pl_text *contents, pl_error *err)
{
    pl_text_truncate(contents, 0);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return system_failure(path, "read", err);
    pl_status status = read_all(file, path, contents, err);
    close(file);
    return status;
}

const char *pl_skip_bom(const char *text)
{
    return pl_starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
}

static bool write_all(const char *path, const char *mode, const void *bytes, size_t size)
{
    FILE *file = fopen(path, mode);
    if (!file)
        return false;
    bool written = size == 0 || fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

/* The standard stream that is redirected to this file, or NULL. */
static FILE *stream_into(const struct stat *file)
{
    struct stat facts;
    for (int number = STDOUT_FILENO; number <= STDERR_FILENO; number++)
        if (fstat(number, &facts) == 0 && facts.st_dev == file->st_dev &&
            facts.st_ino == file->st_ino)
            return number == STDOUT_FILENO ? stdout : stderr;
    return NULL;
}

pl_status pl_file_write(const char *path, const void *bytes, size_t size, pl_error *err)
{
    /* Renaming would destroy a device, a pipe, or the link /dev/stdout. */
    struct stat facts;
    const bool exists = stat(path, &facts) == 0;
    FILE *stream = exists ? stream_into(&facts) : NULL;
    if (stream)
        return !size || fwrite(bytes, size, 1, stream) ? PL_OK : system_failure(path, "write", err);
    if (exists && !S_ISREG(facts.st_mode))
        return write_all(path, "we", bytes, size) ? PL_OK : system_failure(path, "write", err);

    char *folder = pl_path_folder(path);
    char *partial = pl_format("%s/.partial.%d", folder, (int)gettid());
    pl_status status = PL_OK;
    unlink(partial);
    if (!write_all(partial, "wxe", bytes, size) || rename(partial, path) != 0) {
        status = system_failure(path, "write", err);
        unlink(partial);
    }
    free(partial);
    free(folder);
    return status;
}

bool pl_is_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

bool pl_is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

pl_status pl_folder_make(const char *path, pl_error *err)
{
    pl_status status = PL_OK;
    char *part = pl_format("%s/", path);
    for (char *slash = strchr(part + 1, '/'); slash && status == PL_OK;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!pl_is_folder(part) && mkdir(part, 0777) != 0 &&
            !(errno == EEXIST && pl_is_folder(part)))
            status = system_failure(part, "make the folder", err);
        *slash = '/';
    }
    free(part);
    return status;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

pl_status pl_path_remove(const char *path, pl_error *err)
{
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
        return system_failure(path, "remove", err);
    return PL_OK;
}

pl_status pl_folder_make_temporary(char **path, pl_error *err)
{
    const char *base = getenv("TMPDIR");
    *path = pl_path_join(base && *base ? base : "/tmp", "passloupe.XXXXXX");
    if (mkdtemp(*path))
        return PL_OK;
    pl_status status = system_failure(*path, "make the folder", err);
    free(*path);
    *path = NULL;
    return status;
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

pl_status pl_folder_list(const char *path, pl_names *names, pl_error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, by_bytes);
    if (count < 0)
        return system_failure(path, "list", err);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            PL_PUSH(names, pl_intern(name));
        free(entries[i]);
    }
    free(entries);
    return PL_OK;
}

char *pl_path_join(const char *folder, const char *name)
{
    return pl_format("%s%s%s", folder, !*folder || pl_ends_with(folder, "/") ? "" : "/", name);
}

const char *pl_path_in(const char *folder, const char *name)
{
    char *joined = pl_path_join(folder, name);
    const char *path = pl_intern(joined);
    free(joined);
    return path;
}

char *pl_path_folder(const char *path)
{
    char *copy = pl_format("%s", path);
    char *folder = pl_format("%s", dirname(copy));
    free(copy);
    return folder;
}

const char *pl_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool pl_path_stays_inside(const char *path)
{
    return *path && *path != '/' && strcmp(path, "..") != 0 && !pl_starts_with(path, "../") &&
           !pl_ends_with(path, "/..") && !strstr(path, "/../");
}

const char *pl_path_safe_name(const char *name)
{
    enum { LONGEST_NAME = 200 }; /* file systems allow 255 bytes, and callers add to it */
    pl_text safe = {0};
    bool only_dots = name[strspn(name, ".")] == '\0';
    const size_t size = strlen(name), kept = size > LONGEST_NAME ? LONGEST_NAME / 2 : size;
    for (const char *at = name; at < name + kept;) {
        const size_t length = only_dots || strchr("/\\", *at) ? 0 : pl_printable_length(at);
        pl_text_add_span(&safe, length ? at : "_", PL_MAX(length, 1));
        at += PL_MAX(length, 1);
    }
    pl_text_add(&safe, *name ? "" : "_");
    if (kept < size)
        pl_text_printf(&safe, "_%016llx", (unsigned long long)pl_hash_bytes(name, size));
    return pl_text_intern(&safe);
}
