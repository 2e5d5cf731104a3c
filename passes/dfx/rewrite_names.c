#include "dfx/rewrite_names.h"

#include <ctype.h>

typedef struct op_name {
    int64_t ancestor; /* PL_NO_MAGIC if it has none */
    uint64_t path;    /* 0 for the ancestor itself */
} op_name;

/* By slot. Ops past the end were added by the rewrite under way. */
typedef PL_VEC(op_name) op_names;

struct pl_namer {
    const pl_graph *graph;
    const char *pass;
    pl_map names_by_function;
    PL_VEC(op_names *) tables;
    pl_map repeats; /* how often each rewrite was made */
    op_name under_way;
    uint64_t added; /* by it */
    const pl_function *edited;
};

static op_names *names_of(pl_namer *namer, const pl_function *function)
{
    op_names *names = pl_map_get(&namer->names_by_function, PL_KEY(function));
    if (!names) {
        names = PL_NEW(op_names, 1);
        PL_PUSH(&namer->tables, names);
        pl_map_put(&namer->names_by_function, PL_KEY(function), names);
    }
    return names;
}

pl_namer *pl_namer_new(const pl_graph *graph)
{
    pl_namer *namer = PL_NEW(pl_namer, 1);
    namer->graph = graph;
    for (size_t part = 0; part < pl_graph_part_count(graph); part++) {
        const pl_function *function = pl_graph_part(graph, part);
        op_names *names = names_of(namer, function);
        for (size_t slot = 0; slot < function->ops.count; slot++)
            PL_PUSH(names, (op_name){function->ops.at[slot]->magic, part});
    }
    return namer;
}

void pl_namer_free(pl_namer *namer)
{
    if (!namer)
        return;
    for (size_t i = 0; i < namer->tables.count; i++) {
        PL_VEC_FREE(namer->tables.at[i]);
        free(namer->tables.at[i]);
    }
    PL_VEC_FREE(&namer->tables);
    pl_map_release(&namer->names_by_function);
    pl_map_release(&namer->repeats);
    free(namer);
}

/* For an op of a ROOT or a leaf, the name of the tile graph's op of that magic, or NULL. */
static const op_name *name_in_tile_graph(pl_namer *namer, const pl_function *function,
                                         int64_t magic)
{
    const pl_function *main = namer->graph->main;
    const pl_op *op = main && main != function ? pl_function_op(main, magic) : NULL;
    const op_names *names = op ? names_of(namer, main) : NULL;
    return names && (size_t)op->slot < names->count ? &names->at[op->slot] : NULL;
}

/* Outlining copies ops under their magics, and gives a CALL its parents. */
static op_name name_new_op(pl_namer *namer, const pl_function *function, const pl_op *op)
{
    const op_name *original = name_in_tile_graph(namer, function, op->magic);
    if (original)
        return *original;
    const pl_ints *parents = op->lineage.parents;
    if ((namer->under_way.ancestor == PL_NO_MAGIC || op->opcode == PL_OP_CALL) && parents &&
        parents->count && (original = name_in_tile_graph(namer, function, parents->at[0])))
        return (op_name){original->ancestor, pl_hash_mix(original->path, op->opcode)};
    return (op_name){namer->under_way.ancestor, pl_hash_mix(namer->under_way.path, namer->added++)};
}

static const op_names *name_new_ops(pl_namer *namer, const pl_function *function)
{
    op_names *names = names_of(namer, function);
    while (names->count < function->ops.count) {
        const op_name name = name_new_op(namer, function, function->ops.at[names->count]);
        PL_PUSH(names, name);
    }
    return names;
}

static op_name anchor_name(pl_namer *namer, const pl_rewrite *rewrite)
{
    if (namer->edited)
        name_new_ops(namer, namer->edited);
    const op_names *names = name_new_ops(namer, rewrite->function);
    if (!rewrite->anchor)
        return (op_name){PL_NO_MAGIC};
    const pl_op *own = pl_function_op(rewrite->function, rewrite->anchor->magic);
    const op_name *name =
        own ? &names->at[own->slot]
            : name_in_tile_graph(namer, rewrite->function, rewrite->anchor->magic);
    return name ? *name : (op_name){rewrite->anchor->magic};
}

void pl_namer_begin_pass(pl_namer *namer, const char *label)
{
    if (!namer)
        return;
    namer->pass = pl_intern(label);
    namer->under_way = (op_name){PL_NO_MAGIC, pl_interned_hash(namer->pass)};
    namer->added = 0;
}

void pl_namer_end_pass(pl_namer *namer)
{
    if (!namer)
        return;
    if (namer->edited)
        name_new_ops(namer, namer->edited);
    namer->edited = NULL;
    pl_namer_begin_pass(namer, namer->pass);
    for (size_t part = 0; part < pl_graph_part_count(namer->graph); part++)
        name_new_ops(namer, pl_graph_part(namer->graph, part));
}

const char *pl_namer_name(pl_namer *namer, const pl_rewrite *rewrite)
{
    if (!namer)
        return NULL;
    const op_name anchor = anchor_name(namer, rewrite);
    pl_text text = {0};
    pl_text_printf(&text, "%s/", namer->pass);
    /* A name must survive a shell and a comma-separated list. */
    for (const char *at = rewrite->rule; *at; at++)
        pl_text_add_char(&text, isascii(*at) && (isalnum(*at) || *at == '-') ? *at : '_');
    pl_text_printf(&text, "/%lld", (long long)PL_MAX(anchor.ancestor, 0));
    if (anchor.path)
        pl_text_printf(&text, ".%08x", (uint32_t)anchor.path);
    return pl_text_intern(&text);
}

void pl_namer_begin_rewrite(pl_namer *namer, const pl_rewrite *rewrite)
{
    if (!namer)
        return;
    const op_name anchor = anchor_name(namer, rewrite);
    uint64_t path = pl_hash_mix(pl_interned_hash(namer->pass), pl_interned_hash(rewrite->rule));
    path = pl_hash_mix(pl_hash_mix(path, (uint64_t)anchor.ancestor), anchor.path);
    const int64_t repeat = pl_map_get_index(&namer->repeats, path) + 1;
    pl_map_put_index(&namer->repeats, path, repeat);
    namer->under_way = (op_name){anchor.ancestor, pl_hash_mix(path, (uint64_t)repeat)};
    namer->added = 0;
    namer->edited = rewrite->function;
}

const char *pl_rewrite_name_prefix(const char *name, int parts)
{
    size_t length = strcspn(name, "/");
    if (parts > 1 && name[length])
        length += 1 + strcspn(name + length + 1, "/");
    return pl_intern_span(name, length);
}

const char *pl_rewrite_name_family(const char *name)
{
    return pl_intern_format("%.*s+", (int)strcspn(name, "."), name);
}
