/* The top level of a JSON snapshot, and its functions. */
#include "graph/json/read.h"

// clang-format off
#define TOP_KEYS(X) X(entryhash) X(functions) X(passloupe) X(version)
#define OUR_KEYS(X) X(format) X(properties) X(platform) X(lacks) X(extra)
#define FUNCTION_KEYS(X) \
    X(_total_subgraph_count) X(dynamic) X(extra) X(file) X(func_magicname) X(funcmagic) X(functype) \
    X(graphtype) X(hash) X(incasts) X(kind) X(line) X(next_magics) X(node) X(operations) X(outcasts) \
    X(program_id) X(rawname) X(rawtensors) X(tensors)
#define LOOP_KEYS(X) X(begin) X(end) X(itername) X(paths) X(step)
// clang-format on

static void read_records(pl_json_reader *reader, const cJSON *list,
                         void (*read_record)(pl_json_reader *, cJSON *))
{
    pl_json *json = &reader->json;
    for (const cJSON *item = pl_json_items(json, list); item && !json->failed; item = item->next)
        read_record(reader, pl_json_record(json, item));
    pl_json_record(json, NULL);
}

typedef struct port {
    int64_t magic;
    const pl_ints *slots;
} port;
typedef PL_VEC(port) port_list;

/* The first of a pair; its `next` is the second. NULL after a failure. */
static const cJSON *open_pair(pl_json *json, const cJSON *node)
{
    const cJSON *first = pl_json_items(json, node);
    if (first && first->next)
        return first;
    pl_json_expected(json, node, "a pair");
    return NULL;
}

static port_list read_ports(pl_json_reader *reader, const cJSON *list, int node_type)
{
    pl_json *json = &reader->json;
    port_list ports = {0};
    for (const cJSON *item = pl_json_items(json, list); item; item = item->next) {
        const cJSON *pair = open_pair(json, item);
        if (!pair)
            break;
        port entry = {pl_json_int(json, pair, 0), pl_json_ints(json, pair->next)};
        if (entry.slots && !entry.slots->count)
            entry.slots = NULL;
        PL_PUSH(&ports, entry);
        pl_map_put_index(&reader->node_types, (uint64_t)entry.magic, node_type - 1);
    }
    return ports;
}

static void add_ports(pl_json_reader *reader, port_list *ports,
                      void (*add)(pl_function *, pl_tensor *, const pl_ints *))
{
    for (size_t i = 0; i < ports->count; i++)
        add(reader->function, pl_json_tensor_named(reader, ports->at[i].magic), ports->at[i].slots);
    PL_VEC_FREE(ports);
}

static pl_loop_path read_path(pl_json *json, const cJSON *pair)
{
    PL_VEC(const pl_sym *) conditions = {0};
    PL_VEC(int64_t) truths = {0};
    for (const cJSON *item = pl_json_items(json, pair->next); item; item = item->next) {
        const cJSON *condition = open_pair(json, item);
        if (!condition)
            break;
        PL_PUSH(&conditions, pl_json_sym(json, condition));
        PL_PUSH(&truths, cJSON_IsTrue(condition->next));
    }
    pl_loop_path path = {pl_json_int(json, pair, 0),
                         pl_syms_of(conditions.at, (int)conditions.count),
                         pl_ints_of(truths.at, (int)truths.count)};
    PL_VEC_FREE(&conditions);
    PL_VEC_FREE(&truths);
    return path;
}

static void read_loop(pl_json *json, const cJSON *node, pl_loop *loop)
{
    PL_PICK(pl_json_members(json, node), LOOP_KEYS);
    loop->symbol = pl_json_string(json, at[KEY_itername]);
    loop->begin = pl_json_sym(json, at[KEY_begin]);
    loop->end = pl_json_sym(json, at[KEY_end]);
    loop->step = pl_json_sym(json, at[KEY_step]);
    if (!loop->symbol || !loop->begin || !loop->end || !loop->step)
        pl_json_fail(json, "a loop needs \"itername\", \"begin\", \"end\" and \"step\"");
    for (const cJSON *item = pl_json_items(json, at[KEY_paths]); item; item = item->next) {
        const cJSON *pair = open_pair(json, item);
        if (pair)
            PL_PUSH(&loop->paths, read_path(json, pair));
    }
}

static int read_enum(pl_json *json, cJSON *node, int fallback, int invalid)
{
    int64_t number = pl_json_int(json, node, fallback);
    pl_json_set_used(node, number >= 0 && number <= invalid);
    return number >= 0 && number <= invalid ? (int)number : invalid;
}

static void read_next_magics(pl_json *json, const cJSON *node, pl_function *function)
{
    const pl_ints *next = pl_json_ints(json, node);
    int64_t *counters[] = {&function->next_op_magic, &function->next_tensor_magic,
                           &function->next_raw_magic};
    for (int i = 0; next && i < PL_MIN(next->count, 3); i++)
        *counters[i] = next->at[i];
}

static void read_function(pl_json_reader *reader, cJSON *members, pl_snapshot *snapshot)
{
    static const char *const loop_keys[] = {LOOP_KEYS(PL_KEY_SPELLING)};
    pl_json *json = &reader->json;
    PL_PICK(members, FUNCTION_KEYS);
    const char *name = pl_json_string(json, at[KEY_func_magicname]);
    const char *raw_name = pl_json_string(json, at[KEY_rawname]);
    if (!name || !at[KEY_operations]) {
        pl_json_fail(json, "a function needs \"func_magicname\" and \"operations\"");
        return;
    }
    pl_function *function = reader->function = pl_function_new(name);
    PL_PUSH(&snapshot->functions, function);
    function->raw_name = raw_name ? raw_name : name;
    function->magic = pl_json_int(json, at[KEY_funcmagic], 0);
    function->hash = pl_json_hash(json, at[KEY_hash]);
    function->type = read_enum(json, at[KEY_functype], PL_FUNCTION_STATIC, PL_FUNCTION_INVALID);
    function->level = read_enum(json, at[KEY_graphtype], PL_LEVEL_TENSOR, PL_LEVEL_INVALID);
    function->program_id = pl_json_small_int(json, at[KEY_program_id], -1);
    function->subgraph_count = pl_json_small_int(json, at[KEY__total_subgraph_count], 0);
    function->source = pl_json_source(json, at[KEY_file], at[KEY_line], at[KEY_node]);
    read_next_magics(json, at[KEY_next_magics], function);
    if (at[KEY_dynamic])
        read_loop(json, at[KEY_dynamic], &function->loop);
    for (int key = 0; key < KEY_COUNT; key++) {
        if (cJSON_IsNull(at[key]))
            pl_json_set_used(at[key], false);
    }
    const cJSON *shared = snapshot->from_vendor ? at[KEY_dynamic] : NULL;
    function->extra =
        pl_json_extra(reader, at[KEY_extra],
                      pl_json_residue(json, members, shared, loop_keys, PL_COUNT_OF(loop_keys)));
    reader->dialect = pl_dialect_of(snapshot->from_vendor, function->extra);

    /* A tensor that is both counts as an incast. */
    port_list outcasts = read_ports(reader, at[KEY_outcasts], 2);
    port_list incasts = read_ports(reader, at[KEY_incasts], 1);
    read_records(reader, at[KEY_rawtensors], pl_json_read_raw);
    read_records(reader, at[KEY_tensors], pl_json_read_tensor);
    add_ports(reader, &incasts, pl_function_add_incast);
    add_ports(reader, &outcasts, pl_function_add_outcast);
    read_records(reader, at[KEY_operations], pl_json_read_op);
    pl_map_release(&reader->node_types);
}

static void read_our_header(pl_json *json, const cJSON *node, pl_snapshot *snapshot)
{
    PL_PICK(pl_json_members(json, node), OUR_KEYS);
    int version = pl_json_small_int(json, at[KEY_format], PL_FORMAT_VERSION);
    if (version > PL_FORMAT_VERSION)
        pl_json_fail(json, PL_LATER_FORMAT, version, PL_FORMAT_VERSION);
    for (const cJSON *item = pl_json_items(json, at[KEY_properties]); item; item = item->next) {
        pl_properties property = pl_json_is_string(item) ? pl_property_named(item->valuestring) : 0;
        if (!property)
            pl_json_expected(json, item, "properties such as \"tiled\"");
        snapshot->properties |= property;
    }
    pl_dialect ours = {0};
    if (!pl_platform_from(pl_json_attrs(json, ours, at[KEY_platform]), &snapshot->platform))
        pl_json_expected(json, at[KEY_platform], "capacities by memory");
    snapshot->lacks = pl_json_string(json, at[KEY_lacks]);
    snapshot->extra = pl_json_attrs(json, ours, at[KEY_extra]);
}

static void read_top(pl_json_reader *reader, const cJSON *top, pl_snapshot *snapshot)
{
    pl_json *json = &reader->json;
    cJSON *members = pl_json_is_object(json, top) ? pl_json_members(json, top) : NULL;
    PL_PICK(members, TOP_KEYS);
    if (!pl_json_is_array(json, at[KEY_functions])) {
        pl_json_fail(json, "this JSON is not a graph snapshot: it has no list of \"functions\"");
        return;
    }
    snapshot->from_vendor = reader->dialect.vendor = !at[KEY_passloupe];
    snapshot->entry_hash = pl_json_hash(json, at[KEY_entryhash]);
    if (snapshot->from_vendor) {
        pl_json_set_used(at[KEY_version], false);
        snapshot->extra = pl_json_residue(json, members, NULL, NULL, 0);
    } else {
        read_our_header(json, at[KEY_passloupe], snapshot);
    }
    for (const cJSON *item = pl_json_items(json, at[KEY_functions]); item; item = item->next)
        read_function(reader, pl_json_members(json, item), snapshot);
    if (!snapshot->functions.count)
        pl_json_fail(json, "there is no graph in this file");
}

pl_status pl_json_read(const pl_source_text *source, pl_snapshot *out, pl_error *err)
{
    pl_json_reader reader = {.constants = source->constants};
    read_top(&reader, pl_json_start(&reader.json, source, err), out);
    pl_json_release(&reader.json);
    PL_VEC_FREE(&reader.operands);
    return reader.json.failed ? PL_BAD_INPUT : PL_OK;
}
