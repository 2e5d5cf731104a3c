/* Reads the short form, one statement a line. A tensor is declared before it is used. */
#include "graph/text/short_form.h"

#include <ctype.h>

typedef struct reader {
    pl_scanner scan;
    pl_snapshot *snapshot;
    pl_constant_store *constants;
    pl_function *function;
    int leaf_count;
    pl_map magic_by_name;     /* for the whole file, so that a leaf can repeat its ROOT's names */
    pl_map tensor_by_magic;   /* the latest declaration in any function */
    int64_t next_named_magic; /* above all that the file writes as numbers */
    int64_t first_free_op_magic;
    pl_tensor_list inputs, outputs;
    pl_attr_list attrs;
} reader;

static int64_t past_largest_number(const char *text, const char *sigils)
{
    int64_t past = 1;
    for (const char *at = strpbrk(text, sigils); at; at = strpbrk(at + 1, sigils)) {
        int64_t number = isdigit((unsigned char)at[1]) ? strtoll(at + 1, NULL, 10) : 0;
        if (number >= past && number < INT64_MAX / 2)
            past = number + 1;
    }
    return past;
}

/* Skips any comment too. */
static bool at_line_end(pl_scanner *scan)
{
    while (pl_scan_take(scan, "/*")) {
        const char *end = strstr(scan->at, "*/");
        scan->at = end ? end : scan->at + strlen(scan->at);
        pl_scan_expect(scan, "*/");
    }
    if (pl_scan_take(scan, "//") || pl_scan_take(scan, "#"))
        scan->at += strcspn(scan->at, "\n");
    return *scan->at == '\n' || !*scan->at;
}

/* A number, or a name. *name is NULL for a number. */
static int64_t scan_magic(reader *r, const char **name)
{
    *name = NULL;
    if (isdigit((unsigned char)*r->scan.at) || *r->scan.at == '-')
        return pl_scan_int(&r->scan);
    *name = pl_scan_string(&r->scan);
    int64_t magic = pl_map_get_index(&r->magic_by_name, PL_KEY(*name));
    if (magic < 0) {
        magic = r->next_named_magic++;
        pl_map_put_index(&r->magic_by_name, PL_KEY(*name), magic);
    }
    return magic;
}

static bool scan_tensor_field(reader *r, pl_tensor *tensor)
{
    pl_scanner *scan = &r->scan;
    if (pl_scan_peek(scan) == '"') {
        tensor->raw->symbol = pl_scan_string(scan);
        return true;
    }
    pl_span key = pl_scan_word(scan);
    if (!key.length || pl_span_is(key, "slots")) {
        scan->at = key.chars;
        return false;
    }
    pl_memory memory;
    if (pl_span_memory(key, &memory)) {
        tensor->memory = tensor->wanted_memory = memory;
    } else if (!pl_field_scan(scan, &pl_tensor_fields, key, tensor, NULL) &&
               !pl_raw_field_scan(scan, key, r->function, tensor->raw)) {
        scan->at = key.chars;
        pl_scan_expected(scan, "a type, a memory or a tensor's field");
    }
    return true;
}

static void scan_description(reader *r, pl_tensor *tensor)
{
    pl_type type = pl_scan_type(&r->scan);
    if (type.dtype != PL_DTYPE_UNKNOWN) {
        if (tensor->raw->dtype != PL_DTYPE_UNKNOWN && tensor->raw->dtype != type.dtype)
            pl_scan_fail(&r->scan, "its raw tensor already holds %s",
                         pl_dtype_name(tensor->raw->dtype));
        tensor->raw->dtype = type.dtype;
    }
    if (type.shape)
        tensor->shape = type.shape;
    while (!at_line_end(&r->scan) && scan_tensor_field(r, tensor))
        continue;
}

/* A new tensor has no shape or offset until its line or `complete` gives them. */
static pl_tensor *add_tensor(reader *r, int64_t magic, int64_t raw_magic)
{
    pl_raw *raw = pl_function_raw(r->function, raw_magic);
    if (!raw)
        raw = pl_raw_add(r->function, raw_magic, PL_DTYPE_UNKNOWN, NULL);
    pl_tensor *tensor = pl_tensor_add_on(r->function, magic, raw);
    tensor->shape = tensor->offset = NULL;
    pl_map_put(&r->tensor_by_magic, (uint64_t)magic, tensor);
    return tensor;
}

/* %tensor[@raw] [: description]. A port without one may repeat a tensor of an earlier function. */
static pl_tensor *scan_declaration(reader *r, bool is_port)
{
    const char *name, *raw_name;
    pl_scan_expect(&r->scan, "%");
    int64_t magic = scan_magic(r, &name);
    int64_t raw_magic = pl_scan_take(&r->scan, "@") ? scan_magic(r, &raw_name) : magic;
    bool described = pl_scan_take(&r->scan, ":");
    pl_tensor *tensor = pl_function_tensor(r->function, magic);
    const pl_tensor *model = pl_map_get(&r->tensor_by_magic, (uint64_t)magic);
    if (!tensor)
        tensor = model && is_port && !described ? pl_tensor_import(r->function, model)
                                                : add_tensor(r, magic, raw_magic);
    if (is_port && !tensor->raw->symbol)
        tensor->raw->symbol = name;
    if (described)
        scan_description(r, tensor);
    return tensor;
}

static bool is_typed(const pl_tensor *tensor)
{
    return tensor->shape && (tensor->raw->dtype != PL_DTYPE_UNKNOWN || tensor->undeclared ||
                             pl_attrs_find(tensor->raw->extra, PL_KEY_UNLISTED));
}

/* Fills in what the line left out, from `type` or else from the raw tensor. */
static bool complete(pl_tensor *tensor, pl_type type)
{
    pl_raw *raw = tensor->raw;
    if (raw->dtype == PL_DTYPE_UNKNOWN)
        raw->dtype = type.dtype;
    if (!tensor->shape)
        tensor->shape = type.shape ? type.shape : raw->shape;
    if (!raw->shape)
        raw->shape = tensor->shape;
    if (!tensor->offset && tensor->shape)
        tensor->offset = pl_ints_filled(0, tensor->shape->count);
    return is_typed(tensor);
}

static pl_tensor *scan_typed_tensor(reader *r, bool is_port)
{
    pl_tensor *tensor = scan_declaration(r, is_port);
    if (!complete(tensor, (pl_type){PL_DTYPE_UNKNOWN, NULL}))
        pl_scan_fail(&r->scan, "a new tensor needs a type, as in ': fp32[4,8]'");
    return tensor;
}

static void scan_ports(reader *r, bool outputs)
{
    do {
        pl_tensor *tensor = scan_typed_tensor(r, true);
        const pl_ints *slots = pl_scan_take(&r->scan, "slots =") ? pl_scan_ints(&r->scan) : NULL;
        (outputs ? pl_function_add_outcast : pl_function_add_incast)(r->function, tensor, slots);
    } while (pl_scan_take(&r->scan, ","));
}

static void scan_inputs(reader *r)
{
    r->inputs.count = 0;
    while (pl_scan_take(&r->scan, "%")) {
        const char *start = r->scan.at, *name;
        pl_tensor *tensor = pl_function_tensor(r->function, scan_magic(r, &name));
        if (!tensor || !is_typed(tensor)) {
            pl_span spelt = {start, (size_t)(r->scan.at - start)};
            r->scan.at = start - 1;
            pl_scan_fail(&r->scan, "%%%.*s is used before it is declared", PL_SPAN(spelt));
            r->scan.at += strlen(r->scan.at);
            return;
        }
        PL_PUSH(&r->inputs, tensor);
        pl_scan_take(&r->scan, ",");
    }
}

static void scan_attribute(reader *r, pl_op *op, const char *key)
{
    pl_scan_expect(&r->scan, "=");
    PL_PUSH(&r->attrs, pl_value_scan(&r->scan, key, pl_short_scalar_type(op, key)));
}

/* Returns which fields of the move were given. */
static uint32_t scan_op_fields(reader *r, pl_op *op)
{
    pl_scanner *scan = &r->scan;
    pl_constant_fields constant = {0};
    uint32_t given = 0;
    r->attrs.count = 0;
    op->move.kind = pl_move_kind_of(op->opcode);
    while (!at_line_end(scan)) {
        bool quoted = *scan->at == '"';
        pl_span key = pl_scan_word(scan);
        if (quoted)
            scan_attribute(r, op, pl_scan_string(scan));
        else if (!key.length)
            pl_scan_expected(scan, "key=value");
        else if (!pl_field_scan(scan, pl_move_fields(op->move.kind), key, &op->move, &given) &&
                 !pl_field_scan(scan, &pl_op_fields, key, op, NULL) &&
                 !pl_constant_field_scan(scan, key, &constant))
            scan_attribute(r, op, pl_short_key_expand(key));
    }
    op->attrs = pl_attrs_of(r->attrs.at, (int)r->attrs.count);
    pl_constant_fields_apply(scan, &constant, op, r->constants);
    return given;
}

static const char *closest_opcode(const char *name)
{
    const char *names[PL_OP_COUNT];
    for (int opcode = 0; opcode < (int)pl_opcode_end(); opcode++)
        names[opcode] = pl_opcode_name((pl_opcode)opcode);
    return pl_closest_word(name, names + 1, (size_t)pl_opcode_end() - 1);
}

/* A move without a declared shape takes its whole input. */
static pl_status infer_types(const pl_op *op, pl_type *types, pl_error *err)
{
    if (op->opcode == PL_OP_UNKNOWN) {
        const char *meant = closest_opcode(op->name);
        return meant ? pl_fail(err, PL_UNDECIDED, "no such opcode; did you mean %s?", meant)
                     : pl_fail(err, PL_UNDECIDED, "no such opcode");
    }
    for (int i = 0; i < PL_MAX_RESULTS; i++) {
        types[i] = i < op->output_count
                       ? (pl_type){op->outputs[i]->raw->dtype, op->outputs[i]->shape}
                       : (pl_type){PL_DTYPE_UNKNOWN, NULL};
    }
    if (op->move.kind != PL_MOVE_NONE && op->input_count && !types[0].shape)
        types[0].shape = op->inputs[0]->shape;
    pl_type *inputs = PL_NEW(pl_type, op->input_count + 1);
    for (int i = 0; i < op->input_count; i++)
        inputs[i] = (pl_type){op->inputs[i]->raw->dtype, op->inputs[i]->shape};
    pl_status status = pl_op_infer(op, inputs, types, err);
    free(inputs);
    return status;
}

static void complete_results(reader *r, const pl_op *op)
{
    pl_type types[PL_MAX_RESULTS], unknown = {PL_DTYPE_UNKNOWN, NULL};
    pl_error cause;
    bool typed = true;
    for (int i = 0; i < op->output_count; i++)
        typed &= is_typed(op->outputs[i]);
    if (!typed && infer_types(op, types, &cause) != PL_OK) {
        pl_scan_fail(&r->scan, "cannot infer the result of %s: %s", op->name, cause.message);
        return;
    }
    for (int i = 0; i < op->output_count; i++) {
        if (!complete(op->outputs[i], !typed && i < PL_MAX_RESULTS ? types[i] : unknown))
            pl_scan_fail(&r->scan, "result %d of %s needs a type", i, op->name);
    }
}

static int64_t scan_op_magic(reader *r)
{
    if (pl_scan_take(&r->scan, "!"))
        return pl_scan_int(&r->scan);
    return PL_MAX(r->function->next_op_magic, r->first_free_op_magic);
}

static void scan_op(reader *r)
{
    r->outputs.count = 0;
    if (pl_scan_peek(&r->scan) == '%') {
        do
            PL_PUSH(&r->outputs, scan_declaration(r, false));
        while (pl_scan_take(&r->scan, ","));
        pl_scan_expect(&r->scan, "=");
    }
    int64_t magic = scan_op_magic(r);
    pl_op *op = pl_op_add_named(r->function, magic, pl_scan_string(&r->scan));
    scan_inputs(r);
    pl_op_set_operands(r->function, op, r->inputs.at, (int)r->inputs.count, r->outputs.at,
                       (int)r->outputs.count);
    uint32_t given = scan_op_fields(r, op);
    if (!r->scan.failed)
        complete_results(r, op);
    if (r->scan.failed)
        return;
    pl_move baseline = pl_short_move_baseline(op, op->move.kind);
    pl_fields_fill(pl_move_fields(op->move.kind), &op->move, &baseline, given);
}

static void start_function(reader *r, const char *name, pl_level level)
{
    pl_function baseline = pl_short_function_baseline(name, level, r->leaf_count);
    r->leaf_count += level == PL_LEVEL_LEAF;
    r->function = pl_function_new(name);
    r->function->hash = baseline.hash;
    r->function->level = level;
    r->function->program_id = baseline.program_id;
    PL_PUSH(&r->snapshot->functions, r->function);
    if (level == PL_LEVEL_ROOT)
        r->snapshot->properties |= PL_PROP_OUTLINED;
}

static void scan_header(reader *r, pl_level level)
{
    pl_scanner *scan = &r->scan;
    start_function(r, pl_scan_string(scan), level);
    pl_properties implied = r->snapshot->properties;
    bool level_given = level != PL_LEVEL_TENSOR;
    while (!at_line_end(scan)) {
        pl_span key = pl_scan_word(scan);
        level_given |= pl_span_is(key, "level");
        if (!pl_field_scan(scan, &pl_function_fields, key, r->function, NULL) &&
            !pl_field_scan(scan, &pl_snapshot_fields, key, r->snapshot, NULL)) {
            scan->at = key.chars;
            pl_scan_expected(scan, "a function's field, such as properties=[tiled]");
        }
    }
    r->snapshot->properties |= implied;
    if (!level_given && (r->snapshot->properties & PL_PROP_TILED))
        r->function->level = PL_LEVEL_TILE;
}

static bool scan_any_header(reader *r)
{
    if (pl_scan_keyword(&r->scan, "function"))
        scan_header(r, PL_LEVEL_TENSOR);
    else if (pl_scan_keyword(&r->scan, "root"))
        scan_header(r, PL_LEVEL_ROOT);
    else if (pl_scan_keyword(&r->scan, "leaf"))
        scan_header(r, PL_LEVEL_LEAF);
    else
        return false;
    return true;
}

/* Any word would pass for an unknown opcode, so one without operands must come with a magic. */
static bool op_ahead(pl_scanner *scan)
{
    if (*scan->at == '%' || *scan->at == '!')
        return true;
    pl_span word = pl_scan_word(scan);
    bool has_operand = pl_scan_peek(scan) == '%';
    scan->at = word.chars;
    return word.length && (pl_opcode_named(pl_span_intern(word)) != PL_OP_UNKNOWN ||
                           (has_operand && isupper((unsigned char)*word.chars)));
}

static void scan_statement(reader *r)
{
    pl_scanner *scan = &r->scan;
    if (scan_any_header(r))
        return;
    bool first = !r->function;
    if (first)
        start_function(r, pl_intern("main"), PL_LEVEL_TENSOR);
    if (pl_scan_keyword(scan, "input"))
        scan_ports(r, false);
    else if (pl_scan_keyword(scan, "output"))
        scan_ports(r, true);
    else if (pl_scan_keyword(scan, "tensor"))
        scan_typed_tensor(r, false);
    else if (op_ahead(scan))
        scan_op(r);
    else if (first)
        pl_scan_fail(scan, "this is not a graph snapshot: it is neither JSON nor .tifwkgr text");
    else
        pl_scan_expected(scan, "an op, input, output, tensor, function, root or leaf");
}

pl_status pl_short_read(const pl_source_text *source, pl_snapshot *out, pl_error *err)
{
    reader r = {.scan = {source->path, source->text, source->text, .err = err},
                .snapshot = out,
                .constants = source->constants,
                .next_named_magic = past_largest_number(source->text, "%@"),
                .first_free_op_magic = past_largest_number(source->text, "!")};
    while (*r.scan.at) {
        if (!at_line_end(&r.scan))
            scan_statement(&r);
        if (!at_line_end(&r.scan))
            pl_scan_expected(&r.scan, "the end of the line");
        r.scan.at += *r.scan.at == '\n';
    }
    if (!r.function)
        pl_scan_fail(&r.scan, "there is no graph in this file");
    pl_scanner_release(&r.scan);
    pl_map_release(&r.magic_by_name);
    pl_map_release(&r.tensor_by_magic);
    PL_VEC_FREE(&r.inputs);
    PL_VEC_FREE(&r.outputs);
    PL_VEC_FREE(&r.attrs);
    return r.scan.failed ? PL_BAD_INPUT : PL_OK;
}
