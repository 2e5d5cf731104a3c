/* Reads PyPTO's text grammar: headings, raw tensors, ports, and the tensors that lines name. */
#include "graph/text/long_read.h"

/* The text has no magic for a raw tensor that is laid over another, so it gets its tensor's, plus
 * this. */
#define FIRST_ALIAS_MAGIC ((int64_t)1000000000)

bool pl_entry_next_field(pl_scanner *scanner, pl_span *key)
{
    if (scanner->failed || pl_scan_take(scanner, "}"))
        return false;
    *key = pl_scan_word(scanner);
    return true;
}

void pl_entry_reject_field(pl_scanner *scanner, pl_span key)
{
    scanner->at = key.chars;
    pl_scan_expected(scanner, "a field of this entry, or '}'");
}

/* One list alone is the static offset unless it could not be: that one is left out when zero. */
static void scan_offsets(pl_scanner *scan, pl_tensor *fields)
{
    if (pl_scan_peek(scan) != '(')
        return;
    const pl_syms *first = pl_scan_syms(scan, "()");
    const pl_ints *fixed = pl_syms_to_ints(first);
    if (fixed && !pl_ints_all(fixed, 0))
        fields->offset = fixed;
    else
        fields->dyn_offset = first;
    if (pl_scan_peek(scan) == '(')
        fields->dyn_offset = pl_scan_syms(scan, "()");
}

pl_mention pl_mention_scan(pl_long_reader *reader, bool typed)
{
    pl_scanner *scan = &reader->scan;
    pl_mention mention = {.fields = pl_tensor_baseline(NULL)};
    if (typed) {
        mention.type = pl_long_type_scan(scan, &reader->types, &reader->arena);
        mention.fields.shape = mention.type->shape;
        mention.fields.valid_shape = mention.type->valid_shape;
        reader->spaced |= mention.type->spaced;
    }
    pl_scan_expect(scan, "%");
    mention.magic = pl_scan_int(scan);
    pl_scan_expect(scan, "@");
    mention.raw_magic = pl_scan_int(scan);
    scan_offsets(scan, &mention.fields);
    pl_scan_expect(scan, "#(");
    mention.subgraph = pl_scan_int(scan);
    pl_scan_expect(scan, ")");
    return mention;
}

void pl_mention_scan_fields(pl_long_reader *reader, pl_mention *mention)
{
    pl_scanner *scan = &reader->scan;
    for (pl_span key; pl_entry_next_field(scan, &key);) {
        if (pl_span_is(key, "raw") && pl_scan_take(scan, "="))
            mention->raw_magic = pl_scan_int(scan);
        else if (pl_span_is(key, "shape") && pl_scan_take(scan, "="))
            mention->fields.shape = pl_scan_ints(scan);
        else if (!pl_field_scan(scan, &pl_tensor_fields, key, &mention->fields, NULL))
            pl_entry_reject_field(scan, key);
    }
}

static pl_tensor *add_tensor(pl_long_reader *reader, const pl_mention *mention)
{
    pl_function *function = reader->function;
    pl_raw *raw = pl_function_raw(function, mention->raw_magic);
    pl_tensor *tensor = pl_tensor_add_on(
        function, mention->magic, raw ? raw : pl_raw_add_unlisted(function, mention->raw_magic));
    tensor->offset = NULL;
    pl_fields_fill(&pl_tensor_fields, tensor, &mention->fields, 0);
    tensor->undeclared |= !mention->fields.shape;
    if (mention->fields.shape)
        tensor->shape = mention->fields.shape;
    if (!tensor->offset)
        tensor->offset = pl_ints_filled(0, tensor->shape->count);
    PL_PUSH(&reader->subgraphs, mention->subgraph);
    return tensor;
}

/* A type that does not fit the listed raw tensor is that of another one, laid over it. */
static void fit_raw(pl_function *function, pl_tensor *tensor, const pl_long_type *type)
{
    pl_raw *raw = tensor->raw;
    bool nz = raw->layout == PL_LAYOUT_NZ;
    if (raw->dtype == type->dtype && raw->shape->count == type->shape->count &&
        (nz == type->nz || !type->valid_shape))
        return;
    if (raw->dtype != PL_DTYPE_UNKNOWN || !pl_attrs_find(raw->extra, PL_KEY_UNLISTED)) {
        raw = pl_raw_add_unlisted(function, FIRST_ALIAS_MAGIC + tensor->magic % FIRST_ALIAS_MAGIC);
        pl_raw_set_actual(function, raw, pl_raw_buffer(tensor->raw));
        pl_tensor_set_raw(tensor, raw);
    }
    raw->dtype = type->dtype;
    raw->shape = type->shape;
    raw->layout = type->nz ? PL_LAYOUT_NZ : PL_LAYOUT_ND;
}

/* In a vendor's text a tensor may be read above the line that gives its type. */
static void add_vendor_facts(pl_long_reader *reader, pl_tensor *tensor, const pl_mention *mention,
                             bool is_new)
{
    if (mention->type && (is_new || tensor->undeclared)) {
        tensor->undeclared = false;
        tensor->shape = mention->type->shape;
        tensor->valid_shape = mention->type->valid_shape;
        if (!mention->fields.offset)
            tensor->offset = pl_ints_filled(0, tensor->shape->count);
        fit_raw(reader->function, tensor, mention->type);
    }
    if (mention->placed) {
        tensor->memory = mention->fields.memory;
        tensor->wanted_memory = mention->fields.wanted_memory;
    }
    if (mention->dummy)
        tensor->extra = pl_attrs_with(tensor->extra, pl_attr_bool(PL_KEY_DUMMY, true));
}

pl_tensor *pl_mention_resolve(pl_long_reader *reader, const pl_mention *mention)
{
    pl_tensor *known = pl_function_tensor(reader->function, mention->magic);
    pl_tensor *tensor = known ? known : add_tensor(reader, mention);
    if (reader->vendor)
        add_vendor_facts(reader, tensor, mention, !known);
    return tensor;
}

static void skip_index(pl_scanner *scan)
{
    pl_scan_expect(scan, "[");
    pl_scan_unsigned(scan);
    pl_scan_expect(scan, "]");
}

/* A vendor escapes nothing, so its symbol runs to the last quote of the line. */
static const char *scan_symbol(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    if (pl_scan_peek(scan) != '"')
        return NULL;
    const char *start = scan->at + 1, *end = memrchr(start, '"', strcspn(start, "\n"));
    if (!reader->vendor || !end)
        return pl_scan_string(scan);
    scan->at = end + 1;
    return pl_intern_span(start, (size_t)(end - start));
}

static void read_raw(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    skip_index(scan);
    const pl_long_type *type = pl_long_type_scan(scan, &reader->types, &reader->arena);
    pl_scan_expect(scan, "@");
    pl_raw *raw = pl_raw_add(reader->function, pl_scan_int(scan), type->dtype, type->shape);
    raw->layout = type->nz ? PL_LAYOUT_NZ : PL_LAYOUT_ND;
    raw->symbol = scan_symbol(reader);
    if (!pl_scan_take(scan, "#raw{"))
        return;
    for (pl_span key; pl_entry_next_field(scan, &key);) {
        if (pl_span_is(key, "raw_shape") || !pl_raw_field_scan(scan, key, reader->function, raw))
            pl_entry_reject_field(scan, key);
    }
}

static void read_port(pl_long_reader *reader, bool is_outcast)
{
    pl_scanner *scan = &reader->scan;
    skip_index(scan);
    pl_mention mention = pl_mention_scan(reader, true);
    const pl_ints *slots =
        pl_scan_take(scan, is_outcast ? "toSlot" : "fromSlot") ? pl_scan_ints(scan) : NULL;
    if (pl_scan_take(scan, "#tensor{"))
        pl_mention_scan_fields(reader, &mention);
    (is_outcast ? pl_function_add_outcast : pl_function_add_incast)(
        reader->function, pl_mention_resolve(reader, &mention), slots);
}

static void read_loop_line(pl_scanner *scan, pl_loop *loop)
{
    static const char *const parts[] = {"BEGIN", "END", "STEP", "SYMBOL", NULL};
    const pl_sym **bounds[] = {&loop->begin, &loop->end, &loop->step};
    size_t part = (size_t)pl_scan_choice(scan, parts, "SYMBOL, BEGIN, END or STEP");
    if (part < PL_COUNT_OF(bounds))
        *bounds[part] = pl_scan_sym(scan);
    else
        loop->symbol = pl_scan_string(scan);
}

/* Gives the first character of the next line that is not blank. */
static char next_line(pl_scanner *scan)
{
    if (pl_scan_peek(scan) != '\n' && *scan->at)
        pl_scan_expected(scan, "the end of the line");
    while (pl_scan_peek(scan) == '\n')
        scan->at++;
    return *scan->at;
}

static void read_our_heading(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    pl_scan_expect(scan, "format =");
    int version = pl_scan_small_int(scan);
    if (version > PL_FORMAT_VERSION)
        pl_scan_fail(scan, PL_LATER_FORMAT, version, PL_FORMAT_VERSION);
    for (pl_span key; pl_entry_next_field(scan, &key);) {
        if (!pl_field_scan(scan, &pl_snapshot_fields, key, reader->snapshot, NULL))
            pl_entry_reject_field(scan, key);
    }
    if (pl_scan_take(scan, "#function{")) {
        for (pl_span key; pl_entry_next_field(scan, &key);) {
            if (!pl_field_scan(scan, &pl_function_fields, key, reader->function, NULL))
                pl_entry_reject_field(scan, key);
        }
    }
    next_line(scan);
}

static const char *scan_function_name(pl_scanner *scan)
{
    if (pl_scan_peek(scan) == '"')
        return pl_scan_string(scan);
    pl_span name = {scan->at, strcspn(scan->at, "[\n")};
    scan->at += name.length;
    return pl_span_intern(name);
}

static void read_heading(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    if (*scan->at == '-') {
        scan->at += strspn(scan->at, "-");
        next_line(scan);
    }
    pl_scan_expect(scan, "Function");
    pl_function *function = reader->function = pl_function_new(scan_function_name(scan));
    PL_PUSH(&reader->snapshot->functions, function);
    pl_scan_expect(scan, "[");
    function->magic = pl_scan_int(scan);
    pl_scan_expect(scan, "]");
    function->hash = pl_scan_unsigned(scan);
    function->type = pl_scan_choice(scan, pl_function_type_names, "a type such as STATIC");
    function->level = pl_scan_choice(scan, pl_level_names, "a level such as TILE_GRAPH");
    pl_scan_expect(scan, "{");
    next_line(scan);
    reader->snapshot->from_vendor = reader->vendor = !pl_scan_take(scan, "#passloupe{");
    if (!reader->vendor)
        read_our_heading(reader);
}

static void keep_vendor_residue(pl_long_reader *reader)
{
    pl_function *function = reader->function;
    const char *number = strrchr(function->name, '_');
    if (number && number[1] && !number[1 + strspn(number + 1, "0123456789")])
        function->raw_name = pl_intern_span(function->name, (size_t)(number - function->name));
    if (reader->spaced)
        function->extra = PL_ATTRS(pl_attr_bool(PL_KEY_SPACED, true));
    for (size_t i = 0; i < function->tensors.count; i++) {
        pl_tensor *tensor = function->tensors.at[i];
        if (reader->subgraphs.at[i] != pl_tensor_subgraph(tensor))
            tensor->extra =
                pl_attrs_with(tensor->extra, pl_attr_int(PL_KEY_SUBGRAPH, reader->subgraphs.at[i]));
    }
}

static void read_line(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    if (*scan->at == '<' || *scan->at == '!' || pl_starts_with(scan->at, "Token("))
        pl_long_read_op(reader);
    else if (pl_scan_take(scan, "/*"))
        pl_long_read_comment(reader);
    else if (pl_scan_take(scan, "RAWTENSOR"))
        read_raw(reader);
    else if (pl_scan_take(scan, "INCAST"))
        read_port(reader, false);
    else if (pl_scan_take(scan, "OUTCAST"))
        read_port(reader, true);
    else if (pl_scan_take(scan, "LOOP"))
        read_loop_line(scan, &reader->function->loop);
    else
        pl_scan_expected(scan, "an op, a tensor or '}'");
}

static void read_function(pl_long_reader *reader)
{
    pl_scanner *scan = &reader->scan;
    reader->subgraphs.count = 0;
    reader->spaced = false;
    read_heading(reader);
    while (!scan->failed && !pl_scan_take(scan, "}")) {
        read_line(reader);
        next_line(scan);
    }
    if (reader->vendor)
        keep_vendor_residue(reader);
}

pl_status pl_long_read(const pl_source_text *source, pl_snapshot *out, pl_error *err)
{
    const char *start = source->text + strspn(source->text, " \t\r\n");
    pl_long_reader reader = {.scan = {source->path, source->text, start, .err = err},
                             .snapshot = out,
                             .constants = source->constants};
    do
        read_function(&reader);
    while (next_line(&reader.scan));
    pl_scanner_release(&reader.scan);
    pl_map_release(&reader.types);
    pl_map_release(&reader.values);
    pl_arena_release(&reader.arena);
    pl_text_release(&reader.comments);
    PL_VEC_FREE(&reader.subgraphs);
    PL_VEC_FREE(&reader.mentions);
    PL_VEC_FREE(&reader.operands);
    PL_VEC_FREE(&reader.attrs);
    PL_VEC_FREE(&reader.residue);
    return reader.scan.failed ? PL_BAD_INPUT : PL_OK;
}
