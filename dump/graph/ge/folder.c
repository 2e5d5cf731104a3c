/* A folder of GE's dumps as a history. Each stage is a pass, from the dump before it to its own. */
#include "graph/ge/ge.h"

#include "graph/layout.h"

#include <ctype.h>
#include <stdio.h>

typedef enum form { PROTO, ONNX } form;

typedef struct dump_file {
    const char *path, *stage;
    form form;
    int64_t index;
    const char *graph; /* "graph_3" or "aclop_graph_3"; NULL in an older name */
} dump_file;
typedef PL_VEC(dump_file) dump_files;

static bool take(const char **at, const char *prefix)
{
    bool found = pl_starts_with(*at, prefix);
    *at += found ? strlen(prefix) : 0;
    return found;
}

/* Digits and an underscore. */
static bool take_number(const char **at, int64_t *number)
{
    char *end;
    *number = strtoll(*at, &end, 10);
    if (!isdigit((unsigned char)**at) || *end != '_')
        return false;
    *at = end + 1;
    return true;
}

static bool parse_name(const char *name, dump_file *file)
{
    *file = (dump_file){.form = take(&name, "ge_onnx_") ? ONNX : PROTO};
    const char *extension = strrchr(name, '.');
    if ((file->form == PROTO && !take(&name, "ge_proto_")) || !take_number(&name, &file->index) ||
        !(pl_ends_with(name, ".txt") || pl_ends_with(name, ".pbtxt")))
        return false;
    const char *kind = take(&name, "aclop_") ? "aclop_" : "", *rest = name;
    int64_t id;
    if (take(&rest, "graph_") && take_number(&rest, &id)) {
        file->graph = pl_intern_format("%sgraph_%lld", kind, (long long)id);
        name = rest;
    }
    file->stage = pl_intern_span(name, (size_t)(extension - name));
    return *file->stage;
}

bool pl_ge_is_file_name(const char *name)
{
    dump_file file;
    return parse_name(name, &file);
}

/* Such a file holds one engine's share of the graph, or the host's program that runs it. */
static bool is_of_another_graph(const char *stage)
{
    static const char *const marks[] = {"partition", "OptimizeSubGraph", "sub_graph",
                                        "Aicpu",     "ExeGraph",         "ExecuteGraph"};
    for (size_t i = 0; i < PL_COUNT_OF(marks); i++)
        if (strstr(stage, marks[i]))
            return true;
    return false;
}

static int by_form_and_index(const void *left, const void *right)
{
    const dump_file *a = left, *b = right;
    if (a->form != b->form)
        return PL_COMPARE(a->form, b->form);
    return a->index != b->index ? PL_COMPARE(a->index, b->index) : strcmp(a->path, b->path);
}

static pl_status list_files(pl_history *history, dump_files *files, pl_error *err)
{
    pl_names names = {0};
    PL_TRY(pl_folder_list(history->folder, &names, err));
    dump_files others = {0};
    for (size_t i = 0; i < names.count; i++) {
        dump_file file;
        if (!parse_name(names.at[i], &file))
            continue;
        file.path = pl_path_in(history->folder, names.at[i]);
        if (is_of_another_graph(file.stage))
            PL_PUSH(&others, file);
        else
            PL_PUSH(files, file);
    }
    if (files->count && others.count)
        history->remark = pl_intern_format(
            "files of engine partitions and host graphs are not passes; %zu are left out, such as "
            "%s, and can be shown or compared by name",
            others.count, pl_path_name(others.at[0].path));
    for (size_t i = 0; !history->remark && i < others.count; i++)
        PL_PUSH(files, others.at[i]);
    PL_SORT(files, by_form_and_index);
    PL_VEC_FREE(&others);
    PL_VEC_FREE(&names);
    return PL_OK;
}

/* The name of a ge_proto file's graph, which is near its start; NULL if it is not found. */
static const char *peek_name(const dump_file *file)
{
    char head[1024] = {0};
    FILE *stream = file->form == PROTO && pl_is_file(file->path) ? fopen(file->path, "rb") : NULL;
    if (!stream)
        return NULL;
    head[fread(head, 1, sizeof head - 1, stream)] = '\0';
    fclose(stream);
    const char *graph = strstr(head, "graph"), *field = graph ? strstr(graph, "name") : NULL;
    const char *quote = field ? strchr(field, '"') : NULL;
    return quote ? pl_intern_span(quote + 1, strcspn(quote + 1, "\"")) : NULL;
}

/* The dumps of one graph. */
typedef struct group {
    const char *name;
    dump_files files[2]; /* by form */
} group;

typedef struct sorter {
    PL_VEC(group) groups;
    pl_map by_name;
    pl_map ids;    /* the graphs that newer file names give: the name of each, once it is known */
    pl_map stages; /* those that each name has been through */
    const char *latest;
} sorter;

/* An older file name has no id, so the graph's own name is used. A pass may rename the graph, and a
 * new name is a new graph only when it comes with a stage that the last one has been through. */
static const char *guess_graph(sorter *s, const dump_file *file)
{
    const char *name = peek_name(file), *number = name ? strrchr(name, '_') : NULL;
    const char *id = number ? pl_intern_format("graph%s", number) : NULL;
    const void *holder = id ? pl_map_get(&s->ids, PL_KEY(id)) : NULL;
    if (holder && (holder == s || holder == name)) {
        pl_map_put(&s->ids, PL_KEY(id), name);
        name = id;
    } else if (!name || !*name ||
               (s->latest && !pl_map_get(&s->stages, PL_KEY(name)) &&
                !pl_map_get(&s->stages, pl_hash_mix(PL_KEY(s->latest), PL_KEY(file->stage))))) {
        name = s->latest ? s->latest : pl_intern("graph");
    }
    pl_map_put(&s->stages, PL_KEY(name), s);
    pl_map_put(&s->stages, pl_hash_mix(PL_KEY(name), PL_KEY(file->stage)), s);
    return s->latest = name;
}

static void sort_into_groups(sorter *s, const dump_files *files)
{
    size_t unnamed[2] = {0};
    for (size_t i = 0; i < files->count; i++) {
        pl_map_put(&s->ids, PL_KEY(files->at[i].graph), s);
        unnamed[files->at[i].form] += !files->at[i].graph;
    }
    for (size_t i = 0; i < files->count; i++) {
        const dump_file *file = &files->at[i];
        if (!file->graph && file->form == ONNX && unnamed[PROTO] >= unnamed[ONNX])
            continue;
        const char *name = file->graph ? file->graph : guess_graph(s, file);
        if (pl_map_get_index(&s->by_name, PL_KEY(name)) < 0) {
            pl_map_put_index(&s->by_name, PL_KEY(name), (int64_t)s->groups.count);
            PL_PUSH(&s->groups, (group){name});
        }
        PL_PUSH(&s->groups.at[pl_map_get_index(&s->by_name, PL_KEY(name))].files[file->form],
                *file);
    }
}

/* The two forms are counted apart, so they pair by stage and by how often it has come. */
static uint64_t occurrence(pl_map *seen, const dump_file *file)
{
    uint64_t key = PL_KEY(file->stage) + file->form;
    int64_t earlier = pl_map_get_index(seen, key) + 1;
    pl_map_put_index(seen, key, earlier);
    return pl_hash_mix(PL_KEY(file->stage), (uint64_t)earlier);
}

static pl_moment moment_of(const pl_history *history, const dump_file *file)
{
    pl_arena *arena = &history->catalogue->arena;
    pl_moment_files *files = PL_ARENA_NEW(arena, pl_moment_files, 1);
    *files =
        (pl_moment_files){history->loader, PL_ARENA_NEW(arena, pl_part_files, 1), .ours = true};
    files->main->files[PL_NOTATION_JSON].path = file->path;
    return (pl_moment){.path = file->path, .files = files};
}

/* The form with more files gives the stages, and each is read from ge_proto if it can be. */
static pl_series series_of(const pl_history *history, const group *dumps)
{
    pl_series series = {dumps->name, .finished = true};
    const dump_files *protos = &dumps->files[PROTO];
    const dump_files *stages =
        dumps->files[ONNX].count > protos->count ? &dumps->files[ONNX] : protos;
    pl_map seen = {0}, proto_by_stage = {0};
    for (size_t i = 0; stages != protos && i < protos->count; i++)
        pl_map_put(&proto_by_stage, occurrence(&seen, &protos->at[i]), &protos->at[i]);
    for (size_t i = 0; i < stages->count; i++) {
        const dump_file *file = &stages->at[i];
        const dump_file *better = pl_map_get(&proto_by_stage, occurrence(&seen, file));
        pl_moment after = moment_of(history, better ? better : file);
        pl_moment before = i ? series.steps.at[i - 1].at[PL_AFTER] : after;
        PL_PUSH(&series.steps, (pl_step){file->stage, .index = (int)i, .at = {before, after},
                                         .is_first_dump = i == 0});
    }
    pl_map_release(&seen);
    pl_map_release(&proto_by_stage);
    return series;
}

pl_status pl_ge_gather_series(pl_history *history, pl_error *err)
{
    dump_files files = {0};
    PL_TRY(list_files(history, &files, err));
    sorter s = {0};
    sort_into_groups(&s, &files);
    for (size_t i = 0; i < s.groups.count; i++) {
        PL_PUSH(&history->series, series_of(history, &s.groups.at[i]));
        PL_VEC_FREE(&s.groups.at[i].files[PROTO]);
        PL_VEC_FREE(&s.groups.at[i].files[ONNX]);
    }
    PL_VEC_FREE(&s.groups);
    PL_VEC_FREE(&files);
    pl_map_release(&s.by_name);
    pl_map_release(&s.ids);
    pl_map_release(&s.stages);
    return PL_OK;
}
