#include "graph/ge/ge.h"

#include "graph/ge/model.h"

bool pl_ge_is_text(const char *text)
{
    static const char *const first_fields[] = {
        "graph", "name", "op", "attr", "version", "custom_version", "ir_version", "producer_name"};
    static const char blanks[] = " \t\r\n";
    while (*(text += strspn(text, blanks)) == '#')
        text += strcspn(text, "\n");
    for (size_t i = 0; i < PL_COUNT_OF(first_fields); i++) {
        if (!pl_starts_with(text, first_fields[i]))
            continue;
        const char *rest = text + strlen(first_fields[i]);
        rest += strspn(rest, blanks);
        if (*rest == ':' || *rest == '{' || *rest == '<')
            return true;
    }
    return false;
}

static void release_ports(pl_ge_ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        PL_VEC_FREE(&ports->at[i]);
    PL_VEC_FREE(ports);
}

static void release_model(pl_ge_model *model)
{
    for (size_t i = 0; i < model->nodes.count; i++) {
        pl_ge_node *node = &model->nodes.at[i];
        PL_VEC_FREE(&node->inputs);
        PL_VEC_FREE(&node->subgraphs);
        PL_VEC_FREE(&node->originals);
        PL_VEC_FREE(&node->attrs);
        release_ports(&node->input_ports);
        release_ports(&node->output_ports);
    }
    PL_VEC_FREE(&model->nodes);
    PL_VEC_FREE(&model->graphs);
    PL_VEC_FREE(&model->attrs);
}

static pl_status read_model(const char *path, const char *text, pl_ge_model *model, pl_error *err)
{
    pl_arena arena = {0};
    pl_proto root;
    pl_status status = pl_proto_parse(path, text, &arena, &root, err);
    if (status == PL_OK && pl_proto_find(pl_proto_find(&root, "graph"), "node"))
        pl_ge_read_onnx(&root, model);
    else if (status == PL_OK)
        pl_ge_read_proto(&root, model);
    pl_arena_release(&arena);
    if (status == PL_OK && !model->graphs.count)
        return pl_fail(err, PL_BAD_INPUT,
                       "%s: this is not a graph snapshot: its protobuf text holds no graph", path);
    return status;
}

pl_status pl_ge_read(const char *path, const char *text, pl_snapshot *out, pl_error *err)
{
    pl_ge_model model = {0};
    pl_status status = read_model(path, text, &model, err);
    if (status == PL_OK)
        PL_PUSH(&out->functions, pl_ge_link(&model));
    release_model(&model);
    return status;
}
