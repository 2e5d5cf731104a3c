/* The course of an import, and what it may cost. */
#include "onnx/importer.h"

#include <ctype.h>

/* Nodes lowered and ops added, with loops unrolled and functions inlined. */
#define MAX_STEPS 4000000
/* For tables and for values computed while importing; weights do not count. */
#define MAX_SCRATCH_BYTES ((int64_t)2 << 30)

void pl_onnx_refuse(const pl_onnx_node *node, const char *format, ...)
{
    pl_importer *importer = node->importer;
    pl_text *text = &importer->text;
    pl_text cause = {0};
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&cause, format, arguments);
    va_end(arguments);
    pl_text_truncate(text, 0);
    pl_text_printf(text, "%s: ", importer->path);
    if (node->proto)
        pl_text_printf(text, "node '%.300s' (%s): ", node->name, node->proto->op_type);
    pl_text_add(text, pl_text_string(&cause));
    if (node->proto && importer->assumed)
        pl_text_printf(text, " (assuming %s; see --dim)", importer->assumed);
    pl_text_release(&cause);
    longjmp(importer->on_refusal, 1);
}

pl_error *pl_onnx_error(const pl_onnx_node *node)
{
    return &node->importer->error;
}

void pl_onnx_try(const pl_onnx_node *node, pl_status status)
{
    if (status != PL_OK)
        pl_onnx_refuse(node, "%s", node->importer->error.message);
}

void pl_onnx_note(const pl_onnx_node *node, const char *format, ...)
{
    pl_names *notes = node->importer->options->notes;
    if (!notes)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *text = pl_intern_vformat(format, arguments);
    va_end(arguments);
    PL_PUSH(notes, text);
}

void pl_onnx_spend_step(const pl_onnx_node *node)
{
    if (++node->importer->steps > MAX_STEPS)
        pl_onnx_refuse(node, "the model is past the limit of %d nodes and ops", MAX_STEPS);
}

void pl_onnx_spend_bytes(const pl_onnx_node *node, int64_t bytes)
{
    node->importer->scratch_bytes += bytes;
    if (node->importer->scratch_bytes > MAX_SCRATCH_BYTES)
        pl_onnx_refuse(node, "the values to compute on import are past the limit of 2 GiB");
}

void *pl_onnx_scratch(const pl_onnx_node *node, int64_t count, size_t size)
{
    pl_onnx_spend_bytes(node, PL_MIN(count, MAX_SCRATCH_BYTES + 1) * (int64_t)size);
    return pl_arena_alloc(&node->importer->arena, (size_t)PL_MAX(count, 1), size);
}

pl_array *pl_onnx_array_new(const pl_onnx_node *node)
{
    pl_array *array = PL_ONNX_NEW(node, pl_array, 1);
    PL_PUSH(&node->importer->arrays, array);
    return array;
}

/* The name ends up in file names and in C, so only a plain word is kept. */
static const char *function_name(const char *graph_name)
{
    char name[48] = "model";
    if (isalpha((unsigned char)*graph_name)) {
        size_t length = strnlen(graph_name, sizeof name - 1);
        for (size_t i = 0; i < length; i++)
            name[i] = isalnum((unsigned char)graph_name[i]) ? graph_name[i] : '_';
        name[length] = '\0';
    }
    return pl_intern(name);
}

static void lower_model(pl_importer *importer)
{
    const Pl__Pb__Model *model = importer->model;
    pl_onnx_scope model_scope = {0};
    pl_onnx_node top = {.importer = importer, .scope = &model_scope};
    if (!model->graph || !model->has_ir_version)
        pl_onnx_refuse(&top, "not an ONNX model: it holds no graph");
    pl_onnx_survey(&top);
    model_scope.opset = pl_onnx_opset(&top, model->opsets, model->n_opsets, 0);
    if (!model_scope.opset)
        pl_onnx_refuse(&top, "it names no opset of the standard operators, or is cut short");
    importer->function = pl_function_new(function_name(model->graph->name));
    importer->function->type = PL_FUNCTION_STATIC;
    importer->function->level = PL_LEVEL_TENSOR;
    pl_onnx_enter_graph(&top, model->graph);
    pl_onnx_add_inputs(&top);
    pl_onnx_lower_nodes(&top, model->graph->nodes, model->graph->n_nodes);
    pl_onnx_add_outputs(&top);
    importer->function->stamp.source = (pl_source){0};
}

static pl_status import_file(pl_importer *importer, pl_error *err)
{
    void *model = NULL;
    PL_TRY(pl_proto_read(importer->path, &pl__pb__model__descriptor, "an ONNX model",
                         &importer->arena, &model, err));
    importer->model = model;
    if (setjmp(importer->on_refusal)) {
        pl_text line = {0};
        pl_text_add_printable(&line, pl_text_string(&importer->text));
        pl_error_set(err, "%s", pl_text_string(&line));
        pl_text_release(&line);
        return PL_BAD_INPUT;
    }
    lower_model(importer);
    return PL_OK;
}

static void release_importer(pl_importer *importer)
{
    for (size_t i = 0; i < importer->arrays.count; i++)
        pl_array_release(importer->arrays.at[i]);
    PL_VEC_FREE(&importer->arrays);
    PL_VEC_FREE(&importer->pending);
    pl_map_release(&importer->rules);
    pl_map_release(&importer->functions);
    pl_map_release(&importer->subgraphs);
    pl_map_release(&importer->known);
    pl_map_release(&importer->given);
    pl_text_release(&importer->text);
    pl_arena_release(&importer->arena);
    pl_function_free(importer->function);
}

pl_status pl_onnx_import(const char *path, const pl_onnx_options *options, pl_graph **out,
                         pl_error *err)
{
    static const pl_onnx_options no_options = {0};
    char *folder = pl_path_folder(path);
    pl_importer importer = {
        .path = path, .folder = folder, .options = options ? options : &no_options};
    const pl_status status = import_file(&importer, err);
    *out = status == PL_OK ? pl_graph_new(pl_function_share(importer.function)) : NULL;
    release_importer(&importer);
    free(folder);
    return status;
}
