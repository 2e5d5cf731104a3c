#include "graph/layout.h"

#include "graph/choice.h"
#include "graph/ge/ge.h"
#include "graph/run_record.h"

#include <sys/stat.h>

#define GRAPH_FOLDER "computation_graph"

/* From a pass's folder up to the top one, and from a working folder down to it. */
enum { MOST_LEVELS_UP = 3, MOST_LEVELS_DOWN = 4, MOST_FOLDERS_SEARCHED = 5000 };

static bool is_link(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode);
}

static const char *without_end_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return pl_intern_span(path, length);
}

static const char *parent_of(const char *folder)
{
    const char *name = pl_path_name(folder);
    if (strcmp(folder, ".") == 0)
        return pl_intern("..");
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || is_link(folder))
        return pl_path_in(folder, "..");
    char *above = pl_path_folder(folder);
    const char *parent = pl_intern(above);
    free(above);
    return parent;
}

static bool is_strategy(const char *name)
{
    return pl_starts_with(name, "Strategy_");
}

static bool is_pass_folder(const char *name)
{
    pl_pass_place pass;
    return pl_pass_folder_parse(name, &pass.index, &pass.name);
}

static bool is_snapshot(const char *name)
{
    pl_file_name parsed;
    return pl_file_name_parse(name, &parsed);
}

static bool holds(const char *folder, bool (*is_wanted)(const char *name))
{
    pl_names names = {0};
    bool found = false;
    (void)pl_folder_list(folder, &names, NULL);
    for (size_t i = 0; !found && i < names.count; i++)
        found = is_wanted(names.at[i]);
    PL_VEC_FREE(&names);
    return found;
}

static bool has_graph_folder(const char *folder)
{
    return pl_is_folder(pl_path_in(folder, GRAPH_FOLDER));
}

static bool has_our_record(const char *folder)
{
    pl_run_record record;
    bool ours = pl_run_record_read(folder, &record, NULL) == PL_OK;
    pl_run_record_release(&record);
    return ours;
}

/* PyPTO's verify/ has pass folders too, which hold tensors. */
static bool is_top(const char *folder)
{
    if (has_graph_folder(folder) || holds(folder, is_strategy) || has_our_record(folder))
        return true;
    pl_names names = {0};
    bool found = false;
    (void)pl_folder_list(folder, &names, NULL);
    for (size_t i = 0; !found && i < names.count; i++)
        found = is_pass_folder(names.at[i]) && holds(pl_path_in(folder, names.at[i]), is_snapshot);
    PL_VEC_FREE(&names);
    return found;
}

/* A strategy's folder, and the one that holds them, look like dumps but are only parts of one. */
static const char *widen(const char *top)
{
    if (has_graph_folder(top) || has_our_record(top))
        return top;
    char *real = realpath(top, NULL);
    if (real && is_strategy(pl_path_name(real)))
        top = parent_of(top);
    free(real);
    return holds(top, is_strategy) && has_graph_folder(parent_of(top)) ? parent_of(top) : top;
}

typedef struct search {
    dev_t device;
    pl_names folders; /* breadth first */
    pl_names *found;
    pl_map found_by_inode; /* a link such as "latest" is not a second dump */
} search;

/* Other file systems are not entered: they may be slow, or hold no real files. */
static void search_folder(search *s, const char *folder)
{
    pl_names names = {0};
    (void)pl_folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        const char *child = pl_path_in(folder, names.at[i]);
        struct stat own, target;
        if (names.at[i][0] == '.' || lstat(child, &own) != 0 || stat(child, &target) != 0 ||
            !S_ISDIR(target.st_mode) || (!S_ISLNK(own.st_mode) && own.st_dev != s->device))
            continue;
        uint64_t inode = pl_hash_mix(target.st_dev, target.st_ino);
        if (!is_top(child) && !holds(child, pl_ge_is_file_name)) {
            if (!S_ISLNK(own.st_mode))
                PL_PUSH(&s->folders, child);
        } else if (!pl_map_get(&s->found_by_inode, inode)) {
            pl_map_put(&s->found_by_inode, inode, child);
            PL_PUSH(s->found, child);
        }
    }
    PL_VEC_FREE(&names);
}

static void search_below(const char *path, pl_names *found)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return;
    search s = {facts.st_dev, .found = found};
    PL_PUSH(&s.folders, path);
    size_t next = 0;
    for (int level = 0; level < MOST_LEVELS_DOWN; level++) {
        for (size_t end = PL_MIN(s.folders.count, MOST_FOLDERS_SEARCHED); next < end; next++)
            search_folder(&s, s.folders.at[next]);
    }
    PL_VEC_FREE(&s.folders);
    pl_map_release(&s.found_by_inode);
}

static const char *search_above(const char *folder)
{
    for (int level = 0; level < MOST_LEVELS_UP; level++) {
        folder = parent_of(folder);
        if (is_top(folder))
            return widen(folder);
    }
    return NULL;
}

static bool is_named_as_pass(const char *folder)
{
    char *real = realpath(folder, NULL);
    bool named = real && is_pass_folder(pl_path_name(real));
    free(real);
    return named;
}

pl_status pl_dump_locate(const char *path, const char **top, pl_error *err)
{
    path = without_end_slashes(path);
    if (pl_is_file(path))
        return pl_fail(err, PL_BAD_INPUT, "%s: is a file, not a dump folder", path);
    pl_names found = {0};
    PL_TRY(pl_folder_list(path, &found, err));
    found.count = 0;
    if (is_top(path))
        PL_PUSH(&found, widen(path));
    else if (holds(path, pl_ge_is_file_name))
        PL_PUSH(&found, path);
    else if (holds(path, is_snapshot))
        PL_PUSH(&found, is_named_as_pass(path) ? widen(parent_of(path)) : path);
    else
        search_below(path, &found);
    *top = found.count ? found.at[0] : search_above(path);
    pl_status status = PL_OK;
    if (found.count > 1)
        status = pl_fail(err, PL_BAD_INPUT, "%s: holds %zu dumps; name one of %s", path,
                         found.count, pl_choices_text(&found));
    else if (!*top)
        status = pl_fail(err, PL_BAD_INPUT,
                         "%s: is not a dump: there are no Pass_NN_Name folders of snapshots in it, "
                         "and no ge_proto or ge_onnx files",
                         path);
    PL_VEC_FREE(&found);
    return status;
}

static void note_pass(pl_catalogue *catalogue, pl_pass_place pass)
{
    for (size_t i = 0; i < catalogue->pipeline.count; i++) {
        pl_pass_place known = catalogue->pipeline.at[i];
        if (known.index == pass.index && known.name == pass.name)
            return;
    }
    PL_PUSH(&catalogue->pipeline, pass);
}

/* What is known while one folder is read. */
typedef struct shelf {
    pl_catalogue *catalogue;
    const char *folder;
    pl_map passes, leaf_indexes, leaves;
} shelf;

static uint64_t pass_key(pl_pass_place pass, uint64_t detail)
{
    return pl_hash_mix(pl_hash_mix(PL_KEY(pass.name), (uint64_t)pass.index), detail);
}

static pl_pass_files *pass_files(shelf *s, pl_pass_place pass, const char *function)
{
    uint64_t key = pass_key(pass, PL_KEY(function));
    pl_pass_files *files = pl_map_get(&s->passes, key);
    if (files)
        return files;
    files = PL_ARENA_NEW(&s->catalogue->arena, pl_pass_files, 1);
    files->function = function;
    files->pass = pass;
    for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
        pl_map *index = pl_map_get(&s->leaf_indexes, pass_key(pass, side));
        if (!index) {
            index = PL_ARENA_NEW(&s->catalogue->arena, pl_map, 1);
            PL_PUSH(&s->catalogue->leaf_indexes, index);
            pl_map_put(&s->leaf_indexes, pass_key(pass, side), index);
        }
        files->at[side].leaf_by_hash = index;
    }
    const char *log = pl_path_in(s->folder, pl_pass_log_name(pass.index, pass.name, function));
    files->log_path = pl_is_file(log) ? log : NULL;
    pl_map_put(&s->passes, key, files);
    PL_PUSH(&s->catalogue->passes, files);
    note_pass(s->catalogue, pass);
    return files;
}

static pl_part_files *part_files(shelf *s, const pl_file_name *name)
{
    pl_pass_place pass = {name->index, name->pass};
    pl_moment_files *moment = &pass_files(s, pass, name->function)->at[name->side];
    uint64_t key = pl_hash_mix(pl_hash_mix(PL_KEY(moment), name->hash), (uint64_t)name->program_id);
    pl_part_files *part = name->part == PL_PART_MAIN   ? moment->main
                          : name->part == PL_PART_ROOT ? moment->root
                                                       : pl_map_get(&s->leaves, key);
    if (part)
        return part;
    part = PL_ARENA_NEW(&s->catalogue->arena, pl_part_files, 1);
    part->name = *name;
    if (name->part == PL_PART_MAIN) {
        moment->main = part;
    } else if (name->part == PL_PART_ROOT) {
        moment->root = part;
    } else {
        PL_PUSH(&moment->leaves, part);
        pl_map_put(&s->leaves, key, part);
        pl_map_put(pl_map_get(&s->leaf_indexes, pass_key(pass, name->side)), name->hash, part);
    }
    return part;
}

static pl_status add_snapshots(pl_catalogue *catalogue, const char *folder, pl_error *err)
{
    shelf s = {catalogue, folder};
    pl_names names = {0};
    PL_TRY(pl_folder_list(folder, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        pl_file_name name;
        if (pl_file_name_parse(names.at[i], &name))
            part_files(&s, &name)->files[name.notation].path = pl_path_in(folder, names.at[i]);
    }
    PL_VEC_FREE(&names);
    pl_map_release(&s.passes);
    pl_map_release(&s.leaf_indexes);
    pl_map_release(&s.leaves);
    return PL_OK;
}

static pl_status add_tree(pl_catalogue *catalogue, const char *folder, int levels, pl_error *err)
{
    pl_names names = {0};
    pl_status status = pl_folder_list(folder, &names, err);
    for (size_t i = 0; status == PL_OK && i < names.count; i++) {
        const char *name = names.at[i], *child = pl_path_in(folder, name);
        if (is_pass_folder(name) && pl_is_folder(child))
            status = add_snapshots(catalogue, child, err);
        else if (levels && (is_strategy(name) || strcmp(name, GRAPH_FOLDER) == 0) &&
                 pl_is_folder(child))
            status = add_tree(catalogue, child, levels - 1, err);
    }
    PL_VEC_FREE(&names);
    return status;
}

pl_status pl_catalogue_add_dump(pl_catalogue *catalogue, const char *top, pl_error *err)
{
    PL_TRY(add_tree(catalogue, top, 2, err));
    return catalogue->passes.count ? PL_OK : add_snapshots(catalogue, top, err);
}

static void note_passes_in(pl_catalogue *catalogue, const char *folder, bool with_strategies)
{
    pl_names names = {0};
    (void)pl_folder_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        pl_pass_place pass;
        if (pl_pass_folder_parse(names.at[i], &pass.index, &pass.name))
            note_pass(catalogue, pass);
        else if (with_strategies && is_strategy(names.at[i]))
            note_passes_in(catalogue, pl_path_in(folder, names.at[i]), false);
    }
    PL_VEC_FREE(&names);
}

pl_status pl_catalogue_add_folder(pl_catalogue *catalogue, const char *folder, pl_error *err)
{
    const char *parent = parent_of(without_end_slashes(folder));
    note_passes_in(catalogue, parent, false);
    if (catalogue->pipeline.count)
        note_passes_in(catalogue, parent_of(parent), true);
    else
        note_passes_in(catalogue, pl_path_in(folder, GRAPH_FOLDER), true);
    return add_snapshots(catalogue, folder, err);
}

void pl_catalogue_finish(pl_catalogue *catalogue, pl_loader *loader, bool ours)
{
    pl_map staged = {0}; /* a dump may have thousands of functions, but has few passes */
    for (size_t i = 0; i < catalogue->passes.count; i++) {
        pl_pass_files *files = catalogue->passes.at[i];
        const pl_pass_files *model = pl_map_get(&staged, pass_key(files->pass, 0));
        for (pl_side side = PL_BEFORE; side <= PL_AFTER; side++) {
            files->at[side].loader = loader;
            files->at[side].ours = ours;
            files->at[side].stage = model ? model->at[side].stage
                                          : pl_stage_at(&catalogue->pipeline, files->pass, side);
        }
        pl_map_put(&staged, pass_key(files->pass, 0), files);
    }
    pl_map_release(&staged);
}

void pl_catalogue_release(pl_catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->passes.count; i++) {
        PL_VEC_FREE(&catalogue->passes.at[i]->at[PL_BEFORE].leaves);
        PL_VEC_FREE(&catalogue->passes.at[i]->at[PL_AFTER].leaves);
    }
    for (size_t i = 0; i < catalogue->leaf_indexes.count; i++)
        pl_map_release(catalogue->leaf_indexes.at[i]);
    PL_VEC_FREE(&catalogue->leaf_indexes);
    PL_VEC_FREE(&catalogue->passes);
    PL_VEC_FREE(&catalogue->pipeline);
    pl_arena_release(&catalogue->arena);
}
