/* CodegenPreproc writes into each leaf the offsets and strides on which all of its calls agree.
 * Only constant strides let the axes of a copy merge. Linear in the words that are passed.
 * After its checks it emits the API-param files and the C. */
#include "analysis/dma.h"
#include "codegen/emit.h"
#include "dfx/pass.h"
#include "ir/call_words.h"

/* The calls of one leaf, and what they pass. */
typedef struct callers {
    const pl_op_list *calls;
    pl_map agreed; /* by word: its constant, or the macro itself if there is none */
    bool lacks_word;
} callers;

static const pl_sym *agreed_word(void *context, const pl_sym *node)
{
    callers *of = context;
    int64_t index;
    if (!pl_sym_word_index(node, &index) || !of->calls->count)
        return NULL;
    const pl_sym *known = pl_map_get(&of->agreed, PL_KEY(node));
    if (known)
        return known;
    const pl_sym *first = pl_call_word(&of->calls->at[0]->call, index);
    known = first && pl_sym_is_int(first, NULL) ? first : node;
    for (size_t i = 0; i < of->calls->count; i++) {
        const pl_sym *word = pl_call_word(&of->calls->at[i]->call, index);
        of->lacks_word = of->lacks_word || !word;
        known = word == first ? known : node;
    }
    pl_map_put(&of->agreed, PL_KEY(node), known);
    return known;
}

static const pl_syms *fold_list(callers *of, const pl_syms *list)
{
    for (int i = 0; list && i < list->count; i++)
        list = pl_syms_with(list, i, pl_sym_replace(list->at[i], agreed_word, of));
    return list;
}

/* Gives whether anything folds. */
static bool fold_move(callers *of, const pl_op *op, pl_move *folded)
{
    *folded = op->move;
    folded->dyn_offset = fold_list(of, op->move.dyn_offset);
    folded->raw_shape = fold_list(of, op->move.raw_shape);
    return folded->dyn_offset != op->move.dyn_offset || folded->raw_shape != op->move.raw_shape;
}

typedef void op_visitor(void *context, callers *of, pl_function *leaf, pl_op *op);

static void visit_leaf_ops(const pl_graph *graph, op_visitor *visit, void *context)
{
    pl_op_list *calls = pl_graph_calls_by_leaf(graph);
    for (size_t i = 0; i < graph->leaves.count; i++) {
        callers of = {&calls[i]};
        PL_EACH_OP (op, graph->leaves.at[i])
            visit(context, &of, graph->leaves.at[i], op);
        pl_map_release(&of.agreed);
        PL_VEC_FREE(&calls[i]);
    }
    free(calls);
}

static void fold_op(void *cx, callers *of, pl_function *leaf, pl_op *op)
{
    pl_move folded;
    if (fold_move(of, op, &folded) && pl_rewrite_begin(cx, leaf, "constant-words", op)) {
        op->move = folded;
        pl_rewrite_touch(cx, op);
    }
}

static pl_status codegen_preproc(pl_pass_context *cx)
{
    visit_leaf_ops(cx->graph, fold_op, cx);
    return PL_OK;
}

static void check_op_words(void *check, callers *of, pl_function *leaf, pl_op *op)
{
    of->lacks_word = false;
    fold_move(of, op, &(pl_move){0});
    if (of->lacks_word)
        pl_check_fail(check, leaf, op, "call-words", "it reads a word that a call does not pass");
}

static void check_words_passed(pl_check_context *check, const pl_graph *graph)
{
    visit_leaf_ops(graph, check_op_words, check);
}

static void check_records(pl_check_context *check, const pl_graph *graph)
{
    pl_api_file *files = PL_NEW(pl_api_file, graph->leaves.count);
    for (size_t i = 0; i < graph->leaves.count; i++) {
        pl_records records = {0};
        pl_records_make(graph->leaves.at[i], &records);
        files[i] = records.file;
    }
    pl_findings findings = {0};
    pl_check_dma_records(graph, files, &findings);
    for (size_t i = 0; i < findings.faults.count; i++)
        pl_check_fail(check, graph->root, NULL, "dma-record", "%s", findings.faults.at[i].message);
    pl_findings_release(&findings);
    for (size_t i = 0; i < graph->leaves.count; i++)
        pl_api_file_release(&files[i]);
    free(files);
}

static pl_status write_api_params(const pl_function *leaf, const char *folder, pl_error *err)
{
    pl_records records = {0};
    pl_text text = {0};
    pl_records_make(leaf, &records);
    pl_api_print(&text, &records.file);
    const char *path = pl_path_in(folder, pl_api_file_name(leaf->program_id, leaf->name));
    const pl_status status = pl_file_write(path, text.chars, text.length, err);
    pl_text_release(&text);
    pl_api_file_release(&records.file);
    return status;
}

static pl_status emit(const pl_graph *graph, const pl_emit_folders *folders, pl_error *err)
{
    for (size_t i = 0; i < graph->leaves.count; i++)
        PL_TRY(write_api_params(graph->leaves.at[i], folders->pass, err));
    pl_kernel_source source = {0};
    const char *folder = pl_path_in(folders->dump, "kernel");
    pl_status status = pl_kernel_source_make(graph, &source, err);
    if (status != PL_OK)
        pl_error_prepend(err, "no C was written");
    if (status == PL_OK)
        status = pl_folder_make(folder, err);
    if (status == PL_OK)
        status = pl_kernel_source_write(&source, folder, err);
    pl_kernel_source_release(&source);
    return status;
}

static const pl_pass codegen_preproc_pass = {
    .name = "CodegenPreproc",
    .summary = "fixes the addresses on which a leaf's calls agree; emits API params and C",
    .run = codegen_preproc,
    .needs = PL_PROP_OUTLINED | PL_PROP_SCHEDULED | PL_PROP_SYNCHRONISED,
    .establishes = PL_PROP_CODEGEN_READY,
    .pre_check = check_words_passed,
    .post_check = check_records,
    .emit = emit,
};

const pl_pass *const pl_codegen_passes[] = {&codegen_preproc_pass, NULL};
