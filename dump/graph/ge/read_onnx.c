/* ge_onnx_*.pbtxt: an ONNX ModelProto, in which each port's description is spread over attributes
 * and each subgraph is a node. */
#include "graph/ge/model.h"

#include <cjson/cJSON.h>

static pl_attr read_attribute(const char *key, const pl_proto *attribute)
{
    static const char *const lists[] = {"ints", "floats", "strings"};
    static const char *const scalars[] = {"i", "f", "s", "t"};
    for (size_t i = 0; i < PL_COUNT_OF(lists); i++)
        if (pl_proto_find(attribute, lists[i]))
            return pl_ge_list(key, attribute, lists[i]);
    for (size_t i = 0; i < PL_COUNT_OF(scalars); i++)
        if (pl_proto_find(attribute, scalars[i]))
            return pl_ge_value(key, pl_proto_find(attribute, scalars[i]));
    const char *type = pl_proto_string(pl_proto_find(attribute, "type"));
    if (pl_ends_with(type, "S"))
        return pl_attr_ints(key, pl_ints_filled(0, 0));
    return strcmp(type, "STRING") == 0 ? pl_attr_string(key, "") : pl_attr_int(key, 0);
}

/* NULL unless the text is a port's number. */
static pl_ge_attrs *port_numbered(pl_ge_ports *ports, const char *text, int64_t most_ports)
{
    int64_t number;
    if (!pl_parse_int(text, &number) || number < 0 || number >= most_ports)
        return NULL;
    while (ports->count <= (size_t)number)
        PL_PUSH(ports, (pl_ge_attrs){0});
    return &ports->at[number];
}

static const char *without_prefix(const char *text, const char *prefix)
{
    return pl_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

static pl_attr json_attr(const char *key, const cJSON *item)
{
    if (cJSON_IsString(item))
        return pl_attr_string(key, pl_intern(item->valuestring));
    if (!cJSON_IsArray(item))
        return pl_attr_int(key, cJSON_IsNumber(item) ? pl_real_to_int(item->valuedouble)
                                                     : cJSON_IsTrue(item));
    PL_VEC(int64_t) values = {0};
    for (const cJSON *value = item->child; value; value = value->next)
        PL_PUSH(&values, pl_real_to_int(value->valuedouble));
    pl_attr attr = pl_attr_ints(key, pl_ints_of(values.at, (int)values.count));
    PL_VEC_FREE(&values);
    return attr;
}

/* A side with many ports has one JSON object for each. */
static void read_json_port(const pl_proto *attribute, const char *prefix, pl_ge_attrs *port)
{
    pl_text text = {0};
    pl_proto_bytes(pl_proto_find(attribute, "s"), &text);
    cJSON *object = cJSON_Parse(pl_text_string(&text));
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        PL_PUSH(port, json_attr(pl_intern(without_prefix(item->string, prefix)), item));
    cJSON_Delete(object);
    pl_text_release(&text);
}

/* For input_desc_FIELD:PORT, input_desc_attr_KEY:PORT, input_desc_PORT and input_desc_nums. */
static bool read_port_part(const char *name, const pl_proto *attribute, const char *prefix,
                           pl_ge_ports *ports, int64_t most_ports)
{
    if (!pl_starts_with(name, prefix))
        return false;
    const char *key = without_prefix(name + strlen(prefix), "attr_"), *colon = strrchr(key, ':');
    pl_ge_attrs *port = port_numbered(ports, colon ? colon + 1 : key, most_ports);
    int64_t count;
    if (port && colon)
        PL_PUSH(port, read_attribute(pl_intern_span(key, (size_t)(colon - key)), attribute));
    else if (port)
        read_json_port(attribute, prefix, port);
    else if (strcmp(key, "nums") == 0 && pl_proto_int(pl_proto_find(attribute, "i"), &count) &&
             count > 0)
        port_numbered(ports, pl_intern_format("%lld", (long long)count - 1), most_ports);
    return true;
}

static pl_ge_node read_node(const pl_proto *source, const char *type, size_t graph)
{
    pl_ge_node node = {pl_proto_string(pl_proto_find(source, "name")),
                       pl_intern(without_prefix(type, "ge:")), graph};
    pl_ge_strings(source, "input", &node.inputs);
    int64_t fields = 0; /* a port that is described takes at least one */
    PL_EACH_FIELD(field, source)
    fields++;
    PL_EACH_FIELD(field, source)
    {
        if (!pl_proto_is(field, "attribute"))
            continue;
        const char *name = pl_proto_string(pl_proto_find(field, "name"));
        if (strcmp(name, PL_GE_ORIGINALS) == 0)
            pl_ge_strings(field, "strings", &node.originals);
        else if (!read_port_part(name, field, "input_desc_", &node.input_ports, fields) &&
                 !read_port_part(name, field, "output_desc_", &node.output_ports, fields))
            /* A constant's bytes alone would never equal the other form's whole tensor. */
            PL_PUSH(&node.attrs,
                    read_attribute(!strcmp(name, "value") && pl_starts_with(node.type, "Const")
                                       ? "value_data"
                                       : name,
                                   field));
    }
    return node;
}

typedef struct body {
    const pl_proto *graph, *name;
} body;
typedef PL_VEC(body) bodies;

static void note_subgraphs(const pl_proto *node, bodies *found)
{
    PL_EACH_FIELD(field, node)
    {
        const pl_proto *graph = pl_proto_find(field, "g");
        if (graph)
            PL_PUSH(found, (body){graph, pl_proto_find(node, "name")});
    }
}

void pl_ge_read_onnx(const pl_proto *root, pl_ge_model *model)
{
    bodies found = {0};
    const pl_proto *outermost = pl_proto_find(root, "graph");
    PL_PUSH(&found, (body){outermost, pl_proto_find(outermost, "name")});
    model->abridged = true;
    for (size_t i = 0; i < found.count; i++) {
        PL_PUSH(&model->graphs, pl_proto_string(found.at[i].name));
        PL_EACH_FIELD(node, found.at[i].graph)
        {
            if (!pl_proto_is(node, "node"))
                continue;
            const char *type = pl_proto_string(pl_proto_find(node, "op_type"));
            if (strcmp(type, "subgraph") == 0)
                note_subgraphs(node, &found);
            else
                PL_PUSH(&model->nodes, read_node(node, type, i));
        }
    }
    PL_VEC_FREE(&found);
}
