/* Decides whether a folder may be written over. Nothing is removed unless all of it is ours. */
#include "dfx/dumper.h"
#include "dfx/trace.h"
#include "graph/run_record.h"

#define KERNEL_FOLDER "kernel"

static const char *const pass_file_prefixes[] = {"Before_", "After_", "Pass_", "api_param_", NULL};
static const char *const stage_file_prefixes[] = {"Begin_", "End_", NULL};
static const char *const our_extensions[] = {".json", ".tifwkgr", ".log", ".txt", NULL};

/* What a killed compile leaves of a file that it was writing. */
static bool is_half_written(const char *name)
{
    return pl_ends_with(name, ".tmp");
}

static bool is_our_file(const char *name, const char *const *prefixes)
{
    bool starts = false, ends = false;
    for (const char *const *prefix = prefixes; *prefix; prefix++)
        starts = starts || pl_starts_with(name, *prefix);
    for (const char *const *extension = our_extensions; *extension; extension++)
        ends = ends || pl_ends_with(name, *extension);
    return (starts && ends) || is_half_written(name);
}

/* The path of something in the entry that no compile wrote, or NULL. */
static const char *find_foreign(const char *folder, const char *name, const char *function)
{
    if (strcmp(name, PL_RUN_FILE) == 0 || strcmp(name, PL_TRACE_FILE) == 0 ||
        strcmp(name, PL_CONSTANTS_FOLDER) == 0 || strcmp(name, KERNEL_FOLDER) == 0 ||
        is_half_written(name))
        return NULL;
    int index;
    const char *pass;
    bool is_pass = pl_pass_folder_parse(name, &index, &pass);
    pl_names inside = {0};
    const char *foreign = NULL;
    if ((!is_pass && name != function) ||
        pl_folder_list(pl_intern_format("%s/%s", folder, name), &inside, NULL) != PL_OK)
        foreign = name;
    for (size_t i = 0; !foreign && i < inside.count; i++)
        if (!is_our_file(inside.at[i], is_pass ? pass_file_prefixes : stage_file_prefixes))
            foreign = pl_intern_format("%s/%s", name, inside.at[i]);
    PL_VEC_FREE(&inside);
    return foreign;
}

static pl_status empty_earlier_dump(const char *folder, const pl_names *names, pl_error *err)
{
    pl_run_record record = {0};
    if (pl_run_record_read(folder, &record, NULL) != PL_OK)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: holds %s and is not a dump of passloupe's; name a new or empty folder",
                       folder, names->at[0]);
    const char *function = record.function;
    pl_run_record_release(&record);
    for (size_t i = 0; i < names->count; i++) {
        const char *foreign = find_foreign(folder, names->at[i], function);
        if (foreign)
            return pl_fail(err, PL_BAD_INPUT,
                           "%s: holds %s, which no compile wrote; move it or name another folder",
                           folder, foreign);
    }
    /* The record stays until it is replaced, so that an interrupted removal can be taken up. */
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->at[i], PL_RUN_FILE) != 0)
            PL_TRY(pl_path_remove(pl_intern_format("%s/%s", folder, names->at[i]), err));
    return PL_OK;
}

pl_status pl_dump_folder_prepare(const char *folder, pl_error *err)
{
    if (!*folder)
        return pl_fail(err, PL_BAD_INPUT, "the name of the dump folder is empty");
    if (pl_is_file(folder))
        return pl_fail(err, PL_BAD_INPUT, "%s: is a file, but a dump needs a folder", folder);
    PL_TRY(pl_folder_make(folder, err));
    pl_names names = {0};
    pl_status status = pl_folder_list(folder, &names, err);
    if (status == PL_OK && names.count)
        status = empty_earlier_dump(folder, &names, err);
    PL_VEC_FREE(&names);
    return status;
}
