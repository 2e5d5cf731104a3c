#include "support/onnx_model.h"

enum { ROOM = 16, FLOAT = 1, INT64 = 7 };

static pl_arena arena;

static void *new_message(const ProtobufCMessageDescriptor *kind)
{
    void *message = pl_arena_alloc(&arena, 1, kind->sizeof_message);
    protobuf_c_message_init(kind, message);
    return message;
}

#define NEW(kind) new_message(&pl__pb__##kind##__descriptor)
#define APPEND(message, field, item)                                                               \
    do {                                                                                           \
        if (!(message)->field)                                                                     \
            (message)->field = pl_arena_alloc(&arena, ROOM, sizeof(void *));                       \
        assert_true((message)->n_##field < ROOM);                                                  \
        (message)->field[(message)->n_##field++] = item;                                           \
    } while (0)

static char *copy(const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(pl_arena_alloc(&arena, size, 1), text, size);
}

/* Empty words count, except in an empty text. */
static char **split(const char *text, const char *separators, size_t *count)
{
    char **words = PL_ARENA_NEW(&arena, char *, ROOM);
    *count = 0;
    for (char *rest = *text ? copy(text) : NULL; rest && *count < ROOM;)
        words[(*count)++] = strsep(&rest, separators);
    return words;
}

static Pl__Pb__Argument *argument_of(char *text)
{
    Pl__Pb__Argument *argument = NEW(argument);
    argument->name = strsep(&text, ":");
    if (!text)
        return argument;
    argument->type = NEW(type);
    Pl__Pb__TensorType *type = argument->type->tensor = NEW(tensor_type);
    type->has_element = true;
    type->element = *text == 'i' ? INT64 : FLOAT;
    type->shape = NEW(shape);
    size_t rank;
    char **extents = split(text + (*text == 'i'), ",", &rank);
    for (size_t axis = 0; axis < rank; axis++) {
        Pl__Pb__Dimension *dimension = NEW(dimension);
        dimension->has_value = pl_parse_int(extents[axis], &dimension->value);
        if (!dimension->has_value)
            dimension->name = extents[axis];
        APPEND(type->shape, dimensions, dimension);
    }
    return argument;
}

static Pl__Pb__Node *node_of(char *text)
{
    Pl__Pb__Node *node = NEW(node);
    node->op_type = strsep(&text, "(");
    if (strchr(node->op_type, '.'))
        node->domain = strsep(&node->op_type, ".");
    node->inputs = split(strsep(&text, ")"), ",", &node->n_inputs);
    node->outputs = split(text + 1, ",", &node->n_outputs);
    return node;
}

Pl__Pb__Graph *pl_test_onnx_graph(const char *inputs, const char *nodes, const char *outputs)
{
    Pl__Pb__Graph *graph = NEW(graph);
    size_t count;
    char **words = split(inputs, " ", &count);
    for (size_t i = 0; i < count; i++)
        APPEND(graph, inputs, argument_of(words[i]));
    words = split(nodes, " ", &count);
    for (size_t i = 0; i < count; i++)
        APPEND(graph, nodes, node_of(words[i]));
    words = split(outputs, " ", &count);
    for (size_t i = 0; i < count; i++)
        APPEND(graph, outputs, argument_of(words[i]));
    return graph;
}

Pl__Pb__Tensor *pl_test_onnx_weight(Pl__Pb__Graph *graph, const char *name, bool is_float,
                                    const double *values, int count)
{
    Pl__Pb__Tensor *tensor = NEW(tensor);
    const pl_dtype dtype = is_float ? PL_FP32 : PL_INT64;
    tensor->name = copy(name);
    tensor->has_element = tensor->has_raw = true;
    tensor->element = is_float ? FLOAT : INT64;
    APPEND(tensor, dimensions, count);
    tensor->raw.len = (size_t)pl_dtype_bytes(dtype, count);
    tensor->raw.data = pl_arena_alloc(&arena, tensor->raw.len, 1);
    pl_dtype_encode(dtype, values, tensor->raw.data, (size_t)count);
    APPEND(graph, initializers, tensor);
    return tensor;
}

void pl_test_onnx_external(Pl__Pb__Tensor *weight, const char *location, const char *offset)
{
    weight->has_raw = false;
    weight->has_location = true;
    weight->location = 1;
    for (int i = 0; i < 2; i++) {
        Pl__Pb__Entry *entry = NEW(entry);
        entry->key = copy(i ? "offset" : "location");
        entry->value = copy(i ? offset : location);
        APPEND(weight, external, entry);
    }
}

Pl__Pb__Attribute *pl_test_onnx_attribute(Pl__Pb__Node *node, const char *name)
{
    Pl__Pb__Attribute *attribute = NEW(attribute);
    attribute->name = copy(name);
    APPEND(node, attributes, attribute);
    return attribute;
}

static ProtobufCBinaryData packed(const ProtobufCMessage *message)
{
    uint8_t *bytes = pl_arena_alloc(&arena, protobuf_c_message_get_packed_size(message), 1);
    return (ProtobufCBinaryData){protobuf_c_message_pack(message, bytes), bytes};
}

void pl_test_onnx_subgraph(Pl__Pb__Node *node, const char *name, const Pl__Pb__Graph *graph)
{
    Pl__Pb__Attribute *attribute = pl_test_onnx_attribute(node, name);
    attribute->has_graph = true;
    attribute->graph = packed(&graph->base);
}

Pl__Pb__Model *pl_test_onnx_model(Pl__Pb__Graph *graph, int opset)
{
    Pl__Pb__Model *model = NEW(model);
    Pl__Pb__Opset *standard = NEW(opset);
    model->has_ir_version = standard->has_version = true;
    model->ir_version = 9;
    model->graph = graph;
    standard->version = opset;
    APPEND(model, opsets, standard);
    return model;
}

void pl_test_onnx_function(Pl__Pb__Model *model, const char *name, const char *inputs,
                           const char *nodes, const char *outputs)
{
    const Pl__Pb__Graph *body = pl_test_onnx_graph("", nodes, "");
    Pl__Pb__Function *function = NEW(function);
    function->name = copy(name);
    function->domain = copy("local");
    function->inputs = split(inputs, " ", &function->n_inputs);
    function->outputs = split(outputs, " ", &function->n_outputs);
    function->nodes = body->nodes;
    function->n_nodes = body->n_nodes;
    APPEND(model, functions, function);
}

const char *pl_test_onnx_save(const Pl__Pb__Model *model, const char *name)
{
    const char *path = pl_test_write(name, "");
    const ProtobufCBinaryData bytes = packed(&model->base);
    pl_assert_ok(pl_file_write(path, bytes.data, bytes.len, &pl_test_error));
    return path;
}
