#include "graph/load.h"

#include "graph/choice.h"
#include "graph/layout.h"

#include <assert.h>

bool pl_function_computes(const pl_function *function)
{
    PL_EACH_OP (op, function) {
        if (op->opcode != PL_OP_CALL || function->level == PL_LEVEL_ROOT)
            return true;
    }
    return false;
}

/* What a file of several functions is loaded for: its ROOTs before all else, its leaves last. */
static int precedence(const pl_function *function)
{
    if (function->level == PL_LEVEL_ROOT)
        return pl_function_computes(function) ? 4 : 2;
    return !pl_function_computes(function) ? 0 : function->level == PL_LEVEL_LEAF ? 1 : 3;
}

static pl_status choose_entry(const char *path, const pl_function_list *functions, const char *part,
                              pl_function **entry, pl_error *err)
{
    int best = 0;
    for (size_t i = 0; i < functions->count; i++)
        best = PL_MAX(best, precedence(functions->at[i]));
    pl_function_list candidates = {0};
    pl_names names = {0};
    for (size_t i = 0; i < functions->count; i++) {
        pl_function *function = functions->at[i];
        if (precedence(function) == best || (part && strcmp(function->name, part) == 0)) {
            PL_PUSH(&candidates, function);
            PL_PUSH(&names, function->name);
        }
    }
    size_t chosen;
    pl_status status = pl_choose_function(path, &names, part, &chosen, err);
    *entry = status == PL_OK && candidates.count ? candidates.at[chosen] : NULL;
    PL_VEC_FREE(&candidates);
    PL_VEC_FREE(&names);
    return status;
}

/* A file with one ROOT holds only its leaves, even those that a broken ROOT does not call. */
static void add_leaves(pl_graph *graph, const pl_function_list *functions)
{
    size_t roots = 0;
    for (size_t i = 0; i < functions->count; i++)
        roots += functions->at[i]->level == PL_LEVEL_ROOT;
    pl_map called = {0};
    PL_EACH_OP (op, graph->root)
        pl_map_put(&called, op->call.callee, op);
    for (size_t i = 0; i < functions->count; i++) {
        pl_function *function = functions->at[i];
        if (function->level == PL_LEVEL_LEAF && (roots == 1 || pl_map_get(&called, function->hash)))
            pl_graph_add_leaf(graph, pl_function_share(function));
    }
    pl_map_release(&called);
}

pl_status pl_graph_of_snapshot(const char *path, const pl_snapshot *snapshot, const char *function,
                               pl_graph **out, pl_error *err)
{
    *out = NULL;
    pl_function *entry;
    PL_TRY(choose_entry(path, &snapshot->functions, function, &entry, err));
    assert(entry);
    pl_graph *graph = *out = pl_graph_new(NULL);
    graph->properties = snapshot->properties;
    graph->platform = snapshot->platform;
    graph->lacks = snapshot->lacks;
    if (entry->level != PL_LEVEL_ROOT) {
        graph->main = pl_function_share(entry);
        return PL_OK;
    }
    graph->root = pl_function_share(entry);
    if (snapshot->functions.count > 1)
        add_leaves(graph, &snapshot->functions);
    return PL_OK;
}

pl_status pl_graph_parse(const char *text, pl_graph **out, pl_error *err)
{
    *out = NULL;
    pl_snapshot snapshot;
    PL_TRY(pl_snapshot_parse("<text>", text, strlen(text), NULL, &snapshot, err));
    pl_status status = pl_graph_of_snapshot("<text>", &snapshot, NULL, out, err);
    if (status == PL_OK && snapshot.from_vendor)
        pl_stage_apply(pl_stage_of_file(&(pl_pipeline){0}, ""),
                       snapshot.notation != PL_NOTATION_JSON, *out);
    pl_snapshot_release(&snapshot);
    return status;
}

typedef struct neighbourhood {
    pl_catalogue catalogue;
    pl_part_files part;
    pl_moment_files moment; /* with `part` as its entry */
} neighbourhood;

static const pl_moment_files *find_moment(const pl_catalogue *catalogue, const pl_file_name *name)
{
    for (size_t i = 0; i < catalogue->passes.count; i++) {
        const pl_pass_files *files = catalogue->passes.at[i];
        if (files->function == name->function && files->pass.name == name->pass &&
            files->pass.index == name->index)
            return &files->at[name->side];
    }
    return NULL;
}

static const char *twin_of(const char *path, const char *folder, const pl_file_name *name)
{
    if (!pl_ends_with(path, ".json"))
        return NULL;
    pl_file_name text = *name;
    text.notation = PL_NOTATION_LONG;
    const char *twin =
        name->pass ? pl_path_in(folder, pl_file_name_text(&text))
                   : pl_intern_format("%.*s.tifwkgr", (int)(strlen(path) - strlen(".json")), path);
    return pl_is_file(twin) ? twin : NULL;
}

static void explore(neighbourhood *n, const char *path, bool as_written)
{
    char *folder = pl_path_folder(path);
    *n = (neighbourhood){0};
    pl_file_name *name = &n->part.name;
    if (!pl_file_name_parse(pl_path_name(path), name))
        *name = (pl_file_name){0};
    /* A file can be readable in a folder that cannot be listed; it then has no neighbours. */
    (void)pl_catalogue_add_folder(&n->catalogue, folder, NULL);
    pl_loader *loader = pl_loader_new(folder);
    pl_catalogue_finish(&n->catalogue, loader, false);
    n->part.files[PL_NOTATION_JSON].path = path;
    n->part.files[PL_NOTATION_LONG].path = twin_of(path, folder, name);
    const pl_moment_files *listed = pl_is_file(path) ? find_moment(&n->catalogue, name) : NULL;
    n->moment = listed ? *listed
                       : (pl_moment_files){
                             .loader = loader,
                             .stage = pl_stage_of_file(&n->catalogue.pipeline, pl_path_name(path))};
    n->moment.main = &n->part;
    if (as_written || name->part != PL_PART_MAIN)
        n->moment.root = NULL;
    free(folder);
}

static void leave(neighbourhood *n)
{
    pl_loader_free(n->moment.loader);
    pl_catalogue_release(&n->catalogue);
}

pl_status pl_graph_load_as(const char *path, const char *function, bool as_written, pl_graph **out,
                           pl_error *err)
{
    neighbourhood n;
    explore(&n, path, as_written);
    /* A ROOT or a leaf has a name of its own, but is asked for by that of its function. */
    bool named_by_file = function && n.part.name.function && strstr(n.part.name.function, function);
    pl_status status = pl_loader_load(&n.moment, named_by_file ? NULL : function, out, err);
    leave(&n);
    return status;
}

pl_status pl_graph_load(const char *path, pl_graph **out, pl_error *err)
{
    return pl_graph_load_as(path, NULL, true, out, err);
}

pl_status pl_snapshot_load(const char *path, pl_snapshot *out, pl_error *err)
{
    neighbourhood n;
    explore(&n, path, true);
    pl_status status = pl_loader_read(n.moment.loader, &n.part, false, out, err);
    if (status == PL_OK && out->from_vendor) {
        pl_graph graph = {.main = out->functions.at[0]};
        pl_stage_apply(n.moment.stage, out->notation != PL_NOTATION_JSON, &graph);
        out->properties = graph.properties;
        out->platform = graph.platform;
        out->lacks = graph.lacks;
    }
    leave(&n);
    return status;
}
