/* Prints, converts or draws one graph. */
#include "cli/cli.h"
#include "graph/json/build.h"

#include "cli/api_files.h"
#include "cli/inputs.h"
#include "graph/load.h"
#include "graph/operand.h"
#include "ir/opaque.h"
#include "ir/query.h"
#include "picture/picture.h"

typedef struct request {
    const pl_arguments *arguments;
    const char *output;
    pl_operand operand;
    pl_graph *graph;
    pl_function *function; /* these two for --op */
    pl_op *op;
} request;

static bool is_snapshot_name(const char *path)
{
    return pl_ends_with(path, ".json") || pl_ends_with(path, ".tifwkgr");
}

static pl_status check_flags(const request *r, pl_error *err)
{
    pl_picture_format format;
    bool draws = r->output && pl_picture_format_of(r->output, &format);
    if (r->output && !draws && !is_snapshot_name(r->output))
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: -o takes a name that ends in .json, .tifwkgr, .dot, .svg or .png",
                       r->output);
    if (r->output && !draws && pl_flag_given(r->arguments, "--op"))
        return pl_fail(err, PL_BAD_INPUT,
                       "--op narrows text and pictures, but a snapshot is whole");
    if (!draws && pl_flag_given(r->arguments, "--view"))
        return pl_fail(err, PL_BAD_INPUT, "--view needs a picture to draw, as in -o leaf.svg");
    return PL_OK;
}

static pl_status load(request *r, pl_error *err)
{
    pl_inputs inputs;
    pl_status status = pl_inputs_parse(r->arguments, &inputs, err);
    pl_operand_options options = {pl_flag_value(r->arguments, "--function"), inputs.folder,
                                  .as_written = true};
    if (status == PL_OK)
        status = pl_inputs_load_graph(&r->operand, options, &inputs.given, &r->graph, err);
    pl_inputs_release(&inputs);
    const char *op = pl_flag_value(r->arguments, "--op");
    return status == PL_OK && op ? pl_graph_find_op(r->graph, op, &r->function, &r->op, err)
                                 : status;
}

/* A file is converted without the files beside it, so that converting back restores it. */
static bool converts_one_file(const request *r)
{
    return r->output && is_snapshot_name(r->output) && r->operand.kind == PL_OPERAND_FILE &&
           !pl_flag_given(r->arguments, "--function");
}

static pl_status convert_file(const request *r, pl_error *err)
{
    pl_snapshot snapshot;
    PL_TRY(pl_snapshot_load(r->operand.path, &snapshot, err));
    pl_status status = pl_snapshot_write(r->output, &snapshot, err);
    const pl_function *first = snapshot.functions.at[0];
    if (status == PL_OK && snapshot.functions.count == 1 && first->level == PL_LEVEL_ROOT &&
        first->op_count)
        pl_warn("note: this is the ROOT alone; to write its leaves too, show DUMP:Pass");
    pl_snapshot_release(&snapshot);
    return status;
}

static pl_status draw(const request *r, pl_error *err)
{
    pl_picture_request picture = {
        .title = pl_path_name(r->arguments->operands.at[0]), .function = r->function, .op = r->op};
    pl_picture_format_of(r->output, &picture.format);
    const char *view = pl_flag_value(r->arguments, "--view");
    if (view)
        PL_TRY(pl_picture_view_named(view, &picture.view, err));
    pl_text bytes = {0};
    pl_status status = pl_picture_of_graph(r->graph, &picture, &bytes, err);
    if (status == PL_OK)
        status = pl_file_write(r->output, bytes.chars, bytes.length, err);
    pl_text_release(&bytes);
    return status;
}

static void print_text(const request *r)
{
    pl_text text = {0};
    if (r->op)
        pl_op_print_in_context(&text, r->function, r->op);
    else
        pl_graph_print(&text, r->graph, PL_NOTATION_SHORT);
    pl_print("%s", pl_text_string(&text));
    pl_text_release(&text);
}

static void add_opcodes(cJSON *object, const pl_graph *graph)
{
    pl_map counts = {0};
    pl_names names = {0};
    for (size_t i = 0; i < pl_graph_part_count(graph); i++) {
        PL_EACH_OP (op, pl_graph_part(graph, i)) {
            int64_t count = pl_map_get_index(&counts, PL_KEY(op->name));
            if (count < 0)
                PL_PUSH(&names, op->name);
            pl_map_put_index(&counts, PL_KEY(op->name), PL_MAX(count, 0) + 1);
        }
    }
    pl_names_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        cJSON_AddNumberToObject(object, names.at[i],
                                (double)pl_map_get_index(&counts, PL_KEY(names.at[i])));
    PL_VEC_FREE(&names);
    pl_map_release(&counts);
}

static void add_op(cJSON *object, const request *r)
{
    pl_text text = {0};
    pl_op_print(&text, r->op);
    cJSON_AddStringToObject(object, "label", pl_graph_op_label(r->graph, r->function, r->op));
    cJSON_AddStringToObject(object, "opcode", r->op->name);
    pl_json_add_if_set(object, "origin", pl_op_origin(r->op));
    cJSON_AddStringToObject(object, "text", text.chars);
    pl_text_release(&text);
}

static void add_graphs(cJSON *list, const pl_function *function)
{
    pl_opaque_parts parts = pl_opaque_parts_of(function);
    for (size_t i = 0; i < parts.count; i++) {
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "name", parts.at[i].name);
        cJSON_AddNumberToObject(item, "ops", (double)parts.at[i].ops);
        cJSON_AddNumberToObject(item, "data_edges", (double)parts.at[i].data_edges);
        cJSON_AddNumberToObject(item, "control_edges", (double)parts.at[i].control_edges);
        cJSON_AddItemToArray(list, item);
    }
    PL_VEC_FREE(&parts);
}

static void print_json(const request *r)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "function", pl_graph_entry(r->graph)->name);
    cJSON_AddNumberToObject(object, "ops", (double)pl_graph_op_count(r->graph));
    cJSON_AddNumberToObject(object, "leaves", (double)r->graph->leaves.count);
    add_opcodes(cJSON_AddObjectToObject(object, "opcodes"), r->graph);
    cJSON *properties = cJSON_AddArrayToObject(object, "properties");
    for (pl_properties left = r->graph->properties; left; left &= left - 1)
        cJSON_AddItemToArray(properties, cJSON_CreateString(pl_property_name(left)));
    if (pl_graph_is_opaque(r->graph))
        add_graphs(cJSON_AddArrayToObject(object, "graphs"), r->graph->main);
    if (r->op)
        add_op(cJSON_AddObjectToObject(object, "op"), r);
    pl_print_json(object);
}

static pl_status show(request *r, pl_error *err)
{
    bool json = pl_flag_given(r->arguments, "--json");
    if (json || !converts_one_file(r))
        PL_TRY(load(r, err));
    if (converts_one_file(r))
        PL_TRY(convert_file(r, err));
    else if (r->output)
        PL_TRY(is_snapshot_name(r->output) ? pl_graph_save(r->output, r->graph, err)
                                           : draw(r, err));
    if (json)
        print_json(r);
    else if (!r->output)
        print_text(r);
    return PL_OK;
}

static pl_status run(const pl_arguments *arguments, pl_error *err)
{
    if (pl_names_api_file(arguments))
        return pl_show_api_file(arguments, err);
    request r = {arguments, pl_flag_value(arguments, "-o")};
    PL_TRY(check_flags(&r, err));
    PL_TRY(pl_operand_open(arguments->operands.at[0], &r.operand, err));
    pl_status status = show(&r, err);
    pl_graph_free(r.graph);
    pl_operand_release(&r.operand);
    return status;
}

static const pl_flag flags[] = {
    {"--op", "N", "only this op and its neighbours: N, root:N or leafK:N"},
    {"-o", "FILE", "convert or draw, by extension: .json .tifwkgr .dot .svg .png"},
    {"--view", "V", "what a picture shows: graph, or a scheduled leaf's memory or pipes"},
    PL_FLAG_FUNCTION,
    PL_FLAG_JSON,
    {0},
};

const pl_command pl_command_show = {
    .name = "show",
    .operands = "GRAPH",
    .summary = "print, draw or convert a graph",
    .example = "passloupe show dump:GenerateMoveOp --op 10118",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, pl_input_flags},
    .run = run,
};
