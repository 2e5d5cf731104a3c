/* One file, in whichever notation. Graphs that span files are put together in load.c. */
#include "graph/schema.h"

#include "base/file.h"
#include "graph/ge/ge.h"
#include "graph/text/opaque_write.h"
#include "ir/opaque.h"

#include <sys/stat.h>

static pl_status refuse_size(const char *path, pl_error *err)
{
    return pl_fail(err, PL_BAD_INPUT, "%s: the file is larger than the limit of 2 GiB", path);
}

pl_status pl_source_read(const char *path, pl_text *contents, pl_error *err)
{
    struct stat facts;
    if (stat(path, &facts) == 0 && facts.st_size > INT32_MAX)
        return refuse_size(path, err);
    return pl_file_read(path, contents, err);
}

static pl_status check_is_text(const pl_source_text *source, pl_notation notation, pl_error *err)
{
    const char *text = source->text, *path = source->path;
    if (source->length > INT32_MAX)
        return refuse_size(path, err);
    if (pl_starts_with(text, "\xff\xfe") || pl_starts_with(text, "\xfe\xff"))
        return pl_fail(err, PL_BAD_INPUT, "%s: the file is in UTF-16; save it as UTF-8", path);
    size_t length = strlen(text);
    if (length < source->length)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: this is not a graph snapshot: it is binary (byte %zu is zero)", path,
                       length);
    if (!text[strspn(text, " \t\r\n")])
        return pl_fail(err, PL_BAD_INPUT, "%s: the file is empty", path);
    if (notation != PL_NOTATION_JSON && !strchr(text, '\n') && strcspn(text, "\r") + 1 < length)
        return pl_fail(err, PL_BAD_INPUT, "%s: its lines end in CR alone; use LF or CRLF", path);
    return PL_OK;
}

static pl_notation notation_of(const char *text)
{
    text += strspn(text, " \t\r\n");
    if (*text == '{' || *text == '[')
        return PL_NOTATION_JSON;
    bool opens_block = pl_starts_with(text, "Function ") && text[strcspn(text, "{\n")] == '{';
    return *text == '-' || opens_block ? PL_NOTATION_LONG : PL_NOTATION_SHORT;
}

static int rank_of(const pl_ints *shape)
{
    return shape ? shape->count : 0;
}

static pl_status check_ranks(const char *path, const pl_function *function, pl_error *err)
{
    for (size_t i = 0; i < function->tensors.count; i++) {
        const pl_tensor *tensor = function->tensors.at[i];
        int rank = PL_MAX(rank_of(tensor->shape), rank_of(tensor->raw->shape));
        if (rank > PL_MAX_RANK)
            return pl_fail(err, PL_BAD_INPUT, "%s: tensor %%%lld has %d axes, and the limit is %d",
                           path, (long long)tensor->magic, rank, PL_MAX_RANK);
    }
    return PL_OK;
}

pl_status pl_snapshot_parse(const char *path, const char *text, size_t length,
                            pl_constant_store *constants, pl_snapshot *out, pl_error *err)
{
    const char *start = pl_skip_bom(text);
    pl_source_text source = {path, start, length - (size_t)(start - text), constants};
    *out = (pl_snapshot){.notation = notation_of(start), .platform = pl_platform_a2};
    PL_TRY(check_is_text(&source, out->notation, err));
    locale_t locale = pl_use_plain_numbers();
    pl_status status = pl_ge_is_text(start)                ? pl_ge_read(path, start, out, err)
                       : out->notation == PL_NOTATION_JSON ? pl_json_read(&source, out, err)
                       : out->notation == PL_NOTATION_LONG ? pl_long_read(&source, out, err)
                                                           : pl_short_read(&source, out, err);
    uselocale(locale);
    for (size_t i = 0; status == PL_OK && i < out->functions.count; i++)
        status = check_ranks(path, out->functions.at[i], err);
    if (status != PL_OK)
        pl_snapshot_release(out);
    else if (!out->entry_hash && out->notation != PL_NOTATION_JSON && out->functions.count)
        out->entry_hash = out->functions.at[0]->hash;
    return status;
}

static pl_constant_store *store_beside(const char *path)
{
    char *folder = pl_path_folder(path);
    pl_constant_store *store = pl_constant_store_new(folder);
    free(folder);
    return store;
}

pl_status pl_snapshot_read(const char *path, pl_constant_store *constants, pl_snapshot *out,
                           pl_error *err)
{
    *out = (pl_snapshot){0};
    pl_text contents = {0};
    pl_constant_store *own = constants ? NULL : store_beside(path);
    pl_status status = pl_source_read(path, &contents, err);
    if (status == PL_OK)
        status = pl_snapshot_parse(path, pl_text_string(&contents), contents.length,
                                   constants ? constants : own, out, err);
    pl_constant_store_free(own);
    pl_text_release(&contents);
    return status;
}

void pl_snapshot_release(pl_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->functions.count; i++)
        pl_function_free(snapshot->functions.at[i]);
    PL_VEC_FREE(&snapshot->functions);
}

void pl_snapshot_print(pl_text *text, const pl_snapshot *snapshot, pl_notation notation)
{
    bool as_vendor = snapshot->from_vendor && snapshot->notation == notation;
    locale_t locale = pl_use_plain_numbers();
    if (notation == PL_NOTATION_JSON)
        pl_json_print(text, snapshot, as_vendor);
    else if (notation == PL_NOTATION_LONG)
        pl_long_print(text, snapshot, as_vendor);
    else
        pl_short_print(text, snapshot);
    uselocale(locale);
}

pl_status pl_snapshot_write(const char *path, const pl_snapshot *snapshot, pl_error *err)
{
    bool json = pl_ends_with(path, ".json");
    if (!json && !pl_ends_with(path, ".tifwkgr"))
        return pl_fail(err, PL_BAD_INPUT, "%s: a snapshot's name ends in .json or .tifwkgr", path);
    pl_constant_store *store = store_beside(path);
    pl_status status = PL_OK;
    for (size_t i = 0; status == PL_OK && i < snapshot->functions.count; i++)
        status = pl_constant_store_add(store, snapshot->functions.at[i], err);
    pl_constant_store_free(store);
    PL_TRY(status);
    pl_text text = {0};
    pl_snapshot_print(&text, snapshot, json ? PL_NOTATION_JSON : PL_NOTATION_LONG);
    status = pl_file_write(path, text.chars, text.length, err);
    pl_text_release(&text);
    return status;
}

static pl_snapshot header_of(const pl_graph *graph, const pl_function *entry)
{
    return (pl_snapshot){.entry_hash = entry ? entry->hash : 0,
                         .properties = graph->properties,
                         .platform = graph->platform,
                         .lacks = graph->lacks};
}

/* Shares all functions of the graph: the ROOT and its leaves if it has them, else the main one. */
static void snapshot_of_graph(const pl_graph *graph, pl_snapshot *out)
{
    *out = header_of(graph, pl_graph_entry(graph));
    for (size_t i = 0; i < pl_graph_part_count(graph); i++) {
        if (pl_graph_part(graph, i))
            PL_PUSH(&out->functions, pl_function_share(pl_graph_part(graph, i)));
    }
}

pl_status pl_graph_save(const char *path, const pl_graph *graph, pl_error *err)
{
    pl_snapshot snapshot;
    snapshot_of_graph(graph, &snapshot);
    pl_status status = pl_snapshot_write(path, &snapshot, err);
    pl_snapshot_release(&snapshot);
    return status;
}

void pl_graph_print(pl_text *text, const pl_graph *graph, pl_notation notation)
{
    if (notation == PL_NOTATION_SHORT && pl_graph_is_opaque(graph)) {
        pl_opaque_print(text, graph->main);
        return;
    }
    pl_snapshot snapshot;
    snapshot_of_graph(graph, &snapshot);
    pl_snapshot_print(text, &snapshot, notation);
    pl_snapshot_release(&snapshot);
}

void pl_function_print(pl_text *text, const pl_graph *graph, const pl_function *function,
                       pl_notation notation)
{
    pl_function *only = (pl_function *)function;
    pl_snapshot snapshot = header_of(graph, function);
    snapshot.functions = (pl_function_list){&only, 1, 1};
    pl_snapshot_print(text, &snapshot, notation);
}
