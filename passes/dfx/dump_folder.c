/* Decides whether a folder may be written over. Nothing is removed unless all of it is ours. */
#include "dfx/dumper.h"
#include "dfx/trace.h"
#include "graph/run_record.h"

#include <fnmatch.h>

/* What a killed compile leaves of a file that it was writing. */
#define HALF_WRITTEN ".partial.+([0-9])"

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* Whether a compile writes such a file in this subfolder of a dump. */
static bool belongs_in(const char *subfolder, const char *file, const char *function)
{
    static const struct {
        const char *subfolder, *file;
    } ours[] = {
        {"Pass_+([0-9])_*", "@(Before|After)_+([0-9])_*.@(json|tifwkgr)"},
        {"Pass_+([0-9])_*", "@(Pass_*.log|api_param_*.txt)"},
        {PL_CONSTANTS_FOLDER, "+([0-9a-f]).bin"},
        {"kernel", "@(main.c|kernel.c|constants.bin|*.h)"},
        {"*", HALF_WRITTEN},
    };
    for (size_t i = 0; i < PL_COUNT_OF(ours); i++)
        if (matches(ours[i].subfolder, subfolder) && matches(ours[i].file, file))
            return true;
    return subfolder == function && matches("@(Begin|End)_*Graph*.json", file);
}

/* The path of something in the entry that no compile wrote, or NULL. */
static const char *find_foreign(const char *folder, const char *name, const char *function)
{
    const char *path = pl_intern_format("%s/%s", folder, name);
    if (pl_is_file(path))
        return matches("@(" PL_RUN_FILE "|" PL_TRACE_FILE "|" HALF_WRITTEN ")", name) ? NULL : name;
    pl_names inside = {0};
    const char *foreign = NULL;
    bool is_known =
        name == function || matches("@(Pass_+([0-9])_*|kernel|" PL_CONSTANTS_FOLDER ")", name);
    if (!is_known || pl_folder_list(path, &inside, NULL) != PL_OK)
        foreign = name;
    for (size_t i = 0; !foreign && i < inside.count; i++)
        if (!belongs_in(name, inside.at[i], function))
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
        if (!matches(PL_RUN_FILE, names->at[i]))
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
