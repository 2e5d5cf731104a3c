#include "tensor/ge/files.h"

#include "base/intern.h"
#include "base/map.h"

#include <sys/stat.h>

/* A dump has five levels of folders. */
enum { MOST_LEVELS = 7, MOST_FOLDERS = 100000, MOST_NUMBERS = 7, SLICE_NUMBERS = 4 };

bool pl_ge_file_parse(const char *name, pl_ge_file *file)
{
    const char *first_dot = strchr(name, '.'), *end = name + strlen(name);
    int64_t numbers[MOST_NUMBERS]; /* the last first */
    int count = 0;
    while (first_dot && count < MOST_NUMBERS) {
        const char *dot = memrchr(name, '.', (size_t)(end - name));
        char *rest;
        numbers[count] = strtoll(dot + 1, &rest, 10);
        if (dot == first_dot || rest != end || rest == dot + 1)
            break;
        end = dot;
        count++;
    }
    const int time = count > SLICE_NUMBERS + 1 ? SLICE_NUMBERS : 0;
    if (count < 2 || numbers[time] < PL_GE_EARLIEST_TIME)
        return false;
    const bool has_stream = count > time + 2;
    *file = (pl_ge_file){
        .type = pl_intern_span(name, (size_t)(first_dot - name)),
        .name = pl_intern_span(first_dot + 1, (size_t)(end - first_dot - 1)),
        .ids = {numbers[time + 1 + has_stream], has_stream ? numbers[time + 1] : -1,
                time ? numbers[2] : PL_GE_ANY_SLICE, time ? numbers[1] : PL_GE_ANY_SLICE},
        .time = numbers[time],
    };
    return true;
}

/* A name that was too long for the file system gave way to a number. */
static void read_long_names(const char *folder, pl_map *names)
{
    const char *path = pl_path_in(folder, "mapping.csv");
    pl_text text = {0};
    (void)pl_file_read(path, &text, NULL);
    for (const char *at = pl_skip_bom(pl_text_string(&text)); *(at += strspn(at, "\r\n"));) {
        const size_t length = strcspn(at, "\r\n"), key = strcspn(at, ",\r\n");
        if (key < length)
            pl_map_put(names, PL_KEY(pl_intern_span(at, key)),
                       pl_intern_span(at + key + 1, length - key - 1));
        at += length;
    }
    pl_text_release(&text);
}

typedef struct search {
    pl_ge_files *files;
    pl_map entered; /* by inode: a link such as "latest" is not a second dump */
} search;

static pl_status search_folder(search *s, const char *folder, int level, pl_error *err)
{
    struct stat facts;
    if (level > MOST_LEVELS || stat(folder, &facts) != 0 || !S_ISDIR(facts.st_mode) ||
        pl_map_get(&s->entered, pl_hash_mix(facts.st_dev, facts.st_ino)))
        return PL_OK;
    pl_map_put(&s->entered, pl_hash_mix(facts.st_dev, facts.st_ino), s);
    if (s->entered.count > MOST_FOLDERS)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: the search for tensors passed the limit of %d folders", folder,
                       MOST_FOLDERS);
    pl_names names = {0};
    pl_map long_names = {0};
    pl_status status = pl_folder_list(folder, &names, err);
    read_long_names(folder, &long_names);
    bool descends = true; /* a folder of .npy files is meant itself, whatever lies below it */
    for (size_t i = 0; level == 0 && i < names.count; i++)
        descends &= !pl_ends_with(names.at[i], ".npy");
    for (size_t i = 0; status == PL_OK && i < names.count; i++) {
        const char *long_name = pl_map_get(&long_names, PL_KEY(names.at[i]));
        const char *path = pl_path_in(folder, names.at[i]);
        pl_ge_file file;
        if (pl_ge_file_parse(long_name ? long_name : names.at[i], &file) && pl_is_file(path)) {
            file.path = path;
            file.folder = pl_intern(folder);
            PL_PUSH(s->files, file);
        } else if (descends && names.at[i][0] != '.') {
            status = search_folder(s, path, level + 1, err);
        }
    }
    pl_map_release(&long_names);
    PL_VEC_FREE(&names);
    return status;
}

static int by_folder_and_time(const void *left, const void *right)
{
    const pl_ge_file *a = left, *b = right;
    if (a->folder != b->folder)
        return strverscmp(a->folder, b->folder);
    if (a->time != b->time)
        return PL_COMPARE(a->time, b->time);
    return a->ids.task != b->ids.task ? PL_COMPARE(a->ids.task, b->ids.task)
                                      : strcmp(a->path, b->path);
}

pl_status pl_ge_files_find(const char *folder, pl_ge_files *files, pl_error *err)
{
    search s = {files};
    const pl_status status = search_folder(&s, folder, 0, err);
    PL_SORT(files, by_folder_and_time);
    pl_map_release(&s.entered);
    return status;
}
