/* Prints PyPTO's text grammar: as the vendor wrote it, or with our entries added. */
#include "graph/text/long_form.h"

#include "ir/opaque.h"

typedef struct writer {
    pl_text *text;
    const pl_function *function;
    bool vendor, spaced;
    bool *declared; /* by slot */
} writer;

static size_t open_entry(pl_text *text, const char *key, int number)
{
    size_t start = text->length;
    pl_text_add(text, " #");
    pl_text_add(text, key);
    if (number >= 0)
        pl_text_add_int(text, number);
    return start;
}

/* The blank before the first field becomes the brace. An entry without fields is taken back. */
static void close_entry(pl_text *text, size_t start)
{
    char *blank = memchr(text->chars + start + 1, ' ', text->length - start - 1);
    if (!blank) {
        pl_text_truncate(text, start);
        return;
    }
    *blank = '{';
    pl_text_add_char(text, '}');
}

static void print_entry(pl_text *text, const char *key, const pl_field_table *table,
                        const void *object, const void *baseline)
{
    size_t start = open_entry(text, key, -1);
    pl_fields_print(text, table, object, baseline);
    close_entry(text, start);
}

static void print_index(pl_text *text, const char *keyword, size_t index)
{
    pl_text_add(text, keyword);
    pl_text_add(text, index < 10 ? "[  " : index < 100 ? "[ " : "[");
    pl_text_add_unsigned(text, index);
    pl_text_add(text, "] ");
}

static void print_raw(writer *w, size_t index, const pl_raw *raw)
{
    pl_text *text = w->text;
    bool nz = raw->layout == PL_LAYOUT_NZ;
    print_index(text, "  RAWTENSOR", index);
    pl_long_type_print(text, &(pl_long_type){raw->dtype, nz, true, raw->shape});
    pl_text_add(text, " @");
    pl_text_add_int(text, raw->magic);
    if (raw->symbol && w->vendor)
        pl_text_printf(text, "\"%s\"", raw->symbol);
    else if (raw->symbol)
        pl_print_quoted(text, raw->symbol);
    pl_raw baseline = pl_raw_baseline(raw->shape);
    baseline.symbol = raw->symbol;
    baseline.layout = nz ? PL_LAYOUT_NZ : PL_LAYOUT_ND;
    if (!w->vendor)
        print_entry(text, "raw", &pl_raw_fields, raw, &baseline);
    pl_text_add_char(text, '\n');
}

static bool has_names(const pl_syms *list)
{
    for (int i = 0; list && i < list->count; i++) {
        if (list->at[i]->kind != PL_SYM_INT)
            return true;
    }
    return false;
}

/* Ours keep names apart from the 'x' between extents. */
static void print_type(writer *w, const pl_tensor *tensor)
{
    pl_long_type type = {
        tensor->raw->dtype, tensor->valid_shape && tensor->raw->layout == PL_LAYOUT_NZ,
        w->vendor ? w->spaced : has_names(tensor->valid_shape), tensor->shape, tensor->valid_shape};
    pl_long_type_print(w->text, &type);
    pl_text_add_char(w->text, ' ');
}

static void print_offset(pl_text *text, const pl_syms *offset)
{
    for (int i = 0; i < offset->count; i++) {
        pl_text_add(text, i ? ", " : "(");
        pl_sym_print(text, offset->at[i]);
    }
    pl_text_add(text, offset->count ? ")" : "()");
}

static bool shows_offset(const pl_tensor *tensor)
{
    return tensor->offset && !pl_ints_all(tensor->offset, 0);
}

/* Ours give a symbolic offset once, in the tensor's entry. */
static void print_reference(writer *w, const pl_tensor *tensor)
{
    pl_text *text = w->text;
    pl_text_add_char(text, '%');
    pl_text_add_int(text, tensor->magic);
    pl_text_add_char(text, '@');
    pl_text_add_int(text, pl_raw_buffer(tensor->raw));
    if (shows_offset(tensor))
        print_offset(text, pl_syms_from_ints(tensor->offset));
    if (tensor->dyn_offset && w->vendor)
        print_offset(text, tensor->dyn_offset);
    pl_text_add(text, "#(");
    int subgraph = pl_tensor_subgraph(tensor);
    pl_text_add_int(text,
                    w->vendor ? pl_attrs_int(tensor->extra, PL_KEY_SUBGRAPH, subgraph) : subgraph);
    pl_text_add_char(text, ')');
}

static void print_operand(writer *w, const pl_tensor *tensor)
{
    print_reference(w, tensor);
    pl_long_memory_print(w->text, tensor->memory);
    pl_text_add(w->text, "::");
    pl_long_memory_print(w->text, tensor->wanted_memory);
    if (w->vendor && pl_attrs_flag(tensor->extra, PL_KEY_DUMMY))
        pl_text_add(w->text, "::IsDummy");
}

typedef enum mention { AS_PORT, AS_RESULT, AS_INPUT } mention;

/* What the first mention of a tensor does not say about it. */
static void print_tensor_entry(writer *w, const pl_tensor *tensor, mention kind, int index)
{
    static const char *const keys[] = {"tensor", "out", "in"};
    if (w->vendor || w->declared[tensor->slot])
        return;
    w->declared[tensor->slot] = true;
    pl_tensor baseline = pl_tensor_baseline(tensor->shape);
    if (shows_offset(tensor))
        baseline.offset = tensor->offset;
    if (kind != AS_INPUT)
        baseline.valid_shape = tensor->valid_shape;
    if (kind != AS_PORT) {
        baseline.memory = tensor->memory;
        baseline.wanted_memory = tensor->wanted_memory;
    }
    size_t start = open_entry(w->text, keys[kind], index);
    if (tensor->raw->magic != pl_raw_buffer(tensor->raw)) {
        pl_text_add(w->text, " raw=");
        pl_text_add_int(w->text, tensor->raw->magic);
    }
    if (kind == AS_INPUT) {
        pl_text_add(w->text, " shape=");
        pl_print_ints(w->text, tensor->shape ? tensor->shape : pl_ints_of(NULL, 0));
    }
    pl_fields_print(w->text, &pl_tensor_fields, tensor, &baseline);
    close_entry(w->text, start);
}

static void print_ports(writer *w, const char *keyword, const char *slot_label,
                        const pl_ports *ports)
{
    for (size_t i = 0; i < ports->count; i++) {
        const pl_port *port = &ports->at[i];
        print_index(w->text, keyword, i);
        pl_text_add_char(w->text, ' ');
        print_type(w, port->tensor);
        print_reference(w, port->tensor);
        if (port->slots) {
            pl_text_add(w->text, slot_label);
            pl_print_ints(w->text, port->slots);
        }
        print_tensor_entry(w, port->tensor, AS_PORT, -1);
        pl_text_add_char(w->text, '\n');
    }
    pl_text_add_char(w->text, '\n');
}

static void print_comments(writer *w, const pl_op *op)
{
    if (op->source.file) {
        int64_t column = pl_attrs_int(op->extra, PL_KEY_COLUMN, w->spaced ? -1 : 0);
        pl_text_printf(w->text, "  /* %s:%d", op->source.file, op->source.line);
        if (column >= 0)
            pl_text_printf(w->text, ":%lld", (long long)column);
        pl_text_add(w->text, " */\n");
    }
    const char *comments = pl_attrs_string(op->extra, PL_KEY_COMMENTS);
    if (comments)
        pl_text_add(w->text, comments);
}

static void print_results(writer *w, const pl_op *op)
{
    pl_text *text = w->text;
    size_t start = text->length;
    for (int i = 0; i < op->output_count; i++) {
        pl_text_add(text, i ? ", " : "");
        print_type(w, op->outputs[i]);
        print_operand(w, op->outputs[i]);
    }
    for (const char *token = w->vendor ? op->produced_tokens : NULL; token && *token;) {
        int length = (int)strcspn(token, ",");
        pl_text_printf(text, "%sToken(%.*s)", text->length > start ? ", " : "", length, token);
        token += length + (token[length] == ',');
    }
    pl_text_add(text, text->length > start ? " = " : "");
}

static void print_opcode(writer *w, const pl_op *op)
{
    pl_text *text = w->text;
    const char *spelling = w->vendor ? pl_attrs_string(op->extra, PL_KEY_OPCODE) : NULL;
    pl_text_add_char(text, '!');
    pl_text_add_int(text, op->magic);
    pl_text_add_char(text, ' ');
    if (spelling) {
        pl_text_add(text, spelling);
    } else if (w->vendor || op->opcode != PL_OP_UNKNOWN) {
        pl_text_add(text, pl_opcode_prefix(w->function));
        pl_text_add(text, op->name);
    } else {
        pl_print_quoted(text, pl_op_spelling(op));
    }
    pl_text_add(text, "(g:");
    pl_text_add_int(text, op->subgraph);
    pl_text_add(text, ", s:");
    pl_text_add_int(text, w->vendor ? pl_attrs_int(op->extra, PL_KEY_SCOPE, -1) : -1);
    pl_text_add_char(text, ')');
}

static void print_call(writer *w, const pl_op *op)
{
    pl_text *text = w->text;
    const char *earlier = w->vendor ? pl_attrs_string(op->extra, PL_KEY_CALLEE) : NULL;
    unsigned long long callee = op->call.callee;
    if (earlier)
        pl_text_printf(text, " %s%llu attr:[", earlier, callee);
    else
        pl_text_printf(text, " %llu[%llu]_%llu attr:[", callee, callee, callee);
    for (pl_call_group group = {0}; pl_call_next_group(&op->call, &group);) {
        pl_text_add(text, group.number > 1 ? "," : "");
        pl_text_add_int(text, group.number - 1);
        pl_text_add_char(text, '[');
        for (int i = 0; i < group.count; i++) {
            if (i)
                pl_text_add_char(text, ',');
            pl_sym_print(text, group.words[i]);
        }
        pl_text_add_char(text, ']');
    }
    pl_text_add_char(text, ']');
}

static bool is_plain_key(const char *key)
{
    pl_span span = {key, strlen(key)};
    int number;
    return pl_is_word(key) && pl_entry_named(span, &number) == PL_ENTRY_ATTRIBUTE;
}

static void print_attributes(writer *w, const pl_op *op)
{
    pl_text *text = w->text;
    for (int i = 0; op->attrs && i < op->attrs->count; i++) {
        const pl_attr *attr = &op->attrs->at[i];
        pl_text_add(text, " #");
        if (w->vendor || is_plain_key(attr->key))
            pl_text_add(text, attr->key);
        else
            pl_print_quoted(text, attr->key);
        pl_text_add_char(text, '{');
        if (w->vendor)
            pl_vendor_value_print(text, attr);
        else
            pl_value_print(text, attr, PL_DTYPE_UNKNOWN);
        pl_text_add_char(text, '}');
    }
    const pl_sync *sync = &op->sync;
    if (sync->setter || sync->waiter || sync->event ||
        (w->vendor && pl_attrs_flag(op->extra, PL_KEY_SYNC)))
        pl_text_printf(text, " #sync{PIPE_%s,PIPE_%s,%d}", pl_pipe_name(sync->setter),
                       pl_pipe_name(sync->waiter), sync->event);
}

static void print_our_entries(writer *w, const pl_op *op, const pl_move *carried, bool calls)
{
    for (int i = 0; i < op->output_count; i++)
        print_tensor_entry(w, op->outputs[i], AS_RESULT, i);
    for (int i = 0; i < op->input_count; i++)
        print_tensor_entry(w, op->inputs[i], AS_INPUT, i);
    print_entry(w->text, "move", pl_move_fields(op->move.kind), &op->move, carried);
    pl_op baseline = {.subgraph = op->subgraph, .sync = op->sync};
    if (calls)
        baseline.call = (pl_call){op->call.callee, op->call.words, op->call.group_sizes};
    size_t start = open_entry(w->text, "op", -1);
    pl_constant_fields_print(w->text, op);
    pl_fields_print(w->text, &pl_op_fields, op, &baseline);
    close_entry(w->text, start);
}

static void print_op(writer *w, const pl_op *op)
{
    if (w->vendor)
        print_comments(w, op);
    pl_text_add(w->text, "  ");
    print_results(w, op);
    print_opcode(w, op);
    for (int i = 0; i < op->input_count; i++) {
        pl_text_add(w->text, i ? ", " : " ");
        print_operand(w, op->inputs[i]);
    }
    if (w->vendor && op->awaited_tokens)
        pl_text_printf(w->text, " #tokens{%s}", op->awaited_tokens);
    pl_move carried = pl_move_carried(&op->move);
    bool calls = op->call.words && op->call.group_sizes && op->move.kind == PL_MOVE_NONE;
    if (calls)
        print_call(w, op);
    pl_long_move_print(w->text, &carried);
    print_attributes(w, op);
    if (!w->vendor)
        print_our_entries(w, op, &carried, calls);
    pl_text_add_char(w->text, '\n');
}

static void print_heading(writer *w, const pl_snapshot *snapshot)
{
    pl_text *text = w->text;
    const pl_function *function = w->function;
    pl_text_add(text, "\n-------------\nFunction ");
    if (w->vendor)
        pl_text_add(text, function->name);
    else
        pl_print_name(text, function->name);
    pl_text_printf(text, "[%lld] %llu %s %s {\n", (long long)function->magic,
                   (unsigned long long)function->hash, pl_function_type_names[function->type],
                   pl_level_names[function->level]);
    if (w->vendor)
        return;
    pl_text_printf(text, "  #passloupe{format=%d", PL_FORMAT_VERSION);
    if (function == snapshot->functions.at[0])
        pl_fields_print(text, &pl_snapshot_fields, snapshot,
                        &(pl_snapshot){.platform = pl_platform_a2, .entry_hash = function->hash});
    pl_text_add_char(text, '}');
    pl_function baseline = {.raw_name = function->name,
                            .magic = function->magic,
                            .hash = function->hash,
                            .type = function->type,
                            .level = function->level,
                            .program_id = -1};
    print_entry(text, "function", &pl_function_fields, function, &baseline);
    pl_text_add_char(text, '\n');
}

static void print_function(writer *w, const pl_snapshot *snapshot)
{
    const pl_function *function = w->function;
    const pl_loop *loop = &function->loop;
    print_heading(w, snapshot);
    pl_listing listing = pl_listing_of(function, w->vendor);
    for (size_t i = 0; i < listing.raws.count; i++)
        print_raw(w, i, listing.raws.at[i]);
    pl_listing_release(&listing);
    pl_text_add_char(w->text, '\n');
    print_ports(w, "  INCAST", " fromSlot", &function->incasts);
    print_ports(w, "  OUTCAST", " toSlot", &function->outcasts);
    if (w->vendor && loop->symbol && loop->begin && loop->end && loop->step)
        pl_text_printf(w->text,
                       "  LOOP SYMBOL %s\n  LOOP BEGIN %s\n  LOOP END %s\n  LOOP STEP %s\n",
                       loop->symbol, pl_sym_text(loop->begin), pl_sym_text(loop->end),
                       pl_sym_text(loop->step));
    pl_text_add_char(w->text, '\n');
    PL_EACH_OP (op, function)
        print_op(w, op);
    pl_text_add(w->text, "}\n");
}

void pl_long_print(pl_text *text, const pl_snapshot *snapshot, bool as_vendor)
{
    for (size_t i = 0; i < snapshot->functions.count; i++) {
        const pl_function *function = snapshot->functions.at[i];
        writer w = {text, function, as_vendor, pl_attrs_flag(function->extra, PL_KEY_SPACED),
                    PL_NEW(bool, function->tensors.count + 1)};
        print_function(&w, snapshot);
        free(w.declared);
    }
}
